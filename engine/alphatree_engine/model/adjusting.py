"""Turning a finished model's answers into decisions, without growing it again."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError
from alphatree_engine.model.overlap import n_seen
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives import OBJECTIVES
from alphatree_engine.objectives.quantile import QUANTILE
from alphatree_engine.pruning.weakest_link import SCORES
from alphatree_engine.settings.deciding import Adjusting
from alphatree_engine.settings.declaring import checked
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import cost_matrix
from alphatree_engine.tree.structure import Adjustment, Tree

_ROWS_LENT = 10
"""A node's spread is drawn toward its parent's as if by so many rows, since a few rows say little of it."""


def adjust(model: Model, *, validation: Any = None, training: Any = None, **settings: Any) -> Model:
    """The same tree with one of the fields of `Adjusting` set.

    An `interval` needs `validation` rows, which must not be among the `training` rows. Each is a table or `Data`.
    """
    asked = Adjusting(**{name: checked(Adjusting, name, value) for name, value in settings.items()})
    asked.check(model.target, validation is not None)
    tree = model.tree
    if asked.interval is not None and validation is not None:
        data = model.labelled(validation)
        _check_new(model, data, training)
        margins = _margins(Model.of(tree, model.origin), asked.interval, data)
        return Model.of(replace(tree, adjustment=Adjustment(None, asked.interval, margins)), model.origin)
    if asked.loss_matrix is not None:
        tree = replace(tree, costs=cost_matrix(Params(loss_matrix=asked.loss_matrix), tree.target))
    # The held-out scores were earned with other labels.
    unscored: dict[str, Any] = dict.fromkeys(SCORES)
    origin = replace(model.origin, **unscored)
    return Model.of(replace(tree, adjustment=Adjustment(asked.threshold)), origin)


def _margins(model: Model, coverage: float, data: Data) -> Floats:
    """Split conformal prediction, with each miss measured in the spread of its node (Lei et al. 2018, section 5.2)."""
    share = Fraction(str(coverage))
    rank, fewest = math.ceil(share * (len(data.y) + 1)), math.ceil(share / (1 - share))
    if len(data.y) < fewest:
        raise InputError(
            f"An interval of {coverage} needs at least {fewest:,} validation rows, and there are {len(data.y):,}. "
            "Add rows, or ask for less."
        )
    answer, spreads, values = model.answer(data.values), _spreads(model.tree), model.tree.arrays.values[:, 0]
    with np.errstate(over="ignore", invalid="ignore"):
        misses = np.abs(data.y - answer.values) / spreads[answer.places]
        margins: Floats = np.partition(misses, rank - 1)[rank - 1] * spreads
        # Many rows may miss by exactly the margin, and rounding must not shut them out.
        margins += (margins > 0) * 4 * np.spacing(np.abs(values) + margins)
    if not np.isfinite(margins).all():
        raise InputError(f"The validation rows lie too far from the predictions. Check {model.target.name!r} in them.")
    return margins


def _check_new(model: Model, data: Data, training: Any) -> None:
    if _is_training(model.tree, data):
        rows = "these rows"
    elif training is not None and (seen := n_seen(model, training, data)):
        rows = f"{seen:,} of these {len(data.y):,} rows"
    else:
        return
    raise InputError(
        f"The tree was grown on {rows}, so intervals from them would be too narrow. "
        "Use rows that it has not seen: split sets some aside."
    )


@np.errstate(over="ignore", invalid="ignore")
def _is_training(tree: Tree, data: Data) -> bool:
    """Whether the rows have the very count, mean and variance of the root's."""
    root, mean = tree.nodes[0], np.average(data.y, weights=data.weights)
    own = len(data.y), mean, np.average(np.square(data.y - mean), weights=data.weights)
    return bool(root["impurity"]) and np.allclose(
        own, (root["n_rows"], tree.observed[0, 0], root["impurity"]), 1e-10, 0
    )


def _spreads(tree: Tree) -> Floats:
    """How far each node's training rows lie from its answer, as a share of the same at the root."""
    nodes = tree.nodes
    if not nodes["impurity"][0]:
        return np.ones(len(nodes))
    objective, own, shift = OBJECTIVES[tree.criterion], nodes["impurity"], (tree.observed - tree.arrays.values)[:, 0]
    if objective.code == QUANTILE.code:  # Its impurity is a distance, and a deviance is a variance over a mean.
        variances = np.square((own + np.abs(shift)) / own[0])
    else:
        variances = (own * tree.observed[:, 0] if objective.counts else own) + np.square(shift)
        variances /= variances[0] or 1.0
    lent = _ROWS_LENT / (_ROWS_LENT + nodes["n_rows"])
    for start, end in pairwise(nodes["depth"].searchsorted(np.arange(1, nodes["depth"][-1] + 2)).tolist()):
        variances[start:end] += lent[start:end] * (variances[nodes["parent"][start:end]] - variances[start:end])
    spreads: Floats = np.sqrt(np.maximum(variances, 1e-24))
    return spreads
