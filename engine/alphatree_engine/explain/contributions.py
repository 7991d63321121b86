"""How much each feature moves a row's answer away from the usual one."""

from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns.data import Label
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError
from alphatree_engine.explain.shapley import n_points, shapley_values
from alphatree_engine.model.pruned import Model
from alphatree_engine.settings.declaring import class_key
from alphatree_engine.settings.weighting import ClassCodes


class Contributions(NamedTuple):
    baseline: float
    """The mean answer of the leaves, by training weight."""
    features: list[str]
    """Those that the model tests. Any other contributes nothing."""
    values: Floats
    """Rows × features. With the baseline, each row adds up to its answer."""

    @property
    def contributions(self) -> list[dict[str, float]]:
        """For each row, its features from the one that moves it most."""
        order = np.argsort(-np.abs(self.values), axis=1, kind="stable")
        names, values = np.array(self.features, object)[order], np.take_along_axis(self.values, order, 1)
        return list(map(dict, map(zip, names.tolist(), values.tolist())))


def contributions(model: Model, table: Any, class_: Label | None = None, threads: int | None = None) -> Contributions:
    """Each row's Shapley values, for the prediction or for the probability of a class, by default the last."""
    return contributions_of(model, model.binder.encode(table), class_, threads)


def contributions_of(
    model: Model, values: Floats, class_: Label | None = None, threads: int | None = None
) -> Contributions:
    """`contributions` for rows that are already encoded."""
    tree = model.tree
    if class_ is not None and not tree.classifies:
        raise InputError(f"class picks a probability to explain, and {tree.target.name!r} is a number. Leave it out.")
    code = tree.arrays.values.shape[1] - 1 if class_ is None else ClassCodes(tree.target, "class")[class_key(class_)]
    baseline, found = shapley_values(tree, code, model.required, values, threads)
    return Contributions(baseline, list(model.binder.required), found)


def steps_per_row(model: Model) -> int:
    """The work that a row takes: at each node, its way on and each point of the quadrature."""
    return len(model.tree.nodes) * (2 + n_points(model.tree, len(model.required)))
