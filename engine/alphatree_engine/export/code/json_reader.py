"""Read a JSON export back, trusting none of it. `Document` checks each field, and this checks that they fit together.

Kernels check no bounds. So no index in the arrays comes from the document: each is worked out here, on a walk from
the root that admits every node once.
"""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NoReturn

import msgspec
import numpy as np

from alphatree_engine.columns.cells import microseconds
from alphatree_engine.columns.data import UNSEEN, Column, Label
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.export.code.json import FORMAT, VERSION, Document, Node, Split, Variable
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives import OBJECTIVES
from alphatree_engine.settings.choosing import METHODS
from alphatree_engine.tree.lives import EXIT
from alphatree_engine.tree.structure import BIN, LEVEL, NODE, SPLIT, SPREAD, Adjustment, Arrays, Tree

_ROUNDING = 1e-6


class _Heading(msgspec.Struct):
    format: str = ""
    version: int = 1


def from_json(content: bytes | str) -> Model:
    """The model that `export(model, "json")` wrote."""
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        heading = msgspec.json.decode(text, type=_Heading)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a JSON model: {error}. Send the file that format=json exported.") from error
    if heading.format != FORMAT:
        raise InputError(f'This is not an exported model, which has "format": "{FORMAT}". Export with format=json.')
    if heading.version > VERSION:
        raise InputError(f"This model is in version {heading.version} of the format. Upgrade alphatree to open it.")
    try:
        document = msgspec.json.decode(text, type=Document)
    except msgspec.ValidationError as error:
        _refuse(str(error)[:300])
    target, features = _column(document.target), tuple(map(_column, document.features))
    multiway = document.unseen_levels == "stop"
    _check_header(document)
    arrays, observed = _Builder(features, target, multiway).build(document.nodes)
    _check_sums(arrays)
    costs = np.array(document.costs) if document.costs else np.empty((0, 0))
    # msgspec leaves the absent fields of a dataclass unset, and would not write them again.
    spelling, origin = replace(document.spelling), replace(document.origin)
    fitting = [name for name, each in OBJECTIVES.items() if each.task == target.task]
    criterion = _choice(document.criterion or fitting[0], "criterion", fitting)
    if (document.quantile is None) == (criterion == "quantile"):
        _refuse('quantile goes with "criterion": "quantile", and with no other')
    if (target.exposure and criterion != "poisson") or (OBJECTIVES[criterion].counts and arrays.values.min() < 0):
        _refuse('an exposure goes with "criterion": "poisson", and a rate cannot be negative')
    tree = Tree(arrays, features, target, costs, multiway, spelling, criterion, observed, quantile=document.quantile)
    tree = replace(tree, profile=_profile(document), adjustment=_adjustment(document, arrays))
    return Model.of(_with_exits(tree, document.nodes), origin)


def _with_exits(tree: Tree, nodes: list[Node]) -> Tree:
    listed = {node.id: node.exits for node in nodes}
    own = [listed[each] for each in tree.nodes["id"].tolist()]
    sizes, exits = np.array(list(map(len, own))), np.array(list(chain.from_iterable(own)), EXIT)
    if ((sizes > 0) != (tree.is_leaf & (tree.target.task == "survival"))).any():
        _refuse("each leaf of a survival tree needs exits, and no other node can have them")
    if not len(exits):
        return tree
    if (exits["events"] > exits["weight"]).any() or not exits["events"].any() or exits["weight"].max() > 1e100:
        _refuse("exits must hold some event, and no more events than their weight")
    return tree.with_exits(np.arange(len(own)).repeat(sizes), exits)


class _Builder:
    def __init__(self, features: tuple[Column, ...], target: Column, multiway: bool) -> None:
        self.features, self.target, self.multiway = features, target, multiway
        self.index = {feature.name: i for i, feature in enumerate(features)}
        self.codes = [{level: code for code, level in enumerate(feature.levels or ())} for feature in features]
        self.splits: list[tuple[Any, ...]] = []
        self.levels: list[tuple[int, int]] = []

    def build(self, listed: list[Node]) -> tuple[Arrays, Floats | None]:
        """The arrays, and what the nodes observed if any says so."""
        unplaced: dict[int, Node] = {}
        for node in listed:
            if unplaced.setdefault(node.id, node) is not node:
                _refuse(f"nodes repeats the id {node.id}")
        if 0 not in unplaced:
            _refuse("nodes must include the root, whose id is 0")
        walk, nodes, values, observed = [(unplaced.pop(0), -1, 0)], [], [], []
        for place, (node, parent, depth) in enumerate(walk):
            where, first_child, first_split = f"node {node.id}", len(walk), len(self.splits)
            for child in node.children:
                if child not in unplaced:
                    _refuse(f"{where} has the child {child}, which is not listed or has another place in the tree")
                walk.append((unplaced.pop(child), place, depth + 1))
            missing, alpha = self._fork(node, where) if node.children or node.splits else (0, -math.inf)
            runs = first_child, len(node.children), first_split, len(node.splits)
            nodes.append((node.id, parent, depth, *runs, missing, node.n, node.n_rows, node.impurity, node.risk, alpha))
            values.append(self._values(node.probabilities or node.mean, where))
            observed.append(values[-1] if node.observed is None else self._values(node.observed, f"{where}: observed"))
        if unplaced:
            _refuse(f"node {next(iter(unplaced))} cannot be reached from the root")
        records = np.array(nodes, NODE), np.array(self.splits, SPLIT), np.array(self.levels, LEVEL)
        has_observed = any(node.observed is not None for node in listed)
        return Arrays(*records, np.array(values)), np.array(observed) if has_observed else None

    def _fork(self, node: Node, where: str) -> tuple[int, float]:
        """Add a node's splits, and return its branch for missing values and its collapse_alpha."""
        if len(node.children) < 2 or not node.splits:
            _refuse(f"{where} must have a split and two or more children, or neither")
        if len(node.children) > 2 and not self.multiway:
            _refuse(f'{where} has more than two children, which needs "unseen_levels": "stop"')
        if len(node.splits) > 1 and self.multiway:
            _refuse(f'{where} has surrogate splits, which need "unseen_levels": "missing"')
        if node.splits[0].reversed:
            _refuse(f"{where}: splits[0] cannot have 'reversed', which is for surrogates")
        for rank, split in enumerate(node.splits):
            self._split(split, f"{where}: splits[{rank}]", len(node.children))
        missing = _choice(node.missing, f"{where}: missing", ("spread", *node.children))
        alpha = node.collapse_alpha if isinstance(node.collapse_alpha, float) else math.inf
        return SPREAD if missing == "spread" else node.children.index(missing), alpha

    def _split(self, split: Split, where: str, n_children: int) -> None:
        index = self.index[_choice(split.feature, f"{where}.feature", self.index)]
        feature, codes, first_level, threshold = self.features[index], self.codes[index], len(self.levels), math.nan
        if not feature.is_categorical:
            if split.levels is not None or split.threshold is None or n_children != 2:
                _refuse(f"{where} cannot have 'levels', and needs a threshold and two children")
            threshold = math.inf if split.threshold == "known" else _cell(split.threshold, feature, where)
        else:
            if split.levels is None or split.threshold is not None or split.reversed:
                _refuse(f"{where} needs levels, and cannot have 'threshold' or 'reversed'")
            pairs = sorted(
                (codes[_choice(level, f"{where}: a level", codes)], branch)
                for branch, group in enumerate(split.levels)
                for level in group
            )
            if len(split.levels) != n_children or not pairs or len(dict(pairs)) < len(pairs):
                _refuse(f"{where}.levels must have one list for each child, with some level, and none twice")
            self.levels += pairs
        self.splits.append(
            (index, split.reversed, first_level, len(self.levels) - first_level, threshold, split.importance)
        )

    def _values(self, given: list[float] | float | None, where: str) -> list[float]:
        if not self.target.is_categorical:
            return [given] if isinstance(given, float) else _refuse(f"{where} needs one number, and no probabilities")
        n_classes = len(self.target.levels or ())
        if not isinstance(given, list) or len(given) != n_classes or abs(sum(given) - 1) > _ROUNDING:
            _refuse(f"{where} needs {n_classes} shares, one for each class, that add up to 1")
        return given


def _check_header(document: Document) -> None:
    origin, costs, delimiter = document.origin, document.costs, document.spelling.delimiter
    if len({feature.name for feature in document.features}) < len(document.features):
        _refuse("features must have different names")
    if costs and {len(costs), *map(len, costs)} != {len(document.target.levels or ())}:
        _refuse("costs must have a row and a column for each class")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
        _refuse("spelling.delimiter must be one character that is no quote or line break")
    _choice(origin.method, "origin.method", (*METHODS, "grown"))
    if any(each < 0 for each in vars(origin).values() if isinstance(each, int | float)):
        _refuse("origin cannot have a negative figure")
    if origin.step is not None and (origin.alpha is None or origin.step >= 2**31):
        _refuse("origin.step must be the number of a step, and needs an alpha")


def _adjustment(document: Document, arrays: Arrays) -> Adjustment:
    if document.threshold is not None and len(document.target.levels or ()) != 2:
        _refuse("threshold needs two classes")
    margins = {node.id: node.margin for node in document.nodes if node.margin is not None}
    if document.interval is None and not margins:
        return Adjustment(document.threshold)
    if document.interval is None or len(margins) < len(arrays.nodes) or document.target.levels is not None:
        _refuse("interval needs a target of numbers and a margin on every node, and a margin needs it")
    return Adjustment(None, document.interval, np.array([margins[each] for each in arrays.nodes["id"].tolist()]))


def _profile(document: Document) -> Records | None:
    if document.profile is None:
        return None
    if len(document.profile) != len(document.features):
        _refuse("profile must have an entry for each feature, or be null")
    bins: list[tuple[int, int, float]] = []
    for i, (feature, own) in enumerate(zip(document.features, document.profile, strict=True)):
        edges, counts = [*own.cuts, math.inf], own.n_rows
        if feature.levels is not None:
            edges, counts = [*range(UNSEEN, len(feature.levels))], [0, *counts]
        if len(counts) != len(edges) + 1 or not any(counts) or edges != sorted(edges):
            _refuse(f"profile[{i}] needs rising cuts, and n_rows for each stretch or level and for the missing")
        bins += [(i, count, edge) for count, edge in zip(counts, [*edges, math.nan], strict=True)]
    return np.array(bins, BIN)


def _check_sums(arrays: Arrays) -> None:
    """Spread rows are divided by weights, and summaries add up risks and importances."""
    nodes = arrays.nodes
    with np.errstate(over="ignore"):
        if not np.isfinite(nodes["risk"][nodes["n_children"] == 0].sum() + arrays.splits["importance"].sum()):
            _refuse("nodes have risks or importances too large to add up")
    weights, below = nodes["weight"], np.bincount(nodes["parent"][1:], nodes["weight"][1:], len(nodes))
    wrong = (nodes["n_children"] > 0) & (np.abs(below - weights) > _ROUNDING * weights)
    wrong |= (weights == 0) & ((nodes["missing"] == SPREAD) | (nodes["parent"] < 0))
    if wrong.any():
        _refuse(f"node {nodes['id'][wrong.argmax()]}: n must be above 0, and the sum of its children's")


def _column(variable: Variable) -> Column:
    column = Column(**msgspec.structs.asdict(variable))
    where, levels = f"the column {column.name[:60]!r}", column.levels or ()
    if not column.is_categorical and column.type in ("text", "boolean"):
        _refuse(f"{where} is {column.type}, so it needs levels")
    if any("\0" in text for text in (column.name, *levels) if isinstance(text, str)):
        _refuse(f"{where} cannot hold a NUL")
    for level in levels:
        cell = _cell(level, column, where)
        if column.type == "date" and Column("", "date").show(cell) != level:
            _refuse(f"{where} must have levels written as 2024-01-31 or 2024-01-31T08:30:00, not {level!r}")
    if any(low >= high for low, high in pairwise(sorted(levels) if column.ordered else levels)):  # type: ignore[operator]
        _refuse(f"{where} must have its levels sorted, unless they are ordered, with none twice")
    if (column.ordered and not levels) or sum(map(bool, (levels, column.exposure, column.event))) > 1:
        _refuse(f"{where} can have only one of levels, exposure and event, and needs levels to be ordered")
    return column


def _cell(value: Label, column: Column, where: str) -> float:
    """Check a level or a threshold against its column's type, and give a number or a date as splits test it."""
    with suppress(ValueError, OverflowError):
        match column.type, value:
            case ("text", str()) | ("boolean", bool()):
                return math.nan
            case "date", str():
                Column("", "date").show(moment := microseconds(value))
                return moment
            case "number", int() | float() if not isinstance(value, bool):
                return float(value)
    return _refuse(f"{where} needs {'an ISO' if column.type == 'date' else 'a'} {column.type}, not {value!r:.60}")


def _choice(given: Any, where: str, choices: Collection[Any]) -> Any:
    if given not in choices:
        _refuse(f"{where} cannot be {given!r:.60}", suggest(f"{given!r:.60}", choices))
    return given


def _refuse(fault: str, remedy: str = "Correct it, or export the model again.") -> NoReturn:
    raise InputError(f"The model is malformed: {fault}. {remedy}")
