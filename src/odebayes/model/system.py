"""An ODE model as SymPy expressions, free of any file format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from odebayes.errors import OdeBayesError
from odebayes.model.algebra import FormulaError, number, substitute, substitute_each


@cache
def symbol(name: str) -> sp.Symbol:
    return sp.Symbol(name, real=True)


def unused(name: str, is_taken: Callable[[str], object]) -> str:
    """`name`, with as many underscores after it as make it new."""
    while is_taken(name):
        name += "_"
    return name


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
    """Fires when its trigger turns true. Events that fire together go in the order listed."""

    trigger: sp.Basic
    assignments: Values
    # What the trigger counts as before the start.
    starts_true: bool = True
    values_from_trigger_time: bool = True


@dataclass(frozen=True, eq=False)
class System:
    """Fluxes, events and rules are written in states, constants and time alone."""

    source: str
    states: tuple[sp.Symbol, ...]
    constants: tuple[sp.Symbol, ...]
    rules: Values
    # Start values, which may refer to each other and to rules.
    initial: Values
    # Those to which the model gives no start value. They are NaN in `initial`.
    unset: frozenset[sp.Symbol]
    fluxes: tuple[Flux, ...]
    events: tuple[Event, ...]
    # Each species' amount. In a changing compartment that is the state, and the species a rule.
    amounts: Values
    # Each species' compartment, or 1 if that has no dimensions.
    sizes: Values
    # Local parameters, by "reaction.parameter".
    local: Mapping[str, sp.Symbol]
    names: Mapping[str, str]
    time_unit: str
    # States that only keep the solver's steps short.
    pacers: tuple[sp.Symbol, ...] = ()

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
        What has no value stays a symbol, which `unset_name` recognises.
        """
        known = {TIME: number(time), **{s: v for s, v in given.items() if s not in presets}}
        initial = {**self.initial, **{s: _unset(s) for s in self.unset}}
        for target, value in presets.items():
            before = given.get(target, initial.get(target, _unset(target)))
            initial[target] = substitute(value, {target: before})
        named = set().union(*(value.free_symbols for s, value in initial.items() if s not in known))
        rules = {s: rule for s, rule in self.rules.items() if s in named}
        values = resolve(rules | initial, known, self.source)
        return {s: value for s, value in values.items() if s not in self.rules and s != TIME}

    def assign(self, changes: Values) -> dict[sp.Symbol, sp.Expr]:
        """Simultaneous changes of ids, as new states and constants in terms of the old ones.

        Unlike in an event, a species keeps its concentration when its compartment is set.
        """
        new = substitute_each(changes, self.rules)
        for species, size in self.sizes.items() if changes else ():
            holder = self.holder(species)
            if holder not in (species, None) and (species in new or size in new):
                concentration = new.pop(species, self.rules[species])
                new[holder] = concentration * substitute(self.rules.get(size, size), new)
        return new

    def with_states(self, extra: Iterable[sp.Symbol]) -> "System":
        """Constants as states that do not move, so that they can take their values from states."""
        moved = sorted(extra, key=str)
        foreign = [s for s in moved if s not in self.initial]
        return replace(
            self,
            states=(*self.states, *moved),
            constants=tuple(s for s in self.constants if s not in moved),
            initial={**self.initial, **dict.fromkeys(foreign, sp.nan)},
            unset=self.unset.union(foreign),
        )


def _unset(target: sp.Symbol) -> sp.Symbol:
    return symbol(f"<unset>{target.name}")


def unset_name(leftover: sp.Symbol) -> str:
    return leftover.name.removeprefix("<unset>")


def resolve(formulas: Values, known: Values, source: str) -> dict[sp.Symbol, sp.Expr]:
    """Substitute formulas into each other until only `known` values and outside symbols remain."""
    needs = {s: formula.free_symbols for s, formula in formulas.items() if s not in known}
    values = dict(known)
    try:
        for target in filter(needs.__contains__, TopologicalSorter(needs).static_order()):
            values[target] = substitute(formulas[target], values)
    except CycleError as error:
        circle = " -> ".join(s.name for s in reversed(error.args[1]))
        raise OdeBayesError(
            f"{source}: values depend on each other in a circle ({circle}). Rewrite one of the "
            "formulas."
        ) from None
    except FormulaError as error:
        raise OdeBayesError(f"{source}, the value of {target.name}: {error}") from None
    # In the order given, since that of a set of symbols differs from one process to the next.
    return {s: values[s] for s in (*known, *needs)}
