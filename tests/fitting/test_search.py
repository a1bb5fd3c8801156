"""What one start does: its descents, its hops, and the limit on the solver's steps."""

from dataclasses import replace

import numpy as np
import pytest
from problems import build, curve, observable, pairing, parameter, sbml

from odebayes.fitting import search
from odebayes.fitting.local import minimize
from odebayes.fitting.moves import Moves
from odebayes.fitting.objective import Objective
from odebayes.fitting.search import Guess, Start, hops
from odebayes.model.integrator import MOST_STEPS, Accuracy

TIMES = np.linspace(0, 5, 21)


def many_decays():
    rates = [f"k{i}" for i in range(8)]
    model = sbml(dict.fromkeys(rates, 1), {"A": 1}, [({"A": -1}, f"{k} * A") for k in rates])
    data = {"time": TIMES, "measurement": np.exp(-TIMES)}
    return build(
        model, [parameter(k, 1, 1e-5, 1e5) for k in rates], [observable("y", "A", 1)], data
    )


def test_a_drawn_start_with_many_rates_tries_the_middle_and_then_its_own_point():
    problem, x, visited = many_decays(), np.full(8, -4.0), []
    origins = hops(problem, Start(x, 0, 0), False, visited)
    middle, _ = next(origins)
    assert np.abs(middle).max() < 1.5
    visited.append(minimize(Objective(problem), middle))
    assert next(origins)[0] is x


def test_guesses_and_persevering_starts_begin_where_they_are():
    problem, x = many_decays(), np.full(8, -4.0)
    for start, persevering in ((Guess(x, 0, 0), False), (Start(x, 0, 0), True)):
        origin, to_beat = next(hops(problem, start, persevering, []))
        assert (origin is x, to_beat) == (True, np.inf)


@pytest.mark.parametrize("scale", ["log10", "lin"])
def test_moves_stay_in_bounds_and_a_pull_frees_a_rate_from_its_plateau(scale):
    rows = [parameter("a", 1, 1e-6, 1e6, scale), parameter("k", 1, 1e-6, 1e6, scale)]
    problem = curve("a + k * time / 1e6", rows, TIMES, np.full(21, 3.0), 0.01)
    space = problem.space
    optimum = minimize(Objective(problem), np.array([problem.nominal[0], space.lower[1]]))
    moves = Moves(problem, optimum, np.random.default_rng(0))
    landings = np.array([moves.landing(hop) for hop in range(50)])
    assert ((space.lower <= landings) & (landings <= space.upper)).all()
    a, k = space.to_linear(moves._pull())
    assert a == pytest.approx(3, rel=1e-3)
    assert 1e-2 < k < 1e2


def test_the_limit_on_steps_follows_what_an_optimum_needs(monkeypatch):
    problem, accuracy = pairing(), Accuracy(1e-6)
    starved = problem.with_accuracy(replace(accuracy, most_steps=2))
    assert starved.log_likelihood(problem.nominal) == -np.inf
    for counts, expected in (((2, 500), 5000), ((2,), MOST_STEPS)):
        monkeypatch.setattr(search, "_STEP_COUNTS", counts)
        assert search._Effort(problem).ample_steps(accuracy, problem.nominal) == expected


def test_a_start_converges_although_every_hop_runs_out_of_steps(monkeypatch):
    problem = pairing(sigma=2, count=6)
    start = Start(problem.nominal, 0, 0)
    free = search.search(problem, start)
    monkeypatch.setattr(search._Effort, "ample_steps", lambda *_: 2)
    starved = search.search(problem, start)
    assert starved.failures > free.failures
    assert starved.end.objective == pytest.approx(free.end.objective, abs=1e-3)
