"""The modes of a sample: parts that a valley separates, in a parameter or along some direction."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.batches import Trace
from odebayes.sampling.clustering import fit_mixture
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.diagnostics import effective_size

MOST_MODES = 16
MOST_POINTS = 16_000
MOST_OBLIQUE_PARAMETERS = 30
# A valley is at least this many times lower than the peaks on both sides, beyond what chance does.
DEPTH, OBLIQUE_DEPTH = 1.3, 10.0
LEAST_VISITS = 5
LEVEL_SPREAD = 2.0  # Where the log density varies more than this, it cannot show a shallow valley.


@dataclass(frozen=True, eq=False)
class Modes:
    """`labels` is (chain, draw), heaviest mode first; `errors` are those of the weights."""

    labels: Indices
    errors: Floats
    crossed: bool


@dataclass(frozen=True)
class _Cut:
    """Moves the points of mode `parent` with x @ direction > level to a new mode."""

    parent: int
    direction: Floats
    level: float


def find_modes(trace: Trace, beta: float, ess: Floats) -> Modes:
    """Errors come from the trace's trajectories, if it has any."""
    x, trajectories = trace.x, trace.trajectories
    some = trace[:: 1 + trace.log_prior.size // MOST_POINTS]
    cuts = _find_cuts(some.x, some.log_prior + beta * some.log_likelihood, ess.clip(500))
    labels = _label(x, cuts)
    rank = np.argsort(np.argsort(-np.bincount(labels.ravel()), kind="stable"))
    labels = rank[labels]
    if not cuts:
        return Modes(labels, np.zeros(1), crossed=True)
    followed = labels if trajectories is None else rank[_label(trajectories, cuts)]
    # A chain may well miss a light mode, but it cannot belong in one for good.
    stayed = (np.ptp(followed, axis=1) == 0) & (followed[:, 0] > 0)
    return Modes(labels, weight_errors(followed, len(rank)), crossed=not stayed.any())


def weight_errors(labels: Indices, count: int) -> Floats:
    """Of each of `count` modes' weights; NaN for one that no chain entered or left."""
    errors = np.full(count, np.nan if count > 1 else 0.0)
    for mode in range(count):
        inside = (labels == mode).astype(float)
        if np.ptp(inside, axis=1).any():
            errors[mode] = inside.std() / np.sqrt(effective_size(inside))
    return errors


def _label(x: Floats, cuts: list[_Cut]) -> Indices:
    labels = np.zeros(x.shape[:-1], np.int8)
    for new, cut in enumerate(cuts, 1):
        labels[(labels == cut.parent) & (x @ cut.direction > cut.level)] = new
    return labels


def _find_cuts(x: Floats, heights: Floats, ess: Floats) -> list[_Cut]:
    cuts: list[_Cut] = []
    unexamined = [0]
    while unexamined and len(cuts) + 1 < MOST_MODES:
        mode = unexamined.pop(0)
        inside = _label(x, cuts) == mode
        points, share = x[inside], inside.mean()
        worth = min(share * np.median(ess), len(points))
        found = [
            (*_valley(points[:, i], share * ess[i], DEPTH, looks=len(ess)), axis)
            for i, axis in enumerate(np.eye(len(ess)))
        ]
        if max(depth for depth, *_ in found) < np.log(OBLIQUE_DEPTH):
            found += [(*_valley(points @ d, worth, OBLIQUE_DEPTH), d) for d in _oblique(points)]
        for depth, level, direction in sorted(found, key=lambda entry: -entry[0]):
            if depth <= 0:
                break
            offsets = x @ direction - level
            if depth < np.log(OBLIQUE_DEPTH) and _level_path(offsets[inside], heights[inside]):
                continue
            if _visited(inside & (offsets > 0)) and _visited(inside & (offsets <= 0)):
                cuts.append(_Cut(mode, direction, level))
                unexamined += [mode, len(cuts)]
                break
    return cuts


def _level_path(offsets: Floats, heights: Floats) -> bool:
    """Whether the density is plainly as high at the cut as beside it. The marginals of a ring or
    of a bent ridge have valleys that the posterior does not."""
    near = np.argsort(np.abs(offsets))[: 1 + len(offsets) // 25]
    side = min(heights[offsets > 0].mean(), heights[offsets <= 0].mean())
    return bool(heights[near].mean() > side - 0.2 and heights.std() < LEVEL_SPREAD)


def _visited(inside: Floats) -> bool:
    """One long excursion into a tail is no mode."""
    entries = (inside[:, 1:] & ~inside[:, :-1]).sum()
    return bool(entries >= LEAST_VISITS or inside.mean(axis=1).max() > 0.5)


def _valley(values: Floats, ess: float, depth: float, looks: int = 1) -> tuple[float, float]:
    """By how much the deepest valley exceeds what is asked, in log density, and where it is.

    The density is estimated from the spacing of quantiles, which suits peaks of any width.
    `looks` counts the directions that are searched, since each may show a valley by chance.
    """
    # Repeats, from a chain that stood still, would make peaks.
    ordered, best = np.unique(values), (0.0, 0.0)
    for parts in (6, 12, 24, 64, 200):
        if len(ordered) < 20 * parts:
            break
        grid = ordered[np.linspace(0, len(ordered) - 1, 4 * parts + 1).astype(int)]
        widths = np.log(grid[4:] - grid[:-4])
        peaks = np.maximum(np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1])
        noise = np.sqrt(2 * parts / min(ess, len(ordered)))
        # The widest and the narrowest of many windows lie far apart even on level ground.
        errors = np.sqrt(max(9, 4 * np.log(parts)) + 2 * np.log(looks))
        excess = widths - peaks - np.log(depth) - errors * noise
        if excess[at := excess.argmax()] > best[0]:
            window = ordered[(ordered >= grid[at]) & (ordered <= grid[at + 4])]
            reach = max(1, len(window) // 16)
            gap = (window[reach:] - window[:-reach]).argmax()
            window = window[gap : gap + reach + 1]
            gap = np.diff(window).argmax()
            best = (excess[at], window[gap : gap + 2].mean())
    return best


def _oblique(points: Floats) -> list[Floats]:
    """The directions that best tell apart the components of a mixture fitted to the points."""
    size = points.shape[1]
    if not 1 < size <= MOST_OBLIQUE_PARAMETERS or len(points) < 50 * size:
        return []
    rng, plain = np.random.default_rng(0), Coordinates.plain(size)
    mixture = fit_mixture(rng, plain, rng.permutation(points)[:1500], most=4)
    covariances, means = mixture.factors @ mixture.factors.mT, mixture.means
    return [
        np.linalg.solve(covariances[a] + covariances[b], means[a] - means[b])
        for a, b in combinations(range(len(means)), 2)
    ]
