"""The rule that a row met on its way down. Of a feature's levels it names the row's own, and no other."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Column
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.explain.rules import ALWAYS, interval
from alphatree_engine.explain.wording import term
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.structure import Tree

_BYTES_PER_CLAUSE, _MOST_KEPT_BYTES = 300, 2**24


class _Clause(NamedTuple):
    feature: int
    name: str
    bounds: str
    """Those of a number or a date, in words. Empty for a category, or if no known value passes."""


class _Path(NamedTuple):
    clauses: list[_Clause]
    rule: str
    """That of every row that lacks no value. Empty if the path tests a category."""


class _Paths(dict[int, _Path]):
    """Those to the nodes of a tree that were lately explained."""

    n_bytes = 0


_kept: WeakKeyDictionary[Tree, _Paths] = WeakKeyDictionary()


def kept_bytes(tree: Tree) -> int:
    """The most that is held for a tree once it has explained rows."""
    return min(_MOST_KEPT_BYTES, 10 * _BYTES_PER_CLAUSE * len(tree.nodes))


def explain(model: Model, table: Any) -> list[dict[str, Any]]:
    """`explanations` for the rows of a matrix, a data frame or a dict of columns."""
    return explanations(model, model.binder.encode(table))


def explanations(model: Model, values: Floats) -> list[dict[str, Any]]:
    """For each encoded row, the id of the node that answers it and the rule that it met on the way there."""
    result = model.answer(values)
    pairs = zip(result.leaves.tolist(), rules_met(model, values, result), strict=True)
    return [{"leaf": leaf, "rule": rule} for leaf, rule in pairs]


def rules_met(model: Model, values: Floats, result: Prediction) -> list[str]:
    """The rule of each encoded row, given the model's answers to them."""
    tree, paths = result.tree, _kept.setdefault(result.tree, _Paths())
    has_gaps: Any = np.isnan(values.take(model.required, 1)).any(axis=1).tolist()
    # A step of the sequence answers from the grown tree, in which its leaves may have children.
    until = tree.nodes["collapse_alpha"][result.places].tolist()
    rules = []
    for row, place in enumerate(result.places.tolist()):
        clauses, rule = paths.get(place) or _keep(paths, tree, place)
        if not rule or has_gaps[row] or model.cut < until[row]:
            parts = [_words(each, tree.features[each.feature], values.item(row, each.feature)) for each in clauses]
            if model.cut < until[row]:
                parts.append(_ending(tree, place, values[row]))
            rule = " AND ".join(parts) or ALWAYS
        rules.append(rule)
    return rules


def _keep(paths: _Paths, tree: Tree, place: int) -> _Path:
    clauses = _clauses(tree, place)
    rule = " AND ".join(each.bounds for each in clauses)
    if paths.n_bytes > kept_bytes(tree):
        paths.clear()
        paths.n_bytes = 0
    paths.n_bytes += _BYTES_PER_CLAUSE * (1 + len(clauses)) + 4 * len(rule)
    paths[place] = path = _Path(clauses, rule if all(each.bounds for each in clauses) else "")
    return path


def _clauses(tree: Tree, place: int) -> list[_Clause]:
    """The tests on the way to a node, those of each feature merged into one."""
    nodes, parents, way = tree.nodes, tree.nodes["parent"], [place]
    while way[-1]:
        way.append(parents.item(way[-1]))
    inner, children = way[:0:-1], way[-2::-1]
    splits = tree.arrays.splits[nodes["first_split"][inner]]
    takes_low = (nodes["first_child"][inner] == children).tolist()
    bounds: dict[int, tuple[float | None, float]] = {}
    for feature, cut, is_low in zip(splits["feature"].tolist(), splits["threshold"].tolist(), takes_low, strict=True):
        above, up_to = bounds.get(feature, (None, math.inf))
        if tree.features[feature].type == "date":
            cut = float(np.floor(cut))
        bounds[feature] = (above, min(up_to, cut)) if is_low else (cut if above is None else max(above, cut), up_to)
    clauses = []
    for feature, (above, up_to) in bounds.items():
        name = term((column := tree.features[feature]).name)
        clauses.append(_Clause(feature, name, "" if column.is_categorical else interval(name, column, above, up_to)))
    return clauses


def _words(clause: _Clause, column: Column, cell: float) -> str:
    if math.isnan(cell):
        return f"({clause.bounds} or missing)" if clause.bounds else f"{clause.name} is missing"
    if column.is_categorical:
        return f"{clause.name} is unseen" if cell == UNSEEN else f"{clause.name} = {term(column.show(cell))}"
    return clause.bounds


def _ending(tree: Tree, place: int, row: Floats) -> str:
    """Why a row goes no further than an inner node."""
    feature = tree.arrays.splits["feature"].item(tree.nodes["first_split"].item(place))
    is_missing = math.isnan(row[feature])
    outcome = "the branches below are mixed" if is_missing or not tree.multiway else "this node answers"
    return f"{term(tree.features[feature].name)} is {'missing' if is_missing else 'unseen here'}, so {outcome}"
