"""Three models of ingested zirconium, compared on each of 16 investigations and on all together."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import odebayes as ob
from odebayes.profiling.tables import is_closed
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import THESIS, Claim, Part
from odebayes.studies.setting import Study, draw_band, labels_of, with_groups

TITLE = "Zirconium in the human body"
SOURCE = (
    f"Chapter 7 of {THESIS}. Its measurements are not public, so the Bayes factors here are no "
    "reproduction of its own"
)
SIZES = {"investigations": (16, 16), "profiled": (4, 16), "starts": (4, 20), "rungs": (30, 30)}

BY, POOLED = "investigation", "pooled"
MODELS = {"HMGU": "hmgu", "ICRP": "icrp", "extended": "hmgu-extended"}
RIVALS = ("HMGU", "ICRP")
COLORS = {"HMGU": style.BLUE, "ICRP": style.ORANGE, "extended": style.GREEN}
SUBSETS = {"all data": None, "plasma": "plasma_level", "urine": "urine_rate"}
SIGMAS = {"plasma_level": "sigma_plasma", "urine_rate": "sigma_urine"}
ABSORPTION = "intestine_to_plasma"  # The thesis's θ7.
# Jeffreys' grades are 1.15 apart in the log Bayes factor.
STD_ERROR, DECISIVE = 0.15, np.log(100)
_SIMULATED = "Our data are simulated from the HMGU model, with sampling times and noise of our own."


def run(study: Study) -> Iterator[Part]:
    single, pooled, fitted = {}, {}, []
    for name, stem in MODELS.items():
        problem = study.bundled(f"zirconium-{stem}-cohort", own="zirconium.tsv")
        labels = labels_of(problem, BY)[: study.sizes["investigations"]]
        problem, starts = with_groups(problem, BY, labels), study.sizes["starts"]
        fits = [
            ob.fit(problem, by=by, starts=2 * starts, **study.run(f"noise/{stem}-{by or POOLED}"))
            for by in (BY, None)
        ]
        single[name], pooled[name] = (with_fitted_noise(problem, fit) for fit in fits)
        fitted += fits

    comparisons = {
        (subset, by): compared(study, problems, by, observable)
        for subset, observable in SUBSETS.items()
        for by, problems in ((BY, single), (None, pooled))
    }
    yield bayes_factors(study, comparisons, all(fit.reliable for fit in fitted))

    posteriors, bands, routes, profiles = {}, {}, {}, {}
    for name in RIVALS:
        problem, place = pooled[name], study.run(f"{MODELS[name]}-pooled")
        posteriors[name] = ob.sample(problem, starts=starts, **place)
        times = np.geomspace(0.01, 100, 40)
        bands[name] = ob.predict(problem, variables=[*SIGMAS], times=times, level=0.9, **place)
        routes[name] = ob.evidence(
            problem,
            method="ti-power-law",
            sampler="copula",
            rungs=study.sizes["rungs"],
            std_error=2 * STD_ERROR,
            **place,
        )
        some = with_groups(single[name], BY, labels[: study.sizes["profiled"]])
        profiles[name] = ob.profile(
            some, by=BY, starts=starts, **study.run(f"{MODELS[name]}-profiles")
        )
    yield thesis_route(study, routes, comparisons["all data", None].evidences)
    yield time_courses(study, bands)
    yield identifiability(study, profiles)
    place = study.run("icrp-by-investigation")
    yield differences(study, ob.sample(single["ICRP"], by=BY, starts=starts, **place))


def compared(study: Study, problems: dict[str, Any], by: str | None, observable: Any) -> Any:
    """Few starts nearly always do. Where they leave a doubt, it is done again with more."""
    for suffix, factor in (("", 1), ("-more-starts", 4)):
        comparison = ob.compare(
            problems,
            by=by,
            observables=observable,
            starts=factor * study.sizes["starts"],
            std_error=STD_ERROR,
            **study.run(f"compare/{observable or 'all'}-{by or POOLED}{suffix}"),
        )
        if comparison.reliable:
            break
    return comparison


def with_fitted_noise(problem: Any, fit: Any) -> Any:
    """Both σ are fixed at their values in `fit`: for each investigation, if it is by those."""
    table = problem.tables.frames["measurement"]
    if hasattr(fit, "by"):
        sigmas = fit.table.rename(index=str).loc[table[BY]].set_axis(table.index)
    else:
        sigmas = pd.DataFrame(fit.parameters["estimate"].to_dict(), table.index)
    noise = sum(sigmas[sigma] * (table["observableId"] == id) for id, sigma in SIGMAS.items())
    return problem.with_noise([f"{sigma:.4g}" for sigma in np.array(noise)])


def bayes_factors(study: Study, comparisons: dict[Any, Any], noise_fitted: bool) -> Part:
    logs, errors = (_log_evidences(comparisons, column) for column in ("log_evidence", "std_error"))
    factors = {name: logs["HMGU"] - logs[name] for name in ("ICRP", "extended")}
    icrp, extended = factors["ICRP"], factors["extended"]
    count, made_up = len(icrp), _SIMULATED if study.simulated else ""

    def tally(column: pd.Series) -> str:
        return (
            f"{(column > 0).sum()} of {count} favour HMGU, {(column > DECISIVE).sum()} decisively; "
            f"{(column < -DECISIVE).sum()} are decisively against it. Pooled: "
            f"10^{column[POOLED] / np.log(10):.1f}"
        )

    claims = [
        Claim(
            f"HMGU against ICRP: {subset}",
            published,
            tally(icrp[subset]),
            (icrp[subset] > least).all() and icrp[subset][POOLED] > DECISIVE,
            made_up,
        )
        for subset, published, least in (
            ("all data", "All 17 favour HMGU, 14 decisively. Pooled: 10^11.1", 0),
            ("plasma", "All 17 favour HMGU, 10 decisively. Pooled: 10^4.5", 0),
            ("urine", "14 favour HMGU, 8 decisively; none decisively against it", -DECISIVE),
        )
    ]
    claims.append(
        Claim(
            "HMGU against its extension",
            "No gain from the extension: no decisive factor favours it. Pooled: 10^1.2",
            f"On all data, {tally(extended['all data'])}",
            (extended > -DECISIVE).all(axis=None),
            made_up,
        )
    )
    table = pd.concat(factors, axis=1) / np.log(10)
    table.columns = [f"{name}, {subset}" for name, subset in table.columns]
    caption = (
        "log10 of the Bayes factor for HMGU against each other model. The largest standard error "
        f"is {np.sqrt(2) * errors.max(axis=None) / np.log(10):.2f}. Each model has both σ fixed "
        "at its own best fit."
    )
    blocks = [
        study.figure(
            "bayes-factors", _factors(factors), "Beyond a grey line a factor is decisive."
        ),
        study.table("bayes-factors", table.round(2), caption),
    ]
    doubts = [" ".join(c.doubts) for c in comparisons.values() if not c.reliable]
    if not noise_fitted:
        doubts.append("A fit of the noise reached its optimum only once.")
    verdict = " ".join([f"Pooled: {comparisons['all data', None].verdict}", *doubts])
    return Part(Section("Bayes factors", verdict, not doubts, blocks), claims)


def thesis_route(study: Study, routes: dict[str, Any], defaults: dict[str, Any]) -> Part:
    results = {(name, "thesis"): routes[name] for name in routes}
    results |= {(name, "default"): defaults[name] for name in routes}
    table = pd.concat({key: results[key].overview() for key in sorted(results)})
    table = table.rename_axis(["model", "route", "method"]).drop(columns="failures")
    apart = max(
        abs(found.log_evidence - defaults[name].log_evidence)
        / np.hypot(found.std_error, defaults[name].std_error)
        for name, found in routes.items()
    )
    logs = [own["HMGU"].log_evidence - own["ICRP"].log_evidence for own in (routes, defaults)]
    verdict = (
        "The copula sampler on a power-law schedule gives a pooled log Bayes factor of {:.2f}, and "
        "the default {:.2f}. Their log evidences are at most {:.1f} standard errors apart."
    ).format(*logs, apart)
    verdict = " ".join([verdict, *(doubt for found in routes.values() for doubt in found.doubts)])

    figure, (whole, end) = style.panels(2, 2, height=3.2, legend=True)
    for name, found in routes.items():
        if (rungs := found.rungs) is not None:
            whole.plot(rungs["temperature"][1:], rungs["mean"][1:], ".-", color=COLORS[name])
            late = rungs[rungs["temperature"] > 0.03]
            end.plot(late["temperature"], late["mean"], ".-", color=COLORS[name])
    whole.set_xscale("log")
    whole.set_yscale("symlog", linthresh=1000)
    for ax in (whole, end):
        style.label(ax, "", "temperature", "expected log likelihood")
    style.add_legend(figure, {name: COLORS[name] for name in routes})
    blocks = [
        study.figure("log-deviances", figure, "The pooled data's integrand, and its upper end."),
        study.table("thesis-route", table, "The log evidences of the pooled data."),
    ]
    agrees = apart < 4
    claim = Claim("The thesis's route", "Copula sampler and 30 rungs", verdict, agrees)
    reliable = agrees and all(found.reliable for found in routes.values())
    return Part(Section("Thermodynamic integration", verdict, reliable, blocks), [claim])


def time_courses(study: Study, bands: dict[str, Any]) -> Part:
    problem = bands["HMGU"].problem
    figure, axes = style.panels(2, 2, height=3.4, legend=True)
    for ax, id in zip(axes, SIGMAS, strict=True):
        rows = problem.measurements.query("observableId == @id and measurement > 0")
        ax.loglog(rows["time"], rows["measurement"], ".", color=style.GREY, ms=3, alpha=0.6)
        for name, predictions in bands.items():
            band = predictions.table.query("variable == @id")
            draw_band(ax, band["time"], band, COLORS[name])
        ax.set_ylim(rows["measurement"].max() * np.array([1e-5, 2]))
        style.label(ax, problem.definition.observables[id].name, "days")
    style.add_legend(figure, {name: COLORS[name] for name in bands})
    caption = "Medians and 90% credible bands from the pooled data. Values below zero are left out."
    table = pd.concat({name: found.table for name, found in bands.items()}, names=["model", "row"])
    study.table("bands", table.droplevel("row"))
    verdict = " ".join(f"{name}: {found.verdict}" for name, found in bands.items())
    reliable = all(found.reliable for found in bands.values())
    return Part(
        Section("Time courses", verdict, reliable, [study.figure("bands", figure, caption)])
    )


def identifiability(study: Study, profiles: dict[str, Any]) -> Part:
    intervals = pd.concat({name: p.intervals for name, p in profiles.items()}, names=["model"])
    closed = is_closed(intervals)
    by_data = intervals["verdict"] == "identifiable"
    verdict = (
        f"{closed.sum()} of {len(closed)} intervals in {len(profiles['HMGU'])} investigations are "
        f"closed, and {by_data.sum()} would be without the priors."
    )
    claim = Claim(
        "Identifiability",
        "Every profile posterior is closed, many only through the priors",
        verdict,
        closed.all() and not by_data.all(),
    )
    blocks = [
        study.figure(
            f"profiles-{MODELS[name]}", _profiles(found), f"{name}: a line for each investigation."
        )
        for name, found in profiles.items()
    ]
    shown = intervals[["estimate", "lower", "upper", "verdict"]]
    blocks.append(study.table("intervals", shown, "95% intervals of the profile posteriors."))
    reliable = all(found.reliable for found in profiles.values())
    return Part(Section("Profiles", verdict, reliable, blocks), [claim])


def differences(study: Study, posteriors: Any) -> Part:
    draws = {label: _independent(posterior) for label, posterior in posteriors.items()}
    rows = [(a, b, *stats.ks_2samp(draws[a], draws[b])) for a, b in combinations(draws, 2)]
    table = pd.DataFrame(rows, columns=["first", "second", "distance", "p_value"])
    alike = int((table["p_value"] >= 6e-8).sum())
    ours = f"p < 6e-8 in {len(table) - alike} of {len(table)} pairs"
    claim = Claim(
        "Investigations differ",
        "Kolmogorov-Smirnov on θ7 of ICRP: p < 6e-8 for all but one of 120 pairs",
        ours,
        alike <= len(table) / 10,
        "p depends on the number of independent draws as much as on the investigations.",
    )
    figure, ax = style.figure(8.0, 3.2)
    ax.boxplot([*draws.values()], tick_labels=[*draws], whis=(2.5, 97.5), showfliers=False)
    ax.set_yscale("log")
    style.label(ax, "", BY, "θ7 (1/day)")
    blocks = [
        study.figure(
            "absorption", figure, "The posterior of the absorption rate in the ICRP model."
        ),
        study.table("kolmogorov-smirnov", table, "On draws thinned to their effective number."),
    ]
    verdict = f"For the absorption rate, {ours}. {posteriors.verdict}"
    return Part(Section("Investigations", verdict, posteriors.reliable, blocks), [claim])


def _independent(posterior: Any) -> Any:
    values = posterior.values(ABSORPTION)
    ess = posterior.diagnostics.ess_bulk[posterior.parameter_ids.index(ABSORPTION)]
    return values[:, :: int(np.ceil(values.size / ess))].ravel()


def _log_evidences(comparisons: dict[Any, Any], column: str) -> pd.DataFrame:
    """By investigation, with a column for each model and subset of the data."""
    tables = {}
    for subset in SUBSETS:
        table = comparisons[subset, BY].details[column].unstack()
        table.loc[POOLED] = comparisons[subset, None].models[column]
        tables[subset] = table
    return pd.concat(tables, axis=1).swaplevel(axis=1)


def _factors(factors: dict[str, pd.DataFrame]) -> style.Figure:
    figure, axes = style.panels(2, 2, height=4.2, legend=True)
    colors = dict(zip(SUBSETS, (style.INK, style.RED, style.SKY), strict=True))
    for ax, (name, table) in zip(axes, factors.items(), strict=True):
        for level, color in ((-2, style.GREY), (0, style.LIGHT), (2, style.GREY)):
            ax.axvline(level, color=color, lw=1)
        for subset, color in colors.items():
            ax.plot(table[subset] / np.log(10), range(len(table)), "o", color=color, ms=4)
        ax.set(yticks=range(len(table)), yticklabels=table.index, ylim=(len(table) - 0.5, -0.5))
        style.label(ax, "", f"log10 Bayes factor for HMGU against {name}")
    style.add_legend(figure, colors)
    return figure


def _profiles(profiles: Any) -> style.Figure:
    space = profiles.problem.space
    figure, axes = style.panels(len(space), 5, height=1.8)
    for result, color in zip(profiles.values(), style.colors(len(profiles)), strict=True):
        for ax, name in zip(axes, space.ids, strict=True):
            curve = result.curves[result.curves["parameter"] == name].query(
                "chi2 < 12 and value > 0"
            )
            ax.plot(curve["value"], curve["chi2"], color=color, lw=1)
    for ax, name, title, scale in zip(axes, space.ids, space.names, space.scales, strict=True):
        ax.axhline(stats.chi2.ppf(0.95, 1), color=style.GREY, ls="--", lw=1)
        tiny = ax.get_xlim()[1] < 1e-3
        ax.set(xscale="linear" if scale == "lin" and not tiny else "log", ylim=(0, 7))
        style.label(ax, name.replace("_", " "), title, "Δχ²")
    return figure
