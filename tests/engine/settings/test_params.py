"""Defaults, presets and refusals; and what is stored."""

import pytest

from alphatree_engine import Fit, InputError, Model, fit
from tests.engine.cases import FAMILIES, add_costs, random_case, seeded

X, CLASSES, AMOUNTS = [[i] for i in range(20)], list("ab") * 10, [i / 4 for i in range(20)]
SKEWED = ["a"] * 17 + ["b"] * 3


@pytest.mark.parametrize(
    ("y", "given", "expected"),
    [
        (CLASSES, {}, {"criterion": "gini", "missing": "learn", "risk": "impurity", "folds": 10, "metric": "brier"}),
        (CLASSES, {"folds": 0}, {"shrinkage": 0, "select": "half_se"}),
        (SKEWED, {"preset": "sklearn"}, {"shrinkage": 0, "select": "best", "metric": "error", "folds": 10}),
        (AMOUNTS, {}, {"task": "regression", "criterion": "squared_error"}),
        (CLASSES, {"algorithm": "id3"}, {"missing": "fractional", "thresholds": "midpoint", "min_samples_leaf": 1}),
        (CLASSES, {"algorithm": "c45"}, {"min_samples_split": 4, "min_samples_leaf": 2, "thresholds": "observed"}),
        (CLASSES, {"algorithm": "c45", "preset": "textbook"}, {"guards": False, "min_samples_leaf": 1, "folds": 0}),
        (CLASSES, {"preset": "textbook"}, {"categorical_splits": "one_vs_rest", "thresholds": "observed"}),
        (CLASSES, {"preset": "rpart"}, {"risk": "error", "missing": "surrogate", "min_samples_leaf": 7}),
        (CLASSES, {"preset": "rpart", "min_samples_leaf": 3}, {"min_samples_leaf": 3, "max_depth": 30}),
        (CLASSES, {"preset": "rpart", "max_depth": None}, {"max_depth": None}),
        (CLASSES, {"folds": 99}, {"folds": 20}),
        (SKEWED, {"preset": "rpart"}, {"metric": "brier", "shrinkage": 0, "select": "best"}),
        (SKEWED, {"preset": "rpart", "class_weights": "balanced"}, {"metric": "error"}),
        (SKEWED, {"loss_matrix": {"b": {"a": 4}}}, {"metric": "error", "risk": "error"}),
    ],
)
def test_defaults(y, given, expected):
    params = fit(X, y, **given).params
    assert {name: getattr(params, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("y", "given", "cause"),
    [
        (CLASSES, {"max_dept": 3}, "Did you mean 'max_depth'"),
        (CLASSES, {"algorithm": "c4.5"}, "Did you mean 'c45'"),
        (CLASSES, {"max_depth": -1}, "from 0 up"),
        (CLASSES, {"min_samples_leaf": 0.1}, "whole number"),
        (CLASSES, {"min_gain": float("nan")}, "min_gain"),
        (CLASSES, {"folds": 1}, "2 or more"),
        (CLASSES, {"criterion": "squared_error"}, "for regression"),
        (CLASSES, {"algorithm": "id3", "missing": "surrogate"}, "for CART"),
        (CLASSES, {"categorical_splits": "multiway"}, "binary"),
        (CLASSES, {"class_weights": {"c": 1}}, "'c', not a class"),
        (CLASSES, {"class_weights": {"a": 0, "b": 0}}, "no row"),
        (CLASSES, {"loss_matrix": {"a": {"b": -1}}}, "loss_matrix"),
        (CLASSES, {"task": "regression"}, "needs a target of numbers"),
        (AMOUNTS, {"metric": "brier"}, "for classification"),
        (AMOUNTS, {"class_weights": "balanced"}, "for classification"),
        (AMOUNTS, {"task": "regression", "algorithm": "c45"}, "only classify"),
    ],
)
def test_a_bad_setting_names_its_cause(y, given, cause):
    with pytest.raises(InputError, match=cause):
        fit(X, y, **given)


@pytest.mark.parametrize("labels", [(0, 1), (0.0, 1.0), (False, True)])
def test_classes_are_named_by_their_own_values(labels):
    grown = fit([[0], [0]], labels, class_weights={labels[1]: 3}, folds=0)
    assert grown.model().predict_proba([[0]]).tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize("family", FAMILIES)
@seeded(8)
def test_a_stored_tree_is_the_same_tree(family, rng):
    case = random_case(rng, family, folds=rng.choice([0, 3]))
    if isinstance(case.y[0], str) and rng.random() < 0.5:
        add_costs(rng, case)
    grown, new = case.fit(), case.strangers(rng, 10).columns
    stored = Fit.from_bytes(grown.to_bytes())
    assert (stored.params, stored.steps(), stored.warnings) == (grown.params, grown.steps(), grown.warnings)
    model = grown.model()
    for other in (stored.model(), Model.from_bytes(model.to_bytes())):
        assert (other.summary(), other.nodes()) == (model.summary(), model.nodes())
        assert other.predict(new).tolist() == model.predict(new).tolist()
