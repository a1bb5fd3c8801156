"""`ob.check`: whether a problem can be evaluated, and whether its gradient is right."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from odebayes.arrays import Floats
from odebayes.problem.loading import Source, load
from odebayes.problem.problem import Problem
from odebayes.problem.space import quietly
from odebayes.problem.tables import Faults
from odebayes.wording import counted, listing

# In units of each parameter's `large_step`, in the order in which they are tried.
_STEPS = (1e-4, 1e-5, 1e-3, 1e-6, 1e-2, 1e-7)
_TOLERANCE = 1e-3
# A change of the log likelihood over a large step that no result depends on.
_NEGLIGIBLE = 1e-6
_POINTS = 12


class _Row(NamedTuple):
    gradient: float
    difference: float
    error: float
    verdict: str


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    name: str
    # By parameter: gradient, difference (the finite one), error (relative) and verdict.
    gradients: pd.DataFrame
    # What makes results unreliable, and what is only worth knowing.
    faults: list[str]
    notes: list[str]

    @property
    def reliable(self) -> bool:
        return not self.faults

    def __repr__(self) -> str:
        headline = f"{self.name}: {'no fault found' if self.reliable else 'UNRELIABLE'}."
        return "\n".join([headline, *(f"- {line}" for line in (*self.faults, *self.notes))])


def check(problem: Problem | Source, *, seed: int = 0) -> Check:
    """Compare the gradient with finite differences, at a point away from the nominal one.

    Faults in the files raise one OdeBayesError, which lists them all.
    """
    problem = problem if isinstance(problem, Problem) else load(problem)
    notes = list(_notes(problem))
    gradients = pd.DataFrame(columns=_Row._fields)
    if not len(problem.observed):
        return Check(problem.name, gradients, ["The measurement table has no rows."], notes)
    if not problem.parameter_ids:
        return Check(problem.name, gradients, [], notes)
    points = _points(problem, np.random.default_rng(seed))
    evaluable = (x for x in points if np.isfinite(problem.log_likelihood(x)))
    faults = []
    found: dict[int, _Row] = {}
    unsettled = list(range(len(problem.space)))
    # One point may lie on a kink, or where sensitivities fail; a wrong gradient stays wrong.
    for _, x in zip(range(3), evaluable, strict=False):
        for index, row in _compare(problem.tuned_at(x).tight(), x, unsettled):
            if row.verdict != "undecided" or index not in found:
                found[index] = row
        if not (unsettled := [index for index in unsettled if found[index].verdict != "agrees"]):
            break
    if not found:
        faults.append(f"The likelihood is zero at all {_POINTS} points that were tried.")
        faults += undefined_rows(problem, points[0])
        return Check(problem.name, gradients, faults, notes)
    gradients = pd.DataFrame(found.values(), pd.Index(problem.parameter_ids, name="parameter"))
    ids = {str(k): list(group.index) for k, group in gradients.groupby("verdict")}
    if "fails" in ids:
        faults.append(f"The gradient cannot be computed for {listing(ids['fails'])}.")
    for name in ids.get("differs", []):
        gradient, difference = gradients.loc[name, ["gradient", "difference"]]
        faults.append(f"The gradient by {name} is {gradient:g}; differences give {difference:g}.")
    if agreeing := ids.get("agrees"):
        notes.append(
            f"The gradient agrees with finite differences for {len(agreeing)} of {len(gradients)} "
            f"parameters (largest relative error {gradients['error'][agreeing].max():.1g})."
        )
    if "undecided" in ids:
        notes.append(f"Differences are too noisy to judge for {listing(ids['undecided'])}.")
    if idle := list(gradients.index[(gradients[["gradient", "difference"]] == 0).all(axis=1)]):
        notes.append(f"The likelihood does not depend on {listing(idle)} at that point.")
    return Check(problem.name, gradients, faults, notes)


def _notes(problem: Problem) -> Iterator[str]:
    space, nominal = problem.space, problem.nominal
    noun = "simulated measurement" if problem.simulated else "measurement"
    data = counted(len(problem.observed), noun)
    yield f"The tables are sound: {data}, {len(space)} parameters to estimate."
    if extensions := problem.tables.extensions():
        yield f"It uses extensions of PEtab, which other tools lack: {listing(extensions)}."
    ids = np.array(space.ids, dtype=str)
    if outside := ids[(nominal < space.lower - 1e-9) | (nominal > space.upper + 1e-9)].tolist():
        yield f"Nominal values lie outside the bounds or the prior: {listing(outside)}."
    if improper := ids[space.improper].tolist():
        yield f"Bayes factors need finite bounds or a prior for {listing(improper)}."
    if not np.isnan(nominal).any():
        yield f"The log likelihood at the nominal values is {problem.log_likelihood(nominal):.8g}."


def _points(problem: Problem, rng: np.random.Generator) -> Floats:
    """Near the nominal point, which is often an optimum and has no gradient to test; then wider."""
    space = problem.space
    spread = space.start_quantile(rng.uniform(0.25, 0.75, (_POINTS, len(space))))
    centre = np.where(np.isfinite(problem.nominal), problem.nominal, spread[0])
    centre = centre.clip(space.lower, space.upper)
    reach = 0.1 * np.minimum(space.large_step(centre), space.upper - space.lower)
    moves = reach * rng.uniform(0.3, 1, spread.shape) * rng.choice([-1, 1], spread.shape)
    moves *= 0.5 ** np.arange(_POINTS)[:, None]
    inside = (centre + moves > space.lower) & (centre + moves < space.upper)
    near = centre + np.where(inside, moves, -moves)
    return np.concatenate([near[: _POINTS // 2], spread[: _POINTS // 2]])


@quietly
def _compare(problem: Problem, x: Floats, which: list[int]) -> list[tuple[int, _Row]]:
    gradient, states, large = problem.gradient(x), problem.solve(x), problem.space.large_step(x)
    rounding = np.finfo(float).eps * np.abs(problem.log_likelihood_terms(x, states)).sum()

    def difference(index: int, step: float) -> float:
        move = np.eye(1, len(x), index)[0] * step * large
        up, down = (
            problem.log_likelihood_terms(y, problem.solve(y) if problem.dynamic[index] else states)
            for y in (x + move, x - move)
        )
        return float((up - down).sum() / (2 * move[index]))

    rows = []
    for index, exact in zip(which, gradient[which], strict=True):
        floor = max(_NEGLIGIBLE, rounding / _STEPS[0]) / large[index] / _TOLERANCE
        tried: dict[float, float] = {}
        for step in _STEPS if np.isfinite(exact) else ():
            tried[step] = difference(index, step)
            if _error(exact, tried[step], floor) <= _TOLERANCE:
                break
        differences = [tried[step] for step in sorted(tried)]
        rows.append((index, _Row(exact, *_judge(exact, differences, floor))))
    return rows


def _error(a: float, b: float, floor: float) -> float:
    return abs(a - b) / max(abs(a), abs(b), floor) if np.isfinite(a - b) else np.inf


def _judge(exact: float, differences: list[float], floor: float) -> tuple[float, float, str]:
    """Differences count against the gradient only where neighbouring steps agree."""
    if not differences:
        return np.nan, np.nan, "fails"
    nearest = min(differences, key=lambda value: _error(exact, value, floor))
    pairs = ((_error(a, b, floor), b) for a, b in pairwise(differences))
    scatter, steady = min(pairs, default=(np.inf, nearest))
    # This comes first, since a long step's own error can match a wrong gradient by chance.
    if _error(exact, steady, floor) > 10 * max(scatter, _TOLERANCE):
        return steady, _error(exact, steady, floor), "differs"
    error = _error(exact, nearest, floor)
    return nearest, error, "agrees" if error <= _TOLERANCE else "undecided"


def undefined_rows(problem: Problem, x: Floats) -> list[str]:
    """Why the likelihood is zero at `x`."""
    states = problem.solve(x)
    if np.isnan(states).any():
        return ["The solver fails. Check the model's start values, the nominal values and bounds."]
    faults, places = Faults(), problem.tables.frames["measurement"].index
    mean, noise = problem.observe(x, states)
    for row in np.flatnonzero(~np.isfinite(problem.log_likelihood_terms(x, states))):
        if not np.isfinite(mean[row]):
            message = "the observable's formula has no value here. Correct it, or remove the row."
        elif not noise[row] > 0:
            message = "the noise is not above zero. Add a constant to the noise formula."
        else:
            message = (
                "the model gives zero or less, which log-scale and gamma noise rule out. Add an "
                "offset to the observable, or remove the row."
            )
        faults.add(places[row], message)
    return faults.lines()
