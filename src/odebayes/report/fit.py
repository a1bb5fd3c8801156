"""The figures and the report section of a fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from odebayes.arguments import require_choice
from odebayes.arrays import Floats
from odebayes.fitting.residuals import by_observable, caution, normal_scores
from odebayes.prediction.layout import Panel, evenly
from odebayes.prediction.measured import measured_layout
from odebayes.report import curves, residuals, style
from odebayes.report.page import Block, Details, Heading, Picture, Section, Table
from odebayes.wording import listing

if TYPE_CHECKING:
    from odebayes.fitting.multistart import Multistart
    from odebayes.problem.problem import Problem

# Starts this close to the best objective fit the data about equally well.
NEARLY_BEST = 2.0
KINDS = ("data", "waterfall", "parameters", "residuals")
KEYS = ("Best fit", "95% of the noise")


def plot(problem: "Problem", multistart: "Multistart", kind: str = "data") -> style.Figure:
    require_choice("plot", kind, KINDS)
    if kind == "data":
        return against_data(problem, multistart.x)
    if kind == "residuals":
        return residuals.plot(problem, normal_scores(problem, multistart.x))
    return _waterfall(multistart) if kind == "waterfall" else _parameters(problem, multistart)


def section(problem: "Problem", multistart: "Multistart") -> Section:
    problem = problem.tuned_at(multistart.x)
    scores = normal_scores(problem, multistart.x)
    misfit = by_observable(problem, scores)
    blocks: list[Block] = [
        *curves.pictures(
            *fitted_curves(problem, multistart.x),
            KEYS,
            problem.simulated,
            "The shading should hold 95% of the measurements if the best fit is true. It shows the "
            "noise alone, not the uncertainty of the parameters.",
        ),
        *residuals.blocks(problem, scores, misfit),
        *_parameter_blocks(problem, multistart),
        *_search_blocks(multistart),
    ]
    return Section("Fit", multistart.verdict, multistart.reliable, blocks, caution(misfit))


def against_data(problem: "Problem", x: Floats) -> style.Figure:
    return curves.draw(*fitted_curves(problem, x), KEYS, problem.simulated)


def fitted_curves(problem: "Problem", x: Floats) -> tuple[list[Panel], pd.DataFrame]:
    layout = measured_layout(problem, time_points=150, dose_points=25)
    dense = problem.tuned_at(x).with_measurements(layout.rows, layout.conditions)
    mean, noise = dense.observe(x, dense.solve(x))
    return layout.panels, pd.DataFrame(
        {
            "x": layout.x,
            "median": mean,
            "predictive_lower": dense.noise.quantile(0.025, mean, noise),
            "predictive_upper": dense.noise.quantile(0.975, mean, noise),
        }
    )


def _search_blocks(multistart: "Multistart") -> list[Block]:
    optima = pd.DataFrame(
        [
            (optimum.count, optimum.objective - multistart.objective, optimum.log_likelihood)
            for optimum in multistart.optima
        ],
        index=pd.RangeIndex(len(multistart.optima), name="optimum"),
        columns=["starts", "objective above the best", "log likelihood"],
    )
    return [
        Heading("Starts"),
        Picture(
            _waterfall(multistart),
            "Where each start ended, best first. A step is an optimum that several starts agree "
            "on; the wider the lowest step, the less likely it is that a better one was missed. "
            "The objective is minus the log of the likelihood times any declared priors; the best "
            f"is {multistart.objective:.4f}.",
        ),
        Details("Distinct optima", [Table(optima)]),
        Details("Every start", [Table(multistart.starts)]),
    ]


def _waterfall(multistart: "Multistart") -> style.Figure:
    figure, ax = style.figure(height=2.4)
    excess = multistart.objectives - multistart.objective
    excess = excess[np.isfinite(excess)]
    rank = np.arange(1, len(excess) + 1)
    top = min(max(excess.max(), 1.0), 1e6)
    height = np.minimum(excess, top)
    ax.plot(rank, height, color=style.LIGHT, lw=1)
    size = 5 if len(rank) <= 100 else 3
    labels, entries = multistart.starts["optimum"].to_numpy()[: len(rank)], {}
    colored = [i for i, optimum in enumerate(multistart.optima) if optimum.count > 1 or i == 0][:4]
    for label, color in zip(colored, style.PALETTE, strict=False):
        members = labels == label
        name = f"{excess[members][0]:.2f} above" if label else "Best"
        (entries[f"{name}: {members.sum()} of {len(multistart.objectives)}"],) = ax.plot(
            rank[members], height[members], "o", color=color, ms=size, mew=0
        )
    rest = ~np.isin(labels, colored)
    if rest.any():
        (entries["Others"],) = ax.plot(
            rank[rest], height[rest], "o", color=style.GREY, ms=size, mew=0
        )
    if failed := len(multistart.objectives) - len(rank):
        entries[f"Failed: {failed}"] = Line2D([], [], ls="")
    ax.set_yscale("symlog", linthresh=0.1, linscale=0.7)
    ax.set_yticks([0, *10.0 ** np.arange(-1, np.log10(top) + 0.3)])
    ax.set(ylim=(-0.03, 2 * top), xlim=(0, len(multistart.objectives) + 1))
    if (beyond := excess > top).any():
        (entries["Off the scale"],) = ax.plot(rank[beyond], height[beyond], "^", c=style.GREY, ms=8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.label(ax, x="starts, best first", y="objective above the best")
    style.add_legend(figure, entries)
    return figure


def _parameter_blocks(problem: "Problem", multistart: "Multistart") -> list[Block]:
    space, x = problem.space, multistart.x
    near = 1e-4 * space.large_step(x)
    bound = np.select([x - space.lower < near, space.upper - x < near], ["lower", "upper"], "")
    table = pd.DataFrame(
        {
            "name": space.names,
            "estimate": space.to_linear(x),
            "lower bound": space.to_linear(space.lower),
            "upper bound": space.to_linear(space.upper),
            "scale": space.scales,
            "at bound": bound,
        },
        index=pd.Index(space.ids, name="parameter"),
    )
    stuck = table.index[bound != ""]
    # Names that only spell the ids in another way add nothing.
    if all(map(_same_letters, space.names, space.ids)):
        table = table.drop(columns="name")
    blocks: list[Block] = [Heading("Bounds")]
    if len(stuck):
        blocks.append(f"At a bound, which sets the value in place of the data: {listing(stuck)}.")
    return [
        *blocks,
        Picture(
            _parameters(problem, multistart),
            "Each parameter between its bounds, on the scale that it is estimated on. Grey dots "
            "that spread along a row are starts that fit about as well with another value.",
        ),
        Details(
            "The estimates and their bounds",
            [Table(table, "Values are on the linear scale.", list(bound != ""), rounded=True)],
        ),
    ]


def _same_letters(name: str, other: str) -> bool:
    return list(filter(str.isalnum, name)) == list(filter(str.isalnum, other))


def _parameters(problem: "Problem", multistart: "Multistart") -> style.Figure:
    space = problem.space
    points = multistart.points[multistart.objectives <= multistart.objective + NEARLY_BEST][:100]
    # An open side is drawn a little beyond the points.
    reach = space.large_step(multistart.x)
    low = np.where(np.isfinite(space.lower), space.lower, points.min(axis=0) - reach)
    high = np.where(np.isfinite(space.upper), space.upper, points.max(axis=0) + reach)
    place = (points - low) / (high - low)

    order = np.argsort(~problem.dynamic, kind="stable").tolist()
    runs = list(evenly(order, max(20, -(-len(order) // 3))))
    longest = max(map(len, runs))
    width, height = (7.0 if len(runs) == 1 else style.WIDTH), 0.75 + 0.18 * longest
    figure, axes = style.panels(len(runs), 3, width=width / len(runs), height=height, legend=True)
    height = figure.get_figheight()
    for column, (ax, run) in enumerate(zip(axes, runs, strict=True)):
        names = [style.shorten(space.ids[i], 28) for i in run]
        indent = (0.25 + 0.066 * max(map(len, names))) / width
        left, across = column / len(runs) + indent, 1 / len(runs) - indent - 0.25 / width
        ax.set_position((left, 0.35 / height, across, 1 - 0.75 / height))
        y = np.arange(len(run))
        ax.hlines(y, 0, 1, style.LIGHT, lw=1)
        (others,) = ax.plot(
            place[:, run].ravel(), np.tile(y, len(place)), "o", c=style.GREY, ms=3, mew=0, alpha=0.5
        )
        (best,) = ax.plot(place[0, run], y, "o", c=style.BLUE, ms=5, mew=0)
        ax.set_yticks(y, names)
        ax.set_xticks([0, 1], ["lower", "upper"])
        ax.set(xlim=(-0.04, 1.04), ylim=(longest - 0.4, -0.6))
        ax.tick_params(axis="y", length=0)
        ax.spines[["left", "bottom"]].set_visible(False)
    style.add_legend(figure, {"Best fit": best, f"Starts within {NEARLY_BEST:g} of it": others})
    return figure
