"""A normalised density to draw from: mixtures in several coordinate systems, and the prior.

No one system suits every posterior. Probits make flat directions and mass at a bound normal, but
they bend ridges that are straight in the parameters or in their logarithms.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.clustering import fit_mixture
from odebayes.sampling.coordinates import charts, most_normal_chart, prior_deviations
from odebayes.sampling.curvature import covariance
from odebayes.sampling.mixture import Mixture, cholesky, log_total
from odebayes.sampling.target import Points

PRIOR_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Atlas:
    """`shares` has an entry for each mixture. The prior takes the rest, and bounds the weights."""

    mixtures: tuple[Mixture, ...]
    shares: Floats

    @classmethod
    def of(cls, mixtures: list[Mixture], shares: Floats) -> "Atlas":
        heavy = tuple(replace(m, dof=4 + 0.75 * m.means.shape[1]) for m in mixtures)
        return cls(heavy, shares / shares.sum() * (1 - PRIOR_SHARE))

    def blend(self, other: "Atlas", share: float) -> "Atlas":
        shares = np.r_[(1 - share) * self.shares, share * other.shares]
        return Atlas(self.mixtures + other.mixtures, shares)

    def widened(self, space: Any, temperature: float) -> "Atlas":
        """Roughly what an atlas of the posterior becomes under the likelihood to a power."""

        def widen(mixture: Mixture) -> Mixture:
            widths = prior_deviations(space, mixture.coordinates) / np.sqrt(1 - temperature)
            whiteners = np.linalg.inv(mixture.factors)
            spread = covariance(temperature * whiteners.mT @ whiteners, widths)
            return replace(mixture, factors=cholesky(spread))

        return self if temperature == 1 else Atlas(tuple(map(widen, self.mixtures)), self.shares)

    def sample(self, rng: np.random.Generator, space: Any, count: int) -> Floats:
        source = self.shares.cumsum().searchsorted(rng.random(count))
        x = np.empty((count, len(space.lower)))
        for index in np.unique(source):
            rows = np.flatnonzero(source == index)
            if index < len(self.mixtures):
                x[rows] = self.mixtures[index].sample(rng, len(rows))
            else:
                x[rows] = space.prior_quantile(rng.random((len(rows), x.shape[1])))
        return x

    def log_density(self, x: Floats, log_prior: Floats) -> Floats:
        """Meaningful only within the bounds."""
        if not self.mixtures:
            return log_prior
        terms = np.array([*(mixture.log_density(x) for mixture in self.mixtures), log_prior])
        return log_total(terms + np.log(np.r_[self.shares, 1 - self.shares.sum()])[:, None])

    def log_weights(self, points: Points) -> Floats:
        """Likelihood times prior over this density. Their mean under it is the evidence."""
        ratios = points.log_prior - self.log_density(points.x, points.log_prior)
        return np.where(points.log_likelihood > -np.inf, points.log_likelihood + ratios, -np.inf)


PRIOR = Atlas((), np.empty(0))


def around_modes(space: Any, x: Floats, covariances: Floats, log_masses: Floats) -> Atlas:
    """Laplace masses can be far off, so every mode gets a fair part of the draws."""
    masses = np.exp(log_masses - log_masses.max())
    weights = masses / masses.sum() + 1 / len(masses)
    mixtures = [Mixture.around(chart, x, covariances, weights) for chart in charts(space)]
    return Atlas.of(mixtures, np.ones(len(mixtures)))


def fit_atlas(
    rng: np.random.Generator, space: Any, x: Floats, weights: Floats, ess: float, most: int
) -> Atlas:
    """For weighted draws that are worth `ess` independent ones, with `most` components."""
    kept = weights > 1e-6 * weights.mean()
    x, weights = x[kept], weights[kept] / weights[kept].sum()
    chart = most_normal_chart(charts(space), x, weights)
    return Atlas.of([fit_mixture(rng, chart, x, weights, ess=ess, most=most)], np.ones(1))
