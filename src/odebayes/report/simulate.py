"""The figure of a plain simulation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from odebayes.prediction.layout import time_label
from odebayes.report import style

_MOST_PANELS = 96


def plot(table: pd.DataFrame, names: Mapping[str, str], time_unit: str = "") -> style.Figure:
    """A panel for each column, since species differ by orders of magnitude."""
    table = table[np.isfinite(table.iloc[:, 0])]
    table = table.iloc[np.argsort(table.iloc[:, 0].to_numpy())]
    count = table.shape[1] - 1
    shown, small = min(count, _MOST_PANELS), count > 24
    figure, axes = style.panels(
        shown, 6 if small else 4, height=1.7 if small else 2.4, legend=shown < count
    )
    for index, ax in enumerate(axes, start=1):
        column, marker = str(table.columns[index]), "o" if len(table) < 20 else ""
        ax.plot(table.iloc[:, 0], table.iloc[:, index], color=style.BLUE, marker=marker, ms=3)
        name = names.get(column, column)
        title = column if name == column else f"{column}: {name}"
        style.label(ax, title, x=time_label(time_unit))
    if shown < count:
        style.add_legend(figure, {f"The first {shown} of {count} variables": style.BLUE})
    return figure
