"""The part of a tree that a picture shows, and the words on it. SVG and DOT both draw from this."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError, Remedy
from alphatree_engine.explain.wording import brief, count, plain
from alphatree_engine.export.pictures.drawing import shorten, text_width
from alphatree_engine.export.shares import shares_in_words
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Fork, fork_at
from alphatree_engine.tree.structure import Tree

MAX_NODES = 2000
TEXT_ROOM = 160
_LISTED_IN_FULL = 200


@dataclass
class Box:
    """A node, with the branch into it."""

    id: int
    heading: str
    """The feature that an inner node tests, or a leaf's answer."""
    colour: int
    """The code of the class that it predicts; 0 in regression."""
    values: list[float]
    rows: str
    details: str
    is_leaf: bool
    n_leaves: int = 1
    level: int = 0
    """How far it is below the topmost node drawn."""
    branch: str = ""
    branch_details: str = ""
    takes_missing: bool = False
    share: float = 1.0
    """Of the weight of the topmost node drawn."""
    children: list[int] = field(default_factory=list)
    """As places in the list of boxes."""

    @property
    def n_hidden(self) -> int:
        """The leaves below it, if its children are not drawn."""
        return 0 if self.is_leaf or self.children else self.n_leaves


def sketch(
    model: Model, max_depth: int | None = None, root: int = 0, max_nodes: int = MAX_NODES, abreast: int | None = None
) -> list[Box]:
    """The node whose id is `root`, and those up to `max_depth` levels below it, parents first.

    With `abreast`, it also stops before a level of more nodes than that, or one that would pass `max_nodes`; but the
    root's children are always there.
    """
    tree = model.tree
    places = _places(tree, max_depth, root, max_nodes, abreast)
    drawn = {place: i for i, place in enumerate(places)}
    boxes, n_leaves, weights = list(_boxes(tree, places)), tree.leaf_sums(1.0), tree.nodes["weight"]
    for place, box in zip(places, boxes, strict=True):
        box.share = weights[place] / (weights[places[0]] or 1.0)
        if box.is_leaf:
            continue
        fork = fork_at(tree, place)
        feature = tree.features[fork.splits[0].feature]
        box.heading = feature.name
        box.details += f"\nSplits on {feature.name}"
        box.n_leaves = int(n_leaves[place])
        if fork.children[0] not in drawn:
            continue
        box.children = [drawn[child] for child in fork.children]
        for branch, child in enumerate(box.children):
            boxes[child].level = box.level + 1
            _label_branch(boxes[child], feature, fork, branch)
    return boxes


def cropped(boxes: list[Box], level: int) -> list[Box]:
    """A sketch without what lies below a level."""
    return [replace(box, children=[]) if box.level == level else box for box in boxes if box.level <= level]


def _places(tree: Tree, max_depth: int | None, root: int, max_nodes: int, abreast: int | None) -> list[int]:
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise InputError(f"max_depth must be a whole number from 0 up, not {max_depth!r}.")
    found = np.flatnonzero(tree.nodes["id"] == root)
    if not len(found):
        raise InputError(f"This model has no node {root!r}. Give root the id of one of its nodes.")
    # In breadth-first order, the nodes of one level of a subtree are adjacent.
    levels, n_nodes = [range(found[0], found[0] + 1)], 1
    while max_depth is None or len(levels) <= max_depth:
        first, last = tree.nodes[levels[-1][0]], tree.nodes[levels[-1][-1]]
        if not (level := range(first["first_child"], last["first_child"] + last["n_children"])):
            break
        n_nodes += len(level)
        if abreast is not None and len(levels) > 1 and (len(level) > abreast or n_nodes > max_nodes):
            break
        levels.append(level)
    sizes = np.cumsum([len(level) for level in levels])
    if sizes[-1] > max_nodes:
        depth = int(sizes.searchsorted(max_nodes, "right")) - 1
        raise InputError(
            f"The picture would have {sizes[-1]:,} nodes, and at most {max_nodes:,} are drawn.",
            Remedy("too_many_nodes", f"Add max_depth={depth}, or pick a smaller model.", [{"max_depth": depth}]),
        )
    return [place for level in levels for place in level]


def _boxes(tree: Tree, places: list[int]) -> Iterator[Box]:
    def in_words(values: Floats) -> list[str]:
        if tree.classifies:
            return shares_in_words(tree, values, places, plain, most=10)
        return [plain(value) for value in values[places, 0].tolist()]

    answers = node_predictions(tree)[places].tolist()
    bounds = node_bounds(tree)
    texts = in_words(tree.arrays.values)
    own_texts = texts if tree.own_values is None else in_words(tree.own_values)
    for place, answer, text, own_text in zip(places, answers, texts, own_texts, strict=True):
        node, in_full = tree.nodes[place], plain(tree.target.show(answer))
        rows, values = count(node["n_rows"], "row"), tree.arrays.values[place].tolist()
        heading, colour = (in_full, answer) if tree.classifies else (brief(answer), 0)
        lines = [f"Node {node['id']}: {rows}", f"Predicts {in_full}", *[text] * tree.classifies]
        lines += [f"Its own rows: {own_text}"] * (own_text != text)
        if bounds:
            lines.append("From {} to {}".format(*(plain(each.item(place)) for each in bounds.values())))
            heading += f" ± {brief(bounds['upper'][place] - answer, 3)}"
        yield Box(int(node["id"]), heading, colour, values, rows, "\n".join(lines), not node["n_children"])


def _label_branch(box: Box, feature: Column, fork: Fork, branch: int) -> None:
    split = fork.splits[0]
    if split.groups and split.groups[branch]:
        levels = [plain(feature.show(code)) for code in split.groups[branch]]
        box.branch = _list_levels(levels)
        more = f" and {len(levels) - _LISTED_IN_FULL:,} more" if len(levels) > _LISTED_IN_FULL else ""
        details = f"is {', '.join(levels[:_LISTED_IN_FULL])}{more}"
    elif split.groups or split.threshold == math.inf:
        box.branch = "missing" if split.groups or branch else "known"
        details = f"is {box.branch}"
    else:
        sign, value = "≤>"[branch], feature.show(split.threshold)
        box.branch = f"{sign} {value.replace('T', ' ') if isinstance(value, str) else _threshold(value)}"
        details = f"{sign} {plain(value)}"
    box.takes_missing = branch == fork.missing and details != "is missing"
    also = ", or missing" if len(fork.splits) == 1 else ", or missing along with its surrogates"
    box.branch_details = f"{feature.name} {details}{also * box.takes_missing}"


def _threshold(value: float) -> str:
    """Without the noise of a midpoint's last digits, and cut short where the data had many."""
    clean = f"{value:.13g}"
    return clean if len(clean) <= 9 or (1e4 <= abs(value) < 1e7 and len(clean) <= 11) else brief(value, 5)


def _list_levels(levels: list[str]) -> str:
    for size in range(min(len(levels), 12), 0, -1):
        more = f" +{len(levels) - size} more" if size < len(levels) else ""
        if text_width(text := ", ".join(levels[:size]) + more, 11) <= TEXT_ROOM:
            return text
    return shorten(levels[0], TEXT_ROOM - text_width(more, 11), 11) + more
