"""CVODES through AMICI, with absolute tolerances that follow each state's own size."""

from collections.abc import Sequence

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.cache import compiled_library
from odebayes.model.dynamics import Dynamics
from odebayes.model.integrator import Accuracy, Course
from odebayes.model.library import Courses, Tolerances

# The absolute tolerance, as a share of the relative tolerance times the state's size.
_ABSOLUTE_SHARE = 1e-2
_MAX_STEPS = 100_000


class Cvodes:
    def __init__(self, dynamics: Dynamics, courses: Sequence[Course], level: int) -> None:
        self._level = level
        self._library = compiled_library(dynamics)
        ends = np.cumsum([0, *(len(course.times) for course in courses)], dtype=np.int64)
        # Kept here, since the record holds their addresses only.
        self._arrays = (
            ends,
            np.array([course.start for course in courses], dtype=float),
            np.concatenate([course.times for course in courses], dtype=float),
            np.array([course.needed for course in courses], dtype=bool),
            np.concatenate([course.relative for course in courses], dtype=bool),
        )
        self._courses = Courses(len(courses), *map(_address, self._arrays))
        self._outputs = int(ends[-1])
        self._horizon = max(1.0, *(course.horizon for course in courses))

    def solve(self, parameters: Floats, initial: Floats, accuracy: Accuracy) -> Floats:
        states = np.empty((len(initial), self._outputs, initial.shape[-1]))
        for point in range(len(states)):
            self._fill(states[point], _packed(parameters[point]), _packed(initial[point]), accuracy)
        return states

    def sensitivities(
        self,
        parameters: Floats,
        initial: Floats,
        parameter_tangents: Floats,
        initial_tangents: Floats,
        accuracy: Accuracy,
    ) -> tuple[Floats, Floats]:
        parameters, initial = _packed(parameters), _packed(initial)
        moves = _packed(parameter_tangents), _packed(initial_tangents)
        states = np.empty((self._outputs, initial.shape[-1]))
        tangents = np.zeros((*states.shape, initial_tangents.shape[-1]))
        # A plain solve finds the sizes at a small part of the cost, and more accurate states.
        sizes = self._fill(states, parameters, initial, accuracy, keep_sizes=False)
        if sizes is None or not self._library.sensitivities(
            self._courses,
            self._tolerances(*_sensitivity_rtols(accuracy)),
            accuracy.threads,
            *map(_address, (parameters, initial, sizes)),
            tangents.shape[-1],
            *map(_address, (*moves, tangents)),
        ):
            tangents.fill(np.nan)
        return states, tangents

    def _fill(
        self,
        states: Floats,
        parameters: Floats,
        initial: Floats,
        accuracy: Accuracy,
        keep_sizes: bool = True,
    ) -> Floats | None:
        """Solves one point into `states`. Returns the sizes found, or None if the solver fails."""
        assumed, sizes = accuracy.sizes.get(self._level), np.empty(initial.shape)
        if assumed is not None:
            assumed = _packed(assumed).reshape(sizes.shape)
        if not self._library.solve(
            self._courses,
            self._tolerances(accuracy.rtol),
            accuracy.threads,
            _address(parameters),
            _address(initial),
            None if assumed is None else _address(assumed),
            _address(sizes),
            _address(states),
        ):
            states.fill(np.nan)
            return None
        if accuracy.follows and keep_sizes:
            accuracy.sizes[self._level] = sizes
        return sizes

    def _tolerances(self, rtol: float, tangent_rtol: float = 0.0) -> Tolerances:
        # At steady state nothing may change noticeably over a hundred times the experiment.
        drift = max(1e-2 * rtol / self._horizon, 1e-13)
        return Tolerances(rtol, tangent_rtol, _ABSOLUTE_SHARE, drift, _MAX_STEPS)


def _sensitivity_rtols(accuracy: Accuracy) -> tuple[float, float]:
    """For the states and the tangents. A gradient needs fewer digits than a likelihood does."""
    if accuracy.sensitivity_rtols:
        return accuracy.sensitivity_rtols
    if accuracy.follows:
        rtol = min(300 * accuracy.rtol, 3e-6)
        return rtol, 100 * rtol
    rtol = min(10 * accuracy.rtol, 1e-6)
    return rtol, 30 * rtol


def _packed(values: Floats) -> Floats:
    return np.ascontiguousarray(values, dtype=float)


def _address(array: np.ndarray) -> int:
    return array.ctypes.data
