"""Bounded trust-region least squares that spends as few sensitivity solves as it can.

Observation parameters are optimised again after each step, which needs no ODE solve. Between
sensitivity solves, the sensitivities are carried along by secant updates.
"""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Mask
from odebayes.fitting.objective import Objective, Point
from odebayes.fitting.region import TrustRegion

CONVERGED = "converged"
OUT_OF_STEPS = "iteration limit"
FAILED = "solver failure"

# Steps between sensitivity solves, as long as each gains a fair share of what it predicts.
_REUSES = 6
_FAIR_RATIO = 0.25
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
    to_beat: float = np.inf,
) -> LocalResult:
    """Stops when a step promises less than `tolerance`.

    No step moves a parameter more than `reach` large steps (decades, on a log scale). A `damping`
    of None starts with a short step down the gradient. `nested` turns on the inner optimisation.
    `near` lends the sensitivities of a neighbouring result; unless `confirm`, borrowed or updated
    sensitivities may declare convergence too. While the objective is above `to_beat`, steps that
    close little of the gap end the search.
    """
    problem, space = objective.problem, objective.problem.space
    free = np.ones(len(x0), dtype=bool) if free is None else free
    needs_solves = bool((free & problem.dynamic).any())
    inner = free & ~problem.dynamic if nested and needs_solves else np.zeros_like(free)
    solves, failures, jacobians = 0, 0, 0

    def evaluate(x: Floats, states: Floats | None, accuracy: float) -> Point:
        nonlocal solves, failures
        point = objective.at(x, states)
        solves += states is None
        failures += states is None and bool(np.isnan(point.states).any())
        return _settle(objective, point, inner, accuracy) if inner.any() else point

    point = evaluate(x0.clip(space.lower, space.upper), None, tolerance)
    region = TrustRegion(space, free, reach, damping)
    slopes, age, quadratic = None, 0, None
    if needs_solves and near and near.sensitivities is not None and point.objective < np.inf:
        slopes, age = _carry(near.sensitivities, near.x, near.states, point, objective), 1
    status, rejected = OUT_OF_STEPS if free.any() else CONVERGED, False
    history = [point.objective]
    while len(history) <= max_steps and point.objective < np.inf and free.any():
        if needs_solves and (slopes is None or age > _REUSES):
            fresh, jacobians = problem.sensitivities(point.x), jacobians + 1
            if np.isnan(fresh).any():
                status, failures = FAILED, failures + 1
                break
            slopes, age, quadratic, rejected = fresh, 0, None, False
        if quadratic is None:
            quadratic = objective.quadratic(point, slopes)
        wanted = max(tolerance, _WORTHWHILE * (point.objective - to_beat))
        step = region.propose(point.x, quadratic, 0.0 if rejected else wanted)
        creeping = len(history) > 20 and history[-20] - point.objective < 10 * wanted
        if step.gain < wanted or creeping:
            if age == 0 or creeping or not confirm:
                status = CONVERGED
                break
            age = _REUSES + 1
            continue
        trial = evaluate(
            step.x, None if needs_solves else point.states, max(tolerance, step.gain / 30)
        )
        ratio = (point.objective - trial.objective) / step.gain
        if age > 0 and ratio < _FAIR_RATIO:
            age = _REUSES  # blame the sensitivities before the damping
        else:
            region.update(ratio)
        if ratio > 0:
            if slopes is not None:
                slopes, age = _carry(slopes, point.x, point.states, trial, objective), age + 1
            point, quadratic, rejected = trial, None, False
            history.append(point.objective)
        else:
            age, rejected = age + (age > 0), True
    if point.objective == np.inf:
        status = FAILED
    gradient, hessian = quadratic or objective.quadratic(point, slopes)
    return LocalResult(
        point.x,
        point.objective,
        point.log_likelihood,
        status,
        jacobians,
        solves,
        failures,
        gradient,
        hessian,
        point.states,
        slopes,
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


@np.errstate(all="ignore")
def _carry(slopes: Floats, x: Floats, states: Floats, to: Point, objective: Objective) -> Floats:
    """Broyden's update. Most states are near power laws, so it works on their logarithms."""
    problem = objective.problem
    moved = (to.x - x) * problem.dynamic
    weights = moved / problem.space.large_step(x) ** 2
    if not weights.any():
        return slopes
    ratio = to.states / states
    steady = (ratio > 1e-3) & (ratio < 1e3)
    change = np.where(steady, states * np.log(ratio), to.states - states)
    updated = slopes + np.outer(change - slopes @ moved, weights / (weights @ moved))
    return updated * np.where(steady, ratio, 1.0)[:, None]
