"""Writes files that are then the user's to edit, and never over their edits."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from odebayes.errors import OdeBayesError
from odebayes.workflow.files import read_json, replacing, write_json, writing_to

# The checksums of what was written to a folder, by which an untouched file is known.
RECORD = ".odebayes-written.json"

# A file's bytes, or a function that writes them to the path that it is given.
type Content = bytes | Callable[[Path], object]


def hand_over(folder: Path, files: Mapping[str, Content]) -> list[Path]:
    """Writes all of `files`, or none if one would replace something that the user has made."""
    recorded = read_json(folder / RECORD)
    written = recorded if isinstance(recorded, dict) else {}
    with ExitStack() as pending, writing_to(folder):
        foreign = [
            name
            for name in files
            if (folder / name).exists() and _checksum(folder / name) != written.get(name)
        ]
        # One that already has the right content is no obstacle, and stays the user's.
        theirs = [name for name in foreign if (folder / name).read_bytes() != files[name]]
        if theirs:
            raise OdeBayesError(
                f"{folder} holds your own or edited {', '.join(theirs)}, so nothing was written. "
                "Choose another --out, or move those files away."
            )
        for name, content in files.items():
            if name in foreign:
                continue
            partial = pending.enter_context(replacing(folder / name))
            if callable(content):
                content(partial)
            else:
                partial.write_bytes(content)
            written[name] = _checksum(partial)
    write_json(folder / RECORD, written)
    return [folder / name for name in files]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
