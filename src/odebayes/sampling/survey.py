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
from odebayes.sampling.weights import cooled
from odebayes.tasks import generator

MOST_LEVELS = 25
OVERLAP = 0.45  # The share of the population that its weights are worth at the next level.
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
        beta, weights, drawn = cooled(rng, points, beta, OVERLAP, count, expedition.beta)
        earlier, components = mixture, min(40, count // (15 * size))
        mixture = refine(rng, mixture, points.x, weights / weights.sum(), components)
        points = drawn
        chains = Chains(target, points, np.full(count, beta), tally)
        for move in range(MOVES):
            proposal = Walk(mixture) if move % 2 else Leap(mixture, across=True)
            new, correction = proposal(rng, points.x, np.full(count, steps[move % 2]))
            accepted = chains.propose(rng, new, correction).mean()
            steps[move % 2] = np.clip(steps[move % 2] * np.exp(accepted - 0.3), 0.05, 2)
        if beta == expedition.beta:
            return Survey(points.x, earlier, tally)
    return Survey(None, None, tally)
