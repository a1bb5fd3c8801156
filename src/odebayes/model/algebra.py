"""Builds formulas from users' files: numbers behave as doubles, and no formula grows unchecked."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from odebayes.errors import OdeBayesError

# Of one formula, with the functions and rules that it uses written out.
MAX_SIZE, MAX_DEPTH = 50_000, 64
_EXACT_BELOW, _EXACT_EXPONENT = 2**31, 64


class FormulaError(OdeBayesError):
    """Callers that know the formula's place put it before the message."""


def too_large() -> FormulaError:
    return FormulaError(
        f"a formula, with its functions and rules written out, exceeds the limit of {MAX_SIZE:,} "
        "terms. Simplify it."
    )


def too_deep() -> FormulaError:
    return FormulaError(
        f"a formula, with its functions and rules written out, is nested too deeply: the limit on "
        f"depth is {MAX_DEPTH}. Simplify it."
    )


def number(value: float) -> sp.Expr:
    """Whole numbers stay exact, so that x^2 is a polynomial and 0 * x is nothing."""
    whole = abs(value) < _EXACT_BELOW and value % 1 == 0
    return sp.Integer(int(value)) if whole else sp.Float(value)


def as_float(value: sp.Expr) -> float:
    """NaN unless it is a real number."""
    return float(value) if value.is_number and value.is_extended_real else math.nan


def as_number(value: sp.Basic) -> sp.Expr:
    return value if isinstance(value, sp.Expr) else piecewise(sp.S.One, value, sp.S.Zero)


def as_condition(value: sp.Basic) -> sp.Basic:
    return build(sp.Ne, value, sp.S.Zero) if isinstance(value, sp.Expr) else value


def _gamma(value: float) -> float:
    return math.nan if not value > 0 else math.gamma(value) if value < 171 else math.inf


_ON_DOUBLES: dict[type, Callable[..., Any]] = {
    sp.Pow: np.power,
    sp.Abs: np.abs,
    sp.ceiling: np.ceil,
    sp.gamma: _gamma,
    **{
        getattr(sp, name): getattr(np, name)
        for name in ("exp", "log", "floor", "sin", "cos", "tan", "sinh", "cosh", "tanh")
        + ("asin", "acos", "atan", "asinh", "acosh", "atanh")
    },
}


def build(operation: Any, *parts: sp.Basic) -> sp.Basic:
    """SymPy alone would turn complex at log(-1), and work for ever on 9^9^9^9."""
    if operation in _ON_DOUBLES and all(part.is_Number for part in parts):
        if operation is sp.Pow and parts[0].is_Rational and parts[0] and parts[1] == -1:
            return 1 / parts[0]
        with np.errstate(all="ignore"):
            return number(float(_ON_DOUBLES[operation](*map(float, parts))))
    if any(part is sp.nan for part in parts):
        if issubclass(operation, Relational):
            return sp.true if operation is sp.Ne else sp.false
        if issubclass(operation, sp.Expr):
            return sp.nan
    if operation is sp.Pow and parts[1].is_Rational and abs(parts[1].p) > _EXACT_EXPONENT:
        parts = (parts[0], sp.Float(parts[1]))
    if operation is sp.Abs and not parts[0].is_real:
        # The derivative of Abs would ask for real and imaginary parts.
        operation, parts = sp.Max, (parts[0], -parts[0])
    _checked_extent(parts)
    result = operation(*parts)
    return _with_double_factor(result) if result.is_Mul or result.is_Number else result


def _with_double_factor(formula: sp.Expr) -> sp.Expr:
    """Exact fractions would grow without limit."""
    factor, rest = formula.as_coeff_Mul()
    if factor.is_Rational and max(abs(factor.p), factor.q) < _EXACT_BELOW:
        return formula
    return number(float(factor)) * rest


@lru_cache(maxsize=2**17)
def extent(formula: sp.Basic) -> tuple[int, int]:
    """The number of terms and the depth."""
    return _checked_extent(formula.args)


def _checked_extent(parts: tuple[sp.Basic, ...]) -> tuple[int, int]:
    extents = [extent(part) if part.args else (1, 1) for part in parts]
    size = 1 + sum(size for size, _ in extents)
    depth = 1 + max((depth for _, depth in extents), default=0)
    if size > MAX_SIZE:
        raise too_large()
    if depth > MAX_DEPTH:
        raise too_deep()
    return size, depth


def substitute(formula: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    """Replaces all symbols at once, by the rules of `build`."""
    if not formula.args:
        return values.get(formula, formula)
    parts = [substitute(part, values) for part in formula.args]
    if all(new is old for new, old in zip(parts, formula.args, strict=True)):
        return formula
    return build(formula.func, *parts)


def substitute_each[K](
    formulas: Mapping[K, sp.Expr], values: Mapping[sp.Symbol, sp.Expr]
) -> dict[K, sp.Expr]:
    return {key: substitute(formula, values) for key, formula in formulas.items()}


def piecewise(*parts: sp.Basic) -> sp.Expr:
    """Value, condition, value, condition, and so on, then the value otherwise."""
    pieces = zip(parts[::2], [*parts[1::2], sp.true], strict=False)
    pairs = [sp.Tuple(as_number(value), as_condition(when)) for value, when in pieces]
    return build(sp.Piecewise, *pairs) if pairs else sp.nan


def _divide(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if a.is_Number and b.is_Number and b and not (a.is_Rational and b.is_Rational):
        return number(float(a) / float(b))
    return build(sp.Mul, a, _inverse(b))


def _inverse(a: sp.Expr) -> sp.Expr:
    return build(sp.Pow, a, sp.S.NegativeOne)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return build(sp.exp, exponent) if base == number(math.e) else build(sp.Pow, base, exponent)


def _log(a: sp.Expr, base: sp.Expr | None = None) -> sp.Expr:
    return build(sp.log, a) if base is None else _divide(_log(a), _log(base))


def _quotient(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    ratio = _divide(a, b)
    positive = build(sp.Ge, ratio, sp.S.Zero)
    return piecewise(build(sp.floor, ratio), positive, build(sp.ceiling, ratio))


def _sign(a: sp.Expr) -> sp.Expr:
    above, below = (build(relation, a, sp.S.Zero) for relation in (sp.Gt, sp.Lt))
    return piecewise(sp.S.One, above, -sp.S.One, below, sp.S.Zero)


def _either(a: sp.Basic, b: sp.Basic) -> sp.Basic:
    return build(sp.Or, build(sp.And, a, ~b), build(sp.And, ~a, b))


def _chain(relation: type, *values: sp.Expr) -> sp.Basic:
    return build(sp.And, *(build(relation, a, b) for a, b in pairwise(values)))


def _single(function: type, before: bool = False, after: bool = False) -> Callable[..., sp.Expr]:
    """`function` of one argument, with a reciprocal taken before or after."""

    def call(a: sp.Expr) -> sp.Expr:
        value = build(function, _inverse(a) if before else a)
        return _inverse(value) if after else value

    return call


_LOGIC: dict[str, Callable[..., sp.Basic]] = {
    "and": partial(build, sp.And),
    "or": partial(build, sp.Or),
    "not": lambda a: ~a,
    "xor": lambda *parts: reduce(_either, parts, sp.false),
    "implies": lambda premise, result: build(sp.Or, ~premise, result),
}
_RELATIONS = {"eq": sp.Eq, "neq": sp.Ne, "gt": sp.Gt, "geq": sp.Ge, "lt": sp.Lt, "leq": sp.Le}
_TRIGONOMETRY = {
    name: function
    for plain, reciprocal in (
        *(("sin", "csc"), ("cos", "sec"), ("tan", "cot")),
        *(("sinh", "csch"), ("cosh", "sech"), ("tanh", "coth")),
    )
    for name, function in (
        (plain, _single(getattr(sp, plain))),
        (reciprocal, _single(getattr(sp, plain), after=True)),
        (f"arc{plain}", _single(getattr(sp, f"a{plain}"))),
        (f"arc{reciprocal}", _single(getattr(sp, f"a{plain}"), before=True)),
    )
}
_ARITHMETIC: dict[str, Callable[..., sp.Basic]] = {
    "plus": partial(build, sp.Add),
    "times": partial(build, sp.Mul),
    "minus": lambda a, *rest: build(sp.Add, a, *(-b for b in rest)) if rest else -a,
    "divide": _divide,
    "pow": _power,
    "root": lambda degree, a: _power(a, _inverse(degree)),
    "sqrt": lambda a: _power(a, sp.S.Half),
    "exp": _single(sp.exp),
    "log": _log,
    "ln": _single(sp.log),
    "log2": lambda a: _log(a, number(2)),
    "log10": lambda a: _log(a, number(10)),
    "abs": _single(sp.Abs),
    "sign": _sign,
    "floor": _single(sp.floor),
    "ceiling": _single(sp.ceiling),
    "factorial": lambda a: build(sp.gamma, a + 1),
    "max": lambda a, *rest: build(sp.Max, a, *rest),
    "min": lambda a, *rest: build(sp.Min, a, *rest),
    "quotient": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    **{name: partial(_chain, relation) for name, relation in _RELATIONS.items()},
    **_TRIGONOMETRY,
}
FUNCTIONS = frozenset({*_LOGIC, *_ARITHMETIC, "piecewise"})


def apply(name: str, *parts: sp.Basic) -> sp.Basic:
    """One of `FUNCTIONS`. Truth values and numbers stand for each other, as 1 and 0."""
    if name == "piecewise":
        return piecewise(*parts)
    function, kind = (
        (_LOGIC[name], as_condition) if name in _LOGIC else (_ARITHMETIC[name], as_number)
    )
    try:
        return function(*map(kind, parts))
    except (TypeError, ValueError):
        raise FormulaError(
            f"{name} is not defined for the {len(parts)} arguments given. Correct the formula."
        ) from None
