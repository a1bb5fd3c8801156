"""The gradient of one weighted sum of the outputs, from a solve backward in time.

AMICI's adjoint starts from observables, in a time that grows as the cube of their number. So the
weights are factorised: a few sums of states are observed, and each has a weight at each time.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.cvodes import Cvodes, sensitivity_rtols
from odebayes.model.dynamics import Dynamics, Sums
from odebayes.model.engine import Engine, core, view
from odebayes.model.integrator import Accuracy, Course

_NEGLIGIBLE = 1e-12
# Sums times their states. More would take too long to compile.
_MOST_COEFFICIENTS = 8192
# Of a state, in units of its size. One that is measured on a log scale can grow by far more, and
# its weights and adjoint then fall below every absolute tolerance.
_MOST_GROWTH = 100

# The parameters, the start values and their tangents, as `Integrator.sensitivities` takes them.
type Inputs = tuple[Floats, Floats, Floats, Floats]


class _Factors(NamedTuple):
    """A course's weights are `unit * by_time @ by_state`."""

    unit: float
    by_time: Floats
    by_state: Floats


class Adjoint:
    """For one level of courses that `allows_adjoint`. Only the `weighed` states have weights."""

    def __init__(self, dynamics: Dynamics, courses: Sequence[Course], weighed: list[int]) -> None:
        self._dynamics, self._courses, self._weighed = dynamics, courses, weighed
        self._solvers: dict[int, _Backward] = {}

    def pullback(
        self, inputs: Inputs, outputs: Floats, weights: Floats, accuracy: Accuracy
    ) -> Floats | float:
        """(d,): the outputs' tangents, summed with `weights` (outputs, states). NaN if it fails.

        `accuracy` has the states' sizes at this point.
        """
        lengths = [len(course.times) for course in self._courses]
        sizes = accuracy.sizes[0].repeat(lengths, axis=0)
        if not np.isfinite(weights).all() or (np.abs(outputs) > _MOST_GROWTH * sizes).any():
            return np.nan
        parts = np.split((weights * sizes)[:, self._weighed], np.cumsum(lengths[:-1]))
        factors = list(map(_factorized, parts))
        # Each count is a build of its own.
        count = max(4, 1 << (max(len(f.by_state) for f in factors) - 1).bit_length())
        if count * len(self._weighed) > _MOST_COEFFICIENTS:
            return np.nan
        if count not in self._solvers:
            engine = _BackwardEngine(
                self._dynamics, self._courses, Sums(count, tuple(self._weighed))
            )
            self._solvers[count] = _Backward(engine, self._courses, 0)
        padded = [_padded(one, count) for one in factors]
        return self._solvers[count].pullback(inputs, padded, accuracy)


class _Backward(Cvodes):
    def pullback(self, inputs: Inputs, factors: list[_Factors], accuracy: Accuracy) -> Floats:
        plans = self._aim(*inputs, accuracy.sizes[0])
        settings = [self._settings[True][course] for course in plans]
        for course, setting in zip(plans, settings, strict=True):
            coefficients = factors[course].by_state.ravel().tolist()
            setting.fixed_parameters = [*setting.fixed_parameters, *coefficients]
            setting.set_measurements(factors[course].by_time.ravel().tolist())
        bdf = Accuracy(accuracy.rtol, threads=accuracy.threads)
        results = self._engine.run(settings, bdf, *sensitivity_rtols(accuracy))
        total = np.zeros(inputs[-1].shape[-1])
        for (course, plan), result in zip(plans.items(), results, strict=True):
            if result.status < 0:
                return total + np.nan
            total -= factors[course].unit * view(result.sllh) @ plan.combination
        return total


class _BackwardEngine(Engine):
    def _configure(
        self, solver: Any, rtol: float, tangent_rtol: float, adams: bool, steps: int
    ) -> None:
        super()._configure(solver, rtol, tangent_rtol, adams, steps)
        solver.set_sensitivity_method(core.SensitivityMethod.adjoint)
        solver.set_return_data_reporting_mode(core.RDataReporting.likelihood)
        # The backward solve restarts at every output, and needs the states' tighter tolerance.
        solver.set_relative_tolerance_b(rtol)
        solver.set_absolute_tolerance_b(rtol)
        solver.set_relative_tolerance_quadratures(rtol)
        solver.set_absolute_tolerance_quadratures(rtol)


def _factorized(weights: Floats) -> _Factors:
    unit = float(np.abs(weights).max()) or 1.0
    left, values, right = np.linalg.svd(weights / unit, full_matrices=False)
    kept = values > _NEGLIGIBLE
    return _Factors(unit, left[:, kept] * values[kept], right[kept])


def _padded(factors: _Factors, count: int) -> _Factors:
    spare = (0, count - len(factors.by_state))
    by_time = np.pad(factors.by_time, ((0, 0), spare))
    return _Factors(factors.unit, by_time, np.pad(factors.by_state, (spare, (0, 0))))
