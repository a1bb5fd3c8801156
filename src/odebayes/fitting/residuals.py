"""Whether a fit's residuals look like its noise."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from odebayes.arrays import Floats
from odebayes.wording import listing

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# For each of three tests, shared among the observables.
_FALSE_ALARMS = 0.005
_COURSE = ["observableId", "preequilibrationConditionId", "simulationConditionId"]


def normal_scores(problem: "Problem", x: Floats) -> Floats:
    """Residuals that are standard normal if the model and its noise are right."""
    tuned = problem.tuned_at(x)
    return tuned.noise.normal_scores(*tuned.observe(x, tuned.solve(x)))


def by_observable(problem: "Problem", scores: Floats) -> pd.DataFrame:
    """The column "misfit" marks residuals that are too large, too one-sided or too much alike."""
    frame = pd.DataFrame({"z": scores, "square": scores**2, "inside": 100 * (abs(scores) < 1.96)})
    groups = frame.groupby(problem.measurements["observableId"].rename("observable"), sort=False)
    count, mean = groups.size(), groups.mean()
    succession = _succession(problem, scores).reindex(count.index)
    biased = 2 * special.ndtr(-abs(mean["z"]) * count**0.5)
    wide = special.chdtrc(count, count * mean["square"])
    alike = special.ndtr(-succession)
    return pd.DataFrame(
        {
            "measurements": count,
            "mean": mean["z"].round(2) + 0.0,
            "root mean square": (mean["square"] ** 0.5).round(2),
            "% in the band": mean["inside"].round().astype(int),
            "autocorrelation, as z": succession.round(1) + 0.0,
            "misfit": np.fmin(np.minimum(biased, wide), alike) < _FALSE_ALARMS / len(count),
        }
    )


def _succession(problem: "Problem", scores: Floats) -> pd.Series:
    """By observable, a normal score of how alike the residuals at successive times are.

    An estimated noise absorbs any misfit, which then shows only here. Replicates are pooled, since
    tables often list them by size.
    """
    rows = problem.measurements.reindex(columns=[*_COURSE, "time"]).astype(object).fillna("")
    moments = rows.assign(z=scores).groupby([*_COURSE, "time"])["z"]
    pooled = moments.sum() / moments.size() ** 0.5
    products = (pooled * pooled.groupby(_COURSE).shift()).groupby("observableId")
    size = pd.Series(scores**2).groupby(rows["observableId"].to_numpy()).mean()
    likeness = products.mean() / size.where(size > 1e-6)
    # Products of normals have heavy tails, which the signed root of their deviance allows for.
    root = (1 + 4 * likeness**2) ** 0.5
    deviance = products.count() * (root - 1 - np.log((1 + root) / 2))
    return np.sign(likeness) * deviance.clip(lower=0) ** 0.5


def caution_at(problem: "Problem", x: Floats) -> str:
    return caution(by_observable(problem, normal_scores(problem, x)))


def caution(table: pd.DataFrame) -> str:
    """What a table of `by_observable` means for every result that builds on the fit."""
    if not table["misfit"].any():
        return ""
    missed = table.index[table["misfit"]]
    share = f" ({len(missed)} of {len(table)} observables)" * (len(missed) < len(table))
    return (
        f"The model misses the data of {listing(missed, most=6)}{share}: the residuals are larger, "
        "more one-sided or more alike over time than independent noise allows. Intervals and bands "
        "may then be too narrow. Look at the fit, and revise the model or its noise."
    )
