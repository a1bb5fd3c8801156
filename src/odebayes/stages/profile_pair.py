"""`ob.profile_pair`: the joint confidence region of two parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arguments import places_of, require_count
from odebayes.errors import OdeBayesError
from odebayes.problem.scales import linear
from odebayes.profiling.profiles import threshold_of
from odebayes.profiling.surface import Surface, run_surface
from odebayes.profiling.tables import is_closed
from odebayes.stages.profile import starts_near_optima
from odebayes.stages.result import Result
from odebayes.stages.run import Out, fit_for, open_stage, stage_name

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False)
class PairProfile(Surface, Result):
    parameters: tuple[str, ...]
    scales: tuple[str, ...]

    @property
    def chi2(self) -> pd.DataFrame:
        """Twice the rise: the first parameter by row, the second by column, both linear."""
        rows, columns = (
            pd.Index(linear(grid, scale), name=name)
            for grid, scale, name in zip(self.grids, self.scales, self.parameters, strict=True)
        )
        return pd.DataFrame(2 * self.rises, rows, columns)

    @property
    def threshold(self) -> float:
        """The value of `chi2` at the region's edge, with two degrees of freedom."""
        return 2 * threshold_of(self.level, 2)

    @property
    def reliable(self) -> bool:
        return self.complete

    @property
    def verdict(self) -> str:
        extent = self.overview()
        loose = extent.index[~is_closed(extent)]
        text = f"The {100 * self.level:g}% region of {' and '.join(self.parameters)} is "
        text += f"open along {' and '.join(loose)}." if len(loose) else "closed."
        if any(len(margin.pieces) > 1 for margin in self.margins):
            text += " It has separate parts."
        return text if self.complete else f"{text} Part of it could not be computed."

    def overview(self) -> pd.DataFrame:
        """How far the region reaches along each parameter."""
        rows = [
            linear(np.array([margin.estimate, *margin.pieces[[0, -1], [0, 1]]]), scale)
            for margin, scale in zip(self.margins, self.scales, strict=True)
        ]
        index = pd.Index(self.parameters, name="parameter")
        return pd.DataFrame(rows, index, ["estimate", "lower", "upper"])

    def exported_tables(self) -> dict[str, pd.DataFrame]:
        return {"grid": self.chi2.stack().to_frame("chi2")}  # type: ignore[call-arg,operator]

    def plot(self) -> Any:
        from odebayes.report import profile as figures

        return figures.plot_pair(self)

    def section(self) -> "Section":
        from odebayes.report import profile as figures

        return figures.pair_section(self)


def profile_pair(
    problem: "Problem",
    fit: Any = None,
    parameters: Sequence[str] = (),
    *,
    level: float = 0.95,
    prior: bool = True,
    grid: int | None = None,
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> PairProfile:
    """Profile over two `parameters` at once, with `grid` points along each."""
    threshold, space = threshold_of(level, 2), problem.space
    indices = places_of(parameters, space.ids, f"estimated in {problem.name}")
    if len(indices) != 2:
        raise OdeBayesError(f"A pair is two different parameters, not {parameters!r}.")
    grid = None if grid is None else require_count("grid", grid, 3)
    place = {"out": out, "workers": workers, "executor": executor}
    fit = fit_for(problem, fit, starts=starts, seed=seed, **place)
    names = tuple(space.ids[index] for index in indices)
    options = {"parameters": names, "level": level, "prior": prior, "grid": grid}
    name = stage_name("pair_profile", options, out)
    with open_stage(name, problem, options, basis=fit, **place) as stage:
        if stage.saved:
            return stage.saved
        seeds, pair = starts_near_optima(fit, threshold, prior), (indices[0], indices[1])
        found = run_surface(problem.tuned_at(fit.x), pair, seeds, level, prior, grid, stage.runner)
        scales = tuple(space.scales[index] for index in indices)
        return stage.save(PairProfile.of(found, parameters=names, scales=scales, problem=problem))
