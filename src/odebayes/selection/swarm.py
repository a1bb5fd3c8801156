"""The search for mass by tempering, for many cheap problems as one array.

Fitting a mixture at every level would cost more than the likelihoods do. These populations move
by the differences between their own members, which need no fit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.sampling.coordinates import charts, prior_deviations
from odebayes.sampling.proposals import Charted, Nudge, Proposal
from odebayes.sampling.target import Chains, Points, Tally
from odebayes.selection.annealing import HASTY_OVERLAP, WING_TEMPERATURE, cooled
from odebayes.selection.work import Scouts, population_for
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.stacks import Stack

MOST_LEVELS = 50
MOVES = 6  # Per level. The points after the third and the last go on to the next.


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
        visited = _roam(_Streams([rngs[i] for i in going]), chains, count)
        for place, i in enumerate(going):
            pools[i] = Points.join([seen[place * count : (place + 1) * count] for seen in visited])
            if temperatures[i] < WING_TEMPERATURE:
                warm[i] = pools[i].x
    return [
        Scouts(pools[i], warm.get(i), tallies[i]) if temperatures[i] == 1 else None
        for i in range(len(seeds))
    ]


def _roam(rng: Any, chains: Chains, count: int) -> list[Points]:
    space, x = chains.target.problem.space, chains.points.x
    systems, visited = charts(space), []
    for move in range(MOVES):
        proposal: Proposal
        if move == 1:
            proposal = Nudge(prior_deviations(space))
        else:
            chart = systems[move % len(systems)]
            proposal = Charted(_Differences(count), chart)
        # A whole difference leads from one mode to another, and short ones suit a bent ridge.
        step = np.minimum(10 ** (0.3 - 1.5 * rng.random(len(x))), 1)
        chains.propose(rng, *proposal(rng, x, step))
        if move % 3 == 2:
            visited.append(chains.points[np.arange(len(x))])
    return visited


@dataclass(frozen=True)
class _Differences(Proposal):
    """Along the line between two other points of the same population, each of `count` rows."""

    count: int

    def __call__(self, rng: np.random.Generator, x: Floats, step: Floats) -> tuple[Floats, Floats]:
        first = np.arange(len(x)) // self.count * self.count
        one, other = first + rng.integers(self.count, size=(len(x), 2)).T
        return x + step[:, None] * (x[one] - x[other]), np.zeros(len(x))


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
            *arguments, size = arguments if size is None else (*arguments, size)
            rows, *others = size if isinstance(size, tuple) else (size,)
            shape = (rows // len(self._rngs), *others)
            return np.concatenate(
                [getattr(rng, name)(*arguments, size=shape) for rng in self._rngs]
            )

        return draw
