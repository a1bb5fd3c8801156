"""Parallel Hierarchical Sampling (Rigat and Mira), which is AMPHS over Adaptive Metropolis."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Indices
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.metropolis import Metropolis
from odebayes.sampling.target import Chains


@dataclass(eq=False)
class Hierarchical(Kernel):
    """Families of `members` consecutive chains, of which the first is the mother.

    Each step, the mother swaps states with a random auxiliary chain, and the other auxiliary
    chains take a step of `walk`. `origin` tells which chain each state started in.
    """

    walk: Metropolis
    members: int
    origin: Indices

    def step(self, rng: np.random.Generator, chains: Chains) -> None:
        mothers = np.arange(0, len(self.origin), self.members)
        partners = mothers + rng.integers(1, self.members, len(mothers))
        swapped, mirrored = np.r_[mothers, partners], np.r_[partners, mothers]
        chains.points[swapped] = chains.points[mirrored]
        self.origin[swapped] = self.origin[mirrored]
        self.walk.step(rng, chains, np.delete(np.arange(len(self.origin)), swapped))

    def reported(self) -> slice:
        return slice(None, None, self.members)

    def trajectories(self) -> Indices:
        # Swaps only permute states, so a mother looks well mixed even if no state ever moves.
        return np.argsort(self.origin)
