"""Averages of importance weights, their errors, and what tells when not to believe them."""

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.target import Points

HEAVIEST_TAIL = 0.7
LEAST_EFFECTIVE_PER_CHAIN = 4


def log_mean(log_values: Floats) -> tuple[float, Floats]:
    """The log of the mean, and the values over their mean.

    The error of the first is the error of the mean of the second.
    """
    top = log_values.max()
    if top == -np.inf:
        return -np.inf, np.full(log_values.shape, np.nan)
    values = np.exp(log_values - top)
    return float(top + np.log(values.mean())), values / values.mean()


def mean_variance(values: Floats) -> float:
    """The variance of the mean of independent values, or of independent chains as rows."""
    means = values.reshape(len(values), -1).mean(axis=1)
    return float(means.var(ddof=1) / len(means))


def effective_count(log_weights: Floats) -> float:
    relative = log_mean(log_weights)[1]
    return float(np.nan_to_num(relative.size / np.mean(relative**2)))


def largest_power(log_weights: Floats, ess: float, most: float = 1.0) -> float:
    """The power of the weights, up to `most`, at which they are still worth `ess` draws."""
    from scipy.optimize import brentq

    depths = log_weights - log_weights.max()

    def surplus(log_power: float) -> float:
        weights = np.exp(np.exp(log_power) * depths)
        return weights.sum() ** 2 / (weights @ weights) - ess

    if most == 0 or surplus(np.log(most)) >= 0:
        return most
    return float(np.exp(brentq(surplus, -740, np.log(most), xtol=0.01)))


def resample(rng: np.random.Generator, log_weights: Floats, count: int) -> Indices:
    """Systematic resampling, in random order."""
    cumulative = log_mean(log_weights)[1].cumsum()
    grid = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return rng.permutation(cumulative.searchsorted(grid, side="right"))


def cooled(
    rng: np.random.Generator,
    pool: Points,
    temperature: float,
    overlap: float,
    count: int,
    final: float = 1.0,
) -> tuple[float, Floats, Points]:
    """The next temperature, the weights of `pool` there, and `count` points drawn by them."""
    step = largest_power(pool.log_likelihood, overlap * len(pool), final - temperature)
    log_weights = step * pool.log_likelihood
    temperature = final if step == final - temperature else temperature + step
    return temperature, log_mean(log_weights)[1], pool[resample(rng, log_weights, count)]


def tail_shape(log_weights: Floats) -> float:
    """The shape of a generalised Pareto fit to the largest weights, by Zhang and Stephens.

    The weights have a variance below 0.5, and a mean that can be estimated below 0.7.
    """
    count = int(min(log_weights.size / 5, 3 * np.sqrt(log_weights.size)))
    largest = np.sort(log_mean(log_weights)[1], axis=None)[-count - 1 :]
    excess = largest[1:] - largest[0]
    quartile = excess[int(count / 4 + 0.5) - 1]
    if not quartile > 1e-100:
        # Ties: the weights are either all alike, or all but a few are nothing.
        return 0.0 if largest[-1] < 10 else np.inf
    size = 30 + int(np.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(size / (np.arange(size) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    support = log_mean(count * (np.log(-rates / shapes) - shapes - 1))[1]
    shape = np.log1p(-np.average(rates, weights=support) * excess).mean()
    return float((count * shape + 5) / (count + 10))  # Shrunk to 0.5, as Vehtari and others do.


def mixed(values: Floats) -> bool:
    """Whether each chain, a row, has forgotten its start several times over."""
    between = values.mean(axis=1).var()
    return bool(between * LEAST_EFFECTIVE_PER_CHAIN <= values.var() or np.ptp(values) < 1e-6)
