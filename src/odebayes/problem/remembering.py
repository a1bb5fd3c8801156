"""Keeps the tolerances that were checked for a loaded problem, so later loads skip the check."""

import hashlib
import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from odebayes.model.cache import cache_folder, compiler, toolchain
from odebayes.model.integrator import Accuracy, Adams

_PACKAGE = Path(__file__).parents[1]
_SOURCES = sorted([*_PACKAGE.glob("model/*.py"), *_PACKAGE.glob("problem/*.py")])
_CODE = hashlib.sha256(b"".join(file.read_bytes() for file in _SOURCES)).hexdigest()


def remembered(key: str, check: Callable[[], Accuracy]) -> Accuracy:
    """The result of `check`, which must depend only on `key` and the installed code."""
    name = hashlib.sha256((key + _installation()).encode()).hexdigest()[:32]
    path = cache_folder() / "tolerances" / f"{name}.json"
    with suppress(OSError, ValueError):
        return _accuracy(json.loads(path.read_bytes()))
    accuracy = check()
    # A shared cache may be read-only.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        partial.write_text(json.dumps(asdict(accuracy), default=np.ndarray.tolist), "utf-8")
        partial.replace(path)
    return accuracy


@cache
def _installation() -> str:
    """Without a compiler, no adjoint is chosen."""
    return repr([_CODE, toolchain(), version("numpy"), version("sympy"), compiler() is None])


def _accuracy(saved: dict) -> Accuracy:
    read = Accuracy(**saved)
    return replace(
        read,
        sensitivity_rtols=saved["sensitivity_rtols"] and tuple(saved["sensitivity_rtols"]),
        sizes={int(level): np.array(sizes) for level, sizes in read.sizes.items()},
        slacks={int(level): slacks for level, slacks in read.slacks.items()},
        adams=read.adams and Adams(*read.adams),
    )
