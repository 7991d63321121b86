"""A tree's nodes and the tests on its branches, as plain objects."""

import math
from itertools import chain
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.errors import InputError, Remedy
from alphatree_engine.model.outline import Outline
from alphatree_engine.model.prediction import node_predictions
from alphatree_engine.tree.structure import SPREAD, Tree

Condition = dict[str, Any]
CURVE_POINTS = 50
"""A listed Kaplan–Meier curve has no more of its steps than this."""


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


def _branch_conditions(tree: Tree, inner: Records) -> list[list[Condition]]:
    """For each of some inner nodes, the tests on the branches out of it."""
    splits, conditions = tree.arrays.splits[inner["first_split"]].tolist(), []
    for split, size, missing in zip(splits, inner["n_children"].tolist(), inner["missing"].tolist(), strict=True):
        conditions.append(_conditions(tree, split, size))
        if missing != SPREAD:
            conditions[-1][missing]["missing"] = True
    return conditions


def _conditions(tree: Tree, split: tuple[Any, ...], size: int) -> list[Condition]:
    feature, low, first_level, n_levels, threshold, _ = split
    levels = tree.arrays.levels[first_level : first_level + n_levels].tolist() if n_levels else []
    conditions = split_conditions(tree.features[feature], threshold, levels, size)
    return conditions[::-1] if low else conditions


def list_nodes(outline: Outline, max_depth: int | None) -> list[dict[str, Any]]:
    """The nodes down to a depth, each with its counts, its answer and its link g(t) within this model."""
    # Siblings are adjacent, so the branches out of the nodes above lead into all but the root, in order.
    above = outline.tree.nodes[outline.places[: outline.n_nodes(None if max_depth is None else max_depth - 1)]]
    branches = _branch_conditions(outline.tree, above[outline.alpha < above["collapse_alpha"]])
    return _list(outline, slice(outline.n_nodes(max_depth)), list(chain.from_iterable(branches)))


def list_path(outline: Outline, node_id: int) -> list[dict[str, Any]]:
    """The nodes from the root down to the one with this id."""
    nodes = outline.tree.nodes
    path = outline.places[nodes["id"][outline.places] == node_id].tolist()
    if not path:
        remedy = Remedy("no_such_node", "If pruning removed it, use a larger model of the tree.")
        raise InputError(f"This model has no node {node_id}.", remedy)
    while path[-1]:
        path.append(nodes["parent"].item(path[-1]))
    at = np.array(path[::-1], np.int32)
    branches, taken = _branch_conditions(outline.tree, nodes[at[:-1]]), at[1:] - nodes["first_child"][at[:-1]]
    return _list(outline, outline.places.searchsorted(at), [tests[i] for tests, i in zip(branches, taken, strict=True)])


def _list(outline: Outline, which: slice | Ints, conditions: list[Condition]) -> list[dict[str, Any]]:
    """Some nodes of an outline, of which the first is the root. `conditions` lead into the others."""
    tree, at = outline.tree, outline.places[which]
    nodes = tree.nodes[at]
    subtree_risk, subtree_leaves = outline.subtree_risk[which], outline.subtree_leaves[which]
    links = np.maximum(nodes["risk"] - subtree_risk, 0) / np.maximum(subtree_leaves - 1, 1)
    is_inner = outline.alpha < nodes["collapse_alpha"]
    is_leaf, collapse_alphas = (~is_inner).tolist(), np.where(is_inner, nodes["collapse_alpha"], np.inf).tolist()
    classes, predictions = tree.target.levels, node_predictions(tree, at).tolist()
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
        "subtree_leaves": subtree_leaves.tolist(),
        "g": [None if leaf else g for leaf, g in zip(is_leaf, links.tolist(), strict=True)],
        "collapse_alpha": [alpha if math.isfinite(alpha) else None for alpha in collapse_alphas],
    }
    listed = [dict(zip(columns, fields, strict=True)) for fields in zip(*columns.values(), strict=False)]
    for t in np.flatnonzero(is_inner & (nodes["n_splits"] > 1)).tolist():
        first = nodes["first_split"][t]
        surrogates = tree.arrays.splits[first + 1 : first + nodes["n_splits"][t]].tolist()
        listed[t]["surrogates"] = [_conditions(tree, split, 2) for split in surrogates]
    for node, place in zip(listed, at.tolist(), strict=True) if tree.lives else ():
        node["curve"] = _thinned(*tree.lives.curve(place))  # type: ignore[union-attr]
    return listed


def _thinned(times: Floats, survival: Floats) -> dict[str, list[float]]:
    kept = np.unique(np.linspace(0, len(times) - 1, min(len(times), CURVE_POINTS)).round().astype(np.intp))
    return {"times": times[kept].tolist(), "survival": survival[kept].tolist()}
