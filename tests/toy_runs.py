"""Small runs of every stage, as commands, for the tests that kill or distribute them."""

import subprocess
import sys

import numpy as np
from problems import build, observable, pairing, pairing_model, parameter, write

import odebayes as ob
from odebayes.workflow.directory import result_digest


def commands(folder):
    """By name, the arguments of a command, less --out. All share one compiled model."""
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
        "groups": ["fit", cells, "--starts", 3, "--by", "cell"],
        "compare": ["compare", single, other, "--starts", 3],
        "analyze": ["analyze", single, "--starts", 3],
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
    results = ob.open(out).results
    assert results
    assert not (out / "superseded").exists()
    return process.returncode, {name: result_digest(result) for name, result in results.items()}


def saved_tasks(out):
    return set(out.rglob("tasks/*.npz"))
