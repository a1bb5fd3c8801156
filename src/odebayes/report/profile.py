"""The figures and report sections of parameter, pair and prediction profiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from odebayes.arrays import Floats
from odebayes.problem.scales import linear
from odebayes.profiling.curve import height
from odebayes.profiling.profiles import IDENTIFIABLE, Profile, threshold_of
from odebayes.profiling.tables import labels_of
from odebayes.report import style
from odebayes.report.page import Block, Details, Picture, Section, Table
from odebayes.wording import listing

_MOST_OPEN_PANELS = 24
_SET = "#dcebf4"
_CURVES = (
    "Each curve is the best fit with one {} held at the value shown, as twice the loss in log {}. "
    "The confidence set is where it stays under the dashed line."
)


def plot(result: Any, places: Sequence[int]) -> style.Figure:
    names, threshold = labels_of(result.intervals), threshold_of(result.level)
    many = len(places) > _MOST_OPEN_PANELS
    fig, axes = style.panels(
        len(places), 6 if many else 4, height=1.7 if many else 2.3, legend=True
    )
    for count, (ax, place) in enumerate(zip(axes, places, strict=True)):
        profile = result.profiles[place]
        _panel(ax, profile, _scale(result, place), threshold)
        note = "" if profile.verdict == IDENTIFIABLE else profile.verdict
        style.label(ax, names[place], note, "Δχ²" * (count % (6 if many else 4) == 0))
        ax.xaxis.label.set_color(style.RED)
    shaped = any(result.profiles[place].without_prior for place in places)
    entries: dict[str, Any] = {"posterior" if result.use_prior else "likelihood": style.BLUE}
    entries |= {"likelihood (coarse)": style.ORANGE} if shaped else {}
    entries[f"{100 * result.level:g}% threshold"] = Line2D([], [], color=style.GREY, ls="--", lw=1)
    style.add_legend(fig, entries | {"confidence set": Patch(color=_SET)})
    return fig


def section(result: Any) -> Section:
    title = "Profiles" if result.use_prior else "Likelihood profiles"
    return Section(title, result.verdict, result.reliable, _blocks(result, "parameter"))


def prediction_section(result: Any) -> Section:
    blocks = _blocks(result, "prediction")
    courses = result.intervals[np.isfinite(result.intervals.index.get_level_values("time"))]
    if courses.index.get_level_values("time").nunique() > 2:
        caption = "The best fit, and the interval at each time. A triangle marks an open end."
        blocks.insert(0, Picture(_bands(courses), caption))
    return Section("Prediction profiles", result.verdict, result.reliable, blocks)


def plot_pair(result: Any) -> style.Figure:
    fig, ax = style.figure(6.0, 4.6)
    x, y = (linear(grid, scale) for grid, scale in zip(result.grids, result.scales, strict=True))
    edge = float(height(result.threshold / 2))
    heights = np.minimum(height(result.rises.T), 2 * edge)
    levels = np.sqrt(np.linspace(0, 1.5, 13)) * edge
    shades = ax.contourf(x, y, heights, levels, cmap="Blues_r")
    if heights.max() > edge:
        ax.contour(x, y, heights, [edge], colors=style.INK, linewidths=1.2)
    bar = fig.colorbar(shades, ticks=levels[::2], format=lambda value, _: f"{value**2:.1f}")
    bar.set_label("Δχ²")
    best = [linear(m.estimate, s) for m, s in zip(result.margins, result.scales, strict=True)]
    (mark,) = ax.plot(*best, "+", color=style.ORANGE, ms=10, mew=2, clip_on=False)
    ax.set(xscale=style.axis_scale(result.scales[0]), yscale=style.axis_scale(result.scales[1]))
    style.label(ax, "", *result.parameters)
    style.add_legend(fig, {f"{100 * result.level:g}% region": style.INK, "best fit": mark})
    return fig


def pair_section(result: Any) -> Section:
    caption = (
        "The best fit with both parameters held. The region's threshold is that of χ² with two "
        "degrees of freedom, so it reaches further than each parameter's own interval."
    )
    blocks: list[Block] = [
        Picture(plot_pair(result), caption),
        Table(result.overview(), "How far the region reaches; ∞ where it is open."),
    ]
    title = f"Profile of {' and '.join(result.parameters)}"
    return Section(title, result.verdict, result.reliable, blocks)


def _blocks(result: Any, noun: str) -> list[Block]:
    intervals, count = result.intervals, len(result.profiles)
    notable = ((intervals["verdict"] != IDENTIFIABLE) | (intervals["pieces"] > 1)).to_numpy()
    notable = notable | ~intervals["complete"].to_numpy()
    caption = _CURVES.format(noun, "posterior" if result.use_prior else "likelihood")
    shown = np.flatnonzero(notable | (count <= _MOST_OPEN_PANELS)).tolist()
    rest = [place for place in range(count) if place not in shown]
    blocks: list[Block] = [Picture(plot(result, shown), caption)] if shown else []
    if rest:
        folded = [Picture(plot(result, rest), caption)]
        blocks.append(Details(f"The profiles of {len(rest)} identifiable {noun}s", folded))
    table = intervals[["estimate", "lower", "upper", "verdict"]]
    notes = [_note(result, place) for place in range(count)]
    table = table.assign(note=notes) if any(notes) else table
    order = np.argsort(~notable, kind="stable")
    caption = "An end is open, or ∞, where the data do not close the interval before a bound does."
    blocks.append(Table(table.iloc[order], caption, notable[order].tolist(), rounded=True))
    if len(result.optima) > 1:
        losses = [f"{2 * (o.objective - result.optima[0].objective):.2f}" for o in result.optima]
        blocks.append(f"The profiles start from {len(losses)} optima, at Δχ² = {listing(losses)}.")
    return blocks


def _note(result: Any, place: int) -> str:
    row, profile = result.intervals.iloc[place], result.profiles[place]
    pieces = linear(profile.pieces, _scale(result, place))
    spans = " and ".join(f"{low:.3g} to {high:.3g}" for low, high in pieces).replace("inf", "∞")
    notes = {
        "Not finished": not profile.complete,
        f"Only {spans}": len(pieces) > 1,
        f"Trades off with {row.get('trades_with')}": row.get("trades_with"),
        f"Rises only at the bound of {row['held_by_bound_of']}": profile.walls,
        f"Without priors: {row['without_prior']}": row["without_prior"] not in ("", IDENTIFIABLE),
    }
    return ". ".join(note for note, holds in notes.items() if holds)


def _scale(result: Any, place: int) -> str:
    if result.intervals.index.nlevels > 1:
        return "lin"
    space = result.problem.space
    return space.scales[space.ids.index(result.intervals.index[place])]


def _panel(ax: Axes, profile: Profile, scale: str, threshold: float) -> None:
    top = 4 * threshold
    x, chi2 = _line(profile)
    visible = x[chi2 <= top]
    low, high = visible.min(), visible.max()
    margin = 0.06 * (high - low) or 0.05 * abs(low) or 1.0
    for piece in np.clip(profile.pieces, low - margin, high + margin):
        ax.axvspan(*linear(piece, scale), color=_SET, lw=0)
    if profile.without_prior:
        bare_x, bare_chi2 = _line(profile.without_prior)
        ax.plot(linear(bare_x, scale), bare_chi2, color=style.ORANGE, lw=1)
    ax.plot(linear(x, scale), chi2, color=style.BLUE, lw=1.4)
    ax.plot(linear(profile.positions, scale), 2 * profile.rises, ".", color=style.BLUE, ms=3.5)
    ax.axhline(2 * threshold, color=style.GREY, ls="--", lw=1)
    decades = scale == "lin" and 0 < 100 * low < high
    limits = (low / 2, high * 2) if decades else (low - margin, high + margin)
    ax.set_xscale("log" if decades else style.axis_scale(scale))
    ax.set(xlim=linear(np.array(limits), scale), ylim=(-0.04 * top, top))


def _line(profile: Profile) -> tuple[Floats, Floats]:
    """Through the nodes, as the intervals are interpolated."""
    steps = np.linspace(0, len(profile.positions) - 1, 8 * len(profile.positions) - 7)
    x, heights = (
        np.interp(steps, np.arange(len(values)), values)
        for values in (profile.positions, height(profile.rises))
    )
    return x, heights**2


def _bands(intervals: pd.DataFrame) -> style.Figure:
    groups = intervals.reset_index().groupby("variable", sort=False)
    conditions = list(intervals.index.unique("condition"))
    colors = dict(zip(conditions, style.colors(len(conditions)), strict=True))
    fig, axes = style.panels(groups.ngroups, 3, height=2.8, legend=True)
    for ax, (variable, own) in zip(axes, groups, strict=True):
        values = own[["estimate", "lower", "upper"]].to_numpy()
        finite = values[np.isfinite(values)]
        low, high = finite.min(), finite.max() + 0.1 * np.ptp(finite)
        for condition, course in own.groupby("condition"):
            time, color = course["time"], colors[condition]
            ends = [course[end].clip(low, high) for end in ("lower", "upper")]
            ax.fill_between(time, *ends, color=color, alpha=0.2, lw=0)
            ax.plot(time, course["estimate"], ".-", color=color)
            for end, shown, marker in zip(("lower", "upper"), ends, "v^", strict=True):
                open_ = np.isinf(course[end])
                ax.plot(time[open_], shown[open_], marker, color=color, ms=4)
        style.label(ax, str(variable), "time")
    style.add_legend(fig, colors)
    return fig
