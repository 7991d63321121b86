"""Each step's mean loss on its training rows, in the metric of its held-out error, from the nodes' counts.

Those tell what a shrunk answer loses for classes and for squared error only. For the others it is the loss of what
each leaf observed.
"""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives import loss
from alphatree_engine.objectives.sample import ROW, Goal


def training_errors(fit: Fit) -> Floats:
    tree, nodes, losses = fit.tree, fit.tree.nodes, np.empty(len(fit.tree.nodes))
    if tree.classifies:
        goal = Goal.of(fit.params.loss_code(), tree.costs, None, None)
        _class_losses(goal, tree.arrays.values, tree.observed, np.zeros(1, ROW), losses)
    else:
        off = (tree.arrays.values - tree.observed)[:, 0] if tree.criterion == "squared_error" else 0.0
        losses = nodes["impurity"] + np.square(off)
    totals, inner = losses * nodes["weight"], ~tree.is_leaf
    cut_at = fit.sequence.alpha.searchsorted(nodes["collapse_alpha"][inner])
    rises = np.bincount(cut_at, (totals - tree.child_sums(totals))[inner], fit.n_steps)[: fit.n_steps]
    errors: Floats = np.maximum(totals[~inner].sum() + rises.cumsum(), 0) / nodes["weight"][0]
    return errors


@kernel
def _class_losses(goal: Goal, answers: Floats, observed: Floats, row: Records, losses: Floats) -> None:
    """The mean loss of each node's answer on its own rows."""
    for t in range(len(losses)):
        losses[t] = 0.0
        for k in range(observed.shape[1]):
            if observed[t, k] > 0:
                row[0]["y"] = k
                losses[t] += observed[t, k] * loss(goal, answers[t], row[0])
