"""Solves linear models without an ODE solver or a compiler."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from odebayes.arrays import Floats, Indices, stacked
from odebayes.model import exponential
from odebayes.model.affine import AffineForm
from odebayes.model.integrator import Accuracy, Course

# f(x + ih) = f(x) + ih f'(x), with no difference that could cancel.
_COMPLEX_STEP = 2.0**-60
# Numbers in the working arrays of one pass, so that they stay in the processor's cache.
_PASS_CELLS = 150_000


class Exact:
    def __init__(self, form: AffineForm, courses: Sequence[Course]) -> None:
        self._form = form
        ends = np.cumsum([0, *(len(course.times) for course in courses)])
        self._outputs = int(ends[-1])
        alike: dict[tuple[bytes, bool], list[int]] = {}
        for index, course in enumerate(courses):
            key = (course.needed.tobytes(), bool(np.isinf(course.times).any()))
            alike.setdefault(key, []).append(index)
        self._bundles = [_Bundle(form, courses, members, ends) for members in alike.values()]

    @staticmethod
    def stacked(parts: Sequence["Exact"], owners: Indices) -> "Exact":
        """Solves each point at the times of its owner. See `Problem.stacked`."""
        twin, bundles = copy(parts[0]), zip(*(part._bundles for part in parts), strict=True)
        twin._bundles = [stacked(alike, owners, "_times") for alike in bundles]
        return twin

    @np.errstate(all="ignore")
    def solve(self, parameters: Floats, initial: Floats, accuracy: Accuracy) -> Floats:
        count, courses, width = parameters.shape
        terms = self._form.terms(parameters.reshape(count * courses, width))
        return self._states(
            terms.reshape(count, courses, terms.shape[1]), initial, _rounding(accuracy)
        )

    @np.errstate(all="ignore")
    def sensitivities(
        self,
        parameters: Floats,
        initial: Floats,
        parameter_tangents: Floats,
        initial_tangents: Floats,
        accuracy: Accuracy,
    ) -> tuple[Floats, Floats]:
        def stepped(values: Floats, tangents: Floats) -> Floats:
            return values + tangents.transpose(2, 0, 1) * (_COMPLEX_STEP * 1j)

        terms = self._form.terms(parameters)
        moved = self._states(
            stepped(terms, self._form.term_tangents(parameters, parameter_tangents)),
            stepped(initial, initial_tangents),
            # A gradient needs fewer digits than a likelihood does.
            min(100 * _rounding(accuracy), exponential.FAIL_ERROR),
        )
        tangents = np.where(np.isnan(moved), np.nan, moved.imag / _COMPLEX_STEP)
        states = self._states(terms[None], initial[None], _rounding(accuracy))
        return states[0], tangents.transpose(1, 2, 0)

    def _states(self, terms: Floats, initial: Floats, rounding: float) -> Floats:
        states = np.zeros((len(initial), self._outputs, initial.shape[-1]), terms.dtype)
        for bundle in self._bundles:
            for first in range(0, len(initial), bundle.points):
                part = slice(first, first + bundle.points)
                bundle.fill(states[part], terms[part], initial[part], part, rounding)
        failed = ~np.isfinite(states.sum(axis=(1, 2)))
        states[failed] = np.nan
        return states


class _Bundle:
    """Courses that need the same states, solved as one stack with their times padded."""

    def __init__(
        self, form: AffineForm, courses: Sequence[Course], members: list[int], ends: Indices
    ) -> None:
        self._members = np.array(members)
        self._states = states = np.flatnonzero(courses[members[0]].needed)
        elapsed = [courses[index].times - courses[index].start for index in members]
        longest = max(map(len, elapsed))
        # Padding goes in front, which leaves a steady state in the last place.
        self._times = np.array([np.pad(times, (longest - len(times), 0)) for times in elapsed])
        self._settles = bool(np.isinf(self._times).any())

        # A term that acts elsewhere may be undefined here, and would spoil a sum even at weight 0.
        part = form.weights[:, states][:, :, [*states, -1]]
        self._terms = np.flatnonzero(part.any(axis=(1, 2)))
        rates, inputs = part[self._terms, :, :-1], part[self._terms, :, -1]
        self._fed = bool(inputs.any())
        diagonal = rates.diagonal(axis1=1, axis2=2)
        self._uncoupled = np.count_nonzero(rates) == np.count_nonzero(diagonal)
        self._diagonal = np.concatenate([diagonal, inputs], axis=1)
        # An input is the rate from one more state, which stays at 1.
        size = len(states) + self._fed
        weights = np.zeros((len(rates), size, size))
        weights[:, -1, : len(states)] = inputs
        weights[:, : len(states), : len(states)] = rates.transpose(0, 2, 1)
        self._weights = weights.reshape(len(rates), size * size)

        cells = longest * size if self._uncoupled else (size + 18) * (longest + size * size)
        self.points = max(1, _PASS_CELLS // max(1, cells * len(members)))
        rows = np.concatenate([np.arange(ends[index], ends[index + 1]) for index in members])
        self._targets = (rows[:, None] * form.weights.shape[1] + states).ravel()
        real = np.arange(longest)[::-1] < np.array([[len(times)] for times in elapsed])
        self._real = slice(None) if real.all() else np.repeat(real.ravel(), len(states))

    def fill(
        self, outputs: Floats, terms: Floats, initial: Floats, rows: slice, rounding: float
    ) -> None:
        count, stack = len(outputs), len(outputs) * len(self._members)
        terms = terms.take(self._members, axis=1).take(self._terms, axis=2)
        terms = terms.reshape(stack, len(self._terms))
        initial = initial[:, self._members[:, None], self._states].reshape(stack, -1)
        times = self._times[None].repeat(count, 0) if self._times.ndim == 2 else self._times[rows]
        times = np.ascontiguousarray(times).reshape(stack, -1)
        if self._settles:
            limit = exponential.settle(terms, self._weights, self._with_input(initial), rounding)
            before = self._evolve(terms, initial, times[:, :-1], rounding)
            states = np.concatenate([before, limit[:, None, : len(self._states)]], axis=1)
        else:
            states = self._evolve(terms, initial, times, rounding)
        outputs.reshape(count, -1)[:, self._targets] = states.reshape(count, -1)[:, self._real]

    def _evolve(self, terms: Floats, initial: Floats, times: Floats, rounding: float) -> Floats:
        size = len(self._states)
        if not times.size:
            return np.empty((len(times), 0, size))
        if not self._uncoupled:
            full = exponential.propagate(
                terms, self._weights, self._with_input(initial), times, rounding
            )
            return full[..., :size]
        both, times = terms[:, None] @ self._diagonal, times[..., None]
        exponents = both[..., :size] * times
        states = initial[:, None] * np.exp(exponents)
        if self._fed:
            states += both[..., size:] * times * _mean_growth(exponents)
        return states

    def _with_input(self, initial: Floats) -> Floats:
        return np.hstack([initial, np.ones((len(initial), 1))]) if self._fed else initial


def _rounding(accuracy: Accuracy) -> float:
    """The relative error that is allowed. Only an optimiser's search asks for less than usual."""
    asked = accuracy.rtol if accuracy.follows else 0.0
    return min(max(asked, exponential.ROUNDING), exponential.FAIL_ERROR)


def _mean_growth(z: Floats) -> Floats:
    """(exp(z) - 1) / z. Near zero the quotient would lose the digits of a complex step."""
    result = np.expm1(z) / z
    small = np.abs(z.real) < 1e-4
    z = z[small]
    result[small] = 1 + z * (1 / 2 + z * (1 / 6 + z / 24))
    return result
