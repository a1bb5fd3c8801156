"""A parameter over many groups, each with equal weight, and how much rests on which were seen."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats

RESAMPLES = 1000
_GRID = 2001


@dataclass(frozen=True)
class Pooled:
    """`lower` and `upper` end the central interval of the pooled values.

    A name with `_low` or `_high` ends that figure's own interval, from resampling the groups.
    """

    groups: int
    mean: float
    median: float
    cv: float
    lower: float
    upper: float
    mean_low: float
    mean_high: float
    lower_low: float
    lower_high: float
    upper_low: float
    upper_high: float


@np.errstate(all="ignore")
def pool(values: Floats, level: float, rng: np.random.Generator) -> Pooled:
    """`values` is (groups, k): each group's estimate, or k equally likely values in order."""
    groups, ends = len(values), [(1 - level) / 2, (1 + level) / 2]
    shares = rng.multinomial(groups, np.full(groups, 1 / groups), RESAMPLES) / groups
    # A resample's distribution function is a weighted sum of the groups', so none is sorted anew.
    ranked = np.sort(values, axis=None)
    grid = np.unique(ranked[np.linspace(0, len(ranked) - 1, _GRID).round().astype(int)])
    below = shares @ np.array([row.searchsorted(grid, side="right") for row in values])
    lower, upper = (grid[(below >= end * values.shape[1] - 1e-9).argmax(axis=1)] for end in ends)
    resampled = np.quantile([shares @ values.mean(axis=1), lower, upper], ends, axis=1)
    return Pooled(
        groups,
        float(values.mean()),
        float(np.median(ranked)),
        float(values.std(ddof=1) / abs(values.mean())),
        *np.quantile(ranked, ends, method="inverted_cdf").tolist(),
        *resampled.T.ravel().tolist(),
    )
