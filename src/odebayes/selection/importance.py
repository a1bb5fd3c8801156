"""Importance sampling, from the prior or from an atlas that is adapted to the posterior."""

from dataclasses import replace

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.target import Points
from odebayes.selection.adaptation import Explorer
from odebayes.selection.annealing import population_size
from odebayes.selection.atlas import PRIOR, Atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.weights import (
    HEAVIEST_TAIL,
    effective_count,
    log_mean,
    mean_variance,
    tail_shape,
)
from odebayes.selection.work import Work

LEAST_DRAWS = 4000
LEAST_EFFECTIVE = 400
LEAST_UNSEEN = 0.01
ATTEMPTS = 3


def prior_mean(work: Work) -> Estimate:
    return weigh(work, PRIOR, work.left, "prior-mean")[0]


def importance(explorer: Explorer, reserve: int = 0) -> Estimate:
    """Adapts the atlas and samples from it, and again if the sample raises doubts."""
    work, draws = explorer.work, None
    for attempt in range(ATTEMPTS):
        atlas = explorer.adapt(reserve + (work.left - reserve) // 2, draws)
        allowance = (work.left - reserve) // (ATTEMPTS - attempt)
        estimate, draws = weigh(work, atlas, allowance, "importance")
        if estimate.reliable:
            unseen = explorer.unseen_share(draws.log_likelihood.max())
            if unseen > max(2 * estimate.std_error, LEAST_UNSEEN):
                doubt = f"The draws miss about {unseen:.0%} of the posterior, which chains reach."
                estimate = replace(estimate, doubts=(doubt,))
        if estimate.reliable or work.left <= reserve:
            break
    return estimate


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
