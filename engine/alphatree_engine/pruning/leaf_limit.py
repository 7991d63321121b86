"""The subtree of least risk that has no more than so many leaves. The sequence can skip that size; this does not."""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.tree.structure import Tree


def within_leaves(tree: Tree, most: int) -> Tree:
    """For a binary tree. Each node has a run of places, one for each number of leaves that its subtree could keep."""
    starts = np.append(0, np.minimum(tree.leaf_sums(1.0), most).astype(np.int64).cumsum())
    risks, on_left, sizes = (
        np.full(starts[-1], np.inf),
        np.zeros(starts[-1], np.int64),
        np.zeros(len(tree.nodes), np.int64),
    )
    _share_out(tree.nodes, tree.is_forced, starts, risks, on_left, sizes)
    return tree.without(sizes <= 1)


@kernel
def _share_out(nodes: Records, forced: Mask, starts: Ints, risks: Floats, on_left: Ints, sizes: Ints) -> None:
    for t in range(len(nodes) - 1, -1, -1):
        risks[starts[t]], left = np.inf if forced[t] else nodes[t]["risk"], nodes[t]["first_child"]
        for i in range(starts[left + 1] - starts[left] if nodes[t]["n_children"] else 0):
            for j in range(min(starts[left + 2] - starts[left + 1], starts[t + 1] - starts[t] - i - 1)):
                risk, at = risks[starts[left] + i] + risks[starts[left + 1] + j], starts[t] + i + j + 1
                if risk < risks[at]:
                    risks[at], on_left[at] = risk, i + 1
    sizes[0] = starts[1]
    for t in range(len(nodes)):
        if sizes[t] > 1:
            left = nodes[t]["first_child"]
            sizes[left] = on_left[starts[t] + sizes[t] - 1]
            sizes[left + 1] = sizes[t] - sizes[left]
