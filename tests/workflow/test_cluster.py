"""A real `dask scheduler` and two `dask worker` processes on loopback, with separate caches."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import toy_tasks as toy
from distributed import Client
from problems import pairing
from toy_runs import STAGES, commands, outcome, saved_tasks, start

import odebayes as ob
from odebayes.errors import OdeBayesError
from odebayes.tasks import TaskFailure
from odebayes.workflow.directory import result_digest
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


@pytest.mark.slow
@pytest.mark.parametrize("name", STAGES[3:])
def test_every_stage_gives_the_local_result(cluster, name, tmp_path):
    """`analyze` fits, profiles, samples and predicts."""
    arguments, here, there = commands(tmp_path)[name], tmp_path / "here", tmp_path / "there"
    expected = outcome(start(arguments, here, "--workers", 1), here)
    assert outcome(start(arguments, there, "--scheduler", cluster.address), there) == expected


def test_each_machine_compiles_once_and_a_killed_one_changes_nothing(
    cluster, tmp_path, until, gone
):
    problem = pairing()

    def built():
        return [[p for p in cache.glob("models/*") if p.is_dir()] for cache in cluster.caches]

    def meet(shared, _):
        """Holds a Dask worker until the other has a task too."""
        (tmp_path / f"{os.getppid()}.arrived").touch()
        while len(list(tmp_path.glob("*.arrived"))) < 2:
            time.sleep(0.05)
        return shared.log_likelihood(shared.nominal)

    with StageRunner("toy", executor=cluster.address) as runner:
        values = runner.map(meet, problem, range(8), label="tasks")
    assert values == [problem.log_likelihood(problem.nominal)] * 8
    models = built()
    assert [len(found) for found in models] == [1, 1]

    out, victim = tmp_path / "run", cluster.workers[0]
    helpers = victim.children(recursive=True)
    with Client(cluster.address, set_as_default=False) as client, ThreadPoolExecutor(1) as thread:
        running = thread.submit(ob.fit, problem, starts=40, seed=2, executor=client, out=out)
        until(lambda: len(saved_tasks(out)) >= 4)
        victim.kill()
        assert len(saved_tasks(out)) < 40
        fit = running.result(timeout=600)
    assert result_digest(fit) == result_digest(ob.fit(problem, starts=40, seed=2, workers=1))
    assert built() == models
    until(lambda: all(gone(helper.pid) for helper in helpers))
