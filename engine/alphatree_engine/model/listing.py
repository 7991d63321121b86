"""A tree's nodes and the tests on its branches, as plain objects."""

import math
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.errors import InputError
from alphatree_engine.model.prediction import node_predictions
from alphatree_engine.tree.structure import SPREAD, Tree

Condition = dict[str, Any]


def split_conditions(feature: Column, threshold: float, levels: list[tuple[int, int]], size: int) -> list[Condition]:
    """The test on each of the `size` branches of a split; `levels` pairs codes with branches."""
    name = feature.name
    if levels:
        groups: list[list[Any]] = [[] for _ in range(size)]
        for code, branch in levels:
            groups[branch].append(feature.show(code))
        return [
            {"feature": name, "op": "in", "values": each} if each else {"feature": name, "op": "missing"}
            for each in groups
        ]
    if threshold == math.inf:
        return [{"feature": name, "op": "known"}, {"feature": name, "op": "missing"}]
    value = feature.show(threshold)
    return [{"feature": name, "op": "<=", "value": value}, {"feature": name, "op": ">", "value": value}]


def branch_conditions(tree: Tree, n_nodes: int | None = None) -> list[list[Condition]]:
    """For each of the first nodes, the tests on the branches out of it: one list for its own split.

    Siblings are adjacent, so chaining these lists gives the test into every node but the root, in order.
    """
    return _branch_conditions(tree, slice(n_nodes))


def _branch_conditions(tree: Tree, at: slice | Ints) -> list[list[Condition]]:
    nodes = tree.nodes[at]
    inner = np.flatnonzero(nodes["n_children"])
    splits = tree.arrays.splits[nodes["first_split"][inner]].tolist()
    conditions: list[list[Condition]] = [[] for _ in range(len(nodes))]
    for t, split, size, missing in zip(
        inner.tolist(), splits, nodes["n_children"][inner].tolist(), nodes["missing"][inner].tolist(), strict=True
    ):
        conditions[t] = _conditions(tree, split, size)
        if missing != SPREAD:
            conditions[t][missing]["missing"] = True
    return conditions


def _conditions(tree: Tree, split: tuple[Any, ...], size: int) -> list[Condition]:
    feature, low, first_level, n_levels, threshold, _ = split
    levels = tree.arrays.levels[first_level : first_level + n_levels].tolist() if n_levels else []
    conditions = split_conditions(tree.features[feature], threshold, levels, size)
    return conditions[::-1] if low else conditions


def list_nodes(tree: Tree, n_nodes: int) -> list[dict[str, Any]]:
    """The first nodes of a tree, each with its counts, its answer and its link g(t) within this tree."""
    return _list(tree, slice(n_nodes), [each for branches in branch_conditions(tree, n_nodes) for each in branches])


def list_path(tree: Tree, node_id: int) -> list[dict[str, Any]]:
    """The nodes from the root down to the one with this id."""
    path = [locate(tree, node_id)]
    while path[-1]:
        path.append(int(tree.nodes["parent"][path[-1]]))
    at = np.array(path[::-1], np.int32)
    taken = (at[1:] - tree.nodes["first_child"][at[:-1]]).tolist()
    return _list(tree, at, [tests[i] for tests, i in zip(_branch_conditions(tree, at[:-1]), taken, strict=True)])


def locate(tree: Tree, node_id: int) -> int:
    """Where the node with this id stands in the tree's arrays."""
    found = np.flatnonzero(tree.nodes["id"] == node_id)
    if not len(found):
        raise InputError(f"This model has no node {node_id}. If pruning removed it, use a larger model of the tree.")
    return int(found[0])


def _list(tree: Tree, at: slice | Ints, conditions: list[Condition]) -> list[dict[str, Any]]:
    """The nodes at some positions, of which the first is the root. `conditions` lead into the others."""
    nodes = tree.nodes[at]
    subtree_risk, subtree_leaves = tree.leaf_sums(tree.nodes["risk"])[at], tree.leaf_sums(1.0)[at]
    links = np.maximum(nodes["risk"] - subtree_risk, 0) / np.maximum(subtree_leaves - 1, 1)
    is_leaf = (nodes["n_children"] == 0).tolist()
    classes, predictions = tree.target.levels, node_predictions(tree)[at].tolist()
    columns = {
        "id": nodes["id"].tolist(),
        "parent": [None, *tree.nodes["id"][nodes["parent"][1:]].tolist()],
        "condition": [None, *conditions],
        "depth": nodes["depth"].tolist(),
        "n": nodes["weight"].tolist(),
        "n_rows": [int(count) if count.is_integer() else count for count in nodes["n_rows"].tolist()],
        "prediction": [classes[code] for code in predictions] if classes else predictions,
        "probabilities": tree.arrays.values[at].tolist() if classes else [None] * len(nodes),
        "observed": tree.observed[at].tolist() if classes else tree.observed[at, 0].tolist(),
        "impurity": nodes["impurity"].tolist(),
        "risk": nodes["risk"].tolist(),
        "is_leaf": is_leaf,
        "subtree_risk": subtree_risk.tolist(),
        "subtree_leaves": subtree_leaves.astype(np.int64).tolist(),
        "g": [None if leaf else g for leaf, g in zip(is_leaf, links.tolist(), strict=True)],
        "collapse_alpha": [alpha if math.isfinite(alpha) else None for alpha in nodes["collapse_alpha"].tolist()],
    }
    listed = [dict(zip(columns, fields, strict=True)) for fields in zip(*columns.values(), strict=False)]
    for t in np.flatnonzero(nodes["n_splits"] > 1).tolist():
        first = nodes["first_split"][t]
        surrogates = tree.arrays.splits[first + 1 : first + nodes["n_splits"][t]].tolist()
        listed[t]["surrogates"] = [_conditions(tree, split, 2) for split in surrogates]
    return listed
