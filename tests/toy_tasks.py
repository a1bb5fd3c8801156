"""A stage with no model in it, whose tasks can be made to misbehave."""

import ctypes
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from odebayes.errors import OdeBayesError
from odebayes.tasks import generator


@dataclass(frozen=True)
class Block:
    values: np.ndarray
    process: int


def draw(seed, index):
    """Large enough that a threaded BLAS would split the product."""
    matrix = generator(seed, index).standard_normal((20_000, 12))
    return Block(np.linalg.solve(matrix.T @ matrix, matrix[:, 0] @ matrix), os.getpid())


def apply(function, item):
    return function(item)


def misbehave(folder, action):
    with (Path(folder) / action).open("a") as log:
        log.write(f"{os.getpid()}\n")
        first = log.tell() == len(f"{os.getpid()}\n")
    match action:
        case "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "killed once" if first:
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            # Native code that holds the interpreter and never returns, as a stuck solver does.
            libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
            libc.pthread_mutex_init(mutex, None)
            libc.pthread_mutex_lock(mutex)
            libc.pthread_mutex_lock(mutex)
        case "slow":
            time.sleep(2.5)
        case "bad input":
            raise OdeBayesError("row 3 is wrong")
        case "bug":
            raise KeyError("oops")
    return action
