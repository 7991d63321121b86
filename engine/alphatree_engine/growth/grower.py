"""Growing one tree: run the loop in spells on several threads, and join what they write.

When a thread falls idle, another deals its pending nodes into two tasks. Every node is worked on by one thread
from start to finish, so the tree does not depend on how many there are.
"""

import itertools
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import RANK, Entries
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.growth.loop import KINSHIP, PENDING, Agenda, Piece, Space, grow_nodes
from alphatree_engine.growth.recipe import Recipe, goal_of
from alphatree_engine.growth.search import Features
from alphatree_engine.growth.splitting import Context, Scratch
from alphatree_engine.growth.surrogates import MAX_SURROGATES
from alphatree_engine.objectives.sample import ROW
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.routing import Matrix
from alphatree_engine.tree.structure import GROWN, Arrays, Tree, arrange

_KEY_BITS = 32
"""A node's key is the number of the spell that wrote it, then its place in what that spell wrote."""

_NODES_PER_SPELL = 1 << 14


class _Task(NamedTuple):
    space: Space
    pending: Records


def grow(
    data: Data,
    params: Params,
    rows: Records,
    order: Entries,
    threads: int = 1,
    progress: Callable[[float], None] | None = None,
    training: Records | None = None,
) -> Tree:
    """Grow a tree on some `rows` of the data, whose sorted columns are in `order`. Both are overwritten.

    To grow one node of a larger tree again, give that tree's rows as `training`.
    """
    training = rows if training is None else training
    n_features, n_rows = order.shape
    n_values = len(data.target.levels or (0,))
    n_classes = int(np.count_nonzero(np.bincount(training["y"].astype(np.intp)))) if params.classifies else 0
    goal, features = goal_of(params, data.target, n_rows), _features(data, params, order)
    context = Context(Recipe.of(params, n_classes), goal, Matrix.of(data.values), features)
    most_levels = 2 + min(n_rows, max(len(feature.levels or ()) for feature in data.features))
    sources = training["source"].copy() if params.thresholds == "observed" else None

    idle = np.zeros(1, np.int64)
    pieces: dict[int, Piece] = {}
    numbers, per_thread = itertools.count(), threading.local()
    settled = [0.0]

    def spell(task: _Task) -> list[_Task]:
        if not hasattr(per_thread, "scratch"):
            per_thread.scratch = Scratch.room_for(n_rows, n_features, n_values, most_levels)
        room = max(1, min(_NODES_PER_SPELL, 2 * int(task.pending["size"].sum()), (1 << 22) // n_values))
        out = Arrays.empty(room, room + MAX_SURROGATES, 2 * room + (1 + MAX_SURROGATES) * most_levels, n_values)
        stack = np.empty(len(task.pending) + 4 * most_levels + 256, PENDING)
        stack[: len(task.pending)] = task.pending
        number, kinship = next(numbers), np.empty(room, KINSHIP)
        piece = Piece(out, kinship, number << _KEY_BITS)
        pause = grow_nodes(context, Agenda(task.space, stack, len(task.pending)), per_thread.scratch, piece, idle)
        nodes = out.nodes[: pause.n_nodes]
        written = Arrays(nodes, out.splits[: pause.n_splits], out.levels[: pause.n_levels], out.values[: len(nodes)])
        if len(nodes) < room // 2:  # A view would keep all of the room alive.
            written, kinship = Arrays(*(array.copy() for array in written)), kinship[: len(nodes)].copy()
        pieces[number] = Piece(written, kinship[: len(nodes)], piece.first_key)
        if progress:
            settled[0] += nodes["n_rows"][nodes["n_children"] == 0].sum()
            progress(min(1.0, settled[0] / n_rows))
        pending = stack[: pause.n_pending]
        if pause.rows_wanted:
            return [_Task(_enlarged(task.space, pending, pause.rows_wanted * 3 // 2), pending)]
        if idle[0] and len(pending) > 1:
            return _dealt(task.space, pending)
        return [_Task(task.space, pending)] if len(pending) else []

    root = np.array([(-1, 0, 0, 0, n_rows)], PENDING)
    entries = order.ravel()
    run_jobs(spell, [_Task(Space((rows, np.empty_like(rows)), (entries, np.empty_like(entries))), root)], threads, idle)
    del rows, training, order, entries  # Putting a large tree in order needs their room.
    arrays = _joined([pieces.pop(number) for number in range(len(pieces))])
    if sources is not None:
        thresholds, tested = arrays.splits["threshold"], arrays.splits["feature"]
        numeric = np.flatnonzero(np.isfinite(thresholds))
        for feature in np.unique(tested[numeric]).tolist():
            chosen = numeric[tested[numeric] == feature]
            thresholds[chosen] = lower_thresholds(thresholds[chosen], data.values[sources, feature])
    multiway = params.categorical_splits == "multiway"
    return Tree(arrays, data.features, data.target, goal.costs, multiway, data.spelling, params.criterion)


def _features(data: Data, params: Params, order: Entries) -> Features:
    categorical = np.array([feature.is_categorical for feature in data.features])
    is_date = np.array([feature.type == "date" for feature in data.features])
    averaged = np.ones(len(categorical), np.bool_)
    n_rows = order.shape[1]
    if params.guards:
        # A category with a level for every few rows gains much by chance, and would raise the average for all.
        for feature in np.flatnonzero(categorical):
            if len(data.features[feature].levels or ()) >= 0.3 * n_rows:
                ranks = order[feature] & RANK
                averaged[feature] = len(np.unique(ranks[ranks != RANK])) < 0.3 * n_rows
        averaged |= not averaged.any()
    return Features(categorical, is_date, averaged)


def _dealt(space: Space, pending: Records) -> list[_Task]:
    """The pending nodes as two tasks of about equal size, each with its own part of the space."""
    starts = pending["start"]
    middle = (starts[-1] + pending["size"][-1]) // 2
    cut = 1 + int(np.abs(starts[1:] - middle).argmin())
    border = int(starts[cut])
    starts[cut:] -= border
    return [
        _Task(_part(space, 0, border), pending[:cut]),
        _Task(_part(space, border, len(space.rows[0])), pending[cut:]),
    ]


def _part(space: Space, start: int, end: int) -> Space:
    (rows, other_rows), (entries, other_entries) = space
    n_features = len(entries) // len(rows)
    span = slice(n_features * start, n_features * end)
    return Space((rows[start:end], other_rows[start:end]), (entries[span], other_entries[span]))


def _enlarged(space: Space, pending: Records, n_rows: int) -> Space:
    n_features = len(space.entries[0]) // len(space.rows[0])
    larger = Space(
        (np.empty(n_rows, ROW), np.empty(n_rows, ROW)),
        (np.empty(n_rows * n_features, np.uint64), np.empty(n_rows * n_features, np.uint64)),
    )
    for _, _, depth, start, size in pending.tolist():
        old, new = _part(space, start, start + size), _part(larger, start, start + size)
        new.rows[depth & 1][:], new.entries[depth & 1][:] = old.rows[depth & 1], old.entries[depth & 1]
    return larger


def _joined(pieces: list[Piece]) -> Arrays:
    """One tree from the pieces, which are let go as they are copied."""
    sizes = np.array([[len(array) for array in piece.arrays[:3]] for piece in pieces])
    starts = np.cumsum(sizes, axis=0) - sizes
    n_nodes, n_splits, n_levels = sizes.sum(axis=0).tolist()
    whole = Arrays.empty(n_nodes, n_splits, n_levels, pieces[0].arrays.values.shape[1])
    places, n_placed = np.empty(n_nodes, np.int32), 1
    pieces.reverse()
    while pieces:
        n_placed = _append(pieces.pop(), starts, whole, places, n_placed)
    arranged = arrange(whole, GROWN)[0]
    arranged.nodes["id"] = np.arange(n_nodes)
    return arranged


@kernel
def _append(piece: Piece, starts: Ints, whole: Arrays, places: Ints, n_placed: int) -> int:
    """Copy a piece in, each node to the place that its parent, whose spell began earlier, has kept for it."""
    own, number = piece.arrays, piece.first_key >> _KEY_BITS
    first_node, first_split, first_level = starts[number, 0], starts[number, 1], starts[number, 2]
    for i in range(len(own.nodes)):
        place, key = 0, piece.kinship[i]["parent"]
        if key >= 0:
            parent = places[starts[key >> _KEY_BITS, 0] + (key & (1 << _KEY_BITS) - 1)]
            place = whole.nodes[parent]["first_child"] + piece.kinship[i]["branch"]
        places[first_node + i], whole.nodes[place] = place, own.nodes[i]
        for k in range(own.values.shape[1]):
            whole.values[place, k] = own.values[i, k]
        whole.nodes[place]["first_split"] += first_split
        whole.nodes[place]["first_child"] = n_placed
        n_placed += own.nodes[i]["n_children"]
    for i in range(len(own.splits)):
        whole.splits[first_split + i] = own.splits[i]
        whole.splits[first_split + i]["first_level"] += first_level
    for i in range(len(own.levels)):
        whole.levels[first_level + i] = own.levels[i]
    return n_placed


def lower_thresholds(thresholds: Floats, observed: Floats) -> Floats:
    """For each threshold, the largest observed value that is not above it."""
    observed = np.sort(observed)
    return observed[np.searchsorted(observed, thresholds, "right") - 1]
