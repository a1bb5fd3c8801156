"""Compiled models, kept by content and toolchain."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from platformdirs import user_cache_path

from odebayes.errors import OdeBayesError
from odebayes.model.dynamics import Dynamics, Sums
from odebayes.model.extensions import model_extension

_loaded: dict[Path, ModuleType] = {}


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
def toolchain() -> str:
    generator = Path(__file__).with_name("codegen.py").read_text(encoding="utf-8")
    flags = [os.environ.get(name, "") for name in ("CXX", "CXXFLAGS", "AMICI_CXXFLAGS")]
    # The compiler's own version is left out: cluster nodes without one can use a shared cache.
    tools = [version("amici"), version("swig"), sysconfig.get_config_var("EXT_SUFFIX"), sys.prefix]
    return repr([generator, flags, tools])


def compiled_module(dynamics: Dynamics, sums: Sums | None = None) -> ModuleType:
    """The AMICI extension for `dynamics`, built now if no process has built it yet."""
    key = f"{dynamics.digest} {sums} {toolchain()}"
    name = "model_" + hashlib.sha256(key.encode()).hexdigest()[:24]
    folder = cache_folder() / "models" / name
    if folder not in _loaded:
        if not folder.exists():
            from filelock import FileLock

            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    _build(dynamics, folder, sums)
        _loaded[folder] = model_extension(folder)
    return _loaded[folder]


def _build(dynamics: Dynamics, folder: Path, sums: Sums | None) -> None:
    """Builds beside `folder` and renames, so that an interrupted build is never loaded."""
    from odebayes.model.codegen import write_sources

    if compiler() is None:
        raise OdeBayesError(
            "Compiling a model needs a C++20 compiler, and none was found. Install g++ or clang++, "
            "or name one in CXX; `odebayes doctor` checks the toolchain."
        )
    for abandoned in folder.parent.glob(f"{folder.name}.build*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # Its own name, since the compiler of a killed build may still be writing to the old one.
    work = folder.with_suffix(f".build{os.getpid()}")
    write_sources(dynamics, folder.name, work, sums)
    _tune_build(work / "CMakeLists.txt", folder.name)
    build = subprocess.run(
        [sys.executable, "setup.py", "--quiet", "build_ext", f"--build-lib={work}"],
        cwd=work,
        env=build_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if build.returncode:
        log = folder.with_suffix(".log")
        log.write_bytes(build.stdout)
        raise OdeBayesError(
            f"{dynamics.source}: the model did not compile. The compiler's output is in {log}; "
            "`odebayes doctor` checks the toolchain."
        )
    shutil.rmtree(work / "build")
    work.rename(folder)


def _tune_build(cmake_lists: Path, name: str) -> None:
    settings = [
        # Most of a build is spent parsing the same headers for each generated file.
        f"set_target_properties({name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)",
        # Otherwise the compiler repeats each call of pow or exp, for its effect on errno.
        f"target_compile_options({name} PRIVATE -fno-math-errno)",
        # SUNDIALS' many small functions then call each other directly.
        f"target_link_options(_{name} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic>)",
    ]
    with cmake_lists.open("a", encoding="utf-8") as file:
        print(*settings, sep="\n", file=file)
