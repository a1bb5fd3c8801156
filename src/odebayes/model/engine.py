"""Runs a compiled model in AMICI, with one solver for each set of tolerances."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.cache import compiled_module
from odebayes.model.dynamics import Dynamics, Sums
from odebayes.model.extensions import amici_core, new_setting
from odebayes.model.integrator import Accuracy, Adams, Course, loosened

core = amici_core()

# The absolute tolerance, as a share of the relative tolerance times the state's size.
ABSOLUTE_SHARE = 1e-2


class Engine:
    def __init__(
        self, dynamics: Dynamics, courses: Sequence[Course], sums: Sums | None = None
    ) -> None:
        self._model = compiled_module(dynamics, sums).get_model()
        self._model.set_steady_state_computation_mode(
            core.SteadyStateComputationMode.integrationOnly
        )
        self._model.set_steady_state_sensitivity_mode(
            core.SteadyStateSensitivityMode.integrationOnly
        )
        self._pointer = self._model.get()
        self._solvers: dict[tuple[float, float, bool, int], tuple[Any, Any]] = {}
        self._settles = any(course.times[-1] == np.inf for course in courses)
        self._horizon = max(1.0, *(course.horizon for course in courses))

    def setting(self, course: Course) -> Any:
        """What the caller fills with parameters and start values before each run."""
        setting = new_setting(self._pointer)
        setting.set_timepoints(course.times.tolist())
        setting.t_start = course.start
        setting.plist = [0]
        return setting

    def run(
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
            again = self._run_with(solver, [settings[i] for i in stiff], accuracy.threads)
            for i, result in zip(stiff, again, strict=True):
                results[i] = result
        return results

    def _run_with(self, solver: Any, settings: list[Any], threads: int) -> list[Any]:
        # AMICI's Python wrappers would cost as much as a small solve.
        if threads > 1 and len(settings) > 1:
            batch = core.ExpDataPtrVector(settings)
            return list(core.run_simulations(solver, batch, self._pointer, False, threads))
        return [core.run_simulation(solver, setting, self._pointer) for setting in settings]

    def _solver(
        self, rtol: float, tangent_rtol: float, adams: Adams | None, most_steps: int
    ) -> Any:
        if adams and not tangent_rtol:
            rtol = loosened(rtol, adams.slack)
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
        solver.set_absolute_tolerance(rtol * ABSOLUTE_SHARE)
        solver.set_max_steps(steps)
        solver.set_stability_limit_flag(False)
        if adams:
            solver.set_linear_multistep_method(core.LinearMultistepMethod.adams)
            solver.set_non_linear_solver_iteration(core.NonlinearSolverIteration.fixedpoint)
        # At steady state nothing may change noticeably over a hundred times the experiment.
        drift = max(1e-2 * rtol / self._horizon, 1e-13)
        solver.set_relative_tolerance_steady_state(drift)
        solver.set_absolute_tolerance_steady_state(drift * ABSOLUTE_SHARE)
        if tangent_rtol:
            solver.set_sensitivity_order(core.SensitivityOrder.first)
            solver.set_sensitivity_method(core.SensitivityMethod.forward)
            solver.set_internal_sensitivity_method(core.InternalSensitivityMethod.staggered)
            solver.set_relative_tolerance_fsa(tangent_rtol)
            solver.set_absolute_tolerance_fsa(tangent_rtol * ABSOLUTE_SHARE)
            solver.set_relative_tolerance_steady_state_sensi(10 * drift)
            solver.set_absolute_tolerance_steady_state_sensi(10 * drift)


def view(vector: Any) -> Floats:
    """A C++ vector's own memory, valid while the vector lives.

    SWIG reads a vector at 0.4 microseconds an element, a third of the time of a solve. In every
    standard library a vector begins with the pointers to its first element and past its last.
    """
    first, end = (ctypes.c_size_t * 2).from_address(int(vector.this))
    return np.frombuffer((ctypes.c_char * (end - first)).from_address(first))
