"""Reads a row of the parameter table, with the priors of either version of PEtab."""

import math
from collections.abc import Callable

from odebayes.problem.cells import Row
from odebayes.problem.definition import Parameter
from odebayes.problem.priors import Prior
from odebayes.problem.scales import LOG_BASES

TRUTH = {"1": True, "0": False, "1.0": True, "0.0": False, "true": True, "false": False}
# By distribution: what its numbers mean, and from them the family, location, spread and shape.
_FORMS: dict[str, tuple[str, Callable[..., tuple[str, float, float, float]]]] = {
    "uniform": ("lower;upper", lambda low, high: ("uniform", low, high - low, 0.0)),
    "log-uniform": (
        "lower;upper, both above zero",
        lambda low, high: ("uniform", math.log(low), math.log(high / low), 0.0),
    ),
    "triangular": (
        "lower;mode;upper",
        lambda low, mode, high: ("triangular", low, high - low, (mode - low) / (high - low)),
    ),
    "normal": ("location;scale", lambda location, scale: ("normal", location, scale, 0.0)),
    "laplace": ("location;scale", lambda location, scale: ("laplace", location, scale, 0.0)),
    "cauchy": ("location;scale", lambda location, scale: ("cauchy", location, scale, 0.0)),
    "gamma": ("shape;scale", lambda shape, scale: ("gamma", 0.0, scale, shape)),
    "chisquare": ("the degrees of freedom", lambda degrees: ("gamma", 0.0, 2.0, degrees / 2)),
    "exponential": ("the scale", lambda scale: ("gamma", 0.0, scale, 1.0)),
    "rayleigh": ("the scale", lambda scale: ("rayleigh", 0.0, scale, 0.0)),
}


def read_parameter(row: Row, blank_scale: str) -> Parameter:
    """Without priors. A blank `blank_scale` makes an estimated parameter name its scale."""
    estimate = TRUTH[row.choice("estimate", TRUTH, "")]
    return Parameter(
        id=row.text("parameterId"),
        name=row.text("parameterName") or row.text("parameterId"),
        scale=row.choice("parameterScale", LOG_BASES, blank_scale if estimate else "lin"),
        lower=row.number("lowerBound", None if estimate else -math.inf),
        upper=row.number("upperBound", None if estimate else math.inf),
        nominal=row.number("nominalValue", math.nan if estimate else None),
        estimate=estimate,
    )


def read_prior(
    row: Row, column: str, name: str, distribution: str, lives_on: str, declared_on: str = "lin"
) -> Prior | None:
    """From the numbers in `column`. `name` is what the table calls the prior."""
    meaning, standardize = _FORMS[distribution]
    try:
        family, location, spread, shape = standardize(*map(float, row.text(column).split(";")))
    except (TypeError, ValueError, ZeroDivisionError):
        pass
    else:
        shaped = shape > 0 if family == "gamma" else 0 <= shape <= 1
        if shaped and spread > 0 and math.isfinite(location + spread + shape):
            return Prior(family, location, spread, shape, lives_on, declared_on)
    row.fault(
        f"{column} is {row.text(column)!r}. A {name} prior needs finite numbers: {meaning}"
        f"{', with a scale above zero' if 'scale' in meaning else ''}."
    )
    return None
