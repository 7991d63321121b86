"""An inner node as plain Python values, for code that writes a tree out."""

import math
from typing import NamedTuple

from alphatree_engine.columns.data import Column
from alphatree_engine.tree.structure import Tree


class Question(NamedTuple):
    feature: int
    threshold: float
    low: int
    """The branch for values up to the threshold."""
    groups: list[list[int]]
    """The codes of the levels on each branch; empty for a threshold."""
    importance: float


class Fork(NamedTuple):
    children: range
    splits: list[Question]
    """Its own split, then any surrogates."""
    missing: int
    """The branch for a row that no split can place, or SPREAD."""


def fork_at(tree: Tree, place: int) -> Fork:
    """The fork at an inner node, in time that does not depend on the size of the tree."""
    _, _, _, first_child, n_children, first_split, n_splits, missing, *_ = tree.nodes.item(place)
    splits = []
    for i in range(first_split, first_split + n_splits):
        feature, low, first_level, n_levels, threshold, importance = tree.arrays.splits.item(i)
        groups: list[list[int]] = []
        if n_levels:
            groups = [[] for _ in range(n_children)]
            for code, branch in tree.arrays.levels[first_level : first_level + n_levels].tolist():
                groups[branch].append(code)
        elif tree.features[feature].type == "date" and math.isfinite(threshold):
            # Dates are whole microseconds, so this parts them alike, and can be written as a date.
            threshold = float(math.floor(threshold))
        splits.append(Question(feature, threshold, low, groups, importance))
    return Fork(range(first_child, first_child + n_children), splits, missing)


def forks(tree: Tree) -> list[Fork | None]:
    """The fork at each node, and None at leaves."""
    return [fork_at(tree, place) if size else None for place, size in enumerate(tree.nodes["n_children"].tolist())]


def nesting(forks: list[Fork | None]) -> list[int]:
    """How deeply each subtree nests if the deepest branch of every node carries on beside the others."""
    depths = [0] * len(forks)
    for place, fork in reversed(list(enumerate(forks))):
        if fork:
            *_, second, most = sorted(depths[child] for child in fork.children)
            depths[place] = max(most, second + 1)
    return depths


def tested_features(tree: Tree) -> dict[int, Column]:
    """The features that any split tests, by index."""
    return {i: tree.features[i] for i in sorted(set(tree.arrays.splits["feature"].tolist()))}
