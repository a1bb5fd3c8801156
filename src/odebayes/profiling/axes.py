"""What a profile runs along, and how that quantity is held while the rest is optimised."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.fitting.local import LocalResult, minimize
from odebayes.fitting.objective import Objective, Point, Quadratic
from odebayes.fitting.region import TrustRegion

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# Profiles start next to their solution, where damping only slows the flat directions.
_DAMPING = 1e-2
_MOST_STEPS = 200
# Without a kink, curvature times the squared nudge is under 0.1.
_KINK = 2.0
# With no bound, a profile is open if it stays low for this many decades.
_DECADES = 15


class Effort(NamedTuple):
    tolerance: float
    # Whether fresh sensitivities must agree that the minimum is reached.
    confirm: bool
    # For each parameter, a small part of its error with all the others known.
    nudge: Floats | None = None


class Node(NamedTuple):
    """The best fit with the quantity held at `position`."""

    position: float
    objective: float
    fit: LocalResult
    # The force that holds a prediction in place: the profile's slope.
    pull: float = 0.0


def refit(
    objective: Objective, x: Floats, free: Mask | None, near: LocalResult | None, effort: Effort
) -> LocalResult:
    """The optimiser cannot leave a kink of a Laplace or triangular density that it starts on, as
    each node does. A kink shows as a huge curvature, and the fit is repeated from beside it.
    """
    options: dict[str, Any] = {"free": free, "confirm": effort.confirm, "max_steps": _MOST_STEPS}
    fit = minimize(objective, x, near=near, tolerance=effort.tolerance, **options)
    if effort.nudge is None:
        return fit
    space, nudge = objective.problem.space, effort.nudge * (1 if free is None else free)
    for side in (1, -1):
        if not (np.diag(fit.hessian)[nudge > 0] * nudge[nudge > 0] ** 2 > _KINK).any():
            break
        beside = (fit.x + side * nudge).clip(space.lower, space.upper)
        again = minimize(objective, beside, near=fit, tolerance=effort.tolerance / 10, **options)
        jacobians, solves = fit.jacobians + again.jacobians, fit.solves + again.solves
        gain = fit.objective - again.objective
        fit = replace(again if gain > 0 else fit, jacobians=jacobians, solves=solves)
        if abs(gain) < effort.tolerance:
            break
    return fit


def nudge_at(problem: "Problem", x: Floats) -> Floats:
    """Of uneven sizes, so that no residual is left where it was."""
    space = problem.space
    fisher = np.diag(problem.linearized_at(x).fisher)
    widest = np.minimum(space.large_step(x) / 5, space.prior_spreads())
    return (1.5 + np.cos(2.0 * np.arange(len(x)))) / 8 / np.sqrt(np.nan_to_num(fisher) + widest**-2)


def tangent(objective: Objective, fit: LocalResult, moved: Floats, free: Mask) -> Floats:
    """`moved` with the free parameters where the quadratic model of `fit` would have them."""
    if not free.any():
        return moved
    shifted = Quadratic(fit.gradient + fit.hessian @ (moved - fit.x), fit.hessian)
    return TrustRegion(objective.problem.space, free, 2.0, _DAMPING).propose(moved, shifted, 0.0).x


def best_guess(objective: Objective, guesses: list[Floats]) -> Floats:
    space = objective.problem.space
    inside = [guess.clip(space.lower, space.upper) for guess in guesses]
    return inside[0] if len(inside) == 1 else min(inside, key=lambda x: objective.at(x).objective)


@np.errstate(all="ignore")
def secants(axis: "Axis", linear: Mask, behind: Node, last: Node, target: float) -> list[Floats]:
    """Along the straight line through two nodes, and along the power law for linear scales."""
    old, new = behind.fit.x, last.fit.x
    share = (target - last.position) / (last.position - behind.position)
    guesses = [new + share * (new - old)]
    proportional = linear & (old * new > 0)
    if proportional.any():
        if isinstance(axis, PredictionAxis) or proportional[axis.index]:
            share = np.log(target / last.position) / np.log(last.position / behind.position)
        guesses.append(
            np.where(proportional, new * (new / old) ** share, new + share * (new - old))
        )
    return [guess for guess in guesses if np.isfinite(guess).all()]


@dataclass(frozen=True)
class ParameterAxis:
    """Positions are on the estimation scale."""

    index: int

    def positions(self, points: Floats) -> Floats:
        return points[:, self.index]

    def limits(self, problem: "Problem", x: Floats) -> tuple[float, float]:
        space, index = problem.space, self.index
        far = space.large_step(x)[index] * (
            10.0**_DECADES if space.scales[index] == "lin" else _DECADES
        )
        bounds = np.array([space.lower[index], space.upper[index]])
        lower, upper = np.where(np.isinf(bounds), np.sign(bounds) * far, bounds)
        return lower, upper

    def unit(self, problem: "Problem", node: Node) -> float:
        """A large change of the position."""
        return problem.space.large_step(node.fit.x)[self.index]

    def size(self, problem: "Problem", node: Node) -> float:
        """What the accuracy of a position is measured against."""
        unit = self.unit(problem, node)
        linear = problem.space.scales[self.index] == "lin"
        return max(abs(node.position), 1e-6 * unit) if linear else unit

    def begin(self, objective: Objective, fit: LocalResult) -> tuple[Node, Floats]:
        """The node at a fit, and the position's gradient."""
        return Node(fit.x[self.index], fit.objective, fit), np.eye(len(fit.x))[self.index]

    def advance(
        self,
        objective: Objective,
        last: Node,
        guesses: list[Floats],
        target: float,
        width: float,
        effort: Effort,
    ) -> Node:
        free = np.arange(len(last.fit.x)) != self.index
        guesses = [tangent(objective, last.fit, np.where(free, last.fit.x, target), free), *guesses]
        start = best_guess(objective, [np.where(free, guess, target) for guess in guesses])
        fit = refit(objective, start, free, last.fit, effort)
        return Node(target, fit.objective, fit)

    def settle(self, objective: Objective, node: Node, width: float, effort: Effort) -> Node:
        free = np.arange(len(node.fit.x)) != self.index
        fit = refit(objective, node.fit.x, free, node.fit, effort)
        return Node(node.position, fit.objective, fit)


@dataclass(frozen=True, eq=False)
class PredictionAxis:
    """A row of `probe`, held by a spring.

    Wherever the spring and the data balance is a point of the profile, so the spring need not be
    stiff: a node lies near its target, not on it.
    """

    probe: "Problem"
    row: int
    # The length of the measured problem's own states, which the probe's follow.
    cut: int

    def positions(self, points: Floats) -> Floats:
        return self.probe.observe(points, self.probe.solve(points))[0][:, self.row]

    def limits(self, problem: "Problem", x: Floats) -> tuple[float, float]:
        far = (abs(self.positions(x[None])[0]) or 1.0) * 10.0**_DECADES
        return -far, far

    def unit(self, problem: "Problem", node: Node) -> float:
        return abs(node.position) or np.inf

    def size(self, problem: "Problem", node: Node) -> float:
        return self.unit(problem, node)

    def begin(self, objective: Objective, fit: LocalResult) -> tuple[Node, Floats]:
        states, slopes = self.probe.solve_with_sensitivities(fit.x)
        value = self.probe.observe(fit.x, states)[0][self.row]
        normal = self.probe.observation_jacobian(fit.x, states, slopes)[self.row]
        # The fit's sensitivities lack the probe's states, so the next node cannot borrow them.
        return Node(value, fit.objective, replace(fit, sensitivities=None)), normal

    def advance(
        self,
        objective: Objective,
        last: Node,
        guesses: list[Floats],
        target: float,
        width: float,
        effort: Effort,
    ) -> Node:
        held = self._held(objective, target, last.pull, width)
        return self._balance(held, best_guess(held, [last.fit.x, *guesses]), last.fit, effort)

    def settle(self, objective: Objective, node: Node, width: float, effort: Effort) -> Node:
        held = self._held(objective, node.position, node.pull, width)
        return self._balance(held, node.fit.x, node.fit, effort)

    def _held(self, objective: Objective, target: float, pull: float, width: float) -> "_Spring":
        """`width` is a distance over which the profile rises by at most about 1."""
        slack = width / 8
        # Anchored past the target by as much as the expected pull stretches the spring.
        anchor = target + np.clip(pull * slack**2, -slack, slack)
        both = _SideBySide(objective.problem, self.probe)
        return _Spring(
            cast("Problem", both), objective.use_prior, self.row, self.cut, anchor, slack
        )

    def _balance(self, held: "_Spring", x: Floats, near: LocalResult, effort: Effort) -> Node:
        fit = refit(held, x, None, near, effort)
        if fit.objective == np.inf:
            return Node(held.anchor, np.inf, fit)
        value = held.value(fit.x, fit.states)
        stretch = (held.anchor - value) / held.slack
        return Node(value, fit.objective - stretch**2 / 2, fit, stretch / held.slack)


type Axis = ParameterAxis | PredictionAxis


class _SideBySide:
    """A problem whose states are followed by a probe's, for the optimiser."""

    def __init__(self, problem: "Problem", probe: "Problem") -> None:
        self.problem, self.probe = problem, probe.following(problem.accuracy.rtol)
        self.dynamic = problem.dynamic | probe.dynamic

    def __getattr__(self, name: str) -> Any:
        return getattr(self.problem, name)

    def solve(self, x: Floats) -> Floats:
        return np.concatenate([self.problem.solve(x), self.probe.solve(x)])

    def sensitivities(self, x: Floats) -> Floats:
        return np.concatenate([self.problem.sensitivities(x), self.probe.sensitivities(x)])


@dataclass(frozen=True)
class _Spring(Objective):
    row: int = 0
    cut: int = 0
    anchor: float = 0.0
    slack: float = 1.0

    def value(self, x: Floats, states: Floats) -> float:
        return self._probe.observe(x, states[self.cut :])[0][self.row]

    def at(self, x: Floats, states: Floats | None = None) -> Point:
        states = self.problem.solve(x) if states is None else states
        point = super().at(x, states[: self.cut])
        total = point.objective + ((self.value(x, states) - self.anchor) / self.slack) ** 2 / 2
        return point._replace(states=states, objective=total if np.isfinite(total) else np.inf)

    def quadratic(self, point: Point, sensitivities: Floats | None = None) -> Quadratic:
        x, (own, probed) = point.x, np.split(point.states, [self.cut])
        if sensitivities is None:
            data_slopes, slopes = None, np.zeros((len(probed), len(x)))
        else:
            data_slopes, slopes = np.split(sensitivities, [self.cut])
        data = super().quadratic(point._replace(states=own), data_slopes)
        normal = self._probe.observation_jacobian(x, probed, slopes)[self.row] / self.slack
        stretch = (self.value(x, point.states) - self.anchor) / self.slack
        return Quadratic(data.gradient + stretch * normal, data.hessian + np.outer(normal, normal))

    @property
    def _probe(self) -> "Problem":
        return cast(_SideBySide, self.problem).probe
