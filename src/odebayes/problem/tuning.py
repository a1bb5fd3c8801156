"""Finds the loosest solver tolerance that gives the likelihood of a tight solve."""

from collections.abc import Callable

import numpy as np

from odebayes.arrays import Floats
from odebayes.model.integrator import Accuracy

TIGHT = 1e-11
_LADDER = (1e-6, 3e-7, 1e-7, 3e-8, 1e-8, 1e-9, 1e-10)
# A third of what is promised, since the error varies from point to point.
_ABSOLUTE_ERROR, _RELATIVE_ERROR = 3e-4, 3e-7
# For a point at which nothing can be checked.
_UNCHECKED = 1e-8


def checked_accuracy(terms: Callable[[Accuracy], Floats]) -> Accuracy:
    """`terms` gives each measurement's log likelihood at the point to be checked."""
    sizes = sizes_from(terms, _LADDER[0])
    for tight in (TIGHT, 1e-9):
        reference = terms(Accuracy(tight, sizes=sizes))
        if np.isfinite(reference).all():
            break
    else:
        return Accuracy(_UNCHECKED, sizes=sizes)
    allowed = max(_ABSOLUTE_ERROR, _RELATIVE_ERROR * abs(reference.sum()))
    for rtol in (rtol for rtol in _LADDER if rtol > tight):
        errors = terms(Accuracy(rtol, sizes=sizes)) - reference
        # The norm keeps errors that cancel at this one point from passing.
        if max(abs(errors.sum()), np.linalg.norm(errors)) <= allowed:
            return Accuracy(rtol, sizes=sizes)
    return Accuracy(tight, sizes=sizes)


def sizes_from(solve: Callable[[Accuracy], object], rtol: float) -> dict[int, Floats]:
    """The sizes that the states reach in `solve`."""
    following = Accuracy(rtol, follows=True)
    solve(following)
    return following.sizes
