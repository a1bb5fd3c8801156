"""Figures and the report section of a posterior sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from odebayes.arguments import require_choice
from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.problem.scales import linear
from odebayes.report import style
from odebayes.report.page import Block, Details, Picture, Section, Table

KINDS = ("marginals", "traces", "pairs")
_MOST_OPEN_PANELS = 24
_MOST_TRACES = 12
_MOST_PAIRS = 8
_BINS = 40
_POINTS = 3000


def plot(
    result: Any, kind: str, places: Sequence[int] | None, curves: pd.DataFrame | None
) -> style.Figure:
    require_choice("plot", kind, KINDS)
    if kind == "pairs":
        return pairs(result, places)
    places = range(len(result.parameter_ids)) if places is None else places
    return marginals(result, places, curves) if kind == "marginals" else traces(result, places)


def section(result: Any) -> Section:
    count, passed = len(result.parameter_ids), result.diagnostics.passed
    slowest = np.lexsort([result.diagnostics.ess_bulk, passed]).tolist()
    # The model's own parameters say more than scales and offsets do.
    dynamic = getattr(result.problem, "dynamic", np.ones(count, dtype=bool))
    telling = np.lexsort([result.diagnostics.ess_bulk, ~dynamic, passed]).tolist()
    shown = sorted(telling[:_MOST_OPEN_PANELS])
    caption = "Each parameter's posterior density on its estimation scale, with its peak at 1."
    if result.profile_curves is not None:
        caption += " A profile follows the height of the posterior and a marginal its mass."
    blocks: list[Block] = []
    if len(result.mode_errors) > 1:
        blocks.append(_mode_table(result))
    blocks.append(Picture(marginals(result, shown, result.profile_curves), caption))
    if rest := sorted(telling[_MOST_OPEN_PANELS:]):
        picture = Picture(marginals(result, rest, result.profile_curves), caption)
        blocks.append(Details(f"The marginals of the other {len(rest)} parameters", [picture]))

    table = result.summary.iloc[np.argsort(passed, kind="stable")]
    flagged = (~table["converged"]).tolist()
    names = {"hdi_lower": "HDI from", "hdi_upper": "HDI to", "ess_bulk": "ESS", "r_hat": "R-hat"}
    names |= {"ess_tail": "tail ESS", "mcse": "MCSE", "gelman_rubin": "Gelman-Rubin"}
    table = table.round({"ess_bulk": 0, "ess_tail": 0}).rename(columns=names)
    columns = ["median", "lower", "upper", "HDI from", "HDI to", "ESS", "R-hat"]
    caption = "95% credible intervals: equal-tailed, and the shortest on the estimation scale."
    blocks.append(Table(table[columns], caption, flagged, rounded=True))
    if count > 1:
        caption = "The pairs of parameters that depend on each other the most."
        blocks.append(Picture(pairs(result, None), caption))

    chains, draws = result.labels.shape
    columns = ["ESS", "tail ESS", "R-hat", "Gelman-Rubin", "geweke", "MCSE"]
    checks: list[Block] = [
        Picture(traces(result, slowest[:_MOST_TRACES]), "The chains, slowest parameter first."),
        Table(
            table[columns].rename(columns={"geweke": "Geweke"}),
            "Geweke is the most extreme z of any chain. MCSE is the Monte Carlo error of the mean "
            "on the estimation scale.",
            flagged,
        ),
    ]
    blocks += [Details("Traces and diagnostics", checks)] if result.converged else checks
    blocks.append(
        f'The sampler "{result.options.method}" kept {draws:,} draws of each of {chains} chains'
        + f", one step in {result.thin}," * (result.thin > 1)
        + f" after a burn-in of {result.burn_in:,} steps. It accepted {result.acceptance:.0%} of "
        f"its proposals, and lost {result.failed_share:.2%} to solver failures."
    )
    return Section("Posterior", result.verdict, result.reliable, blocks)


def marginals(result: Any, places: Sequence[int], curves: pd.DataFrame | None) -> style.Figure:
    many = len(places) > _MOST_OPEN_PANELS
    fig, axes = style.panels(
        len(places), 6 if many else 4, height=1.6 if many else 2.1, legend=True
    )
    colors = style.colors(len(result.mode_errors))
    for ax, place in zip(axes, places, strict=True):
        name, scale, x = result.parameter_ids[place], result.scales[place], result.x[..., place]
        edges = np.histogram_bin_edges(x, _BINS, tuple(np.quantile(x, [0.003, 0.997])))
        counts = [np.histogram(x[result.labels == mode], edges)[0] for mode in range(len(colors))]
        stacked = np.cumsum(counts, axis=0) / np.sum(counts, axis=0).max()
        for heights, color in zip(stacked[::-1], colors[::-1], strict=True):
            ax.stairs(heights, linear(edges, scale), fill=True, color=style.tint(color))
        if curves is not None and len(curve := curves[curves["parameter"] == name]):
            grid = linear(np.linspace(edges[0], edges[-1], 200), scale)
            spaced = (lambda v: v) if scale == "lin" else np.log
            # The root of χ² is close to straight between a profile's points.
            root = np.sqrt(curve["chi2"].clip(0, 100))
            root = np.interp(spaced(grid), spaced(curve["value"]), root, np.nan, np.nan)
            ax.plot(grid, np.exp(-(root**2) / 2), color=style.INK, lw=1.2)
        ax.set(
            xscale=style.axis_scale(scale),
            ylim=(0, 1.05),
            yticks=[],
            xlim=linear(edges[[0, -1]], scale),
        )
        ax.spines["left"].set_visible(False)
        _title(ax, result, place)
    entries = _mode_entries([*map(style.tint, colors)])
    style.add_legend(fig, entries | ({} if curves is None else {"profile": style.INK}))
    return fig


def traces(result: Any, places: Sequence[int]) -> style.Figure:
    fig, axes = style.panels(len(places), 3, height=1.9)
    chains, draws = result.labels.shape
    kept = np.arange(0, draws, 1 + draws // 250)
    for ax, place in zip(axes, places, strict=True):
        values = linear(result.x[:, kept, place], result.scales[place])
        ax.set_prop_cycle(color=style.colors(chains))
        ax.plot(kept, values.T, lw=0.5, alpha=0.7)
        ax.set(yscale=style.axis_scale(result.scales[place]), xlim=(0, draws))
        _title(ax, result, place, "draw")
    return fig


def pairs(result: Any, places: Sequence[int] | None) -> style.Figure:
    """Every pair of `places`; without them, the pairs that depend on each other the most."""
    stride = 1 + result.labels.size // _POINTS
    x, labels = np.vstack(result.x[:, ::stride]), result.labels[:, ::stride].ravel()
    among = np.arange(x.shape[1]) if places is None else np.array(places)
    if len(among) < 2:
        raise OdeBayesError("A plot of pairs needs at least two parameters.")
    candidates = among[np.transpose(np.triu_indices(len(among), 1))]
    if places is None:
        strength = _dependence(x)[*candidates.T]
        candidates = _varied(candidates[np.argsort(-strength, kind="stable")])
    fig, axes = style.panels(len(candidates), 4, height=2.7, width=2.75, legend=True)
    for ax, (a, b) in zip(axes, candidates, strict=True):
        across, along = (linear(x[:, i], result.scales[i]) for i in (a, b))
        for mode, color in enumerate(style.colors(len(result.mode_errors))):
            own = labels == mode
            ax.plot(across[own], along[own], ".", color=color, ms=2.5, alpha=0.35, mew=0)
        ax.set(xscale=style.axis_scale(result.scales[a]), yscale=style.axis_scale(result.scales[b]))
        style.label(ax, "", result.parameter_ids[a], result.parameter_ids[b])
    style.add_legend(fig, _mode_entries(style.colors(len(result.mode_errors))))
    return fig


def _varied(pairs: Indices) -> Indices:
    """The first pairs, with no parameter in more than two, since one ridge would fill them all."""
    chosen: list[Indices] = []
    uses = np.zeros(pairs.max() + 1, dtype=int)
    for pair in pairs:
        if uses[pair].max() < 2 and len(chosen) < _MOST_PAIRS:
            chosen.append(pair)
            uses[pair] += 1
    return np.array(chosen)


def _dependence(x: Floats) -> Floats:
    """Rank correlations, or those with the distance from the median where a bend hides them."""
    ranks = x.argsort(axis=0).argsort(axis=0)
    size = x.shape[1]
    both = np.abs(np.corrcoef(ranks, np.abs(ranks - len(x) / 2), rowvar=False))
    return np.maximum.reduce([both[:size, :size], both[:size, size:], both[size:, :size]])


def _mode_table(result: Any) -> Table:
    """With the parameters that tell the modes apart the best."""
    members = [result.labels == mode for mode in range(len(result.mode_errors))]
    columns = (result.x[..., i] for i in range(len(result.parameter_ids)))
    apart = [np.std([x[own].mean() for own in members]) / (x.std() or 1) for x in columns]
    table = result.modes.iloc[:, [0, 1, *(2 + np.argsort(apart)[::-1][:4])]]
    caption = "Each mode's share of the mass, and the medians of the parameters that set it apart."
    unknown = " The shares mean nothing until the chains have converged." * (not result.converged)
    return Table(table.rename(columns={"std_error": "error"}), caption + unknown)


def _mode_entries(colors: Sequence[str]) -> dict[str, Any]:
    if len(colors) == 1:
        return {"draws": Patch(color=colors[0])}
    return {f"mode {mode}": Patch(color=color) for mode, color in enumerate(colors[:8])}


def _title(ax: Axes, result: Any, place: int, x: str = "") -> None:
    passed = result.diagnostics.passed[place]
    style.label(ax, result.parameter_ids[place], x if passed else "not converged")
    if not passed:
        ax.xaxis.label.set_color(style.RED)
