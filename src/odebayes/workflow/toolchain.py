"""Checks that this machine can compile models and run workers."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from sysconfig import get_path

from odebayes.errors import OdeBayesError
from odebayes.model.cache import build_environment, cache_folder, compiled_module, compiler
from odebayes.model.dynamics import Dynamics
from odebayes.model.system import symbol
from odebayes.tasks import TaskFailure
from odebayes.workflow.executors import usable_cores
from odebayes.workflow.files import writing_to
from odebayes.workflow.runner import StageRunner


def _python() -> str:
    version = platform.python_version()
    if not Path(get_path("include"), "Python.h").exists():
        package = f"python{version.rpartition('.')[0]}-dev"
        raise OdeBayesError(f"{version} has no C headers. Debian or Ubuntu: apt install {package}.")
    return version


def _compiler() -> str:
    found = compiler()
    if found is None:
        raise OdeBayesError(
            f"{os.environ.get('CXX') or 'c++'} was not found. Install g++ or clang++, or name "
            "one in CXX."
        )
    source = "#include <span>\nstd::span<int> numbers;\n"
    command = [found, "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    if subprocess.run(command, input=source, text=True, capture_output=True).returncode:
        raise OdeBayesError(f"{found} cannot compile C++20. Name a newer compiler in CXX.")
    return _output(found, "--version").splitlines()[0]


def _amici() -> str:
    try:
        import amici.sim.sundials  # noqa: F401
    except ImportError as error:
        raise OdeBayesError(
            f"does not load ({error}). Rebuild it: pip install --force-reinstall --no-deps "
            "--no-cache-dir 'amici==1.2.*'"
        ) from error
    return metadata.version("amici")


def _swig() -> str:
    _amici()
    from amici.sim.sundials import _SWIG_VERSION

    needed = ".".join(map(str, _SWIG_VERSION))
    found = _version_of(os.environ.get("SWIG", "swig"), "-version")
    if found != needed:
        raise OdeBayesError(
            f"is {found}, but models need the {needed} that built AMICI: "
            f"pip install 'swig=={needed}.*', and unset SWIG."
        )
    return f"{found}, as for AMICI"


def _cache() -> str:
    folder = cache_folder()
    try:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
    except OdeBayesError as error:
        raise OdeBayesError(f"{error} ODEBAYES_CACHE names another folder.") from error
    return f"{folder}, {shutil.disk_usage(folder).free / 1e9:.1f} GB free"


def _trial_build() -> str:
    """Compiles and loads a model in a worker, away from the cache."""
    with tempfile.TemporaryDirectory() as folder, StageRunner("doctor", workers=2) as runner:
        [outcome] = runner.map(_build, None, [folder], label="trial build")
    if isinstance(outcome, TaskFailure):
        raise OdeBayesError(f"{outcome.reason}.")
    return "a worker process compiled and loaded a model"


def _build(_: None, folder: str) -> None:
    state, rate = symbol("z0"), symbol("q0")
    dynamics = Dynamics("trial", (state,), (rate,), (-rate * state**2,), (), (rate,))
    before = dict(os.environ)
    os.environ["ODEBAYES_CACHE"] = folder
    try:
        compiled_module(dynamics).get_model()
    except OdeBayesError as error:
        logs = "".join(log.read_text(errors="replace") for log in Path(folder).rglob("*.log"))
        raise OdeBayesError(f"failed.\n{logs[-3000:] or error}") from error
    finally:
        os.environ.clear()
        os.environ.update(before)


def _version_of(program: str, flag: str = "--version") -> str:
    match = re.search(r"\d+\.\d+\.\d+", _output(program, flag))
    if match is None:
        raise OdeBayesError(f"does not run: pip install --force-reinstall {Path(program).name}")
    return match.group()


def _output(*command: str) -> str:
    try:
        return subprocess.run(
            command, env=build_environment(), text=True, capture_output=True
        ).stdout
    except OSError:
        return ""


# Each gives what it found, or raises with the remedy. The last is worth trying only after the rest.
CHECKS: dict[str, Callable[[], str]] = {
    "Python": _python,
    "C++ compiler": _compiler,
    "CMake": lambda: _version_of("cmake"),
    "Ninja": lambda: _version_of("ninja"),
    "AMICI": _amici,
    "SWIG": _swig,
    "Cache": _cache,
    "Workers": lambda: f"up to {usable_cores()} by default",
    "Trial build": _trial_build,
}
