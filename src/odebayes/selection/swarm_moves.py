"""Proposals for many populations at once, each of `count` rows, which take their shape from it."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.mixture import log_total, log_volume
from odebayes.sampling.proposals import Proposal

CLUSTERS, WIDENING = 4, 1.5


@dataclass(frozen=True)
class Differences(Proposal):
    """Along the line between two other points of the same population."""

    count: int

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        first = np.arange(len(x)) // self.count * self.count
        one, other = first + rng.integers(self.count, size=(len(x), 2)).T
        return x + step[:, None] * (x[one] - x[other]), np.zeros(len(x))


@dataclass(frozen=True)
class Clusters(Proposal):
    """Independent draws from a normal around each cluster of the same population.

    They restore the share of a mode that resampling has thinned out.
    """

    count: int

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        old = x.reshape(-1, self.count, x.shape[1])
        middle, unit = old.mean(axis=1, keepdims=True), old.std(axis=1, keepdims=True) + 1e-300
        old = (old - middle) / unit
        means, factors = _clusters(old)
        clusters = rng.integers(CLUSTERS, size=len(x)).reshape(len(old), -1)
        chosen = np.arange(len(old))[:, None], clusters
        noise = rng.standard_normal(x.shape).reshape(old.shape)
        new = means[chosen] + np.matvec(factors[chosen], noise)
        white = (np.hstack([old, new])[:, None] - means[:, :, None]) @ np.linalg.inv(factors).mT
        terms = -np.vecdot(white, white) / 2 - log_volume(factors)[..., None]
        back, forth = np.hsplit(log_total(terms.swapaxes(0, 1)), 2)
        return (middle + unit * new).reshape(x.shape), (back - forth).ravel()


def _clusters(z: Floats) -> tuple[Floats, Floats]:
    """The means and Cholesky factors by k-means, for populations as (problem, point, d)."""
    means, identity = z[:, :CLUSTERS], np.eye(z.shape[2])
    for _ in range(3):
        nearest = (2 * means @ z.mT - np.vecdot(means, means)[..., None]).argmax(axis=1)
        members = (nearest[:, None] == np.arange(CLUSTERS)[:, None]).astype(float)
        counts = members.sum(axis=2, keepdims=True)
        means = members @ z / counts.clip(1)
    offsets = (z[:, None] - means[:, :, None]) * members[..., None]
    scatter = offsets.mT @ offsets
    # A small cluster borrows the shape of the others.
    scatter += scatter.sum(axis=1, keepdims=True) / z.shape[1] + 1e-10 * identity
    return means, np.linalg.cholesky(WIDENING * scatter / (counts[..., None] + 1))
