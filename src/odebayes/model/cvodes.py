"""CVODES through AMICI, with absolute tolerances that follow each state's own size."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.directions import Directions, directions
from odebayes.model.engine import ABSOLUTE_SHARE, Engine, view
from odebayes.model.integrator import Accuracy, Course
from odebayes.model.sizes import first_guess, power_of_two

# A course is solved again when a state proves this much smaller than its assumed size.
_SLACK = 64.0
_PASSES = 6
# Of its first guess. A state that dies out before the first output is followed no further down.
_LEAST_SHARE = 1e-24


class Cvodes:
    def __init__(self, engine: Engine, courses: Sequence[Course], level: int) -> None:
        self._engine, self._level = engine, level
        self._settings = {order: list(map(engine.setting, courses)) for order in (False, True)}
        self._needed = np.array([course.needed for course in courses])
        self._relative = np.concatenate([course.relative for course in courses])
        self._any_relative = bool(self._relative.any())
        self._ends = np.cumsum([0, *(len(course.times) for course in courses)])
        self._on_ratios = np.array([course.relative.any(axis=0) for course in courses])
        self._least_share = np.where(self._on_ratios, 0.0, _LEAST_SHARE)
        self._rows = [slice(*ends) for ends in pairwise(self._ends.tolist())]

    def solve(self, parameters: Floats, initial: Floats, accuracy: Accuracy) -> Floats:
        states = np.empty((len(parameters), self._ends[-1], initial.shape[-1]))
        for row in range(len(parameters)):
            states[row] = self._solve_point(parameters[row], initial[row], accuracy)
        return states

    def sensitivities(
        self,
        parameters: Floats,
        initial: Floats,
        parameter_tangents: Floats,
        initial_tangents: Floats,
        accuracy: Accuracy,
    ) -> tuple[Floats, Floats]:
        # A plain solve finds the sizes at a small part of the cost, and more accurate states.
        sized = accuracy.sizing()
        states = self.solve(parameters[None], initial[None], sized)[0]
        tangents = np.zeros((*states.shape, initial_tangents.shape[-1]))
        if np.isnan(states[0, 0]):
            return states, tangents + np.nan
        scales = sized.sizes[self._level]
        plans = self._aim(parameters, initial, parameter_tangents, initial_tangents, scales)
        settings = [self._settings[True][course] for course in plans]
        results = self._engine.run(settings, accuracy, *sensitivity_rtols(accuracy))
        for (course, plan), result in zip(plans.items(), results, strict=True):
            if result.status < 0:
                return states, tangents + np.nan
            raw = view(result.sx).reshape(-1, *plan.initial.shape) * scales[course]
            tangents[self._rows[course]] = raw.transpose(0, 2, 1) @ plan.combination
        return states, tangents

    def _aim(
        self,
        parameters: Floats,
        initial: Floats,
        parameter_tangents: Floats,
        initial_tangents: Floats,
        scales: Floats,
    ) -> dict[int, Directions]:
        """Fills the settings of the courses that the tangents move."""
        plans = dict(enumerate(map(directions, parameter_tangents, initial_tangents)))
        plans = {course: plan for course, plan in plans.items() if len(plan.parameters)}
        for course, plan in plans.items():
            setting, scale = self._settings[True][course], scales[course]
            setting.plist = plan.parameters.tolist()
            setting.free_parameters = [*(parameters[course] / plan.scales).tolist(), 1.0]
            setting.fixed_parameters = np.concatenate(
                [scale, self._needed[course] / scale, plan.scales]
            ).tolist()
            setting.x0 = (initial[course] / scale).tolist()
            setting.sx0 = (plan.initial * self._needed[course] / scale).ravel().tolist()
        return plans

    def _solve_point(
        self, parameters: Floats, initial: Floats, accuracy: Accuracy
    ) -> Floats | float:
        if not math.isfinite(initial.sum() + parameters.sum()):
            return np.nan
        own = accuracy.sizes.get(self._level)
        if own is None:
            own = first_guess(initial)
        scales = self._lifted(own, accuracy.floor)
        if accuracy.nudged:
            initial = initial + accuracy.rtol * ABSOLUTE_SHARE * (scales - own) * self._needed
        states = np.empty((self._ends[-1], initial.shape[-1]))
        pending: Sequence[int] = range(len(initial))
        retried: set[int] = set()
        for _ in range(_PASSES):
            failed = self._integrate(parameters, initial, scales, pending, states, accuracy)
            if retried.intersection(failed):
                return np.nan
            sizes = self._lifted(self._sizes(states, initial, scales), accuracy.floor)
            if not failed and not (sizes * _SLACK < scales).any():
                break
            sizes = np.maximum(sizes, self._least_share * first_guess(initial))
            if failed:
                # Sizes far from the truth, either way, can be what stopped the solver.
                retried.update(failed)
                sizes[failed] = (own if accuracy.floor else first_guess(initial) * 2.0**-10)[failed]
            too_coarse = (sizes * _SLACK < scales).any(axis=1)
            too_coarse[list(retried)] = False
            too_coarse[failed] = True
            if not too_coarse.any():
                break
            pending = np.flatnonzero(too_coarse).tolist()
            scales = np.where(too_coarse[:, None], power_of_two(sizes), scales)
        else:
            if failed:
                return np.nan
        if accuracy.follows:
            accuracy.sizes[self._level] = power_of_two(sizes)
        return states

    def _integrate(
        self,
        parameters: Floats,
        initial: Floats,
        scales: Floats,
        courses: Sequence[int],
        states: Floats,
        accuracy: Accuracy,
    ) -> list[int]:
        """Fills the rows of `courses` in `states`, and returns those that failed."""
        free, start = parameters.tolist(), (initial / scales).tolist()
        # An inverse scale of zero freezes a state that nothing needs.
        fixed = np.concatenate([scales, self._needed / scales], axis=1).tolist()
        settings, unit_scales = self._settings[False], [1.0] * parameters.shape[1]
        alike: dict[float, list[int]] = {}
        for course in courses:
            setting = settings[course]
            setting.free_parameters = [*free[course], 1.0]
            setting.fixed_parameters = fixed[course] + unit_scales
            setting.x0 = start[course]
            alike.setdefault(accuracy.rtol_of(self._level, course), []).append(course)
        failed = []
        for rtol, members in alike.items():
            results = self._engine.run([settings[course] for course in members], accuracy, rtol)
            for course, result in zip(members, results, strict=True):
                scaled = view(result.x).reshape(-1, initial.shape[1])
                np.multiply(scaled, scales[course], out=states[self._rows[course]])
                if result.status < 0:
                    failed.append(course)
        return failed

    def _sizes(self, states: Floats, initial: Floats, assumed: Floats) -> Floats:
        """Each state's peak in each course, or less where its small values matter."""
        magnitudes = np.abs(states)
        sizes = np.fmax(np.fmax.reduceat(magnitudes, self._ends[:-1]), np.abs(initial))
        if self._any_relative:
            lows = np.where(self._relative & (magnitudes > 0), magnitudes, np.inf)
            sizes = np.minimum(sizes, np.minimum.reduceat(lows, self._ends[:-1]))
        return np.where(self._needed & (sizes > 1e-150), sizes, assumed)

    def _lifted(self, sizes: Floats, floor: float) -> Floats:
        if not floor:
            return sizes
        largest = power_of_two((sizes * self._needed).max(axis=1, keepdims=True))
        return np.where(self._on_ratios, sizes, np.maximum(sizes, floor * largest))


def sensitivity_rtols(accuracy: Accuracy) -> tuple[float, float]:
    """For the states and the tangents. A gradient needs fewer digits than a likelihood does."""
    if accuracy.sensitivity_rtols:
        return accuracy.sensitivity_rtols
    if accuracy.follows:
        rtol = min(300 * accuracy.rtol, 3e-6)
        return rtol, 100 * rtol
    rtol = min(10 * accuracy.rtol, 1e-6)
    return rtol, 30 * rtol
