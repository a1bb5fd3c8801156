"""How the time and memory of a load, a value and a gradient grow with the size of the tables.

python -m benchmarks.growth

The model is Boehm's, with simulated tables. Each condition has its own volume, so its own solve.
Memory is the peak of what Python and NumPy allocate during the call.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import cpu_seconds, published

# Conditions, and times for each observable in each: the small problem, then the large one.
GROWTHS = {"measurements": ((1, 2_000), (1, 20_000)), "conditions": ((100, 10), (1_000, 10))}


def write_problem(folder, conditions, times):
    boehm = ob.load(published("Boehm"))
    names = [f"c{number}" for number in range(conditions)]
    rows = boehm.measurements.drop_duplicates("observableId")
    design = pd.MultiIndex.from_product(
        [names, np.linspace(1, 240, times)], names=["simulationConditionId", "time"]
    )
    rows = rows.drop(columns=list(design.names)).merge(design.to_frame(index=False), how="cross")
    volumes = pd.DataFrame({"conditionId": names, "cyt": np.linspace(1, 2, conditions)})
    problem = boehm.with_tables(measurements=rows.assign(simulated=True), conditions=volumes)
    for name, content in problem.tables.files().items():
        Path(folder, name).write_bytes(content)


def loaded(path):
    problem = ob.load(path)
    problem.log_likelihood(problem.nominal)
    return problem


def report(path, kind):
    """In a process of its own, so that no cache of formulas is warm but the model's."""
    loaded(published("Boehm"))
    if kind == "bytes":
        tracemalloc.start()
    began = time.process_time()
    problem = loaded(path)
    figures = [
        tracemalloc.get_traced_memory()[1] if kind == "bytes" else time.process_time() - began
    ]
    # One tolerance for both sizes.
    problem = problem.with_accuracy(type(problem.accuracy)(1e-8, sensitivity_rtols=(1e-6, 3e-5)))
    for function in (problem.log_likelihood, problem.gradient):
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        seconds = cpu_seconds(function, [problem.nominal] * (1 if kind == "bytes" else 5))
        figures.append(tracemalloc.get_traced_memory()[1] - held if kind == "bytes" else seconds)
    print(*figures)


def measure(size, kind):
    with tempfile.TemporaryDirectory() as folder:
        write_problem(folder, *size)
        command = [sys.executable, "-m", "benchmarks.growth", f"{folder}/problem.yaml", kind]
        return np.array(subprocess.check_output(command).split(), dtype=float)


def main():
    for name, sizes in GROWTHS.items():
        for kind in ("seconds", "bytes"):
            small, large = (measure(size, kind) for size in sizes)
            parts = zip(("load", "value", "gradient"), large, large / small, strict=True)
            listed = ", ".join(
                f"{what} {figure:.3g} ({ratio:.1f}x)" for what, figure, ratio in parts
            )
            print(f"Ten times the {name}, {kind}: {listed}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        report(*sys.argv[1:]) if sys.argv[1:] else main()
