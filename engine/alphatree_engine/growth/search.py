"""Choosing a node's split among its features."""

from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Ints, Mask, Records
from alphatree_engine.compute.entries import Entries, column_of, differ, end_of_run, is_constant
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.growth.categories import Levels, best_grouping
from alphatree_engine.growth.recipe import GUARDED_TIE, Recipe
from alphatree_engine.growth.thresholds import UNDECIDED, Candidate, Tallies, Window, best_threshold, no_split
from alphatree_engine.objectives.sample import TIE, WEIGHT, Bounds, Sample

NO_FEATURE = -1
ANY_FEATURE, EVERY_FEATURE = -1, -2
_ANY_CUT = 2**62
Range = tuple[float, float]

FOUND = np.dtype([("gain", "<f8"), ("n_branches", "<i8"), ("cut", "<i8"), ("ratio", "<f8")], align=True)


class Features(NamedTuple):
    """What the search must know of each feature."""

    categorical: Mask
    is_date: Mask
    averaged: Mask
    """Whether its gain counts toward the average that C4.5's guards hold a split to."""
    directions: Ints
    """1 or -1 where values must rise or fall with it, and otherwise 0."""


class Focus(NamedTuple):
    """What a node may split on. EVERY_FEATURE is any, but also leaves each feature's best in `Search.found`."""

    feature: int = ANY_FEATURE
    first: int = 0
    last: int = _ANY_CUT
    seed: int = 0
    """If not 0, half of the features are drawn by lot, each with one cut (Geurts et al. 2006)."""


class Search(NamedTuple):
    """Scratch space. `found` has the best split of each feature, where that is asked for."""

    tallies: Tallies
    levels: Levels
    found: Records


@inline
def best_split(
    recipe: Recipe, features: Features, sample: Sample, entries: Entries, focus: Focus, bounds: Range, search: Search
) -> tuple[int, Candidate]:
    """The chosen feature and its split. If that is a category, `search.levels` holds the branch of each level."""
    tallies, levels, found = search
    floor = sample.tolerance if recipe.needs_gain else -1 - sample.perfect
    if recipe.least_saving and focus.feature == ANY_FEATURE:
        floor = recipe.least_saving / sample.unit
    lists_all = recipe.by_ratio or focus.feature == EVERY_FEATURE
    bar, chosen, best = floor, NO_FEATURE, no_split()
    for feature in range(len(found) if lists_all or floor < sample.perfect else 0):
        column, each = column_of(entries, len(sample.rows), feature), found[feature]
        if lists_all:
            each["n_branches"] = 0
        if is_constant(column) or 0 <= focus.feature != feature:
            continue
        first, last = _drawn(focus.seed, sample, column, feature) if focus.seed else (focus.first, focus.last)
        if first > last:
            continue
        if features.categorical[feature]:
            candidate = best_grouping(recipe, sample, column, bar, tallies, levels)
        else:
            window = Window(column, first, last, Bounds(*bounds, features.directions[feature]))
            candidate = best_threshold(recipe, sample, window, bar, tallies)
        if not candidate.n_branches:
            continue
        if lists_all:
            each["gain"], each["n_branches"], each["cut"] = candidate.gain, candidate.n_branches, candidate.cut
            each["ratio"] = candidate.gain / candidate.split_info if recipe.by_ratio and candidate.gain > floor else 0.0
            if chosen == NO_FEATURE or candidate.gain > best.gain + sample.tolerance:
                chosen, best = feature, candidate
        else:
            # A later feature must do better by more than rounding, so ties go to the earlier one.
            bar, chosen, best = candidate.gain + sample.tolerance, feature, candidate
            if bar >= sample.perfect:
                break

    score = best.gain * sample.unit / sample.total[WEIGHT]
    if recipe.by_ratio:
        chosen = _highest_ratio(recipe, features, found, sample.total[WEIGHT])
        best = Candidate(found[chosen]["gain"], found[chosen]["n_branches"], found[chosen]["cut"], UNDECIDED, 0.0)
        score = found[chosen]["ratio"]
    if chosen == NO_FEATURE or (recipe.min_gain > 0 and score < recipe.min_gain * (1 - TIE)):
        return NO_FEATURE, best
    if features.categorical[chosen]:
        best = best_grouping(recipe, sample, column_of(entries, len(sample.rows), chosen), floor, tallies, levels)
    return chosen, best


@subkernel
def _drawn(seed: int, sample: Sample, column: Entries, feature: int) -> tuple[int, int]:
    """The one cut that is drawn, as a first and a last, or none. The lot depends on the node, not on its thread."""
    lot = np.uint64(seed)
    for part in (sample.rows[0]["source"], len(column), feature):
        lot = (lot ^ np.uint64(part)) * np.uint64(0x9E3779B97F4A7C15)
        lot ^= lot >> np.uint64(29)
    if lot >> np.uint64(63):
        return 1, 0
    cut = end_of_run(column, int(np.int64(lot) >> 16) % (len(column) - 1))
    while cut == len(column) or not differ(column[cut - 1], column[cut]):
        cut -= 1
    return cut, cut


@subkernel
def _highest_ratio(recipe: Recipe, features: Features, found: Records, weight: float) -> int:
    """Under the guards only features of about average gain or more compete, since a lopsided split has a high ratio."""
    least_gain = 0.0
    if recipe.guards:
        gains, n_gains = 0.0, 0
        for feature in range(len(found)):
            if found[feature]["n_branches"] and features.averaged[feature]:
                gains += found[feature]["gain"]
                n_gains += 1
        if n_gains == 0:
            return NO_FEATURE
        least_gain = gains / n_gains - 0.001 * weight
    tie = GUARDED_TIE if recipe.guards else TIE
    chosen, highest = NO_FEATURE, 0.0
    for feature in range(len(found)):
        each = found[feature]
        if each["n_branches"] and each["gain"] >= least_gain and each["ratio"] > highest + tie:
            chosen, highest = feature, each["ratio"]
    return chosen
