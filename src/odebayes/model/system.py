"""An ODE model as SymPy expressions, free of any file format."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from odebayes.errors import OdeBayesError


def symbol(name: str) -> sp.Symbol:
    return sp.Symbol(name, real=True)


# Not a valid id, so no model can shadow it.
TIME = symbol("<time>")

type Values = Mapping[sp.Symbol, sp.Expr]


@dataclass(frozen=True)
class Flux:
    """Adds `rate * effects[state]` to the derivative of each state."""

    rate: sp.Expr
    effects: Values


@dataclass(frozen=True)
class Event:
    trigger: sp.Basic
    assignments: Values
    starts_true: bool
    values_from_trigger_time: bool
    priority: sp.Expr | None


@dataclass(frozen=True, eq=False)
class System:
    """Fluxes, events and rules are written in states, constants and time alone."""

    source: str
    states: tuple[sp.Symbol, ...]
    constants: tuple[sp.Symbol, ...]
    rules: Values
    # Start values, which may refer to each other and to rules.
    initial: Values
    fluxes: tuple[Flux, ...]
    events: tuple[Event, ...]
    # Each species' amount. In a changing compartment that is the state, and the species a rule.
    amounts: Values
    names: Mapping[str, str]
    time_unit: str

    @cached_property
    def symbols(self) -> dict[str, sp.Symbol]:
        """Everything that a formula may name."""
        return {s.name: s for s in (*self.states, *self.constants, *self.rules)}

    @cached_property
    def derivatives(self) -> dict[sp.Symbol, sp.Expr]:
        terms: dict[sp.Symbol, list[sp.Expr]] = {state: [] for state in self.states}
        for flux in self.fluxes:
            for state, effect in flux.effects.items():
                terms[state].append(effect * flux.rate)
        return {state: sp.Add(*parts) for state, parts in terms.items()}

    def holder(self, target: sp.Symbol) -> sp.Symbol | None:
        """The state or constant that changes when `target` is set; None if a rule fixes it."""
        if target not in self.rules:
            return target
        return self.amounts[target] if target in self.initial else None

    def start(self, given: Values, presets: Values, time: float = 0.0) -> dict[sp.Symbol, sp.Expr]:
        """Every state and constant at the start, with initial assignments carried out.

        `given` values are final and may be symbols of the caller's. `presets` replace the model's
        start values, and may refer to the model, to `given` and to the value that they replace.
        """
        known = {TIME: sp.Float(time), **{s: v for s, v in given.items() if s not in presets}}
        formulas = {**self.rules, **self.initial}
        for target, value in presets.items():
            before = given.get(target, self.initial.get(target, sp.nan))
            formulas[target] = value.xreplace({target: before})
        values = resolve(formulas, known, self.source)
        return {s: value for s, value in values.items() if s not in self.rules and s != TIME}

    def assign(self, changes: Values) -> dict[sp.Symbol, sp.Expr]:
        """Simultaneous changes of ids, as new states and constants in terms of the old ones."""
        new = {target: value.xreplace(self.rules) for target, value in changes.items()}
        for species in [target for target in new if target in self.rules]:
            amount = self.amounts[species]
            new[amount] = new.pop(species) * amount / self.rules[species]
        return new


def resolve(formulas: Values, known: Values, source: str) -> dict[sp.Symbol, sp.Expr]:
    """Substitute formulas into each other until only `known` values and outside symbols remain."""
    values = dict(known)
    open_: list[sp.Symbol] = []

    def visit(target: sp.Symbol) -> None:
        if target in open_:
            circle = " -> ".join(s.name for s in (*open_[open_.index(target) :], target))
            raise OdeBayesError(f"{source}: values depend on each other in a circle ({circle}).")
        open_.append(target)
        formula = formulas[target]
        for needed in formula.free_symbols:
            if needed not in values and needed in formulas:
                visit(needed)
        values[target] = sp.sympify(formula.xreplace(values), strict=True)
        open_.pop()

    for target in formulas:
        if target not in values:
            visit(target)
    return values
