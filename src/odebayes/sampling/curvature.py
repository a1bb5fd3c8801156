"""The posterior's local shape at a point, from which chains take their first steps."""

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.coordinates import prior_deviations
from odebayes.sampling.density import Density
from odebayes.sampling.target import Points, Tally, Target

# Falls of the log density over one standard deviation: one that is surely wrong, and one to accept.
GROSS_DROP, FAIR_DROP = 1000.0, 8.0


def information(target: Target, point: Points, tally: Tally) -> Floats:
    """The precision that the likelihood gives at one point, as a (d, d) matrix.

    It is the Fisher information, plus the squared gradient on the diagonal: at an optimum on a
    bound, the slope and not the curvature sets the width.
    """
    problem, x = target.problem, point.x[0]
    if not isinstance(problem, Density):
        tally.solves += problem.jacobian_cost
        local = problem.linearized_at(x)
        precision = local.fisher + _pressure(target, x, local.gradient)
        if np.isfinite(precision).all():
            return precision
    return _differenced(target, point, tally)


def prior_widths(target: Target, x: Floats) -> Floats:
    """About a standard deviation of each prior; the size of `x` where the prior is improper."""
    space = target.problem.space
    return np.where(space.improper, 10 * np.maximum(np.abs(x), 1), prior_deviations(space))


def covariance(precision: Floats, widths: Floats) -> Floats:
    """The inverse of `precision` plus the prior's, for one matrix or a stack."""
    scale = widths[..., :, None] * widths[..., None, :]
    total = precision * scale + np.eye(widths.shape[-1])
    root = np.sqrt(np.diagonal(total, axis1=-2, axis2=-1))
    norm = root[..., :, None] * root[..., None, :]
    values, axes = np.linalg.eigh(total / norm)
    return (axes / values.clip(1e-11)[..., None, :]) @ axes.mT * scale / norm


def local_covariance(target: Target, point: Points, beta: float, tally: Tally) -> Floats:
    """The Laplace covariance of the power posterior at one point."""
    local = covariance(beta * information(target, point, tally), prior_widths(target, point.x[0]))
    if "lin" in target.problem.space.scales:
        return _probed(target, point, beta, local, tally)
    return local


def local_covariances(target: Target, points: Points, beta: Floats, tally: Tally) -> Floats:
    """(n, d, d): `local_covariance` at each point and its beta. Repeats cost nothing."""
    keys = np.c_[points.x, beta]
    _, first, repeat = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    distinct = [local_covariance(target, points[i : i + 1], beta[i], tally) for i in first]
    return np.array(distinct)[repeat]


def off_bounds(target: Target, x: Floats) -> Floats:
    """Just off the bounds, where a prior may vanish or diverge."""
    lower, upper = target.support
    nudge = 1e-9 * prior_widths(target, x)
    return x.clip(lower + nudge, upper - nudge)


def _probed(target: Target, point: Points, beta: float, local: Floats, tally: Tally) -> Floats:
    """`local`, narrowed along any axis on which the density is gone within one deviation.

    Where the model turns back short of the data, the Fisher information is zero and leaves the
    prior's width. On a linear scale that can be a million times too much.
    """
    widths = prior_widths(target, point.x[0])
    variances, axes = np.linalg.eigh(local / np.outer(widths, widths))
    steps = (axes * np.sqrt(variances.clip(1e-300))).T * widths
    wide, allowed = np.arange(len(steps)), GROSS_DROP
    for attempt in range(30):
        probes = target.evaluate(
            off_bounds(target, point.x + np.r_[steps[wide], -steps[wide]]), tally
        )
        drops = point.log_density(beta) - probes.log_density(beta).reshape(2, -1).max(axis=0)
        wide, allowed = wide[drops > allowed], FAIR_DROP
        if not wide.size:
            return steps.T @ steps if attempt else local
        steps[wide] /= 3
    return local


def _differenced(target: Target, point: Points, tally: Tally) -> Floats:
    """The information from one-sided differences over steps that change the density by little."""
    x, size = point.x[0], point.x.shape[1]

    def drop(moves: Floats) -> Floats:
        return point.log_likelihood - target.evaluate(x + moves, tally).log_likelihood

    steps, wide = np.diag(prior_widths(target, x)), np.arange(size)
    for _ in range(30):
        forward, backward = np.abs(drop(np.r_[steps[wide], -steps[wide]])).reshape(2, -1)
        steps[wide[backward < forward]] *= -1
        wide = wide[np.minimum(forward, backward) > 1]
        steps[wide] /= 2.5
        if not wide.size:
            break
    steps /= 2
    rows, columns = np.triu_indices(size)
    single, second = drop(steps), np.zeros((size, size))
    with np.errstate(invalid="ignore"):
        second[rows, columns] = drop(steps[rows] + steps[columns]) - single[rows] - single[columns]
        second[columns, rows] = second[rows, columns]
        slope = _pressure(target, x, (second.diagonal() / 2 - single) / steps.diagonal())
    values, axes = np.linalg.eigh(np.nan_to_num(second, posinf=0, neginf=0))
    scale = np.outer(steps.diagonal(), steps.diagonal())
    return (axes * np.abs(values)) @ axes.T / scale + np.nan_to_num(slope, posinf=0)


def _pressure(target: Target, x: Floats, gradient: Floats) -> Floats:
    """The precision of an exponential, for the parameters that the gradient holds at a bound."""
    lower, upper = target.support
    with np.errstate(invalid="ignore"):
        pressed = np.abs(gradient) * np.where(gradient < 0, x - lower, upper - x) < 0.1
    return np.diag(pressed * gradient**2)
