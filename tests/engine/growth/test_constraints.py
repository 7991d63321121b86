"""Trees that obey: monotone features, ordered levels, forced splits and pruning by hand."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx  # noqa: PT013
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from alphatree_engine import Fit, InputError, as_data, fit, prune, split_table
from alphatree_engine.explain.training_errors import training_errors
from alphatree_engine.export import export, from_json
from tests.engine import naive_targets as naive
from tests.engine import naive_trees
from tests.engine.cases import FAMILIES, random_case, seeded
from tests.engine.naive_trees import nested

GRADES = ["low", "mid", "high", "top"]
KINDS = {
    **{name: settings | {"y": "label"} for name, settings in FAMILIES.items()},
    **{name: {"y": "count", "criterion": name} for name in ("squared_error", "poisson", "absolute_error")},
    "entropy": {"y": "label", "criterion": "entropy"},
    "spread_quantile": {"y": "count", "quantile": 0.8, "missing": "fractional"},
    "survival": {"y": "count", "event": "seen"},
    "distilled": {"y": "label", "algorithm": "distilled", "max_leaves": 8},
    "distilled_number": {"y": "count", "task": "regression", "algorithm": "distilled", "max_leaves": 8},
}
kinds = pytest.mark.parametrize("kind", KINDS)


def wavy(n_rows=240):
    """The target rises and falls with `a`."""
    random = np.random.default_rng(0)
    a, b = random.random((2, n_rows))
    level = 3 + 2 * np.sin(9 * a) + 3 * a + 2 * b
    table = pd.DataFrame({"a": a, "b": b + a / 3, "grade": random.choice(GRADES, n_rows)})
    table["town"] = random.choice(["north", "south", "east"], n_rows)
    table = table.mask(random.random(table.shape) < 0.08)
    count = random.poisson(level + 2 * (table.grade == "mid"))
    return table.assign(count=count, label=np.where(count > 5, "q", "p"), seen=random.random(n_rows) < 0.8)


def grow(kind, **settings):
    return fit(wavy(), features=["a", "b", "grade", "town"], **{"folds": 2} | KINDS[kind] | settings)


def models_of(grown, kind):
    """Some of its steps, and what the other pruning methods give."""
    data = as_data(wavy(), KINDS[kind]["y"], like=grown)
    yield from (grown.model(step=step) for step in range(0, grown.n_steps, 1 + grown.n_steps // 4))
    yield prune(grown, "reduced_error", validation=data)
    yield prune(grown, "bottom_up", alpha=1e6)
    if grown.tree.classifies:
        yield from (prune(grown, "pessimistic"), prune(grown, "error_based", data=data, confidence=0.01))


@kinds
def test_monotone_holds_in_every_model(kind):
    grown = grow(kind, monotone={"a": 1, "grade": -1}, ordered={"grade": GRADES})
    axes = np.linspace(0, 1, 30), GRADES, [None, 0.2, 0.6, 1.1], [None, "north", "east"]
    grid = pd.DataFrame(itertools.product(*axes), columns=["a", "grade", "b", "town"])
    slack = 1e-12 * (grown.params.missing == "fractional")  # A spread row's answer is a sum, which rounds.
    for model in models_of(grown, kind):
        values = model.predict_proba(grid)[:, 1] if grown.tree.classifies else model.predict(grid)
        values = values.reshape(*map(len, axes))
        assert np.diff(values, axis=0).min() >= -slack
        assert np.diff(values, axis=1).max() <= slack
    assert grown.model(step=0).n_leaves > 3


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error", "gini", "entropy"])
def test_monotone_trees_are_those_of_scikit_learn(criterion):
    random, classifies = np.random.default_rng(1), criterion in ("gini", "entropy")
    x = random.random((1500, 3), np.float32)
    y = random.gamma(3, 3 + np.sin(9 * x[:, 0]) + 2 * x[:, 0] - x[:, 1] + x[:, 2])
    y, limits = y > 10 if classifies else y, {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 15}
    peer = DecisionTreeClassifier if classifies else DecisionTreeRegressor
    weights = random.uniform(1, 2, 1500)  # Without them, many cuts tie in absolute error.
    theirs = peer(monotonic_cst=[1, -1, 0], **limits).fit(x, y, weights)
    ours = fit(x, y, monotone={"x0": 1, "x1": -1}, weights=weights, folds=0, **limits).model()
    predict = "predict_proba" if classifies else "predict"
    assert getattr(ours, predict)(x) == approx(getattr(theirs, predict)(x))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@seeded(25)
def test_each_split_is_the_best_that_keeps_the_order_and_the_bounds(criterion, rng):
    case = random_case(rng, "learn", n_classes=0, most_rows=30, limits=False)
    names = [name for name in case.columns if not name.startswith("pair")] or None
    orders = {name: rng.sample("abcde", 5) for name in names or () if name.startswith("level")}
    signs = {name: rng.choice([-1, 0, 1]) for name in names or ()}
    settings = {"criterion": criterion, "weights": case.weights, "features": names, "folds": 0}
    grown = fit(case.columns, case.y, monotone=signs, ordered=orders, **settings)
    params, rows = grown.params, list(map(naive.Row, case.rows, case.y, case.row_weights))
    bounds = {0: (-np.inf, np.inf)}
    for node, own in naive.with_rows(nested(grown.model(select="grown")), rows) if names else ():
        (low, high), best = bounds[node["id"]], 0.0
        assert node["prediction"] == approx(min(max(node["observed"], low), high))
        for name in names:
            for left, right, in_order in naive.every_split(own, name, params, orders.get(name)):
                values = naive.value(left, params), naive.value(right, params)
                within = low + 1e-9 < min(values) and max(values) < high - 1e-9
                if not (in_order and signs[name]) or (within and signs[name] * (values[1] - values[0]) >= 1e-9):
                    best = max(best, naive.gain(left, right, params))
        assert node["risk"] - sum(child["risk"] for child in node["children"] or [node]) >= best - 1e-9
        if node["children"]:
            test, middle = node["children"][1]["condition"], np.mean([child["observed"] for child in node["children"]])
            sign = signs[test["feature"]] * (test["op"] != "missing")
            sides = [(low, middle), (middle, high)][::sign] if sign else [(low, high)] * 2
            bounds |= {child["id"]: side for child, side in zip(node["children"], sides, strict=True)}


@kinds
def test_ordered_levels_are_cut_between_neighbours(kind):
    order = ["none", *GRADES]
    grown = grow(kind, ordered={"grade": order}, forced={"feature": "grade"})
    model = from_json(export(Fit.from_bytes(grown.to_bytes()).model(step=0), "json").content)
    tests = [node["condition"] for node in model.nodes()[1:] if node["condition"]["feature"] == "grade"]
    assert tests
    for first, second in zip(tests[::2], tests[1::2], strict=True):
        assert first["values"] + second.get("values", []) == order
    data = as_data(wavy(), KINDS[kind]["y"], like=grown)
    lines = split_table(grown, data, 0, "grade")[0]
    assert {len(line["condition"]["values"]) for line in lines} - {5} == {2, 3, 4}
    assert sum(line["chosen"] for line in lines) == 1


def test_a_frames_own_order_is_kept_unless_that_is_undone():
    cells, y = ["low", "mid", "high"] * 10, ["a", "b", "a"] * 10
    frames = (
        pd.DataFrame({"g": pd.Categorical(cells, GRADES, ordered=True)}),
        pl.DataFrame({"g": cells}, {"g": pl.Enum(GRADES)}),
    )
    for frame in frames:
        grown = fit(frame, y, folds=0)
        assert (grown.features[0].levels, grown.model().n_leaves) == (tuple(GRADES), 3)
        assert grown.model().predict({"g": ["top", "MID"]}).tolist() == ["a", "b"]
        assert fit(frame, y, folds=0, ordered={"g": []}).model().n_leaves == 2
    assert fit({"g": [3, 1, 2] * 10}, y, folds=0, ordered={"g": [3, "1", 2.0, 7]}).features[0].levels == (3, 1, 2, 7)


@kinds
def test_forced_splits_stay_in_every_model(kind):
    below = [{"feature": "town", "levels": ["East"]}, {"feature": "a"}]
    grown = Fit.from_bytes(grow(kind, forced={"feature": "b", "threshold": 0.7, "children": below}).to_bytes())
    for model in *models_of(grown, kind), grown.model(alpha=1e300):
        tests = [node["condition"] for node in model.nodes(2)[1:]]
        assert [test["feature"] for test in tests] == ["b", "b", "town", "town", "a", "a"]
        assert (tests[0]["value"], tests[2]["values"], tests[3]["values"]) == (0.7, ["east"], ["north", "south"])
    last = nested(grown.model(step=grown.n_steps - 1))
    assert (grown.sequence.n_leaves[-1], grown.sequence.risk[-1]) == approx((4, naive_trees.tree_risk(last)))
    assert grown.sequence.cp == approx(grown.sequence.alpha / last["risk"])
    assert len(training_errors(grown)) == grown.n_steps
    with pytest.raises(InputError, match="alone make 4 leaves"):
        grown.model(max_leaves=3)


@pytest.mark.parametrize("family", FAMILIES)
@seeded(15)
def test_forcing_the_split_that_was_chosen_grows_the_same_tree(family, rng):
    case = random_case(rng, family, limits=False)
    free = case.fit()
    chosen = split_table(free, case.data(), 0)[0][0]
    if chosen["chosen"]:
        case.settings["forced"] = chosen["forced"]
        forced = case.fit()
        figures = (
            [(node["n"], node["risk"]) for node in each.model(select="grown").nodes()] for each in (free, forced)
        )
        assert np.array(next(figures)) == approx(np.array(next(figures)))
        assert forced.sequence.n_leaves[-1] == len(chosen["branches"])


def test_folds_obey_too():
    table = wavy().dropna()
    keys = np.arange(len(table)) % 2
    grown = fit(
        table[["a", "b"]], table["count"] + 0.5, forced={"feature": "b", "threshold": 0.3}, groups=keys, shrinkage=0
    )
    means = table.groupby([keys, table.b > 0.3])["count"].mean()
    answers = means.loc[list(zip(1 - keys, table.b > 0.3, strict=True))].to_numpy()
    assert grown.sequence.error[-1] == approx(np.mean((table["count"] - answers) ** 2))


def test_a_fold_that_cannot_obey_grows_freely():
    table = {"rare": ["yes", *["no"] * 39], "x": list(range(40)), "y": ["a"] * 20 + ["b"] * 20}
    grown = fit(table, "y", forced={"feature": "rare", "levels": ["yes"]}, metric="error")
    assert grown.sequence.error[0] < 0.1


def test_a_forced_column_is_a_feature_and_splits_even_a_pure_node():
    table = {"customer_id": list(range(200)), "x": [0, 1] * 100, "y": ["a", "b"] * 100}
    forced = {"feature": "x", "children": [{"feature": "Customer_ID", "threshold": 50}, None]}
    assert [node["n_rows"] for node in fit(table, "y", forced=forced).model().nodes()] == [200, 100, 100, 26, 74]


def test_missing_rows_fill_the_small_side_of_a_forced_split():
    table = {"x": [1, *[2] * 9, *[None] * 4], "y": ["a", *["b"] * 13]}
    grown = fit(table, "y", forced={"feature": "x", "threshold": 1.5}, min_samples_leaf=5, folds=2)
    assert [node["n_rows"] for node in grown.model().nodes()] == [14, 5, 9]


def test_an_order_may_list_the_empty_cell_but_no_infinite_level():
    table = pd.DataFrame({"k": pd.Categorical(["b", "a", ""] * 3, ["", "b", "a"], ordered=True), "y": list("pqq") * 3})
    assert fit(table, "y").features[0].levels == ("b", "a")
    with pytest.raises(InputError, match="'inf', which is not a level"):
        fit({"k": [1, 2], "y": ["p", "q"]}, "y", ordered={"k": [1, "inf", 2]})


def test_pruning_by_hand_makes_leaves_and_keeps_the_answers():
    grown = grow("squared_error")
    whole = {node["id"]: node for node in grown.model(max_leaves=8).nodes()}
    model = prune(grown, "manual", nodes=[1, len(grown.tree.nodes) - 1], max_leaves=8)
    assert model.n_leaves == whole[0]["subtree_leaves"] - whole[1]["subtree_leaves"] + 1
    assert all(node["prediction"] == whole[node["id"]]["prediction"] for node in model.nodes())
    assert prune(grow("learn", forced={"feature": "a"}), "manual", nodes=[0]).n_leaves == 1
    with pytest.raises(InputError, match="nodes has 9999"):
        prune(grown, "manual", nodes=[9999])


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"monotone": {"town": 1}}, "'town', a category with no order"),
        ({"monotone": {"a": 2}}, "monotone must be"),
        ({"monotone": {"aa": 1}}, "Did you mean 'a'"),
        ({"monotone": {"a": 1}, "exclude": ["a"]}, "not a feature"),
        ({"monotone": {"a": 1}, "y": "town"}, "has 3"),
        ({"monotone": {"a": 1, "A": -1}}, "twice in monotone"),
        ({"forced": {"feature": "label"}}, "named in target"),
        ({"ordered": {"grade": GRADES, "Grade": []}}, "twice in ordered"),
        ({"ordered": {"grade": GRADES[:3]}}, "level 'top'"),
        ({"ordered": {"grade": [*GRADES, "LOW"]}}, "twice"),
        ({"ordered": {"grade": "low"}}, "ordered must be"),
        ({"forced": {"feature": "a", "threshold": 7}}, "forced splits 'a' at 7"),
        ({"forced": {"feature": "a", "threshold": 0.02}, "min_samples_leaf": 30}, "at least 30"),
        ({"forced": {"feature": "a", "threshold": "soon"}}, "not a number"),
        ({"forced": {"feature": "a", "levels": [1]}}, "a threshold only"),
        ({"forced": {"feature": "town", "levels": ["west"]}}, "not a level"),
        ({"forced": {"feature": "town", "children": [None]}}, "lists 1 children"),
        ({"forced": {"feature": "a", "treshold": 1}}, "forced must be"),
        ({"forced": {"feature": "grade", "levels": ["mid"]}, "ordered": {"grade": GRADES}}, "are ordered"),
        ({"forced": {"feature": "b", "threshold": 0.6}, "monotone": {"b": -1}}, "monotone"),
        ({"forced": {"feature": "a"}, "max_depth": 0}, "max_depth is 0"),
    ],
)
def test_bad_input_is_named(settings, words, dry_run):
    with pytest.raises(InputError, match=words):
        fit(wavy().drop(columns="count"), **{"y": "label", "dry_run": dry_run} | settings)
