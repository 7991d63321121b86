"""The best split of one category.

The levels that a node holds are tallied first; the searches then see only those tallies. Under `learn`, the
missing rows are one more level, the last.
"""

from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.entries import HALF, Entries, end_of_run, is_missing, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.compute.sorting import argsort
from alphatree_engine.growth.recipe import FRACTIONAL, LEARN, MULTIWAY, ONE_VS_REST, SLACK, Recipe
from alphatree_engine.growth.thresholds import UNDECIDED, Candidate, Tallies, Window, admissible, no_split
from alphatree_engine.objectives import add, key_levels, purity, scan
from alphatree_engine.objectives.sample import (
    COUNT,
    NO_CUT,
    SUMS,
    WEIGHT,
    Bounds,
    Cuts,
    Sample,
    clear,
    combine,
    xlogx,
)

EXHAUSTIVE_LEVELS = 12
"""With more than two classes, every subset is tried up to this many levels."""

ORDERINGS = 8
"""Beyond that, the levels are ordered by their share of each of this many classes, the heaviest."""


class Levels(NamedTuple):
    """Scratch space with a place for each level. A search leaves its answer in `branches`."""

    tallies: Floats
    branches: Ints
    keys: Floats
    order: Ints
    classes: Ints
    starts: Ints
    entries: Entries
    """For a ranked objective: the column, with its levels in another order. This has a place for each row."""


@subkernel
def best_grouping(
    recipe: Recipe, sample: Sample, column: Entries, bar: float, tallies: Tallies, levels: Levels
) -> Candidate:
    """The best grouping of the levels, if it gains more than `bar`."""
    size = len(sample.total)
    n_levels, start = 0, 0
    while start < len(column):
        end = end_of_run(column, start)
        clear(levels.tallies[n_levels, :size])
        add(sample.code, sample, column[start:end], levels.tallies[n_levels, :size])
        levels.starts[n_levels], levels.starts[n_levels + 1] = start, end
        n_levels, start = n_levels + 1, end
    has_missing = is_missing(column[-1])
    learns = has_missing and recipe.missing == LEARN
    n_levels -= has_missing and not learns
    if n_levels < 2:
        return no_split()
    total = tallies.known[:size]
    clear(total)
    for level in range(n_levels):
        combine(total, total, 1.0, levels.tallies[level])
    if recipe.categories == MULTIWAY:
        return _branch_per_level(recipe, sample, levels, n_levels, total, bar)

    whole, scored = purity(sample.code, sample, total), column[: levels.starts[n_levels]]
    split = Halves(tallies.left[:size], tallies.right[:size], total, whole, recipe.min_leaf - SLACK, scored)
    # Ordering is exact for two classes, but a leaf minimum can rule out all of its cuts and leave another subset.
    two_classes = recipe.n_classes <= 2 or (size <= SUMS + 2 and recipe.min_leaf <= 1 and recipe.missing != FRACTIONAL)
    if recipe.categories == ONE_VS_REST:
        gain = _one_against_rest(recipe, sample, levels, n_levels, learns, split, bar)
    elif recipe.ranked:
        key_levels(sample.code, sample, scored, levels.keys[:n_levels])
        gain, cut = _scan_by_keys(sample, levels, n_levels, split, bar)
        for place in range(n_levels):
            level = levels.order[place]
            levels.branches[level], cut = cut <= 0, cut - (levels.starts[level + 1] - levels.starts[level])
    elif two_classes or n_levels > EXHAUSTIVE_LEVELS:
        gain = _cuts_of_orderings(sample, levels, n_levels, split, bar)
    else:
        gain = _every_subset(sample, levels, n_levels, split, bar)
    if gain <= bar:
        return no_split()
    if recipe.categories != ONE_VS_REST and levels.branches[0]:
        for level in range(n_levels):
            levels.branches[level] ^= 1
    missing = int(np.int64(levels.branches[n_levels - 1])) if learns else UNDECIDED  # Numba keeps an int() narrow.
    return Candidate(gain, 2, NO_CUT, missing, 0.0)


class Halves(NamedTuple):
    """A binary split under trial."""

    left: Floats
    right: Floats
    total: Floats
    whole: float
    least: float
    column: Entries
    """The entries that `total` tallies."""


@inline
def _gain(sample: Sample, split: Halves) -> float:
    combine(split.right, split.total, -1.0, split.left)
    if min(split.left[COUNT], split.right[COUNT]) < split.least:
        return -np.inf
    return float(purity(sample.code, sample, split.left) + purity(sample.code, sample, split.right) - split.whole)


@subkernel
def _scan_by_keys(sample: Sample, levels: Levels, n_levels: int, split: Halves, bar: float) -> tuple[float, int]:
    """Where no tally tells a gain: scan the rows as if each had its level's key for a value."""
    argsort(levels.keys[:n_levels], levels.order)
    lined_up, rank, at = levels.entries[: len(split.column)], np.uint64(0), 0
    for place in range(n_levels):
        level = levels.order[place]
        if place and levels.keys[level] != levels.keys[levels.order[place - 1]]:
            rank = np.uint64(place) << HALF
        for entry in split.column[levels.starts[level] : levels.starts[level + 1]]:
            lined_up[at], at = rank | row_of(entry), at + 1
    free, least = Bounds(-np.inf, np.inf, 0), split.least + SLACK
    first, last = admissible(sample, Window(lined_up, 0, at, free), least, least)
    if first > last:
        return bar, NO_CUT
    cuts = Cuts(lined_up, first, last, split.left, split.total, 0, free)
    found: tuple[float, int] = scan(sample.code, sample, cuts, bar)
    return found


@subkernel
def _branch_per_level(
    recipe: Recipe, sample: Sample, levels: Levels, n_levels: int, total: Floats, bar: float
) -> Candidate:
    gain = -purity(sample.code, sample, total)
    weight = sample.total[WEIGHT]
    split_info = xlogx(sample, weight) - xlogx(sample, weight - total[WEIGHT])
    n_large = 0
    for level in range(n_levels):
        tally = levels.tallies[level, : len(total)]
        gain += purity(sample.code, sample, tally)
        split_info -= xlogx(sample, tally[WEIGHT])
        n_large += tally[COUNT] >= recipe.min_leaf - SLACK
        levels.branches[level] = level
    # Under the guards, a category that gains nothing still counts toward the average gain.
    counts = n_large >= 2 and (recipe.guards or gain > bar)
    return Candidate(gain, n_levels if counts else 0, NO_CUT, UNDECIDED, split_info)


@subkernel
def _one_against_rest(
    recipe: Recipe, sample: Sample, levels: Levels, n_levels: int, learns: bool, split: Halves, bar: float
) -> float:
    best, missing = bar, n_levels - 1
    chosen, with_missing = 0, 0
    for level in range(n_levels):
        for joined in range(2 if learns and level != missing else 1):
            if recipe.ranked:
                for other in range(n_levels):
                    levels.keys[other] = other != level and not (joined and other == missing)
                gain = _scan_by_keys(sample, levels, n_levels, split, bar)[0]
            else:
                combine(split.left, levels.tallies[level], float(joined), levels.tallies[missing])
                gain = _gain(sample, split)
            if gain > bar:
                best, bar, chosen, with_missing = gain, gain + sample.tolerance, level, joined
    for level in range(n_levels):
        in_first = level == chosen or (with_missing and level == missing)
        levels.branches[level] = in_first if learns and chosen == missing else not in_first
    return best


@inline
def _every_subset(sample: Sample, levels: Levels, n_levels: int, split: Halves, bar: float) -> float:
    """In Gray code order, each subset differs from the one before by a single level."""
    best, subset, chosen = bar, 0, 0
    clear(split.left)
    for step in range(1, 1 << (n_levels - 1)):
        level = 0
        while not step >> level & 1:
            level += 1
        subset ^= 1 << level
        combine(split.left, split.left, 1.0 if subset >> level & 1 else -1.0, levels.tallies[level])
        gain = _gain(sample, split)
        if gain > bar:
            best, bar, chosen = gain, gain + sample.tolerance, subset
    for level in range(n_levels):
        levels.branches[level] = chosen >> level & 1
    return best


@inline
def _cuts_of_orderings(sample: Sample, levels: Levels, n_levels: int, split: Halves, bar: float) -> float:
    """Order the levels by the mean of a slot and try each cut (Breiman et al. 1984, theorem 4.5)."""
    n_slots = len(split.total) - SUMS
    argsort(split.total[SUMS:], levels.classes)
    n_orderings = 1 if n_slots <= 2 else min(n_slots, ORDERINGS)
    # Means are rounded so that levels with equal means keep their order whatever the scale of the target.
    scale = 2.0**36 / np.sqrt(max(sample.perfect / sample.total[WEIGHT], 1e-300))
    best = bar
    for slot in levels.classes[n_slots - n_orderings : n_slots]:
        for level in range(n_levels):
            levels.keys[level] = np.rint(scale * (levels.tallies[level, SUMS + slot] / levels.tallies[level, WEIGHT]))
        argsort(levels.keys[:n_levels], levels.order)
        clear(split.left)
        chosen = NO_CUT
        for cut in range(1, n_levels):
            combine(split.left, split.left, 1.0, levels.tallies[levels.order[cut - 1]])
            gain = _gain(sample, split)
            if gain > bar:
                best, bar, chosen = gain, gain + sample.tolerance, cut
        if chosen != NO_CUT:
            for place in range(n_levels):
                levels.branches[levels.order[place]] = place >= chosen
    return best
