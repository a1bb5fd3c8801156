"""Finds the loosest solver tolerances that give the likelihood or gradient of a tight solve."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.integrator import Accuracy

TIGHT = 1e-11
_LADDER = (1e-6, 3e-7, 1e-7, 2e-8, 5e-9, 1e-9, 1e-10)
# A third of what is promised, and two thirds at further points, since the error varies.
_ABSOLUTE_ERROR, _RELATIVE_ERROR = 3e-4, 3e-7
# For a point at which nothing can be checked.
_UNCHECKED = 1e-8
# For gradients: factors on the likelihood's tolerance, for the plain and the sensitivity solve.
_GRADIENT_LADDER = ((0.1, 30), (0.1, 3), (0.03, 0.3), (0.01, 0.03))
_GRADIENT_ERROR, _LOOSEST_SENSITIVITIES = 3e-4, 1e-5


def checked_accuracy(terms: Callable[[Floats, Accuracy], Floats], points: Floats) -> Accuracy:
    """`terms` gives each measurement's log likelihood at a point. The first sets the sizes."""
    sizes = sizes_from(partial(terms, points[0]), _LADDER[0])
    rtol = _LADDER[0]
    for number, x in enumerate(points):
        found = _loosest(partial(terms, x), Accuracy(rtol, sizes=sizes), first=not number)
        rtol = found or (rtol if number else _UNCHECKED)
    return Accuracy(rtol, sizes=sizes)


def _loosest(terms: Callable[[Accuracy], Floats], at_most: Accuracy, first: bool) -> float | None:
    """None if no tight solve succeeds."""
    for tight in (TIGHT, 1e-9):
        reference = terms(replace(at_most, rtol=tight))
        if np.isfinite(reference).all():
            break
    else:
        return None
    allowed = (1 if first else 2) * max(_ABSOLUTE_ERROR, _RELATIVE_ERROR * abs(reference.sum()))
    for rtol in (rtol for rtol in _LADDER if tight < rtol <= at_most.rtol):
        errors = terms(replace(at_most, rtol=rtol)) - reference
        # The norm keeps errors that cancel at an optimum from passing.
        if max(abs(errors.sum()), first * np.linalg.norm(errors)) <= allowed:
            return rtol
    return min(tight, at_most.rtol)


def checked_for_gradients(gradients: Callable[[Accuracy], Floats], base: Accuracy) -> Accuracy:
    """`gradients` gives one for each of a few points away from an optimum."""

    def rung(plain: float, sensitive: float) -> Accuracy:
        rtol = float(np.clip(sensitive * base.rtol, TIGHT, _LOOSEST_SENSITIVITIES))
        return replace(
            base, rtol=max(plain * base.rtol, TIGHT), sensitivity_rtols=(rtol, 30 * rtol)
        )

    *rungs, finest = (rung(*factors) for factors in _GRADIENT_LADDER)
    reference = gradients(finest)
    if not np.isfinite(reference).all():
        return base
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
