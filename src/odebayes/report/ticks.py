"""Ticks for logarithmic axes, in plain text and never so many that their labels touch."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import (
    Formatter,
    Locator,
    LogFormatterSciNotation,
    MaxNLocator,
    NullFormatter,
    NullLocator,
)

from odebayes.arrays import Floats

_MOST_TICKS = 6
# In points: a character's width, the gap between labels side by side, and a line's height.
_CHARACTER, _GAP, _LINE = 5.2, 6.0, 16.0
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def plain_log_ticks(ax: Axes) -> None:
    """Replace the default labels of log axes, which are mathtext."""
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
            axis.set_major_formatter(_Powers())
            axis.set_minor_formatter(NullFormatter())
            axis.set_minor_locator(NullLocator())
            if axis.get_scale() == "log":
                axis.set_major_locator(_Roomy(ax, axis is ax.xaxis))


class _Powers(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return _labels([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return _labels(values)


class _Roomy(Locator):
    def __init__(self, ax: Axes, across: bool) -> None:
        self._ax, self._across = ax, across

    def __call__(self) -> Sequence[float]:
        ax = self._ax
        low, high = sorted(ax.get_xlim() if self._across else ax.get_ylim())
        length = (ax.bbox.width if self._across else ax.bbox.height) * 72 / ax.figure.dpi

        def fits(ticks: Floats) -> bool:
            gaps = np.diff(np.log(ticks)) * length / (math.log(high) - math.log(low))
            widths = _CHARACTER * np.array([len(label) for label in _labels(ticks.tolist())])
            needed = (widths[1:] + widths[:-1]) / 2 + _GAP if self._across else _LINE
            return len(ticks) <= _MOST_TICKS and bool((gaps >= needed).all())

        inside = (ticks[(ticks >= low) & (ticks <= high)] for ticks in _choices(low, high))
        return next(filter(fits, inside)).tolist()


def _choices(low: float, high: float) -> Iterator[Floats]:
    """Round values around the range, ever fewer."""
    if high < 5 * low:
        for bins in (5, 4, 3, 2):
            ticks = np.asarray(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
            yield ticks
        yield ticks[ticks >= low][:1]
    powers = np.arange(math.floor(math.log10(low)), min(math.ceil(math.log10(high)), 307) + 1)
    for steps in ((1, 2, 5), (1, 3)):
        ticks = np.outer(10.0**powers, steps).ravel()
        yield ticks
    if ((10.0**powers >= low) & (10.0**powers <= high)).sum() < 2:
        yield ticks[(ticks >= low) & (ticks <= high)][::2]
    for stride in count(1):
        yield 10.0 ** powers[powers % stride == 0]


def _labels(values: Sequence[float]) -> list[str]:
    """All as decimals, or all as powers of ten."""
    if all(value == 0 or 1e-3 <= abs(value) <= 1e4 for value in values):
        return [f"{value:g}" for value in values]
    return list(map(_power_of_ten, values))


def _power_of_ten(value: float) -> str:
    mantissa, exponent = f"{value:e}".split("e")
    if int(exponent) == 0 or abs(value) == 10:
        return f"{value:g}"
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"
