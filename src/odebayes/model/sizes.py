"""The sizes of states, from which their absolute tolerances follow."""

import numpy as np

from odebayes.arrays import Floats


def power_of_two(sizes: Floats) -> Floats:
    """Scaling by these is exact, so an event still falls exactly on its measurement time."""
    return np.ldexp(0.5, np.frexp(sizes)[1])


def first_guess(initial: Floats) -> Floats:
    """A state that starts at zero is taken to reach the smallest start value of its course."""
    sizes = np.abs(initial)
    smallest = np.where(sizes > 0, sizes, np.inf).min(axis=1, keepdims=True)
    return power_of_two(np.where(sizes > 0, sizes, np.where(np.isinf(smallest), 1.0, smallest)))
