"""The best threshold on one number or date."""

import math
from typing import NamedTuple

import numpy as np

from alphatree_engine.columns.data import DAY, SECOND
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.compute.entries import Entries, count_known, differ, is_missing, row_of
from alphatree_engine.compute.kernel import inline
from alphatree_engine.growth.recipe import LEARN, SLACK, Recipe
from alphatree_engine.objectives import add, scan
from alphatree_engine.objectives.sample import (
    COUNT,
    NO_CUT,
    WEIGHT,
    Bounds,
    Cuts,
    Sample,
    clear,
    combine,
    count_of,
    weight_of,
    xlogx,
)

UNDECIDED = -1
"""In place of the branch of missing values, where the search did not choose one."""


class Candidate(NamedTuple):
    """The best split of one feature. It has no branches if none gains enough."""

    gain: float
    n_branches: int
    cut: int
    """Of a number or a date."""
    missing: int
    split_info: float
    """Worked out for gain ratio only."""


class Window(NamedTuple):
    """A column, and the first and last of its cuts that may be tried."""

    column: Entries
    first: int
    last: int
    bounds: Bounds


class Tallies(NamedTuple):
    """Scratch space for the parts of a node."""

    left: Floats
    right: Floats
    known: Floats
    missing: Floats


@inline
def no_split() -> Candidate:
    return Candidate(0.0, 0, NO_CUT, UNDECIDED, 0.0)


@inline
def _at_cut(gain: float, cut: int, missing: int, split_info: float) -> Candidate:
    return Candidate(gain, 0 if cut == NO_CUT else 2, cut, missing, split_info)


@inline
def best_threshold(recipe: Recipe, sample: Sample, window: Window, bar: float, tallies: Tallies) -> Candidate:
    """The lowest of the cuts that gain most, if they gain more than `bar`."""
    column = window.column
    if sample.partial or recipe.by_ratio or is_missing(column[-1]):
        return _best_of_any(recipe, sample, window, bar, tallies)
    # Whole rows, none missing: small nodes are many, so the usual case goes straight to the scan.
    left, least = tallies.left[: len(sample.total)], int(recipe.min_leaf)
    clear(left)
    first, last = max(least, window.first), min(len(column) - least, window.last)
    gain, cut = _best_cut(sample, Cuts(column, first, last, left, sample.total, 0, window.bounds), bar)
    return _at_cut(gain, cut, UNDECIDED, 0.0)


@inline
def _best_of_any(recipe: Recipe, sample: Sample, window: Window, bar: float, tallies: Tallies) -> Candidate:
    size, (column, _, _, bounds) = len(sample.total), window
    left, known, missing = tallies.left[:size], tallies.known[:size], tallies.missing[:size]
    n_known = count_known(column)
    clear(left)
    clear(missing)
    add(sample.code, sample, column[n_known:], missing)
    combine(known, sample.total, -1.0, missing)
    learns = recipe.missing == LEARN and n_known < len(column)
    total = sample.total if learns else known
    least = recipe.min_leaf
    if recipe.guards:
        least = max(least, min(25.0, 0.1 * known[COUNT] / recipe.n_classes))

    # Missing rows stand last, so one scan tries them on the right of each cut, and against all known rows.
    scanned = column if learns else column[:n_known]
    first, last = admissible(sample, Window(scanned, window.first, window.last, bounds), least, least)
    gain, cut = _best_cut(sample, Cuts(scanned, first, min(last, n_known), left, total, 0, bounds), bar)
    if learns:
        first, last = admissible(
            sample, Window(column[:n_known], window.first, window.last, bounds), least - missing[COUNT], least
        )
        combine(left, missing, 0.0, missing)
        left_bar = bar if cut == NO_CUT else max(bar, gain - sample.tolerance)
        cuts = Cuts(column, first, last, left, total, len(column) - n_known, bounds)
        left_gain, left_cut = _best_cut(sample, cuts, left_bar)
        if left_cut != NO_CUT and (cut == NO_CUT or left_cut < cut or left_gain > gain + sample.tolerance):
            return _at_cut(left_gain, left_cut, 0, 0.0)
        return _at_cut(gain, cut, 1, 0.0)
    if cut == NO_CUT or not recipe.by_ratio:
        return _at_cut(gain, cut, UNDECIDED, 0.0)

    if recipe.guards:
        # Choosing one of many cuts has a description length, which the gain must pay (Quinlan 1996).
        n_cuts = 0
        for i in range(first, last + 1):
            n_cuts += differ(column[i - 1], column[i])
        gain -= np.log2(n_cuts) * sample.total[WEIGHT] / sample.total[COUNT]
        if gain <= bar:
            return no_split()
    below = 0.0
    for entry in column[:cut]:
        below += weight_of(sample, row_of(entry))
    parts = xlogx(sample, below) + xlogx(sample, known[WEIGHT] - below) + xlogx(sample, missing[WEIGHT])
    return _at_cut(gain, cut, UNDECIDED, xlogx(sample, sample.total[WEIGHT]) - parts)


@inline
def admissible(sample: Sample, window: Window, least_left: float, least_right: float) -> tuple[int, int]:
    """The first and last cuts that leave enough rows on each side."""
    column, first, count = window.column, 0, 0.0
    while first < len(column) and (first == 0 or count < least_left - SLACK):
        count += count_of(sample, row_of(column[first]))
        first += 1
    last, count = len(column), 0.0
    while last > 0 and count < least_right - SLACK:
        last -= 1
        count += count_of(sample, row_of(column[last]))
    return max(first, window.first), min(last, window.last)


@inline
def _best_cut(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """Here `cuts.left` holds only the rows that go left without being in the column's order."""
    if cuts.first > cuts.last:
        return bar, NO_CUT
    if cuts.first > 1:
        add(sample.code, sample, cuts.column[: cuts.first - 1], cuts.left)
    found: tuple[float, int] = scan(sample.code, sample, cuts, bar)
    return found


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
