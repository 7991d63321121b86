"""The splits that competed at a node, with the figures of a textbook's worked example."""

import math
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.explain.trials import NodeColumn, Trial
from alphatree_engine.growth.monotone import value_bounds
from alphatree_engine.growth.recipe import GUARDED_TIE
from alphatree_engine.model.fitted import Fit, training_rows
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.routing import Matrix, Visit, follow
from alphatree_engine.tree.structure import Arrays, Tree

_MOST_CELLS = 5_000_000
"""The lines of a page, times the levels that each names and the classes that it counts."""
_ROWS_PER_CELL = 20
"""Where each line takes a pass over the node's rows, so many of them count as one."""


def split_table(
    fit: Fit,
    data: Data,
    node: int,
    feature: str | None = None,
    offset: int = 0,
    limit: int | None = None,
    model: Model | None = None,
) -> tuple[list[dict[str, Any]], int]:
    """A page of the table at a node of the grown tree, and the table's length. `data` is the training data.

    The table has each feature's best split, the chosen one first; or, given a feature, every split of it. Raising a
    subtree brings other rows to its nodes, so give such a `model` of the tree to have those.
    """
    tree = model.tree if model and model.method == "error_based" else fit.tree
    params, names = fit.params, [each.name for each in fit.features]
    if not len(found := np.flatnonzero(tree.nodes["id"] == node)):
        raise InputError(f"The tree has no node {node}. Its nodes are 0 to {len(fit.tree.nodes) - 1}.")
    if feature is not None and feature not in names:
        raise InputError(f"The tree has no feature {feature!r}. {suggest(feature, names)}")
    data, training = training_rows(fit, data)
    place, data = int(found[0]), tree.exposed(data)
    if not len(rows := _rows_at(tree, place, data, training)):
        raise InputError(f"None of these rows reaches node {node}. Give the rows that the tree was grown on.")
    own = None if tree.is_leaf[place] else int(tree.arrays.splits["feature"][tree.nodes["first_split"][place]])
    chosen = None if own is None else Trial.made_at(tree, place, params)
    page = slice(offset, None if limit is None else offset + limit)

    if feature is not None:
        index = names.index(feature)
        column = NodeColumn(data, index, params, rows, training)
        size, split_at = column.every_split()
        n_levels = len(column.feature.levels or ()) if column.feature.ordered else len(column.values)
        width = 1 + len(fit.class_factors) + n_levels * column.feature.is_categorical
        width += params.objective.ranked * len(rows) // _ROWS_PER_CELL
        if len(range(size)[page]) > (most := max(1, _MOST_CELLS // width)):
            raise InputError(f"A page of splits of {feature!r} holds at most {most:,}. Ask for limit={most} or less.")
        best = column.conditions(chosen) if chosen and index == own else None
        return column.lines([split_at(i) for i in range(size)[page]], best), size

    lines, (low, high) = list[dict[str, Any]](), value_bounds(tree.answering(tree.observed), params)[place].tolist()
    for index in range(len(names)):
        column = NodeColumn(data, index, params, rows, training)
        split, ruled_out, saving = column.best_split((low, high))
        split, ruled_out = (chosen, None) if index == own else (split, ruled_out)
        (line,) = column.lines([split], None)
        line.update(chosen=index == own, ruled_out=ruled_out)
        if params.guards and not ruled_out:
            gain = saving / float(rows["weight"].sum())
            line |= {"guarded_gain": gain, "guarded_ratio": gain / line["split_info"]}
        lines.append(line)
    if params.guards and own is not None and tree is fit.tree and not tree.is_forced[place]:
        for line in lines:
            if line.get("guarded_ratio", 0.0) > lines[own]["guarded_ratio"] + GUARDED_TIE:
                line["ruled_out"] = "Its gain is below the average of the features, which C4.5's guards ask for."
    score = "gain_ratio" if params.algorithm == "c45" else "gain"

    def rank(line: dict[str, Any]) -> tuple[bool, bool, float]:
        merit = line.get("guarded_ratio", line[score]) / (line["impurity"] or 1)
        return not line["chosen"], bool(line["ruled_out"]), -round(merit, 12)

    return [line | {"allowed": not line["ruled_out"]} for line in sorted(lines, key=rank)[page]], len(lines)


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
