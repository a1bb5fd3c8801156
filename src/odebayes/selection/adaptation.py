"""Learns an atlas of the posterior, with walkers that look for what the atlas leaves out."""

from contextlib import suppress

import numpy as np

from odebayes.arrays import Indices
from odebayes.sampling.target import Points
from odebayes.selection.annealing import Stalled, anneal, around_optima, population_size, roam
from odebayes.selection.atlas import PRIOR, Atlas, around_modes, charts, fit_atlas
from odebayes.selection.moves import Path
from odebayes.selection.weights import effective_count, largest_power, log_mean, resample
from odebayes.selection.work import Work

MOST_SURVEYED = 30  # With more parameters, tempering from the prior takes too many levels.
MOST_COMPONENTS = (7, 12, 20, 32)
LOCAL_MOVES = 2 * ("nudge", "walk", "leap")
WINGS_SHARE = 0.15
PATCHES, PATCH_SHARE, PATCH_WEIGHT = 6, 0.12, 8
ROUNDS = 10


class Explorer:
    """Weights cannot show mass where nothing is drawn, and optimisers pass over broad, low regions.

    So `scouts` come from the prior by tempering, and from then on follow the posterior by Markov
    moves alone. They are never resampled by the weights that they are there to check.
    """

    def __init__(self, work: Work, known: Atlas | None = None) -> None:
        self.work = work
        modes = around_optima(work)
        self._core = modes if known is None else known.blend(modes, 0.2)
        self._wings: Atlas | None = None
        self.scouts: Points | None = None
        self._x, self._weights = np.empty((0, work.size)), np.empty(0)
        self._turn = 0
        if work.size <= MOST_SURVEYED:
            with suppress(Stalled):
                *warmer, last = anneal(work, PRIOR, None, reserve=2 * work.left // 3)
                self.scouts = last.points[1::2]
                self._core = last.atlas.blend(self._core, 0.4)
                wide = [level.atlas for level in warmer[1:] if level.temperature < 0.5]
                self._wings = wide[-1] if wide else None

    @property
    def atlas(self) -> Atlas:
        """With some of its draws from a flatter posterior, which tames the weights' tail."""
        return self._core.blend(self._wings, WINGS_SHARE) if self._wings else self._core

    def adapt(self, reserve: int, draws: Points | None = None) -> Atlas:
        """Refits the atlas, first to its own `draws` if given, until it is efficient enough."""
        work, settled = self.work, 0
        count = 4 * population_size(work)
        for turn in range(ROUNDS):
            if work.left <= reserve:
                break
            try:
                efficiency = self._round(draws or work.draw(self.atlas, count), reserve)
            except Stalled:
                break
            draws = None
            # Another round must cost less than the draws that it could save.
            settled += efficiency * count * (1 + turn) > 200
            if efficiency > 0.2 or settled > 1:
                break
        return self.atlas

    def unseen_share(self, heaviest: float) -> float:
        """The share of the posterior where the log weights exceed `heaviest`, as scouts find it."""
        if self.scouts is None:
            return 0.0
        self.scouts, visited = self._walk(self.scouts)
        return float(np.mean(visited.log_likelihood > heaviest))

    def _round(self, draws: Points, reserve: int) -> float:
        """Returns the efficiency before the refit: one over the posterior mean of the weights."""
        work, log_weights = self.work, draws.log_likelihood
        ess, enough = effective_count(log_weights), 10 + 2 * work.size
        if ess > enough or (self._turn < 3 and np.sum(log_weights > -np.inf) > 2 * enough):
            # Flattened weights keep the walkers varied, which as a rule spares the annealing.
            flat = largest_power(log_weights, enough) * log_weights
            walkers = draws[resample(work.rng, flat, population_size(work) // 4)]
        else:
            walkers = anneal(work, self.atlas, self.atlas, reserve)[-1].points[1::2]
        ends, visited = self._walk(
            Points.join([walkers, self.scouts] if self.scouts else [walkers])
        )
        if self.scouts:
            self.scouts = ends[len(walkers) :]
        level, relative = log_mean(log_weights)
        efficiency = min(ess / len(draws), np.exp(level - log_mean(visited.log_likelihood)[0]))

        # Earlier rounds knew less of the posterior, so they fade.
        drawn = np.nan_to_num(relative) * min(ess, 2 * len(ends)) / len(draws)
        # The variance comes from where the weights are large, so those places count for more.
        walked = np.exp(visited.log_likelihood - level).clip(1, 20)
        walked *= len(ends) / walked.sum()
        self._x = np.r_[self._x, draws.x, visited.x]
        self._weights = np.r_[self._weights / 2, drawn, walked]
        order = _interleaved(work.rng, len(self._x))
        x, weights = self._x[order], self._weights[order]
        most = MOST_COMPONENTS[min(self._turn, len(MOST_COMPONENTS) - 1)]
        self._core = fit_atlas(work.rng, charts(work.space), x, weights, weights.sum() + ess, most)
        self._patch(Points.join([ends, draws[np.argsort(-log_weights)[:PATCHES]]]), level)
        self._turn += 1
        return float(efficiency)

    def _patch(self, points: Points, level: float) -> None:
        """Adds Laplace components where weights are still heavy: one scout may stand for a mode."""
        work, points = self.work, points[points.log_likelihood > -np.inf]
        excess = Path(work.problem, self.atlas).rebased(points).log_likelihood - level
        heavy = np.argsort(-excess)[: min(PATCHES, np.sum(excess > np.log(PATCH_WEIGHT)))]
        if len(x := points.x[heavy]):
            patches = around_modes(work.space, x, 2 * work.covariances(x), np.zeros(len(x)))
            self._core = self._core.blend(patches, PATCH_SHARE)

    def _walk(self, points: Points) -> tuple[Points, Points]:
        atlas = self.atlas
        points = Path(self.work.problem, atlas).rebased(points)
        return roam(self.work, atlas, atlas, points, 1.0, LOCAL_MOVES)


def _interleaved(rng: np.random.Generator, count: int) -> Indices:
    """An order whose halves are alike, yet keeps a walker's repeated points in one of them."""
    blocks = np.arange(count) // 60
    return np.argsort(rng.random(blocks[-1] + 1)[blocks], kind="stable")
