"""Estimators that rest on posterior draws: bridge sampling, Chib-Jeliazkov, harmonic means."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from odebayes.arrays import Floats
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.weights import effective_count, log_mean, mean_variance
from odebayes.selection.atlas import PRIOR
from odebayes.selection.estimate import Estimate
from odebayes.selection.importance import LEAST_DRAWS
from odebayes.selection.samples import Sample
from odebayes.selection.work import Work

LEAST_EFFECTIVE = 100
HARMONIC_DOUBT = (
    "Harmonic means hardly feel the prior and can have infinite variance, so neither the value "
    "nor its error can be trusted. Use the method auto."
)


def bridge(work: Work, sample: Sample) -> Estimate:
    """Meng and Wong's optimal bridge between the atlas and the posterior."""
    inside = sample.by_chain(sample.atlas.log_weights(sample.points))
    outside = work.draw(sample.atlas, LEAST_DRAWS).log_weights
    while True:
        value, variances, overlap = _bridged(inside, outside)
        # More draws from the atlas help only while their part of the error matters.
        enough = variances[1] < max(work.options.std_error**2 / 2, variances[0] / 4)
        spent = len(outside) > min(work.left, 8 * inside.size)
        if spent or (enough and overlap >= LEAST_EFFECTIVE):
            break
        outside = np.r_[outside, work.draw(sample.atlas, len(outside)).log_weights]
    doubts = sample.doubts
    if overlap < LEAST_EFFECTIVE:
        doubts += ("The posterior draws and the fitted density barely overlap.",)
    return Estimate("bridge", value, sum(variances) ** 0.5, doubts=doubts)


def chib(work: Work, sample: Sample) -> Estimate:
    """The posterior density at the best draw, from a random walk's flows into and out of it."""
    heights = sample.points.log_density(1.0)
    best, peak = sample.points.x[heights.argmax()], heights.max()
    seeds = work.seeds
    nearest = np.abs((seeds.points.x - best) / sample.points.x.std(axis=0)).sum(axis=1).argmin()
    plain = Coordinates.plain(work.size)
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
    value, variances, _ = _bridged(inside, work.draw(PRIOR, 2 + inside.size // 9).log_weights)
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
