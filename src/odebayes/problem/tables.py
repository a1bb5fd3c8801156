"""A PEtab problem as text: the one form that is read, edited, fingerprinted and saved."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import pandas as pd
import yaml

from odebayes.errors import OdeBayesError

# The kinds of table in each version of PEtab.
KINDS = {
    1: ("parameter", "observable", "condition", "measurement"),
    2: ("parameter", "observable", "condition", "measurement", "experiment", "mapping"),
}
# The tables that version 2 may leave out, and the columns that they then have.
OPTIONAL = {
    "condition": ("conditionId", "targetId", "targetValue"),
    "experiment": ("experimentId", "time", "conditionId"),
    "mapping": ("petabEntityId", "modelEntityId"),
}
# The columns that mean something, in either version.
COLUMNS = {
    "parameter": (
        *("parameterId", "parameterName", "parameterScale", "lowerBound", "upperBound"),
        *("nominalValue", "estimate", "objectivePriorType", "objectivePriorParameters"),
        *("initializationPriorType", "initializationPriorParameters"),
        *("priorDistribution", "priorParameters"),
    ),
    "observable": (
        *("observableId", "observableName", "observableFormula", "observableTransformation"),
        *("noiseFormula", "noiseDistribution", "observablePlaceholders", "noisePlaceholders"),
    ),
    "condition": (*OPTIONAL["condition"], "conditionName"),
    "measurement": (
        *("observableId", "simulationConditionId", "preequilibrationConditionId", "experimentId"),
        *("time", "measurement", "observableParameters", "noiseParameters", "modelId"),
        *("datasetId", "replicateId", "simulated"),
    ),
    "experiment": OPTIONAL["experiment"],
    "mapping": (*OPTIONAL["mapping"], "name"),
    "visualization": ("plotId", "plotName", "datasetId", "xValues", "yValues"),
}
# Under this name the YAML file declares what goes beyond PEtab.
EXTENSION = "odebayes"
_EXTENDED = {
    "gamma noise": ("observable", "noiseDistribution", "gamma"),
    "log10-normal noise": ("observable", "noiseDistribution", "log10-normal"),
    "triangular priors": ("parameter", "PriorType|priorDistribution", "triangular"),
}
_VALUES = re.compile(r"time|measurement|\w+(Bound|Value|Parameters|Formula)")
# A spreadsheet runs a cell that starts with one of these.
_ACTIVE = ("=", "+", "-", "@")
_NUMBERS = re.compile(r"(?i)(?:[-+\d.e; ]|inf)+")


@dataclass(frozen=True, eq=False)
class Tables:
    """Frames hold strings, "" where blank. Their index names each row's place, for messages."""

    version: int
    sbml: str
    sbml_source: str
    # One for each of the version's KINDS.
    frames: Mapping[str, pd.DataFrame]
    model_id: str = "model"
    # Only passed on, for other tools to plot from. It is no part of the fingerprint.
    visualization: pd.DataFrame | None = None

    def replacing(self, **frames: pd.DataFrame) -> "Tables":
        """With other frames, which may hold numbers."""
        new = {kind: as_text(frame, f"{kind} table") for kind, frame in frames.items()}
        return replace(self, frames={**self.frames, **new})

    def files(self) -> dict[str, bytes]:
        """A PEtab problem whose entry point is problem.yaml."""
        frames = {
            kind: self.frames[kind]
            for kind in KINDS[self.version]
            if self.version == 1 or kind not in OPTIONAL or len(self.frames[kind])
        }
        if self.visualization is not None:
            frames["visualization"] = self.visualization
        texts = {f"{kind}s.tsv": as_tsv(frame, kind) for kind, frame in frames.items()}
        index = self._index(list(frames))
        if features := self.extensions():
            index["extensions"] = {EXTENSION: {"version": "1", "required": True, "uses": features}}
        texts |= {"model.xml": self.sbml, "problem.yaml": yaml.safe_dump(index, sort_keys=False)}
        return {name: text.encode() for name, text in texts.items()}

    def extensions(self) -> list[str]:
        """The features in use that PEtab lacks."""
        return [
            feature
            for feature, (kind, columns, value) in _EXTENDED.items()
            if value in map(str.lower, self.frames[kind].filter(regex=columns).to_numpy().ravel())
        ]

    def _index(self, kinds: list[str]) -> dict[str, object]:
        listed = {f"{kind}_files": [f"{kind}s.tsv"] for kind in kinds}
        if self.version == 2:
            model = {self.model_id: {"language": "sbml", "location": "model.xml"}}
            return {"format_version": "2.0.0", "model_files": model, **listed}
        return {
            "format_version": 1,
            "parameter_file": listed.pop("parameter_files")[0],
            "problems": [{"sbml_files": ["model.xml"], **listed}],
        }

    @cached_property
    def fingerprint(self) -> str:
        files = replace(self, visualization=None).files()
        return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()


def as_text(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Rows keep the places that they were read from, and otherwise count from a header in row 1."""
    text = frame.astype(object).where(frame.notna(), "").map(str)
    if frame.index.name != "place":
        text.index = pd.Index([f"{source}, row {i + 2}" for i in range(len(text))], name="place")
    return text


def holds_values(kind: str, column: str, frame: pd.DataFrame) -> bool:
    """Whether a column is for numbers or formulas, as opposed to labels."""
    if column in COLUMNS[kind]:
        return bool(_VALUES.fullmatch(column))
    return kind == "condition" and "targetId" not in frame


def as_tsv(frame: pd.DataFrame, kind: str) -> str:
    """Nothing in it runs when a spreadsheet opens it."""
    safe = frame.rename(columns=_guarded)
    for name, new_name in zip(frame, safe, strict=True):
        formula = name.endswith("Formula") or (
            kind == "condition" and holds_values(kind, name, frame)
        )
        active = {cell for cell in frame[name].tolist() if cell.startswith(_ACTIVE)}
        if new := {c: f"({c})" if formula else _guarded(c) for c in active if _guarded(c) != c}:
            safe[new_name] = frame[name].replace(new)
    return safe.to_csv(sep="\t", index=False, lineterminator="\n")


def _guarded(text: str) -> str:
    return f"'{text}" if text.startswith(_ACTIVE) and not _NUMBERS.fullmatch(text) else text


def unguarded(text: str) -> str:
    """Without the apostrophe that marks a cell as text."""
    return text[1:] if text.startswith("'") and text.startswith(_ACTIVE, 1) else text


def absent(kind: str) -> pd.DataFrame:
    """What stands for an optional table that was left out."""
    return as_text(pd.DataFrame(columns=list(OPTIONAL[kind])), f"{kind} table")


def as_values(frame: pd.DataFrame) -> pd.DataFrame:
    """As pandas would read it: numbers where a whole column is numeric, NaN where blank."""

    def typed(column: pd.Series) -> pd.Series:
        column = column.where(column != "")
        try:
            numbers = column.astype(float)
        except ValueError:
            return column
        if column.name in ("time", "measurement"):
            return numbers
        # Labels such as 1.1 and 1.10 must stay apart.
        if numbers.nunique() < column.nunique():
            return column
        return (
            numbers.astype(int) if column.str.fullmatch(r"-?\d{1,15}", na=False).all() else numbers
        )

    return pd.DataFrame({name: typed(frame[name]) for name in frame}).reset_index(drop=True)


class Faults:
    """Collects what is wrong with the input, so that the user learns all of it at once."""

    _PLACES_SHOWN, _SHOWN_PER_FILE = 20, 100

    def __init__(self) -> None:
        # The rows that have a fault, by file and then message.
        self._rows: dict[str, dict[str, dict[str, None]]] = {}
        # What could not be read at all: "model", "condition table" and so on.
        self.unread: set[str] = set()

    def add(self, place: object, message: str) -> None:
        source, _, row = str(place).rpartition(", row ")
        if not (source and row.isdigit()):
            source, row = str(place), ""
        self._rows.setdefault(source, {}).setdefault(message, {})[row] = None

    def add_unknown(self, place: object, message: str) -> None:
        """For a name that is found nowhere, which is no fault if it may be in what is unread."""
        if self.unread <= {"measurement table", "experiment table"}:
            self.add(place, message)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """An error inside becomes one of the faults."""
        try:
            yield
        except OdeBayesError as error:
            self.add("", str(error))

    def raise_any(self) -> None:
        if self._rows:
            raise OdeBayesError("\n".join(self.lines()))

    def lines(self) -> list[str]:
        lines = []
        for source, messages in self._rows.items():
            for message, rows in islice(messages.items(), self._SHOWN_PER_FILE):
                lines.append(self._line(source, [f"row {row}" for row in rows if row], message))
            if (hidden := len(messages) - self._SHOWN_PER_FILE) > 0:
                lines.append(f"{source}: {hidden:,} more faults.")
        return lines

    def _line(self, source: str, rows: list[str], message: str) -> str:
        line = f"{', '.join([source, *rows[:1]])}: {message}" if source else message
        if len(rows) > self._PLACES_SHOWN:
            rows[self._PLACES_SHOWN :] = [f"and {len(rows) - self._PLACES_SHOWN:,} more"]
        return f"{line} The same in {', '.join(rows[1:])}." if rows[1:] else line
