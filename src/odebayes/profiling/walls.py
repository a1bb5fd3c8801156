"""Whether a profile ends only because other parameters meet their bounds."""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.profiling.axes import ParameterAxis
from odebayes.profiling.curve import BOUND, CROSSED, LIMIT, Branch, Envelope
from odebayes.profiling.walk import FLAT, SCREEN, Departure, Landscape, Walker, pressing

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace

# Decades by which a bound on a log scale gives way. Far beyond that, solvers crawl or fail.
_GIVE = 4.0


def without_walls(landscape: Landscape, walker: Walker, branch: Branch) -> Branch:
    """Walks on past the bounds that other parameters met, to see if the end is their doing."""
    problem, axis, origin = landscape.problem, walker.axis, walker.departure.start
    # The end is the bounds' doing if without them the profile stays well under the threshold.
    low = landscape.threshold / 2
    screening = replace(landscape, threshold=low, pace=replace(SCREEN, better=np.inf))
    objective = landscape.objective()
    space = objective.problem.space = copy(problem.space)
    # Bounds that hold the optimum itself are part of the answer.
    firm = pressing(problem, origin) & (origin.objective < walker.best + FLAT)
    if isinstance(axis, ParameterAxis):
        firm[axis.index] = True
    walls, free, ending, rise = np.zeros_like(firm), walker, branch.ending, 0.0
    # Only with no bound left does a prediction show whether it levels off.
    give, walled_again = _GIVE if isinstance(axis, ParameterAxis) else np.inf, False
    while ending in (CROSSED, LIMIT):
        inside, outer = free.last_inside()
        met = pressing(objective.problem, outer.fit) & ~firm
        clear = [n for n in inside if not (pressing(objective.problem, n.fit) & met).any()]
        rise = max([rise, *(node.objective - walker.best for node in clear or inside[:1])])
        if not (inside and met.any()) or rise >= low:
            break
        if walled_again := not (met & ~walls).any():
            break
        _give_way(space, outer.fit.x, met & ~walls, give)
        walls |= met
        # A prediction's nodes carry their spring, and cannot start another walk.
        start = (clear or inside[:1])[-1].fit if isinstance(axis, ParameterAxis) else origin
        departure = Departure(walker.departure.axis, walker.sign, start, Envelope((), walker.best))
        free = Walker(screening, departure, objective)
        ending = free.run()
        jacobians, solves = (free.spent + (branch.jacobians, branch.solves)).tolist()
        branch = replace(branch, jacobians=jacobians, solves=solves)
    if not walls.any():
        return branch

    if walled_again:
        # The bounds still make the end. It is theirs if it has gone far with them, or on the flat.
        end, moved = (each.last_inside()[0][-1].position for each in (walker, free))
        escaped = _is_far(walker, moved) or (walker.sign * (moved - end) > 0 and rise < FLAT)
    else:
        rise = max(rise, max(node.objective for node in free.path) - walker.best)
        # Without its walls, an open prediction runs towards zero or infinity.
        escaped = ending == BOUND or (ending == LIMIT and _is_far(walker, free.path[-1].position))
    # A bound on a linear scale, such as zero, is usually meant.
    if not escaped or rise >= low or ((walls & space.linear).any() and rise >= FLAT):
        return branch
    return replace(
        branch,
        walls=tuple(np.flatnonzero(walls).tolist()),
        rise_without_walls=rise,
        trades=np.maximum(branch.trades, free.branch(ending).trades),
    )


def _give_way(space: "ParameterSpace", x: Floats, chosen: Mask, decades: float) -> None:
    """Moves the bounds on which the `chosen` parameters of `x` lie."""
    distance = np.where(space.linear, np.inf, decades * space.large_step(x))
    space.lower = np.where(chosen & (x == space.lower), space.lower - distance, space.lower)
    space.upper = np.where(chosen & (x == space.upper), space.upper + distance, space.upper)


def _is_far(walker: Walker, position: float) -> bool:
    """Whether the quantity at `position` is a factor of ten from the walker's end."""
    axis, space, end = walker.axis, walker.problem.space, walker.last_inside()[0][-1]
    if isinstance(axis, ParameterAxis) and not space.linear[axis.index]:
        return walker.sign * (position - end.position) > space.large_step(end.fit.x)[axis.index]
    return not abs(end.position) / 10 <= abs(position) <= 10 * abs(end.position)
