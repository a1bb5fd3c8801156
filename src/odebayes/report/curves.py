"""Draws panels of model curves, their bands and the measurements."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from odebayes.arrays import Floats
from odebayes.prediction.layout import Line, Panel, evenly
from odebayes.report import style
from odebayes.report.page import Block, Details, Picture

OPEN_PANELS, MOST_PANELS = 16, 160

# The columns that hold each band's ends, and its opacity.
_BANDS = {("predictive_lower", "predictive_upper"): 0.15, ("lower", "upper"): 0.4}


def draw(
    panels: Sequence[Panel], values: pd.DataFrame, keys: Sequence[str], simulated: bool
) -> style.Figure:
    """`values` has the columns x and median, and those of the bands that there are.

    `keys` name the curve, the predictive band and the credible band in the legend.
    """
    few = len(panels) <= 2 or len(panels) == 4
    columns, height = (2, 3.2) if few else (3, 2.6) if len(panels) <= 9 else (4, 2.3)
    figure, axes = style.panels(len(panels), columns, height=height, legend=True)
    arrays = {str(name): values[name].to_numpy() for name in values}
    for ax, panel in zip(axes, panels, strict=True):
        _panel(ax, panel, arrays)

    lines = [line for panel in panels for line in panel.lines]
    rows = np.concatenate([panel.rows for panel in panels])
    entries: dict = {}
    if any(len(line.measured_y) for line in lines):
        dot = Line2D([], [], ls="", marker="o", ms=3.5, color=style.INK)
        entries["Simulated data" if simulated else "Measured"] = dot
    entries[keys[0]] = style.BLUE
    for key, ((lower, _), opacity) in zip(keys[1:], _BANDS.items(), strict=False):
        if np.isfinite(arrays[lower][rows]).any():
            entries[key] = Patch(color=style.BLUE, alpha=opacity, lw=0)
    if simulated and "Simulated data" not in entries:
        entries["From simulated data"] = Patch(alpha=0)
    style.add_legend(figure, entries)
    return figure


def pictures(
    panels: Sequence[Panel],
    values: pd.DataFrame,
    keys: Sequence[str],
    simulated: bool,
    caption: str,
) -> list[Block]:
    """The first panels in view, and the rest folded."""
    if len(panels) <= 2 * OPEN_PANELS:
        return [Picture(draw(panels, values, keys, simulated), caption)]
    first, rest = panels[:OPEN_PANELS], panels[OPEN_PANELS:MOST_PANELS]
    summary = f"{len(rest)} more panels"
    if len(panels) > MOST_PANELS:
        summary += f"; the last {len(panels) - MOST_PANELS} are drawn only by .plot()"
    return [
        Picture(draw(first, values, keys, simulated), caption),
        Details(summary, [Picture(draw(run, values, keys, simulated)) for run in evenly(rest, 48)]),
    ]


def _panel(ax: Axes, panel: Panel, values: dict[str, Floats]) -> None:
    colors = style.colors(len(panel.lines), ordered=len(panel.lines) > 4)
    with_data = sum(len(line.measured_y) > 0 for line in panel.lines)
    fade = min(1.0, 2.5 / len(panel.lines))
    for line, color in zip(panel.lines, colors, strict=True):
        _line(ax, line, values, color, color if with_data > 1 else style.INK, fade)

    style.label(ax, panel.title, panel.x_label, subtitle=panel.subtitle)
    if panel.categories:
        _categories(ax, panel.categories)
    elif panel.log_x:
        x = values["x"][panel.rows]
        if x.min() > 0:
            ax.set_xscale("log")
        else:
            least = 10 ** np.floor(np.log10(x[x > 0].min()))
            ax.set_xscale("symlog", linthresh=least, linscale=0.8)
            decades = np.arange(np.log10(least), np.log10(x.max()) + 0.01)
            ax.set_xticks([0, *10 ** decades[:: -1 - len(decades) // 5]])
            ax.set_xlim(-0.2 * least, 1.4 * x.max())

    labelled = len(panel.lines) > 1
    legend = 0.12 * min(len(panel.lines), 5) * labelled * ax.figure.dpi / ax.bbox.height
    _limit_y(ax, panel, values, headroom=legend / (1 - legend))
    if labelled:
        ax.legend(
            [Line2D([], [], color=color, lw=2) for color in colors],
            [style.shorten(line.label, 36) for line in panel.lines],
            loc="upper right",
            ncols=-(-len(panel.lines) // 5),
            fontsize=7,
            frameon=False,
            handlelength=1,
            labelspacing=0.15,
            borderaxespad=0,
            borderpad=0.1,
        )


def _line(
    ax: Axes, line: Line, values: dict[str, Floats], color: str, dots: str, fade: float
) -> None:
    x, median, curve, marks = values["x"], values["median"], line.curve, line.marks
    for (lower, upper), opacity in _BANDS.items():
        if lower not in values:
            continue
        low, high = values[lower], values[upper]
        if len(marks) and (lower != "lower" or not len(curve)):
            thickness = 3 if len(curve) or len(marks) > 12 else 12
            ax.vlines(x[marks], low[marks], high[marks], color, lw=thickness, alpha=opacity + 0.1)
        elif len(curve):
            ax.fill_between(
                x[curve], low[curve], high[curve], color=color, alpha=opacity * fade, lw=0
            )
    count = len(line.measured_y)
    if len(curve):
        # Dense measurements would hide a curve of their own colour.
        hidden = count >= 100 and dots == color
        stroke, width = (style.INK, 0.7) if hidden else (color, 1.3)
        ax.plot(x[curve], median[curve], color=stroke, lw=width, zorder=3)
    else:
        ax.plot(x[marks], median[marks], "_", color=color, ms=12, mew=1.5, zorder=3)
    size, opacity = (3.4, 0.9) if count < 100 else (2.2, 0.5) if count < 1000 else (1.4, 0.2)
    ax.plot(line.measured_x, line.measured_y, "o", color=dots, ms=size, mew=0, alpha=opacity)


def _limit_y(ax: Axes, panel: Panel, values: dict[str, Floats], headroom: float) -> None:
    rows = panel.rows
    measured = np.concatenate([line.measured_y for line in panel.lines])
    shown = np.concatenate([measured, *(v[rows] for name, v in values.items() if name != "x")])
    shown = shown[np.isfinite(shown)]
    if not len(shown):
        ax.text(0.5, 0.5, "no solution", color=style.RED, ha="center", transform=ax.transAxes)
        return
    low, high = shown.min(), shown.max()
    log = panel.log_noise and len(measured) > 0 and measured.max() > 8 * measured.min() > 0
    if log:
        ax.set_yscale("log")
        # A curve that starts from zero would stretch the axis without end.
        low, high = np.log([max(low, measured.min() / 3), high])
    # Rounding errors in a constant are not worth magnifying.
    span = high - low if high - low > 1e-6 * abs(high) else abs(high) or 1.0
    limits = np.array([low - 0.05 * span, high + (0.05 + headroom) * span])
    ax.set_ylim(*(np.exp(limits) if log else limits))


def _categories(ax: Axes, labels: Sequence[str]) -> None:
    ax.set_xlim(-0.7, len(labels) - 0.3)
    if len(labels) == 1:
        ax.set_xticks([0], [style.shorten(labels[0], 30)])
        return
    shown = [style.shorten(label, 24) for label in labels]
    ax.set_xticks(range(len(labels)), shown, rotation=30, ha="right", rotation_mode="anchor")
    ax.tick_params(axis="x", labelsize=7)
    box, lift = ax.get_position(), max(0, 0.028 * max(map(len, shown)) - 0.25)
    lift *= ax.figure.dpi / ax.figure.bbox.height
    ax.set_position((box.x0, box.y0 + lift, box.width, box.height - lift))
