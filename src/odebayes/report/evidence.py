"""The figure and the report section of an evidence."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from odebayes.arrays import Floats
from odebayes.report import style
from odebayes.report.page import Block, Details, Picture, Section, Table
from odebayes.selection.estimate import Estimate, Integrand


def plot(estimate: Estimate) -> style.Figure:
    if estimate.integrand is not None:
        return _integrand(estimate.integrand)
    if estimate.trace is not None and estimate.log_weights is not None:
        fig, (left, right) = style.panels(2, height=3.0)
        _trace(left, estimate.trace)
        _weights(right, estimate.log_weights, estimate.tail_shape)
        return fig
    fig, ax = style.figure(5.5, 1.5)
    ax.errorbar(estimate.log_evidence, 0, xerr=1.96 * np.nan_to_num(estimate.std_error), fmt="o")
    ax.set_yticks([0], [estimate.method])
    style.label(ax, x="log evidence")
    return fig


def section(estimate: Estimate, overview: pd.DataFrame, rungs: pd.DataFrame | None) -> Section:
    blocks: list[Block] = [
        Table(
            overview.rename(columns=lambda name: name.replace("_", " ")),
            "The natural log of the likelihood's mean under the prior. It depends on the priors "
            "and bounds, and means something only beside another model's, on the same data.",
        )
    ]
    if estimate.failures:
        blocks.append(
            f"The solver failed at {estimate.failures:,} of {estimate.evaluations:,} points. "
            "Their likelihood counts as zero."
        )
    if rungs is not None:
        caption = (
            "The expected log deviance is the mean log likelihood under likelihood^τ × prior; its "
            "integral over τ is the log evidence. Where it is too steep for quadrature, stepping "
            "stones give the integral. Bars are 95% intervals."
        )
        blocks += [Picture(plot(estimate), caption), Details("Temperatures", [Table(rungs)])]
    elif estimate.trace is not None:
        caption = (
            "The estimate should settle without jumps. The weights may have a Pareto shape of up "
            "to 0.7; beyond that a few draws decide the result."
        )
        blocks.append(Picture(plot(estimate), caption))
    return Section("Evidence", estimate.verdict, estimate.reliable, blocks)


def _integrand(rungs: Integrand) -> style.Figure:
    fig, (whole, near_prior) = style.panels(2, height=3.2, legend=True)
    temperature, mean = rungs.temperature, rungs.mean
    colors = np.where(rungs.stepped, style.ORANGE, style.BLUE)
    colors[-1] = colors[-2]
    # The values next to the prior can be lower by thirty orders of magnitude.
    floor = np.interp(0.02, temperature[1:], mean[1:])
    floor = mean.min() if mean[-1] - mean.min() < 2 * (mean[-1] - floor) else floor
    margin = 0.06 * abs(mean[-1] - floor) + 1e-6
    shown = mean > floor - 1e3 * margin
    whole.errorbar(
        temperature[shown], mean[shown], 1.96 * rungs.std_error[shown], color=style.GREY, lw=0.8
    )
    whole.scatter(temperature[shown], mean[shown], 14, colors[shown], zorder=3)
    whole.set_ylim(floor - margin, mean.max() + margin)
    style.label(whole, "Expected log deviance", "temperature τ", "mean log likelihood")

    area = (temperature * (mean[-1] - mean))[1:]
    near_prior.plot(temperature[1:], area, color=style.GREY, lw=0.8)
    near_prior.scatter(temperature[1:], area, 14, colors[1:], zorder=3)
    near_prior.set_xscale("log")
    style.label(
        near_prior,
        "The same over log τ: the area is what the evidence loses to the prior's width",
        "temperature τ",
        "τ × shortfall from τ = 1",
    )
    kinds = {"quadrature": style.BLUE, "stepping stones": style.ORANGE}
    style.add_legend(
        fig,
        {k: Line2D([], [], color=c, marker="o", ls="") for k, c in kinds.items() if c in colors},
    )
    return fig


def _trace(ax: Axes, trace: Floats) -> None:
    draws, value, error = trace[np.isfinite(trace).all(axis=1)].T
    ax.fill_between(draws, value - 1.96 * error, value + 1.96 * error, color=style.LIGHT)
    ax.plot(draws, value, color=style.BLUE)
    ax.set_xscale("log")
    style.label(ax, "The estimate and its 95% interval", "draws", "log evidence")


def _weights(ax: Axes, log_weights: Floats, shape: float) -> None:
    share = np.arange(1, len(log_weights) + 1) / len(log_weights)
    ax.plot(share, np.exp(log_weights), color=style.BLUE)
    ax.axhline(1, color=style.GREY, lw=0.8)
    ax.set_xscale("log")
    ax.set_ylim(bottom=0)
    title = f"Importance weights, with a Pareto shape of {shape:.2f}"
    style.label(ax, title, "share of the draws, heaviest first", "weight over the mean")
