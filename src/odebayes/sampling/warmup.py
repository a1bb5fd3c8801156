"""The rounds in which `auto` learns. The draws that it reports all come from one fixed kernel."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.auto import Auto
from odebayes.sampling.batches import CHEAP_MICROSECONDS, Batches, Trace
from odebayes.sampling.clustering import MOST_DRAWS
from odebayes.sampling.density import Density
from odebayes.sampling.design import Lessons, core_parameters, design
from odebayes.sampling.diagnostics import LEAST_DRAWS, effective_size, gelman_rubin
from odebayes.sampling.emulation import Solved
from odebayes.sampling.kernel import Sampler
from odebayes.sampling.seeds import Seeds
from odebayes.sampling.survey import Expedition, Survey, affordable_particles, survey
from odebayes.sampling.target import Points
from odebayes.sampling.tuning import first_kernel, frozen_kernel

LEAST_CHAINS = 16
WORTH_EMULATING_MICROSECONDS = 8e6
OVERHEAD_MICROSECONDS = 60  # Of a proposal, beside its solve.
MOST_SOLVED = 40_000
MOST_SOLVED_NUMBERS = 4e7


@dataclass(eq=False)
class Warmup:
    """Each round designs moves from the draws so far, tunes their steps, and runs them frozen."""

    batches: Batches
    seeds: Seeds
    beta: float
    chains: int
    traces: list[Trace] = field(default_factory=list)
    solved: list[tuple[Floats, Floats]] = field(default_factory=list)
    survey: Survey | None = None
    rounds: int = 0
    growth: int = 0

    def round(self, solves_to_go: float, allowance: float) -> Trace:
        """The draws of a new frozen kernel, after at most about `allowance` solves.

        `solves_to_go` is what the last one would still need, and tells whether to emulate.
        """
        batches, problem = self.batches, self.batches.target.problem
        core = core_parameters(batches.target)
        self.rounds += 1
        microseconds = solves_to_go * (problem.cost + OVERHEAD_MICROSECONDS)
        slow = problem.cost >= CHEAP_MICROSECONDS or microseconds > WORTH_EMULATING_MICROSECONDS
        recording = (
            not isinstance(problem, Density)
            and len(core) > 2
            and self._capacity() > 100 * len(core)
            and (slow or bool(self.solved))
        )
        if recording and not self.solved:
            # Emulators gain more from being retrained than from long rounds.
            self.growth = min(self.growth, 2)
        length = (60 + 4 * len(core)) * 1.6**self.growth
        self.growth += 1
        particles = affordable_particles(batches.target, allowance * 1.5)
        if self.rounds > 2 and self.survey is None and particles:
            expedition = Expedition(particles, self.beta, batches.stream())
            (self.survey,) = batches.compute(survey, [expedition])
        plan = design(batches, self._lessons(), self._examples() if recording else None)
        earlier = self._kernels()[0] if batches.samplers else None
        count = len(plan.points)
        batches.samplers = [
            Sampler(
                first_kernel(plan, len(rows), earlier, recording),
                plan.points[rows],
                np.full(len(rows), self.beta),
            )
            for rows in batches.split(count)
        ]
        steps = int(max(2 * LEAST_DRAWS, min(length, allowance / count)))
        trial = self._advance(min(steps // 2, 400))
        kernel = frozen_kernel(self._kernels(), trial.x.std(axis=(0, 1)) + 1e-100, core)
        batches.samplers = [replace(sampler, kernel=kernel) for sampler in batches.samplers]
        trace = self._advance(steps - len(trial))
        for kernel in self._kernels():
            kernel.solved = None
        self.traces = [*self.traces[-2:], trial[len(trial) // 2 :], trace]
        return trace

    @property
    def is_young(self) -> bool:
        """The first round has no draws to learn from, and the second only those of slow walks."""
        return self.rounds < (3 if self.solved else 2)

    def remember(self, trace: Trace) -> None:
        """Takes the last round's draws, which may have gone on since it ended."""
        self.traces[-1] = trace

    def _lessons(self) -> Lessons:
        stream = self.batches.stream()
        if not self.traces:
            count = max(self.chains, LEAST_CHAINS, len(self.seeds.points))
            points = self.seeds.points[np.arange(count) % len(self.seeds.points)]
            return Lessons(self.seeds, points, self.beta, stream)
        last = self.traces[-1]
        points = Points.join([sampler.points for sampler in self.batches.samplers])
        levels = (last.log_prior + self.beta * last.log_likelihood).mean(axis=1)
        if have_met(last):
            points, levels = points[: self.chains], levels[: self.chains]
        stride = 1 + sum(trace.log_prior.size for trace in self.traces) // MOST_DRAWS
        draws = np.vstack(
            [np.concatenate(trace.x[:, ::stride].swapaxes(0, 1)) for trace in self.traces]
        )
        core = core_parameters(self.batches.target)
        centred = (last.x - last.x.mean(axis=1, keepdims=True))[..., core]
        ess = float(np.median(effective_size(centred)))
        surveyed = None
        if self.survey and self.survey.x is not None:
            # Half at each end, since a fit is judged by predicting the later draws.
            early, late = np.array_split(self.survey.x, 2)
            draws = np.vstack([early, draws[:: 1 + len(draws) // len(self.survey.x)], late])
            ess, surveyed = ess + len(early), self.survey.mixture
        return Lessons(self.seeds, points, self.beta, stream, draws, ess, levels, surveyed)

    def _examples(self) -> Solved | None:
        """The latest solved points, if there are enough to learn from."""
        if sum(len(x) for x, _ in self.solved) <= 20 * len(core_parameters(self.batches.target)):
            return None
        x, states = (
            np.vstack(part)[-self._capacity() :] for part in zip(*self.solved, strict=True)
        )
        self.solved = [(x, states)]
        return Solved(x, states)

    def _advance(self, steps: int) -> Trace:
        """Takes the solved points out of the kernels leg by leg, so that they are saved once."""
        parts, longest = [], self.batches.longest_leg(1)
        for done in range(0, steps, longest):
            parts.append(self.batches.advance(min(longest, steps - done)))
            for kernel in self._kernels():
                if kernel.solved:
                    self.solved += kernel.solved
                    kernel.solved = []
        return Trace.join(parts, axis=1)

    def _kernels(self) -> list[Auto]:
        return cast(list[Auto], [sampler.kernel for sampler in self.batches.samplers])

    def _capacity(self) -> int:
        problem = self.batches.target.problem
        numbers = self.seeds.points.states.shape[1] + len(problem.observed)
        return int(min(MOST_SOLVED, MOST_SOLVED_NUMBERS / numbers))


def have_met(trace: Trace) -> bool:
    """Whether the chains have forgotten where they started, so that fewer will do."""
    return bool(np.all(gelman_rubin(trace.x) < 1.3))
