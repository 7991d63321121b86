"""Choosing a node's split among its features."""

from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Mask, Records
from alphatree_engine.compute.entries import Entries, column_of, is_constant
from alphatree_engine.compute.kernel import subkernel
from alphatree_engine.growth.categories import Levels, best_grouping
from alphatree_engine.growth.recipe import GUARDED_TIE, Recipe
from alphatree_engine.growth.thresholds import UNDECIDED, Candidate, Tallies, best_threshold, no_split
from alphatree_engine.objectives.sample import TIE, WEIGHT, Sample

NO_FEATURE = -1

FOUND = np.dtype([("gain", "<f8"), ("n_branches", "<i8"), ("cut", "<i8"), ("ratio", "<f8")], align=True)


class Features(NamedTuple):
    """What the search must know of each feature."""

    categorical: Mask
    is_date: Mask
    averaged: Mask
    """Whether its gain counts toward the average that C4.5's guards hold a split to."""


class Search(NamedTuple):
    """Scratch space. `found` has the best split of each feature, for gain ratio."""

    tallies: Tallies
    levels: Levels
    found: Records


@subkernel
def best_split(
    recipe: Recipe, features: Features, sample: Sample, entries: Entries, search: Search
) -> tuple[int, Candidate]:
    """The chosen feature and its split. If that is a category, `search.levels` holds the branch of each level."""
    tallies, levels, found = search
    floor = sample.tolerance if recipe.needs_gain else -1 - sample.perfect
    bar, chosen, best = floor, NO_FEATURE, no_split()
    for feature in range(len(found)):
        column = column_of(entries, len(sample.rows), feature)
        found[feature]["n_branches"] = 0
        if is_constant(column):
            continue
        if features.categorical[feature]:
            candidate = best_grouping(recipe, sample, column, bar, tallies, levels)
        else:
            candidate = best_threshold(recipe, sample, column, bar, tallies)
        if not candidate.n_branches:
            continue
        if recipe.by_ratio:
            each = found[feature]
            each["gain"], each["n_branches"], each["cut"] = candidate.gain, candidate.n_branches, candidate.cut
            each["ratio"] = candidate.gain / candidate.split_info if candidate.gain > floor else 0.0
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
