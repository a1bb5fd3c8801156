"""Bounded trust-region least squares that spends as few sensitivity solves as it can.

Observation parameters are optimised again after each step, which needs no ODE solve. Between
sensitivity solves, the sensitivities are carried along by secant updates.
"""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.fitting.objective import Objective, Point
from odebayes.fitting.plateaus import leaps
from odebayes.fitting.region import TrustRegion
from odebayes.fitting.secants import Sensitivities

CONVERGED = "converged"
OUT_OF_STEPS = "iteration limit"
FAILED = "solver failure"

_INNER_STEPS = 8
_WORTHWHILE = 0.01


@dataclass(frozen=True, eq=False)
class LocalResult:
    x: Floats
    objective: float
    log_likelihood: float
    status: str
    jacobians: int
    solves: int
    failures: int
    gradient: Floats
    hessian: Floats
    # To start a nearby minimisation from.
    states: Floats
    sensitivities: Floats | None


def minimize(
    objective: Objective,
    x0: Floats,
    *,
    free: Mask | None = None,
    tolerance: float = 1e-4,
    max_steps: int = 1000,
    reach: float = 2.0,
    damping: float | None = 1e-2,
    nested: bool = True,
    near: LocalResult | None = None,
    confirm: bool = True,
    by_size: bool = False,
    to_beat: float = np.inf,
) -> LocalResult:
    """Stops when a step promises less than `tolerance` and no parameter can leave a plateau.

    No step moves a parameter more than `reach` large steps (decades, on a log scale). A `damping`
    of None starts with a short step down the gradient. `nested` turns on the inner optimisation.
    `near` lends the sensitivities of a neighbouring result; unless `confirm`, borrowed or updated
    sensitivities may declare convergence too. While the objective is above `to_beat`, steps that
    close little of the gap end the search. `by_size` is for `Sensitivities`.
    """
    problem, space = objective.problem, objective.problem.space
    free = np.ones(len(x0), dtype=bool) if free is None else free
    needs_solves = bool((free & problem.dynamic).any())
    inner = free & ~problem.dynamic if nested and needs_solves else np.zeros_like(free)
    solves, failures = 0, 0

    def evaluate(x: Floats, states: Floats | None, accuracy: float) -> Point:
        nonlocal solves, failures
        point = objective.at(x, states)
        solves += states is None
        failures += states is None and bool(np.isnan(point.states).any())
        return _settle(objective, point, inner, accuracy) if inner.any() else point

    def off_plateau(point: Point, wanted: float) -> Point | None:
        # Secant updates swamp the tiny sensitivities of a plateau.
        if needs_solves and slopes.last_solved is None:
            return None
        quadratic = objective.quadratic(point, slopes.last_solved)
        for index, x in leaps(space, point.x, quadratic, free, wanted):
            trial = evaluate(x, None if problem.dynamic[index] else point.states, wanted)
            if trial.objective < point.objective - wanted:
                return trial
        return None

    point = evaluate(x0.clip(space.lower, space.upper), None, tolerance)
    region = TrustRegion(space, free, reach, damping)
    slopes = Sensitivities(problem, needs_solves, by_size)
    if needs_solves and near and near.sensitivities is not None and point.objective < np.inf:
        slopes.borrow(near.sensitivities, near.x, near.states, point)
    status, rejected, quadratic = OUT_OF_STEPS if free.any() else CONVERGED, False, None
    history, last_leap = [point.objective], 0
    while len(history) <= max_steps and point.objective < np.inf and free.any():
        if slopes.stale:
            if not slopes.solve(point.x):
                status, failures = FAILED, failures + 1
                break
            quadratic, rejected = None, False
        quadratic = quadratic or objective.quadratic(point, slopes.values)
        wanted = max(tolerance, _WORTHWHILE * (point.objective - to_beat))
        step = region.propose(point.x, quadratic, 0.0 if rejected else wanted)
        creeping = len(history) > last_leap + 20 and history[-20] - point.objective < 10 * wanted
        if step.gain < wanted or creeping:
            if slopes.fresh or creeping or not confirm:
                if not (landed := off_plateau(point, wanted)):
                    status = CONVERGED
                    break
                point, quadratic, rejected, last_leap = landed, None, False, len(history)
                history.append(point.objective)
            slopes.expire()
            continue
        trial = evaluate(
            step.x, None if needs_solves else point.states, max(tolerance, step.gain / 30)
        )
        ratio = float(point.objective - trial.objective) / step.gain
        to_blame = slopes.take_blame(ratio)
        if not to_blame or (ratio > 0 and not slopes.stale):
            region.update(ratio)
        elif not slopes.stale:
            region.shrink()
            slopes.learn(point, trial)
            quadratic = None
        if ratio > 0:
            slopes.carry(point.x, point.states, trial)
            point, quadratic = trial, None
            history.append(point.objective)
        rejected = not ratio > 0
    if point.objective == np.inf:
        status = FAILED
    gradient, hessian = quadratic or objective.quadratic(point, slopes.values)
    return LocalResult(
        point.x,
        point.objective,
        point.log_likelihood,
        status,
        slopes.solves,
        solves,
        failures,
        gradient,
        hessian,
        point.states,
        slopes.values,
    )


def _settle(objective: Objective, point: Point, inner: Mask, tolerance: float) -> Point:
    """Optimises the observation parameters at fixed states."""
    if point.objective == np.inf:
        return point
    region = TrustRegion(objective.problem.space, inner, 2.0, 0.1)
    quadratic = None
    for _ in range(_INNER_STEPS):
        quadratic = quadratic or objective.quadratic(point)
        step = region.propose(point.x, quadratic, 0.0)
        if step.gain < tolerance:
            break
        trial = objective.at(step.x, point.states)
        ratio = (point.objective - trial.objective) / step.gain
        region.update(ratio)
        if ratio > 0:
            point, quadratic = trial, None
            if step.gain < 10 * tolerance:
                break
    return point
