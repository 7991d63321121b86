"""How the training rows are spread over each feature's values, which drift is later measured against."""

import math

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Ints, Records
from alphatree_engine.compute.entries import HALF, Entries, count_known, differ, row_of
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.tree.routing import Matrix, cell
from alphatree_engine.tree.structure import BIN

_PARTS = 10


def profile_of(data: Data, order: Entries) -> Records:
    """A bin for each level, or for each tenth of a number. A value that fills a tenth has a bin to itself."""
    bins = np.empty(sum(data.n_levels) + (2 * _PARTS + 3) * len(order), BIN)
    bins.resize(_fill_bins(order, Matrix.of(data.values), np.array(data.n_levels, np.int64), bins), refcheck=False)
    return bins


@kernel
def _fill_bins(order: Entries, cells: Matrix, n_levels: Ints, bins: Records) -> int:
    size = 0
    for feature in range(len(order)):
        known, done = order[feature, : count_known(order[feature])], 0
        if n_levels[feature] >= 0:
            for code in range(UNSEEN, n_levels[feature]):
                has_rows = done < len(known) and cell(cells, int(row_of(known[done])), feature) == code
                end = _end_of_run(known, done) if has_rows else done
                size, done = _add(bins, size, feature, float(code), end - done), end
        else:
            for part in range(1, _PARTS + 1):
                last = (part * len(known) + _PARTS - 1) // _PARTS - 1
                if last >= done:
                    start, end = int(np.int64(known[last] >> HALF)), _end_of_run(known, last)
                    value = cell(cells, int(row_of(known[last])), feature)
                    is_common = _PARTS * (end - start) >= len(known)
                    if is_common and (start > done or not done):
                        size, done = _add(bins, size, feature, np.nextafter(value, -math.inf), start - done), start
                    if is_common or end < len(known):
                        size, done = _add(bins, size, feature, value, end - done), end
            size = _add(bins, size, feature, math.inf, len(known) - done)
        size = _add(bins, size, feature, math.nan, order.shape[1] - len(known))
    return size


@inline
def _end_of_run(known: Entries, at: int) -> int:
    low, high = at + 1, len(known)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if differ(known[at], known[middle]) else (middle + 1, high)
    return low


@inline
def _add(bins: Records, size: int, feature: int, up_to: float, n_rows: int) -> int:
    bins[size]["feature"], bins[size]["up_to"], bins[size]["n_rows"] = feature, up_to, n_rows
    return size + 1
