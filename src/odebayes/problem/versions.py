"""What differs between versions of PEtab."""

import pandas as pd

from odebayes.problem.definition import Definition
from odebayes.problem.petab_v1 import read_v1
from odebayes.problem.tables import Tables, as_values


def definition_of(tables: Tables, probing: bool) -> Definition:
    return read_v1(tables, probing)


def conditions_of(tables: Tables) -> pd.DataFrame:
    frame = tables.frames["condition"]
    return as_values(frame.drop(columns="conditionId")).set_axis(pd.Index(frame["conditionId"]))
