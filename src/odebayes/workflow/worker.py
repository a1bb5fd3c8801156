"""The program of a worker process: it runs one task at a time for the process that started it."""

import fcntl
import os
import pickle
import signal
import traceback
from collections import OrderedDict
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from odebayes.workflow.store import pack

BEAT_SECONDS = 0.25
IDLE_SECONDS = 300  # Then the worker leaves, and gives its memory back.
KEPT_SHARED = 4


def serve(channel: int, pulse: int, lifeline: int) -> None:
    for descriptor in (channel, pulse, lifeline):
        os.set_inheritable(descriptor, False)
    _die_with_parent(lifeline)
    _beat(pulse)
    connection = Connection(channel)
    kept: OrderedDict[str, Any] = OrderedDict()
    try:
        connection.send_bytes(b"ready")
        while connection.poll(IDLE_SECONDS):
            key, call = connection.recv()
            parcel = None
            if key not in kept:
                connection.send(("shared", None))
                parcel = connection.recv_bytes()
            connection.send_bytes(_answer(kept, key, parcel, call))
    except (EOFError, ConnectionError):
        return


def _answer(kept: OrderedDict[str, Any], key: str, parcel: bytes | None, call: bytes) -> bytes:
    try:
        if parcel is not None:
            kept[key] = pickle.loads(parcel)
        kept.move_to_end(key)
        if len(kept) > KEPT_SHARED:
            kept.popitem(last=False)
        task, item = pickle.loads(call)
        return pickle.dumps(("done", pack(task(kept[key], item))))
    except MemoryError:
        return pickle.dumps(("lost", "the worker ran out of memory"))
    except Exception as error:
        trace = traceback.format_exc()
        error.add_note(f"In a worker process:\n{trace}")
        try:
            answer: bytes = cloudpickle.dumps(("error", error))
            pickle.loads(answer)
        except Exception:
            return pickle.dumps(("error", RuntimeError(trace)))
        return answer


def _die_with_parent(lifeline: int) -> None:
    """Has the kernel signal this process group, compilers included, when the pipe's far end closes.

    That works even while the solver holds the interpreter. Where SIGIO is not fatal, as on macOS,
    the next beat ends the process instead.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _beat(pulse: int) -> None:
    """Python runs signal handlers between bytecodes, so the beats stop while native code hangs."""

    def beat(*_: object) -> None:
        try:
            os.write(pulse, b".")
        except BlockingIOError:
            return
        except BrokenPipeError:
            os.killpg(0, signal.SIGKILL)

    os.set_blocking(pulse, False)
    signal.signal(signal.SIGALRM, beat)
    signal.setitimer(signal.ITIMER_REAL, BEAT_SECONDS, BEAT_SECONDS)
