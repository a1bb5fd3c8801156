"""The runner behind every public stage: it replays saved tasks, runs the rest and saves them."""

import copy
import os
import pickle
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from math import prod
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from odebayes.arguments import require_count
from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.tasks import Runner, TaskFailure
from odebayes.workflow.executors import Pool, open_pool, parcel, usable_cores
from odebayes.workflow.files import writing_to
from odebayes.workflow.processes import INSIDE_WORKER
from odebayes.workflow.progress import Progress, say
from odebayes.workflow.records import digest
from odebayes.workflow.store import Packed, TaskStore, pack, unpack

ATTEMPTS = 3
IN_FLIGHT = 4096  # Enough to keep a thousand cores busy.
IN_MEMORY_BYTES = 2**26

# With `workers` unset, where a task runs is left to us. It never changes the task's result.
COSTLY_MICROSECONDS = 1000  # A problem with solves this costly starts on workers.
WORTH_WORKERS_SECONDS = 4.0  # Others move there once the stage is seen to take this long,
WORTH_SENDING_SECONDS = 0.005  # in tasks at least this long.


class StageRunner(Runner):
    """Use it as a context manager. `extends` has the fields that no task's result depends on."""

    def __init__(
        self,
        name: str,
        *,
        workers: int | None = None,
        executor: Any = None,
        store: TaskStore | None = None,
        extends: Collection[str] = (),
        cost: float = 0,
    ) -> None:
        workers = None if workers is None else require_count("workers", workers, 1)
        if workers is not None and executor is not None:
            raise OdeBayesError("Give either workers or an executor (a scheduler), not both.")
        self.name = name
        self.workers = 1 if executor is None and INSIDE_WORKER in os.environ else workers
        self.executor = executor
        self.store = store
        self.extends = extends
        self._automatic = self.workers is None and executor is None
        self._remote = cost >= COSTLY_MICROSECONDS if self._automatic else self.workers != 1
        self._seconds_here = 0.0
        self._pool: Pool | None = None
        self._resources = ExitStack()
        self._progress = Progress(name)
        self._counts_tasks = True

    def __enter__(self) -> "StageRunner":
        # Threaded BLAS sums in another order than a worker's does. SciPy brings its own copy,
        # which has to be loaded to be limited.
        import scipy.linalg  # noqa: F401

        self._resources.enter_context(threadpool_limits(1))
        self._resources.callback(self._progress.close)
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @contextmanager
    def extending(self, extends: Collection[str]) -> Iterator[None]:
        """For a stage that runs inside this one, and has options of its own."""
        outer, self.extends = self.extends, extends
        try:
            yield
        finally:
            self.extends = outer

    def map[Shared, Item, Record](
        self,
        task: Callable[[Shared, Item], Record],
        shared: Shared,
        items: Sequence[Item],
        *,
        label: str,
    ) -> list[Record | TaskFailure]:
        records: dict[int, Record | TaskFailure] = {}

        def accept(index: int, packed: Packed) -> None:
            records[index] = unpack(packed, task.__module__)
            count()

        def count() -> None:
            if self._counts_tasks:
                self._progress.show(
                    len(records), len(items), f"{len(records)}/{len(items)} {label}"
                )

        keys = []
        if self.store:
            context = digest((task, shared), ignore=self.extends)
            keys = [digest((context, item)) for item in items]
            for index, key in enumerate(keys):
                if packed := self.store.get(key):
                    accept(index, packed)
        waiting = deque((i, item) for i, item in enumerate(items) if i not in records)
        with closing(self._run(task, shared, waiting, count)) as finished:
            for index, packed in finished:
                if self.store:
                    self.store.put(keys[index], packed)
                accept(index, packed)
        return [records[index] for index in range(len(items))]

    def progress(self, done: float, total: float, note: str = "") -> None:
        self._counts_tasks = False
        self._progress.show(done, total, note or f"{done:.0f}/{total:.0f}")

    def allocate(self, shape: tuple[int, ...]) -> Floats:
        size = 8 * prod(shape)
        if size <= IN_MEMORY_BYTES:
            return np.empty(shape)
        folder = self.store.folder.parent if self.store else Path(tempfile.gettempdir())
        with writing_to(folder), tempfile.TemporaryFile(dir=folder) as file:
            # A full disk is an error now, where it would be a SIGBUS in a sparse file.
            for _ in range(0, size, 2**20):
                file.write(bytes(2**20))
            file.flush()
            return np.asarray(np.memmap(file, float, "r+", shape=shape))

    def _run(
        self, task: Any, shared: Any, waiting: deque[tuple[int, Any]], tick: Callable[[], None]
    ) -> Any:
        if self._automatic and self._remote and self._pool is None and waiting:
            self._move_to_workers(task, shared)
        while waiting and not self._remote:
            index, item = waiting.popleft()
            started = time.perf_counter()
            packed = pack(task(shared, copy.deepcopy(item)))
            seconds = time.perf_counter() - started
            yield index, packed
            self._seconds_here += seconds
            if self._automatic and waiting and self._worth_workers(seconds, len(waiting)):
                self._move_to_workers(task, shared)
        if waiting:
            yield from self._run_on_workers(task, shared, waiting, tick)

    def _worth_workers(self, seconds: float, waiting: int) -> bool:
        # The first task also pays for imports and compiling, so it says little about the rest.
        ahead = min(seconds, self._seconds_here - seconds) * waiting
        long = self._seconds_here - seconds + ahead >= WORTH_WORKERS_SECONDS
        return long and seconds >= WORTH_SENDING_SECONDS and usable_cores() > 1

    def _move_to_workers(self, task: Any, shared: Any) -> None:
        try:
            parcel((task, shared))
        except (TypeError, pickle.PicklingError):  # Such as a density that holds an open file.
            self._automatic = self._remote = False
        else:
            self._remote = True

    def _run_on_workers(
        self, task: Any, shared: Any, waiting: deque[tuple[int, Any]], tick: Callable[[], None]
    ) -> Iterator[tuple[int, Packed]]:
        if self._pool is None:
            self._pool = self._resources.enter_context(open_pool(self.workers, self.executor))
        ended: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, tuple[int, Any]] = {}
        attempts: Counter[int] = Counter()
        try:
            while waiting or running:
                while waiting and len(running) < IN_FLIGHT and ended.empty():
                    index, item = waiting.popleft()
                    future = self._pool.submit(task, shared, item)
                    running[future] = index, item
                    future.add_done_callback(ended.put)
                try:
                    future = ended.get(timeout=1)
                except Empty:
                    tick()
                    continue
                index, item = running.pop(future)
                kind, value = self._pool.outcome(future)
                attempts[index] += 1
                if kind == "error":
                    raise value
                if kind == "done":
                    yield index, value
                elif attempts[index] < ATTEMPTS:
                    waiting.appendleft((index, item))
                else:
                    say(f"{self.name}: a task failed {ATTEMPTS} times; {value}.")
                    yield index, pack(TaskFailure(value))
        finally:
            for future in running:
                future.cancel()
