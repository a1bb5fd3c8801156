"""CVODES at default settings against closed forms."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from problems import build, observable, pairing, pairing_model, parameter, sbml
from scipy import stats

import odebayes as ob
from odebayes.model.integrator import Accuracy, Adams
from odebayes.problem import tuning

TIMES = np.array([0.0, 0.5, 1, 2, 4, 8])


def differences(function, x, step=1e-4):
    return np.array([function(x + h) - function(x - h) for h in step * np.eye(len(x))]) / (2 * step)


@pytest.mark.parametrize("concentration", [1e-15, 1e-12, 1.0, 1e12])
@pytest.mark.parametrize("duration", [1e-6, 1.0, 1e7])
def test_likelihood_is_right_in_any_units(concentration, duration):
    a0, k, sigma = 2 * concentration, 0.5 / concentration / duration, 0.02 * concentration
    times = TIMES * duration
    values = a0 / (1 + a0 * k * times) + sigma * np.array([1, -1, 0.5, 2, -0.3, 0.1])
    parameters = [parameter("k", k, k / 1e6, k * 1e6), parameter("a0", a0, a0 / 1e6, a0 * 1e6)]
    problem = build(
        pairing_model(),
        parameters,
        [observable("y", "A", sigma)],
        {"time": times, "measurement": values},
    )

    def exact(x):
        k, a0 = 10**x
        return stats.norm(a0 / (1 + a0 * k * times), sigma).logpdf(values).sum()

    assert problem.log_likelihood(problem.nominal) == pytest.approx(
        exact(problem.nominal), abs=1e-3
    )
    away = problem.nominal + [0.2, -0.1]
    assert problem.gradient(away) == pytest.approx(differences(exact, away), rel=1e-3)


def two_pairings():
    return sbml(
        {"k": 1.0, "j": 1.0, "b0": 1.0},
        {"A": 1e3, "B": "b0"},
        [({"A": -1}, "k * A^2"), ({"B": -1}, "j * B^2")],
    )


@pytest.mark.parametrize("ratio", [1e-12, 1e-6, 1e6])
def test_a_trace_species_beside_an_abundant_one_is_resolved(ratio):
    model = two_pairings()
    # The nominal values say nothing of the size that B has at the point asked for.
    parameters = [parameter(name, 1, 1e-20, 1e20) for name in ("j", "b0")]
    parameters.append(parameter("k", 1e-9, 0, 1, estimate=0))
    observables = [observable("b", "B", 1), observable("a", "A", 1)]
    rows = {"time": [*TIMES, 8], "measurement": 1, "observableId": ["b"] * len(TIMES) + ["a"]}
    simulated = build(model, parameters, observables, rows).simulate(np.log10([1 / ratio, ratio]))
    assert simulated["simulation"][:-1].to_numpy() == pytest.approx(
        ratio / (1 + TIMES), rel=1e-4, abs=0
    )


@pytest.mark.parametrize(("gain", "pace", "lifted"), [(1.0, 1, True), (1e20, 30, False)])
def test_tiny_sizes_are_lifted_only_where_they_do_not_matter(monkeypatch, gain, pace, lifted):
    monkeypatch.setattr(tuning, "_FEWEST_STATES_FOR_A_FLOOR", 2)
    values = {"k": 1e-3, "j": pace * 1e20, "b0": 1e-20}
    parameters = [parameter(name, v, v / 100, v * 100) for name, v in values.items()]
    means = 1 / (1 + TIMES) + gain * 1e-20 / (1 + pace * TIMES)
    observables = [observable("y", f"A / 1000 + {gain} * B", 0.1)]
    problem = build(two_pairings(), parameters, observables, {"time": TIMES, "measurement": 1})
    assert bool(problem.accuracy.floor) == lifted
    exact = stats.norm(means, 0.1).logpdf(1).sum()
    assert problem.log_likelihood(problem.nominal) == pytest.approx(exact, abs=1e-3)
    forced = problem.with_accuracy(Accuracy(1e-9, sizes=problem.accuracy.sizes, floor=2.0**-36))
    assert (forced.log_likelihood(problem.nominal) == pytest.approx(exact, abs=1e-3)) == lifted


def decay(rows, **options):
    model = sbml({"k": 1.0}, {"A": 1}, [({"A": -1}, "k * A")])
    parameters = [parameter("k", 0.1, 1e-3, 1e3)]
    return build(
        model, parameters, [observable("y", "A", 0.1, "log")], rows, solver="cvodes", **options
    )


def test_log_scale_observables_keep_their_digits_over_twenty_decades():
    simulated = decay({"time": TIMES, "measurement": 1}).simulate([np.log10(6)])["simulation"]
    assert simulated.to_numpy() == pytest.approx(np.exp(-6 * TIMES), rel=1e-3, abs=0)


def test_precise_measurements_tighten_the_tolerance_unasked():
    rough, precise = pairing(sigma=0.05), pairing(sigma=1e-6)
    assert precise.accuracy.rtol < rough.accuracy.rtol / 100
    times = precise.measurements["time"]
    exact = stats.norm(2 / (1 + times), 1e-6).logpdf(precise.observed).sum()
    assert precise.log_likelihood(precise.nominal) == pytest.approx(exact, abs=1e-3)


def test_a_result_depends_on_neither_history_nor_batch_nor_process():
    problem = pairing()
    points = problem.space.prior_quantile(np.random.default_rng(0).random((12, 3)))
    together = problem.log_likelihood(points)
    problem.gradient(points[0])
    travelled = pickle.loads(pickle.dumps(problem))
    assert [travelled.log_likelihood(x) for x in points[::-1]] == pytest.approx(
        together[::-1], rel=1e-14
    )
    assert np.array_equal(problem.solve(points)[5], problem.solve(points[5]))


def test_a_solution_that_blows_up_has_zero_likelihood():
    parameters = [parameter("k", 0.5, -5, 5, "lin")]
    problem = build(
        pairing_model(), parameters, [observable("y", "A", 1)], {"time": TIMES, "measurement": 1}
    )
    assert np.isfinite(problem.log_likelihood([[-1.0], [0.5]])).tolist() == [False, True]
    assert problem.log_likelihood([-1.0]) == -np.inf
    assert np.isnan(problem.gradient([-1.0])).all()


def test_gradient_passes_through_an_event_at_an_estimated_time():
    model = sbml(
        {"k": 1.0, "dose": 1.0, "lag": 1.0},
        {"A": 1},
        [({"A": -1}, "k * A")],
        events=[("time >= lag", {"A": "A + dose"})],
    )
    parameters = [parameter("k", 0.4, 1e-3, 1e3), parameter("dose", 3, 1e-3, 1e3)]
    parameters.append(parameter("lag", 1.5, 0, 10, "lin"))
    problem = build(
        model, parameters, [observable("y", "A", 0.1)], {"time": TIMES, "measurement": 1}
    )

    def exact(x):
        k, dose, lag = 10 ** x[0], 10 ** x[1], x[2]
        mean = np.exp(-k * TIMES) + dose * np.exp(-k * (TIMES - lag)) * (lag <= TIMES)
        return stats.norm(mean, 0.1).logpdf(1).sum()

    x = problem.nominal
    assert problem.log_likelihood(x) == pytest.approx(exact(x), abs=1e-3)
    assert problem.gradient(x) == pytest.approx(differences(exact, x), rel=1e-3)


@pytest.mark.parametrize("pace", [1e-5, 1.0, 1e4])
def test_steady_states_before_and_after_an_experiment(pace):
    model = sbml({"k": 1.0, "s": 1.0, "u": 1.0}, {"A": 0}, [({"A": 1}, "s * u - k * A^2")])
    parameters = [parameter("k", 0.5 * pace, 1e-9, 1e9), parameter("s", 2 * pace, 1e-9, 1e9)]
    conditions = {"conditionId": ["high", "low"], "u": [4, 1]}
    times = np.array([0, 0.3, np.inf]) / pace
    rows = {"time": times, "measurement": 1, "preequilibrationConditionId": "low"}
    problem = build(model, parameters, [observable("y", "A", 0.1)], rows, conditions)

    def exact(x):
        k, s = 10**x
        level = np.sqrt(4 * s / k)
        return stats.norm(level * np.tanh(k * level * times + np.arctanh(0.5)), 0.1).logpdf(1).sum()

    x = problem.nominal
    assert problem.log_likelihood(x) == pytest.approx(exact(x), abs=1e-3)
    assert problem.gradient(x) == pytest.approx(differences(exact, x), rel=1e-3)


def test_conditions_solved_in_threads_give_the_same_numbers():
    conditions = {"conditionId": ["a", "b", "c"], "a0": [1, 2, 3]}
    rows = {"time": 2.0, "measurement": 1, "simulationConditionId": ["a", "b", "c"]}
    parameters = [parameter("k", 0.5, 1e-3, 1e3)]
    problem = build(pairing_model(), parameters, [observable("y", "A", 1)], rows, conditions)
    threaded = problem.with_threads(2)
    assert threaded.log_likelihood([0.1]) == problem.log_likelihood([0.1])
    assert threaded.gradient([0.1]) == problem.gradient([0.1])


def test_a_condition_whose_errors_hardly_matter_is_solved_in_fewer_steps():
    a0, k, sigmas = np.array([[2.0], [3.0]]), 0.5, np.array([[1e-4], [1e-1]])
    values = a0 / (1 + a0 * k * TIMES) + sigmas * np.array([1, -1, 0.5, 2, -0.3, 0.1])
    conditions = {"conditionId": ["precise", "rough"], "a0": a0[:, 0]}
    rows = {
        "time": np.tile(TIMES, 2),
        "measurement": values.ravel(),
        "simulationConditionId": np.repeat(conditions["conditionId"], len(TIMES)),
        "noiseParameters": np.repeat(sigmas, len(TIMES)),
    }
    observables = [observable("y", "A", "noiseParameter1_y")]
    parameters = [parameter("k", k, 0.1, 9)]
    problem = build(pairing_model(), parameters, observables, rows, conditions)
    problem = problem.tuned_at(problem.nominal)
    own, shared = (replace(problem.accuracy, steps=[], **alike) for alike in ({}, {"slacks": {}}))
    for accuracy in (own, shared):
        problem.with_accuracy(accuracy).log_likelihood(problem.nominal)
    assert own.steps[0] == shared.steps[0]
    assert own.steps[1] < 0.9 * shared.steps[1]

    points = problem.nominal + 1e-4 * np.random.default_rng(0).standard_normal((50, 1))
    means = a0 / (1 + a0 * 10 ** points[..., None] * TIMES)
    exact = stats.norm(means, sigmas).logpdf(values).sum(axis=(1, 2))
    assert problem.log_likelihood(points) == pytest.approx(exact, abs=1e-3)
    swapped = replace(problem.accuracy, slacks={0: [1e4, 1.0]})
    assert problem.with_accuracy(swapped).log_likelihood(points) != pytest.approx(exact, abs=1e-3)


def test_the_promised_accuracy_holds_far_from_the_nominal_values():
    problem = pairing(sigma=0.002)
    times = problem.measurements["time"].to_numpy()
    rng = np.random.default_rng(0)
    points = problem.nominal + rng.standard_normal((300, 3)) * 10 ** rng.uniform(-3, -0.3, (300, 1))
    k, a0, sigma = 10 ** points.T[..., None]
    exact = stats.norm(a0 / (1 + a0 * k * times), sigma).logpdf(problem.observed).sum(axis=1)
    assert problem.log_likelihood(points) == pytest.approx(exact, abs=1e-3, rel=1e-6)
    loose = problem.with_accuracy(Accuracy(1e-6))
    assert loose.log_likelihood(points) != pytest.approx(exact, abs=1e-3, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("author", ["Borghans", "SalazarCavazos", "Bertozzi"])
def test_the_promised_accuracy_holds_at_points_that_were_not_checked(published, author):
    problem, rng = ob.load(published(author)), np.random.default_rng(7)
    x, space = problem.nominal, problem.space
    shifts = np.repeat([0.01, 0.1], 20)[:, None] * rng.standard_normal((40, len(x)))
    points = (x + shifts * space.large_step(x)).clip(space.lower, space.upper)
    tight = problem.with_accuracy(Accuracy(1e-12)).log_likelihood(points)
    assert problem.log_likelihood(points) == pytest.approx(tight, abs=1e-3, rel=1e-6)


def test_adams_method_serves_a_model_that_is_not_stiff_and_bdf_takes_over_where_it_fails():
    problem = pairing()
    assert problem.accuracy.adams
    x = problem.nominal + 0.1
    bdf, adams, impatient = (
        problem.with_accuracy(Accuracy(1e-8, sensitivity_rtols=(1e-7, 1e-6), adams=method))
        for method in (None, Adams(1.0, 1000), Adams(1.0, 5))
    )
    assert adams.log_likelihood(x) != bdf.log_likelihood(x) == impatient.log_likelihood(x)
    assert adams.log_likelihood(x) == pytest.approx(bdf.log_likelihood(x), abs=1e-3)
    assert np.array_equal(impatient.gradient(x), bdf.gradient(x))


def test_a_stiff_model_keeps_to_bdf():
    model = sbml({"k": 1.0, "s": 1.0, "u": 1.0}, {"A": 0}, [({"A": 1}, "s * u - k * A^2")])
    parameters = [parameter(name, 1e3, 1e-9, 1e9) for name in ("k", "s")]
    rows = {"time": TIMES, "measurement": 1}
    assert not build(model, parameters, [observable("y", "A", 0.1)], rows).accuracy.adams


def test_the_gradient_is_that_of_the_linearization():
    problem = pairing().for_gradients()
    x = problem.nominal + 0.1
    assert problem.gradient(x) == pytest.approx(problem.linearized_at(x).gradient, rel=1e-12)


def test_a_state_that_dies_out_before_the_first_output_is_not_chased():
    reactions = [({"A": -1, "B": 1}, "k * A"), ({"B": -1, "C": 1}, "2 * k * B")]
    model = sbml({"k": 1.0}, {"A": 1, "B": 0, "C": 0}, reactions)
    rows, parameters = {"time": [1, 2], "measurement": 1}, [parameter("k", 300, 1, 1e3)]
    problem = build(model, parameters, [observable("y", "B + C", 1)], rows, solver="cvodes")
    counted = problem.with_accuracy(Accuracy(1e-6, steps=[]))
    assert counted.simulate()["simulation"].tolist() == pytest.approx([1, 1], abs=1e-5)
    assert sum(counted.accuracy.steps) < 3000
