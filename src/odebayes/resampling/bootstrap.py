"""Data sets simulated from a fit and fitted again: a test of the fit, and intervals."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from odebayes.arrays import Floats, Mask
from odebayes.errors import OdeBayesError
from odebayes.fitting.local import FAILED, minimize
from odebayes.fitting.objective import Objective, Point, Quadratic
from odebayes.resampling.information import loose, unbiased_noise
from odebayes.tasks import Runner, TaskFailure, generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

LEAST_REPLICATES = 20
_BLOCK = 10
_STREAM = 7


class Statistics(NamedTuple):
    """Each is large where a model fits badly."""

    # Minus the log likelihood, with each measurement on the scale of its noise.
    misfit: float
    # Between the residuals of successive measurements of an observable. It finds what an estimated
    # noise hides from the misfit.
    correlation: float


@dataclass(frozen=True, eq=False)
class Replicates:
    """A row for each simulated data set; NaN where its fit failed."""

    points: Floats
    statistics: Floats
    loose: Mask


@dataclass(frozen=True, eq=False)
class Resampling(Replicates):
    x: Floats
    # What the data were simulated from: `x` with unbiased noise parameters.
    truth: Floats
    observed: Statistics
    level: float

    @property
    def fitted(self) -> Mask:
        return np.isfinite(self.statistics).all(axis=1)

    def z_scores(self) -> Floats:
        simulated = self.statistics[self.fitted]
        spread = simulated.std(axis=0, ddof=1)
        return (self.observed - simulated.mean(axis=0)) / np.where(spread > 0, spread, np.inf)

    def p_values(self) -> Floats:
        """The chance of a value at least as large as the observed one, if the model is right."""
        return ((self.statistics >= self.observed).sum(axis=0) + 1) / (self.fitted.sum() + 1)

    def ends(self, lower: Floats, upper: Floats) -> Floats:
        """(2, d) percentiles. A fit that is on a bound, or loose, could lie anywhere beyond."""
        points, free = self.points[self.fitted], self.loose[self.fitted]
        tail = (1 - self.level) / 2
        # A loose fit counts on its side of the others' median; on both if nearly all are loose.
        middle = pd.DataFrame(np.where(free, np.nan, points)).median().to_numpy()
        unplaced = free.mean(axis=0) > 1 - tail
        below = (points <= lower) | (free & (unplaced | (points <= middle)))
        above = (points >= upper) | (free & (unplaced | (points >= middle)))
        # The refits' noise is as much too small as that of the fit itself.
        moved = (points + self.truth - self.x).clip(lower, upper)
        ends = np.quantile(moved, [tail, 1 - tail], axis=0, method="weibull")
        return np.where(np.mean([below, above], axis=1) >= tail, [[-np.inf], [np.inf]], ends)


@dataclass(frozen=True, eq=False)
class Design:
    problem: "Problem"
    truth: Floats
    starts: Floats
    # Of each prior, on the estimation scale; inf if it is flat.
    prior_spread: Floats
    seed: int


@dataclass(frozen=True)
class Block:
    first: int
    count: int


def resample(
    problem: "Problem", optima: Floats, replicates: int, level: float, seed: int, runner: Runner
) -> Resampling:
    """`optima` holds the best fit, then others that simulated data might prefer."""
    space, x = problem.space, optima[0]
    spread = space.prior_spreads()
    truth = unbiased_noise(problem, x, spread**-2)
    design = Design(problem, truth, optima + (truth - x), spread, seed)
    blocks = [Block(i, min(_BLOCK, replicates - i)) for i in range(0, replicates, _BLOCK)]
    results = runner.map(refit_block, design, blocks, label="simulated data sets")
    parts = [
        _blank(block.count, len(x)) if isinstance(result, TaskFailure) else result
        for block, result in zip(blocks, results, strict=True)
    ]
    found = Resampling(
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.statistics for part in parts]),
        np.concatenate([part.loose for part in parts]),
        x,
        truth,
        _statistics(problem, x, problem.solve(x), _successive(problem)),
        level,
    )
    if found.fitted.sum() < LEAST_REPLICATES / 2:
        raise OdeBayesError(
            f"{problem.name}: only {found.fitted.sum()} of {replicates} simulated data sets could "
            "be fitted. Check that the model can be solved near the best fit."
        )
    return found


def simulate_values(problem: "Problem", x: Floats, rng: np.random.Generator) -> Floats:
    return problem.noise.sample(rng, *problem.observe(x, problem.solve(x)))


def refit_block(design: Design, block: Block) -> Replicates:
    problem, space = design.problem, design.problem.space
    found, pairs = _blank(block.count, len(space)), _successive(problem)
    for row in range(block.count):
        rng = generator(design.seed, _STREAM, block.first + row)
        twin = problem.with_observed(simulate_values(problem, design.truth, rng))
        errors = np.nan_to_num(design.prior_spread, posinf=0.0) * rng.standard_normal(len(space))
        objective = _Redrawn(
            twin.following(problem.accuracy.rtol),
            use_prior=False,
            centre=design.truth + errors,
            precision=design.prior_spread**-2,
        )
        fits = [minimize(objective, x, tolerance=1e-3) for x in design.starts]
        best = min(fits, key=lambda fit: np.inf if fit.status == FAILED else fit.objective)
        if best.status != FAILED:
            found.points[row], found.loose[row] = best.x, loose(space, best.x, best.hessian)
            found.statistics[row] = _statistics(twin, best.x, best.states, pairs)
    return found


@dataclass(frozen=True, kw_only=True)
class _Redrawn(Objective):
    """Each prior counts as one more measurement, with normal noise, and is simulated as well.

    A prior that stayed put would pull every fit to the same place, and feign a narrow interval.
    """

    centre: Floats
    precision: Floats

    def at(self, x: Floats, states: Floats | None = None) -> Point:
        point = super().at(x, states)
        return point._replace(
            objective=point.objective + self.precision @ (x - self.centre) ** 2 / 2
        )

    def quadratic(self, point: Point, sensitivities: Floats | None = None) -> Quadratic:
        data = super().quadratic(point, sensitivities)
        pull = self.precision * (point.x - self.centre)
        return Quadratic(data.gradient + pull, data.hessian + np.diag(self.precision))


def _blank(count: int, width: int) -> Replicates:
    statistics = np.full((count, len(Statistics._fields)), np.nan)
    return Replicates(np.full((count, width), np.nan), statistics, np.zeros((count, width), bool))


def _successive(problem: "Problem") -> Floats:
    """(2, pairs): the rows that follow each other in an observable, by experiment and time."""
    rows = problem.definition.rows
    observable, experiment = (pd.factorize(rows[name])[0] for name in ("observable", "experiment"))
    order = np.lexsort((rows["time"], experiment, observable))
    return np.array([order[:-1], order[1:]])[:, np.diff(observable[order]) == 0]


def _statistics(problem: "Problem", x: Floats, states: Floats, pairs: Floats) -> Statistics:
    residuals = problem.residuals(x, states)
    misfit = -problem.log_likelihood_terms(x, states).sum()
    misfit -= np.log(problem.observed[problem.noise.log_scale]).sum()
    correlation = residuals[pairs[0]] @ residuals[pairs[1]] / (residuals @ residuals or 1.0)
    return Statistics(float(misfit), float(correlation))
