"""A sorted column, held as entries in the order of its values, missing ones last. An entry is one uint64:

| rank, 32 bits: equal for equal values | row, 32 bits: its place among the node's rows |
"""

import numpy as np
from numpy.typing import NDArray

from alphatree_engine.compute.kernel import inline, view

Entries = NDArray[np.uint64]

HALF = np.uint64(32)
RANK = np.uint64(0xFFFF_FFFF_0000_0000)
"""The bits of the rank. All are set in the entry of a missing value."""


@inline
def row_of(entry: np.uint64) -> np.uint32:
    return np.uint32(entry)


@inline
def is_missing(entry: np.uint64) -> bool:
    return bool(entry >= RANK)


@inline
def differ(entry: np.uint64, other: np.uint64) -> bool:
    return bool((entry ^ other) >> HALF)


@inline
def is_constant(column: Entries) -> bool:
    """A constant column stays so in every node below, where only its first and last entries are kept up."""
    return not differ(column[0], column[-1])


@inline
def count_known(column: Entries) -> int:
    size = len(column)
    while size and is_missing(column[size - 1]):
        size -= 1
    return size


@inline
def end_of_run(column: Entries, start: int) -> int:
    """Where the entries equal to the one at `start` end."""
    end = start + 1
    while end < len(column) and not differ(column[start], column[end]):
        end += 1
    return end


@view
def column_of(entries: Entries, n_rows: int, feature: int) -> Entries:
    return entries[feature * n_rows : (feature + 1) * n_rows]
