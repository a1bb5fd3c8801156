"""JAK2/STAT5 on the data of Bachmann et al. 2011: 113 parameters, and two posterior modes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

import odebayes as ob
from odebayes.arrays import Floats
from odebayes.report import style
from odebayes.report.page import Details, Section
from odebayes.sampling.diagnostics import effective_size, geweke
from odebayes.studies import published
from odebayes.studies.findings import THESIS, Claim, Part
from odebayes.studies.plateaus import plateaus
from odebayes.studies.setting import Study
from odebayes.wording import listing

TITLE = "JAK2/STAT5 signalling"
SOURCE = f"Chapter 8 of {THESIS}"
SIZES = {
    "starts": (20, 100),
    "profiled": (27, 27),
    "budget": (500_000, 10_000_000),
    "am_draws": (4000, 400_000),
    "amphs_draws": (600, 400_000),
    "amphs_mothers": (2, 4),
    "predicted": (400, 2000),
}

BEST_LOG_LIKELIHOOD = 418.4057
RIDGE = DELAY, TURNOVER = "SOCS3RNADelay", "SOCS3RNATurn"
MODES = {"main mode": style.BLUE, "second mode": style.ORANGE}
UNTREATED = "model1_data1"
KNOCK_OUTS: dict[str, dict[str, Any]] = {
    "wild type": {},
    "without CIS": {"CISInh": 0},
    "without SOCS3": {"SOCS3Inh": 0},
    "without both": {"CISInh": 0, "SOCS3Inh": 0},
}
DOSES = np.geomspace(1e-9, 1e-5, 9)
_UNCONVERGED = "The chains have not converged; raise the budget."


@dataclass(frozen=True)
class Modes:
    """The two optima, and the log10 of the turnover at which its profile peaks between them."""

    main: Any
    second: Any
    columns: list[int]
    boundary: float

    def of(self, x: Floats) -> Any:
        """0 for the main mode, 1 for the second."""
        return (x[..., self.columns[1]] > self.boundary).astype(int)


def run(study: Study) -> Iterator[Part]:
    problem, place, size = published.jak2_stat5(study.data), study.run("jak2-stat5"), study.sizes
    fit = ob.fit(problem, starts=size["starts"], **place)
    others = [name for name in dynamic_ids(problem) if name not in RIDGE]
    profiles = ob.profile(problem, fit, [*RIDGE, *others][: size["profiled"]], **place)
    yield best_fit(study, profiles.fit)
    modes = modes_of(profiles)
    yield identifiability(study, profiles, modes)
    if modes is None:
        return

    sampled = ob.sample(problem, profiles, budget=size["budget"], **place)
    yield mode_weights(study, sampled, profiles, modes)

    optima = np.array([modes.main.x, modes.second.x])
    am = ob.sample(problem, optima, "am", chains=2, draws=size["am_draws"], **study.run("am"))
    yield single_chains(study, am, modes)
    chains, draws = size["amphs_mothers"], size["amphs_draws"]
    amphs = ob.sample(problem, optima, "amphs", chains=chains, draws=draws, **study.run("amphs"))
    yield hierarchical(study, amphs, modes)

    posterior = by_mode(sampled, modes)
    for part in (knock_outs(study, posterior), socs3(study, posterior, place)):
        undecided = [replace(claim, agrees=None, why=_UNCONVERGED) for claim in part.claims]
        yield part if posterior.converged else replace(part, claims=undecided)


def dynamic_ids(problem: Any) -> list[str]:
    return np.array(problem.parameter_ids)[problem.dynamic].tolist()


def modes_of(profiles: Any) -> Modes | None:
    columns = [profiles.problem.parameter_ids.index(name) for name in RIDGE]
    main, *rest = profiles.optima
    low = main.x[columns[1]]
    if (second := next((o for o in rest if o.x[columns[1]] > low + 0.5), None)) is None:
        return None
    curve = profiles.curves.query("parameter == @TURNOVER")
    between = curve[np.log10(curve["value"]).between(low - 1e-9, second.x[columns[1]] + 1e-9)]
    return Modes(main, second, columns, np.log10(between["value"][between["chi2"].idxmax()]))


def by_mode(posterior: Any, modes: Modes) -> Any:
    """With the draws labelled by the same boundary as those of the other samplers."""
    labels = modes.of(posterior.x)
    error = labels.std() / np.sqrt(effective_size(labels.astype(float)))
    return replace(posterior, labels=labels, mode_errors=np.full(labels.max() + 1, error))


def best_fit(study: Study, fit: Any) -> Part:
    problem = fit.problem
    nominal = problem.tight().log_likelihood(problem.nominal)
    same, reached = (abs(v - BEST_LOG_LIKELIHOOD) < 0.01 for v in (nominal, fit.log_likelihood))
    claims = [
        Claim(
            "Our SBML",
            f"A log likelihood of {BEST_LOG_LIKELIHOOD} at the published parameters",
            f"{nominal:.4f}",
            same,
        ),
        Claim(
            "Best fit",
            f"{BEST_LOG_LIKELIHOOD}",
            f"{fit.log_likelihood:.4f}, from {fit.repeats} of {len(fit.starts)} random starts",
            reached,
            "More starts are needed.",
        ),
    ]
    blocks = [
        study.figure("waterfall", fit.plot("waterfall"), "Where each start ended."),
        study.table("optima", plateaus(fit.objectives, fit.objective), "Levels reached twice."),
        Details("The fit to all 541 measurements", [study.figure("fit", fit.plot())]),
    ]
    return Part(Section("Fit", fit.verdict, fit.reliable and same and reached, blocks), claims)


def identifiability(study: Study, profiles: Any, modes: Modes | None) -> Part:
    intervals = profiles.intervals
    loose = intervals.index[np.isinf(intervals[["lower", "upper"]]).any(axis=1)]
    named = {"CISRNATurn", "SOCS3Turn"}
    second = "None was found; more starts are needed"
    if modes:
        rise = 2 * (modes.second.objective - modes.main.objective)
        second = f"At a log likelihood of {modes.second.log_likelihood:.2f}: Δχ² = {rise:.2f}"
    claims = [
        Claim(
            "Identifiability",
            "Most parameters are well determined; CISRNATurn and SOCS3Turn are among the others",
            f"{len(loose)} of {len(intervals)} intervals are open: {listing(loose)}",
            named <= {*loose} and 2 * len(loose) < len(intervals)
            if named <= {*intervals.index}
            else None,
            "Not every parameter was profiled." * (not named <= {*intervals.index}),
        ),
        Claim(
            "A second mode",
            f"In {DELAY} and {TURNOVER}, close to the 95% threshold of 3.84",
            second,
            modes is not None and rise > 2,
        ),
    ]
    blocks = [
        *(
            study.figure(f"profiles-{page}", profiles.plot(names), "The profile posteriors.")
            for page, names in _pages([*intervals.index])
        ),
        study.table("intervals", profiles.overview(), "Pointwise 95% intervals."),
    ]
    verdict = profiles.verdict + " Without a second mode, the study ends here." * (modes is None)
    return Part(Section("Profiles", verdict, profiles.reliable and bool(modes), blocks), claims)


def mode_weights(study: Study, sampled: Any, profiles: Any, modes: Modes) -> Part:
    posterior = by_mode(sampled, modes)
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
        else _UNCONVERGED,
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
            for page, names in _pages(shown)
        ),
        study.table("modes", posterior.modes[["weight", "std_error", *RIDGE]], "With medians."),
    ]
    study.table("posterior", sampled.summary)
    verdict = (
        f"{sampled.verdict} The sampler's own count of separate modes is {len(sampled.modes)}."
    )
    return Part(Section("Posterior", verdict, posterior.converged, blocks), [claim])


def single_chains(study: Study, am: Any, modes: Modes) -> Part:
    table = pd.DataFrame(
        [
            [
                *(geweke(chain[None, :, column])[0] for chain in am.x),
                am.diagnostics.gelman_rubin[column],
            ]
            for column in modes.columns
        ],
        pd.Index(RIDGE, name="parameter"),
        ["geweke_first", "geweke_second", "gelman_rubin"],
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
            "Chains this short still drift within their modes." * (draws < 400_000),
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
            _band(ax, DOSES, tables[mode, name], MODES[mode])
        ax.set(xscale="log")
        style.label(ax, name, "Epo (units per cell)", "nuclear pSTAT5 / wild type")
    style.add_legend(figure, MODES)
    caption = "The steady state, over that of the wild type: medians and 95% credible bands."
    study.table("knock-outs", table)
    verdict = f"{claims[0].ours}." + " The posterior has not converged." * (not posterior.converged)
    verdict += f" No steady state was found for {max(failed):.1%} of the draws." * any(failed)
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
            _band(ax, band["time"], band, color)
            overshoots[mode] = band["median"].max() / band["median"].iloc[-1] - 1
    style.label(ax, "", "time (min)", "SOCS3 (nM)")
    style.add_legend(figure, MODES)
    ours = "The median's peak is above its value at 6 hours by " + listing(
        f"{overshoot:.0%} in the {mode}" for mode, overshoot in overshoots.items()
    )
    both = len(overshoots) == len(MODES)
    claim = Claim(
        "SOCS3 by mode",
        "Goes straight to a steady state in the main mode, and overshoots in the second",
        ours,
        overshoots["main mode"] < 0.2 < overshoots["second mode"] if both else None,
        "The second mode overshoots more, but over six hours the main mode falls from a peak too."
        if both and overshoots["second mode"] > overshoots["main mode"]
        else "One mode has too few draws." * (not both),
    )
    study.table("socs3", predictions.table)
    picture = study.figure("socs3", figure, "SOCS3 after stimulation: medians and 95% bands.")
    verdict = f"{ours}." + f" {predictions.verdict}" * (not predictions.reliable)
    return Part(Section("SOCS3", verdict, predictions.reliable, [picture]), [claim])


def _pages(names: list[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    return enumerate(batched(names, 16), 1)


def _band(ax: Any, along: Any, band: pd.DataFrame, color: str) -> None:
    ax.fill_between(along, band["lower"], band["upper"], color=color, alpha=0.25, lw=0)
    ax.plot(along, band["median"], color=color)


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
