"""Observables and noise formulas, from states and parameters, with no ODE solve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from odebayes.arrays import Floats, Indices, Mask
from odebayes.model.algebra import substitute
from odebayes.model.system import TIME
from odebayes.problem.definition import Definition
from odebayes.problem.formulas import FormulasBuilder, add_up, assemble
from odebayes.problem.plan import Plan, Reading
from odebayes.problem.simulator import Simulator


class Observation:
    """Inputs are linear parameter values and states; outputs are m means, then m noise values."""

    def __init__(self, definition: Definition, plan: Plan, simulator: Simulator) -> None:
        self._count, self._width = len(definition.rows), len(plan.estimates)
        self._dynamic = simulator.dynamic
        builder = FormulasBuilder(self._width + simulator.size)
        overrides = definition.rows["overrides"].to_numpy()
        for reading in plan.readings:
            by_row = {s: self._width + at for s, at in simulator.positions(reading).items()}
            by_row[TIME] = builder.numbers(reading.times)
            self._add(builder, plan, reading, by_row, overrides[reading.rows])
        self.formulas = builder.build(2 * self._count)

    def _add(
        self,
        builder: FormulasBuilder,
        plan: Plan,
        reading: Reading,
        by_row: dict,
        overrides: Floats,
    ) -> None:
        """Rows that differ only in numbers are added together."""
        patterns: dict[tuple[sp.Expr | None, ...], list[int]] = {}
        for place, values in enumerate(overrides):
            pattern = tuple(None if isinstance(value, float) else value for value in values)
            patterns.setdefault(pattern, []).append(place)
        for pattern, places in patterns.items():
            positions = {s: at[places] for s, at in by_row.items()}
            named = {}
            for slot, (name, value) in enumerate(
                zip(reading.observable.placeholders, pattern, strict=True)
            ):
                if value is None:
                    positions[name] = builder.numbers([overrides[place][slot] for place in places])
                else:
                    named[name] = substitute(value, reading.constants)
            for offset, formula in ((0, reading.mean), (self._count, reading.noise)):
                formula = substitute(formula, named)
                positions |= {
                    s: plan.estimates[s] for s in formula.free_symbols if s in plan.estimates
                }
                builder.add(offset + reading.rows[places], formula, positions)

    def __call__(self, values: Floats, states: Floats) -> tuple[Floats, Floats]:
        both = self.formulas(values, states)
        return both[..., : self._count], both[..., self._count :]

    @cached_property
    def incidence(self) -> Mask:
        incidence = np.zeros((self._count, self._width), dtype=bool)
        incidence[self._direct.outputs % max(self._count, 1), self._direct.inputs] = True
        return incidence

    def jacobian(
        self, values: Floats, stretch: Floats, states: Floats, sensitivities: Floats | None
    ) -> Floats:
        """(2m, d) on the estimation scale."""
        partials, direct = self.formulas.partials(values, states), self._direct
        jacobian = np.zeros((2 * self._count, self._width))
        np.add.at(jacobian, (direct.outputs, direct.inputs), direct.entries(partials, stretch))
        if sensitivities is not None:
            outputs, through = self._through_states(partials, sensitivities)
            jacobian[np.ix_(outputs, self._dynamic)] += through
        return jacobian

    def pullback(self, values: Floats, states: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The derivatives of `slopes @ outputs` by the linear values, and by the states."""
        outputs, inputs = self.formulas.pattern
        entries = self.formulas.partials(values, states) * slopes[outputs]
        both = add_up(inputs, entries, self._width + len(states))
        return both[: self._width], both[self._width :]

    def normal_equations(
        self,
        values: Floats,
        stretch: Floats,
        states: Floats,
        sensitivities: Floats | None,
        slopes: Floats,
        weights: Floats,
    ) -> tuple[Floats, Floats]:
        """J' slopes and J' diag(weights) J for `jacobian`'s J, most of which is zero."""
        partials, direct, width = self.formulas.partials(values, states), self._direct, self._width
        entries = direct.entries(partials, stretch)
        weighted = entries * weights[direct.outputs]
        gradient = add_up(direct.inputs, entries * slopes[direct.outputs], width)
        first, second, cells = direct.pairs
        matrix = add_up(cells, weighted[first] * entries[second], width**2).reshape(width, width)
        if sensitivities is not None and len(self._dynamic):
            outputs, through = self._through_states(partials, sensitivities)
            gradient[self._dynamic] += slopes[outputs] @ through
            transposed = assemble(weighted, direct.inputs, direct.outputs, (width, len(weights)))
            cross = transposed[:, outputs] @ through
            cross[self._dynamic] += (through.T * weights[outputs]) @ through / 2
            matrix[:, self._dynamic] += cross
            matrix[self._dynamic] += cross.T
        return gradient, matrix

    def _through_states(self, partials: Floats, sensitivities: Floats) -> tuple[Indices, Floats]:
        """The outputs that read states, and their derivatives by the dynamic parameters."""
        places, outputs, rows, states = self._by_state
        by_state = assemble(partials[places], rows, states, (len(outputs), len(sensitivities)))
        return outputs, by_state @ sensitivities[:, self._dynamic]

    @cached_property
    def _by_state(self) -> tuple[Indices, Indices, Indices, Indices]:
        outputs, inputs = self.formulas.pattern
        places = np.flatnonzero(inputs >= self._width)
        return (
            places,
            *np.unique(outputs[places], return_inverse=True),
            inputs[places] - self._width,
        )

    @cached_property
    def _direct(self) -> "_Direct":
        outputs, inputs = self.formulas.pattern
        places = np.flatnonzero(inputs < self._width)
        places = places[np.argsort(outputs[places], kind="stable")]
        return _Direct(places, outputs[places], inputs[places], self._width)


@dataclass(frozen=True)
class _Direct:
    """The partial derivatives by parameters that stand in the formulas, ordered by output."""

    places: Indices
    outputs: Indices
    inputs: Indices
    width: int

    def entries(self, partials: Floats, stretch: Floats) -> Floats:
        return partials[self.places] * stretch[self.inputs]

    @cached_property
    def pairs(self) -> tuple[Indices, Indices, Indices]:
        """Every two entries of one output, and the cell of a (d, d) matrix that they add to."""
        begin, end = (self.outputs.searchsorted(self.outputs, side) for side in ("left", "right"))
        first = np.repeat(np.arange(len(begin)), end - begin)
        second = begin[first] + np.arange(len(first)) - first.searchsorted(first)
        return first, second, self.inputs[first] * self.width + self.inputs[second]
