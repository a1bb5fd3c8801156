"""A real `dask scheduler` and two `dask worker` processes on loopback, with separate caches."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import toy_tasks as toy
from distributed import Client

from odebayes.errors import OdeBayesError
from odebayes.tasks import TaskFailure
from odebayes.workflow.runner import StageRunner


@dataclass
class Cluster:
    address: str
    workers: list[psutil.Popen]
    caches: list[Path]


@contextmanager
def dask(folder, *arguments):
    folder.mkdir()
    settings = {
        "ODEBAYES_CACHE": str(folder / "cache"),
        "PYTHONPATH": str(Path(toy.__file__).parent),
    }
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with (folder / "log").open("w") as log:
        process = psutil.Popen(
            [sys.executable, "-m", "dask", *arguments, *local],
            cwd=folder,
            env=os.environ | settings,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, until):
    root = tmp_path_factory.mktemp("cluster")
    contact = root / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(
            dask(root / "scheduler", "scheduler", "--port", "0", "--scheduler-file", contact)
        )
        until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        folders = [root / "a", root / "b"]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", "."]
        workers = [stack.enter_context(dask(f, "worker", address, *options)) for f in folders]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield Cluster(address, workers, [folder / "cache" for folder in folders])


def test_tasks_give_the_same_bits_and_fail_alone(cluster, tmp_path):
    with StageRunner("toy", workers=1) as runner:
        here = runner.map(toy.draw, 1, range(8), label="tasks")
    with StageRunner("toy", executor=cluster.address) as runner:
        there = runner.map(toy.draw, 1, range(8), label="tasks")
        assert [b.values.tobytes() for b in there] == [b.values.tobytes() for b in here]
        assert runner.map(toy.misbehave, str(tmp_path), ["segfault", "fine"], label="tasks") == [
            TaskFailure("the worker was ended by SIGSEGV"),
            "fine",
        ]
        with pytest.raises(OdeBayesError, match="row 3"):
            runner.map(toy.misbehave, str(tmp_path), ["bad input"], label="tasks")
    assert [worker.poll() for worker in cluster.workers] == [None, None]
