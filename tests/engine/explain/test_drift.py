"""Drift, and the profile of the training rows that it is measured against."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from alphatree_engine import Fit, InputError, Model, drift, fit
from tests.engine.cases import FAMILIES, random_case, seeded

approx = pytest.approx


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    columns = {
        "tenure": random.integers(1, 72, n_rows),
        "charges": random.gamma(4, 15, n_rows),
        "paperless": (random.random(n_rows) < 0.97) * 1.0,
        "plan": random.choice(["a", "b", "c"], n_rows, p=[0.6, 0.3, 0.1]),
        "town": [f"town {k}" for k in random.integers(0, 300, n_rows)],
    }
    return pd.DataFrame(columns).eval(f"y = charges / tenure + {seed}")


@pytest.fixture(scope="module")
def model():
    table = customers(5000, 0)
    return Fit.from_bytes(fit(table, "y", features=list(table)[:-1], folds=0).to_bytes()).model(max_leaves=6)


def by_name(found):
    return {each["feature"]: each for each in found["features"]}


@pytest.mark.parametrize("family", FAMILIES)
@seeded(10)
def test_the_bins_count_the_training_rows_which_show_no_drift(family, rng):
    case = random_case(rng, family, most_rows=120)
    tree = case.fit()
    for j, cells in enumerate(case.data().values.T.tolist()):
        bins = tree.tree.profile[tree.tree.profile["feature"] == j]
        edges = [-math.inf, *bins["up_to"][:-1]]
        counts = [sum(low < cell <= high for cell in cells) for low, high in pairwise(edges)]
        assert bins["n_rows"].tolist() == [*counts, sum(map(math.isnan, cells))]
    found = drift(tree.model(), case.columns)
    assert [found["leaves_psi"], *(each["psi"] for each in found["features"])] == approx([0] * (j + 2), abs=1e-12)


def test_the_index_is_the_textbooks(model):
    old, new = customers(5000, 0), customers(3000, 1).eval("charges = charges + 9")
    new.loc[:600, "plan"] = "c"
    deciles = [-np.inf, *np.quantile(old.charges, np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
    found = drift(model, new)

    def psi(bins):
        then, now = (pd.Series(bins(table)).value_counts(normalize=True) for table in (old, new))
        return ((now - then) * np.log(now / then)).sum()

    assert by_name(found)["charges"]["psi"] == approx(psi(lambda table: pd.cut(table.charges, deciles)))
    assert by_name(found)["plan"]["psi"] == approx(psi(lambda table: table.plan))
    assert found["leaves_psi"] == approx(psi(model.predict))


@pytest.mark.parametrize("n_rows", [30, 2000])
def test_rows_like_the_old_ones_raise_no_warning(model, n_rows):
    assert [drift(model, customers(n_rows, seed))["warnings"] for seed in range(1, 9)] == [[]] * 8


def test_a_few_rows_of_many_flags_seldom_warn_by_chance():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (2000, 20))).add_prefix("x")
    model = fit(table[:1000], "x0", folds=0, max_depth=1).model()
    assert sum(bool(drift(model, table[start:][:10])["warnings"]) for start in range(1000, 1500, 10)) <= 5
    assert "'x7'" in drift(model, table[-10:].assign(x7=None))["warnings"][-1]


def test_other_units_an_empty_column_a_flipped_flag_and_new_levels_are_all_named(model):
    rows = customers(500, 2).eval("tenure = tenure * 30").eval("charges = charges * 100")
    found = drift(model, rows.assign(plan=None, paperless=0.0, town="elsewhere"))
    assert min(each["psi"] for each in found["features"]) > 2
    assert (by_name(found)["plan"]["missing_share"], by_name(found)["plan"]["training_missing_share"]) == (1, 0)
    assert all(name in found["warnings"][-1] for name in by_name(found))


def test_only_the_tested_features_are_needed(model):
    rows = customers(500, 3)
    found = drift(model, rows.drop(columns=["paperless"]).rename(columns={"plan": "PLAN "}))
    assert ("paperless" in by_name(found), "plan" in by_name(found)) == (False, True)
    assert "lack 'paperless'" in found["warnings"][0]
    with pytest.raises(InputError, match="'tenure'"):
        drift(model, rows.drop(columns=["tenure"]))
    with pytest.raises(InputError, match="no rows"):
        drift(model, rows[:0])


def test_a_tree_without_a_profile_still_has_its_leaves(model):
    rows = customers(500, 4).assign(tenure=None)
    found = drift(Model.of(replace(model.tree, profile=None), model.origin), rows)
    assert found["leaves_psi"] == drift(model, rows)["leaves_psi"] > 0.25
    assert [found["features"][0][key] for key in ("feature", "psi", "missing_share")] == ["tenure", None, 1]
