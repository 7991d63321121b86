"""The held-out loss of every step of a tree's sequence, under each strength of shrinkage, in one pass over the rows."""

import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.compute.sorting import argsort
from alphatree_engine.objectives import MISTAKES, loss
from alphatree_engine.objectives.sample import HeldOut, combine
from alphatree_engine.selection.shrinkage import held_back
from alphatree_engine.tree.routing import Visit, decide, follow
from alphatree_engine.tree.structure import Arrays, Tree

LOSS, SQUARED_WEIGHT_LOSS, SQUARED_LOSS, WRONG = range(4)
"""The sums over rows of weight w and loss l: Σw·l, Σw²·l, Σw²·l² and, for classes, the weight labelled wrong."""


class Score(NamedTuple):
    """What some held-out rows say of a tree's steps. It is the same wherever it is worked out."""

    changes: Floats
    """Steps × strengths × sums: what each step adds to the one before."""
    steps: Floats
    """Which those are: their numbers or, if the tree is a fold's own, their `ccp_alpha`."""
    is_fold: bool
    unit: float
    weight: float
    squared_weight: float
    ensemble_loss: float | None = None

    def to_bytes(self) -> bytes:
        """Without the steps that change nothing for these rows."""
        matter, content = self.changes.any(axis=(1, 2)), io.BytesIO()
        for part in self.changes[matter], self.steps[matter], np.array(self[2:], np.float64):
            np.save(content, part)
        return content.getvalue()

    @classmethod
    def all_in(cls, content: bytes) -> Iterator[Self]:
        """Those whose bytes stand one after another."""
        stream = io.BytesIO(content)
        while stream.tell() < len(content):
            changes, steps, facts = (np.load(stream) for _ in range(3))
            is_fold, unit, weight, squared_weight, taught = facts.tolist()
            yield cls(changes, steps, bool(is_fold), unit, weight, squared_weight, None if np.isnan(taught) else taught)


class Scoring(NamedTuple):
    n_steps: int
    strengths: Floats
    unit: float
    """Losses are counted in this, so that their squares cannot overflow."""


class _Walk(NamedTuple):
    """Scratch space for one row. `lags` and `sums` have a place for each strength."""

    visit: Visit
    keys: Floats
    order: Ints
    """The nodes that it enters, from the one that is cut last."""
    observed: Floats
    lags: Floats
    answer: Floats
    sums: Floats


def score_steps(tree: Tree, steps: Ints, parts: Iterable[HeldOut], scoring: Scoring) -> Score:
    """Score a tree on rows that come a part at a time. `steps` says when each inner node is cut."""
    (n_nodes, n_values), n_strengths = tree.arrays.values.shape, len(scoring.strengths)
    changes = np.zeros((scoring.n_steps + 1, n_strengths, WRONG + tree.classifies))
    by_node = Visit.room_for(tree.arrays), np.empty(n_nodes), np.empty(n_nodes, np.int32)
    walk = _Walk(*by_node, np.empty(n_values), np.zeros((n_strengths, n_values)), np.empty(n_values), changes[0].copy())
    weight = squared_weight = 0.0
    for held in parts:
        _add_changes(tree.arrays, tree.multiway, steps, held, scoring, walk, changes)
        weight += float(held.rows["weight"].sum())
        squared_weight += float(np.square(held.rows["weight"]).sum())
        del held  # Before the next is loaded.
    return Score(changes[:-1], np.arange(float(scoring.n_steps)), False, scoring.unit, weight, squared_weight)


@kernel
def total_loss(held: HeldOut, answers: Floats) -> float:
    """Σw·l of one answer for each row."""
    total = 0.0
    for i in range(len(answers)):
        total += held.rows[i]["weight"] * loss(held.goal, answers[i], held.rows[i])
    return total


@kernel
def _add_changes(
    tree: Arrays, multiway: bool, steps: Ints, held: HeldOut, scoring: Scoring, walk: _Walk, changes: Floats
) -> None:
    """Follow each row's answer from the root's to step 0's, and book each change of loss at the step that undoes it.

    A spread row is scored on its mixed answer, which is why losses cannot simply be summed node by node.
    """
    visit, keys, order = walk.visit, walk.keys, walk.order
    for row in held.rows:
        size = follow(tree, multiway, 0.0, held.cells, row["source"], visit)
        in_order = True
        for j in range(size):
            keys[j] = -steps[tree.nodes[visit.nodes[j]]["parent"]] if j else -np.inf
            order[j] = j
            in_order &= j == 0 or keys[j] >= keys[j - 1]
        if not in_order:
            argsort(keys[:size], order)
        for place in range(size):
            j = order[place]
            _enter(tree, visit.nodes[j], visit.shares[j], scoring.strengths, walk)
            if place + 1 == size or keys[order[place + 1]] != keys[j]:
                # The root's answer undoes none, so what is booked for it goes to a spare step at the end.
                _rescore(held, row, scoring, walk, changes[int(-keys[j]) if place else scoring.n_steps])
        for i in range(len(walk.sums)):
            combine(changes[0, i], changes[0, i], 1.0, walk.sums[i])


@inline
def _enter(tree: Arrays, node: int, share: float, strengths: Floats, walk: _Walk) -> None:
    parent = max(tree.nodes[node]["parent"], 0)
    own, above = tree.values[node], tree.values[parent]
    for k in range(len(own)):
        walk.observed[k] = own[k] if share == 1 else walk.observed[k] + share * (own[k] - above[k])
    for i in range(len(strengths)):
        if strengths[i]:
            part = share * held_back(strengths[i], tree.nodes[parent])
            for k in range(len(own)):
                walk.lags[i, k] = walk.lags[i, k] + part * (own[k] - above[k]) if node else 0.0


@inline
def _rescore(held: HeldOut, row: Records, scoring: Scoring, walk: _Walk, changes: Floats) -> None:
    """Score the row's present answers, and book the way back to the last ones."""
    goal, weight, scale = held.goal, row["weight"], 1 / scoring.unit
    for i in range(len(walk.sums)):
        answer = walk.answer if scoring.strengths[i] else walk.observed
        if scoring.strengths[i]:
            for k in range(len(answer)):
                answer[k] = walk.observed[k] - walk.lags[i, k]
        own = loss(goal, answer, row)
        cost = weight * scale * own
        _book(walk.sums[i], changes[i], LOSS, cost)
        _book(walk.sums[i], changes[i], SQUARED_WEIGHT_LOSS, weight * cost)
        _book(walk.sums[i], changes[i], SQUARED_LOSS, cost * cost)
        if changes.shape[1] > WRONG:
            wrong = own if goal.code == MISTAKES and not len(goal.costs) else decide(answer, goal.costs) != row["y"]
            _book(walk.sums[i], changes[i], WRONG, weight * wrong)


@inline
def _book(sums: Floats, changes: Floats, kind: int, amount: float) -> None:
    changes[kind] += sums[kind] - amount
    sums[kind] = amount
