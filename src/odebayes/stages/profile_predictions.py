"""`ob.profile_predictions`: confidence intervals for what the model predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.prediction.asked import NAMED, lay_out
from odebayes.prediction.request import Conditions, request_for
from odebayes.profiling.axes import PredictionAxis
from odebayes.profiling.profiles import run_profiles, threshold_of
from odebayes.profiling.tables import summary, tables_of
from odebayes.stages.profile import Profiles, TabledProfiles, profile, starts_near_optima
from odebayes.stages.run import Out, fit_for, open_stage, saved_result, stage_name

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False)
class PredictionProfiles(TabledProfiles):
    """The tables are by variable, condition and time."""

    @property
    def verdict(self) -> str:
        return summary(self, self.intervals, "prediction")

    def plot(self) -> Any:
        """A panel for each prediction."""
        from odebayes.report import profile as figures

        return figures.plot(self, range(len(self.profiles)))

    def section(self) -> "Section":
        from odebayes.report import profile as figures

        return figures.prediction_section(self)


def profile_predictions(
    problem: "Problem",
    fit: Any = None,
    variables: str | Sequence[str] = (),
    times: ArrayLike = (),
    conditions: Conditions = (),
    *,
    equilibrate: bool = False,
    level: float = 0.95,
    prior: bool = True,
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> PredictionProfiles:
    """Profile each of `variables` at each of `times` in each of `conditions`.

    These and `equilibrate` mean what they do in `ob.predict`. `fit` may also be the result of
    `ob.profile`, whose points then help to find extreme predictions.
    """
    threshold = threshold_of(level)
    request = request_for(variables, times, conditions, equilibrate=equilibrate, level=level)
    if not (request.variables and request.times):
        raise OdeBayesError("A prediction profile needs a variable and a time. Give both.")
    layout, _ = lay_out(problem, request)
    rows = layout.rows.sort_values(["observableId", NAMED, "time"])
    # A faulty request should show before the fit, not after it.
    problem.with_measurements(rows, layout.conditions)
    place = {"out": out, "workers": workers, "executor": executor}
    earlier = saved_result("profiles", problem, out) if fit is None and not starts else fit
    fit = fit_for(problem, fit, starts=starts, seed=seed, **place)
    options = {**vars(request), "prior": prior}
    name = stage_name("prediction_profiles", options, out)
    with open_stage(name, problem, options, basis=fit, **place) as stage:
        if stage.saved:
            return stage.saved
        tuned = problem.tuned_at(fit.x)
        axes, cut = [], len(tuned.solve(fit.x))
        for _, own in rows.groupby(["observableId", NAMED]):
            probe = tuned.with_measurements(own, layout.conditions)
            axes += [PredictionAxis(probe, row, cut) for row in range(len(own))]
        keys = rows[["observableId", NAMED, "time"]]
        labels = pd.MultiIndex.from_frame(keys, names=["variable", "condition", "time"])
        for axis, (variable, condition, time) in zip(axes, labels, strict=True):
            if not np.isfinite(axis.positions(fit.x[None])[0]):
                raise OdeBayesError(
                    f"{variable} has no value at time {time:g} in {condition} at the best fit. "
                    "Check the formula, and that the model can be solved that far."
                )
        points = seeds = starts_near_optima(fit, threshold, prior)
        if not isinstance(earlier, Profiles) and _is_stuck(axes, labels, tuned, fit.x):
            earlier = profile(problem, fit, level=level, prior=prior, executor=stage.runner)
        if isinstance(earlier, Profiles):
            seeds = np.concatenate([seeds, [optimum.x for optimum in earlier.optima]])
            points = np.concatenate([p.points[p.rises < threshold] for p in earlier.profiles])
        found = run_profiles(tuned, axes, seeds, threshold, prior, stage.runner, points=points)
        tables = tables_of(found, labels, ["lin"] * len(axes), problem.parameter_ids)
        del tables["intervals"]["trades_with"]
        return stage.save(PredictionProfiles.of(found, **tables, problem=problem))


def _is_stuck(
    axes: list[PredictionAxis], labels: pd.MultiIndex, problem: "Problem", x: Floats
) -> bool:
    """Whether some prediction has no slope at `x`, as before a lag, and so no way to be moved.

    The parameters' profiles then find the fits at which it differs.
    """
    beside = x + 1e-6 * problem.space.large_step(x) * np.cos(np.arange(len(x)))
    later = labels.get_level_values("time") > 0
    return any(np.ptp(axis.positions(np.array([x, beside]))) == 0 for axis in compress(axes, later))
