"""Conditions as functions whose change of sign a solver can locate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from odebayes.model.system import Event, symbol

_LONGEST_CHAIN = 16


class Select(sp.Function):
    """Select(s, a, b) is a where s is positive, else b. The other value is never worked out."""

    is_real = True

    @classmethod
    def eval(cls, sign: sp.Expr, positive: sp.Expr, other: sp.Expr) -> sp.Expr | None:
        return other if positive == other else None

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        sign, positive, other = self.args
        return Select(sign, positive.diff(variable), other.diff(variable))


class Nudged(sp.Function):
    """Nudged(a) is a, but just above zero where a is zero.

    That tells > from >=, and lets the solver notice a condition that starts on its boundary.
    """

    is_real = True

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return self.args[0].diff(variable)


class Flat(sp.Function):
    """A staircase, which has no slope."""

    is_real = True

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


class Switched(NamedTuple):
    derivatives: tuple[sp.Expr, ...]
    # Each trigger is a function that is positive while the condition holds, and the solver keeps
    # the symbol at 1 while it is, else at 0.
    events: tuple[tuple[sp.Symbol, Event], ...]


def switched(
    derivatives: Sequence[sp.Expr], events: Sequence[Event], changing: set[sp.Symbol]
) -> Switched:
    """Rates keep to one branch until the solver has found the moment to switch."""
    flags: dict[sp.Expr, sp.Symbol] = {}

    def held(test: Relational) -> sp.Expr:
        root = _root(test)
        if not root.free_symbols & changing:
            return root
        watch(test)
        return flags[root] - sp.S.Half

    def watch(formula: sp.Basic) -> None:
        # Sensitivities jump only at a rising root, so each is watched from both sides.
        for test in sorted(formula.atoms(Relational), key=sp.default_sort_key):
            for root in map(_root, _inequalities(test)):
                if root.free_symbols & changing:
                    for side in (root, -root):
                        flags.setdefault(side, symbol(f"on{len(flags)}"))

    def rooted(event: Event) -> Event:
        # A window such as 5 < time < 5.1 could open and close within one step.
        if not isinstance(event.trigger, sp.Gt | sp.Ge | sp.Lt | sp.Le) or event.trigger.has(
            sp.Piecewise
        ):
            watch(event.trigger)
        assignments = {s: _selects(value, _root) for s, value in event.assignments.items()}
        return replace(event, trigger=_sign(event.trigger, _root), assignments=assignments)

    rates = tuple(_selects(derivative, held) for derivative in derivatives)
    proper = [(symbol(f"event{i}"), rooted(event)) for i, event in enumerate(events)]
    return Switched(rates, (*((name, Event(root, {})) for root, name in flags.items()), *proper))


def _inequalities(test: Relational) -> list[Relational]:
    if isinstance(test, sp.Eq | sp.Ne):
        return [sp.Ge(*test.args, evaluate=False), sp.Le(*test.args, evaluate=False)]
    return [test]


def _root(test: Relational) -> sp.Expr:
    gap = _selects(test.gts - test.lts, _root)
    # a > b is the same root as a <= b, with the other sign.
    return -Nudged(-gap) if isinstance(test, sp.Gt | sp.Lt) else Nudged(gap)


def _sign(condition: sp.Basic, of_test: Callable[[Relational], sp.Expr]) -> sp.Expr:
    """Positive where `condition` holds, and negative elsewhere."""
    if condition in (sp.true, sp.false):
        return sp.Integer(1 if condition else -1)
    if isinstance(condition, sp.Eq | sp.Ne):
        equal = sp.Min(*map(of_test, _inequalities(condition)))
        return equal if isinstance(condition, sp.Eq) else -equal
    if isinstance(condition, Relational):
        return of_test(condition)
    parts = [_sign(part, of_test) for part in condition.args]
    if isinstance(condition, sp.And):
        return sp.Min(*parts)
    if isinstance(condition, sp.Or):
        return -sp.Min(*(-part for part in parts))
    return -parts[0] if isinstance(condition, sp.Not) else Select(*parts)


def _selects(formula: sp.Expr, of_test: Callable[[Relational], sp.Expr]) -> sp.Expr:
    if not formula.has(sp.Piecewise, sp.floor, sp.ceiling, sp.gamma):
        return formula
    if not isinstance(formula, sp.Piecewise):
        inner = formula.func(*(_selects(part, of_test) for part in formula.args))
        return Flat(inner) if isinstance(formula, sp.floor | sp.ceiling | sp.gamma) else inner
    pieces = list(formula.args)
    if pieces[-1].cond != sp.true:
        # Such as x < 1 and x > 1: a gap of one point must not stop the solver.
        pieces += [(value, _closed(condition)) for value, condition in pieces]
    values = [_selects(value, of_test) for value, _ in pieces]
    signs = [_sign(condition, of_test) for _, condition in pieces]
    return _first_holding(values, signs)


def _first_holding(values: list[sp.Expr], signs: list[sp.Expr]) -> sp.Expr:
    """A long table is halved, since SymPy cannot follow a chain of hundreds of branches."""
    if not values or signs[0] == 1:
        return values[0] if values else sp.nan
    if len(values) <= _LONGEST_CHAIN:
        return Select(signs[0], values[0], _first_holding(values[1:], signs[1:]))
    half = len(values) // 2
    return Select(
        sp.Add(*(Select(sign, 1, 0) for sign in signs[:half])),
        _first_holding(values[:half], signs[:half]),
        _first_holding(values[half:], signs[half:]),
    )


def _closed(condition: sp.Basic) -> sp.Basic:
    return condition.replace(sp.Gt, sp.Ge).replace(sp.Lt, sp.Le)
