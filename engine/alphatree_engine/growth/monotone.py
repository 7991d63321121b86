"""Keeping a tree's values monotone.

A split of a monotone feature puts its children in order, and gives all below each a bound halfway between them. Splits
of other features are free, so a value that passes a bound is moved back to it here.
"""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.settings.constraints import directions
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import Arrays, Tree


def held_monotone(tree: Tree, params: Params) -> Tree:
    if not params.monotone:
        return tree
    values, bounds = tree.arrays.values, value_bounds(tree, params)
    last = values[:, -1].clip(*bounds.T)
    if (last == values[:, -1]).all():
        return tree
    return tree.answering(np.column_stack([1 - last, last] if tree.classifies else [last]))


def value_bounds(tree: Tree, params: Params) -> Floats:
    """The least and the greatest value that each node may have."""
    bounds = np.full((len(tree.nodes), 2), (-np.inf, np.inf))
    if params.monotone:
        _narrow(tree.arrays, directions(params, tree.features), bounds)
    return bounds


@kernel
def _narrow(tree: Arrays, signs: Ints, bounds: Floats) -> None:
    for t in range(len(bounds)):
        node, low, high = tree.nodes[t], bounds[t, 0], bounds[t, 1]
        if not node["n_children"]:
            continue
        first, split = node["first_child"], tree.splits[node["first_split"]]
        for child in range(first, first + node["n_children"]):
            bounds[child, 0], bounds[child, 1] = low, high
        last_level = split["first_level"] + split["n_levels"] - 1
        parts_known = tree.levels[last_level]["branch"] > 0 if split["n_levels"] else split["threshold"] < np.inf
        sign = signs[split["feature"]]
        if sign and parts_known:
            middle = min(max(tree.values[first, -1] / 2 + tree.values[first + 1, -1] / 2, low), high)
            bounds[first + (sign < 0), 1] = bounds[first + (sign > 0), 0] = middle
