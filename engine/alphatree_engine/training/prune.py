"""Pruning a grown tree by the name of a method."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.errors import InputError, Remedy
from alphatree_engine.growth.monotone import held_monotone
from alphatree_engine.growth.recipe import goal_of
from alphatree_engine.model.fitted import Fit, training_rows
from alphatree_engine.model.pruned import Model, Origin
from alphatree_engine.objectives.sample import ROW
from alphatree_engine.pruning.bottom_up import bottom_up
from alphatree_engine.pruning.error_based import Raising, error_based
from alphatree_engine.pruning.pessimistic import pessimistic
from alphatree_engine.pruning.reduced_error import reduced_error
from alphatree_engine.settings.choosing import SELECTORS, Pruning, check_options
from alphatree_engine.settings.declaring import checked
from alphatree_engine.training.holding import held_out, validate
from alphatree_engine.tree.routing import Matrix
from alphatree_engine.tree.structure import Tree


def resolve_pruning(fit: Fit, **given: Any) -> Pruning:
    """Quinlan prunes when held-out errors are equal; the textbooks' examples do not."""
    usual: dict[str, Any] = {"ties": "keep" if fit.params.preset == "textbook" else "prune"}
    return Pruning(**usual | {name: checked(Pruning, name, value) for name, value in given.items()})


def prune(
    fit: Fit,
    method: str = "cost_complexity",
    *,
    validation: Data | None = None,
    data: Data | None = None,
    **options: Any,
) -> Model:
    """Prune the grown tree. The options are the fields of `Pruning`. Raising subtrees needs the training `data`."""
    options = {name: value for name, value in options.items() if value is not None}
    asked = resolve_pruning(fit, method=method, **options)
    check_options(method, [*options, *["validation"] * (validation is not None)])
    if method == "cost_complexity":
        return fit.model(**options if validation is None else {"step": validate(fit, validation).step_of()})
    if method == "manual":
        return _by_hand(fit, asked.nodes or [], {name: options.get(name) for name in SELECTORS})
    tree = fit.tree.answering(fit.tree.observed)

    def model(pruned: Tree, *scales: float | None) -> Model:
        return Model.of(held_monotone(pruned, fit.params), Origin(method, None, *scales))

    if method == "bottom_up" and asked.alpha is not None:
        ccp_alpha, cp = (min(asked.alpha / unit, sys.float_info.max) for unit in fit.sequence.units)
        return model(bottom_up(tree, asked.alpha), asked.alpha, ccp_alpha, cp)
    if method == "reduced_error" and validation is not None:
        return model(reduced_error(tree, held_out(fit, validation, "error"), asked.ties == "prune"))

    _check_counts_errors(fit, method)
    if method == "pessimistic":
        return model(pessimistic(tree))
    rows, values = np.empty(0, ROW), np.empty((0, 0))
    if asked.subtree_raising:
        if data is None:
            raise InputError(
                "Raising a subtree recounts the training rows. Give them, or set subtree_raising to false."
            )
        data, rows = training_rows(fit, data)
        values = data.values
    raising = Raising(rows, Matrix.of(values), goal_of(fit.params, fit.target))
    return model(error_based(tree, asked.confidence, raising))


def _by_hand(fit: Fit, nodes: list[int], selector: dict[str, Any]) -> Model:
    """A node that is already a leaf, or gone, stays so. A forced one is cut like any other, since the user says so."""
    if (last := max(nodes, default=0)) >= len(fit.tree.nodes):
        raise InputError(f"nodes has {last}, but the tree's nodes are 0 to {len(fit.tree.nodes) - 1}.")
    tree = replace(fit.model(**selector).tree, forced=())
    return Model.of(tree.without(np.isin(tree.nodes["id"], nodes)), Origin("manual"))


def _check_counts_errors(fit: Fit, method: str) -> None:
    if not fit.tree.classifies:
        cause = "a regression tree has none"
    elif len(fit.tree.costs):
        cause = "takes no account of this tree's loss_matrix"
    else:
        return
    remedy = Remedy("invalid", "Use cost_complexity or reduced_error.")
    raise InputError(f"{method} counts misclassified rows, and {cause}.", remedy)
