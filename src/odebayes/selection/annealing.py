"""Carries a population from a reference density to the posterior, by sequential Monte Carlo.

It only prepares temperatures, starting points and proposals. Estimates come from fresh draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from odebayes.arrays import Floats
from odebayes.sampling.curvature import prior_widths
from odebayes.sampling.kernel import Sampler
from odebayes.sampling.target import Points, Target
from odebayes.selection.atlas import Atlas, around_modes, fit_atlas, widened
from odebayes.selection.moves import CYCLE, LOCAL_CYCLE, Roam
from odebayes.selection.weights import effective_count, log_mean, resample
from odebayes.selection.work import Work

OVERLAP = 0.5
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


def anneal(work: Work, reference: Atlas, reserve: int = 0) -> list[Level]:
    """Levels from temperature 0 to 1, each overlapping the next, within the budget less `reserve`."""
    count = population_size(work)
    points = work.draw(reference, 2 * count)
    while (defined := points.log_likelihood > -np.inf).sum() < count:
        if work.left <= reserve + len(points):
            raise Stalled("The likelihood is zero or undefined under nearly all of the prior.")
        points = Points.join([points, work.draw(reference, len(points))])
    levels = [Level(0.0, points[defined], reference)]
    while (last := levels[-1]).temperature < 1:
        if work.left <= reserve:
            raise Stalled(f"The budget ran out at the temperature {last.temperature:.2g}.")
        temperature = _next_temperature(last)
        log_weights = (temperature - last.temperature) * last.points.log_likelihood
        weights, ess = log_mean(log_weights)[1], effective_count(log_weights)
        atlas = fit_atlas(work.rng, work.space, last.points.x, weights, ess, most=7)
        # A narrow mode is not found by chance, so proposals keep visiting the known ones.
        known = reference if reference.mixtures else modes_at(work, temperature)
        atlas = atlas.blend(known, MODES_SHARE)
        points = start = last.points[resample(work.rng, log_weights, count)]
        for _ in range(2 + work.size):
            points = roam(work, reference, atlas, points, temperature)[0]
            if _memory(start, points) < 0.5 or work.left <= reserve:
                break
        levels.append(Level(temperature, points, atlas))
    return levels


def modes_at(work: Work, temperature: float) -> Atlas:
    seeds = work.seeds
    x, covariances = seeds.points.x, seeds.covariances
    if temperature < 1:
        covariances = widened(covariances, prior_widths(Target(work.problem), x), temperature)
    return around_modes(work.space, x, covariances, temperature * seeds.log_masses)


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


def _next_temperature(level: Level) -> float:
    values, room = level.points.log_likelihood, 1 - level.temperature

    def surplus(log_step: float) -> float:
        return effective_count(np.exp(log_step) * values) - OVERLAP * len(values)

    if surplus(np.log(room)) >= 0:
        return 1.0
    return level.temperature + float(np.exp(brentq(surplus, -740, np.log(room), xtol=0.01)))


def _memory(start: Points, end: Points) -> float:
    """The largest rank correlation of a parameter, or the likelihood, with its earlier self."""

    def ranks(points: Points) -> Floats:
        order = np.c_[points.x, points.log_likelihood].argsort(axis=0).argsort(axis=0)
        return (order - order.mean()) / order.std()

    return float((ranks(start) * ranks(end)).mean(axis=0).max())
