"""Works out what each column of a plain table is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from re import Pattern

import pandas as pd

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.exchange import names
from odebayes.exchange.vocabulary import Vocabulary
from odebayes.problem.numerals import is_missing, is_number, respell
from odebayes.problem.sheets import is_unnamed
from odebayes.wording import listing


@dataclass(frozen=True)
class Hints:
    """What the user has said about the table. `odebayes.init` describes the fields."""

    time: str | None = None
    values: Sequence[str] = ()
    observable: str | None = None
    group: str | None = None
    condition: str | None = None
    sd: Sequence[str] = ()
    ignore: Sequence[str] = ()
    # Formulas by column or label. The key "" stands for all measurements.
    observe: Mapping[str, str] = field(default_factory=dict)
    sets: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    decimal: str | None = None

    def weight(self, label: str) -> int:
        """How surely a cell with this text belongs to the header."""
        named = [self.time, *self.values, *self.sd, *self.observe, *self.sets]
        if label.casefold() in (name.casefold() for name in named if name):
            return 3
        key = names.key(label)
        return 3 if names.TIME.fullmatch(key) else int(bool(names.TIME_LIKE.fullmatch(key)))


class Layout:
    """Columns are known by position, since replicates may share a name."""

    def __init__(self, table: pd.DataFrame, vocabulary: Vocabulary, hints: Hints) -> None:
        self.table, self._vocabulary, self._hints = table, vocabulary, hints
        self.varying, self.measured = vocabulary.varying, vocabulary.measured
        self.source: str = table.attrs["source"]
        self.labels: list[str] = list(table.columns)
        self.cells: list[list[str]] = table.to_numpy().T.tolist()
        self.numeric = [j for j, cells in enumerate(self.cells) if mostly_numbers(cells)]
        #: The columns that have no role.
        self.others = [j for j, cells in enumerate(self.cells) if not all(map(is_missing, cells))]

        self._take_named(hints.ignore, "--ignore")
        self.sd = self._take_named(hints.sd, "--sd")
        values = self._take_named(hints.values, "--value")
        self.sets = {
            column: target
            for name, target in hints.sets.items()
            for column in self._take_named([name], "--set")
        }
        self.observable = self._take_one(hints.observable, "--observable")
        self.condition = self._take_one(hints.condition, "--condition")
        self.group = next(iter(self._named(hints.group or "")), None)
        self.time = self._take_time()
        if self.observable is None:
            self.observable = self._take_labels()
        if self.condition is None:
            self.condition = self._take_first(self._like(names.CONDITION))
        if self.group is None:
            groups = [j for j in self._like(names.GROUP) if not self.measured(self.labels[j])]
            self.group = next(iter(groups), None)
        #: The columns whose entries stand only in the first row of each time course.
        self.filled: list[int] = []
        for column in (self.observable, self.condition, self.group, *self.sets):
            self._fill_down(column)
        self._take_settings()
        self.values = values or self._take_values()

    def _named(self, name: str) -> list[int]:
        """By name, then in any case or without a unit, then by number."""
        found = names.called(name, self.labels)
        return found or [j for j in range(len(self.labels)) if name == str(j + 1)]

    def _take_named(self, asked: Sequence[str], flag: str) -> list[int]:
        taken = []
        for name in asked:
            if not (found := self._named(name)):
                hint = did_you_mean(name, [*map(names.without_unit, self.labels)])
                raise self._fault(f"{flag} names {name!r}, which is no column.{hint}")
            taken += found
        return self._take(list(dict.fromkeys(taken)))

    def _take_one(self, name: str | None, flag: str) -> int | None:
        found = self._take_named([] if name is None else [name], flag)
        if len(found) > 1:
            raise self._fault(f"{flag} {name} could be {len(found)} columns. Rename all but one.")
        return next(iter(found), None)

    def _take(self, columns: list[int]) -> list[int]:
        self.others = [j for j in self.others if j not in columns]
        return columns

    def _take_first(self, columns: list[int]) -> int | None:
        return next(iter(self._take(columns[:1])), None)

    def _like(self, pattern: Pattern[str]) -> list[int]:
        return [j for j in self.others if pattern.fullmatch(names.key(self.labels[j]))]

    def _take_time(self) -> int:
        if (named := self._take_one(self._hints.time, "--time")) is not None:
            return named
        numeric = [
            j for j in self.others if j in self.numeric and self.labels[j] not in self.varying
        ]
        like = [j for j in self._like(names.TIME_LIKE) if j in numeric]
        found = (
            [j for j in self._like(names.TIME) if j in numeric] or self._like(names.TIME) or like
        )
        if not found and numeric and is_unnamed(self.labels[numeric[0]]):
            found = numeric[:1]
        if len(found) != 1:
            which = " or ".join(repr(self.labels[j]) for j in found) or "any of the columns"
            raise self._fault(f"the time could be {which}. Name its column with --time.")
        return self._take(found)[0]

    def _take_labels(self) -> int | None:
        """The column that says what each row measures."""
        words = [j for j in self.others if j not in self.numeric and j != self.group]
        matching = [
            j
            for j in words
            if not names.GROUP.fullmatch(key := names.key(self.labels[j]))
            and not names.CONDITION.fullmatch(key)
            and all(c in self._hints.observe or self.measured(c) for c in set(self.cells[j]) - {""})
        ]
        named = [j for j in self._like(names.OBSERVABLE) if j in words]
        # Beside a column for each observable, such a column is about something else.
        wide = any(self.measured(self.labels[j]) for j in self.others if j in self.numeric)
        return None if wide else self._take_first(named or matching)

    def _take_settings(self) -> None:
        """A column named after a constant of the model gives that constant's value."""
        for j in self.others:
            if j not in self.numeric or j == self.group or self._observed(j):
                continue
            target = self._vocabulary.constant(self.labels[j])
            if target is None or target in self.sets.values():
                continue
            self._fill_down(j)
            if self._follows_time(j):
                raise self._fault(
                    f"{self.labels[j]!r} changes over time, but {target} is constant in the model. "
                    "Use --set if each row is an experiment of its own, or else --ignore."
                )
            self.sets[j] = target
        self._take(list(self.sets))

    def _fill_down(self, column: int | None) -> None:
        """Repeats entries that stand just where the time starts anew, as in merged cells."""
        if column is None or all(cells := self.cells[column]):
            return
        spelt, _ = respell(set(self.cells[self.time]), self._hints.decimal)
        times = [float(spelt.get(cell, "nan")) for cell in self.cells[self.time]]
        anew = [True, *(later < earlier for earlier, later in pairwise(times))]
        if anew == list(map(bool, cells)):
            for row in range(1, len(cells)):
                cells[row] = cells[row] or cells[row - 1]
            self.filled.append(column)

    def _take_values(self) -> list[int]:
        if self.observable is None and (found := [j for j in self.others if self._observed(j)]):
            return self._take(found)
        aside = {self.group, *self._like(names.ROW_NUMBER)}
        aside |= {j for j in self.others if names.is_spread(self.labels[j])}
        # A first column without a name, before the time, numbers the rows.
        aside |= {0} if is_unnamed(self.labels[0]) else set()
        numeric = [j for j in self.others if j in self.numeric and j not in aside]
        found = [j for j in self._like(names.VALUE) if j not in aside]
        found = found or sorted({*numeric} - {*self._like(names.AVERAGE)}) or numeric
        if len(found) == 1 or (found and self._are_cells(found)):
            return self._take(found)
        which = listing([repr(self.labels[j]) for j in found], "or") or "none of the columns"
        raise self._fault(
            f"the measurements could be {which}. Name their columns with --value, or say what "
            f"each measures with --observe COLUMN=FORMULA. The model has {listing(self.varying)}."
        )

    def _observed(self, column: int) -> bool:
        named = any(column in self._named(name) for name in self._hints.observe if name)
        return column != self.group and (named or bool(self.measured(self.labels[column])))

    def _are_cells(self, columns: list[int]) -> bool:
        """Whether the columns are one quantity in several cells, subjects or replicates."""
        numbered = all(any(map(str.isdigit, self.labels[j])) for j in columns)
        alike = numbered or len({self.labels[j] for j in columns}) == 1
        keys = [self.time, self.observable, self.condition, self.group, *self.sets]
        return alike or ("" in self._hints.observe and self._count(keys) == len(self.table))

    def _follows_time(self, column: int) -> bool:
        """Whether a column changes along a time course, and not from one course to the next."""
        course = [self.condition, self.group]
        moments = [*course, self.time]
        changes = self._count([*course, column]) > self._count(course)
        return changes and self._count([*moments, column]) == self._count(moments)

    def _count(self, columns: Sequence[int | None]) -> int:
        """How many combinations of values the columns have."""
        return len(set(zip(*(self.cells[j] for j in columns if j is not None), strict=True))) or 1

    def _fault(self, message: str) -> OdeBayesError:
        return OdeBayesError(f"{self.source}: {message} The columns are {listing(self.labels)}.")


def mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)][:50]
    return 2 * sum(map(is_number, filled)) >= len(filled) > 0
