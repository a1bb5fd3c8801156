"""Parts of a problem: some of its measurements, with only what those need."""

from dataclasses import replace
from typing import Any

from odebayes.arrays import Indices, Mask
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.model.sbml import read_sbml
from odebayes.problem.tables import Tables, as_values
from odebayes.problem.validation import names_in_use
from odebayes.problem.versions import labelled_measurements, pruned


def keep_measurements(tables: Tables, rows: Indices | Mask) -> Tables:
    """Conditions, observables and parameters that only the other rows use are dropped."""
    measurements = tables.frames["measurement"].iloc[rows]
    part = pruned(replace(tables, frames={**tables.frames, "measurement": measurements}))
    used = names_in_use(part) | read_sbml(tables.sbml, tables.sbml_source).symbols.keys()
    parameters = part.frames["parameter"]
    kept = parameters[parameters["parameterId"].isin(used)]
    return replace(part, frames={**part.frames, "parameter": kept}, visualization=None)


def split(tables: Tables, column: str) -> dict[Any, Tables]:
    groups = group_rows(tables, column)
    return {label: keep_measurements(tables, rows) for label, rows in groups.items()}


def group_rows(tables: Tables, column: str) -> dict[Any, Indices]:
    """The measurements' positions for each value of `column`, in the order of first appearance."""
    measurements = labelled_measurements(tables)
    if column not in measurements:
        raise OdeBayesError(
            f"The measurement table has no column {column!r}.{did_you_mean(column, measurements)} "
            f"It has {', '.join(measurements)}."
        )
    labels = as_values(measurements[[column]])[column]
    if labels.isna().any():
        place = measurements.index[labels.isna().argmax()]
        raise OdeBayesError(f"{place}: {column} is empty. Name the row's group, or remove the row.")
    rows = labels.groupby(labels, sort=False).indices
    return {label: rows[label] for label in labels.unique().tolist()}
