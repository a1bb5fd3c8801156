"""Importance sampling, from the prior or from an atlas that is adapted to the posterior."""

from dataclasses import replace

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.weights import (
    HEAVIEST_TAIL,
    effective_count,
    log_mean,
    mean_variance,
    tail_shape,
)
from odebayes.selection.adaptation import Explorer, Visit
from odebayes.selection.atlas import PRIOR, Atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.work import Weighted, Work

LEAST_DRAWS = 4000
LEAST_EFFECTIVE = 400
MOST_UNSEEN = 0.005
MOST_ROUNDS = 10
# Below the first, walkers explore too slowly to vouch for the atlas.
LEAST_EFFICIENCY, GOOD_EFFICIENCY = 0.02, 0.25


def prior_mean(work: Work) -> Estimate:
    draws = _topped_up(
        work, PRIOR, work.draw(PRIOR, LEAST_DRAWS), work.options.std_error, work.left
    )
    return judged(draws.log_weights, "prior-mean")


def importance(explorer: Explorer, std_error: float, reserve: int = 0) -> Estimate:
    """Refits the atlas until its draws and the walkers agree that it covers the posterior.

    The estimate is from the last atlas alone, and from draws that it was not fitted to.
    """
    work, first = explorer.work, explorer.work.left
    while True:
        atlas, work.phase = explorer.atlas, f"importance sampling, round {explorer.rounds + 1}"
        draws = work.draw(atlas, 3 * work.population)
        visit = explorer.walk(draws)
        efficiency, room = _efficiency(draws, visit), work.left - reserve
        last = explorer.rounds >= MOST_ROUNDS or room < (first - work.left) / explorer.rounds
        # Another round must cost less than the draws that it could save.
        needed = _needed(std_error, efficiency)
        cheap = efficiency > LEAST_EFFICIENCY and needed < first - work.left
        if last or cheap or efficiency > GOOD_EFFICIENCY:
            allowance = min(room, 4 * needed) if efficiency > LEAST_EFFICIENCY else 0
            draws = _topped_up(work, atlas, draws, std_error, allowance)
            estimate = _checked(judged(draws.log_weights, "importance"), draws, visit)
            if last or estimate.meets(std_error):
                return estimate
        explorer.refit(draws, visit)


def _efficiency(draws: Weighted, visit: Visit) -> float:
    """What one draw is worth: the evidence over the weights' mean under the posterior."""
    by_walkers = np.exp(log_mean(draws.log_weights)[0] - log_mean(visit.log_weights)[0])
    return float(min(effective_count(draws.log_weights) / len(draws), by_walkers))


def _needed(std_error: float, efficiency: float) -> float:
    worth = max((1 - efficiency) / std_error**2, LEAST_EFFECTIVE)
    return max(worth / max(efficiency, 1e-12), LEAST_DRAWS)


def _topped_up(
    work: Work, atlas: Atlas, draws: Weighted, std_error: float, allowance: float
) -> Weighted:
    """With more draws, until the error is as requested or `allowance` more will clearly not do."""
    most = len(draws) + allowance
    while True:
        needed = _needed(std_error, effective_count(draws.log_weights) / len(draws))
        more = int(min(1.2 * needed, 3 * len(draws), most)) - len(draws)
        hopeless = needed > most and len(draws) > most / 20
        if needed <= len(draws) or more <= 0 or hopeless:
            return draws
        draws = Weighted.join([draws, work.draw(atlas, more)])


def _checked(estimate: Estimate, draws: Weighted, visit: Visit) -> Estimate:
    unseen = np.mean(visit.log_weights > draws.log_weights.max())
    covered = unseen <= MOST_UNSEEN and _efficiency(draws, visit) > LEAST_EFFICIENCY
    if covered or not estimate.reliable:
        return estimate
    return estimate.doubted("Chains reach parts of the posterior that the draws neglect.")


def judged(log_weights: Floats, method: str) -> Estimate:
    """The estimate from independent weights, with the doubts that they raise."""
    value, relative = log_mean(log_weights)
    shape, ess = tail_shape(log_weights), effective_count(log_weights)
    doubts = []
    if ess < LEAST_EFFECTIVE / 2:
        doubts.append(f"Its {len(log_weights):,} weighted draws are worth only {ess:.0f}.")
    elif shape > HEAVIEST_TAIL:
        doubts.append(f"The weights have too heavy a tail (Pareto shape {shape:.2f}).")
    estimate = Estimate(method, value, mean_variance(relative) ** 0.5, doubts=tuple(doubts))
    counts = np.unique(np.geomspace(100, len(relative), 60).round().astype(int))
    means, squares = (np.cumsum(relative**power)[counts - 1] / counts for power in (1, 2))
    trace = np.c_[counts, value + np.log(means), np.sqrt(np.abs(squares / means**2 - 1) / counts)]
    ranked = np.sort(log_weights)[::-1][:: 1 + len(log_weights) // 2001] - value
    return replace(estimate, tail_shape=shape, log_weights=ranked, trace=trace)
