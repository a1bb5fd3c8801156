"""Which model the cells favour, and whether the comparison can be trusted."""

from typing import Any

import numpy as np
import pandas as pd

from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import Claim, Part
from odebayes.studies.setting import Study
from odebayes.studies.single_cell.cells import (
    DECISIVE,
    KINDS,
    MODELS,
    SIMULATED,
    all_reliable,
    replicates_of,
)
from odebayes.wording import listing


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
            SIMULATED if study.simulated else "",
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
    return Part(Section("Bayes factors", verdict, all_reliable(comparisons), blocks), claims)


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
        Section("Adaptive Simpson", verdict, agrees and all_reliable(integrated), blocks), [claim]
    )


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
        Section("Simulated from either model", verdict, all_reliable(comparisons), [block]), [claim]
    )


def _by_cell(comparison: Any) -> pd.DataFrame:
    logs, errors = (comparison.details[key].unstack() for key in ("log_evidence", "std_error"))
    return logs[[*MODELS]].assign(
        log_factor=logs["plateau"] - logs["decay"], std_error=np.hypot(*errors.to_numpy().T)
    )
