"""Where chains start: every distinct optimum that could hold posterior mass."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.fitting.multistart import Multistart
from odebayes.sampling.curvature import local_covariance, off_bounds, prior_widths
from odebayes.sampling.density import Density
from odebayes.sampling.mixture import cholesky, log_volume
from odebayes.sampling.target import Points, Tally, Target
from odebayes.tasks import generator

PRIOR_DRAWS = 256
CLIMBS = 16
MOST_EXAMINED = 100
MOST_SEEDS = 32
HEAVY_GAP = 2.0


@dataclass(frozen=True, eq=False)
class Seeds:
    """Points with their Laplace covariance and log mass; the heaviest is first."""

    points: Points
    covariances: Floats
    log_masses: Floats
    tally: Tally


@dataclass(frozen=True, eq=False)
class Candidates:
    x: Floats
    beta: float
    stream: tuple[int, ...]


def mass_margin(size: int) -> float:
    """How far below the best a Laplace log mass can be without ruling the region out."""
    return 10 + np.sqrt(size)


def laplace(target: Target, point: Points, beta: float, tally: Tally) -> tuple[Floats, float]:
    """The covariance at one point, and the log of the volume that it spans."""
    local = local_covariance(target, point, beta, tally)
    return local, float(log_volume(cholesky(local))) + len(local) / 2 * np.log(2 * np.pi)


def missing_modes(fit: Multistart) -> str:
    """Why the seeds from `fit` will miss some modes, if they will."""
    if fit.finding_ties:
        return "Starts still find new modes as good as the best. Run more starts."
    if sum(optimum.objective < fit.objective + HEAVY_GAP for optimum in fit.optima) > MOST_SEEDS:
        return (
            f"There are more than {MOST_SEEDS} modes of similar height, too many to follow. If "
            "parameters are exchangeable, give them bounds that keep them in order."
        )
    return ""


def find_seeds(target: Target, candidates: Candidates) -> Seeds:
    """The candidates, and draws from the prior, that stand for regions with mass."""
    tally, beta, space = Tally(), candidates.beta, target.problem.space
    rng, size = generator(*candidates.stream), candidates.x.shape[1]
    proper = not np.any(space.improper)
    x = candidates.x
    if proper:
        # A low plateau can outweigh every optimum, and optimisers slide off it.
        drawn = target.evaluate(space.prior_quantile(rng.random((PRIOR_DRAWS, size))), tally)
        x = np.r_[x, drawn.x[np.argsort(-drawn.log_likelihood)[:4]]]
    if isinstance(target.problem, Density):
        # No fit has looked for its optima.
        origins = np.r_[x, drawn.x[:CLIMBS]] if proper else x
        x = np.vstack(
            [x, *(_climb(target, origin, tally) for origin in off_bounds(target, origins))]
        )
    points = target.evaluate(off_bounds(target, x), tally)
    heights = points.log_density(beta)
    order = [i for i in np.argsort(-heights, kind="stable") if heights[i] > -np.inf]
    if not order:
        raise OdeBayesError("The posterior density is zero or undefined at every starting point.")

    kept: list[int] = []
    covariances, log_masses = [], [-np.inf]
    distances = np.empty((0, len(points)))
    for i in order:
        # No region holds more than its likelihood times the whole prior.
        hopeless = proper and beta * points.log_likelihood[i] < max(log_masses) - mass_margin(size)
        known = (distances[:, i] < 1) & (heights[kept] - heights[i] < 0.5)
        if hopeless or known.any() or len(kept) == MOST_EXAMINED:
            continue
        local, volume = laplace(target, points[i : i + 1], beta, tally)
        white = np.linalg.solve(cholesky(local), (points.x - points.x[i]).T)
        distances = np.vstack([distances, (white**2).sum(axis=0)])
        kept.append(i)
        covariances.append(local)
        log_masses.append(heights[i] + volume)

    masses = np.array(log_masses[1:])
    chosen = _spread_out(distances[:, kept], masses, size)
    return Seeds(
        points[np.array(kept)[chosen]], np.array(covariances)[chosen], masses[chosen], tally
    )


def _climb(target: Target, x: Floats, tally: Tally) -> Floats:
    from scipy.optimize import Bounds, minimize

    (lower, upper), widths = target.support, prior_widths(target, x)

    def descent(scaled: Floats) -> tuple[float, Floats]:
        point = (scaled * widths).clip(lower, upper)
        steps = np.where(point + 1e-8 * widths < upper, 1e-8, -1e-8)
        heights = target.evaluate(np.vstack([point, point + np.diag(steps * widths)]), tally)
        depths = -heights.log_density(1.0)
        if not np.isfinite(depths).all():
            return 1e10, np.zeros(len(x))
        return depths[0], (depths[1:] - depths[0]) / steps

    bounds, options = Bounds(lower / widths, upper / widths), {"maxiter": 100, "ftol": 1e-6}
    return widths * minimize(descent, x / widths, jac=True, bounds=bounds, options=options).x


def _spread_out(distances: Floats, log_masses: Floats, size: int) -> list[int]:
    """The heaviest seed, then again and again the one farthest from all that are chosen."""
    apart = np.maximum(distances, distances.T)
    chosen = [int(log_masses.argmax())]
    plausible = log_masses > log_masses.max() - mass_margin(size)
    while len(chosen) < MOST_SEEDS:
        nearest = np.where(plausible, apart[chosen].min(axis=0), 0)
        if nearest.max() < 2 + size:
            break
        chosen.append(int(nearest.argmax()))
    return sorted(chosen, key=lambda i: -log_masses[i])
