"""What every public result can do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from odebayes.workflow.inputs import SavedProblem

if TYPE_CHECKING:
    import pandas as pd

    from odebayes.report.page import Section


@dataclass(frozen=True, eq=False)
class Result:
    """Base of the public results, beside the algorithm's own record:

        @dataclass(frozen=True, eq=False)
        class Fit(Multistart, Result): ...

        Fit.of(multistart, problem=problem)

    The subclass or the record supplies `reliable` and `verdict`, as fields or as properties.
    """

    problem: Any = field(kw_only=True, compare=False)

    if TYPE_CHECKING:

        @property
        def reliable(self) -> bool: ...

        @property
        def verdict(self) -> str: ...

    def __init_subclass__(cls) -> None:
        # `dataclass` writes a repr of every field unless the class has one of its own.
        if "__repr__" not in vars(cls):
            cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    @classmethod
    def of[R](cls: type[R], record: Any, **others: Any) -> R:
        """The public result with the fields of an algorithm's `record`, and `others`."""
        names = [name for name, entry in record.__dataclass_fields__.items() if entry.init]
        return cls(**({name: getattr(record, name) for name in names} | others))

    @property
    def caution(self) -> str:
        """What limits the meaning of the result, however soundly it was computed."""
        return ""

    def plot(self) -> Any:
        """The result's main figure."""
        raise NotImplementedError

    def section(self) -> "Section":
        """The result's part of the report."""
        raise NotImplementedError

    def overview(self) -> "pd.DataFrame | None":
        """The table shown under the verdict, when printed and in a notebook."""
        return None

    def exported_tables(self) -> "dict[str, pd.DataFrame]":
        """Tables saved as NAME.tsv for other programs, besides the fields that are tables."""
        return {}

    def __repr__(self) -> str:
        table = self.overview()
        if table is None:
            return self.headline()
        return f"{self.headline()}\n{table_as_text(table)}"

    def _repr_html_(self) -> str:
        return as_html([self], self.overview())

    def headline(self) -> str:
        """The verdict, after what it is about."""
        problem = vars(self)["problem"]
        name = getattr(problem, "name", None)
        subject = f"{type(self).__name__} of {name}" if name else type(self).__name__
        if getattr(problem, "simulated", False):
            subject += " (simulated data)"
        if not self.reliable:
            subject += " (UNRELIABLE)"
        return f"{subject}: {self.verdict}"


def table_as_text(table: "pd.DataFrame") -> str:
    return table.to_string(max_rows=30, min_rows=20, float_format="{:.6g}".format)


def as_html(results: Iterable[Result], table: "pd.DataFrame | None", title: str = "") -> str:
    """For a notebook: each verdict beside a bar in the report's colours, then the table."""
    parts = [f"<p><b>{escape(title)}</b></p>"] if title else []
    for result in results:
        tone = "#009e73" if result.reliable else "#d55e00"
        for color, text in ((tone, result.headline()), ("#e69f00", result.caution)):
            bar = f"border-left: 4px solid {color}; padding-left: .6em; white-space: pre-line"
            parts += [f'<p style="{bar}">{escape(text)}</p>'] if text else []
    if table is not None:
        parts.append(table.to_html(max_rows=30, float_format="{:.6g}".format, na_rep="", border=0))
    # Names with dollar signs are not mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _get_problem(result: Result) -> Any:
    problem = vars(result)["problem"]
    return problem.loaded if isinstance(problem, SavedProblem) else problem


def _set_problem(result: Result, problem: Any) -> None:
    vars(result)["problem"] = problem


# A result that was opened from disk loads its problem on first use.
Result.problem = property(_get_problem, _set_problem)  # type: ignore[misc]
