"""Answering rows with T(α), straight from the grown tree."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns.binding import Binder
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import allocating_kernel, kernel, subkernel
from alphatree_engine.compute.threads import run_jobs, usable_threads
from alphatree_engine.errors import InputError
from alphatree_engine.tree.routing import Matrix, Visit, branch_of, copy_column, decide, follow
from alphatree_engine.tree.structure import SPREAD, Arrays, Tree

_ROUTE = np.dtype(
    [
        ("threshold", "<f8"),  # NaN at a split on a category
        ("collapse_alpha", "<f8"),
        ("feature", "<u4"),
        ("first_child", "<u4"),
    ],
    align=True,
)

_BLOCK_ROWS, _BLOCK_CELLS = 520, 1 << 15
"""Rows go down in blocks that fit in the cache. Not a power of two, whose columns would evict one another."""
_ROWS_PER_JOB = 1 << 13
_BINDERS_KEPT = 32


@dataclass(slots=True)
class Prediction:
    """The answers for some rows."""

    values: Ints | Floats
    """The code of each row's class, or its predicted number."""
    probabilities: Floats | None
    places: Ints
    """The last node that each row reaches whole: its leaf, or the node where it stops or is spread."""
    tree: Tree

    @property
    def leaves(self) -> Ints:
        """The ids of those nodes."""
        ids: Ints = self.tree.nodes["id"][self.places]
        return ids

    @property
    def bounds(self) -> dict[str, Floats]:
        """Each row's `lower` and `upper`, if the model has an interval."""
        if (margins := self.tree.adjustment.margins) is None:
            return {}
        return {"lower": self.values - margins[self.places], "upper": self.values + margins[self.places]}

    def survival(self, times: Any) -> Floats:
        """Rows × times: the Kaplan–Meier estimate, at each row's node, of the share that outlasts each time."""
        if self.tree.lives is None:
            raise InputError("times is for a survival tree, which this is not. Leave it out.")
        with suppress(TypeError, ValueError):
            if (times := np.array(times, np.float64, ndmin=1)).ndim == 1 and (times >= 0).all():
                return self.tree.lives.survival(self.places, times)
        raise InputError("times must be numbers from 0 up, in the unit of the target.")


class _Guide(NamedTuple):
    """T(α), as the kernels read it."""

    tree: Arrays
    routes: Records
    tested_until: Floats
    """For each feature, the α from which no node tests it."""
    costs: Floats
    multiway: bool
    alpha: float


class Predictor:
    """A tree, with the few fields that a row needs on its way down packed close together."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._routes = np.zeros(len(tree.nodes), _ROUTE)
        self._tested_until = np.full(len(tree.features), -np.inf)
        _pack_routes(tree.arrays, self._routes, self._tested_until)
        self._binders: dict[tuple[int, ...] | None, Binder] = {}

    def binder(self, required: tuple[int, ...]) -> Binder:
        """Encodes rows as these features. Neighbouring steps of a tree mostly share one."""
        if (binder := self._binders.get(required)) is None:
            whole = self._binders.get(None) or Binder(self.tree.features, self.tree.spelling)
            binder, others = whole.only(required), list(self._binders.items())[-_BINDERS_KEPT:]
            self._binders = {**dict(others), None: whole, required: binder}
        return binder

    def tested(self, alpha: float) -> tuple[int, ...]:
        """The features that T(α) tests."""
        return tuple(np.flatnonzero(alpha < self._tested_until).tolist())

    def answer(self, alpha: float, values: Floats, threads: int | None = None) -> Prediction:
        tree, cells, n_rows = self.tree, Matrix.of(values), len(values)
        places, labels = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
        answers = np.empty((n_rows, tree.arrays.values.shape[1]))

        # Plain tuples, because Numba takes microseconds to find the type of a named one.
        arguments = (*tree.arrays,), (self._routes, self._tested_until, tree.costs, tree.multiway, alpha), (*cells,)

        def answer(start: int) -> None:
            _answer(*arguments, start, min(start + _ROWS_PER_JOB, n_rows), (places, answers, labels))

        if n_rows <= _ROWS_PER_JOB:
            answer(0)
        else:
            run_jobs(answer, range(0, n_rows, _ROWS_PER_JOB), usable_threads(threads, n_rows))
        if not tree.classifies:
            return Prediction(answers[:, 0], None, places, tree)
        return Prediction(_by_threshold(tree, answers, labels), answers, places, tree)


def node_predictions(tree: Tree, at: slice | Ints = slice(None)) -> Ints | Floats:
    """What each node, or each of some, answers as a leaf: the code of a class, or its number."""
    values = tree.arrays.values[at]
    if not tree.classifies:
        return values[:, 0]
    labels = np.empty(len(values), np.int32)
    _decide_all(values, tree.costs, labels)
    return _by_threshold(tree, values, labels)


def node_bounds(tree: Tree) -> dict[str, Floats]:
    """Each node's `lower` and `upper`, if the tree has an interval."""
    return Prediction(tree.arrays.values[:, 0], None, np.arange(len(tree.nodes)), tree).bounds


def _by_threshold(tree: Tree, shares: Floats, labels: Ints) -> Ints:
    if tree.adjustment.threshold is not None:
        labels[:] = shares[:, 1] >= tree.adjustment.threshold
    return labels


@kernel
def _decide_all(shares: Floats, costs: Floats, labels: Ints) -> None:
    for i in range(len(labels)):
        labels[i] = decide(shares[i], costs)


@kernel
def _pack_routes(tree: Arrays, routes: Records, tested_until: Floats) -> None:
    for t in range(len(routes)):
        node, route = tree.nodes[t], routes[t]
        route["collapse_alpha"], route["first_child"] = node["collapse_alpha"], node["first_child"]
        splits = tree.splits[node["first_split"] : node["first_split"] + node["n_splits"]]
        for split in splits:
            tested_until[split["feature"]] = max(tested_until[split["feature"]], node["collapse_alpha"])
        if len(splits):
            route["feature"] = splits[0]["feature"]
            route["threshold"] = np.nan if splits[0]["n_levels"] else splits[0]["threshold"]


@allocating_kernel
def _answer(arrays: Any, rest: Any, matrix: Any, start: int, end: int, out: tuple[Ints, Floats, Ints]) -> None:
    tree, cells, (places, answers, labels) = Arrays(*arrays), Matrix(*matrix), out
    guide = _Guide(tree, *rest)
    width, n_nodes = max(1, len(guide.tested_until)), len(tree.nodes)
    height = min(end - start, _BLOCK_ROWS, 24 + _BLOCK_CELLS // width)
    block = Matrix(np.empty(height * width), 1, height)
    moving, spread = np.empty(height, np.uint32), np.empty(height, np.uint32)
    visit = Visit(places[:0], np.empty(0), np.empty(0, np.int8))
    for first in range(start, end, max(height, 1)):
        rows = slice(first, min(first + height, end))
        _fill_block(guide, cells, first, rows.stop - first, block)
        n_spread = _descend(guide, block, moving, places[rows], spread)
        _look_up(tree.values, places[rows], answers[rows])
        if n_spread and not len(visit.nodes):
            visit = Visit(np.empty(n_nodes, np.int32), np.empty(n_nodes), np.empty(n_nodes, np.int8))
        for row in spread[:n_spread]:
            _mix(guide, cells, first + row, visit, answers[first + row])
        _decide_all(answers[rows], guide.costs, labels[rows])


@subkernel
def _fill_block(guide: _Guide, cells: Matrix, first: int, n_rows: int, block: Matrix) -> None:
    """Copy the columns that are tested. Reading them in order is far quicker than reading them as the tree asks."""
    for feature in range(len(guide.tested_until)):
        if guide.alpha < guide.tested_until[feature]:
            copy_column(cells, first, feature, block.flat[feature * block.column_step :][:n_rows])


@subkernel
def _descend(guide: _Guide, block: Matrix, moving: Ints, places: Ints, spread: Ints) -> int:
    """Move all rows down one level at a time, so that their waits for memory overlap. List those that are spread."""
    tree, routes, _, _, multiway, alpha = guide
    for row in range(len(places)):
        moving[row], places[row] = row, 0
    n_moving, n_spread = np.uint64(len(places)), 0
    while n_moving:
        n_still = np.uint64(0)
        for i in range(n_moving):
            row = moving[i]
            place = np.uint32(places[row])
            route = routes[place]
            is_inner = alpha < route["collapse_alpha"]
            value = block.flat[np.uint64(route["feature"] * block.column_step + row)]
            branch = np.int64(value > route["threshold"])
            if is_inner & (np.isnan(value) | np.isnan(route["threshold"])):
                branch = np.int64(branch_of(tree, multiway, tree.nodes[place], block, row))
                if branch < 0:
                    spread[n_spread] = row
                    n_spread += branch == SPREAD
                    continue
            places[row] = place + is_inner * (route["first_child"] + branch - place)
            moving[n_still] = row
            n_still += np.uint64(is_inner)
        n_moving = n_still
    return n_spread


@subkernel
def _look_up(values: Floats, places: Ints, answers: Floats) -> None:
    for row in range(np.uint64(len(places))):
        value = values[np.uint32(places[row])]
        for k in range(np.uint64(len(value))):
            answers[row, k] = value[k]


@subkernel
def _mix(guide: _Guide, cells: Matrix, row: int, visit: Visit, answer: Floats) -> None:
    for k in range(len(answer)):
        answer[k] = 0.0
    for j in range(follow(guide.tree, guide.multiway, guide.alpha, cells, row, visit)):
        if visit.ends[j]:
            for k in range(len(answer)):
                answer[k] += visit.shares[j] * guide.tree.values[visit.nodes[j], k]
