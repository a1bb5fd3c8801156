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

    def log_jacobian(self, z: Floats) -> Floats:
        """What to add to a log density of x to get that of z."""
        return self.log_slopes(z).sum(axis=-1)


def charts(space: Any) -> list[Coordinates]:
    """The parameters as they are; without bounds; and with logs of the positive linear ones.

    A plateau between bounds is normal in the second; ridges tend to be straight in the others.
    """
    plain = Coordinates.plain(len(space.lower))
    systems = [plain]
    if np.isfinite([space.lower, space.upper]).any():
        systems.append(Coordinates(space.lower, space.upper))
    positive = (np.array(space.scales) == "lin") & (space.lower >= 0)
    if positive.any():
        systems.append(Coordinates(np.where(positive, 0, plain.lower), plain.upper))
    return systems
