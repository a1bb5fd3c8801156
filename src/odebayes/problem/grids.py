"""The cells of a text table or a workbook, row by row, before anything is a header."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from odebayes.errors import OdeBayesError
from odebayes.problem.reading import opened_zip, read_text

CELL_LIMIT = 10_000_000
# Titles and headers are looked for in this many rows.
TOP = 60
_SEPARATORS = "\t;, "


class Line(NamedTuple):
    number: int
    cells: list[str]


class Grid(NamedTuple):
    """The rows that are not empty, with the numbers that an editor shows for them."""

    source: str
    lines: list[Line]
    sheet: str | None = None


def read_grids(path: Path, merit: Callable[[list[list[str]]], float]) -> list[Grid]:
    """One for each sheet. Text is split at the separator whose top rows have most `merit`."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise OdeBayesError(f"{path}: {suffix} files are not read. Save it as .xlsx or as CSV.")
    grids = _sheets(path) if suffix in (".xlsx", ".xlsm") else [_text_grid(path, merit)]
    if not grids:
        raise OdeBayesError(f"{path}: the workbook has no sheet of cells. Save it again.")
    for grid in grids:
        _check_size(path, len(grid.lines) * max((len(c) for _, c in grid.lines), default=0))
    return grids


def _text_grid(path: Path, merit: Callable[[list[list[str]]], float]) -> Grid:
    text = _plain(read_text(path))
    top = list(islice(filter(str.strip, StringIO(text)), TOP))

    def merit_of(separator: str) -> float:
        rows = csv.reader(top, delimiter=separator, skipinitialspace=True)
        try:
            return merit([[cell.strip() for cell in row] for row in rows])
        except csv.Error:
            return 0

    return Grid(str(path), list(_split(text, max(_SEPARATORS, key=merit_of), path)))


def _split(text: str, separator: str, path: Path) -> Iterator[Line]:
    rows = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    number, count = 1, 0
    try:
        for row in rows:
            # Two stray quotation marks would turn the rows between them into one cell.
            if rows.line_num > number and any(
                "\n" in cell and cell.count(separator) >= max(1, len(row) - 1) for cell in row
            ):
                raise csv.Error("a quotation mark takes in the next row")
            _check_size(path, count := count + len(row))
            if any(cells := list(map(str.strip, row))):
                yield Line(number, cells)
            number = rows.line_num + 1
    except csv.Error as error:
        raise OdeBayesError(
            f"{path}, row {number}: cannot be split into cells ({error}). "
            "Check the row's length and its quotation marks."
        ) from None


def _sheets(path: Path) -> list[Grid]:
    with opened_zip(path, "xlsx workbook") as archive, warnings.catch_warnings(action="ignore"):
        try:
            sheets = _values(archive.fp, path, data_only=False)
            # A formula whose result was never saved stays as its text, and so is not a number.
            if any(c.startswith("=") for rows in sheets.values() for row in rows for c in row):
                for name, rows in _values(archive.fp, path, data_only=True).items():
                    for row, results in zip(sheets[name], rows, strict=True):
                        row[:] = [c if r is None else r for c, r in zip(row, results, strict=True)]
        except (KeyError, IndexError, OSError, SyntaxError, TypeError, ValueError) as error:
            raise OdeBayesError(f"{path}: not an xlsx workbook ({error}). Save it again.") from None
    return [
        Grid(
            f"{path}, sheet {name}",
            [Line(number, row) for number, row in enumerate(rows, 1) if any(row)],
            name,
        )
        for name, rows in sheets.items()
    ]


def _values(file: Any, path: Path, data_only: bool) -> dict[str, list[list[Any]]]:
    from openpyxl import load_workbook

    def text(cell: Any) -> str | None:
        if cell.value is None:
            return None if data_only and cell.data_type != "str" else ""
        if cell.data_type == "f" and not isinstance(cell.value, str):
            return "=formula"
        return _plain(re.sub("\r\n?", "\n", str(cell.value).strip()))

    sheets: dict[str, list[list[Any]]] = {}
    count = 0
    for sheet in load_workbook(file, read_only=True, data_only=data_only).worksheets:
        # The size that a file states may be wrong in either direction.
        sheet.reset_dimensions()
        rows = sheets[sheet.title] = []
        for row in sheet.rows:
            _check_size(path, count := count + max(len(row), 5))
            rows.append([text(cell) for cell in row])
    return sheets


def _plain(text: str) -> str:
    """Labels that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _check_size(path: Path, cells: int) -> None:
    if cells > CELL_LIMIT:
        raise OdeBayesError(f"{path}: more than the limit of {CELL_LIMIT:,} cells. Split it.")
