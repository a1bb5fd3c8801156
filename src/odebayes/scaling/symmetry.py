"""Scalings of the estimated parameters that a problem's experiments cannot see, or see as units.

An unknown exponent belongs to an estimate (its index), to a state in one integration, or to time.
Fixed values, such as doses, do not scale.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from odebayes.model.system import TIME
from odebayes.problem.definition import Definition
from odebayes.problem.plan import Plan, Reading, Segment
from odebayes.scaling.exponents import Balance, Elimination, Vector, combine, exponent_of

type Powers = dict[int, Fraction]


class _State(NamedTuple):
    segment: Segment
    place: int


@dataclass(frozen=True)
class Invariance:
    """Multiplying each estimate by c to its power changes no observable and no noise."""

    powers: Powers
    # Fixing this estimate removes this invariance and leaves the others.
    fixable: int


@dataclass(frozen=True)
class Scale:
    """Multiplying each estimate by c to its power changes only the unit of time or of species."""

    powers: Powers
    time: bool
    species: tuple[str, ...]


class Symmetry:
    def __init__(self, definition: Definition) -> None:
        self._definition, self._plan = definition, Plan(definition)
        self._places = {state: i for i, state in enumerate(definition.system.states)}
        self._zeros: dict[Segment, dict[sp.Symbol, sp.Expr]] = {}
        self._states: list[_State] = []
        self._observations = [e for r in self._plan.readings for e in self._observe(r)]
        self._dynamics: list[Vector] = []
        #: The estimates that enter the equations of the states, and those among them that give
        #: start values.
        self.dynamic: set[int] = set()
        self.initial: set[int] = set()
        # The list grows while it is read: each state brings in those that act on it.
        for state in self._states:
            self._dynamics += self._follow(state)

    def invariances(self) -> list[Invariance]:
        estimated = self._definition.estimated

        def rank(unknown: Hashable) -> tuple[float, ...]:
            if not isinstance(unknown, int):
                return (0,)
            parameter = estimated[unknown]
            return (1, parameter.prior is None, unknown in self.dynamic, -unknown)

        system = Elimination(rank)
        # Start values and steady states say nothing about the pace of time.
        timed = any(s.segment.times - {s.segment.start, math.inf} for s in self._states)
        timed |= any(0 < abs(time) < math.inf for r in self._plan.readings for time in r.times)
        if timed:
            system.add([{TIME: Fraction(1)}])
        system.add(self._dynamics)
        system.add(equation for equations in self._observations for equation in equations)
        free = [index for index in range(len(estimated)) if index not in system.solved]
        return [Invariance(_powers(system.solution(index)), index) for index in free]

    def scales(self) -> list[Scale]:
        """The concentration scales, then the time scale. Scale factors keep observables still."""
        order = {state: -place for place, state in enumerate(self._states)}

        def rank(unknown: Hashable) -> tuple[float, ...]:
            if isinstance(unknown, int):
                return (unknown in self.dynamic, unknown)
            return (2, order[unknown]) if isinstance(unknown, _State) else (3,)

        system = Elimination(rank)
        system.add(self._dynamics)
        for equations in self._observations:
            before = dict(system.solved)
            system.add(equations)
            if any(rank(unknown)[0] for unknown in system.solved.keys() - before.keys()):
                system.solved = before
        scales, names = [], self._definition.system.states
        for unknown in (*self._states, TIME):
            if unknown in system.solved:
                continue
            solution = system.solution(unknown)
            places = sorted({state.place for state in solution if isinstance(state, _State)})
            if self.dynamic & solution.keys():
                species = tuple(names[place].name for place in places)
                scales.append(Scale(_powers(solution), unknown is TIME, species))
        return scales

    def _observe(self, reading: Reading) -> Iterator[list[Vector]]:
        """The equations that keep the mean unchanged, then those that keep the noise unchanged."""
        overrides = self._definition.rows["overrides"].to_numpy()[reading.rows]
        for values in dict.fromkeys(overrides):
            filled = {
                name: sp.sympify(value, strict=True).xreplace(reading.constants)
                for name, value in zip(reading.observable.placeholders, values, strict=True)
            }
            for formula in (reading.mean, reading.noise):
                balance = self._balance(reading.segment)
                balance.require(self._live(formula.xreplace(filled), reading.segment), {})
                yield balance.equations

    def _follow(self, state: _State) -> list[Vector]:
        """The equations under which a state's whole course scales."""
        segment, system, own = state.segment, self._plan.system, exponent_of(state)
        name = system.states[state.place]
        start, course = self._balance(segment.parent or segment), self._balance(segment)
        constants = dict(zip(self._plan.dynamics.meanings, segment.parameters, strict=True))
        formulas = [(system.derivatives[name], combine((1, own), (-1, exponent_of(TIME))))]
        for event in system.events:
            if name in event.assignments:
                formulas += [(event.trigger, {}), (event.assignments[name], own)]
        for formula, exponent in formulas:
            formula = self._live(formula.xreplace(constants), segment)
            course.require(formula, exponent)
            self.dynamic |= self._estimates_in(formula)
        if segment.start != 0:
            course.require(TIME, {})
        initial = self._live(segment.initial[state.place], segment.parent or segment)
        start.require(initial, own)
        self.initial |= self._estimates_in(initial)
        self.dynamic |= self.initial
        return start.equations + course.equations

    def _estimates_in(self, formula: sp.Basic) -> set[int]:
        estimates = self._plan.estimates
        return {estimates[name] for name in formula.free_symbols if name in estimates}

    def _balance(self, segment: Segment) -> Balance:
        def unknown_for(name: sp.Symbol) -> Hashable:
            if name not in self._places:
                return self._plan.estimates.get(name, name)
            state = _State(segment, self._places[name])
            if state not in self._states:
                self._states.append(state)
            return state

        return Balance(unknown_for)

    def _live(self, formula: sp.Basic, segment: Segment) -> sp.Basic:
        """Without the states that stay at zero in `segment`."""
        if segment not in self._zeros:
            moving = self._plan.influence(segment).causes
            pairs = zip(self._plan.system.states, self._plan.dynamics.states, strict=True)
            self._zeros[segment] = {state: sp.S.Zero for state, z in pairs if z not in moving}
        live = sp.sympify(formula.xreplace(self._zeros[segment]), strict=True)
        return formula if live.has(sp.nan, sp.zoo) else live


def _powers(solution: Vector) -> Powers:
    indices = sorted(unknown for unknown in solution if isinstance(unknown, int))
    return {index: solution[index] for index in indices}
