"""The best threshold on one number or date."""

import math
from typing import NamedTuple

import numpy as np

from alphatree_engine.columns.data import DAY, SECOND
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.growth.criteria import (
    COUNT,
    SUMS,
    WEIGHT,
    Sample,
    clear,
    combine,
    count_of,
    purity,
    weight_of,
    xlogx,
)
from alphatree_engine.growth.order import Entries, differ, is_missing, row_of
from alphatree_engine.growth.recipe import LEARN, SLACK, Recipe

NO_CUT = 0
"""A *cut* is the number of a column's entries that go left."""

UNDECIDED = -1
"""In place of the branch of missing values, where the search did not choose one."""

_STRIDE = np.uint64(16)
_LONG_SCAN = np.uint64(128)


class Candidate(NamedTuple):
    """The best split of one feature. `split_info` is worked out for gain ratio only."""

    gain: float
    cut: int
    missing: int
    split_info: float


@inline
def count_known(column: Entries) -> int:
    size = len(column)
    while size and is_missing(column[size - 1]):
        size -= 1
    return size


@inline
def add_entries(sample: Sample, entries: Entries, tally: Floats) -> None:
    """Add some rows to a tally."""
    count, weight, amount = 0.0, 0.0, 0.0
    for entry in entries:
        row = row_of(entry)
        count += count_of(sample, row)
        weight += weight_of(sample, row)
        if len(tally) == SUMS + 1:
            amount += sample.amounts[row]
        else:
            tally[SUMS + sample.slots[row]] += weight_of(sample, row)
    tally[COUNT] += count
    tally[WEIGHT] += weight
    tally[SUMS] += amount


@inline
def best_threshold(recipe: Recipe, sample: Sample, column: Entries, bar: float, tallies: Floats) -> Candidate:
    """The lowest of the cuts that gain most, if they gain more than `bar`."""
    if sample.weighted or recipe.by_ratio or is_missing(column[-1]):
        return _best_of_any(recipe, sample, column, bar, tallies)
    # Whole rows, none missing: small nodes are many, so the usual case goes straight to the scan.
    left, least = tallies[0, : len(sample.total)], int(recipe.min_leaf)
    gain, cut = _scan(sample, column, least, len(column) - least, False, left, sample.total, tallies[1], bar)
    return Candidate(gain, cut, UNDECIDED, 0.0)


@subkernel
def _best_of_any(recipe: Recipe, sample: Sample, column: Entries, bar: float, tallies: Floats) -> Candidate:
    size = len(sample.total)
    left, terms, missing, known = tallies[0, :size], tallies[1], tallies[2, :size], tallies[3, :size]
    n_known = count_known(column)
    clear(missing)
    add_entries(sample, column[n_known:], missing)
    combine(known, sample.total, -1.0, missing)
    learns = recipe.missing == LEARN and n_known < len(column)
    total = sample.total if learns else known
    least = recipe.min_leaf
    if recipe.guards:
        least = max(least, min(25.0, 0.1 * known[COUNT] / recipe.n_classes))

    # Missing rows stand last, so one scan tries them on the right of each cut, and against all known rows.
    scanned = column if learns else column[:n_known]
    first, last = _admissible(sample, scanned, least, least)
    gain, cut = _scan(sample, scanned, first, min(last, n_known), False, left, total, terms, bar)
    if learns:
        first, last = _admissible(sample, column[:n_known], least - missing[COUNT], least)
        combine(left, missing, 0.0, missing)
        left_bar = bar if cut == NO_CUT else max(bar, gain - sample.tolerance)
        left_gain, left_cut = _scan(sample, column, first, last, True, left, total, terms, left_bar)
        if left_cut != NO_CUT and (cut == NO_CUT or left_cut < cut or left_gain > gain + sample.tolerance):
            return Candidate(left_gain, left_cut, 0, 0.0)
        return Candidate(gain, cut, 1, 0.0)
    if cut == NO_CUT or not recipe.by_ratio:
        return Candidate(gain, cut, UNDECIDED, 0.0)

    if recipe.guards:
        # Choosing one of many cuts has a description length, which the gain must pay (Quinlan 1996).
        n_cuts = 0
        for i in range(first, last + 1):
            n_cuts += differ(column[i - 1], column[i])
        gain -= np.log2(n_cuts) * sample.total[WEIGHT] / sample.total[COUNT]
        if gain <= bar:
            return Candidate(gain, NO_CUT, UNDECIDED, 0.0)
    below = 0.0
    for entry in column[:cut]:
        below += weight_of(sample, row_of(entry))
    parts = xlogx(sample, below) + xlogx(sample, known[WEIGHT] - below) + xlogx(sample, missing[WEIGHT])
    return Candidate(gain, cut, UNDECIDED, xlogx(sample, sample.total[WEIGHT]) - parts)


@inline
def _admissible(sample: Sample, column: Entries, least_left: float, least_right: float) -> tuple[int, int]:
    """The first and last cuts that leave enough rows on each side."""
    first, count = 0, 0.0
    while first < len(column) and (first == 0 or count < least_left - SLACK):
        count += count_of(sample, row_of(column[first]))
        first += 1
    last, count = len(column), 0.0
    while last > 0 and count < least_right - SLACK:
        last -= 1
        count += count_of(sample, row_of(column[last]))
    return first, last


@inline
def _scan(
    sample: Sample,
    column: Entries,
    first: int,
    last: int,
    seeded: bool,
    left: Floats,
    total: Floats,
    terms: Floats,
    bar: float,
) -> tuple[float, int]:
    """The best of the cuts from `first` to `last`. If `seeded`, the left side starts with the tally in `left`."""
    if first > last:
        return bar, NO_CUT
    if len(total) == SUMS + 1:
        weight, amount = (left[WEIGHT], left[SUMS]) if seeded else (0.0, 0.0)
        return _scan_variance(sample, column, first, last, weight, amount, total, bar)
    if not seeded:
        clear(left)
    add_entries(sample, column[: first - 1], left)
    if sample.entropy:
        return _scan_entropy(sample, column, first, last, left, total, terms, bar)
    return _scan_gini(sample, column, first, last, left, total, bar)


@inline
def _scan_variance(
    sample: Sample, column: Entries, first: int, last: int, w_left: float, s_left: float, total: Floats, bar: float
) -> tuple[float, int]:
    """gain = (S_left − W_left·mean)² · W / (W_left·W_right), compared with the bar without dividing."""
    w_all = total[WEIGHT]
    per_weight = 1 / w_all
    mean, limit, tiny = total[SUMS] * per_weight, bar * per_weight, w_all * 1e-15
    gain, best = bar, NO_CUT
    for i in range(np.uint64(first - 1)):
        w_left += weight_of(sample, row_of(column[i]))
        s_left += sample.amounts[row_of(column[i])]
    start, stop = np.uint64(first - 1), np.uint64(last)
    while start < stop:
        end = stop
        if stop - start > _LONG_SCAN and not sample.weighted:
            # Within a stride the excess strays only so far from its values at the two ends. If even that
            # cannot reach the bar, the stride's cuts need not be tried one by one.
            end, s_stride = start + _STRIDE, 0.0
            for j in range(_STRIDE):
                s_stride += sample.amounts[row_of(column[start + j])]
            w_end, s_end = w_left + _STRIDE, s_left + s_stride
            most = (abs(s_left - w_left * mean) + abs(s_end - w_end * mean) + _STRIDE * (sample.reach + abs(mean))) / 2
            if most * most < limit * min(w_left * (w_all - w_left), w_end * (w_all - w_end)):
                start, w_left, s_left = end, w_end, s_end
                continue
        for i in range(start, end):
            row = row_of(column[i])
            w_left += weight_of(sample, row)
            s_left += sample.amounts[row]
            excess = s_left - w_left * mean
            balance = w_left * (w_all - w_left)
            beats = excess * excess > limit * balance
            if beats and differ(column[i], column[i + np.uint64(1)]) and w_all - w_left > tiny:
                gain, best = excess * excess * w_all / balance, int(i) + 1
                limit = (gain + sample.tolerance) * per_weight
        start = end
    return gain, best


@subkernel
def _scan_gini(
    sample: Sample, column: Entries, first: int, last: int, left: Floats, total: Floats, bar: float
) -> tuple[float, int]:
    """Each side's purity is Σ sum² / W, and a row that changes sides changes one term of each."""
    w_left, w_all = left[WEIGHT], total[WEIGHT]
    squares_left, squares_right = 0.0, 0.0
    for k in range(SUMS, len(total)):
        squares_left += left[k] ** 2
        squares_right += (total[k] - left[k]) ** 2
    whole = purity(sample, total)
    limit = bar + whole
    gain, best = bar, NO_CUT
    for i in range(np.uint64(first - 1), np.uint64(last)):
        row = row_of(column[i])
        slot, weight = np.uint64(SUMS + sample.slots[row]), weight_of(sample, row)
        squares_left += weight * (2 * left[slot] + weight)
        squares_right -= weight * (2 * (total[slot] - left[slot]) - weight)
        left[slot] += weight
        w_left += weight
        w_right = w_all - w_left
        beats = squares_left * w_right + squares_right * w_left > limit * w_left * w_right
        if beats and w_right > 0 and differ(column[i], column[i + np.uint64(1)]):
            # Purity cannot exceed weight, though rounding may say so of a very light side.
            both = squares_left / w_left + min(squares_right / w_right, w_right)
            if both > limit:
                gain, best, limit = both - whole, int(i) + 1, both + sample.tolerance
    return gain, best


@subkernel
def _scan_entropy(
    sample: Sample, column: Entries, first: int, last: int, left: Floats, total: Floats, terms: Floats, bar: float
) -> tuple[float, int]:
    """Each side's purity is Σ sum·log sum − W·log W; `terms` holds what each class adds to the two together."""
    w_left, w_all = left[WEIGHT], total[WEIGHT]
    all_terms = 0.0
    for k in range(SUMS, len(total)):
        terms[k] = xlogx(sample, left[k]) + xlogx(sample, total[k] - left[k])
        all_terms += terms[k]
    whole = purity(sample, total)
    limit = bar + whole
    gain, best = bar, NO_CUT
    for i in range(np.uint64(first - 1), np.uint64(last)):
        row = row_of(column[i])
        slot, weight = np.uint64(SUMS + sample.slots[row]), weight_of(sample, row)
        left[slot] += weight
        w_left += weight
        term = xlogx(sample, left[slot]) + xlogx(sample, total[slot] - left[slot])
        all_terms += term - terms[slot]
        terms[slot] = term
        both = all_terms - xlogx(sample, w_left) - xlogx(sample, w_all - w_left)
        if both > limit and differ(column[i], column[i + np.uint64(1)]):
            gain, best, limit = both - whole, int(i) + 1, both + sample.tolerance
    return gain, best


@inline
def between(low: float, high: float, is_date: bool) -> float:
    """The midpoint, such that low ≤ it < high. Between whole days or seconds it is a whole one too."""
    middle, size = low / 2 + high / 2, max(abs(low), abs(high))
    if is_date:
        step = DAY if low % DAY == 0 and high % DAY == 0 else SECOND if low % SECOND == 0 and high % SECOND == 0 else 1
        middle -= middle % step
    elif 1e-7 < size < 1e14:
        # To 15 digits, the midpoint of 42.3 and 42.4 is 42.35, not 42.349999999999994.
        scale = 10.0 ** (14 - math.floor(math.log10(size)))
        tidy = np.rint(middle * scale) / scale + 0.0
        middle = tidy if low < tidy < high else middle
    return middle if low <= middle < high else low
