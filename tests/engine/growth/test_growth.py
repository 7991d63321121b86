"""Whole trees, their importance and their split tables, against the naive twin."""

import itertools
import random

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import InputError, as_data, fit, resolve, split_table, train
from tests.engine.cases import FAMILIES, Case, add_costs, random_case, seeded
from tests.engine.naive_growth import Twin
from tests.engine.naive_trees import every_node, nested

families = pytest.mark.parametrize("family", FAMILIES)


def checked(case):
    grown = case.fit()
    twin, root = Twin(case, grown.params), nested(grown.model(select="grown"))
    twin.check(root)
    return grown, twin, root


@families
@seeded(120)
def test_every_node_is_as_defined(family, rng):
    case = random_case(rng, family)
    if isinstance(case.y[0], str) and rng.random() < 0.2:
        add_costs(rng, case)
    checked(case)


def test_parts_of_rows_can_bind_a_leaf_minimum_of_one():
    checked(random_case(random.Random(22882), "fractional"))


def test_an_even_level_of_an_even_surrogate_goes_right():
    checked(random_case(random.Random(472220), "surrogate"))


@seeded(15)
def test_the_guards_on_larger_tables(rng):
    checked(random_case(rng, "c45", most_rows=200, limits=False))


@seeded(10)
def test_only_the_best_five_surrogates_are_kept(rng):
    case = random_case(rng, "surrogate", max_depth=2)
    for row in case.rows:
        own = rng.random()
        row |= {f"copy{j}": round(own + rng.gauss(0, 0.1), 2) if rng.random() < 0.9 else None for j in range(8)}
    checked(case)


@families
@seeded(15)
def test_importance_is_the_share_of_the_fall_in_impurity(family, rng):
    grown, twin, _ = checked(random_case(rng, family, guards=False))
    total = twin.importance.total()
    if total > 1e-9:
        expected = {feature: twin.importance[feature] / total for feature in twin.features}
        assert grown.model(select="grown").importance == approx(expected, abs=1e-9)


@families
@seeded(15)
def test_whole_weights_are_repeated_rows(family, rng):
    case = random_case(rng, family, limits=False, guards=False, min_samples_leaf=1, min_samples_split=2)
    case = case.take([i for i, row in enumerate(case.rows) if i == 0 or None not in row.values()])
    case.weights = None
    times = [rng.randint(1, 3) for _ in case.y]
    repeated = case.take([i for i, n in enumerate(times) for _ in range(n)])
    case.weights = times
    one, other = (each.fit().model(select="grown").nodes() for each in (case, repeated))
    assert [node["condition"] for node in one] == [node["condition"] for node in other]


@families
@seeded(25)
def test_split_tables(family, rng):
    case = random_case(rng, family)
    grown, twin, root = checked(case)
    node = rng.choice(every_node(root))
    rows = node["rows"]
    lines, total = split_table(grown, case.data(), node["id"])
    assert total == len(twin.features)
    assert [line["chosen"] for line in lines] == [bool(node["children"])] + [False] * (total - 1)
    if node["children"]:
        assert lines[0]["condition"] | {"missing": 0} == node["children"][0]["condition"] | {"missing": 0}

    for best in lines:
        expected = []
        for split in twin.every_split(rows, best["feature"]):
            if len(split.parts) > 1:
                scored = {i: part[i] for part in split.parts for i in part}
                after = sum(map(twin.spread, split.parts))
                gain, info = (twin.spread(scored) - after) / twin.weight(rows), twin.split_info(rows, split)
                expected.append((after / twin.weight(scored), gain, info, gain / info))
        listed, size = split_table(grown, case.data(), node["id"], best["feature"])
        figures = [[line[key] for key in ("impurity_after", "gain", "split_info", "gain_ratio")] for line in listed]
        assert size == len(expected)
        assert np.sort(figures, axis=0) == approx(np.sort(expected, axis=0), abs=1e-7)
        assert any(line["chosen"] for line in listed) == best["chosen"]
        due = [split.gain for split in twin.admissible(rows, best["feature"]) if split.due]
        if due and not grown.params.guards:
            assert best["gain"] >= max(due) - 1e-9


def test_a_page_of_a_split_table_is_a_slice_of_the_whole():
    x = np.arange(3000) // 2
    data = as_data({"a": x, "b": x}, np.sin(x) + x / 500, categorical=["b"])
    grown = train(data, resolve(data, max_depth=1, folds=0, categorical_splits="one_vs_rest"))
    whole, size = split_table(grown, data, 0, "a")
    page = split_table(grown, data, 0, "a", 700, 3)[0]
    assert [line["gain"] for line in page] == approx([line["gain"] for line in whole[700:703]])
    (line,), n_levels = split_table(grown, data, 0, "b", 1400, 1)
    assert (size, n_levels, line["condition"]["values"], line["branches"][0]["n"]) == (1499, 1500, [1400], 2)


def test_a_page_that_would_name_millions_of_levels_is_refused():
    data = as_data({"x": np.arange(5000)}, np.arange(5000) % 2, categorical=["x"])
    grown = train(data, resolve(data, max_depth=1, folds=0, categorical_splits="one_vs_rest"))
    with pytest.raises(InputError, match="limit=999 or less"):
        split_table(grown, data, 0, "x")


@pytest.mark.parametrize(("node", "feature", "cause"), [(9, None, "no node 9"), (0, "z", "no feature 'z'")])
def test_a_split_table_that_does_not_exist(node, feature, cause):
    case = Case([{"x": 1.0}, {"x": 2.0}], ["a", "b"])
    with pytest.raises(InputError, match=cause):
        split_table(case.fit(), case.data(), node, feature)


@pytest.mark.parametrize("n_levels", [9, 12])
def test_subsets_of_many_classes_are_exact_up_to_twelve_levels(n_levels):
    counts = np.random.default_rng(n_levels).integers(1, 9, (n_levels, 4))
    levels, classes = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices(counts.shape))
    tree = fit({"x": levels}, classes, categorical=["x"], task="classification", max_depth=1, folds=0)
    sides = np.array(list(itertools.product([0, 1], repeat=n_levels)))[1:-1]
    risks = [
        half.sum(axis=1) - (half**2).sum(axis=1) / half.sum(axis=1) for half in (sides @ counts, (1 - sides) @ counts)
    ]
    assert tree.steps()[0]["risk"] == approx((risks[0] + risks[1]).min())
