"""Descents, stochastic optimisers and scatter search, on the Epo receptor and on JAK2/STAT5."""

import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import spatial, stats

import odebayes as ob
from odebayes.fitting.starts import SPREADS
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies import published
from odebayes.studies.findings import PAPER, Claim, Part
from odebayes.studies.plateaus import CLOSE
from odebayes.studies.setting import Study

TITLE = "Optimisers compared"
SOURCE = f"Figures 5 to 7, 10 and 11 of {PAPER}"
SIZES = {
    "epo_descents": (50, 100),
    "epo_searches": (3, 100),
    "epo_evaluations": (10_000, 10_000),
    "epo_methods": (11, 11),
    "jak2_descents": (10, 100),
    "jak2_searches": (2, 100),
    "jak2_evaluations": (2000, 10_000),
    "jak2_methods": (2, 11),
    # Scatter search gets this many times the evaluations.
    "hybrid_factor": (2, 10),
}

# The paper's two best come first, since JAK2/STAT5 gets only the first few by default.
STOCHASTIC = (
    *("pso", "ipop-cma-es", "cma-es", "adaptive-pso", "de", "es", "niching-es"),
    *("ga", "niching-ga", "hill-climbing", "random-search"),
)
HYBRID = "scatter-search"
BASELINE = "sensitivities"
DESCENTS = {
    BASELINE: style.BLUE,
    "finite differences": style.RED,
    "random starts": style.SKY,
    "plain parameters": style.ORANGE,
}
_TOO_FEW = "Any difference is too small for this many runs to show."


def run(study: Study) -> Iterator[Part]:
    epo, jak2 = published.epo_receptor(study.data), published.jak2_stat5(study.data)

    fits = race(study, "epo", epo, published.epo_receptor(study.data, decoupled=False))
    fits["our default"] = ob.fit(epo, starts=20, **study.run("epo/default"))
    yield results(study, "epo", fits, fits["our default"].objective)

    fits = race(study, "jak2", jak2, published.jak2_stat5(study.data, decoupled=False))
    best_known = -jak2.log_likelihood(jak2.nominal) - jak2.space.log_declared_prior(jak2.nominal)
    yield results(study, "jak2", fits, best_known)
    yield derivatives(study, jak2)
    yield starting_points(study)


def race(study: Study, key: str, decoupled: Any, plain: Any) -> dict[str, Any]:
    """Each descent changes one thing from the first."""
    size = {name.removeprefix(f"{key}_"): count for name, count in study.sizes.items()}
    descent = {"problem": decoupled, "method": "descent", "starts": size["descents"]}
    search = {"problem": decoupled, "starts": size["searches"], "evaluations": size["evaluations"]}
    entries = {
        BASELINE: descent,
        "finite differences": descent | {"method": "finite-differences"},
        "random starts": descent | {"spread": "random"},
        "plain parameters": descent | {"problem": plain},
        **{method: search | {"method": method} for method in STOCHASTIC[: size["methods"]]},
        HYBRID: search
        | {"method": HYBRID, "evaluations": size["evaluations"] * size["hybrid_factor"]},
    }
    return {
        name: ob.fit(**options, **study.run(f"{key}/{name.replace(' ', '-')}"))
        for name, options in entries.items()
    }


def results(study: Study, key: str, fits: dict[str, Any], best_known: float) -> Part:
    model = fits[BASELINE].problem.name
    best = min(best_known, *(fit.objective for fit in fits.values()))
    gaps = {name: fit.objectives - best for name, fit in fits.items()}
    table = pd.DataFrame(
        [_row(fits[name], gaps[name]) for name in fits], pd.Index(fits, name="method")
    )
    searches = table[table.index.isin(STOCHASTIC)]
    leader, descent, hybrid = (
        searches["median_gap"].idxmin(),
        table.loc[BASELINE],
        table.loc[HYBRID],
    )

    small = key == "epo"
    claims = [
        _contrast(model, gaps, "finite differences", "Stop early and are unreliable", worse=True),
        _contrast(
            model,
            gaps,
            "plain parameters",
            "Make no significant difference" if small else "Reach the optima less reliably",
            worse=not small,
        ),
        _contrast(
            model, gaps, "random starts", "Are worse than Latin hypercube starts", worse=True
        ),
        Claim(
            f"{model}: stochastic methods",
            "None reaches the best fit repeatedly",
            f"{searches['reached'].sum()} of {searches['runs'].sum()} runs of "
            f"{study.sizes[f'{key}_evaluations']:,} evaluations reach it. The best "
            f"method is {leader}, at a median gap of {searches['median_gap'].min():.3g}",
            searches["reached"].max() < 2,
            "These are other implementations than the paper's.",
        ),
    ]
    if small:
        dearer, reached = hybrid["cost"] / descent["cost"], hybrid["reached"]
        ours = f"{reached:.0f} of {hybrid['runs']:.0f} runs reach it, each at {dearer:.0f} "
        claims.append(
            Claim(
                f"{model}: scatter search",
                "Finds the best fit too, at a much higher cost",
                ours + "times the cost of a descent",
                dearer > 1 if reached else None,
                "No run reached the best fit, but the runs are few and short unless --full.",
            )
        )
    verdict = (
        f"{descent['reached']:.0f} of {descent['runs']:.0f} descents with sensitivities reach the "
        f"best known fit, and {searches['reached'].sum()} of {searches['runs'].sum()} runs of the "
        "stochastic methods do."
    )
    blocks = [
        study.figure(key, _waterfalls(gaps, table), "Where each run ended, and what it cost."),
        study.table(
            key,
            table,
            f"The gap is the objective above the best known; a run within {CLOSE} has reached it. "
            "The rest are means for one run. Its cost is in solves, a Jacobian counting as "
            f"{fits[BASELINE].problem.jacobian_cost:.0f}.",
        ),
    ]
    return Part(Section(model, verdict, None, blocks), claims)


def derivatives(study: Study, problem: Any) -> Part:
    """Forward differences against sensitivities, near the best fit and at the paper's tolerance."""
    x = problem.nominal - 0.03 * problem.dynamic
    exact, solver = problem.tight().gradient(x)[problem.dynamic], problem.following(1e-8)
    steps, directions = np.logspace(-10, -1, 10), np.eye(len(x))[problem.dynamic]

    def error(gradient: Any) -> float:
        return float(np.linalg.norm(gradient - exact) / np.linalg.norm(exact))

    def seconds(call: Callable[[], Any]) -> float:
        return min(timeit.repeat(call, timer=time.process_time, repeat=3, number=1))

    centre = solver.log_likelihood(np.array([x, x]))[1]  # The first solve sets the tolerances.
    errors = [error((solver.log_likelihood(x + h * directions) - centre) / h) for h in steps]
    own = error(solver.linearized_at(x).gradient[problem.dynamic])
    ratio = seconds(lambda: solver.solve(x + 1e-4 * directions))
    ratio /= seconds(lambda: solver.sensitivities(x))
    naive = ratio * len(x) / len(directions)

    figure, ax = style.figure(6.0, 3.4)
    ax.loglog(steps, errors, "o-", color=style.RED)
    ax.axhline(own, color=style.BLUE)
    style.label(ax, "", "step in log10 of a parameter", "relative error of the gradient")
    style.add_legend(figure, {"finite differences": style.RED, "sensitivities": style.BLUE})
    table = pd.DataFrame({"step": steps, "relative_error": errors})
    verdict = (
        f"The error of finite differences is {errors[2]:.1g} at a step of {steps[2]:g}, near the "
        f"usual default, and {min(errors):.1g} at the best step, {steps[np.argmin(errors)]:g}."
    )
    claims = [
        Claim(
            "Finite differences: accuracy",
            "Small steps give noise and large ones bias",
            f"{verdict} That of the sensitivities is {own:.1g}",
            min(errors[0], errors[-1]) > 10 * min(errors),
        ),
        Claim(
            "Finite differences: speed",
            "Ten times slower than sensitivities on JAK2/STAT5",
            f"{naive:.0f} times if all {len(x)} parameters were solved for, and {ratio:.1f} times "
            f"for the {len(directions)} that need it",
            5 < naive < 20,
            "The ratio depends on the machine and on how accurate the sensitivities are.",
        ),
    ]
    blocks = [
        study.figure("derivatives", figure, "The gradient of JAK2/STAT5 near its best fit."),
        study.table("derivatives", table, "Against sensitivities from a tight solve."),
    ]
    return Part(Section("Derivatives", verdict, None, blocks), claims)


def starting_points(study: Study) -> Part:
    """How close the two closest of 20 starts are, in two parameters scaled to the unit square."""
    space, closest = ob.load("dimerization").space, {}
    for name, draw in SPREADS.items():
        samples = (
            draw(space, 20, seed) / (space.upper - space.lower) for seed in study.seeds(1000)
        )
        closest[name] = [spatial.distance.pdist(points).min() for points in samples]
    table = pd.DataFrame(closest).quantile([0.05, 0.5, 0.95]).rename_axis("quantile")
    ours = (
        "The closest two of 20 starts are typically {latin-hypercube:.3f} apart, against "
        "{random:.3f} for random ones"
    ).format(**table.loc[0.5])
    test = stats.mannwhitneyu(closest["latin-hypercube"], closest["random"], alternative="greater")
    claim = Claim(
        "Latin hypercubes",
        "Keep starts from being accidentally close",
        ours,
        test.pvalue < 0.05,
        "Ours come in blocks of ten, so that a run can be extended; that weakens the effect.",
    )
    block = study.table("starts", table, "The smallest distance, over 1,000 sets of starts.")
    return Part(Section("Starting points", f"{ours}.", None, [block]), [claim])


def _row(fit: Any, gaps: Any) -> dict[str, Any]:
    spent = fit.starts[["solves", "jacobians"]].mean()
    return {
        "runs": len(gaps),
        "reached": int((gaps <= CLOSE).sum()),
        "least_gap": round(gaps.min(), 2),
        "median_gap": round(np.median(gaps), 2),
        **spent.round(),
        "cost": round(spent["solves"] + spent["jacobians"] * fit.problem.jacobian_cost),
    }


def _contrast(model: str, gaps: dict[str, Any], name: str, published: str, worse: bool) -> Claim:
    """A rank test of a variant's end points against the baseline's."""
    # Runs that end on one plateau are ties.
    variant, baseline = (np.round(gaps[key] / (2 * CLOSE)) for key in (name, BASELINE))
    test = stats.mannwhitneyu(variant, baseline)
    shown, higher = test.pvalue < 0.05, test.statistic > len(variant) * len(baseline) / 2
    reached, medians = (
        [summary(gaps[key]) for key in (name, BASELINE)]
        for summary in (lambda gap: int((gap <= CLOSE).sum()), np.median)
    )
    ours = (
        f"{reached[0]} against {reached[1]} of {len(variant)} runs reach the best fit; median gap "
        f"{medians[0]:.3g} against {medians[1]:.3g} (rank test, p = {test.pvalue:.2g})"
    )
    agrees = (bool(higher) if shown else None) if worse else not shown
    why = "The optimiser and the bounds are not the paper's." if shown else _TOO_FEW
    return Claim(f"{model}: {name}", published, ours, agrees, why)


def _waterfalls(gaps: dict[str, Any], table: pd.DataFrame) -> style.Figure:
    colors = DESCENTS | {HYBRID: style.GREEN, "our default": style.INK}
    names: Sequence[str] = table.index[::-1].tolist()
    figure, (sorted_, each) = style.panels(2, 2, height=4.0, legend=True)
    box = each.get_position()
    each.set_position((box.x0 + 0.05, box.y0, box.width - 0.05, box.height))
    for place, name in enumerate(names):
        gap, color = gaps[name] + 1, colors.get(name, style.GREY)
        shares = 100 * (np.arange(len(gap)) + 0.5) / len(gap)
        sorted_.plot(shares, gap, ".-", color=color, lw=0.9, ms=4)
        each.barh(place, table.loc[name, "cost"], color=color)
    sorted_.set(yscale="log", xlim=(0, 100))
    each.set(xscale="log", yticks=range(len(names)), yticklabels=names, xlim=(100, None))
    style.label(sorted_, "", "runs, best first (%)", "objective, with the best known at 1")
    style.label(each, "", "cost of one run, in solves")
    entries = {name: color for name, color in colors.items() if name in gaps}
    style.add_legend(figure, entries | {"stochastic": style.GREY})
    return figure
