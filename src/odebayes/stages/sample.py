"""`ob.sample`: draws from the posterior, and whether they can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arguments import places_of, require_level, require_points
from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.fitting.multistart import Multistart
from odebayes.problem.scales import linear
from odebayes.sampling import summary
from odebayes.sampling.density import Box, Density
from odebayes.sampling.modes import weight_errors
from odebayes.sampling.options import SampleOptions
from odebayes.sampling.product import run_apart
from odebayes.sampling.run import Draws, run
from odebayes.sampling.seeds import missing_modes
from odebayes.sampling.target import Target
from odebayes.stages.group_results import PosteriorByGroup
from odebayes.stages.grouping import by_group
from odebayes.stages.profile import Profiles
from odebayes.stages.result import Result
from odebayes.stages.run import Out, fit_for, improved, open_stage, saved_result
from odebayes.tasks import Runner

if TYPE_CHECKING:
    import xarray

    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False)
class Posterior(Draws, Result):
    """Tables are on the linear scale; `x` is on the estimation scale."""

    parameter_ids: tuple[str, ...]
    scales: tuple[str, ...]
    # The curves of the profiles that were given or saved, which are drawn over the marginals.
    profile_curves: pd.DataFrame | None = None
    # Why chains that agree may still have missed modes.
    doubt: str = ""

    @property
    def reliable(self) -> bool:
        return self.converged and not self.doubt

    @property
    def verdict(self) -> str:
        return f"{self.doubt} {summary.verdict(self, self.parameter_ids)}".strip()

    def values(self, parameter: str) -> Floats:
        """One parameter's draws on the linear scale, as (chain, draw)."""
        (index,) = self._places(parameter)
        return self._linear(self.x[..., index], index)

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Equal-tailed credible intervals, and the shortest ones on the estimation scale."""
        require_level(level)
        rows = []
        for index in range(len(self.parameter_ids)):
            x = self.x[..., index]
            quantiles = np.quantile(x, [0.5, (1 - level) / 2, (1 + level) / 2])
            rows.append(self._linear(np.r_[quantiles, summary.highest_density(x, level)], index))
        columns = ["median", "lower", "upper", "hdi_lower", "hdi_upper"]
        return pd.DataFrame(rows, self._index, columns)

    @property
    def summary(self) -> pd.DataFrame:
        """Moments, 95% intervals and diagnostics. `mcse` is the error of the mean on the
        estimation scale, on which the diagnostics are computed."""
        moments = [(v.mean(), v.std()) for v in map(self.values, self.parameter_ids)]
        checks = {f.name: getattr(self.diagnostics, f.name) for f in fields(self.diagnostics)}
        table = pd.DataFrame(moments, self._index, ["mean", "sd"]).join(self.intervals())
        return table.assign(**checks, converged=self.diagnostics.passed)

    @property
    def modes(self) -> pd.DataFrame:
        """Each mode's weight, the weight's Monte Carlo error, and its parameters' medians."""
        weights = summary.mode_weights(self)
        medians = [
            [np.median(values[self.labels == mode]) for mode in range(len(weights))]
            for values in map(self.values, self.parameter_ids)
        ]
        return pd.DataFrame(
            np.array([weights, self.mode_errors, *medians]).T,
            pd.RangeIndex(len(weights), name="mode"),
            ["weight", "std_error", *self.parameter_ids],
        )

    def with_modes(self, labels: ArrayLike) -> "Posterior":
        """The same draws in modes of your own. `labels` is (chain, draw) and counts from 0."""
        labels = np.asarray(labels)
        whole = labels.dtype.kind in "biu"
        if labels.shape != self.labels.shape or not whole or labels.min() < 0:
            raise OdeBayesError(
                f"Give the number of each draw's mode, from 0, in the shape {self.labels.shape}."
            )
        labels = labels.astype(int)
        return replace(self, labels=labels, mode_errors=weight_errors(labels, labels.max() + 1))

    def to_arviz(self) -> "xarray.DataTree":
        """`posterior` holds each parameter on the linear scale, and `sample_stats` the rest."""
        import xarray

        axes = dict(zip(("chain", "draw"), map(np.arange, self.labels.shape), strict=True))
        if taken := [name for name in self.parameter_ids if name in axes]:
            raise OdeBayesError(f"ArviZ reserves the name {taken[0]!r}. Rename that parameter.")
        groups = {
            "posterior": {name: self.values(name) for name in self.parameter_ids},
            "sample_stats": {
                "lp": self.log_prior + self.options.beta * self.log_likelihood,
                "total_log_likelihood": self.log_likelihood,
                "log_prior": self.log_prior,
                "mode": self.labels,
            },
        }
        return xarray.DataTree.from_dict(
            {
                group: xarray.Dataset({k: (tuple(axes), v) for k, v in arrays.items()}, axes)
                for group, arrays in groups.items()
            }
        )

    def overview(self) -> pd.DataFrame:
        checks = {"ess_bulk": self.diagnostics.ess_bulk.round(), "r_hat": self.diagnostics.r_hat}
        return self.intervals()[["median", "lower", "upper"]].assign(**checks)

    def exported_tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary, "modes": self.modes}

    def plot(
        self,
        kind: str = "marginals",
        parameters: str | Sequence[str] | None = None,
        profiles: Any = None,
    ) -> Any:
        """`kind` is "marginals", with `profiles` on top if given, "traces" or "pairs"."""
        from odebayes.report import posterior as figures

        places = None if parameters is None else self._places(parameters)
        curves = self.profile_curves if profiles is None else profiles.curves
        return figures.plot(self, kind, places, curves)

    def section(self) -> "Section":
        from odebayes.report import posterior as figures

        return figures.section(self)

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.parameter_ids, name="parameter")

    def _places(self, parameters: str | Sequence[str]) -> list[int]:
        return places_of(parameters, self.parameter_ids, "among those sampled")

    def _linear(self, x: Floats, index: int) -> Floats:
        return linear(x, self.scales[index])


@by_group(PosteriorByGroup)
def sample(
    problem: Any,
    fit: Any = None,
    method: str = "auto",
    *,
    ess: float = SampleOptions.ess,
    budget: int = SampleOptions.budget,
    draws: int | None = None,
    chains: int | None = None,
    beta: float = 1.0,
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    out: Out = None,
) -> Posterior:
    """Sample until the chains have converged with `ess`, or about `budget` solves are spent.

    `problem` may also be an `ob.density` or a bare function that returns a log density. `fit` may
    also be profiles, or starting points on the estimation scale; without it, the fit in `out` is
    used, or else one is run with `starts`. `draws` fixes the number of draws per chain after
    warm-up, and `beta` is the power of the likelihood.
    """
    options = SampleOptions(method, seed, chains, ess, budget, draws, beta)
    place: dict[str, Any] = {"out": out, "workers": workers, "executor": executor}
    given = isinstance(fit, np.ndarray | list | tuple | float | int)
    if callable(problem):
        if not given:
            raise OdeBayesError("Give a function's starting point, or its bounds by ob.density.")
        problem = density(problem, [(-np.inf, np.inf)] * np.atleast_2d(fit).shape[1])
    if not problem.parameter_ids:
        raise OdeBayesError(f"{problem.name} estimates no parameter, so there is none to sample.")
    profiles = fit if isinstance(fit, Profiles) else saved_result("profiles", problem, out)
    basis: Any
    if given or isinstance(problem, Density):
        points = basis = _starting_points(problem, fit)
    else:
        basis = improved(fit_for(problem, fit, starts=starts, seed=seed, **place), profiles)
        points = basis.known_points(profiles.optima if isinstance(profiles, Profiles) else ())
    extends = ("ess", "budget", "draws")
    with open_stage("posterior", problem, options, extends=extends, basis=basis, **place) as stage:
        if stage.saved:
            return stage.saved
        result = Posterior.of(
            _draws(problem, options, points, stage.runner),
            parameter_ids=tuple(problem.parameter_ids),
            scales=tuple(problem.space.scales),
            profile_curves=getattr(profiles, "curves", None),
            doubt=missing_modes(basis) if isinstance(basis, Multistart) else "",
            problem=problem,
        )
        return stage.save(result)


def _draws(problem: Any, options: SampleOptions, points: Floats, runner: Runner) -> Draws:
    if isinstance(problem, Density):
        return run(Target(problem), options, points, runner)
    from odebayes.problem.factors import factors

    if options.method == "auto" and len(parts := factors(problem, points[0])) > 1:
        return run_apart(parts, problem.parameter_ids, options, points, runner)
    return run(Target(problem.tuned_at(points[0])), options, points, runner)


def density(
    log_density: Callable[[Floats], Any],
    bounds: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
) -> Density:
    """A function to sample. `bounds` holds (lower, upper) for each parameter, and may be infinite.

    The function need not be normalised. If `vectorized`, it takes (n, d) and returns (n,).
    """
    pairs = np.atleast_2d(np.asarray(bounds, dtype=float))
    if pairs.shape[1:] != (2,):
        raise OdeBayesError("bounds must hold one pair (lower, upper) for each parameter.")
    return Density(log_density, Box(*pairs.T), names=names, vectorized=vectorized)


def _starting_points(problem: Any, points: ArrayLike | None) -> Floats:
    if points is not None:
        if not np.size(points):
            raise OdeBayesError("There are no starting points. Give one, or leave them out.")
        return require_points("Starting point", points, problem)
    if np.any(problem.space.improper):
        raise OdeBayesError("A density with an infinite bound needs a starting point.")
    return np.empty((0, len(problem.parameter_ids)))
