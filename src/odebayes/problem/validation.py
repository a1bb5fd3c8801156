"""Checks that hold for every version of PEtab."""

from collections.abc import Mapping

from odebayes.errors import did_you_mean
from odebayes.model.system import System
from odebayes.problem.cells import Row, rows_of
from odebayes.problem.definition import Parameter
from odebayes.problem.grammar import IDENTIFIER
from odebayes.problem.space import supported_bounds
from odebayes.problem.tables import Faults, Tables


def check_parameter(row: Row, parameter: Parameter, system: System) -> None:
    if system.holder(parameter.symbol) is None:
        row.fault(f"{parameter.id} follows a rule in the model. Remove the row.")
    elif parameter.symbol in system.rules:
        row.fault(f"{parameter.id} is a species. Set its start value in the condition table.")
    if not parameter.estimate:
        return
    low, high = supported_bounds(parameter)
    if parameter.lower >= parameter.upper:
        row.fault("lowerBound is not below upperBound. Correct them, or do not estimate it.")
    elif parameter.scale != "lin" and parameter.lower < 0:
        row.fault(f"lowerBound is negative on a {parameter.scale} scale. Raise it, or use lin.")
    elif low >= high:
        row.fault("the prior has no mass within the bounds. Change one of them.")


def refuse_columns(
    tables: Tables, foreign: Mapping[str, Mapping[str, str]], faults: Faults
) -> None:
    """The other version's columns would be ignored, though the user means something by them.

    `foreign` gives, by kind of table, each such column and the one to use instead.
    """
    for kind, columns in foreign.items():
        frame = tables.frames[kind]
        for column in columns.keys() & set(frame):
            for place in frame.index[~frame[column].isin(["", "lin"])][:1]:
                faults.add(
                    place,
                    f"{column} is not part of PEtab v{tables.version}. Use {columns[column]}.",
                )


def names_in_use(tables: Tables) -> set[str]:
    """The ids that appear in any table but the parameter table."""
    cells = {
        cell
        for kind, frame in tables.frames.items()
        if kind != "parameter"
        for column in frame
        if column not in ("time", "measurement")
        for cell in frame[column].unique()
    }
    return set(IDENTIFIER.findall(" ".join(cells)))


def check_usage(tables: Tables, system: System, faults: Faults) -> None:
    """A misspelt parameter would be estimated to no effect, while the intended one stayed fixed."""
    known = {*system.symbols, *names_in_use(tables)}
    for row in rows_of(tables.frames["parameter"], faults):
        name = row.text("parameterId")
        if name and name not in known:
            row.fault(
                f"{name!r} is not in the model and no table uses it."
                f"{did_you_mean(name, known)} Correct it, or remove the row."
            )
