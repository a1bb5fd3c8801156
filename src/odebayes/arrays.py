"""Names for the array types in signatures."""

from typing import Any

from numpy.typing import NDArray

# The dtypes are left open: NumPy's stubs lose them in most arithmetic.
type Floats = NDArray[Any]
type Indices = NDArray[Any]
type Mask = NDArray[Any]
