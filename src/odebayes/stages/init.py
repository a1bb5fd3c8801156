"""A problem from a model and a plain table."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from odebayes.arguments import Names, as_list
from odebayes.errors import OdeBayesError
from odebayes.exchange.drafting import draft
from odebayes.exchange.layout import Hints
from odebayes.exchange.sizing import sized
from odebayes.problem.loading import Source, read_model
from odebayes.problem.problem import Problem
from odebayes.problem.sheets import read_data_table, text_frame
from odebayes.workflow.handover import hand_over


def init(
    model: Source,
    data: pd.DataFrame | Source,
    out: Source | None = None,
    *,
    time: str | None = None,
    values: Names = (),
    observe: str | Mapping[str, str] | None = None,
    observable: str | None = None,
    group: str | None = None,
    condition: str | None = None,
    sets: Mapping[str, str] | None = None,
    sd: Names = (),
    ignore: Names = (),
    noise: str = "normal",
    estimate: Names = (),
    fix: Names = (),
    time_unit: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Problem:
    """Make a problem from SBML and a long or wide table, and print what was assumed.

    `data` is a DataFrame or a CSV, TSV or xlsx file. With `out`, the problem is also written to
    that folder as PEtab. The options are needed only where the columns' names do not say enough:

    time, values, sd, ignore: the columns of times, of measurements, of their known standard
        deviations, and those to leave out.
    observe: the formula that is measured, or formulas by column or label.
    observable, condition, group: the columns that say what a row measures, under which condition,
        and in which cell or subject.
    sets: by column, the parameter or start value of the model that it gives.
    noise: normal, lognormal, laplace or gamma.
    estimate, fix: ids to estimate, or to leave at their values, against the default.
    time_unit: the table's unit of time, such as "s", or "s:h" to give the model's as well.
    sheet, decimal: the sheet of a workbook, and the decimal mark.
    """
    formulas = {"": observe} if isinstance(observe, str) else observe or {}
    hints = Hints(
        time=None if time is None else str(time),
        values=as_list(values),
        observable=observable,
        group=group,
        condition=condition,
        sd=as_list(sd),
        ignore=as_list(ignore),
        observe={str(name): formula for name, formula in formulas.items()},
        sets=sets or {},
        time_unit=time_unit,
        decimal=decimal,
    )
    if not isinstance(data, pd.DataFrame) and Path(data).suffix.lower() in (".xml", ".sbml"):
        raise OdeBayesError(f"{data}: this is no table. Give the model first, and then the data.")
    sbml, source = read_model(model)
    if isinstance(data, pd.DataFrame):
        table = text_frame(data, "data")
    else:
        table = read_data_table(Path(data).expanduser(), hints.weight, sheet)
    if table.empty:
        raise OdeBayesError(f"{table.attrs['source']}: the table has no rows. Fill them in.")
    drafted = draft(
        sbml, source, table, hints, noise=noise, estimate=as_list(estimate), fixed=as_list(fix)
    )
    folder = None if out is None else Path(out).expanduser()
    name = folder.resolve().name if folder else Path(source).stem
    problem, findings = sized(Problem(drafted.tables, name))
    notes = "\n".join(
        textwrap.fill(
            note, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
        # What needs the user's hand comes last, where it stays in view.
        for note in (*sorted(drafted.notes, key=lambda note: " NOT " in note), *findings)
    )
    if folder:
        hand_over(folder, {**problem.tables.files(), "assumptions.txt": f"{notes}\n".encode()})
    print(f"Read {len(problem.observed):,} measurements from {table.attrs['source']}. Assumed:")
    print(notes)
    return problem
