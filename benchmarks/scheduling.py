"""What handing out and saving tasks costs, how stages scale, and how large runs open.

python -m benchmarks.scheduling [overhead] [storage] [scaling]

The scaling figures are wall-clock times, so they need two idle cores.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import odebayes as ob
from odebayes.fitting.multistart import Optimum
from odebayes.fitting.starts import latin_hypercube
from odebayes.stages.fit import Fit
from odebayes.stages.run import open_stage
from odebayes.stages.sample import density
from odebayes.workflow.directory import result_digest
from odebayes.workflow.runner import StageRunner
from odebayes.workflow.store import TaskStore

DATA = Path(os.environ.get("ODEBAYES_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
JAK2 = DATA / "petab-benchmarks/Bachmann_MSB2011/Bachmann_MSB2011.yaml"
PARAMETERS = 113
TASKS = 1000
# A default fit has 20 starts, and the posterior converges after two or three times these solves.
STARTS, SOLVES = 12, 30_000


def echo(shared, item):
    return item


@contextmanager
def cluster():
    """A scheduler in this process, so that its CPU time counts, and two workers on loopback."""
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as local, Client(local) as client:
        yield client


def helpers_cpu():
    return sum(sum(p.cpu_times()[:2]) for p in psutil.Process().children(recursive=True))


def cost_per_task(folder, **where):
    """CPU seconds for an empty task: in the coordinator, which is serial, and in the workers."""
    items = list(np.random.default_rng(0).random((TASKS + 8, PARAMETERS)))
    shared = np.zeros(100_000)
    with StageRunner("echo", store=TaskStore(folder), **where) as runner:
        runner.map(echo, shared, items[TASKS:], label="tasks")
        serial, parallel = time.process_time(), helpers_cpu()
        runner.map(echo, shared, items[:TASKS], label="tasks")
        return (time.process_time() - serial) / TASKS, (helpers_cpu() - parallel) / TASKS


def efficiency(seconds, cores, serial, parallel):
    """For rounds of one task a core, in which the coordinator's work overlaps with nothing."""
    return seconds / (seconds + parallel + cores * serial)


def overhead(scratch):
    costs = {
        "in process": cost_per_task(scratch / "here", workers=1),
        "replayed from disk": cost_per_task(scratch / "here", workers=1),
        "local workers": cost_per_task(scratch / "local", workers=2),
    }
    with cluster() as client:
        costs["Dask"] = cost_per_task(scratch / "dask", executor=client)
    print(f"CPU time per saved task of {PARAMETERS} numbers, over {TASKS} tasks")
    for place, (serial, parallel) in costs.items():
        print(f"  {place:20} coordinator {1e3 * serial:5.2f} ms, worker {1e3 * parallel:5.2f} ms")
    print("Estimated efficiency, for equal tasks and at least one task a core")
    for place, cores in (("local workers", 64), ("Dask", 64), ("Dask", 1000)):
        shares = [f"{efficiency(s, cores, *costs[place]):.0%} at {s} s" for s in (1, 10, 60)]
        print(f"  {place:14} {cores:5} cores: {', '.join(shares)} a task")


def unoptimised(problem, x):
    return Optimum(x, float(x @ x), -float(x @ x), 1)


def write_starts(out):
    """The run of a fit with the optimiser left out: each start is an optimum of its own."""
    problem = ob.load(JAK2)
    with open_stage("fit", problem, {}, out=out, workers=1) as stage:
        points = list(latin_hypercube(problem.space, 10_000, 0))
        optima = tuple(stage.runner.map(unoptimised, problem, points, label="starts"))
        table = pd.DataFrame(optima).drop(columns="x").assign(status="converged", jacobians=1)
        stage.save(Fit(table, np.array(points), optima, problem=problem))


def write_draws(out):
    bounds = [(-10, 10)] * PARAMETERS
    normal = density(lambda x: -0.5 * (x * x).sum(axis=1), bounds, vectorized=True)
    start = np.zeros(PARAMETERS)
    ob.sample(normal, start, "mh", chains=8, draws=125_000, workers=1, out=out)


def peak_private_memory(process):
    """Pages mapped from files are left out, since the system takes them back when it needs to."""
    peak, watched = 0, psutil.Process(process.pid)
    while process.is_alive():
        memory = watched.memory_info()
        peak = max(peak, memory.rss - memory.shared)
        process.join(0.01)
    assert process.exitcode == 0
    return peak


def storage(scratch):
    print(f"Runs of {PARAMETERS} parameters; opening is in a new process, imports included")
    for name, write, read in (
        ("10,000 starts", write_starts, "fit.starts.iloc[-1]"),
        ("1,000,000 draws", write_draws, "posterior.x[-1, -1].sum()"),
    ):
        out = scratch / write.__name__
        writer = multiprocessing.get_context("spawn").Process(target=write, args=[out])
        writer.start()
        peak = peak_private_memory(writer)
        size = sum(path.stat().st_size for path in out.rglob("*"))
        opening = f"odebayes.open(sys.argv[1]).{read}"
        script = f"import odebayes, sys, time; {opening}; print(time.process_time())"
        seconds = float(subprocess.check_output([sys.executable, "-c", script, out]))
        print(
            f"  {name:16} {peak / 1e6:4.0f} MB of memory, {size / 1e6:5.0f} MB on disk, "
            f"opened in {seconds:.2f} s of CPU",
            flush=True,
        )


def evaluate(problem, x):
    return problem.gradient(x)


def timed(stage, **place):
    began = time.perf_counter()
    result = stage(**place)
    return time.perf_counter() - began, result_digest(result)


def print_ratio(name, unit, one, two):
    print(
        f"  {name:14} one {unit} {one[0]:5.2f} s, two {two[0]:5.2f} s: {one[0] / two[0]:.2f}x; "
        f"results {'equal' if one[1] == two[1] else 'DIFFER'}",
        flush=True,
    )


def jak2_stages():
    problem = ob.load(JAK2)
    fit = ob.fit(problem, starts=0, guesses=problem.nominal, workers=1)  # Compiles the model too.
    profiled = [name for name, on in zip(problem.parameter_ids, problem.dynamic, strict=True) if on]
    # Random starts take so long that there would be too few of them to share out evenly.
    shifts = np.random.default_rng(0).uniform(-0.1, 0.1, (STARTS, len(fit.x)))
    guesses = (fit.x + shifts).clip(problem.space.lower, problem.space.upper)
    return problem, {
        "fit": lambda **place: ob.fit(problem, starts=0, guesses=guesses, **place),
        "profile": lambda **place: ob.profile(problem, fit, profiled, **place),
        "sample": lambda **place: ob.sample(problem, fit, budget=SOLVES, **place),
    }


def scaling(scratch):
    problem, stages = jak2_stages()
    # Workers are kept between stages, so their start is paid once and shown apart.
    began = time.perf_counter()
    with StageRunner("start", workers=2) as runner:
        runner.map(evaluate, problem, [problem.nominal] * 2, label="workers")
    print(f"JAK2/STAT5, wall-clock time. Starting two workers: {time.perf_counter() - began:.1f} s")
    print(f"{STARTS} starts near the optimum, the dynamic profiles, {SOLVES:,} solves; all saved")
    for name, stage in stages.items():
        runs = [timed(stage, workers=n, out=scratch / f"{name}-{n}") for n in (1, 2)]
        print_ratio(name, "worker", *runs)
    print("The conditions of one solve on threads, at 20 points")
    points = np.tile(problem.nominal, (20, 1))
    for name in ("gradient", "log_likelihood"):
        runs = [timed(getattr(problem.with_threads(n), name), x=points) for n in (1, 2)]
        print_ratio(name, "thread", *runs)


def main():
    parts = {"overhead": overhead, "storage": storage, "scaling": scaling}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
