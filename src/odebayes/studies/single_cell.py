"""Does a protein decay to zero or to a plateau? Each cell has parameters of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import odebayes as ob
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import THESIS, Claim, Part
from odebayes.studies.setting import Study, labels_of, with_groups, with_tables
from odebayes.wording import listing

TITLE = "Protein decay in single cells"
SOURCE = (
    f"Chapter 6 of {THESIS}. Its measurements are not public, so the figures here are no "
    "reproduction of its own"
)
# Besides starts and replicates: the cells of each type that a step takes.
SIZES = {
    "starts": (4, 10),
    "compared": (200, 200),
    "sampled": (18, 200),
    "profiled": (45, 200),
    "integrated": (3, 200),
    "bootstrapped": (12, 48),
    "replicates": (100, 500),
    "resimulated": (18, 200),
}

BY = "cell"
KINDS = {"fibroblasts": "Fibroblasts", "gmp": "GMPs"}
MODELS = {"decay": style.ORANGE, "plateau": style.BLUE}
STD_ERROR, DECISIVE = 0.2, np.log(100)
_SIMULATED = "Our cells are simulated from the plateau model, with amplitudes and noise of our own."


def run(study: Study) -> Iterator[Part]:
    problems = {
        (kind, model): study.bundled(f"{kind}-{model}", own=f"{kind}.tsv")
        for kind in KINDS
        for model in MODELS
    }

    def place(name: str) -> dict[str, Any]:
        return {"by": BY, "starts": study.sizes["starts"], **study.run(name)}

    def cells(size: str, kind: str, model: str) -> Any:
        return some_cells(problems[kind, model], study.sizes[size])

    def compare(size: str, kind: str, method: str) -> Any:
        models = {model: cells(size, kind, model) for model in MODELS}
        return ob.compare(models, method=method, std_error=STD_ERROR, **place(f"{kind}/{size}"))

    def each(stage: Any, size: str) -> dict[Any, Any]:
        return {
            (kind, model): stage(cells(size, kind, model), **place(f"{kind}/{size}-{model}"))
            for kind, model in problems
        }

    comparisons = {kind: compare("compared", kind, "auto") for kind in KINDS}
    yield bayes_factors(study, comparisons, problems)
    integrated = {kind: compare("integrated", kind, "ti-simpson") for kind in KINDS}
    yield simpson(study, integrated, comparisons)
    yield half_lives(study, each(ob.sample, "sampled"))
    yield identifiability(study, each(ob.profile, "profiled"))

    fits, bootstraps = {}, {}
    for model in MODELS:
        problem = last_replicate(problems["gmp", model], study.sizes["bootstrapped"])
        bootstraps[model] = ob.bootstrap(
            problem, replicates=study.sizes["replicates"], **place(f"gmp/bootstrapped-{model}")
        )
        problem = cells("resimulated", "gmp", model)
        fits[model] = ob.fit(problem, **place(f"gmp/resimulated-{model}"))
    yield goodness(study, bootstraps)
    yield recovery(study, {model: compare_on_simulated(study, fits, model) for model in MODELS})


def some_cells(problem: Any, count: int) -> Any:
    """A smaller count takes some of the cells that a larger one takes."""
    labels = pd.Series(labels_of(problem, BY))
    places = labels.groupby(labels.map(replicates_of(problem))).cumcount()
    return with_groups(problem, BY, labels[places.argsort(kind="stable")[:count]].tolist())


def last_replicate(problem: Any, count: int) -> Any:
    replicates = replicates_of(problem)
    return with_groups(
        problem, BY, replicates.index[replicates == replicates.iloc[-1]][:count].tolist()
    )


def replicates_of(problem: Any) -> pd.Series:
    """By cell; blank where the table has no replicates."""
    table = problem.tables.frames["measurement"]
    return (
        table.assign(replicate=table.get("replicate", ""))
        .groupby(BY, sort=False)["replicate"]
        .first()
    )


def compare_on_simulated(study: Study, fits: dict[str, Any], truth: str) -> Any:
    """Each cell is simulated anew from its best fit under the model `truth`."""
    fit = fits[truth]
    cells = zip(fit.values(), study.seeds(len(fit)), strict=True)
    table = pd.concat(ob.simulate_data(own.problem, own, seed=s).measurements for own, s in cells)
    models = {model: with_tables(fits[model].problem, measurements=table) for model in MODELS}
    place = study.run(f"gmp/from-{truth}")
    return ob.compare(models, by=BY, starts=study.sizes["starts"], std_error=STD_ERROR, **place)


def bayes_factors(study: Study, comparisons: dict[str, Any], problems: dict[Any, Any]) -> Part:
    cells = pd.concat({KINDS[k]: _by_cell(c) for k, c in comparisons.items()}, names=["cells"])
    replicates = pd.concat({KINDS[k]: replicates_of(problems[k, "decay"]) for k in comparisons})
    names = [f"{kind} {replicates[kind, str(cell)]}".strip() for kind, cell in cells.index]
    groups = cells.groupby(pd.Index(names, name="data"), sort=False)
    table = pd.DataFrame(
        {
            "cells": groups.size(),
            "for_plateau": groups["log_factor"].agg(lambda logs: (logs > 0).sum()),
            **groups[[*MODELS, "log_factor"]].sum(),
            "std_error": groups["std_error"].agg(np.linalg.norm),
        }
    )
    listed = [f"{row.log_factor:,.1f} ± {row.std_error:.2g}" for row in table.itertuples()]
    first = table.iloc[0]
    claims = [
        Claim(
            "Which model",
            "The plateau, decisively: approximate log Bayes factors of 10,100 for fibroblasts, and "
            "82, 614 and 269 for the GMP replicates",
            listing(listed),
            (table["log_factor"] > DECISIVE).all(),
            _SIMULATED * study.simulated,
        ),
        Claim(
            "Log evidence of the fibroblasts",
            "−2.9e32 for decay to zero, and −3.3e5 for the plateau",
            f"{first['decay']:.4g} and {first['plateau']:.4g}",
            first["decay"] < -1e30,
            "The thesis's quadrature gives a finite weight to the expected log likelihood under "
            "the prior, which is astronomically low. The evidence itself is not.",
        ),
    ]
    figure, axes = style.panels(len(table), height=2.8)
    for ax, (name, own) in zip(axes, groups, strict=True):
        ax.axhline(0, color=style.GREY, lw=1)
        ax.plot(np.arange(len(own)) + 1, np.sort(own["log_factor"]), ".", ms=4)
        style.label(ax, str(name), "cells, in rising order", "log Bayes factor for the plateau")
    study.table("bayes-factors-by-cell", cells)
    blocks = [
        study.figure(
            "bayes-factors", figure, "Cells are independent, so their log factors add up."
        ),
        study.table("bayes-factors", table, "Log evidences, and the log factor for the plateau."),
    ]
    verdict = " ".join(f"{KINDS[kind]}: {c.verdict}" for kind, c in comparisons.items())
    return Part(Section("Bayes factors", verdict, _reliable(comparisons), blocks), claims)


def simpson(study: Study, integrated: dict[str, Any], comparisons: dict[str, Any]) -> Part:
    columns = ["log_evidence", "std_error"]
    ours, default = (
        pd.concat({KINDS[kind]: c.details[columns] for kind, c in results.items()}, names=["cells"])
        for results in (integrated, comparisons)
    )
    table = ours.add_suffix("_simpson").join(default.add_suffix("_default"), how="inner")
    apart = table["log_evidence_simpson"] - table["log_evidence_default"]
    table["z"] = apart / np.hypot(table["std_error_simpson"], table["std_error_default"])
    agrees = table["z"].abs().max() < 4.5
    verdict = (
        f"In {len(table)} evidences of single cells, the adaptive Simpson rule is at most "
        f"{apart.abs().max():.2f} from the default, or {table['z'].abs().max():.1f} "
        "standard errors."
    )
    claim = Claim(
        "Adaptive Simpson under wide priors",
        "Misses its tolerance next to the prior, so a biased substitute is used",
        verdict,
        not agrees,
        "We cross the intervals next to the prior on stepping stones, which need no quadrature.",
    )
    evidences = integrated["fibroblasts"].evidences["decay"]
    label = next(iter(evidences))
    blocks = [
        study.figure("integrand", evidences[label].plot(), f"Fibroblast {label}, decay to zero."),
        study.table("simpson", table, "Both routes to the same log evidences."),
    ]
    verdict = " ".join([verdict, *(doubt for c in integrated.values() for doubt in c.doubts)])
    return Part(
        Section("Adaptive Simpson", verdict, agrees and _reliable(integrated), blocks), [claim]
    )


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
    verdict = f"{claims[0].ours} in fibroblasts; {claims[1].ours} in GMPs. " + _troubles(posteriors)
    return Part(Section("Half-lives", verdict, _reliable(posteriors), blocks), claims)


def identifiability(study: Study, profiles: dict[Any, Any]) -> Part:
    closed = {
        (KINDS[kind], model): np.isfinite(p.intervals[["lower", "upper"]]).all(axis=1).unstack()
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
            _SIMULATED * study.simulated,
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
        f"The plateau's interval is {claims[0].ours.replace('Open', 'open')}. {_troubles(profiles)}"
    )
    return Part(Section("Identifiability", verdict, _reliable(profiles), blocks), claims)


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
    verdict = f"{claim.ours}. {_troubles(bootstraps)}"
    return Part(Section("Bootstrap", verdict, _reliable(bootstraps), blocks), [claim])


def recovery(study: Study, comparisons: dict[str, Any]) -> Part:
    rows = {
        truth: (
            c.best,
            *c.log_bayes_factor("plateau", "decay"),
            (c.table["best"] == truth).sum(),
            len(c.table),
        )
        for truth, c in comparisons.items()
    }
    columns = ["selected", "log_factor", "std_error", "cells_right", "cells"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("simulated from")
    ours = "; ".join(
        f"data from {row.Index} select {row.selected} (log factor {abs(row.log_factor):.1f})"
        for row in table.itertuples()
    ).capitalize()
    right = (table["selected"] == table.index).all()
    claim = Claim("Either model can win", "Not tested in the thesis", ours, right)
    block = study.table("recovery", table, "The log Bayes factor is for the plateau.")
    verdict = " ".join([f"{ours}.", *(doubt for c in comparisons.values() for doubt in c.doubts)])
    return Part(
        Section("Simulated from either model", verdict, _reliable(comparisons), [block]), [claim]
    )


def _by_cell(comparison: Any) -> pd.DataFrame:
    logs, errors = (comparison.details[key].unstack() for key in ("log_evidence", "std_error"))
    return logs[[*MODELS]].assign(
        log_factor=logs["plateau"] - logs["decay"], std_error=np.hypot(*errors.to_numpy().T)
    )


def _reliable(results: dict[Any, Any]) -> bool:
    return all(result.reliable for result in results.values())


def _troubles(results: dict[Any, Any]) -> str:
    return " ".join(f"{r.problem.name}: {r.verdict}" for r in results.values() if not r.reliable)
