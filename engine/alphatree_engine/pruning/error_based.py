"""C4.5's error-based pruning (Quinlan 1993, chapter 4).

A leaf is charged an upper confidence limit on its errors. Children first, each node becomes the cheapest of
three: a leaf, its present subtree, or (by *raising*) the subtree of its heaviest child, recounted with all of the
node's rows.
"""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records, as_bytes
from alphatree_engine.compute.kernel import allocating_kernel, subkernel
from alphatree_engine.compute.sorting import argsort
from alphatree_engine.growth.partition import Division, divide_rows, measure
from alphatree_engine.growth.recipe import SLACK
from alphatree_engine.objectives import describe
from alphatree_engine.objectives.sample import ROW, Goal
from alphatree_engine.tree.routing import Matrix, branch_of, cell
from alphatree_engine.tree.structure import GROWN, STOP, Arrays, Tree, arrange

_PREFERENCE = 0.1
"""The smaller of two trees wins unless it is charged this much more."""

_COLLAPSE = 0.001
"""A subtree that saves fewer training errors than this is collapsed before anything else."""

_NEW = -1
_FULL = -1.0
_N_NODES, _N_SPLITS, _N_LEVELS = range(3)


class Raising(NamedTuple):
    """What recounting a subtree needs: the training rows, and how nodes are described."""

    rows: Records
    cells: Matrix
    goal: Goal


class _Work(NamedTuple):
    """The tree, with room behind it for recounted copies of subtrees."""

    tree: Arrays
    used: Ints
    charges: Floats
    spreads: Mask
    """Whether a node spreads any of its rows."""
    forced: Mask
    """By id."""
    multiway: bool
    cases_per_weight: float
    confidence: float
    z: float
    division: Division
    codes: Floats
    order: Ints


def error_based(tree: Tree, confidence: float, raising: Raising) -> Tree:
    """Prune the tree. With no rows in `raising`, no subtree is raised."""
    n_grown, mistakes = len(tree.nodes), tree.mistakes
    tree = tree.without(tree.leaf_sums(mistakes) >= mistakes - _COLLAPSE)
    sizes = np.array([len(array) for array in tree.arrays[:3]])
    n_rows, most_levels = len(raising.rows), max(len(feature.levels or ()) for feature in tree.features) + 2
    room, forced = 3 * sizes + most_levels, np.zeros(n_grown + 1, np.bool_)
    forced[list(tree.forced)] = True
    while True:
        arrays = Arrays.empty(room[0], room[1], room[2], tree.arrays.values.shape[1])
        for large, small in zip(arrays, tree.arrays, strict=True):
            as_bytes(large[: len(small)])[:] = as_bytes(small)
        work = _Work(
            arrays,
            sizes.copy(),
            np.empty(room[0]),
            np.empty(room[0], np.bool_),
            forced,
            tree.multiway,
            tree.cases_per_weight,
            confidence,
            -NormalDist().inv_cdf(confidence),
            Division.room_for(n_rows, most_levels),
            np.empty(n_rows + most_levels),
            np.empty(n_rows + most_levels, np.int32),
        )
        if _prune(work, raising):
            break
        room *= 4
    pruned = replace(tree, arrays=arrange(arrays, GROWN)[0])
    if work.used[_N_NODES] > sizes[_N_NODES]:
        _mark_as_recounted(pruned, n_grown)
    return pruned


def _mark_as_recounted(tree: Tree, n_grown: int) -> None:
    """Number the new leaves, and drop or renew what was worked out from the old counts."""
    nodes, splits = tree.nodes, tree.arrays.splits
    new = nodes["id"] == _NEW
    nodes["id"][new] = n_grown + np.arange(new.sum())
    nodes["collapse_alpha"][~tree.is_leaf] = np.inf
    impurity = nodes["weight"] * nodes["impurity"]
    fall = np.maximum(impurity - tree.child_sums(impurity), 0)[tree.split_owners]
    own = splits["importance"][nodes["first_split"][tree.split_owners]]
    splits["importance"] = fall * np.divide(splits["importance"], own, out=np.ones(len(own)), where=own > 0)


@subkernel
def _charge(work: _Work, weight: float, shares: Floats) -> float:
    """The upper limit on a leaf's errors. Below one error it is interpolated from the exact limit at none."""
    n, likeliest = weight * work.cases_per_weight, 0.0
    for share in shares:
        likeliest = max(likeliest, share)
    errors = n * (1 - likeliest)
    at_least_one, z = max(errors, 1.0), work.z
    if at_least_one + 0.5 >= n:
        limit = max(n, at_least_one)
    else:
        f = (at_least_one + 0.5) / n
        limit = n * (f + z * z / (2 * n) + z * math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))) / (1 + z * z / n)
    at_none = n * (1 - work.confidence ** (1 / n))
    return float(limit if errors >= 1 else at_none + errors * (limit - at_none))


@allocating_kernel
def _prune(work: _Work, raising: Raising) -> bool:
    """Prune in place, or return False if the room runs out."""
    nodes = work.tree.nodes
    # A node is on the stack twice: on the way down, and as ~t for when its children are done.
    stack = [(np.int64(0), raising.rows)]
    while stack:
        t, rows = stack.pop()
        if t >= 0:
            work.charges[t] = _charge(work, nodes[t]["weight"], work.tree.values[t])
            if nodes[t]["n_children"]:
                stack.append((~t, rows))
                if len(raising.rows):
                    _push_children(work, raising, t, rows, stack)
                else:
                    for branch in range(nodes[t]["n_children"]):
                        stack.append((np.int64(nodes[t]["first_child"] + branch), rows))
            continue
        t = ~t
        as_leaf, as_subtree, heaviest = work.charges[t], 0.0, nodes[t]["first_child"]
        for child in range(heaviest, heaviest + nodes[t]["n_children"]):
            as_subtree += work.charges[child]
            if nodes[child]["weight"] > nodes[heaviest]["weight"] - SLACK / work.cases_per_weight:
                heaviest = child
        if work.forced[nodes[t]["id"]]:
            continue
        copy, n_splits, n_levels = work.used[_N_NODES], work.used[_N_SPLITS], work.used[_N_LEVELS]
        as_raised = np.inf
        may_raise = len(rows) > 0 and nodes[heaviest]["n_children"] > 0
        if may_raise and _least_if_raised(work, raising, t, heaviest, rows) < as_subtree + 2 * _PREFERENCE:
            as_raised = _recount(work, raising, heaviest, rows)
            if as_raised == _FULL:
                return False
        if as_leaf < min(as_subtree, as_raised) + _PREFERENCE + SLACK:
            nodes[t]["n_children"], nodes[t]["collapse_alpha"] = 0, -np.inf
        elif as_raised < as_subtree + _PREFERENCE + SLACK:
            nodes[copy]["id"] = nodes[t]["id"]
            nodes[t] = nodes[copy]
            stack.append((t, rows))
            continue
        else:
            work.charges[t] = as_subtree
        work.used[_N_NODES], work.used[_N_SPLITS], work.used[_N_LEVELS] = copy, n_splits, n_levels
    return True


@allocating_kernel
def _least_if_raised(work: _Work, raising: Raising, t: np.int64, heaviest: int, rows: Records) -> float:
    """A lower limit on the charge of a raised child, from its siblings' rows alone, which are far fewer than all.

    It is exact unless they meet a node that spreads rows or lacks their level, where only a recount can tell.
    """
    tree, charge = work.tree, work.charges[heaviest]
    branches = _branches(work, raising, t, rows)
    if work.spreads[t]:
        return 0.0
    stack = [(np.int64(heaviest), rows[branches != heaviest - tree.nodes[t]["first_child"]])]
    while stack:
        t, rows = stack.pop()
        if len(rows) and tree.nodes[t]["n_children"]:
            if work.spreads[t] or _branches(work, raising, t, rows).min() < 0:
                return 0.0
            _push_children(work, raising, t, rows, stack)
        elif len(rows):
            weights = tree.values[t] * tree.nodes[t]["weight"]
            for row in rows:
                weights[int(row["y"])] += row["weight"]
            charge += _charge(work, weights.sum(), weights / weights.sum()) - work.charges[t]
    return float(charge)


@allocating_kernel
def _branches(work: _Work, raising: Raising, t: np.int64, rows: Records) -> Ints:
    branches = work.division.branches[: len(rows)]
    for i in range(len(rows)):
        branches[i] = branch_of(work.tree, work.multiway, work.tree.nodes[t], raising.cells, rows[i]["source"])
    return branches


@allocating_kernel
def _recount(work: _Work, raising: Raising, original: int, rows: Records) -> float:
    """Copy a subtree to the free room, count these rows through the copy, and return its charge."""
    nodes, top = work.tree.nodes, work.used[_N_NODES]
    if top == len(nodes):
        return _FULL
    nodes[top] = nodes[original]
    work.used[_N_NODES] += 1
    charge, stack = 0.0, [(top, rows)]
    while stack:
        t, rows = stack.pop()
        n_children, n_splits = nodes[t]["n_children"], nodes[t]["n_splits"]
        describe(raising.goal, rows, nodes[t], work.tree.values[t])
        if n_children == 0:
            charge += _charge(work, nodes[t]["weight"], work.tree.values[t])
            continue
        nodes[t]["n_children"], nodes[t]["n_splits"], nodes[t]["collapse_alpha"] = n_children, n_splits, np.inf
        if not _copy_children(work, raising.cells, nodes[t], rows):
            return _FULL
        _push_children(work, raising, t, rows, stack)
    return charge


@allocating_kernel
def _push_children(
    work: _Work, raising: Raising, t: np.int64, rows: Records, stack: list[tuple[np.int64, Records]]
) -> None:
    node, division = work.tree.nodes[t], work.division
    _branches(work, raising, t, rows)
    n_spread = measure(rows, node["n_children"], division)
    work.spreads[t] = n_spread > 0
    divided = np.empty(len(rows) + (node["n_children"] - 1) * n_spread, ROW)
    divide_rows(rows, node["n_children"], n_spread, division, divided)
    if n_spread == 0:
        # The children then share their parent's memory, or a deep tree would hold a copy at every level.
        for i in range(len(rows)):
            rows[i] = divided[i]
        divided = rows
    start = 0
    for branch in range(node["n_children"]):
        size = division.sizes[branch] + n_spread
        stack.append((np.int64(node["first_child"] + branch), divided[start : start + size]))
        start += size


@subkernel
def _copy_children(work: _Work, cells: Matrix, node: Records, rows: Records) -> bool:
    """Give a copied node children of its own, with a new leaf for each level that it has no branch for."""
    tree, used, split = work.tree, work.used, work.tree.splits[node["first_split"]]
    old_first, n_old, first = node["first_child"], node["n_children"], used[_N_NODES]
    n_codes = n_old
    if work.multiway and split["n_levels"]:
        for branch in range(n_old):
            work.codes[branch] = tree.levels[split["first_level"] + branch]["code"]
        for row in rows:
            if branch_of(tree, True, node, cells, row["source"]) == STOP:
                work.codes[n_codes] = cell(cells, row["source"], split["feature"])
                n_codes += 1
    room = min(n_codes, len(work.division.sizes))
    if (
        first + room > len(tree.nodes)
        or used[_N_SPLITS] == len(tree.splits)
        or used[_N_LEVELS] + room > len(tree.levels)
    ):
        return False
    node["first_child"] = first
    if n_codes == n_old:
        for branch in range(n_old):
            tree.nodes[first + branch] = tree.nodes[old_first + branch]
        used[_N_NODES] += n_old
        return True

    argsort(work.codes[:n_codes], work.order)
    n_children = 0
    for place in range(n_codes):
        i = work.order[place]
        if place and work.codes[i] == work.codes[work.order[place - 1]]:
            continue
        level = tree.levels[used[_N_LEVELS] + n_children]
        level["code"], level["branch"] = work.codes[i], n_children
        if i < n_old:
            tree.nodes[first + n_children] = tree.nodes[old_first + i]
        else:
            tree.nodes[first + n_children]["id"], tree.nodes[first + n_children]["n_children"] = _NEW, 0
        n_children += 1
    tree.splits[used[_N_SPLITS]] = split
    tree.splits[used[_N_SPLITS]]["first_level"], tree.splits[used[_N_SPLITS]]["n_levels"] = used[_N_LEVELS], n_children
    node["first_split"], node["n_children"] = used[_N_SPLITS], n_children
    used[_N_NODES] += n_children
    used[_N_SPLITS] += 1
    used[_N_LEVELS] += n_children
    return True
