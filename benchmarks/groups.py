"""Exact solutions, and model comparisons over many cells, against pyPESTO.

python -m benchmarks.groups [--cells 200] [likelihoods] [cells] [scaling]

All figures are CPU time on one core. `scaling` takes ten times as long as `cells`.
"""

import argparse
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import odebayes as ob
from benchmarks.peer import cpu_seconds, peer_point, peer_problem

MODELS = ("fibroblasts-decay", "fibroblasts-plateau")
PEER_CELLS = 5


@contextmanager
def in_pypesto(problem, name):
    """Without the priors, which cost the peer time and are not all known to it."""
    parameters = problem.tables.frames["parameter"]
    flat = problem.tables.replacing(parameter=parameters.filter(regex="^(?!objectivePrior)"))
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch) / name).mkdir()
        for filename, content in flat.files().items():
            (folder / filename).write_bytes(content)
        yield peer_problem(folder / "problem.yaml")


def log_normal_cells(name):
    """pyPESTO has no gamma noise. A shape k is close to a log-normal sigma of k^-1/2."""
    frames = (problem := ob.load(name)).tables.frames
    parameters = frames["parameter"].copy()
    columns = ["lowerBound", "upperBound", "nominalValue", "objectivePriorParameters"]
    parameters.loc[parameters["parameterId"] == "shape", columns] = "0.01", "1", "0.04", "0.01;1"
    noise = {"noiseDistribution": "normal", "observableTransformation": "log"}
    tables = problem.tables.replacing(
        parameter=parameters, observable=frames["observable"].assign(**noise)
    )
    return list(ob.Problem(tables, name).split("cell").values())[:PEER_CELLS]


def likelihoods():
    problems = {"zirconium-hmgu": ob.load("zirconium-hmgu")}
    problems |= {name: log_normal_cells(name)[0] for name in MODELS}
    for name, problem in problems.items():
        x = problem.space.prior_quantile(
            np.random.default_rng(0).random((1000, len(problem.space)))
        )
        with in_pypesto(problem, name) as peer:
            theirs = [peer_point(peer, problem, point) for point in x[:200]]
            value = cpu_seconds(peer.objective, theirs)
            gradient = cpu_seconds(peer.objective.get_grad, theirs[:50])
            errors = problem.log_likelihood(x[:20]) / [-peer.objective(p) for p in theirs[:20]] - 1
        times = {
            "one point": (cpu_seconds(problem.log_likelihood, x[:200]), value),
            "in a batch of 1,000": (cpu_seconds(problem.log_likelihood, [x] * 5) / len(x), value),
            "gradient": (cpu_seconds(problem.gradient, x[:50]), gradient),
        }
        print(f"{name}: median relative difference {np.median(np.abs(errors)):.1g}")
        for kind, (ours, other) in times.items():
            print(
                f"  {kind}: {1e6 * ours:.1f} us, pyPESTO {1e6 * other:.0f} us, {other / ours:.1f}x"
            )


def compared(count):
    """The seconds from loading to a saved comparison. Each copy of the cells has other seeds."""
    began, models = time.process_time(), {}
    for name in MODELS:
        tables = ob.load(name).tables
        rows = tables.frames["measurement"].reset_index(drop=True)
        copies = range(-(-count // rows["cell"].nunique()))
        rows = pd.concat([rows.assign(cell=rows["cell"] + f"-{i}") for i in copies])
        rows = rows[rows["cell"].isin(rows["cell"].unique()[:count])]
        models[name] = ob.Problem(tables.replacing(measurement=rows), name)
    with tempfile.TemporaryDirectory() as out:
        result = ob.compare(models, by="cell", workers=1, out=out)
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{len(result.table)} cells: {seconds:.0f} s, {peak:.2f} GB at the peak. {result.verdict}"
    )
    return seconds


def cells(ours, count):
    """The peer runs static nested sampling, which is cheaper than its default, the dynamic kind."""
    from pypesto.sample import DynestySampler, sample

    total = 0.0
    for index, problems in enumerate(zip(*map(log_normal_cells, MODELS), strict=True)):
        for name, problem in zip(MODELS, problems, strict=True):
            sampler = DynestySampler(
                {"rstate": np.random.default_rng(index)},
                {"print_progress": False},
                dynamic=False,
                objective_type="negloglike",
            )
            with in_pypesto(problem, name) as peer:
                began = time.process_time()
                sample(peer, None, sampler=sampler, filename=None)
                total += (seconds := time.process_time() - began)
            found, own = sampler.raw_results, ob.evidence(problem, workers=1)
            print(
                f"  pyPESTO, {problem.name}: {seconds:.0f} s, {found.logz[-1]:.2f} ± "
                f"{found.logzerr[-1]:.2f}; ours {own.log_evidence:.2f} ± {own.std_error:.2f}"
            )
        if total > ours:
            break
    print(f"pyPESTO spent {total:.0f} s on {index + 1} cells, and we {ours:.0f} s on {count}.")


def main(parts, count):
    if "likelihoods" in parts:
        likelihoods()
    if {"cells", "scaling"} & set(parts):
        ours = compared(count)
    if "scaling" in parts:
        print(f"Ten times the cells cost {compared(10 * count) / ours:.1f} times as much.")
    if "cells" in parts:
        cells(ours, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["likelihoods", "cells", "scaling"])
    parser.add_argument("--cells", type=int, default=200)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        main(arguments.parts, arguments.cells)
