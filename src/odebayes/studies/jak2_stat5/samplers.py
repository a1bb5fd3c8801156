"""How the default sampler, single chains and AMPHS weigh the two modes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from odebayes.report import style
from odebayes.report.page import Section
from odebayes.sampling.diagnostics import geweke
from odebayes.studies.findings import Claim, Part
from odebayes.studies.jak2_stat5.optima import (
    DELAY,
    MODES,
    RIDGE,
    TURNOVER,
    Modes,
    dynamic_ids,
    pages,
)
from odebayes.studies.setting import Study

UNCONVERGED = "The chains have not converged; raise the budget."


def mode_weights(study: Study, sampled: Any, profiles: Any, modes: Modes) -> Part:
    posterior = sampled.with_modes(modes.of(sampled.x))
    moved = [
        replace(modes, boundary=modes.boundary + np.log10(factor)).of(sampled.x).mean()
        for factor in (3, 1 / 3)
    ]
    share, error = posterior.labels.mean(), posterior.mode_errors[0]
    ours = f"{100 * (1 - share):.0f} : {100 * share:.0f}, ± {100 * error:.1f}"
    claim = Claim(
        "The weights of the modes",
        "84 : 16, from 10 million evaluations",
        f"{ours}, from {posterior.solves:,} solves. With the boundary three times higher or "
        f"lower, the second has {moved[0]:.0%} or {moved[1]:.0%}",
        abs(share - 0.16) < 3 * error if posterior.converged else None,
        "The thesis's figure is from AMPHS, whose swaps only pass states between chains; unless "
        "those travel the whole ridge by themselves, the weights reflect the starting points. It "
        "also draws the boundary differently, with a support vector machine."
        if posterior.converged
        else UNCONVERGED,
    )
    shown = [name for name in dynamic_ids(posterior.problem) if name in profiles.intervals.index]
    blocks = [
        study.figure(
            "ridge",
            _ridge(posterior, modes),
            "The draws in the two parameters of SOCS3 mRNA. A draw belongs to the second mode if "
            f"{TURNOVER} is above {10**modes.boundary:.2g}, where its profile peaks.",
        ),
        *(
            study.figure(
                f"marginals-{page}",
                posterior.plot("marginals", names, profiles),
                "The marginals under their profiles. Mode 0 is the main mode.",
            )
            for page, names in pages(shown)
        ),
        study.table("modes", posterior.modes[["weight", "std_error", *RIDGE]], "With medians."),
    ]
    study.table("posterior", sampled.summary)
    verdict = (
        f"{sampled.verdict} The sampler's own count of separate modes is {len(sampled.modes)}."
    )
    return Part(Section("Posterior", verdict, posterior.converged, blocks), [claim])


def single_chains(study: Study, am: Any, modes: Modes) -> Part:
    first, second = ([geweke(chain[None, :, i])[0] for i in modes.columns] for chain in am.x)
    table = pd.DataFrame(
        {
            "geweke_first": first,
            "geweke_second": second,
            "gelman_rubin": am.diagnostics.gelman_rubin[modes.columns],
        },
        pd.Index(RIDGE, name="parameter"),
    )
    scores, factors = table.iloc[:, :2].abs().to_numpy(), table["gelman_rubin"]
    shares, draws = modes.of(am.x).mean(axis=1), am.x.shape[1]
    stays = "The chains spend {:.0%} and {:.0%} of their draws in the second mode".format(*shares)
    claims = [
        Claim(
            "Single chains: Gelman-Rubin",
            "Each AM chain stays in its mode, which gives 2.28 and 2.65",
            "{}, which gives {:.2f} and {:.2f}".format(stays, *factors),
            factors.min() > 1.2,
        ),
        Claim(
            "Single chains: Geweke",
            "Passes for both chains all the same, after 400,000 draws",
            f"|z| < 2 in {(scores < 2).sum()} of {scores.size} tests, after {draws:,} draws",
            True if (scores < 2).all() else None if draws < 400_000 else False,
            "Chains this short still drift within their modes." if draws < 400_000 else "",
        ),
    ]
    blocks = [
        study.figure("am", _traces(am, modes), "One Adaptive Metropolis chain from each mode."),
        study.table("am", table, "Geweke's z for each chain, and Gelman-Rubin for both."),
    ]
    verdict = f"Shown for its failure. {stays}. Our own diagnostics say: {am.verdict}"
    return Part(Section("Single chains", verdict, None, blocks), claims)


def hierarchical(study: Study, amphs: Any, modes: Modes) -> Part:
    labels = modes.of(amphs.x)
    switches = (np.diff(labels) != 0).mean()
    ours = (
        f"The mother chains change mode in {switches:.0%} of their steps, and spend "
        f"{labels.mean():.0%} in the second, after {amphs.solves:,} solves from both optima"
    )
    claim = Claim(
        "AMPHS",
        "The mother chain mixes well between the modes, and so weighs them correctly",
        ours,
        True if amphs.converged else None,
        "Followed through the swaps, the states have not converged, so a mother chain that looks "
        "well mixed says little about the weights.",
    )
    picture = study.figure("amphs", _traces(amphs, modes), "The mother chains of AMPHS.")
    return Part(Section("AMPHS", f"{ours}. {amphs.verdict}", None, [picture]), [claim])


def _ridge(posterior: Any, modes: Modes) -> style.Figure:
    figure, ax = style.figure(6.5, 4.6)
    stride = 1 + posterior.labels.size // 8000
    values, labels = (
        10 ** posterior.x[:, ::stride][..., modes.columns],
        posterior.labels[:, ::stride],
    )
    for label, color in enumerate(MODES.values()):
        ax.loglog(*values[labels == label].T, ".", color=color, ms=3, alpha=0.3, mew=0)
    for optimum in (modes.main, modes.second):
        ax.plot(*10 ** optimum.x[modes.columns], "*", color=style.INK, ms=10)
    style.label(ax, "", f"{DELAY} (1/min)", f"{TURNOVER} (1/min)")
    style.add_legend(figure, MODES | {"optima": Line2D([], [], color=style.INK, marker="*", ls="")})
    return figure


def _traces(posterior: Any, modes: Modes) -> style.Figure:
    figure, axes = style.panels(2, 2, height=2.8)
    steps = np.arange(0, posterior.x.shape[1], 1 + posterior.x.shape[1] // 1000)
    for ax, name in zip(axes, RIDGE, strict=True):
        ax.set_prop_cycle(color=[style.GREEN, style.PURPLE, style.SKY, style.RED])
        ax.semilogy(steps, posterior.values(name)[:, steps].T, ".", ms=2)
        style.label(ax, name, "draw")
    axes[1].axhline(10**modes.boundary, color=style.GREY, ls="--", lw=1)
    return figure
