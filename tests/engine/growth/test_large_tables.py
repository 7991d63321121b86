"""Tables large enough to be dealt among threads and to outgrow every buffer."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import Fit, Size, as_data, estimate_memory, fit, prune, resolve, train
from tests.engine.cases import peak_of_training, seeded


def mixed(n_rows, n_levels=6, gaps=0.1, n_classes=3):
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, 8))
    x[:, 2:4] = x[:, 2:4].round()
    x[:, 4:6] = random.integers(0, n_levels, (n_rows, 2))
    y = x[:, 0] + x[:, 2] + x[:, 4] % 3 + random.normal(size=n_rows)
    x[random.random(x.shape) < gaps] = np.nan
    if n_classes:
        return as_data(x, y.round() % n_classes, task="classification", categorical=[4, 5])
    return as_data(x, y, categorical=[4, 5], weights=random.uniform(0.5, 2, n_rows))


def check_consistent(grown, data):
    """Children add up to their parent, and the training rows arrive where the tree counted them."""
    tree = grown.tree
    inner, weight = ~tree.is_leaf, tree.nodes["weight"]
    np.testing.assert_allclose(tree.child_sums(weight)[inner], weight[inner])
    answer = grown.model(select="grown").answer(data.values)
    if grown.params.missing != "fractional":
        np.testing.assert_allclose(np.bincount(answer.leaves, data.weights, len(weight)), weight * ~inner)
    elif answer.probabilities is not None:
        np.testing.assert_allclose(answer.probabilities.mean(axis=0), tree.arrays.values[0])


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"n_rows": 40_000, "gaps": 0}, {}),
        ({"n_rows": 30_000, "n_classes": 0}, {}),
        ({"n_rows": 12_000, "n_levels": 40, "n_classes": 7}, {"criterion": "entropy"}),
        ({"n_rows": 12_000}, {"missing": "surrogate", "folds": 3}),
        ({"n_rows": 12_000, "gaps": 0.4}, {"algorithm": "c45", "folds": 2}),
        ({"n_rows": 12_000, "gaps": 0.3, "n_classes": 0}, {"missing": "fractional", "min_samples_leaf": 20}),
        ({"n_rows": 12_000, "n_levels": 3000, "gaps": 0}, {"algorithm": "id3"}),
        ({"n_rows": 12_000, "n_levels": 200, "gaps": 0.05}, {"algorithm": "id3", "max_depth": 3}),
    ],
    ids=str,
)
def test_threads_change_nothing(shape, settings):
    data = mixed(**shape)
    params = resolve(data, **{"folds": 0, **settings})
    one, *others = (train(data, params, threads=threads) for threads in (1, 2, 5))
    check_consistent(one, data)
    model = one.model(select="grown")
    for other in others:
        assert other.steps() == one.steps()
        for array, expected in zip(other.tree.arrays, one.tree.arrays, strict=True):
            assert np.array_equal(array, expected)
    assert np.array_equal(model.answer(data.values, threads=1).values, model.answer(data.values, threads=3).values)


def scored_cuts(column, outcomes, weights, params):
    """Each cut's gain and the two values that it parts, lowest first. `outcomes` is the target, or one-hot classes."""

    def purity(tallies):
        weight, sums = tallies[:, 1:2], tallies[:, 2:]
        if params.criterion == "entropy":
            return (sums * np.log2(np.maximum(sums / weight, 1e-300))).sum(axis=1)
        return (sums**2 / weight).sum(axis=1)

    tallies = np.column_stack([np.ones(len(column)), weights, outcomes * weights[:, None]])
    known = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
    values, below = column[known], tallies[known].cumsum(axis=0)
    missing = tallies[np.isnan(column)].sum(axis=0) * (params.missing == "learn")
    whole, gains = below[-1:] + missing, []
    for left in (below[:-1], below[:-1] + missing):
        allowed = (np.diff(values) > 0) & (np.minimum(left, whole - left)[:, 0] >= params.min_samples_leaf)
        gains.append(np.where(allowed, purity(left) + purity(whole - left) - purity(whole), -np.inf))
    return np.column_stack([np.maximum(*gains), values[:-1], values[1:]])


@seeded(150)
def test_a_long_scan_finds_the_best_cut(rng):
    """Scans of large nodes take shortcuts that the small tables of the naive twin never reach."""
    random, n_rows = np.random.default_rng(rng.getrandbits(32)), rng.choice([70, 300, 1000, 5000])
    x = random.normal(size=(n_rows, 3)).round(rng.choice([0, 1, 8]))
    y = rng.choice([0, 0.1, 2]) * (x[:, 2] > rng.gauss(0, 1)) + random.standard_t(rng.choice([2, 30]), n_rows)
    x[random.random(x.shape) < rng.choice([0, 0, 0.2])] = np.nan
    weights = random.lognormal(size=n_rows) if rng.random() < 0.4 else np.ones(n_rows)
    settings = {"min_samples_leaf": rng.choice([1, 1, 7, 20]), "missing": rng.choice(["learn", "fractional"])}
    outcomes, n_classes = y[:, None], rng.choice([0, 2, 2, 3, 9])
    if n_classes:
        y = np.searchsorted(np.quantile(y, np.sort(random.uniform(0.02, 0.98, n_classes - 1))), y)
        outcomes = np.eye(n_classes)[y]
        settings |= {"task": "classification", "criterion": rng.choice(["gini", "entropy"])}
    grown = fit(x, y, weights=weights, max_depth=1, folds=0, **settings)
    test = grown.model(select="grown").nodes()[1]["condition"]
    cuts = [scored_cuts(column, outcomes, weights, grown.params) for column in x.T]
    most = max(own[:, 0].max() for own in cuts)
    if test["op"] == "known":
        assert grown.steps()[1]["alpha"] >= most - 1e-7
    else:
        winners = [
            (f"x{j}", pytest.approx(low / 2 + high / 2, rel=0, abs=1e-13))
            for j in range(3)
            for _, low, high in cuts[j][cuts[j][:, 0] > most - 1e-7]
        ]
        assert (test["feature"], test["value"]) == winners[0]


def test_a_subtree_is_the_tree_of_its_own_rows():
    """The small tree never leaves one thread or one spell, as those that the naive twin checks."""
    data = mixed(40_000, n_classes=2)
    params = resolve(data, folds=0)
    grown = train(data, params, threads=4)
    coarse = grown.model(max_leaves=200)
    arrivals, answers = coarse.answer(data.values).leaves, grown.model(select="grown").answer(data.values)
    n_leaves = grown.tree.leaf_sums(1.0)
    for node in np.unique(arrivals)[::10]:
        rows = np.flatnonzero(arrivals == node)
        alone = train(data.take(rows), params, threads=1).model(select="grown")
        assert alone.n_leaves == n_leaves[node]
        pairs = np.stack([alone.answer(data.values[rows]).leaves, answers.leaves[rows]], axis=1)
        assert len(np.unique(pairs, axis=0)) == alone.n_leaves


@pytest.mark.parametrize("settings", [{}, {"algorithm": "id3"}], ids=str)
def test_nothing_recurses_on_depth(settings):
    x = np.arange(1500.0)
    table, y = np.tile(x[:, None], 27), x % 2
    one, other = (fit(table, y, folds=0, threads=threads, **settings) for threads in (1, 2))
    model = Fit.from_bytes(one.to_bytes()).model(select="grown")
    assert model.summary()["depth"] > 1200
    assert model.nodes() == other.model(select="grown").nodes()
    assert model.predict(table).tolist() == y.tolist()
    data = as_data(table, y, like=one)
    methods = {"bottom_up": {"alpha": 0.1}, "reduced_error": {"validation": data}, "pessimistic": {}, "error_based": {}}
    for method, options in methods.items():
        pruned = prune(one, method, data=data, **options)
        assert sum(node["n"] for node in pruned.nodes() if node["is_leaf"]) == 1500


def test_raising_keeps_every_row():
    data = mixed(12_000, n_levels=20, gaps=0.15)
    grown = train(data, resolve(data, algorithm="c45", folds=0))
    raised, kept = (prune(grown, "error_based", data=data, subtree_raising=each) for each in (True, False))
    assert raised.n_leaves != kept.n_leaves
    assert sum(node["n"] for node in raised.nodes() if node["is_leaf"]) == approx(12_000)
    assert raised.answer(data.values).probabilities.mean(axis=0) == approx(grown.tree.arrays.values[0])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("centre", [1.0, -1e300, 0.0, 16777216.0])
def test_neighbouring_doubles_are_sorted_and_split(centre, order):
    random = np.random.default_rng(0)
    ranks = random.integers(-300, 300, (5000, 3))
    x = np.asarray(centre + ranks * abs(np.spacing(centre)), order=order)
    y = (ranks[:, 1] // 7 + (ranks[:, 2] > 0)) % 2
    gaps = random.random(x.shape) < 0.02
    x[gaps] = np.nan
    close, apart = (fit(each, y, folds=0).model(select="grown") for each in (x, np.where(gaps, np.nan, ranks)))
    assert np.array_equal(close.answer(x).leaves, apart.answer(np.where(gaps, np.nan, ranks)).leaves)


def test_progress_reaches_one():
    data, seen = mixed(12_000), []
    train(data, resolve(data, folds=3), progress=seen.append, threads=1)
    assert seen == sorted(seen)
    assert seen[-1] == approx(1)


@pytest.mark.parametrize(("algorithm", "n_levels"), [("cart", 6), ("c45", 300)])
def test_training_stays_within_its_memory_estimate(algorithm, n_levels):
    data = mixed(20_000, n_levels)
    params = resolve(data, algorithm=algorithm, folds=0, max_depth=None if algorithm == "cart" else 2)
    n_spread = n_levels * int(np.isnan(data.values[:, 4:6]).sum(axis=0).max())
    peak = peak_of_training(data, params, threads=1)
    assert peak <= estimate_memory(Size(20_000, 8, 3, n_spread), params)


def test_the_estimate_counts_levels_times_classes():
    rows = np.arange(8000)
    data = as_data({"x": rows // 2}, rows % 1000, task="classification", categorical=["x"])
    params = resolve(data, folds=0, max_depth=1, categorical_splits="one_vs_rest")
    peak = peak_of_training(data, params, threads=1)
    assert estimate_memory(Size(8000, 1, 1000), params) < peak <= estimate_memory(Size(8000, 1, 1000, 0, 4000), params)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("n_features", "missing"), [(3, "learn"), (3, "fractional"), (200, "surrogate")])
def test_many_rows_are_answered_as_each_is_alone(n_features, missing, order):
    """Single rows are what the naive twin checks. These fill many blocks, on several threads."""
    random = np.random.default_rng(0)
    x = np.asarray(random.normal(size=(40_000, n_features)), order=order)
    y = x[:, 0] + x[:, -1] + random.normal(size=len(x)) > 0
    x[random.random(x.shape) < 0.1] = np.nan
    model = fit(x[:1000], y[:1000], missing=missing, folds=0).model(max_leaves=60)
    together = model.answer(x, threads=2)
    for row in [*range(0, len(x), 97), len(x) - 1]:
        alone = model.answer(x[row : row + 1])
        assert (alone.leaves[0], alone.values[0]) == (together.leaves[row], together.values[row])
        assert alone.probabilities[0].tolist() == together.probabilities[row].tolist()


def test_a_table_beyond_the_cache_is_scored_as_its_steps_predict():
    random = np.random.default_rng(0)
    x = random.random((160_000, 2))
    y, held = x[:, 0] + random.normal(size=len(x)), np.arange(0, len(x), 8)
    grown = fit(x, y, folds=[(np.delete(np.arange(len(x)), held), held)], shrinkage=0, min_samples_leaf=3)
    own = fit(np.delete(x, held, 0), np.delete(y, held), validation=(x[held], y[held]), shrinkage=0, min_samples_leaf=3)
    for step in 0, own.n_steps // 2, own.n_steps - 1:
        assert np.isclose(own.sequence.error[step], np.mean((own.model(step=step).predict(x[held]) - y[held]) ** 2))
    assert np.allclose(grown.sequence.error[[0, -1]], own.sequence.error[[0, -1]])
