"""Observables and noise formulas, from states and parameters, with no ODE solve."""

from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from odebayes.arrays import Floats, Mask
from odebayes.model.system import TIME
from odebayes.problem.definition import Definition
from odebayes.problem.formulas import FormulasBuilder, assemble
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
                    named[name] = value.xreplace(reading.constants)
            for offset, formula in ((0, reading.mean), (self._count, reading.noise)):
                formula = formula.xreplace(named)
                positions |= {
                    s: plan.estimates[s] for s in formula.free_symbols if s in plan.estimates
                }
                builder.add(offset + reading.rows[places], formula, positions)

    def __call__(self, values: Floats, states: Floats) -> tuple[Floats, Floats]:
        both = self.formulas(values, states)
        return both[..., : self._count], both[..., self._count :]

    @cached_property
    def incidence(self) -> Mask:
        outputs, inputs = self.formulas.pattern
        direct = inputs < self._width
        incidence = np.zeros((self._count, self._width), dtype=bool)
        incidence[outputs[direct] % max(self._count, 1), inputs[direct]] = True
        return incidence

    def jacobian(
        self, values: Floats, stretch: Floats, states: Floats, sensitivities: Floats | None
    ) -> Any:
        """(2m, d) on the estimation scale; without `sensitivities` it may be a sparse array."""
        outputs, inputs = self.formulas.pattern
        partials = self.formulas.partials(values, states)
        direct, rest = self._direct
        entries = partials[direct] * stretch[inputs[direct]]
        shape = (2 * self._count, self._width)
        jacobian = assemble(entries, outputs[direct], inputs[direct], shape)
        if sensitivities is None:
            return jacobian
        jacobian = jacobian if isinstance(jacobian, np.ndarray) else jacobian.toarray()
        by_state = assemble(
            partials[rest], outputs[rest], inputs[rest] - self._width, (shape[0], len(states))
        )
        jacobian[:, self._dynamic] += by_state @ sensitivities[:, self._dynamic]
        return jacobian

    @cached_property
    def _direct(self) -> tuple[Floats, Floats]:
        direct = self.formulas.pattern[1] < self._width
        return np.flatnonzero(direct), np.flatnonzero(~direct)
