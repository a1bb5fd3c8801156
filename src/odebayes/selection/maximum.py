"""What AIC, BIC and the likelihood ratio test rest on: the maximum, and a count of parameters."""

from typing import Any, NamedTuple

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.local import LocalResult, minimize
from odebayes.fitting.multistart import Multistart
from odebayes.fitting.objective import Objective
from odebayes.tasks import Runner, TaskFailure

MOST_OPTIMA = 10


class Peak(NamedTuple):
    """The draw with the highest likelihood."""

    x: Floats
    log_likelihood: float


def acting_parameters(problem: Any) -> int:
    """Those that reach a measurement. Others, as when observables are left out, cost nothing."""
    return int(np.sum(problem.dynamic | problem.incidence.any(axis=0)))


def maximum_log_likelihood(
    problem: Any, fit: Multistart, drawn: Peak | None, runner: Runner
) -> float:
    """A fit includes the priors, so its optima are refined without them.

    So is the evidence's most likely draw if it beats them, as in a mode that the fit has missed.
    """
    best = float(fit.starts["log_likelihood"].max())

    def refined(starts: list[Floats]) -> float:
        results = runner.map(_without_priors, problem, starts, label="maximum likelihood")
        return max([best, *(r.log_likelihood for r in results if not isinstance(r, TaskFailure))])

    if np.any(problem.space.has_prior):
        best = refined([optimum.x for optimum in fit.optima[:MOST_OPTIMA]])
    return refined([drawn.x]) if drawn and drawn.log_likelihood > best else best


def _without_priors(problem: Any, x: Floats) -> LocalResult:
    return minimize(Objective(problem, use_prior=False), x, tolerance=1e-6)
