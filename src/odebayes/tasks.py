"""How an algorithm hands out work without knowing where it runs or whether it is saved.

An algorithm is a deterministic function that calls `Runner.map`. A task is a pure function of
`shared` and its item, so a runner may answer from disk: running the algorithm again replays the
finished tasks and resumes at the first missing one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from odebayes.arguments import require_count
from odebayes.arrays import Floats


@dataclass(frozen=True)
class TaskFailure:
    """Stands for the result of a task whose worker crashed or hung on every attempt."""

    reason: str


class Runner:
    """Runs tasks in this process and saves nothing."""

    def map[Shared, Item, Record](
        self,
        task: Callable[[Shared, Item], Record],
        shared: Shared,
        items: Sequence[Item],
        *,
        label: str,
    ) -> list[Record | TaskFailure]:
        """The result of `task(shared, item)` for each item, in order.

        `task` is a module-level function whose return annotation is its record's class. Items and
        records are frozen dataclasses of arrays, numbers, strings, None, tuples and other such
        dataclasses. `shared` is large and the same object from call to call; it travels once.
        """
        return [task(shared, item) for item in items]

    def allocate(self, shape: tuple[int, ...]) -> Floats:
        """An array to fill, which a runner may keep on disk when it is large."""
        return np.empty(shape)

    def progress(self, done: float, total: float, note: str = "") -> None:
        """Report progress that is not a count of tasks, such as an effective sample size."""


def generator(seed: int, *path: int) -> np.random.Generator:
    """The random stream at `path` in the tree of `seed`'s SeedSequence children."""
    seed = require_count("seed", seed, 0)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=path))
