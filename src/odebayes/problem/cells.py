"""Turns the cells of PEtab tables into numbers, choices and formulas, noting what is wrong."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp

from odebayes.errors import did_you_mean
from odebayes.model.algebra import FormulaError, substitute
from odebayes.model.system import TIME, symbol
from odebayes.problem.grammar import parse
from odebayes.problem.tables import Faults

# What each id in a formula stands for.
type Names = Mapping[str, sp.Expr]


class Row:
    def __init__(self, place: str, cells: dict[str, Any], faults: Faults) -> None:
        self.place, self.cells, self._faults = place, cells, faults

    def fault(self, message: str) -> None:
        self._faults.add(self.place, message)

    def unknown(self, message: str) -> None:
        self._faults.add_unknown(self.place, message)

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str, blank: float | None = None) -> float:
        """`blank` is the value of an empty cell, if that is allowed."""
        text = self.text(column)
        try:
            value = float(text or "nan")
        except ValueError:
            self.fault(f"{column} is {text!r}. Write a number, with a point for decimals.")
            return np.nan
        if np.isnan(value) and blank is None:
            self.fault(f"{column} is empty. Give a number, or remove the row.")
        return blank if np.isnan(value) and blank is not None else value

    def choice(self, column: str, options: Collection[str], blank: str) -> str:
        text = self.text(column) or blank
        for option in options:
            if option.casefold() == text.casefold():
                return option
        listed = ", ".join(filter(None, options))
        self.fault(f"{column} is {text!r}. Use one of {listed}.{did_you_mean(text, options)}")
        return next(iter(options))

    def known(self, column: str, names: Collection[str], table: str) -> bool:
        text = self.text(column)
        if text not in names and table not in self._faults.unread:
            self.fault(f"{column} {text!r} is not in the {table}.{did_you_mean(text, names)}")
        return text in names

    def formula(self, column: str, names: Names, text: str | None = None) -> sp.Expr:
        """`names` are the ids that it may use beside `time`."""
        text = self.text(column) if text is None else text
        if text in names:
            return names[text]
        try:
            formula = parse(text)
            meanings = {s: names[s.name] for s in formula.free_symbols if s.name in names}
            meanings.setdefault(symbol("time"), TIME)
            for name in sorted(s.name for s in formula.free_symbols - meanings.keys()):
                self.unknown(
                    f"{column} uses {name!r}, which is not defined.{did_you_mean(name, names)} "
                    "Correct it, or add it to the parameter table."
                )
            return substitute(formula, meanings)
        except FormulaError as error:
            shown = text if len(text) < 200 else f"{text[:60]}..."
            self.fault(
                f"{column} {shown!r} cannot be read: {error}" if text else f"{column} is empty."
            )
            return sp.S.One


def rows_of(frame: pd.DataFrame, faults: Faults, key: str | None = None) -> Iterator[Row]:
    """With `key`, only rows whose id in that column is valid and new."""
    seen: dict[str, str] = {}
    columns = list(frame)
    for place, cells in zip(frame.index, frame.to_numpy(dtype=object).tolist(), strict=True):
        row = Row(place, dict(zip(columns, cells, strict=True)), faults)
        if key is not None:
            name = row.text(key)
            if name in seen:
                row.fault(f"{key} {name!r} is already used in {seen[name]}. Rename or remove one.")
                continue
            if not name:
                row.fault(f"{key} is empty. Give one, or remove the row.")
                continue
            seen[name] = place
        yield row
