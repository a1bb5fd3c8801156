"""What each mode predicts: nuclear pSTAT5 without the feedbacks, and SOCS3."""

from typing import Any

import numpy as np
import pandas as pd

import odebayes as ob
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import Claim, Part
from odebayes.studies.jak2_stat5.optima import MODES
from odebayes.studies.setting import Study, draw_band
from odebayes.wording import listing

UNTREATED = "model1_data1"
KNOCK_OUTS: dict[str, dict[str, Any]] = {
    "wild type": {},
    "without CIS": {"CISInh": 0},
    "without SOCS3": {"SOCS3Inh": 0},
    "without both": {"CISInh": 0, "SOCS3Inh": 0},
}
DOSES = np.geomspace(1e-9, 1e-5, 9)


def knock_outs(study: Study, posterior: Any) -> Part:
    """The ratio to the wild type is taken draw by draw, which `ob.predict` does not do."""
    conditions = {
        f"{name} {dose}": {"base": UNTREATED, "Epo": dose, **changes}
        for name, changes in KNOCK_OUTS.items()
        for dose in DOSES
    }
    probe = posterior.problem.probe(["npSTAT5"], [np.inf], conditions)
    tables, failed = {}, []
    for label, mode in enumerate(MODES):
        if not len(x := posterior.x[posterior.labels == label]):
            continue
        x = x[np.linspace(0, len(x) - 1, study.sizes["predicted"] // 2).astype(int)]
        levels = probe.observe(x, probe.solve(x))[0].reshape(len(x), len(KNOCK_OUTS), len(DOSES))
        failed.append(np.isnan(levels).any(axis=(1, 2)).mean())
        bands = np.nanquantile(levels[:, 1:] / levels[:, :1], [0.025, 0.5, 0.975], axis=0)
        for name, band in zip([*KNOCK_OUTS][1:], bands.transpose(1, 2, 0), strict=True):
            tables[mode, name] = pd.DataFrame(band, DOSES, ["lower", "median", "upper"])
    table = pd.concat(tables, names=["mode", "cells", "Epo"])
    medians = table["median"].unstack("Epo")
    cis, socs = (
        medians.loc["main mode", f"without {gene}"].to_numpy() for gene in ("CIS", "SOCS3")
    )
    apart = (medians.groupby("cells").max() / medians.groupby("cells").min()).max(axis=None) - 1
    claims = [
        Claim(
            "Division of labour",
            "CIS holds nuclear pSTAT5 down at low doses of Epo, and SOCS3 at high ones",
            f"Without CIS it is {cis[0]:.2f} times the wild type's at the lowest dose and "
            f"{cis[-1]:.2f} at the highest; without SOCS3, {socs[0]:.2f} and {socs[-1]:.2f}",
            cis[0] > socs[0] and socs[-1] > cis[-1],
        ),
        Claim(
            "pSTAT5 by mode",
            "The modes hardly differ",
            f"Their medians are at most {apart:.0%} apart",
            apart < 0.2 if len(tables) > 3 else None,
            "The thesis gives no figure; we count more than 20% as a difference.",
        ),
    ]
    figure, axes = style.panels(3, 3, height=3.0, legend=True)
    for ax, name in zip(axes, [*KNOCK_OUTS][1:], strict=True):
        ax.axhline(1, color=style.GREY, ls="--", lw=1)
        for mode in table.index.unique("mode"):
            draw_band(ax, DOSES, tables[mode, name], MODES[mode])
        ax.set(xscale="log")
        style.label(ax, name, "Epo (units per cell)", "nuclear pSTAT5 / wild type")
    style.add_legend(figure, MODES)
    caption = "The steady state, over that of the wild type: medians and 95% credible bands."
    study.table("knock-outs", table)
    verdict = f"{claims[0].ours}."
    if not posterior.converged:
        verdict += " The posterior has not converged."
    if any(failed):
        verdict += f" No steady state was found for {max(failed):.1%} of the draws."
    reliable = posterior.converged and max(failed) <= 0.025
    picture = study.figure("knock-outs", figure, caption)
    return Part(Section("Without the feedbacks", verdict, reliable, [picture]), claims)


def socs3(study: Study, posterior: Any, place: dict[str, Any]) -> Part:
    predictions = ob.predict(
        posterior.problem,
        posterior,
        variables="SOCS3",
        times=np.linspace(0, 360, 91),
        conditions=[UNTREATED],
        by_mode=True,
        draws=5 * study.sizes["predicted"],
        **place,
    )
    figure, ax = style.figure(6.5, 3.4)
    overshoots = {}
    for label, (mode, color) in enumerate(MODES.items()):
        if len(band := predictions.table[predictions.table["mode"].astype(str) == str(label)]):
            draw_band(ax, band["time"], band, color)
            overshoots[mode] = band["median"].max() / band["median"].iloc[-1] - 1
    style.label(ax, "", "time (min)", "SOCS3 (nM)")
    style.add_legend(figure, MODES)
    ours = "The median's peak is above its value at 6 hours by " + listing(
        f"{overshoot:.0%} in the {mode}" for mode, overshoot in overshoots.items()
    )
    agrees, why = None, "One mode has too few draws."
    if len(overshoots) == len(MODES):
        main, second = overshoots.values()
        agrees, why = main < 0.2 < second, ""
        if second > main:
            why = (
                "The second mode overshoots more, but over six hours the main mode falls from a "
                "peak too."
            )
    published = "Goes straight to a steady state in the main mode, and overshoots in the second"
    claim = Claim("SOCS3 by mode", published, ours, agrees, why)
    study.table("socs3", predictions.table)
    picture = study.figure("socs3", figure, "SOCS3 after stimulation: medians and 95% bands.")
    verdict = f"{ours}." if predictions.reliable else f"{ours}. {predictions.verdict}"
    return Part(Section("SOCS3", verdict, predictions.reliable, [picture]), [claim])
