"""A model as a JSON document, one node to a line. `json_reader` takes it back; docs/exports.md defines it.

The classes are the document's shape, for writing and for reading. A field that a version adds needs a default, which
is what the earlier versions mean.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from alphatree_engine.columns.data import ColumnType, Label, Spelling
from alphatree_engine.model.pruned import Model, Origin
from alphatree_engine.tree.forks import Question, fork_at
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
    n: Amount
    n_rows: Annotated[int, Meta(ge=0, lt=2**53)] | Amount
    impurity: Amount
    risk: Amount


class Document(_Part, kw_only=True):
    format: str
    version: Annotated[int, Meta(ge=1)]
    origin: Origin
    target: Variable
    criterion: str | None = None
    unseen_levels: Literal["missing", "stop"]
    costs: list[list[Amount]] | None
    spelling: Spelling = Spelling()
    features: Annotated[list[Variable], Meta(min_length=1)]
    nodes: list[Node]


def write(model: Model) -> bytes:
    tree = model.tree
    document = Document(
        format=FORMAT,
        version=VERSION,
        origin=model.origin,
        target=Variable(**vars(tree.target)),
        criterion=tree.criterion,
        unseen_levels="stop" if tree.multiway else "missing",
        costs=tree.costs.tolist() or None,
        spelling=tree.spelling,
        features=[Variable(**vars(feature)) for feature in tree.features],
        nodes=list(nodes_of(tree)),
    )
    parts = []
    for name, value in msgspec.structs.asdict(document).items():
        text = b"[\n    %s\n  ]" % b",\n    ".join(map(_line, value)) if name in ("features", "nodes") else _line(value)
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
        if n_children:
            fork = fork_at(tree, place)
            node.splits = [_split(tree, question) for question in fork.splits]
            node.children = ids[fork.children.start : fork.children.stop]
            node.missing = "spread" if fork.missing == SPREAD else node.children[fork.missing]
            node.collapse_alpha = alpha if alpha < math.inf else None
        yield node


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
