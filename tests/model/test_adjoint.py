"""Gradients from a backward solve, and the rule that chooses them."""

from dataclasses import replace

import numpy as np
import pytest
from problems import build, observable, pairing, pairing_model, parameter, sbml
from scipy import stats

import odebayes as ob
from odebayes.model import adjoint, solvers
from odebayes.model.cvodes import Cvodes
from odebayes.model.integrator import Course

TIMES = np.array([0.0, 0.5, 1, 2, 4, 8])
DOSES = {"low": 1.0, "high": 3.0}


def hastened(lag=1.0, times=TIMES, unit=1.0):
    """A pairs into B, three times as fast after `lag`."""
    model = sbml(
        {"k": 1.0, "a0": 1.0, "dose": 1.0, "lag": lag},
        {"A": "a0 * dose", "B": 0},
        [({"A": -2, "B": 1}, "k * A^2 * piecewise(3, time > lag, 1)")],
    )
    values = {"k": 0.2 / unit, "a0": 2 * unit, "sigma": 0.1}
    parameters = [parameter(name, v, v / 1e3, v * 1e3) for name, v in values.items()]
    observables = [observable("a", f"A / {unit}", "sigma"), observable("b", "B / (A + B)", 0.2)]
    rows = [
        {"time": time, "measurement": 1, "simulationConditionId": dose, "observableId": name}
        for dose in DOSES
        for name in "ab"
        for time in times
    ]
    conditions = {"conditionId": list(DOSES), "dose": list(DOSES.values())}
    return build(model, parameters, observables, rows, conditions)


def exact_gradient(x, lag, times, unit):
    def log_likelihood(x):
        k, a0, sigma = 10**x
        start = a0 * np.array(list(DOSES.values()))[:, None]
        a = start / (1 + 2 * k * start * (times + 2 * np.maximum(times - lag, 0)))
        b = (start - a) / 2
        return (
            stats.norm(a / unit, sigma).logpdf(1) + stats.norm(b / (a + b), 0.2).logpdf(1)
        ).sum()

    steps = 1e-5 * np.eye(len(x))
    return np.array([log_likelihood(x + h) - log_likelihood(x - h) for h in steps]) / 2e-5


@pytest.fixture
def always_pays(monkeypatch):
    monkeypatch.setattr("odebayes.problem.simulator.adjoint_pays", lambda *_: True)


@pytest.mark.parametrize(
    ("lag", "times", "unit"),
    [
        (1.5, TIMES, 1.0),
        (1.0, TIMES, 1e-12),
        (0.0, TIMES[1:], 1e9),
        (8.0, TIMES, 1.0),
        (1.0, TIMES[:1], 1.0),
    ],
)
def test_the_gradient_matches_a_closed_form(always_pays, monkeypatch, lag, times, unit):
    monkeypatch.delattr(Cvodes, "sensitivities")
    problem = hastened(lag, times, unit)
    for x in problem.nominal + np.random.default_rng(0).normal(0, 0.3, (4, 3)):
        exact = exact_gradient(x, lag, times, unit)
        assert problem.gradient(x) == pytest.approx(exact, abs=3e-4 * np.linalg.norm(exact))


def test_forward_sensitivities_take_over_where_it_cannot_serve(always_pays, monkeypatch):
    problem = hastened().for_gradients()
    forward = problem.with_accuracy(replace(problem.accuracy, adjoint=False))
    x = problem.nominal + 0.1
    assert not np.array_equal(problem.gradient(x), forward.gradient(x))
    monkeypatch.setattr(adjoint, "_MOST_COEFFICIENTS", 0)
    assert np.array_equal(problem.gradient(x), forward.gradient(x))


@pytest.mark.parametrize("k", [1e2, 1e8])
def test_a_state_that_spans_decades_on_a_log_scale_keeps_its_gradient(always_pays, k):
    parameters = [parameter("k", 0.5, 1e-3, 1e9), parameter("a0", 2, 1e-3, 1e3)]
    rows = {"time": TIMES, "measurement": 1}
    problem = build(pairing_model(), parameters, [observable("y", "A", 0.1, "log")], rows)
    assert problem.for_gradients().accuracy.adjoint
    logs, used = np.log(2 / (1 + 2 * k * TIMES)), 2 * k * TIMES / (1 + 2 * k * TIMES)
    exact = -np.log(10) * logs / 0.1**2 @ np.transpose([-used, 1 - used])
    gradient = problem.gradient(np.log10([k, 2]))
    assert gradient == pytest.approx(exact, abs=3e-4 * np.linalg.norm(exact))


def test_it_is_not_used_where_a_jump_moves_or_a_steady_state_is_measured(always_pays):
    def allowed(problem):
        return problem._simulator.suits_adjoint(problem.nominal, None)

    assert allowed(hastened())
    assert not allowed(hastened().free("lag", 0.1, 10))
    assert not allowed(hastened(times=[1, np.inf]))


def test_it_pays_for_large_models_with_few_outputs_for_their_steps():
    def pays(states, directions, outputs, steps):
        course = Course(0.0, np.arange(outputs), np.ones(states, dtype=bool), None)
        return solvers.adjoint_pays([course], directions, lambda: steps)

    assert pays(400, 140, 10, 2000)
    assert not pays(400, 20, 10, 2000)
    assert not pays(20, 140, 10, 2000)
    assert not pays(400, 140, 600, 2000)
    assert not pairing().for_gradients().accuracy.adjoint


@pytest.mark.slow
@pytest.mark.parametrize("author", ["Chen", "Lang"])
def test_large_published_models_get_it_and_agree_with_forward_sensitivities(published, author):
    problem = ob.load(published(author)).for_gradients()
    assert problem.accuracy.adjoint
    steps = problem.space.large_step(problem.nominal)
    x = problem.nominal + 0.01 * steps * np.random.default_rng(3).standard_normal(len(steps))
    x = x.clip(problem.space.lower, problem.space.upper)
    forward = problem.linearized_at(x).gradient * steps
    assert np.linalg.norm(problem.gradient(x) * steps - forward) < 1e-3 * np.linalg.norm(forward)
