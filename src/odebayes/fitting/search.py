"""One start: from a random point to an optimum, leaving the plateaus on the way."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.local import FAILED, LocalResult, minimize
from odebayes.fitting.objective import Objective
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

K = dict(rough=1e-5, joint=25, reach=2.0, coarse=1e-2, redraws=3, flat=1.0, rejoint=0, log=False)


@dataclass(frozen=True, eq=False)
class Start:
    x: Floats
    seed: int
    number: int


@dataclass(frozen=True, eq=False)
class Outcome:
    x: Floats
    objective: float
    log_likelihood: float
    status: str
    jacobians: int
    solves: int
    failures: int
    seconds: float


class _Search:
    """Counts what its minimisations spend."""

    def __init__(self, problem: "Problem") -> None:
        self.problem = problem
        self._began = time.perf_counter()
        self._spent = np.zeros(3, dtype=int)

    def minimize(self, rtol: float, x: Floats, **options: Any) -> LocalResult:
        result = minimize(Objective(self.problem.following(rtol)), x, **options)
        self._spent += (result.jacobians, result.solves, result.failures)
        if K["log"]:
            print(
                f"[{result.objective:.2f} j{result.jacobians} s{result.solves} {result.status[0]}]",
                end=" ",
            )
        return result

    def finish(self, x: Floats, tolerance: float) -> Outcome:
        """Minimises at ever tighter solver tolerances until one more makes no difference."""
        for rtol in (1e-6, 1e-8, 1e-10):
            result = self.minimize(rtol, x, tolerance=tolerance)
            x, check = result.x, Objective(self.problem.following(rtol / 30)).at(result.x)
            if result.status == FAILED or abs(check.objective - result.objective) < 30 * tolerance:
                break
        best = check if check.objective < np.inf else result
        seconds = time.perf_counter() - self._began
        return Outcome(
            x, best.objective, best.log_likelihood, result.status, *self._spent.tolist(), seconds
        )


def search(problem: "Problem", start: Start) -> Outcome:
    run, space = _Search(problem), problem.space
    rng = generator(start.seed, 1, start.number)

    def redrawn() -> Floats:
        return space.start_quantile(rng.random(len(space)))

    def descend(x: Floats, joint: int) -> LocalResult:
        options = dict(tolerance=K["coarse"], reach=K["reach"], damping=None)
        if joint:
            x = run.minimize(K["rough"], x, nested=False, max_steps=joint, **options).x
        return run.minimize(K["rough"], x, max_steps=200, confirm=False, **options)

    best = descend(start.x, K["joint"])
    for _ in range(20):
        if best.objective < np.inf:
            break
        best = descend(redrawn(), K["joint"])
    for _ in range(K["redraws"]):
        flat = np.diag(best.hessian) * space.large_step(best.x) ** 2 < K["flat"]
        if not flat.any():
            break
        trial = descend(np.where(flat, redrawn(), best.x), K["rejoint"])
        if trial.objective < best.objective:
            best = trial
    return run.finish(best.x, 1e-4)


def polish(problem: "Problem", start: Start) -> Outcome:
    """The best start, taken to the accuracy that is reported."""
    return _Search(problem).finish(start.x, 1e-7)
