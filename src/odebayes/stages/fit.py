"""`ob.fit`: the best parameters, from many random starts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arguments import require_points
from odebayes.fitting.multistart import FitOptions, Multistart, multistart
from odebayes.fitting.residuals import caution_at
from odebayes.stages.group_results import FitByGroup
from odebayes.stages.grouping import by_group
from odebayes.stages.result import Result
from odebayes.stages.run import Out, open_stage

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False)
class Fit(Multistart, Result):
    @property
    def parameters(self) -> pd.DataFrame:
        """The best fit and the bounds, on the linear scale."""
        space = self.problem.space
        columns = {"estimate": self.x, "lower_bound": space.lower, "upper_bound": space.upper}
        values = {name: space.to_linear(x) for name, x in columns.items()}
        return pd.DataFrame(values, index=pd.Index(space.ids, name="parameter"))

    @property
    def caution(self) -> str:
        return caution_at(self.problem, self.x)

    def overview(self) -> pd.DataFrame:
        return self.parameters

    def exported_tables(self) -> dict[str, pd.DataFrame]:
        return {"parameters": self.parameters}

    def plot(self, kind: str = "data") -> Any:
        """`kind` is "data", "waterfall", "parameters" or "residuals"."""
        from odebayes.report import fit as figures

        return figures.plot(self.problem, self, kind)

    def section(self) -> "Section":
        from odebayes.report import fit as figures

        return figures.section(self.problem, self)


@by_group(FitByGroup)
def fit(
    problem: "Problem",
    *,
    starts: int | None = None,
    guesses: ArrayLike | None = None,
    method: str = "auto",
    spread: str = "latin-hypercube",
    evaluations: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> Fit:
    """Maximise likelihood times priors from `starts` Latin hypercube points.

    By default there are 20 starts, and up to 100 until the best fit has been reached three times.
    `guesses` are further starting points of your own, on the estimation scale.

    Another `method` runs 20 starts and reports each as that optimiser leaves it; a stochastic one
    stops after `evaluations`, by default 10,000. `spread="random"` draws the starts independently.
    """
    points = None if guesses is None else require_points("Guess", guesses, problem)
    options = FitOptions(starts, seed, points, method, spread, evaluations)
    with open_stage(
        "fit",
        problem,
        options,
        out=out,
        workers=workers,
        executor=executor,
        extends=("starts", "guesses"),
    ) as stage:
        return stage.saved or stage.save(
            Fit.of(multistart(problem, options, stage.runner), problem=problem)
        )
