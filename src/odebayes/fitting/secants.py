"""Sensitivities that follow a descent by secant updates, and are solved again once they mislead."""

from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats
from odebayes.fitting.objective import Point

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# A step that gains less than this share of what it predicted is a poor one.
_FAIR_RATIO = 0.25
_MOST_REUSES = 15


class Sensitivities:
    """`values` is None where the descent moves no dynamic parameter."""

    def __init__(self, problem: "Problem", needed: bool, by_size: bool) -> None:
        """`by_size` lets small sensitivities change little in an update, and zeros stay zero."""
        self._problem, self._needed, self._by_size = problem, needed, by_size
        self.values: Floats | None = None
        self.last_solved: Floats | None = None
        self.solves = 0
        self.stale, self.fresh = needed, True
        # Steps on old sensitivities may cost about as much as solving for new ones.
        self._reuses = min(int(problem.jacobian_cost), _MOST_REUSES)
        self._age = self._poor = 0

    def solve(self, x: Floats) -> bool:
        """False if the solver fails."""
        solved, self.solves = self._problem.sensitivities(x), self.solves + 1
        if np.isnan(solved).any():
            return False
        self.values = self.last_solved = solved
        self.stale, self.fresh, self._age, self._poor = False, True, 0, 0
        return True

    def expire(self) -> None:
        self.stale = self._needed

    def borrow(self, values: Floats, x: Floats, states: Floats, to: Point) -> None:
        self.values, self.stale = values, False
        self.carry(x, states, to)

    def take_blame(self, ratio: float) -> bool:
        """Whether a step that gained `ratio` of its prediction may have been misled by them."""
        self._poor = self._poor + 1 if not self.fresh and not ratio >= _FAIR_RATIO else 0
        self.stale = self._poor > self._reuses // 6
        return self._poor > 0

    def carry(self, x: Floats, states: Floats, to: Point) -> None:
        """Follows a step that was taken."""
        if self.values is not None:
            updated, growth = self._updated(self.values, x, states, to)
            self.values, self.fresh, self._age = updated * growth[:, None], False, self._age + 1
            self.stale |= self._age > self._reuses

    def learn(self, point: Point, rejected: Point) -> None:
        """A step that was not taken gives a secant too."""
        if self.values is not None and rejected.objective < np.inf:
            self.values = self._updated(self.values, point.x, point.states, rejected)[0]

    @np.errstate(all="ignore")
    def _updated(self, old: Floats, x: Floats, states: Floats, to: Point) -> tuple[Floats, Floats]:
        """Broyden's update, and how each state grew.

        Most states are near power laws, so it works on their logarithms.
        """
        moved = (to.x - x) * self._problem.dynamic
        weights = moved / self._problem.space.large_step(x) ** 2
        if not weights.any():
            return old, np.ones(len(states))
        ratio = to.states / states
        steady = (ratio > 1e-3) & (ratio < 1e3)
        change = np.where(steady, states * np.log(ratio), to.states - states)
        shares = np.sqrt(np.abs(old)) * weights if self._by_size else weights
        misses = (change - old @ moved) / (shares @ moved)
        updated = old + shares * np.where(np.isfinite(misses), misses, 0.0)[:, None]
        return updated, np.where(steady, ratio, 1.0)
