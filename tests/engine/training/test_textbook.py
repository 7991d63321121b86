"""The worked examples of Li Hang, Statistical Learning Methods, chapter 5: tables 5.1 (in English) and 5.2."""

import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import as_data, fit, prune, split_table

LOANS = {
    "age": ["young"] * 5 + ["middle"] * 5 + ["old"] * 5,
    "job": ["no", "no", "yes", "yes", "no", "no", "no", "yes", "no", "no", "no", "no", "yes", "yes", "no"],
    "house": ["no", "no", "no", "yes", "no", "no", "no", "yes", "yes", "yes", "yes", "yes", "no", "no", "no"],
    "credit": [{"f": "fair", "g": "good", "e": "excellent"}[letter] for letter in "fggfffggeeeggef"],
}
APPROVED = ["no", "no", "yes", "yes", "no", "no", "no", "yes", "yes", "yes", "yes", "yes", "yes", "yes", "no"]
POINTS = {"x": range(1, 11)}, [4.50, 4.75, 4.91, 5.34, 5.80, 7.05, 7.90, 8.23, 8.70, 9.00]


def loans(algorithm, **settings):
    return fit(LOANS, APPROVED, algorithm=algorithm, preset="textbook", **settings)


def lines(algorithm, node, feature=None):
    return split_table(loans(algorithm), as_data(LOANS, APPROVED), node, feature)[0]


@pytest.mark.parametrize(
    ("node", "gains"),
    [
        (0, {"age": 0.083, "job": 0.324, "house": 0.420, "credit": 0.363}),
        (1, {"age": 0.252, "job": 0.918, "house": 0, "credit": 0.474}),
    ],
)
def test_information_gains_of_examples_5_2_and_5_3(node, gains):
    assert {line["feature"]: line["gain"] for line in lines("id3", node)} == approx(gains, abs=5e-4)


def test_gain_ratios_divide_by_the_entropy_of_the_feature():
    ratios = {line["feature"]: line["gain_ratio"] for line in lines("c45", 0)}
    assert ratios == approx({"age": 0.0524, "job": 0.3524, "house": 0.4325, "credit": 0.2319}, abs=5e-5)


@pytest.mark.parametrize(
    ("feature", "indices"),
    [
        ("age", {"young": 0.44, "middle": 0.48, "old": 0.44}),
        ("job", {"yes": 0.32, "no": 0.32}),
        ("house", {"yes": 0.27, "no": 0.27}),
        ("credit", {"excellent": 0.36, "good": 0.47, "fair": 0.32}),
    ],
)
def test_gini_indices_of_example_5_4(feature, indices):
    listed = {line["condition"]["values"][0]: line["impurity_after"] for line in lines("cart", 0, feature)}
    assert listed == approx(indices, abs=5e-3)


@pytest.mark.parametrize(("algorithm", "alpha"), [("id3", 7.282129), ("c45", 7.282129), ("cart", 3.6)])
def test_all_three_test_the_house_and_then_the_job(algorithm, alpha):
    grown = loans(algorithm)
    assert [node["condition"]["feature"] for node in grown.model().nodes()[1:]] == ["house", "house", "job", "job"]
    assert [(step["alpha"], step["n_leaves"]) for step in grown.steps()] == [(0, 3), (approx(alpha), 1)]


def test_epsilon_stops_growth():
    assert [loans("id3", min_gain=epsilon).model().n_leaves for epsilon in (0.41, 0.43)] == [3, 1]


def test_algorithm_5_4_can_stop_short_of_the_cheapest_tree():
    grown = loans("id3")
    assert [prune(grown, "bottom_up", alpha=alpha).n_leaves for alpha in (7, 7.5, 8.5)] == [3, 3, 1]
    assert [grown.model(alpha=alpha).n_leaves for alpha in (7, 7.5, 8.5)] == [3, 1, 1]


def test_the_ten_point_regression_of_exercise_5_2():
    grown = fit(*POINTS, preset="textbook")
    alphas = [0, 0.0128, 0.045, 0.0726, 0.1058, 0.256267, 0.36125, 0.867, 1.638003, 24.27364]
    assert [step["alpha"] for step in grown.steps()] == approx(alphas, abs=1e-6)
    nodes = grown.model(max_leaves=4).nodes()
    assert [node["condition"]["value"] for node in nodes[1::2]] == [5, 3, 7]
    assert [node["prediction"] for node in nodes[3:]] == approx([4.72, 5.57, 7.475, 8.643333])


def test_links_must_be_worked_out_again_after_each_cut():
    grown = fit(*POINTS, preset="textbook")
    assert grown.model(select="grown").nodes()[0]["g"] < 5
    assert grown.model(alpha=5).n_leaves == 2
