"""Independent chains at any temperature of a path, which run on until they are precise enough."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.kernel import Sampler
from odebayes.sampling.named import named_sampler
from odebayes.sampling.target import Points
from odebayes.selection.annealing import Level, cycle_for, guided
from odebayes.selection.atlas import Atlas
from odebayes.selection.moves import Roam
from odebayes.selection.quadrature import Moments
from odebayes.selection.weights import mean_variance, resample
from odebayes.selection.work import Work

# Chains and first steps. The samplers that go by a name need time to tune themselves.
ROAMING, NAMED = (96, 24), (32, 320)
LEAST_EFFECTIVE_PER_CHAIN = 4


@dataclass(eq=False)
class Rung:
    """`history` is the log likelihood as (chain, step). At temperature 0 there is no sampler."""

    sampler: Sampler | None
    history: Floats
    visited: list[Points] = field(default_factory=list)

    @property
    def warm_up(self) -> int:
        return self.history.shape[1] // 4 if self.sampler else 0

    @property
    def values(self) -> Floats:
        return self.history[:, self.warm_up :]

    @property
    def mixed(self) -> bool:
        return self.sampler is None or mixed(self.values)


def mixed(values: Floats) -> bool:
    """Whether each chain, a row, has forgotten its start several times over."""
    between = values.mean(axis=1).var()
    return bool(between * LEAST_EFFECTIVE_PER_CHAIN <= values.var() or np.ptp(values) < 1e-6)


class Ladder:
    """Rungs start from the nearest of the annealed `levels`. `keep` saves the visited points."""

    def __init__(
        self, work: Work, reference: Atlas, known: Atlas, levels: list[Level], keep: bool = False
    ) -> None:
        self.work, self.reference, self.levels, self.keep = work, reference, levels, keep
        self.known = known
        self.rungs: dict[float, Rung] = {}
        self.waypoints = np.array([level.temperature for level in levels])
        self._chains, self._steps = ROAMING if work.options.sampler == "auto" else NAMED

    def visit(self, temperatures: Iterable[float]) -> list[Rung]:
        """The rungs at `temperatures`, which are sampled if they are new."""
        temperatures = list(temperatures)
        new = {t: self._start(t) for t in dict.fromkeys(temperatures) if t not in self.rungs}
        self.rungs |= new
        self._run(dict.fromkeys(new.values(), self._steps))
        return [self.rungs[t] for t in temperatures]

    def moments(self, temperatures: Floats) -> Moments:
        samples = [rung.values for rung in self.visit(temperatures)]
        rows = [(v.mean(), v.var(), mean_variance(v) ** 0.5) for v in samples]
        return Moments(*np.array(rows).T)

    def double(self, rungs: list[Rung], reserve: int = 0) -> bool:
        """Runs `rungs` as long again, in order, while the budget lasts. Whether any ran."""
        costs = [
            rung.history.shape[1] * (len(rung.sampler.points) if rung.sampler else self._chains)
            for rung in rungs
        ]
        affordable = rungs[: np.sum(np.cumsum(costs) <= self.work.left - reserve)]
        self._run({rung: rung.history.shape[1] for rung in affordable})
        return bool(affordable)

    def _start(self, temperature: float) -> Rung:
        history = np.empty((self._chains, 0))
        if temperature == 0:
            return Rung(None, history)
        index = int(self.waypoints.searchsorted(temperature, side="right")) - 1
        below, above = self.levels[index], self.levels[min(index + 1, len(self.levels) - 1)]
        log_weights = (temperature - below.temperature) * below.points.log_likelihood
        points = below.points[resample(self.work.rng, log_weights, self._chains)]
        beta, name = np.full(self._chains, temperature), self.work.options.sampler
        if name == "auto":
            # The nearer level on a log scale; the first one has no mixtures to move in.
            near = index > 0 and temperature**2 < below.temperature * above.temperature
            level = below if near else above
            atlas = guided(self.work, self.reference, self.known, level.atlas, temperature)
            kernel = Roam(atlas, cycle_for(self.work))
            return Rung(Sampler(kernel, points, beta), history)
        covariance = np.tile(np.atleast_2d(np.cov(below.points.x.T)), (self._chains, 1, 1))
        return Rung(named_sampler(name, points, beta, covariance, below.points), history)

    def _run(self, wanted: dict[Rung, int]) -> None:
        for rung in [rung for rung in wanted if rung.sampler is None]:
            draws = self.work.draw(self.reference, self._chains * wanted.pop(rung))
            rung.history = np.c_[rung.history, draws.log_likelihood.reshape(self._chains, -1)]
        while wanted:
            samplers = [rung.sampler for rung in wanted if rung.sampler]
            longest = self.work.longest_run(len(samplers[0].points))
            steps = [min(count, longest) for count in wanted.values()]
            runs = self.work.advance(self.reference, samplers, steps, self.keep)
            for rung, run in zip(wanted, runs, strict=True):
                rung.sampler, rung.history = run.sampler, np.c_[rung.history, run.log_likelihood]
                rung.visited += [run.visited] if run.visited else []
            wanted = {rung: count - longest for rung, count in wanted.items() if count > longest}
