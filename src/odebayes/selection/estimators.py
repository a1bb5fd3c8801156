"""The evidence by any method, and the route that `auto` takes among them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from odebayes.errors import OdeBayesError
from odebayes.fitting.multistart import Multistart
from odebayes.sampling.seeds import missing_modes
from odebayes.selection import identities
from odebayes.selection.adaptation import MOST_SCOUTED, Explorer
from odebayes.selection.annealing import Stalled
from odebayes.selection.estimate import Estimate
from odebayes.selection.importance import importance, prior_mean
from odebayes.selection.laplace import laplace
from odebayes.selection.maximum import Peak
from odebayes.selection.options import METHODS, EvidenceOptions
from odebayes.selection.samples import Sample, from_sampler, from_walkers, given_sample
from odebayes.selection.thermodynamic import integrate
from odebayes.selection.work import Scouts, Work
from odebayes.tasks import Runner

CHECK_ERROR = 0.05
NOTABLE_FAILURES = 0.01
FROM_DRAWS = {
    "bridge": identities.bridge,
    "chib": identities.chib,
    "harmonic-mean": identities.harmonic_mean,
    "stabilised-harmonic-mean": identities.stabilised_harmonic_mean,
}


@np.errstate(all="ignore")
def run_evidence(
    problem: Any,
    fit: Multistart,
    options: EvidenceOptions,
    runner: Runner,
    *,
    posterior: Any = None,
    scouts: Scouts | None = None,
    columns: list[int] | slice = slice(None),
) -> tuple[Estimate, Peak | None]:
    """The estimate, and its most likely draw.

    `posterior` is a sampler's `Draws`, and `columns` are the problem's among the fit's parameters.
    """
    require_proper_priors(problem)
    if not len(problem.space.lower):
        return Estimate("prior-mean", problem.log_likelihood(np.empty(0)), 0.0, evaluations=1), None
    work = Work(problem, fit.known_points()[:, columns], options, runner, scouts)
    try:
        estimate = _estimate(work, posterior)
    except Stalled as reason:
        estimate = Estimate(options.method, np.nan, np.nan, doubts=(str(reason),))
    if estimate.reliable and estimate.std_error > options.std_error:
        estimate = estimate.doubted(
            f"The error is above the requested {options.std_error:g} after "
            f"{work.tally.solves:,.0f} evaluations. Raise --budget, or --std-error."
        )
    if options.method != "prior-mean" and (doubt := _missing_modes(fit, work)):
        estimate = estimate.doubted(doubt)
    solves, failures = int(work.tally.solves), work.tally.failures
    if failures > NOTABLE_FAILURES * solves:
        note = f"The solver failed at {failures / solves:.0%} of the points, which count as zero."
        estimate = replace(estimate, notes=(*estimate.notes, note))
    return replace(estimate, evaluations=solves, failures=failures), work.highest


def _missing_modes(fit: Multistart, work: Work) -> str | None:
    if reason := missing_modes(fit):
        return reason
    if not (fit.reliable or work.optimum_confirmed):
        return "Too few starts reached the best fit, so a better mode may exist. Run more --starts."
    return None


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
    sample = None if posterior is None else given_sample(work, posterior)
    if method == "auto":
        return _auto(work, sample)
    if method in FROM_DRAWS:
        return _from_draws(work, sample)
    explorer = Explorer(work, sample.atlas if sample else None)
    if method == "importance":
        return importance(explorer, work.options.std_error)
    check = _first_look(explorer)
    return _cross_checked(integrate(work, method, explorer.atlas), check)


def _first_look(explorer: Explorer) -> Estimate:
    """Importance sampling leads the other methods to every mode, and then checks them."""
    work = explorer.work
    return importance(explorer, max(work.options.std_error, CHECK_ERROR), 3 * work.left // 4)


def _from_draws(work: Work, sample: Sample | None) -> Estimate:
    """From the user's draws, unless they are sound but too few."""
    estimator = FROM_DRAWS[work.options.method]
    once = "harmonic" in work.options.method  # No number of draws would make it reliable.
    if sample:
        estimate = estimator(work, sample)
        if once or sample.doubts or estimate.meets(work.options.std_error):
            return estimate
    if work.size > MOST_SCOUTED:
        return from_sampler(work, None, estimator, once)
    explorer = Explorer(work, sample.atlas if sample else None)
    check = _first_look(explorer)
    if check.reliable and work.options.sampler == "auto":
        return _cross_checked(from_walkers(explorer, estimator, once), check)
    return _cross_checked(from_sampler(work, explorer, estimator, once), check)


def _auto(work: Work, sample: Sample | None) -> Estimate:
    """The first of `_routes` that meets the request, or else the best."""
    tried: list[Estimate] = []
    with suppress(Stalled):
        for estimate in _routes(work, sample):
            tried.append(reduce(_cross_checked, tried, estimate))
            if tried[-1].meets(work.options.std_error):
                break
    # Among unreliable ones, the bridge is the least sensitive to a poor atlas.
    best = min(
        tried, key=lambda e: (not e.reliable, not e.reliable and e.method != "bridge", e.std_error)
    )
    others = dict.fromkeys(METHODS[e.method] for e in tried if e.method != best.method)
    return replace(best, notes=(f"Also tried: {' and '.join(others)}.",) * bool(others))


def _routes(work: Work, sample: Sample | None) -> Iterator[Estimate]:
    """Importance sampling; a bridge to the user's draws; one to our own; stepping stones."""
    explorer = None
    if work.size <= MOST_SCOUTED:
        explorer = Explorer(work, sample.atlas if sample else None)
        yield importance(explorer, work.options.std_error, reserve=2 * work.left // 3)
    if sample:
        yield identities.bridge(work, sample)
    yield from_sampler(work, explorer, identities.bridge, once=False)
    if explorer and explorer.scouted:
        yield integrate(work, "stepping-stone", explorer.atlas)


def _cross_checked(estimate: Estimate, check: Estimate) -> Estimate:
    """Chains that all miss a mode agree with each other, but not with direct weights.

    An unreliable estimate is too low as a rule, so it counts only if it is the higher one.
    """
    excess = check.log_evidence - estimate.log_evidence
    margin = 4.5 * np.hypot(check.std_error, estimate.std_error) + 1e-6
    if not estimate.reliable or not (abs(excess) if check.reliable else excess) > margin:
        return estimate
    return estimate.doubted(
        f"It disagrees with {METHODS[check.method]}, which gives {check.log_evidence:.2f}."
    )
