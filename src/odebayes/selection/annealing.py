"""Carries a population from a reference density to the posterior, by sequential Monte Carlo.

It only prepares temperatures, starting points and proposals. Estimates come from fresh draws.
"""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.kernel import Sampler
from odebayes.sampling.target import Points
from odebayes.selection.atlas import Atlas, around_modes, charts, fit_atlas
from odebayes.selection.moves import CYCLE, LOCAL_CYCLE, Roam
from odebayes.selection.weights import largest_power, log_mean, resample
from odebayes.selection.work import Work

MODES_SHARE = 0.15


class Stalled(Exception):
    """The posterior was not reached. The message is a sentence for the verdict."""


@dataclass(frozen=True, eq=False)
class Level:
    temperature: float
    points: Points
    atlas: Atlas


def population_size(work: Work) -> int:
    return min(150 + 80 * work.size, 3000)


def anneal(work: Work, reference: Atlas, known: Atlas | None, reserve: int = 0) -> list[Level]:
    """Overlapping levels from temperature 0 to 1. `reserve` is left of the budget.

    Without a `known` atlas of the posterior, it is a hasty search for mass: it takes longer
    strides and does not wait for equilibrium.
    """
    hasty = known is None
    count = population_size(work) // (2 if hasty and work.costly else 1)
    overlap, cycles = (0.25, 1) if hasty else (0.5, 2 + work.size)
    points = work.draw(reference, 2 * count)
    while (defined := points.log_likelihood > -np.inf).sum() < count:
        if work.left <= reserve + len(points):
            raise Stalled("The likelihood is zero or undefined under nearly all of the prior.")
        points = Points.join([points, work.draw(reference, len(points))])
    pool = points[defined]
    levels = [Level(0.0, pool, reference)]
    while (temperature := levels[-1].temperature) < 1:
        if work.left <= reserve:
            raise Stalled(f"The budget ran out at the temperature {temperature:.2g}.")
        step = largest_power(pool.log_likelihood, overlap * len(pool), 1 - temperature)
        temperature = 1.0 if step == 1 - temperature else temperature + step
        log_weights = step * pool.log_likelihood
        weights = log_mean(log_weights)[1]
        # Fitting takes longer than a cheap model does, so most levels keep the best chart.
        last = levels[-1].atlas
        keep = last.mixtures and len(levels) % 4 != 3
        systems = [last.mixtures[last.shares.argmax()].coordinates] if keep else charts(work.space)
        atlas = fit_atlas(work.rng, systems, pool.x, weights, overlap * count, most=12)
        guide = guided(work, reference, known, atlas, temperature) if known else atlas
        points = start = pool[resample(work.rng, log_weights, count)]
        for _ in range(cycles):
            points, visited = roam(work, reference, guide, points, temperature)
            if hasty or _memory(start, points) < 0.5 or work.left <= reserve:
                break
        pool = visited[2::3]
        levels.append(Level(temperature, pool, atlas))
    return levels


def guided(work: Work, reference: Atlas, known: Atlas, level: Atlas, temperature: float) -> Atlas:
    """A narrow mode is not found by chance, so proposals keep visiting the `known` ones."""
    modes = known if reference.mixtures else known.widened(work.space, temperature)
    return level.blend(modes, MODES_SHARE)


def around_optima(work: Work) -> Atlas:
    seeds = work.seeds
    return around_modes(work.space, seeds.points.x, seeds.covariances, seeds.log_masses)


def roam(
    work: Work,
    reference: Atlas,
    atlas: Atlas,
    points: Points,
    temperature: float,
    cycle: tuple[str, ...] | None = None,
) -> tuple[Points, Points]:
    """One cycle of moves: where the points end, and all that they visited."""
    kernel = Roam(atlas, cycle or cycle_for(work))
    samplers = [
        Sampler(kernel, points[rows], np.full(len(rows), temperature))
        for rows in work.portions(len(points), len(kernel.cycle))
    ]
    runs = work.advance(reference, samplers, [len(kernel.cycle)] * len(samplers), keep=True)
    visited = [run.visited for run in runs if run.visited]
    return Points.join([run.sampler.points for run in runs]), Points.join(visited)


def cycle_for(work: Work) -> tuple[str, ...]:
    return CYCLE if work.size <= 12 else LOCAL_CYCLE


def _memory(start: Points, end: Points) -> float:
    """The largest rank correlation of a parameter, or the likelihood, with its earlier self."""

    def ranks(points: Points) -> Floats:
        order = np.c_[points.x, points.log_likelihood].argsort(axis=0).argsort(axis=0)
        return (order - order.mean()) / order.std()

    return float((ranks(start) * ranks(end)).mean(axis=0).max())
