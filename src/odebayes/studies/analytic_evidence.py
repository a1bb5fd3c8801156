"""Every evidence estimator on one mean against two, where the Bayes factor has a closed form."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import odebayes as ob
from odebayes.arrays import Floats
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import THESIS, Claim, Part
from odebayes.studies.setting import INLINE, Study
from odebayes.wording import listing

TITLE = "Evidence estimators against the exact answer"
SOURCE = (
    f"Section 5.4 of {THESIS}. Its data are not printed; ours are constructed to have the same "
    "sufficient statistics"
)
SIZES = {"runs": (6, 30), "sweep_runs": (6, 50)}

FIRST_GROUP = 3
# The means of each model, the means of their priors, and the mean that each measurement has.
MODELS = {
    "M1": ({"mu": 0.0}, ["mu"] * 10),
    "M2": ({"mu1": -2.0, "mu2": 2.0}, ["mu1"] * FIRST_GROUP + ["mu2"] * (10 - FIRST_GROUP)),
}
THESIS_METHODS = ("prior-mean", "harmonic-mean", "chib", "ti-power-law", "ti-friel", "ti-simpson")
INTEGRATIONS = THESIS_METHODS[3:]
STD_ERROR, RUNGS = 0.03, 20
TOLERANCES, EXPONENTS = (0.1, 0.03, 0.015, 0.008), (1, 2, 3, 4, 5)
_NO_DYNAMICS = """<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
<model id="means"/></sbml>"""


@dataclass(frozen=True)
class Example:
    """With what the thesis prints: Bayes factors for `true`, and AIC and p of M1 against M2."""

    name: str
    true: str
    other: str
    sigma: float
    values: tuple[float, ...]
    factor: float
    estimates: tuple[float, ...]
    aic: tuple[float, float]
    p_value: float


# fmt: off
EXAMPLES = (
    Example(
        "Table 5.1", "M2", "M1", 2.0,
        (-0.7127, -4.45184, -2.0328, 1.80184, 1.89548, 2.08831, 0.62051, 2.07503, 1.55988, 4.96683),
        139.23, (138.76, 149.37, 55.76, 140.66, 141.24, 140.62), (49.58, 40.74), 0.000956,
    ),
    Example(
        "Table 5.2", "M1", "M2", 1.0,
        (1.39779, -0.73812, 0.64371, -0.28596, -0.23247, -0.12231, -0.96077, -0.1299, -0.42417,
         1.52198),
        79.596, (79.27, 28.74, 111.81, 84.11, 91.36, 79.20), (26.83, 28.26), 0.4468,
    ),
)
# fmt: on


def run(study: Study) -> Iterator[Part]:
    study.simulated = True
    for example in EXAMPLES:
        problems = {model: problem_of(example, model) for model in MODELS}
        place = study.run(_slug(example))
        comparison = ob.compare(problems, nested=("M1", "M2"), std_error=0.01, **place)
        settings = [{"method": method, "rungs": RUNGS} for method in ("auto", *THESIS_METHODS)]
        runs = {
            model: repeated(study, example, model, settings, study.sizes["runs"])
            for model in MODELS
        }
        yield bayes_factors(study, example, comparison, runs)

    example, count = EXAMPLES[0], study.sizes["sweep_runs"]
    settings = [{"method": "ti-simpson", "std_error": error} for error in TOLERANCES]
    by_tolerance = repeated(study, example, "M1", settings, count)
    settings = [{"method": "ti-simpson-power", "power": power} for power in EXPONENTS]
    yield simpson(study, by_tolerance, repeated(study, example, "M1", settings, count))


def problem_of(example: Example, model: str) -> Any:
    """The observables are the parameters themselves, so the model has no equations."""
    priors, means = MODELS[model]
    parameters = pd.DataFrame({"parameterId": [*priors], "nominalValue": [*priors.values()]})
    observables = pd.DataFrame({"observableId": [f"y_{mean}" for mean in priors]})
    measurements = pd.DataFrame({"observableId": [f"y_{mean}" for mean in means], "time": 0})
    return ob.from_petab(
        _NO_DYNAMICS,
        parameters=parameters.assign(
            parameterScale="lin",
            lowerBound=-30,
            upperBound=30,
            estimate=1,
            objectivePriorType="normal",
            objectivePriorParameters=[f"{mean};{example.sigma}" for mean in priors.values()],
        ),
        observables=observables.assign(observableFormula=[*priors], noiseFormula=example.sigma),
        measurements=measurements.assign(
            measurement=example.values, simulationConditionId="all", simulated="true"
        ),
        conditions=pd.DataFrame({"conditionId": ["all"]}),
        name=f"{model}, {example.name}",
    )


def exact_log_evidence(example: Example, model: str) -> float:
    """With the means integrated out, the measurements are jointly normal."""
    priors, means = MODELS[model]
    covariance = example.sigma**2 * (np.eye(len(means)) + np.equal.outer(means, means))
    return stats.multivariate_normal.logpdf(example.values, [priors[m] for m in means], covariance)


def repeated(
    study: Study, example: Example, model: str, settings: list[dict[str, Any]], count: int
) -> pd.DataFrame:
    """A row for each setting and run, with the error of its log evidence."""
    problem = problem_of(example, model)
    fit = ob.fit(problem, starts=2, seed=study.seed, **INLINE)
    seeds = study.seeds(count, stream=[*MODELS].index(model))
    items = [{"std_error": STD_ERROR, **own, "seed": seed} for own in settings for seed in seeds]
    records = study.each("estimates", estimate, fit, items)
    table = pd.DataFrame(records, columns=["error", "stated", "reliable", "evaluations", "rungs"])
    table["error"] -= exact_log_evidence(example, model)
    return pd.DataFrame(items).drop(columns="rungs", errors="ignore").join(table)


def estimate(fit: Any, options: dict[str, Any]) -> Floats:
    found = ob.evidence(fit.problem, fit, **options, **INLINE)
    rungs = np.nan if found.rungs is None else len(found.rungs)
    return np.array([found.log_evidence, found.std_error, found.reliable, found.evaluations, rungs])


def bayes_factors(
    study: Study, example: Example, comparison: Any, runs: dict[str, pd.DataFrame]
) -> Part:
    true, other = runs[example.true], runs[example.other]
    exact = exact_log_evidence(example, example.true) - exact_log_evidence(example, example.other)
    each = pd.DataFrame({"method": true["method"], "error": true["error"] - other["error"]})
    each["variance"] = true["stated"] ** 2 + other["stated"] ** 2
    each["reliable"] = true["reliable"] * other["reliable"]
    each["evaluations"] = true["evaluations"] + other["evaluations"]
    groups = each.groupby("method", sort=False)
    means, count = groups.mean(), groups.size()
    factors = np.exp(exact + means["error"])
    table = pd.DataFrame(
        {
            "thesis": pd.Series(example.estimates, THESIS_METHODS).reindex(means.index),
            "ours": factors,
            "std_error": factors * np.sqrt(means["variance"] / count),
            "called_reliable": groups["reliable"].sum().astype(int),
            "evaluations": means["evaluations"].round().astype(int),
        }
    )
    hits = (table["ours"] - np.exp(exact)).abs() < 4 * table["std_error"]

    def found(*methods: str, column: str = "ours") -> str:
        return listing(f"{table.loc[method, column]:.1f}" for method in methods)

    log_factor, error = comparison.log_bayes_factor(example.true, example.other)
    right = abs(log_factor - exact) < 4 * error + 1e-6
    aic = comparison.models["aic"][[*MODELS]]
    p_value = comparison.likelihood_ratio_tests["p_value"].item()
    name, harmonic = example.name, table.loc["harmonic-mean"]
    claims = [
        Claim(
            f"{name}: Bayes factor",
            f"{example.factor} for {example.true}",
            f"{np.exp(exact):.5g} in closed form, and {np.exp(log_factor):.4g} ± "
            f"{np.exp(log_factor) * error:.1g} by the default",
            right and abs(exact - np.log(example.factor)) < 1e-3,
        ),
        Claim(
            f"{name}: AIC and likelihood ratio",
            "AIC {} and {}; p = {}".format(*example.aic, example.p_value),
            "AIC {:.2f} and {:.2f}; p = {:.4g}".format(*aic, p_value),
            np.allclose(aic, example.aic, atol=0.01) and abs(p_value / example.p_value - 1) < 0.01,
            "The printed p is a misprint: the printed AICs give ours.",
        ),
        Claim(
            f"{name}: thermodynamic integration",
            f"Good on all three schedules: {found(*INTEGRATIONS, column='thesis')}",
            found(*INTEGRATIONS),
            hits[[*INTEGRATIONS]].all(),
        ),
        Claim(
            f"{name}: harmonic mean",
            f"Not to be trusted: {found('harmonic-mean', column='thesis')}",
            f"{found('harmonic-mean')}; {harmonic['called_reliable']:.0f} of {count.iloc[0]} runs "
            "are called reliable",
            harmonic["called_reliable"] == 0,
        ),
        Claim(
            f"{name}: Chib's method",
            f"Far off: {found('chib', column='thesis')}",
            f"{found('chib')} ± {table.loc['chib', 'std_error']:.1g}",
            not hits["chib"],
            "The estimator is consistent, so the thesis's miss lies in its implementation.",
        ),
    ]
    blocks = [
        study.figure(_slug(example), _factors(each, example, exact), "A dot for each run."),
        study.table(
            _slug(example),
            table,
            f"Geometric means of {count.iloc[0]} runs, each asked for a standard error of "
            f"{STD_ERROR} in both log evidences. The error is the one that the runs state.",
        ),
    ]
    verdict = f"{comparison.verdict} The exact factor is {np.exp(exact):.5g}."
    title = f"{name}: data from {example.true}"
    return Part(Section(title, verdict, comparison.reliable and right, blocks), claims)


def simpson(study: Study, by_tolerance: pd.DataFrame, by_exponent: pd.DataFrame) -> Part:
    tolerances, exponents = _sweep(by_tolerance, "std_error"), _sweep(by_exponent, "power")
    (_, loose), *_, (_, tight) = tolerances.iterrows()
    linear, rest = exponents.iloc[0], exponents.iloc[1:]
    saving = linear["evaluations"] / rest["evaluations"].min()
    claims = [
        Claim(
            "Adaptive Simpson: tolerance",
            "A lower tolerance gives a smaller error with more rungs, from 5 to 65",
            f"From {loose.name:g} to {tight.name:g}, the error goes from {loose['error']:.2g} to "
            f"{tight['error']:.2g}, and the rungs from {loose['rungs']:.0f} "
            f"to {tight['rungs']:.0f}",
            tight["error"] < loose["error"] and tight["rungs"] > loose["rungs"],
            "Our tolerance is on Monte Carlo and quadrature error together, so it also buys "
            "longer chains.",
        ),
        Claim(
            "Adaptive Simpson: exponent",
            "A power law brings no significant gain",
            f"{linear['evaluations']:,.0f} evaluations without one, and "
            f"{rest['evaluations'].min():,.0f} to {rest['evaluations'].max():,.0f} with exponents "
            "2 to 5, for the same error",
            saving < 2,
            "We count likelihood evaluations for a given error; the thesis counts rungs.",
        ),
    ]
    figure, axes = style.panels(4, height=2.7)
    for (error, rungs), runs, key, label in (
        (axes[:2], by_tolerance, "std_error", "tolerance"),
        (axes[2:], by_exponent, "power", "exponent"),
    ):
        error.axhline(0, color=style.GREY, lw=1)
        for ax, column in ((error, "error"), (rungs, "rungs")):
            ax.plot(runs[key], runs[column], "o", color=style.BLUE, ms=4, alpha=0.6)
            ax.set_xscale("log" if key == "std_error" else "linear")
            style.label(ax, "", label, "error of the log evidence" if ax is error else column)
    blocks = [
        study.figure("simpson", figure, "M1 on the data of Table 5.1. A dot for each run."),
        study.table("tolerance", tolerances, "Means over the runs; for the error, of its square."),
        study.table("exponent", exponents, f"The same at a tolerance of {STD_ERROR}."),
    ]
    verdict = f"{claims[0].ours}. {claims[1].ours}."
    return Part(Section("The adaptive Simpson rule", verdict, None, blocks), claims)


def _sweep(runs: pd.DataFrame, key: str) -> pd.DataFrame:
    squared = runs.assign(error=runs["error"] ** 2).groupby(key, sort=False)
    means = squared[["error", "stated", "rungs", "evaluations"]].mean()
    return means.assign(error=np.sqrt(means["error"])).round({"evaluations": 0})


def _slug(example: Example) -> str:
    return example.name.lower().replace(" ", "-").replace(".", "-")


def _factors(each: pd.DataFrame, example: Example, exact: float) -> style.Figure:
    figure, ax = style.figure(8.0, 3.0)
    line = ax.axvline(np.exp(exact), color=style.GREY, lw=1)
    (ours,) = ax.plot(np.exp(exact + each["error"]), each["method"], "o", ms=5, alpha=0.6, mew=0)
    (theirs,) = ax.plot(example.estimates, THESIS_METHODS, "x", color=style.RED)
    ax.set_xscale("log")
    ax.invert_yaxis()
    style.label(ax, "", f"Bayes factor for {example.true}")
    style.add_legend(figure, {"exact": line, "our runs": ours, "the thesis's mean": theirs})
    return figure
