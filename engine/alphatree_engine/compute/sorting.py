"""A sort for kernels, whose lists are short and which cannot allocate."""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.kernel import subkernel

_SHORT = 128


@subkernel
def argsort(keys: Floats, order: Ints) -> None:
    """Fill `order` with the indices of `keys` from least to greatest, ties in place."""
    size = np.uint64(len(keys))
    if size <= _SHORT:
        # Counting the keys that come first takes more comparisons, but several at a time and with no branch.
        for i in range(size):
            place = 0
            for j in range(size):
                place += (keys[j] < keys[i]) | ((keys[j] == keys[i]) & (j < i))
            order[place] = i
    else:
        _shell_sort(keys, order)


@subkernel
def _shell_sort(keys: Floats, order: Ints) -> None:
    for i in range(len(keys)):
        order[i] = i
    gap = len(keys)
    while gap > 1:
        gap = gap * 4 // 9 | 1
        for i in range(gap, len(keys)):
            index, at = order[i], i
            while at >= gap:
                before = order[at - gap]
                if keys[before] < keys[index] or (keys[before] == keys[index] and before < index):
                    break
                order[at] = before
                at -= gap
            order[at] = index
