"""The figure and the table of a fit's residuals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from odebayes.arrays import Floats
from odebayes.report import style
from odebayes.report.page import Block, Details, Heading, Picture, Table

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem


def blocks(problem: "Problem", scores: Floats, table: pd.DataFrame) -> list[Block]:
    shown = Table(table.drop(columns="misfit"), flagged=list(table["misfit"]))
    return [
        Heading("Residuals"),
        Picture(
            plot(problem, scores),
            "Measurement minus fit, in standard deviations of the noise. If the model is right, "
            "95% lie in the band with no pattern, and the quantiles follow the diagonal.",
        ),
        shown if table["misfit"].any() else Details("Residuals by observable", [shown]),
    ]


def plot(problem: "Problem", scores: Floats) -> style.Figure:
    figure, (along, quantiles) = style.panels(2, height=3.0)
    for ax, left, width in ((along, 0.06, 0.62), (quantiles, 0.75, 0.24)):
        box = ax.get_position()
        ax.set_position((left, box.y0, width, box.height))
    table, count = problem.measurements, len(scores)
    group, names = pd.factorize(table["observableId"])
    order = np.lexsort((table["time"], pd.factorize(table["simulationConditionId"])[0], group))
    size, opacity = (3.5, 0.9) if count < 1000 else (1.5, 0.4)
    along.axhspan(-1.96, 1.96, color=style.LIGHT, alpha=0.5, lw=0)
    along.axhline(0, color=style.GREY, lw=0.7)
    for parity, color in enumerate((style.BLUE, style.ORANGE)):
        (at,) = np.nonzero(group[order] % 2 == parity)
        along.plot(at, scores[order][at], "o", color=color, ms=size, mew=0, alpha=opacity)
    sizes = np.bincount(group)
    room = (105 * sizes / count).astype(int)
    shown = [name.removeprefix("observable_") for name in names]
    wide = room >= np.minimum([len(name) for name in shown], 7)
    labels = [style.shorten(shown[i], room[i]) for i in np.flatnonzero(wide)]
    along.set_xticks((np.cumsum(sizes) - (sizes + 1) / 2)[wide], labels)
    along.margins(x=0.01)
    title = "Residuals of simulated data" if problem.simulated else "Residuals"
    style.label(along, title, "by observable, then condition and time", "standardised residual")

    expected = special.ndtri((np.arange(count) + 0.5) / count)
    quantiles.axline((0, 0), slope=1, color=style.GREY, lw=0.7)
    quantiles.plot(expected, np.sort(scores), "o", color=style.BLUE, ms=size, mew=0)
    style.label(quantiles, "Quantiles", "expected", "observed")
    return figure
