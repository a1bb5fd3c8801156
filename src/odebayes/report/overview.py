"""What heads the report of a run: the problem's size, and each parameter by every method."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odebayes.profiling.profiles import IDENTIFIABLE
from odebayes.report.page import Block, Table
from odebayes.wording import counted

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem


def size(problem: "Problem") -> str:
    rows = problem.definition.rows
    return (
        f"{counted(len(problem.parameter_ids), 'estimated parameter')}; "
        f"{counted(len(rows), 'measurement')} of "
        f"{counted(rows['observable'].nunique(), 'observable')} in "
        f"{counted(rows['experiment'].nunique(), 'condition')}."
    )


def blocks(parameters: pd.DataFrame | None, profiles: Any, posterior: Any) -> list[Block]:
    """`parameters` is the run's table of them."""
    if parameters is None:
        return []
    headers, captions, flagged = {"estimate": "best fit"}, ["Values are on the linear scale."], []
    if "verdict" in parameters:
        share = f"{100 * profiles.level:g}%"
        headers |= {"profile_lower": f"{share} profile from", "profile_upper": "to"}
        if np.isinf(parameters[["profile_lower", "profile_upper"]]).any(axis=None):
            captions.append("An end is ∞ where the data set no limit before a bound does.")
        flagged = (parameters["verdict"].fillna(IDENTIFIABLE) != IDENTIFIABLE).tolist()
    if "median" in parameters:
        headers |= {"median": "posterior median", "credible_lower": "95% credible from"}
        headers |= {"credible_upper": "to "}
        if any(flagged):
            captions.append("In shaded rows, a bound or prior shapes the credible interval.")
        if not posterior.reliable:
            captions.append("The posterior is UNRELIABLE.")
    return [Table(parameters.rename(columns=headers), " ".join(captions), flagged, rounded=True)]
