"""Formulas as functions of NumPy arrays."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sympy as sp
from sympy.printing.numpy import NumPyPrinter

from odebayes.arrays import Floats

_SPECIAL = ("gamma", "polygamma")


def vectorized(arguments: Sequence[sp.Symbol], formulas: Any) -> Callable[..., Any]:
    """The symbols must be our own numbered ones, so that no user's text becomes code."""
    # SymPy's own choice for NumPy imports all its subpackages, which adds a tenth to a load.
    settings = {"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True}
    printer = _Printer({**settings, "user_functions": {name: name for name in _SPECIAL}})
    names = [{name: partial(_special, name) for name in _SPECIAL}]
    return sp.lambdify(arguments, formulas, names, printer, cse=True, docstring_limit=0)


class _Printer(NumPyPrinter):
    def _print_ITE(self, choice: sp.ITE) -> str:
        # SymPy's own gives numbers, which cannot serve as conditions.
        return str(self._print(choice.to_nnf()))


def _special(name: str, *arguments: Floats) -> Floats:
    from scipy import special

    return getattr(special, name)(*arguments)
