"""Checks that hold for every version of PEtab."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from odebayes.errors import did_you_mean
from odebayes.model.sbml import read_sbml
from odebayes.model.system import System
from odebayes.problem.cells import Row, rows_of
from odebayes.problem.definition import Parameter
from odebayes.problem.grammar import IDENTIFIER
from odebayes.problem.space import has_mass, supported_bounds
from odebayes.problem.tables import Faults, Tables

_EMPTY_MODEL = (
    '<?xml version="1.0" encoding="UTF-8"?><sbml level="3" version="2" '
    'xmlns="http://www.sbml.org/sbml/level3/version2/core"><model/></sbml>'
)


def readable_parts(
    tables: Tables, required: Mapping[str, Sequence[str]], faults: Faults
) -> tuple[Tables, System]:
    """A model or table that cannot be used counts as empty, so that the rest is still checked.

    An absent table, or a model without a source, was reported when its file was read.
    """
    system = None
    with faults.noting():
        system = read_sbml(tables.sbml, tables.sbml_source) if tables.sbml_source else None
    if system is None:
        faults.unread.add("model")
    frames = dict(tables.frames)
    for kind, columns in required.items():
        frame = frames.get(kind)
        missing = [] if frame is None else [column for column in columns if column not in frame]
        for column in missing:
            faults.add(
                frames[kind].attrs.get("source", f"{kind} table"),
                f"the column {column} is missing. Add it; the header has "
                f"{', '.join(frames[kind])}.",
            )
        if frame is None or missing:
            faults.unread.add(f"{kind} table")
            frames[kind] = pd.DataFrame(columns=list(columns))
    return replace(tables, frames=frames), system or read_sbml(_EMPTY_MODEL, "model")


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
    elif low >= high or (parameter.prior and not has_mass(parameter, parameter.prior)):
        row.fault("the prior has no mass within the bounds. Change one of them.")
    elif parameter.start_prior and not has_mass(parameter, parameter.start_prior):
        row.fault("the initialization prior has no mass within the bounds. Change one of them.")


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
    for row in () if faults.unread else rows_of(tables.frames["parameter"], faults):
        name = row.text("parameterId")
        if name and name not in known:
            row.fault(
                f"{name!r} is not in the model and no table uses it."
                f"{did_you_mean(name, known)} Correct it, or remove the row."
            )
