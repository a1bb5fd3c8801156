"""The figures and the report section of predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from odebayes.errors import OdeBayesError, did_you_mean
from odebayes.prediction.asked import (
    MOST_DEFAULT_STATES,
    based_conditions,
    reference_condition,
    state_ids,
)
from odebayes.prediction.forecast import Forecast
from odebayes.prediction.layout import Line, Panel
from odebayes.report import curves, style
from odebayes.report.page import Block, Heading, Section, Table
from odebayes.wording import listing

if TYPE_CHECKING:
    from odebayes.problem.problem import Problem

_COLUMNS = ["median", "lower", "upper", "predictive_lower", "predictive_upper"]


def plot(problem: "Problem", forecast: Forecast, variables: Sequence[str] = ()) -> style.Figure:
    """Every panel, or those that show one of `variables`."""
    names, panels = forecast.table["variable"].to_numpy(), list(forecast.panels)
    for variable in set(variables) - set(names):
        raise OdeBayesError(f"{variable!r} was not predicted.{did_you_mean(variable, set(names))}")
    if variables:
        panels = [panel for panel in panels if set(names[panel.rows]) & set(variables)]
    return curves.draw(
        _by_mode(forecast, panels), _values(forecast), _keys(forecast), problem.simulated
    )


def section(problem: "Problem", forecast: Forecast) -> Section:
    request, share = forecast.request, f"{100 * forecast.request.level:g}%"

    def pictures(panels: Sequence[Panel], caption: str) -> list[Block]:
        values, keys = _values(forecast), _keys(forecast)
        return curves.pictures(_by_mode(forecast, panels), values, keys, problem.simulated, caption)

    blocks: list[Block] = [
        f"At each point, the credible band holds the model's own value with probability {share}. "
        f"The predictive band adds the noise, and should hold {share} of new measurements; only "
        "observables have one. Both take the model's structure as true."
    ]
    measured = forecast.panels[: forecast.measured_panels]
    asked = forecast.panels[forecast.measured_panels :]
    if not request.as_measured:
        title = f"Predictions of {listing(request.variables, most=3)}".removesuffix(" of ")
        blocks += [Table(_conditions(problem, forecast)), *pictures(asked, "")]
        return Section(style.shorten(title, 48), forecast.verdict, forecast.reliable, blocks)

    blocks += [Heading("Observables"), *pictures(measured, "")]
    if asked:
        caption = f"In the condition with the most measurements, {reference_condition(problem)}."
        if len(problem.conditions) == 1:
            caption = ""
        states, predicted = state_ids(problem), set(forecast.table["variable"])
        if missing := [state for state in states[:MOST_DEFAULT_STATES] if state not in predicted]:
            caption += f" No solution, or no steady state, was found for {listing(missing)}."
        if len(states) > MOST_DEFAULT_STATES:
            caption += f" Only the first {MOST_DEFAULT_STATES} of {len(states)} states are shown."
        blocks += [Heading("States"), *pictures(asked, caption)]
    return Section("Predictions", forecast.verdict, forecast.reliable, blocks)


def _conditions(problem: "Problem", forecast: Forecast) -> pd.DataFrame:
    rows = [
        (
            name,
            base,
            "; ".join(f"{key} = {value}" for key, value in changes.items()) or "none",
        )
        for name, base, changes in based_conditions(problem, forecast.request)
    ]
    return pd.DataFrame(rows, columns=["condition", "based on", "changes"])


def _values(forecast: Forecast) -> pd.DataFrame:
    return forecast.table[_COLUMNS].assign(x=np.resize(forecast.x, len(forecast.table)))


def _keys(forecast: Forecast) -> tuple[str, ...]:
    share = f"{100 * forecast.request.level:g}%"
    return "Posterior median", f"{share} predictive (with noise)", f"{share} credible"


def _by_mode(forecast: Forecast, panels: Sequence[Panel]) -> list[Panel]:
    """With modes, each line gets a panel of its own, in which the colours are the modes."""
    if not (modes := forecast.modes):
        return list(panels)

    def in_mode(line: Line, place: int) -> Line:
        offset, mode = (place + 1) * len(forecast.x), modes[place]
        label = f"mode {mode} ({forecast.weights[int(mode)]:.0%})"
        moved = {"curve": line.curve + offset, "marks": line.marks + offset}
        return Line(label, **moved) if place else replace(line, label=label, **moved)

    return [
        replace(
            panel,
            subtitle=", ".join(filter(None, [panel.subtitle, line.label * (len(panel.lines) > 1)])),
            lines=tuple(in_mode(line, place) for place in range(len(modes))),
        )
        for panel in panels
        for line in panel.lines
    ]
