"""The posterior's local shape at a point, from which chains take their first steps."""

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.density import Density
from odebayes.sampling.target import Points, Tally, Target


def information(target: Target, point: Points, tally: Tally) -> Floats:
    """The precision that the likelihood gives at one point, as a (d, d) matrix.

    It is the Fisher information, plus the squared gradient on the diagonal: at an optimum on a
    bound, the slope and not the curvature sets the width.
    """
    problem, x = target.problem, point.x[0]
    if not isinstance(problem, Density):
        tally.solves += problem.jacobian_cost
        local = problem.linearize(x, point.states[0], problem.sensitivities(x))
        lower, upper = target.support
        pressed = np.abs(local.gradient) * np.where(local.gradient < 0, x - lower, upper - x) < 0.1
        precision = local.fisher + np.diag(pressed * local.gradient**2)
        if np.isfinite(precision).all():
            return precision
    return np.diag(_axis_widths(target, point, tally) ** -2.0)


def prior_widths(target: Target, x: Floats) -> Floats:
    """About a standard deviation of each prior; the size of `x` where the prior is improper."""
    space = target.problem.space
    with np.errstate(all="ignore"):
        low, high = space.prior_quantile(np.array([[0.16], [0.84]]) * np.ones(x.shape[-1]))
        return np.where(space.improper, 10 * np.maximum(np.abs(x), 1), (high - low) / 2)


def covariance(precision: Floats, widths: Floats) -> Floats:
    """The inverse of `precision` plus the prior's, for one matrix or a stack."""
    scale = widths[..., :, None] * widths[..., None, :]
    total = precision * scale + np.eye(widths.shape[-1])
    root = np.sqrt(np.diagonal(total, axis1=-2, axis2=-1))
    norm = root[..., :, None] * root[..., None, :]
    values, axes = np.linalg.eigh(total / norm)
    return (axes / values.clip(1e-11)[..., None, :]) @ axes.mT * scale / norm


def local_covariances(target: Target, points: Points, beta: Floats, tally: Tally) -> Floats:
    """(n, d, d): the Laplace covariance at each point. Repeated points cost nothing."""
    _, first, repeat = np.unique(points.x, axis=0, return_index=True, return_inverse=True)
    precisions = np.array([information(target, points[i : i + 1], tally) for i in first])
    return covariance(beta[:, None, None] * precisions[repeat], prior_widths(target, points.x))


def _axis_widths(target: Target, point: Points, tally: Tally) -> Floats:
    """How far each parameter alone can go, in its freer direction, before the density drops."""
    x = point.x[0]
    widths, steps = prior_widths(target, x), np.eye(len(x))
    wide = np.arange(len(x))
    for _ in range(30):
        moves = steps[wide] * widths
        trial = target.evaluate(np.r_[x + moves, x - moves], tally)
        change = np.abs(trial.log_likelihood - point.log_likelihood).reshape(2, -1)
        wide = wide[change.min(axis=0) > 1]
        if not wide.size:
            break
        widths[wide] /= 2.5
    return widths
