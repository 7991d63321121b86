"""Names for the kinds of array, and their extremes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Records = NDArray[Any]


def extremes(values: Records) -> tuple[Any, Any]:
    """The least and the greatest of some values, or NaN if any is. NumPy's reductions take far longer to start."""
    return values.item(values.argmin()), values.item(values.argmax())
