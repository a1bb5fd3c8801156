"""Many starts, grouped into distinct optima, with a verdict on the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.fitting.local import CONVERGED
from odebayes.fitting.search import Outcome, Start, polish, search
from odebayes.fitting.starts import latin_hypercube
from odebayes.tasks import Runner, TaskFailure

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

# Starts whose objectives are this close count as having reached the same level.
SAME_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class FitOptions:
    starts: int = 50
    seed: int = 0
    guesses: Floats | None = None

    def __post_init__(self) -> None:
        if self.starts < (self.guesses is None):
            raise OdeBayesError(f"starts is {self.starts}. Ask for at least one start.")


@dataclass(frozen=True, eq=False)
class Optimum:
    x: Floats
    objective: float
    log_likelihood: float
    count: int


@dataclass(frozen=True, eq=False)
class Multistart:
    """Starts are ordered best first. `optimum` in `starts` is a place in `optima`, or -1."""

    starts: pd.DataFrame
    points: Floats
    optima: tuple[Optimum, ...]

    @property
    def x(self) -> Floats:
        return self.optima[0].x.copy()

    @property
    def objective(self) -> float:
        return self.optima[0].objective

    @property
    def log_likelihood(self) -> float:
        return self.optima[0].log_likelihood

    @property
    def objectives(self) -> Floats:
        return self.starts["objective"].to_numpy()

    @property
    def repeats(self) -> int:
        """How many starts reached the best objective."""
        return int((self.objectives <= self.objective + SAME_LEVEL).sum())

    @property
    def reliable(self) -> bool:
        return self.repeats >= 2

    @property
    def verdict(self) -> str:
        reached = (
            f"The best fit, with log likelihood {self.log_likelihood:.4f}, was reached by "
            f"{self.repeats} of {len(self.starts)} starts."
        )
        if not self.reliable:
            reached += " A better one may exist: run more starts."
        if lost := int(np.isinf(self.objectives).sum()):
            reached += f" {lost} of the starts found no point at which the model can be solved."
        return reached


def multistart(problem: "Problem", options: FitOptions, runner: Runner) -> Multistart:
    points = latin_hypercube(problem.space, options.starts, options.seed)
    starts = [Start(x, options.seed, number) for number, x in enumerate(points)]
    if options.guesses is not None:
        starts += [Start(x, options.seed, 0) for x in options.guesses]
    results = runner.map(search, problem, starts, label="starts")
    outcomes = [_outcome(result, start) for result, start in zip(results, starts, strict=True)]
    best = int(np.argmin([outcome.objective for outcome in outcomes]))
    if outcomes[best].objective == np.inf:
        raise OdeBayesError(
            f"{problem.name}: the likelihood is zero or the solver fails at every starting point "
            f"({outcomes[best].status}). Check that noise formulas stay above zero, and log-scale "
            "observables too; narrow the bounds; or pass a point that works in `guesses`."
        )
    (polished,) = runner.map(
        polish, problem, [replace(starts[best], x=outcomes[best].x)], label="best fit"
    )
    if not isinstance(polished, TaskFailure) and polished.objective < np.inf:
        outcomes[best] = _continued(outcomes[best], polished)
    return summarize(problem, outcomes)


def summarize(problem: "Problem", outcomes: Sequence[Outcome]) -> Multistart:
    columns = [
        "log_likelihood",
        "objective",
        "status",
        "jacobians",
        "solves",
        "failures",
        "seconds",
    ]
    table = pd.DataFrame(
        {name: [getattr(outcome, name) for outcome in outcomes] for name in columns}
    )
    table = table.rename_axis("start").sort_values("objective", kind="stable")
    points = np.array([outcomes[number].x for number in table.index])
    labels = _group(points, table["objective"].to_numpy())
    optima = tuple(
        Optimum(points[first], *table[["objective", "log_likelihood"]].iloc[first], int(count))
        for label, first, count in zip(
            *np.unique(labels, return_index=True, return_counts=True), strict=True
        )
        if label >= 0
    )
    table = table.assign(optimum=labels).reset_index()
    return Multistart(table[[*columns, "optimum", "start"]], points, optima)


def _group(points: Floats, objectives: Floats) -> Floats:
    labels = np.full(len(points), -1)
    level, label = -np.inf, -1
    for index in np.flatnonzero(objectives < np.inf):
        if objectives[index] > level + SAME_LEVEL:
            level, label = objectives[index], label + 1
        labels[index] = label
    return labels


def _outcome(result: Outcome | TaskFailure, start: Start) -> Outcome:
    if isinstance(result, TaskFailure):
        return Outcome(start.x, np.inf, -np.inf, f"worker failure: {result.reason}", 0, 0, 0, 0.0)
    return result


def _continued(first: Outcome, then: Outcome) -> Outcome:
    counts = ("jacobians", "solves", "failures", "seconds")
    totals = {name: getattr(first, name) + getattr(then, name) for name in counts}
    return replace(then, status=CONVERGED if first.status == CONVERGED else then.status, **totals)
