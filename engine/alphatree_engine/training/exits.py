"""Filing the training rows of a survival tree under its leaves."""

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.tree.lives import exits_of
from alphatree_engine.tree.routing import Matrix, Visit, follow
from alphatree_engine.tree.structure import GROWN, Arrays, Tree

_PART = np.dtype([("row", "<i8"), ("leaf", "<i8"), ("share", "<f8")], align=True)


def with_lives(tree: Tree, data: Data) -> Tree:
    """A row that is spread leaves each leaf by its share."""
    route = tree.arrays, Matrix.of(data.values), len(data.y), Visit.room_for(tree.arrays)
    parts = np.empty(len(data.y), _PART)
    if (n_parts := _list_parts(*route, parts)) > len(parts):
        _list_parts(*route, parts := np.empty(n_parts, _PART))
    exits = exits_of(data)[parts["row"]]
    exits["weight"] *= parts["share"]
    exits["events"] *= parts["share"]
    return tree.with_exits(parts["leaf"], exits)


@kernel
def _list_parts(tree: Arrays, cells: Matrix, n_rows: int, visit: Visit, parts: Records) -> int:
    """Write as many parts as there is room for, and count all."""
    size = 0
    for row in range(n_rows):
        for j in range(follow(tree, False, GROWN, cells, row, visit)):
            if visit.ends[j] and size < len(parts):
                parts[size]["row"], parts[size]["leaf"], parts[size]["share"] = row, visit.nodes[j], visit.shares[j]
            size += int(visit.ends[j])
    return size
