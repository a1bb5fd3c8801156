"""Bands for a request, from all draws and by mode, with a verdict."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from odebayes.arrays import Floats, Indices
from odebayes.prediction.asked import DOSE, NAMED
from odebayes.prediction.bands import bands, evaluate_draws, spread
from odebayes.prediction.layout import CONDITION, PREEQUILIBRATION, Layout, Panel, moment
from odebayes.prediction.request import LEAST_DRAWS, Request
from odebayes.tasks import Runner
from odebayes.wording import counted

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

ALL_MODES = "all"


@dataclass(frozen=True, eq=False)
class Forecast:
    """Panels refer to rows of `table`, which repeats them for each mode; `x` is where they go.

    The first `measured_panels` show measurements. `weights` holds every mode's share of the draws.
    """

    table: pd.DataFrame
    x: Floats
    panels: tuple[Panel, ...]
    measured_panels: int
    request: Request
    draws: int
    weights: Floats
    converged: bool
    implied_base: str

    @property
    def modes(self) -> list[str]:
        """The modes that have bands of their own."""
        return [mode for mode in self.table["mode"].unique() if mode != ALL_MODES]

    @property
    def failures(self) -> pd.DataFrame:
        """Rows that lost draws. A ratio of two things that start at zero is rightly undefined."""
        failed = self.table["failed"]
        return self.table[(failed > 0) & ~((failed == 1) & (self.table["time"] == 0))]

    @property
    def reliable(self) -> bool:
        return self.converged and not self._too_many_failures

    @property
    def verdict(self) -> str:
        sentences = []
        if not self.converged:
            sentences.append("The sampler has not converged, so the bands may be wrong.")
        if len(self.failures):
            worst = self.failures.loc[self.failures["failed"].idxmax()]
            sentences.append(
                f"Up to {worst['failed']:.1%} of the draws gave no value and are left out "
                f"({worst['variable']} in {worst['condition']}, {moment(worst['time'])})."
            )
        if self._too_many_failures:
            sentences.append("There the solver fails or a formula is undefined; check the request.")
        variables = counted(self.table["variable"].nunique(), "variable")
        sentences.append(
            f"{100 * self.request.level:g}% bands for {variables}, from "
            f"{self.draws:,} posterior draws."
        )
        if self.implied_base:
            sentences.append(
                f"Unless set, all is as in the most measured condition, {self.implied_base}."
            )
        if self.request.by_mode and len(self.weights) == 1:
            sentences.append("The posterior has one mode.")
        elif self.request.by_mode and (light := len(self.weights) - len(self.modes)):
            sentences.append(f"{light} of the modes had too few draws for bands of their own.")
        return " ".join(sentences)

    @property
    def _too_many_failures(self) -> bool:
        """Lost draws may all belong in one tail, so they must be few beside the tail itself."""
        return bool(
            (self.failures["failed"] > 0.1 * (1 - self.request.level)).any()
            or (self.table["failed"] == 1).all()
        )


def forecast(
    problem: "Problem",
    layout: Layout,
    request: Request,
    x: Floats,
    labels: Indices,
    runner: Runner,
) -> tuple[pd.DataFrame, int]:
    """The table of bands from the draws `x`, (n, d), and how many of them it rests on.

    `problem` has the rows of `layout`.
    """
    groups = {ALL_MODES: np.arange(len(x))}
    if request.by_mode and labels.any():
        members = {str(mode): np.flatnonzero(labels == mode) for mode in np.unique(labels)}
        groups |= {mode: own for mode, own in members.items() if len(own) >= LEAST_DRAWS}
    groups = {mode: spread(own, request.draws) for mode, own in groups.items()}
    needed = np.unique(np.concatenate(list(groups.values())))
    mean, noise = evaluate_draws(problem, np.asarray(x[needed]), runner)
    # Noise that the table gives row by row is unknown between the measurements.
    for line in (line for panel in layout.panels for line in panel.lines if len(line.marks)):
        noise[:, line.curve] = np.nan

    rows, tables = _described(layout.rows), []
    for mode, chosen in groups.items():
        at = needed.searchsorted(chosen)
        found = bands(problem, mean[at], noise[at], request.level, request.seed)
        tables.append(rows.assign(mode=mode).join(found))
    return pd.concat(tables, ignore_index=True), len(groups[ALL_MODES])


def _described(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that tell the rows apart."""
    rows = rows.reindex(
        columns=["observableId", CONDITION, NAMED, DOSE, PREEQUILIBRATION]
        + ["observableParameters", "time"]
    )
    table = pd.DataFrame(
        {
            "variable": rows["observableId"],
            "condition": rows[NAMED].astype(object).fillna(rows[CONDITION]),
            "dose": rows[DOSE],
            "preequilibration": _text(rows[PREEQUILIBRATION]),
            "observable_parameters": _text(rows["observableParameters"]),
            "time": rows["time"].astype(float),
        }
    )
    return table.loc[:, (table.notna() & (table != "")).any()]


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("").map(str)
