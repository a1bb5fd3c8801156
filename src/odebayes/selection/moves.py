"""The path from a known density to the posterior, and the Markov kernel that walks on it."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.curvature import prior_widths
from odebayes.sampling.kernel import Kernel
from odebayes.sampling.proposals import Leap, Nudge, Walk
from odebayes.sampling.target import Chains, Points, Target
from odebayes.selection.atlas import PRIOR, Atlas

CYCLE = ("draw", "nudge", "draw", "walk", "draw", "leap")
# Where independent draws are seldom accepted.
LOCAL_CYCLE = ("draw", "nudge", "walk", "leap", "walk", "leap")


@dataclass(frozen=True, eq=False)
class Path(Target):
    """reference^(1 - beta) × posterior^beta.

    In its points, `log_prior` is the reference's density and `log_likelihood` the log importance
    weight. With the prior as the reference, both are what their names say.
    """

    reference: Atlas = PRIOR

    def observe(self, x: Floats, states: Floats, log_prior: Floats | None = None) -> Points:
        points = super().observe(x, states, log_prior)
        return self.rebased(Points(x, states[:, :0], points.log_likelihood, points.log_prior))

    def rebased(self, points: Points) -> Points:
        """Points of any path, as points of this one."""
        if not self.reference.mixtures:
            return points
        base = self.reference.log_density(points.x, self.problem.space.log_prior(points.x))
        return Points(points.x, points.states, points.log_density(1.0) - base, base)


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
            new, correction = Nudge(prior_widths(chains.target, x[0]))(rng, x, step)
        elif move == "leap":
            new, correction = Leap(mixture, across=True)(rng, x, step / 2)
        else:
            chart = mixture.coordinates
            z = chart.unbound(x)
            moved, correction = Walk(mixture)(rng, z, step)
            new = chart.bound(moved)
            correction += chart.log_jacobian(moved) - chart.log_jacobian(z)
        chains.propose(rng, new, correction)
