"""Formulas as functions of NumPy arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.numpy import NumPyPrinter

from odebayes.arrays import Floats


def vectorized(arguments: Sequence[sp.Symbol], formulas: Any) -> Callable[..., Any]:
    """The symbols must be our own numbered ones, so that no user's text becomes code."""
    # SymPy's own choice for NumPy imports all its subpackages, which adds a tenth to a load.
    settings = {"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True}
    printer = NumPyPrinter({**settings, "user_functions": {"gamma": "gamma"}})
    names = [{"gamma": _gamma}]
    return sp.lambdify(arguments, formulas, names, printer, cse=True, docstring_limit=0)


def _gamma(values: Floats) -> Floats:
    from scipy.special import gamma

    return gamma(values)
