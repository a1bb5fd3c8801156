"""A change of variables that removes the bounds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from odebayes.arrays import Floats, Indices

LOG_SQRT_2PI = 0.5 * np.log(2 * np.pi)
NEAREST = 1e-300  # How close to a bound a point on it is taken to be.


@dataclass(frozen=True, eq=False)
class Coordinates:
    """z is the probit of the position between two bounds, which makes a uniform density
    standard normal; the log of the distance from a single bound; and x itself without bounds."""

    lower: Floats
    upper: Floats

    @classmethod
    def plain(cls, size: int) -> "Coordinates":
        """Those in which z is x."""
        return cls(np.full(size, -np.inf), np.full(size, np.inf))

    @cached_property
    def _between(self) -> tuple[Indices, Floats, Floats]:
        """The parameters with two bounds, and those bounds."""
        both = np.flatnonzero(np.isfinite(self.upper - self.lower))
        return both, self.lower[both], self.upper[both]

    @cached_property
    def _beyond(self) -> tuple[Indices, Floats, Floats]:
        """The parameters with one bound, that bound, and the direction away from it."""
        below = np.isfinite(self.lower)
        one = np.flatnonzero(below ^ np.isfinite(self.upper))
        return one, np.where(below, self.lower, self.upper)[one], np.where(below, 1.0, -1.0)[one]

    def unbound(self, x: Floats) -> Floats:
        (both, lower, upper), (one, edge, sign) = self._between, self._beyond
        z = np.array(x, float)
        if both.size:
            # Measured from the nearer bound, which keeps the precision at both.
            up, down = x[..., both] - lower, upper - x[..., both]
            share = np.maximum(np.minimum(up, down) / (upper - lower), NEAREST)
            z[..., both] = np.copysign(ndtri(share), up - down)
        if one.size:
            z[..., one] = np.log(np.maximum(sign * (x[..., one] - edge), NEAREST))
        return z

    def bound(self, z: Floats) -> Floats:
        (both, lower, upper), (one, edge, sign) = self._between, self._beyond
        x = np.array(z, float)
        if both.size:
            distance = (upper - lower) * ndtr(-np.abs(z[..., both]))
            x[..., both] = np.where(z[..., both] < 0, lower + distance, upper - distance)
        if one.size:
            x[..., one] = edge + sign * np.exp(np.minimum(z[..., one], 700))
        return x

    def log_slopes(self, z: Floats) -> Floats:
        """log |dx/dz|, by parameter."""
        (both, lower, upper), one = self._between, self._beyond[0]
        slopes = np.zeros(z.shape)
        if both.size:
            slopes[..., both] = np.log(upper - lower) - LOG_SQRT_2PI - 0.5 * z[..., both] ** 2
        if one.size:
            slopes[..., one] = z[..., one]
        return slopes

    def of(self, columns: Indices) -> "Coordinates":
        return Coordinates(self.lower[columns], self.upper[columns])

    def log_jacobian(self, z: Floats) -> Floats:
        """What to add to a log density of x to get that of z."""
        return self.log_slopes(z).sum(axis=-1)


@np.errstate(invalid="ignore")
def prior_deviations(space: Any, chart: Coordinates | None = None) -> Floats:
    """About a standard deviation of each proper prior, in x or in the z of `chart`."""
    low, high = chart.unbound(space.prior_range) if chart else space.prior_range
    return (high - low) / 2


def charts(space: Any) -> list[Coordinates]:
    """The parameters as they are; without bounds; and with logs of the positive linear ones.

    A plateau between bounds is normal in the second; ridges tend to be straight in the others.
    """
    plain = Coordinates.plain(len(space.lower))
    systems = [plain]
    if np.isfinite([space.lower, space.upper]).any() and _resolved(space):
        systems.append(Coordinates(space.lower, space.upper))
    if np.isfinite((logarithms := log_chart(space)).lower).any():
        systems.append(logarithms)
    return systems


def _resolved(space: Any) -> bool:
    """Between bounds that stand for infinity, such as ±1e20, probits cannot tell points apart."""
    span = space.upper - space.lower
    return bool((prior_deviations(space) > 1e-9 * span / 2)[np.isfinite(span)].all())


def log_chart(space: Any) -> Coordinates:
    positive = (np.array(space.scales) == "lin") & (space.lower >= 0)
    return Coordinates(np.where(positive, 0, -np.inf), np.full(len(positive), np.inf))


def most_normal_chart(systems: list[Coordinates], x: Floats, weights: Floats) -> Coordinates:
    """Each parameter in that of the `systems` in which one normal density fits `x` best."""
    size, places = x.shape[1], np.arange(x.shape[1])
    z = [system.unbound(x) for system in systems]
    slopes = np.concatenate([weights @ s.log_slopes(at) for s, at in zip(systems, z, strict=True)])
    joint = np.atleast_2d(np.cov(np.hstack(z).T, aweights=weights, bias=True))

    def entropy(choice: Indices) -> float:
        columns = choice * size + places
        return np.linalg.slogdet(joint[np.ix_(columns, columns)])[1] / 2 + slopes[columns].sum()

    # The two ends of a ridge must change together, so the search starts from the best whole system.
    choice = min((np.full(size, k) for k in range(len(systems))), key=entropy)
    for place in np.tile(places, 2):
        choice = min(
            (np.where(places == place, k, choice) for k in range(len(systems))), key=entropy
        )
    lower, upper = np.array([[s.lower, s.upper] for s in systems])[choice, :, places].T
    return Coordinates(lower, upper)
