"""Records as JSON and plain arrays, so that opening a saved run never runs its author's code."""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import Field, fields, is_dataclass
from enum import Enum
from functools import partial
from importlib import import_module
from types import MethodType
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError

type Tree = Any  # What `json` reads and writes. Its objects are tagged by their first key.


def saved_fields(record: Any) -> list[Field[Any]]:
    """The fields that make up a record. The others are derived from them."""
    return [field for field in fields(record) if field.init]


def field_name(record: Any, field: Field[Any]) -> str:
    return f"{_class_name(record)}.{field.name}"


def is_problem(value: object) -> bool:
    return not isinstance(value, type) and hasattr(value, "fingerprint")


class Encoder:
    """Turns values into trees, and sets their arrays aside in `arrays`."""

    def __init__(self) -> None:
        self.arrays: dict[str, Floats] = {}

    def encode(self, value: Any, name: str = "array") -> Tree:
        if isinstance(value, Enum):
            return {"enum": _class_name(value), "name": value.name}
        if isinstance(value, np.number | np.bool_):
            return self.scalar(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {"objects": self.encode(value.tolist(), name)}
            return {"array": self.array(value, name)}
        if is_problem(value):
            return self.problem(value)
        if is_dataclass(value) or hasattr(value, "_fields"):
            members = {key: self.encode(getattr(value, key), key) for key in self.members(value)}
            return {"record": _class_name(value), "fields": members}
        if isinstance(value, tuple):
            return [self.encode(item, name) for item in value]
        if isinstance(value, list):
            return {"list": [self.encode(item, name) for item in value]}
        if isinstance(value, Mapping):
            return {"dict": [[self.encode(k), self.encode(v, name)] for k, v in value.items()]}
        # Whoever holds a table has imported pandas; workers that hold none need not.
        pd = sys.modules.get("pandas")
        if pd and isinstance(value, pd.DataFrame):
            return self.table(value, name)
        if pd and isinstance(value, pd.Series):
            return {"series": self._column(value.name, value, name), "index": self._index(value)}
        if pd and value is pd.NA:
            return None
        return self.other(value, name)

    def scalar(self, value: Any) -> Tree:
        return {"scalar": self.encode(value.item()), "dtype": value.dtype.name}

    def array(self, value: Floats, name: str) -> str:
        key = str(len(self.arrays))
        # One memory layout, since the order of a sum can depend on it.
        self.arrays[key] = np.array(value, order="C")
        return key

    def members(self, record: Any) -> list[str]:
        if isinstance(record, tuple):
            return list(record._fields)  # type: ignore[attr-defined]
        return [field.name for field in saved_fields(record)]

    def table(self, frame: Any, name: str) -> Tree:
        columns = [self._column(label, column, name) for label, column in frame.items()]
        return {"table": columns, "index": self._index(frame), "header": list(frame.columns.names)}

    def problem(self, value: Any) -> Tree:
        return self.other(value, "problem")

    def other(self, value: Any, name: str) -> Tree:
        raise TypeError(f"{name} is a {type(value).__name__}, which a record cannot hold")

    def _index(self, labelled: Any) -> Tree:
        index = labelled.index
        return [
            self._column(name, index.get_level_values(level), "index")
            for level, name in enumerate(index.names)
        ]

    def _column(self, label: Any, column: Any, name: str) -> Tree:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
            column = column.astype(str)
        values = [self.encode(item, name) for item in column.tolist()]
        return {"name": self.encode(label), "dtype": str(column.dtype), "values": values}


class Decoder:
    """Turns trees back into values. It builds only odebayes' records and those of `module`."""

    def __init__(self, array: Callable[[str], Floats], module: str = "") -> None:
        self.array = array
        self.module = module

    def decode(self, tree: Tree) -> Any:
        match tree:
            case list():
                return tuple(map(self.decode, tree))
            case {"float": text}:
                return float(text)
            case {"array": key}:
                return self.array(key)
            case {"scalar": value, "dtype": dtype}:
                return np.dtype(dtype).type(self.decode(value))
            case {"record": name, "fields": members}:
                return self.record(self._class(name), members)
            case {"enum": name, "name": member}:
                return self._class(name)[member]
            case {"list": items}:
                return list(map(self.decode, items))
            case {"dict": pairs}:
                return {self.decode(key): self.decode(value) for key, value in pairs}
            case {"objects": items}:
                return np.array(self.decode(items), dtype=object)
            case {"table": columns, "index": index, "header": header}:
                return self._table(columns, index, header)
            case {"series": column, "index": index}:
                return self._column(column).set_axis(self._index(index))
            case {"problem": _}:
                return self.problem(tree)
            case dict():
                raise ValueError(f"unknown entry {list(tree)}")
        return tree

    def cells(self, trees: list[Tree]) -> list[Any]:
        """Quick for the many that are plain numbers or text."""
        return [self.decode(tree) if type(tree) in (dict, list) else tree for tree in trees]

    def record(self, cls: Any, members: dict[str, Tree]) -> Any:
        known = [field.name for field in saved_fields(cls)] if is_dataclass(cls) else cls._fields
        return cls(**{key: self.decode(members[key]) for key in known if key in members})

    def problem(self, reference: Tree) -> Any:
        raise ValueError("a task's record holds no problem")

    def _class(self, name: str) -> Any:
        module, _, attribute = name.rpartition(".")
        if module == self.module or module.startswith("odebayes."):
            cls = getattr(import_module(module), attribute, None)
            if (
                isinstance(cls, type)
                and cls.__module__ == module
                and (is_dataclass(cls) or issubclass(cls, Enum) or hasattr(cls, "_fields"))
            ):
                return cls
        raise OdeBayesError(f"{name!r} is not a record of this version of odebayes.")

    def _table(self, columns: Tree, index: Tree, header: list[Any]) -> Any:
        import pandas as pd

        rows = self._index(index)
        series = [self._column(column) for column in columns]
        frame = pd.DataFrame(dict(enumerate(series)), index=range(len(rows))).set_axis(rows)
        frame.columns = pd.Index([column.name for column in series]).set_names(header)
        return frame

    def _index(self, levels: Tree) -> Any:
        import pandas as pd

        columns = [self._column(level) for level in levels]
        return pd.Index(columns[0]) if len(columns) == 1 else pd.MultiIndex.from_arrays(columns)

    def _column(self, column: Tree) -> Any:
        import pandas as pd

        values = self.cells(column["values"])
        return pd.Series(values, dtype=column["dtype"], name=self.decode(column["name"]))


def digest(value: object, ignore: Collection[str] = ()) -> str:
    """Names a value by its content, less timings and the fields in `ignore`, bare or `field_name`s.

    A problem counts by its fingerprint, our other objects by their public attributes, and
    anything else by its name.
    """
    tree = _Digester({"seconds", *ignore}).encode(value)
    return hashlib.sha256(json.dumps(tree).encode()).hexdigest()[:32]


def array_digest(array: Floats) -> str:
    hasher = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    for chunk in np.nditer(array, flags, order="C", buffersize=min(array.size, 2**17)):
        hasher.update(np.asarray(chunk).tobytes())
    return hasher.hexdigest()[:32]


class _Digester(Encoder):
    def __init__(self, ignore: set[str]) -> None:
        super().__init__()
        self.ignore = ignore
        self.open: set[int] = set()

    def encode(self, value: Any, name: str = "array") -> Tree:
        if id(value) in self.open:
            return "cycle"
        self.open.add(id(value))
        tree = self.other(value, name) if isinstance(value, type) else super().encode(value, name)
        self.open.discard(id(value))
        return tree

    def scalar(self, value: Any) -> Tree:
        return self.encode(value.item())

    def array(self, value: Floats, name: str) -> str:
        return array_digest(value)

    def members(self, record: Any) -> list[str]:
        if isinstance(record, tuple):
            return super().members(record)
        return [
            field.name
            for field in saved_fields(record)
            if field.compare and self.ignore.isdisjoint((field.name, field_name(record, field)))
        ]

    def table(self, frame: Any, name: str) -> Tree:
        return super().table(frame.drop(columns="seconds", errors="ignore"), name)

    def problem(self, value: Any) -> Tree:
        return {"problem": value.fingerprint}

    def other(self, value: Any, name: str) -> Tree:
        if isinstance(value, MethodType):
            return [value.__qualname__, self.encode(value.__self__)]
        if isinstance(value, partial):
            return self.encode((value.func, value.args, value.keywords))
        cls = type(value)
        if not cls.__module__.startswith("odebayes."):
            return getattr(value, "__qualname__", cls.__name__)
        attributes = {
            key: attribute
            for key, attribute in getattr(value, "__dict__", {}).items()
            if not (key.startswith("_") or key in self.ignore or hasattr(cls, key))
        }
        return [cls.__name__, self.encode(attributes)]


def _class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}"
