"""The search for mass by tempering, for many cheap problems as one array.

It is `anneal` in haste, but with moves that need no atlas: fitting one to each population at every
level would cost more than the likelihoods do.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.coordinates import Coordinates, charts, prior_deviations
from odebayes.sampling.proposals import Charted, Nudge
from odebayes.sampling.target import Chains, Points, Tally
from odebayes.sampling.weights import cooled
from odebayes.selection.annealing import HASTY_OVERLAP, WING_TEMPERATURE
from odebayes.selection.swarm_moves import Clusters, Differences
from odebayes.selection.work import Scouts, population_for
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.stacks import Stack

MOST_LEVELS = 50
# Of each level. None is a long step in one parameter.
MOVES = (Clusters, None, Differences, Clusters, Differences, Differences)


@np.errstate(all="ignore")
def scout(stack: "Stack", seeds: Sequence[int]) -> list[Scouts | None]:
    """For each problem; None if its population did not reach the posterior."""
    space, everyone = stack.space, np.arange(len(seeds))
    count, rngs = population_for(len(space)) // 2, [generator(seed, 3) for seed in seeds]
    tallies = [Tally() for _ in seeds]
    drawn = space.prior_quantile(_Streams(rngs).random((len(seeds) * 2 * count, len(space))))
    points = _Targets(stack, everyone.repeat(2 * count), tallies).evaluate(drawn)
    pools = [points[rows] for rows in np.arange(len(points)).reshape(len(seeds), -1)]
    pools = [pool[pool.log_likelihood > -np.inf] for pool in pools]
    temperatures, warm = np.zeros(len(seeds)), dict[int, Floats]()
    systems = cycle(charts(space))
    going = everyone[[len(pool) >= count / 4 for pool in pools]]
    for _ in range(MOST_LEVELS):
        if not (going := going[temperatures[going] < 1]).size:
            break
        starts = []
        for i in going:
            temperatures[i], _, start = cooled(
                rngs[i], pools[i], temperatures[i], HASTY_OVERLAP, count
            )
            starts.append(start)
        targets: Any = _Targets(stack, going.repeat(count), tallies)
        chains = Chains(targets, Points.join(starts), temperatures[going].repeat(count), Tally())
        visited = _roam(_Streams([rngs[i] for i in going]), chains, count, systems)
        for place, i in enumerate(going):
            pools[i] = Points.join([seen[place * count : (place + 1) * count] for seen in visited])
            if temperatures[i] < WING_TEMPERATURE:
                warm[i] = pools[i].x
    return [
        Scouts(pools[i], warm.get(i), tallies[i]) if temperatures[i] == 1 else None
        for i in range(len(seeds))
    ]


def _roam(rng: Any, chains: Chains, count: int, systems: Iterator[Coordinates]) -> list[Points]:
    """Where the points are after every third move."""
    space, x, visited = chains.target.problem.space, chains.points.x, []
    for number, move in enumerate(MOVES, 1):
        proposal = Charted(move(count), next(systems)) if move else Nudge(prior_deviations(space))
        # A whole difference leads from one mode to another, and short ones suit a bent ridge.
        step = np.minimum(10 ** (0.3 - 1.5 * rng.random(len(x))), 1)
        chains.propose(rng, *proposal(rng, x, step))
        if number % 3 == 0:
            visited.append(chains.points[np.arange(len(x))])
    return visited


@dataclass(frozen=True, eq=False)
class _Targets:
    """In the place of a `Target`, with a row for each of `owners`. It charges their `tallies`."""

    problem: "Stack"
    owners: Indices
    tallies: Sequence[Tally]

    def evaluate(self, x: Floats, _: Tally | None = None) -> Points:
        log_prior = self.problem.space.log_prior(x)
        owners = self.owners[inside := np.isfinite(log_prior)]
        values, failed = self.problem.log_likelihood(x[inside], owners)
        counts = (np.bincount(at, minlength=len(self.tallies)) for at in (owners, owners[failed]))
        for tally, solves, failures in zip(self.tallies, *counts, strict=True):
            tally.solves += int(solves)
            tally.failures += int(failures)
        log_likelihood = np.full(len(x), -np.inf)
        log_likelihood[inside] = np.where(np.isfinite(values), values, -np.inf)
        return Points(x, x[:, :0], log_likelihood, np.where(inside, log_prior, -np.inf))


class _Streams:
    """In the place of a generator. Each problem's equal part of the rows is from its own stream."""

    def __init__(self, rngs: Sequence[np.random.Generator]) -> None:
        self._rngs = rngs

    def __getattr__(self, name: str) -> Callable[..., Floats]:
        def draw(*arguments: Any, size: Any = None) -> Floats:
            *leading, size = arguments if size is None else (*arguments, size)
            rows, *others = size if isinstance(size, tuple) else (size,)
            shape = (rows // len(self._rngs), *others)
            return np.concatenate([getattr(rng, name)(*leading, size=shape) for rng in self._rngs])

        return draw
