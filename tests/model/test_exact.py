import subprocess
import sys

import mpmath
import numpy as np
import pytest
from problems import build, observable, pairing, parameter, sbml

import odebayes as ob
from odebayes.model.affine import affine_form
from odebayes.model.dynamics import dynamics_of
from odebayes.model.exponential import propagate, settle
from odebayes.model.sbml import read_sbml

TIMES = np.array([0, 1e-6, 0.013, 0.7, 3.0, 41.0, 500.0])


def reference(matrix, initial, times):
    with mpmath.workdps(400):
        rows = [
            mpmath.expm(mpmath.matrix(matrix.tolist()) * mpmath.mpf(t)) * mpmath.matrix(initial)
            for t in times.tolist()
        ]
        return np.array([[float(value) for value in row] for row in rows])


def solved(matrix, initial, times):
    entries = matrix.T.reshape(1, -1)
    return propagate(entries, np.eye(matrix.size), np.array([initial], float), times[None])[0]


def settled(matrix, initial):
    matrix = np.array(matrix, float)
    with np.errstate(all="ignore"):
        return settle(matrix.T.reshape(1, -1), np.eye(matrix.size), np.array([initial], float))[0]


def chain(*rates):
    return np.diag(rates[:-1], -1) - np.diag(rates)


@pytest.mark.parametrize(
    "matrix",
    [
        chain(1.0, 1.0, 1.0, 1.0),
        chain(1.0, 1 + 1e-9, 1 - 1e-12, 1 + 1e-5),
        chain(1e4, 1e-3, 1.0, 1e-3),
        chain(1e8, 1e-3, 1e8),
        chain(0.0, 0.0),
        np.array([[-1.0, 0, 1], [1, -1, 0], [0, 1, -1.5]]),
        np.array([[-1.0, 1e12], [1e-12, -2.0]]),
        np.array([[0.3, 0], [2.0, -5.0]]),
    ],
    ids=["repeated", "close", "seven decades", "eleven", "still", "cycle", "units", "growth"],
)
def test_every_state_keeps_its_relative_accuracy(matrix):
    initial = [1.0] + [0.0] * (len(matrix) - 1)
    expected = reference(matrix, initial, TIMES)
    np.testing.assert_allclose(solved(matrix, initial, TIMES), expected, rtol=1e-8, atol=1e-300)


def test_random_compartment_models():
    rng = np.random.default_rng(0)
    for _ in range(12):
        size = rng.integers(2, 6)
        flows = 10 ** rng.uniform(-4, 3, (size, size)) * (rng.random((size, size)) < 0.5)
        matrix = flows - np.diag(flows.sum(axis=0) + flows.diagonal())
        initial, times = [1.0] + [0.0] * (size - 1), np.sort(10 ** rng.uniform(-4, 2, 3))
        expected = reference(matrix, initial, times)
        np.testing.assert_allclose(solved(matrix, initial, times), expected, rtol=1e-8, atol=1e-300)


def test_the_end_of_a_long_chain_is_right_at_early_times():
    last = solved(chain(*[1.0] * 24), [1.0] + [0.0] * 23, TIMES[2:])[:, -1]
    erlang = TIMES[2:] ** 23 * np.exp(-TIMES[2:]) / np.prod(np.arange(1.0, 24))
    np.testing.assert_allclose(last, erlang, rtol=1e-11)


def test_an_oscillator():
    states = solved(np.array([[0, 2.0], [-2.0, 0]]), [0, 1], TIMES)
    np.testing.assert_allclose(states.T, [np.sin(2 * TIMES), np.cos(2 * TIMES)], atol=1e-11)


def test_a_matrix_too_stiff_to_be_right_fails():
    assert np.isnan(solved(chain(1e25, 1.0), [1, 0], TIMES)).all()


@pytest.mark.parametrize(
    ("matrix", "initial", "limit"),
    [
        ([[-1, 3], [1, -3]], [4, 0], [3, 1]),
        ([[-1e4, 0, 0], [1e4, -1e-3, 0], [0, 1e-3, 0]], [2, 0, 0], [0, 0, 2]),
        ([[-3, 0, 0], [1, 0, 0], [2, 0, 0]], [3, 0, 0], [0, 1, 2]),
        ([[-1e-3, 1e-12], [0, 0]], [1, 1], [1e-9, 1]),
        ([[-0.1, 2], [-2, -0.1]], [1, 0], [0, 0]),
        ([[0, 0], [0, 0]], [1, 2], [1, 2]),
        ([[1, 0], [0, -1]], [0, 1], [0, 0]),
        ([[0, 1], [0, 0]], [1, 1], [np.nan] * 2),
        ([[0, 1e-9, 0], [0, 0, 0], [0, 0, -1]], [1, 1, 1], [np.nan] * 3),
        ([[0, 2], [-2, 0]], [1, 0], [np.nan] * 2),
        ([[0.01, 0], [0, -1]], [1, 1], [np.nan] * 2),
        ([[np.nan, 0], [0, -1]], [1, 1], [np.nan] * 2),
    ],
)
def test_steady_states(matrix, initial, limit):
    np.testing.assert_allclose(settled(matrix, initial), limit, rtol=1e-7, atol=1e-30)


def is_linear(rate, **more):
    model = sbml({"k": 1, "n": 2}, {"A": 1, "B": 1}, [({"A": -1, "B": 1}, rate)], **more)
    return affine_form(dynamics_of(read_sbml(model, "model.xml"))) is not None


def test_linear_models_are_recognised():
    linear = ["k * A", "k * (A - n * (B + 1)) / n", "k^n * A + exp(k)", "piecewise(A, k > 1, B)"]
    others = ["A * B", "A^n", "A / (k + A)", "time * A", "piecewise(1, A > 1, 0)", "abs(A)"]
    others += ["floor(A)", "piecewise(k, time < 1, 0)"]
    assert [is_linear(rate) for rate in linear + others] == [True] * 4 + [False] * 8
    assert not is_linear("k * A", events=[("time > 1", {"A": "2"})])


def expression(solver="auto"):
    """Fed, coupled, pre-equilibrated, and with courses of different lengths and needs."""
    reactions = [
        ({"M": 1}, "make * drive"),
        ({"M": -1}, "loss * M"),
        ({"P": 1}, "M * make / loss"),
        ({"P": -1, "Q": 1}, "piecewise(loss * P, drive > 2, turn * P) - 0.1 * Q"),
        ({"Q": -1}, "turn * Q"),
    ]
    values = {"make": 2.0, "loss": 0.7, "turn": 0.2, "start": 1.5}
    model = sbml({**values, "drive": 1}, {"M": "start", "P": 0, "Q": 0}, reactions)
    rows = [
        ("q", "low", "high", [0, 0.5, 3, 20]),
        ("q", "low", "off", [1, np.inf]),
        ("q", "", "low", [2, 5]),
        ("q", "", "high", [0.1]),
        ("m", "", "off", [0, 1, 4]),
        ("m", "", "middle", [0.5, np.inf]),
    ]
    columns = ("observableId", "preequilibrationConditionId", "simulationConditionId", "time")
    measurements = [
        dict(zip(columns, (*ids, time), strict=True), measurement=1.0)
        for *ids, times in rows
        for time in times
    ]
    return build(
        model,
        [parameter(name, value, 1e-2, 1e2) for name, value in values.items()],
        [observable("q", "Q", 1), observable("m", "M", 1)],
        measurements,
        {"conditionId": ["low", "high", "off", "middle"], "drive": [1, 3, 0, 2]},
        solver=solver,
    )


def test_states_and_sensitivities_agree_with_cvodes():
    exact, cvodes = expression("exact"), expression("cvodes").tight()
    for x in exact.nominal + np.random.default_rng(0).uniform(-0.5, 0.5, (3, 4)):
        for ours, theirs in zip(
            exact.solve_with_sensitivities(x), cvodes.solve_with_sensitivities(x), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("rate", [0.0, 1e-12, 3e-5, -0.2, 2.0])
def test_a_single_fed_state_near_a_rate_of_zero(rate):
    model = sbml({"k": 1, "b": 1}, {"A": 0}, [({"A": 1}, "b - k * A")])
    parameters = [parameter("k", 1, -5, 5, "lin"), parameter("b", 1, 0, 5, "lin")]
    problem = build(
        model, parameters, [observable("y", "A", 1)], {"time": [3.0], "measurement": [1.0]}
    )
    states, sensitivities = problem.solve_with_sensitivities(np.array([rate, 2.0]))
    area = float(mpmath.quad(lambda t: mpmath.exp(-rate * t), [0, 3]))
    moment = float(mpmath.quad(lambda t: t * mpmath.exp(-rate * t), [0, 3]))
    np.testing.assert_allclose([*states, *sensitivities[0]], [2 * area, -2 * moment, area], 1e-10)


def test_a_rate_that_is_undefined_where_nothing_is_measured_does_no_harm():
    reactions = [({"A": -1}, "k * A"), ({"B": -1}, "B / volume_b")]
    model = sbml({"k": 1, "volume_b": 0}, {"A": 1, "B": 1, "C": 3}, reactions)
    rows = {"time": [2.0], "measurement": [1.0]}
    for formula, value in (("A", np.exp(-2)), ("C", 3)):
        problem = build(model, [parameter("k", 1, 0.1, 10)], [observable("y", formula, 1)], rows)
        assert problem.simulate()["simulation"].item() == pytest.approx(value)
        assert np.isfinite(problem.gradient(problem.nominal)).all()


@pytest.mark.parametrize("problem", [expression, lambda: ob.load("zirconium-hmgu")])
def test_a_point_does_not_depend_on_its_batch(problem):
    problem = problem()
    x = problem.space.prior_quantile(np.random.default_rng(1).random((300, len(problem.nominal))))
    x[3, 0], x[5, 1], x[7, 1] = np.nan, 7.0, 40.0
    together = problem.solve(x)
    np.testing.assert_array_equal(together, [problem.solve(point) for point in x])
    assert np.isnan(together[3]).all()
    assert np.isfinite(together[8:]).all()


def test_a_linear_model_needs_no_amici():
    script = (
        "import sys, odebayes as ob; p = ob.load('zirconium-hmgu'); p.gradient(p.nominal); "
        "sys.exit('odebayes.model.cvodes' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_solvers_that_cannot_be_used_are_refused():
    with pytest.raises(ob.OdeBayesError, match="auto, cvodes or exact"):
        ob.load("zirconium-hmgu", solver="cvode")
    with pytest.raises(ob.OdeBayesError, match="linear in the states"):
        ob.Problem(pairing().tables, "pairing", solver="exact")
