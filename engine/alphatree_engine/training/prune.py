"""Pruning a grown tree by the name of a method."""

import math
import sys
from typing import Literal

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.growth.recipe import ROW, Recipe
from alphatree_engine.model.fitted import Fit, training_rows
from alphatree_engine.model.pruned import Model, Origin
from alphatree_engine.pruning.bottom_up import bottom_up
from alphatree_engine.pruning.error_based import Raising, error_based
from alphatree_engine.pruning.pessimistic import pessimistic
from alphatree_engine.pruning.reduced_error import reduced_error
from alphatree_engine.training.job import held_out, validate
from alphatree_engine.tree.routing import Matrix

METHODS = ("cost_complexity", "bottom_up", "reduced_error", "pessimistic", "error_based")
CONFIDENCE = 0.25


def default_ties(fit: Fit) -> Literal["prune", "keep"]:
    """Quinlan prunes when held-out errors are equal; the textbooks' examples do not."""
    return "keep" if fit.params.preset == "textbook" else "prune"


def prune(
    fit: Fit,
    method: str = "cost_complexity",
    *,
    alpha: float | None = None,
    validation: Data | None = None,
    data: Data | None = None,
    ties: Literal["prune", "keep"] | None = None,
    confidence: float = CONFIDENCE,
    subtree_raising: bool = True,
) -> Model:
    """Prune the grown tree.

    `cost_complexity` takes `alpha`, or `validation` rows to choose a step on; `bottom_up` takes `alpha`;
    `reduced_error` takes `validation` and `ties`; `error_based` takes `confidence`, and for `subtree_raising` the
    training `data`.
    """
    if method not in METHODS:
        raise InputError(f"There is no pruning method {method!r}. {suggest(method, METHODS)}")
    if method == "cost_complexity":
        step = None if validation is None else validate(fit, validation).chosen[fit.params.select]
        return fit.model(alpha=alpha, step=step)
    if method == "bottom_up":
        if alpha is None or not 0 <= alpha < math.inf:
            raise InputError("bottom_up needs alpha, the cost of a leaf: a finite number from 0 up.")
        alpha = float(alpha)
        ccp_alpha, cp = (min(alpha / unit, sys.float_info.max) for unit in fit.sequence.units)
        return Model.of(bottom_up(fit.tree, alpha), Origin(method, None, alpha, ccp_alpha, cp))
    if method == "reduced_error":
        if validation is None:
            raise InputError("reduced_error needs validation rows, which the tree was not grown on.")
        if ties not in ("prune", "keep", None):
            raise InputError(f"ties is 'prune' or 'keep', not {ties!r}.")
        prune_ties = (ties or default_ties(fit)) == "prune"
        return Model.of(reduced_error(fit.tree, held_out(fit, validation, "error"), prune_ties), Origin(method))

    _check_counts_errors(fit, method)
    if method == "pessimistic":
        return Model.of(pessimistic(fit.tree), Origin(method))
    if not 0 < confidence <= 0.5:
        raise InputError(f"confidence must be above 0 and at most 0.5, not {confidence!r}. Lower prunes more.")
    rows, values = np.empty(0, ROW), np.empty((0, 0))
    if subtree_raising:
        if data is None:
            raise InputError(
                "Raising a subtree recounts the training rows. Give them, or set subtree_raising to false."
            )
        rows, values = training_rows(fit, data), data.values
    raising = Raising(rows, Matrix.of(values), Recipe.of(fit.params, len(fit.class_factors)))
    return Model.of(error_based(fit.tree, float(confidence), raising), Origin(method))


def _check_counts_errors(fit: Fit, method: str) -> None:
    if fit.target.levels is None:
        cause = "a regression tree has none"
    elif len(fit.tree.costs):
        cause = "takes no account of this tree's loss_matrix"
    else:
        return
    raise InputError(f"{method} counts misclassified rows, and {cause}. Use cost_complexity or reduced_error.")
