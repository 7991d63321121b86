"""The growth loop: take a node from the stack, describe it, split it, and push its children.

A node that starts at place s with m rows has those rows at [s, s + m) and its p columns, one after another, at
[p·s, p·(s + m)). There are two copies of this space: a node at an even depth lies in one and writes its children
to the other, from the same place on. The top of the stack always lies highest, so all the space above it is free
for children that hold more rows than their parent did.
"""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel, subkernel
from alphatree_engine.growth.categories import Levels, end_of_run
from alphatree_engine.growth.criteria import SUMS, describe, prepare
from alphatree_engine.growth.order import Entries, is_missing, row_of
from alphatree_engine.growth.partition import Division, divide_entries, divide_rows, measure
from alphatree_engine.growth.recipe import FRACTIONAL, SURROGATE, Recipe, may_split
from alphatree_engine.growth.search import FOUND, NO_FEATURE, Features, best_split, column_of
from alphatree_engine.growth.surrogates import MAX_SURROGATES, MIMIC, NO_VERDICT, best_surrogates, mimic_by_levels
from alphatree_engine.growth.thresholds import UNDECIDED, Candidate, between, count_known
from alphatree_engine.tree.routing import CLASS_TIE, Matrix, branch_of, cell
from alphatree_engine.tree.structure import SPREAD, Arrays

PENDING = np.dtype(
    [("parent", "<i8"), ("branch", "<i8"), ("depth", "<i8"), ("start", "<i8"), ("size", "<i8")],
    align=True,
)

_LONGEST_SPELL = 1 << 25
"""The entries after which the loop stops anyway, so that progress is reported and an interrupt is seen."""

_WORTH_SHARING = 4000
"""The entries that must wait below the top of the stack for it to be worth waking another thread."""


class Context(NamedTuple):
    """What every node of one tree reads."""

    cells: Matrix
    features: Features
    costs: Floats
    xlogx: Floats


class Space(NamedTuple):
    """The two copies of the rows and the entries."""

    rows: tuple[Records, Records]
    entries: tuple[Entries, Entries]


class Scratch(NamedTuple):
    """What one thread works in."""

    amounts: Floats
    slots: Ints
    slot_of_class: Ints
    tallies: Floats
    levels: Levels
    found: Records
    mimics: Records
    division: Division

    @classmethod
    def room_for(cls, n_rows: int, n_features: int, n_values: int, n_levels: int) -> Self:
        levels = Levels(
            np.empty((n_levels, SUMS + n_values)),
            np.empty(n_levels, np.int32),
            np.empty(n_levels),
            np.empty(n_levels, np.int32),
            np.empty(n_values, np.int32),
        )
        return cls(
            np.empty(n_rows),
            np.empty(n_rows, np.uint32),
            np.empty(n_values, np.uint32),
            np.empty((5, SUMS + n_values)),
            levels,
            np.empty(n_features, FOUND),
            np.empty(MAX_SURROGATES + 1, MIMIC),
            Division.room_for(n_rows, n_levels),
        )


class Pause(NamedTuple):
    """Where the loop stopped: how much of the stack and of the output is in use."""

    n_pending: int
    n_nodes: int
    n_splits: int
    n_levels: int
    rows_wanted: int
    """The size of space that the next node's children need, if there was too little; else 0."""


@kernel
def grow_nodes(
    recipe: Recipe,
    table: Context,
    space: Space,
    stack: Records,
    n_pending: int,
    idle: Ints,
    scratch: Scratch,
    first_key: int,
    parents: Ints,
    out: Arrays,
) -> Pause:
    """Grow from the top of the stack until it is empty, something is full, or an idle thread could take a share.

    Nodes are written to `out` as they are met. `parents` takes the key of each one's parent, keys counting from
    `first_key`, and its `id` takes its branch.
    """
    n_features, most_levels = len(scratch.found), len(scratch.levels.branches)
    division = scratch.division
    n_nodes, n_splits, n_levels, n_done = 0, 0, 0, 0
    while n_pending and n_nodes < len(out.nodes) and n_done < _LONGEST_SPELL:
        if idle[0] and n_done and n_pending > 1 and stack[n_pending - 1]["start"] * n_features > _WORTH_SHARING:
            break
        if (
            n_pending + most_levels > len(stack)
            or n_splits + MAX_SURROGATES >= len(out.splits)
            or n_levels + (1 + MAX_SURROGATES) * most_levels > len(out.levels)
        ):
            break
        n_pending -= 1
        top = stack[n_pending]
        depth, start, size = top["depth"], top["start"], top["size"]
        rows = space.rows[depth & 1][start : start + size]
        node, value = out.nodes[n_nodes], out.values[n_nodes]
        describe(recipe, table.costs, rows, node, value)
        parents[n_nodes], node["id"], node["first_split"] = top["parent"], top["branch"], n_splits
        n_nodes += 1
        if node["impurity"] == 0 or not may_split(recipe, rows, depth):
            continue

        n_done += size * n_features
        entries = space.entries[depth & 1][n_features * start : n_features * (start + size)]
        sample = prepare(
            recipe,
            rows,
            node,
            value,
            table.xlogx,
            scratch.amounts,
            scratch.slots,
            scratch.slot_of_class,
            scratch.tallies[4],
        )
        feature, best = best_split(
            recipe, table.features, sample, entries, scratch.tallies, scratch.levels, scratch.found
        )
        if feature == NO_FEATURE:
            continue
        levels_end, n_spread = _apply(
            recipe, table, rows, entries, feature, best, sample.unit, scratch, node, n_levels, out
        )
        n_children = node["n_children"]
        end = start + size + (n_children - 1) * n_spread
        if end > len(space.rows[0]):
            return Pause(n_pending + 1, n_nodes - 1, n_splits, n_levels, end)
        n_splits, n_levels = n_splits + node["n_splits"], levels_end

        below = space.rows[~depth & 1]
        divide_rows(rows, n_children, n_spread, division, below[start:])
        at, goes_on = start, False
        for branch in range(n_children):
            child = stack[n_pending]
            child["parent"], child["branch"], child["depth"] = first_key + n_nodes - 1, branch, depth + 1
            child["start"], child["size"] = at, division.sizes[branch] + n_spread
            goes_on = goes_on or may_split(recipe, below[at : at + child["size"]], depth + 1)
            at += child["size"]
            n_pending += 1
        if goes_on:
            divide_entries(
                entries, size, n_children, n_spread, division, space.entries[~depth & 1][n_features * start :]
            )
    return Pause(n_pending, n_nodes, n_splits, n_levels, 0)


@subkernel
def _apply(
    recipe: Recipe,
    table: Context,
    rows: Records,
    entries: Entries,
    feature: int,
    best: Candidate,
    unit: float,
    scratch: Scratch,
    node: Records,
    n_levels: int,
    out: Arrays,
) -> tuple[int, int]:
    """Give `node` its split, and each row its branch. Return the levels now in use and the rows spread."""
    division, column = scratch.division, column_of(entries, len(rows), feature)
    categorical = table.features.categorical[feature]
    own = out.splits[node["first_split"]]
    n_levels = _record(table, rows, column, feature, best.cut, scratch.levels.branches, own, out.levels, n_levels)
    own["low"], own["importance"] = 0, max(best.gain, 0.0) * unit
    node["n_children"], node["n_splits"], node["collapse_alpha"] = best.cut if categorical else 2, 1, np.inf

    n_known, level, start = count_known(column), 0, 0
    while start < n_known:
        end = end_of_run(column, start) if categorical else n_known if level else best.cut
        _assign(column[start:end], scratch.levels.branches[level] if categorical else level, division.branches)
        level, start = level + 1, end
    _assign(column[n_known:], SPREAD if best.missing == UNDECIDED else best.missing, division.branches)
    n_spread = measure(rows, int(node["n_children"]), division)

    heavier = int(division.weights[1] > division.weights[0] * (1 + CLASS_TIE))
    node["missing"] = SPREAD if recipe.missing == FRACTIONAL else heavier if best.missing == UNDECIDED else best.missing
    if recipe.missing != SURROGATE:
        return n_levels, n_spread

    votes = scratch.amounts[: len(rows)]
    for i in range(len(rows)):
        votes[i] = 0.0 if division.branches[i] == SPREAD else rows[i]["weight"] * (1 - 2 * division.branches[i])
    n_mimics = best_surrogates(table.features, entries, feature, votes, scratch.levels.branches, scratch.mimics)
    for mimic in scratch.mimics[:n_mimics]:
        other, split = mimic["feature"], out.splits[node["first_split"] + node["n_splits"]]
        column = column_of(entries, len(rows), other)
        if table.features.categorical[other]:
            mimic_by_levels(column, votes, scratch.levels.branches)
        n_levels = _record(
            table, rows, column, other, mimic["cut"], scratch.levels.branches, split, out.levels, n_levels
        )
        split["low"], split["importance"] = mimic["low"], mimic["agreement"] * own["importance"]
        node["n_splits"] += 1
    if n_spread:
        for i in range(len(rows)):
            if division.branches[i] == SPREAD:
                division.branches[i] = branch_of(out, False, node, table.cells, rows[i]["source"])
        measure(rows, 2, division)
    return n_levels, 0


@inline
def _assign(entries: Entries, branch: int, branches: Ints) -> None:
    for entry in entries:
        branches[row_of(entry)] = branch


@subkernel
def _record(
    table: Context,
    rows: Records,
    column: Entries,
    feature: int,
    cut: int,
    branches: Ints,
    split: Records,
    levels: Records,
    n_levels: int,
) -> int:
    """Write down a split, found by rank, in the table's own values. Return the levels now in use."""
    split["feature"], split["first_level"], split["threshold"] = feature, n_levels, np.inf
    if table.features.categorical[feature]:
        level, start = 0, 0
        while start < len(column) and not is_missing(column[start]):
            if branches[level] != NO_VERDICT:
                levels[n_levels]["code"] = cell(table.cells, rows[row_of(column[start])]["source"], feature)
                levels[n_levels]["branch"] = branches[level]
                n_levels += 1
            level, start = level + 1, end_of_run(column, start)
    elif not is_missing(column[cut]):
        low = cell(table.cells, rows[row_of(column[cut - 1])]["source"], feature)
        high = cell(table.cells, rows[row_of(column[cut])]["source"], feature)
        split["threshold"] = between(low, high, table.features.is_date[feature])
    split["n_levels"] = n_levels - split["first_level"]
    return n_levels
