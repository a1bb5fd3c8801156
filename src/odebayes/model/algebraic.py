"""Turns algebraic rules into assignment rules."""

from collections.abc import Mapping, Sequence

import sympy as sp

from odebayes.errors import OdeBayesError
from odebayes.model.algebra import substitute, substitute_each

_REMEDY = "Write it as an assignment rule."


def solve_rules(
    equations: Mapping[str, sp.Expr], candidates: Sequence[set[sp.Symbol]]
) -> dict[sp.Symbol, sp.Expr]:
    """Each equation, by its place, is zero. `candidates` are ever larger sets of free variables.

    The first set in which the rules name as many variables as there are rules is solved for.
    """
    named = set().union(*(equation.free_symbols for equation in equations.values()))
    unknowns = next((c & named for c in candidates if len(c & named) >= len(equations)), set())
    if len(unknowns) != len(equations):
        free = ", ".join(sorted(s.name for s in candidates[-1] & named)) or "none"
        raise OdeBayesError(
            f"{next(iter(equations))}: algebraic rules that do not determine one variable each are "
            f"not supported (variables that nothing else determines: {free}). {_REMEDY}"
        )
    solved: dict[sp.Symbol, sp.Expr] = {}
    pending = dict(equations)
    while pending:
        place = min(pending, key=lambda name: len(pending[name].free_symbols & unknowns))
        equation = pending.pop(place)
        for unknown in sorted(equation.free_symbols & unknowns, key=str):
            if (value := _isolate(equation, unknown)) is not None:
                break
        else:
            raise OdeBayesError(
                f"{place}: algebraic rules that cannot be rearranged for their variable are not "
                f"supported. {_REMEDY}"
            )
        solved[unknown] = value
        pending = substitute_each(pending, {unknown: value})
    return solved


def _isolate(equation: sp.Expr, unknown: sp.Symbol) -> sp.Expr | None:
    """The only solution of an equation that is linear in `unknown` once its fractions are gone."""
    if any(part.has(unknown) for part in equation.atoms(sp.Function, sp.Min, sp.Max)):
        return None
    slope = equation.diff(unknown)
    if slope.has(unknown):
        equation = equation.as_numer_denom()[0]
        slope = equation.diff(unknown)
    if slope.has(unknown) or slope.is_zero:
        return None
    return -substitute(equation, {unknown: sp.S.Zero}) / slope
