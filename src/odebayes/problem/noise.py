"""Measurement noise. Densities are those of the measurement on its own scale, as in PEtab."""

import math
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import scipy  # its parts load on first use

from odebayes.arrays import Floats, Indices, Mask, stacked
from odebayes.problem.priors import FAMILIES
from odebayes.problem.scales import LOG_BASES
from odebayes.problem.space import quietly


class Scores(NamedTuple):
    """Each measurement's log density: derivatives, and curvatures, which have no cross term."""

    by_mean: Floats
    by_noise: Floats
    mean_curvature: Floats
    noise_curvature: Floats


class _Shifted:
    """Normal or Laplace noise on a linear or logarithmic scale; `noise` is the spread there."""

    DATA = ("_target", "_constant")

    def __init__(self, distribution: str, transformation: str, observed: Floats) -> None:
        self._family, self._normal = FAMILIES[distribution], distribution == "normal"
        self._base = LOG_BASES[transformation]
        self._target = self._scaled(observed)
        self._constant = -np.log(observed * self._base) if self._base else np.zeros(1)

    def _scaled(self, values: Floats) -> Floats:
        return np.log(values) / self._base if self._base else values

    def residuals(self, mean: Floats, noise: Floats) -> Floats:
        return (self._target - self._scaled(mean)) / noise

    def normal_scores(self, mean: Floats, noise: Floats) -> Floats:
        z = self.residuals(mean, noise)
        return z if self._normal else -np.sign(z) * scipy.special.ndtri_exp(np.log(0.5) - abs(z))

    def log_density(self, mean: Floats, noise: Floats) -> Floats:
        density = self._family.log_density(self.residuals(mean, noise), np.empty(0))
        return density - np.log(noise) + self._constant

    def quantile(self, q: Floats, mean: Floats, noise: Floats) -> Floats:
        shift = noise * self._family.quantile(q, np.empty(0))
        return mean * np.exp(shift * self._base) if self._base else mean + shift

    def scores(self, mean: Floats, noise: Floats, expected: bool) -> Scores:
        z = self.residuals(mean, noise)
        pace = 1 / (noise * mean * self._base) if self._base else 1 / noise
        pull = z if self._normal else np.sign(z)
        weight: Floats | float
        spread_weight: Floats | float
        if expected:
            weight, spread_weight = 1.0, 2.0 if self._normal else 1.0
        elif self._normal:
            weight, spread_weight = 1.0, 1 + z**2
        else:
            weight, spread_weight = 1 / (np.abs(z) + 1e-7), (1 + np.abs(z)) / 2
        return Scores(
            pull * pace, (pull * z - 1) / noise, weight * pace**2, spread_weight / noise**2
        )


class _Gamma:
    """`noise` is the shape, so the coefficient of variation is its inverse square root."""

    DATA = ("_observed", "_log_observed")

    def __init__(self, observed: Floats) -> None:
        self._observed, self._log_observed = observed, np.log(observed)

    def residuals(self, mean: Floats, noise: Floats) -> Floats:
        ratio = self._observed / mean
        return np.sign(ratio - 1) * np.sqrt(2 * noise * _deviance(ratio))

    def normal_scores(self, mean: Floats, noise: Floats) -> Floats:
        special, scaled = scipy.special, noise * self._observed / mean
        below, above = special.gammainc(noise, scaled), special.gammaincc(noise, scaled)
        return np.copysign(special.ndtri(np.minimum(below, above).clip(1e-300)), below - above)

    def log_density(self, mean: Floats, noise: Floats) -> Floats:
        noise = _once(noise)
        norm = noise * (np.log(noise) - 1) - scipy.special.gammaln(noise)
        return norm - noise * _deviance(self._observed / mean) - self._log_observed

    def quantile(self, q: Floats, mean: Floats, noise: Floats) -> Floats:
        return scipy.special.gammaincinv(noise, q) * mean / noise

    def scores(self, mean: Floats, noise: Floats, expected: bool) -> Scores:
        ratio, noise = self._observed / mean, _once(noise)
        by_shape = np.log(noise) - scipy.special.digamma(noise) - _deviance(ratio)
        weight: Floats | float = 1.0
        shape_weight = np.broadcast_to(scipy.special.zeta(2, noise) - 1 / noise, mean.shape)
        if not expected:
            weight, shape_weight = (1 + ratio) / 2, shape_weight * (0.5 + noise * _deviance(ratio))
        return Scores(noise * (ratio - 1) / mean, by_shape, weight * noise / mean**2, shape_weight)


def _once(shapes: Floats) -> Floats:
    """The special functions are slow, and measurements mostly share one shape."""
    return first if (shapes == (first := shapes[..., :1])).all() else shapes


def _deviance(ratio: Floats) -> Floats:
    return np.maximum(ratio - 1 - np.log(ratio), 0.0)


class Noise:
    """The noise of every measurement. `mean` and `noise` are (..., m)."""

    @quietly
    def __init__(self, kinds: list[tuple[str, str]], observed: Floats) -> None:
        """`kinds` holds each measurement's distribution and transformation."""
        members: dict[tuple[str, str], list[int]] = {}
        for row, kind in enumerate(kinds):
            members.setdefault(kind, []).append(row)
        self.layout: Hashable = tuple(kinds)
        self._parts: list[tuple[Indices, _Shifted | _Gamma]] = []
        self.log_scale: Mask = np.zeros(len(kinds), dtype=bool)
        for (distribution, transformation), listed in members.items():
            rows = np.array(listed)
            self.log_scale[rows] = distribution == "gamma" or transformation != "lin"
            if distribution == "gamma":
                self._parts.append((rows, _Gamma(observed[rows])))
            else:
                self._parts.append((rows, _Shifted(distribution, transformation, observed[rows])))

    @staticmethod
    def stacked(noises: Sequence["Noise"], owners: Indices) -> "Noise":
        """Compares each point with the measurements of its owner. See `Problem.stacked`."""
        twin = copy(noises[0])
        twin._parts = [
            (rows, stacked([noise._parts[place][1] for noise in noises], owners, *part.DATA))
            for place, (rows, part) in enumerate(twin._parts)
        ]
        return twin

    def log_density(self, mean: Floats, noise: Floats) -> Floats:
        """-inf where it is undefined, as for a negative mean on a log scale."""
        return np.fmax(self._each(lambda part: part.log_density, mean, noise), -math.inf)

    def residuals(self, mean: Floats, noise: Floats) -> Floats:
        """Measurement minus mean in units of the noise; for gamma noise, deviance residuals."""
        return self._each(lambda part: part.residuals, mean, noise)

    def normal_scores(self, mean: Floats, noise: Floats) -> Floats:
        """Residuals that are standard normal under every kind of noise."""
        return self._each(lambda part: part.normal_scores, mean, noise)

    def quantile(self, q: Floats | float, mean: Floats, noise: Floats) -> Floats:
        return self._each(lambda part: part.quantile, *np.broadcast_arrays(q, mean, noise))

    def sample(self, rng: np.random.Generator, mean: Floats, noise: Floats) -> Floats:
        return self.quantile(rng.random(mean.shape), mean, noise)

    @quietly
    def scores(self, mean: Floats, noise: Floats, expected: bool) -> Scores:
        """`expected` gives Fisher's information.

        Otherwise the curvatures grow with the residuals, so that a Newton step from far away, or
        towards a kink of the Laplace density, does not overshoot.
        """
        if len(self._parts) == 1:
            return self._parts[0][1].scores(mean, noise, expected)
        result = np.empty((4, *mean.shape))
        for rows, part in self._parts:
            result[..., rows] = part.scores(mean[..., rows], noise[..., rows], expected)
        return Scores(*result)

    @quietly
    def _each(self, method: Callable[[Any], Callable[..., Floats]], *arrays: Floats) -> Floats:
        if len(self._parts) == 1:
            return method(self._parts[0][1])(*arrays)
        result = np.empty(arrays[0].shape)
        for rows, part in self._parts:
            result[..., rows] = method(part)(*(array[..., rows] for array in arrays))
        return result
