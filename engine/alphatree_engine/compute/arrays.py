"""Names for the kinds of array, and two jobs that NumPy does slowly by their usual names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Records = NDArray[Any]


def as_bytes(records: Records) -> Records:
    """A view in which to copy adjacent records. NumPy otherwise copies them field by field, ten times as slowly."""
    return records.view(np.uint8)


def copy_of(records: Records) -> Records:
    return as_bytes(records).copy().view(records.dtype)


def extremes(values: Records) -> tuple[Any, Any]:
    """The least and the greatest of some values, or NaN if any is. NumPy's reductions take far longer to start."""
    return values.item(values.argmin()), values.item(values.argmax())
