"""Panels of curves, and the rows of a measurement table at which the model must be evaluated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from odebayes.arrays import Floats, Indices

CONDITION, PREEQUILIBRATION = "simulationConditionId", "preequilibrationConditionId"


def _no_rows() -> Indices:
    return np.empty(0, dtype=int)


@dataclass(frozen=True, eq=False)
class Line:
    """One colour in a panel. `curve` rows are joined; `marks` rows stand alone, with bars."""

    label: str
    curve: Indices = field(default_factory=_no_rows)
    marks: Indices = field(default_factory=_no_rows)
    measured_x: Floats = field(default_factory=_no_rows)
    measured_y: Floats = field(default_factory=_no_rows)


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    subtitle: str
    x_label: str
    lines: tuple[Line, ...]
    log_x: bool = False
    log_noise: bool = False
    # Labels for x = 0, 1, ..., where x is no quantity.
    categories: tuple[str, ...] = ()

    @property
    def rows(self) -> Indices:
        return np.concatenate([rows for line in self.lines for rows in (line.curve, line.marks)])


class Layout:
    """Collects panels, and the arguments of `Problem.with_measurements` that fill them."""

    def __init__(self) -> None:
        self.panels: list[Panel] = []
        self.conditions: dict[str, dict[str, Any]] = {}
        self._rows: list[pd.DataFrame] = []
        self._x: list[Floats] = []
        self._count = 0

    @property
    def rows(self) -> pd.DataFrame:
        return pd.concat(self._rows, ignore_index=True).assign(measurement=np.nan)

    @property
    def x(self) -> Floats:
        """Where each row is drawn."""
        return np.concatenate(self._x)

    def add_rows(self, rows: pd.DataFrame, x: Any) -> Indices:
        self._rows.append(rows)
        self._x.append(np.asarray(x, dtype=float))
        self._count += len(rows)
        return np.arange(self._count - len(rows), self._count)


def time_label(unit: str) -> str:
    return f"time ({unit})" if unit else "time"


def moment(time: float) -> str:
    return "steady state" if time == np.inf else f"t = {time:g}"


def spans_decades(values: Any) -> bool:
    """Whether the values are spread more evenly on a logarithmic axis than on a linear one."""
    values = np.unique(values)
    positive = values[values > 0]
    if values[0] < 0 or len(positive) < 3 or positive[-1] < 50 * positive[0]:
        return False
    return bool(np.median(positive) < 0.12 * positive[-1])


def log_times(times: Any) -> bool:
    """Time stays linear unless most of the course would be squeezed against the axis."""
    times = np.unique(times)
    return spans_decades(times) and times[0] > 0 and np.median(times) < 0.05 * times[-1]


def time_grid(measured: Floats, points: int, log: bool, start: float) -> Floats:
    """Times for a smooth curve: denser at the start, and at least as dense as the data."""
    measured = np.unique(measured)
    if log:
        return np.geomspace(measured[0], measured[-1], points)
    kept = measured[:: 1 + len(measured) // (4 * points)]
    smooth = start + (measured[-1] - start) * np.linspace(0, 1, points)[:-1] ** 1.6
    return np.union1d(smooth, [*kept, measured[-1]])


def evenly[T](items: Sequence[T], most: int) -> Iterable[Sequence[T]]:
    """The items in the fewest runs of at most `most`, of about equal length."""
    count = -(-len(items) // most)
    return (items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count))
