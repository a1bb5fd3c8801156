"""Loads AMICI's compiled parts without its importers, which would add a quarter to every load."""

import sys
import sysconfig
import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

_BINDINGS = "amici._installation.amici"


@cache
def amici_core() -> Any:
    """The bindings of AMICI's C++."""
    spec = None if "amici" in sys.modules else find_spec("amici")
    if spec is None:
        return import_module(_BINDINGS)
    # An empty package stands in. Nothing is left of it, so a later import of AMICI is whole.
    sys.modules["amici"] = module_from_spec(spec)
    try:
        with _swig_silenced():
            return import_module(_BINDINGS)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "amici"]:
            del sys.modules[name]


def model_extension(folder: Path) -> ModuleType:
    """Of the model that was built in `folder`, and named after it."""
    amici_core()
    name = f"_{folder.name}"
    path = folder / folder.name / (name + sysconfig.get_config_var("EXT_SUFFIX"))
    spec: Any = spec_from_file_location(name, path)
    with _swig_silenced():
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


def new_setting(model: Any) -> Any:
    """`ExpData(model)`, whose constructor would load the rest of the package."""
    core = amici_core()
    setting = core.ExpData.__new__(core.ExpData)
    core._amici.ExpData_swiginit(setting, core._amici.new_ExpData(model))
    return setting


def _swig_silenced() -> warnings.catch_warnings:
    """SWIG's types lack a `__module__`, and if that warning is raised the process crashes."""
    return warnings.catch_warnings(action="ignore", category=DeprecationWarning)
