"""Posterior draws for the estimators that need some: the user's, or ever more of our own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.options import SampleOptions
from odebayes.sampling.target import Points
from odebayes.sampling.weights import mixed
from odebayes.selection.adaptation import Explorer
from odebayes.selection.atlas import Atlas, fit_atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.work import Work

LEAST_SEGMENTS = 20
MOST_DRAWS = 100_000
MOST_WALKERS_AS_STARTS = 50


@dataclass(frozen=True, eq=False)
class Sample:
    """Posterior draws, chain after chain, and an atlas that was fitted without them."""

    points: Points
    chains: int
    atlas: Atlas
    doubts: tuple[str, ...] = ()

    def by_chain(self, values: Floats) -> Floats:
        return values.reshape(self.chains, -1)


type Estimator = Callable[[Work, Sample], Estimate]


def given_sample(work: Work, posterior: Any) -> Sample:
    """The later half of each chain, in segments that count as chains. The rest fits the atlas."""
    chains, draws = posterior.log_likelihood.shape
    thin = 1 + chains * draws // (2 * MOST_DRAWS)
    early, late = np.arange(0, draws // 2, thin), np.arange(draws // 2, draws, thin)
    cuts = min(-(-LEAST_SEGMENTS // chains), len(late))
    late = late[len(late) % cuts :]
    x, fitted = np.concatenate(posterior.x[:, late]), np.concatenate(posterior.x[:, early])
    terms = posterior.log_likelihood[:, late].ravel(), posterior.log_prior[:, late].ravel()
    ess = float(np.median(posterior.diagnostics.ess_bulk)) / 2
    atlas = fit_atlas(work.rng, work.space, fitted, np.ones(len(fitted)), ess, most=32)
    doubts = () if posterior.converged else ("The posterior sample has not converged.",)
    return Sample(Points(x, x[:, :0], *terms), chains * cuts, atlas, doubts)


def from_walkers(explorer: Explorer, estimator: Estimator, once: bool) -> Estimate:
    """With an atlas that is known to be good, the explorer's walkers are the cheapest chains."""
    work, atlas, walkers = explorer.work, explorer.atlas, explorer.walkers
    work.phase = "posterior draws"
    cycles: list[Points] = []
    while True:
        for _ in range(max(3, len(cycles))):
            walkers, visited = work.roam(atlas, walkers, 1.0)
            cycles.append(visited)
        rows = np.arange(len(visited) * len(cycles)).reshape(len(cycles), len(walkers), -1)
        points = Points.join(cycles)[np.hstack(list(rows)).ravel()]
        settled = mixed(points.log_likelihood.reshape(len(walkers), -1))
        doubts = () if settled else ("The chains on the posterior did not mix.",)
        estimate = estimator(work, Sample(points, len(walkers), atlas, doubts))
        if once or estimate.meets(work.options.std_error) or work.left < 3 * len(points):
            return estimate


def from_sampler(
    work: Work, explorer: Explorer | None, estimator: Estimator, once: bool
) -> Estimate:
    """Runs the posterior sampler, and again for longer if the budget promises enough precision."""
    starts = explorer.walkers.x if explorer else np.empty((0, work.size))
    starts = work.rng.permutation(starts)[:MOST_WALKERS_AS_STARTS]
    work.phase = "posterior draws"
    ess, wanted = 2.0 * SampleOptions.ess, work.options.std_error
    while True:
        draws = work.sample(starts, ess, 4 * work.left // 5)
        estimate = estimator(work, given_sample(work, draws))
        growth = max(3, 1.3 * (estimate.std_error / wanted) ** 2)
        affordable = draws.converged and growth * draws.solves < work.left
        if once or estimate.meets(wanted) or not affordable:
            return estimate
        ess = growth * float(draws.diagnostics.ess_bulk.min())
