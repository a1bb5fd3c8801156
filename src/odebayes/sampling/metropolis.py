"""Random-walk Metropolis-Hastings, and the Adaptive Metropolis of Haario, Saksman and Tamminen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from odebayes.arrays import Floats, Indices, Mask
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.target import Chains

TUNING_STEPS = 200
ACCEPTANCE = 0.25
EPSILON = 1e-10


@dataclass(eq=False)
class Metropolis(Kernel):
    """A Gaussian random walk per chain, with the covariance 2.4²/d × `covariance` × `scale`².

    The scale is tuned for `TUNING_STEPS` steps and then fixed. `stretch` multiplies the tuned
    step, for samplers that want their chains to differ.
    """

    factor: Floats
    log_scale: Floats
    steps: Indices
    stretch: Floats

    @classmethod
    def start(cls, x: Floats, covariance: Floats) -> Self:
        count = len(x)
        factor = np.linalg.cholesky(covariance)
        return cls(factor, np.zeros(count), np.zeros(count, int), np.ones(count))

    def step(self, rng: np.random.Generator, chains: Chains, rows: Indices | None = None) -> None:
        rows = np.arange(len(self.steps)) if rows is None else rows
        x = chains.points.x[rows]
        tuned = self.steps[rows] >= TUNING_STEPS
        length = np.exp(self.log_scale[rows]) * np.where(tuned, self.stretch[rows], 1.0)
        noise = rng.standard_normal(x.shape) * (2.4 / np.sqrt(x.shape[1]) * length)[:, None]
        accepted = chains.propose(rng, x + np.matvec(self.factor[rows], noise), rows=rows)
        self.steps[rows] += 1
        self.adapt(rows, chains.points.x[rows], accepted)

    def adapt(self, rows: Indices, x: Floats, accepted: Mask) -> None:
        steps = self.steps[rows]
        self.log_scale[rows] += (steps <= TUNING_STEPS) * _nudge(accepted, steps)


@dataclass(eq=False)
class AdaptiveMetropolis(Metropolis):
    """After `TUNING_STEPS`, the covariance is that of the chain's whole history, plus epsilon.

    The initial covariance counts as d draws, which keeps the first estimates at full rank. The
    scale follows the acceptance rate. Both adaptations vanish.
    """

    mean: Floats
    scatter: Floats

    @classmethod
    def start(cls, x: Floats, covariance: Floats) -> Self:
        walk = Metropolis.start(x, covariance)
        return cls(**vars(walk), mean=x.copy(), scatter=x.shape[1] * covariance)

    def adapt(self, rows: Indices, x: Floats, accepted: Mask) -> None:
        steps, size = self.steps[rows], x.shape[1]
        self.log_scale[rows] += _nudge(accepted, steps)
        offset = x - self.mean[rows]
        self.mean[rows] += offset / (steps + 1)[:, None]
        weighted = offset * (steps / (steps + 1))[:, None]
        self.scatter[rows] += weighted[:, :, None] * offset[:, None, :]

        ready = rows[steps > TUNING_STEPS]
        covariance = self.scatter[ready] / (self.steps[ready] + size)[:, None, None]
        # Epsilon is relative, since parameters come in any units.
        self.factor[ready] = np.linalg.cholesky(covariance * (1 + EPSILON * np.eye(size)))


def _nudge(accepted: Mask, steps: Indices) -> Floats:
    return 2 * (accepted - ACCEPTANCE) / steps**0.6
