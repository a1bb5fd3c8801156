"""The proposals among which `auto` divides its solves."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.mixture import Mixture, log_total


class Proposal:
    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        """New points, and log q(old | new) - log q(new | old). `step` is by chain, about 1."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Leap(Proposal):
    """A Crank-Nicolson step inside the point's own component, reversible for the mixture.

    With `across`, the point comes out in the same place of a random component. That carries it
    between modes and along ridges even where the mixture fits too badly for independent draws,
    which a step of 1 gives.
    """

    mixture: Mixture
    across: bool

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        mixture, coordinates = self.mixture, self.mixture.coordinates
        z = coordinates.unbound(x)
        white = mixture.whiten(z)
        terms = mixture.log_terms(white)
        component = choose(rng, terms)
        own = white[component, np.arange(len(x))]
        # Given its latent precision, a t is a normal.
        precision = rng.chisquare(mixture.dof + x.shape[1], len(x))
        precision /= mixture.dof + np.vecdot(own, own)
        step = np.minimum(step, 1)
        noise = rng.standard_normal(x.shape) * (step / np.sqrt(precision))[:, None]
        if self.across:
            component = mixture.weights[:-1].cumsum().searchsorted(rng.random(len(x)))
        new = mixture.color(component, np.sqrt(1 - step**2)[:, None] * own + noise)
        back = log_total(terms) - coordinates.log_jacobian(z)
        forth = log_total(mixture.log_terms(mixture.whiten(new))) - coordinates.log_jacobian(new)
        return coordinates.bound(new), back - forth


@dataclass(frozen=True, eq=False)
class Walk(Proposal):
    """A random walk in the shape of the point's own component, of a mixture without bounds.

    It works where the mixture's location is wrong, as it is in the tails and at the start.
    """

    mixture: Mixture

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        mixture, rows = self.mixture, np.arange(len(x))
        before = mixture.log_shares(x)
        component = choose(rng, before)
        noise = rng.standard_normal(x.shape) * step[:, None]
        new = x + np.matvec(mixture.factors[component], noise)
        return new, (mixture.log_shares(new) - before)[component, rows]


@dataclass(frozen=True, eq=False)
class Nudge(Proposal):
    """Moves one parameter by up to its prior's width: across a plateau, or off the known map."""

    widths: Floats

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        column, new = rng.integers(x.shape[1], size=len(x)), x.copy()
        length = self.widths[column] * 2 * 10 ** (-2 * rng.random(len(x)) ** 2)
        new[np.arange(len(x)), column] += length * rng.standard_normal(len(x))
        return new, np.zeros(len(x))


@dataclass(frozen=True, eq=False)
class Charted(Proposal):
    """A proposal that works in the z of `chart`."""

    proposal: Proposal
    chart: Coordinates

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        chart, z = self.chart, self.chart.unbound(x)
        new, correction = self.proposal(rng, z, step)
        return chart.bound(new), correction + chart.log_jacobian(new) - chart.log_jacobian(z)


def choose(rng: np.random.Generator, log_weights: Floats) -> Indices:
    """For each column, a row, by Gumbel's trick."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=0)
