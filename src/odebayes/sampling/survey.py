"""A look at the whole posterior by sequential Monte Carlo, for problems that solve in batches.

Chains creep along a thin, curved ridge, and a mixture fitted to them misses its ends. A population
that cools from the prior lands on all of it. It only shapes proposals.
"""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.clustering import refine
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.proposals import Leap, Walk
from odebayes.sampling.target import Chains, Tally, Target
from odebayes.tasks import generator

MOST_LEVELS = 25
MOVES = 4  # Per level.
MOST_PARTICLES = 2000
MICROSECONDS = 4e6


@dataclass(frozen=True)
class Expedition:
    particles: int
    beta: float
    stream: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Survey:
    """`mixture` is a little too wide. Both it and `x` are None if the posterior was not reached."""

    x: Floats | None
    mixture: Mixture | None
    tally: Tally


def affordable_particles(target: Target, solves: float) -> int:
    """0 where a survey would be too thin to help."""
    problem = target.problem
    count = min(MOST_PARTICLES, min(solves, MICROSECONDS / problem.cost) / (MOVES * MOST_LEVELS))
    enough = count >= 150 * len(problem.dynamic) and not np.any(problem.space.improper)
    return int(count) if enough else 0


def survey(target: Target, expedition: Expedition) -> Survey:
    rng, tally, count = generator(*expedition.stream), Tally(), expedition.particles
    size = len(target.problem.dynamic)
    points = target.evaluate(target.problem.space.prior_quantile(rng.random((count, size))), tally)
    points = points[points.log_likelihood > -np.inf]
    if len(points) < count / 10:
        return Survey(None, None, tally)
    spread = np.diag(points.x.var(axis=0))[None]
    mixture = Mixture.of(Coordinates.plain(size), np.ones(1), points.x[:1], spread)
    beta, steps = 0.0, np.array([0.7, 0.7])
    for _ in range(MOST_LEVELS):
        earlier, rise = mixture, _rise(points.log_likelihood, expedition.beta - beta)
        beta = expedition.beta if rise == expedition.beta - beta else beta + rise
        weights = np.exp(rise * (points.log_likelihood - points.log_likelihood.max()))
        weights /= weights.sum()
        mixture = refine(rng, mixture, points.x, weights, min(40, count // (15 * size)))
        rows = weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)
        points = points[rng.permutation(rows)]
        chains = Chains(target, points, np.full(count, beta), tally)
        for move in range(MOVES):
            proposal = Walk(mixture) if move % 2 else Leap(mixture, across=True)
            new, correction = proposal(rng, points.x, np.full(count, steps[move % 2]))
            accepted = chains.propose(rng, new, correction).mean()
            steps[move % 2] = np.clip(steps[move % 2] * np.exp(accepted - 0.3), 0.05, 2)
        if beta == expedition.beta:
            return Survey(points.x, earlier, tally)
    return Survey(None, None, tally)


def _rise(log_likelihood: Floats, room: float) -> float:
    """The largest rise in beta that leaves the weights worth two fifths of their number."""
    depths = log_likelihood - log_likelihood.max()
    while True:
        weights = np.exp(room * depths)
        if weights.sum() ** 2 >= 0.4 * len(weights) * (weights @ weights):
            return room
        room /= 1.25
