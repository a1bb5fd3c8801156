"""CVODES through AMICI, with absolute tolerances that follow each state's own size."""

import ctypes
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.cache import compiled_module
from odebayes.model.directions import Directions, directions
from odebayes.model.dynamics import Dynamics, Sums
from odebayes.model.extensions import amici_core, new_setting
from odebayes.model.integrator import MOST_STEPS, Accuracy, Adams, Course
from odebayes.model.sizes import first_guess, power_of_two

core = amici_core()

# The absolute tolerance, as a share of the relative tolerance times the state's size.
_ABSOLUTE_SHARE = 1e-2
# A course is solved again when a state proves this much smaller than its assumed size.
_SLACK = 64.0
_PASSES = 6
# Of its first guess. A state that dies out before the first output is followed no further down.
_LEAST_SHARE = 1e-24


class Cvodes:
    def __init__(
        self, dynamics: Dynamics, courses: Sequence[Course], level: int, sums: Sums | None = None
    ) -> None:
        self._level = level
        self._model = compiled_module(dynamics, sums).get_model()
        self._model.set_steady_state_computation_mode(
            core.SteadyStateComputationMode.integrationOnly
        )
        self._model.set_steady_state_sensitivity_mode(
            core.SteadyStateSensitivityMode.integrationOnly
        )
        self._pointer = self._model.get()
        self._solvers: dict[tuple[float, float, bool, int], tuple[Any, Any]] = {}
        self._settings = {order: [self._setting(c) for c in courses] for order in (False, True)}
        self._needed = np.array([course.needed for course in courses])
        self._relative = np.concatenate([course.relative for course in courses])
        self._any_relative = bool(self._relative.any())
        self._ends = np.cumsum([0, *(len(course.times) for course in courses)])
        self._on_ratios = np.array([course.relative.any(axis=0) for course in courses])
        self._least_share = np.where(self._on_ratios, 0.0, _LEAST_SHARE)
        self._rows = [slice(*ends) for ends in pairwise(self._ends.tolist())]
        self._settles = any(course.times[-1] == np.inf for course in courses)
        self._horizon = max(1.0, *(course.horizon for course in courses))
        self._unit_scales = [1.0] * len(dynamics.parameters)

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
        results = self._run(settings, accuracy, *sensitivity_rtols(accuracy))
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
        scales = accuracy.sizes.get(self._level)
        if scales is None:
            scales = first_guess(initial)
        if accuracy.floor:
            own, scales = scales, self._lifted(scales, accuracy.floor)
            if accuracy.nudged:
                initial = initial + accuracy.rtol * _ABSOLUTE_SHARE * (scales - own) * self._needed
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
                sizes[failed] = first_guess(initial[failed]) * 2.0**-10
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
        settings = [self._settings[False][course] for course in courses]
        for course, setting in zip(courses, settings, strict=True):
            setting.free_parameters = [*free[course], 1.0]
            setting.fixed_parameters = fixed[course] + self._unit_scales
            setting.x0 = start[course]
        failed = []
        for course, result in zip(
            courses, self._run(settings, accuracy, accuracy.rtol), strict=True
        ):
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

    def _run(
        self, settings: list[Any], accuracy: Accuracy, rtol: float, tangent_rtol: float = 0.0
    ) -> list[Any]:
        """With sensitivities if they have a tolerance. Only BDF can reach a steady state."""
        adams = None if self._settles else accuracy.adams
        solver = self._solver(rtol, tangent_rtol, adams, accuracy.most_steps)
        results = self._run_with(solver, settings, accuracy.threads)
        if accuracy.steps is not None:
            accuracy.steps += [np.inf if r.status < 0 else r.numsteps.back() for r in results]
        if adams and (stiff := [i for i, result in enumerate(results) if result.status < 0]):
            solver = self._solver(rtol, tangent_rtol, None, accuracy.most_steps)
            again = [settings[i] for i in stiff]
            for i, result in zip(
                stiff, self._run_with(solver, again, accuracy.threads), strict=True
            ):
                results[i] = result
        return results

    def _run_with(self, solver: Any, settings: list[Any], threads: int) -> list[Any]:
        # AMICI's Python wrappers would cost as much as a small solve.
        if threads > 1 and len(settings) > 1:
            batch = core.ExpDataPtrVector(settings)
            return list(core.run_simulations(solver, batch, self._pointer, False, threads))
        return [core.run_simulation(solver, setting, self._pointer) for setting in settings]

    def _setting(self, course: Course) -> Any:
        setting = new_setting(self._pointer)
        setting.set_timepoints(course.times.tolist())
        setting.t_start = course.start
        setting.plist = [0]
        return setting

    def _solver(
        self, rtol: float, tangent_rtol: float, adams: Adams | None, most_steps: int = MOST_STEPS
    ) -> Any:
        if adams and not tangent_rtol:
            rtol *= adams.slack
        key = rtol, tangent_rtol, bool(adams), adams.most_steps if adams else most_steps
        if key not in self._solvers:
            # The first owns the solver that the second points to.
            owner = self._model.create_solver()
            self._configure(owner, *key)
            self._solvers[key] = owner, owner.get()
        return self._solvers[key][1]

    def _configure(
        self, solver: Any, rtol: float, tangent_rtol: float, adams: bool, steps: int
    ) -> None:
        solver.set_relative_tolerance(rtol)
        solver.set_absolute_tolerance(rtol * _ABSOLUTE_SHARE)
        solver.set_max_steps(steps)
        solver.set_stability_limit_flag(False)
        if adams:
            solver.set_linear_multistep_method(core.LinearMultistepMethod.adams)
            solver.set_non_linear_solver_iteration(core.NonlinearSolverIteration.fixedpoint)
        # At steady state nothing may change noticeably over a hundred times the experiment.
        drift = max(1e-2 * rtol / self._horizon, 1e-13)
        solver.set_relative_tolerance_steady_state(drift)
        solver.set_absolute_tolerance_steady_state(drift * _ABSOLUTE_SHARE)
        if tangent_rtol:
            solver.set_sensitivity_order(core.SensitivityOrder.first)
            solver.set_sensitivity_method(core.SensitivityMethod.forward)
            solver.set_internal_sensitivity_method(core.InternalSensitivityMethod.staggered)
            solver.set_relative_tolerance_fsa(tangent_rtol)
            solver.set_absolute_tolerance_fsa(tangent_rtol * _ABSOLUTE_SHARE)
            solver.set_relative_tolerance_steady_state_sensi(10 * drift)
            solver.set_absolute_tolerance_steady_state_sensi(10 * drift)


def sensitivity_rtols(accuracy: Accuracy) -> tuple[float, float]:
    """For the states and the tangents. A gradient needs fewer digits than a likelihood does."""
    if accuracy.sensitivity_rtols:
        return accuracy.sensitivity_rtols
    if accuracy.follows:
        rtol = min(300 * accuracy.rtol, 3e-6)
        return rtol, 100 * rtol
    rtol = min(10 * accuracy.rtol, 1e-6)
    return rtol, 30 * rtol


def view(vector: Any) -> Floats:
    """A C++ vector's own memory, valid while the vector lives.

    SWIG reads a vector at 0.4 microseconds an element, a third of the time of a solve. In every
    standard library a vector begins with the pointers to its first element and past its last.
    """
    first, end = (ctypes.c_size_t * 2).from_address(int(vector.this))
    return np.frombuffer((ctypes.c_char * (end - first)).from_address(first))
