"""Names for the array types in signatures, and constants that differ from point to point."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The dtypes are left open: NumPy's stubs lose them in most arithmetic.
type Floats = NDArray[Any]
type Indices = NDArray[Any]
type Mask = NDArray[Any]


def stacked[T](parts: Sequence[T], owners: Indices, *names: str) -> T:
    """A copy of the first part, whose arrays `names` gain a first axis: that of each owner.

    The new axis is the innermost in memory, as it is in a batch of formulas' values.
    """
    twin = copy(parts[0])
    for name in names:
        values = np.array([getattr(part, name) for part in parts])
        setattr(twin, name, values.T.take(owners, axis=-1).T)
    return twin
