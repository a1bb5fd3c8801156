import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import toy_tasks as toy
from problems import build, observable, pairing_model, parameter

import odebayes as ob
from odebayes.errors import OdeBayesError
from odebayes.tasks import TaskFailure
from odebayes.workflow import executors
from odebayes.workflow import runner as runner_module
from odebayes.workflow.directory import result_digest
from odebayes.workflow.runner import StageRunner
from odebayes.workflow.store import TaskStore


def run(task, shared, items, **where):
    with StageRunner("toy", **where) as runner:
        return runner.map(task, shared, items, label="tasks")


def attempts(folder, action):
    return [int(pid) for pid in (folder / action).read_text().split()]


def test_results_are_bit_identical_wherever_they_run():
    here = run(toy.draw, 7, range(6), workers=1)
    assert {block.process for block in here} == {os.getpid()}
    with ThreadPoolExecutor(2) as threads:
        for where in ({"workers": 2}, {"executor": threads}):
            there = run(toy.draw, 7, range(6), **where)
            assert os.getpid() not in {block.process for block in there}
            assert [b.values.tobytes() for b in there] == [b.values.tobytes() for b in here]


def test_workers_are_reused_between_stages():
    first, second = (run(toy.draw, 0, [0], workers=2)[0].process for _ in range(2))
    assert first == second


def test_closures_travel_and_workers_run_one_thread():
    offset = 3

    def threads(item):
        from threadpoolctl import threadpool_info

        return item + offset, max(pool["num_threads"] for pool in threadpool_info())

    assert run(toy.apply, threads, [1, 2], workers=2) == [(4, 1), (5, 1)]


def test_unset_workers_follow_the_cost_of_the_work(monkeypatch):
    assert run(toy.draw, 0, [0])[0].process == os.getpid()
    assert run(toy.draw, 0, [0], cost=5000)[0].process != os.getpid()
    monkeypatch.setattr(runner_module, "WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr(runner_module, "WORTH_SENDING_SECONDS", 0)
    monkeypatch.setattr(runner_module, "usable_cores", lambda: 2)
    assert [b.process == os.getpid() for b in run(toy.draw, 0, range(3))] == [True, False, False]
    lock = threading.Lock()
    assert run(toy.apply, lambda _: lock.locked(), range(3)) == [False] * 3  # Cannot travel.


def test_a_crash_costs_one_task_which_is_retried_and_recorded(tmp_path):
    actions = ["fine", "segfault", "killed once", "also fine"]
    where = {"workers": 2, "store": TaskStore(tmp_path / "tasks")}
    expected = ["fine", TaskFailure("the worker was ended by SIGSEGV"), "killed once", "also fine"]
    for _ in range(2):
        assert run(toy.misbehave, str(tmp_path), actions, **where) == expected
        assert [len(attempts(tmp_path, action)) for action in actions] == [1, 3, 2, 1]


def test_a_hang_is_ended_and_a_slow_task_is_not(tmp_path, monkeypatch, gone):
    monkeypatch.setenv("ODEBAYES_HANG_SECONDS", "2")
    monkeypatch.setattr(runner_module, "ATTEMPTS", 2)
    results = run(toy.misbehave, str(tmp_path), ["hang", "slow"], workers=2)
    assert results == [TaskFailure("the worker hung for 2 s"), "slow"]
    assert all(map(gone, attempts(tmp_path, "hang")))


def test_errors_reach_the_caller_and_stop_the_other_tasks(tmp_path):
    with pytest.raises(OdeBayesError, match="row 3"):
        run(toy.misbehave, str(tmp_path), ["hang", "bad input"], workers=2)
    with pytest.raises(KeyError) as caught:
        run(toy.misbehave, str(tmp_path), ["bug"], workers=2)
    assert "in misbehave" in caught.value.__notes__[0]
    assert len(attempts(tmp_path, "bug")) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_script_without_a_main_guard_opens_no_port_and_leaves_no_orphan(
    tmp_path, stop, until, gone
):
    script = tmp_path / "script.py"
    script.write_text(
        "import signal, toy_tasks\n"
        "from odebayes.workflow.runner import StageRunner\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "print('started', flush=True)\n"
        "def task(folder, action): return toy_tasks.misbehave(folder, action)\n"
        "with StageRunner('toy', workers=2) as runner:\n"
        "    runner.map(task, '.', ['fine', 'hang'], label='tasks')\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(toy.__file__).parent)}
    with psutil.Popen(
        [sys.executable, script], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    ) as parent:
        try:
            until(lambda: (tmp_path / "hang").exists() and (tmp_path / "fine").exists())
            workers = parent.children(recursive=True)
            assert workers
            assert not any(process.net_connections("inet") for process in (parent, *workers))
            parent.send_signal(stop)
            until(lambda: all(gone(process.pid) for process in (parent, *workers)))
        finally:
            if parent.poll() is None:
                parent.kill()
        assert parent.stdout.read() == b"started\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_worker_count_honours_affinity_and_memory(tmp_path, monkeypatch):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert executors.usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setattr(executors, "MEMORY_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("max\n")
    assert executors.usable_cores() == 64
    limit.write_text(f"{4 * 10**9}\n")
    assert executors.usable_cores() == 7


@pytest.mark.parametrize(
    "where", [{"workers": 0}, {"workers": 1.5}, {"executor": 2}, {"workers": 2, "executor": "x"}]
)
def test_a_bad_place_is_bad_input(where):
    with pytest.raises(OdeBayesError, match="workers|executor"):
        run(toy.draw, 0, [0], **where)


def test_conditions_on_threads_give_the_same_bits(monkeypatch):
    from odebayes.model.engine import core

    names = ["low", "middle", "high"]
    problem = build(
        pairing_model(),
        [parameter("k", 0.5, 0.01, 10)],
        [observable("y", "A", 0.1)],
        {"time": 2, "measurement": [0.5, 0.7, 0.8], "simulationConditionId": names},
        {"conditionId": names, "a0": [1, 2, 4]},
    )
    asked, together = [], core.run_simulations
    monkeypatch.setattr(core, "run_simulations", lambda *a: asked.append(a[-1]) or together(*a))
    expected = ob.fit(problem, starts=2, workers=1)
    assert not asked
    threaded = problem.with_threads(2)
    assert result_digest(ob.fit(threaded, starts=2, workers=1)) == result_digest(expected)
    assert set(asked) == {2}
    assert threaded.gradient([0.0]).tolist() == problem.gradient([0.0]).tolist()
    with pytest.raises(OdeBayesError, match="threads"):
        problem.with_threads(0)


def test_a_task_cannot_change_its_item():
    item = np.zeros(2)
    run(toy.apply, lambda values: values.fill(1), [item], workers=1)
    assert not item.any()
