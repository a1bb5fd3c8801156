"""libSBML's syntax trees as SymPy expressions. No text is ever evaluated."""

import math
from collections.abc import Mapping

import libsbml
import sympy as sp

from odebayes.model import algebra
from odebayes.model.algebra import FormulaError, apply, number
from odebayes.model.system import TIME, symbol

type Scope = Mapping[str, sp.Basic]

# MathML writes as two or three levels what is one in the result, and calls count as levels too.
_MAX_NESTING = 4 * algebra.MAX_DEPTH
# Allows a thousand distinct calls in one formula, so that runaway definitions are refused quickly.
_STEPS_PER_CALL = algebra.MAX_SIZE // 1000

_CONSTANTS = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: number(6.02214179e23),  # SBML's value, not the SI's
    libsbml.AST_CONSTANT_E: number(math.e),
    libsbml.AST_CONSTANT_PI: number(math.pi),
    libsbml.AST_CONSTANT_TRUE: sp.true,
    libsbml.AST_CONSTANT_FALSE: sp.false,
}
_OPERATIONS = {
    libsbml.AST_POWER: "pow",
    libsbml.AST_FUNCTION_POWER: "pow",
    **{
        getattr(libsbml, constant): name
        for name in algebra.FUNCTIONS
        for group in ("", "FUNCTION_", "LOGICAL_", "RELATIONAL_")
        if hasattr(libsbml, constant := f"AST_{group}{name.upper()}")
    },
}
_CHAINED = {
    libsbml.AST_PLUS,
    libsbml.AST_MINUS,
    libsbml.AST_TIMES,
    libsbml.AST_LOGICAL_AND,
    libsbml.AST_LOGICAL_OR,
}


class MathReader:
    """Writes out the model's function definitions, and gives each rateOf a symbol."""

    def __init__(self, model: libsbml.Model) -> None:
        self._functions = {f.getId(): f for f in model.getListOfFunctionDefinitions()}
        self._calls: dict[tuple[object, ...], sp.Basic] = {}
        self._steps = 0
        # The symbols whose rate some formula uses, each with the symbol for that rate.
        self.rates: dict[sp.Symbol, sp.Symbol] = {}

    def read(self, node: libsbml.ASTNode, scope: Scope) -> sp.Basic:
        """`scope` binds local names."""
        self._steps = 0
        return self._convert(node, scope, 0)

    def rate_of(self, target: sp.Symbol) -> sp.Symbol:
        return self.rates.setdefault(target, symbol(f"rateOf({target.name})"))

    def _convert(self, node: libsbml.ASTNode, scope: Scope, depth: int) -> sp.Basic:
        self._steps += 1
        if self._steps > algebra.MAX_SIZE:
            raise algebra.too_large()
        if depth > _MAX_NESTING:
            raise algebra.too_deep()
        kind = node.getType()
        if kind == libsbml.AST_NAME:
            name = node.getName()
            return scope[name] if name in scope else symbol(name)
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if node.isNumber():
            return _literal(node)
        parts = [self._convert(child, scope, depth + 1) for child in _operands(node)]
        if kind == libsbml.AST_FUNCTION_LOG:
            return apply("log", *reversed(parts))
        if kind in _OPERATIONS:
            return apply(_OPERATIONS[kind], *parts)
        if kind == libsbml.AST_FUNCTION_RATE_OF and len(parts) == 1 and parts[0].is_Symbol:
            return self.rate_of(parts[0])
        if kind == libsbml.AST_FUNCTION_DELAY:
            raise FormulaError(
                "the delay function is not supported. Use a chain of intermediate species."
            )
        function = self._functions.get(node.getName()) if kind == libsbml.AST_FUNCTION else None
        if function is None or function.getBody() is None:
            raise FormulaError(
                f"the function {node.getName()!r} is not defined or not supported. Rewrite the "
                "formula."
            )
        key = (function.getId(), *parts)
        if key not in self._calls:
            self._steps += _STEPS_PER_CALL
            self._calls[key] = self._convert(function.getBody(), _bind(function, parts), depth + 1)
        return self._calls[key]


def _literal(node: libsbml.ASTNode) -> sp.Expr:
    if node.getType() == libsbml.AST_REAL_E:
        # libSBML multiplies the two, which can miss the nearest double.
        return number(float(f"{node.getMantissa():.25f}e{node.getExponent()}"))
    return number(node.getValue())


def _operands(node: libsbml.ASTNode) -> list[libsbml.ASTNode]:
    """libSBML holds a + b + c as (a + b) + c, so that a long sum would count as deep."""
    kind, later = node.getType(), []
    while kind in _CHAINED and node.getNumChildren() == 2:
        first = node.getChild(0)
        if first.getType() != kind or first.getNumChildren() < 2:
            break
        later.append(node.getChild(1))
        node = first
    return [*map(node.getChild, range(node.getNumChildren())), *reversed(later)]


def _bind(function: libsbml.FunctionDefinition, values: list[sp.Basic]) -> Scope:
    names = [function.getArgument(i).getName() for i in range(function.getNumArguments())]
    if len(names) != len(values):
        raise FormulaError(
            f"the function {function.getId()!r} takes {len(names)} arguments, and is given "
            f"{len(values)}. Correct the formula."
        )
    return dict(zip(names, values, strict=True))
