"""Pessimistic error pruning (Quinlan 1987).

Each leaf is charged half an error more than it makes. From the root down, a subtree stays only if its charge is
lower than its node's by more than one standard error.
"""

import numpy as np

from alphatree_engine.growth.recipe import SLACK
from alphatree_engine.tree.structure import Tree


def pessimistic(tree: Tree) -> Tree:
    cases, as_leaf = tree.nodes["weight"] * tree.cases_per_weight, tree.mistakes + 0.5
    as_subtree = tree.leaf_sums(as_leaf)
    standard_error = np.sqrt(as_subtree * np.maximum(cases - as_subtree, 0) / cases)
    return tree.without(as_leaf <= as_subtree + standard_error + SLACK)
