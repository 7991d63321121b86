"""The part of a tree that a picture shows, and the words on it. SVG and DOT both draw from this."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError, Remedy
from alphatree_engine.explain.wording import brief, count, plain, within
from alphatree_engine.export.pictures.drawing import shorten_apart, text_width
from alphatree_engine.export.shares import shares_in_words
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Fork, fork_at
from alphatree_engine.tree.lives import Lives
from alphatree_engine.tree.structure import Tree

MAX_NODES = 2000
TEXT_ROOM = 160
_ROOM_FOR_MORE = text_width(" +999 more", 11)
_LISTED_IN_FULL = 200
_MOST_BRANCHES = 50
_CURVE_STEPS = 80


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
    stays_open: bool = False
    curve: list[tuple[float, float]] | None = None
    """Of survival: each time, as a share of the longest, with the share that outlasts it."""

    @property
    def n_hidden(self) -> int:
        """The leaves below it, if its children are not drawn."""
        return 0 if self.is_leaf or self.children else self.n_leaves


def sketch(
    model: Model,
    max_depth: int | None = None,
    root: int = 0,
    max_nodes: int = MAX_NODES,
    through: int | None = None,
    abreast: int | None = None,
    room: float = TEXT_ROOM,
) -> list[Box]:
    """The node whose id is `root`, those up to `max_depth` levels below it, and the way to `through`, parents first.

    With `abreast`, it also stops before a level of more nodes than that, or one that would pass `max_nodes`; but the
    root's children are always there, or the heaviest of a great many. Headings are shortened to `room`.
    """
    tree = model.tree
    top = _place(tree, root, "root")
    way = set() if through is None else _way(tree, top, _place(tree, through, "through"))
    most = max_nodes if abreast is None else min(max(_MOST_BRANCHES, 4 * abreast), max_nodes - 1)
    places = _levels(tree, top, max_depth, max_nodes, abreast)
    if abreast is not None and len(places) > 1 and tree.nodes["n_children"][top] > most:
        places = [top, *_branches(tree, top, most)]
    places = sorted({*places, *way}.union(*(_branches(tree, place, most) for place in sorted(way)[:-1])))
    if len(places) > max_nodes:
        raise InputError(f"The way to node {through} takes more than {max_nodes:,} nodes. Give a root nearer to it.")

    drawn = {place: i for i, place in enumerate(places)}
    boxes, n_leaves, weights = list(_boxes(tree, places)), tree.leaf_sums(1.0), tree.nodes["weight"]
    for place, box in zip(places, boxes, strict=True):
        box.share = weights[place] / (weights[top] or 1.0)
        if box.is_leaf:
            continue
        fork = fork_at(tree, place)
        feature = tree.features[fork.splits[0].feature]
        box.heading = feature.name
        box.details += f"\nSplits on {feature.name}"
        box.n_leaves = int(n_leaves[place])
        box.stays_open = any(child in way for child in fork.children)
        branches = {branch: drawn[child] for branch, child in enumerate(fork.children) if child in drawn}
        box.children = list(branches.values())
        if 0 < len(branches) < len(fork.children):
            box.rows += f", {len(branches)} of {len(fork.children):,} branches drawn"
        for child in box.children:
            boxes[child].level = box.level + 1
        _label_branches({branch: boxes[child] for branch, child in branches.items()}, feature, fork)
    headings = shorten_apart((box.heading for box in boxes), room)
    for box in boxes:
        box.heading = headings[box.heading]
    return boxes


def cropped(boxes: list[Box], level: int) -> list[Box]:
    """A sketch without what lies below a level, but for the way that stays open."""
    kept, places = [], [0]
    for place in places:
        box = boxes[place]
        children = box.children if box.level < level or box.stays_open else []
        kept.append(replace(box, children=list(range(len(places), len(places) + len(children)))))
        places += children
    return kept


def _place(tree: Tree, node: int, option: str) -> int:
    found = np.flatnonzero(tree.nodes["id"] == node)
    if not len(found):
        remedy = Remedy("no_such_node", f"Give {option} the id of one of its nodes.")
        raise InputError(f"This model has no node {node!r}.", remedy)
    return int(found[0])


def _way(tree: Tree, top: int, end: int) -> set[int]:
    way = [end]
    while way[-1] > top:
        way.append(tree.nodes["parent"].item(way[-1]))
    if way[-1] != top:
        raise InputError("The node given as through is not below root. Give a root above it.")
    return set(way)


def _branches(tree: Tree, place: int, most: int) -> list[int]:
    """A node's heaviest children."""
    first, size = tree.nodes[["first_child", "n_children"]][place].tolist()
    heaviest: list[int] = (first + np.argsort(-tree.nodes["weight"][first : first + size], stable=True)).tolist()
    return heaviest[:most]


def _levels(tree: Tree, top: int, max_depth: int | None, max_nodes: int, abreast: int | None) -> list[int]:
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise InputError(f"max_depth must be a whole number from 0 up, not {max_depth!r}.")
    # In breadth-first order, the nodes of one level of a subtree are adjacent.
    levels, n_nodes = [range(top, top + 1)], 1
    while max_depth is None or len(levels) <= max_depth:
        first, last = tree.nodes[levels[-1][0]], tree.nodes[levels[-1][-1]]
        if not (level := range(first["first_child"], last["first_child"] + last["n_children"])):
            break
        n_nodes += len(level)
        if abreast is not None and len(levels) > 1 and (len(level) > abreast or n_nodes > max_nodes):
            break
        levels.append(level)
    sizes = np.cumsum([len(level) for level in levels])
    if abreast is None and sizes[-1] > max_nodes:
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
    texts, spread = in_words(tree.arrays.values), float(tree.arrays.values.max()) - float(tree.arrays.values.min())
    own_texts = texts if tree.own_values is None else in_words(tree.own_values)
    nodes = tree.nodes[["id", "n_rows", "n_children"]][places].tolist()
    for place, (node, n_rows, n_children), answer, text, own_text in zip(
        places, nodes, answers, texts, own_texts, strict=True
    ):
        in_full, rows, values = (
            plain(tree.target.show(answer)),
            count(n_rows, "row"),
            tree.arrays.values[place].tolist(),
        )
        heading, colour = (in_full, answer) if tree.classifies else (within(answer, spread), 0)
        lines = [f"Node {node}: {rows}", f"Predicts {in_full}", *[text] * tree.classifies]
        lines += [f"Its own rows: {own_text}"] * (own_text != text)
        if bounds:
            lines.append("From {} to {}".format(*(plain(each.item(place)) for each in bounds.values())))
            heading += f" ± {brief(bounds['upper'][place] - answer, 3)}"
        box = Box(node, heading, colour, values, rows, "\n".join(lines), not n_children)
        box.curve = _curve(tree.lives, place) if tree.lives else None
        yield box


def _curve(lives: Lives, place: int) -> list[tuple[float, float]]:
    """The Kaplan–Meier curve, as far as the node's rows were followed."""
    times, shares = lives.curve(place)
    times = np.append(times, lives.of_node(place)["time"].max(initial=0)) / (lives.horizon or 1.0)
    shares = np.append(shares, shares[-1] if len(shares) else 1.0)
    is_last = np.diff(np.floor(times * _CURVE_STEPS), append=np.inf) > 0
    return list(zip(times[is_last].tolist(), shares[is_last].tolist(), strict=True))


def _label_branches(boxes: dict[int, Box], feature: Column, fork: Fork) -> None:
    groups = fork.splits[0].groups
    firsts = (plain(feature.show(groups[branch][0])) for branch in boxes if groups[branch])
    has_lists = any(len(group) > 1 for group in groups)
    short = shorten_apart(firsts, TEXT_ROOM - has_lists * _ROOM_FOR_MORE, 11) if groups else {}
    for branch, box in boxes.items():
        _label_branch(box, feature, fork, branch, short)


def _label_branch(box: Box, feature: Column, fork: Fork, branch: int, short: dict[str, str]) -> None:
    split = fork.splits[0]
    if split.groups and split.groups[branch]:
        levels = [plain(feature.show(code)) for code in split.groups[branch]]
        box.branch = _list_levels(levels, short[levels[0]])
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
    return clean if len(clean) <= 9 or (1e4 <= abs(value) < 1e7 and len(clean) <= 11) else brief(value, 8)


def _list_levels(levels: list[str], first: str) -> str:
    """As many as fit, or else the shortened `first`."""
    for size in range(min(len(levels), 12), 0, -1):
        more = f" +{len(levels) - size} more" if size < len(levels) else ""
        if text_width(text := ", ".join(levels[:size]) + more, 11) <= TEXT_ROOM:
            return text
    return first + more
