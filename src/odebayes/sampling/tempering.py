"""Adaptive parallel tempering (Miasojedow, Moulines and Vihola)."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.metropolis import Metropolis
from odebayes.sampling.target import Chains

SWAP_RATE = 0.3


@dataclass(eq=False)
class Tempering(Kernel):
    """Ladders of consecutive chains, coldest first. Only the likelihood is tempered.

    `log_gaps` is (ladders, rungs - 1): the log of the drop in log beta from rung to rung. The
    gaps adapt, ever more slowly, until neighbours swap at `SWAP_RATE`.
    """

    walk: Metropolis
    log_gaps: Floats
    steps: int = 0

    def step(self, rng: np.random.Generator, chains: Chains) -> None:
        ladders = len(self.log_gaps)
        beta = chains.beta.reshape(ladders, -1)
        beta[:, 1:] = beta[:, :1] * np.exp(-np.exp(self.log_gaps).cumsum(axis=1))
        self.walk.step(rng, chains)
        self.steps += 1

        log_likelihood = chains.points.log_likelihood.reshape(ladders, -1)
        chance = np.exp(np.minimum(0, -np.diff(beta) * np.diff(log_likelihood)))
        # Even and odd pairs take turns, so that a state keeps its direction along the ladder.
        turn = np.arange(chance.shape[1]) % 2 == self.steps % 2
        ladder, rung = np.nonzero(turn & (rng.random(chance.shape) < chance))
        colder = ladder * beta.shape[1] + rung
        chains.points[np.r_[colder, colder + 1]] = chains.points[np.r_[colder + 1, colder]]
        self.log_gaps += (chance - SWAP_RATE) / (self.steps + 20) ** 0.6
        self.log_gaps.clip(-5, 1.5, out=self.log_gaps)

    def reported(self) -> slice:
        return slice(None, None, self.log_gaps.shape[1] + 1)
