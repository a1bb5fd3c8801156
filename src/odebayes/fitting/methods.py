"""One start of a method other than the default. It ends wherever that method stops."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting import stochastic
from odebayes.fitting.basins import Basin
from odebayes.fitting.local import FAILED, LocalResult, minimize
from odebayes.fitting.objective import Objective
from odebayes.fitting.search import CHECK_RTOL, Outcome, Start
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

DESCENTS = ("descent", "finite-differences")
METHODS = ("auto", *DESCENTS, *stochastic.SEARCHES)

# The solver tolerance and the limits of Raue et al. 2013.
_RTOL, _MOST_STEPS, EVALUATIONS = 1e-8, 400, 10_000


@dataclass(frozen=True, eq=False)
class Attempt:
    start: Start
    method: str
    evaluations: int | None


def attempt(problem: "Problem", item: Attempt) -> Outcome:
    began, start, space = time.perf_counter(), item.start, problem.space
    following = problem.following(_RTOL)
    if item.method in DESCENTS:
        from odebayes.fitting.differences import Differenced  # It loads SymPy and libSBML.

        differenced = item.method == "finite-differences"
        result = _descend(Differenced.of(following) if differenced else following, start.x)
        x, status, failures = result.x, result.status, result.failures
        jacobians, solves = result.jacobians, result.solves
        if differenced:
            jacobians, solves = 0, solves + jacobians * (1 + int(problem.dynamic.sum()))
    else:
        search = stochastic.Search(following, item.evaluations or EVALUATIONS, _descend)
        status = search.run(item.method, start.x, generator(start.seed, 2, start.number))
        x, jacobians, solves, failures = search.x, search.jacobians, search.solves, search.failures
    # Every method is judged by the same tight solve.
    for rtol in (CHECK_RTOL, _RTOL):
        if (point := Objective(problem.following(rtol)).at(x)).objective < np.inf:
            break
    else:
        status = FAILED
    end = Basin(x, float(point.objective), point.log_likelihood, np.full(len(space), np.inf))
    return Outcome(end, (), status, jacobians, solves, failures, time.perf_counter() - began)


def _descend(problem: "Problem", x: Floats) -> LocalResult:
    return minimize(Objective(problem), x, reach=0.7, damping=None, max_steps=_MOST_STEPS)
