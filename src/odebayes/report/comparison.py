"""The figure and the report section of a model comparison."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from odebayes.report import fit as fit_figures
from odebayes.report import style
from odebayes.report.page import Block, Details, Picture, Section, Table
from odebayes.selection.ranking import GRADES, Ranking, written_factor
from odebayes.wording import listing

HEADERS = {
    "aic": "AIC",
    "bic": "BIC",
    "bayes_factor": "Bayes factor",
    "log_bayes_factor": "log Bayes factor",
    "log_likelihood": "max log likelihood",
}


def plot(ranking: Ranking) -> style.Figure:
    models = ranking.models
    fig, ax = style.figure(height=1.3 + 0.45 * len(models))
    rows, decade = np.arange(len(models)), np.log(10)
    deficits = (models["log_evidence"].max() - models["log_evidence"]) / decade
    best = models["log_evidence"].fillna(-np.inf).idxmax()
    errors = [np.nan_to_num(ranking.log_bayes_factor(str(best), name)[1]) for name in models.index]
    ax.errorbar(deficits, rows, xerr=1.96 * np.array(errors) / decade, fmt="o", color=style.BLUE)
    legend = {"evidence, with its 95% interval": Line2D([], [], marker="o", color=style.BLUE)}
    for name, marker, color, shift in (
        ("aic", "s", style.ORANGE, -1),
        ("bic", "D", style.GREEN, 1),
    ):
        gaps = (models[name] - models[name].min()) / 2 / decade
        (legend[f"as {name.upper()} has it"],) = ax.plot(
            gaps, rows + 0.2 * shift, marker, color=color, ms=4
        )
    right = max(2.6, ax.get_xlim()[1])
    for step, grade in enumerate(GRADES):
        ax.axvspan(step / 2, right, color=style.GREY, alpha=0.05 * (step > 0), lw=0)
        if right < 6 or step == len(GRADES) - 1:
            ax.text(
                step / 2 + 0.005 * right, -0.55, grade.split()[0] if step == 0 else grade, size=8
            )
    marks = np.where(models["reliable"], "", " (unreliable)")
    ax.set_yticks(
        rows, [style.shorten(n, 36) + m for n, m in zip(models.index, marks, strict=True)]
    )
    ax.set(xlim=(-0.02 * right, right), ylim=(len(models) - 0.5, -0.9))
    style.label(ax, x="log₁₀ of the Bayes factor against the model, from the best one")
    style.add_legend(fig, legend)
    return fig


def section(ranking: Any, details: Sequence[Block]) -> Section:
    models = ranking.models.drop(columns=["probability_error", *["reliable"] * ranking.reliable])
    factors = ranking.bayes_factors.drop(columns=["lower", "upper"])
    factors["bayes_factor"] = [written_factor(value) for value in factors["log_bayes_factor"]]
    blocks: list[Block] = [
        Table(
            headed(models),
            "Logs are natural. AIC and BIC use the maximum likelihood, and lower is better; the "
            "evidence also depends on each model's priors and bounds.",
            flagged=list(~ranking.models["reliable"]),
        ),
        Picture(plot(ranking), "Shading follows Jeffreys' scale."),
        Table(headed(factors), "Bayes factors. The standard error is that of the log."),
    ]
    if observables := ranking.observables:
        blocks.insert(0, f"Only the measurements of {listing(observables)} are compared.")
    if len(tests := ranking.likelihood_ratio_tests):
        caption = (
            "Likelihood ratio tests. A small p value rejects the smaller model. The χ² law needs "
            "many data, and is conservative if the smaller model lies on a bound of the larger."
        )
        blocks.append(Table(headed(tests), caption, flagged=list(tests["p_value"].isna())))
    blocks += details
    return Section("Model comparison", ranking.verdict, ranking.reliable, blocks, ranking.caution)


def models_in_detail(evidences: Mapping[str, Any]) -> list[Block]:
    return [
        Details(f"The fit and evidence of {name}", [*_fit(own), own.verdict, *own.section().blocks])
        for name, own in evidences.items()
    ]


def _fit(evidence: Any) -> list[Block]:
    if evidence.best_fit is None:
        return []
    return [Picture(fit_figures.against_data(evidence.problem, evidence.best_fit), "The best fit.")]


def headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: HEADERS.get(name, _spaced(name)))


def _spaced(name: str) -> str:
    """What follows a space is the name of a model, and stays as it is."""
    first, *rest = name.split(" ")
    return " ".join([first.replace("_", " "), *rest])
