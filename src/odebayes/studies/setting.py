"""What a study is given: its sizes, its data, and where its runs, tables and figures go."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import odebayes as ob
from odebayes.errors import OdeBayesError
from odebayes.report import style
from odebayes.report.page import Block, Picture, Table
from odebayes.tasks import Runner, TaskFailure, generator
from odebayes.workflow.files import write_bytes, write_table
from odebayes.workflow.progress import say
from odebayes.workflow.runner import StageRunner
from odebayes.workflow.store import TaskStore

# For a stage inside a task of `Study.each`, which is saved and spread over workers as a whole.
INLINE: dict[str, Any] = {"executor": Runner()}


@dataclass
class Study:
    out: Path
    sizes: Mapping[str, int]
    data: Path | None = None
    seed: int = 0
    workers: int | None = None
    executor: Any = None
    # Whether any measurements were simulated.
    simulated: bool = False

    def run(self, name: str) -> dict[str, Any]:
        """The arguments that make a stage save its work in the run directory runs/`name`."""
        say(f"Working in {self.out / 'runs' / name}")
        place = {"workers": self.workers, "executor": self.executor}
        return {"out": self.out / "runs" / name, "seed": self.seed, **place}

    def seeds(self, count: int, stream: int = 0) -> list[int]:
        return generator(self.seed, stream).integers(2**31, size=count).tolist()

    def each[Shared, Item, Record](
        self,
        name: str,
        task: Callable[[Shared, Item], Record],
        shared: Shared,
        items: Sequence[Item],
    ) -> list[Record]:
        """Many small analyses, of which only the records are kept. See `Runner.map`."""
        store = TaskStore(self.out / "runs" / name)
        with StageRunner(name, workers=self.workers, executor=self.executor, store=store) as runner:
            records: list[Any] = runner.map(task, shared, items, label="done")
        for record in records:
            if isinstance(record, TaskFailure):
                raise OdeBayesError(
                    f"A worker failed in {name}: {record.reason}. Delete {store.folder} and run "
                    "the same command again."
                )
        return records

    def bundled(self, name: str, own: str | None = None) -> Any:
        """A bundled problem, with the user's measurements if the data folder has the file `own`."""
        problem = ob.load(name)
        if own and self.data and (self.data / own).is_file():
            problem = problem.with_tables(measurements=self.data / own)
        elif own and self.data:
            say(f"{self.data} has no {own}, so {name} keeps its simulated measurements.")
        self.simulated |= problem.simulated
        return problem

    def table(self, name: str, frame: pd.DataFrame, caption: str = "") -> Block:
        marked = frame.assign(simulated=True) if self.simulated else frame
        write_table(self.out / "tables" / f"{name}.tsv", marked)
        return Table(frame, caption)

    def figure(self, name: str, figure: style.Figure, caption: str = "") -> Block:
        if self.simulated:
            figure.text(1, 0.985, "Simulated data ", ha="right", va="top", size=8, color=style.GREY)
        picture = Picture(figure, caption)
        write_bytes(self.out / "figures" / f"{name}.png", picture.png)
        return picture


def draw_band(ax: Any, along: Any, band: pd.DataFrame, color: str) -> None:
    """A median between its lower and upper ends."""
    ax.fill_between(along, band["lower"], band["upper"], color=color, alpha=0.25, lw=0)
    ax.plot(along, band["median"], color=color)


def with_groups(problem: Any, column: str, labels: Sequence[str]) -> Any:
    """Only the measurements of some cells or investigations."""
    table = problem.tables.frames["measurement"]
    return problem.with_tables(measurements=table[table[column].isin(labels)])


def labels_of(problem: Any, column: str) -> list[str]:
    table = problem.tables.frames["measurement"]
    if column not in table:
        raise OdeBayesError(
            f"The measurements of {problem.name} have no column {column!r}. Add one that names "
            f"each row's {column}."
        )
    return table[column].unique().tolist()
