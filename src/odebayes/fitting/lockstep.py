"""Runs the multistarts of many cheap problems side by side, and their descents as one array.

A fit runs until it asks for starts that have not been searched. Once all fits wait, those starts
are searched together, and each fit runs again on the answers, as a resumed one would.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.fitting.basins import SAME_LEVEL, Basin
from odebayes.fitting.descents import descend
from odebayes.fitting.local import CONVERGED, LocalResult
from odebayes.fitting.search import Outcome, Start, best_of, converge, hops, persevere, search
from odebayes.tasks import Runner

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.stacks import Stack


def in_lockstep[Result](
    stack: "Stack", fits: Sequence[Callable[[Runner], Result]], most_starts: int
) -> list[Result | None]:
    """Each fit's result, given its runner; None if it asks for more than `most_starts`."""
    runners, results = [_Replaying(problem) for problem in stack.problems], dict[int, Result]()
    waiting = list(range(len(fits)))
    while waiting:
        for owner in waiting:
            with suppress(_Waiting):
                results[owner] = fits[owner](runners[owner])
        waiting = [i for i in waiting if i not in results and runners[i].starts <= most_starts]
        asked = [(owner, path) for owner in waiting for path in runners[owner].asked]
        began = time.perf_counter()
        _follow(stack, asked)
        seconds = (time.perf_counter() - began) / max(1, len(asked))
        for owner, path in asked:
            runners[owner].answer(path, seconds)
    return [results.get(owner) for owner in range(len(fits))]


@dataclass(frozen=True, eq=False)
class _Path:
    task: Any
    start: Start
    visited: list[LocalResult] = field(default_factory=list)


class _Waiting(Exception):
    pass


class _Replaying(Runner):
    def __init__(self, problem: "Problem") -> None:
        self.asked: list[_Path] = []
        self.starts = 0
        self._problem = problem
        self._answers: dict[Any, Outcome] = {}
        self._converged: list[Basin] = []

    def map(self, task: Any, shared: Any, items: Sequence[Any], *, label: str) -> list[Any]:
        new = [item for item in items if _key(task, item) not in self._answers]
        if new and task in (search, persevere):
            self.asked = [_Path(task, start) for start in new]
            self.starts += len(new) * (task is search)
            raise _Waiting
        self._answers |= {_key(task, item): task(shared, item) for item in new}
        return [self._answers[_key(task, item)] for item in items]

    def answer(self, path: _Path, seconds: float) -> None:
        """Only the first start to reach an optimum has to converge there."""
        best, passed = best_of(self._problem.space, path.visited)
        end = Basin.of(self._problem.space, best)
        if any(
            abs(end.objective - known.objective) < SAME_LEVEL / 5 and end.overlaps(known)
            for known in self._converged
        ):
            outcome = Outcome(end, (), CONVERGED, 0, 0, 0, 0.0)
        elif (outcome := converge(self._problem, best.x)).status == CONVERGED:
            self._converged.append(outcome.end)
        steps = sum(result.jacobians for result in path.visited)
        self._answers[_key(path.task, path.start)] = replace(
            outcome,
            passed=passed,
            jacobians=outcome.jacobians + steps,
            solves=outcome.solves + steps,
            seconds=outcome.seconds + seconds,
        )


def _follow(stack: "Stack", asked: list[tuple[int, _Path]]) -> None:
    origins = [
        hops(stack.problems[owner], path.start, path.task is persevere, path.visited)
        for owner, path in asked
    ]
    descend(
        stack,
        np.array([owner for owner, _ in asked]),
        lambda row: next(origins[row], None),
        lambda row, result: asked[row][1].visited.append(result),
    )


def _key(task: Any, item: Any) -> tuple[Any, ...]:
    """An item is a start or a point."""
    return (task, item.number, item.x.tobytes()) if isinstance(item, Start) else (task, *item)
