"""The loss of an answer on a held-out row."""

from typing import NamedTuple, Self

from alphatree_engine.columns.data import UNSEEN
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.kernel import inline
from alphatree_engine.tree.routing import Matrix, decide
from alphatree_engine.tree.structure import Tree

MISTAKES, BRIER, SQUARED = range(3)


class HeldOut(NamedTuple):
    """Rows that a tree was not grown on, and how its answers for them are charged."""

    cells: Matrix
    rows: Records
    loss: int
    costs: Floats

    @classmethod
    def of(cls, tree: Tree, values: Floats, rows: Records, metric: str) -> Self:
        loss = SQUARED if tree.target.levels is None else BRIER if metric == "brier" else MISTAKES
        return cls(Matrix.of(values), rows, loss, tree.costs)


@inline
def loss_of(held: HeldOut, value: Floats, y: float) -> float:
    """The loss of answering with these probabilities, or this mean, when the truth is `y`."""
    if held.loss == SQUARED:
        return float((value[0] - y) ** 2)
    if held.loss == BRIER:
        loss = 1.0 if y == UNSEEN else 0.0
        for k in range(len(value)):
            loss += (value[k] - (k == y)) ** 2
        return loss
    label = decide(value, held.costs)
    return float(held.costs[int(y), label]) if len(held.costs) and y != UNSEEN else 1.0 * (label != y)
