"""Finding a small tree that fits many labelled rows.

First each split is chosen by what can be grown below it: a few are finished greedily and pruned, and the one
that ends cheapest is kept (as in Kohler et al. 2025, and Babbar et al. 2025). Then each threshold is moved so that rows
go to the subtree that serves them better (Carreira-Perpiñán and Tavallali 2018), and the leaves grow again.
"""

import itertools
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Records, copy_of
from alphatree_engine.compute.entries import RANK, Entries, count_known, differ, is_constant, row_of
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.growth.chores import Chore
from alphatree_engine.growth.grower import Grower
from alphatree_engine.growth.loop import Piece
from alphatree_engine.growth.recipe import may_split
from alphatree_engine.growth.search import EVERY_FEATURE, Focus
from alphatree_engine.growth.splitting import Context
from alphatree_engine.objectives.sample import NO_CUT
from alphatree_engine.pruning.leaf_limit import within_leaves
from alphatree_engine.pruning.weakest_link import weakest_link_sequence
from alphatree_engine.tree.routing import Matrix, branch_of
from alphatree_engine.tree.structure import Arrays, Tree

_FEATURES_TRIED, _FEATURES_CUT_AGAIN, _SPLITS_LIFTED = 5, 2, 2
_MANY_ROWS = 1000
"""From so many real rows up, twice as many features are tried for one number or two classes."""
_ANOTHER_CUT = 0.3
"""A further cut lies at least this share of the way from the greedy one to the end of the column."""
_DEARER = 1.6
"""Searched splits save more than greedy ones, so the same number of leaves needs a higher α."""
_WORTH_GROWING = 0.33
"""A split that saves less than this share of α seldom leads to one that pays for both."""
_MUCH_TO_GAIN = 10
"""A node whose risk is so many times α is searched even if greedy splits find nothing in it."""
_FEWEST_ROWS = 40
"""Among fewer real rows, a closer fit would be to the teacher's noise."""
_POLISHES = 3


class Aim(NamedTuple):
    max_leaves: int
    prices: tuple[float, ...] = (1.0,)
    """Subtrees are judged at these rising multiples of the α that suits `max_leaves`."""
    trifle: float = 0.0
    """A saving that is not worth a leaf, unless the table is so small that there is little more to save."""


class _Trial(NamedTuple):
    cost: float
    """Of the cheapest subtrees that keep the first split, less that of a leaf, summed over the prices."""
    splits: Records
    node: Records


class Searcher:
    """`targets` has what the teacher says of each of the rows, at which `grower` is aimed."""

    def __init__(self, grower: Grower, rows: Records, order: Entries, targets: Floats, threads: int) -> None:
        self._grower, self._rows, self._order, self._targets, self._threads = grower, rows, order, targets, threads
        self._alpha, self._prices = 0.0, np.zeros(1)

    def find(self, aim: Aim, report: Callable[[], None]) -> Tree:
        """`report` is called twice."""
        grower, weights, max_leaves = self._grower, self._rows["weight"], aim.max_leaves
        centred = self._targets - np.average(self._targets, axis=0, weights=weights)
        spread = float(np.einsum("i,ik,ik->", weights, centred, centred))
        trifle = max(min(aim.trifle, spread / 30), 1e-3 * spread / max_leaves)
        grower.split_only_for(trifle)
        sequence = weakest_link_sequence(grower.tree(grower.pieces(self._root(), self._threads)))[0]
        self._alpha = _DEARER * max(trifle, sequence.alpha[np.argmax(sequence.n_leaves <= max_leaves)])
        self._prices = self._alpha * np.array(aim.prices)
        grower.split_only_for(_WORTH_GROWING * self._alpha)
        best = within_leaves(self._guided(self._look_ahead), max_leaves)
        if best.is_leaf.sum() < max_leaves and _WORTH_GROWING * self._alpha > trifle:
            # Leaves are left over, so what pays lies behind splits that save next to nothing.
            grower.split_only_for(trifle)
            best = min(best, within_leaves(self._guided(self._look_ahead), max_leaves), key=_risk)
        report()
        for _ in range(_POLISHES):
            polished = within_leaves(self._guided(self._polisher(best), best), max_leaves)
            if _risk(polished) >= 0.999 * _risk(best):
                break
            best = polished
        report()
        return best

    def _root(self) -> Chore:
        return Chore.of(copy_of(self._rows), self._order.flatten())._replace(forced=self._grower.forced_root)

    def _guided(self, guide: Callable[[Chore, int], Focus | None], beside: Tree | None = None) -> Tree:
        """Grow a node at a time where `guide` gives a focus, else greedily. It is told the node's twin in `beside`."""
        pieces: dict[int, Piece] = {}
        numbers = itertools.count()

        def visit(job: tuple[Chore, int]) -> list[tuple[Chore, int]]:
            chore, twin = job
            if focus := Focus() if chore.forced else guide(chore, twin):
                pieces[number], children = self._grower.step(chore, number := next(numbers), focus)
                first = 0 if beside is None else int(beside.nodes["first_child"][twin])
                return list(zip(children, (first, first + 1), strict=False))
            while len(chore.pending):
                pieces[number], chore = self._grower.spell(chore, number := next(numbers), 512)
            return []

        run_jobs(visit, [(self._root(), 0)], self._threads)
        return self._grower.tree([pieces[number] for number in range(len(pieces))])

    def _look_ahead(self, chore: Chore, _twin: int) -> Focus | None:
        cost, splits, node = greedy = self._finish(chore, Focus(EVERY_FEATURE))
        promises = cost < np.inf and node["risk"] > _MUCH_TO_GAIN * self._alpha
        if not (cost < 0 or promises) or node["n_rows"] < _FEWEST_ROWS:
            return None
        found, own = self._grower.scratch.search.found.copy(), int(splits["feature"][0])
        ranked = [each for each in np.argsort(-found["gain"], kind="stable").tolist() if found["n_branches"][each]]
        n_tried = _FEATURES_TRIED * (1 + (node["n_rows"] >= _MANY_ROWS and self._targets.shape[1] == 1))
        others = [Focus(each) for each in ranked if each != own][: int(n_tried) - 1]
        trials = {Focus(own): greedy} | self._finish_each(chore, others)
        best_first, further = sorted(trials, key=lambda focus: trials[focus].cost), []
        for focus in best_first[:_FEATURES_CUT_AGAIN]:
            if cut := int(found["cut"][focus.feature]):
                further.append(focus._replace(last=int(cut * (1 - _ANOTHER_CUT))))
                further.append(focus._replace(first=int(cut + _ANOTHER_CUT * (len(chore.top()[0]) - cut)) + 1))
        trials |= self._finish_each(chore, further)
        best = min(trials.values(), key=lambda trial: trial.cost)
        trials |= self._finish_each(chore, [each for each in self._lifted(chore, best.splits) if each not in trials])
        return min(trials, key=lambda focus: trials[focus].cost)

    def _lifted(self, chore: Chore, splits: Records) -> list[Focus]:
        """The strongest splits further down, if they beat the first: of two features that work only together, say."""
        strongest = splits[np.argsort(-splits["importance"], kind="stable")[:_SPLITS_LIFTED]]
        strongest = strongest[(strongest["importance"] > splits["importance"][0]) & np.isfinite(strongest["threshold"])]
        return [self._focus_on(chore, *split) for split in strongest[["feature", "threshold"]].tolist()]

    def _focus_on(self, chore: Chore, feature: int, threshold: float) -> Focus:
        (rows, entries, _), cells = chore.top(), self._grower.data.values[:, feature]
        column = entries[feature * len(rows) :][: len(rows)]
        cut = bisect_left(column, True, key=lambda entry: not cells[rows["source"][entry & ~RANK]] <= threshold)
        return Focus(feature, cut, cut)

    def _finish_each(self, chore: Chore, focuses: list[Focus]) -> dict[Focus, _Trial]:
        """At the root the threads share these out. Below it they have a node each."""
        trials: dict[Focus, _Trial] = {}
        threads = 1 if chore.top()[2] else self._threads
        run_jobs(lambda focus: trials.update({focus: self._finish(chore, focus)}), focuses, threads)
        return {focus: trials[focus] for focus in focuses}

    def _finish(self, chore: Chore, focus: Focus, room: int = 1024) -> _Trial:
        """Grow a copy of the node greedily, after a first split within the focus."""
        (arrays, kinship, _), rest = self._grower.spell(chore.copy(), 0, room, focus)
        if len(rest.pending):
            return self._finish(chore, focus, 4 * room)
        cost = _least_cost(arrays.nodes, kinship, self._prices, np.zeros((len(self._prices), len(kinship))))
        return _Trial(cost, arrays.splits, arrays.nodes[0])

    def _polisher(self, tree: Tree) -> Callable[[Chore, int], Focus | None]:
        def guide(chore: Chore, twin: int) -> Focus | None:
            if not tree.nodes["n_children"][twin]:
                return None
            (rows, entries, _), feature = (
                chore.top(),
                int(tree.arrays.splits["feature"][tree.nodes["first_split"][twin]]),
            )
            if self._grower.context.features.categorical[feature]:
                return Focus(feature)
            column = entries[feature * len(rows) :][: len(rows)]
            cut = _better_cut(tree.arrays, twin, self._grower.context, self._targets, rows, column)
            return Focus(feature, cut, cut)

        return guide


def _risk(tree: Tree) -> float:
    return float(tree.nodes["risk"][tree.is_leaf].sum())


@kernel
def _least_cost(nodes: Records, kinship: Records, prices: Floats, below: Floats) -> float:
    """At any price but the lowest, the first split too may be pruned away."""
    total = 0.0
    for i, price in enumerate(prices):
        for t in range(len(nodes) - 1, 0, -1):
            as_leaf = nodes[t]["risk"] + price
            below[i, kinship[t]["parent"]] += min(as_leaf, below[i, t]) if nodes[t]["n_children"] else as_leaf
        total += min(below[i, 0] - nodes[0]["risk"] - price, 0.0 if i else np.inf)
    return total if nodes[0]["n_children"] else np.inf


@kernel
def _better_cut(tree: Arrays, place: int, context: Context, targets: Floats, rows: Records, column: Entries) -> int:
    """The cut of a node's column at which its two subtrees, as they are, lose least."""
    if not may_split(context.recipe, rows, tree.nodes[place]["depth"]) or is_constant(column):
        return NO_CUT  # The entries of such a column are not kept up.
    cells = context.cells
    left, change, least, best = int(np.int64(tree.nodes[place]["first_child"])), 0.0, np.inf, NO_CUT
    for i in range(min(count_known(column), len(column) - 1)):
        row = rows[row_of(column[i])]
        change += _loss_below(tree, left, cells, targets, row) - _loss_below(tree, left + 1, cells, targets, row)
        if change < least and differ(column[i], column[i + 1]):
            least, best = change, i + 1
    return best


@inline
def _loss_below(tree: Arrays, place: int, cells: Matrix, targets: Floats, row: Records) -> float:
    source, loss = int(row["source"]), 0.0
    while tree.nodes[place]["n_children"]:
        place = tree.nodes[place]["first_child"] + branch_of(tree, False, tree.nodes[place], cells, source)
    for k in range(targets.shape[1]):
        loss += (targets[source, k] - tree.values[place, k]) ** 2
    return float(row["weight"] * loss)
