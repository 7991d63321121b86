"""How much memory training takes."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.threads import usable_threads
from alphatree_engine.distilling.more_rows import count_more_rows
from alphatree_engine.distilling.student import MOST_FEATURES
from alphatree_engine.objectives.sample import ROW
from alphatree_engine.selection.shrinkage import strengths
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import NODE, SPLIT

_STEP_BYTES = 88
_CURVE_BYTES = 48
"""For each step and each strength of shrinkage: once for all folds, and once for each that is being scored."""

_DRAWING_BYTES, _ROLE_BYTES = 36, 12
"""For each row of the whole table while the sample is drawn: of its target, and of each column that goes with that."""
_PART_CELLS = 2**22

_SPREAD_ROOM = 2.5
"""Fractional rows enter several children, so their nodes are given more space, and are copied as it grows."""

_SPREADS_ON_A_PATH = 20
"""A feature can be split on again and again, and each time leaves a child waiting with all its missing rows."""


class Size(NamedTuple):
    """What the memory for training depends on. Regression has no classes."""

    n_rows: int
    n_features: int
    n_classes: int
    n_spread: int = 0
    """What `count_spread` gives. It matters only where missing values are `fractional`."""
    n_levels: int = 0
    """Of the category that has most."""
    n_ordered: int = 0
    """The same, among those that are ordered."""
    n_roles: int = 0
    """The columns that are read with the target, such as weights. It matters only under `max_rows`."""
    n_leaves: int = 0
    """Of the tree of all rows, once that is grown. A fold's is taken to have up to twice as many."""

    def with_rows(self, count: int) -> Self:
        """That of a table like this one, but shorter."""
        n_spread = self.n_spread * count // self.n_rows
        return self._replace(n_rows=count, n_spread=n_spread, n_levels=min(self.n_levels, count))


def size_of(data: Data, params: Params) -> Size:
    columns = zip(data.features, data.values.T, strict=True) if params.missing == "fractional" else ()
    n_spread = count_spread((len(feature.levels or ()), int(np.isnan(cells).sum())) for feature, cells in columns)
    n_levels = max(0, *data.n_levels)
    n_ordered = max(len(feature.levels or ()) * feature.ordered for feature in data.features)
    return Size(len(data.y), len(data.features), len(data.target.levels or ()), n_spread, n_levels, n_ordered)


def count_spread(features: Iterable[tuple[int, int]]) -> int:
    """About the most fractional rows held at once, from each feature's number of levels and of missing cells."""
    return max((max(n_levels, _SPREADS_ON_A_PATH) * n_missing for n_levels, n_missing in features), default=0)


def estimate_memory(size: Size, params: Params) -> int:
    """The bytes that training needs at most, one tree at a time, with the table or its sample."""
    sample = _sampled(size, params)
    table, tree, work = _bytes(sample, params)
    # The sorted columns and the finished tree are kept while the folds grow.
    growing = table + work + (table + tree if params.folds else 0)
    if sample is size:
        return growing
    drawing = (_DRAWING_BYTES + _ROLE_BYTES * size.n_roles) * size.n_rows
    return max(drawing, growing + _part_bytes(size), table + tree + _stretch_bytes(size, params))


def part_rows(n_features: int) -> int:
    """How many of the rows outside a sample are loaded at a time."""
    return max(1, _PART_CELLS // (n_features + 8))


def stretches_at_once(memory: int | None, size: Size, params: Params) -> int:
    """How many stretches of those rows can be scored side by side."""
    table, tree, _ = _bytes(_sampled(size, params), params)
    return size.n_rows if memory is None else max(1, (memory - table - tree) // _stretch_bytes(size, params))


def _sampled(size: Size, params: Params) -> Size:
    return size if params.max_rows is None or params.max_rows >= size.n_rows else size.with_rows(params.max_rows)


def _part_bytes(size: Size) -> int:
    """As it is stored, as it is picked out, and as it is encoded."""
    return 32 * min(_PART_CELLS, size.n_rows * (size.n_features + 8))


def _stretch_bytes(size: Size, params: Params) -> int:
    """A part, and a score that may have to wait for its turn beside the next. A finished tree is larger than one."""
    return _part_bytes(size) + 2 * _bytes(_sampled(size, params), params)[1]


def folds_at_once(memory: int | None, size: Size, params: Params) -> tuple[int, int]:
    """How many folds can grow side by side, and how many more can be scored meanwhile."""
    if memory is None:
        return params.folds, 0
    _, tree, work = _bytes(size, params)
    more, spare = divmod(max(0, memory - estimate_memory(size, params)), work)
    return 1 + more, spare // tree


def _bytes(size: Size, params: Params) -> tuple[int, int, int]:
    """The bytes of the table, of a finished tree with its sequence, and of growing one."""
    n_rows, n_features, n_classes = size[:3]
    table = 8 * n_rows * (n_features + 2)
    if params.algorithm == "distilled":
        return table, 2**20, _distilling_bytes(size)
    n_leaves, n_steps = _most_leaves_and_steps(size, params)
    spreads = params.missing == "fractional" and size.n_spread
    n_held = _SPREAD_ROOM * (n_rows + size.n_spread) if spreads else n_rows
    splits = (6 if params.missing == "surrogate" else 1) * (SPLIT.itemsize + 16 * size.n_ordered)
    tree = n_leaves * (2 * (NODE.itemsize + 8 * max(n_classes, 1)) + splits)
    space = 2 * n_held * (8 * n_features + ROW.itemsize)
    is_scored = bool(params.folds or params.shrinkage or params.max_rows)
    curves = _CURVE_BYTES * len(strengths(params)) * n_steps * is_scored
    # Each thread has the classes of every level, and room for more nodes than a small tree comes to.
    room = max(0, min(2 * n_rows, 2**14, 2**22 // max(n_classes, 1)) - 2 * n_leaves)
    by_level = 8 * (size.n_levels + 2 + room) * (n_classes + 40)
    by_row = 8 * n_rows * (params.objective.amounts_per_row - 1 + 6 * params.objective.ranked)
    scratch = 72 * n_rows + (by_level + by_row) * usable_threads(None, n_rows * n_features)
    # Once the space is free, the tree is held up to three times while it is put in order.
    work = max(space + tree, 3 * tree, tree + curves) + scratch
    if params.task == "survival":
        tree, work = tree + 24 * n_held + 32 * n_leaves, work + 120 * n_held
    return table, math.ceil(tree + _STEP_BYTES * n_leaves + curves), math.ceil(work)


def _most_leaves_and_steps(size: Size, params: Params) -> tuple[float, float]:
    """Pure noise gives most of both. Neighbours of one class share a leaf, and few classes cut many leaves a step."""
    unlike = 1 - 1 / max(size.n_classes, 2) if size.n_classes else 1
    n_leaves = min(size.n_rows * unlike, 2 * size.n_leaves or math.inf)
    if params.algorithm == "cart":
        depth = min(64, 64 if params.max_depth is None else params.max_depth)
        n_leaves = min(n_leaves, size.n_rows / params.min_samples_leaf, 2**depth)
    return n_leaves, min(n_leaves, size.n_rows * unlike**2)


def _distilling_bytes(size: Size) -> int:
    """Up to four threads each hold the sorted rows twice over, and a few answers for every row."""
    n_rows, width = size.n_rows + count_more_rows(size.n_rows, size.n_classes > 0), max(size.n_classes, 1)
    threads = usable_threads(None, n_rows * size.n_features)
    real, taught = (
        2 * count * (8 * features + ROW.itemsize)
        for count, features in ((size.n_rows, size.n_features), (n_rows, min(size.n_features, MOST_FEATURES)))
    )
    forest = 0 if size.n_classes else 3 * size.n_rows * NODE.itemsize
    teaching = (
        24 * n_rows * size.n_features
        + min(threads, 4) * (1.5 * real + 48 * n_rows * width + forest)
        + 64 * n_rows * width
    )
    searching = (2 + threads) * (taught + 128 * n_rows) + 8 * size.n_rows * size.n_features + 24 * n_rows * width
    return math.ceil(max(teaching, searching)) + 8 * (size.n_levels + 2) * (width + 8) * threads + 2**23
