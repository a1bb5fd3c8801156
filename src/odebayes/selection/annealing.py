"""Carries a population from the prior to the posterior, by sequential Monte Carlo.

It only prepares temperatures, starting points and proposals. Estimates come from fresh draws.
"""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.target import Points
from odebayes.sampling.weights import cooled
from odebayes.selection.atlas import PRIOR, Atlas, fit_atlas
from odebayes.selection.work import Work

MODES_SHARE = 0.15
# The share of a population that its weights are worth at the next temperature.
OVERLAP, HASTY_OVERLAP = 0.5, 0.25
# The last level below this gives an atlas its wings.
WING_TEMPERATURE = 0.5


class Stalled(Exception):
    """The posterior was not reached. The message is a sentence for the verdict."""


@dataclass(frozen=True, eq=False)
class Level:
    temperature: float
    points: Points
    atlas: Atlas


def anneal(work: Work, known: Atlas | None, reserve: int = 0) -> list[Level]:
    """Overlapping levels from temperature 0 to 1. `reserve` is left of the budget.

    Without a `known` atlas of the posterior, it is a hasty search for mass: fewer points take
    longer strides, and do not wait for equilibrium.
    """
    hasty = known is None
    count = work.population // ((1 + hasty) * (1 + work.costly))
    overlap, cycles, components = (HASTY_OVERLAP, 1, 4) if hasty else (OVERLAP, 2 + work.size, 12)
    points = work.draw(PRIOR, 2 * count).points
    while (defined := points.log_likelihood > -np.inf).sum() < count:
        if work.left <= reserve + len(points):
            raise Stalled("The likelihood is zero or undefined under nearly all of the prior.")
        points = Points.join([points, work.draw(PRIOR, len(points)).points])
    pool = points[defined]
    levels = [Level(0.0, pool, PRIOR)]
    while (temperature := levels[-1].temperature) < 1:
        if work.left <= reserve:
            raise Stalled(f"The budget ran out at the temperature {temperature:.2g}.")
        temperature, weights, start = cooled(work.rng, pool, temperature, overlap, count)
        atlas = fit_atlas(work.rng, work.space, pool.x, weights, overlap * count, components)
        guide = guided(work, known, atlas, temperature) if known else atlas
        points, work.phase = start, f"tempering at {temperature:.2g}"
        for _ in range(cycles):
            points, visited = work.roam(guide, points, temperature)
            if hasty or _memory(start, points) < 0.5 or work.left <= reserve:
                break
        pool = visited[2::3]
        levels.append(Level(temperature, pool, atlas))
    return levels


def guided(work: Work, known: Atlas, level: Atlas, temperature: float) -> Atlas:
    """A narrow mode is not found by chance, so proposals keep visiting the `known` ones."""
    return level.blend(known.widened(work.space, temperature), MODES_SHARE)


def _memory(start: Points, end: Points) -> float:
    """The largest rank correlation of a parameter, or the likelihood, with its earlier self."""

    def ranks(points: Points) -> Floats:
        order = np.c_[points.x, points.log_likelihood].argsort(axis=0).argsort(axis=0)
        return (order - order.mean()) / order.std()

    return float((ranks(start) * ranks(end)).mean(axis=0).max())
