"""Loading, one log likelihood and one gradient, against pyPESTO.

python -m benchmarks.evaluation [--compile] [--cap SECONDS] [FIRST_AUTHOR ...]

Timed points lie 0.01 large steps from the nominal values. Errors are against our own tight solve,
at points that the tuning of tolerances has not seen. `--compile` also times first loads, with each
side's compiled model removed, and leaves the new ones in the cache.
"""

import argparse
import json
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
from benchmarks.peer import (
    authors,
    cpu_seconds,
    peer_folder,
    peer_point,
    peer_problem,
    published,
    solvers_of,
)
from odebayes.model.cache import cache_folder

# From a new process to the first likelihood.
LOADS = {
    "ours": "import odebayes as ob; ob.load(path).log_likelihood([*x.values()])",
    "theirs": "from benchmarks.peer import *; p = peer_problem(path); "
    "p.objective(np.array([x[name] for name in p.get_reduced_vector(p.x_names)]))",
}
# CPU seconds for the peer's solve of one condition. Where it stops, the ratio is a lower bound.
LONGEST_SOLVE = 45
DISTANCES = (0.01, 0.1, 0.5)


def near_nominal(problem, distance, count):
    space, x = problem.space, problem.nominal
    steps = np.random.default_rng(1).standard_normal((count, len(x))) * space.large_step(x)
    return (x + distance * steps).clip(space.lower, space.upper)


def load_seconds(side, path, cap, **environment):
    """CPU time, the compiler's included. A process that uses `cap` is stopped, and counts so."""
    problem = ob.load(path)
    nominal = json.dumps(dict(zip(problem.parameter_ids, problem.nominal, strict=True)))
    script = f"import json, sys; path, x = sys.argv[1], json.loads(sys.argv[2]); {LOADS[side]}"
    before = os.times()
    run = subprocess.run(
        [sys.executable, "-c", script, str(path), nominal],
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
    turns = [[load_seconds(side, path, cap) for side in LOADS] for _ in range(2)]
    ours, theirs = np.min(turns, axis=0)
    return {"load s": ours, "load x": theirs / ours}


def share_in_solver(problem, points):
    """Of a value's time, inside AMICI's C++ and CVODES. The rest is Python and NumPy."""
    from odebayes.model.engine import core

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
    tight = problem.with_accuracy(problem.accuracy.plain(1e-12)).log_likelihood(points)
    points, tight = points[np.isfinite(tight)], tight[np.isfinite(tight)]
    return np.abs(problem.log_likelihood(points) - tight) / np.maximum(1e-3, 1e-6 * np.abs(tight))


def gradient_error(problem, points):
    rtol = max(problem.accuracy.rtol / 100, 1e-11), min(problem.accuracy.rtol, 1e-8)
    tight = replace(problem.accuracy.plain(rtol[0]), sensitivity_rtols=(rtol[1], 30 * rtol[1]))
    exact = problem.with_accuracy(tight).gradient(points)
    return np.nanmax(relative_errors(problem, problem.gradient(points), exact))


def relative_errors(problem, gradients, exact):
    """In the norm, with each parameter measured in large steps."""
    steps = problem.space.large_step(problem.nominal)
    return norm((gradients - exact) * steps, axis=-1) / norm(exact * steps, axis=-1)


def against_peer(problem, path, count, **tolerances):
    """Each side's time for a value, for one far from the nominal values, and for a gradient."""
    peer, row = peer_problem(path, **tolerances), {}
    for solver in solvers_of(peer):
        solver.set_max_time(LONGEST_SOLVE)
    near, far = (near_nominal(problem, distance, min(count, 30)) for distance in DISTANCES[:2])
    for kind, ours, theirs, points in (
        ("value", problem.log_likelihood, peer.objective, near),
        ("far value", problem.log_likelihood, peer.objective, far),
        ("gradient", problem.gradient, peer.objective.get_grad, near[: 1 + count // 10]),
    ):
        # A first call also derives formulas and checks tolerances.
        ours(points[0])
        if len(points) > 1:
            theirs(peer_point(peer, problem, points[0]))
        # In turns of a few points, so that both sides meet the machine in the same state.
        seconds = np.array(
            [
                (
                    cpu_seconds(ours, turn, warm=False),
                    cpu_seconds(theirs, [peer_point(peer, problem, x) for x in turn], warm=False),
                )
                for turn in np.array_split(points, 1 + len(points) // 6)
            ]
        )
        row[f"{kind} ms"] = 1e3 * np.median(seconds[:, 0])
        row[f"{kind} x"] = np.median(seconds[:, 1] / seconds[:, 0])
    return row | {"peer's gradient s": np.median(seconds[:, 1])}


def measure(author, compiling, cap):
    path = published(author)
    problem = ob.load(path)
    row = (first_loads(path, cap) if compiling else {}) | cached_loads(problem, path, cap)
    count = int(np.clip(0.3 / cpu_seconds(problem.log_likelihood, [problem.nominal]), 3, 100))
    errors = value_errors(problem, count)
    row |= {
        "rtol": problem.accuracy.rtol,
        "Adams": bool(problem.accuracy.adams),
        "points": len(errors),
        "misses": (errors > 1).sum(),
        "of allowed": errors.max(),
        "in solver": share_in_solver(problem, near_nominal(problem, 0.01, min(count, 15))),
        "gradient error": gradient_error(problem, near_nominal(problem, 0.1, 1 + (count > 20))),
        "adjoint": problem.for_gradients().accuracy.adjoint,
    }
    if author == "Bachmann":
        # The peer has one absolute tolerance. Ours is a hundredth of rtol for a state of size one.
        for rtol in (problem.accuracy.rtol, 1e-6):
            ratios = against_peer(problem, path, count, rtol=rtol, atol=rtol / 100)
            row |= {f"{kind} x at {rtol:g}": ratios[f"{kind} x"] for kind in ("value", "gradient")}
    return row | against_peer(problem, path, count)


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
