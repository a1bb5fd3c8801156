"""Rough descents in many cheap problems, as one array.

A step of one small problem costs far more in Python than in arithmetic. These plain damped steps
only have to get near an optimum, from where `local.minimize` converges. The steps are not
`TrustRegion`'s, whose active sets and retries take another course in each row: here one linear
solve serves all rows, and its result is shortened and clipped.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from odebayes.arrays import Floats, Indices, Mask
from odebayes.fitting.local import CONVERGED, LocalResult
from odebayes.fitting.objective import with_priors
from odebayes.fitting.region import SHORT_REACH, stepped

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace
    from odebayes.problem.stacks import Stack

_MOST_STEPS = 120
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
    rows = _Rows(len(owners), len(stack.space))
    going, ended = np.ones(len(owners), dtype=bool), np.arange(len(owners))
    while True:
        for row in ended.tolist():
            if found := origin(row):
                rows.restart(row, *found)
            else:
                going[row] = False
        if not (at := np.flatnonzero(going)).size:
            return
        rows.judge(at, _quadratics(stack, rows.trial[at], owners[at]))
        ended = at[~rows.propose(at, stack.space)]
        for row in ended.tolist():
            arrive(row, rows.result(row))


class _Rows:
    """Each descent's best point so far with its quadratic, and the trial that comes next."""

    def __init__(self, count: int, size: int) -> None:
        self.x, self.gradient, self.trial = np.zeros((3, count, size))
        self.objective, self.log_likelihood = np.zeros((2, count))
        self.hessian = np.zeros((count, size, size))
        self.to_beat, self.damping, self.promised = np.zeros((3, count))
        self.steps = np.zeros(count, dtype=int)

    def restart(self, row: int, x: Floats, to_beat: float) -> None:
        self.trial[row], self.to_beat[row], self.damping[row], self.steps[row] = x, to_beat, 1, 0

    def judge(self, at: Indices, found: tuple[Floats, ...]) -> None:
        """Moves to the trials that are better, as a descent's origin always is."""
        ratio = np.where(self.steps[at], (self.objective[at] - found[0]) / self.promised[at], 0.5)
        held = self.x, self.objective, self.log_likelihood, self.gradient, self.hessian
        for old, new in zip(held, (self.trial[at], *found), strict=True):
            old[at[ratio > 0]] = new[ratio > 0]
        factor = np.select([ratio > 0.75, ratio > 0.25, ratio > 0], [0.2, 0.7, 2], 6)
        self.damping[at] = (self.damping[at] * factor).clip(_LEAST_DAMPING)
        self.steps[at] += 1

    def propose(self, at: Indices, space: "ParameterSpace") -> Mask:
        """Whether each new trial is worth its evaluation."""
        damping = self.damping[at]
        self.trial[at], self.promised[at] = _step(
            space, self.x[at], self.gradient[at], self.hessian[at], damping
        )
        wanted = np.maximum(_TOLERANCE, _WORTHWHILE * (self.objective[at] - self.to_beat[at]))
        # Along a valley a damped step promises little however far there is to go.
        worthwhile = self.promised[at] > wanted * (0.1 / damping).clip(1e-3, 1)
        return worthwhile & (damping < _MOST_DAMPING) & (self.steps[at] < _MOST_STEPS)

    def result(self, row: int) -> LocalResult:
        return LocalResult(
            self.x[row].copy(),
            float(self.objective[row]),
            float(self.log_likelihood[row]),
            CONVERGED,
            jacobians=int(self.steps[row]),
            solves=int(self.steps[row]),
            failures=0,
            gradient=self.gradient[row].copy(),
            hessian=self.hessian[row].copy(),
            states=np.empty(0),
            sensitivities=None,
        )


def _quadratics(stack: "Stack", x: Floats, owners: Indices) -> tuple[Floats, ...]:
    """The objective, inf where anything is undefined; the log likelihood; and the derivatives."""
    value, gradient, fisher = stack.linearize(x, owners)
    objective = -value - stack.space.log_declared_prior(x)
    gradient, hessian = with_priors(stack.space, x, gradient, fisher)
    defined = np.isfinite(objective + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
    return np.where(defined, objective, np.inf), value, gradient, hessian


def _step(
    space: "ParameterSpace", x: Floats, gradient: Floats, hessian: Floats, damping: Floats
) -> tuple[Floats, Floats]:
    """The trial points, and the decrease that each promises."""
    unit, identity, damping = space.large_step(x), np.eye(x.shape[1]), damping[:, None]
    loose = np.where(gradient > 0, x > space.lower, x < space.upper)
    # A parameter with a long way to go is damped by its slope, and leaves the others their steps.
    brake = np.abs(gradient) / unit / SHORT_REACH * damping.clip(1)
    diagonal = (1 + damping) * hessian.diagonal(axis1=1, axis2=2) + brake + 1e-9 / unit**2
    scale = loose / np.sqrt(diagonal)
    matrix = np.nan_to_num(hessian * scale[:, None] * scale[..., None]) * (1 - identity) + identity
    step = -scale * np.linalg.solve(matrix, (gradient * scale)[..., None])[..., 0]
    step /= (np.abs(step / unit).max(axis=1, keepdims=True) / SHORT_REACH).clip(1)
    gain = -(step * (gradient + (hessian * step[:, None]).sum(axis=2) / 2)).sum(axis=1)
    return stepped(x, step / unit, unit, space.wide).clip(space.lower, space.upper), gain
