"""Compiled models, kept by content and toolchain."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from ctypes import CDLL
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from odebayes.errors import OdeBayesError
from odebayes.importing import late_import
from odebayes.model.dynamics import Dynamics
from odebayes.model.library import open_library

_NATIVE = Path(__file__).with_name("native")
_LIBRARY = "model.so"
_loaded: dict[Path, CDLL] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("ODEBAYES_CACHE") or user_cache_path("odebayes")).absolute()


def build_environment() -> dict[str, str]:
    """Puts first the SWIG, CMake and Ninja installed with AMICI, even if no venv is active."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    jobs = str(min(4, os.cpu_count() or 1))
    return {"AMICI_PARALLEL_COMPILE": jobs, **os.environ, "PATH": path}


def compiler() -> str | None:
    return shutil.which(os.environ.get("CXX") or "c++")


@cache
def _toolchain() -> str:
    generators = [_NATIVE.with_name(name) for name in ("codegen.py", "elimination.py")]
    sources = [path.read_bytes() for path in (*generators, *sorted(_NATIVE.iterdir()))]
    flags = [os.environ.get(name, "") for name in ("CXX", "CXXFLAGS", "AMICI_CXXFLAGS")]
    # The compiler's own version is left out: cluster nodes without one can use a shared cache.
    tools = [version("amici"), sysconfig.get_platform(), sys.prefix]
    return repr([sources, flags, tools])


def compiled_library(dynamics: Dynamics) -> CDLL:
    """The solver for `dynamics`, built now if no process has built it yet."""
    name = "model_" + hashlib.sha256((dynamics.digest + _toolchain()).encode()).hexdigest()[:24]
    folder = cache_folder() / "models" / name
    if folder not in _loaded:
        if not folder.exists():
            from filelock import FileLock

            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    _build(dynamics, folder)
        _loaded[folder] = open_library(folder / _LIBRARY)
    return _loaded[folder]


def _build(dynamics: Dynamics, folder: Path) -> None:
    """Builds beside `folder` and renames, so that an interrupted build is never loaded."""
    if compiler() is None:
        raise OdeBayesError(
            "Compiling a model needs a C++20 compiler, and none was found. Install g++ or clang++, "
            "or name one in CXX; `odebayes doctor` checks the toolchain."
        )
    for abandoned in folder.parent.glob(f"{folder.name}.build*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # Its own name, since the compiler of a killed build may still be writing to the old one.
    work = folder.with_suffix(f".build{os.getpid()}")
    late_import("odebayes.model.codegen").write_sources(dynamics, work)
    shutil.copytree(_NATIVE, work, dirs_exist_ok=True, copy_function=shutil.copyfile)
    amici = Path(late_import("amici").amici_path, "_installation")
    configure = ["-S.", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={amici}"]
    for arguments in (configure, ["--build", "build"]):
        _run_cmake(arguments, work, folder.with_suffix(".log"), dynamics.source)
    (work / "build" / _LIBRARY).rename(work / _LIBRARY)
    shutil.rmtree(work / "build")
    work.rename(folder)


def _run_cmake(arguments: list[str], work: Path, log: Path, source: str) -> None:
    run = subprocess.run(
        [sys.executable, "-m", "cmake", *arguments],
        cwd=work,
        env=build_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if run.returncode:
        log.write_bytes(run.stdout)
        raise OdeBayesError(
            f"{source}: the model did not compile. The compiler's output is in {log}; "
            "`odebayes doctor` checks the toolchain."
        )
