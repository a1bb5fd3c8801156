"""The part of a model that a solver needs, without its names or values."""

import hashlib
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from odebayes.model.switches import Switched, switched
from odebayes.model.system import TIME, Event, System, symbol


@dataclass(frozen=True, eq=False)
class Dynamics:
    """dx/dt = derivatives(x, p, t). No user's text is left, so none reaches generated code."""

    source: str
    states: tuple[sp.Symbol, ...]
    parameters: tuple[sp.Symbol, ...]
    derivatives: tuple[sp.Expr, ...]
    events: tuple[Event, ...]
    # What each parameter stands for, in the system's constants and `fires_at_start`.
    meanings: tuple[sp.Expr, ...]
    # States that are always needed, since they keep the solver's steps short.
    pacers: tuple[sp.Symbol, ...] = ()

    @cached_property
    def switched(self) -> Switched:
        return switched(self.derivatives, self.events, {TIME, *self.states})

    @cached_property
    def digest(self) -> str:
        """The same for models that differ only in their values."""
        derivatives, events = self.switched
        text = sp.srepr((derivatives, [astuple(event) for _, event in events]), order="none")
        return hashlib.sha256(f"{len(self.parameters)} {text}".encode()).hexdigest()


class Sums(NamedTuple):
    """What an adjoint starts from: `number` sums of these states, with any coefficients."""

    number: int
    states: tuple[int, ...]


@cache
def fires_at_start(index: int) -> sp.Symbol:
    """1 if that event fires as an integration starts, else 0. It depends on what came before."""
    return symbol(f"<event {index} fires at the start>")


@lru_cache(maxsize=16)
def dynamics_of(system: System) -> Dynamics:
    states = {state: symbol(f"z{i}") for i, state in enumerate(system.states)}
    moving = {TIME, *states}
    parameters: dict[sp.Expr, sp.Symbol] = {}

    def parameter(meaning: sp.Expr) -> sp.Symbol:
        return parameters.setdefault(meaning, symbol(f"q{len(parameters)}"))

    @cache
    def rename(part: sp.Basic) -> sp.Basic:
        if part in moving:
            return states.get(part, part)
        if not part.free_symbols:
            return part
        # Switches and special functions of constants are worked out before the solve. That spares
        # the solver root functions that never change sign.
        if (part.is_Symbol or isinstance(part, sp.Function)) and not part.free_symbols & moving:
            return parameter(part)
        if isinstance(part, Relational) and not part.free_symbols & moving:
            return parameter(sp.Piecewise((1, part), (0, True))) > sp.S.Half
        return part.func(*map(rename, part.args))

    derivatives = tuple(rename(system.derivatives[state]) for state in system.states)
    events = []
    for index, event in enumerate(system.events):
        assignments = {states[s]: rename(value) for s, value in event.assignments.items()}
        later = replace(
            event, trigger=rename(event.trigger), assignments=assignments, starts_true=True
        )
        at_start = parameter(fires_at_start(index)) > sp.S.Half
        events += [replace(later, trigger=at_start, starts_true=False), later]
    return Dynamics(
        source=system.source,
        states=tuple(states.values()),
        parameters=tuple(parameters.values()),
        derivatives=derivatives,
        events=tuple(events),
        meanings=tuple(parameters),
        pacers=tuple(states[pacer] for pacer in system.pacers),
    )
