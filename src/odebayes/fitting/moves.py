"""Where a hop from an optimum lands.

Most descents end where some rate sits on a plateau or two rates have become interchangeable.
Those parameters are the poorly determined ones, so moving them while keeping the rest reaches a
better optimum far more often than a fresh start does. No one move serves every model.
"""

from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.fitting.basins import relative_spread
from odebayes.fitting.local import LocalResult
from odebayes.fitting.objective import Quadratic
from odebayes.fitting.region import TrustRegion

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.space import ParameterSpace

# A share of each parameter's range of starts. Few rates are on a plateau in the middle of it.
MIDDLE = 0.3
# Spreads, in decades.
_UNCERTAIN, _VERY_UNCERTAIN, _FLAT = 0.17, 0.55, 0.95
# The standard deviation of a slide, and the length of the longest pull, in large steps.
_SLIDE, _LONGEST_PULL = 2.5, 20.0
# The smallest move redraws one parameter, and another for each so many.
_ONE_IN = 16


def drawn(
    space: "ParameterSpace", rng: np.random.Generator, fallback: Floats, share: float = 1.0
) -> Floats:
    """A new starting point, from the middle `share` of each parameter's range."""
    x = space.start_quantile((1 - share) / 2 + share * rng.random(len(space)))
    return np.where(np.isfinite(x), x, fallback)


class Moves:
    """The moves from one optimum."""

    def __init__(self, problem: "Problem", optimum: LocalResult, rng: np.random.Generator) -> None:
        self._space, self._optimum, self._rng = problem.space, optimum, rng
        # Observation parameters are optimised at every step, so only a plateau can trap them.
        self._outer = problem.dynamic | ~problem.dynamic.any()
        spread = relative_spread(problem.space, optimum)
        self._spread = np.where(self._outer | (spread >= _FLAT), spread, 0)
        self.uncertain = int((self._spread > _UNCERTAIN).sum())

    def landing(self, hop: int) -> Floats:
        """The moves take turns."""
        turns = (
            lambda: self._redraw(self._half(_UNCERTAIN)),
            self._pull,
            lambda: self._redraw(self._few()),
            lambda: self._redraw(self._half(_VERY_UNCERTAIN), MIDDLE),
            self._slide,
        )
        return turns[hop % len(turns)]()

    def _half(self, least_spread: float) -> Mask:
        chosen = (self._spread > least_spread) & (self._rng.random(len(self._space)) < 0.5)
        return chosen | self._picked(1, self._spread**2)

    def _few(self) -> Mask:
        """Where a model has parts, a larger move spoils one while it mends another."""
        return self._picked(1 + len(self._space) // _ONE_IN, self._spread.clip(max=1) ** 2)

    def _picked(self, draws: int, weights: Floats) -> Mask:
        return self._rng.multinomial(draws, weights / weights.sum()) > 0

    def _redraw(self, chosen: Mask, share: float = 1.0) -> Floats:
        x = self._optimum.x
        return np.where(chosen, drawn(self._space, self._rng, x, share), x)

    def _slide(self) -> Floats:
        """Rates that trade off move together."""
        return self._towards(_SLIDE * self._rng.standard_normal(len(self._space)), _SLIDE)

    @np.errstate(all="ignore")
    def _pull(self) -> Floats:
        """Rates that have drifted to extremes return to where they matter."""
        space, x = self._space, self._optimum.x
        anchor = drawn(space, self._rng, x, MIDDLE)
        way = np.where(space.wide, np.log(anchor / x), (anchor - x) / space.large_step(x))
        return self._towards(way.clip(-_LONGEST_PULL, _LONGEST_PULL) * self._outer, 1.0)

    def _towards(self, way: Floats, slack: float) -> Floats:
        """The optimum under a normal prior of width `slack` that lies `way` off, in large steps.

        It goes all the way in flat directions, and hardly moves in others.
        """
        space, x = self._space, self._optimum.x
        region = TrustRegion(space, np.ones(len(x), dtype=bool), 10 * _SLIDE, slack**-2)
        slope = -way / slack**2 / space.large_step(x)
        return region.propose(x, Quadratic(slope, self._optimum.hessian), 0.0).x
