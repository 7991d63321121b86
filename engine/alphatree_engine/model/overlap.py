"""Whether rows that should be new to a model are among those that it was grown on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphatree_engine.columns.data import Data
from alphatree_engine.model.pruned import Model

_HARMLESS = 0.05
"""If so many validation rows are fitted perfectly, a 90% interval still covers 89.5%."""


def n_seen(model: Model, training: Any, rows: Data) -> int:
    """How many rows repeat a training row in the target and all tested features; 0 if chance may explain them.

    New rows repeat old ones too, where values are few. So only training rows that have no twin are looked for. A new
    row meets one of those about as often as a training row has exactly one twin (Good 1953). `training` is a table, or
    the `Data` that the tree was grown on, which may lack the other features.
    """
    training = training if isinstance(training, Data) else model.labelled(training)
    keys, counts = np.unique(_keys(model, training), return_counts=True)
    is_found = np.isin(keys, own := _keys(model, rows))
    by_chance = 2 * ((counts == 2).sum() + 2) / len(training.y)
    if (is_found & (counts == 1)).sum() <= (1.5 * by_chance + _HARMLESS) * len(own) + 3:
        return 0
    return int(np.isin(own, keys[is_found]).sum())


def _keys(model: Model, data: Data) -> NDArray[np.uint64]:
    """A hash of each row."""
    tested = (data.values[:, j] for j, each in enumerate(data.features) if each.name in model.binder.required)
    keys = np.zeros(len(data.y), np.uint64)
    for cells in (*tested, data.y if data.times is None else data.times):
        keys ^= np.where(np.isnan(cells), np.nan, cells + 0.0).view(np.uint64)  # One NaN, and one zero.
        keys ^= keys >> np.uint64(32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
    return keys
