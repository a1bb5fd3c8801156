"""The Markov kernel with which populations explore a power posterior."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.coordinates import prior_deviations
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.mixture import Mixture
from odebayes.sampling.proposals import Charted, Leap, Nudge, Proposal, Walk, choose
from odebayes.sampling.target import Chains
from odebayes.selection.atlas import Atlas

CYCLE = ("draw", "nudge", "draw", "walk", "draw", "stride")
# Where independent draws are seldom accepted.
LOCAL_CYCLE = ("draw", "nudge", "walk", "leap", "stride", "leap")


def cycle_for(size: int) -> tuple[str, ...]:
    return CYCLE if size <= 12 else LOCAL_CYCLE


@dataclass(eq=False)
class Roam(Kernel):
    """Independent draws from `atlas`, in turn with local moves that reach what it leaves out."""

    atlas: Atlas
    cycle: tuple[str, ...] = CYCLE
    steps: int = 0

    def step(self, rng: np.random.Generator, chains: Chains) -> None:
        move, x = self.cycle[self.steps % len(self.cycle)], chains.points.x
        self.steps += 1
        space, atlas, (count, size) = chains.target.problem.space, self.atlas, x.shape
        mixture = atlas.mixtures[rng.choice(len(atlas.shares), p=atlas.shares / atlas.shares.sum())]
        # Steps of many lengths need no tuning, and suit necks as well as basins.
        step = 2.4 / np.sqrt(size) * 10 ** -(rng.random(count) ** 2)
        if move == "draw":
            new = atlas.sample(rng, space, count)
            both = np.r_[x, new]
            back, forth = atlas.log_density(both, space.log_prior(both)).reshape(2, -1)
            correction = back - forth
        elif move == "nudge":
            new, correction = Nudge(prior_deviations(space))(rng, x, step)
        elif move == "leap":
            new, correction = Leap(mixture, across=True)(rng, x, step / 2)
        else:
            chart = mixture.coordinates
            local = (
                Walk(mixture) if move == "walk" else Stride(mixture, prior_deviations(space, chart))
            )
            new, correction = Charted(local, chart)(rng, x, step)
        chains.propose(rng, new, correction)


@dataclass(frozen=True, eq=False)
class Stride(Proposal):
    """Along one principal axis of the point's own component, by up to the prior's `widths`.

    A ridge may go on far beyond the part that has been seen, which a random walk is slow to show.
    """

    mixture: Mixture
    widths: Floats

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        before, (count, size) = self.mixture.log_shares(x), x.shape
        own = choose(rng, before)
        axis = rng.integers(size, size=count)
        axes, spreads, _ = np.linalg.svd(self.mixture.factors / self.widths[:, None])
        reach = np.minimum(spreads[own, axis] * 20 ** rng.random(count), 1)
        length = 2 * reach * rng.standard_normal(count)
        new = x + axes[own, :, axis] * self.widths * length[:, None]
        return new, (self.mixture.log_shares(new) - before)[own, np.arange(count)]
