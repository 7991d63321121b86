"""Making one tree of the pieces that spells of the loop have written."""

import numpy as np

from alphatree_engine.compute.arrays import Ints
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.growth.loop import Piece
from alphatree_engine.tree.structure import GROWN, Arrays, arrange

KEY_BITS = 32
"""A node's key is the number of the spell that wrote it, then its place in what that spell wrote."""


def joined(pieces: list[Piece]) -> Arrays:
    """One tree from the pieces, which are let go as they are copied."""
    n_nodes, n_splits, n_levels, firsts = 0, 0, 0, []
    for more_nodes, more_splits, more_levels in [map(len, piece.arrays[:3]) for piece in pieces]:
        firsts.append((n_nodes, n_splits, n_levels))
        n_nodes, n_splits, n_levels = n_nodes + more_nodes, n_splits + more_splits, n_levels + more_levels
    whole = Arrays.empty(n_nodes, n_splits, n_levels, pieces[0].arrays.values.shape[1])
    starts, places, n_placed = np.array(firsts), np.empty(n_nodes, np.int32), 1
    pieces.reverse()
    while pieces:
        n_placed = _append(pieces.pop(), starts, whole, places, n_placed)
    arranged = arrange(whole, GROWN)[0]
    arranged.nodes["id"] = np.arange(n_nodes)
    return arranged


@kernel
def _append(piece: Piece, starts: Ints, whole: Arrays, places: Ints, n_placed: int) -> int:
    """Copy a piece in, each node to the place that its parent, whose spell began earlier, has kept for it."""
    own, number = piece.arrays, piece.first_key >> KEY_BITS
    first_node, first_split, first_level = starts[number, 0], starts[number, 1], starts[number, 2]
    for i in range(len(own.nodes)):
        place, key = 0, piece.kinship[i]["parent"]
        if key >= 0:
            parent = places[starts[key >> KEY_BITS, 0] + (key & (1 << KEY_BITS) - 1)]
            place = whole.nodes[parent]["first_child"] + piece.kinship[i]["branch"]
        places[first_node + i], whole.nodes[place] = place, own.nodes[i]
        for k in range(own.values.shape[1]):
            whole.values[place, k] = own.values[i, k]
        whole.nodes[place]["first_split"] += first_split
        whole.nodes[place]["first_child"] = n_placed
        n_placed += own.nodes[i]["n_children"]
    for i in range(len(own.splits)):
        whole.splits[first_split + i] = own.splits[i]
        whole.splits[first_split + i]["first_level"] += first_level
    for i in range(len(own.levels)):
        whole.levels[first_level + i] = own.levels[i]
    return n_placed
