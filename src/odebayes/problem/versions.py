"""What differs between versions of PEtab.

Code above sees version 1's layout. An experiment of version 2 counts as a simulation condition.
"""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from odebayes.model.sbml import read_sbml
from odebayes.model.system import unused
from odebayes.problem.definition import Definition
from odebayes.problem.grammar import IDENTIFIER
from odebayes.problem.petab_v1 import read_v1
from odebayes.problem.petab_v2 import read_v2
from odebayes.problem.tables import Tables, as_values


def definition_of(tables: Tables, probing: bool) -> Definition:
    return (read_v1 if tables.version == 1 else read_v2)(tables, probing)


def labelled_measurements(tables: Tables) -> pd.DataFrame:
    """The measurement table as text, with a simulationConditionId in either version."""
    frame = tables.frames["measurement"]
    if tables.version == 1:
        return frame
    experiments = frame.get("experimentId", pd.Series("", frame.index))
    return frame.assign(simulationConditionId=experiments.replace("", default_label(tables)))


def default_label(tables: Tables) -> str:
    """Names the model as it stands, which version 2 measures under a blank experimentId."""
    return unused("default", set(tables.frames["experiment"]["experimentId"]).__contains__)


def measurements_of(tables: Tables) -> pd.DataFrame:
    return as_values(labelled_measurements(tables))


def simulation_table(tables: Tables, values: object) -> pd.DataFrame:
    """With the columns of the version's own measurement table."""
    table = as_values(tables.frames["measurement"]).assign(measurement=values)
    return table.rename(columns={"measurement": "simulation"})


def conditions_of(tables: Tables) -> pd.DataFrame:
    """What each simulation condition sets. Changes at other times are named like "dose at 10"."""
    frame = tables.frames["condition"]
    if tables.version == 1:
        return as_values(frame.drop(columns="conditionId")).set_axis(pd.Index(frame["conditionId"]))
    settings: dict[str, dict[str, str]] = {}
    for name, steps in tables.frames["experiment"].groupby("experimentId", sort=False):
        changes, start = steps.merge(frame, on="conditionId"), main_start(steps)
        settings[str(name)] = {
            target if float(time) == start else f"{target} at {float(time):g}": value
            for time, target, value in changes[["time", "targetId", "targetValue"]].to_numpy()
        }
    for name in labelled_measurements(tables)["simulationConditionId"].unique():
        settings.setdefault(name, {})
    index = pd.Index(list(settings), name="conditionId")
    table = pd.DataFrame(list(settings.values()), index=index).fillna("")
    return as_values(table).reindex(range(len(index))).set_axis(index)


def main_start(steps: pd.DataFrame) -> float:
    """When an experiment with these rows starts, after any pre-equilibration."""
    return min((t for t in map(float, steps["time"]) if t > float("-inf")), default=0.0)


def pruned(tables: Tables) -> Tables:
    """Without the experiments, conditions and observables that no measurement needs."""
    frames = dict(tables.frames)

    def keep(kind: str, named: Iterable[str]) -> None:
        frames[kind] = tables.frames[kind][tables.frames[kind][f"{kind}Id"].isin(set(named))]

    def cells(kind: str, columns: str) -> list[str]:
        return frames[kind].filter(regex=columns).to_numpy().ravel().tolist()

    def mentioned() -> set[str]:
        return set(IDENTIFIER.findall(" ".join(cells("observable", "Formula$"))))

    before, measured = mentioned(), set(cells("measurement", "^observableId$"))
    keep("observable", measured)
    while mentioned() & set(tables.frames["observable"]["observableId"]) - measured:
        measured |= mentioned()
        keep("observable", measured)
    # Targets that only the dropped observables read go with them.
    unread = before - mentioned() - read_sbml(tables.sbml, tables.sbml_source).symbols.keys()
    if tables.version == 1:
        keep("condition", cells("measurement", "ConditionId$"))
        frames["condition"] = frames["condition"].drop(columns=list(unread), errors="ignore")
    else:
        keep("experiment", cells("measurement", "^experimentId$"))
        keep("condition", cells("experiment", "^conditionId$"))
        unread -= set(cells("mapping", "^petabEntityId$"))
        frames["condition"] = left = frames["condition"][
            ~frames["condition"]["targetId"].isin(unread)
        ]
        steps = frames["experiment"]
        frames["experiment"] = steps.assign(
            conditionId=steps["conditionId"].where(
                steps["conditionId"].isin(left["conditionId"]), ""
            )
        )
    return replace(tables, frames=frames)
