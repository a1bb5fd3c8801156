"""The figure and the report section of a problem's scalings."""

from typing import Any

import numpy as np

from odebayes.report import style
from odebayes.report.page import Block, Details, Picture, Section, Table


def plot(result: Any) -> style.Figure:
    powers = result.powers.loc[:, result.powers.any()].T
    rows, columns = powers.shape
    fig, ax = style.figure(min(style.WIDTH, 3.5 + 0.6 * columns), 2.0 + 0.19 * rows)
    if powers.empty:
        ax.text(0.5, 0.5, "No scalings", ha="center", color=style.GREY)
        ax.set_axis_off()
        return fig
    ax.imshow(np.sign(powers), cmap="RdBu", vmin=-3, vmax=3, aspect="auto")
    for row, column in np.argwhere(powers.to_numpy()):
        ax.text(column, row, f"{powers.iloc[row, column]:+g}", ha="center", va="center", size=8)
    ax.set_yticks(range(rows), [style.shorten(name, 36) for name in powers.index])
    names = [style.shorten(name, 36) for name in powers.columns]
    ax.set_xticks(range(columns), names, rotation=30, ha="left", rotation_mode="anchor")
    ax.xaxis.tick_top()
    return fig


def section(result: Any) -> Section:
    blocks: list[Block] = []
    if len(result.invariances):
        caption = (
            "For any factor c, each scaling gives the same observables. Unless a prior sets the "
            "scale, fixing the parameter named loses nothing."
        )
        blocks.append(Table(result.invariances, caption))
    if len(result.scales):
        caption = "Scalings that change only the unit of some species, or of time."
        blocks.append(Table(result.scales, caption))
    if len(result.substitutions):
        blocks.append(Details("The decoupled parameters", [Table(result.substitutions)]))
    if len(result.powers):
        caption = "The power of the factor by which each parameter is multiplied."
        blocks.append(Details("The powers", [Picture(plot(result), caption)]))
    return Section("Scalings", result.verdict, None, blocks)
