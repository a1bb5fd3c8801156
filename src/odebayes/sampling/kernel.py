"""What every sampler is, and the loop that runs one."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.target import Chains, Points, Tally, Target


class Kernel:
    """A Markov transition of a batch of chains. Subclasses are dataclasses of arrays, so that
    they can be saved; one that adapts changes its own fields."""

    def step(self, rng: np.random.Generator, chains: Chains) -> None:
        """Moves the chains in place, leaving each one's power posterior invariant."""
        raise NotImplementedError

    def reported(self) -> slice:
        """The chains whose draws are the output. The others only assist."""
        return slice(None)

    def trajectories(self) -> Indices | None:
        """Where each starting state is now, if the reported chains can hide poor mixing."""
        return None


@dataclass(frozen=True, eq=False)
class Sampler:
    """All that is needed to go on sampling."""

    kernel: Kernel
    points: Points
    beta: Floats


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive draws as (chain, draw, ...), and the sampler after them."""

    x: Floats
    log_likelihood: Floats
    log_prior: Floats
    trajectories: Floats | None
    tally: Tally
    sampler: Sampler


def advance(
    rng: np.random.Generator, target: Target, sampler: Sampler, draws: int, thin: int = 1
) -> Block:
    """Takes `draws` × `thin` steps and keeps every `thin`-th. `sampler` is left as it was."""
    sampler = deepcopy(sampler)
    kernel, points = sampler.kernel, sampler.points
    chains = Chains(target, points, sampler.beta, Tally())
    rows = kernel.reported()
    count, size = points.x[rows].shape
    x = np.empty((count, draws, size))
    log_likelihood, log_prior = np.empty((2, count, draws))
    followed = None if kernel.trajectories() is None else np.empty((len(points), draws, size))
    for draw in range(draws):
        for _ in range(thin):
            kernel.step(rng, chains)
        x[:, draw] = points.x[rows]
        log_likelihood[:, draw] = points.log_likelihood[rows]
        log_prior[:, draw] = points.log_prior[rows]
        if followed is not None:
            followed[:, draw] = points.x[kernel.trajectories()]
    return Block(x, log_likelihood, log_prior, followed, chains.tally, sampler)
