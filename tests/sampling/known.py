"""Targets that can be drawn from exactly, and the checks that every sampler must pass on them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

import odebayes as ob
from odebayes.sampling.diagnostics import effective_size

LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


@dataclass(frozen=True)
class Known:
    log_density: Callable
    bounds: list
    draw: Callable

    @property
    def density(self):
        return ob.density(self.log_density, self.bounds, vectorized=True)

    def features(self, x):
        """The parameters, and the log density, which shows their dependence."""
        heights = self.log_density(x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])
        return np.concatenate([x, heights[..., None]], axis=-1)

    def reference(self):
        return self.features(self.draw(np.random.default_rng(0), 200_000))


def _gaussian():
    spread = np.array([1.0, 0.01, 30.0])
    correlation = np.array([[1, 0.95, -0.5], [0.95, 1, -0.5], [-0.5, -0.5, 1]])
    law = stats.multivariate_normal([1, -2, 50], correlation * np.outer(spread, spread))
    return Known(
        lambda x: np.atleast_1d(law.logpdf(x)),
        [(-20, 20), (-5, 5), (-500, 500)],
        lambda rng, n: law.rvs(n, rng),
    )


def _bend(white):
    return np.c_[white[:, 0], 0.5 * white[:, 1] + 0.5 * white[:, 0] ** 2]


def two_modes(distance, light, narrow):
    """A standard normal, and `distance` along the diagonal one with the share `light`."""

    def log_density(x):
        heavy = np.log(1 - light) + stats.norm.logpdf(x).sum(axis=1)
        return np.logaddexp(heavy, np.log(light) + stats.norm.logpdf(x, distance, narrow).sum(1))

    def draw(rng, n):
        white = rng.standard_normal((n, 2))
        return np.where(rng.random((n, 1)) < light, distance + narrow * white, white)

    return Known(log_density, [(-8, distance + 8)] * 2, draw)


TARGETS = {
    "gaussian": _gaussian(),
    "banana": Known(
        lambda x: -0.5 * x[:, 0] ** 2 - 2 * (x[:, 1] - 0.5 * x[:, 0] ** 2) ** 2,
        [(-8, 8), (-5, 40)],
        lambda rng, n: _bend(rng.standard_normal((n, 2))),
    ),
    "mixture": two_modes(2.5, 0.25, 0.6),
    "bound": Known(
        lambda x: -3 * x[:, 0] - 0.5 * (x[:, 1] - 1) ** 2,
        [(0, 10), (-8, 1)],
        lambda rng, n: np.c_[rng.exponential(1 / 3, n), 1 - np.abs(rng.standard_normal(n))],
    ),
}


def largest_error(draws, quantiles):
    """In Monte Carlo standard errors, of the shares of `draws`, (chain, draw, k), that lie below
    `quantiles`, (level, k)."""
    below = (draws[:, :, None] < quantiles).astype(float)
    errors = np.sqrt((LEVELS * (1 - LEVELS))[:, None] / effective_size(below))
    return np.abs((below.mean(axis=(0, 1)) - LEVELS[:, None]) / errors).max()


def smallest_p_value(independent, reference):
    """Of Kolmogorov-Smirnov tests, column by column."""
    pairs = zip(independent.T, reference.T, strict=True)
    return min(stats.ks_2samp(a, b, method="asymp").pvalue for a, b in pairs)
