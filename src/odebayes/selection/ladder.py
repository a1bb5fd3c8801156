"""Independent chains at any temperature, which run on until they are precise enough."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.sampling.coordinates import Coordinates
from odebayes.sampling.copula import Copula, Vine
from odebayes.sampling.kernel import Kernel, Sampler
from odebayes.sampling.metropolis import TUNING_STEPS, Metropolis
from odebayes.sampling.named import named_sampler
from odebayes.sampling.weights import mean_variance, mixed, resample
from odebayes.selection.annealing import Level, guided
from odebayes.selection.atlas import PRIOR, Atlas
from odebayes.selection.moves import Roam, cycle_for
from odebayes.selection.quadrature import Moments
from odebayes.selection.work import Work

ROAMING_STEPS = 24
PILOT_POINTS = 500
LEAST_CHAINS, MOST_CHAINS = 64, 512
# Random walks need longer chains, and so get fewer.
WALK_STEPS, WALK_CHAINS = 100, 32


@dataclass(eq=False)
class Rung:
    """`history` is the log likelihood as (chain, step). At temperature 0 there is no sampler."""

    sampler: Sampler | None
    history: Floats
    warm: bool = False

    def restart(self) -> None:
        """Forgets the draws so far, which then serve as the warm-up."""
        self.history, self.warm = self.history[:, :0], True

    @property
    def values(self) -> Floats:
        return self.history[:, 0 if self.warm else self.history.shape[1] // 4 :]

    @property
    def mixed(self) -> bool:
        return self.sampler is None or mixed(self.values)


class Ladder:
    """Rungs start from the nearest of the annealed `levels`."""

    def __init__(self, work: Work, known: Atlas, levels: list[Level]) -> None:
        self.work, self.known, self.levels = work, known, levels
        self.rungs: dict[float, Rung] = {}
        self.waypoints = np.array([level.temperature for level in levels])
        self._name, self._chains, self._steps = work.options.sampler, WALK_CHAINS, WALK_STEPS
        if self._name == "auto":
            # A longer path needs more draws a rung, and wide batches cost less than long ones.
            draws = len(levels) / work.options.std_error**2
            self._steps = ROAMING_STEPS
            self._chains = int(np.clip(draws / self._steps, LEAST_CHAINS, MOST_CHAINS))

    def visit(self, temperatures: Iterable[float]) -> list[Rung]:
        """The rungs at `temperatures`, which are sampled if they are new."""
        temperatures = list(temperatures)
        new = {t: self._start(t) for t in dict.fromkeys(temperatures) if t not in self.rungs}
        self.rungs |= new
        if self._name != "auto":
            self._tune([rung for rung in new.values() if rung.sampler])
        self._run(dict.fromkeys(new.values(), self._steps))
        return [self.rungs[t] for t in temperatures]

    def moments(self, temperatures: Floats) -> Moments:
        rows = []
        for values in (rung.values for rung in self.visit(temperatures)):
            squares = (values - values.mean()) ** 2
            fourth = np.mean(squares**2) - 3 * squares.mean() ** 2
            rows.append((values.mean(), squares.mean(), fourth, mean_variance(values) ** 0.5))
        return Moments(*np.array(rows).T)

    def double(self, rungs: list[Rung], reserve: int) -> bool:
        """Runs `rungs` as long again, if that leaves `reserve` of the budget. Whether any ran."""
        steps = {rung: rung.history.shape[1] for rung in rungs}
        affordable = bool(rungs) and self._cost(steps) <= self.work.left - reserve
        self._run(steps if affordable else {})
        return affordable

    def extend(self, rungs: list[Rung], steps: Floats) -> bool:
        """Runs `rungs` on, or as much of that as the budget allows. Whether it allowed all."""
        share = min(1.0, self.work.left / self._cost(dict(zip(rungs, steps, strict=True))))
        self._run(dict(zip(rungs, (2 + share * steps).astype(int).tolist(), strict=True)))
        return share == 1

    def _cost(self, steps: Mapping[Rung, float]) -> float:
        return sum(
            count * (len(rung.sampler.points) if rung.sampler else self._chains)
            for rung, count in steps.items()
        )

    def _start(self, temperature: float) -> Rung:
        work, history = self.work, np.empty((self._chains, 0))
        if temperature == 0:
            return Rung(None, history, warm=True)
        index = int(self.waypoints.searchsorted(temperature, side="right")) - 1
        below, above = self.levels[index], self.levels[min(index + 1, len(self.levels) - 1)]
        log_weights = (temperature - below.temperature) * below.points.log_likelihood
        pilot = below.points[resample(work.rng, log_weights, max(PILOT_POINTS, self._chains))]
        points, beta = pilot[: self._chains], np.full(self._chains, temperature)
        if self._name == "auto":
            # The nearer level on a log scale; the first one has no mixtures to move in.
            near = index > 0 and temperature**2 < below.temperature * above.temperature
            atlas = guided(work, self.known, (below if near else above).atlas, temperature)
            return Rung(Sampler(Roam(atlas, cycle_for(work.size)), points, beta), history)
        covariance = np.tile(np.atleast_2d(np.cov(below.points.x.T)), (self._chains, 1, 1))
        sampler = named_sampler(self._name, points, beta, covariance, pilot)
        if isinstance(sampler.kernel, Copula):
            # The annealed points stand in for its pre-run.
            vine = Vine.fit(Coordinates(work.space.lower, work.space.upper), pilot.x)
            sampler.kernel.vines.append((np.arange(self._chains), vine))
        return Rung(sampler, history)

    def _tune(self, rungs: list[Rung]) -> None:
        """Steps that a chain adapts to its own short past would bias it, so they are then fixed."""
        learning = 10 * self.work.size**2 * self._name.startswith(("am", "pt"))
        self._run(dict.fromkeys(rungs, TUNING_STEPS + learning))
        for rung in rungs:
            assert rung.sampler
            rung.sampler = replace(rung.sampler, kernel=_frozen(rung.sampler.kernel))
            rung.restart()

    def _run(self, wanted: dict[Rung, int]) -> None:
        for rung in [rung for rung in wanted if rung.sampler is None]:
            draws = self.work.draw(PRIOR, self._chains * wanted.pop(rung))
            rung.history = np.c_[rung.history, draws.log_weights.reshape(self._chains, -1)]
        while wanted:
            samplers = [rung.sampler for rung in wanted if rung.sampler]
            longest = self.work.longest_run(len(samplers[0].points))
            steps = [min(count, longest) for count in wanted.values()]
            for rung, run in zip(wanted, self.work.advance(samplers, steps, False), strict=True):
                rung.sampler, rung.history = run.sampler, np.c_[rung.history, run.log_likelihood]
            wanted = {rung: count - longest for rung, count in wanted.items() if count > longest}


def _frozen(kernel: Any) -> Kernel:
    """With a random walk that has finished tuning in the place of its own."""
    if not isinstance(kernel, Metropolis):
        return replace(kernel, walk=_frozen(kernel.walk))
    walk = Metropolis(*(getattr(kernel, field.name) for field in fields(Metropolis)))
    return replace(walk, steps=walk.steps + TUNING_STEPS)
