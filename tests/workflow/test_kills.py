"""Commands that are killed at random moments end with the result of an unbroken run."""

import random
import signal
import time
from contextlib import suppress

import psutil
import pytest
from toy_runs import STAGES, commands, outcome, saved_results, saved_tasks, start

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL)


@pytest.mark.parametrize(
    ("name", "kills"),
    [("sample", 3), *(pytest.param(s, 6, marks=pytest.mark.slow) for s in STAGES)],
)
def test_a_killed_command_resumes_to_the_same_result(name, kills, tmp_path, until, gone):
    arguments = commands(tmp_path)[name]
    unbroken, out = tmp_path / "unbroken", tmp_path / "killed"
    expected = outcome(start(arguments, unbroken, "--workers", 1), unbroken)
    total = len(saved_tasks(unbroken))

    chance = random.Random(f"{name} {kills}")
    # A moment is a count of saved tasks and then a short delay. The first is among the set-up's
    # files, and the last is around the writing of the result.
    moments = [0, *sorted(chance.choices(range(1, total), k=max(kills - 2, 1))), total][-kills:]
    written = {}
    for number, tasks in enumerate(moments):
        process = start(arguments, out, "--workers", 1 + number % 2)
        try:
            # Once it holds NumPy, the command is past the interpreter's own start.
            until(lambda p=process: "numpy" in str(psutil.Process(p.pid).memory_maps()))
            until(
                lambda p=process, n=tasks: (
                    p.poll() is not None or (out.exists() and len(saved_tasks(out)) >= n)
                )
            )
            time.sleep(chance.uniform(0, 0.03))
            assert process.poll() is None, process.stderr.read()
            workers = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(sent := SIGNALS[number % len(SIGNALS)])
            errors = process.communicate(timeout=180)[1]
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        assert process.returncode in (-sent, 128 + sent), errors
        until(lambda workers=workers: all(gone(worker.pid) for worker in workers))
        assert saved_results(out).items() <= expected[1].items()
        written = {path: path.stat().st_mtime_ns for path in saved_tasks(out)} | written

    assert outcome(start(arguments, out, "--workers", 1), out) == expected
    assert {path: path.stat().st_mtime_ns for path in written} == written  # None was repeated.
    assert len(saved_tasks(out)) == total
