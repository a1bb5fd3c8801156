"""What a stage returns with `by=`: every group's own result, and what they say together."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from odebayes.arguments import require_level
from odebayes.arrays import Floats, Indices
from odebayes.errors import OdeBayesError
from odebayes.sampling.pooling import pool
from odebayes.stages.group_routes import JointRoute
from odebayes.stages.result import Result
from odebayes.stages.run import Out
from odebayes.tasks import generator
from odebayes.wording import counted, listing

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem
    from odebayes.report.page import Section

_INSPECTED = 20


@dataclass(frozen=True, eq=False)
class Member:
    """One group's part. `result` lacks its problem, and is None if the group failed."""

    label: Any
    reliable: bool
    verdict: str
    result: Any = None
    # The group's row of the table, and its own overview.
    facts: dict[str, Any] = field(default_factory=dict)
    details: pd.DataFrame | None = None
    # (parameters, k), on the linear scale: estimates, or k quantiles of a distribution.
    values: Floats | None = None
    parameter_ids: tuple[str, ...] = ()


def group_problem(problem: "Problem", by: str, label: Any, rows: Indices) -> "Problem":
    from odebayes.problem.subsets import keep_measurements

    return problem.derived(keep_measurements(problem.tables, rows), f"{by} {label}")


@dataclass(frozen=True, eq=False)
class Groups(Result):
    """Maps each value of the column `by` to that group's result, unless the group failed."""

    by: str
    members: tuple[Member, ...]

    # The stage's folder, the title of its section, and what its `values` are.
    stage: ClassVar[str]
    title: ClassVar[str]
    values_are: ClassVar[str] = "best fits"
    route: ClassVar[JointRoute | None] = None

    # How a stage's subclass computes and describes one group.

    @classmethod
    def folder(cls, options: dict[str, Any], out: Out) -> str:
        return cls.stage

    @staticmethod
    def compute(function: Callable[..., Any], problem: "Problem", options: dict[str, Any]) -> Any:
        return function(problem, **options)

    @staticmethod
    def facts_of(result: Any) -> dict[str, Any]:
        return {}

    @staticmethod
    def values_of(result: Any) -> Floats | None:
        return None

    @classmethod
    def member_of(cls, label: Any, result: Any) -> Member:
        return Member(
            label,
            bool(result.reliable),
            result.verdict,
            replace(result, problem=None),
            cls.facts_of(result),
            result.overview(),
            cls.values_of(result),
            tuple(result.problem.parameter_ids),
        )

    # The groups.

    def __getitem__(self, label: Any) -> Any:
        member = self.member(label)
        if member.result is None:
            raise OdeBayesError(f"{self.by} {label} has no result. {member.verdict}")
        problem = group_problem(self.problem, self.by, member.label, self._rows[member.label])
        return replace(member.result, problem=problem)

    def __iter__(self) -> Iterator[Any]:
        return (member.label for member in self.finished)

    def __len__(self) -> int:
        return len(self.finished)

    def keys(self) -> list[Any]:
        return list(self)

    def values(self) -> Iterator[Any]:
        return (self[label] for label in self)

    def items(self) -> Iterator[tuple[Any, Any]]:
        return ((label, self[label]) for label in self)

    def member(self, label: Any) -> Member:
        return self._by_label[label]

    @cached_property
    def finished(self) -> list[Member]:
        return [member for member in self.members if member.result is not None]

    @property
    def failures(self) -> dict[Any, str]:
        """Why each group that has no result failed."""
        return {m.label: m.verdict for m in self.members if m.result is None}

    # Tables.

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each group, with its estimate (or median) of each shared parameter."""
        index = pd.Index([member.label for member in self.members], name=self.by)
        verdicts = [{"reliable": m.reliable, "verdict": m.verdict} for m in self.members]
        estimates = {name: v.median(axis=1) for name, v in self.parameter_values.items()}
        parts = ([member.facts for member in self.members], estimates, verdicts)
        frames = [pd.DataFrame(part, index=index) for part in parts]
        taken = {*frames[0], *frames[2], self.by}
        frames[1] = frames[1].rename(columns={name: f"{name} (parameter)" for name in taken})
        return pd.concat(frames, axis=1)

    @property
    def details(self) -> pd.DataFrame:
        """The table that each group's result prints, stacked."""
        return self._stacked({member.label: member.details for member in self.finished})

    @cached_property
    def parameter_values(self) -> dict[str, pd.DataFrame]:
        """For each parameter that several groups have, a row of `Member.values` for each."""
        rows: dict[str, dict[Any, Floats]] = {}
        for member in self.finished:
            if member.values is not None:
                for name, row in zip(member.parameter_ids, member.values, strict=True):
                    if not np.isnan(row[0]):
                        rows.setdefault(name, {})[member.label] = row
        return {
            name: pd.DataFrame(np.array([*found.values()]), index=[*found])
            for name, found in rows.items()
            if len(found) > 1
        }

    def pooled(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter over all groups. See `Pooled` for the columns.

        For distributions, the `cv_within` columns sum up the groups' own coefficients of variation.
        """
        require_level(level)
        rows = {}
        for name, frame in self.parameter_values.items():
            rows[name] = asdict(pool(frame.to_numpy(), level, generator(0)))
            if frame.shape[1] > 1:
                within = frame.std(axis=1) / frame.mean(axis=1).abs()
                rows[name] |= within.agg(["mean", "min", "max"]).add_prefix("cv_within_").to_dict()
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.pooled()

    def overview(self) -> pd.DataFrame:
        if self.summary.empty:
            return self.table.drop(columns="verdict")
        return self.summary[["mean", "median", "cv", "lower", "upper"]]

    def exported_tables(self) -> dict[str, pd.DataFrame]:
        """With the tables that the groups' results hold, stacked."""
        held = [name for name, v in vars(self.finished[0].result).items() if hasattr(v, "columns")]
        tables = {
            name: self._stacked({m.label: getattr(m.result, name) for m in self.finished})
            for name in held
        }
        tables |= {"groups": self.table, "details": self.details, "summary": self.summary}
        return {name: table for name, table in tables.items() if not table.empty}

    # The verdict.

    @property
    def reliable(self) -> bool:
        return all(member.reliable for member in self.members)

    @property
    def verdict(self) -> str:
        doubtful = [member.label for member in self.finished if not member.reliable]
        count = f"{counted(len(self.members), 'group')} by {self.by}"
        sentences = [f"{count}, all reliable." if self.reliable else f"{count}.", self.finding]
        if doubtful:
            sentences.append(f"Unreliable: {some(doubtful)}.")
        if failures := self.failures:
            sentences.append(f"Failed, and left out: {some(failures)}.")
        return " ".join(filter(None, sentences))

    @property
    def finding(self) -> str:
        """What the groups say together, in a sentence."""
        return ""

    def misfit(self, of: Callable[[Any], str]) -> str:
        """What `of` says of the groups' own results, if it says so of many. It looks at a few."""
        labels = list(self)[:: -(-len(self) // _INSPECTED)]
        found = {label: text for label in labels if (text := of(self[label]))}
        if 4 * len(found) < len(labels):
            return ""
        label, text = next(iter(found.items()))
        share = f"{len(found)} of {counted(len(labels), 'group')}"
        return f"This holds for {share} looked at, such as {self.by} {label}: {text}"

    def plot(self) -> Any:
        """Each parameter in every group, and pooled."""
        from odebayes.report import groups as figures

        return figures.parameters(self)

    def section(self) -> "Section":
        from odebayes.report import groups as figures

        return figures.section(self)

    def _total(self, fact: str) -> float:
        return float(sum(member.facts[fact] for member in self.finished))

    def _stacked(self, frames: dict[Any, Any]) -> pd.DataFrame:
        stacked = pd.concat(frames, names=[self.by])
        return stacked.droplevel(-1) if stacked.index.names[-1] is None else stacked

    @cached_property
    def _by_label(self) -> dict[Any, Member]:
        return {member.label: member for member in self.members}

    @cached_property
    def _rows(self) -> dict[Any, Indices]:
        from odebayes.problem.subsets import group_rows

        return group_rows(self.problem.tables, self.by)


def some(labels: Iterable[Any]) -> str:
    return listing(labels, most=6)
