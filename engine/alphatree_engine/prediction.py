"""Answering rows with T(α), straight from the grown tree."""

from dataclasses import dataclass

import numpy as np

from alphatree_engine.data import Floats, Ints, Records
from alphatree_engine.kernel import allocating_kernel, kernel, subkernel
from alphatree_engine.routing import Cells, Visit, branch_of, cell, decide, follow
from alphatree_engine.threads import run_jobs, usable_threads
from alphatree_engine.tree import SPREAD, Arrays, Tree

_ROUTE = np.dtype(
    [
        ("threshold", "<f8"),  # NaN at a split on a category
        ("collapse_alpha", "<f8"),
        ("feature", "<u4"),
        ("first_child", "<u4"),
    ],
    align=True,
)

_BLOCK = 128
_ROWS_PER_JOB = 1 << 13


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


class Predictor:
    """A tree, with the few fields that a row needs on its way down packed close together."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._routes = np.empty(len(tree.nodes), _ROUTE)
        self._tested_until = np.full(len(tree.features), -np.inf)
        _pack_routes(tree.arrays, self._routes, self._tested_until)

    def tested(self, alpha: float) -> tuple[int, ...]:
        """The features that T(α) tests."""
        return tuple(np.flatnonzero(alpha < self._tested_until).tolist())

    def apply(self, alpha: float, values: Floats, threads: int | None = None) -> Prediction:
        tree, cells, n_rows = self.tree, Cells.of(values), len(values)
        places, labels = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
        answers = np.empty((n_rows, tree.arrays.values.shape[1]))

        def answer(start: int) -> None:
            # Spelled out, because Numba takes microseconds to find the type of a named tuple.
            arguments = (*tree.arrays, self._routes, tree.costs, tree.multiway, alpha, *cells)
            _answer(*arguments, start, min(start + _ROWS_PER_JOB, n_rows), places, answers, labels)

        if n_rows <= _ROWS_PER_JOB:
            answer(0)
        else:
            run_jobs(answer, range(0, n_rows, _ROWS_PER_JOB), usable_threads(threads, n_rows))
        if tree.target.levels is None:
            return Prediction(answers[:, 0], None, places, tree)
        return Prediction(labels, answers, places, tree)


def node_predictions(tree: Tree) -> Ints | Floats:
    """What each node answers as a leaf: the code of a class, or its mean."""
    if tree.target.levels is None:
        return tree.arrays.values[:, 0]
    labels = np.empty(len(tree.nodes), np.int32)
    _decide_all(tree.arrays.values, tree.costs, labels)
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
def _answer(
    nodes: Records,
    splits: Records,
    levels: Records,
    values: Floats,
    routes: Records,
    costs: Floats,
    multiway: bool,
    alpha: float,
    flat: Floats,
    row_step: int,
    column_step: int,
    start: int,
    end: int,
    places: Ints,
    answers: Floats,
    labels: Ints,
) -> None:
    tree, cells = Arrays(nodes, splits, levels, values), Cells(flat, row_step, column_step)
    moving, spread = np.empty(_BLOCK, np.uint32), np.empty(end - start, np.uint32)
    n_spread = 0
    for first in range(start, end, _BLOCK):
        n_spread += _descend(
            tree, routes, multiway, alpha, cells, first, min(first + _BLOCK, end), moving, places, spread[n_spread:]
        )
    for row in range(start, end):
        for k in range(values.shape[1]):
            answers[row, k] = values[places[row], k]
    if n_spread:
        visit = Visit(np.empty(len(nodes), np.int32), np.empty(len(nodes)), np.empty(len(nodes), np.int8))
        for row in spread[:n_spread]:
            _mix(tree, multiway, alpha, cells, row, visit, answers[row])
    _decide_all(answers[start:end], costs, labels[start:end])


@subkernel
def _descend(
    tree: Arrays,
    routes: Records,
    multiway: bool,
    alpha: float,
    cells: Cells,
    start: int,
    end: int,
    moving: Ints,
    places: Ints,
    spread: Ints,
) -> int:
    """Move a block of rows down one level at a time, so that their waits for memory overlap. List those spread."""
    for row in range(start, end):
        moving[row - start], places[row] = row, 0
    n_moving, n_spread = np.uint64(end - start if alpha < routes[0]["collapse_alpha"] else 0), 0
    while n_moving:
        n_still = np.uint64(0)
        for row in moving[:n_moving]:
            route = routes[np.uint32(places[row])]
            value = cell(cells, row, route["feature"])
            branch = np.int64(value > route["threshold"])
            if np.isnan(value) | np.isnan(route["threshold"]):
                branch = np.int64(branch_of(tree, multiway, tree.nodes[places[row]], cells, row))
                if branch < 0:
                    spread[n_spread] = row
                    n_spread += branch == SPREAD
                    continue
            child = np.uint32(route["first_child"] + branch)
            places[row], moving[n_still] = child, row
            n_still += np.uint64(alpha < routes[child]["collapse_alpha"])
        n_moving = n_still
    return n_spread


@subkernel
def _mix(tree: Arrays, multiway: bool, alpha: float, cells: Cells, row: int, visit: Visit, answer: Floats) -> None:
    for k in range(len(answer)):
        answer[k] = 0.0
    for j in range(follow(tree, multiway, alpha, cells, row, visit)):
        if visit.ends[j]:
            for k in range(len(answer)):
                answer[k] += visit.shares[j] * tree.values[visit.nodes[j], k]
