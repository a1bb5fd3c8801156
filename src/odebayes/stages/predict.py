"""`ob.predict`: bands for observables, states and formulas, under old and new conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.errors import OdeBayesError
from odebayes.prediction.asked import implied_base, lay_out
from odebayes.prediction.forecast import Forecast, forecast
from odebayes.prediction.request import Conditions, Request, request_for
from odebayes.sampling.run import Draws
from odebayes.stages.group_results import PredictionsByGroup
from odebayes.stages.grouping import by_group
from odebayes.stages.result import Result
from odebayes.stages.run import Out, open_stage, require_result_of, saved_result, stage_name

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False)
class Predictions(Forecast, Result):
    """`table` has a row for each variable, condition, time and mode."""

    def overview(self) -> pd.DataFrame:
        """A long table is cut to the last time of each curve."""
        table = self.table.drop(columns=["failed"] if self.modes else ["failed", "mode"])
        if len(table) > 30:
            curve = [name for name in table.loc[:, :"median"] if name not in ("time", "median")]
            table = table.sort_values("time").drop_duplicates(curve, keep="last").sort_index()
        detail = ["preequilibration", "observable_parameters"]
        return table.drop(columns=detail, errors="ignore").dropna(axis="columns", how="all")

    def plot(self, *variables: str) -> Any:
        """The bands of `variables`, by default of all."""
        from odebayes.report import prediction

        return prediction.plot(self.problem, self, variables)

    def section(self) -> "Section":
        from odebayes.report import prediction

        return prediction.section(self.problem, self)


@by_group(PredictionsByGroup)
def predict(
    problem: "Problem",
    posterior: Any = None,
    *,
    variables: str | Sequence[str] = (),
    times: ArrayLike = (),
    conditions: Conditions = (),
    scan: Mapping[str, ArrayLike] | None = None,
    equilibrate: bool = False,
    by_mode: bool = False,
    level: float = Request.level,
    draws: int = Request.draws,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> Predictions:
    """Credible bands, and for observables predictive bands, which include the noise.

    By default: every observable where it was measured, and the states. `variables` are
    observables, ids of the model or formulas in them; a time of inf is the steady state.

    `conditions` are ids, or new ones as {name: {target: value or formula}}. A new one changes the
    condition named by its key "base", by default the most measured. With `equilibrate` the changes
    also hold during pre-equilibration, as for a genetic knock-out. `scan={target: values}` repeats
    every condition at each value.

    Without a `posterior`, the one in `out` is used, or else one is sampled.
    """
    settings = {"by_mode": by_mode, "level": level, "draws": draws, "seed": seed}
    request = request_for(variables, times, conditions, scan, equilibrate=equilibrate, **settings)
    if posterior is None and (posterior := saved_result("posterior", problem, out)) is None:
        from odebayes.stages.sample import sample

        # A faulty request should show before the sampling, not after it.
        layout, _ = lay_out(problem, request)
        problem.with_measurements(layout.rows, layout.conditions)
        posterior = sample(problem, seed=seed, workers=workers, executor=executor, out=out)
    _check_posterior(problem, posterior)
    x, labels = posterior.x.reshape(-1, len(problem.space)), np.ravel(posterior.labels)
    best = x[np.argmax(posterior.log_likelihood + posterior.log_prior)]
    tuned = problem.tuned_at(best)
    layout, measured_panels = lay_out(tuned, request, best)
    asked = tuned.with_measurements(layout.rows, layout.conditions)

    name = stage_name("predictions", request, out)
    with open_stage(
        name, problem, request, out=out, workers=workers, executor=executor, basis=posterior
    ) as stage:
        if stage.saved:
            return stage.saved
        table, used = forecast(asked, layout, request, x, labels, stage.runner)
        result = Predictions(
            table,
            layout.x,
            tuple(layout.panels),
            measured_panels,
            request,
            used,
            np.bincount(labels) / len(labels),
            posterior.reliable,
            implied_base(problem, request),
            problem=problem,
        )
        return stage.save(result)


def _check_posterior(problem: "Problem", posterior: Any) -> None:
    if not (isinstance(posterior, Draws) and isinstance(posterior, Result)):
        raise OdeBayesError(
            f"Predictions need the result of ob.sample, not a {type(posterior).__name__}. Pass "
            "that, or leave it out."
        )
    require_result_of(problem, posterior, "posterior")
    if posterior.options.beta != 1:
        raise OdeBayesError(
            f"These draws are from the power posterior at beta = {posterior.options.beta:g}, whose "
            "bands are not credible bands. Sample with beta = 1."
        )
