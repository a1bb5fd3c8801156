"""Worker processes that fail alone.

Each is a fresh interpreter on its own pipes, so nothing is forked, the user's script is not
imported again, no port is opened, and one worker's death does not disturb the others. They are
kept between stages. On a cluster, each Dask thread drives one of them in the same way.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from odebayes import __version__
from odebayes.errors import OdeBayesError

INSIDE_WORKER = "ODEBAYES_INSIDE_WORKER"
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
PROGRAM = """import os, sys
sys.path[:] = sys.argv[4:]
from odebayes.workflow.worker import serve
serve(*map(int, sys.argv[1:4]))
sys.stdout.flush()
os._exit(0)"""
START_SECONDS = 600

type Outcome = tuple[str, Any]  # ("done", record), ("error", exception) or ("lost", reason)


@dataclass(frozen=True)
class Sender:
    """The stage that a task comes from, perhaps on another machine."""

    token: str
    version: str
    hang_seconds: float


class Worker:
    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self.ready = False
        self.channel, their_channel = Pipe()
        self.pulse, their_pulse = Pipe(duplex=False)
        their_lifeline, self.lifeline = Pipe(duplex=False)
        with their_channel, their_pulse, their_lifeline:
            ends = [end.fileno() for end in (their_channel, their_pulse, their_lifeline)]
            self.process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, *map(str, ends), *map(str, sys.path)],
                env=os.environ | dict.fromkeys((*THREAD_LIMITS, INSIDE_WORKER), "1"),
                stdin=subprocess.DEVNULL,
                pass_fds=ends,
                start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers.
            )

    def run(self, key: str, shared: bytes, call: bytes, hang_seconds: float) -> Outcome:
        try:
            if not self.ready:
                self._await_answer(START_SECONDS)
                self.ready = self.channel.recv_bytes() == b"ready"
            self.channel.send((key, call))
            while True:
                self._await_answer(hang_seconds)
                outcome: Outcome = self.channel.recv()
                if outcome[0] != "shared":
                    return outcome
                self.channel.send_bytes(shared)
        except TimeoutError:
            return "lost", f"the worker hung for {hang_seconds:g} s"
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            status = self.process.returncode or 0
            if status < 0:
                return "lost", f"the worker was ended by {signal.Signals(-status).name}"
            if self.ready:
                return "lost", f"the worker exited with status {status}"
            return "error", OdeBayesError(
                "A worker process could not start. Run `odebayes doctor`, or use one worker."
            )

    def kill(self) -> None:
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self) -> None:
        self.kill()
        for end in (self.channel, self.pulse, self.lifeline):
            end.close()

    def _await_answer(self, seconds: float) -> None:
        while self.channel not in (ready := wait([self.channel, self.pulse], seconds)):
            if not ready:
                raise TimeoutError
            if not os.read(self.pulse.fileno(), 2**16):
                raise EOFError


_idle: list[Worker] = []
_busy: dict[Worker, Sender] = {}
_cancelled: set[Sender] = set()
_lock = threading.Lock()


def run_in_worker(sender: Sender, key: str, shared: bytes, call: bytes) -> Outcome:
    """Runs a pickled `(task, item)` in an idle or new worker of this machine."""
    if sender.version != __version__:
        return "error", OdeBayesError(
            f"A worker has odebayes {__version__} and the command has {sender.version}. "
            "Install the same version on every machine."
        )
    with _lock:
        if sender in _cancelled:
            return "lost", "the stage was interrupted"
        worker = _take()
        _busy[worker] = sender
    outcome: Outcome = ("lost", None)
    try:
        outcome = worker.run(key, shared, call, sender.hang_seconds)
    finally:
        with _lock:
            del _busy[worker]
            if outcome[0] == "lost":
                worker.close()
            else:
                _idle.append(worker)
    return outcome


def cancel(sender: Sender) -> None:
    """Ends the workers that are busy for `sender`."""
    with _lock:
        _cancelled.add(sender)
        for worker in [worker for worker in _busy if _busy[worker] == sender]:
            worker.kill()


@atexit.register
def close_idle_workers() -> None:
    with _lock:
        while _idle:
            _idle.pop().close()


def _take() -> Worker:
    while _idle:
        worker = _idle.pop()
        if worker.process.poll() is None and worker.surroundings == _surroundings():
            return worker
        worker.close()
    return Worker()


def _surroundings() -> object:
    """What a worker inherits and a task may depend on."""
    return Path.cwd(), tuple(sys.path), os.environ.get("ODEBAYES_CACHE"), os.environ.get("PATH")


def _forget_workers() -> None:
    """A forked copy of this process must neither share the workers nor keep them alive."""
    global _lock
    _lock = threading.Lock()
    for worker in (*_idle, *_busy):
        worker.lifeline.close()
    _idle.clear()
    _busy.clear()


os.register_at_fork(after_in_child=_forget_workers)
