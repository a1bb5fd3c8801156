"""Recognises dynamics of the form dx/dt = A x + b, where A and b hold parameters only."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from odebayes.arrays import Floats
from odebayes.model.dynamics import Dynamics
from odebayes.model.system import TIME
from odebayes.model.vectorizing import vectorized


class _NotAffineError(Exception):
    pass


class AffineForm:
    """[A b] is the sum over terms of `weights[term]` times the term's value.

    The terms are the parameters, and then every other coefficient, such as a product of two.
    """

    def __init__(self, dynamics: Dynamics) -> None:
        size = len(dynamics.states)
        columns = {state: column for column, state in enumerate((*dynamics.states, sp.S.One))}
        moving = {TIME, *dynamics.states}
        terms = {parameter: index for index, parameter in enumerate(dynamics.parameters)}
        entries = []
        for row, derivative in enumerate(dynamics.derivatives):
            for coefficient, state in _summands(derivative, moving):
                weight, term = coefficient.as_independent(*terms, as_Add=False)
                entries.append((terms.setdefault(term, len(terms)), row, columns[state], weight))
        self.weights = np.zeros((len(terms), size, size + 1))
        for *place, weight in entries:
            self.weights[*place] += float(weight) if weight.is_real else np.nan
        self._parameters = dynamics.parameters
        self._others = list(terms)[len(dynamics.parameters) :]

    def terms(self, parameters: Floats) -> Floats:
        """(n, parameters) give (n, terms)."""
        if not self._others:
            return parameters
        count = len(self._parameters)
        terms = np.empty((len(self.weights), len(parameters)))
        terms[:count] = parameters.T
        for row, values in enumerate(self._values(*terms[:count]), count):
            terms[row] = values
        return terms.T

    def term_tangents(self, parameters: Floats, tangents: Floats) -> Floats:
        """(n, parameters) and (n, parameters, d) give (n, terms, d)."""
        count = len(self._parameters)
        result = np.zeros((len(parameters), len(self.weights), tangents.shape[-1]))
        result[:, :count] = tangents
        pairs, partials = self._partials
        for (term, parameter), partial in zip(pairs, partials(*parameters.T), strict=True):
            finite = np.where(np.isfinite(partial), partial, 0.0)
            result[:, count + term] += finite[..., None] * tangents[:, parameter]
        return result

    @cached_property
    def _values(self) -> Callable[..., Any]:
        return vectorized(self._parameters, self._others)

    @cached_property
    def _partials(self) -> tuple[list[tuple[int, int]], Callable[..., Any]]:
        partials = {
            (row, column): term.diff(parameter)
            for row, term in enumerate(self._others)
            for column, parameter in enumerate(self._parameters)
            if parameter in term.free_symbols
        }
        return list(partials), vectorized(self._parameters, list(partials.values()))


@lru_cache(maxsize=16)
def affine_form(dynamics: Dynamics) -> AffineForm | None:
    """None if the model has events, depends on time or is not linear in its states."""
    try:
        return None if dynamics.events else AffineForm(dynamics)
    except _NotAffineError:
        return None


def _summands(formula: sp.Expr, moving: set[sp.Symbol]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Coefficients, each with the state that it multiplies, or with 1.

    This follows the formula's form, since derivatives cannot tell a constant from a step.
    """
    if formula.is_Add:
        for part in formula.args:
            yield from _summands(part, moving)
    elif not formula.free_symbols & moving:
        if formula != 0:
            yield formula, sp.S.One
    elif formula.is_Symbol and formula != TIME:
        yield sp.S.One, formula
    elif formula.is_Mul:
        factor, rest = formula.as_independent(*moving, as_Add=False)
        if rest.is_Mul:
            raise _NotAffineError
        yield from ((factor * inner, state) for inner, state in _summands(rest, moving))
    elif formula.is_Piecewise and not any(test.free_symbols & moving for _, test in formula.args):
        for chosen, (branch, _) in enumerate(formula.args):
            for inner, state in _summands(branch, moving):
                pieces = [(inner if i == chosen else 0, t) for i, (_, t) in enumerate(formula.args)]
                yield sp.Piecewise(*pieces), state
    else:
        raise _NotAffineError
