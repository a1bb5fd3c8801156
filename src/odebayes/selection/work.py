"""Hands out draws and chain steps as seeded tasks, and counts them against the budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.sampling.curvature import local_covariances
from odebayes.sampling.kernel import Sampler, advance
from odebayes.sampling.seeds import Candidates, Seeds, find_seeds
from odebayes.sampling.target import Points, Tally, Target
from odebayes.selection.atlas import Atlas
from odebayes.selection.moves import Path
from odebayes.selection.options import EvidenceOptions
from odebayes.tasks import Runner, TaskFailure, generator

TASK_MICROSECONDS = 100_000
LONGEST_TASK_MICROSECONDS = 30_000_000


@dataclass(frozen=True, eq=False)
class Batch:
    points: Points
    tally: Tally


@dataclass(frozen=True, eq=False)
class Run:
    """The log likelihoods of chains as (chain, step), their x if asked for, and how to go on."""

    log_likelihood: Floats
    visited: Points | None
    sampler: Sampler
    tally: Tally


@dataclass(frozen=True, eq=False)
class Curvature:
    covariances: Floats
    tally: Tally


@np.errstate(all="ignore")
def _draw(problem: Any, item: tuple[Atlas, int, int, int]) -> Batch:
    reference, count, seed, stream = item
    tally, x = Tally(), reference.sample(generator(seed, 1, stream), problem.space, count)
    return Batch(Path(problem, reference).evaluate(x, tally), tally)


@np.errstate(all="ignore")
def _evaluate(problem: Any, x: Floats) -> Batch:
    tally = Tally()
    return Batch(Path(problem).evaluate(x, tally), tally)


@np.errstate(all="ignore")
def _advance(problem: Any, item: tuple[Atlas, Sampler, int, bool, int, int]) -> Run:
    reference, sampler, steps, keep, seed, stream = item
    block = advance(generator(seed, 1, stream), Path(problem, reference), sampler, steps)
    x = np.concatenate(block.x)
    visited = Points(x, x[:, :0], block.log_likelihood.ravel(), block.log_prior.ravel())
    return Run(block.log_likelihood, visited if keep else None, block.sampler, block.tally)


@np.errstate(all="ignore")
def _curvature(problem: Any, x: Floats) -> Curvature:
    target, tally = Target(problem), Tally()
    return Curvature(
        local_covariances(target, target.evaluate(x, tally), np.ones(len(x)), tally), tally
    )


def _find_seeds(problem: Any, candidates: Candidates) -> Seeds:
    return find_seeds(Target(problem), candidates)


class Work:
    """One estimate's problem, options, random streams and expenses."""

    def __init__(
        self, problem: Any, starts: Floats, options: EvidenceOptions, runner: Runner
    ) -> None:
        self.problem, self.space, self.options = problem, problem.space, options
        self.size = len(problem.space.lower)
        self.rng = generator(options.seed, 2)
        self.tally = Tally()
        self._cost = max(getattr(problem, "cost", 1.0), 1.0)
        self.costly = self._cost > 50
        self.budget = options.budget or int(np.clip(1e9 / self._cost, 300_000, 5_000_000))
        self._starts, self._runner, self._streams = starts, runner, 0

    @cached_property
    def seeds(self) -> Seeds:
        """The optima that may hold mass."""
        return self._map(_find_seeds, [Candidates(self._starts, 1.0, (self.options.seed,))])[0]

    @property
    def left(self) -> int:
        return max(0, self.budget - int(self.tally.solves))

    def draw(self, reference: Atlas, count: int) -> Points:
        """Independent draws, whose `log_likelihood` is their log importance weight."""
        items = [(reference, len(rows), *self._stream()) for rows in self.portions(count)]
        return Points.join([batch.points for batch in self._map(_draw, items)])

    def evaluate(self, x: Floats) -> Points:
        items = [x[rows] for rows in self.portions(len(x))]
        return Points.join([batch.points for batch in self._map(_evaluate, items)])

    def covariances(self, x: Floats) -> Floats:
        """Laplace's, at each row of `x`."""
        return self._map(_curvature, [x])[0].covariances

    def advance(
        self, reference: Atlas, samplers: Sequence[Sampler], steps: Sequence[int], keep: bool
    ) -> list[Run]:
        """A task for each sampler. `keep` asks for the visited points."""
        items = [
            (reference, sampler, count, keep, *self._stream())
            for sampler, count in zip(samplers, steps, strict=True)
        ]
        return self._map(_advance, items)

    def portions(self, count: int, steps: int = 1) -> list[Floats]:
        """`range(count)` in parts of a task each, if every row is evaluated `steps` times."""
        rows = np.clip(TASK_MICROSECONDS / self._cost / steps, 64, 4096)
        return np.array_split(np.arange(count), int(np.ceil(count / rows)))

    def longest_run(self, chains: int) -> int:
        """The most steps to ask of one task."""
        return max(12, int(LONGEST_TASK_MICROSECONDS / self._cost / chains))

    def _stream(self) -> tuple[int, int]:
        self._streams += 1
        return self.options.seed, self._streams

    def _map(self, task: Callable[[Any, Any], Any], items: Sequence[Any]) -> list[Any]:
        records = self._runner.map(task, self.problem, items, label="evidence")
        for record in records:
            if isinstance(record, TaskFailure):
                # Leaving its draws out would bias the estimate.
                raise OdeBayesError(
                    f"A part of the evidence could not be computed: {record.reason}. "
                    "Run it again to resume, or narrow the bounds within which the model fails."
                )
            self.tally += record.tally
        return records
