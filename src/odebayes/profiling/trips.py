"""The tasks of a survey: descents to an optimum, and walks along a profile."""

from dataclasses import dataclass, replace

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.local import LocalResult
from odebayes.profiling.axes import Effort, ParameterAxis, refit
from odebayes.profiling.curve import BETTER, CROSSED, LIMIT, Branch, Envelope
from odebayes.profiling.walk import Departure, Landscape, Walker
from odebayes.profiling.walls import without_walls

# A walk back from a jump may jump too. This many in a row are followed.
_MOST_RETURNS = 2


@dataclass(frozen=True, eq=False)
class Foothold:
    """A point to refit with the quantity of `axis` held where it is."""

    axis: int
    x: Floats


@dataclass(frozen=True, eq=False)
class Journey:
    branches: tuple[Branch, ...]


def descend(landscape: Landscape, x: Floats) -> LocalResult:
    effort = landscape.tight._replace(tolerance=landscape.tight.tolerance / 30)
    return refit(landscape.objective(), x, None, None, effort)


def hold(landscape: Landscape, foothold: Foothold) -> LocalResult:
    """A prediction is held by moving nothing."""
    axis, x = landscape.axes[foothold.axis], foothold.x
    if isinstance(axis, ParameterAxis):
        free = np.arange(len(x)) != axis.index
        return refit(landscape.objective(), x, free, None, landscape.loose)
    return refit(landscape.objective(), x, None, None, Effort(np.inf, True))


def walk(landscape: Landscape, departure: Departure) -> Branch:
    walker = Walker(landscape, departure, landscape.objective())
    ending = walker.run()
    branch = walker.branch(ending)
    return without_walls(landscape, walker, branch) if ending in (CROSSED, LIMIT) else branch


def travel(landscape: Landscape, departure: Departure, returns: int = _MOST_RETURNS) -> Journey:
    """Walks a branch, and then back from each jump to see where the new valley begins."""
    branch, others = walk(landscape, departure), list[Branch]()
    for node in branch.jumps if returns and branch.ending != BETTER else ():
        start = hold(landscape, Foothold(departure.axis, branch.points[node]))
        if start.objective < np.inf:
            known = Envelope((branch.head(node),), departure.known.best)
            back = Departure(departure.axis, -branch.direction, start, known)
            others += travel(landscape, back, returns - 1).branches
        jacobians, solves = branch.jacobians + start.jacobians, branch.solves + start.solves
        branch = replace(branch, jacobians=jacobians, solves=solves)
    return Journey((branch, *others))
