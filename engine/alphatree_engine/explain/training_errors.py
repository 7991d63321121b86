"""Each step's mean loss on its training rows, in the metric of its held-out error, from the nodes' counts."""

import numpy as np

from alphatree_engine.compute.arrays import Floats
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives import loss


def training_errors(fit: Fit) -> Floats:
    tree, nodes, losses = fit.tree, fit.tree.nodes, fit.tree.nodes["impurity"].copy()
    if tree.classifies:
        _class_losses(fit.params.loss_code(), tree.arrays.values, tree.costs, losses)
    totals, inner = losses * nodes["weight"], ~tree.is_leaf
    cut_at = fit.sequence.alpha.searchsorted(nodes["collapse_alpha"][inner])
    rises = np.bincount(cut_at, (totals - tree.child_sums(totals))[inner], fit.n_steps)
    errors: Floats = np.maximum(totals[~inner].sum() + rises.cumsum(), 0) / nodes["weight"][0]
    return errors


@kernel
def _class_losses(code: int, shares: Floats, costs: Floats, losses: Floats) -> None:
    for t in range(len(losses)):
        losses[t] = 0.0
        for k in range(shares.shape[1]):
            if shares[t, k] > 0:
                losses[t] += shares[t, k] * loss(code, shares[t], float(k), costs)
