"""Choosing a node's split among its features."""

from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Mask, Records
from alphatree_engine.compute.kernel import subkernel, view
from alphatree_engine.growth.categories import Levels, best_grouping
from alphatree_engine.growth.criteria import GUARDED_TIE, TIE, WEIGHT, Sample
from alphatree_engine.growth.order import Entries, is_constant
from alphatree_engine.growth.recipe import Recipe
from alphatree_engine.growth.thresholds import NO_CUT, UNDECIDED, Candidate, best_threshold

NO_FEATURE = -1

FOUND = np.dtype([("gain", "<f8"), ("cut", "<i8"), ("ratio", "<f8")], align=True)


class Features(NamedTuple):
    """What the search must know of each feature."""

    categorical: Mask
    is_date: Mask
    averaged: Mask
    """Whether its gain counts toward the average that C4.5's guards hold a split to."""


@view
def column_of(entries: Entries, n_rows: int, feature: int) -> Entries:
    return entries[feature * n_rows : (feature + 1) * n_rows]


@subkernel
def best_split(
    recipe: Recipe,
    features: Features,
    sample: Sample,
    entries: Entries,
    tallies: Floats,
    levels: Levels,
    found: Records,
) -> tuple[int, Candidate]:
    """The chosen feature and its split. If that is a category, `levels` holds the branch of each level."""
    floor = sample.tolerance if recipe.needs_gain else -1 - sample.perfect
    bar, chosen, best = floor, NO_FEATURE, Candidate(0.0, NO_CUT, UNDECIDED, 0.0)
    for feature in range(len(found)):
        column = column_of(entries, len(sample.rows), feature)
        found[feature]["cut"] = NO_CUT
        if is_constant(column):
            continue
        if features.categorical[feature]:
            candidate = best_grouping(recipe, sample, column, bar, tallies, levels)
        else:
            candidate = best_threshold(recipe, sample, column, bar, tallies)
        if candidate.cut == NO_CUT:
            continue
        if recipe.by_ratio:
            found[feature]["gain"], found[feature]["cut"] = candidate.gain, candidate.cut
            found[feature]["ratio"] = candidate.gain / candidate.split_info if candidate.gain > floor else 0.0
        else:
            # A later feature must do better by more than rounding, so ties go to the earlier one.
            bar, chosen, best = candidate.gain + sample.tolerance, feature, candidate
            if bar >= sample.perfect:
                break

    score = best.gain * sample.unit / sample.total[WEIGHT]
    if recipe.by_ratio:
        chosen = _highest_ratio(recipe, features, found, sample.total[WEIGHT])
        best = Candidate(found[chosen]["gain"], found[chosen]["cut"], UNDECIDED, 0.0)
        score = found[chosen]["ratio"]
    if chosen == NO_FEATURE or (recipe.min_gain > 0 and score < recipe.min_gain * (1 - TIE)):
        return NO_FEATURE, best
    if features.categorical[chosen]:
        best = best_grouping(recipe, sample, column_of(entries, len(sample.rows), chosen), floor, tallies, levels)
    return chosen, best


@subkernel
def _highest_ratio(recipe: Recipe, features: Features, found: Records, weight: float) -> int:
    """Under the guards only features of about average gain or more compete, since a lopsided split has a high ratio."""
    least_gain = 0.0
    if recipe.guards:
        gains, n_gains = 0.0, 0
        for feature in range(len(found)):
            if found[feature]["cut"] != NO_CUT and features.averaged[feature]:
                gains += found[feature]["gain"]
                n_gains += 1
        if n_gains == 0:
            return NO_FEATURE
        least_gain = gains / n_gains - 0.001 * weight
    tie = GUARDED_TIE if recipe.guards else TIE
    chosen, highest = NO_FEATURE, 0.0
    for feature in range(len(found)):
        each = found[feature]
        if each["cut"] != NO_CUT and each["gain"] >= least_gain and each["ratio"] > highest + tie:
            chosen, highest = feature, each["ratio"]
    return chosen
