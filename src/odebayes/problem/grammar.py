"""Parses PEtab's formulas. No text is ever evaluated."""

import math
import re
from functools import lru_cache

import sympy as sp

from odebayes.errors import did_you_mean
from odebayes.model import algebra
from odebayes.model.algebra import FormulaError, apply, as_number, number
from odebayes.model.system import symbol

IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{IDENTIFIER.pattern}|\*\*|&&|\|\||[<>=!]=|\S", re.ASCII)
_CONSTANTS = {"true": sp.true, "false": sp.false, "inf": number(math.inf), "nan": sp.nan}
# From the loosest to the tightest. Unlike in C, && binds no tighter than ||.
_LEVELS = (
    {"&&": "and", "||": "or"},
    {"<": "lt", "<=": "leq", ">": "gt", ">=": "geq", "==": "eq", "!=": "neq"},
    {"+": "plus", "-": "minus"},
    {"*": "times", "/": "divide"},
)
_PREFIXES = {"+": "plus", "-": "minus", "!": "not"}


@lru_cache(maxsize=16384)
def parse(text: str) -> sp.Expr:
    """Raises FormulaError if `text` is not a formula. ** may stand for ^, as in version 1."""
    tokens = _TOKEN.findall(text)
    if len(tokens) > 2 * algebra.MAX_SIZE:
        raise algebra.too_large()
    parser = _Parser(tokens)
    formula = parser.operations(0, 0)
    parser.expect("")
    return as_number(formula)


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._left = ["", *reversed(tokens)]

    def _take(self, *options: str) -> str:
        return self._left.pop() if self._left[-1] in options else ""

    def expect(self, token: str) -> None:
        if self._left[-1] != token:
            raise self._unexpected()
        self._left.pop()

    def _unexpected(self) -> FormulaError:
        token = self._left[-1]
        return FormulaError(f"{token!r} is out of place." if token else "it ends too early.")

    def operations(self, level: int, depth: int) -> sp.Basic:
        if level == len(_LEVELS):
            return self._operand(depth)
        terms = [self.operations(level + 1, depth)]
        while operator := self._take(*_LEVELS[level]):
            name, right = _LEVELS[level][operator], self.operations(level + 1, depth)
            if name in ("plus", "minus"):
                terms.append(apply(name, right))
            else:
                terms[0] = apply(name, terms[0], right)
        return apply("plus", *terms) if terms[1:] else terms[0]

    def _operand(self, depth: int) -> sp.Basic:
        if depth > algebra.MAX_DEPTH:
            raise algebra.too_deep()
        if prefix := self._take(*_PREFIXES):
            return apply(_PREFIXES[prefix], self._operand(depth + 1))
        base = self._atom(depth)
        return apply("pow", base, self._operand(depth + 1)) if self._take("^", "**") else base

    def _atom(self, depth: int) -> sp.Basic:
        if self._take("("):
            inner = self.operations(0, depth + 1)
            self.expect(")")
            return inner
        if _NUMBER.fullmatch(self._left[-1]):
            return number(float(self._left.pop()))
        if not IDENTIFIER.fullmatch(self._left[-1]):
            raise self._unexpected()
        name = self._left.pop()
        if self._take("("):
            return self._call(name.lower(), depth)
        return _CONSTANTS.get(name.lower(), symbol(name))

    def _call(self, name: str, depth: int) -> sp.Basic:
        if name not in algebra.FUNCTIONS:
            raise FormulaError(f"{name} is not a function.{did_you_mean(name, algebra.FUNCTIONS)}")
        arguments = [self.operations(0, depth + 1)]
        while self._take(","):
            arguments.append(self.operations(0, depth + 1))
        self.expect(")")
        if name == "piecewise" and len(arguments) % 2 == 0:
            raise FormulaError("piecewise needs a last value, for when no condition holds.")
        return apply(name, *arguments)
