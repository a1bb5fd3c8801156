"""Checks of the arguments that several public functions take."""

from collections.abc import Collection, Iterable
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.wording import listing

type Names = str | Iterable[str]


def as_list(names: Names) -> list[str]:
    """One name stands for a list of one."""
    return [names] if isinstance(names, str) else [str(name) for name in names]


def require_choice(kind: str, name: object, known: Collection[str]) -> None:
    if name not in list(known):
        raise OdeBayesError(
            f"There is no {kind} {name!r}.{did_you_mean(str(name), known)} "
            f"Choose {listing(known, 'or', most=len(known))}."
        )


def require_count(name: str, value: Any, least: int) -> int:
    """`value` as an int. A large count is often written as a float, such as 1e6."""
    if not (isinstance(value, Real) and float(value).is_integer() and float(value) >= least):
        raise OdeBayesError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


def require_counts(options: Any, **least: int) -> None:
    """`require_count` on fields of a frozen dataclass. One whose default is None may stay so."""
    for field in fields(options):
        value = getattr(options, field.name)
        if field.name in least and not (value is None and field.default is None):
            count = require_count(field.name, value, least[field.name])
            object.__setattr__(options, field.name, count)


def require_level(level: Any) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise OdeBayesError(f"level is {level!r}. Give a probability, such as 0.95.")


def require_points(kind: str, points: ArrayLike, problem: Any) -> Floats:
    """(n, d), from one or more points that lie within the problem's bounds but for rounding."""
    space, ids = problem.space, problem.parameter_ids
    x = np.atleast_2d(np.asarray(points, dtype=float))
    if x.shape[1:] != (len(ids),):
        raise OdeBayesError(
            f"The points given have shape {x.shape}. Give each {len(ids)} values, one for each of "
            "`problem.parameter_ids`."
        )
    margin = 1e-9 * np.minimum(np.maximum(np.abs(x), 1), space.upper - space.lower)
    inside = np.isfinite(x) & (x >= space.lower - margin) & (x <= space.upper + margin)
    for row, column in np.argwhere(~inside):
        raise OdeBayesError(
            f"{kind} {row + 1} has {ids[column]} = {x[row, column]:g}, outside "
            f"[{space.lower[column]:g}, {space.upper[column]:g}]. Give it on the estimation "
            f"scale ({space.scales[column]})."
        )
    return x


def places_of(names: Names | None, known: Iterable[str], where: str) -> list[int]:
    """The places of some parameters among the `known`, by default of all."""
    known = list(known)
    names = known if names is None else as_list(names)
    for name in names:
        if name not in known:
            raise OdeBayesError(
                f"The parameter {name!r} is not {where}.{did_you_mean(name, known)}"
            )
    if not names:
        raise OdeBayesError(f"No parameter is chosen. Name one that is {where}.")
    return [known.index(name) for name in dict.fromkeys(names)]
