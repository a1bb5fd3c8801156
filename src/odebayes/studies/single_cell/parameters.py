"""What each cell's data determine, and whether its model explains them."""

from typing import Any

import numpy as np
import pandas as pd

from odebayes.profiling.tables import is_closed
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import Claim, Part
from odebayes.studies.setting import Study
from odebayes.studies.single_cell.cells import KINDS, MODELS, SIMULATED, all_reliable, troubles


def half_lives(study: Study, posteriors: dict[Any, Any]) -> Part:
    draws = {key: p.parameter_values["half_life"].to_numpy() for key, p in posteriors.items()}
    rows = {
        (KINDS[kind], model): {"count": len(p), **p.pooled(0.9).loc["half_life"]}
        for (kind, model), p in posteriors.items()
    }
    table = pd.DataFrame.from_dict(rows, "index").rename_axis(["cells", "model"])
    published = {
        "Fibroblasts": "3.6 h [2.8, 4.7] without the plateau, and 2.3 h [1.5, 3.3] with it",
        "GMPs": "18.9 h [9.4, 36.2] without the plateau, and 7.8 h [2.1, 19.5] with it",
    }
    claims = [
        Claim(
            f"Half-life in {kind.replace('Fib', 'fib')}",
            f"Depends on the model: {text}",
            " and ".join(
                "{mean:.1f} h [{lower:.1f}, {upper:.1f}]".format(**table.loc[kind, model])
                for model in MODELS
            ),
            table.loc[kind, "decay"]["median"] > table.loc[kind, "plateau"]["median"],
        )
        for kind, text in published.items()
    ]
    figure, axes = style.panels(len(KINDS), height=2.8, legend=True)
    for ax, (kind, title) in zip(axes, KINDS.items(), strict=True):
        both = np.vstack([draws[kind, model] for model in MODELS])
        low, high = np.quantile(both, [0.001, 0.999])
        edges = np.geomspace(low, high, 30)
        for model, color in MODELS.items():
            shares = np.histogram(draws[kind, model], edges)[0] / draws[kind, model].size
            ax.stairs(shares, edges, fill=True, color=color, alpha=0.6)
        ax.set_xscale("log")
        style.label(ax, title, "half-life (h)", "share of the draws")
    style.add_legend(figure, MODELS)
    caption = (
        "Half-lives in hours, with 90% intervals. The columns that end in low and high bound those "
        "figures when the cells are resampled."
    )
    blocks = [
        study.figure("half-lives", figure, "The posterior draws of all sampled cells together."),
        study.table("half-lives", table.drop(columns=table.filter(like="cv_").columns), caption),
    ]
    verdict = f"{claims[0].ours} in fibroblasts; {claims[1].ours} in GMPs. " + troubles(posteriors)
    return Part(Section("Half-lives", verdict, all_reliable(posteriors), blocks), claims)


def identifiability(study: Study, profiles: dict[Any, Any]) -> Part:
    closed = {
        (KINDS[kind], model): is_closed(p.intervals).unstack()
        for (kind, model), p in profiles.items()
    }
    rows = {key: {"count": len(own), **(~own).sum()} for key, own in closed.items()}
    table = pd.DataFrame.from_dict(rows, "index").rename_axis(["cells", "model"]).astype("Int64")
    fibroblasts, gmp = (table.loc[kind, "plateau"] for kind in KINDS.values())
    shares = [own["plateau"] / own["count"] for own in (fibroblasts, gmp)]
    claims = [
        Claim(
            "The plateau is not always identifiable",
            "Open in 13 of 200 fibroblasts, and in about half of the GMPs",
            "Open in {plateau} of {count} fibroblasts".format(**fibroblasts)
            + ", and in {plateau} of {count} GMPs".format(**gmp),
            shares[0] < 0.15 and 0.2 < shares[1] < 0.8,
            SIMULATED if study.simulated else "",
        ),
        Claim(
            "The half-life is identifiable",
            "In every fibroblast, under both models",
            f"Open in {table.loc['Fibroblasts', 'half_life'].sum()} of their profiles",
            table.loc["Fibroblasts", "half_life"].sum() == 0,
        ),
    ]
    estimates = profiles["gmp", "plateau"].table
    known = closed["GMPs", "plateau"]["plateau"].reindex(estimates.index, fill_value=False)
    figure, ax = style.figure(6.0, 3.6)
    colors = {"plateau identifiable": style.BLUE, "open": style.RED}
    for own, color in zip((estimates[known], estimates[~known]), colors.values(), strict=True):
        ax.plot(own["amplitude"] + own["plateau"], own["half_life"], "o", color=color, ms=4)
    ax.set_yscale("log")
    style.label(ax, "", "initial intensity", "half-life (h)")
    style.add_legend(figure, colors)
    blocks = [
        study.figure("identifiability", figure, "The best fit of each profiled GMP."),
        study.table("identifiability", table, "The cells in which a 95% interval is open."),
    ]
    verdict = (
        f"The plateau's interval is {claims[0].ours.replace('Open', 'open')}. {troubles(profiles)}"
    )
    return Part(Section("Identifiability", verdict, all_reliable(profiles), blocks), claims)


def goodness(study: Study, bootstraps: dict[str, Any]) -> Part:
    cells = pd.concat({model: b.table for model, b in bootstraps.items()}, names=["model"])
    groups = cells.groupby("model", sort=False)
    table = groups["z_score"].agg(["count", "mean", "min", "max"])
    table["rejected"] = table["count"] - groups["consistent"].sum()
    largest = cells["z_score"].abs().max()
    claim = Claim(
        "Goodness of fit",
        "Both models can fit each cell of replicate 3: every |z| is below 1",
        f"The largest |z| is {largest:.2f}. Correlated residuals or misfit reject decay to zero in "
        f"{table.loc['decay', 'rejected']} of {table.loc['decay', 'count']} cells, and the plateau "
        f"in {table.loc['plateau', 'rejected']}",
        largest < 1,
    )
    figure, ax = style.figure(6.0, 3.6)
    for model, color in MODELS.items():
        scores = np.array([own.tests["z_score"] for own in bootstraps[model].values()])
        ax.plot(*scores.T, "o", color=color, ms=4)
    style.label(ax, "", "z of the log likelihood", "z of the residuals' correlation")
    style.add_legend(figure, MODELS)
    caption = (
        "A dot for each cell and model. An estimated noise absorbs a wrong model's misfit, so the "
        "log likelihood's z stays small; the correlation of successive residuals does not."
    )
    blocks = [
        study.figure("bootstrap", figure, caption),
        study.table("bootstrap", table, "The z-scores of the log likelihood."),
    ]
    verdict = f"{claim.ours}. {troubles(bootstraps)}"
    return Part(Section("Bootstrap", verdict, all_reliable(bootstraps), blocks), [claim])
