"""Loading, one log likelihood and one gradient, against pyPESTO.

python -m benchmarks.evaluation [--compile] [--cap SECONDS] [FIRST_AUTHOR ...]

Timed points lie 0.01 large steps from the nominal values. Errors are against our own tight solve,
at points that the tuning of tolerances has not seen. `--compile` also times first loads, with each
side's compiled model removed, and leaves the new ones in the cache.
"""

import argparse
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
from numpy.linalg import norm
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import authors, cpu_seconds, peer_folder, peer_point, peer_problem, published
from odebayes.model.cache import cache_folder

# From a new process to the first likelihood.
LOADS = {
    "ours": "import odebayes as ob; p = ob.load(sys.argv[1]); p.log_likelihood(p.nominal)",
    "theirs": "from benchmarks.peer import *; p = peer_problem(sys.argv[1]); "
    "p.objective((p.lb + p.ub) / 2)",
}
DISTANCES = (0.01, 0.1, 0.5)


def near_nominal(problem, distance, count):
    space, x = problem.space, problem.nominal
    steps = np.random.default_rng(1).standard_normal((count, len(x))) * space.large_step(x)
    return (x + distance * steps).clip(space.lower, space.upper)


def load_seconds(side, path, cap, **environment):
    """CPU time, the compiler's included. A process that uses `cap` is stopped, and counts so."""
    before = os.times()
    run = subprocess.run(
        [sys.executable, "-c", f"import sys; {LOADS[side]}", str(path)],
        capture_output=True,
        env={**os.environ, **environment},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (cap, cap + 1)),
    )
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    if run.returncode and (run.returncode == -signal.SIGXCPU or seconds >= cap):
        raise TimeoutError(f"{side} reached the cap of {cap} s")
    run.check_returncode()
    return seconds


def first_loads(path, cap):
    with tempfile.TemporaryDirectory() as empty:
        ours = load_seconds("ours", path, cap, ODEBAYES_CACHE=empty)
        shutil.copytree(empty, cache_folder(), dirs_exist_ok=True, copy_function=_copy_if_new)
    shutil.rmtree(peer_folder(path), ignore_errors=True)
    return {"first load s": ours, "first load x": load_seconds("theirs", path, cap) / ours}


def _copy_if_new(source, target):
    """Another process may have the old library open."""
    if not os.path.lexists(target):
        shutil.copy(source, target)


def cached_loads(problem, path, cap):
    problem.log_likelihood(problem.nominal)
    if not peer_folder(path).exists():
        load_seconds("theirs", path, cap)
    ours, theirs = (load_seconds(side, path, cap) for side in LOADS)
    return {"load s": ours, "load x": theirs / ours}


def share_in_solver(problem, points):
    """Of a value's time, inside AMICI's C++ and CVODES. The rest is Python and NumPy."""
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
            problem.log_likelihood(point)
        return sum(inside) / (time.process_time() - began)


def value_errors(problem, count):
    """As shares of what is allowed, at the points where a solve at 1e-12 succeeds."""
    points = np.vstack([near_nominal(problem, distance, count) for distance in DISTANCES])
    tight = problem.with_accuracy(replace(problem.accuracy, rtol=1e-12, adams=None)).log_likelihood(
        points
    )
    points, tight = points[np.isfinite(tight)], tight[np.isfinite(tight)]
    return np.abs(problem.log_likelihood(points) - tight) / np.maximum(1e-3, 1e-6 * np.abs(tight))


def gradient_error(problem, points):
    rtol = max(problem.accuracy.rtol / 10, 1e-11), min(100 * problem.accuracy.rtol, 1e-9)
    tight = replace(
        problem.accuracy, rtol=rtol[0], adams=None, sensitivity_rtols=(rtol[1], 30 * rtol[1])
    )
    exact = problem.with_accuracy(tight).gradient(points)
    return np.nanmax(norm(problem.gradient(points) - exact, axis=1) / norm(exact, axis=1))


def measure(author, compiling, cap):
    path = published(author)
    problem = ob.load(path)
    row = (first_loads(path, cap) if compiling else {}) | cached_loads(problem, path, cap)
    # Fewer points where they are costly.
    once = cpu_seconds(problem.log_likelihood, [problem.nominal])
    points = near_nominal(problem, 0.01, int(np.clip(0.3 / once, 3, 15)))
    few = points[: int(np.clip(0.015 / once, 1, 5))]
    errors = value_errors(problem, int(np.clip(0.2 / once, 2, 50)))
    row |= {
        "rtol": problem.accuracy.rtol,
        "points": len(errors),
        "misses": (errors > 1).sum(),
        "of allowed": errors.max(),
        "gradient error": gradient_error(problem, near_nominal(problem, 0.1, min(len(few), 2))),
        "in solver": share_in_solver(problem, points),
    }
    peer = peer_problem(path)
    theirs = [peer_point(peer, problem, x) for x in points]
    value = cpu_seconds(problem.log_likelihood, points)
    row |= {"value ms": 1e3 * value, "value x": cpu_seconds(peer.objective, theirs) / value}
    gradient = cpu_seconds(problem.gradient, few)
    row["gradient ms"] = 1e3 * gradient
    their_gradient = cpu_seconds(peer.objective.get_grad, theirs[: len(few)], warm=len(few) > 1)
    return row | {"gradient x": their_gradient / gradient}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("authors", nargs="*", default=authors())
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--cap", type=int, default=900, help="CPU seconds for a load")
    options, rows = parser.parse_args(), {}
    for author in options.authors:
        try:
            rows[author] = measure(author, options.compile, options.cap)
        except subprocess.CalledProcessError as error:
            print(author, "did not load:", error.stderr.decode().splitlines()[-1], flush=True)
        except TimeoutError as error:
            print(author, "did not load:", error, flush=True)
        else:
            print(author, ", ".join(f"{k} {v:.3g}" for k, v in rows[author].items()), flush=True)
    ratios = pd.DataFrame(rows, dtype=float).T.filter(regex=" x$")
    print(pd.DataFrame({"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.min()}))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
