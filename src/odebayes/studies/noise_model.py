"""Noise taken from triplicates, against noise estimated with the dynamics, on A ⇌ B."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import odebayes as ob
from odebayes.arrays import Floats
from odebayes.report import style
from odebayes.report.page import Section
from odebayes.studies.findings import PAPER, Claim, Part
from odebayes.studies.published import model_file
from odebayes.studies.setting import INLINE, Study
from odebayes.tasks import generator

TITLE = "Estimating the noise"
SOURCE = f"Figure 4 of {PAPER}"
SIZES = {"data_sets": (200, 100), "starts": (2, 200)}

# The paper gives the noise and the design. The other values are ours.
DYNAMICS = {"A0": 4.0, "B0": 1.0, "k1": 2.0, "k2": 1.0}
NOISE = {"s_a": 0.1, "s_b": 0.063}
TIMES, REPLICATES = [0, 0.25, 0.5, 0.75, 1], 3
APPROACHES = ("from triplicates", "estimated with the dynamics", "true noise")


def run(study: Study) -> Iterator[Part]:
    study.simulated = True
    shared = conversion(), study.sizes["starts"]
    results = study.each("data-sets", fit_three_ways, shared, study.seeds(study.sizes["data_sets"]))
    estimates, agreed = map(np.array, zip(*results, strict=True))
    yield compared(study, estimates - np.log10([*DYNAMICS.values()]), agreed.mean())


def conversion() -> Any:
    """A and B are measured with the standard deviation s_a + s_b · y."""
    truth = DYNAMICS | NOISE
    parameters = pd.DataFrame({"parameterId": [*truth], "nominalValue": [*truth.values()]})
    design = pd.MultiIndex.from_product(
        [["y_A", "y_B"], TIMES, range(REPLICATES)], names=["observableId", "time", "replicateId"]
    ).to_frame(index=False)
    observables = pd.DataFrame({"observableId": ["y_A", "y_B"], "observableFormula": ["A", "B"]})
    return ob.from_petab(
        model_file("conversion"),
        parameters=parameters.assign(
            parameterScale="log10", lowerBound=1e-3, upperBound=1e3, estimate=1
        ),
        observables=observables.assign(noiseFormula=["s_a + s_b * A", "s_a + s_b * B"]),
        measurements=design.assign(simulationConditionId="mixing", measurement=1.0),
        conditions=pd.DataFrame({"conditionId": ["mixing"]}),
        name="A ⇌ B",
    )


def with_replicate_noise(problem: Any) -> Any:
    """Each measurement gets the sample standard deviation of its triplicate."""
    triplicates = problem.measurements.groupby(["observableId", "time"])["measurement"]
    return problem.with_noise(triplicates.transform("std"))


def fit_three_ways(shared: tuple[Any, int], seed: int) -> tuple[Floats, Floats]:
    """For one simulated data set: each approach's estimates, and whether its starts agreed."""
    design, starts = shared
    problem = ob.simulate_data(design, seed=seed)
    fits = [
        ob.fit(variant, starts=starts, guesses=variant.nominal, seed=seed, **INLINE)
        for variant in (with_replicate_noise(problem), problem, problem.fix(**NOISE))
    ]
    return np.array([f.x[: len(DYNAMICS)] for f in fits]), np.array([f.reliable for f in fits])


def compared(study: Study, errors: Floats, agreed: float) -> Part:
    """`errors` are in log10, as (data set, approach, parameter)."""
    index = pd.MultiIndex.from_product([APPROACHES, [*DYNAMICS]], names=["noise", "parameter"])
    bias, spread = errors.mean(axis=0), errors.std(axis=0, ddof=1)
    columns = {"bias": bias, "error_of_bias": spread / np.sqrt(len(errors)), "sd": spread}
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
    largest_bias = np.abs(bias / spread)[:2].max()
    worse, known = (variance_ratio(errors[:, i], errors[:, i + 1]) for i in (0, 1))
    claims = [
        Claim(
            "Bias",
            "Neither approach is biased",
            f"The largest bias is {largest_bias:.2f} standard deviations of an estimate",
            largest_bias < 3 / np.sqrt(len(errors)),
            "With 30 measurements, maximum likelihood is only nearly unbiased.",
        ),
        Claim(
            "Noise from triplicates",
            "Gives considerably more variance than estimating the noise",
            "{:.2f} times the variance (95% interval {:.2f} to {:.2f})".format(*worse),
            True if worse[1] > 1 else False if worse[2] < 1 else None,
            "The interval includes 1; more data sets would narrow it.",
        ),
        Claim(
            "Knowing the true noise",
            "Is not significantly better than estimating it",
            "Estimating it gives {:.2f} times the variance ({:.2f} to {:.2f})".format(*known),
            known[1] <= 1,
            "Comparing the fits of each data set with one another shows even a small cost.",
        ),
    ]
    verdict = (
        f"Over {len(errors)} simulated data sets, noise from triplicates gives {worse[0]:.2f} "
        f"times the variance of noise estimated with the dynamics. In {agreed:.1%} of the fits, "
        "two starts reached the same best fit."
    )
    caption = "Each estimate over its true value. Boxes hold the quartiles, and whiskers 95%."
    blocks = [
        study.figure("estimates", _boxes(errors), caption),
        study.table("errors", table, "The errors of the estimates, in log10."),
    ]
    return Part(Section("Bias and variance", verdict, agreed >= 0.95, blocks), claims)


def variance_ratio(first: Floats, second: Floats) -> tuple[float, float, float]:
    """The geometric mean over the parameters, and its 95% interval from resampled data sets."""
    count = len(first)
    rows = np.vstack([np.arange(count), generator(0).integers(count, size=(2000, count))])
    with np.errstate(all="ignore"):
        ratios = np.exp(np.log(first[rows].var(axis=1) / second[rows].var(axis=1)).mean(axis=1))
    return ratios[0], *np.nanquantile(ratios[1:], [0.025, 0.975])


def _boxes(errors: Floats) -> style.Figure:
    figure, axes = style.panels(len(DYNAMICS), height=3.0, legend=True)
    colors = dict(zip(APPROACHES, (style.RED, style.BLUE, style.GREY), strict=True))
    for ax, name, own in zip(axes, DYNAMICS, errors.T, strict=True):
        ax.axhline(1, color=style.LIGHT, zorder=0)
        for place, (values, color) in enumerate(zip(10**own, colors.values(), strict=True)):
            lines: dict[str, Any] = {
                f"{part}props": {"color": color} for part in ("box", "whisker", "cap", "median")
            }
            lines["flierprops"] = {"marker": ".", "markeredgecolor": color}
            ax.boxplot(values, positions=[place], widths=0.6, whis=(2.5, 97.5), **lines)
        ax.set_xticks([])
        style.label(ax, name, y="estimate / true value")
    style.add_legend(figure, colors)
    return figure
