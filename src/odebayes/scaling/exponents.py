"""Dimensional analysis: by which powers of one factor can quantities be multiplied together?

Each quantity has an unknown exponent. Products add exponents and the terms of a sum must share
theirs, so a model gives linear equations, which are solved exactly.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction

import sympy as sp

type Vector = dict[Hashable, Fraction]
# A formula's exponent. A key is an unknown and its symbolic multiplier, such as a Hill coefficient.
type Exponent = dict[tuple[Hashable, sp.Expr], Fraction]


def combine[K](*terms: tuple[Fraction | int, dict[K, Fraction]]) -> dict[K, Fraction]:
    total: dict[K, Fraction] = defaultdict(Fraction)
    for factor, vector in terms:
        for key, value in vector.items():
            total[key] += factor * value
    return {key: value for key, value in total.items() if value}


def exponent_of(unknown: Hashable) -> Exponent:
    return {(unknown, sp.S.One): Fraction(1)}


class Balance:
    """Collects the equations under which formulas scale by a pure power of the factor."""

    def __init__(self, unknown_for: Callable[[sp.Symbol], Hashable]) -> None:
        self._unknown_for = unknown_for
        self.equations: list[Vector] = []

    def require(self, formula: sp.Basic, exponent: Exponent) -> None:
        self._common([self._exponent(formula), exponent])

    def _exponent(self, formula: sp.Basic) -> Exponent | None:
        """None for zero and infinity, which no factor changes."""
        if formula.is_Number and (formula.is_zero or formula.is_infinite):
            return None
        if formula.is_Symbol:
            return exponent_of(self._unknown_for(formula))
        if formula.is_Mul:
            return combine(*((1, self._exponent(part) or {}) for part in formula.args))
        if formula.is_Pow:
            return self._power(*formula.args)
        if isinstance(formula, sp.Add | sp.Abs | sp.Min | sp.Max):
            return self._common(map(self._exponent, formula.args))
        if isinstance(formula, sp.Piecewise):
            for _, condition in formula.args:
                self._exponent(condition)
            return self._common(self._exponent(value) for value, _ in formula.args)
        if formula.is_Relational or isinstance(formula, sp.sign):
            self._common(map(self._exponent, formula.args))
            return {}
        for argument in formula.args:
            self.require(argument, {})
        return {}

    def _power(self, base: sp.Expr, power: sp.Expr) -> Exponent:
        self.require(power, {})
        inner = self._exponent(base) or {}
        return combine(
            *(
                (Fraction(str(float(number))).limit_denominator(10**6), {(unknown, by * term): w})
                for term, number in power.as_coefficients_dict().items()
                for (unknown, by), w in inner.items()
            )
        )

    def _common(self, exponents: Iterable[Exponent | None]) -> Exponent | None:
        known = [exponent for exponent in exponents if exponent is not None]
        for other in known[1:]:
            by_multiplier: dict[sp.Expr, Vector] = defaultdict(dict)
            for (unknown, multiplier), value in combine((1, known[0]), (-1, other)).items():
                by_multiplier[multiplier][unknown] = value
            self.equations += by_multiplier.values()
        return known[0] if known else None


class Elimination:
    """Gaussian elimination. Of the unknowns that could be left free, those of high `rank` are."""

    def __init__(self, rank: Callable[[Hashable], tuple[float, ...]]) -> None:
        self._rank = rank
        #: Each dependent unknown, as a combination of free ones.
        self.solved: dict[Hashable, Vector] = {}

    def add(self, equations: Iterable[Vector]) -> None:
        for equation in equations:
            left = combine(
                *((v, self.solved.get(u, {u: Fraction(1)})) for u, v in equation.items())
            )
            if not left:
                continue
            pivot = min(left, key=self._rank)
            value = combine((-1 / left.pop(pivot), left))
            for unknown, vector in self.solved.items():
                if pivot in vector:
                    change = {**value, pivot: Fraction(-1)}
                    self.solved[unknown] = combine((1, vector), (vector[pivot], change))
            self.solved[pivot] = value

    def solution(self, free: Hashable) -> Vector:
        """The exponents when that of `free` is 1 and those of the other free unknowns are 0."""
        moved = {unknown: vector[free] for unknown, vector in self.solved.items() if free in vector}
        return {free: Fraction(1), **moved}
