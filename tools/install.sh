#!/bin/sh
# Usage: install.sh VENV PIP_ARGUMENTS...
# Creates VENV if need be, and installs into it at the versions in constraints.txt.
set -eu
tools=$(dirname "$0")
venv=$1
shift

if ! echo '#include <span>
std::span<int> s;' | ${CXX:-c++} -std=c++20 -fsyntax-only -x c++ - 2>/dev/null; then
    echo "odebayes needs a C++20 compiler, and '${CXX:-c++}' is missing or too old." >&2
    echo "Debian or Ubuntu: apt install g++. macOS: xcode-select --install. CXX names another." >&2
    exit 1
fi

if [ ! -x "$venv/bin/pip" ]; then
    python=$(sh "$tools/find-python.sh")
    echo "Creating $venv with $python"
    "$python" -m venv "$venv"
fi
python=$venv/bin/python
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
    echo "$venv does not hold Python 3.12 or later. Delete it and run this again." >&2
    exit 1
fi

echo "Installing into $venv. The first time, AMICI takes a few minutes to build."
export AMICI_PARALLEL_COMPILE="${AMICI_PARALLEL_COMPILE:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}"
export PIP_DISABLE_PIP_VERSION_CHECK=1
"$python" -m pip install --quiet --constraint "$tools/../constraints.txt" "$@"

# Models must be built by the SWIG that built AMICI, which pip may have taken from its cache.
swig=$("$python" -c 'from amici.sim.sundials import _SWIG_VERSION as v; print(*v, sep=".")')
"$python" -m pip install --quiet "swig==$swig.*"
