"""`ob.bootstrap`: whether the model explains the data. `ob.simulate_data`: one simulated set."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arguments import require_count
from odebayes.errors import OdeBayesError
from odebayes.fitting.multistart import Multistart
from odebayes.problem.scales import linear
from odebayes.profiling.profiles import is_costly, threshold_of
from odebayes.resampling.bootstrap import (
    LEAST_REPLICATES,
    Resampling,
    Statistics,
    resample,
    simulate_values,
)
from odebayes.stages.group_results import BootstrapByGroup
from odebayes.stages.grouping import by_group
from odebayes.stages.result import Result
from odebayes.stages.run import Out, fit_for, open_stage
from odebayes.tasks import generator

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section

# Each of the two statistics may reject a right model this often.
_FALSE_ALARMS = 0.01
_MOST_OPTIMA = 3


@dataclass(frozen=True, eq=False)
class Bootstrap(Resampling, Result):
    # By parameter, on the linear scale: estimate, lower, upper; infinite where open.
    intervals: pd.DataFrame

    @property
    def z_score(self) -> float:
        """By how many standard deviations the data fit worse than simulated data do."""
        return float(self.z_scores()[0])

    @property
    def p_value(self) -> float:
        return float(self.p_values()[0])

    @property
    def tests(self) -> pd.DataFrame:
        z, p = self.z_scores(), self.p_values()
        # Few replicates cannot show a small p, so a value beyond them all is judged by its z.
        rejects = (p <= _FALSE_ALARMS) | ((p == 1 / (self.fitted.sum() + 1)) & (z > 3))
        columns = {"observed": self.observed, "z_score": z, "p_value": p, "rejects": rejects}
        return pd.DataFrame(columns, pd.Index(Statistics._fields, name="statistic"))

    @property
    def consistent(self) -> bool:
        """Whether the data look like data from the fitted model."""
        return not self.tests["rejects"].any()

    @property
    def replicates(self) -> pd.DataFrame:
        """The parameters fitted to each simulated data set, on the linear scale."""
        table = pd.DataFrame(self.problem.space.to_linear(self.points), None, self.intervals.index)
        return table.rename_axis(index="replicate", columns=None)

    @property
    def reliable(self) -> bool:
        return bool(self.fitted.mean() >= 0.95)

    @property
    def verdict(self) -> str:
        misfit, correlation = self.z_scores()
        finding = "is consistent with" if self.consistent else "does not explain"
        text = (
            f"The model {finding} the data: against {self.fitted.sum():,} simulated data sets, "
            f"z = {misfit:.2f} for the misfit and {correlation:.2f} for the correlation of "
            "successive residuals."
        )
        if misfit < -3:
            text += " The fit is closer than the noise allows, so the noise is set too large."
        if failed := (~self.fitted).sum():
            text += f" {failed} more could not be fitted."
        return text

    def overview(self) -> pd.DataFrame:
        return self.intervals

    def exported_tables(self) -> dict[str, pd.DataFrame]:
        simulated = pd.DataFrame(self.statistics, columns=Statistics._fields)
        simulated = simulated.rename_axis("replicate")
        return {"tests": self.tests, "replicates": self.replicates, "statistics": simulated}

    def plot(self) -> Any:
        """The histograms of the statistics, with the data's own values."""
        from odebayes.report import bootstrap as figures

        return figures.plot(self)

    def section(self) -> "Section":
        from odebayes.report import bootstrap as figures

        return figures.section(self)


@by_group(BootstrapByGroup)
def bootstrap(
    problem: "Problem",
    fit: Any = None,
    *,
    replicates: int | None = None,
    level: float = 0.95,
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> Bootstrap:
    """Simulate `replicates` data sets from the best fit, and fit each.

    The default is 500, or 200 for a costly model.
    """
    threshold, space = threshold_of(level), problem.space
    if replicates is None:
        replicates = 200 if is_costly(problem) else 500
    replicates = require_count("replicates", replicates, LEAST_REPLICATES)
    place = {"out": out, "workers": workers, "executor": executor}
    fit = fit_for(problem, fit, starts=starts, seed=seed, **place)
    options = {"replicates": replicates, "level": level, "seed": seed}
    extends = ("replicates", "level")
    with open_stage("bootstrap", problem, options, extends=extends, basis=fit, **place) as stage:
        if stage.saved:
            return stage.saved
        optima = np.array([o.x for o in fit.optima if o.objective < fit.objective + threshold])
        tuned = problem.tuned_at(fit.x)
        found = resample(tuned, optima[:_MOST_OPTIMA], replicates, level, seed, stage.runner)
        columns = np.vstack([fit.x, found.ends(space.lower, space.upper)]).T
        intervals = pd.DataFrame(
            [linear(row, scale) for row, scale in zip(columns, space.scales, strict=True)],
            pd.Index(space.ids, name="parameter"),
            ["estimate", "lower", "upper"],
        )
        return stage.save(Bootstrap.of(found, intervals=intervals, problem=problem))


def simulate_data(problem: "Problem", x: Any = None, *, seed: int = 0) -> "Problem":
    """The same problem with measurements drawn from its noise model, and marked as simulated.

    `x` is a point on the estimation scale or a fit; by default the nominal values.
    """
    x = x.x if isinstance(x, Multistart) else problem.nominal if x is None else np.asarray(x, float)
    if x.shape != (len(problem.space),) or np.isnan(x).any():
        raise OdeBayesError(
            f"Simulating {problem.name} needs a value for each of its {len(problem.space)} "
            "parameters. Pass `x` in the order of `parameter_ids`, or fill in the nominal values."
        )
    tuned = problem.tuned_at(x)
    values = simulate_values(tuned, x, generator(seed))
    undefined = tuned.with_observed(values).log_likelihood_terms(x, tuned.solve(x)) == -np.inf
    if undefined.any():
        raise OdeBayesError(
            f"{problem.tables.frames['measurement'].index[undefined.argmax()]}: no value can be "
            "drawn at these parameters, because the solver fails, or the noise or a log-scale "
            "observable is not above zero. Choose another `x`."
        )
    return tuned.with_observed(values)
