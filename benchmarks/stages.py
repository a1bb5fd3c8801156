"""Every stage at its defaults, through the Python API and through the command line.

python -m benchmarks.stages [--growth] [PROBLEM ...]

A problem is a bundled name or a published one's first author. All figures are CPU seconds on one
core. Each stage builds on those before it. A command also starts Python, loads the problem, and
writes the report of all stages so far. `--growth` compares 50 starts with 500 instead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import pandas as pd

import odebayes as ob
from benchmarks.peer import published

STAGES = ("fit", "profile", "sample", "predict", "evidence", "bootstrap")
FINISHED = (0, 3)


def command(*arguments):
    """The CPU seconds and peak megabytes of `odebayes ARGUMENTS`."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "odebayes", *map(str, arguments)], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in FINISHED, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def stages(source):
    problem, rows = ob.load(source), {}
    problem.gradient(problem.nominal)  # compiles
    with tempfile.TemporaryDirectory() as by_api, tempfile.TemporaryDirectory() as by_command:
        for stage in STAGES:
            began = time.process_time()
            result = getattr(ob, stage)(problem, workers=1, out=by_api)
            rows[stage] = {
                "API": time.process_time() - began,
                "command": command(stage, source, "--workers", 1, "--out", by_command)[0],
                "reliable": result.reliable,
            }
        began = time.process_time()
        ob.open(by_api).report()
        rows["report"] = {
            "API": time.process_time() - began,
            "command": command("report", by_command)[0],
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(1).fillna(""), flush=True)


def growth(source):
    costs = []
    for starts in (50, 500):
        with tempfile.TemporaryDirectory() as out:
            costs.append(command("fit", source, "--starts", starts, "--workers", 1, "--out", out))
        print(f"  {starts} starts: {costs[-1][0]:.1f} s, {costs[-1][1]:.0f} MB", flush=True)
    seconds, memory = (many / few for few, many in zip(*costs, strict=True))
    print(f"  Ten times the starts: {seconds:.1f}x the time, {memory:.2f}x the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["zirconium-hmgu", "Boehm"])
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    for name in options.problems:
        print(name, flush=True)
        (growth if options.growth else stages)(name if name.islower() else published(name))
