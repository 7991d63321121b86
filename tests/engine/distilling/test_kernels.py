"""The parts of distilling, each against its slow twin."""

import itertools

import numpy as np
from pytest import approx  # noqa: PT013

from alphatree_engine import Column, Data, Params
from alphatree_engine.distilling.search import _better_cut, _least_cost
from alphatree_engine.distilling.teacher import _take_step
from alphatree_engine.growth.chores import Chore
from alphatree_engine.growth.grower import Grower
from alphatree_engine.growth.order import sort_columns
from alphatree_engine.growth.recipe import weighted_rows
from alphatree_engine.growth.search import Focus
from alphatree_engine.pruning.leaf_limit import within_leaves
from tests.engine.cases import seeded

NUMERIC = {"task": "regression", "criterion": "squared_error"}


def aimed(rng, width, **settings):
    """A grower of a small table with ties, aimed at random vectors."""
    random = np.random.default_rng(rng.getrandbits(32))
    x, targets = random.integers(0, 8, (40, 3)).astype(float), random.random((40, width))
    weights = random.uniform(0.5, 2, 40) if rng.random() < 0.5 else np.ones(40)
    data, params = Data(x, tuple(map(Column, "abc")), np.zeros(40), Column("y"), weights), Params(**NUMERIC, **settings)
    order, rows = sort_columns(data, 1), weighted_rows(data, params)
    grower = Grower(data, params, order)
    grower.aim_at(targets, rows)
    return grower, rows, order, x, targets, weights


def spread(targets, weights, mask):
    return np.sum(weights[mask, None] * (targets[mask] - np.average(targets[mask], 0, weights[mask])) ** 2)


def subtrees(nodes, t=0):
    """The leaves and the risk of every subtree."""
    yield 1, nodes["risk"][t]
    if nodes["n_children"][t]:
        sides = (list(subtrees(nodes, nodes["first_child"][t] + side)) for side in (0, 1))
        yield from ((a + b, risk + other) for (a, risk), (b, other) in itertools.product(*sides))


@seeded(30)
def test_a_stump_on_vectors_has_the_best_cut_within_its_focus(rng):
    grower, rows, order, x, targets, weights = aimed(rng, rng.choice([1, 3, 5]), max_depth=1)
    focus = rng.choice([Focus(), Focus(1), Focus(2, 8, 25)])
    tree = grower.tree([grower.spell(Chore.of(rows, order.ravel()), 0, 3, focus)[0]])
    masks = [x[:, j] <= value for j in range(3) if focus.feature in (-1, j) for value in np.unique(x[:, j])[:-1]]
    risks = [
        spread(targets, weights, m) + spread(targets, weights, ~m)
        for m in masks
        if focus.first <= m.sum() <= focus.last
    ]
    assert tree.nodes["risk"][1:].sum() == approx(min(risks))
    assert tree.arrays.values[0] == approx(np.average(targets, 0, weights))


@seeded(15)
def test_random_trees_follow_their_seed_and_stop_only_where_nothing_can_split(rng):
    grower, rows, order, x, _, _ = aimed(rng, 1)
    one, same, other = (
        grower.tree(grower.pieces(Chore.of(rows.copy(), order.flatten()), seed=seed)) for seed in (1, 1, 2)
    )
    assert one.arrays.splits.tobytes() == same.arrays.splits.tobytes() != other.arrays.splits.tobytes()
    assert one.is_leaf.sum() == len(np.unique(x, axis=0))


@seeded(30)
def test_the_cheapest_subtrees_are_those_of_brute_force(rng):
    grower, rows, order, *_ = aimed(rng, 2, max_depth=4)
    piece, alpha, most = grower.spell(Chore.of(rows, order.ravel()), 0, 99)[0], rng.random(), rng.randint(1, 12)
    tree = grower.tree([piece])
    every = list(subtrees(tree.nodes))
    least = _least_cost(piece.arrays.nodes, piece.kinship, np.array([alpha, 5 * alpha]), np.zeros((2, len(tree.nodes))))
    costs = [[risk - every[0][1] + price * (size - 1) for size, risk in every] for price in (alpha, 5 * alpha)]
    assert least == approx(min(costs[0][1:]) + min(costs[1]))
    limited = within_leaves(tree, most)
    assert limited.is_leaf.sum() <= most
    assert limited.nodes["risk"][limited.is_leaf].sum() == approx(min(risk for size, risk in every if size <= most))


@seeded(20)
def test_the_polished_cut_loses_least_with_the_subtrees_fixed(rng):
    grower, rows, order, x, targets, weights = aimed(rng, 2, max_depth=3)
    tree = grower.tree(grower.pieces(Chore.of(rows.copy(), order.flatten())))
    feature, splits = tree.arrays.splits["feature"][0], tree.arrays.splits

    def loss(threshold):
        total = 0
        for row, target, weight in zip(x, targets, weights, strict=True):
            t = 1 + (row[feature] > threshold)
            while (node := tree.nodes[t])["n_children"]:
                split = splits[node["first_split"]]
                t = node["first_child"] + (row[split["feature"]] > split["threshold"])
            total += weight * np.sum((target - tree.arrays.values[t]) ** 2)
        return total

    cut = _better_cut(tree.arrays, 0, grower.context, targets, rows, order[feature])
    assert loss(np.sort(x[:, feature])[cut - 1]) == approx(min(map(loss, np.unique(x[:, feature])[:-1])))


@seeded(1)
def test_polishing_reads_no_entries_that_growth_has_not_kept_up(rng):
    grower, rows, order, _, targets, _ = aimed(rng, 1, max_depth=2)
    tree = grower.tree(grower.pieces(Chore.of(rows.copy(), order.flatten())))
    constant = np.concatenate([order[0, :1], order[0, 1:-1], order[0, :1]])
    assert _better_cut(tree.arrays, 0, grower.context, targets, rows, constant) == 0
    rows["fraction"][1:] = 0
    assert _better_cut(tree.arrays, 0, grower.context, targets, rows, order[0]) == 0


@seeded(10)
def test_a_boosting_step_is_each_leafs_newton_step(rng):
    _, rows, _, _, residuals, weights = aimed(rng, 3)
    leaves, curvatures, scores = np.arange(50, dtype=np.int32) % 4, 1 - residuals / 2, np.ones((50, 3))
    _take_step(rows, leaves, (residuals, curvatures), 0.5, np.zeros((2, 4, 3)), scores)
    for leaf in range(4):
        own = weights * (leaves[:40] == leaf)
        assert scores[leaves == leaf] == approx(
            np.tile(1 + 0.5 * own @ residuals / (own @ curvatures + 1), (np.sum(leaves == leaf), 1))
        )
