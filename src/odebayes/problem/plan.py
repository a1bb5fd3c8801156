"""Plans the solves once: which integrations the measurements need, and what reaches each.

Experiments that differ only in what is observed share an integration, as do periods that
experiments have in common, such as a pre-equilibration.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import sympy as sp

from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.model.algebra import as_number, number, substitute
from odebayes.model.dynamics import dynamics_of, fires_at_start
from odebayes.model.reach import Influence, influence, vanishes
from odebayes.model.system import TIME, Values, symbol, unset_name
from odebayes.problem.definition import Definition, Observable, Period

# Where there are events, a period ends early by this share of its time. Those that are due as the
# next period starts then fire after its changes.
_EARLY = 1e-12
_LONG_AFTER = 1e100


@cache
def estimate(index: int) -> sp.Symbol:
    """An estimated parameter's linear value, as distinct from the model's symbol of its name."""
    return symbol(f"<estimate {index}>")


@dataclass(eq=False)
class Segment:
    """One integration. Its inputs are in the estimates and its parent's final states."""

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

    def segments(self) -> Iterator[Segment]:
        """The one whose states it reads, if any, and then those that came before."""
        segment = self.segment if self.states else None
        while segment:
            yield segment
            segment = segment.parent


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
        for segment in {r.segment for r in self.readings if r.states and np.inf in r.times}:
            segment.times.update(self._switching_times(segment, definition))
        for segment in reversed(self._segments.values()):
            self._trace(segment)
        used = [segment for segment in self._segments.values() if segment.needed]
        depth = max((segment.level + 1 for segment in used), default=0)
        self.levels = [[s for s in used if s.level == level] for level in range(depth)]

    def reaching(self, segment: Segment) -> set[int]:
        """The estimates that enter a segment directly."""
        formulas = _inputs(segment)
        return {self.estimates[s] for f in formulas for s in f.free_symbols if s in self.estimates}

    def influence(self, segment: Segment) -> Influence:
        """Given what is zero as the segment starts."""
        names = (*self.dynamics.states, *self.dynamics.parameters)
        inputs = zip(names, (*segment.initial, *segment.parameters), strict=True)
        zeros = frozenset(name for name, value in inputs if value.is_Number and not value)
        return influence(self.dynamics, zeros)

    def _read(self, definition: Definition) -> Iterator[Reading]:
        table = definition.rows
        all_times, overrides = table["time"].to_numpy(), table["overrides"].to_numpy()
        periods = {
            name: self._follow(definition.experiments[name])
            for name in table["experiment"].unique()
        }
        expanded = {
            name: [substitute(f, self.system.rules) for f in (o.formula, o.noise)]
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
                mean, noise = (substitute(formula, constants) for formula in expanded[name])
                chosen = rows[places == place]
                named = {v for row in overrides[chosen] for v in row if not isinstance(v, float)}
                filled = [substitute(value, constants) for value in named]
                self._require_values((mean, noise, *filled), observable.placeholders)
                used = mean.free_symbols | noise.free_symbols
                states = {
                    s: self._index[s]
                    for s in sorted(used & self._index.keys(), key=self._index.__getitem__)
                }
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
        system = self.system
        result: list[tuple[Segment, Values]] = []
        parent: Segment | None = None
        constants: Values = {}
        previous = -np.inf
        for period in periods:
            start = 0.0 if period.start == -np.inf else period.start
            handover = np.inf if previous == -np.inf else start
            if system.events and handover < np.inf:
                handover = max(previous, start - _EARLY * max(abs(start), start - previous))
            before = {**constants, TIME: number(min(handover, _LONG_AFTER))} if parent else None
            values = self._values(period, start, constants if parent else None)
            constants = {s: v for s, v in values.items() if s not in self._index}
            inputs = {**constants, **self._firing(before, {**values, TIME: number(start)})}
            parameters = tuple(substitute(meaning, inputs) for meaning in self.dynamics.meanings)
            initial = tuple(values[state] for state in system.states)
            self._require_values((*parameters, *initial))
            key = (parent, start, parameters, initial, handover)
            parent = self._segments.setdefault(key, Segment(*key))
            previous = period.start
            result.append((parent, constants))
        return result

    def _values(self, period: Period, start: float, constants: Values | None) -> Values:
        """All states and constants as a period starts, from the `constants` of the one before."""
        system = self.system
        carried = {} if constants is None else {state: state for state in system.states}
        if constants is None or period.presets is not None:
            presets = period.presets or {}
            fresh = self._start(presets, start)
            holders = {system.holder(target): target for target in presets}
            values = {**self._given, **fresh}
            values |= {state: state for state in carried if state not in holders}
            for holder, species in holders.items():
                if holder != species:
                    # The concentration is set in the compartment as it is now.
                    size = substitute(system.sizes[species], system.rules)
                    values[holder] *= substitute(size, values) / substitute(size, fresh)
        else:
            values = {**constants, **carried}
        now = {**values, TIME: number(start)}
        return values | {s: substitute(v, now) for s, v in system.assign(period.changes).items()}

    def _firing(self, before: Values | None, now: Values) -> Values:
        """An event fires as a period starts if its trigger holds now, and did not before."""
        firing = {}
        for index, event in enumerate(self.system.events):
            held = sp.S(event.starts_true) if before is None else substitute(event.trigger, before)
            firing[fires_at_start(index)] = as_number(substitute(event.trigger, now) & ~held)
        return firing

    def _start(self, presets: Values, time: float) -> Values:
        key = (time, *presets.items())
        if key not in self._starts:
            self._starts[key] = self.system.start(self._given, presets, time)
        return self._starts[key]

    def _require_values(
        self, formulas: Iterable[sp.Expr], placeholders: tuple[sp.Symbol, ...] = ()
    ) -> None:
        used = set().union(*(formula.free_symbols for formula in formulas))
        if left := used.difference(self.estimates, self._index, placeholders, [TIME]):
            raise OdeBayesError(
                f"{self.system.source}: {', '.join(sorted(map(unset_name, left)))} "
                f"{'has' if len(left) == 1 else 'have'} no value. Give a value or size in the "
                "model, the parameter table or every condition that needs it."
            )

    def _switching_times(self, segment: Segment, definition: Definition) -> Iterator[float]:
        """A model that rests until a stimulus is not yet at its steady state."""
        dynamics = self.dynamics
        inputs = dict(zip(dynamics.parameters, segment.parameters, strict=True))
        corners = [
            {estimate(i): number(getattr(p, end)) for i, p in enumerate(definition.estimated)}
            for end in ("lower", "upper")
        ]
        for formula in (*dynamics.derivatives, *(event.trigger for event in dynamics.events)):
            for test in formula.atoms(sp.core.relational.Relational):
                gap = substitute(test.lhs - test.rhs, inputs)
                if not (slope := gap.diff(TIME)).has(TIME) and slope != 0:
                    moment = -substitute(gap, {TIME: sp.S.Zero}) / slope
                    for time in (substitute(moment, corner) for corner in corners):
                        if time.is_Number and time.is_finite and time >= segment.start:
                            yield float(time) + 1e-6 * max(abs(float(time)), 1.0)

    def _trace(self, segment: Segment) -> None:
        """Completes `needed` and `acting`, and asks the parent for the states that carry over."""
        if not segment.needed:
            return
        states, parameters = self.dynamics.states, self.dynamics.parameters
        causes = self.influence(segment).upstream({states[i] for i in segment.needed})
        segment.needed = {i for i, state in enumerate(states) if state in causes}
        segment.acting = {j for j, parameter in enumerate(parameters) if parameter in causes}
        if segment.parent is not None:
            carried = set().union(*(formula.free_symbols for formula in _inputs(segment)))
            if carried := carried & self._index.keys():
                segment.parent.needed.update(self._index[state] for state in carried)
                segment.parent.times.add(segment.handover)


def _inputs(segment: Segment) -> list[sp.Expr]:
    """The parameters and start values that act on what is needed."""
    parameters = (segment.parameters[j] for j in segment.acting)
    return [*parameters, *(segment.initial[i] for i in segment.needed)]
