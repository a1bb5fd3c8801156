"""The places where tasks run: this machine's workers, a Dask cluster, or any other executor."""

import hashlib
import io
import os
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from odebayes import __version__
from odebayes.errors import OdeBayesError
from odebayes.extras import import_extra
from odebayes.workflow.processes import Outcome, Sender, cancel, run_in_worker
from odebayes.workflow.progress import say

HANG_SECONDS = 300.0
WORKER_BYTES = 500 * 10**6
MEMORY_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def usable_cores() -> int:
    """The cores left by CPU affinity and the container's quota, as far as its memory goes."""
    from loky import cpu_count

    cores = int(cpu_count())
    for path in MEMORY_LIMITS:
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            cores = min(cores, int(limit) // WORKER_BYTES - 1)
    return max(cores, 1)


def parcel(value: object) -> bytes:
    """Pickles for a worker. Functions that it could not import travel with their code."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type):
            module = sys.modules.get(value.__module__)
            if module and hasattr(module, "__file__") and not _importable(module.__name__):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


@cache
def _importable(module: str) -> bool:
    package = module.partition(".")[0]
    return package == "__main__" or any(f.find_spec(package, None) for f in sys.meta_path)


class Pool:
    """Sends tasks through a `concurrent.futures` executor."""

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self.sender = Sender(uuid.uuid4().hex, __version__, _hang_seconds())
        self.sent: dict[int, tuple[object, str, Any]] = {}

    def share(self, shared: object) -> tuple[str, Any]:
        """The name of `shared`, and what stands for it in a submission."""
        if id(shared) not in self.sent:
            content = parcel(shared)
            key = hashlib.sha256(content).hexdigest()
            if len(self.sent) >= 8:
                del self.sent[next(iter(self.sent))]
            self.sent[id(shared)] = shared, key, self._send(content)
        return self.sent[id(shared)][1:]

    def submit(self, task: Any, shared: object, item: object) -> Any:
        key, content = self.share(shared)
        call = parcel((task, item))
        return self._submit(run_in_worker, self.sender, key, content, call)

    def outcome(self, future: Any) -> Outcome:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise OdeBayesError(f"The executor has stopped: {error}") from error

    def _send(self, content: bytes) -> Any:
        return content

    def _submit(self, *call: Any) -> Any:
        return self.executor.submit(*call)


class DaskPool(Pool):
    def __init__(self, client: Any) -> None:
        super().__init__(client)
        if not client.nthreads():
            say("The Dask scheduler has no workers yet. Waiting for some to join.")

    def outcome(self, future: Any) -> Outcome:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        try:
            return future.result()
        except KilledWorker:
            return "lost", "the Dask workers that ran it died"
        except (FutureCancelledError, OSError) as error:
            raise OdeBayesError(
                f"The Dask cluster dropped a task ({error}). Run the same command again to resume."
            ) from error

    def _send(self, content: bytes) -> Any:
        # As a task's result, unlike scattered data, it outlives the workers that hold it.
        return self._submit(bytes, content)

    def _submit(self, *call: Any) -> Any:
        return self.executor.submit(*call, pure=False)


@contextmanager
def open_pool(workers: int | None, executor: Any) -> Iterator[Pool]:
    if executor is None:
        with ThreadPoolExecutor(workers or usable_cores(), "odebayes") as threads:
            pool = Pool(threads)
            try:
                yield pool
            finally:
                cancel(pool.sender)
    elif isinstance(executor, str):
        with _connect(executor) as client:
            yield DaskPool(client)
    elif hasattr(executor, "scheduler_info") and hasattr(executor, "submit"):
        yield DaskPool(executor)
    elif isinstance(executor, Executor):
        yield Pool(executor)
    else:
        raise OdeBayesError(
            "executor= takes a Dask Client, a scheduler's address or a concurrent.futures "
            f"Executor, not a {type(executor).__name__}."
        )


def _connect(address: str) -> Any:
    distributed = import_extra("distributed")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OdeBayesError(
            f"No Dask scheduler answers at {address} ({error}). `dask scheduler` prints its "
            "address, such as tcp://HOST:8786, when it starts."
        ) from error


def _hang_seconds() -> float:
    text = os.environ.get("ODEBAYES_HANG_SECONDS", HANG_SECONDS)
    try:
        if 1 <= (seconds := float(text)) <= 1e6:
            return seconds
    except ValueError:
        pass
    raise OdeBayesError(f"ODEBAYES_HANG_SECONDS is {text!r}; give a number from 1 to 1000000.")
