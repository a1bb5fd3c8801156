"""Fitting a mixture to draws that may be weighted, correlated and few."""

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.mixture import Mixture, cholesky, log_total, log_volume

MOST_DRAWS = 4000
ITERATIONS = 12
SIZES = (2, 4, 7, 12, 20, 32)
WORTHWHILE_GAIN = 0.02  # In held-out log density per draw.


def fit_mixture(
    rng: np.random.Generator,
    coordinates: Coordinates,
    x: Floats,
    weights: Floats | None = None,
    *,
    ess: float | None = None,
    most: int = SIZES[-1],
    guess: Mixture | None = None,
) -> Mixture:
    """A mixture for the draws `x`, (n, d) or (chain, draw, d), of at most `most` components.

    The number of components is the one that best predicts the later half of the draws from the
    earlier half. `ess` is how many independent draws they are worth, if fewer than their
    weights say. The components of `guess`, such as one at each optimum, are tried as a start.
    """
    weights = np.ones(x.shape[:-1]) if weights is None else weights
    if x.ndim == 3:
        x, weights = x.swapaxes(0, 1).reshape(-1, x.shape[2]), weights.T.ravel()
    x, weights = x[weights > 0], weights[weights > 0]
    if len(x) > MOST_DRAWS:
        grid = (np.arange(MOST_DRAWS) + 0.5) / MOST_DRAWS
        chosen = np.searchsorted(weights.cumsum(), grid * weights.sum())
        kept, weights = np.unique(chosen, return_counts=True)
        x = x[kept]
    weights = weights / weights.sum()
    worth = min(ess or np.inf, 1 / float(weights @ weights))
    z, half = coordinates.unbound(x), len(x) // 2

    def learn(count: int, shares: Floats, iterations: int) -> Mixture:
        part = weights[:count]
        for _ in range(iterations if len(shares) > 1 else 1):
            mixture = _maximize(coordinates, z[:count], shares * part, worth)
            shares = _shares(mixture, z[:count])
        return mixture

    def score(mixture: Mixture) -> float:
        terms = mixture.log_terms(mixture.whiten(z[half:]))
        return float(np.average(log_total(terms), weights=weights[half:]))

    best = last = learn(half, np.ones((1, half)), 1)
    best_score, misses = score(best), 0
    if guess is not None and len(guess.weights) > 1:
        guided = learn(half, _shares(guess, z[:half]), ITERATIONS // 2)
        if (value := score(guided)) > best_score + WORTHWHILE_GAIN:
            best, last, best_score = guided, guided, value
    for size in [size for size in SIZES if size > len(last.weights)]:
        if size > most or half < 4 * size * z.shape[1] or misses == 2:
            break
        last = learn(half, _split(rng, last, z[:half], weights[:half], size), ITERATIONS)
        if (value := score(last)) > best_score + WORTHWHILE_GAIN:
            best, best_score, misses = last, value, 0
        else:
            misses += 1
    return learn(len(z), _shares(best, z), ITERATIONS // 2)


def refine(
    rng: np.random.Generator, mixture: Mixture, x: Floats, weights: Floats, size: int
) -> Mixture:
    """`mixture` drawn towards new weighted draws, and split towards `size` components."""
    z, worth = mixture.coordinates.unbound(x), 1 / (weights @ weights)
    for iteration in range(4):
        shares = _split(rng, mixture, z, weights, size) if iteration == 1 else _shares(mixture, z)
        mixture = _maximize(mixture.coordinates, z, shares * weights, worth)
    return mixture


def islands(x: Floats) -> list[Indices]:
    """The rows of `x`, in groups that a wide gap in some parameter keeps apart."""
    rim = 10 + len(x) // 200
    ordered = np.sort(x, axis=0)[rim:-rim]
    if len(ordered) < 10 * rim:
        return [np.arange(len(x))]
    gaps = np.diff(ordered, axis=0) / (ordered.std(axis=0) + 1e-300)
    row, column = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[row, column] < 1.2:
        return [np.arange(len(x))]
    beyond = x[:, column] > ordered[row, column]
    sides = map(np.flatnonzero, (~beyond, beyond))
    return [side[rows] for side in sides for rows in islands(x[side])]


def _shares(mixture: Mixture, z: Floats) -> Floats:
    return np.exp(mixture.log_shares(z))


def _split(
    rng: np.random.Generator, mixture: Mixture, z: Floats, weights: Floats, size: int
) -> Floats:
    """Shares for `size` components: the bulkiest are halved along their least normal direction."""
    white, shares = mixture.whiten(z), _shares(mixture, z)
    bulk = np.log(mixture.weights) + log_volume(mixture.factors) / z.shape[1]
    halves = []
    for k in np.argsort(-bulk)[: max(0, size - len(bulk))]:
        mass = shares[k] * weights / (shares[k] @ weights)
        # The axes of the fourth moment point across gaps and along bends.
        fourth = (white[k] * (mass * np.vecdot(white[k], white[k]))[:, None]).T @ white[k]
        parameters = mixture.factors[k] / np.linalg.norm(mixture.factors[k], axis=1)[:, None]
        chance = rng.standard_normal((4, z.shape[1]))
        along = white[k] @ np.r_[np.linalg.eigh(fourth)[1].T, parameters, chance].T
        along -= mass @ along
        along /= np.sqrt(mass @ along**2)
        # Kurtosis less squared skewness is 1 for two points, 3 for a normal, more for tails.
        squared = along**2
        side = along[:, np.argmin(mass @ squared**2 - (mass @ (squared * along)) ** 2)] > 0
        halves.append(shares[k] * side)
        shares[k] *= ~side
    return np.vstack([shares, *halves])


def _maximize(coordinates: Coordinates, z: Floats, masses: Floats, worth: float) -> Mixture:
    """The M step. A covariance differs from the pooled one only by what exceeds its noise."""
    size, totals = z.shape[1], masses.sum(axis=1)
    draws = totals**2 / np.vecdot(masses, masses).clip(1e-300)
    enough = (draws > size + 2) & (totals > 1e-6)
    if not enough.any():
        masses, enough = masses.sum(axis=0, keepdims=True), np.array([True])
    masses = masses[enough]
    totals = masses.sum(axis=1)
    means = masses @ z / totals[:, None]
    scaled = (z - means[:, None]) * np.sqrt(masses / totals[:, None])[..., None]
    # The floor is for a parameter that has not moved yet.
    covariances = scaled.mT @ scaled + np.diag((1e-12 * means[0]) ** 2 + 1e-100)
    pooled = cholesky(np.average(covariances, axis=0, weights=totals))
    whitener = np.linalg.inv(pooled)
    ratios, axes = np.linalg.eigh(whitener @ covariances @ whitener.T)
    logs = np.log(ratios.clip(1e-12))
    noise = np.sqrt(size / (worth * totals))[:, None].clip(max=1.5)
    logs -= logs.clip(-noise, noise)
    roots = pooled @ (axes * np.exp(logs / 2)[:, None, :])
    return Mixture.of(coordinates, totals, means, roots @ roots.mT)
