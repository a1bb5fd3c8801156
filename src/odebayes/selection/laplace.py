"""Laplace's approximation, summed over the modes of the posterior density."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from odebayes.arrays import Floats
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.mixture import Mixture, log_total, log_volume
from odebayes.selection.atlas import Atlas
from odebayes.selection.estimate import Estimate
from odebayes.selection.importance import LEAST_DRAWS, judged
from odebayes.selection.work import Work

MOST_MODES = 8
STEP = 0.05  # Of finite differences, in standard deviations.
TOLERANCE = 0.2


@dataclass(frozen=True, eq=False)
class Peak:
    normal: Mixture
    log_mass: float


def laplace(work: Work) -> Estimate:
    """It has no standard error. A short importance sample tells whether it holds."""
    seeds, peaks = work.seeds, list[Peak]()
    for x, covariance in zip(seeds.points.x[:MOST_MODES], seeds.covariances, strict=False):
        peak = _peak(work, x, covariance)
        if peak and not any(_same(peak.normal, known.normal) for known in peaks):
            peaks.append(peak)
    if not peaks:
        doubt = "The posterior has no peak with a curvature in every direction."
        return Estimate("laplace", np.nan, np.nan, doubts=(doubt,))
    masses = np.array([peak.log_mass for peak in peaks])
    value = float(log_total(masses))
    atlas = Atlas.of([peak.normal for peak in peaks], np.exp(masses - value) + 0.01)
    draws = work.draw(atlas.blend(work.around_optima, 0.25), LEAST_DRAWS)
    check = judged(draws.log_weights, "importance")
    gap = abs(check.log_evidence - value)
    if check.reliable and gap < TOLERANCE:
        note = f"It has no standard error; an importance sample differs from it by {gap:.2f}."
        return Estimate("laplace", value, np.nan, notes=(note,))
    doubt = "The posterior is not close to normal around its modes. Use the method auto."
    return Estimate("laplace", value, np.nan, doubts=(doubt,))


def _peak(work: Work, x: Floats, covariance: Floats) -> Peak | None:
    """Climbs from `x`. A parameter that comes near its bounds is first freed from them."""
    lower, upper, size = work.space.lower, work.space.upper, work.size
    near = np.minimum(x - lower, upper - x) < 3 * np.sqrt(covariance.diagonal())
    chart = Coordinates(np.where(near, lower, -np.inf), np.where(near, upper, np.inf))
    guess = Mixture.around(chart, x[None], covariance[None], np.ones(1))
    origin, factor, steps = guess.means[0], guess.factors[0], STEP * np.eye(size)

    def depth(white: Floats) -> Floats:
        z = origin + white @ factor.T
        return -work.evaluate(chart.bound(z)).log_density(1.0) - chart.log_jacobian(z)

    def with_gradient(white: Floats) -> tuple[float, Floats]:
        values = depth(np.vstack([white, white + steps, white - steps]))
        if not np.isfinite(values).all():
            return np.inf, np.zeros(size)
        return values[0], (values[1 : size + 1] - values[size + 1 :]) / (2 * STEP)

    found = minimize(with_gradient, np.zeros(size), jac=True, options={"gtol": 1e-3, "maxiter": 50})
    rows, columns = np.triu_indices(size)
    plus, minus = steps[rows] + steps[columns], steps[rows] - steps[columns]
    corners = depth(found.x + np.r_[plus, -plus, minus, -minus]).reshape(4, -1)
    hessian = np.empty((size, size))
    hessian[rows, columns] = hessian[columns, rows] = [1, 1, -1, -1] @ corners / (2 * STEP) ** 2
    if not np.isfinite(hessian).all() or np.linalg.eigvalsh(hessian)[0] < 1e-6:
        return None
    mode, spread = origin + factor @ found.x, factor @ np.linalg.solve(hessian, factor.T)
    normal = Mixture.of(chart, np.ones(1), mode[None], spread[None])
    return Peak(normal, size / 2 * np.log(2 * np.pi) + log_volume(normal.factors[0]) - found.fun)


def _same(one: Mixture, other: Mixture) -> bool:
    white = other.whiten(other.coordinates.unbound(one.coordinates.bound(one.means)))
    return bool(np.sum(white**2) < 4)
