"""Giving a node the split that was found for it, and each of its rows a branch."""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import Entries, column_of, count_known, end_of_run, is_missing, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.growth.categories import Levels
from alphatree_engine.growth.partition import Division, measure
from alphatree_engine.growth.recipe import FRACTIONAL, Recipe
from alphatree_engine.growth.search import FOUND, Features, Search
from alphatree_engine.growth.surrogates import MAX_SURROGATES, MIMIC, NO_VERDICT, best_surrogates, mimic_by_levels
from alphatree_engine.growth.thresholds import UNDECIDED, Candidate, Tallies, between
from alphatree_engine.objectives.sample import SUMS, Goal, Ledger
from alphatree_engine.tree.routing import CLASS_TIE, Matrix, branch_of, cell
from alphatree_engine.tree.structure import NODE, SPREAD, Arrays


class Context(NamedTuple):
    """What every node of one tree reads."""

    recipe: Recipe
    goal: Goal
    cells: Matrix
    features: Features


class Scratch(NamedTuple):
    """What one thread works in."""

    ledger: Ledger
    search: Search
    votes: Floats
    mimics: Records
    division: Division
    child: Records
    """Room for one node that is described on trial."""

    @classmethod
    def room_for(cls, context: Context, n_rows: int, n_values: int, n_levels: int, amounts_per_row: int) -> Self:
        branches, order = np.empty(n_levels, np.int32), np.empty(n_levels, np.int32)
        by_level, classes = np.empty((n_levels, SUMS + n_values)), np.empty(n_values, np.int32)
        lined_up = np.empty(n_levels, np.int64), np.empty(n_rows * context.recipe.ranked, np.uint64)
        levels = Levels(by_level, branches, np.empty(n_levels), order, classes, *lined_up)
        tallies = Tallies(*[np.empty(SUMS + n_values) for _ in Tallies._fields])
        search = Search(tallies, levels, np.empty(len(context.features.categorical), FOUND))
        mimics, division = np.empty(MAX_SURROGATES + 1, MIMIC), Division.room_for(n_rows, n_levels)
        ledger = Ledger.room_for(n_rows, n_values, amounts_per_row)
        return cls(ledger, search, np.empty(n_rows), mimics, division, np.empty(1, NODE))


class Site(NamedTuple):
    """A node that is being split: its record, its rows and their columns, and where its levels go in the tree."""

    node: Records
    rows: Records
    entries: Entries
    first_level: int


@inline
def split_node(context: Context, site: Site, feature: int, best: Candidate, scratch: Scratch, out: Arrays) -> int:
    """Write the node's own split, fill in `scratch.division`, and return the number of rows that it cannot place."""
    node, division, branches = site.node, scratch.division, scratch.search.levels.branches
    own, column = out.splits[node["first_split"]], column_of(site.entries, len(site.rows), feature)
    own["feature"], own["low"], own["first_level"] = feature, 0, site.first_level
    _record(context, site, best.cut, branches, own, out.levels)
    node["n_children"], node["n_splits"], node["collapse_alpha"] = best.n_branches, 1, np.inf

    categorical, n_known, level, start = context.features.categorical[feature], count_known(column), 0, 0
    while start < n_known:
        end = end_of_run(column, start) if categorical else n_known if level else best.cut
        _assign(column[start:end], branches[level] if categorical else level, division.branches)
        level, start = level + 1, end
    _assign(column[n_known:], SPREAD if best.missing == UNDECIDED else best.missing, division.branches)
    n_spread = measure(site.rows, best.n_branches, division)

    heavier = int(division.weights[1] > division.weights[0] * (1 + CLASS_TIE))
    fractional = context.recipe.missing == FRACTIONAL
    node["missing"] = SPREAD if fractional else heavier if best.missing == UNDECIDED else best.missing
    return n_spread


@subkernel
def add_surrogates(context: Context, site: Site, scratch: Scratch, out: Arrays) -> None:
    """Write the surrogates of a node that has its own split, and place by them the rows that it could not."""
    node, rows, entries, _ = site
    division, branches, votes = scratch.division, scratch.search.levels.branches, scratch.votes[: len(rows)]
    own, n_spread = out.splits[node["first_split"]], 0
    for i in range(len(rows)):
        n_spread += division.branches[i] == SPREAD
        votes[i] = 0.0 if division.branches[i] == SPREAD else rows[i]["weight"] * (1 - 2 * division.branches[i])
    n_mimics = best_surrogates(context.features, entries, own["feature"], votes, branches, scratch.mimics)
    for mimic in scratch.mimics[:n_mimics]:
        split = out.splits[node["first_split"] + node["n_splits"]]
        split["feature"], split["low"], split["first_level"] = mimic["feature"], mimic["low"], levels_end(node, out)
        split["importance"] = mimic["agreement"] * own["importance"]
        if context.features.categorical[mimic["feature"]]:
            mimic_by_levels(column_of(entries, len(rows), mimic["feature"]), votes, branches)
        _record(context, site, mimic["cut"], branches, split, out.levels)
        node["n_splits"] += 1
    if n_spread:
        for i in range(len(rows)):
            if division.branches[i] == SPREAD:
                division.branches[i] = branch_of(out, False, node, context.cells, rows[i]["source"])
        measure(rows, 2, division)


@inline
def levels_end(node: Records, out: Arrays) -> int:
    last = out.splits[node["first_split"] + node["n_splits"] - 1]
    return int(last["first_level"] + last["n_levels"])


@inline
def _assign(entries: Entries, branch: int, branches: Ints) -> None:
    for entry in entries:
        branches[row_of(entry)] = branch


@inline
def _record(context: Context, site: Site, cut: int, branches: Ints, split: Records, levels: Records) -> None:
    """Write down the test of a split, which was found by rank, in the table's own values."""
    rows, feature = site.rows, int(split["feature"])
    column = column_of(site.entries, len(rows), feature)
    split["n_levels"], split["threshold"] = 0, np.inf
    if context.features.categorical[feature]:
        level, start = 0, 0
        while start < len(column) and not is_missing(column[start]):
            if branches[level] != NO_VERDICT:
                listed = levels[split["first_level"] + split["n_levels"]]
                listed["code"] = cell(context.cells, rows[row_of(column[start])]["source"], feature)
                listed["branch"] = branches[level]
                split["n_levels"] += 1
            level, start = level + 1, end_of_run(column, start)
    elif not is_missing(column[cut]):
        low = cell(context.cells, rows[row_of(column[cut - 1])]["source"], feature)
        high = cell(context.cells, rows[row_of(column[cut])]["source"], feature)
        split["threshold"] = between(low, high, context.features.is_date[feature])
