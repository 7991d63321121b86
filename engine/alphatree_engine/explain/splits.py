"""The splits that competed at a node, with the figures of a textbook's worked example."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import RANK
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.explain.figures import Figures
from alphatree_engine.growth.categories import EXHAUSTIVE_LEVELS
from alphatree_engine.growth.grower import grow, lower_thresholds
from alphatree_engine.growth.order import sort_columns
from alphatree_engine.growth.thresholds import between
from alphatree_engine.model.fitted import Fit, training_rows
from alphatree_engine.model.listing import Condition, split_conditions
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.routing import Matrix, Visit, follow
from alphatree_engine.tree.structure import SPREAD, Arrays, Tree

_MOST_CELLS = 5_000_000
"""The lines of a page, times the levels that each names and the classes that it counts."""


class _Trial(NamedTuple):
    threshold: float
    levels: list[tuple[int, int]]
    n_branches: int
    missing: int
    """The branch of the missing rows, or SPREAD if they are left out of the score."""


def split_table(
    fit: Fit, data: Data, node: int, feature: str | None = None, offset: int = 0, limit: int | None = None
) -> tuple[list[dict[str, Any]], int]:
    """A page of the table at a node of the grown tree, and the table's length. `data` is the training data.

    The table has each feature's best split, the chosen one first; or, given a feature, every split of it.
    """
    tree, params, names = fit.tree, fit.params, [each.name for each in fit.features]
    if not 0 <= node < len(tree.nodes):
        raise InputError(f"The tree has no node {node}. Its nodes are 0 to {len(tree.nodes) - 1}.")
    if feature is not None and feature not in names:
        raise InputError(f"The tree has no feature {feature!r}. {suggest(feature, names)}")
    training = training_rows(fit, data)
    rows = _rows_at(tree, int(node), data, training)
    own = None if tree.is_leaf[node] else int(tree.arrays.splits["feature"][tree.nodes["first_split"][node]])
    chosen = None if own is None else _split_of(tree, node, params)
    page = slice(offset, None if limit is None else offset + limit)

    if feature is not None:
        index = names.index(feature)
        column = _NodeColumn(data, index, params, rows, training)
        size, split_at = column.every_split()
        width = 1 + len(fit.class_factors) + column.feature.is_categorical * len(column.values)
        if len(range(size)[page]) > (most := max(1, _MOST_CELLS // width)):
            raise InputError(f"A page of splits of {feature!r} holds at most {most:,}. Ask for limit={most} or less.")
        best = column.conditions(chosen) if chosen and index == own else None
        return column.lines([split_at(i) for i in range(size)[page]], best), size
    lines = []
    for index in range(len(names)):
        column = _NodeColumn(data, index, params, rows, training)
        split, allowed = (chosen, True) if index == own else column.best_split()
        lines.append({**column.lines([split], None)[0], "chosen": index == own, "allowed": allowed})
    score = "gain_ratio" if params.algorithm == "c45" else "gain"
    lines.sort(
        key=lambda line: (not line["chosen"], not line["allowed"], -round(line[score] / (line["impurity"] or 1), 12))
    )
    return lines[page], len(lines)


def _rows_at(tree: Tree, node: int, data: Data, training: Records) -> Records:
    # In the smallest T(α) that has the node, rows go little further than it.
    alpha = math.nextafter(tree.nodes["collapse_alpha"][tree.nodes["parent"][node]], -math.inf) if node else math.inf
    rows = training.copy()
    _keep_shares(tree.arrays, tree.multiway, alpha, node, Matrix.of(data.values), Visit.room_for(tree.arrays), rows)
    return rows[rows["weight"] > 0]


@kernel
def _keep_shares(
    tree: Arrays, multiway: bool, alpha: float, node: int, cells: Matrix, visit: Visit, rows: Records
) -> None:
    for i in range(len(rows)):
        share = 0.0
        for j in range(follow(tree, multiway, alpha, cells, rows[i]["source"], visit)):
            share += visit.shares[j] * (visit.nodes[j] == node)
        rows[i]["fraction"] *= share
        rows[i]["weight"] *= share


def _split_of(tree: Tree, node: int, params: Params) -> _Trial:
    record = tree.nodes[node]
    _, _, first, n_levels, threshold, _ = tree.arrays.splits[record["first_split"]].tolist()
    missing = int(record["missing"]) if params.missing == "learn" else SPREAD
    return _Trial(threshold, tree.arrays.levels[first : first + n_levels].tolist(), int(record["n_children"]), missing)


class _NodeColumn:
    """One feature among the rows of one node. `values` are the distinct known ones, which start at `starts`."""

    def __init__(self, data: Data, index: int, params: Params, rows: Records, training: Records) -> None:
        self.feature, self.params, self.rows, self.training = data.features[index], params, rows, training
        self.data = Data(np.ascontiguousarray(data.values[:, index])[:, None], (self.feature,), data.y, data.target)
        own = self.data.take(rows["source"])
        self.order = sort_columns(own, 1)
        cells = own.values[self.order[0] & ~RANK, 0]
        self.n_known = int(np.searchsorted(cells, np.nan))
        self.values, self.starts = np.unique(cells[: self.n_known], return_index=True)
        self.has_missing = self.n_known < len(rows)

    def best_split(self) -> tuple[_Trial | None, bool]:
        """What growth finds for this feature alone or else what gains most, and whether growth allows it."""
        strict = replace(self.params, max_depth=1, min_gain=0.0, min_samples_split=2)
        for params in (strict, replace(strict, algorithm="cart", guards=False, min_samples_leaf=1)):
            stump = grow(self.data, params, self.rows.copy(), self.order.copy(), training=self.training)
            if len(stump.nodes) > 1:
                return _split_of(stump, 0, params), params is strict
        return None, False

    def every_split(self) -> tuple[int, Callable[[int], _Trial]]:
        """How many splits there are, and a function that gives each."""
        learns = self.params.missing == "learn" and self.has_missing
        sides = (1, 0) if learns else (SPREAD,)
        n_values = len(self.values)
        if self.feature.is_categorical and self.params.categorical_splits == "one_vs_rest" and n_values > 1:
            codes = [int(code) for code in self.values]

            def one_against_rest(i: int) -> _Trial:
                place, side = divmod(i, len(sides))
                levels = [(code, int(place < n_values and code != codes[place])) for code in codes]
                return _Trial(np.inf, levels, 2, sides[side])

            return len(sides) * n_values + learns, one_against_rest
        if self.feature.is_categorical:
            splits = list(self._groupings(sides))
            return len(splits), splits.__getitem__
        thresholds = np.full(n_values, np.inf)
        _midpoints(self.values, self.feature.type == "date", thresholds)
        if self.params.thresholds == "observed":
            thresholds[:-1] = lower_thresholds(thresholds[:-1], self.data.values[self.training["source"], 0])
        size = max(0, len(sides) * (n_values - 1) + learns)
        return size, lambda i: _Trial(float(thresholds[i // len(sides)]), [], 2, sides[i % len(sides)])

    def _groupings(self, sides: tuple[int, ...]) -> Iterator[_Trial]:
        codes, kind = [int(code) for code in self.values], self.params.categorical_splits
        if kind == "subset" and len(codes) <= EXHAUSTIVE_LEVELS:
            for subset in range(2, 1 << len(codes), 2):
                levels = [(code, subset >> place & 1) for place, code in enumerate(codes)]
                yield from (_Trial(np.inf, levels, 2, side) for side in sides)
        elif kind == "multiway" and len(codes) > 1:
            yield _Trial(np.inf, [(code, branch) for branch, code in enumerate(codes)], len(codes), SPREAD)
        elif kind == "subset":
            # The subsets of so many levels are too many to list.
            yield from filter(None, [self.best_split()[0]])
            return
        if codes and len(sides) == 2:
            yield _Trial(np.inf, [(code, 0) for code in codes], 2, 1)

    def conditions(self, split: _Trial) -> list[Condition]:
        conditions = split_conditions(self.feature, split.threshold, split.levels, split.n_branches)
        if split.missing != SPREAD and self.has_missing:
            conditions[split.missing]["missing"] = True
        return conditions

    def lines(self, splits: list[_Trial] | list[_Trial | None], chosen: list[Condition] | None) -> list[dict[str, Any]]:
        """Lines of the table. The column is tallied once, in as few stretches as tell these splits apart."""
        firsts = np.arange(len(self.values))
        if not self.feature.is_categorical:
            cuts = np.searchsorted(self.values, [-np.inf, *(split.threshold for split in splits if split)], "right")
            firsts = np.unique(cuts[cuts < len(self.values)])
        bounds = np.append(self.starts[firsts], [self.n_known, len(self.rows)])
        figures = Figures(self.params, self.data.target, self.rows, self.order[0], bounds)
        values, known, missing = self.values[firsts], figures.tallies[:-1], figures.tallies[-1]
        below, lines = np.cumsum(np.vstack([np.zeros_like(missing), known]), axis=0), []
        for split in splits:
            conditions = self.conditions(split) if split else []
            parts = _parts(split, values, known, below, missing) if split else figures.whole[None]
            first = {"feature": self.feature.name, "chosen": conditions == chosen, "condition": [*conditions, None][0]}
            lines.append(first | figures.of(parts, conditions))
        return lines


def _parts(split: _Trial, values: Floats, known: Floats, below: Floats, missing: Floats) -> Floats:
    """The tally of each branch, from those of the stretches that start at `values`, and their running sums."""
    parts = np.zeros((split.n_branches, len(missing)))
    if split.levels:
        codes, branches = np.array(split.levels).T
        held = np.isin(codes, values)  # A distilled tree lists the levels of its made-up rows too.
        codes, branches = codes[held], branches[held]
        np.add.at(parts, branches, known[np.searchsorted(values, codes)])
    else:
        parts[0] = below[np.searchsorted(values, split.threshold, "right")]
        parts[1] = below[-1] - parts[0]
    if split.missing != SPREAD:
        parts[split.missing] += missing
    return parts


@kernel
def _midpoints(values: Floats, is_date: bool, out: Floats) -> None:
    for i in range(len(values) - 1):
        out[i] = between(values[i], values[i + 1], is_date)
