"""Plans the solves once: which integrations the measurements need, and what reaches each.

Experiments that differ only in what is observed share an integration, as do periods that
experiments have in common, such as a pre-equilibration.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import sympy as sp

from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.model.dynamics import dynamics_of
from odebayes.model.mathml import number
from odebayes.model.reach import influence, vanishes
from odebayes.model.system import TIME, Values, symbol
from odebayes.problem.definition import Definition, Observable, Period


@cache
def estimate(index: int) -> sp.Symbol:
    """An estimated parameter's linear value, as distinct from the model's symbol of its name."""
    return symbol(f"<estimate {index}>")


@dataclass(eq=False)
class Segment:
    """One integration. Its start values are in the estimates and its parent's final states."""

    parent: "Segment | None"
    start: float
    parameters: tuple[sp.Expr, ...]
    initial: tuple[sp.Expr, ...]
    # The parent's time at which this segment takes over.
    handover: float
    times: set[float] = field(default_factory=set)
    # Indices of the states that are read, then also of those that act on them.
    needed: set[int] = field(default_factory=set)
    # Indices of the parameters that act on the needed states.
    acting: set[int] = field(default_factory=set)

    @property
    def level(self) -> int:
        return 0 if self.parent is None else self.parent.level + 1


@dataclass(frozen=True, eq=False)
class Reading:
    """The measurements of one observable in one period of one experiment."""

    rows: Indices
    times: Floats
    segment: Segment
    observable: Observable
    # In states, estimates, time and placeholders.
    mean: sp.Expr
    noise: sp.Expr
    # The values that parameters and the model's constants have in this period.
    constants: Values
    # The states that the formulas read, with their indices.
    states: dict[sp.Symbol, int]
    # The mean is compared on a relative scale, and no offset keeps it from zero.
    relative: bool


class Plan:
    def __init__(self, definition: Definition) -> None:
        self.system = system = definition.system
        self.dynamics = dynamics_of(system)
        self.estimates = {estimate(i): i for i in range(len(definition.estimated))}
        self._index = {state: i for i, state in enumerate(system.states)}
        self._given = {p.symbol: number(p.nominal) for p in definition.parameters}
        self._given |= {p.symbol: estimate(i) for i, p in enumerate(definition.estimated)}
        self._segments: dict[tuple[object, ...], Segment] = {}
        self._starts: dict[tuple[object, ...], Values] = {}
        self.readings = list(self._read(definition))
        for segment in reversed(self._segments.values()):
            self._trace(segment)
        used = [segment for segment in self._segments.values() if segment.needed]
        depth = max((segment.level + 1 for segment in used), default=0)
        self.levels = [[s for s in used if s.level == level] for level in range(depth)]

    def reaching(self, segment: Segment) -> set[int]:
        """The estimates that enter a segment directly."""
        formulas = [segment.parameters[j] for j in segment.acting]
        formulas += [segment.initial[i] for i in segment.needed]
        return {self.estimates[s] for f in formulas for s in f.free_symbols if s in self.estimates}

    def _read(self, definition: Definition) -> Iterator[Reading]:
        table = definition.rows
        all_times = table["time"].to_numpy()
        periods = {
            name: self._follow(definition.experiments[name])
            for name in table["experiment"].unique()
        }
        expanded = {
            name: (o.formula.xreplace(self.system.rules), o.noise.xreplace(self.system.rules))
            for name, o in definition.observables.items()
        }
        for (experiment, name), rows in table.groupby(
            ["experiment", "observable"], sort=False
        ).indices.items():
            observable = definition.observables[name]
            starts = [period.start for period in definition.experiments[experiment]]
            places = np.searchsorted(starts, all_times[rows], side="right") - 1
            for place in np.unique(places):
                segment, constants = periods[experiment][place]
                mean, noise = (
                    sp.sympify(f.xreplace(constants), strict=True) for f in expanded[name]
                )
                self._require_values(expanded[name], constants)
                used = mean.free_symbols | noise.free_symbols
                states = {
                    s: self._index[s]
                    for s in sorted(used & self._index.keys(), key=self._index.get)
                }
                chosen = rows[places == place]
                if states:
                    segment.times.update(all_times[chosen].tolist())
                    segment.needed.update(states.values())
                relative = vanishes(noise, set(states)) or (
                    observable.on_ratios and vanishes(mean, set(states))
                )
                yield Reading(
                    chosen,
                    all_times[chosen],
                    segment,
                    observable,
                    mean,
                    noise,
                    constants,
                    states,
                    relative,
                )

    def _follow(self, periods: tuple[Period, ...]) -> list[tuple[Segment, Values]]:
        """Each period's segment, with the values of the constants in it."""
        system, result = self.system, []
        parent: Segment | None = None
        constants: Values = {}
        previous = -np.inf
        for period in periods:
            start = 0.0 if period.start == -np.inf else period.start
            values = {**constants, **{state: state for state in system.states}}
            if parent is None or period.presets is not None:
                presets = period.presets or {}
                fresh = self._start(presets, start)
                kept = set(system.states) - {system.holder(target) for target in presets}
                values = {s: s if parent and s in kept else value for s, value in fresh.items()}
            now = {**self._given, **values, TIME: sp.Float(start)}
            for target, value in system.assign(period.changes).items():
                values[target] = sp.sympify(value.xreplace(now), strict=True)
            constants = {s: v for s, v in (self._given | values).items() if s not in self._index}
            self._require_values(self.dynamics.meanings, constants)
            self._require_values(system.states, values)
            parameters = tuple(m.xreplace(constants) for m in self.dynamics.meanings)
            initial = tuple(values[state] for state in system.states)
            handover = np.inf if previous == -np.inf else start
            key = (parent, start, parameters, initial, handover)
            parent = self._segments.setdefault(key, Segment(*key))
            previous = period.start
            result.append((parent, constants))
        return result

    def _start(self, presets: Values, time: float) -> Values:
        key = (time, *presets.items())
        if key not in self._starts:
            self._starts[key] = self.system.start(self._given, presets, time)
        return self._starts[key]

    def _require_values(self, formulas: tuple[sp.Expr, ...], values: Values) -> None:
        for formula in formulas:
            for name in formula.free_symbols:
                if values.get(name) is sp.nan:
                    raise OdeBayesError(
                        f"{self.system.source}: {name.name} has no value. Give it one in the "
                        "model, the parameter table or the condition table."
                    )

    def _trace(self, segment: Segment) -> None:
        """Completes `needed` and `acting`, and asks the parent for the states that carry over."""
        if not segment.needed:
            return
        states, parameters = self.dynamics.states, self.dynamics.parameters
        inputs = zip((*states, *parameters), (*segment.initial, *segment.parameters), strict=True)
        zeros = frozenset(name for name, value in inputs if value.is_Number and not value)
        causes = influence(self.dynamics, zeros).upstream({states[i] for i in segment.needed})
        segment.needed = {i for i, state in enumerate(states) if state in causes}
        segment.acting = {j for j, parameter in enumerate(parameters) if parameter in causes}
        if segment.parent is not None:
            carried = set().union(*(segment.initial[i].free_symbols for i in segment.needed))
            if carried := carried & self._index.keys():
                segment.parent.needed.update(self._index[state] for state in carried)
                segment.parent.times.add(segment.handover)
