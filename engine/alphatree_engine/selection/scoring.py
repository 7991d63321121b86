"""The held-out loss of every step of a tree's sequence, in one pass over the rows."""

from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.compute.sorting import argsort
from alphatree_engine.objectives import loss
from alphatree_engine.objectives.sample import HeldOut
from alphatree_engine.tree.routing import Visit, follow
from alphatree_engine.tree.structure import Arrays, Tree


class _Walk(NamedTuple):
    """Scratch space for one row: the nodes that it enters, their order from the last cut to the first, its answer."""

    visit: Visit
    keys: Floats
    order: Ints
    mixed: Floats


def loss_sums(tree: Tree, steps: Ints, n_steps: int, held: HeldOut, unit: float) -> Floats:
    """For each step, Σw·l, Σw²·l and Σw²·l², with the loss l counted in `unit`s so that its square cannot overflow.

    `steps` has the step at which each inner node is cut.
    """
    changes = np.zeros((n_steps, 3))
    n_nodes, n_values = tree.arrays.values.shape
    walk = _Walk(Visit.room_for(tree.arrays), np.empty(n_nodes), np.empty(n_nodes, np.int32), np.empty(n_values))
    _add_changes(tree.arrays, tree.multiway, steps, held, 1 / unit, walk, changes)
    return np.cumsum(changes, axis=0, out=changes)


@kernel
def _add_changes(
    tree: Arrays, multiway: bool, steps: Ints, held: HeldOut, scale: float, walk: _Walk, changes: Floats
) -> None:
    """Follow each row's answer from the root's to step 0's, and book each change of loss at the step that undoes it.

    A spread row is scored on its mixed answer, which is why losses cannot simply be summed node by node.
    """
    visit, keys, order, mixed = walk
    for i in range(len(held.rows)):
        row = held.rows[i]
        size = follow(tree, multiway, 0.0, held.cells, row["source"], visit)
        in_order = True
        for j in range(size):
            keys[j] = -steps[tree.nodes[visit.nodes[j]]["parent"]] if j else -np.inf
            order[j] = j
            in_order &= j == 0 or keys[j] >= keys[j - 1]
        if not in_order:
            argsort(keys[:size], order)
        cost = 0.0
        for place in range(size):
            j = order[place]
            node, share = visit.nodes[j], visit.shares[j]
            for k in range(len(mixed)):
                if share == 1:
                    mixed[k] = tree.values[node, k]
                else:
                    mixed[k] += share * (tree.values[node, k] - tree.values[tree.nodes[node]["parent"], k])
            if place + 1 == size or keys[order[place + 1]] != keys[j]:
                pruned, cost = cost, scale * loss(held.loss, mixed, row["y"], held.costs)
                if place and cost != pruned:
                    _book(changes[int(-keys[j])], row["weight"], pruned, cost)
        _book(changes[0], row["weight"], cost, 0.0)


@inline
def _book(sums: Floats, weight: float, after: float, before: float) -> None:
    sums[0] += weight * (after - before)
    sums[1] += weight * weight * (after - before)
    sums[2] += weight * weight * (after * after - before * before)
