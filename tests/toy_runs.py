"""Small runs of every stage, as commands, for the tests that kill or distribute them."""

import subprocess
import sys

import numpy as np
from problems import build, observable, pairing, pairing_model, parameter, write

import odebayes as ob
from odebayes.workflow.directory import result_digest

STAGES = (
    "fit",
    "profile",
    "sample",
    "evidence",
    "bootstrap",
    "groups",
    "compare",
    "analyze",
    "study",
)


def commands(folder):
    """By name, the arguments of a command, less --out. They need one compiled model."""
    single = write(pairing(), folder / "single")
    other = write(_cells(["a"], {"k": 0.5, "a0": 2.0}, pairing().observed), folder / "other")
    values = np.concatenate([pairing(seed=seed).observed for seed in range(6)])
    cells = write(_cells(list("abcdef"), {"k": 0.5, "a0": 2.0}, values), folder / "cells")
    return {
        "fit": ["fit", single, "--starts", 12],
        "profile": ["profile", single, "--starts", 3],
        "sample": ["sample", single, "--starts", 3],
        "evidence": ["evidence", single, "--starts", 3],
        "bootstrap": ["bootstrap", single, "--starts", 3, "--replicates", 40],
        "groups": ["profile", cells, "--starts", 3, "--by", "cell"],
        "compare": ["compare", single, other, "--starts", 3],
        "analyze": ["analyze", single, "--starts", 3],
        "study": ["study", "noise-model", "--size", "data_sets=10"],
    }


def _cells(names, truth, values):
    parameters = [parameter(name, value, value / 1e2, value * 1e2) for name, value in truth.items()]
    measurements = {
        "time": np.tile(pairing().measurements["time"], len(names)),
        "measurement": values,
        "cell": np.repeat(names, len(values) // len(names)),
        "simulated": True,
    }
    return build(pairing_model(), parameters, [observable("y", "A", 0.05)], measurements)


def start(arguments, out, *place, **options):
    command = [sys.executable, "-m", "odebayes", *arguments, "--seed", 3, "--out", out, *place]
    return subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def outcome(process, out):
    """The exit status, and a digest of every number in each result but the timings."""
    errors = process.communicate(timeout=900)[1]
    assert process.returncode in (0, 3), errors
    assert not list(out.rglob("superseded"))
    assert (results := saved_results(out))
    return process.returncode, results


def saved_results(out):
    runs = [ob.open(path.parent) for path in out.rglob("run.json")]
    return {path.name: path.read_text() for path in out.glob("tables/*.tsv")} | {
        (run.path / stage).relative_to(out): result_digest(result)
        for run in runs
        for stage, result in run.results.items()
    }


def saved_tasks(out):
    return set(out.rglob("*.npz"))
