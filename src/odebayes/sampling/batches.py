"""Chains in batches that advance as independent tasks."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.sampling.kernel import Block, Sampler, advance
from odebayes.sampling.target import Tally, Target
from odebayes.tasks import Runner, TaskFailure, generator

TASK_MICROSECONDS = 15e6
MOST_TASK_DRAWS = 5000
ATTEMPTS = 3
CHEAP_MICROSECONDS = 100


@dataclass(frozen=True, eq=False)
class Trace:
    """Draws as (chain, draw, ...)."""

    x: Floats
    log_likelihood: Floats
    log_prior: Floats
    trajectories: Floats | None

    def __len__(self) -> int:
        return self.x.shape[1]

    def __getitem__(self, draws: slice) -> "Trace":
        arrays: Any = [a if a is None else a[:, draws] for a in self.arrays()]
        return Trace(*arrays)

    def arrays(self) -> list[Floats | None]:
        return [getattr(self, entry.name) for entry in fields(Trace)]

    @staticmethod
    def join(parts: "list[Trace] | list[Block]", axis: int) -> "Trace":
        groups = [[getattr(part, entry.name) for part in parts] for entry in fields(Trace)]
        arrays: Any = [None if g[0] is None else np.concatenate(g, axis=axis) for g in groups]
        return Trace(*arrays)


@dataclass(frozen=True, eq=False)
class Leg:
    sampler: Sampler
    draws: int
    thin: int
    stream: tuple[int, ...]


def run_leg(target: Target, leg: Leg) -> Block:
    return advance(generator(*leg.stream), target, leg.sampler, leg.draws, leg.thin)


@dataclass(eq=False)
class Batches:
    """A run in progress: its samplers, and the work that they have done."""

    target: Target
    runner: Runner
    seed: int
    samplers: list[Sampler] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    steps: int = 0
    streams: int = 0
    # Of the progress bar: the last effective sample size, and the one that is needed.
    standing: tuple[float, float] | None = None
    heading: str = ""

    @property
    def width(self) -> int:
        """The most solves that one step takes."""
        return sum(len(sampler.points) for sampler in self.samplers)

    def split(self, chains: int) -> list[Indices]:
        """The chains of each task. Where solves are cheap, a step costs the same for many."""
        cheap = self.target.problem.cost < CHEAP_MICROSECONDS
        return np.array_split(
            np.arange(chains), max(1, chains // 32) if cheap else max(2, chains // 8)
        )

    def show_progress(self) -> None:
        if self.standing:
            ess, aim = self.standing
            state = f"effective sample size {ess:,.0f}" if ess else "warming up"
            note = f"{self.heading}{state}, {self.tally.solves:,.0f} solves"
            self.runner.progress(min(ess, 0.99 * aim), aim, note)

    def stream(self) -> tuple[int, ...]:
        """The path of a random stream that has not been used."""
        self.streams += 1
        return self.seed, 1, self.streams

    def compute(self, task: Any, items: list[Any]) -> list[Any]:
        """Runs the tasks and counts their work. Each item has a `stream` and each result a `tally`.

        A task that kills its worker, as a solver may at an absurd point, gets other numbers.
        """
        results: list[Any] = [TaskFailure("")] * len(items)
        for attempt in range(ATTEMPTS):
            waiting = [i for i, result in enumerate(results) if isinstance(result, TaskFailure)]
            tries = [replace(items[i], stream=(*items[i].stream, attempt)) for i in waiting]
            done = self.runner.map(task, self.target, tries, label="blocks")
            for i, result in zip(waiting, done, strict=True):
                results[i] = result
            if not (failures := [r for r in results if isinstance(r, TaskFailure)]):
                self.tally = sum((result.tally for result in results), self.tally)
                return results
        raise _crashed(failures[0])

    def run(self, task: Any, shared: Any, items: list[Any]) -> list[Any]:
        """Runs tasks that solve nothing."""
        results = self.runner.map(task, shared, items, label="blocks")
        if failure := next((r for r in results if isinstance(r, TaskFailure)), None):
            raise _crashed(failure)
        return results

    def longest_leg(self, thin: int) -> int:
        """The draws that keep a task short enough to be a point to resume from."""
        microseconds = len(self.samplers[0].points) * thin * self.target.problem.cost
        return int(np.clip(TASK_MICROSECONDS / microseconds, 1, MOST_TASK_DRAWS))

    def advance(self, draws: int, thin: int = 1) -> Trace:
        parts, longest = [], self.longest_leg(thin)
        for done in range(0, draws, longest):
            count = min(longest, draws - done)
            legs = [Leg(sampler, count, thin, self.stream()) for sampler in self.samplers]
            blocks = self.compute(run_leg, legs)
            self.samplers = [block.sampler for block in blocks]
            parts.append(Trace.join(blocks, axis=0))
            self.show_progress()
        self.steps += draws * thin
        return Trace.join(parts, axis=1)


def _crashed(failure: TaskFailure) -> OdeBayesError:
    return OdeBayesError(f"Sampling crashed its worker again and again: {failure.reason}")
