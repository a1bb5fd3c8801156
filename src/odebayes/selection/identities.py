"""Estimators that rest on posterior draws: bridge sampling, Chib-Jeliazkov, harmonic means."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from odebayes.arrays import Floats
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.target import Points
from odebayes.selection.annealing import Level, population_size
from odebayes.selection.atlas import PRIOR, Atlas, charts, fit_atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.importance import judged
from odebayes.selection.ladder import Ladder, mixed
from odebayes.selection.moves import Path
from odebayes.selection.weights import effective_count, log_mean, mean_variance, resample
from odebayes.selection.work import Work

SEGMENTS = 20
MOST_GIVEN_DRAWS = 100_000
LEAST_EFFECTIVE = 100
HARMONIC_DOUBT = (
    "Harmonic means hardly feel the prior and can have infinite variance, so neither the value "
    "nor its error can be trusted. Use the method auto."
)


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
    thin = 1 + chains * draws // (2 * MOST_GIVEN_DRAWS)

    def points(part: slice) -> Points:
        x = np.concatenate(posterior.x[:, part])
        terms = posterior.log_likelihood[:, part].ravel(), posterior.log_prior[:, part].ravel()
        return Points(x, x[:, :0], *terms)

    early, late = points(slice(None, draws // 2, thin)), points(slice(draws // 2, None, thin))
    segments = min(SEGMENTS, len(late))
    doubts = () if posterior.converged else ("The posterior sample has not converged.",)
    atlas = fit_atlas(work.rng, charts(work.space), early.x, np.ones(len(early)), ess=1000, most=32)
    return Sample(late[len(late) % segments :], segments, atlas, doubts)


def with_own_chains(work: Work, atlas: Atlas, estimator: Estimator) -> Estimate:
    """Runs chains on the posterior until `estimator` is precise enough."""
    draws = work.draw(atlas, 4 * population_size(work))
    starts = draws.x[resample(work.rng, draws.log_likelihood, population_size(work))]
    ladder = Ladder(work, PRIOR, atlas, [Level(1.0, work.evaluate(starts), atlas)], keep=True)
    (rung,) = ladder.visit([1.0])
    ladder.double([rung])
    while True:
        # Each visit holds its chains one after another; this lines them up across visits.
        chains, ends = len(rung.history), np.cumsum([0, *map(len, rung.visited)])
        rows = np.hstack(
            [part.reshape(chains, -1) for part in np.split(np.arange(ends[-1]), ends[1:-1])]
        )
        points = Points.join(rung.visited)[rows[:, rung.warm_up :].ravel()]
        doubts = () if mixed(rung.values) else ("The chains on the posterior did not mix.",)
        estimate = estimator(work, Sample(points, chains, atlas, doubts))
        precise = estimate.std_error <= work.options.std_error and estimate.reliable
        if precise or HARMONIC_DOUBT in estimate.doubts:
            return estimate
        if not ladder.double([rung], reserve=2 * len(points)):
            return estimate


def bridge(work: Work, sample: Sample) -> Estimate:
    """Meng and Wong's optimal bridge between the atlas and the posterior."""
    inside = sample.by_chain(Path(work.problem, sample.atlas).rebased(sample.points).log_likelihood)
    outside = work.draw(sample.atlas, min(inside.size, 4000)).log_likelihood
    while True:
        value, variances, overlap = _bridged(inside, outside)
        # More draws from the atlas help only while their part of the error matters.
        enough = variances[1] < max(work.options.std_error**2 / 2, variances[0] / 4)
        if (enough and overlap >= LEAST_EFFECTIVE) or len(outside) > min(
            work.left, 4 * inside.size
        ):
            break
        outside = np.r_[outside, work.draw(sample.atlas, len(outside)).log_likelihood]
    doubts = sample.doubts
    if overlap < LEAST_EFFECTIVE:
        doubts += ("The posterior draws and the fitted density barely overlap.",)
    plain = judged(outside, "bridge")
    return replace(
        plain,
        log_evidence=value,
        monte_carlo_error=sum(variances) ** 0.5,
        doubts=doubts,
        trace=None,
    )


def chib(work: Work, sample: Sample) -> Estimate:
    """The posterior density at the best draw, from a random walk's flows into and out of it."""
    heights = sample.points.log_density(1.0)
    best, peak = sample.points.x[heights.argmax()], heights.max()
    seeds = work.seeds
    nearest = np.abs((seeds.points.x - best) / sample.points.x.std(axis=0)).sum(axis=1).argmin()
    plain = charts(work.space)[0]
    step = Mixture.of(plain, np.ones(1), best[None], seeds.covariances[nearest][None])
    inward = step.log_density(sample.points.x)  # Every move to the best draw is accepted.
    proposed = work.evaluate(step.sample(work.rng, len(heights)))
    outward = np.minimum(proposed.log_density(1.0) - peak, 0)
    (arriving, by_arrival), (leaving, by_departure) = log_mean(inward), log_mean(outward)
    variance = mean_variance(sample.by_chain(by_arrival)) + mean_variance(by_departure)
    doubts = sample.doubts
    if min(effective_count(inward), effective_count(outward)) < LEAST_EFFECTIVE:
        doubts += ("Too few draws lie near the best one to measure the density there.",)
    return Estimate("chib", float(peak - arriving + leaving), variance**0.5, doubts=doubts)


def harmonic_mean(work: Work, sample: Sample) -> Estimate:
    value, relative = log_mean(-sample.by_chain(sample.points.log_likelihood))
    error = mean_variance(relative) ** 0.5
    return Estimate("harmonic-mean", -value, error, doubts=(HARMONIC_DOUBT, *sample.doubts))


def stabilised_harmonic_mean(work: Work, sample: Sample) -> Estimate:
    """Newton and Raftery's, with one draw in ten from the prior. It is a bridge to the prior."""
    inside = sample.by_chain(sample.points.log_likelihood)
    value, variances, _ = _bridged(inside, work.draw(PRIOR, 2 + inside.size // 9).log_likelihood)
    doubts = (HARMONIC_DOUBT, *sample.doubts)
    return Estimate("stabilised-harmonic-mean", value, sum(variances) ** 0.5, doubts=doubts)


def _bridged(inside: Floats, outside: Floats) -> tuple[float, tuple[float, float], float]:
    """From the log weights of posterior chains and of independent draws: the log evidence, each
    side's variance, and how many draws lie where both sides do."""
    if outside.max() == -np.inf:
        return np.nan, (np.inf, np.inf), 0.0
    odds = np.log(inside.size / outside.size)

    def sides(value: float) -> tuple[Floats, Floats]:
        return log_expit(value - inside - odds), log_expit(outside + odds - value)

    def imbalance(value: float) -> float:
        ours, theirs = sides(value)
        return odds + log_mean(ours)[0] - log_mean(theirs)[0]

    ends = inside.min(), inside.max(), outside.max()
    value = brentq(imbalance, min(ends) - 50, max(ends) + 50, xtol=1e-7, maxiter=2000)
    ours, theirs = (mean_variance(log_mean(side)[1]) for side in sides(value))
    return float(value), (ours, theirs), float(expit(outside + odds - value).sum())
