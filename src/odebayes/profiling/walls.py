"""Whether a profile ends only because other parameters meet their bounds."""

from copy import copy
from dataclasses import replace

import numpy as np

from odebayes.profiling.axes import ParameterAxis
from odebayes.profiling.curve import BOUND, CROSSED, LIMIT, Branch, Envelope
from odebayes.profiling.walk import FLAT, SCREEN, Departure, Landscape, Walker, pressing


def without_walls(landscape: Landscape, walker: Walker, branch: Branch) -> Branch:
    """Walks on without the bounds that other parameters met, to see if the end is their doing."""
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
    while ending in (CROSSED, LIMIT):
        inside, outer = free.last_inside()
        met = pressing(objective.problem, outer.fit) & ~firm
        clear = [n for n in inside if not (pressing(objective.problem, n.fit) & met).any()]
        rise = max([rise, *(node.objective - walker.best for node in clear or inside[:1])])
        if not (inside and met.any()) or rise >= low:
            break
        walls |= met
        space.lower = np.where(met & (outer.fit.x == space.lower), -np.inf, space.lower)
        space.upper = np.where(met & (outer.fit.x == space.upper), np.inf, space.upper)
        # A prediction's nodes carry their spring, and cannot start another walk.
        start = (clear or inside[:1])[-1].fit if isinstance(axis, ParameterAxis) else origin
        departure = Departure(walker.departure.axis, walker.sign, start, Envelope((), walker.best))
        free = Walker(screening, departure, objective)
        ending = free.run()
        jacobians, solves = (free.spent + (branch.jacobians, branch.solves)).tolist()
        branch = replace(branch, jacobians=jacobians, solves=solves)
    if not walls.any():
        return branch
    rise = max(rise, max(node.objective for node in free.path) - walker.best)
    end, further = walker.last_inside()[0][-1].position, free.path[-1].position
    # Without its walls, an open prediction runs towards zero or infinity.
    escaped = ending == BOUND or (
        ending == LIMIT and not abs(end) / 10 <= abs(further) <= 10 * abs(end)
    )
    # A bound on a linear scale, such as zero, is usually meant.
    if not escaped or rise >= low or ((walls & space.linear).any() and rise >= FLAT):
        return branch
    return replace(
        branch,
        walls=tuple(np.flatnonzero(walls).tolist()),
        rise_without_walls=rise,
        trades=np.maximum(branch.trades, free.branch(ending).trades),
    )
