"""What AIC, BIC and the likelihood ratio test rest on: the maximum, and a count of parameters."""

from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.local import LocalResult, minimize
from odebayes.fitting.multistart import Multistart
from odebayes.fitting.objective import Objective
from odebayes.tasks import Runner, TaskFailure

MOST_OPTIMA = 10


def acting_parameters(problem: Any) -> int:
    """Those that reach a measurement. Others, as when observables are left out, cost nothing."""
    return int(np.sum(problem.dynamic | problem.incidence.any(axis=0)))


def maximum_log_likelihood(problem: Any, fit: Multistart, runner: Runner) -> float:
    """A fit includes the priors, so its optima are refined without them."""
    best = float(fit.starts["log_likelihood"].max())
    if not np.any(problem.space.has_prior):
        return best
    starts = [optimum.x for optimum in fit.optima[:MOST_OPTIMA]]
    results = runner.map(_without_priors, problem, starts, label="maximum likelihood")
    return max(
        best, *(-np.inf if isinstance(r, TaskFailure) else r.log_likelihood for r in results)
    )


def _without_priors(problem: Any, x: Floats) -> LocalResult:
    return minimize(Objective(problem, use_prior=False), x, tolerance=1e-6)
