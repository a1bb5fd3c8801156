"""Hands out draws and chain steps as seeded tasks, and counts them against the budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.sampling.curvature import local_covariances
from odebayes.sampling.kernel import Sampler, advance
from odebayes.sampling.options import SampleOptions
from odebayes.sampling.run import Draws, run
from odebayes.sampling.seeds import Candidates, Seeds, find_seeds
from odebayes.sampling.target import Points, Tally, Target
from odebayes.selection.atlas import Atlas, around_modes
from odebayes.selection.maximum import Peak
from odebayes.selection.moves import Roam, cycle_for
from odebayes.selection.options import METHODS, EvidenceOptions
from odebayes.tasks import Runner, TaskFailure, generator

TASK_MICROSECONDS = 100_000
LONGEST_TASK_MICROSECONDS = 30_000_000


class _Stateless(Target):
    """Keeps no states, which would fill the memory and the run directory."""

    def observe(self, x: Floats, states: Floats, log_prior: Floats | None = None) -> Points:
        return replace(super().observe(x, states, log_prior), states=states[:, :0])


@dataclass(frozen=True, eq=False)
class Weighted:
    """Independent draws from an atlas."""

    points: Points
    log_weights: Floats

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def join(cls, parts: "list[Weighted]") -> "Weighted":
        log_weights = np.concatenate([part.log_weights for part in parts])
        return cls(Points.join([part.points for part in parts]), log_weights)


@dataclass(frozen=True, eq=False)
class Batch:
    draws: Weighted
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


@dataclass(frozen=True, eq=False)
class Scouts:
    """A population that has already come from the prior to the posterior.

    `warm` is where it was under a flatter posterior.
    """

    points: Points
    warm: Floats | None
    tally: Tally


def population_for(size: int) -> int:
    return min(150 + 80 * size, 3000)


@np.errstate(all="ignore")
def _draw(problem: Any, item: tuple[Atlas, int, int, int]) -> Batch:
    atlas, count, seed, stream = item
    tally, x = Tally(), atlas.sample(generator(seed, 1, stream), problem.space, count)
    points = _Stateless(problem).evaluate(x, tally)
    return Batch(Weighted(points, atlas.log_weights(points)), tally)


@np.errstate(all="ignore")
def _evaluate(problem: Any, x: Floats) -> Batch:
    points = _Stateless(problem).evaluate(x, tally := Tally())
    return Batch(Weighted(points, points.log_likelihood), tally)


@np.errstate(all="ignore")
def _advance(problem: Any, item: tuple[Sampler, int, bool, int, int]) -> Run:
    sampler, steps, keep, seed, stream = item
    block = advance(generator(seed, 1, stream), _Stateless(problem), sampler, steps)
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
    seeds = find_seeds(Target(problem), candidates)
    return replace(seeds, points=replace(seeds.points, states=seeds.points.states[:, :0]))


class Work:
    """One estimate's problem, options, random streams and expenses."""

    def __init__(
        self,
        problem: Any,
        starts: Floats,
        options: EvidenceOptions,
        runner: Runner,
        scouts: Scouts | None = None,
    ) -> None:
        self.problem, self.space, self.options = problem, problem.space, options
        self.size = len(problem.space.lower)
        self.rng = generator(options.seed, 2)
        self.scouts = scouts
        self.tally = Tally() + scouts.tally if scouts else Tally()
        #: Whether tempering from the prior has got about as high as the fit did.
        self.optimum_confirmed = False
        #: The draw with the highest likelihood so far.
        self.highest: Peak | None = None
        #: What the progress line says is going on.
        self.phase = METHODS[options.method]
        self._cost = max(getattr(problem, "cost", 1.0), 1.0)
        self.costly = self._cost > 50
        self.budget = options.budget or int(np.clip(1e9 / self._cost, 600_000, 5_000_000))
        self.population = population_for(self.size)
        self._starts, self._runner, self._streams = starts, runner, 0

    @cached_property
    def seeds(self) -> Seeds:
        """The optima that may hold mass."""
        return self._map(_find_seeds, [Candidates(self._starts, 1.0, (self.options.seed,))])[0]

    @cached_property
    def passed_over(self) -> Points:
        """The best start, if it is higher than every seed: Laplace masses can be far off."""
        best = self.evaluate(self._starts[:1])
        return best[best.log_density(1.0) > self.seeds.points.log_density(1.0).max() + 1e-3]

    @cached_property
    def around_optima(self) -> Atlas:
        seeds = self.seeds
        return around_modes(self.space, seeds.points.x, seeds.covariances, seeds.log_masses)

    @property
    def left(self) -> int:
        return max(0, self.budget - int(self.tally.solves))

    def draw(self, atlas: Atlas, count: int) -> Weighted:
        items = [(atlas, len(rows), *self._stream()) for rows in self._portions(count)]
        draws = Weighted.join([batch.draws for batch in self._map(_draw, items)])
        best = draws.points.log_likelihood.argmax()
        if not self.highest or draws.points.log_likelihood[best] >= self.highest.log_likelihood:
            self.highest = Peak(draws.points.x[best], draws.points.log_likelihood[best])
        return draws

    def evaluate(self, x: Floats) -> Points:
        items = [x[rows] for rows in self._portions(len(x))]
        return Points.join([batch.draws.points for batch in self._map(_evaluate, items)])

    def covariances(self, x: Floats) -> Floats:
        """Laplace's, at each row of `x`."""
        return self._map(_curvature, [x])[0].covariances

    def advance(self, samplers: Sequence[Sampler], steps: Sequence[int], keep: bool) -> list[Run]:
        """A task for each sampler. `keep` asks for the visited points."""
        items = [
            (sampler, count, keep, *self._stream())
            for sampler, count in zip(samplers, steps, strict=True)
        ]
        return self._map(_advance, items)

    def roam(
        self, atlas: Atlas, points: Points, temperature: float, cycle: tuple[str, ...] = ()
    ) -> tuple[Points, Points]:
        """One cycle of moves: where the points end, and all that they visit, point after point."""
        kernel = Roam(atlas, cycle or cycle_for(self.size))
        samplers = [
            Sampler(kernel, points[rows], np.full(len(rows), temperature))
            for rows in self._portions(len(points), len(kernel.cycle))
        ]
        runs = self.advance(samplers, [len(kernel.cycle)] * len(samplers), keep=True)
        visited = [run.visited for run in runs if run.visited]
        return Points.join([run.sampler.points for run in runs]), Points.join(visited)

    def sample(self, starts: Floats, ess: float, budget: int) -> Draws:
        """A run of the posterior sampler, from the optima and from `starts`."""
        seed = int(self.rng.integers(2**31))
        options = SampleOptions(self.options.sampler, seed, ess=ess, budget=max(budget, 1))
        draws = run(Target(self.problem), options, np.r_[self._starts, starts], self._runner)
        self.tally += Tally(draws.solves, round(draws.failed_share * draws.solves))
        return draws

    def _portions(self, count: int, steps: int = 1) -> list[Floats]:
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
        spent = self.tally.solves
        note = f"{self.problem.name}, {self.phase}: {spent:,.0f} of at most {self.budget:,} solves"
        self._runner.progress(spent, self.budget, note)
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
