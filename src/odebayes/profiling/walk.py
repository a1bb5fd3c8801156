"""One branch of a profile: from a point, in one direction, to the threshold or the bound.

Steps aim at equal gains in height. The first follows from the curvature and the others from the
nodes so far. A node below the threshold proves itself, so it may be optimised loosely. One above
may be a failed optimisation, so it counts only once it is optimised tightly and has a close
neighbour below.
"""

from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.fitting.local import LocalResult
from odebayes.fitting.objective import Objective
from odebayes.profiling.axes import Axis, Effort, Node, ParameterAxis, secants
from odebayes.profiling.curve import (
    BETTER,
    BOUND,
    CROSSED,
    FELL,
    LIMIT,
    MERGED,
    STALLED,
    Branch,
    Envelope,
    height,
)

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# A profile that rises by less is flat.
FLAT = 0.05
_MOST_NODES = 150
_GROWTH = 3.0
_MOST_RETREATS = 2


@dataclass(frozen=True)
class Pace:
    """How finely a profile is taken. Distances are in height."""

    stride: float
    # The product of the two distances from the threshold, of the nodes between which an end lies.
    precision: float
    # Nodes this close to the threshold are optimised tightly.
    window: float
    loose: Effort
    tight: Effort
    # How far past the threshold to look for another mode: always, along a parameter of the
    # dynamics, and if the profile is bending.
    beyond: tuple[float, float, float]
    # By how much a node must beat the best optimum to replace it.
    better: float


COSTLY = Pace(0.8, 8e-3, 0.3, Effort(5e-3, False), Effort(1e-3, True), (0.0, 0.3, 1.0), 0.01)
CHEAP = Pace(0.45, 4e-4, 0.3, Effort(3e-4, True), Effort(1e-5, True), (1.5, 1.5, 3.0), 5e-3)
# Enough to tell whether a side is open.
SCREEN = Pace(2.2, np.inf, 1.0, Effort(1e-2, False), Effort(3e-3, True), (0.0, 0.0, 0.0), 0.1)


@dataclass(frozen=True, eq=False)
class Landscape:
    """What all branches share. `threshold` is a rise of the objective."""

    problem: "Problem"
    use_prior: bool
    axes: tuple[Axis, ...]
    threshold: float
    pace: Pace
    nudge: Floats

    @property
    def loose(self) -> Effort:
        return self.pace.loose._replace(nudge=self.nudge)

    @property
    def tight(self) -> Effort:
        return self.pace.tight._replace(nudge=self.nudge)

    def objective(self) -> Objective:
        return Objective(self.problem.following(self.problem.accuracy.rtol), self.use_prior)


@dataclass(frozen=True, eq=False)
class Departure:
    """A branch to walk. It stops where it is no lower than `known`."""

    axis: int
    direction: int
    start: LocalResult
    known: Envelope
    # Where to go at once, if only that place is in question, and a guess at the point there.
    first: float | None = None
    hint: Floats | None = None


class Walker:
    def __init__(self, landscape: Landscape, departure: Departure, objective: Objective) -> None:
        self.departure, self.objective, self.pace = departure, objective, landscape.pace
        self.problem, self.axis = objective.problem, landscape.axes[departure.axis]
        self.loose, self.tight = landscape.loose, landscape.tight
        self.sign, self.best = departure.direction, departure.known.best
        self.goal = float(height(landscape.threshold))
        self.limit = self.axis.limits(self.problem, departure.start.x)[self.sign > 0]
        start, normal = self.axis.begin(objective, departure.start)
        self.path = [start]
        # A node past the path that is too high to be trusted yet.
        self.ahead: Node | None = None
        # The last node that fell short of its target.
        self.resisting: Node | None = None
        self.jumps: list[int] = []
        self.spent = np.zeros(2, dtype=int)
        self._spread = standard_error(self.problem, departure.start, normal)
        self._longest = min(self.axis.unit(self.problem, start) / 2, 1e3 * self._spread)
        # Steps since `ahead` was last tried, and those in a row that gained next to no height.
        self._tries = self._idle = self._retreats = 0
        self._confirmed = np.inf

    def run(self) -> str:
        if not self._spread > 0:
            return LIMIT
        for _ in range(_MOST_NODES):
            last = self.path[-1]
            if self.sign * (self.limit - last.position) <= 0:
                return BOUND if self._height(last) <= self.goal else CROSSED
            target = self._target()
            node = self._visit(target)
            if ending := self._take(node, target):
                return ending
        return STALLED if self._height(self.path[-1]) <= self.goal else CROSSED

    def branch(self, ending: str) -> Branch:
        nodes = list(self.path)
        if ending == MERGED and self.ahead and self.ahead.objective < np.inf:
            nodes.append(self.ahead)
        return Branch(
            self.sign,
            np.array([node.position for node in nodes]),
            np.array([node.objective for node in nodes]),
            np.array([node.fit.x for node in nodes]),
            ending,
            tuple(self.jumps),
            self._trades(),
            (),
            np.inf,
            *self.spent.tolist(),
        )

    def last_inside(self) -> tuple[list[Node], Node]:
        """The nodes up to the threshold, and the one that shows what ends them."""
        inside = list(takewhile(lambda node: self._height(node) <= self.goal, self.path))
        return inside, [*self.path, self.resisting or self.path[-1]][len(inside)]

    def _height(self, node: Node) -> float:
        return float(height(node.objective - self.best))

    def _distance(self, node: Node) -> float:
        return self.sign * (node.position - self.path[-1].position)

    def _target(self) -> float:
        last, stride = self.path[-1], self.pace.stride
        if self.departure.first is not None and len(self.path) == 1 and not self.ahead:
            return self.departure.first
        now = self._height(last)
        aim = now + stride
        if now <= self.goal < now + 1.5 * stride:
            # A little past the threshold, so that the end lies between two nodes.
            aim = self.goal + min(self.pace.precision / 2 / max(self.goal - now, 0.05), 0.2)
        step = self._step_to(aim)
        if self.ahead:
            gap = self._distance(self.ahead)
            if self._tries == 3:
                return self.ahead.position
            if self._idle or not 0 < step < gap:
                step = gap * (0.9 if self._idle > 2 and self.ahead.position == self.limit else 0.5)
            if self._tries > 1 or self._height(self.ahead) > self.goal + 2:
                step = np.clip(step, gap / 10, 0.9 * gap)
        step = min(step if step > 0 else np.inf, self._longest)
        left = abs(self.limit - last.position)
        return (
            self.limit if step > 0.9 * left and not self.ahead else last.position + self.sign * step
        )

    def _step_to(self, aim: float) -> float:
        """NaN if the nodes so far do not lead to the height `aim`."""
        nodes = self.path[-3:]
        if self.ahead and self.ahead.objective < np.inf:
            nodes = [*nodes[-2:], self.ahead]
        now = self._height(self.path[-1])
        if len(nodes) == 1:
            return self._spread * np.sqrt(aim**2 - now**2)
        steps, heights = np.array([(self._distance(n), self._height(n)) for n in nodes]).T
        with np.errstate(all="ignore"):
            slopes = np.diff(steps) / np.diff(heights)
            straight = (aim - now) * slopes[-1]
            if len(nodes) == 2 or not (slopes > 0).all():
                return abs(straight)
            bend = (slopes[1] - slopes[0]) / (heights[2] - heights[0])
            bent = straight + bend * (aim - heights[1]) * (aim - heights[2])
        return float(np.clip(bent, straight / 2, straight * 2))

    def _visit(self, target: float) -> Node:
        last, pace = self.path[-1], self.pace
        other = self.path[-2] if len(self.path) > 1 else None
        if self.ahead and self._height(self.ahead) < self.goal + 1 and self._tries != 3:
            other = self.ahead
        step = abs(target - last.position)
        width = max(step, min(self._step_to(self._height(last) + 0.5), self._longest))
        guesses = (
            secants(self.axis, self.problem.space.linear, other, last, target) if other else []
        )
        if self.departure.first == target and self.departure.hint is not None:
            guesses.append(self.departure.hint)
        node = self.axis.advance(self.objective, last, guesses, target, width, self.loose)
        excess, doubted = self._height(self._count(node)) - self.goal, self._tries == 3
        if -pace.window / 3 < excess < (np.inf if doubted else pace.window):
            # Sensitivities that were confirmed a very short way off are still good.
            near = min(width / 3, self.axis.size(self.problem, node) / 30)
            fresh = abs(node.position - self._confirmed) < near
            effort = self.tight._replace(confirm=not fresh or pace.loose.confirm)
            node = self._count(self.axis.settle(self.objective, node, width, effort))
            self._confirmed = self._confirmed if fresh else node.position
        return node

    def _count(self, node: Node) -> Node:
        self.spent += (node.fit.jacobians, node.fit.solves)
        return node

    def _take(self, node: Node, target: float) -> str | None:
        """Adds the node to the path or keeps it ahead. Returns the ending if there is one."""
        last, asked = self.path[-1], abs(target - self.path[-1].position)
        before, now, moved = self._height(last), self._height(node), self._distance(node)
        if moved < asked / 3 and now <= max(self.goal, before):
            return self._fall_short(node, asked)
        if before <= self.goal < now and not self._locates(last, node):
            self._tries = 0 if self._tries == 3 or not self.ahead else self._tries + 1
            self.ahead = node
            if self.departure.first == target and self._is_known(node):
                return MERGED
            return self._squeezed()
        if now == np.inf or moved <= 0:
            return CROSSED
        if self._has_overshot(node):
            self._longest, self._retreats = moved / 3, self._retreats + 1
            return None
        if self._has_jumped(node):
            self.jumps.append(len(self.path))
        idle = self.ahead and now - before < min(self.pace.stride, self.goal - before) / 5
        self._idle = self._idle + 1 if idle else 0
        self.path.append(node)
        self._longest = self._next_longest(moved)
        if self.ahead and self._distance(self.ahead) <= 0:
            self.ahead = None
        self._tries = min(self._tries + 1, 3) if self.ahead else 0
        if node.objective < self.best - self.pace.better:
            return BETTER
        if now <= self.goal < before:
            return FELL
        if self._is_known(node):
            return MERGED
        if now <= self.goal and self.ahead and self._locates(node, self.ahead):
            self.path.append(self.ahead)
        if self._height(self.path[-1]) <= self.goal:
            return None
        self.ahead, self._tries = None, 0
        return None if self._may_fall_again() else CROSSED

    def _fall_short(self, node: Node, asked: float) -> str | None:
        """A prediction has resisted. A shorter step pulls harder, until nothing gives."""
        if self._distance(node) > 0:
            self.path.append(node)
        self._longest, self.resisting = asked / 8, node
        travelled = abs(self.path[-1].position - self.path[0].position)
        size = min(self.axis.size(self.problem, self.path[-1]), max(travelled, self._spread))
        if asked > max(1e-3 * size, 1e-9 * travelled):
            return None
        return LIMIT if self._height(self.path[-1]) <= self.goal else CROSSED

    def _next_longest(self, moved: float) -> float:
        unit = self.axis.unit(self.problem, self.path[-1])
        if self.ahead:
            return self._longest
        return min(_GROWTH * max(moved, min(self._longest, self._spread) / 2), self._widest(unit))

    def _widest(self, unit: float) -> float:
        """In proportion to the way gone, so that decades of a plateau take few nodes."""
        travelled = abs(self.path[-1].position - self.path[0].position)
        if isinstance(self.axis, ParameterAxis) and not self.problem.space.linear[self.axis.index]:
            return max(unit * self.pace.stride, travelled / 2)
        if self.path[-1].objective < self.best + FLAT:
            return max(unit, travelled) * _GROWTH
        return max(travelled, min(unit, self._spread)) * self.pace.stride

    def _locates(self, inside: Node, outside: Node) -> bool:
        under, over = self.goal - self._height(inside), self._height(outside) - self.goal
        if over >= self.pace.window:
            return False
        span = abs(outside.position - inside.position) / self.axis.size(self.problem, inside)
        # On a shallow profile a small error in height is a large one in position.
        shallowness = max(1.0, 3 * span / (under + over))
        return under * over * shallowness**2 <= self.pace.precision or self.pace.precision == np.inf

    def _squeezed(self) -> str | None:
        """The ending if the profile leaps over the threshold in no distance at all."""
        assert self.ahead
        last = self.path[-1]
        travelled = max(abs(last.position - self.path[0].position), 1e-3 * self._spread)
        gap = self._distance(self.ahead)
        if self.ahead.position == self.limit:
            return BOUND if gap < 1e-8 * travelled else None
        if gap > 1e-4 * min(travelled, self.axis.size(self.problem, last)):
            return None
        return STALLED if np.isnan(self.ahead.fit.states).any() else LIMIT

    def _is_known(self, node: Node) -> bool:
        if not self.departure.known.branches:
            return False
        known = self.departure.known.rise(np.array([node.position]))[0]
        margin = 0.002 if abs(self._height(node) - self.goal) < 0.05 else 0.02
        return known <= node.objective - self.best + margin

    def _has_overshot(self, node: Node) -> bool:
        """The step fell into another valley. A straight line would hide any ridge between."""
        *_, earlier, before = (self._height(n) for n in (self.path[0], *self.path[-2:]))
        fell = self._height(node) + 0.2 < before and earlier <= before <= self.goal
        return fell and self.departure.first is None and self._retreats < _MOST_RETREATS

    def _has_jumped(self, node: Node) -> bool:
        """The profile fell short of its course as the other parameters leapt."""
        last = self.path[-1]
        if len(self.path) < 2 or self._height(last) > self.goal:
            return False
        behind = self.path[-2]
        share = self._distance(node) / -self._distance(behind)
        expected = self._height(last) + min(share, 1) * (self._height(last) - self._height(behind))
        leap = node.fit.x - last.fit.x - share * (last.fit.x - behind.fit.x)
        return self._height(node) < expected - 0.3 and leap @ node.fit.hessian @ leap > 1

    def _may_fall_again(self) -> bool:
        steps, heights = np.array([(self._distance(n), self._height(n)) for n in self.path]).T
        slopes = np.diff(heights) / np.diff(steps)
        bending = bool(slopes[-1] < 0.6 * slopes.max())
        always = isinstance(self.axis, ParameterAxis) and self.problem.dynamic[self.axis.index]
        return heights[-1] < self.goal + self.pace.beyond[2 if bending else int(always)]

    def _trades(self) -> Floats:
        """Effects are changes in units of a parameter's error with all the others known."""
        total, own = np.zeros(len(self.path[0].fit.x)), 0.0
        if not isinstance(self.axis, ParameterAxis):
            return total
        for last, node in zip(self.path, self.path[1:], strict=False):
            if abs(node.objective - last.objective) < FLAT and self._height(node) <= self.goal:
                curvature = np.sqrt(np.diag(last.fit.hessian) * np.diag(node.fit.hessian))
                effects = np.abs(node.fit.x - last.fit.x) * np.sqrt(curvature)
                if effects[self.axis.index] > 2:
                    total, own = total + effects / effects[self.axis.index], own + 1
        return total / max(own, 1)


def standard_error(problem: "Problem", fit: LocalResult, normal: Floats) -> float:
    """The standard error of the quantity with gradient `normal`, by the quadratic model."""
    unit = problem.space.large_step(fit.x)
    hessian = np.nan_to_num(fit.hessian) * unit * unit[:, None]
    # A bound that the fit presses against acts like a curvature of the squared gradient.
    pressure = np.where(pressing(problem, fit), fit.gradient * unit, 0.0)
    values, vectors = np.linalg.eigh(hessian + np.diag(pressure**2))
    return float(np.sqrt(((normal * unit) @ vectors) ** 2 @ (1 / np.maximum(values, 1e-2))))


def pressing(problem: "Problem", fit: LocalResult) -> Mask:
    space = problem.space
    force = fit.gradient * space.large_step(fit.x)
    spread = np.sqrt(np.diag(fit.hessian)) * space.large_step(fit.x)
    strong = np.abs(force) > np.where(space.linear, 0.02 * spread, 0.3)
    return strong & np.where(force > 0, fit.x <= space.lower, fit.x >= space.upper)
