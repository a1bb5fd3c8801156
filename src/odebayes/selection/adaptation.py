"""Learns an atlas of the posterior, with walkers that look for what the atlas leaves out."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.target import Points
from odebayes.sampling.weights import effective_count, log_mean
from odebayes.selection.annealing import WING_TEMPERATURE, Stalled, anneal
from odebayes.selection.atlas import Atlas, around_modes, fit_atlas
from odebayes.selection.work import Weighted, Work

MOST_SCOUTED = 30  # With more parameters, tempering from the prior takes too many levels.
MOST_COMPONENTS = (7, 12, 20, 32)
LOCAL_MOVES = ("stride", "nudge", "walk", "stride", "walk", "leap")
WINGS_SHARE, OPTIMA_SHARE = 0.12, 0.04
PATCHES, PATCH_SHARE, PATCH_WEIGHT = 6, 0.12, 8


@dataclass(frozen=True, eq=False)
class Visit:
    """Where the walkers have been, one after another, and the atlas's log weights there."""

    points: Points
    log_weights: Floats


class Explorer:
    """Weights cannot show mass where nothing is drawn, and optimisers pass over broad, low regions.

    So besides the `walkers` from around the optima, some come from the prior by tempering. All
    follow the posterior by Markov moves alone. They are never resampled, so one that finds a
    place which the atlas neglects stays until the atlas covers it.
    """

    def __init__(self, work: Work, known: Atlas | None = None) -> None:
        self.work = work
        self.rounds = 0
        optima, count = Points.join([work.seeds.points, work.passed_over]), work.population // 8
        self.walkers = optima[np.arange(max(count, len(optima))) % len(optima)]
        self._core = work.around_optima if known is None else known.blend(work.around_optima, 0.2)
        self._wings: Atlas | None = None
        self._before = np.empty((0, work.size)), np.empty(0)
        self.scouted = False
        if work.size <= MOST_SCOUTED:
            with suppress(Stalled):
                points, atlas, self._wings = _scouted(work, optima)
                scouts = points[work.rng.permutation(len(points))[:count]]
                self.walkers, self.scouted = Points.join([self.walkers, scouts]), True
                work.optimum_confirmed = _as_high(points, optima)
                self._core = atlas.blend(self._core, 0.5)

    @property
    def atlas(self) -> Atlas:
        """With some of its draws from a flatter posterior, which tames the weights' tail."""
        return self._core.blend(self._wings, WINGS_SHARE) if self._wings else self._core

    def walk(self, draws: Weighted) -> Visit:
        """After the first round, `draws` of the atlas serve as independent proposals, for free."""
        work, atlas, count = self.work, self.atlas, len(self.walkers)
        pool = Weighted.join([Weighted(self.walkers, atlas.log_weights(self.walkers)), draws])
        held, offers = np.arange(count), np.arange(count, len(pool) - len(pool) % count)
        for offered in offers.reshape(-1, count) if self.rounds else ():
            gain = pool.log_weights[offered] - pool.log_weights[held]
            held = np.where(gain > -work.rng.standard_exponential(count), offered, held)
        # Only long walks get far along a ridge, and the longer the more parameters there are.
        moves = LOCAL_MOVES * (2 + work.size // 4)
        self.walkers, visited = work.roam(atlas, pool.points[held], 1.0, moves)
        self.rounds += 1
        visited = visited[2::3]
        return Visit(visited, atlas.log_weights(visited))

    def refit(self, draws: Weighted, visit: Visit) -> None:
        work, count = self.work, len(visit.points) / 3
        level, relative = log_mean(draws.log_weights)
        ess = effective_count(draws.log_weights)
        drawn = np.nan_to_num(relative) * min(ess, 2 * count) / len(draws)
        # The variance comes from where the weights are large, so those places count for more.
        walked = np.exp(visit.log_weights - max(level, np.median(visit.log_weights))).clip(1, 5)
        walked *= count / walked.sum()
        x, weights = np.r_[draws.points.x, visit.points.x], np.r_[drawn, walked]
        # The round before knew less of the posterior, so it counts for half.
        (older, faded), self._before = self._before, (x, weights / 2)
        order = _interleaved(work.rng, len(older) + len(x))
        x, weights = np.r_[older, x][order], np.r_[faded, weights][order]
        most = MOST_COMPONENTS[min(self.rounds, len(MOST_COMPONENTS)) - 1]
        fitted = fit_atlas(work.rng, work.space, x, weights, weights.sum() + ess, most)
        self._core = fitted.blend(work.around_optima, OPTIMA_SHARE)
        heaviest = draws.points[np.argsort(-draws.log_weights)[:PATCHES]]
        self._patch(Points.join([self.walkers, heaviest]), level)

    def _patch(self, points: Points, level: float) -> None:
        """Adds Laplace components where weights stay heavy: one walker may stand for a mode."""
        work, excess = self.work, self.atlas.log_weights(points) - level
        heavy = np.argsort(-excess)[: min(PATCHES, np.sum(excess > np.log(PATCH_WEIGHT)))]
        if len(x := points.x[heavy]):
            patches = around_modes(work.space, x, 2 * work.covariances(x), np.zeros(len(x)))
            self._core = self._core.blend(patches, PATCH_SHARE)


def _scouted(work: Work, optima: Points) -> tuple[Points, Atlas, Atlas | None]:
    """A population that has come from the prior, its atlas, and that of a flatter posterior."""

    def fitted(x: Floats, most: int) -> Atlas:
        return fit_atlas(work.rng, work.space, x, np.ones(len(x)), len(x) / 8, most)

    if (scouts := work.scouts) and _as_high(scouts.points, optima):
        wings = None if scouts.warm is None else fitted(scouts.warm, 1)
        return scouts.points, fitted(scouts.points.x, 4), wings
    *warmer, last = anneal(work, None, reserve=3 * work.left // 4)
    wide = [level.atlas for level in warmer[1:] if level.temperature < WING_TEMPERATURE]
    return last.points, last.atlas, wide[-1] if wide else None


def _as_high(points: Points, optima: Points) -> bool:
    return abs(optima.log_likelihood.max() - points.log_likelihood.max()) < points.x.shape[1]


def _interleaved(rng: np.random.Generator, count: int) -> Indices:
    """An order whose halves are alike, yet keeps a walker's repeated points in one of them."""
    blocks = np.arange(count) // 60
    return np.argsort(rng.random(blocks[-1] + 1)[blocks], kind="stable")
