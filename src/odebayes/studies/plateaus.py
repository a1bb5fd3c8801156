"""What the end points of many optimiser runs say."""

import numpy as np
import pandas as pd
from scipy import stats

from odebayes.arrays import Floats

# A run has reached a level of the objective if it ends this close to it.
CLOSE = 0.1


def plateaus(objectives: Floats, best: float) -> pd.DataFrame:
    """The best level, and every other that at least two runs reached."""
    gaps = np.sort(objectives[np.isfinite(objectives)] - best)
    levels = [(0.0, int((gaps <= CLOSE).sum()))]
    gaps = gaps[gaps > CLOSE]
    while len(gaps):
        count = int((gaps <= gaps[0] + CLOSE).sum())
        levels += [(gaps[0], count)] * (count > 1)
        gaps = gaps[count:]
    return pd.DataFrame(levels, columns=["above_best", "runs"])


def share_at_best(objectives: Floats, best: float) -> tuple[float, float, float]:
    """The share of runs that reached `best`, and its exact 95% interval."""
    test = stats.binomtest(int((objectives <= best + CLOSE).sum()), len(objectives))
    return test.statistic, *test.proportion_ci()
