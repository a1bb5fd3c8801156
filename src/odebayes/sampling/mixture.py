"""A mixture of Student's t densities: a proposal for sampling, and a bridge for the evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln

from odebayes.arrays import Floats, Indices
from odebayes.sampling.coordinates import Coordinates


@dataclass(frozen=True, eq=False)
class Mixture:
    """Components in the z of `coordinates`. `factors` are Cholesky factors of their scales."""

    coordinates: Coordinates
    weights: Floats
    means: Floats
    factors: Floats
    dof: float

    @classmethod
    def of(
        cls, coordinates: Coordinates, weights: Floats, means: Floats, covariances: Floats
    ) -> Self:
        # The spread of a t's radius grows with the dimension unless its dof do too.
        dof = 6.0 + 2 * means.shape[1]
        return cls(coordinates, weights / weights.sum(), means, cholesky(covariances), dof)

    @classmethod
    def around(
        cls, coordinates: Coordinates, x: Floats, covariances: Floats, weights: Floats
    ) -> Self:
        """A component at each row of `x`, such as an optimum, with that covariance in x."""
        spread = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        margin = np.minimum(spread, (coordinates.upper - coordinates.lower) / 2)
        z = coordinates.unbound(x.clip(coordinates.lower + margin, coordinates.upper - margin))
        stretch = np.exp(-coordinates.log_slopes(z))
        return cls.of(coordinates, weights, z, covariances * stretch[:, None] * stretch[..., None])

    def blend(self, other: "Mixture", share: float) -> "Mixture":
        """With the components of `other` added, at a total weight of `share`."""
        return Mixture(
            self.coordinates,
            np.r_[(1 - share) * self.weights, share * other.weights],
            np.concatenate([self.means, other.means]),
            np.concatenate([self.factors, other.factors]),
            self.dof,
        )

    def marginal(self, columns: Indices) -> "Mixture":
        coordinates, roots = self.coordinates.of(columns), self.factors[:, columns]
        return Mixture.of(coordinates, self.weights, self.means[:, columns], roots @ roots.mT)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Draws of x."""
        components = rng.choice(len(self.weights), count, p=self.weights)
        z = rng.standard_normal((count, self.means.shape[1]))
        z /= np.sqrt(rng.chisquare(self.dof, (count, 1)) / self.dof)
        for k in np.unique(components):
            z[components == k] = self.means[k] + z[components == k] @ self.factors[k].T
        return self.coordinates.bound(z)

    def log_density(self, x: Floats) -> Floats:
        """The normalised density of x, for (n, d)."""
        z = self.coordinates.unbound(x)
        parts = np.array_split(z, 1 + z.size * len(self.weights) // 2**20)
        totals = [log_total(self.log_terms(self.whiten(part))) for part in parts]
        return np.concatenate(totals) - self.coordinates.log_jacobian(z)

    def whiten(self, z: Floats) -> Floats:
        """(component, n, d): each point in each component's standard coordinates."""
        return (z - self.means[:, None]) @ self._whiteners

    def color(self, components: Indices, white: Floats) -> Floats:
        """The z of points given in the standard coordinates of their `components`."""
        return self.means[components] + np.matvec(self.factors[components], white)

    def log_terms(self, white: Floats) -> Floats:
        """(component, n): log weight + log density in z, of whitened points."""
        power = (self.dof + white.shape[-1]) / 2
        return self._log_heights[:, None] - power * np.log1p(np.vecdot(white, white) / self.dof)

    def log_shares(self, z: Floats) -> Floats:
        """(component, n): the log probability that each point belongs to each component."""
        terms = self.log_terms(self.whiten(z))
        return terms - log_total(terms)

    @cached_property
    def _whiteners(self) -> Floats:
        return np.linalg.inv(self.factors).mT.copy()

    @cached_property
    def _log_heights(self) -> Floats:
        half = self.means.shape[1] / 2
        norm = (
            gammaln(self.dof / 2 + half) - gammaln(self.dof / 2) - half * np.log(self.dof * np.pi)
        )
        return np.log(self.weights) + norm - log_volume(self.factors)


def log_total(terms: Floats) -> Floats:
    """logsumexp over the first axis, without SciPy's overhead on small arrays."""
    top = terms.max(axis=0)
    return top + np.log(np.exp(terms - top).sum(axis=0))


def log_volume(factors: Floats) -> Floats:
    return np.log(np.diagonal(factors, axis1=-2, axis2=-1)).sum(axis=-1)


def cholesky(covariances: Floats) -> Floats:
    """Of matrices that rounding may have left just short of positive definite."""
    return np.linalg.cholesky(covariances * (1 + 1e-12 * np.eye(covariances.shape[-1])))
