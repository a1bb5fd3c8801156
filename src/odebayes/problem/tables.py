"""A PEtab problem as text: the one form that is read, edited, fingerprinted and saved."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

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


@dataclass(frozen=True, eq=False)
class Tables:
    """Frames hold strings, "" where blank. Their index names each row's place, for messages."""

    version: int
    sbml: str
    sbml_source: str
    # One for each of the version's KINDS.
    frames: Mapping[str, pd.DataFrame]
    model_id: str = "model"

    def replacing(self, **frames: pd.DataFrame) -> "Tables":
        """With other frames, which may hold numbers."""
        new = {kind: as_text(frame, f"{kind} table") for kind, frame in frames.items()}
        return replace(self, frames={**self.frames, **new})

    def files(self) -> dict[str, bytes]:
        """A PEtab problem whose entry point is problem.yaml."""
        kinds = [
            kind
            for kind in KINDS[self.version]
            if self.version == 1 or kind not in OPTIONAL or len(self.frames[kind])
        ]
        texts = {
            f"{kind}s.tsv": self.frames[kind].to_csv(sep="\t", index=False, lineterminator="\n")
            for kind in kinds
        }
        texts |= {"model.xml": self.sbml, "problem.yaml": yaml.safe_dump(self._index(kinds))}
        return {name: text.encode() for name, text in texts.items()}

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
        return hashlib.sha256(repr(sorted(self.files().items())).encode()).hexdigest()


def as_text(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Rows keep the places that they were read from, and otherwise count from a header in row 1."""
    text = frame.astype(object).where(frame.notna(), "").map(str)
    if frame.index.name != "place":
        text.index = pd.Index([f"{source}, row {i + 2}" for i in range(len(text))], name="place")
    return text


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

    _SHOWN = 50

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, place: object, message: str) -> None:
        self.messages.append(f"{place}: {message}")

    def raise_any(self) -> None:
        if len(self.messages) > self._SHOWN:
            self.messages[self._SHOWN :] = [f"... and {len(self.messages) - self._SHOWN} more."]
        if self.messages:
            raise OdeBayesError("\n".join(self.messages))
