"""The evidence by any method, and the route that `auto` takes among them."""

from dataclasses import replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.selection import identities
from odebayes.selection.adaptation import Explorer
from odebayes.selection.annealing import Stalled
from odebayes.selection.atlas import PRIOR
from odebayes.selection.estimate import Estimate
from odebayes.selection.identities import Sample
from odebayes.selection.importance import importance, prior_mean
from odebayes.selection.laplace import laplace
from odebayes.selection.options import EvidenceOptions
from odebayes.selection.thermodynamic import integrate
from odebayes.selection.work import Work
from odebayes.tasks import Runner

FROM_DRAWS = {
    "bridge": identities.bridge,
    "chib": identities.chib,
    "harmonic-mean": identities.harmonic_mean,
    "stabilised-harmonic-mean": identities.stabilised_harmonic_mean,
}


@np.errstate(all="ignore")
def run_evidence(
    problem: Any,
    starts: Floats,
    options: EvidenceOptions,
    runner: Runner,
    *,
    posterior: Any = None,
) -> Estimate:
    """`starts` are the end points of a fit, (n, d).

    `posterior` has x, log_likelihood and log_prior as (chain, draw, ...), and `converged`.
    """
    require_proper_priors(problem)
    if not len(problem.space.lower):
        return Estimate("prior-mean", problem.log_likelihood(np.empty(0)), 0.0, evaluations=1)
    work = Work(problem, starts, options, runner)
    try:
        estimate = _estimate(work, posterior)
    except Stalled as reason:
        estimate = Estimate(options.method, np.nan, np.nan, doubts=(str(reason),))
    if estimate.reliable and estimate.std_error > options.std_error:
        doubt = (
            f"The error is above the requested {options.std_error:g} after "
            f"{work.tally.solves:,.0f} evaluations. Raise the budget, or accept a larger error."
        )
        estimate = replace(estimate, doubts=(doubt,))
    return replace(estimate, evaluations=int(work.tally.solves), failures=work.tally.failures)


def require_proper_priors(problem: Any) -> None:
    if improper := np.array(problem.parameter_ids)[problem.space.improper].tolist():
        raise OdeBayesError(
            f"{problem.name} has no evidence, because the prior of {', '.join(improper)} is "
            "improper. In the parameter table, give finite bounds (above zero on a log scale) "
            "or a prior."
        )


def _estimate(work: Work, posterior: Any) -> Estimate:
    method = work.options.method
    if method == "laplace":
        return laplace(work)
    if method == "prior-mean":
        return prior_mean(work)
    sample = None if posterior is None else identities.given_sample(work, posterior)
    if method in FROM_DRAWS and sample:
        return FROM_DRAWS[method](work, sample)
    explorer = Explorer(work, sample.atlas if sample else None)
    if method == "auto":
        return _auto(work, explorer, sample)
    if method == "importance":
        return importance(explorer)
    atlas = explorer.adapt(reserve=2 * work.left // 3)
    if method in FROM_DRAWS:
        return identities.with_own_chains(work, atlas, FROM_DRAWS[method])
    return integrate(work, method, PRIOR, atlas)


def _auto(work: Work, explorer: Explorer, sample: Sample | None) -> Estimate:
    """Importance sampling; else a bridge to the user's draws; else tempering."""
    first = importance(explorer, reserve=2 * work.left // 3)
    if first.reliable and first.std_error <= work.options.std_error:
        return first
    tried = [first]
    if sample:
        tried.append(identities.bridge(work, sample))
    if not (tried[-1].reliable and tried[-1].std_error <= work.options.std_error):
        # The path from the atlas is much shorter, but the prior shares none of its blind spots.
        origin = PRIOR if explorer.scouts else explorer.atlas
        try:
            tried.append(integrate(work, "stepping-stone", origin, explorer.atlas))
        except Stalled as reason:
            tried[0] = replace(first, notes=(f"Tempering failed as well. {reason}",))
    best = min(reversed(tried), key=lambda e: e.std_error if e.reliable else np.inf)
    if best.method == "importance":
        return best
    return replace(best, notes=("Importance sampling was tried first, and fell short.",))
