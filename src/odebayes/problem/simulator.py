"""Runs a plan: from parameter values to the states that the measurements read."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.importing import late_import
from odebayes.model.exact import Exact
from odebayes.model.integrator import Accuracy, Course, Integrator
from odebayes.model.solvers import adjoint_pays, allows_adjoint, integrator_for, solves_exactly
from odebayes.problem.formulas import Formulas, FormulasBuilder
from odebayes.problem.plan import Plan, Reading, Segment


class Simulator:
    def __init__(self, plan: Plan, solver: str) -> None:
        self._plan = plan
        self._width = len(plan.system.states)
        self._parameter_count = len(plan.dynamics.parameters)
        segments = [segment for level in plan.levels for segment in level]
        sizes = [len(segment.needed) for segment in segments]
        self.exact = solves_exactly(plan.dynamics, solver, max(sizes, default=0))
        spans = (time - s.start for s in segments for time in s.times if s.start < time < np.inf)
        self._horizon = max(spans, default=1.0)
        self._times = {segment: self._output_times(segment) for segment in segments}
        # All levels' outputs form one table, with a row for each time of each segment.
        ends = np.cumsum([0, *map(len, self._times.values())])
        self._first_row = dict(zip(self._times, ends.tolist(), strict=False))
        self._relative = np.zeros((ends[-1], self._width), dtype=bool)
        read = np.zeros(self._relative.size, dtype=bool)
        for reading in plan.readings:
            for cells in self._cells(reading).values():
                read[cells] = True
                if reading.relative:
                    self._relative.ravel()[cells] = True
        self._read = np.flatnonzero(read)
        self.size = len(self._read)
        reaching = [plan.reaching(segment) for segment in self._times]
        self.dynamic = np.array(sorted(set().union(*reaching)), dtype=np.intp)
        self._solver = "exact" if self.exact else "cvodes"
        # Microseconds for each point of a batch.
        self.cost = sum(
            1 + 0.15 * size**2 if self.exact else 60.0 + 12 * self._width for size in sizes
        )
        self.directions = float(np.mean([len(found) for found in reaching] or [0]))

    def positions(self, reading: Reading) -> dict[object, Indices]:
        """Where, in the result of `solve`, each of a reading's states is at each of its times."""
        return {s: self._read.searchsorted(cells) for s, cells in self._cells(reading).items()}

    @cached_property
    def dependents(self) -> list[list[Indices]]:
        """For each level and course, the measurements that its errors can reach."""
        rows: dict[Segment, list[int]] = {segment: [] for segment in self._times}
        for reading in self._plan.readings:
            for segment in takewhile(rows.__contains__, reading.segments()):
                rows[segment] += reading.rows.tolist()
        return [[np.array(rows[s], dtype=np.intp) for s in level] for level in self._plan.levels]

    @property
    def layout(self) -> Hashable:
        """Equal for simulators that differ only in their times and other numbers."""
        courses = [
            (s.level, *sorted(s.needed), np.isinf(t).tobytes()) for s, t in self._times.items()
        ]
        inputs = [formulas.layout for formulas in self._inputs]
        return self._plan.dynamics.digest, self._read.tobytes(), *courses, *inputs

    @staticmethod
    def stacked(parts: Sequence["Simulator"], owners: Indices) -> "Simulator":
        """See `Problem.stacked`."""
        twin = copy(parts[0])
        inputs = zip(*(part._inputs for part in parts), strict=True)
        integrators: Any = zip(*(part.integrators for part in parts), strict=True)
        twin._inputs = [Formulas.stacked(level, owners) for level in inputs]
        twin.integrators = [Exact.stacked(level, owners) for level in integrators]
        return twin

    def solve(self, values: Floats, accuracy: Accuracy) -> Floats:
        """(n, d) linear parameter values give (n, size) states, NaN where the solver fails."""
        table = np.empty((len(values), 0))
        if not len(values):
            return np.empty((0, self.size))
        for inputs, integrator in zip(self._inputs, self.integrators, strict=True):
            both = inputs(values, table).reshape(
                len(values), -1, self._parameter_count + self._width
            )
            states = integrator.solve(*self._split(both, 2), accuracy).reshape(len(values), -1)
            table = np.concatenate([table, states], axis=1) if table.size else states
        return table.take(self._read, axis=1)

    def sensitivities(
        self, values: Floats, steps: Floats, accuracy: Accuracy
    ) -> tuple[Floats, Floats]:
        """The states, and (size, dynamic) how they change as each value changes by its step."""
        count = len(self.dynamic)
        table, tangents = np.empty(0), np.empty((0, count))
        for level, integrator in enumerate(self.integrators):
            inputs = self._moving_inputs(level, values, steps, table, tangents)
            states, slopes = integrator.sensitivities(*inputs, accuracy)
            table = np.concatenate([table, states.ravel()])
            slopes = slopes.reshape(states.size, count)
            tangents = np.concatenate([tangents, slopes]) if len(tangents) else slopes
        return table[self._read], tangents[self._read]

    def pullback(
        self, values: Floats, steps: Floats, states: Floats, weights: Floats, accuracy: Accuracy
    ) -> Floats | float:
        """`weights` times the tangents of `sensitivities`. See `Adjoint.pullback`."""
        tables = np.zeros((2, self._relative.size))
        tables[:, self._read] = states, weights
        nothing = np.empty(0), np.empty((0, len(self.dynamic)))
        inputs = self._moving_inputs(0, values, steps, *nothing)
        return self._adjoint.pullback(inputs, *tables.reshape(2, -1, self._width), accuracy)

    def suits_adjoint(self, values: Floats, accuracy: Accuracy) -> bool:
        """For gradients at points like `values`."""
        if self.exact or len(self._plan.levels) != 1:
            return False
        segments, dynamics = self._plan.levels[0], self._plan.dynamics
        courses = list(map(self._course, segments))
        moving = {
            parameter
            for segment in segments
            for parameter, value in zip(dynamics.parameters, segment.parameters, strict=True)
            if value.free_symbols
        }

        def count_steps() -> float:
            steps: list[float] = []
            self.solve(values[None], replace(accuracy, steps=steps))
            return sum(steps)

        possible = allows_adjoint(dynamics, courses, moving)
        return possible and adjoint_pays(courses, self.directions, count_steps)

    @cached_property
    def _adjoint(self) -> Any:
        courses = list(map(self._course, self._plan.levels[0]))
        read = np.unique(self._read % self._width).tolist()
        return late_import("odebayes.model.adjoint").Adjoint(self._plan.dynamics, courses, read)

    @cached_property
    def integrators(self) -> list[Integrator]:
        """Built on first use, since that may compile the model."""
        return [
            integrator_for(self._plan.dynamics, list(map(self._course, level)), depth, self._solver)
            for depth, level in enumerate(self._plan.levels)
        ]

    @cached_property
    def _inputs(self) -> list[Formulas]:
        """For each level, its segments' parameters and start values."""
        plan, result = self._plan, []
        stride = self._parameter_count + self._width
        for level in plan.levels:
            builder = FormulasBuilder(len(plan.estimates) + self._first_row[level[0]] * self._width)
            for place, segment in enumerate(level):
                positions: dict = dict(plan.estimates)
                if segment.parent in self._times:
                    first = (
                        len(plan.estimates)
                        + self._row(segment.parent, segment.handover) * self._width
                    )
                    positions |= {state: first + i for i, state in enumerate(plan.system.states)}
                for slot, formula in enumerate((*segment.parameters, *segment.initial)):
                    # An unneeded state may carry over from a parent that is never solved.
                    if formula != 0 and formula.free_symbols <= positions.keys():
                        builder.add(place * stride + slot, formula, positions)
            result.append(builder.build(len(level) * stride))
        return result

    @cached_property
    def _acting(self) -> list[Floats]:
        """For each level, 1 for the inputs that need sensitivities."""
        masks = []
        for level in self._plan.levels:
            masks.append(mask := np.zeros((len(level), self._parameter_count + self._width)))
            for row, segment in zip(mask, level, strict=True):
                row[[*segment.acting, *(self._parameter_count + i for i in segment.needed)]] = 1
        return masks

    def _moving_inputs(
        self, level: int, values: Floats, steps: Floats, table: Floats, tangents: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Parameters, start values and their tangents, from the outputs of the levels before."""
        inputs, mask, count = self._inputs[level], self._acting[level], len(self.dynamic)
        value_tangents = np.zeros((len(values), count))
        value_tangents[self.dynamic, np.arange(count)] = steps[self.dynamic]
        both = inputs(values, table).reshape(mask.shape)
        moved = inputs.jacobian(values, table) @ np.concatenate([value_tangents, tangents])
        moved = moved.reshape(*mask.shape, count) * mask[..., None]
        return *self._split(both, 1), *self._split(moved, 1)

    def _split(self, inputs: Floats, axis: int) -> tuple[Floats, Floats]:
        before = (slice(None),) * axis
        cut = self._parameter_count
        return inputs[*before, :cut], inputs[*before, cut:]

    def _course(self, segment: Segment) -> Course:
        times, first = self._times[segment], self._first_row[segment]
        needed = np.isin(np.arange(self._width), list(segment.needed))
        relative = self._relative[first : first + len(times)]
        return Course(segment.start, times, needed, relative, self._horizon)

    def _output_times(self, segment: Segment) -> Floats:
        times = set(segment.times)
        if not self.exact and times - {segment.start} == {np.inf}:
            # Until a state has left zero its size is unknown, and a small one looks steady.
            times.add(segment.start + self._horizon)
        return np.array(sorted(times))

    def _row(self, segment: Segment, times: Floats | float) -> Indices:
        return self._first_row[segment] + self._times[segment].searchsorted(times)

    def _cells(self, reading: Reading) -> dict[object, Indices]:
        if not reading.states:
            return {}
        first = self._row(reading.segment, reading.times) * self._width
        return {state: first + index for state, index in reading.states.items()}
