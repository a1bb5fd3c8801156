"""Extra states that keep a solver from stepping over the jumps of a model."""

from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational

from odebayes.model.system import TIME, Event, Flux, System, symbol

_STAIRS = (sp.floor, sp.ceiling)


def with_pacing(system: System) -> System:
    return _with_waves(_with_counters(system))


def _watched(system: System) -> list[sp.Basic]:
    return [
        *(part for flux in system.fluxes for part in (flux.rate, *flux.effects.values())),
        *(event.trigger for event in system.events),
    ]


def _with_counters(system: System) -> System:
    """Each floor or ceiling of a changing quantity becomes a state that an event keeps current."""
    changing = {TIME, *system.states}
    counters: dict[sp.Expr, sp.Symbol] = {}

    def counted(formula: sp.Basic) -> sp.Basic:
        return formula.replace(
            lambda part: isinstance(part, _STAIRS) and bool(part.free_symbols & changing), counter
        )

    def counter(stairs: sp.Expr) -> sp.Symbol:
        changing.add(counters.setdefault(stairs, symbol(f"<counter {len(counters)}>")))
        return counters[stairs]

    if not any(formula.has(*_STAIRS) for formula in _watched(system)):
        return system
    fluxes = tuple(
        Flux(counted(flux.rate), {state: counted(e) for state, e in flux.effects.items()})
        for flux in system.fluxes
    )
    events = [replace(event, trigger=counted(event.trigger)) for event in system.events]
    updates = []
    for stairs, count in counters.items():
        gap = (stairs.args[0] - count) * (1 if isinstance(stairs, sp.floor) else -1)
        updates += [
            Event(leaving, {count: stairs}, False, False) for leaving in (gap >= 1, gap < 0)
        ]
    return replace(
        system,
        states=(*system.states, *counters.values()),
        initial={**system.initial, **{count: stairs for stairs, count in counters.items()}},
        fluxes=fluxes,
        events=(*updates, *events),
    )


def _with_waves(system: System) -> System:
    """Where nothing else moves, steps grow longer than the period of a test like sin(time) > 0."""
    waves = {
        wave.args[0]
        for formula in _watched(system)
        for test in formula.atoms(Relational)
        for wave in test.atoms(sp.sin, sp.cos, sp.tan)
        if wave.has(TIME)
    }
    pacers = {symbol(f"<pacer {i}>"): phase for i, phase in enumerate(sorted(waves, key=str))}
    return replace(
        system,
        states=(*system.states, *pacers),
        initial={**system.initial, **dict.fromkeys(pacers, sp.S.Zero)},
        fluxes=(*system.fluxes, *(Flux(sp.cos(p), {s: sp.S.One}) for s, p in pacers.items())),
        pacers=tuple(pacers),
    )
