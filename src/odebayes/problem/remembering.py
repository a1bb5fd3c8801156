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

from odebayes.model.cache import cache_folder, toolchain
from odebayes.model.integrator import Accuracy, Adams


def remembered(key: str, check: Callable[[], Accuracy]) -> Accuracy:
    """The result of `check`, which must depend only on `key` and the installed code."""
    name = hashlib.sha256((key + _code()).encode()).hexdigest()[:32]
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
def _code() -> str:
    package = Path(__file__).parents[1]
    sources = sorted(
        file for layer in ("model", "problem") for file in package.glob(f"{layer}/*.py")
    )
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()
    return digest + toolchain() + version("numpy") + version("sympy")


def _accuracy(saved: dict) -> Accuracy:
    read = Accuracy(**saved)
    return replace(
        read,
        sensitivity_rtols=saved["sensitivity_rtols"] and tuple(saved["sensitivity_rtols"]),
        sizes={int(level): np.array(sizes) for level, sizes in read.sizes.items()},
        slacks={int(level): slacks for level, slacks in read.slacks.items()},
        adams=read.adams and Adams(*read.adams),
    )
