"""The one reader of users' tables: finds the sheet and the header, and gives a frame of text."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.problem.grids import TOP, Grid, Line, read_grids
from odebayes.problem.numerals import UNUSUAL, ambiguity, is_missing, is_number, respell
from odebayes.problem.tables import COLUMNS, Faults, as_text, holds_values, unguarded

type Rows = list[list[str]]

# The rows above a header that may head its columns.
_HEADINGS = 3
_DECISIVE = re.compile("[Pp]rior|Distribution|Transformation|Parameters|Placeholders|preeq|nominal")
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average|median|sd|sem|stdev):?")


def read_petab_table(path: Path, kind: str) -> pd.DataFrame:
    """One of PEtab's tables, in the form that `Tables` holds."""
    known = {name.casefold() for name in COLUMNS[kind]}

    def matches(row: list[str]) -> int:
        return len(known.intersection(map(_loosely, row)))

    def merit(rows: Rows) -> float:
        return max(map(matches, rows), default=0)

    grid = _best(read_grids(path, merit), merit, "Keep one of them in the workbook.")
    at = max(range(min(TOP, len(grid.lines))), key=lambda i: matches(grid.lines[i].cells))
    return petab_frame(_frame(grid, grid.lines[at], grid.lines[at + 1 :])[0], kind)


def petab_frame(frame: pd.DataFrame, kind: str) -> pd.DataFrame:
    """A frame of text with PEtab's spelling of column names and of numbers."""
    source, faults = frame.attrs["source"], Faults()
    proper = {name.casefold(): name for name in COLUMNS[kind] if name not in frame}
    frame = frame.rename(columns=lambda name: proper.get(_loosely(name), name))
    for name in frame.columns[frame.columns.duplicated()].unique():
        faults.add(source, f"there are several columns {name}. Rename or remove all but one.")
    faults.raise_any()
    cells = {name: set(frame[name].tolist()) for name in frame if holds_values(kind, name, frame)}
    parts = {part.strip() for column in cells.values() for c in column for part in c.split(";")}
    if not UNUSUAL.search("|".join(parts)):
        return frame
    spelt, ambiguous = respell(parts)
    for name, column in cells.items():
        new = {}
        for cell in column:
            split = [part.strip() for part in cell.split(";")]
            new[cell] = ";".join(spelt.get(part, part) for part in split)
            for part in ambiguous.intersection(split):
                for place in frame.index[frame[name] == cell]:
                    faults.add(place, f"{name} {ambiguity(part)} Write the one that you mean.")
        frame[name] = frame[name].map(new)
    faults.raise_any()
    return frame


def note_misspelt_columns(frame: pd.DataFrame, kind: str, faults: Faults) -> None:
    """Columns of the user's own are allowed, so a misspelt optional one would go unnoticed."""
    lacking = [name for name in COLUMNS[kind] if name not in frame and _DECISIVE.search(name)]
    for name in frame:
        if name not in COLUMNS[kind] and (near := get_close_matches(name, lacking, 1, 0.9)):
            faults.add(
                frame.attrs["source"],
                f"the column {name!r} would have no effect. Did you mean {near[0]!r}? "
                "Correct it, or choose a name that is less alike.",
            )


def text_frame(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """A user's DataFrame as if read from a file. A named index counts as a column."""
    if frame.index.name != "place":
        named = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(named) if named else frame
    text = as_text(frame, source).map(str.strip).rename(columns=lambda name: str(name).strip())
    text = text[(text != "").any(axis=1)]
    text.attrs = {"source": source}
    return text


def read_data_table(path: Path, weight: Callable[[str], int], sheet: str | None) -> pd.DataFrame:
    """A table of numbers. `weight` says how surely a text is the name of a column of numbers.

    Columns may share a name, and those without one are called by number. In `attrs`, "header"
    is the header's row number or None; "below" holds, by position, the texts of a row of words
    right below it, and "above" those of the few rows above it, the nearest first.
    """

    def merit(rows: Rows) -> float:
        return 2 * sum(len(row) > 1 and any(map(is_number, row)) for row in rows) / (len(rows) + 1)

    # The first separator that splits off numbers wins, since a comma splits decimals too.
    grids = read_grids(path, lambda rows: min(merit(rows), 0.5))
    if sheet is not None:
        names = [grid.sheet for grid in grids if grid.sheet]
        grids = [grid for grid in grids if (grid.sheet or "").casefold() == sheet.casefold()]
        if not grids:
            raise OdeBayesError(f"{path}: there is no sheet {sheet!r}.{did_you_mean(sheet, names)}")
    grid = _best(
        grids,
        lambda rows: min(2, sum(sum(map(is_number, row[:TOP])) > 1 for row in rows)),
        "Choose one with --sheet.",
    )
    at = _header_at(grid, weight)
    header, body = grid.lines[at], grid.lines[at + 1 :]
    earlier = dict(grid.lines[:at])
    above, below = [earlier.get(header.number - up, []) for up in range(1, _HEADINGS + 1)], []
    if not any(header.cells):
        header = Line(0, [""] * max(len(line.cells) for line in body))
    elif len(body) > 1 and not any(map(is_number, body[0].cells)):
        below, body = body[0].cells, body[1:]
    frame, kept = _frame(grid, header, body)
    _refuse_summary(frame)

    def texts(cells: list[str]) -> dict[int, str]:
        return {i: cells[j] for i, j in enumerate(kept) if j < len(cells) and cells[j]}

    frame.attrs["header"] = header.number or None
    frame.attrs |= {"above": [*map(texts, above)], "below": texts(below)}
    return frame


def is_unnamed(label: str) -> bool:
    return bool(re.fullmatch(r"column \d+", label))


def _loosely(name: str) -> str:
    return name.casefold().replace(" ", "")


def _best(grids: list[Grid], merit: Callable[[Rows], float], remedy: str) -> Grid:
    filled = [grid for grid in grids if grid.lines]
    if not filled:
        raise OdeBayesError(f"{grids[0].source}: it is empty. Fill in the table.")
    merits = [merit([line.cells for line in grid.lines[:TOP]]) for grid in filled]
    best = [grid for grid, value in zip(filled, merits, strict=True) if value == max(merits)]
    if len(best) > 1:
        others = ", ".join(str(grid.sheet) for grid in best[1:])
        raise OdeBayesError(f"{best[0].source}: this could be the table, or {others}. {remedy}")
    return best[0]


def _header_at(grid: Grid, weight: Callable[[str], int]) -> int:
    """The header's index among the lines. Where there is none, an empty one is put in."""
    rows = [line.cells for line in grid.lines[:TOP]]
    filled = [sum(map(bool, row)) for row in rows]
    numbers = [{j for j, cell in enumerate(row) if is_number(cell)} for row in rows]
    words = [
        {j for j, cell in enumerate(row) if not is_missing(cell)} - numeric
        for row, numeric in zip(rows, numbers, strict=True)
    ]
    # Columns of numbers are told by the lower rows, where titles have ended.
    lower = numbers[len(rows) // 2 :]
    numeric = {j for j in set().union(*lower) if 2 * sum(j in row for row in lower) >= len(lower)}
    numeric = numeric or set().union(*lower)
    data = [i for i in range(len(rows)) if numbers[i] and not words[i] & numeric and filled[i] > 1]
    if not data:
        raise OdeBayesError(
            f"{grid.source}: no rows of numbers were found. The table needs a column of times and "
            "one of measurements, separated by commas, semicolons or tabs."
        )

    def rank(i: int) -> tuple[int, int, int]:
        gap = min((k - i for k in data if k > i), default=TOP)
        known = sum(weight(rows[i][j]) for j in words[i] & numeric)
        return known * (filled[i] > 1), filled[i], -gap

    at = max(range(len(rows)), key=rank)
    if not rank(at)[0]:
        # Without a known name, the header is what stands right above the first time.
        start = next(i for i in range(len(rows)) if min(numeric) in numbers[i] and filled[i] > 1)
        if _counts(rows[start]):
            return start
        at = start - 1
        # Numbers beside a missing time are data, which must not vanish as a header.
        if at in data and not _counts(rows[at]):
            start, at = at, -1
        if at < 0 or 2 * filled[at] <= filled[start]:
            grid.lines.insert(start, Line(0, []))
            return start
    if above := [i for i in data if i < at and filled[i] >= filled[at]]:
        raise OdeBayesError(
            f"{grid.source}, row {grid.lines[above[0]].number}: this looks like data, but the "
            f"header seems to be in row {grid.lines[at].number}. Keep one table, header first."
        )
    return at


def _counts(row: list[str]) -> bool:
    """Whether a row is 0, 1, 2, ..., as programs head columns that have no names."""
    return len(row) > 3 and row[0] in ("", "0") and row[1:] == list(map(str, range(1, len(row))))


def _frame(grid: Grid, header: Line, body: list[Line]) -> tuple[pd.DataFrame, list[int]]:
    """The table without its empty columns, and the positions that the others had."""
    width = len(header.cells)
    if grid.sheet:
        width = max([width, *(len(line.cells) for line in body)])
    faults = Faults()
    for number, cells in body:
        if len(cells) > width and any(cells[width:]):
            faults.add(
                f"{grid.source}, row {number}",
                f"there are more cells than the {width} of the header in row {header.number}. Name "
                "every column; with decimal commas, separate the cells by semicolons or tabs.",
            )
    faults.raise_any()
    blank = [""] * width
    rows = [cells if len(cells) == width else (cells + blank)[:width] for _, cells in body]
    names = (header.cells + blank)[:width]
    rows = [list(map(unguarded, row)) if "'" in "".join(row) else row for row in rows]
    table = np.array(rows, dtype=object).reshape(len(rows), width)
    kept = [j for j in range(width) if names[j] or any(table[:, j])]
    frame = pd.DataFrame(
        table[:, kept],
        columns=[unguarded(names[j]) or f"column {j + 1}" for j in kept],
        index=pd.Index([f"{grid.source}, row {number}" for number, _ in body], name="place"),
        dtype=str,
    )
    frame.attrs["source"] = grid.source
    return frame, kept


def _refuse_summary(frame: pd.DataFrame) -> None:
    for _, column in frame.items() if len(frame) > 2 else ():
        label = column.iloc[-1]
        if _SUMMARY.fullmatch(label) and (column == label).sum() == 1:
            raise OdeBayesError(
                f"{frame.index[-1]}: {label!r} looks like a summary of the rows above. Remove it."
            )
