"""The figures and the report section of a stage that ran by group."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.prediction.layout import Panel
from odebayes.report import comparison, curves, style
from odebayes.report import fit as fit_figures
from odebayes.report.page import Block, Details, Heading, Picture, Section, Table

# A page shows this much. The run's tables and the groups' own results hold the rest.
MOST_PARAMETERS, MOST_PANELS, MOST_ROWS, MOST_EXAMPLES = 24, 16, 2500, 3
NAMED_GROUPS = 20


def section(groups: Any, examples: Sequence[Block] | None = None) -> Section:
    """Without `examples`, a few groups are shown by their own figures."""
    blocks = _troubles(groups)
    if not groups.summary.empty:
        blocks += _pooled_blocks(groups)
    elif "log_evidence" in groups.table:
        blocks.append(Picture(evidences(groups), "Each group's log evidence, in rising order."))
    blocks += _own_figures(groups) if examples is None else examples
    table = groups.table.drop(columns="verdict")
    blocks += [Heading("Every group"), _long_table(table, ~table["reliable"])]
    blocks.append(Details("Every group in detail", [_long_table(groups.details)]))
    title = f"{groups.title} by {groups.by}"
    return Section(title, groups.verdict, groups.reliable, blocks, groups.caution)


def comparison_section(result: Any) -> Section:
    ensemble = comparison.section(result, [])
    table = result.table
    caption = (
        f"Above zero, a group favours {result.best} over its strongest rival there. The lines "
        "mark strong and decisive evidence on Jeffreys' scale."
    )
    blocks: list[Block] = [
        Heading("Group by group"),
        Picture(bayes_factors(result), caption),
        _long_table(comparison.headed(table), ~table["reliable"]),
        Details("Every group and model", [_long_table(comparison.headed(result.details))]),
        Heading("All groups together"),
        "Here every group follows the same model, with parameters of its own.",
        *ensemble.blocks,
        *(_model_in_detail(name, evidence) for name, evidence in result.evidences.items()),
    ]
    return replace(ensemble, title=f"{ensemble.title} by {result.by}", blocks=blocks)


def _model_in_detail(name: str, evidence: Any) -> Details:
    blocks: list[Block] = [evidence.verdict, *_troubles(evidence), Picture(evidences(evidence))]
    if evidence.finished[0].result.best_fit is not None:
        blocks += fitted_curves(evidence, lambda own: own.best_fit)
    return Details(f"The fits and evidence of {name}", blocks)


def _troubles(groups: Any) -> list[Block]:
    """Why groups failed or are unreliable."""
    rows = {
        member.label: ("failed" if member.result is None else "unreliable", member.verdict)
        for member in groups.members
        if not member.reliable
    }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["outcome", "reason"])
    return [Heading("Groups to look at"), _long_table(table.rename_axis(groups.by))] if rows else []


def _long_table(frame: pd.DataFrame, flagged: Any = ()) -> Table:
    caption = f"The first {MOST_ROWS:,} rows. The run's folder has them all."
    shown = frame.iloc[:MOST_ROWS].rename(index=str, level=0)
    return Table(shown, caption * (len(frame) > MOST_ROWS), list(flagged)[:MOST_ROWS])


def parameters(groups: Any) -> style.Figure:
    """For each parameter, the groups in rising order, over the pooled median and interval."""
    shown = list(groups.parameter_values.items())[:MOST_PARAMETERS]
    if not shown:
        raise OdeBayesError(
            "There is nothing to compare between the groups. Plot one, as in result[label].plot()."
        )
    columns = 2 if len(shown) in (2, 4) else 3 if len(shown) <= 9 else 4
    figure, axes = style.panels(len(shown), columns, height=2.7, legend=True)
    for ax, (name, frame) in zip(axes, shown, strict=True):
        pooled = groups.summary.loc[name]
        band = ax.axhspan(pooled["lower"], pooled["upper"], color=style.LIGHT, alpha=0.5, lw=0)
        middle = ax.axhline(pooled["median"], color=style.GREY, lw=0.8)
        low, median, high = np.quantile(frame.to_numpy(), [0.025, 0.5, 0.975], axis=1)
        if hasattr(groups, "intervals"):
            ends = groups.intervals.xs(name, level=-1).loc[frame.index, ["lower", "upper"]]
            low, high = ends.to_numpy().T
        finite = (every := np.r_[low, median, high])[np.isfinite(every)]
        if finite.min() > 0 and finite.max() > 30 * finite.min():
            ax.set_yscale("log")
        ax.update_datalim([(1, finite.min()), (1, finite.max())])
        ax.autoscale_view()
        # An open interval runs to the edge.
        edges = ax.set_ylim(ax.get_ylim())
        reliable = groups.table["reliable"].loc[frame.index]
        order = _ranked(ax, reliable, median, low.clip(*edges), high.clip(*edges))
        style.label(ax, name, f"{groups.by}, {order}")
    own = "Median and 95% interval" if frame.shape[1] > 1 else "Best fit"
    own += " and its interval" * hasattr(groups, "intervals")
    _legend(figure, {own: style.BLUE, "Pooled median": middle, "Pooled 95%": band}, groups)
    return figure


def evidences(groups: Any) -> style.Figure:
    table = groups.table.loc[list(groups)]
    value, error = table["log_evidence"].to_numpy(), 1.96 * table["std_error"].to_numpy()
    figure, (ax,) = style.panels(1, width=style.WIDTH, height=3.0, legend=True)
    order = _ranked(ax, table["reliable"], value, value - error, value + error)
    style.label(ax, x=f"{groups.by}, {order}", y="log evidence")
    _legend(figure, {"Estimate and 95% interval": style.BLUE}, groups)
    return figure


def bayes_factors(result: Any) -> style.Figure:
    table = result.table
    value = table["log_bayes_factor"].to_numpy() / np.log(10)
    error = 1.96 * table["std_error"].to_numpy() / np.log(10)
    figure, (ax,) = style.panels(1, width=style.WIDTH, height=3.4, legend=True)
    for level in range(-2, 3):
        ax.axhline(level, color=style.LIGHT if level else style.GREY, lw=0.8)
    order = _ranked(ax, table["reliable"], value, value - error, value + error)
    if (largest := np.abs(np.nan_to_num(value)).max()) > 30:
        ax.set_yscale("symlog", linthresh=2)
        ax.set_ylim(1.5 * min(-2, np.nanmin(value)), 1.5 * max(2, np.nanmax(value)))
        decades = 10 ** np.arange(1, np.log10(largest) + 0.01)
        ticks = [
            *-decades[-decades >= np.nanmin(value)],
            -2,
            0,
            2,
            *decades[decades <= np.nanmax(value)],
        ]
        ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    style.label(ax, x=f"{result.by}, {order}", y=f"log₁₀ Bayes factor for {result.best}")
    _legend(figure, {"Estimate and 95% interval": style.BLUE}, *result.evidences.values())
    return figure


def _ranked(ax: Axes, reliable: pd.Series, value: Floats, low: Floats, high: Floats) -> str:
    """`reliable` is indexed by the groups' labels. Returns what the ticks mean."""
    order = np.argsort(value, kind="stable")
    place, few = np.arange(1, len(order) + 1), len(order) <= NAMED_GROUPS
    colors = [style.BLUE if good else style.RED for good in reliable.iloc[order]]
    ax.vlines(place, low[order], high[order], colors, lw=1.5 if few else 0.7, alpha=0.45)
    ax.scatter(place, value[order], 18 if few else 5, colors, lw=0, zorder=3)
    names = list(map(str, reliable.index[order]))
    room = 11 * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    if few and len(names) * (1 + max(map(len, names))) < room:
        ax.set_xticks(place, names)
        return "in rising order"
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return "by rank"


def fitted_curves(groups: Any, best_fit: Callable[[Any], Floats]) -> list[Block]:
    """The best fits against the data, for as many groups as fill one figure."""
    panels: list[Panel] = []
    frames: list[pd.DataFrame] = []
    for label in _examples(groups, MOST_PANELS):
        fit, offset = groups[label], sum(map(len, frames))
        own, values = fit_figures.fitted_curves(fit.problem, best_fit(fit))
        if panels and len(panels) + len(own) > MOST_PANELS:
            break
        frames.append(values)
        for panel in own[:MOST_PANELS]:
            lines = [
                replace(line, curve=line.curve + offset, marks=line.marks + offset)
                for line in panel.lines
            ]
            title = f"{groups.by} {label}: {panel.title}"
            panels.append(replace(panel, title=title, lines=tuple(lines)))
    values = pd.concat(frames, ignore_index=True)
    figure = curves.draw(panels, values, fit_figures.KEYS, groups.problem.simulated)
    caption = f"{len(frames)} of the {len(groups):,} groups, any unreliable ones first."
    return [Heading("Fits against the data"), Picture(figure, caption)]


def verdict_counts(groups: Any) -> list[Block]:
    return [Table(groups.counts, "The number of groups with each verdict."), *_own_figures(groups)]


def _own_figures(groups: Any) -> list[Block]:
    """The first is in view, and the others are folded."""
    first, *others = (
        Details(name, [Picture(result.plot(), f"{name}. {result.verdict}")])
        for label in _examples(groups, MOST_EXAMPLES)
        for name, result in [(f"{groups.by} {label}", groups[label])]
    )
    return [Heading("Single groups"), *first.blocks, *others]


def _examples(groups: Any, most: int) -> list[Any]:
    """Unreliable groups, then others from all over the table."""
    doubtful = [member.label for member in groups.finished if not member.reliable]
    spread = list(groups)[:: max(1, len(groups) // most)]
    return list(dict.fromkeys(doubtful[: (most + 1) // 2] + spread))[:most]


def _pooled_blocks(groups: Any) -> list[Block]:
    summary = groups.summary
    table = summary[["groups", "median", "cv"]].copy()
    for name in ("mean", "lower", "upper"):
        table[name] = _with_range(summary, name, f"{name}_low", f"{name}_high")
    caption = (
        f"The {groups.values_are} of all groups, each group with equal weight, on the linear "
        "scale. cv is the standard deviation over the mean. 95% of the values lie between lower "
        "and upper. In brackets: 95% intervals from resampling the groups; a wide one shows that "
        "a few groups decide the figure."
    )
    if "cv_within_mean" in summary:
        within = (f"cv_within_{part}" for part in ("mean", "min", "max"))
        table["cv within a group"] = _with_range(summary, *within)
        caption += " The last column is the mean of the groups' own cv, with the least and largest."
    figure = Picture(
        parameters(groups),
        f"The {groups.values_are} by group, with the pooled median and interval behind them.",
    )
    # Beside intervals, the table would only repeat that of the fit.
    tables = [] if hasattr(groups, "intervals") else [Table(table, caption)]
    return [Heading("Parameters across the groups"), figure, *tables]


def _with_range(frame: pd.DataFrame, *columns: str) -> list[str]:
    return ["{:.4g} [{:.4g}, {:.4g}]".format(*row) for row in frame[list(columns)].to_numpy()]


def _legend(figure: style.Figure, entries: dict[str, Any], *results: Any) -> None:
    if not all(member.reliable for groups in results for member in groups.finished):
        entries["Unreliable"] = style.RED
    if results[0].problem.simulated:
        entries["From simulated data"] = "none"
    style.add_legend(figure, entries)
