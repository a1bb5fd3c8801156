"""Reads a measurement table, which PEtab's versions share but for how they name an experiment."""

import math
from collections.abc import Callable, Mapping

import pandas as pd
import sympy as sp

from odebayes.model.system import TIME
from odebayes.problem.cells import Names, Row, rows_of
from odebayes.problem.definition import Observable
from odebayes.problem.tables import Faults


def read_measurements(
    frame: pd.DataFrame,
    observables: Mapping[str, Observable],
    experiment_of: Callable[[Row], tuple[str, float]],
    overridable: Names,
    faults: Faults,
    probing: bool,
) -> pd.DataFrame:
    """`Definition.rows`. `experiment_of` gives a row's experiment and the earliest time in it."""
    records = []
    for row in rows_of(frame, faults):
        experiment, earliest = experiment_of(row)
        time, value = row.number("time"), row.number("measurement", math.nan if probing else None)
        if time < earliest:
            row.fault(f"the time {time:g} is before the start at {earliest:g}. Shift the times.")
        if math.isinf(value):
            row.fault("the measurement is infinite. Correct it, or remove the row.")
        if not row.known("observableId", observables, "observable table"):
            continue
        observable = observables[row.text("observableId")]
        if value <= 0 and observable.on_ratios:
            row.fault(
                f"the measurement is {value:g}, but {observable.id} has log-scale or gamma noise, "
                "which needs values above zero. Remove the row, or use noise on the linear scale."
            )
        overrides = (
            *_overrides(
                row, "observableParameters", observable.observable_placeholders, overridable
            ),
            *_overrides(row, "noiseParameters", observable.noise_placeholders, overridable),
        )
        records.append((observable.id, experiment, time, value, overrides))
    columns = ["observable", "experiment", "time", "value", "overrides"]
    return pd.DataFrame(records, columns=columns).astype({"time": float, "value": float})


def _overrides(
    row: Row, column: str, placeholders: tuple[sp.Symbol, ...], names: Names
) -> list[float | sp.Expr]:
    text = row.text(column)
    parts = [] if text.lower() in ("", "nan") else text.split(";")
    if len(parts) != len(placeholders):
        row.fault(
            f"{column} has {len(parts)} values, but the observable's formulas have "
            f"{len(placeholders)} such placeholders. Give one for each, separated by semicolons."
        )
    values: list[float | sp.Expr] = []
    for part in parts:
        try:
            values.append(float(part))
        except ValueError:
            values.append(value := row.formula(column, names, part.strip()))
            if value.has(TIME):
                row.fault(f"{column} uses the time. Put that in the observable's formula.")
        else:
            if math.isnan(values[-1]):
                row.fault(f"{column} holds NaN. Give a number or a parameter's id.")
    return values
