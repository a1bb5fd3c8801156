"""Late imports of the heavy libraries."""

import gc
from importlib import import_module
from types import ModuleType


def late_import(name: str) -> ModuleType:
    """With the garbage collector paused: it would take a quarter of the time and find nothing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return import_module(name)
    finally:
        if collecting:
            gc.enable()
