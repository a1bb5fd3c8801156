"""Finds solver tolerances that give the likelihood or gradient of a tight solve."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.integrator import Accuracy, Adams
from odebayes.problem.space import ParameterSpace
from odebayes.tasks import generator

# Each measurement's log likelihood at a point.
type Terms = Callable[[Floats, Accuracy], Floats]

TIGHT = 1e-11
# A point is near another if no parameter differs by more than this many large steps.
NEAR = 0.04
# Adams' method gives way to BDF after this many times the steps that BDF usually takes.
_ADAMS_PATIENCE = 2
# What is promised of a log likelihood.
_ABSOLUTE_ERROR, _RELATIVE_ERROR = 1e-3, 1e-6
_LOOSEST, _FIRST_TRIAL = 1e-6, 1e-7
# Errors grow as about this power of the tolerance.
_ORDER = 0.85
# For points at none of which anything can be checked.
_UNCHECKED = 1e-8
# Microseconds of `Likelihood.cost` that the points may add up to.
_BUDGET = 2e4
_ENOUGH_FOR_A_SPREAD = 6
# KLU factorises afresh, at several times the cost, when sizes span much more than this. That only
# matters in a large model.
_FLOOR, _FEWEST_STATES_FOR_A_FLOOR = 2.0**-36, 100
_GRADIENT_ERROR, _LOOSEST_SENSITIVITIES = 3e-4, 1e-5


def points_near(space: ParameterSpace, x: Floats, cost: float) -> Floats:
    """`x`, and points that stand for all within `NEAR` of it."""
    return np.vstack([x, beside(space, x, np.full(_count(cost), NEAR / 3))])


def points_far(space: ParameterSpace, x: Floats, cost: float) -> Floats:
    return beside(space, x, np.resize([0.1, 0.5], 2 * _count(cost)))


def points_at(space: ParameterSpace, x: Floats, cost: float) -> Floats:
    """`x`, and points with nearly its likelihood but other errors."""
    return np.vstack([x, beside(space, x, np.full(_count(cost) // 3 + 1, 1e-3))])


def _count(cost: float) -> int:
    return int(np.clip(_BUDGET / cost, 2, 16))


def beside(space: ParameterSpace, x: Floats, distances: Floats) -> Floats:
    """A point for each distance, which is in large steps of every parameter."""
    directions = generator(0, 0).standard_normal((len(distances), len(x)))
    shifts = distances[:, None] * directions * space.large_step(x)
    return (x + shifts).clip(space.lower, space.upper)


def checked_accuracy(terms: Terms, points: Floats) -> Accuracy:
    """For points like these. The first sets the states' sizes and the method."""
    at_first = partial(terms, points[0])
    base = Accuracy(_LOOSEST, sizes=sizes_from(at_first, _LOOSEST))
    base = replace(base, adams=_adams_for(at_first, base), floor=_floor_for(base.sizes))
    return _tightened(terms, points, base, alike=True)


def checked_farther(terms: Terms, points: Floats, near: Accuracy) -> Accuracy:
    """Tightens `near` for points of many kinds."""
    return _tightened(terms, points, near, alike=False)


def _tightened(terms: Terms, points: Floats, base: Accuracy, alike: bool) -> Accuracy:
    bdf = replace(base, adams=None, floor=0.0)
    known = [(x, tight) for x in points if (tight := _tight(partial(terms, x), bdf)) is not None]
    if not known:
        return replace(bdf, rtol=min(bdf.rtol, _UNCHECKED))

    def enough(method: Accuracy, rtol: float) -> float:
        trial = replace(method, rtol=rtol)
        worst = _bound(np.array([_excess(terms(x, trial), tight) for x, tight in known]), alike)
        return max(rtol / worst ** (1 / _ORDER), TIGHT)

    def tolerance(method: Accuracy, loosest: float) -> float:
        # Extrapolated from two trials: the first that passed would favour errors that cancel.
        first = min(enough(method, _FIRST_TRIAL), loosest)
        # Any nearer to the tight tolerance, a trial would show the reference's own error.
        second = enough(method, max(first, 30 * TIGHT))
        return _rounded_down(min(math.sqrt(first * second), second, loosest))

    rtol = tolerance(bdf, base.rtol)
    if base.floor:
        lifted = replace(bdf, floor=base.floor)
        # Where a small state matters, the floor shows as a need for a much tighter tolerance.
        if (needed := tolerance(replace(lifted, nudged=True), base.rtol)) > max(
            rtol / 10, 30 * TIGHT
        ):
            bdf, rtol = lifted, needed
    if base.adams is None:
        return replace(bdf, rtol=rtol)
    alone = replace(bdf, adams=base.adams._replace(slack=1.0))
    slack = tolerance(alone, base.rtol * base.adams.slack) / rtol
    return replace(bdf, rtol=rtol, adams=base.adams._replace(slack=slack))


def _floor_for(sizes: dict[int, Floats]) -> float:
    wide = (
        level.shape[1] >= _FEWEST_STATES_FOR_A_FLOOR and level.min() < _FLOOR * level.max()
        for level in sizes.values()
    )
    return _FLOOR if any(wide) else 0.0


def _adams_for(solve: Callable[[Accuracy], object], base: Accuracy) -> Adams | None:
    """Its steps are cheaper and more accurate than BDF's, but stiffness multiplies them."""

    def steps(adams: Adams | None) -> list[float]:
        counts: list[float] = []
        solve(replace(base, rtol=_UNCHECKED, adams=adams, steps=counts))
        return counts or [np.inf]

    usual = steps(None)
    if np.isinf(usual).any():
        return None
    adams = Adams(1.0, int(_ADAMS_PATIENCE * max(usual)) + 1)
    return adams if sum(steps(adams)) < sum(usual) else None


def _bound(excesses: Floats, alike: bool) -> float:
    """What other points are unlikely to exceed.

    Among points that are alike, a wide spread is the mark of a long tail, as on an oscillator.
    """
    count = len(excesses)
    bound = (2 if alike else 4) * (1 + 3 / count) * excesses.max()
    if alike and count > _ENOUGH_FOR_A_SPREAD:
        # The first is often an optimum, where errors matter least.
        logs = np.log(excesses[1:] + 1e-9)
        bound = max(bound, np.exp(logs.mean() + 4 * logs.std()))
    return float(bound) + 1e-9


def _tight(terms: Callable[[Accuracy], Floats], base: Accuracy) -> Floats | None:
    solved = (terms(replace(base, rtol=rtol)) for rtol in (TIGHT, 100 * TIGHT))
    return next((values for values in solved if np.isfinite(values).all()), None)


def _excess(terms: Floats, tight: Floats) -> float:
    """The error as a multiple of what is promised. A failure counts as ten."""
    errors = terms - tight
    if not np.isfinite(errors).all():
        return 10.0
    # The norm keeps errors that cancel from passing.
    error = max(abs(errors.sum()), np.linalg.norm(errors))
    return float(error / max(_ABSOLUTE_ERROR, _RELATIVE_ERROR * abs(tight.sum())))


def _rounded_down(rtol: float) -> float:
    """To one digit, so that a last bit seldom changes the choice."""
    exponent = math.floor(math.log10(rtol) + 1e-9)
    return float(f"{math.floor(rtol / 10**exponent + 1e-6)}e{exponent}")


def checked_for_gradients(gradients: Callable[[Accuracy], Floats], base: Accuracy) -> Accuracy:
    """`gradients` gives one for each of a few points away from an optimum."""

    def rung(tightening: float) -> Accuracy:
        rtol = max(min(300 * base.rtol, _LOOSEST_SENSITIVITIES) / tightening, TIGHT)
        plain = max(min(base.rtol, rtol / 300), TIGHT)
        return replace(base, rtol=plain, sensitivity_rtols=(rtol, 30 * rtol))

    # Where values need nearly a tight solve, a few points say little of the gradient elsewhere.
    # And an adjoint loses more than forward sensitivities at one tolerance.
    delicate = base.rtol < 30 * TIGHT or base.adjoint
    *rungs, finest = map(rung, (1, 10, 100, 1000)[delicate:])
    finest = replace(finest, floor=0.0)
    reference = gradients(finest)
    if not np.isfinite(reference).all():
        return replace(base, adjoint=False)
    allowed = _GRADIENT_ERROR * np.linalg.norm(reference, axis=1)
    for trial in rungs:
        if (np.linalg.norm(gradients(trial) - reference, axis=1) <= allowed).all():
            return trial
        if trial is rungs[0]:
            # Such a problem is ill-conditioned, and its errors vary widely from point to point.
            allowed /= 30
    return finest


def sizes_from(solve: Callable[[Accuracy], object], rtol: float) -> dict[int, Floats]:
    """The sizes that the states reach in `solve`."""
    following = Accuracy(rtol, follows=True)
    solve(following)
    return following.sizes
