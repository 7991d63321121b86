"""Reduced-error pruning (Quinlan 1987): children first, collapse a node that does as well on held-out rows as a leaf.

A row that is spread over several branches counts in each by its share.
"""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Mask, Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.objectives import loss
from alphatree_engine.objectives.sample import HeldOut
from alphatree_engine.tree.routing import Visit, follow
from alphatree_engine.tree.structure import GROWN, Arrays, Tree

_TIE = 1e-9


def reduced_error(tree: Tree, held: HeldOut, prune_ties: bool) -> Tree:
    as_leaf, as_subtree = np.zeros(len(tree.nodes)), np.zeros(len(tree.nodes))
    visit, collapsed = Visit.room_for(tree.arrays), np.empty(len(tree.nodes), np.bool_)
    _add_losses(tree.arrays, tree.multiway, held, visit, as_leaf, as_subtree)
    _collapse(tree.nodes, as_leaf, as_subtree, prune_ties, collapsed)
    return tree.without(collapsed)


@kernel
def _add_losses(tree: Arrays, multiway: bool, held: HeldOut, visit: Visit, entering: Floats, ending: Floats) -> None:
    """Sum each node's loss over the rows that enter it, and over those that go no further."""
    for i in range(len(held.rows)):
        row = held.rows[i]
        for j in range(follow(tree, multiway, GROWN, held.cells, row["source"], visit)):
            node = visit.nodes[j]
            cost = row["weight"] * visit.shares[j] * loss(held.goal, tree.values[node], row)
            entering[node] += cost
            ending[node] += cost * visit.ends[j]


@kernel
def _collapse(nodes: Records, as_leaf: Floats, as_subtree: Floats, prune_ties: bool, collapsed: Mask) -> None:
    for t in range(len(nodes) - 1, -1, -1):
        if prune_ties:
            collapsed[t] = as_leaf[t] <= as_subtree[t] * (1 + _TIE)
        else:
            collapsed[t] = as_leaf[t] < as_subtree[t] * (1 - _TIE)
        if t:
            as_subtree[nodes[t]["parent"]] += as_leaf[t] if collapsed[t] else as_subtree[t]
