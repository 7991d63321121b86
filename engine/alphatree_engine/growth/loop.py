"""The growth loop: take a node from the stack, describe it, split it, and push its children.

A node that starts at place s with m rows has those rows at [s, s + m) and its p columns, one after another, at
[p·s, p·(s + m)). There are two copies of this space: a node at an even depth lies in one and writes its children
to the other, from the same place on. The top of the stack always lies highest, so all the space above it is free
for children that hold more rows than their parent did.
"""

from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Ints, Records
from alphatree_engine.compute.entries import Entries
from alphatree_engine.compute.kernel import kernel, subkernel
from alphatree_engine.growth.partition import divide_entries, divide_rows, merge_spread
from alphatree_engine.growth.recipe import SURROGATE, may_split
from alphatree_engine.growth.search import ANY_FEATURE, NO_FEATURE, Focus, best_split
from alphatree_engine.growth.splitting import Context, Scratch, Site, add_surrogates, levels_end, split_node
from alphatree_engine.growth.surrogates import MAX_SURROGATES
from alphatree_engine.objectives import describe, prepare
from alphatree_engine.objectives.sample import SUMS, Goal
from alphatree_engine.tree.structure import Arrays

KINSHIP = np.dtype([("parent", "<i8"), ("branch", "<i8")], align=True)
PENDING = np.dtype(
    [*KINSHIP.descr, ("depth", "<i8"), ("start", "<i8"), ("size", "<i8"), ("low", "<f8"), ("high", "<f8")], align=True
)
"""`low` and `high` bound the values at and below a node, for the sake of monotone features above it."""

_WORTH_SHARING = 4000
"""The entries that must wait below the top of the stack for it to be worth waking another thread."""


class Space(NamedTuple):
    """The two copies of the rows and the entries."""

    rows: tuple[Records, Records]
    entries: tuple[Entries, Entries]


class Agenda(NamedTuple):
    """The nodes that are pending, and room for a stack that starts with them."""

    space: Space
    pending: Records
    stack: Records
    focus: Focus
    """For the top node. Those after it keep only the seed."""
    budget: int
    """The entries after which the loop stops anyway."""


class Piece(NamedTuple):
    """Nodes in the order in which they were met. Their keys count from `first_key`, and name parents in `kinship`."""

    arrays: Arrays
    kinship: Records
    first_key: int


class Pause(NamedTuple):
    """Where the loop stopped: how much of the stack and of the output is in use."""

    n_pending: int
    n_nodes: int
    n_splits: int
    n_levels: int
    rows_wanted: int
    """The size of space that the next node's children need, if there was too little; else 0."""


@kernel
def grow_nodes(context: Context, agenda: Agenda, scratch: Scratch, piece: Piece, idle: Ints) -> Pause:
    """Grow from the top of the stack until it is empty, something is full, or an idle thread could take a share."""
    (space, pending, stack, _, _), recipe, out, division = agenda, context.recipe, piece.arrays, scratch.division
    n_features, most_levels = len(context.features.categorical), len(division.sizes)
    n_pending, n_nodes, n_splits, n_levels, n_done = len(pending), 0, 0, 0, 0
    for i in range(n_pending):
        stack[i] = pending[i]
    while n_pending and n_nodes < len(out.nodes) and n_done < agenda.budget:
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
        bounds = top["low"], top["high"]
        rows = space.rows[depth & 1][start : start + size]
        node, value = out.nodes[n_nodes], out.values[n_nodes]
        describe(context.goal, rows, node, value)
        piece.kinship[n_nodes]["parent"], piece.kinship[n_nodes]["branch"] = top["parent"], top["branch"]
        node["first_split"] = n_splits
        n_nodes += 1
        focus = agenda.focus if n_nodes == 1 else Focus(ANY_FEATURE, 0, size, agenda.focus.seed)
        if (node["impurity"] == 0 and not recipe.insists) or not may_split(recipe, rows, depth):
            continue

        n_done += size * n_features
        entries = space.entries[depth & 1][n_features * start : n_features * (start + size)]
        sample = prepare(context.goal.code, context.goal, rows, node, value, scratch.ledger)
        while True:
            feature, best = best_split(recipe, context.features, sample, entries, focus, bounds, scratch.search)
            if feature != NO_FEATURE or not focus.seed:
                break
            focus = Focus(focus.feature, 0, size, 0)  # The lot fell on nothing that can split.
        if feature == NO_FEATURE:
            continue
        site = Site(node, rows, entries, n_levels)
        n_spread = split_node(context, site, feature, best, scratch, out)
        out.splits[n_splits]["importance"] = max(best.gain, 0.0) * sample.unit
        if recipe.missing == SURROGATE:
            add_surrogates(context, site, scratch, out)
            n_spread = 0
        n_children = node["n_children"]
        end = start + size + (n_children - 1) * n_spread
        if end > len(space.rows[0]):
            return Pause(n_pending + 1, n_nodes - 1, n_splits, n_levels, end)
        n_splits, n_levels = n_splits + node["n_splits"], levels_end(node, out)

        below = space.rows[~depth & 1]
        divide_rows(rows, n_children, n_spread, division, below[start:])
        at, goes_on = start, False
        for branch in range(n_children):
            child = stack[n_pending]
            child["parent"], child["branch"], child["depth"] = piece.first_key + n_nodes - 1, branch, depth + 1
            child["start"], child["size"] = at, division.sizes[branch] + n_spread
            child["low"], child["high"] = bounds
            goes_on = goes_on or may_split(recipe, below[at : at + child["size"]], depth + 1)
            at += child["size"]
            n_pending += 1
        columns, children = space.entries[~depth & 1], stack[n_pending - n_children : n_pending]
        if goes_on:
            divide_entries(entries, size, n_children, n_spread, division, columns[n_features * start :])
        for child in children[: n_children * (recipe.ranked and n_spread > 0)]:
            first, end = child["start"], child["start"] + child["size"]
            own = columns[n_features * first : n_features * (end if goes_on else first)]
            merge_spread(below[first:end], child["size"] - n_spread, own, rows, division.places)
        if context.features.directions[feature] and out.splits[node["first_split"]]["threshold"] < np.inf:
            _part_bounds(context.goal, context.features.directions[feature], below, children, scratch)
    return Pause(n_pending, n_nodes, n_splits, n_levels, 0)


@subkernel
def _part_bounds(goal: Goal, direction: int, rows: Records, children: Records, scratch: Scratch) -> None:
    """Keep all that grows below two children on their own sides of the value halfway between them."""
    value, middle = scratch.search.tallies.left[SUMS:], 0.0
    for child in children:
        describe(goal, rows[child["start"] : child["start"] + child["size"]], scratch.child[0], value)
        middle += value[-1] / 2
    lower, upper = children[int(direction < 0)], children[int(direction > 0)]
    lower["high"] = upper["low"] = min(max(middle, lower["low"]), upper["high"])
