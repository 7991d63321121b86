"""Rows that could have been in the table, for the teacher to label."""

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints, copy_of
from alphatree_engine.compute.entries import Entries
from alphatree_engine.growth.chores import Chore
from alphatree_engine.growth.grower import Grower
from alphatree_engine.growth.recipe import weighted_rows
from alphatree_engine.model.prediction import Predictor
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import GROWN

_N_TREES, _NEIGHBOURS, _SWAPPED = 4, 40, 0.35


def count_more_rows(n_rows: int, classifies: bool) -> int:
    """A number asks more of a tree than a class does: its leaves are told apart by finer differences."""
    return min(max(8 * n_rows, 7_000), 12_000) if classifies else 24_000


def more_rows(data: Data, params: Params, order: Entries, random: np.random.Generator) -> tuple[Ints, Floats]:
    """The row that each new one is a copy of, and the new ones.

    A copy takes some cells from another row in its leaf of a random tree. Any other row would break correlations.
    """
    loose = Params(task=params.task, criterion=params.criterion, min_samples_leaf=_NEIGHBOURS)
    grower, rows = Grower(data, loose, order), weighted_rows(data, loose)
    originals = np.resize(
        random.permutation(len(rows)), (_N_TREES, count_more_rows(len(rows), params.classifies) // _N_TREES)
    )
    partners = np.empty_like(originals)
    for own, found in zip(originals, partners, strict=True):
        pieces = grower.pieces(Chore.of(copy_of(rows), order.flatten()), seed=int(random.integers(1, 2**62)))
        leaves = Predictor(grower.tree(pieces)).answer(GROWN, data.values, 1).places
        sizes = np.bincount(leaves)
        starts = np.cumsum(sizes) - sizes
        found[:] = np.argsort(leaves, kind="stable")[starts[leaves[own]] + random.integers(sizes[leaves[own]])]
    values = np.empty((originals.size, len(data.features)), order="F")
    for column, cells in zip(values.T, data.values.T, strict=True):
        column[:] = cells[np.where(random.random(originals.shape) < _SWAPPED, partners, originals).ravel()]
    return originals.ravel(), values
