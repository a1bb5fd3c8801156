"""Whole profiles: branches from every optimum, checked against each other and repaired.

Any point that was ever evaluated bounds every profile from above. So each node of one profile,
and each start of the fit, is a witness against all the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.fitting.local import LocalResult
from odebayes.profiling.axes import Axis, ParameterAxis
from odebayes.profiling.curve import BETTER, FELL, Branch, Envelope
from odebayes.profiling.trips import Foothold, descend, hold, travel
from odebayes.profiling.walk import Departure, Landscape, standard_error
from odebayes.tasks import Runner, TaskFailure

_MOST_ADOPTIONS = 12
_MOST_ROUNDS = 12
# Optima whose objectives are this close may be one and the same; this many of them are followed.
_SAME_LEVEL, _MOST_ALIKE = 0.02, 3
# Interpolation between nodes may miss the profile by this much.
_SLACK = 0.1
# And a parabola by this much.
_SAFE = 0.5


@dataclass(frozen=True, eq=False)
class Survey:
    """`optima` are those within the threshold, best first."""

    optima: list[LocalResult]
    envelopes: list[Envelope]
    # The axes that lost a branch with its worker, or that witnesses still contradict.
    unsettled: set[int]
    jacobians: int
    solves: int


def survey(landscape: Landscape, points: Floats, starts: Floats, runner: Runner) -> Survey:
    """`starts` lie near optima. `points` are any others that fit well."""
    return _Surveyor(landscape, runner).run(points, starts)


class _Surveyor:
    def __init__(self, landscape: Landscape, runner: Runner) -> None:
        self.landscape, self.runner = landscape, runner
        self.objective = landscape.objective()
        self.optima: list[LocalResult] = []
        self.branches: list[list[Branch]] = []
        self.unsettled: set[int] = set()
        self.spent = np.zeros(2, dtype=int)
        self.witnesses = np.empty((0, len(landscape.problem.space)))
        self.testimony = np.empty(0)
        self.sightings = np.empty((0, len(landscape.axes)))

    @property
    def best(self) -> float:
        return self.optima[0].objective

    def run(self, points: Floats, starts: Floats) -> Survey:
        self._witness(points, np.array([self.objective.at(x).objective for x in points]))
        self._add_optima(self._distinct(starts))
        if not self.optima:
            raise OdeBayesError(
                f"{self.landscape.problem.name}: the model cannot be solved at the best fit. "
                "Fit the problem again."
            )
        adoptions = 0
        while not self._profile_all():
            adoptions += 1
            if adoptions == _MOST_ADOPTIONS:
                self.unsettled = set(range(len(self.branches)))
                self._adopt_no_more()
        envelopes = [self._known(axis) for axis in range(len(self.branches))]
        return Survey(self.optima, envelopes, self.unsettled, *self.spent.tolist())

    def _adopt_no_more(self) -> None:
        self.landscape = replace(self.landscape, pace=replace(self.landscape.pace, better=np.inf))

    def _profile_all(self) -> bool:
        """False if a better optimum was adopted, which voids the branches so far."""
        axes, problem, anchor = self.landscape.axes, self.landscape.problem, self.optima[0]
        self.branches = [[] for _ in axes]
        # Better optima mostly lie along parameters of the dynamics, so those go first.
        late = [isinstance(a, ParameterAxis) and not problem.dynamic[a.index] for a in axes]
        for turn in (False, True):
            chosen = [axis for axis in range(len(axes)) if late[axis] == turn]
            self._walk([d for axis in chosen for d in self._both_ways(axis, anchor)], "profiles")
            if self._is_beaten(anchor):
                return False
        followed, heard, dips = [anchor], set[tuple[int, int]](), set[bytes]()
        for _ in range(_MOST_ROUNDS):
            self._add_optima([x for x in self._dips() if _is_new(x.tobytes(), dips)])
            if self._is_beaten(anchor):
                return False
            if others := [o for o in self.optima if not any(o is f for f in followed)]:
                followed += others
                for optimum in others:
                    self._walk(self._from_optimum(optimum), "other optima")
            elif repairs := self._repairs(heard):
                self._walk(repairs, "repairs")
            else:
                return True
            if self._is_beaten(anchor):
                return False
        self.unsettled |= {axis for axis, _ in self._objections(heard)}
        return True

    def _is_beaten(self, anchor: LocalResult) -> bool:
        return self.best < anchor.objective - self.landscape.pace.better / 2

    def _known(self, axis: int) -> Envelope:
        return Envelope(tuple(self.branches[axis]), self.best)

    def _both_ways(self, axis: int, start: LocalResult) -> list[Departure]:
        return [Departure(axis, direction, start, self._known(axis)) for direction in (-1, 1)]

    def _walk(self, departures: Sequence[Departure], label: str) -> None:
        if not departures:
            return
        journeys = self.runner.map(travel, self.landscape, departures, label=label)
        walked: list[Branch] = []
        for departure, journey in zip(departures, journeys, strict=True):
            if isinstance(journey, TaskFailure):
                self.unsettled.add(departure.axis)
                continue
            for branch in journey.branches:
                self.spent += (branch.jacobians, branch.solves)
                cut = len(branch.positions) - (branch.ending == FELL)
                self.branches[departure.axis].append(branch.head(cut))
            walked += journey.branches
        if walked:
            points = np.concatenate([branch.points[1:] for branch in walked])
            self._witness(points, np.concatenate([branch.objectives[1:] for branch in walked]))
        better = [branch for branch in walked if branch.ending == BETTER]
        better.sort(key=lambda branch: branch.objectives[-1])
        self._add_optima([branch.points[-1] for branch in better[:4]])

    def _from_optimum(self, optimum: LocalResult) -> list[Departure]:
        """Walks where the optimum lies under the profile, and elsewhere only tests the ends."""
        departures = []
        for axis, quantity in enumerate(self.landscape.axes):
            known, position = self._known(axis), quantity.positions(optimum.x[None])
            if optimum.objective - self.best < known.rise(position)[0] - _SAME_LEVEL:
                departures += self._both_ways(axis, optimum)
                continue
            for piece in known.pieces(self.landscape.threshold):
                ends = ((-1, piece.lower, piece.below), (1, piece.upper, piece.above))
                for direction, end, branch in ends:
                    closed = end != branch.positions[-1] and not branch.walls
                    inside = piece.lower < position[0] < piece.upper
                    if closed and inside and self._may_reach(quantity, optimum, end):
                        # The way that the best branch took, from this optimum.
                        way = branch.points[np.abs(branch.positions - end).argmin()]
                        hint = optimum.x + way - branch.points[0]
                        departures.append(Departure(axis, direction, optimum, known, end, hint))
        return departures

    def _may_reach(self, axis: Axis, optimum: LocalResult, end: float) -> bool:
        """No, if the parabola that is right for the best optimum puts this one far too high."""
        rises = []
        for fit in (self.optima[0], optimum):
            node, normal = axis.begin(self.objective, fit)
            error = standard_error(self.landscape.problem, fit, normal)
            rises.append(((end - node.position) / error) ** 2 / 2 if error else np.inf)
        threshold = self.landscape.threshold
        if not 0.5 < rises[0] / threshold < 2:
            return True
        expected = optimum.objective - self.best + rises[1] * threshold / rises[0]
        return expected < threshold + _SAFE

    def _objections(self, heard: set[tuple[int, int]]) -> list[tuple[int, int]]:
        """For each axis, the new witness that lies furthest under its profile, if any does."""
        rises, threshold, found = self.testimony - self.best, self.landscape.threshold, []
        for axis in range(len(self.branches)):
            profile = self._known(axis).rise(self.sightings[:, axis])
            excess = np.minimum(profile, 2 * threshold) - rises
            under = (rises < threshold) & (excess > np.where(profile > threshold, 0.01, _SLACK))
            ranked = sorted(np.flatnonzero(under).tolist(), key=lambda witness: -excess[witness])
            found += [(axis, witness) for witness in ranked if (axis, witness) not in heard][:1]
        return found

    def _repairs(self, heard: set[tuple[int, int]]) -> list[Departure]:
        objections = self._objections(heard)
        heard.update(objections)
        footholds = [Foothold(axis, self.witnesses[witness]) for axis, witness in objections]
        starts = self._refit(hold, footholds)
        return [
            departure
            for (axis, _), start in zip(objections, starts, strict=True)
            if start
            for departure in self._both_ways(axis, start)
        ]

    def _dips(self) -> list[Floats]:
        """The lowest points of valleys in the profiles in which no known optimum lies."""
        found, optima = [], np.array([optimum.x for optimum in self.optima])
        for axis, quantity in enumerate(self.landscape.axes):
            if not self.branches[axis]:
                continue
            positions, rises, points = self._known(axis).nodes()
            taken = quantity.positions(optima)
            for node in range(1, len(rises) - 1):
                rims = np.flatnonzero(rises > rises[node] + _SAME_LEVEL)
                if not (len(rims) and rims[0] < node < rims[-1]):
                    continue
                low, high = rims[rims < node][-1], rims[rims > node][0]
                lowest = node == low + np.argmin(rises[low:high])
                if lowest and not ((taken > positions[low]) & (taken < positions[high])).any():
                    found.append(points[node])
        return found

    def _refit(self, task: Any, items: Sequence[Any]) -> list[LocalResult | None]:
        results = self.runner.map(task, self.landscape, items, label="optima") if items else []
        fits = [None if isinstance(r, TaskFailure) or r.objective == np.inf else r for r in results]
        self.spent += sum((np.array([fit.jacobians, fit.solves]) for fit in fits if fit), 0)
        return fits

    def _add_optima(self, starts: Sequence[Floats]) -> None:
        found = [fit for fit in self._refit(descend, starts) if fit]
        for fit in sorted(found, key=lambda fit: fit.objective):
            gain = self.best - fit.objective if self.optima else np.inf
            alike = [o.x for o in self.optima if abs(o.objective - fit.objective) < _SAME_LEVEL]
            if gain > self.landscape.pace.better / 2 or self._stands_apart(fit.x, alike):
                self.optima = sorted([*self.optima, fit], key=lambda fit: fit.objective)
        threshold = self.landscape.threshold
        self.optima = [fit for fit in self.optima if fit.objective < self.best + threshold]

    def _distinct(self, starts: Floats) -> list[Floats]:
        objectives = np.array([self.objective.at(x).objective for x in starts])
        kept: list[int] = []
        for start in np.argsort(objectives, kind="stable"):
            alike = [starts[k] for k in kept if objectives[start] - objectives[k] < _SAME_LEVEL]
            if objectives[start] < np.inf and self._stands_apart(starts[start], alike):
                kept.append(start)
        return list(starts[kept])

    def _stands_apart(self, x: Floats, alike: Sequence[Floats]) -> bool:
        """Whether a ridge parts `x` from each optimum of its level, as it does mirror images."""
        level = self.objective.at(x).objective + self.landscape.threshold
        return len(alike) < _MOST_ALIKE and all(
            self.objective.at((x + other) / 2).objective > level for other in alike
        )

    def _witness(self, points: Floats, objectives: Floats) -> None:
        if self.optima:
            low = objectives < self.best + self.landscape.threshold
            points, objectives = points[low], objectives[low]
        if len(points):
            seen = np.column_stack([axis.positions(points) for axis in self.landscape.axes])
            self.witnesses = np.concatenate([self.witnesses, points])
            self.testimony = np.concatenate([self.testimony, objectives])
            self.sightings = np.concatenate([self.sightings, seen])


def _is_new(key: bytes, seen: set[bytes]) -> bool:
    new = key not in seen
    seen.add(key)
    return new
