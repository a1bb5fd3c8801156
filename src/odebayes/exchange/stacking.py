"""Puts conditions that stand side by side in a plain table below each other."""

from collections import Counter
from itertools import pairwise

import pandas as pd

from odebayes.errors import OdeBayesError
from odebayes.exchange import names
from odebayes.exchange.layout import Hints, mostly_numbers
from odebayes.exchange.vocabulary import Vocabulary
from odebayes.problem.sheets import is_unnamed

# By position: a column's name, and the condition that it belongs to if it is not common to all.
type Columns = dict[int, tuple[str, str | None]]
# By position: the heading over a column, and its own name.
type Spanned = dict[int, tuple[str, str]]


def stacked(table: pd.DataFrame, vocabulary: Vocabulary, hints: Hints) -> pd.DataFrame:
    """The table with one row of names, and a column "condition" if its headings name several.

    Those are also in `attrs["headings"]`. The table stays as it is if the options speak of columns
    that would change.
    """
    columns = _Headings(table, vocabulary, hints).read()
    labels = [name for name, _ in columns.values()]
    conditions = list(dict.fromkeys(c for _, c in columns.values() if c is not None))
    if (labels == list(table.columns) and not conditions) or not _suits(columns, hints):
        return table
    if not conditions:
        result = table.set_axis(labels, axis=1)
    else:
        _require_headings(table, columns, vocabulary, hints)
        blocks = [_block(table, columns, condition) for condition in conditions]
        result = pd.concat(blocks).fillna("").droplevel(1, axis=1)
    result.attrs = table.attrs | {"headings": conditions}
    return result


def _block(table: pd.DataFrame, columns: Columns, condition: str) -> pd.DataFrame:
    """Columns are known by their name and their number among those that share it."""
    own = {j: name for j, (name, held) in columns.items() if held in (None, condition)}
    seen: Counter[str] = Counter()
    keys = []
    for name in own.values():
        keys.append((name, seen[name]))
        seen[name] += 1
    block = table.iloc[:, list(own)].set_axis(pd.MultiIndex.from_tuples(keys), axis=1)
    block["condition", 0] = condition
    return block


def _suits(columns: Columns, hints: Hints) -> bool:
    keys = {j: names.key(name) for j, (name, _) in columns.items()}
    moved = {keys[j] for j, (_, condition) in columns.items() if condition is not None}
    if moved and (hints.condition or any(map(names.CONDITION.fullmatch, keys.values()))):
        return False
    # A measurement that is common to all conditions would count once for each.
    measured = {names.key(name) for name in (*hints.values, *hints.sd, *hints.observe) if name}
    known = moved or set(keys.values())
    known |= set(map(names.without_replicate, known))
    return measured <= known and set(map(names.key, hints.ignore)) <= set(keys.values())


def _require_headings(
    table: pd.DataFrame, columns: Columns, vocabulary: Vocabulary, hints: Hints
) -> None:
    """A measurement under no heading would count once for each condition."""
    others = {names.key(name or "") for name in (hints.time, *hints.sets, *hints.ignore)}
    for j, (name, condition) in columns.items():
        loose = condition is None and names.key(name) not in others
        if loose and vocabulary.measured(name) and mostly_numbers(table.iloc[:, j].tolist()):
            raise OdeBayesError(
                f"{table.attrs['source']}: column {j + 1}, {name!r}, is under no heading, so its "
                "condition is not known. Write each heading above the first of its columns."
            )


def _looks_merged(row: dict[int, str]) -> bool:
    """Titles and remarks start in the first column, or stand side by side."""
    return len(row) > 1 and 0 not in row and not any(j + 1 in row for j in row)


def _within(heading: str, lower: str | None) -> str:
    """The condition that a heading and the one below it name together."""
    return heading if lower is None or names.is_replicate(lower) else f"{heading} {lower}"


class _Headings:
    def __init__(self, table: pd.DataFrame, vocabulary: Vocabulary, hints: Hints) -> None:
        self.vocabulary, self.hints, self.attrs = vocabulary, hints, table.attrs
        self.labels: list[str] = list(table.columns)
        self.cells = table.to_numpy().T.tolist()
        #: What to call a column whose heading is only its condition.
        self.nameless = vocabulary.measured(hints.observe.get("", "")) or "value"

    def read(self) -> Columns:
        columns: Columns = {j: (label, None) for j, label in enumerate(self.labels)}
        spanned = self._under_the_header()
        columns, found = self._headed(columns, spanned), bool(spanned)
        for distance, row in enumerate(self.attrs.get("above", ())):
            # Only the row right above a plain header is more likely to hold headings than remarks.
            if _looks_merged(row) or not (distance or found):
                self.labels = [name for name, _ in columns.values()]
                columns = self._headed(columns, self._under(row))
        if all(condition is None for _, condition in columns.values()):
            return columns | self._within_names({j: name for j, (name, _) in columns.items()})
        return columns

    def _headed(self, columns: Columns, spanned: Spanned) -> Columns:
        """With one more row of headings, which add to the conditions or else to the names."""
        data = [j for j in spanned if self._is_data(j, spanned[j][1])]
        if conditions := self._as_conditions(spanned, data):
            return columns | {
                j: (name, _within(heading, columns[j][1]))
                for j, (name, heading) in conditions.items()
            }
        return columns | {j: (" ".join(spanned[j]).strip(), columns[j][1]) for j in data}

    def _as_conditions(self, spanned: Spanned, data: list[int]) -> dict[int, tuple[str, str]]:
        """Each column's name and heading, unless the headings say what is measured."""
        headings = {spanned[j][0] for j in data}
        observed = set(map(names.key, self.hints.observe))
        if len(headings) < 2 or any(
            self.vocabulary.measured_within(heading) or names.key(heading) in observed
            for heading in headings
        ):
            return {}
        # Repeated columns, such as the time, go with their heading.
        counts = Counter(name for _, name in spanned.values())
        return {
            j: (name or self.nameless, heading)
            for j, (heading, name) in spanned.items()
            if j in data or counts[name] > 1
        }

    def _under_the_header(self) -> Spanned:
        """Where a name in the header spans the gaps after it."""
        below = self.attrs.get("below", {})
        named = {j: label for j, label in enumerate(self.labels) if not is_unnamed(label)}
        spans = {j: span for j, span in self._spans(named).items() if len(span) > 1}
        spans = {j: span for j, span in spans.items() if self._is_data(j, named[j])}
        described = all(k in below for span in spans.values() for k in span)
        if not (described or (len(spans) > 1 and len({*map(len, spans.values())}) == 1)):
            return {}
        # Any other text that is the same throughout a span is a unit.
        varied = {
            j
            for j, span in spans.items()
            if len({below.get(k) for k in span}) > 1 or self.vocabulary.measured(below.get(j, ""))
        }
        return {k: (named[j], below.get(k, "") * (j in varied)) for j in spans for k in spans[j]}

    def _under(self, above: dict[int, str]) -> Spanned:
        """The same for a row above the header, unless that is only a title."""
        spans, vocabulary = self._spans(above), self.vocabulary
        data = {k: label for k, label in enumerate(self.labels) if self._is_data(k, label)}
        contents = {
            j: sorted(names.without_replicate(data[k]) for k in span if k in data)
            for j, span in spans.items()
            if data.keys() & span
        }
        spanned = {k: (above[j], self.labels[k]) for j in contents for k in spans[j]}
        several = len(contents) > 1
        if several and vocabulary.settings({above[j] for j in contents}):
            return spanned
        # A title starts in the first column, so there the signs must be stronger.
        titled = 0 in contents
        quantities = [vocabulary.measured_within(above[j]) for j in contents]
        if any(quantities):
            named = any(map(vocabulary.measured, data.values()))
            return spanned if all(quantities) and not named and (several or not titled) else {}
        alike = len(set(map(tuple, contents.values()))) == 1
        shared = several and set.intersection(*map(set, contents.values()))
        return spanned if shared and (alike or not titled) else {}

    def _spans(self, headings: dict[int, str]) -> dict[int, range]:
        return {j: range(j, end) for j, end in pairwise([*headings, len(self.labels)])}

    def _is_data(self, column: int, name: str) -> bool:
        key = names.key(name)
        labelling = (names.TIME, names.TIME_LIKE, names.GROUP, names.ROW_NUMBER, names.CONDITION)
        return mostly_numbers(self.cells[column]) and bool(
            self.vocabulary.measured(name)
            or not (
                name == self.hints.time
                or self.vocabulary.constant(name)
                or any(pattern.fullmatch(key) for pattern in labelling)
            )
        )

    def _within_names(self, labels: dict[int, str]) -> Columns:
        """Conditions in names such as "pERK low 1", "pERK (control)" and "EGF 2 nM"."""
        vocabulary = self.vocabulary
        data = {
            j: label
            for j, label in labels.items()
            if not (is_unnamed(label) or names.is_spread(label)) and self._is_data(j, label)
        }
        # Beside "A", a column "A total" is something else.
        plain = {j: label for j, label in data.items() if vocabulary.measured(label)}
        found = {j: vocabulary.measured_within(label) for j, label in (plain or data).items()}
        parts = {j: pair for j, pair in found.items() if pair}
        named = bool(parts)
        parts = parts or {j: (self.nameless, label) for j, label in data.items()}
        rests: dict[str, list[str]] = {}
        for name, rest in parts.values():
            rests.setdefault(name, []).append(rest)
        units = {name: set.intersection(*map(names.bracketed, own)) for name, own in rests.items()}
        conditions = {j: names.qualifier(rest, units[name]) for j, (name, rest) in parts.items()}
        if len({(parts[j][0], text) for j, text in conditions.items()}) == len(rests):
            return {}
        # With one formula for all, columns are cells unless their names say otherwise.
        guessing = not named or ("" in self.hints.observe and not plain)
        if guessing and not vocabulary.settings(set(conditions.values())):
            return {}
        return {j: (parts[j][0], text or "unlabelled") for j, text in conditions.items()}
