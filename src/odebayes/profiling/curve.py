"""A profile as the lower envelope of its branches.

Between nodes a branch is interpolated in its height, the square root of twice the objective's
rise, which is straight wherever the profile is a parabola.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from odebayes.arrays import Floats

# How a branch ends.
CROSSED = "crossed"  # beyond the threshold
BOUND = "bound"  # at the parameter's bound
LIMIT = "limit"  # at the most extreme value that a prediction can take, or where the density ends
MERGED = "merged"  # on a part of the profile that was known
FELL = "fell"  # back under the threshold, at a last node that belongs to another interval
BETTER = "better"  # below the best optimum
STALLED = "stalled"  # where the solver or the optimiser could go no further


def height(rise: Floats | float) -> Floats:
    return np.sqrt(2 * np.maximum(rise, 0.0))


@dataclass(frozen=True, eq=False)
class Branch:
    """Nodes in the order of the walk, which ran in `direction`."""

    direction: int
    positions: Floats
    objectives: Floats
    points: Floats
    ending: str
    # The nodes that lie in another valley than the one before.
    jumps: tuple[int, ...]
    # By parameter: how much of the quantity's effect it made up for, where the branch was level.
    trades: Floats
    # If the branch ends only because other parameters meet their bounds: those parameters, and
    # how far the profile rises without these bounds.
    walls: tuple[int, ...]
    rise_without_walls: float
    jacobians: int
    solves: int

    def head(self, count: int) -> "Branch":
        nodes = {
            name: getattr(self, name)[:count] for name in ("positions", "objectives", "points")
        }
        return replace(self, **nodes)


@dataclass(frozen=True)
class Piece:
    """An interval of the confidence set, with the branch that reaches furthest on each side."""

    lower: float
    upper: float
    below: Branch
    above: Branch


@dataclass(frozen=True, eq=False)
class Envelope:
    branches: Sequence[Branch]
    best: float

    def rise(self, positions: Floats) -> Floats:
        """inf where no branch has been."""
        heights = np.full(len(positions), np.inf)
        for branch in self.branches:
            order = slice(None, None, branch.direction)
            own = height(branch.objectives[order] - self.best)
            along = np.interp(positions, branch.positions[order], own, np.inf, np.inf)
            heights = np.fmin(heights, along)
        return heights**2 / 2

    def nodes(self) -> tuple[Floats, Floats, Floats]:
        """The positions, rises and points of the nodes that lie on the envelope, in order."""
        positions, objectives, points = (
            np.concatenate([getattr(branch, name) for branch in self.branches])
            for name in ("positions", "objectives", "points")
        )
        rises = np.maximum(objectives - self.best, 0.0)
        order = np.lexsort((rises, positions))
        order = order[rises[order] <= self.rise(positions[order]) + 0.02]
        order = order[np.unique(positions[order], return_index=True)[1]]
        return positions[order], rises[order], points[order]

    def pieces(self, threshold: float) -> list[Piece]:
        """Where the rise is within `threshold`."""
        stretches = [
            (low, high, branch)
            for branch in self.branches
            for low, high in _stretches(branch, self.best, threshold)
        ]
        groups: list[list[tuple[float, float, Branch]]] = []
        for stretch in sorted(stretches, key=lambda stretch: stretch[0]):
            if not groups or stretch[0] > max(high for _, high, _ in groups[-1]):
                groups.append([])
            groups[-1].append(stretch)
        pieces = []
        for group in groups:
            # Of branches that reach equally far, the one that was heading that way tells why.
            lower, _, below = min(
                group, key=lambda s: (s[0], s[2].direction, s[2].ending == MERGED)
            )
            _, upper, above = max(
                group, key=lambda s: (s[1], s[2].direction, s[2].ending != MERGED)
            )
            pieces.append(Piece(lower, upper, below, above))
        return pieces


def _stretches(branch: Branch, best: float, threshold: float) -> list[tuple[float, float]]:
    positions, excess = branch.positions, height(branch.objectives - best) - height(threshold)
    ends = [positions[0]] if excess[0] <= 0 else []
    for i in np.flatnonzero(np.diff(excess <= 0)):
        share = excess[i] / (excess[i] - excess[i + 1])
        ends.append(positions[i] + share * (positions[i + 1] - positions[i]))
    if excess[-1] <= 0:
        ends.append(positions[-1])
    return [(min(pair), max(pair)) for pair in zip(ends[::2], ends[1::2], strict=True)]
