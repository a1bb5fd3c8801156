"""The thesis's running example, from least squares to AMPHS."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import odebayes as ob
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import THESIS, Claim, Part
from odebayes.studies.setting import Study

TITLE = "Dimerization"
SOURCE = f"Examples 2.6 to 4.3 of {THESIS}. Its simulated data are not printed, so ours differ"
SIZES = {"replicates": (500, 500), "draws": (5000, 10_000)}

SAMPLERS = ("am", "amphs")


def run(study: Study) -> Iterator[Part]:
    problem, place = study.bundled("dimerization"), study.run("dimerization")
    # With the noise known, maximum likelihood is least squares.
    least_squares = ob.fit(problem.fix("sigma"), **study.run("least-squares"))
    fit = ob.fit(problem, **place)
    profiles = ob.profile(problem, fit, **place)
    yield estimates(study, least_squares, fit, profiles)

    replicates = study.sizes["replicates"]
    yield goodness(study, ob.bootstrap(problem, fit, replicates=replicates, **place))

    posteriors = {"auto": ob.sample(problem, fit, **place)}
    for method in SAMPLERS:
        draws = study.sizes["draws"]
        posteriors[method] = ob.sample(
            problem, fit, method, chains=2, draws=draws, **study.run(method)
        )
    yield sampled(study, posteriors, profiles)


def estimates(study: Study, least_squares: Any, fit: Any, profiles: Any) -> Part:
    table = profiles.overview().assign(true=fit.problem.space.to_linear(fit.problem.nominal))
    table.insert(0, "least_squares", least_squares.parameters["estimate"])
    xi, sigma = table.loc["xi"], table.loc["sigma"]
    claims = [
        Claim(
            "Maximum likelihood",
            "ξ = 5.24 and σ = 0.060, close to the true 5 and 0.05",
            f"ξ = {xi['estimate']:.2f} and σ = {sigma['estimate']:.3f}",
            table["true"].between(table["lower"], table["upper"]).all(),
            "A true value is outside its 95% interval, as happens to one data set in ten.",
        ),
        Claim(
            "Profiles",
            "Both are identifiable: ξ in [3.3, 10.5], σ in [0.047, 0.081]",
            f"ξ in {_span(xi, 1)}, σ in {_span(sigma, 3)}",
            (table["verdict"] == "identifiable").all(),
        ),
    ]
    blocks = [
        study.figure("fit", fit.plot(), "The best fit and its noise."),
        study.figure("profiles", profiles.plot(), "The profile likelihoods."),
        study.table("estimates", table, "Least squares takes σ as known. Intervals are at 95%."),
    ]
    reliable = fit.reliable and profiles.reliable
    verdict = f"{fit.verdict} {profiles.verdict}"
    return Part(Section("Fit and profiles", verdict, reliable, blocks), claims)


def goodness(study: Study, bootstrap: Any) -> Part:
    claim = Claim(
        "Goodness of fit",
        "z = −0.28: the model can explain the data",
        f"z = {bootstrap.z_score:.2f}",
        bootstrap.consistent,
    )
    picture = study.figure("bootstrap", bootstrap.plot(), "The data among simulated data sets.")
    return Part(Section("Bootstrap", bootstrap.verdict, bootstrap.reliable, [picture]), [claim])


def sampled(study: Study, posteriors: dict[str, Any], profiles: Any) -> Part:
    exact = on_a_grid(profiles.problem)
    table = pd.concat(
        {method: p.summary[["lower", "median", "upper"]] for method, p in posteriors.items()}
        | {"grid": exact},
        names=["method"],
    )
    mixing = pd.DataFrame.from_dict({m: _mixing(p) for m, p in posteriors.items()}, "index")
    am, amphs = mixing.loc["am"], mixing.loc["amphs"]
    xi, sigma = table.loc["am", "xi"], table.loc["am", "sigma"]
    claims = [
        Claim(
            "Credible intervals",
            "ξ in [3.6, 15.9], σ in [0.049, 0.089]: ξ reaches higher than its profile",
            f"ξ in {_span(xi, 1)}, σ in {_span(sigma, 3)}; a grid gives "
            f"{_span(exact.loc['xi'], 1)} and {_span(exact.loc['sigma'], 3)}",
            exact.loc["xi", "upper"] > profiles.intervals.loc["xi", "upper"],
        ),
        Claim(
            "Adaptive Metropolis",
            "Accepts 38% of its proposals; an effective sample size of 0.26 per draw",
            f"{am['acceptance']:.0%}; {am['ess_per_draw']:.2f}",
            abs(am["acceptance"] - 0.38) < 0.1 and abs(am["ess_per_draw"] - 0.26) < 0.08,
            "Ours tunes its steps towards a lower acceptance rate, and its effective sample size "
            "is ArviZ's, not the thesis's estimator.",
        ),
        Claim(
            "AMPHS",
            "The mother chain mixes better than AM (0.42 per draw), at several times the cost",
            f"{amphs['ess_per_draw']:.2f} per draw; per solve {amphs['ess_per_solve']:.3f}, "
            f"against AM's {am['ess_per_solve']:.3f}",
            amphs["ess_per_draw"] > am["ess_per_draw"],
        ),
    ]
    blocks = [
        study.figure("marginals", _marginals(posteriors, profiles), "Each sampler's draws."),
        study.table("credible-intervals", table, "At 95%. The grid integrates the posterior."),
        study.table("mixing", mixing.rename_axis("method"), "For the slower parameter."),
        study.figure("amphs", posteriors["amphs"].plot("traces"), "AMPHS's mother chains."),
    ]
    verdict = " ".join(f"{method}: {p.verdict}" for method, p in posteriors.items())
    return Part(Section("Posterior", verdict, posteriors["auto"].reliable, blocks), claims)


def on_a_grid(problem: Any, points: int = 200) -> pd.DataFrame:
    """The posterior's quantiles without sampling. Each rate constant needs one solve."""
    space = problem.space
    edges = np.linspace(space.lower, space.upper, points + 1)
    rates, noises = ((edges[1:] + edges[:-1]) / 2).T
    heights = np.empty((points, points))
    for row, rate in enumerate(rates):
        x = np.c_[np.full(points, rate), noises]
        states = np.tile(problem.solve(x[0]), (points, 1))
        heights[row] = problem.log_likelihood_terms(x, states).sum(axis=1) + problem.log_prior(x)
    mass = np.exp(heights - heights.max())
    ends = [
        np.interp([0.025, 0.5, 0.975], np.r_[0, mass.sum(1 - i).cumsum()] / mass.sum(), edges[:, i])
        for i in (0, 1)
    ]
    index = pd.Index(problem.parameter_ids, name="parameter")
    return pd.DataFrame(10 ** np.array(ends), index, ["lower", "median", "upper"])


def _mixing(posterior: Any) -> dict[str, float]:
    """Of the reported chains alone, as the thesis measures it."""
    ess = array_stats.ess(posterior.x, chain_axis=0, draw_axis=1, method="bulk").min()
    return {
        "acceptance": posterior.acceptance,
        "ess_per_draw": ess / posterior.labels.size,
        "ess_per_solve": ess / posterior.solves,
        "largest_geweke_z": np.abs(posterior.diagnostics.geweke).max(),
    }


def _span(row: Any, digits: int) -> str:
    return f"[{row['lower']:.{digits}f}, {row['upper']:.{digits}f}]"


def _marginals(posteriors: dict[str, Any], profiles: Any) -> style.Figure:
    figure, axes = style.panels(2, height=3.0, legend=True)
    colors = dict(zip(posteriors, style.PALETTE, strict=False))
    for ax, (name, symbol) in zip(axes, {"xi": "ξ", "sigma": "σ"}.items(), strict=True):
        low, high = np.quantile(posteriors["auto"].values(name), [0.001, 0.999])
        edges = np.geomspace(low, high, 30)
        for method, posterior in posteriors.items():
            values = posterior.values(name)
            ax.stairs(np.histogram(values, edges)[0] / values.size, edges, color=colors[method])
        for end in profiles.intervals.loc[name, ["lower", "upper"]]:
            ax.axvline(end, color=style.GREY, lw=1)
        ax.set(xscale="log")
        style.label(ax, "", symbol, "share of the draws")
    style.add_legend(figure, colors | {"95% profile interval": style.GREY})
    return figure
