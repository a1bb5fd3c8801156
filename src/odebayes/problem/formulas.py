"""Many scalar formulas over one vector of inputs, evaluated and differentiated as arrays.

Formulas of the same shape, such as every `offset + scale * state`, share one generated function,
so the cost follows the number of shapes and not the number of observables or conditions.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from odebayes.arrays import Floats, Indices, stacked
from odebayes.model.algebra import as_float
from odebayes.model.vectorizing import vectorized


@dataclass(frozen=True)
class _Group:
    template: sp.Expr
    outputs: Indices  # (rows,)
    inputs: Indices  # (slots, rows)


class FormulasBuilder:
    def __init__(self, input_count: int) -> None:
        self._input_count = input_count
        self._numbers: list[Floats] = []
        self._next = input_count
        self._groups: dict[sp.Expr, list[tuple[Indices, Indices]]] = {}

    def numbers(self, values: Floats | list[float]) -> Indices:
        """Input positions that hold these fixed values."""
        self._numbers.append(np.asarray(values, dtype=float))
        self._next += len(values)
        return np.arange(self._next - len(values), self._next)

    def add(
        self, outputs: Indices | int, formula: sp.Expr, positions: Mapping[sp.Symbol, Indices | int]
    ) -> None:
        """`positions` gives each symbol's place in the inputs, for all outputs or for each."""
        outputs = np.atleast_1d(outputs)
        template, leaves = _template(formula)
        inputs = np.empty((len(leaves), len(outputs)), dtype=np.intp)
        for slot, leaf in enumerate(leaves):
            inputs[slot] = self.numbers([leaf]) if isinstance(leaf, float) else positions[leaf]
        self._groups.setdefault(template, []).append((outputs, inputs))

    def build(self, output_count: int) -> "Formulas":
        groups = [
            _Group(template, np.concatenate(outputs), np.concatenate(inputs, axis=1))
            for template, blocks in self._groups.items()
            for outputs, inputs in [zip(*blocks, strict=True)]
        ]
        numbers = np.concatenate([np.empty(0), *self._numbers])
        return Formulas(groups, numbers, self._input_count, output_count)


class Formulas:
    def __init__(
        self, groups: list[_Group], numbers: Floats, input_count: int, output_count: int
    ) -> None:
        self._groups, self._numbers = groups, numbers
        self._functions = [_function(group.template, len(group.inputs)) for group in groups]
        self.shape = (output_count, input_count)

    def __call__(self, *inputs: Floats) -> Floats:
        """The inputs, joined along their last axis, give outputs (outputs,) or (n, outputs)."""
        values = self._values(inputs)
        result = np.zeros((self.shape[0], *values.shape[1:]))
        for group, function in zip(self._groups, self._functions, strict=True):
            result[group.outputs] = function(*values.take(group.inputs, axis=0))
        return result.T

    @property
    def layout(self) -> Hashable:
        """Equal for formulas that differ only in their numbers."""
        groups = ((g.template, g.outputs.tobytes(), g.inputs.tobytes()) for g in self._groups)
        return self.shape, len(self._numbers), *groups

    @staticmethod
    def stacked(parts: Sequence["Formulas"], owners: Indices) -> "Formulas":
        """Evaluates each point with the numbers of its owner. See `Problem.stacked`."""
        return stacked(parts, owners, "_numbers")

    @cached_property
    def pattern(self) -> tuple[Indices, Indices]:
        """The output and the input of each entry of `partials`. Repeated pairs add up."""
        none = np.empty(0, dtype=np.intp)
        outputs = np.concatenate([none, *(np.tile(g.outputs, len(g.inputs)) for g in self._groups)])
        return outputs[self._variable], self._all_inputs[self._variable]

    def partials(self, *inputs: Floats) -> Floats:
        """The partial derivatives at one point, in the order of `pattern`."""
        values = self._values(inputs)
        entries = np.empty(len(self._all_inputs))
        start = 0
        for group, function in zip(self._groups, self._derivatives, strict=True):
            rows = len(group.outputs)
            for partial in function(*values.take(group.inputs)):
                entries[start : start + rows] = partial
                start += rows
        entries = entries[self._variable]
        # Such as 0 * log(0) in the derivative of x^n at x = 0, whose limit is zero.
        entries[~np.isfinite(entries)] = 0.0
        return entries

    def jacobian(self, *inputs: Floats) -> Any:
        """(outputs, inputs) at one point: a sparse array unless it is small."""
        outputs, positions = self.pattern
        return assemble(self.partials(*inputs), outputs, positions, self.shape)

    @cached_property
    def _all_inputs(self) -> Indices:
        return np.concatenate(
            [np.empty(0, dtype=np.intp), *(g.inputs.ravel() for g in self._groups)]
        )

    @cached_property
    def _variable(self) -> Indices:
        return np.flatnonzero(self._all_inputs < self.shape[1])

    @cached_property
    def _derivatives(self) -> list[Callable[..., Any]]:
        return [
            _derivative(group.template, tuple((group.inputs < self.shape[1]).any(axis=1)))
            for group in self._groups
        ]

    def _values(self, inputs: tuple[Floats, ...]) -> Floats:
        if inputs[0].ndim == 1:
            return np.concatenate([*inputs, self._numbers])
        values = np.empty((self.shape[1] + self._numbers.shape[-1], len(inputs[0])))
        np.concatenate([part.T for part in inputs], out=values[: self.shape[1]])
        values[self.shape[1] :] = np.atleast_2d(self._numbers).T
        return values


def add_up(places: Indices, entries: Floats, size: int) -> Floats:
    return np.bincount(places, entries, size).astype(float, copy=False)


def assemble(entries: Floats, rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
    """A matrix from entries that add up. Sparse arrays only repay their overhead when large."""
    if shape[0] * shape[1] <= 30_000:
        return add_up(rows * shape[1] + columns, entries, shape[0] * shape[1]).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((entries, (rows, columns)), shape=shape)


@cache
def _slot(index: int) -> sp.Symbol:
    return sp.Symbol(f"v{index}", real=True)


@lru_cache(maxsize=8192)
def _template(formula: sp.Expr) -> tuple[sp.Expr, tuple[sp.Symbol | float, ...]]:
    """The formula with a numbered slot for each symbol and number, and what filled the slots."""
    leaves: list[sp.Symbol | float] = []

    @cache
    def fill(part: sp.Basic) -> sp.Basic:
        if _is_leaf(part):
            leaves.append(part if part.is_Symbol else as_float(part))
            return _slot(len(leaves) - 1)
        if _is_fixed_power(part):
            return fill(part.base) ** part.exp
        return part.func(*map(fill, _ordered(part))) if part.args else part

    return fill(formula), tuple(leaves)


def _is_leaf(part: sp.Basic) -> bool:
    return part.is_Symbol or (isinstance(part, sp.Expr) and not part.free_symbols)


def _is_fixed_power(part: sp.Basic) -> bool:
    return part.is_Pow and part.exp.is_Rational


def _ordered(part: sp.Basic) -> list[sp.Basic]:
    return sorted(part.args, key=_shape) if part.is_Add or part.is_Mul else list(part.args)


@lru_cache(maxsize=65536)
def _shape(part: sp.Basic) -> str:
    if _is_leaf(part):
        return ""
    if _is_fixed_power(part):
        return f"({_shape(part.base)})^{part.exp}"
    return f"{type(part).__name__}({','.join(map(_shape, _ordered(part)))})"


def _generate(formulas: Any, slot_count: int) -> Callable[..., Any]:
    return vectorized([_slot(index) for index in range(slot_count)], formulas)


@lru_cache(maxsize=4096)
def _function(template: sp.Expr, slot_count: int) -> Callable[..., Any]:
    return _generate(template, slot_count)


@lru_cache(maxsize=4096)
def _derivative(template: sp.Expr, wanted: tuple[bool, ...]) -> Callable[..., Any]:
    def partial(slot: int) -> sp.Expr:
        # Steps are flat wherever they have a derivative.
        formula = template.diff(_slot(slot)).replace(
            lambda part: isinstance(part, sp.Subs | sp.Derivative | sp.DiracDelta), lambda _: 0
        )
        return sp.powsimp(formula, combine="exp")

    partials = [partial(slot) if want else sp.S.Zero for slot, want in enumerate(wanted)]
    return _generate(partials, len(wanted))
