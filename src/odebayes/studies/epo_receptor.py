"""The Epo receptor model on the data of Becker et al. 2010: best fit, local optima, profiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import odebayes as ob
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies import published
from odebayes.studies.findings import PAPER, Claim, Part
from odebayes.studies.plateaus import plateaus, share_at_best
from odebayes.studies.setting import Study
from odebayes.wording import listing

TITLE = "The Epo receptor"
SOURCE = f"{PAPER}, and the best fit published with the data"
SIZES = {"descents": (100, 100)}

BEST_DEVIANCE = -408.290  # -2 log L, in PEtab's convention.


def run(study: Study) -> Iterator[Part]:
    problem = published.epo_receptor(study.data)
    fit = ob.fit(problem, **study.run("epo-receptor"))
    yield best_fit(study, fit)
    starts = study.sizes["descents"]
    descents = ob.fit(problem, method="descent", starts=starts, **study.run("descents"))
    yield local_optima(study, descents, fit)
    yield identifiability(study, ob.profile(problem, fit, **study.run("epo-receptor")))


def best_fit(study: Study, fit: Any) -> Part:
    table = pd.DataFrame({"ours": fit.x}, fit.parameters.index)
    table["published"] = pd.Series(published.EPO_BEST)
    apart = (table["ours"] - table["published"]).abs().max()
    deviance = -2 * fit.log_likelihood
    reached = abs(deviance - BEST_DEVIANCE) < 0.01
    claims = [
        Claim("Best fit", f"−2 log L = {BEST_DEVIANCE:.3f}", f"{deviance:.3f}", reached),
        Claim(
            "Best parameters",
            "Ten rates and concentrations",
            f"At most {apart:.1g} away in log10",
            apart < 0.01,
        ),
    ]
    blocks = [
        study.figure(
            "fit", _curves(fit), "The best fit, with one standard deviation of the noise."
        ),
        study.table("parameters", table, "The best fit in log10."),
    ]
    return Part(Section("Best fit", fit.verdict, fit.reliable and reached, blocks), claims)


def local_optima(study: Study, descents: Any, fit: Any) -> Part:
    levels = plateaus(descents.objectives, fit.objective)
    share, low, high = share_at_best(descents.objectives, fit.objective)
    gaps = listing(f"{gap:.1f}" for gap in levels["above_best"].iloc[1:])
    claims = [
        Claim(
            "Local optima",
            "Three, each reached repeatedly in 100 descents",
            f"{len(levels) - 1}, at {gaps} above the best objective",
            len(levels) - 1 == 3,
            "How many levels are reached twice depends on the optimiser, the starts and the "
            "bounds. Ours, published with the data, span eight decades; the paper mentions six.",
        ),
        Claim(
            "Descents that reach the best fit",
            "30 to 40%",
            f"{share:.0%} (95% interval {low:.0%} to {high:.0%})",
            low <= 0.4 and high >= 0.3,
            "Our descent is not MATLAB's LSQNONLIN, and its starts cover the wider bounds.",
        ),
    ]
    verdict = (
        f"Of {len(descents.starts)} plain descents, {share:.0%} reach the best fit. Of the default "
        f"starts, which hop on from where a descent ends, {fit.repeats} of {len(fit.starts)} do."
    )
    blocks = [
        study.figure("waterfall", descents.plot("waterfall"), "Where each descent ended."),
        study.table("optima", levels, "The levels of the objective that were reached repeatedly."),
    ]
    return Part(Section("Local optima", verdict, None, blocks), claims)


def identifiability(study: Study, profiles: Any) -> Part:
    blocks = [
        study.figure("profiles", profiles.plot(), "The profile posterior of each parameter."),
        study.table("intervals", profiles.overview(), "Pointwise 95% intervals."),
    ]
    return Part(Section("Profiles", profiles.verdict, profiles.reliable, blocks))


def _curves(fit: Any) -> style.Figure:
    problem, estimates = fit.problem, fit.parameters["estimate"]
    observables = problem.definition.observables
    figure, axes = style.panels(len(observables), height=2.8)
    for ax, (id, observable) in zip(axes, observables.items(), strict=True):
        rows = problem.measurements.query("observableId == @id")
        along = "observableParameters" if id == "bound" else "time"
        measured = rows[along].astype(float)
        grid = np.geomspace(measured.min(), measured.max(), 100)
        asked = rows.iloc[[0] * len(grid)].assign(**{along: grid})
        curve = problem.with_measurements(asked).simulate(fit.x)["simulation"]
        noise = 10 ** estimates[f"sd_{id}"]
        ax.fill_between(grid, curve / noise, curve * noise, color=style.LIGHT, lw=0)
        ax.plot(grid, curve, color=style.BLUE)
        ax.plot(measured, rows["measurement"], ".", color=style.INK, ms=4)
        labels = ("free Epo (pM)", "pM") if id == "bound" else ("time (min)", "share of all Epo")
        style.label(ax, observable.name, *labels)
    return figure
