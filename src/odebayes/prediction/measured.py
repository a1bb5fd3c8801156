"""Sorts a problem's measurements into time courses, dose responses and single points.

Every measurement lands in exactly one panel. Measurements share a panel only if they share an
observable and its scale and offset parameters, since they are otherwise not comparable.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.arrays import Floats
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

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

MOST_LINES, MOST_CATEGORIES = 4, 6
_OVERRIDES, _NOISE = "observableParameters", "noiseParameters"
_SERIES = [PREEQUILIBRATION, CONDITION, _OVERRIDES]


def measured_layout(problem: "Problem", time_points: int, dose_points: int = 0) -> Layout:
    """Curves get `time_points` times, and `dose_points` doses besides those that were measured."""
    return _Sorter(problem, time_points, dose_points).layout()


def start_time(problem: "Problem", condition: str) -> float:
    """Zero, unless the condition is an experiment of PEtab v2 that starts at another time."""
    periods = problem.definition.experiments.get(condition, ())
    return min((period.start for period in periods if period.start > -np.inf), default=0.0)


class _Sorter:
    def __init__(self, problem: "Problem", time_points: int, dose_points: int) -> None:
        self._problem, self._time_points, self._dose_points = problem, time_points, dose_points
        self._layout = Layout()
        self._table = table = problem.measurements
        text = table.reindex(columns=["observableId", *_SERIES, _NOISE]).astype(object)
        self._rows = rows = text.fillna("").map(str).assign(time=table["time"])
        conditions = problem.conditions
        self._names = conditions.get("conditionName", pd.Series()).dropna()
        self._settings = conditions.drop(columns="conditionName", errors="ignore")
        self._time = time_label(problem.definition.system.time_unit)

        # What was done in each row. A number given to an observable, such as the free ligand in a
        # binding assay, counts as a setting.
        parts = rows[_OVERRIDES].str.split(";", expand=True).fillna("")
        numbers = parts.apply(pd.to_numeric, errors="coerce")
        self._slots = {f"observable parameter {slot + 1}": slot for slot in numbers}
        self._inputs = pd.concat(
            [
                self._settings.loc[rows[CONDITION]].set_axis(rows.index),
                numbers.set_axis(list(self._slots), axis=1),
                rows[PREEQUILIBRATION].rename("before"),
            ],
            axis=1,
        )
        named = parts.where(numbers.isna(), "").to_numpy()
        rows["scaling"] = [", ".join(filter(None, names)) for names in named]

    def layout(self) -> Layout:
        lone = []
        for _, rows in self._rows.groupby("observableId", sort=False):
            scalings = rows.groupby("scaling", sort=False)
            left = pd.concat(self._sort(part, scalings.ngroups > 1) for _, part in scalings)
            left = self._scattered_times(left)
            if len(groups := _groups(left, [*_SERIES, "time"])) == 1:
                lone += groups
            else:
                self._categories(groups)
        self._categories(lone)
        return self._layout

    def _sort(self, rows: pd.DataFrame, name_scaling: bool) -> pd.DataFrame:
        """Adds the panels of rows that share a scaling, and returns the rows that fit none."""
        # The last name is usually the scale, which says most about the experiment.
        note = rows["scaling"].iloc[0].rpartition(", ")[2] if name_scaling else ""
        courses = [part for part in _courses(rows) if part["time"].nunique() > 2]
        rows = _without(rows, courses)
        responses = []
        while (found := self._dose_series(rows))[1]:
            responses.append(found)
            rows = _without(rows, found[1])
        short = [part for part in _courses(rows) if part["time"].nunique() == 2]
        position = self._settings.index.get_loc
        courses = sorted(courses + short, key=lambda part: position(part[CONDITION].iloc[0]))
        for parts in evenly(courses, MOST_LINES):
            self._time_panel(list(parts), note)
        for dose, series in responses:
            for parts in evenly(series, MOST_LINES):
                self._dose_panel(list(parts), dose, note)
        return _without(rows, short)

    def _dose_series(self, rows: pd.DataFrame) -> tuple[str, list[pd.DataFrame]]:
        """The longest runs of rows, at one time each, that differ in one number alone."""
        inputs = self._inputs.loc[rows.index]
        counts = inputs.nunique(dropna=False)
        for dose in counts[counts > 2].sort_values(ascending=False, kind="stable").index:
            values = pd.to_numeric(inputs[dose], errors="coerce")
            others = [inputs[name] for name in counts.index[counts > 1] if name != dose]
            groups = rows[np.isfinite(values)].groupby(["time", *others], dropna=False)
            series = [part for _, part in groups if values[part.index].nunique() > 2]
            if series:
                return dose, series
        return "", []

    def _time_panel(self, parts: list[pd.DataFrame], note: str) -> None:
        times = np.concatenate([part["time"] for part in parts])
        log = log_times(times)
        lines = []
        for part, label in zip(parts, self._labels(parts), strict=True):
            start = start_time(self._problem, part[CONDITION].iloc[0])
            grid = time_grid(part["time"].to_numpy(), self._time_points, log, start)
            curve = self._repeated(part, len(grid)).assign(time=grid)
            lines.append(self._line(label, part, part["time"], curve, grid))
        if len(parts) == 1 and self._rows[CONDITION].nunique() > 1:
            note = note or self._condition_name(parts[0])
        self._add(parts, note, self._time, lines, log_x=log)

    def _dose_panel(self, parts: list[pd.DataFrame], dose: str, note: str) -> None:
        doses = [pd.to_numeric(self._inputs.loc[part.index, dose]) for part in parts]
        log = spans_decades(np.concatenate(doses))
        lines = []
        for part, x, label in zip(parts, doses, self._labels(parts, dose), strict=True):
            distinct = x.drop_duplicates().sort_values()
            low, high = distinct[distinct > 0].min() if log else distinct.min(), distinct.max()
            # A change made in mid-experiment, named like "dose at 10", cannot be set anew.
            count = self._dose_points if dose.isidentifier() or dose in self._slots else 0
            between = (np.geomspace if log else np.linspace)(low, high, count)[1:-1]
            curve = pd.concat([self._table.loc[distinct.index], self._dosed(part, dose, between)])
            grid = np.concatenate([distinct, between])
            order = np.argsort(grid)
            lines.append(self._line(label, part, x, curve.iloc[order], grid[order]))
        if len(times := {part["time"].iloc[0] for part in parts}) == 1:
            note = ", ".join(filter(None, [note, moment(times.pop())]))
        self._add(parts, note, dose, lines, log_x=log)

    def _dosed(self, part: pd.DataFrame, dose: str, values: Floats) -> pd.DataFrame:
        """Copies of a row at other doses."""
        rows, first = self._repeated(part, len(values)), part.iloc[0]
        if dose in self._slots:
            cells, slot = first[_OVERRIDES].split(";"), self._slots[dose]
            texts = [";".join([*cells[:slot], str(v), *cells[slot + 1 :]]) for v in values]
            return rows.assign(**{_OVERRIDES: texts})
        new = {
            f"{first[CONDITION]}, {dose} = {value}": {"base": first[CONDITION], dose: value}
            for value in values
        }
        self._layout.conditions |= new
        return rows.assign(**{CONDITION: list(new)})

    def _scattered_times(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Courses whose scaling changes with every time have no curve. Returns the other rows."""
        finite = rows[np.isfinite(rows["time"])]
        parts = [p for p in _groups(finite, _SERIES[:2]) if p["time"].nunique() > MOST_CATEGORIES]
        for part in parts:
            line = self._line("", part, part["time"])
            self._add([part], self._condition_name(part), self._time, [line])
        return _without(rows, parts)

    def _categories(self, groups: list[pd.DataFrame]) -> None:
        for run in evenly(groups, MOST_CATEGORIES):
            parts = list(run)
            rows = pd.concat(parts)
            x = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
            times = rows["time"].unique()
            note = moment(times[0]) if len(times) == 1 else ""
            if len(parts) == 1:
                labels = [self._condition_name(rows)]
            elif rows["observableId"].nunique() > 1:
                labels = [self._title([part]) for part in parts]
            else:
                labels = self._labels(parts, "")
            self._add(parts, note, "", [self._line("", rows, x)], categories=tuple(labels))

    def _line(
        self,
        label: str,
        part: pd.DataFrame,
        x: Any,
        curve: pd.DataFrame | None = None,
        grid: Floats | None = None,
    ) -> Line:
        """Noise that is given row by row cannot follow a curve, so it is drawn as bars."""
        x, drawn = np.asarray(x, dtype=float), {}
        if curve is not None:
            drawn["curve"] = self._layout.add_rows(curve, grid)
        if curve is None or part[_NOISE].nunique() > 1:
            distinct = ~part.duplicated().to_numpy()
            rows = self._table.loc[part.index[distinct]]
            drawn["marks"] = self._layout.add_rows(rows, x[distinct])
        return Line(label, measured_x=x, measured_y=self._problem.observed[part.index], **drawn)

    def _add(
        self, parts: list[pd.DataFrame], note: str, x_label: str, lines: list[Line], **axes: Any
    ) -> None:
        log_noise = all(self._problem.noise.log_scale[part.index[0]] for part in parts)
        panel = Panel(self._title(parts), note, x_label, tuple(lines), log_noise=log_noise, **axes)
        self._layout.panels.append(panel)

    def _repeated(self, part: pd.DataFrame, count: int) -> pd.DataFrame:
        return self._table.loc[part.index[:1].repeat(count)]

    def _title(self, parts: list[pd.DataFrame]) -> str:
        ids = {part["observableId"].iloc[0] for part in parts}
        if len(ids) > 1:
            return "By observable"
        return self._problem.definition.observables[ids.pop()].name.removeprefix("observable_")

    def _condition_name(self, part: pd.DataFrame) -> str:
        condition = part[CONDITION].iloc[0]
        return str(self._names.get(condition, condition))

    def _labels(self, parts: list[pd.DataFrame], dose: str | None = None) -> list[str]:
        """The shortest text that tells the parts apart. With a `dose`, each part has one time."""
        first = [part.index[0] for part in parts]
        inputs = self._inputs.loc[first].drop(columns=[dose], errors="ignore")
        # Of switches that are always thrown together, one says it all.
        patterns = {tuple(map(str, inputs[name])): name for name in reversed(list(inputs))}
        varied = [name for pattern, name in patterns.items() if len(set(pattern)) > 1]
        choices = [
            [
                ", ".join(_setting(name, row[name]) for name in varied)
                for _, row in inputs.iterrows()
            ],
            [self._condition_name(part) for part in parts],
            [part[CONDITION].iloc[0] for part in parts],
            [part["scaling"].iloc[0] for part in parts],
        ]
        if dose is not None and self._rows.loc[first, "time"].nunique() > 1:
            times = [moment(time) for time in self._rows.loc[first, "time"]]
            choices = [
                [", ".join(filter(None, pair)) for pair in zip(labels, times, strict=True)]
                for labels in choices
            ]
        choices = choices[:1] if dose else choices
        return min(choices, key=lambda labels: (-len(set(labels)), max(map(len, labels)) > 30))


def _setting(name: str, value: Any) -> str:
    if pd.isna(value) or value == "":
        return f"{name} unset"
    return f"{name} = {value}" if isinstance(value, str) else f"{name} = {value:g}"


def _groups(rows: pd.DataFrame, columns: list[str]) -> list[pd.DataFrame]:
    return [part for _, part in rows.groupby(columns, sort=False)]


def _courses(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return _groups(rows[np.isfinite(rows["time"])], _SERIES)


def _without(rows: pd.DataFrame, parts: list[pd.DataFrame]) -> pd.DataFrame:
    return rows.drop(np.concatenate([part.index for part in parts])) if parts else rows
