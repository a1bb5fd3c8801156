"""Rough descents in many cheap problems, as one array.

A step of one small problem costs far more in Python than in arithmetic. These plain damped steps
only have to get near an optimum, from where `local.minimize` converges.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.fitting.local import CONVERGED, LocalResult

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace
    from odebayes.problem.stacks import Stack

_MOST_STEPS = 120
# In large steps.
_REACH = 0.7
# A descent ends when a step promises less than this, or this share of the gap to its rival.
_TOLERANCE, _WORTHWHILE = 1e-3, 0.003
_LEAST_DAMPING, _MOST_DAMPING = 1e-9, 1e9

type Origin = tuple[Floats, float]


@np.errstate(all="ignore")
def descend(
    stack: "Stack",
    owners: Indices,
    origin: Callable[[int], Origin | None],
    arrive: Callable[[int, LocalResult], None],
) -> None:
    """Levenberg-Marquardt in a row for each of `owners`, until no row has another `origin`.

    That is a point and the objective to beat. Each row goes on at its own pace.
    """
    count, size = len(owners), len(stack.space)
    x, trial, gradient = np.zeros((3, count, size))
    objective, value, to_beat, damping, gain = np.zeros((5, count))
    hessian, steps = np.zeros((count, size, size)), np.zeros(count, dtype=int)
    going, ended = np.ones(count, dtype=bool), np.arange(count)
    while True:
        for row in ended.tolist():
            if (found := origin(row)) is None:
                going[row] = False
            else:
                (trial[row], to_beat[row]), damping[row], steps[row] = found, 1, 0
        if not (rows := np.flatnonzero(going)).size:
            return
        new = _quadratics(stack, trial[rows], owners[rows])
        ratio = np.where(steps[rows], (objective[rows] - new[0]) / gain[rows], 0.5)
        for held, update in zip(
            (x, objective, value, gradient, hessian), (trial[rows], *new), strict=True
        ):
            held[rows[ratio > 0]] = update[ratio > 0]
        factor = np.select([ratio > 0.75, ratio > 0.25, ratio > 0], [0.2, 0.7, 2], 6)
        damping[rows] = (damping[rows] * factor).clip(_LEAST_DAMPING)
        steps[rows] += 1
        trial[rows], gain[rows] = _step(
            stack.space, x[rows], gradient[rows], hessian[rows], damping[rows]
        )
        wanted = np.maximum(_TOLERANCE, _WORTHWHILE * (objective - to_beat))
        # Along a valley a damped step promises little however far there is to go.
        promising = (gain > wanted * (0.1 / damping).clip(1e-3, 1)) & (damping < _MOST_DAMPING)
        ended = rows[~(promising & (steps < _MOST_STEPS))[rows]]
        for row in ended.tolist():
            spent, slopes = int(steps[row]), (gradient[row].copy(), hessian[row].copy())
            end = x[row].copy(), float(objective[row]), float(value[row])
            arrive(row, LocalResult(*end, CONVERGED, spent, spent, 0, *slopes, np.empty(0), None))


def _quadratics(stack: "Stack", x: Floats, owners: Indices) -> tuple[Floats, ...]:
    """The objective, inf where anything is undefined; the log likelihood; and the derivatives."""
    value, gradient, fisher = stack.linearize(x, owners)
    slope, curvature = stack.space.penalty_derivatives(x)
    objective = -value - stack.space.log_declared_prior(x)
    gradient, hessian = slope - gradient, fisher + curvature[:, None] * np.eye(x.shape[1])
    defined = np.isfinite(objective + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
    return np.where(defined, objective, np.inf), value, gradient, hessian


def _step(
    space: "ParameterSpace", x: Floats, gradient: Floats, hessian: Floats, damping: Floats
) -> tuple[Floats, Floats]:
    """The trial points, and the decrease that each promises."""
    unit, identity, damping = space.large_step(x), np.eye(x.shape[1]), damping[:, None]
    loose = np.where(gradient > 0, x > space.lower, x < space.upper)
    # A parameter with a long way to go is damped by its slope, and leaves the others their steps.
    brake = np.abs(gradient) / unit / _REACH * damping.clip(1)
    diagonal = (1 + damping) * hessian.diagonal(axis1=1, axis2=2) + brake + 1e-9 / unit**2
    scale = loose / np.sqrt(diagonal)
    matrix = np.nan_to_num(hessian * scale[:, None] * scale[..., None]) * (1 - identity) + identity
    step = -scale * np.linalg.solve(matrix, (gradient * scale)[..., None])[..., 0]
    step /= (np.abs(step / unit).max(axis=1, keepdims=True) / _REACH).clip(1)
    gain = -(step * (gradient + (hessian * step[:, None]).sum(axis=2) / 2)).sum(axis=1)
    moved = x + np.where(space.wide, unit * np.expm1(step / unit), step)
    return moved.clip(space.lower, space.upper), gain
