"""Hierarchical shrinkage (Agarwal et al. 2022): a node keeps only part of its difference from its parent.

    value(t) = value(parent) + (observed(t) − observed(parent)) / (1 + λ / n_rows(parent))

The code works with the *lag*, observed − value, which is exactly 0 when λ is.
"""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import Tree


def strengths(params: Params) -> Floats:
    """The λ to choose from. No class is left certain unless that is asked for."""
    if params.shrinkage != "auto":
        return np.array([params.shrinkage], float)
    return np.array(
        [0.0] * (not params.classifies or params.algorithm == "distilled") + [2.0**power for power in range(9)]
    )


def shrunk(tree: Tree, strength: float) -> Tree:
    if not strength:
        return tree
    values = np.zeros_like(tree.arrays.values)
    _find_lags(tree.nodes, tree.arrays.values, strength, values)
    np.subtract(tree.arrays.values, values, out=values)
    return tree.answering(values.clip(0, 1, out=values) if tree.classifies else values)


@inline
def held_back(strength: float, parent: Records) -> float:
    """The share of a child's difference from its parent that is added to its lag."""
    return float(strength / (strength + parent["n_rows"]))


@kernel
def _find_lags(nodes: Records, observed: Floats, strength: float, lags: Floats) -> None:
    for t in range(1, len(nodes)):
        parent = nodes[t]["parent"]
        for k in range(lags.shape[1]):
            lags[t, k] = lags[parent, k] + held_back(strength, nodes[parent]) * (observed[t, k] - observed[parent, k])
