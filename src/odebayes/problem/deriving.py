"""One problem's tables from another's. Values and bounds are on the linear scale."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from operator import gt, lt
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odebayes.arguments import as_list, require_choice
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.model.algebra import as_float
from odebayes.model.sbml import read_sbml
from odebayes.model.system import System
from odebayes.problem.parameters import TRUTH
from odebayes.problem.sheets import note_misspelt_columns, petab_frame, read_petab_table, text_frame
from odebayes.problem.subsets import keep_measurements
from odebayes.problem.tables import KINDS, Faults, Tables
from odebayes.problem.versions import labelled_measurements

type Table = pd.DataFrame | str | PathLike[str]

# How far default bounds lie from a value, as a factor.
REACH = 1e3

# By version of PEtab.
_ESTIMATE_CELLS = {1: {True: "1", False: "0"}, 2: {True: "true", False: "false"}}
_PRIOR_COLUMNS = {
    1: ("objectivePriorType", "objectivePriorParameters"),
    2: ("priorDistribution", "priorParameters"),
}


def fix(tables: Tables, /, *which: str | Mapping[str, float], **values: float) -> Tables:
    """Parameters given by id alone stay at their nominal values."""
    for entry in (*which, values):
        for name, value in ({entry: None} if isinstance(entry, str) else entry).items():
            cells: dict[str, object] = {"estimate": _ESTIMATE_CELLS[tables.version][False]}
            if value is not None:
                cells["nominalValue"] = value
            tables = _edit(_with_row(tables, name), name, cells)
    return tables


def free(
    tables: Tables,
    name: str,
    lower: float | None = None,
    upper: float | None = None,
    *,
    scale: str | None = None,
) -> Tables:
    """Bounds that are neither given nor in the table lie three decades from the value."""
    tables = _with_row(tables, name)
    row = _row(tables, name)
    listed = _number(row, "lowerBound"), _number(row, "upperBound")
    has_bounds = listed[0] < listed[1]
    low, high = listed if has_bounds else default_bounds(_number(row, "nominalValue"))
    lower, upper = low if lower is None else lower, high if upper is None else upper
    if math.isnan(lower) or math.isnan(upper):
        raise OdeBayesError(f"{name} has no size to take bounds from. Give `lower` and `upper`.")
    cells: dict[str, object] = {"estimate": _ESTIMATE_CELLS[tables.version][True]}
    if tables.version == 1 or scale:
        usual = row.get("parameterScale") if has_bounds else None
        cells["parameterScale"] = scale or ((usual or "log10") if lower > 0 else "lin")
    return with_bounds(_edit(tables, name, cells), name, lower, upper)


def with_bounds(
    tables: Tables, name: str, lower: float | None = None, upper: float | None = None
) -> Tables:
    """A nominal value outside the new bounds moves to the nearer one."""
    nominal = _number(_estimated_row(tables, name), "nominalValue")
    cells: dict[str, object] = {}
    for column, bound, is_beyond in (("lowerBound", lower, lt), ("upperBound", upper, gt)):
        if bound is not None:
            cells[column] = bound
            if is_beyond(nominal, bound):
                cells["nominalValue"] = bound
    return _edit(tables, name, cells)


def with_prior(tables: Tables, name: str, distribution: str | None, *arguments: float) -> Tables:
    """`distribution` and `arguments` are as in the parameter table. None removes the prior."""
    _estimated_row(tables, name)
    kind = distribution or ""
    # Either version's spelling will do: logNormal in the first, log-normal in the second.
    if tables.version == 1:
        kind = re.sub(r"(?i)^log-?(\w)", lambda match: f"log{match[1].upper()}", kind)
    else:
        kind = re.sub("^log-?", "log-", kind.lower())
    kind_column, numbers_column = _PRIOR_COLUMNS[tables.version]
    return _edit(tables, name, {kind_column: kind, numbers_column: ";".join(map(str, arguments))})


def with_nominal(tables: Tables, values: Mapping[str, float]) -> Tables:
    frame = tables.frames["parameter"]
    listed = set(frame["parameterId"])
    for name in values:
        _require(name, listed, "is not in the parameter table")
    new = frame["parameterId"].map({name: repr(float(value)) for name, value in values.items()})
    old = frame.get("nominalValue", "")
    return tables.replacing(parameter=frame.assign(nominalValue=new.where(new.notna(), old)))


def keep(
    tables: Tables,
    *,
    observables: str | Iterable[str] | None = None,
    conditions: str | Iterable[str] | None = None,
) -> Tables:
    """Only these measurements, and the parameters that they or the model use.

    In version 2, `conditions` names experiments, or conditions for the experiments using them.
    """
    rows = labelled_measurements(tables)
    kept = np.ones(len(rows), dtype=bool)
    if observables is not None:
        measured = {name: {name} for name in rows["observableId"]}
        kept = kept & rows["observableId"].isin(_chosen(observables, measured)).to_numpy()
    if conditions is not None:
        labels = rows["simulationConditionId"]
        measured = {name: {name} for name in labels}
        if tables.version == 2:
            users = tables.frames["experiment"].groupby("conditionId")["experimentId"]
            measured = {str(name): set(group) for name, group in users if name} | measured
        kept = kept & labels.isin(_chosen(conditions, measured)).to_numpy()
    if not kept.any():
        raise OdeBayesError("No measurement is left. Keep other observables or conditions.")
    return keep_measurements(tables, kept)


def with_tables(tables: Tables, **given: Table) -> Tables:
    """With other tables, named as in `from_petab`."""
    kinds = {kind if kind == "mapping" else f"{kind}s": kind for kind in KINDS[tables.version]}
    frames, faults = dict(tables.frames), Faults()
    for name, table in given.items():
        require_choice("table", name, kinds)
        frames[kinds[name]] = frame = given_table(table, kinds[name])
        note_misspelt_columns(frame, kinds[name], faults)
    faults.raise_any()
    old, new = tables.frames["measurement"], frames["measurement"]
    if tables.version == 2 and ("experimentId" in new or "experimentId" not in old):
        # `Problem.measurements` adds this column.
        frames["measurement"] = new.drop(columns="simulationConditionId", errors="ignore")
    return replace(tables, frames=frames, visualization=None)


def with_noise(tables: Tables, sizes: ArrayLike) -> Tables:
    """With a known noise for each measurement, and without the parameters that this leaves idle."""
    rows, observables = tables.frames["measurement"], tables.frames["observable"]
    if np.shape(sizes) != (len(rows),):
        raise OdeBayesError(f"Give one size of the noise for each of the {len(rows)} measurements.")
    placeholders = "noiseParameter1_" + observables["observableId"]
    observables = observables.assign(noiseFormula=placeholders)
    if tables.version == 2:
        observables["noisePlaceholders"] = placeholders
    rows = rows.assign(noiseParameters=np.asarray(sizes))
    known = tables.replacing(measurement=rows, observable=observables)
    return keep_measurements(known, np.arange(len(rows)))


def given_table(table: Table, kind: str) -> pd.DataFrame:
    """One of PEtab's tables, from a DataFrame or a file."""
    if isinstance(table, pd.DataFrame):
        return petab_frame(text_frame(table, f"{kind} table"), kind)
    return read_petab_table(Path(table), kind)


def default_bounds(value: float) -> tuple[float, float]:
    """NaN for a value that has no size."""
    if value == 0 or not math.isfinite(value):
        return math.nan, math.nan
    low, high = sorted(map(rounded, (value / REACH, value * REACH)))
    return low, high


def rounded(value: float) -> float:
    """To three digits, for a table that people will edit."""
    return float(f"{value:.3g}")


def model_values(system: System) -> dict[str, float]:
    """Where each state and constant starts in the model as written; NaN if it does not say."""
    return {s.name: as_float(value) for s, value in system.start({}, {}).items()}


def _chosen(names: str | Iterable[str], meanings: Mapping[str, set[str]]) -> set[str]:
    names = as_list(names)
    for name in names:
        _require(name, meanings, "has no measurements")
    return set().union(*(meanings[name] for name in names))


def _require(name: str, known: Collection[str], fault: str) -> None:
    if name not in known:
        raise OdeBayesError(f"{name!r} {fault}.{did_you_mean(str(name), known)}")


def _with_row(tables: Tables, name: str) -> Tables:
    """With a row for `name`, which may so far be a constant of the model alone."""
    frame = tables.frames["parameter"]
    if name in (listed := set(frame["parameterId"])):
        return tables
    system = read_sbml(tables.sbml, tables.sbml_source)
    known = listed | {constant.name for constant in system.constants}
    _require(name, known, "is neither in the parameter table nor a constant of the model")
    if system.initial[system.symbols[name]].free_symbols:
        raise OdeBayesError(f"The model computes {name} from other values. Fix or free those.")
    row = {"parameterId": name, "nominalValue": model_values(system)[name]}
    if tables.version == 1:
        row["parameterScale"] = "lin"
    added = pd.DataFrame([row], index=pd.Index([f"parameter {name}"], name="place"))
    return tables.replacing(parameter=pd.concat([frame, added]))


def _row(tables: Tables, name: str) -> pd.Series:
    frame = tables.frames["parameter"]
    _require(name, frame["parameterId"].tolist(), "is not in the parameter table")
    return frame[frame["parameterId"] == name].iloc[0]


def _estimated_row(tables: Tables, name: str) -> pd.Series:
    row = _row(tables, name)
    if not TRUTH.get(row["estimate"].lower()):
        raise OdeBayesError(f"{name} is fixed, so bounds and priors have no effect. Free it first.")
    return row


def _number(row: pd.Series, column: str) -> float:
    return float(row.get(column) or "nan")


def _edit(tables: Tables, name: str, cells: Mapping[str, object]) -> Tables:
    frame = tables.frames["parameter"].astype(object)
    chosen = (frame["parameterId"] == name).to_numpy()
    for column, value in cells.items():
        frame.loc[chosen, column] = str(value)
    # A fault in the row is now the caller's, and no longer the file's.
    frame.index = frame.index.where(~chosen, f"parameter {name}")
    return tables.replacing(parameter=frame)
