"""Distilled trees: ordinary trees that speak of the user's rows, and fit better than greedy ones."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn.base import clone

from alphatree_engine import Fit, InputError, Size, as_data, estimate_memory, fit, prune, resolve, split_table
from alphatree_engine.estimators import TreeClassifier, TreeRegressor
from alphatree_engine.export import export, from_json, plot
from tests.engine import naive_trees
from tests.engine.cases import add_costs, peak_of_training, random_case, seeded
from tests.engine.naive_trees import nested


def table(n_rows, n_classes, seed=0):
    """Two of the features matter only together."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (n_rows, 5))
    score = 0.3 * x[:, 0] + np.sign(x[:, 1] * x[:, 2]) + random.normal(0, 0.7, n_rows)
    return x, np.digitize(score, np.linspace(-1.5, 1.5, n_classes + 1)[1:-1]) if n_classes else score


def distilled(x, y, **settings):
    task = "regression" if y.dtype.kind == "f" else "classification"
    return fit(x, y, **{"algorithm": "distilled", "task": task, "folds": 0, "max_leaves": 8, **settings})


@seeded(15)
def test_it_is_an_ordinary_tree_of_the_users_rows(rng):
    case = random_case(rng, "learn", most_rows=120, algorithm="distilled", max_leaves=rng.choice([1, 3, 12]))
    case.settings = {name: value for name, value in case.settings.items() if name not in ("criterion", "risk")}
    if isinstance(case.y[0], str) and rng.random() < 0.3:
        add_costs(rng, case)
    grown = Fit.from_bytes(case.fit().to_bytes())
    model, params, classes = grown.model(select="grown"), grown.params, grown.target.levels
    assert model.n_leaves <= params.max_leaves
    assert params.max_depth is None or model.summary()["depth"] <= params.max_depth

    root, weights = nested(model), np.array(naive_trees.weighted(case, naive_trees.class_factors(case)))
    visits = [{node["id"] for node, _, _ in naive_trees.walk(root, row, False)} for row in case.rows]
    truth = np.array(case.y)[:, None] == classes if classes else np.array(case.y)
    for node in model.nodes():
        own = np.array([node["id"] in visit for visit in visits])
        assert node["n_rows"] == own.sum() >= (params.min_samples_leaf if node["id"] else 1)
        assert node["is_leaf"] or node["n_rows"] >= params.min_samples_split
        assert node["n"] == approx(weights[own].sum())
        assert node["observed"] == approx(np.average(truth[own], axis=0, weights=weights[own]))
        assert node["subtree_risk"] <= node["risk"] * (1 + 1e-9)
        assert not classes or sum(node["probabilities"]) == approx(1)
        if not node["is_leaf"]:
            chosen = split_table(grown, case.data(), node["id"])[0][0]
            assert sum(branch["n"] for branch in chosen["branches"]) == approx(node["n"])
    assert from_json(export(model, "json").content).nodes() == model.nodes()
    assert prune(grown, "bottom_up", alpha=0).nodes()[0]["observed"] == model.nodes()[0]["observed"]


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_on_average_it_does_better_than_cart_with_twice_the_leaves(n_classes):
    tables, (new, truth) = [table(1500, n_classes, seed) for seed in range(4)], table(5000, n_classes, 9)
    ours = [distilled(x, y).model() for x, y in tables]
    greedy = [fit(x, y, task=ours[0].summary()["task"]).model(max_leaves=16) for x, y in tables]

    def loss(model):
        misses = model.predict_proba(new) - np.eye(n_classes)[truth] if n_classes else model.predict(new) - truth
        return np.square(misses).sum()

    assert sum(map(loss, ours)) < sum(map(loss, greedy))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_threads_change_nothing(n_classes):
    one, other = (distilled(*table(300, n_classes), folds=2, threads=threads) for threads in (1, 3))
    assert (one.steps(), one.ensemble_error) == (other.steps(), other.ensemble_error)
    assert one.model(select="grown").nodes() == other.model(select="grown").nodes()


def test_folds_repeat_the_whole_procedure_without_their_rows():
    x, y = table(400, 2)
    kept, held = np.arange(300), np.arange(300, 400)
    by_fold = distilled(x, y, folds=[(kept, held)], shrinkage=0)
    apart = distilled(x[kept], y[kept], validation=(x[held], y[held]), shrinkage=0)
    assert by_fold.ensemble_error == approx(apart.ensemble_error)
    assert by_fold.sequence.error[0] == approx(apart.sequence.error[0])
    assert 0 < apart.ensemble_error < apart.sequence.error[-1]
    assert "Ensemble" in plot(by_fold)


def test_the_teacher_does_not_see_the_groups_that_it_is_scored_on():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    x, y = random.random((60, 3))[groups], random.random(60)[groups]
    leaky, grouped = (distilled(x, y, folds=3, groups=each).ensemble_error for each in (None, groups))
    assert leaky < 0.2 * y.var() < 0.9 * y.var() < grouped


@pytest.mark.parametrize("y", [[1.5], [1.5, 2.5], [7.0] * 9, ["a"] * 9, list("abc"), list("a" * 30 + "bc")], ids=str)
def test_tables_with_little_to_learn(y):
    x = {"x": np.arange(len(y)) / 2, "gaps": [None] * len(y)}
    grown = fit(x, y, algorithm="distilled", task="regression" if isinstance(y[0], float) else None, folds=3)
    answer = grown.model(select="grown").answer(np.array([[0.0, np.nan]]))
    assert np.isfinite(answer.values if answer.probabilities is None else answer.probabilities).all()
    assert answer.probabilities is None or answer.probabilities.sum() == approx(1)
    assert grown.n_rows == len(y)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-60), (0, 1e100)])
def test_the_units_of_the_target_and_the_weights_do_not_matter(shift, scale):
    x, y = table(500, 0)
    usual, other = distilled(x, y, max_leaves=4), distilled(x, shift + scale * y, max_leaves=4, weights=1e-9)
    assert (other.model().predict(x) - shift) / scale == approx(usual.model().predict(x), abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"missing": "surrogate"}, "for CART"),
        ({"criterion": "entropy"}, "for CART"),
        ({"categorical_splits": "multiway"}, "binary"),
        ({"max_leaves": 5000}, "at most 1024"),
        ({"algorithm": "cart"}, "selector max_leaves"),
    ],
)
def test_settings_that_do_not_go_with_it(settings, cause):
    with pytest.raises(InputError, match=cause):
        distilled(*table(20, 2), **settings)


@pytest.mark.parametrize(("n_classes", "n_features"), [(0, 5), (20, 60)])
def test_progress_ends_at_one_within_the_memory_estimate(n_classes, n_features):
    x, y = table(3000, n_classes)
    data, shares = as_data(np.resize(x.T, (n_features, 3000)).T, y, task="classification" if n_classes else None), []
    params = resolve(data, algorithm="distilled", folds=0, max_leaves=4)
    peak = peak_of_training(data, params, progress=shares.append)
    assert max(shares) == 1
    assert peak < estimate_memory(Size(3000, n_features, n_classes), params) < 4 * peak


@pytest.mark.parametrize(("estimator", "n_classes"), [(TreeClassifier, 2), (TreeRegressor, 0)])
def test_the_estimators_grow_the_same_tree(estimator, n_classes):
    x, y = table(200, n_classes)
    fitted = estimator(algorithm="distilled", max_leaves=8, cv=2).fit(x, y)
    assert fitted.model_.nodes() == distilled(x, y, folds=2).model().nodes()
    small = fitted.at(max_leaves=2)
    assert clone(small).fit(x, y).model_.nodes() == small.model_.nodes()


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_rows_with_one_exception_still_get_a_split(seed):
    x, y = np.arange(12.0)[:, None], np.array([0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    assert distilled(x, y, seed=seed).model().predict([[0], [11]]).tolist() == [0, 1]


def test_one_heavy_row_does_not_silence_the_others():
    x, weights = np.linspace(-1, 1, 200)[:, None], np.append(10_000, np.ones(199))
    model = distilled(x, (x[:, 0] > 0) * 1, weights=weights).model()
    assert model.predict_proba([[0.5]])[0, 1] > 0.8


def test_a_target_whose_copies_would_overflow_is_refused():
    x, y = table(30, 0)
    with pytest.raises(InputError, match="cannot be squared"):
        distilled(x, 1e150 * y)
