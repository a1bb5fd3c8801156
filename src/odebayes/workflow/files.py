"""Files that are either whole or absent, whenever the process is killed or the disk fills."""

import errno
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from odebayes.errors import OdeBayesError

PARTIAL = ".partial"


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Explains a failure to write at `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OdeBayesError(
                f"The disk is full, so {path} could not be written. What was saved is intact: "
                "free some space and run the same command again."
            ) from error
        raise OdeBayesError(f"Cannot write {path}: {error.strerror or error}.") from error


def refuse_existing(paths: Iterable[Path], kind: str) -> None:
    """Before a new run or study, whose files must not replace or mix with the user's."""
    for path in filter(Path.exists, paths):
        raise OdeBayesError(f"{path} exists and is not part of a {kind}. Choose another --out.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a temporary name; the file written there then replaces `path` in one step."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that appears at `path` once complete. With `sync` it outlives a power cut too."""
    with replacing(path) as partial, partial.open("wb") as file:
        yield file
        if sync:
            file.flush()
            os.fsync(file.fileno())


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def write_json(path: Path, tree: Any, indent: int | None = 2) -> None:
    write_bytes(path, f"{json.dumps(tree, indent=indent, allow_nan=False)}\n".encode())


def read_json(path: Path) -> Any:
    """The content of `path`, or None where there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise OdeBayesError(f"Cannot read {path}: {error}.") from error


def write_table(path: Path, frame: Any) -> None:
    """Writes a DataFrame as TSV. Text that a spreadsheet would run gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if runs else cell

    safe = frame.map(as_text).rename(index=as_text, columns=as_text)
    safe = safe.rename_axis(index=list(map(as_text, frame.index.names)))
    labelled = any(frame.index.names) or frame.index.dtype.kind != "i"
    with atomic(path) as file:
        safe.to_csv(file, sep="\t", index=labelled, lineterminator="\n")
