"""Small inputs on which tree learners tend to go wrong."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import InputError, fit
from tests.engine.cases import random_case, seeded


def grow(x, y, **settings):
    return fit({"x": x}, y, **{"folds": 0, **settings})


def conditions(grown):
    return [node["condition"] for node in grown.model(select="grown").nodes()]


@pytest.mark.parametrize("y", [[0.1, 0.7], [1e9 + 0.1, 1e9 + 0.3], [1 / 3, 1e-3]])
def test_a_useless_split_is_gone_at_step_zero(y):
    grown = grow([0, 0, 1, 1, 2, 2], y * 3, task="regression")
    assert grown.model(select="grown").n_leaves == 3
    assert [(step["alpha"], step["n_leaves"]) for step in grown.steps()] == [(0, 1)]


def test_links_that_differ_by_rounding_are_one_step():
    grown = grow(range(4), [0.2, 0.9, 30.1, 30.8])
    assert [step["n_leaves"] for step in grown.steps()] == [4, 2, 1]


@pytest.mark.parametrize(("shift", "scale"), [(2.0**40, 1), (0, 1e-100), (0, 1e100), (-5, 1e-3)])
@seeded(20)
def test_shifting_or_scaling_the_target_changes_no_split(shift, scale, rng):
    case = random_case(rng, rng.choice(["learn", "surrogate"]), n_classes=0, limits=False, folds=3)
    case.y = [float(round(10 * y)) for y in case.y]
    plain = case.fit()
    case.y = [shift + scale * y for y in case.y]
    moved = case.fit()
    assert conditions(moved) == conditions(plain)
    assert [step["n_leaves"] for step in moved.steps()] == [step["n_leaves"] for step in plain.steps()]


@pytest.mark.parametrize("scale", [1e-20, 1e20])
@pytest.mark.parametrize("family", ["learn", "surrogate", "c45"])
@seeded(15)
def test_scaling_the_weights_changes_no_split(scale, family, rng):
    case = random_case(rng, family)
    plain = case.fit()
    case.weights = [scale * weight for weight in case.row_weights]
    assert conditions(case.fit()) == conditions(plain)


@pytest.mark.parametrize("thresholds", ["midpoint", "observed"])
@pytest.mark.parametrize(
    "x", [[0, 5e-324], [2**24, 2**24 + 1], [0.7, math.nextafter(0.7, 1)], [1.5e308, 1.79e308], [-1.79e308, 1.79e308]]
)
def test_any_two_doubles_can_be_split(x, thresholds):
    model = grow(x, ["low", "high"], thresholds=thresholds).model()
    threshold = model.nodes()[1]["condition"]["value"]
    assert x[0] <= threshold < x[1]
    assert model.predict({"x": [x[0], threshold, x[1]]}).tolist() == ["low", "low", "high"]


def test_the_two_zeros_are_one_value():
    assert grow([-0.0, 0.0], ["a", "b"]).model(select="grown").n_leaves == 1


@pytest.mark.parametrize("y", [["a"] * 5, [0.3] * 5, ["a"]])
def test_a_constant_target_is_one_leaf(y):
    grown = grow(range(len(y)), y, folds=10)
    assert grown.model(select="grown").n_leaves == 1
    assert grown.model().predict({"x": [9]}).tolist() == y[:1]
    assert grown.steps()[0]["cp"] == 0
    assert "bare root" in grown.warnings[0]


def test_cart_solves_xor_and_id3_does_not():
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [False, True, True, False]
    assert fit(x, y, folds=0).model().predict(x).tolist() == y
    assert fit(x, y, folds=0, algorithm="id3").model(select="grown").n_leaves == 1


@pytest.mark.parametrize("names", ["pq", "qp"])
def test_a_tie_goes_to_the_earlier_feature_then_the_lower_threshold(names):
    columns = {"p": [1, 2, 3, 4], "q": [4, 3, 2, 1]}
    grown = fit({name: columns[name] for name in names}, list("abba"), folds=0)
    assert conditions(grown)[1] == {"feature": names[0], "op": "<=", "value": 1.5}


@pytest.mark.parametrize("value", [3.0, "a"])
def test_one_value_and_missing_can_be_split(value):
    model = grow([value, None, value, None], list("abab")).model()
    assert model.predict({"x": [None, value]}).tolist() == ["b", "a"]


def test_many_levels_of_many_classes():
    levels = np.random.default_rng(0).integers(0, 80, 2000)
    y = np.array(list("abcde"))[levels % 5]
    model = grow(levels, y, categorical=["x"], folds=10).model()
    assert model.n_leaves == 5
    assert (model.predict({"x": levels}) == y).all()


def test_a_rare_class_is_scored_by_brier_and_gets_a_tree():
    x = np.repeat([0, 1], 500)
    y = np.where(np.arange(1000) % np.where(x, 50, 5) == 0, "rare", "usual")
    grown = grow(x, y, folds=10)
    assert grown.params.metric == "brier"
    assert grown.model().predict_proba({"x": [0, 1]})[:, 0] == approx([0.2, 0.02], abs=1e-3)
    assert "never predicts 'rare'" in grown.warnings[0]


def test_a_class_of_no_weight_is_left_out():
    grown = grow(range(9), list("aaabbbccc"), class_weights={"b": 0}, folds=3)
    assert grown.n_rows == 6
    assert conditions(grown)[1]["value"] == 4


@pytest.mark.parametrize(
    ("x", "y", "weights", "cause"),
    [
        ([0, math.inf], "ab", None, "'x' holds an infinite"),
        ([0, 1, 2], [0.5, 1.5, math.inf], None, "infinite"),
        ([0, 1, 2], [-1e300, 0.5, 1e300], None, "Rescale"),
        ([0, 1], "ab", [1, -1], "negative"),
        ([0, 1], "ab", [0, 0], "No row"),
        ([0, 1], "ab", [1, math.inf], "finite"),
        ([0, 1], [None, None], None, "empty in every row"),
        ([], [], None, "empty in every row"),
        ([0, 1], "abc", None, "one value of 'y'"),
        (range(9), [0, 1, 2] * 3, None, "Set task"),
    ],
)
def test_unusable_rows_are_refused(x, y, weights, cause):
    with pytest.raises(InputError, match=cause):
        grow(x, list(y), weights=weights)
