"""Each stage's result by group."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arrays import Floats
from odebayes.fitting.multistart import NEARLY_ALL
from odebayes.stages.group_routes import JointEvidence, JointFit
from odebayes.stages.groups import Groups, some
from odebayes.stages.run import Out, improved

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section

# A group gets the usual number of starts unless nearly all of these reach its best fit.
FIRST_STARTS = 10
# A group's distribution enters the pool as this many equally likely values.
QUANTILES = 1000


class FitByGroup(Groups):
    stage, title = "fit", "Fit"
    route = JointFit()

    @staticmethod
    def compute(function: Callable[..., Any], problem: "Problem", options: dict[str, Any]) -> Any:
        if options["starts"] is None:
            fit = function(problem, **options | {"starts": FIRST_STARTS})
            if fit.repeats >= NEARLY_ALL * FIRST_STARTS:
                return fit
        return function(problem, **options)

    @staticmethod
    def facts_of(result: Any) -> dict[str, Any]:
        return {
            "measurements": len(result.problem.observed),
            "log_likelihood": result.log_likelihood,
            "objective": result.objective,
            "starts": len(result.starts),
            "repeats": result.repeats,
        }

    @staticmethod
    def values_of(result: Any) -> Floats:
        return result.problem.space.to_linear(result.x)[:, None]

    @property
    def log_likelihood(self) -> float:
        return self._total("log_likelihood")

    @property
    def finding(self) -> str:
        return f"The best fits' log likelihoods sum to {self.log_likelihood:.2f}."

    @property
    def caution(self) -> str:
        return self.misfit(lambda fit: fit.caution)

    def improved_by(self, profiles: Any) -> "FitByGroup":
        """With any better optima that the same groups' profiles have found."""
        if getattr(profiles, "by", None) != self.by:
            return self
        better = {
            own.label: self.member_of(own.label, replace(found, problem=self[own.label].problem))
            for own in self.finished
            if (found := improved(own.result, profiles.member(own.label).result)) is not own.result
        }
        members = tuple(better.get(own.label, own) for own in self.members)
        return replace(self, members=members) if better else self

    def section(self) -> "Section":
        from odebayes.report import groups as figures

        return figures.section(self, figures.fitted_curves(self, lambda fit: fit.x))


class _IntervalsByGroup(Groups):
    @staticmethod
    def values_of(result: Any) -> Floats:
        return (
            result.intervals["estimate"].reindex(result.problem.parameter_ids).to_numpy()[:, None]
        )

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """By group and parameter."""
        return self._stacked({member.label: member.result.intervals for member in self.finished})


class ProfilesByGroup(_IntervalsByGroup):
    stage, title = "profiles", "Profiles"

    @classmethod
    def folder(cls, options: dict[str, Any], out: Out) -> str:
        return cls.stage if options["prior"] else "likelihood_profiles"

    @staticmethod
    def facts_of(result: Any) -> dict[str, Any]:
        closed = np.isfinite(result.intervals[["lower", "upper"]]).all(axis=1)
        return {"open_intervals": int((~closed).sum())}

    @property
    def counts(self) -> pd.DataFrame:
        """For each parameter, the number of groups with each verdict."""
        verdicts = self.intervals["verdict"].groupby(level=-1, sort=False)
        return verdicts.value_counts().unstack(fill_value=0).rename_axis(columns=None)

    @property
    def finding(self) -> str:
        closed = sum(not member.facts["open_intervals"] for member in self.finished)
        return f"In {closed:,} of them, every interval ends within the bounds."

    def overview(self) -> pd.DataFrame:
        return self.counts

    def section(self) -> "Section":
        from odebayes.report import groups as figures

        return figures.section(self, figures.verdict_counts(self))


class BootstrapByGroup(_IntervalsByGroup):
    stage, title = "bootstrap", "Bootstrap"

    @staticmethod
    def facts_of(result: Any) -> dict[str, Any]:
        return {name: getattr(result, name) for name in ("consistent", "z_score", "p_value")}

    @property
    def finding(self) -> str:
        rejected = [member.label for member in self.finished if not member.facts["consistent"]]
        if not rejected:
            return "The model is consistent with the data of each."
        return (
            f"The model does not explain the data of {len(rejected):,} ({some(rejected)}); chance "
            "alone does that to up to 2% of groups."
        )


class PosteriorByGroup(Groups):
    stage, title, values_are = "posterior", "Posterior", "posterior draws"

    @staticmethod
    def facts_of(result: Any) -> dict[str, Any]:
        return {
            "converged": result.converged,
            "least_ess": float(result.diagnostics.ess_bulk.min()),
            "largest_r_hat": float(result.diagnostics.r_hat.max()),
            "solves": result.solves,
        }

    @staticmethod
    def values_of(result: Any) -> Floats:
        return _quantiles(result.problem.space.to_linear(result.x))

    @property
    def converged(self) -> bool:
        return not self.failures and all(member.facts["converged"] for member in self.members)


class PredictionsByGroup(Groups):
    stage, title = "predictions", "Predictions"

    @classmethod
    def folder(cls, options: dict[str, Any], out: Out) -> str:
        from odebayes.stages.predict import stage_name

        return stage_name(cls.stage, options, out)

    def overview(self) -> pd.DataFrame:
        return self.details


class EvidenceByGroup(Groups):
    """The groups are independent, so their log evidences add up."""

    stage, title = "evidence", "Evidence"
    route = JointEvidence()

    @staticmethod
    def facts_of(result: Any) -> dict[str, Any]:
        names = ("log_evidence", "std_error", "method", "evaluations", "max_log_likelihood")
        return {name: getattr(result, name) for name in (*names, "parameters", "measurements")}

    @property
    def log_evidence(self) -> float:
        return self._total("log_evidence")

    @property
    def std_error(self) -> float:
        from odebayes.selection.estimate import error_of_sum

        results = [member.result for member in self.finished]
        return error_of_sum([r.std_error for r in results], [r.quadrature_error for r in results])

    @property
    def finding(self) -> str:
        error = f" ± {self.std_error:.2g}" if math.isfinite(self.std_error) else ""
        return f"The log evidence of the ensemble is {self.log_evidence:.2f}{error}."

    def plot(self) -> Any:
        """Each group's log evidence."""
        from odebayes.report import groups as figures

        return figures.evidences(self)


def _quantiles(draws: Floats) -> Floats:
    """(parameters, QUANTILES), from draws with the parameters on the last axis."""
    ranked = np.sort(draws.reshape(-1, draws.shape[-1]), axis=0)
    return ranked[((np.arange(QUANTILES) + 0.5) * len(ranked) / QUANTILES).astype(int)].T
