"""Loading, one log likelihood, and one gradient with its Gauss-Newton matrix, against pyPESTO.

python -m benchmarks.evaluation [--compile] [FIRST_AUTHOR ...]

Points lie 0.01 large steps from the nominal values, and 0.1 for the gradient's error. Errors are
against our own tight solve. `--compile` empties both caches first, and times the first load too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from unittest import mock

import numpy as np
import pandas as pd
from numpy.linalg import norm
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import authors, cpu_seconds, peer_point, peer_problem, published

# From a new process to the first likelihood.
LOADS = {
    "ours": "import odebayes as ob; p = ob.load(sys.argv[1]); p.log_likelihood(p.nominal)",
    "theirs": "from benchmarks.peer import *; p = peer_problem(sys.argv[1]); "
    "p.objective((p.lb + p.ub) / 2)",
}


def near_nominal(problem, distance, count):
    space, x = problem.space, problem.nominal
    steps = np.random.default_rng(0).standard_normal((count, len(x))) * space.large_step(x)
    return (x + distance * steps).clip(space.lower, space.upper)


def load_seconds(side, path):
    """CPU time, the compiler's included."""
    before = os.times()
    command = [sys.executable, "-c", f"import sys; {LOADS[side]}", str(path)]
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def share_in_cvodes(function, points):
    from odebayes.model.cvodes import core

    run, inside = core.run_simulation, []

    def timed(*arguments):
        began = time.process_time()
        result = run(*arguments)
        inside.append(time.process_time() - began)
        return result

    with mock.patch.object(core, "run_simulation", timed):
        began = time.process_time()
        for point in points:
            function(point)
        return sum(inside) / (time.process_time() - began)


def measure(author, compiling):
    path, row = published(author), {}
    for side in () if compiling else LOADS:
        load_seconds(side, path)  # compiles if need be
    for kind in ("first load", "load") if compiling else ("load",):
        row[f"{kind} s"] = load_seconds("ours", path)
        row[f"{kind} x"] = load_seconds("theirs", path) / row[f"{kind} s"]
    problem = ob.load(path)
    tight, points = problem.tight(), near_nominal(problem, 0.01, 15)
    value = cpu_seconds(problem.log_likelihood, points)
    few = points[: 5 if value < 0.003 else 3 if value < 0.02 else 1]
    gradient = cpu_seconds(problem.gradient, few)  # which forms the Gauss-Newton matrix too
    away = near_nominal(problem, 0.1, min(len(few), 2))
    rough, exact = problem.gradient(away), tight.gradient(away)
    reference = tight.log_likelihood(points)
    errors = np.abs(problem.log_likelihood(points) - reference)
    row |= {
        "value ms": 1e3 * value,
        "gradient ms": 1e3 * gradient,
        "in CVODES": share_in_cvodes(problem.log_likelihood, few),
        "value error": errors.max(),
        "of allowed": (errors / np.maximum(1e-3, 1e-6 * np.abs(reference))).max(),
        "gradient error": (norm(rough - exact, axis=1) / norm(exact, axis=1)).max(),
    }
    settings = {"": {}}
    if author == "Bachmann":
        # The peer has one absolute tolerance. Ours is a hundredth of rtol for a state of size one.
        rtol = problem.accuracy.rtol
        settings[" at our tolerances"] = {"rtol": rtol, "atol": rtol / 100}
        settings[" at 1e-6"] = {"rtol": 1e-6, "atol": 1e-8}
    for name, tolerances in settings.items():
        peer = peer_problem(path, **tolerances)
        theirs = [peer_point(peer, problem, x) for x in points]
        row[f"value x{name}"] = cpu_seconds(peer.objective, theirs) / value
        derivatives = cpu_seconds(
            lambda x, f=peer.objective: f(x, sensi_orders=(0, 1, 2)), theirs[: len(few)]
        )
        row[f"gradient x{name}"] = derivatives / gradient
    return row


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("authors", nargs="*", default=authors())
    parser.add_argument("--compile", action="store_true")
    options, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as empty:
        if options.compile:
            os.environ["ODEBAYES_CACHE"] = empty
        for author in options.authors:
            try:
                rows[author] = measure(author, options.compile)
            except subprocess.CalledProcessError as error:
                print(author, "did not load:", error.stderr.decode().splitlines()[-1], flush=True)
                continue
            print(author, ", ".join(f"{k} {v:.3g}" for k, v in rows[author].items()), flush=True)
    ratios = pd.DataFrame(rows).T.filter(regex=" x$")
    print(pd.DataFrame({"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.min()}))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
