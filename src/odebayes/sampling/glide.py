"""Hamiltonian trajectories on an emulator of the posterior, which a real solve then corrects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.clustering import islands
from odebayes.sampling.mixture import cholesky
from odebayes.sampling.network import Examples, Network, train
from odebayes.sampling.proposals import Proposal

MOST_BOUNCES = 8
LONGEST_TRAJECTORY = 2.5
VOYAGE = 10.0


@dataclass(frozen=True, eq=False)
class Emulator:
    """The log density as c - |u|²/2, where a network gives u, the residuals' principal
    components, and c, the rest.

    Residuals are far closer to linear than the density is, and every solve, accepted or not,
    yields hundreds of them. So a few thousand solves teach a shape that would take many thousands
    of independent draws.
    """

    centre: Floats
    network: Network

    @classmethod
    def train(
        cls,
        draws: Floats,
        x: Floats,
        u: Floats,
        log_density: Floats,
        steps: int,
        stream: tuple[int, ...],
        run: Callable[..., Any],
    ) -> Self:
        """From solves at `x`, for the region of `draws`. `run` does the tasks."""
        centre, weights = draws.mean(axis=0), importance(log_density, x.shape[1])
        y = np.c_[u, log_density - np.quantile(log_density, 0.9) + 0.5 * np.vecdot(u, u)]
        # Narrow directions need whitening, while saturation sets in along single parameters.
        whitener = np.linalg.inv(cholesky(_local_covariance(draws))).T
        features = np.c_[whitener, np.diag(1 / draws.std(axis=0))]
        arrays = (x - centre) @ features, y, weights / weights.mean()
        examples = Examples(*(array.astype(np.float32) for array in arrays))
        return cls(centre, train(examples, steps, stream, run).after(features))

    def __call__(self, x: Floats) -> tuple[Floats, Floats]:
        """Minus the log density, and its gradient."""
        outputs, pull_back = self.network(x - self.centre)
        energy = 0.5 * np.vecdot(outputs[:, :-1], outputs[:, :-1]) - outputs[:, -1]
        outputs[:, -1] = -1
        return energy, pull_back(outputs)


@dataclass(frozen=True, eq=False)
class Glide(Proposal):
    """Hamiltonian Monte Carlo transitions on the emulator, for delayed acceptance.

    Trajectories bounce off the bounds, and one that the emulator rejects costs no solve. `step`
    is their total duration. `factor` is the Cholesky factor of the inverse mass matrix.
    """

    emulator: Emulator
    lower: Floats
    upper: Floats
    factor: Floats
    stride: float
    most_strides: int

    @classmethod
    def tune(
        cls,
        rng: np.random.Generator,
        emulator: Emulator,
        bounds: tuple[Floats, Floats],
        draws: Floats,
        most_strides: int,
    ) -> Self:
        root = cholesky(_local_covariance(draws))
        slopes = emulator(draws)[1] @ root
        stiffness, axes = np.linalg.eigh(slopes.T @ slopes / len(draws))
        x = draws[rng.integers(len(draws), size=64)]
        # With the draws' covariance, all parameters cross their range in the same time. If bends
        # make that take too many strides, its geometric mean with the inverse curvature is used.
        for power in (0, -0.25):
            half = root @ (axes * stiffness.clip(1) ** power)
            stride = float(np.clip(0.7 * stiffness.max() ** -(0.5 + power), 1e-6, 0.5))
            glide = cls(emulator, *bounds, cholesky(half @ half.T), stride, most_strides)
            for _ in range(8):
                duration = np.full(len(x), min(16 * glide.stride, 0.8 * LONGEST_TRAJECTORY))
                moved = np.isfinite(glide(rng, x, duration)[1]).mean()
                glide = replace(glide, stride=glide.stride * float(np.exp(1.5 * (moved - 0.85))))
            if glide.stride * most_strides > 1:
                break
        return glide

    @np.errstate(all="ignore")
    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        strides = int(np.clip(np.ceil(np.median(step) / self.stride), 1, self.most_strides))
        trajectories = int(np.ceil(strides * self.stride / LONGEST_TRAJECTORY))
        inverse_mass, whitener = self.factor @ self.factor.T, np.linalg.inv(self.factor).T
        first, slope = self.emulator(x)
        here, energy = x.copy(), first.copy()
        for _ in range(trajectories):
            stride = np.minimum(step / strides, self.stride * rng.uniform(0.6, 1.2, len(x)))[
                :, None
            ]
            momentum = rng.standard_normal(x.shape)
            velocity, new, force = momentum @ self.factor.T, here, slope
            for done in range(max(1, strides // trajectories)):
                velocity -= (stride if done else stride / 2) * (force @ inverse_mass)
                new = self._drift(new, velocity, stride, inverse_mass)
                after, force = self.emulator(new)
            final = (velocity - stride / 2 * (force @ inverse_mass)) @ whitener
            heat = 0.5 * (np.vecdot(final, final) - np.vecdot(momentum, momentum))
            passed = energy - after - heat > -rng.standard_exponential(len(x))
            here[passed], energy[passed], slope[passed] = new[passed], after[passed], force[passed]
        return here, np.where((here != x).any(axis=1), energy - first, -np.inf)

    def _drift(self, x: Floats, velocity: Floats, time: Floats, inverse_mass: Floats) -> Floats:
        """Free flight with elastic bounces, which change `velocity`. NaN after too many."""
        end = x + time * velocity
        rows = np.arange(len(x))
        for _ in range(MOST_BOUNCES):
            beyond = end - np.minimum(np.maximum(end, self.lower), self.upper)
            if not (np.abs(beyond) > 0).any():
                return end
            # The first wall to be met is the one that has been behind us the longest.
            since = np.nan_to_num(beyond / velocity)
            wall = since.argmax(axis=1)
            left = since[rows, wall]
            kick = (left > 0) * -2 * velocity[rows, wall] / inverse_mass[wall, wall]
            change = kick[:, None] * inverse_mass[wall]
            velocity += change
            end += left[:, None] * change
        end[((end < self.lower) | (end > self.upper)).any(axis=1)] = np.nan
        return end


@dataclass(frozen=True, eq=False)
class Voyage(Proposal):
    """A glide long enough to forget its start. It repays even a low acceptance, so is not tuned."""

    glide: Glide

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        # Only short ones lead out of a place that the emulator underrates.
        short = 10 ** rng.uniform(-0.5, 0.5, len(x))
        return self.glide(rng, x, np.where(rng.random(len(x)) < 0.3, short, VOYAGE))


def importance(log_density: Floats, size: int) -> Floats:
    """How much an emulator should care for each point."""
    depth = np.maximum(np.quantile(log_density, 0.9) - log_density, 0)
    return 1 / (1 + depth / (5 + size)) ** 2


def _local_covariance(draws: Floats) -> Floats:
    """Leaves out the distances between modes, which no trajectory covers."""
    centred = np.vstack([draws[rows] - draws[rows].mean(axis=0) for rows in islands(draws)])
    return np.cov(centred.T) + np.diag(1e-14 * draws.var(axis=0) + 1e-200)
