"""Which states and parameters can affect what is observed, given what starts at zero."""

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from odebayes.model.dynamics import Dynamics

type Symbols = frozenset[sp.Symbol]


@dataclass(frozen=True)
class Influence:
    """For each state that can leave zero, the states and parameters that act on it."""

    causes: dict[sp.Symbol, Symbols]

    def upstream(self, states: set[sp.Symbol]) -> set[sp.Symbol]:
        """`states` and everything that acts on them, however indirectly."""
        found, front = set(states), set(states)
        while front:
            front = set().union(*(self.causes.get(s, ()) for s in front)) - found
            found |= front
        return found


@lru_cache(maxsize=256)
def influence(dynamics: Dynamics, zero_at_start: Symbols) -> Influence:
    """`zero_at_start` holds the parameters and start values that are zero whatever is estimated."""
    set_by_events: dict[sp.Symbol, set[sp.Symbol]] = {}
    for event in dynamics.events:
        for state, value in event.assignments.items():
            set_by_events.setdefault(state, set()).update(
                event.trigger.free_symbols, value.free_symbols
            )
    derivatives = dict(zip(dynamics.states, dynamics.derivatives, strict=True))
    zeros = set(zero_at_start) - set(set_by_events)
    count = None
    while count != (count := len(zeros)):
        for state, derivative in derivatives.items():
            if state in zeros and not vanishes(derivative, zeros):
                zeros.remove(state)
    return Influence(
        {
            state: frozenset(_acting(derivative, zeros) or ()).union(
                set_by_events.get(state, ()), dynamics.pacers
            )
            for state, derivative in derivatives.items()
            if state not in zeros
        }
    )


def vanishes(formula: sp.Expr, zeros: set[sp.Symbol]) -> bool:
    if formula.is_Add:
        return all(vanishes(term, zeros) for term in formula.args)
    if formula.is_Mul:
        return any(vanishes(factor, zeros) for factor in formula.args)
    return _acting(formula, zeros) is None


def _acting(formula: sp.Expr, zeros: set[sp.Symbol]) -> set[sp.Symbol] | None:
    """The symbols that `formula` depends on when `zeros` are zero; None if it is then zero."""
    if formula.is_Symbol:
        return None if formula in zeros else {formula}
    if formula.is_Number:
        return None if formula is sp.S.Zero else set()
    if formula.is_Add or formula.is_Mul:
        parts = [_acting(part, zeros) for part in formula.args]
        live = [part for part in parts if part is not None]
        if not live or (formula.is_Mul and len(live) < len(parts)):
            return None
        return set().union(*live)
    if formula.is_Pow:
        base = _acting(formula.base, zeros)
        if base is None and formula.exp.is_positive:
            return None
        return (base or set()) | formula.exp.free_symbols
    return formula.free_symbols - zeros
