"""`ob.profile`: which parameters the data determine, and within which intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arguments import places_of
from odebayes.arrays import Floats
from odebayes.fitting.basins import SAME_LEVEL
from odebayes.fitting.multistart import Multistart
from odebayes.profiling.axes import ParameterAxis
from odebayes.profiling.profiles import ProfileSet, run_profiles, threshold_of
from odebayes.profiling.tables import summary, tables_of
from odebayes.stages.fit import Fit
from odebayes.stages.group_results import ProfilesByGroup
from odebayes.stages.grouping import by_group
from odebayes.stages.result import Result
from odebayes.stages.run import Out, fit_for, improved, open_stage

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section

# The fit's optima, at most, from which the likelihood's own are sought.
_LIKELIHOOD_STARTS = 8


@dataclass(frozen=True, eq=False)
class TabledProfiles(ProfileSet, Result):
    """Tables are on the linear scale, and `chi2` is twice the objective's rise above its best."""

    # By quantity: estimate, lower, upper and verdict, and what explains the verdict.
    intervals: pd.DataFrame
    # A row for each interval of each confidence set.
    sets: pd.DataFrame
    # A row for each point of each profile.
    curves: pd.DataFrame

    @property
    def reliable(self) -> bool:
        return all(profile.complete for profile in self.profiles)

    def overview(self) -> pd.DataFrame:
        return self.intervals[["estimate", "lower", "upper", "verdict"]]


@dataclass(frozen=True, eq=False)
class Profiles(TabledProfiles):
    multistart: Multistart
    # By how much the profiles improved on the fit that they were given.
    gain: float

    @property
    def fit(self) -> Fit:
        """The fit to go on with: if a profile found a better optimum, that is its best."""
        return Fit.of(self.multistart, problem=self.problem)

    @property
    def verdict(self) -> str:
        text = summary(self, self.intervals, "parameter")
        if self.gain > SAME_LEVEL:
            text += (
                f" The profiles found a fit that is better by {self.gain:.3g} in log "
                "posterior and start from that one; the fit needed more starts."
            )
        elif self.multistart.repeats < 2:
            text += " They start from a best fit that was reached only once."
        return text

    def plot(self, parameters: str | Sequence[str] | None = None) -> Any:
        """A panel for each parameter."""
        from odebayes.report import profile as figures

        return figures.plot(self, places_of(parameters, self.intervals.index, "among the profiles"))

    def section(self) -> "Section":
        from odebayes.report import profile as figures

        return figures.section(self)


@by_group(ProfilesByGroup)
def profile(
    problem: "Problem",
    fit: Any = None,
    parameters: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    prior: bool = True,
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> Profiles:
    """Profile the posterior, or with `prior=False` the likelihood, along each parameter.

    Intervals are pointwise, at `level`. Without a `fit`, the one in `out` is used, or else one is
    run with `starts` and `seed`; the profiles themselves draw no random numbers.
    """
    threshold, space = threshold_of(level), problem.space
    indices = places_of(parameters, space.ids, f"estimated in {problem.name}")
    place = {"out": out, "workers": workers, "executor": executor}
    fit = fit_for(problem, fit, starts=starts, seed=seed, adopt=not prior, **place)
    options = {"parameters": None if parameters is None else indices, "level": level}
    name = "profiles" if prior else "likelihood_profiles"
    with open_stage(name, problem, options, extends=options, basis=fit, **place) as stage:
        if stage.saved:
            return stage.saved
        axes = [ParameterAxis(index) for index in indices]
        seeds = starts_near_optima(fit, threshold, prior)
        found = run_profiles(problem.tuned_at(fit.x), axes, seeds, threshold, prior, stage.runner)
        labels = pd.Index([space.ids[index] for index in indices], name="parameter")
        scales = [space.scales[index] for index in indices]
        gain = max(fit.objective - found.optima[0].objective, 0.0) if prior else 0.0
        fit = improved(fit, found)
        result = Profiles.of(
            found,
            **tables_of(found, labels, scales, space.ids),
            multistart=Multistart(*(getattr(fit, f.name) for f in fields(Multistart))),
            gain=gain,
            problem=problem,
        )
        return stage.save(result)


def starts_near_optima(fit: Multistart, threshold: float, prior: bool) -> Floats:
    """The fit's optima and ends from which an optimum within the threshold may be reached."""
    optima = [optimum.x for optimum in fit.optima]
    objectives = np.array([*(optimum.objective for optimum in fit.optima), *fit.objectives])
    near = np.concatenate([optima, fit.points])[objectives < fit.objective + threshold + 0.5]
    if prior:
        return near
    likeliest = sorted(fit.optima, key=lambda optimum: -optimum.log_likelihood)
    return np.concatenate([near, [optimum.x for optimum in likeliest[:_LIKELIHOOD_STARTS]]])
