"""Each step's mean loss on its training rows, in the metric of its held-out error, from the nodes' counts."""

import numpy as np

from alphatree_engine.compute.arrays import Floats
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives import loss
from alphatree_engine.tree.structure import Arrays


def training_errors(fit: Fit) -> Floats:
    tree, nodes, losses = fit.tree, fit.tree.nodes, np.empty(len(fit.tree.nodes))
    _node_losses(fit.params.loss_code(), tree.classifies, tree.arrays, tree.observed, tree.costs, losses)
    totals, inner = losses * nodes["weight"], ~tree.is_leaf
    cut_at = fit.sequence.alpha.searchsorted(nodes["collapse_alpha"][inner])
    rises = np.bincount(cut_at, (totals - tree.child_sums(totals))[inner], fit.n_steps)
    errors: Floats = np.maximum(totals[~inner].sum() + rises.cumsum(), 0) / nodes["weight"][0]
    return errors


@kernel
def _node_losses(code: int, classifies: bool, tree: Arrays, observed: Floats, costs: Floats, losses: Floats) -> None:
    """The mean loss of each node's answer on its own rows. For a number, that is their spread and how far it is off."""
    for t in range(len(losses)):
        if classifies:
            losses[t] = 0.0
            for k in range(observed.shape[1]):
                if observed[t, k] > 0:
                    losses[t] += observed[t, k] * loss(code, tree.values[t], float(k), costs)
        else:
            losses[t] = tree.nodes[t]["impurity"] + loss(code, tree.values[t], observed[t, 0], costs)
