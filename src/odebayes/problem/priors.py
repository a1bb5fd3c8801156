"""Prior distributions, as standard families with a location and a spread."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use

from odebayes.arrays import Floats
from odebayes.problem.scales import LOG_BASES, from_linear, stretch, to_linear

type _Function = Callable[[Floats, Floats], Floats]

# The probabilities at which a normal is one standard deviation from its mean, as a column.
ONE_SIGMA = np.array([[0.1587], [0.8413]])


@dataclass(frozen=True)
class Prior:
    """`(v - location) / spread` follows `family`, where v is the value on the scale `lives_on`."""

    family: str
    location: float
    spread: float
    shape: float = 0.0
    lives_on: str = "lin"
    # The scale of the density that enters the objective of a fit.
    declared_on: str = "lin"

    @property
    def support(self) -> tuple[float, float]:
        low, high = FAMILIES[self.family].support
        return self.location + self.spread * low, self.location + self.spread * high


@dataclass(frozen=True)
class Family:
    """Functions of a standardised value, or a probability, and the shape."""

    log_density: _Function
    cdf: _Function
    quantile: _Function
    # The derivative of minus the log density, and a positive curvature for a step towards its mode.
    slope: _Function
    curvature: _Function
    support: tuple[float, float] = (-math.inf, math.inf)
    symmetric: bool = False


# A kink is met with the curvature of the parabola whose minimum lies on it.
_NEAR_KINK = 1e-9


def _triangle_slope(z: Floats, mode: Floats) -> Floats:
    return np.where((z < mode) | (mode == 1), -1 / z, 1 / (1 - z))


FAMILIES = {
    "uniform": Family(
        lambda z, _: np.zeros_like(z),
        lambda z, _: z,
        lambda u, _: u,
        lambda z, _: np.zeros_like(z),
        lambda z, _: np.zeros_like(z),
        (0, 1),
    ),
    "normal": Family(
        lambda z, _: -0.5 * (z**2 + math.log(2 * math.pi)),
        lambda z, _: scipy.special.ndtr(z),
        lambda u, _: scipy.special.ndtri(u),
        lambda z, _: z,
        lambda z, _: np.ones_like(z),
        symmetric=True,
    ),
    "laplace": Family(
        lambda z, _: -np.abs(z) - math.log(2),
        lambda z, _: np.where(z < 0, np.exp(z) / 2, 1 - np.exp(-z) / 2),
        lambda u, _: np.where(u < 0.5, np.log(2 * u), -np.log(2 - 2 * u)),
        lambda z, _: np.sign(z),
        lambda z, _: 1 / (np.abs(z) + _NEAR_KINK),
        symmetric=True,
    ),
    "cauchy": Family(
        lambda z, _: -np.log(math.pi * (1 + z**2)),
        lambda z, _: np.arctan2(1, -z) / math.pi,
        lambda u, _: -1 / np.tan(math.pi * u),
        lambda z, _: 2 * z / (1 + z**2),
        lambda z, _: 2 / (1 + z**2),
        symmetric=True,
    ),
    "triangular": Family(
        lambda z, mode: np.log(2 * np.fmin(z / mode, (1 - z) / (1 - mode))),
        lambda z, mode: np.where(
            (z < mode) | (mode == 1), z**2 / mode, 1 - (1 - z) ** 2 / (1 - mode)
        ),
        lambda u, mode: np.where(u < mode, np.sqrt(u * mode), 1 - np.sqrt((1 - u) * (1 - mode))),
        _triangle_slope,
        lambda z, mode: np.maximum(
            _triangle_slope(z, mode) ** 2,
            np.abs(_triangle_slope(z, mode)) / (np.abs(z - mode) + _NEAR_KINK),
        ),
        (0, 1),
    ),
    "gamma": Family(
        lambda z, k: scipy.special.xlogy(k - 1, z) - z - scipy.special.gammaln(k),
        lambda z, k: scipy.special.gammainc(k, z),
        lambda u, k: scipy.special.gammaincinv(k, u),
        lambda z, k: 1 - np.where(k == 1, 0, (k - 1) / z),
        lambda z, k: np.where(k > 1, (k - 1) / z**2, 0),
        (0, math.inf),
    ),
    "rayleigh": Family(
        lambda z, _: np.log(z) - z**2 / 2,
        lambda z, _: -np.expm1(-(z**2) / 2),
        lambda u, _: np.sqrt(-2 * np.log1p(-u)),
        lambda z, _: z - 1 / z,
        lambda z, _: 1 + 1 / z**2,
        (0, math.inf),
    ),
}


class PriorBlock:
    """Priors of one family on some parameters, truncated to their bounds.

    Arguments hold only these parameters, on their estimation scales and within their bounds.
    """

    def __init__(self, priors: list[Prior], log_base: Floats, lower: Floats, upper: Floats) -> None:
        self._family = family = FAMILIES[priors[0].family]
        self._location, self._spread, self._shape = (
            np.array([getattr(prior, name) for prior in priors])
            for name in ("location", "spread", "shape")
        )
        self._estimated = log_base
        self._lives = np.array([LOG_BASES[prior.lives_on] for prior in priors])
        self._declared = np.array([LOG_BASES[prior.declared_on] for prior in priors])
        self._same_scale = bool((self._lives == log_base).all())
        low, high = self._standard(lower), self._standard(upper)
        # Far in the upper tail a distribution function rounds to 1; its mirror image does not.
        self._side = np.where(family.symmetric & (low > 0), -1.0, 1.0)
        self._below, above = (family.cdf(self._side * end, self._shape) for end in (low, high))
        self._mass = above - self._below

    @property
    def has_mass(self) -> Floats:
        return np.abs(self._mass) > 0

    def log_density(self, x: Floats) -> Floats:
        return self._log_density(x, self._estimated) - np.log(np.abs(self._mass))

    def log_declared(self, x: Floats) -> Floats:
        return self._log_density(x, self._declared)

    def quantile(self, u: Floats) -> Floats:
        z = self._side * self._family.quantile(self._below + u * self._mass, self._shape)
        x = self._location + self._spread * z
        return x if self._same_scale else from_linear(to_linear(x, self._lives), self._estimated)

    def penalty_derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        """The gradient of minus `log_declared`, and a positive curvature."""
        z, values = self._standard(x), to_linear(x, self._estimated)
        pace = stretch(values, self._estimated)
        chain = pace / stretch(values, self._lives) / self._spread
        exponent = (self._lives != 0).astype(float) - (self._declared != 0)
        slope = self._family.slope(z, self._shape) * chain
        slope += np.where(exponent == 0, 0, exponent * pace / values)
        return slope, self._family.curvature(z, self._shape) * chain**2

    def _standard(self, x: Floats) -> Floats:
        if not self._same_scale:
            x = from_linear(to_linear(x, self._estimated), self._lives)
        return ((x - self._location) / self._spread).clip(*self._family.support)

    def _log_density(self, x: Floats, scale: Floats) -> Floats:
        density = self._family.log_density(self._standard(x), self._shape) - np.log(self._spread)
        if (scale == self._lives).all():
            return density
        values = to_linear(x, self._estimated)
        density = density + np.log(stretch(values, scale) / stretch(values, self._lives))
        return np.where(np.isnan(density), -np.inf, density)
