"""One start: from a random point down to an optimum, then on to better ones nearby.

Most descents end where some rate sits on a plateau or two rates have become interchangeable.
Those parameters are the poorly determined ones, so moving them while keeping the rest reaches a
better optimum far more often than a fresh start does. Hops take turns: one redraws some of them,
and the next slides along the flat directions, so that rates which trade off move together.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.basins import SAME_LEVEL, Basin, relative_spread
from odebayes.fitting.local import FAILED, LocalResult, minimize
from odebayes.fitting.objective import Objective, Quadratic
from odebayes.fitting.region import TrustRegion
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.space import ParameterSpace

# Short steps keep rates from leaping onto plateaus before the others have adjusted.
_DESCENT: dict[str, Any] = {
    "tolerance": 1e-2,
    "reach": 0.7,
    "damping": None,
    "confirm": False,
    "max_steps": 300,
}
_ROUGH_RTOL, _FINE_RTOLS, CHECK_RTOL = 1e-6, (1e-8, 1e-10), 1e-11
# Hops redraw half of the parameters whose spread, in decades, is above these in turn.
_UNCERTAIN = (0.55, 0.17)
_FLAT = 0.95
# The standard deviation of a slide, in decades.
_SLIDE = 2.5
# A start ends after this many hops in a row have brought nothing.
_PATIENCE, _GREAT_PATIENCE, _MOST_HOPS = 12, 36, 100
# With fewer uncertain parameters than this there is less to try, and less patience.
_MANY = 6
_MOST_REDRAWS = 50


@dataclass(frozen=True, eq=False)
class Start:
    x: Floats
    seed: int
    number: int


@dataclass(frozen=True, eq=False)
class Outcome:
    end: Basin
    # Roughly converged optima that the start went through. They may hold posterior mass.
    passed: tuple[Basin, ...]
    status: str
    jacobians: int
    solves: int
    failures: int
    seconds: float


def search(problem: "Problem", start: Start) -> Outcome:
    return _hop(problem, start, persevering=False)


def persevere(problem: "Problem", start: Start) -> Outcome:
    """Goes on from where a start ended, for longer."""
    return _hop(problem, start, persevering=True)


def _hop(problem: "Problem", start: Start, persevering: bool) -> Outcome:
    effort, objective = _Effort(problem), Objective(problem.following(_ROUGH_RTOL))
    visited: list[LocalResult] = []
    for x, to_beat in hops(problem, start, persevering, visited):
        visited.append(effort.minimize(objective, x, to_beat=to_beat, **_DESCENT))
    best, passed = best_of(problem.space, visited)
    return effort.finish(best.x, 3e-4, passed)


def hops(
    problem: "Problem", start: Start, persevering: bool, visited: list[LocalResult]
) -> Iterator[tuple[Floats, float]]:
    """Points to descend from, each with the objective to beat.

    The caller appends each descent's result to `visited` before it asks for the next point.
    """
    space, patience = problem.space, _GREAT_PATIENCE if persevering else _PATIENCE
    rng = generator(start.seed, 3 if persevering else 1, start.number)

    def redrawn() -> Floats:
        x = space.start_quantile(rng.random(len(space)))
        return np.where(np.isfinite(x), x, start.x)

    yield start.x, np.inf
    while visited[-1].objective == np.inf and len(visited) <= _MOST_REDRAWS:
        yield redrawn(), np.inf
    best, misses = visited[-1], 0
    for hop in range(_MOST_HOPS if best.objective < np.inf else 0):
        spread = relative_spread(space, best)
        # Observation parameters are optimised at every step, so only a plateau can trap them.
        spread[~problem.dynamic & problem.dynamic.any() & (spread < _FLAT)] = 0
        if misses >= patience * min(1, (spread > min(_UNCERTAIN)).sum() / _MANY):
            break
        if hop % 2:
            x = _slide(space, best, rng)
        else:
            chosen = (spread > _UNCERTAIN[hop // 2 % 2]) & (rng.random(len(space)) < 0.5)
            chosen[rng.choice(len(space), p=spread**2 / (spread @ spread))] = True
            x = np.where(chosen, redrawn(), best.x)
        yield x, best.objective
        trial = visited[-1]
        misses = 0 if trial.objective < best.objective - SAME_LEVEL else misses + 1
        best = min(best, trial, key=lambda result: result.objective)


def best_of(
    space: "ParameterSpace", visited: list[LocalResult]
) -> tuple[LocalResult, tuple[Basin, ...]]:
    """A start's best descent, and the optima that its others passed."""
    best = min(visited, key=lambda result: result.objective)
    others = (result for result in visited if result is not best and result.objective < np.inf)
    return best, tuple(Basin.of(space, result) for result in others)


def _slide(space: "ParameterSpace", optimum: LocalResult, rng: np.random.Generator) -> Floats:
    """Where a random force moves the optimum: far in flat directions, hardly at all in others."""
    force = rng.standard_normal(len(space)) / _SLIDE / space.large_step(optimum.x)
    region = TrustRegion(space, np.ones(len(space), dtype=bool), 10 * _SLIDE, _SLIDE**-2)
    return region.propose(optimum.x, Quadratic(force, optimum.hessian), 0.0).x


def converge(problem: "Problem", x: Floats) -> Outcome:
    """The optimum nearest to `x`."""
    return _Effort(problem).finish(x, 3e-4)


def polish(problem: "Problem", x: Floats) -> Outcome:
    """The optimum nearest to `x`, to the accuracy to which the best fit is reported."""
    return _Effort(problem).finish(x, 1e-7)


class _Effort:
    """Counts what a task's minimisations spend."""

    def __init__(self, problem: "Problem") -> None:
        self._problem = problem
        self._began = time.perf_counter()
        self._spent = np.zeros(3, dtype=int)

    def minimize(self, objective: Objective, x: Floats, **options: Any) -> LocalResult:
        result = minimize(objective, x, **options)
        self._spent += (result.jacobians, result.solves, result.failures)
        return result

    def finish(self, x: Floats, tolerance: float, passed: tuple[Basin, ...] = ()) -> Outcome:
        """Tightens the solver until its error no longer matters, and reports a tight solve."""
        problem = self._problem
        for rtol in _FINE_RTOLS:
            result = self.minimize(Objective(problem.following(rtol)), x, tolerance=tolerance)
            x, check = result.x, Objective(problem.following(CHECK_RTOL)).at(result.x)
            self._spent[1] += 1
            if result.status == FAILED or abs(check.objective - result.objective) < 10 * tolerance:
                break
        end = Basin.of(problem.space, result, check if check.objective < np.inf else None)
        jacobians, solves, failures = self._spent.tolist()
        seconds = time.perf_counter() - self._began
        return Outcome(end, passed, result.status, jacobians, solves, failures, seconds)
