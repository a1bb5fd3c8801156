"""Pointwise bands of whatever a problem's rows observe, from posterior draws."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from odebayes.arrays import Floats, Indices
from odebayes.tasks import Runner, TaskFailure, generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

TASK_MICROSECONDS = 500_000
# Each draw gets several noise values, as far as this many numbers allow.
NOISY_CELLS, MOST_REPEATS = 4_000_000, 32


@dataclass(frozen=True, eq=False)
class Evaluation:
    """(draws, rows). Noise seldom changes along a curve, so it is kept only where it does."""

    mean: Floats
    noise: Floats
    noise_column: Indices


def evaluate(problem: "Problem", x: Floats) -> Evaluation:
    mean, noise = problem.observe(x, problem.solve(x))
    same = (noise[:, 1:] == noise[:, :-1]) | (np.isnan(noise[:, 1:]) & np.isnan(noise[:, :-1]))
    changes = np.append(True, ~same.all(axis=0))
    return Evaluation(mean, noise[:, changes], np.cumsum(changes) - 1)


def evaluate_draws(problem: "Problem", x: Floats, runner: Runner) -> tuple[Floats, Floats]:
    """The mean and the noise of every row for every draw; NaN where the solver failed."""
    size = int(np.clip(TASK_MICROSECONDS / problem.cost, 1, 250))
    starts = range(0, len(x), size)
    results = runner.map(evaluate, problem, [x[i : i + size] for i in starts], label="predictions")
    mean, noise = np.full((2, len(x), len(problem.observed)), np.nan)
    for start, result in zip(starts, results, strict=True):
        if not isinstance(result, TaskFailure):
            mean[start : start + size] = result.mean
            noise[start : start + size] = result.noise[:, result.noise_column]
    return mean, noise


def bands(problem: "Problem", mean: Floats, noise: Floats, level: float, seed: int) -> pd.DataFrame:
    """For each row, equal-tailed intervals of the mean and of a new measurement.

    `failed` is the share of draws that gave no finite value, and are left out.
    """
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, median, upper = _quantiles(mean, [tails[0], 0.5, tails[1]])

    # Stratified noise, the same for every row: each row's band is right, and none is ragged.
    repeats = int(np.clip(NOISY_CELLS // mean.size, 1, MOST_REPEATS))
    count = repeats * len(mean)
    u = (generator(seed).permutation(count) + 0.5) / count
    noisy = problem.noise.quantile(u.reshape(repeats, -1, 1), mean, noise)
    predictive = _quantiles(noisy.reshape(count, -1), tails)
    return pd.DataFrame(
        {
            "median": median,
            "lower": lower,
            "upper": upper,
            "predictive_lower": predictive[0],
            "predictive_upper": predictive[1],
            "failed": 1 - np.isfinite(mean).mean(axis=0),
        }
    )


def spread(indices: Indices, count: int) -> Indices:
    """At most `count` of the indices, evenly spaced, which makes them least correlated."""
    count = min(count, len(indices))
    return indices[((np.arange(count) + 0.5) * len(indices) / count).astype(int)]


def _quantiles(values: Floats, levels: list[float]) -> Floats:
    """Of each column's finite values."""
    finite = np.isfinite(values)
    whole, result = finite.all(axis=0), np.full((len(levels), values.shape[1]), np.nan)
    result[:, whole] = np.quantile(values[:, whole], levels, axis=0, method="hazen")
    for column in np.flatnonzero(finite.any(axis=0) & ~whole):
        result[:, column] = np.quantile(values[finite[:, column], column], levels, method="hazen")
    return result
