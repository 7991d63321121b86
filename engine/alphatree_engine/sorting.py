"""A sort for kernels, whose lists are short and which cannot allocate."""

from alphatree_engine.data import Floats, Ints
from alphatree_engine.kernel import subkernel


@subkernel
def argsort(keys: Floats, order: Ints) -> None:
    """Fill `order` with the indices of `keys` from least to greatest, ties in place (Shell's method)."""
    for i in range(len(keys)):
        order[i] = i
    gap = 1
    while gap * 8 < len(keys):
        gap = gap * 9 // 4 + 2
    while gap:
        for i in range(gap, len(keys)):
            index, at = order[i], i
            while at >= gap:
                before = order[at - gap]
                if keys[before] < keys[index] or (keys[before] == keys[index] and before < index):
                    break
                order[at] = before
                at -= gap
            order[at] = index
        gap = max(1, gap * 4 // 9) if gap > 1 else 0
