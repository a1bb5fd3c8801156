#!/bin/sh
# Installs the package outside the checkout, from a wheel and from the last commit's git URL, and
# runs the main job on each. The environment is new, so a dependency that is not declared shows.
# pip reuses the AMICI that it built for .venv.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export ODEBAYES_CACHE="$scratch/cache"

# With no options, the wheel is built from the source distribution, which checks that too.
"$checkout/.venv/bin/python" -m build --quiet --outdir dist "$checkout"
PYTHON="$checkout/.venv/bin/python" sh "$checkout/tools/install.sh" venv --no-compile dist/*.whl
venv/bin/odebayes doctor
venv/bin/odebayes analyze dimerization --out from-wheel
test -s from-wheel/report.html

venv/bin/python -m pip install --quiet --force-reinstall --no-deps "git+file://$checkout"
venv/bin/odebayes analyze dimerization --out from-git
test -s from-git/report.html
echo "The wheel and the git URL both install and run."
