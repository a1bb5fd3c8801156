"""What the curvature at a fit says: which parameters are loose, and how much noise was fitted."""

from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Mask

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.problem.space import ParameterSpace

# A curvature, in units of a parameter's range, that is as good as none.
_RIDGE = 1e-3
_LOOSE = 3.0
_MOST_NEWTON_STEPS = 50


def loose(space: "ParameterSpace", x: Floats, hessian: Floats) -> Mask:
    """The parameters that could move by several decades, or several ranges, at no cost."""
    unit = _ranges(space, x, hessian)
    return np.diag(_covariance(hessian, unit)) > (_LOOSE * unit) ** 2


def unbiased_noise(problem: "Problem", x: Floats, prior_curvature: Floats) -> Floats:
    """`x` with the noise parameters of the restricted likelihood.

    A fit follows some of the noise, so its noise parameters are too small. Data simulated with
    them would fit better than the real data, and a right model would be rejected.
    """
    space, count = problem.space, len(problem.observed)
    states, slopes = problem.solve_with_sensitivities(x)
    jacobian = np.nan_to_num(problem.observation_jacobian(x, states, slopes))
    # The parameters that enter the noise and nothing else.
    own = ~jacobian[:count].any(axis=0) & jacobian[count:].any(axis=0) & ~problem.dynamic
    if not own.any():
        return x
    for _ in range(_MOST_NEWTON_STEPS):
        mean, noise = problem.observe(x, states)
        scores, nudged = (problem.noise.scores(mean, noise * f, True) for f in (1, 1 + 1e-6))
        by_noise = problem.observation_jacobian(x, states, slopes)[count:, own]
        weighted = jacobian[:count] * np.sqrt(scores.mean_curvature)[:, None]
        hessian = weighted.T @ weighted + np.diag(prior_curvature)
        covariance = _covariance(hessian, _ranges(space, x, hessian))
        leverage = ((weighted @ covariance) * weighted).sum(axis=1)
        # The restricted likelihood loses half the log determinant of `hessian`, whose derivative
        # by a measurement's log weight is that measurement's leverage.
        weight_slope = np.log(nudged.mean_curvature / scores.mean_curvature) / (1e-6 * noise)
        gradient = (scores.by_noise - leverage * weight_slope / 2) @ by_noise
        gradient -= space.penalty_derivatives(x)[0][own]
        curvature = (by_noise.T * scores.noise_curvature) @ by_noise + np.diag(prior_curvature[own])
        step = _covariance(curvature, space.large_step(x)[own]) @ gradient
        x = x.copy()
        x[own] += step / max(1.0, 4 * np.abs(step / space.large_step(x)[own]).max())
        x = x.clip(space.lower, space.upper)
        if gradient @ step < 1e-6:
            break
    return x


def _ranges(space: "ParameterSpace", x: Floats, hessian: Floats) -> Floats:
    """A decade on a log scale. On a linear one the bounds, or else many times the value's size."""
    with np.errstate(divide="ignore"):
        error = np.nan_to_num(np.diag(hessian) ** -0.5, posinf=0.0)
    wide = np.minimum(space.upper - space.lower, 30 * np.maximum(np.abs(x), error) + 1e-100)
    return np.where(space.linear, wide, space.large_step(x))


def _covariance(hessian: Floats, unit: Floats) -> Floats:
    values, vectors = np.linalg.eigh(np.nan_to_num(hessian) * unit * unit[:, None])
    vectors = vectors * unit[:, None]
    return (vectors / np.maximum(values, _RIDGE)) @ vectors.T
