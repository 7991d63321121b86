"""Which nodes of a tree belong to T(α), and what they add up to. No node is copied."""

from bisect import bisect_right
from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.tree.structure import Tree


class Outline(NamedTuple):
    tree: Tree
    alpha: float
    places: Ints
    """Where its nodes stand in the tree's arrays, in rising order. The next two have an entry for each."""
    subtree_risk: Floats
    subtree_leaves: Ints
    falls: Floats
    """The fall in weight × impurity that is credited to each feature."""

    @classmethod
    def of(cls, tree: Tree, alpha: float) -> Self:
        size, falls = len(tree.nodes), np.zeros(len(tree.features))
        places, risks, leaves = np.empty(size, np.int32), np.empty(size), np.empty(size, np.int32)
        n_nodes = _walk(tree.nodes, tree.arrays.splits, alpha, places, risks, leaves, falls)
        return cls(tree, alpha, places[:n_nodes], risks[:n_nodes], leaves[:n_nodes], falls)

    @property
    def depth(self) -> int:
        return int(self.tree.nodes["depth"][self.places[-1]])

    def n_nodes(self, max_depth: int | None = None) -> int:
        depths = self.tree.nodes["depth"]
        return len(self.places) if max_depth is None else bisect_right(self.places, max_depth, key=depths.item)


@kernel
def _walk(
    nodes: Records, splits: Records, alpha: float, places: Ints, risks: Floats, leaves: Ints, falls: Floats
) -> int:
    """On the way down, `leaves` holds each node's number of children."""
    places[0], n_nodes, i = 0, 1, 0
    while i < n_nodes:
        node = nodes[places[i]]
        risks[i], leaves[i] = node["risk"], 0
        if alpha < node["collapse_alpha"]:
            leaves[i] = node["n_children"]
            for branch in range(node["n_children"]):
                places[n_nodes] = node["first_child"] + branch
                n_nodes += 1
            for split in range(node["first_split"], node["first_split"] + node["n_splits"]):
                falls[splits[split]["feature"]] += splits[split]["importance"]
        i += 1
    child = n_nodes
    for i in range(n_nodes - 1, -1, -1):
        n_children = leaves[i]
        risks[i], leaves[i] = (0.0, 0) if n_children else (risks[i], 1)
        for _ in range(n_children):
            child -= 1
            risks[i] += risks[child]
            leaves[i] += leaves[child]
    return n_nodes
