"""The files of one stage: a small archive for each finished task, and the result."""

import json
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.workflow.files import atomic, read_json, write_json, write_table
from odebayes.workflow.inputs import SavedProblem, describe_problem, write_problem
from odebayes.workflow.records import Decoder, Encoder, Tree, array_digest

type Packed = tuple[Tree, dict[str, Floats]]

RESULT = "result.json"
MAPPED_BYTES = 2**22  # Larger arrays are read from disk as they are used.
INLINE_SIZE = 256  # Smaller arrays are written into the JSON.


def pack(record: object) -> Packed:
    encoder = Encoder()
    return encoder.encode(record), encoder.arrays


def unpack(packed: Packed, module: str) -> Any:
    tree, arrays = packed
    return Decoder(arrays.__getitem__, module).decode(tree)


class TaskStore:
    """Finished tasks, by the digest of what was asked."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Packed | None:
        """None for a task that is missing or fails its checksum, and so has to be run."""
        try:
            with (self.folder / f"{key}.npz").open("rb") as file, np.load(file) as archive:
                arrays = dict(archive)
            return json.loads(arrays.pop("record").item()), arrays
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            return None

    def put(self, key: str, packed: Packed) -> None:
        tree, arrays = packed
        members: dict[str, Any] = {"record": np.array(json.dumps(tree).encode()), **arrays}
        with atomic(self.folder / f"{key}.npz", sync=False) as file:
            np.savez(file, **members)

    def count(self) -> int:
        return sum(1 for _ in self.folder.glob("*.npz"))


def write_result(folder: Path, result: Any, facts: dict[str, Any], fingerprint: str | None) -> None:
    """Saves `result` in one step: arrays are named by content, and the JSON is replaced last.

    `fingerprint` is that of the run's problem. Any other problem in the result is saved with it.
    """
    writer = _ResultWriter(folder, fingerprint)
    tree = writer.encode(result)
    tables = {name: value for name, value in vars(result).items() if hasattr(value, "columns")}
    for name, frame in (tables | result.exported_tables()).items():
        write_table(folder / f"{name}.tsv", frame)
    write_json(folder / RESULT, facts | {"result": tree}, indent=None)
    for path in folder.glob("*.npy"):
        if path.name not in writer.files:
            path.unlink()


def copy_result(folder: Path, target: Path) -> None:
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns("tasks", ".*"))


def read_result(folder: Path, problems: dict[str | None, Any]) -> Any:
    """The result in `folder`, or None. `problems` gives the run's own problem by fingerprint."""
    saved = read_json(folder / RESULT)
    try:
        return saved and _ResultReader(folder, problems).decode(saved["result"])
    except (OSError, EOFError, ValueError) as error:
        if read_json(folder / RESULT) != saved:  # A running command has just replaced it.
            return read_result(folder, problems)
        raise OdeBayesError(
            f"The result in {folder} is damaged ({error}). Delete {RESULT} there and run the "
            "command again, which rebuilds it from the saved tasks."
        ) from error


class _ResultWriter(Encoder):
    def __init__(self, folder: Path, fingerprint: str | None) -> None:
        super().__init__()
        self.folder = folder
        self.fingerprint = fingerprint
        self.files: set[str] = set()
        self.problems: dict[str | None, Tree] = {}

    def encode(self, value: Any, name: str = "array") -> Tree:
        if name == "problem":
            return self.problem(value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":  # noqa: SIM102
            if value.size <= INLINE_SIZE:
                values = self.encode(tuple(value.ravel().tolist()))
                return {"numbers": values, "dtype": value.dtype.name, "shape": list(value.shape)}
        return super().encode(value, name)

    def scalar(self, value: Any) -> Tree:
        return self.encode(value.item())

    def array(self, value: Floats, name: str) -> str:
        filename = f"{name}-{array_digest(value)[:16]}.npy"
        if filename not in self.files:
            self.files.add(filename)
            with atomic(self.folder / filename) as file:
                # Hiding the file's descriptor makes NumPy write in chunks and keep the error code.
                np.save(_Chunks(file.write), value, allow_pickle=False)
        return filename

    def problem(self, value: Any) -> Tree:
        fingerprint = getattr(value, "fingerprint", None)
        if fingerprint == self.fingerprint or not hasattr(value, "tables"):
            return {"problem": fingerprint}
        if fingerprint not in self.problems:
            self.problems[fingerprint] = describe_problem(value)
            write_problem(self.folder / "problems" / value.fingerprint, value)
        return {"problem": fingerprint, "copy": self.problems[fingerprint]}


@dataclass(frozen=True)
class _Chunks:
    write: Callable[[bytes], int]


class _ResultReader(Decoder):
    def __init__(self, folder: Path, problems: dict[str | None, Any]) -> None:
        super().__init__(self._read_array)
        self.folder = folder
        self.problems = problems

    def decode(self, tree: Tree) -> Any:
        if isinstance(tree, dict) and "numbers" in tree:
            return np.array(self.cells(tree["numbers"]), tree["dtype"]).reshape(tree["shape"])
        return super().decode(tree)

    def problem(self, reference: Tree) -> Any:
        fingerprint = reference["problem"]
        if "copy" in reference and fingerprint not in self.problems:
            folder = self.folder / "problems" / Path(fingerprint).name
            self.problems[fingerprint] = SavedProblem(folder, reference["copy"])
        return self.problems.get(fingerprint)

    def _read_array(self, filename: str) -> Floats:
        path = self.folder / Path(filename).name
        mapped = path.stat().st_size > MAPPED_BYTES
        return np.asarray(np.load(path, mmap_mode="r" if mapped else None))
