"""The figure and the report section of a bootstrap."""

from typing import Any

import numpy as np

from odebayes.report import style
from odebayes.report.page import Block, Picture, Section, Table

_AXES = ("misfit (minus log likelihood)", "correlation of successive residuals")


def plot(result: Any) -> style.Figure:
    fig, axes = style.panels(2, height=3.0, legend=True)
    simulated = result.statistics[result.fitted].T
    for ax, name, values, test in zip(
        axes, _AXES, simulated, result.tests.itertuples(), strict=True
    ):
        ax.hist(values, bins=round(np.sqrt(len(values))) + 2, color=style.BLUE, alpha=0.7)
        ax.axvline(test.observed, color=style.RED, lw=2)
        style.label(ax, f"z = {test.z_score:.2f}, p = {test.p_value:.3g}", name, "data sets")
    style.add_legend(fig, {"simulated from the fit": style.BLUE, "the problem's data": style.RED})
    return fig


def section(result: Any) -> Section:
    tests = (
        "Data sets were simulated from the best fit and fitted in turn. A model that misses "
        "something puts the red line to the right of the histogram. Where the noise is estimated "
        "it absorbs the misfit, and only the correlation can show a fault."
    )
    intervals = (
        f"The central {100 * result.level:g}% of the fits to simulated data. An end is ∞ where "
        "those fits meet a bound or leave the parameter undetermined."
    )
    open_ = np.isinf(result.intervals[["lower", "upper"]]).any(axis=1).tolist()
    blocks: list[Block] = [
        Picture(plot(result), tests),
        Table(result.intervals, intervals, open_, rounded=True),
    ]
    return Section("Bootstrap", result.verdict, result.reliable, blocks)
