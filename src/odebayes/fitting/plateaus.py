"""Leaving a plateau, where a rate is too small or too large to matter.

On a log scale the slope there is too slight to follow. But the fit is then linear in the rate, or
in its inverse, so the Gauss-Newton step on that scale tells how many decades away it matters.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.fitting.objective import Quadratic

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace

# In decades. Ordinary steps cover anything shorter.
_SHORTEST, _LONGEST = 0.7, 10.0
_MOST_LEAPS = 8


def leaps(
    space: "ParameterSpace", x: Floats, quadratic: Quadratic, free: Mask, wanted: float
) -> Iterator[tuple[int, Floats]]:
    """Parameters whose leap promises more than `wanted`, best first, each with the new point."""
    decade = np.where(space.wide, np.log(10) * x, space.large_step(x))
    with np.errstate(all="ignore"):
        newton = -quadratic.gradient / np.diag(quadratic.hessian)
        gain = -quadratic.gradient * newton / 2
        decades = np.log10(1 + np.log(10) * np.abs(newton) / decade).clip(max=_LONGEST)
        decades *= np.sign(newton)
        landing = np.where(space.wide, x * 10**decades, x + decades * decade)
        landing = landing.clip(space.lower, space.upper)
        length = np.abs(np.where(space.wide, np.log10(landing / x), (landing - x) / decade))
    by_decades = ~space.linear | space.wide
    promising = np.flatnonzero(free & by_decades & (length > _SHORTEST) & (gain > wanted))
    for index in promising[np.argsort(-gain[promising])][:_MOST_LEAPS]:
        yield index, np.where(np.arange(len(x)) == index, landing, x)
