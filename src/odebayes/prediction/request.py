"""What is to be predicted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odebayes.arguments import as_list, require_counts, require_level
from odebayes.errors import OdeBayesError

LEAST_DRAWS = 100

type Conditions = str | Sequence[str] | Mapping[str, Mapping[str, float | str]]


@dataclass(frozen=True)
class Request:
    """An empty field takes its default. See `ob.predict`."""

    variables: tuple[str, ...] = ()
    times: tuple[float, ...] = ()
    # Each condition's name, and its targets with their values.
    conditions: tuple[tuple[str, tuple[tuple[str, float | str], ...]], ...] = ()
    scanned: str = ""
    doses: tuple[float, ...] = ()
    equilibrate: bool = False
    by_mode: bool = False
    level: float = 0.95
    draws: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        require_level(self.level)
        require_counts(self, draws=LEAST_DRAWS, seed=0)
        if self.scanned and not (len(self.doses) > 1 and np.isfinite(self.doses).all()):
            raise OdeBayesError(f"A scan of {self.scanned} needs two or more finite values.")

    @property
    def as_measured(self) -> bool:
        return not (self.variables or self.times or self.conditions or self.scanned)


def request_for(
    variables: str | Sequence[str] = (),
    times: ArrayLike = (),
    conditions: Conditions = (),
    scan: Mapping[str, ArrayLike] | None = None,
    **settings: Any,
) -> Request:
    """A request from the forms that users write. `settings` are its other fields."""
    if scan is not None and not (isinstance(scan, Mapping) and len(scan) == 1):
        raise OdeBayesError('scan takes one target and its values, as in {"dose": [1, 10, 100]}.')
    scanned, doses = next(iter(scan.items())) if scan else ("", ())
    return Request(
        tuple(dict.fromkeys(as_list(variables))),
        _numbers(times, "times"),
        _conditions(conditions),
        scanned,
        _numbers(doses, f"The values of {scanned}"),
        **settings,
    )


def _numbers(values: ArrayLike, subject: str) -> tuple[float, ...]:
    try:
        numbers = np.unique(np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if np.isnan(numbers).any():
        raise OdeBayesError(f"{subject} must be numbers, not {values!r}.")
    return tuple(numbers.tolist())


def _conditions(conditions: Conditions) -> tuple:
    if not isinstance(conditions, Mapping):
        return tuple((name, ()) for name in dict.fromkeys(as_list(conditions)))
    for name, settings in conditions.items():
        if not isinstance(settings, Mapping):
            raise OdeBayesError(
                f"The condition {name!r} is {settings!r}. Give each a name and what it sets, as in "
                '{"knock-out": {"k1": 0}}.'
            )
        for target, value in settings.items():
            if str(value).strip().lower() in ("", "nan"):
                raise OdeBayesError(f"In the condition {name!r}, {target} has no value. Give one.")
    return tuple(
        (str(name), tuple((target, str(value)) for target, value in settings.items()))
        for name, settings in conditions.items()
    )
