"""How much memory training takes."""

import math

from alphatree_engine.growth.rules import ROW
from alphatree_engine.params import Params
from alphatree_engine.tree import NODE, SPLIT

_SPREAD_ROOM = 2.5
"""Fractional rows enter several children, so their nodes are given more space."""


def estimate_memory(n_rows: int, n_features: int, n_classes: int, params: Params) -> int:
    """The bytes that training needs at most, one tree at a time, the table included. Regression has no classes."""
    table, tree, work = _sizes(n_rows, n_features, n_classes, params)
    # The sorted columns and the finished tree are kept while the folds grow.
    return table + work + (table + tree if params.folds else 0)


def trees_at_once(memory: int | None, n_rows: int, n_features: int, n_classes: int, params: Params) -> int:
    """How many folds can grow side by side."""
    if memory is None:
        return params.folds
    spare = memory - estimate_memory(n_rows, n_features, n_classes, params)
    return 1 + max(0, spare // _sizes(n_rows, n_features, n_classes, params)[2])


def _sizes(n_rows: int, n_features: int, n_classes: int, params: Params) -> tuple[int, int, int]:
    """The bytes of the table, of a finished tree, and of growing one."""
    n_leaves = n_rows / params.min_samples_leaf * (1 - 1 / max(n_classes, 2) if n_classes else 1)
    if params.max_depth is not None and params.algorithm == "cart":
        n_leaves = min(n_leaves, 2 ** min(params.max_depth, 64))
    n_splits = 6 if params.missing == "surrogate" else 1
    tree = n_leaves * (2 * (NODE.itemsize + 8 * max(n_classes, 1)) + n_splits * SPLIT.itemsize)
    space = 2 * n_rows * (8 * n_features + ROW.itemsize) * (_SPREAD_ROOM if params.missing == "fractional" else 1)
    # While it is put in order, the tree is held twice and half of the space is still in use.
    work = max(space + tree, space / 2 + 2 * tree) + 64 * n_rows
    return 8 * n_rows * (n_features + 2), math.ceil(tree), math.ceil(work)
