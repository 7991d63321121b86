"""Answers and losses in words. Shrinkage gives every class some share of every node, so the least go unnamed."""

from collections.abc import Callable, Sequence

import numpy as np

from alphatree_engine.columns.data import Label
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.explain.wording import percent, plain, term
from alphatree_engine.objectives import OBJECTIVES, scored_as
from alphatree_engine.tree.structure import Tree

_NOTABLE, _VISIBLE = 0.01, 0.0005


def shares_in_words(
    tree: Tree, shares: Floats, places: Sequence[int], word: Callable[[Label], str], most: int | None = None
) -> list[str]:
    """For each node, such as "a 90%, b 9.5%, all others 0.5%". With `most`, only so many are named, largest first.

    A class is named from 1% up, or if the node has rows of it and its share does not round to nothing.
    """
    names, shares = [word(label) for label in tree.target.levels or ()], shares[places]
    rows, codes = np.nonzero(shares >= np.where(tree.observed[places] > 0, _VISIBLE, _NOTABLE))
    named: list[list[tuple[str, float]]] = [[] for _ in places]
    for row, code, share in zip(rows.tolist(), codes.tolist(), shares[rows, codes].tolist(), strict=True):
        named[row].append((names[code], share))

    def words(pairs: list[tuple[str, float]]) -> str:
        pairs = sorted(pairs, key=lambda pair: -pair[1])[:most] if most else pairs
        if (rest := 1 - sum(share for _, share in pairs)) >= _VISIBLE:
            pairs = [*pairs, ("all others", rest)]
        return ", ".join(f"{name} {percent(share)}" for name, share in pairs)

    return list(map(words, named))


def value_in_words(tree: Tree) -> str:
    """What a node's number is of the target, such as its "median"."""
    word = OBJECTIVES[tree.criterion].value_word
    return word if tree.quantile is None else f"{plain(tree.quantile)} {word}"


def loss_title(tree: Tree, metric: str) -> str:
    scorer = scored_as(OBJECTIVES[tree.criterion], metric)
    return scorer.loss_title if scorer else "Mean cost" if len(tree.costs) else "Error rate"


def decision_in_words(tree: Tree) -> str:
    """How a leaf's answer comes about, unless it is simply the likeliest class or one number."""
    threshold, interval, _ = tree.adjustment
    if threshold is not None:
        return f"The answer is {term(tree.target.show(1))} where its probability is {plain(threshold)} or more."
    if interval is not None:
        return f"Over all leaves, {plain(round(100 * interval, 8))}% of new rows lie within their leaf's range."
    return "Each rule gives the class of least expected cost, which need not be the likeliest." * bool(len(tree.costs))
