"""The evidence by any method, and the route that `auto` takes among them."""

from dataclasses import replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.selection import identities
from odebayes.selection.annealing import Stalled, anneal, modes_at
from odebayes.selection.atlas import PRIOR, Atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.identities import Sample
from odebayes.selection.importance import LEAST_DRAWS, importance, judged, prior_mean
from odebayes.selection.laplace import laplace
from odebayes.selection.options import EvidenceOptions
from odebayes.selection.thermodynamic import integrate
from odebayes.selection.work import Work
from odebayes.tasks import Runner

ENOUGH_STARTS = 10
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
    searched: bool = True,
) -> Estimate:
    """`starts` are the end points of a fit, (n, d). If they are few, or the search for modes has
    not been thorough (`searched`), tempering from the prior looks for more.

    `posterior` has x, log_likelihood and log_prior as (chain, draw, ...), and `converged`.
    """
    require_proper_priors(problem)
    if not len(problem.space.lower):
        return Estimate("prior-mean", problem.log_likelihood(np.empty(0)), 0.0, evaluations=1)
    work = Work(problem, starts, options, runner)
    try:
        estimate = _estimate(work, posterior, searched and len(starts) >= ENOUGH_STARTS)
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


def _estimate(work: Work, posterior: Any, searched: bool) -> Estimate:
    method = work.options.method
    if method == "laplace":
        return laplace(work)
    if method == "prior-mean":
        return prior_mean(work)
    if method == "stepping-stone" or method.startswith("ti-"):
        return _cross_checked(work, *integrate(work, method))
    sample = None if posterior is None else identities.given_sample(work, posterior)
    if method in FROM_DRAWS and sample:
        return FROM_DRAWS[method](work, sample)
    atlas = _first_atlas(work, sample, searched)
    if method in FROM_DRAWS:
        return identities.with_own_chains(work, atlas, FROM_DRAWS[method])
    return importance(work, atlas)[0] if method == "importance" else _auto(work, atlas, sample)


def _first_atlas(work: Work, sample: Sample | None, searched: bool) -> Atlas:
    modes = modes_at(work, 1.0)
    if sample and not sample.doubts:
        return sample.atlas.blend(modes, 0.2)
    if searched:
        return modes
    try:
        return anneal(work, PRIOR, reserve=3 * work.left // 4)[-1].atlas.blend(modes, 0.2)
    except Stalled:
        return modes


def _auto(work: Work, atlas: Atlas, sample: Sample | None) -> Estimate:
    """Importance sampling; else a bridge to the user's draws; else tempering from the atlas."""
    first, atlas = importance(work, atlas, reserve=work.left // 2)
    if first.reliable and first.std_error <= work.options.std_error:
        return first
    tried = [first]
    if sample:
        tried.append(identities.bridge(work, sample))
    if not (tried[-1].reliable and tried[-1].std_error <= work.options.std_error):
        try:
            tried.append(_cross_checked(work, *integrate(work, "stepping-stone", atlas)))
        except Stalled as reason:
            tried[0] = replace(first, notes=(f"Tempering failed as well. {reason}",))
    best = min(reversed(tried), key=lambda e: e.std_error if e.reliable else np.inf)
    if best.method == "importance":
        return best
    return replace(best, notes=("Importance sampling was tried first, and fell short.",))


def _cross_checked(work: Work, estimate: Estimate, atlas: Atlas) -> Estimate:
    """Chains that all miss a change of phase agree with each other, but not with direct weights.

    Weights with a heavy tail underestimate as a rule, so those count only if they give more.
    """
    check = judged(work.draw(atlas, LEAST_DRAWS).log_likelihood, "importance")
    excess = check.log_evidence - estimate.log_evidence
    margin = 5 * np.hypot(check.std_error, estimate.std_error)
    if not (abs(excess) if check.reliable else excess) > margin + 1e-6:
        return estimate
    doubt = f"An importance sample contradicts it, with {check.log_evidence:.2f}."
    return replace(estimate, doubts=(*estimate.doubts, doubt))
