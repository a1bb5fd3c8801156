"""The rows and panels that answer a request."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.prediction.layout import (
    CONDITION,
    PREEQUILIBRATION,
    Layout,
    Line,
    Panel,
    evenly,
    log_times,
    moment,
    spans_decades,
    time_grid,
    time_label,
)
from odebayes.prediction.measured import MOST_CATEGORIES, measured_layout, start_time
from odebayes.prediction.request import Request
from odebayes.problem import probing

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

TIME_POINTS = 50
MOST_DEFAULT_STATES = 60
MOST_LINES = 10
# Columns beside PEtab's: a row's condition as the user named it, and the scanned value.
NAMED, DOSE = "<condition>", "<dose>"


def reference_condition(problem: "Problem") -> str:
    """The condition with the most measurements."""
    return str(problem.measurements[CONDITION].value_counts(sort=False).idxmax())


def based_conditions(problem: "Problem", request: Request) -> list[tuple[str, str, dict[str, Any]]]:
    """Each condition's name, the id of the one that it builds on, and its changes."""
    known, reference, result = list(problem.conditions.index), reference_condition(problem), []
    for name, pairs in request.conditions or ((reference, ()),):
        changes: dict[str, Any] = dict(pairs)
        if not changes and name not in known:
            raise OdeBayesError(
                f"There is no condition {name!r}.{did_you_mean(name, known)} For a new one, say "
                "what it sets; to repeat another under a new name, set base to its id."
            )
        result.append((name, changes.pop("base", name if name in known else reference), changes))
    return result


def implied_base(problem: "Problem", request: Request) -> str:
    """The condition that was chosen for the user, from several; otherwise nothing."""
    known = problem.conditions.index
    chosen = all(name in known or "base" in dict(pairs) for name, pairs in request.conditions)
    if len(known) == 1 or request.as_measured or (request.conditions and chosen):
        return ""
    return reference_condition(problem)


def state_ids(problem: "Problem") -> list[str]:
    """A species in a changing compartment is a rule over its amount, which has no id."""
    system = problem.definition.system
    changing = [species for species in system.amounts if system.holder(species) != species]
    return [s.name for s in (*system.states, *changing) if s.name.isidentifier()]


def lay_out(problem: "Problem", request: Request, x: Floats | None = None) -> tuple[Layout, int]:
    """The layout, and how many of its panels come first and show measurements.

    The default variables leave out states that cannot be solved at the point `x`.
    """
    states = [] if request.variables else state_ids(problem)[:MOST_DEFAULT_STATES]
    if states and x is not None:
        states = _solvable(problem, request, states, x)
    if request.as_measured:
        layout, variables = measured_layout(problem, TIME_POINTS), states
    else:
        observables = list(problem.measurements["observableId"].unique())
        layout, variables = Layout(), list(request.variables) or [*observables, *states]
    measured = len(layout.panels)
    if variables:
        _add_panels(layout, problem, request, variables)
    return layout, measured


def _solvable(problem: "Problem", request: Request, states: list[str], x: Floats) -> list[str]:
    """A state that only accumulates has no steady state, and would fail those solved with it."""
    layout = Layout()
    _add_panels(layout, problem, request, states)
    trial = problem.with_measurements(layout.rows, layout.conditions)
    if np.isfinite(trial.solve(x)).all():
        return states
    if not (half := len(states) // 2):
        return []
    return [
        s for part in (states[:half], states[half:]) for s in _solvable(problem, request, part, x)
    ]


def _add_panels(layout: Layout, problem: "Problem", request: Request, variables: list[str]) -> None:
    times = np.array(request.times) if request.times else _default_times(problem, request)
    rows = _rows(layout, problem, request, variables, times)
    finite = np.isfinite(times)
    # A few times are shown one by one, and more as a course.
    in_course = np.isfinite(rows["time"]) & (finite.sum() > (3 if request.scanned else 1))
    log_time = bool(finite.any()) and log_times(times[finite])
    single = not request.scanned and rows[NAMED].nunique() == 1

    for variable, own in rows[in_course].groupby("observableId", sort=False):
        groups = [p for _, p in own.groupby(NAMED, sort=False)] if request.scanned else [own]
        for group in groups:
            lines = [
                Line(_label(request, part), curve=layout.add_rows(part, part["time"]))
                for _, part in group.groupby(CONDITION, sort=False)
            ]
            unit = time_label(problem.definition.system.time_unit)
            note = _note(problem, group)
            layout.panels += [
                Panel(_title(problem, variable), note, unit, tuple(run), log_time)
                for run in evenly(lines, MOST_LINES)
            ]
    for time, at in rows[~in_course].groupby("time"):
        if single:
            titles = [_title(problem, variable) for variable in variables]
            _add_categories(layout, moment(time), _note(problem, at), at, titles)
            continue
        for variable, own in at.groupby("observableId", sort=False):
            title, note = _title(problem, variable), _note(problem, own, moment(time))
            if not request.scanned:
                _add_categories(layout, title, note, own, list(own[NAMED]))
                continue
            lines = [
                Line(str(name), curve=layout.add_rows(part, part[DOSE]))
                for name, part in own.groupby(NAMED, sort=False)
            ]
            log = spans_decades(request.doses)
            layout.panels += [
                Panel(title, note, request.scanned, tuple(run), log)
                for run in evenly(lines, MOST_LINES)
            ]


def _rows(
    layout: Layout, problem: "Problem", request: Request, variables: list[str], times: Floats
) -> pd.DataFrame:
    """Every condition, dose, variable and time. New conditions go into the layout."""
    frames = []
    for name, base, changes in based_conditions(problem, request):
        periods = problem.definition.experiments.get(base, ())
        if request.equilibrate and any(period.start == -np.inf for period in periods):
            raise OdeBayesError(
                "equilibrate works on PEtab v1 problems only. Add the experiment to the tables, "
                "with no measurements, and ask for it by its id."
            )
        for dose in request.doses or (np.nan,):
            scan = {request.scanned: dose} if request.scanned else {}
            # Unlike any id, so that the conditions that others build on stay as they are.
            key = f"{name}, {request.scanned} = {dose}" if scan else f"{name} (predicted)"
            settings = {key: {"base": base, **changes, **scan}}
            frame, _ = probing.grid(problem.tables, variables, times, settings)
            layout.conditions |= settings
            if request.equilibrate and (before := frame.iloc[0].get(PREEQUILIBRATION)):
                frame[PREEQUILIBRATION] = f"{name} (before)"
                layout.conditions[f"{name} (before)"] = {"base": before, **changes}
            frames.append(frame.assign(**{NAMED: name, DOSE: dose}))
    return pd.concat(frames, ignore_index=True)


def _default_times(problem: "Problem", request: Request) -> Floats:
    measured = problem.measurements["time"].to_numpy()
    start = max(start_time(problem, base) for _, base, _ in based_conditions(problem, request))
    measured = np.unique(np.maximum(measured, start))
    finite = measured[np.isfinite(measured)]
    if not (finite > start).any():
        return measured
    course = time_grid(finite[[0, -1]], TIME_POINTS, log_times(finite), start)
    return np.union1d(course, measured[~np.isfinite(measured)])


def _add_categories(
    layout: Layout, title: str, note: str, rows: pd.DataFrame, labels: list[str]
) -> None:
    for run in evenly(range(len(rows)), MOST_CATEGORIES):
        line = Line("", marks=layout.add_rows(rows.iloc[list(run)], range(len(run))))
        names = tuple(labels[i] for i in run)
        layout.panels.append(Panel(title, note, "", (line,), categories=names))


def _title(problem: "Problem", variable: Any) -> str:
    observables: Mapping = problem.definition.observables
    name = observables[variable].name if variable in observables else variable
    return name.removeprefix("observable_")


def _label(request: Request, rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    return f"{request.scanned} = {first[DOSE]:.3g}" if request.scanned else first[NAMED]


def _note(problem: "Problem", rows: pd.DataFrame, *others: str) -> str:
    """The condition, where no legend names it and it could be another."""
    names = list(rows[NAMED].unique())
    obvious = len(names) > 1 or names == list(problem.conditions.index)
    return ", ".join([*([] if obvious else names), *others])
