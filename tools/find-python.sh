#!/bin/sh
# Prints the path of an interpreter that can build AMICI, or says what is missing.

# Prints why the interpreter $1 will not do, and nothing if it will.
objection() {
    "$1" -c '
import os, sys
if sys.version_info < (3, 12):
    print("is Python %d.%d" % sys.version_info[:2])
else:
    import importlib.util, sysconfig
    package = "python%d.%d" % sys.version_info[:2]
    if not importlib.util.find_spec("ensurepip"):
        print("cannot make virtual environments (on Debian or Ubuntu: apt install %s-venv)" % package)
    elif not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")):
        print("has no C headers (on Debian or Ubuntu: apt install %s-dev)" % package)
' 2>/dev/null || echo "does not run"
}

if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    # The version that CI tests comes first.
    pyenv=${PYENV_ROOT:-$(pyenv root 2>/dev/null || echo "$HOME/.pyenv")}
    set -- python3.12 "$pyenv"/versions/3.12*/bin/python python3 python3.13 python3.14 python \
        "$pyenv"/versions/3.1[3-9]*/bin/python
fi

tried=
for candidate; do
    path=$(command -v "$candidate") || continue
    reason=$(objection "$path")
    if [ -z "$reason" ]; then
        echo "$path"
        exit 0
    fi
    tried="$tried
  $path $reason"
done

cat >&2 <<EOF
odebayes needs Python 3.12 or later, with venv and the C headers, and found none${PYTHON:+ at $PYTHON}.$tried
Install one (for instance with 'pyenv install 3.12'), or name it: make PYTHON=/path/to/python3.12
EOF
exit 1
