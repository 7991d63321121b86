"""A model as a JSON document, one node to a line. `json_reader` takes it back; docs/exports.md defines it.

The classes are the document's shape, for writing and for reading. A field that a version adds needs a default, which
is what the earlier versions mean.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import UNSET, Meta, UnsetType

from alphatree_engine.columns.data import ColumnType, Label, Spelling
from alphatree_engine.compute.arrays import Records
from alphatree_engine.model.pruned import Model, Origin
from alphatree_engine.tree.forks import Question, fork_at
from alphatree_engine.tree.lives import life_table
from alphatree_engine.tree.structure import SPREAD, Tree

FORMAT = "alphatree-model"
VERSION = 2

Id = Annotated[int, Meta(ge=0, lt=2**31)]
Amount = Annotated[float, Meta(ge=0)]


class _Part(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class Variable(_Part):
    name: str
    type: ColumnType
    levels: tuple[Label, ...] | None = None
    ordered: bool = False
    exposure: str | None = None
    event: str | None = None


class Split(_Part, kw_only=True):
    feature: str
    levels: list[list[Label]] | None = None
    threshold: Label | None = None
    reversed: bool = False
    importance: Amount


class Node(_Part, kw_only=True):
    id: Id
    splits: list[Split] = []
    children: list[Id] = []
    missing: Id | Literal["spread"] | None = None
    collapse_alpha: Amount | UnsetType | None = UNSET
    mean: float | None = None
    probabilities: list[Amount] | None = None
    observed: float | list[Amount] | None = None
    margin: Amount | None = None
    n: Amount
    n_rows: Annotated[int, Meta(ge=0, lt=2**53)] | Amount
    impurity: Amount
    risk: Amount
    exits: list[tuple[Amount, Annotated[float, Meta(gt=0)], Amount]] = []


class Profile(_Part):
    """A feature's training rows at each level, or in each stretch that `cuts` part; and last the missing ones."""

    cuts: list[float]
    n_rows: list[Id]


class Document(_Part, kw_only=True):
    format: str
    version: Annotated[int, Meta(ge=1)]
    origin: Origin
    target: Variable
    criterion: str | None = None
    quantile: Annotated[float, Meta(gt=0, lt=1)] | None = None
    unseen_levels: Literal["missing", "stop"]
    costs: list[list[Amount]] | None
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    interval: Annotated[float, Meta(gt=0, lt=1)] | None = None
    spelling: Spelling = Spelling()
    features: Annotated[list[Variable], Meta(min_length=1)]
    nodes: list[Node]
    profile: list[Profile] | None = None


def write(model: Model) -> bytes:
    tree = model.tree
    document = Document(
        format=FORMAT,
        version=VERSION,
        origin=model.origin,
        target=Variable(**vars(tree.target)),
        criterion=tree.criterion,
        quantile=tree.quantile,
        unseen_levels="stop" if tree.multiway else "missing",
        costs=tree.costs.tolist() or None,
        threshold=tree.adjustment.threshold,
        interval=tree.adjustment.interval,
        spelling=tree.spelling,
        features=[Variable(**vars(feature)) for feature in tree.features],
        nodes=list(nodes_of(tree)),
        profile=None if tree.profile is None else list(_profiles(tree, tree.profile)),
    )
    parts = []
    for name, value in msgspec.structs.asdict(document).items():
        is_long = name in ("features", "nodes", "profile") and value
        text = b"[\n    %s\n  ]" % b",\n    ".join(map(_line, value)) if is_long else _line(value)
        parts.append(b'  "%s": %s' % (name.encode(), text))
    return b"{\n%s\n}\n" % b",\n".join(parts)


def nodes_of(tree: Tree) -> Iterator[Node]:
    """The nodes in the user's terms: ids for places, and names, levels and dates for codes."""
    ids, classifies, values, observed = tree.nodes["id"].tolist(), tree.classifies, tree.arrays.values, tree.own_values
    figures = tree.nodes[["id", "n_children", "weight", "n_rows", "impurity", "risk", "collapse_alpha"]].tolist()
    for place, (node_id, n_children, weight, n_rows, impurity, risk, alpha) in enumerate(figures):
        node = Node(id=node_id, n=weight, n_rows=n_rows if n_rows % 1 else int(n_rows), impurity=impurity, risk=risk)
        node.mean, node.probabilities = (None, values[place].tolist()) if classifies else (values.item(place), None)
        if observed is not None:
            node.observed = observed[place].tolist() if classifies else observed.item(place)
        if tree.adjustment.margins is not None:
            node.margin = tree.adjustment.margins.item(place)
        if n_children:
            fork = fork_at(tree, place)
            node.splits = [_split(tree, question) for question in fork.splits]
            node.children = ids[fork.children.start : fork.children.stop]
            node.missing = "spread" if fork.missing == SPREAD else node.children[fork.missing]
            node.collapse_alpha = alpha if alpha < math.inf else None
        elif tree.lives:
            node.exits = life_table(tree.lives.of_node(place)).tolist()
        yield node


def _profiles(tree: Tree, bins: Records) -> Iterator[Profile]:
    for feature, own in zip(tree.features, np.split(bins, np.flatnonzero(np.isnan(bins["up_to"])) + 1), strict=False):
        cuts, n_rows = own["up_to"][:-2].tolist(), own["n_rows"].tolist()
        yield Profile([], n_rows[1:]) if feature.is_categorical else Profile(cuts, n_rows)


def _split(tree: Tree, question: Question) -> Split:
    feature = tree.features[question.feature]
    split = Split(feature=feature.name, reversed=bool(question.low), importance=question.importance)
    if question.groups:
        split.levels = [[feature.show(code) for code in group] for group in question.groups]
    else:
        split.threshold = feature.show(question.threshold) if question.threshold < math.inf else "known"
    return split


def _line(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=0)
