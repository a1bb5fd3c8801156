"""libSBML's syntax trees as SymPy expressions. No text is ever evaluated."""

from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise

import libsbml
import sympy as sp
from sympy.logic.boolalg import Boolean

from odebayes.errors import OdeBayesError
from odebayes.model.system import TIME, symbol

RATE_OF = sp.Function("rateOf")
_AVOGADRO = 6.02214179e23  # SBML's value, not the SI's


def as_number(value: sp.Basic) -> sp.Expr:
    return value if isinstance(value, sp.Expr) else sp.Piecewise((1, value), (0, True))


def as_condition(value: sp.Basic) -> Boolean:
    return sp.Ne(value, 0) if isinstance(value, sp.Expr) else value


def number(value: float) -> sp.Expr:
    """Whole numbers stay exact, so that x^2 is a polynomial and 0 * x is nothing."""
    return sp.Integer(int(value)) if abs(value) < 2**31 and value % 1 == 0 else sp.Float(value)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    # Exact powers of exact numbers can have billions of digits.
    if base.is_Number and exponent.is_Number:
        return base.evalf() ** exponent.evalf()
    return base**exponent


def _chain(relation: Callable[..., Boolean]) -> Callable[..., Boolean]:
    return lambda *values: sp.And(*(relation(a, b) for a, b in pairwise(values)))


def _quotient(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return sp.sign(a / b) * sp.floor(abs(a / b))


_CONSTANTS = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: sp.Float(_AVOGADRO),
    libsbml.AST_CONSTANT_E: sp.E,
    libsbml.AST_CONSTANT_PI: sp.pi.evalf(17),
    libsbml.AST_CONSTANT_TRUE: sp.true,
    libsbml.AST_CONSTANT_FALSE: sp.false,
}
_LOGIC = {
    libsbml.AST_LOGICAL_AND: sp.And,
    libsbml.AST_LOGICAL_OR: sp.Or,
    libsbml.AST_LOGICAL_NOT: sp.Not,
    libsbml.AST_LOGICAL_XOR: lambda *parts: sp.to_nnf(sp.Xor(*parts)),
    libsbml.AST_LOGICAL_IMPLIES: lambda premise, result: ~premise | result,
}
_ARITHMETIC: dict[int, Callable[..., sp.Basic]] = {
    libsbml.AST_PLUS: sp.Add,
    libsbml.AST_TIMES: sp.Mul,
    libsbml.AST_MINUS: lambda a, *rest: reduce(sp.Expr.__sub__, rest, a) if rest else -a,
    libsbml.AST_DIVIDE: lambda a, b: a / b,
    libsbml.AST_POWER: power,
    libsbml.AST_FUNCTION_POWER: power,
    libsbml.AST_FUNCTION_ROOT: lambda degree, a: power(a, 1 / degree),
    libsbml.AST_FUNCTION_LOG: lambda base, a: sp.log(a) / sp.log(base).evalf(17),
    libsbml.AST_FUNCTION_LN: sp.log,
    libsbml.AST_FUNCTION_EXP: sp.exp,
    libsbml.AST_FUNCTION_ABS: sp.Abs,
    libsbml.AST_FUNCTION_FLOOR: sp.floor,
    libsbml.AST_FUNCTION_CEILING: sp.ceiling,
    libsbml.AST_FUNCTION_FACTORIAL: lambda a: sp.gamma(a + sp.Float(1)),
    libsbml.AST_FUNCTION_MAX: sp.Max,
    libsbml.AST_FUNCTION_MIN: sp.Min,
    libsbml.AST_FUNCTION_QUOTIENT: _quotient,
    libsbml.AST_FUNCTION_REM: lambda a, b: a - b * _quotient(a, b),
    libsbml.AST_FUNCTION_RATE_OF: RATE_OF,
    libsbml.AST_RELATIONAL_EQ: _chain(sp.Eq),
    libsbml.AST_RELATIONAL_NEQ: _chain(sp.Ne),
    libsbml.AST_RELATIONAL_GT: _chain(sp.Gt),
    libsbml.AST_RELATIONAL_GEQ: _chain(sp.Ge),
    libsbml.AST_RELATIONAL_LT: _chain(sp.Lt),
    libsbml.AST_RELATIONAL_LEQ: _chain(sp.Le),
    **{
        getattr(libsbml, f"AST_FUNCTION_{sbml}{name}{h}".upper()): getattr(sp, f"{sympy}{name}{h}")
        for name in ("sin", "cos", "tan", "sec", "csc", "cot")
        for h in ("", "h")
        for sbml, sympy in (("", ""), ("arc", "a"))
    },
}


def convert(
    node: libsbml.ASTNode, model: libsbml.Model, scope: Mapping[str, sp.Basic], where: str
) -> sp.Basic:
    """`scope` binds local names; calls of the model's function definitions are inlined."""
    kind = node.getType()
    if kind == libsbml.AST_NAME:
        name = node.getName()
        return scope[name] if name in scope else symbol(name)
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if node.isNumber():
        return number(node.getValue())
    parts = [convert(node.getChild(i), model, scope, where) for i in range(node.getNumChildren())]
    if kind in _ARITHMETIC:
        return _ARITHMETIC[kind](*map(as_number, parts))
    if kind in _LOGIC:
        return _LOGIC[kind](*map(as_condition, parts))
    if kind == libsbml.AST_FUNCTION_PIECEWISE:
        pieces = zip(parts[::2], [*parts[1::2], sp.true], strict=False)
        return sp.Piecewise(*((as_number(value), as_condition(when)) for value, when in pieces))
    function = model.getFunctionDefinition(node.getName()) if kind == libsbml.AST_FUNCTION else None
    if function is None or function.getBody() is None:
        name = "delay" if kind == libsbml.AST_FUNCTION_DELAY else node.getName()
        raise OdeBayesError(
            f"{where}: the function {name!r} is not supported. Rewrite the formula."
        )
    names = [function.getArgument(i).getName() for i in range(function.getNumArguments())]
    return convert(function.getBody(), model, dict(zip(names, parts, strict=True)), where)
