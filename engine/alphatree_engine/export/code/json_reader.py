"""Read a JSON export back, trusting none of it.

Kernels check no bounds. So no index in the arrays comes from the document: each is worked out here, on a walk from
the root that admits every node once.
"""

import json
import math
import re
from collections.abc import Collection
from dataclasses import fields
from itertools import pairwise
from typing import Any, NoReturn, get_args

import numpy as np

from alphatree_engine.columns.cells import microseconds
from alphatree_engine.columns.data import Column, ColumnType
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.model.pruned import Model, Origin
from alphatree_engine.training.prune import METHODS
from alphatree_engine.tree.structure import LEVEL, NODE, SPLIT, SPREAD, Arrays, Tree

FORMAT = "alphatree-model"
VERSION = 1

_ROUNDING = 1e-6
_LARGEST_ID = 2**31 - 1
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_FIGURES = ("n", "n_rows", "impurity", "risk")
_FORK = ("splits", "children", "missing", "collapse_alpha")


def from_json(content: bytes | str) -> Model:
    """The model that `export(model, "json")` wrote."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not JSON: {error}. Send the file that format=json exported.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'This is not an exported model, which has "format": "{FORMAT}". Export with format=json.')
    if _whole(document.get("version"), "version", 1) > VERSION:
        raise InputError(f"This model is in version {document['version']} of the format. Upgrade alphatree to open it.")
    parts = ("format", "version", "origin", "target", "unseen_levels", "costs", "features", "nodes")
    _object(document, "the document", parts)
    target = _column(document["target"], "target")
    features = tuple(_column(each, f"features[{i}]") for i, each in enumerate(_list(document["features"], "features")))
    if len({feature.name for feature in features}) < len(features):
        _refuse("features", "must have different names")
    multiway = _choice(document["unseen_levels"], "unseen_levels", ("stop", "missing")) == "stop"
    arrays = _Builder(features, target, multiway).build(_list(document["nodes"], "nodes"))
    tree = Tree(arrays, features, target, _costs(document["costs"], target), multiway)
    return Model.of(tree, _origin(document["origin"]))


class _Builder:
    def __init__(self, features: tuple[Column, ...], target: Column, multiway: bool) -> None:
        self.features, self.classes, self.multiway = features, target.levels, multiway
        self.index = {feature.name: i for i, feature in enumerate(features)}
        self.codes = [{level: code for code, level in enumerate(feature.levels or ())} for feature in features]
        self.splits: list[tuple[Any, ...]] = []
        self.levels: list[tuple[int, int]] = []

    def build(self, listed: list[Any]) -> Arrays:
        answer = "mean" if self.classes is None else "probabilities"
        leaf_keys = ("id", answer, *_FIGURES)
        unplaced = {}
        for i, node in enumerate(listed):
            is_inner = isinstance(node, dict) and not node.keys().isdisjoint(_FORK)
            _object(node, f"nodes[{i}]", (*leaf_keys, *_FORK) if is_inner else leaf_keys)
            if _whole(node["id"], f"nodes[{i}].id", 0) in unplaced:
                _refuse(f"nodes[{i}].id", f"repeats {node['id']}")
            unplaced[node["id"]] = node
        if 0 not in unplaced:
            _refuse("nodes", "must include the root, whose id is 0")

        walk, nodes, values = [(unplaced.pop(0), -1, 0)], [], []
        for place, (node, parent, depth) in enumerate(walk):
            where, first_child, first_split = f"node {node['id']}", len(walk), len(self.splits)
            missing, alpha = 0, -math.inf
            if "children" in node:
                for child in _list(node["children"], f"{where}: children", 2):
                    if _whole(child, f"{where}: a child", 0) not in unplaced:
                        _refuse(where, f"has the child {child}, which is not listed or has another place in the tree")
                    walk.append((unplaced.pop(child), place, depth + 1))
                missing, alpha = self._fork(node, where)
            figures = [_number(node[name], f"{where}: {name}") for name in _FIGURES]
            runs = first_child, len(walk) - first_child, first_split, len(self.splits) - first_split
            nodes.append((node["id"], parent, depth, *runs, missing, *figures, alpha))
            values.append(self._values(node[answer], f"{where}: {answer}"))
        if unplaced:
            _refuse(f"node {next(iter(unplaced))}", "cannot be reached from the root")
        arrays = Arrays(
            np.array(nodes, NODE), np.array(self.splits, SPLIT), np.array(self.levels, LEVEL), np.array(values)
        )
        _check_sums(arrays)
        return arrays

    def _fork(self, node: dict[str, Any], where: str) -> tuple[int, float]:
        """Add a node's splits, and return its branch for missing values and its collapse_alpha."""
        children, splits, alpha = node["children"], _list(node["splits"], f"{where}: splits"), node["collapse_alpha"]
        if len(children) > 2 and not self.multiway:
            _refuse(where, 'has more than two children, which needs "unseen_levels": "stop"')
        if len(splits) > 1 and self.multiway:
            _refuse(where, 'has surrogate splits, which need "unseen_levels": "missing"')
        for rank, split in enumerate(splits):
            self._split(split, f"{where}: splits[{rank}]", len(children), is_surrogate=rank > 0)
        missing = _choice(node["missing"], f"{where}: missing", ("spread", *children))
        return (
            SPREAD if missing == "spread" else children.index(missing),
            math.inf if alpha is None else _number(alpha, f"{where}: collapse_alpha"),
        )

    def _split(self, split: Any, where: str, n_children: int, is_surrogate: bool) -> None:
        test = "levels" if isinstance(split, dict) and "levels" in split else "threshold"
        _object(split, where, ("feature", test, "importance"), ("reversed",) * (is_surrogate and test != "levels"))
        index = self.index[_choice(split["feature"], f"{where}.feature", self.index)]
        feature, first_level, threshold = self.features[index], len(self.levels), math.nan
        if (feature.levels is None) != (test == "threshold"):
            _refuse(where, f"cannot have {test!r}: only a feature with levels is split by levels, and always so")
        if test == "threshold":
            if n_children != 2:
                _refuse(where, "is a threshold, so its node must have two children")
            threshold = _threshold(split[test], f"{where}.threshold", feature)
        else:
            groups, codes = _list(split[test], f"{where}.levels"), self.codes[index]
            pairs = sorted(
                (codes[_choice(level, f"{where}: a level", codes)], branch)
                for branch, group in enumerate(groups)
                for level in _list(group, f"{where}.levels[{branch}]", 0)
            )
            if len(groups) != n_children or not pairs or len(dict(pairs)) < len(pairs):
                _refuse(f"{where}.levels", "must have one list for each child, with some level, and none twice")
            self.levels += pairs
        low = int(_choice(split.get("reversed", False), f"{where}.reversed", (False, True)))
        importance = _number(split["importance"], f"{where}.importance")
        self.splits.append((index, low, first_level, len(self.levels) - first_level, threshold, importance))

    def _values(self, given: Any, where: str) -> list[float]:
        if self.classes is None:
            return [_number(given, where, -math.inf)]
        shares = [_number(share, where) for share in _list(given, where)]
        if len(shares) != len(self.classes) or abs(sum(shares) - 1) > _ROUNDING:
            _refuse(where, f"must be {len(self.classes)} shares, one for each class, that add up to 1")
        return shares


def _check_sums(arrays: Arrays) -> None:
    """Spread rows are divided by weights, and summaries add up risks and importances."""
    nodes = arrays.nodes
    with np.errstate(over="ignore"):
        if not np.isfinite(nodes["risk"][nodes["n_children"] == 0].sum() + arrays.splits["importance"].sum()):
            _refuse("nodes", "have risks or importances too large to add up")
    weights, below = nodes["weight"], np.bincount(nodes["parent"][1:], nodes["weight"][1:], len(nodes))
    wrong = (nodes["n_children"] > 0) & (np.abs(below - weights) > _ROUNDING * weights)
    wrong |= (weights == 0) & ((nodes["missing"] == SPREAD) | (nodes["parent"] < 0))
    if wrong.any():
        _refuse(f"node {nodes['id'][wrong.argmax()]}: n", "must be above 0, and the sum of its children's")


def _column(given: Any, where: str) -> Column:
    _object(given, where, ("name", "type"), ("levels",))
    name, kind = _text(given["name"], f"{where}.name"), _choice(given["type"], f"{where}.type", get_args(ColumnType))
    if "levels" not in given:
        if kind in ("text", "boolean"):
            _refuse(where, f"is {kind}, so it needs levels")
        return Column(name, kind)
    where += ".levels"
    levels = _list(given["levels"], where, int(where.startswith("target")))
    for level in levels:
        if kind == "text":
            _text(level, where)
        elif kind == "date":
            if Column(name, kind).show(_date(level, where)) != level:
                _refuse(where, f"must be written as 2024-01-31 or 2024-01-31T08:30:00, not {level!r}")
        elif kind == "number":
            _number(level, where, -math.inf)
        elif type(level) is not bool:
            _refuse(where, "must be true or false")
    if any(low >= high for low, high in pairwise(levels)):
        _refuse(where, "must be sorted, with none twice")
    return Column(name, kind, tuple(levels))


def _costs(given: Any, target: Column) -> Floats:
    if given is None:
        return np.empty((0, 0))
    rows = [[_number(cost, "costs") for cost in _list(row, "a row of costs")] for row in _list(given, "costs")]
    if {len(rows), *map(len, rows)} != {len(target.levels or ())}:
        _refuse("costs", "must have a row and a column for each class")
    return np.array(rows)


def _origin(given: Any) -> Origin:
    _object(given, "origin", ("method",), [field.name for field in fields(Origin)])
    method, step = _choice(given.pop("method"), "origin.method", (*METHODS, "grown")), given.pop("step", None)
    figures = {name: None if value is None else _number(value, f"origin.{name}") for name, value in given.items()}
    if step is not None:
        _whole(step, "origin.step", 0)
        _number(figures.get("alpha"), "origin.alpha")
    return Origin(method, step, **figures)


def _threshold(given: Any, where: str, feature: Column) -> float:
    if given == "known":
        return math.inf
    return _date(given, where) if feature.type == "date" else _number(given, where, -math.inf)


def _date(given: Any, where: str) -> float:
    text = _text(given, where)
    try:
        moment = microseconds(text)
        Column("", "date").show(moment)
    except (ValueError, OverflowError):
        _refuse(where, f"must be an ISO date, not {_shown(given)}")
    return moment


def _object(given: Any, where: str, keys: Collection[str], optional: Collection[str] = ()) -> None:
    if type(given) is not dict:
        _refuse(where, f"must be an object, not {_shown(given)}")
    for key in keys:
        if key not in given:
            _refuse(where, f"lacks {key!r}")
    if len(given) > len(keys) and (extra := [key for key in given if key not in keys and key not in optional]):
        _refuse(where, f"cannot have {_shown(extra[0])}")


def _list(given: Any, where: str, least: int = 1) -> list[Any]:
    if type(given) is not list or len(given) < least:
        _refuse(where, f"must be a list of {least} or more items, not {_shown(given)}")
    return given


def _number(given: Any, where: str, least: float = 0) -> float:
    if not (math.isfinite(given) if type(given) is float else type(given) is int and abs(given) < 2**63):
        _refuse(where, f"must be a finite number, not {_shown(given)}")
    if given < least:
        _refuse(where, f"cannot be negative, but is {given}")
    return float(given)


def _whole(given: Any, where: str, least: int) -> int:
    if type(given) is not int or not least <= given <= _LARGEST_ID:
        _refuse(where, f"must be a whole number from {least} to {_LARGEST_ID}, not {_shown(given)}")
    return given


def _text(given: Any, where: str) -> str:
    if type(given) is not str or _NOT_TEXT.search(given):
        _refuse(where, f"must be text, not {_shown(given)}")
    return given


def _choice(given: Any, where: str, choices: Collection[Any]) -> Any:
    if isinstance(given, list | dict) or given not in choices:
        _refuse(where, f"cannot be {_shown(given)}", suggest(_shown(given), choices))
    return given


def _shown(given: Any) -> str:
    return "an object" if isinstance(given, dict) else "this list" if isinstance(given, list) else repr(given)[:60]


def _refuse(where: str, fault: str, remedy: str = "Correct it, or export the model again.") -> NoReturn:
    raise InputError(f"The model is malformed: {where} {fault}. {remedy}")
