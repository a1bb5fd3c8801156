"""Whether chains have converged. Draws are (chain, draw, ...), and results have the shape (...)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from odebayes.arrays import Floats, Mask

LEAST_ESS = 400
LEAST_TAIL_ESS = 200
MOST_RHAT = 1.02
LEAST_DRAWS = 20  # Per chain, for the diagnostics to be defined.


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """By parameter. `mcse` is the error of the mean; `geweke` is the chains' most extreme z."""

    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats
    mcse: Floats
    gelman_rubin: Floats
    geweke: Floats

    @property
    def passed(self) -> Mask:
        enough = (self.ess_bulk >= LEAST_ESS) & (self.ess_tail >= LEAST_TAIL_ESS)
        return enough & (self.r_hat <= MOST_RHAT)


def diagnose(x: Floats, trajectories: Floats | None = None) -> Diagnostics:
    """Of the draws `x`, (chain, draw, d), or of their `trajectories` where those are worse."""
    rows = [_diagnose_one(np.array(x[..., i])) for i in range(x.shape[2])]
    own = Diagnostics(*np.array(rows).T)
    if trajectories is None:
        return own
    other = diagnose(trajectories)
    return Diagnostics(
        np.minimum(own.ess_bulk, other.ess_bulk),
        np.minimum(own.ess_tail, other.ess_tail),
        np.maximum(own.r_hat, other.r_hat),
        np.maximum(own.mcse, other.mcse),
        np.maximum(own.gelman_rubin, other.gelman_rubin),
        own.geweke,
    )


@np.errstate(all="ignore")
def effective_size(x: Floats) -> Floats:
    """The effective sample size for a mean. It is 1 for a quantity that never moved."""
    spread = x.std(axis=(0, 1))
    # arviz-stats takes anything that varies by less than 1e-15 for constant, and so for ideal.
    size = _arviz().ess(np.nan_to_num(x / spread), chain_axis=0, draw_axis=1, method="mean")
    return np.where(np.ptp(x, axis=(0, 1)) > 0, size, 1.0)


def smallest_bulk_size(x: Floats) -> float:
    """The smallest effective size of the normal scores, which rare long tails do not sway."""
    moving = np.ptp(x, axis=(0, 1)).min() > 0
    return float(_arviz().ess(x, chain_axis=0, draw_axis=1, method="bulk").min()) if moving else 1.0


@np.errstate(all="ignore")
def gelman_rubin(x: Floats) -> Floats:
    """The classic potential scale reduction: no splitting and no ranks."""
    return _arviz().rhat(x, chain_axis=0, draw_axis=1, method="identity")


@np.errstate(all="ignore")
def geweke(x: Floats) -> Floats:
    """For each chain of (chain, draw), the z of its first tenth against its last half.

    Both means' variances use the autocorrelation of the last halves, as under the hypothesis.
    """
    early, late = x[:, : x.shape[1] // 10], x[:, x.shape[1] // 2 :]
    centred = late - late.mean(axis=1, keepdims=True)
    long_run_variance = centred.var() * late.size / effective_size(centred)
    error = np.sqrt(long_run_variance * (1 / early.shape[1] + 1 / late.shape[1]))
    return (early.mean(axis=1) - late.mean(axis=1)) / error


def burn_in(x: Floats) -> int:
    """How many draws to drop, at most half, to leave the largest smallest effective size."""
    cuts = (x.shape[1] * np.array([0, 0.1, 0.25, 0.5])).astype(int)
    return int(cuts[np.argmax([effective_size(x[:, cut:]).min() for cut in cuts])])


@np.errstate(all="ignore")
def _diagnose_one(x: Floats) -> tuple[float, ...]:
    if np.ptp(x) == 0:
        return 1, 1, np.inf, np.nan, np.inf, np.nan
    stats, scores = _arviz(), geweke(x)
    return (
        stats.ess(x, method="bulk"),
        stats.ess(x, method="tail", prob=(0.05, 0.95)),
        stats.rhat(x),
        x.std() * stats.mcse(x / x.std()),
        float(gelman_rubin(x)),
        scores[np.abs(scores).argmax()],
    )


def _arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats
