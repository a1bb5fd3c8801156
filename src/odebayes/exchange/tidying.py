"""A plain table, long or wide, as PEtab's measurements and conditions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.exchange import names
from odebayes.exchange.layout import Hints, Layout
from odebayes.exchange.stacking import stacked
from odebayes.exchange.vocabulary import Vocabulary
from odebayes.model.system import System, unused
from odebayes.problem.numerals import ambiguity, is_missing, respell
from odebayes.problem.tables import COLUMNS, Faults
from odebayes.wording import listing


@dataclass(frozen=True, eq=False)
class Tidy:
    measurements: pd.DataFrame
    conditions: pd.DataFrame
    # The name and formula of each observable, by id.
    observables: Mapping[str, tuple[str, str]]
    # What was assumed, in sentences.
    notes: list[str]


def tidy(table: pd.DataFrame, system: System, hints: Hints, unit_seconds: float | None) -> Tidy:
    """`unit_seconds` is the length of the model's unit of time, if it states one."""
    if hints.decimal not in (None, ".", ","):
        raise OdeBayesError(f"--decimal is {hints.decimal!r}. Give a point or a comma.")
    return _Tidier(table, system, hints).tidy(unit_seconds)


class _Tidier:
    def __init__(self, table: pd.DataFrame, system: System, hints: Hints) -> None:
        self.system, self.hints, self.vocabulary = system, hints, Vocabulary(system)
        self.layout = layout = Layout(
            stacked(table, self.vocabulary, hints), self.vocabulary, hints
        )
        #: What a row below the header says, by the name above it.
        self.units = {table.columns[j]: text for j, text in table.attrs.get("below", {}).items()}
        self.places, self.faults = layout.table.index.tolist(), Faults()
        self.notes: list[str] = []
        numbers = {*layout.numeric, layout.time, *layout.values, *layout.sd, *layout.sets}
        texts = {cell for j in numbers for cell in layout.cells[j]}
        self.spelt, self.ambiguous = respell(texts, hints.decimal)

    def tidy(self, unit_seconds: float | None) -> Tidy:
        layout, cells = self.layout, self.layout.cells
        pairs = [
            (i, j) for j in layout.values for i, cell in enumerate(cells[j]) if not is_missing(cell)
        ]
        if not pairs:
            raise OdeBayesError(f"{layout.source}: it holds no measurements. Fill them in.")
        rows = sorted({i for i, _ in pairs})
        self.note_reading(len(layout.values) * len(rows) - len(pairs), len(self.places) - len(rows))
        factor = self.time_factor(unit_seconds)
        times = {i: float(f"{self.number(i, layout.time) * factor:.15g}") for i in rows}
        self.notes[-1] += f" It runs from {min(times.values()):g} to {max(times.values()):g}."
        labels = [
            layout.labels[j] if layout.observable is None else self.text(i, layout.observable)
            for i, j in pairs
        ]
        ids, observables = self.observables(labels, pairs)
        condition_of, conditions = self.conditions(rows)
        columns = {
            "observableId": [ids.get(label, "") for label in labels],
            "simulationConditionId": [condition_of[i] for i, _ in pairs],
            "time": [times[i] for i, _ in pairs],
            "measurement": [self.number(i, j) for i, j in pairs],
        }
        if layout.sd:
            columns["noiseParameters"] = self.spreads(pairs)
        self.faults.raise_any()
        columns |= self.other_columns(pairs, len(observables))
        places = pd.Index([self.places[i] for i, _ in pairs], name="place")
        return Tidy(pd.DataFrame(columns, index=places), conditions, observables, self.notes)

    def text(self, row: int, column: int) -> str:
        if not (cell := self.layout.cells[column][row]):
            label = self.layout.labels[column]
            self.faults.add(self.places[row], f"{label} is empty. Fill it in on every row.")
        return cell

    def number(self, row: int, column: int) -> float:
        cell, label = self.text(row, column), self.layout.labels[column]
        if math.isfinite(value := float(self.spelt.get(cell, "nan"))):
            return value
        if cell in self.ambiguous:
            remedy = "Say which mark sets off decimals, with --decimal , or --decimal ."
            self.faults.add(self.places[row], f"{label} {ambiguity(cell)} {remedy}")
        elif cell:
            self.faults.add(
                self.places[row],
                f"{label} is {cell!r}, which is not a number. Correct it, or remove the row."
                + " Save the workbook from a spreadsheet program." * cell.startswith("="),
            )
        return math.nan

    def note_reading(self, empty_cells: int, empty_rows: int) -> None:
        layout = self.layout
        header = layout.table.attrs.get("header", 1)
        if header is None:
            self.notes.append("The table has no header, so its columns are known by number.")
        elif headings := layout.table.attrs.get("headings"):
            quoted = listing([repr(heading) for heading in headings], most=8)
            self.notes.append(f"The headings divide the columns into the conditions {quoted}.")
        elif headings is not None:
            self.notes.append("A heading holds for the columns up to the next one.")
        else:
            if header > 1:
                self.notes.append(
                    f"The header is in row {header}. What stands above it is left out."
                )
            if self.units:
                units = listing([*self.units.values()])
                self.notes.append(f"The row below the header holds units: {units}.")
        if layout.filled:
            filled = listing([repr(layout.labels[j]) for j in layout.filled])
            self.notes.append(f"Each entry of {filled} holds until the time starts anew.")
        for column in (layout.condition, layout.group):
            if column is not None:
                self.note_slips(column)
        if commas := sorted(text for text in self.spelt if "," in text):
            self.notes.append(f"Numbers such as {commas[0]} are read as {self.spelt[commas[0]]}.")
        if skipped := empty_cells + empty_rows * len(layout.values):
            self.notes.append(f"Measurements that are empty or NA are left out: {skipped:,}.")

    def note_slips(self, column: int) -> None:
        alike: dict[str, list[str]] = {}
        for label in dict.fromkeys(self.layout.cells[column]):
            alike.setdefault(names.apart_from_slips(label), []).append(repr(label))
        if sets := [listing(labels) for labels in alike.values() if len(labels) > 1]:
            self.notes.append(
                f"In {self.layout.labels[column]!r}, {'; '.join(sets[:3])} are NOT taken as the "
                "same. If they are, spell them alike."
            )

    def time_factor(self, unit_seconds: float | None) -> float:
        label = self.layout.labels[self.layout.time]
        unit = names.time_unit(label) or names.time_unit(self.units.get(label, ""))
        if self.hints.time_unit is not None:
            unit, *wanted = asked = list(map(names.time_unit, self.hints.time_unit.split(":")))
            if None in asked or len(asked) > 2:
                units = listing([*names.SECONDS], "or")
                raise OdeBayesError(f"--time-unit is {self.hints.time_unit!r}. Use {units}.")
            unit_seconds = names.SECONDS[str(wanted[0])] if wanted else unit_seconds
            if unit_seconds is None:
                raise OdeBayesError(
                    f"{self.system.source} states no unit of time. Give the table's unit and then "
                    f"the model's, as in --time-unit {unit}:h."
                )
        spelling = (u for u, seconds in names.SECONDS.items() if seconds == unit_seconds)
        theirs = "" if unit_seconds is None else f" ({next(spelling, f'{unit_seconds:g} s')})"
        if unit is None or unit_seconds is None:
            self.notes.append(
                f"The time is {label!r}, taken to be in the model's unit{theirs}; "
                "--time-unit converts it."
            )
            return 1.0
        self.notes.append(f"The time is {label!r}, in {unit}, put into the model's unit{theirs}.")
        return names.SECONDS[unit] / unit_seconds

    def observables(
        self, labels: list[str], pairs: list[tuple[int, int]]
    ) -> tuple[dict[str, str], dict[str, tuple[str, str]]]:
        """The observable of each label, and the observables."""
        members: dict[tuple[str, str], list[str]] = {}
        for label, meaning in self.meanings([*dict.fromkeys(filter(None, labels))]).items():
            if meaning is not None:
                members.setdefault(meaning, []).append(label)
                continue
            long = self.layout.observable is not None
            self.faults.add(
                self.places[pairs[labels.index(label)][0]] if long else self.layout.source,
                f"nothing in the model is called {label!r}."
                f"{did_you_mean(label, self.layout.varying)} Say what it measures with --observe "
                f"{'LABEL=' * long}FORMULA. The model has {listing(self.layout.varying)}.",
            )
            if not long:
                break
        ids: dict[str, str] = {}
        observables: dict[str, tuple[str, str]] = {}
        for (name, formula), group in members.items():
            new = names.identifier(f"obs_{name}", {*observables, *self.system.symbols})
            observables[new] = (group[0] if len(group) == 1 else name, formula)
            ids |= dict.fromkeys(group, new)
            quoted = listing([repr(label) for label in group], most=6)
            verb = "measures" if len(group) == 1 else "measure"
            self.notes.append(f"{quoted} {verb} {formula}, as {new}.")
        return ids, observables

    def meanings(self, labels: list[str]) -> dict[str, tuple[str, str] | None]:
        """A name and a formula for each label, or None. Labels that share them are replicates."""
        observe, layout = self.hints.observe, self.layout
        meanings: dict[str, tuple[str, str] | None] = {}
        for name in filter(None, observe):
            if not (found := [labels[j] for j in names.called(name, labels)]):
                raise OdeBayesError(
                    f"{layout.source}: --observe names {name!r}, which is not among the "
                    f"measurements, {listing(labels)}.{did_you_mean(name, labels)}"
                )
            meanings |= dict.fromkeys(found, (name, observe[name]))
        rest = {label: layout.measured(label) for label in labels if label not in meanings}
        kinds = set(rest.values()) if layout.observable is None else set(rest)
        formula = observe.get("")
        if formula and len(kinds) != 1:
            raise OdeBayesError(
                f"{layout.source}: --observe {formula} could be meant for {listing(labels, 'or')}. "
                "Say which, as in --observe NAME=FORMULA."
            )
        if not (formula or meanings or any(rest.values())) and len(kinds) == 1:
            formula = self.only_output()
        for label, quantity in rest.items():
            if formula:
                plain = formula if formula in self.system.symbols else "signal"
                meanings[label] = (quantity or (label if len(rest) == 1 else plain), formula)
            else:
                meanings[label] = (quantity, quantity) if quantity else None
        return {label: meanings[label] for label in labels}

    def only_output(self) -> str | None:
        """What a model that has just one quantity to measure must mean."""
        system = self.system
        quantities = [system.symbols[name] for name in self.layout.varying]
        constants = set(system.constants)
        outputs = [s for s in quantities if system.rules.get(s, s).free_symbols - constants]
        return outputs[0].name if len(outputs) == 1 else None

    def conditions(self, rows: list[int]) -> tuple[dict[int, str], pd.DataFrame]:
        layout = self.layout
        known: dict[tuple[object, ...], dict[str, object]] = {}
        taken: set[str] = set(self.system.symbols)
        condition_of = {}
        labels = {
            i: "" if layout.condition is None else self.text(i, layout.condition) for i in rows
        }
        stated = {} if layout.sets else self.vocabulary.settings(dict.fromkeys(labels.values()))
        for i, label in labels.items():
            values = {target: self.number(i, j) for j, target in layout.sets.items()}
            values |= stated.get(label, {})
            if (key := (label, *values.values())) not in known:
                name = label or ", ".join(f"{k} {v:g}" for k, v in values.items()) or "experiment"
                taken.add(new := names.identifier(name, taken))
                known[key] = {"conditionId": new, "conditionName": name, **values}
            condition_of[i] = str(known[key]["conditionId"])
        for j, target in layout.sets.items():
            self.notes.append(f"{layout.labels[j]!r} gives the value of {target} at the start.")
        if stated:
            meanings = [
                f"{label!r} sets {', '.join(f'{k} = {v:g}' for k, v in values.items())}"
                for label, values in stated.items()
            ]
            self.notes.append(f"{listing(meanings, most=8)}, taken to be in the model's units.")
        elif len(known) > 1 and not layout.sets:
            self.notes.append(
                f"The {len(known)} conditions do NOT differ yet: in conditions.tsv, add a column "
                "for each parameter or species that they change, and remove those parameters from "
                "parameters.tsv."
            )
        frame = pd.DataFrame(known.values())
        frame.attrs["source"] = f"--set, for {layout.source}"
        return condition_of, frame

    def spreads(self, pairs: list[tuple[int, int]]) -> list[float]:
        layout = self.layout
        if len(layout.sd) != len(layout.values):
            raise OdeBayesError(
                f"{layout.source}: give --sd once for each column of measurements, in this order: "
                f"{listing([layout.labels[j] for j in layout.values])}."
            )
        partner = dict(zip(layout.values, layout.sd, strict=True))
        spreads = [self.number(i, partner[j]) for i, j in pairs]
        for (i, j), spread in zip(pairs, spreads, strict=True):
            if spread <= 0:
                label = layout.labels[partner[j]]
                self.faults.add(self.places[i], f"{label} is not above zero. Correct it.")
        return spreads

    def other_columns(self, pairs: list[tuple[int, int]], observables: int) -> dict[str, list[str]]:
        """Labels, for --by: the table's remaining columns, and the column that a value is from."""
        layout = self.layout
        taken = {name.casefold() for name in COLUMNS["measurement"]} - {"simulated", "replicateid"}
        columns: dict[str, list[str]] = {}

        def add(name: str, cells: list[str]) -> str:
            name = unused(name, lambda name: name.casefold() in taken)
            taken.add(name.casefold())
            columns[name] = cells
            return name

        group = None
        kept = [j for j in layout.others if j != layout.group]
        for j in [j for j in (layout.group, *kept) if j is not None]:
            cells = [layout.cells[j][i] for i, _ in pairs]
            cells = [self.spelt.get(c, c) for c in cells] if j in layout.numeric else cells
            name = layout.labels[j]
            name = add(name.lower() if name.lower() == "simulated" else name, cells)
            group = name if j == layout.group else group
        measured = {j for _, j in pairs}
        if len(measured) > (observables if layout.observable is None else 1):
            name = "cell" if layout.group is not None else self.hints.group or "cell"
            label = self.column_labels(observables)
            group = add(name, [label[j] for _, j in pairs])
        elif self.hints.group and layout.group is None:
            raise OdeBayesError(
                f"{layout.source}: --group names {self.hints.group!r}, which is no column."
                f"{did_you_mean(self.hints.group, layout.labels)}"
            )
        if group:
            self.notes.append(
                f"The {len(set(columns[group])):,} replicates, cells or subjects in the column "
                f"{group!r} share all parameters; --by with that name fits each on its own."
            )
        for j in kept:
            hint = did_you_mean(layout.labels[j], layout.varying) if j in layout.numeric else ""
            if names.is_spread(layout.labels[j]):
                hint = " --sd takes the noise from a column."
            if j in layout.numeric and not names.ROW_NUMBER.fullmatch(names.key(layout.labels[j])):
                self.notes.append(
                    f"{layout.labels[j]!r} is NOT fitted, only kept as a label.{hint}"
                )
        return columns

    def column_labels(self, observables: int) -> dict[int, str]:
        """Each column's own name if that tells it apart, else its number among its like."""
        layout = self.layout
        labels = {j: layout.labels[j] for j in layout.values}
        headed = layout.table.attrs.get("header", 1) is not None
        one = observables == 1 or layout.observable is not None
        if headed and one and len(set(labels.values())) == len(labels):
            return labels
        quantities = pd.Series({j: "" if one else str(layout.measured(labels[j])) for j in labels})
        counted = (quantities.groupby(quantities).cumcount() + 1).astype(str)
        endings = {j: names.key(s).rpartition("_")[2] for j, s in labels.items()}
        numbered = not one and all(ending[-1:].isdigit() for ending in endings.values())
        return endings if numbered else counted.to_dict()
