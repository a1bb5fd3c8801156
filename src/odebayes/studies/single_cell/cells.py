"""The two kinds of cell and their two models, and which cells a step takes."""

from typing import Any

import numpy as np
import pandas as pd

from odebayes.report import style
from odebayes.studies.setting import labels_of, with_groups

BY = "cell"
KINDS = {"fibroblasts": "Fibroblasts", "gmp": "GMPs"}
MODELS = {"decay": style.ORANGE, "plateau": style.BLUE}
STD_ERROR, DECISIVE = 0.2, np.log(100)
SIMULATED = "Our cells are simulated from the plateau model, with amplitudes and noise of our own."


def some_cells(problem: Any, count: int) -> Any:
    """A smaller count takes some of the cells that a larger one takes."""
    labels = pd.Series(labels_of(problem, BY))
    places = labels.groupby(labels.map(replicates_of(problem))).cumcount()
    return with_groups(problem, BY, labels[places.argsort(kind="stable")[:count]].tolist())


def last_replicate(problem: Any, count: int) -> Any:
    replicates = replicates_of(problem)
    return with_groups(
        problem, BY, replicates.index[replicates == replicates.iloc[-1]][:count].tolist()
    )


def replicates_of(problem: Any) -> pd.Series:
    """By cell; blank where the table has no replicates."""
    table = problem.tables.frames["measurement"]
    return (
        table.assign(replicate=table.get("replicate", ""))
        .groupby(BY, sort=False)["replicate"]
        .first()
    )


def all_reliable(results: dict[Any, Any]) -> bool:
    return all(result.reliable for result in results.values())


def troubles(results: dict[Any, Any]) -> str:
    return " ".join(f"{r.problem.name}: {r.verdict}" for r in results.values() if not r.reliable)
