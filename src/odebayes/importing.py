"""Late imports of the heavy libraries, and other work that makes many lasting objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def collector_paused() -> Iterator[None]:
    """The garbage collector would take up to a quarter of the time, and find nothing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@collector_paused()
def late_import(name: str) -> ModuleType:
    return import_module(name)
