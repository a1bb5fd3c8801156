"""`ob.compare(..., by=)`: the models ranked in every group, and for the ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.errors import OdeBayesError
from odebayes.selection.estimate import error_of_sum
from odebayes.selection.ranking import Contender, Ranking, jeffreys_grade, rank
from odebayes.stages.group_results import EvidenceByGroup
from odebayes.stages.groups import some
from odebayes.stages.result import Result

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonByGroup(Ranking, Result):
    """The ranking is the ensemble's, in which all groups follow one model.

    `table` has a row for each group: its most probable model, and the Bayes factor for the
    ensemble's best model against the group's strongest other one. `details` has a row for each
    group and model. Groups in `failures` failed under some model, and count under none.
    """

    by: str
    table: pd.DataFrame
    details: pd.DataFrame
    failures: dict[Any, str]
    evidences: dict[str, EvidenceByGroup]
    observables: tuple[str, ...]

    @property
    def doubts(self) -> list[str]:
        doubts = super().doubts
        if len(doubtful := self.table.index[~self.table["reliable"]]):
            doubts.append(f"Unreliable in {self.by} {some(doubtful)}.")
        if self.failures:
            doubts.append(f"Failed, and left out: {self.by} {some(self.failures)}.")
        return doubts

    @property
    def verdict(self) -> str:
        wins = self.table["best"].value_counts()
        counts = ", ".join(f"{name} in {count:,}" for name, count in wins.items())
        return (
            f"{super().verdict} That is for all {len(self.table):,} groups by {self.by} together; "
            f"one by one, the most probable is {counts}."
        )

    @property
    def caution(self) -> str:
        return self.about_best(self.evidences[self.best].misfit(lambda evidence: evidence.misfit))

    def overview(self) -> pd.DataFrame:
        return self.models

    def plot(self) -> Any:
        """Each group's Bayes factor."""
        from odebayes.report import groups as figures

        return figures.bayes_factors(self)

    def section(self) -> "Section":
        from odebayes.report import groups as figures

        return figures.comparison_section(self)


def rank_groups(
    evidences: dict[str, EvidenceByGroup],
    nested: Sequence[tuple[str, str]],
    prior_probabilities: Mapping[str, float] | None,
    **others: Any,
) -> ComparisonByGroup:
    first = next(iter(evidences.values()))
    failures = {
        label: f"{name}: {reason}"
        for name, result in evidences.items()
        for label, reason in result.failures.items()
    }
    contenders = {
        label: {name: result.member(label).result.contender for name, result in evidences.items()}
        for label in first
        if label not in failures
    }
    if not contenders:
        raise OdeBayesError(f"No group has a result under every model. {[*failures.values()][0]}")
    rankings = {
        label: rank(each, nested, prior_probabilities) for label, each in contenders.items()
    }
    details = pd.concat({label: r.models for label, r in rankings.items()}, names=[first.by])
    totals = {name: _joined([each[name] for each in contenders.values()]) for name in evidences}
    ensemble = rank(totals, nested, prior_probabilities)
    # A group's parameters are informed by its own measurements alone.
    ensemble.models["bic"] = details["bic"].groupby(level=-1).sum()
    rows = [_row(rankings[label], each, ensemble.best) for label, each in contenders.items()]
    table = pd.DataFrame(rows, index=pd.Index(list(contenders), name=first.by))
    return ComparisonByGroup.of(
        ensemble,
        by=first.by,
        table=table,
        details=details,
        failures=failures,
        evidences=evidences,
        **others,
    )


def require_same_groups(problems: Mapping[str, "Problem"], by: str) -> None:
    """For problems that have the same measurements, as a whole."""
    from odebayes.problem.subsets import group_rows

    def measured(problem: "Problem") -> dict[Any, Any]:
        groups = group_rows(problem.tables, by)
        return {label: np.sort(problem.observed[rows]) for label, rows in groups.items()}

    (first, ours), *others = ((name, measured(problem)) for name, problem in problems.items())
    for name, theirs in others:
        for label, values in ours.items():
            other = theirs.get(label, ())
            if len(other) != len(values) or not np.allclose(values, other, rtol=1e-12, atol=0):
                raise OdeBayesError(
                    f"{first} and {name} have different measurements for {by} {label}. "
                    f"Give each measurement the same {by} in every model."
                )


def _joined(parts: list[Contender]) -> Contender:
    return Contender(
        sum(part.log_evidence for part in parts),
        error_of_sum([p.std_error for p in parts], [p.quadrature_error for p in parts]),
        all(part.reliable for part in parts),
        sum(part.log_likelihood for part in parts),
        sum(part.parameters for part in parts),
        sum(part.measurements for part in parts),
    )


def _row(ranking: Ranking, contenders: dict[str, Contender], model: str) -> dict[str, Any]:
    rivals = (name for name in contenders if name != model)
    rival = max(rivals, key=lambda name: contenders[name].log_evidence)
    log_factor, error = ranking.log_bayes_factor(model, rival)
    tests = ranking.likelihood_ratio_tests[["smaller", "larger", "p_value"]].to_numpy()
    return {
        "best": ranking.best,
        "probability": ranking.probabilities.iloc[0],
        "model": model,
        "against": rival,
        "log_bayes_factor": log_factor,
        "std_error": error,
        "grade": jeffreys_grade(log_factor),
        **{f"p_value {smaller} in {larger}": p for smaller, larger, p in tests},
        "reliable": ranking.reliable,
    }
