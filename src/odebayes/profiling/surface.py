"""The profile over a pair of parameters, on a grid.

The grid is filled line by line, outward from points that are known to fit well, so cells far
from the confidence region cost nothing.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.local import LocalResult
from odebayes.fitting.objective import Objective
from odebayes.profiling.axes import ParameterAxis, best_guess, refit, tangent
from odebayes.profiling.profiles import (
    Profile,
    is_costly,
    landscape_for,
    run_profiles,
    threshold_of,
)
from odebayes.profiling.walk import Landscape
from odebayes.tasks import Runner, TaskFailure

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# A line is followed until it has risen this many thresholds.
_REACH = 2.0
# A cell is replaced only by one that is this much lower.
_GAIN = 0.02
_MOST_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class Surface:
    """`rises[i, j]` is at `grids[0][i]` and `grids[1][j]`; inf far outside the region."""

    indices: tuple[int, int]
    grids: tuple[Floats, Floats]
    rises: Floats
    # The two parameters' own profiles, up to the pair's threshold.
    margins: tuple[Profile, ...]
    level: float
    use_prior: bool
    complete: bool


@dataclass(frozen=True, eq=False)
class Line:
    """The cells along `grid` in the parameter `moving`, with `held` at `value`."""

    held: int
    value: float
    moving: int
    grid: Floats
    objectives: Floats
    seeds: Floats
    ceiling: float


@dataclass(frozen=True, eq=False)
class Cells:
    objectives: Floats
    # NaN where the line's cell was not improved.
    points: Floats


def run_surface(
    problem: "Problem",
    indices: tuple[int, int],
    starts: Floats,
    level: float,
    use_prior: bool,
    size: int | None,
    runner: Runner,
) -> Surface:
    axes, threshold = tuple(map(ParameterAxis, indices)), threshold_of(level, 2)
    margins = run_profiles(problem, axes, starts, threshold, use_prior, runner, check_priors=False)
    landscape = landscape_for(problem, starts[0], axes, threshold, use_prior)
    size = size or (25 if is_costly(problem) else 41)
    first, second = (_grid(profile, size) for profile in margins.profiles)
    grids, best = (first, second), margins.optima[0].objective
    objectives = np.full((size, size), np.inf)
    points = np.full((size, size, len(problem.space)), np.nan)
    complete = all(profile.complete for profile in margins.profiles)
    nodes = np.concatenate([p.points[p.rises < threshold] for p in margins.profiles])
    for sweep in range(_MOST_SWEEPS):
        turn = sweep % 2
        held, moving = indices[turn], indices[1 - turn]
        # Views in which each line is a row.
        values, cells = objectives.swapaxes(0, turn), points.swapaxes(0, turn)
        lines = {}
        for row, value in enumerate(grids[turn]):
            seeds = [cells[row, column] for column in _frontier(values[row], best, threshold)]
            if sweep < 2:
                nearest = np.abs(nodes[:, held, None] - grids[turn]).argmin(axis=1)
                seeds += [_between(margins.profiles[turn], value), *nodes[nearest == row]]
            if seeds:
                ceiling = best + _REACH * threshold
                lines[row] = Line(
                    held,
                    value,
                    moving,
                    grids[1 - turn],
                    values[row].copy(),
                    np.array(seeds),
                    ceiling,
                )
        results = runner.map(fill, landscape, list(lines.values()), label="grid lines")
        changed = False
        for row, result in zip(lines, results, strict=True):
            if isinstance(result, TaskFailure):
                complete = False
                continue
            new = ~np.isnan(result.points[:, 0])
            values[row, new], cells[row, new] = result.objectives[new], result.points[new]
            changed |= bool((values[row, new] < best + threshold).any())
        if sweep and not changed:
            break
    rises = objectives - min(best, objectives.min())
    return Surface(indices, grids, rises, margins.profiles, level, use_prior, complete)


def fill(landscape: Landscape, line: Line) -> Cells:
    objective, objectives = landscape.objective(), line.objectives.copy()
    points = np.full((len(line.grid), line.seeds.shape[1]), np.nan)
    free = ~np.isin(np.arange(points.shape[1]), (line.held, line.moving))

    def place(x: Floats, column: int) -> Floats:
        x = x.copy()
        x[[line.held, line.moving]] = line.value, line.grid[column]
        return x

    def keep(fit: LocalResult, column: int) -> bool:
        lower = fit.objective < objectives[column] - _GAIN
        if lower:
            objectives[column], points[column] = fit.objective, fit.x
        return lower

    effort = landscape.loose
    for seed in line.seeds:
        origin = int(np.abs(line.grid - seed[line.moving]).argmin())
        if _is_covered(objective, seed, points[origin], objectives[origin]):
            continue
        start = refit(objective, place(seed, origin), free, None, effort._replace(confirm=True))
        keep(start, origin)
        for direction in (-1, 1):
            fit, behind, column = start, None, origin + direction
            while 0 <= column < len(line.grid) and fit.objective < np.inf:
                guesses = [tangent(objective, fit, place(fit.x, column), free)]
                guesses += [place(2 * fit.x - behind.x, column)] if behind else []
                behind, fit = (
                    fit,
                    refit(objective, best_guess(objective, guesses), free, fit, effort),
                )
                if not keep(fit, column) or fit.objective > max(line.ceiling, behind.objective):
                    break
                column += direction
    return Cells(objectives, points)


def _is_covered(objective: Objective, seed: Floats, point: Floats, value: float) -> bool:
    """Whether this line has already reached the seed's cell, as low as the seed itself lies."""
    return not np.isnan(point[0]) and value < objective.at(seed).objective + 0.5


def _frontier(objectives: Floats, best: float, threshold: float) -> list[int]:
    """The low cells of a line beside one that is unknown, or that the line leaps up to."""
    heights = np.sqrt(2 * np.maximum(objectives - best, 0).clip(max=1e6))
    padded = np.pad(heights, 1, mode="edge")
    up, down = padded[2:] - heights, padded[:-2] - heights
    leap = (up > 2 * np.maximum(-down, 0) + 0.7) | (down > 2 * np.maximum(-up, 0) + 0.7)
    return np.flatnonzero(leap & (objectives < best + 1.2 * threshold)).tolist()


def _grid(profile: Profile, size: int) -> Floats:
    """Over the confidence set and a margin, as far as the profile went."""
    low, high = np.clip(profile.pieces[[0, -1], [0, 1]], *profile.positions[[0, -1]])
    margin = (high - low) / 12
    low, high = np.clip([low - margin, high + margin], *profile.positions[[0, -1]])
    return np.linspace(low, high, size)


def _between(profile: Profile, position: float) -> Floats:
    return np.array([np.interp(position, profile.positions, path) for path in profile.points.T])
