"""Compares the size of a new problem's predictions with that of its measurements."""

import numpy as np

from odebayes.arrays import Floats
from odebayes.errors import OdeBayesError
from odebayes.exchange.checking import undefined_rows
from odebayes.problem.deriving import default_bounds, rounded, with_bounds
from odebayes.problem.problem import Problem
from odebayes.problem.space import quietly
from odebayes.wording import listing

# In decades. A small mismatch is well within the bounds; no choice of units explains a huge one.
_SMALL, _HUGE = 1.5, 24.0
_STEP = 0.1


@quietly
def sized(problem: Problem) -> tuple[Problem, list[str]]:
    """The problem with bounds that let the model reach the measurements, and notes on that."""
    try:
        finite = np.isfinite(problem.log_likelihood(problem.nominal))
    except OdeBayesError as error:
        return problem, [f"The model could NOT be tried here. {error}"]
    notes = [] if finite else undefined_rows(problem, problem.nominal)
    notes = [f"At the model's values the likelihood is ZERO. {note}" for note in notes[:3]]
    groups = problem.definition.rows.groupby("observable", sort=False).indices

    def decades(values: Floats) -> Floats:
        return np.log10([np.abs(values[rows]).max() for rows in groups.values()])

    def predicted(x: Floats) -> Floats:
        return decades(problem.observe(x, problem.solve(x))[0])

    space, tables = problem.space, problem.tables
    measured, start = decades(problem.observed), predicted(problem.nominal)
    gaps = measured - start
    off = [(i, name) for i, name in enumerate(groups) if abs(gaps[i]) > _SMALL]
    if not off:
        return problem, notes
    steps = _STEP * np.diag([scale == "log10" for scale in space.scales])
    powers = np.array([predicted(problem.nominal + step) - start for step in steps]) / _STEP
    lower, upper = space.to_linear(space.lower), space.to_linear(space.upper)
    for i, name in off:
        # The parameters that the observable is proportional to, or inversely so.
        movers = np.flatnonzero((np.abs(np.abs(powers[:, i]) - 1) < 0.1) & (abs(gaps[i]) < _HUGE))
        for j in movers:
            low, high = default_bounds(10 ** (problem.nominal[j] + gaps[i] * np.sign(powers[j, i])))
            lower[j], upper[j] = min(lower[j], low), max(upper[j], high)
            tables = with_bounds(tables, space.ids[j], rounded(lower[j]), rounded(upper[j]))
        remedy = (
            f"The bounds of {listing([space.ids[j] for j in movers])} are widened to allow for it."
            if len(movers)
            else "Check the units of time and of the values; with `scale *` in the formula of "
            "--observe, a factor is estimated."
        )
        notes.append(
            f"{name} is measured up to {10 ** measured[i]:.3g}, but the model's values give "
            f"{10 ** start[i]:.3g}. {remedy}"
        )
    return problem if tables is problem.tables else problem.derived(tables), notes
