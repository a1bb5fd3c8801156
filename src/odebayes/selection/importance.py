"""Importance sampling, from the prior or from an atlas that is adapted to the posterior."""

from dataclasses import replace

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.target import Points
from odebayes.selection.annealing import Stalled, anneal, population_size, roam
from odebayes.selection.atlas import PRIOR, Atlas, fit_atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.moves import LOCAL_CYCLE, Path
from odebayes.selection.weights import (
    HEAVIEST_TAIL,
    effective_count,
    log_mean,
    mean_variance,
    resample,
    tail_shape,
)
from odebayes.selection.work import Work

LEAST_DRAWS = 4000
LEAST_EFFECTIVE = 400
MOST_COMPONENTS = (4, 7, 12, 20, 32)
ROUNDS = 12
ATTEMPTS = 3


def prior_mean(work: Work) -> Estimate:
    return weigh(work, PRIOR, work.left, "prior-mean")[0]


def importance(work: Work, atlas: Atlas, reserve: int = 0) -> tuple[Estimate, Atlas]:
    """Adapts `atlas` and samples from it, again if the weights' tail is too heavy."""
    draws = None
    for attempt in range(ATTEMPTS):
        atlas = adapt(work, atlas, reserve + (work.left - reserve) // 2, draws)
        allowance = (work.left - reserve) // (ATTEMPTS - attempt)
        estimate, draws = weigh(work, atlas, allowance, "importance")
        if estimate.reliable or work.left <= reserve:
            break
    return estimate, atlas


def adapt(work: Work, atlas: Atlas, reserve: int, draws: Points | None = None) -> Atlas:
    """Refits `atlas` to its own weighted `draws`, and to walkers that set out from them.

    Weights cannot show mass where nothing is drawn. The walkers can, since they follow the
    posterior: their mean weight is the inverse of the efficiency that the atlas truly has.
    """
    walkers, count = population_size(work) // 2, 4 * population_size(work)
    first, settled = 0 if draws is None else 2, 0
    x, weights = np.empty((0, work.size)), np.empty(0)
    for turn in range(first, ROUNDS):
        if work.left <= reserve:
            break
        draws = draws or work.draw(atlas, count)
        ess = effective_count(draws.log_likelihood)
        if ess > 10 + 2 * work.size:
            start = draws[resample(work.rng, draws.log_likelihood, walkers)]
        else:
            try:
                start = anneal(work, atlas, reserve)[-1].points
            except Stalled:
                break
        visited = roam(work, atlas, atlas, start, 1.0, 2 * LOCAL_CYCLE[1:4])[1]
        level, relative = log_mean(draws.log_likelihood)
        efficiency = min(ess / len(draws), np.exp(level - log_mean(visited.log_likelihood)[0]))

        # Earlier rounds knew less of the posterior, so they fade.
        x = np.r_[x, draws.x, visited.x]
        shares = np.nan_to_num(relative) * ess / len(draws), np.full(len(visited), 1 / 6)
        weights = np.concatenate([weights / 2, *shares])
        order = _interleaved(work.rng, len(x))
        most = MOST_COMPONENTS[min(turn, len(MOST_COMPONENTS) - 1)]
        atlas = fit_atlas(work.rng, work.space, x[order], weights[order], weights.sum(), most)
        draws = None
        # Another round must cost less than the draws that it could save.
        settled += efficiency * count > LEAST_EFFECTIVE / (1 + turn)
        if settled and (efficiency > 0.25 or settled > 1):
            break
    return atlas


def weigh(work: Work, atlas: Atlas, allowance: int, method: str) -> tuple[Estimate, Points]:
    """Draws until the standard error is as requested, or `allowance` is spent."""
    draws = work.draw(atlas, max(LEAST_DRAWS, 8 * population_size(work)))
    while True:
        ess = max(effective_count(draws.log_likelihood), 1)
        shortfall = max(
            (1 / ess - 1 / len(draws)) / work.options.std_error**2, LEAST_EFFECTIVE / ess
        )
        more = min(int(len(draws) * min(1.3 * shortfall - 1, 2)), allowance - len(draws))
        if shortfall <= 1 or more <= 0:
            return judged(draws.log_likelihood, method), draws
        if atlas.mixtures and tail_shape(draws.log_likelihood) > HEAVIEST_TAIL:
            return judged(draws.log_likelihood, method), draws
        draws = Points.join([draws, work.draw(atlas, more)])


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


def atlas_for(work: Work, points: Points, ess: float) -> Atlas:
    """For posterior draws."""
    weights = np.ones(len(points))
    return fit_atlas(work.rng, work.space, points.x, weights, ess, MOST_COMPONENTS[-1])


def log_weights_under(work: Work, atlas: Atlas, points: Points) -> Floats:
    return Path(work.problem, atlas).rebased(points).log_likelihood


def _interleaved(rng: np.random.Generator, count: int) -> Floats:
    """An order whose halves are alike, yet keeps a walker's repeated points in one of them."""
    blocks = np.arange(count) // 60
    return np.argsort(rng.random(blocks[-1] + 1)[blocks], kind="stable")
