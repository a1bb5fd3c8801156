"""The trust region: damped Gauss-Newton steps that stay within the bounds."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from odebayes.arrays import Floats, Mask
from odebayes.fitting.objective import Quadratic

if TYPE_CHECKING:
    from odebayes.problem.space import ParameterSpace

# In large steps. It keeps rates from leaping onto plateaus before the others have adjusted.
SHORT_REACH = 0.7
_LEAST_DAMPING = 1e-10


class Step(NamedTuple):
    x: Floats
    gain: float  # the decrease that the quadratic predicts


class TrustRegion:
    """Levenberg-Marquardt damping, in units of each parameter's large step."""

    def __init__(
        self, space: "ParameterSpace", free: Mask, reach: float, damping: float | None
    ) -> None:
        """No parameter moves further than `reach` in one step."""
        self._space, self._free, self._reach = space, np.flatnonzero(free), reach
        self.damping = damping
        self._growth = 4.0
        self._lower, self._upper = space.lower[self._free], space.upper[self._free]
        self._by_factors = space.wide[self._free]

    @np.errstate(all="ignore")
    def propose(self, x: Floats, quadratic: Quadratic, wanted: float) -> Step:
        """Lowers the damping if the step would otherwise gain less than `wanted`."""
        free, space = self._free, self._space
        unit = space.large_step(x)[free]
        gradient = quadratic.gradient[free] * unit
        hessian = quadratic.hessian.take(free, 0).take(free, 1) * unit * unit[:, None]
        if not np.isfinite(hessian.sum() + gradient.sum()):
            return Step(x, 0.0)
        here, bounds = x[free], np.array([self._lower, self._upper])
        low, high = np.where(self._by_factors, np.log(bounds / here), (bounds - here) / unit)
        if self.damping is None:
            self.damping = float(np.linalg.norm(gradient)) / self._reach
        damping, may_relax = max(self.damping, _LEAST_DAMPING), True
        while True:
            step = _bounded_newton(gradient, hessian, damping, low, high)
            if step is None or np.abs(step).max() > self._reach:
                if damping == np.inf:
                    return Step(x, 0.0)
                damping, may_relax = 3 * damping, False
                continue
            gain = -float(gradient @ step + step @ hessian @ step / 2)
            if gain >= wanted or not may_relax or damping <= _LEAST_DAMPING:
                break
            # Once the damping no longer shapes the step, lowering it changes nothing.
            if damping * (step @ step) < 1e-6 * gain or not step.any():
                break
            damping /= 30
        self.damping = damping
        moved = x.copy()
        there = stepped(here, step, unit, self._by_factors).clip(*bounds)
        moved[free] = np.where(step == low, bounds[0], np.where(step == high, bounds[1], there))
        return Step(moved, gain)

    def shrink(self) -> None:
        """A little, after a failed step that may be the fault of old sensitivities."""
        assert self.damping is not None
        self.damping *= 2

    def update(self, ratio: float) -> None:
        """`ratio` is the last step's actual decrease over its predicted one."""
        assert self.damping is not None
        if ratio > 0:
            self.damping *= max(0.2, 1 - (2 * min(ratio, 1) - 1) ** 3)
            self._growth = 4.0
        else:
            self.damping *= self._growth
            self._growth = min(2 * self._growth, 64.0)


def stepped(x: Floats, step: Floats, unit: Floats, by_factors: Mask) -> Floats:
    """`step` is in units of `unit`, or where `by_factors`, the logarithm of a factor."""
    return x + unit * np.where(by_factors, np.expm1(step), step)


def _bounded_newton(
    gradient: Floats, hessian: Floats, damping: float, low: Floats, high: Floats
) -> Floats | None:
    """The minimum of the damped quadratic in a box around zero, by a primal active-set method.

    None if rounding leaves the matrix indefinite at this damping.
    """
    matrix = hessian + damping * np.eye(len(gradient))
    step = np.zeros(len(gradient))
    held = ((low == 0) & (gradient > 0)) | ((high == 0) & (gradient < 0))
    for _ in range(3 * len(gradient) + 3):
        target = step.copy()
        if (loose := np.flatnonzero(~held)).size:
            slope = (gradient + matrix @ step)[loose]
            _, newton, failed = dposv(matrix.take(loose, 0).take(loose, 1), slope)
            if failed or not np.isfinite(newton).all():
                return None
            target[loose] -= newton
        clipped = target.clip(low, high)
        if (outside := clipped != target).any():
            shares = np.where(outside, (clipped - step) / np.where(outside, target - step, 1), 1)
            blocked = outside & (shares == shares.min())
            step = np.where(
                blocked, clipped, (step + shares.min() * (target - step)).clip(low, high)
            )
            held |= blocked
            continue
        step = target
        slope = gradient + matrix @ step
        leaving = held & np.where(step == low, slope < 0, slope > 0)
        if not leaving.any():
            break
        held[np.argmax(leaving * np.abs(slope))] = False
    return step
