"""The part of a model that a solver needs, without its names or values."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import sympy as sp

from odebayes.model.system import TIME, Event, System, symbol


@dataclass(frozen=True, eq=False)
class Dynamics:
    """dx/dt = derivatives(x, p, t). No user's text is left, so none reaches generated code."""

    source: str
    states: tuple[sp.Symbol, ...]
    parameters: tuple[sp.Symbol, ...]
    derivatives: tuple[sp.Expr, ...]
    events: tuple[Event, ...]
    # What each parameter stands for, in the system's constants.
    meanings: tuple[sp.Expr, ...]

    @cached_property
    def digest(self) -> str:
        """The same for models that differ only in their values."""
        events = [
            (
                replace(event, trigger=None, assignments={}),
                event.trigger,
                *event.assignments.items(),
            )
            for event in self.events
        ]
        text = sp.srepr((self.derivatives, events), order="none")
        return hashlib.sha256(text.encode()).hexdigest()


@lru_cache(maxsize=16)
def dynamics_of(system: System) -> Dynamics:
    states = {state: symbol(f"z{i}") for i, state in enumerate(system.states)}
    moving = {TIME, *states}
    parameters: dict[sp.Expr, sp.Symbol] = {}

    def parameter(meaning: sp.Expr) -> sp.Symbol:
        return parameters.setdefault(meaning, symbol(f"q{len(parameters)}"))

    def rename(part: sp.Basic) -> sp.Basic:
        if part in moving:
            return states.get(part, part)
        if not part.free_symbols:
            return part
        # Switches and special functions of constants are worked out before the solve. That spares
        # the solver root functions that never change sign, and functions that AMICI lacks.
        if (part.is_Symbol or isinstance(part, sp.Function)) and not part.free_symbols & moving:
            return parameter(part)
        if isinstance(part, sp.core.relational.Relational) and not part.free_symbols & moving:
            return parameter(sp.Piecewise((1, part), (0, True))) > sp.S.Half
        return part.func(*map(rename, part.args))

    derivatives = tuple(rename(system.derivatives[state]) for state in system.states)
    events = tuple(
        replace(
            event,
            trigger=rename(event.trigger),
            assignments={states[s]: rename(value) for s, value in event.assignments.items()},
        )
        for event in system.events
    )
    return Dynamics(
        source=system.source,
        states=tuple(states.values()),
        parameters=tuple(parameters.values()),
        derivatives=derivatives,
        events=events,
        meanings=tuple(parameters),
    )
