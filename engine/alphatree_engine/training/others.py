"""Scoring a tree on the rows outside its sample, of which only a part is in memory at a time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.compute.threads import usable_threads
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives.sample import HeldOut
from alphatree_engine.selection.sampling import rows_between
from alphatree_engine.selection.scoring import Score
from alphatree_engine.selection.shrinkage import strengths
from alphatree_engine.training.holding import hold, in_order, score_tree
from alphatree_engine.training.memory import Size, part_rows, stretches_at_once

MOST_STRETCHES = 20


class Others(NamedTuple):
    """All rows of a table but the rising `skipped` ones. `load` encodes those with some rising numbers."""

    n_all: int
    skipped: Ints
    load: Callable[[Ints], Data]

    @property
    def n_rows(self) -> int:
        return self.n_all - len(self.skipped)


def count_stretches(n_rows: int, n_features: int) -> int:
    """A stretch is scored by one thread. Their number does not depend on the machine, so neither does any rounding."""
    return min(MOST_STRETCHES, -(-n_rows // part_rows(n_features)))


def score_stretches(
    grown: Fit, others: Others, numbers: range, threads: int | None, memory: int | None, take: Callable[[Score], object]
) -> None:
    """Score some side by side, as far as they fit in `memory` bytes, and hand their scores on in order."""
    size = Size(others.n_all, len(grown.features), len(grown.target.levels or ()))
    at_once = min(len(numbers), usable_threads(threads, others.n_rows), stretches_at_once(memory, size, grown.params))
    in_order(partial(_score_stretch, grown, others), numbers, at_once, take)


def _score_stretch(grown: Fit, others: Others, number: int) -> Score:
    count, height = count_stretches(others.n_rows, len(grown.features)), part_rows(len(grown.features))
    start, stop = number * others.n_rows // count, (number + 1) * others.n_rows // count

    def load(first: int) -> HeldOut:
        data = others.load(rows_between(others.skipped, np.arange(first, min(first + height, stop))))
        return hold(grown, grown.params, grown.class_factors, grown.tree.exposed(data))

    return score_tree(grown, map(load, range(start, stop, height)), strengths(grown.params))
