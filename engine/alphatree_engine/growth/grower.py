"""Growing one tree: run the loop in spells on several threads, and join what they write.

When a thread falls idle, another deals its pending nodes into two chores. Every node is worked on by one thread
from start to finish, so the tree does not depend on how many there are.
"""

import itertools
import threading
from collections.abc import Callable

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints, Records, copy_of
from alphatree_engine.compute.entries import RANK, Entries
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.growth.chores import Chore, apart, dealt, enlarged
from alphatree_engine.growth.forcing import marked, obey
from alphatree_engine.growth.joining import KEY_BITS, joined
from alphatree_engine.growth.loop import KINSHIP, PENDING, Agenda, Piece, grow_nodes
from alphatree_engine.growth.recipe import Recipe, goal_of
from alphatree_engine.growth.search import Features, Focus
from alphatree_engine.growth.splitting import Context, Scratch
from alphatree_engine.growth.surrogates import MAX_SURROGATES
from alphatree_engine.objectives.vectors import MOST_SLOTS, VECTORS
from alphatree_engine.settings.constraints import directions, forced_root
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.routing import Matrix
from alphatree_engine.tree.structure import Arrays, Tree

Progress = Callable[[float], None]

_NODES_PER_SPELL, _SMALL_ROOM = 1 << 14, 1 << 10
_LONGEST_SPELL = 1 << 25
"""In entries, so that progress is reported and an interrupt is seen."""
_FREE = Focus()


class Grower:
    """Grows trees on a table whose sorted columns are like those in `order`, and on any part of it."""

    def __init__(self, data: Data, params: Params, order: Entries, n_classes: int = 0) -> None:
        self.data, self.params, n_rows = data, params, order.shape[1]
        goal, features = goal_of(params, data.target, data.exposure, n_rows), _features(data, params, order)
        self.context = Context(
            Recipe.of(params, n_classes, data.exposure is not None), goal, Matrix.of(data.values), features
        )
        self.forced_root = forced_root(params, data.features)
        self._n_rows, self._n_values = n_rows, len(data.target.levels or (0,))
        self._most_levels = 2 + min(n_rows, max(0, *data.n_levels))
        self._per_thread = threading.local()

    def aim_at(self, targets: Floats, rows: Records) -> None:
        """Make these, one number or one vector for each of the rows, the target of a regression."""
        self._n_values = targets.shape[1]
        if self._n_values == 1:
            rows["y"] = targets[:, 0]
        else:
            rows["y"] = np.arange(len(rows))
            goal = self.context.goal._replace(code=VECTORS.code, vectors=np.ascontiguousarray(targets))
            self.context = self.context._replace(goal=goal)

    def split_only_for(self, saving: float) -> None:
        """From now on, make no split that lowers weight × impurity by less than this."""
        self.context = self.context._replace(recipe=self.context.recipe._replace(least_saving=float(saving)))

    @property
    def scratch(self) -> Scratch:
        if "scratch" not in vars(self._per_thread):
            amounts = min(MOST_SLOTS, self.context.goal.vectors.shape[1]) or self.params.objective.amounts_per_row
            self._per_thread.scratch = Scratch.room_for(
                self.context, self._n_rows, self._n_values, self._most_levels, amounts
            )
        scratch: Scratch = self._per_thread.scratch
        return scratch

    def spell(
        self,
        chore: Chore,
        number: int,
        room: int,
        focus: Focus = _FREE,
        idle: Ints | None = None,
        context: Context | None = None,
    ) -> tuple[Piece, Chore]:
        """Write up to `room` nodes, and return them with what is left to do.

        With `idle`, the number of threads that wait for work, it also pauses for their sake, and from time to time.
        """
        budget, idle = (2**62, np.zeros(1, np.int64)) if idle is None else (_LONGEST_SPELL, idle)
        levels = self._most_levels
        out = Arrays.empty(room, room + MAX_SURROGATES, 2 * room + (1 + MAX_SURROGATES) * levels, self._n_values)
        stack, kinship = np.empty(len(chore.pending) + 4 * levels + 256 + room // 64, PENDING), np.empty(room, KINSHIP)
        agenda = Agenda(chore.space, chore.pending, stack, focus, budget)
        piece = Piece(out, kinship, number << KEY_BITS)
        pause = grow_nodes(context or self.context, agenda, self.scratch, piece, idle)
        n_nodes, space, pending = pause.n_nodes, chore.space, stack[: pause.n_pending]
        written = [
            out.nodes[:n_nodes],
            out.splits[: pause.n_splits],
            out.levels[: pause.n_levels],
            out.values[:n_nodes],
        ]
        written.append(kinship[:n_nodes])
        if room > _SMALL_ROOM and n_nodes < room // 2:  # A view would keep all of the room alive.
            written = list(map(copy_of, written))
        if pause.rows_wanted:
            space = enlarged(space, pending, pause.rows_wanted * 3 // 2)
        return Piece(Arrays(*written[:4]), written[4], piece.first_key), Chore(space, pending)

    def step(self, chore: Chore, number: int, focus: Focus = _FREE) -> tuple[Piece, list[Chore]]:
        """Write one node, with its forced split if it can have that, and return it with its children."""

        def spell(chore: Chore, focus: Focus, context: Context | None = None) -> tuple[Piece, Chore]:
            return self.spell(chore, number, 1, focus, context=context)

        if chore.forced:
            cells, levels = self.data.values[:, chore.forced.feature], self.data.features[chore.forced.feature].levels
            if obeyed := obey(spell, self.context, chore, cells, len(levels or ())):
                return obeyed
        piece, rest = spell(chore, focus)
        return piece, apart(rest.space, rest.pending) if len(piece.kinship) else [rest]

    def pieces(self, first: Chore, threads: int = 1, progress: Progress | None = None, seed: int = 0) -> list[Piece]:
        """All that grows from a node, in the order of the spells."""
        pieces, idle = dict[int, Piece](), np.zeros(1, np.int64)
        numbers, n_rows, settled = itertools.count(), first.n_rows, 0.0

        def work(chore: Chore) -> list[Chore]:
            nonlocal settled
            room = max(1, min(_NODES_PER_SPELL, 2 * chore.n_rows, (1 << 22) // self._n_values))
            number = next(numbers)
            if chore.forced:
                pieces[number], children = self.step(chore, number)
                return children
            pieces[number], rest = self.spell(chore, number, room, Focus(seed=seed), idle)
            if progress:
                nodes = pieces[number].arrays.nodes
                settled += nodes["n_rows"][nodes["n_children"] == 0].sum()
                progress(min(1.0, settled / n_rows))
            if idle[0] and len(rest.pending) > 1 and rest.space is chore.space:
                return dealt(rest.space, rest.pending)
            return [rest] if len(rest.pending) else []

        run_jobs(work, [Chore(first.space, first.pending, self.forced_root)], threads, idle)
        return [pieces.pop(number) for number in range(len(pieces))]

    def tree(self, pieces: list[Piece]) -> Tree:
        data, params = self.data, self.params
        multiway = params.categorical_splits == "multiway"
        facts = data.features, data.target, self.context.goal.costs, multiway, data.spelling, params.criterion
        return marked(Tree(joined(pieces), *facts, quantile=params.quantile), self.forced_root)


def _features(data: Data, params: Params, order: Entries) -> Features:
    (categorical, is_date), n_rows = data.kinds, order.shape[1]
    averaged = np.ones(len(categorical), np.bool_)
    if params.guards:
        # A category with a level for every few rows gains much by chance, and would raise the average for all.
        for feature in np.flatnonzero(categorical):
            if data.n_levels[feature] >= 0.3 * n_rows:
                ranks = order[feature] & RANK
                averaged[feature] = len(np.unique(ranks[ranks != RANK])) < 0.3 * n_rows
        averaged |= not averaged.any()
    return Features(categorical, is_date, averaged, directions(params, data.features))
