"""One start: from a random point down to an optimum, then by hops to better ones."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.basins import SAME_LEVEL, Basin
from odebayes.fitting.local import FAILED, LocalResult, minimize
from odebayes.fitting.moves import MIDDLE, Moves, drawn
from odebayes.fitting.objective import Objective
from odebayes.fitting.region import SHORT_REACH
from odebayes.model.integrator import MOST_STEPS, Accuracy
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.space import ParameterSpace

_DESCENT: dict[str, Any] = {
    "tolerance": 1e-2,
    "reach": SHORT_REACH,
    "damping": None,
    "confirm": False,
    "by_size": True,
    "max_steps": 300,
}
_ROUGH_RTOL, _FINE_RTOLS, CHECK_RTOL = 1e-6, (1e-8, 1e-10), 1e-11
# Secant updates leave larger errors in the sensitivities than these do.
_ROUGH_SENSITIVITY_RTOLS = (1e-4, 1e-2)
# A start ends after this many hops in a row have brought nothing.
_PATIENCE, _GREAT_PATIENCE, _MOST_HOPS = 12, 36, 100
# With fewer uncertain parameters than this there is less to try, and less patience.
_MANY = 6
_MOST_REDRAWS = 50
# A hop's solves may take so many times the first of these counts of steps that its optimum needs.
_STEP_COUNTS, _STEP_SLACK = (500, 2000), 10


@dataclass(frozen=True, eq=False)
class Start:
    x: Floats
    seed: int
    number: int


class Guess(Start):
    """A point that someone chose, whose own descent comes first."""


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
    rough = Accuracy(_ROUGH_RTOL, follows=True, sensitivity_rtols=_ROUGH_SENSITIVITY_RTOLS)
    effort, objective = _Effort(problem), Objective(problem.with_accuracy(rough))
    visited, limited_at = list[LocalResult](), np.inf
    for x, to_beat in hops(problem, start, persevering, visited):
        # Solves crawl at absurd points. The best starts go there too, in case one is not absurd.
        if to_beat < limited_at and not persevering:
            limited_at = to_beat
            rough.most_steps = effort.ample_steps(rough, _best(visited).x)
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

    # Among many rates drawn from their whole ranges, some are always on a plateau.
    if problem.dynamic.sum() > _MANY and not persevering and not isinstance(start, Guess):
        yield drawn(space, rng, start.x, MIDDLE), np.inf
    yield start.x, visited[0].objective if visited else np.inf
    while _best(visited).objective == np.inf and len(visited) <= _MOST_REDRAWS:
        yield drawn(space, rng, start.x), np.inf
    misses = 0
    for hop in range(_MOST_HOPS if _best(visited).objective < np.inf else 0):
        moves = Moves(problem, best := _best(visited), rng)
        if misses >= patience * min(1, moves.uncertain / _MANY):
            break
        yield moves.landing(hop), best.objective
        misses = 0 if visited[-1].objective < best.objective - SAME_LEVEL else misses + 1


def _best(visited: list[LocalResult]) -> LocalResult:
    return min(visited, key=lambda result: result.objective)


def best_of(
    space: "ParameterSpace", visited: list[LocalResult]
) -> tuple[LocalResult, tuple[Basin, ...]]:
    """A start's best descent, and the optima that its others passed."""
    best = _best(visited)
    others = (result for result in visited if result is not best and result.objective < np.inf)
    return best, tuple(Basin.of(space, result) for result in others)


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

    def ample_steps(self, accuracy: Accuracy, x: Floats) -> int:
        """A limit on the solver's steps that is far more than `x` needs."""
        for count in _STEP_COUNTS:
            self._spent[1] += 1
            limited = self._problem.with_accuracy(replace(accuracy, most_steps=count))
            if not np.isnan(limited.solve(x)).any():
                return _STEP_SLACK * count
        return MOST_STEPS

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
