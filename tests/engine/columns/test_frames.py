"""Every form of table gives the same tree, from kernels that compile once."""

import random
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from alphatree_engine import (
    Column,
    Data,
    Fit,
    InputError,
    Spelling,
    as_data,
    evaluate,
    fit,
    prune,
    split_table,
    warm_up,
)
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.data import DAY
from tests.engine.cases import FAMILIES, random_case
from tests.engine.kernels import compiled_kernels

SIZES = [1, 2, None, 4, 5, 6, 7, 8]
COLOURS = ["red", "tan", "red", None, "red", "tan", "tan", "red"]
DAYS = [date(2024, 3, day) if day else None for day in (9, 1, 1, 9, 9, 1, 0, 2)]
Y = list("abcabcda")
COLUMNS = {"x0": SIZES, "x1": COLOURS, "x2": DAYS}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
FRAME = pd.DataFrame({**COLUMNS, "x2": pd.to_datetime(DAYS)})

TABLES = {
    "lists": ROWS,
    "objects": np.array(ROWS, object),
    "arrays": {"x0": np.array(SIZES, np.float32), "x1": np.array(COLOURS), "x2": np.array(DAYS, "datetime64[D]")},
    "decimals": {**COLUMNS, "x0": [size and Decimal(size) for size in SIZES]},
    "pandas": FRAME,
    "pandas with an index": FRAME.set_axis(range(80, 0, -10)),
    "pandas categories": FRAME.astype({"x1": pd.CategoricalDtype(["unused", "tan", "red"])}),
    "pandas NA": FRAME.convert_dtypes(),
    "pandas objects": FRAME.convert_dtypes().astype(object),
    "pandas in UTC": FRAME.assign(x2=FRAME["x2"].dt.tz_localize("UTC")),
    "polars": pl.DataFrame(COLUMNS),
    "polars categories": pl.DataFrame(COLUMNS).cast({"x1": pl.Categorical}),
}


def read_only(array):
    array.setflags(write=False)
    return array


LAYOUTS = {
    "fortran": np.asfortranarray,
    "read-only": lambda array: read_only(array.copy()),
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "float32": lambda array: array.astype(np.float32),
    "int16": lambda array: array.astype(np.int16),
    "big-endian": lambda array: array.astype(">f8"),
}


@pytest.fixture(autouse=True)
def nothing_compiles_after_warming():
    warm_up()
    before = {name: len(kernel.signatures) for name, kernel in compiled_kernels().items()}
    yield
    assert [name for name, kernel in compiled_kernels().items() if len(kernel.signatures) > before.get(name, 0)] == []


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_every_form_gives_the_same_tree(form, missing):
    expected, model = (fit(table, Y, folds=0, missing=missing).model() for table in (COLUMNS, TABLES[form]))
    assert model.features == expected.features
    assert model.nodes() == expected.nodes()
    assert expected.predict(TABLES[form]).tolist() == expected.predict(COLUMNS).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_any_layout_serves_and_is_left_as_it_was(layout, task):
    rng = np.random.default_rng(0)
    plain = [rng.integers(1, 5, shape).astype(float) for shape in ((60, 3), 60, 60)]
    x, y, weights = arrays = [LAYOUTS[layout](array) for array in plain]
    grown, expected = (fit(a, b, weights=c, task=task, folds=3) for a, b, c in (arrays, plain))
    assert grown.steps() == expected.steps()
    assert grown.model(step=0).predict(x).tolist() == expected.model(step=0).predict(plain[0]).tolist()
    data = as_data(x, y, weights=weights, like=grown)
    assert prune(grown, "reduced_error", validation=data).n_leaves > 1
    assert split_table(grown, data, 0, "x0")[1] == 3
    assert evaluate(grown.model(), data)["n_rows"] == 60
    assert all(map(np.array_equal, arrays, plain))


@pytest.mark.parametrize("family", FAMILIES)
def test_settings_of_any_numeric_type_serve(family):
    case = random_case(random.Random(1), family, n_classes=3, max_depth=np.int8(4), min_gain=0, folds=np.int64(2))
    grown = case.fit()
    for alpha in (1, np.float32(1)):
        assert prune(grown, "bottom_up", alpha=alpha).n_leaves >= grown.model(alpha=alpha).n_leaves
    assert prune(grown, "error_based", data=case.data(), confidence=np.float32(0.25)).n_leaves
    assert split_table(grown, case.data(), np.int32(0))[1] == len(grown.features)


@pytest.mark.parametrize("labels", [[0, 1], [0.5, 1.5], [False, True], ["no", "yes"], [2**62, 2**62 + 1]], ids=str)
def test_labels_keep_their_type(labels):
    answers = fit([[0], [1]], labels, task="classification", folds=0).model().predict([[0], [1]]).tolist()
    assert [(type(answer), answer) for answer in answers] == [(type(label), label) for label in labels]


def test_rows_with_no_target_or_weight_are_left_out():
    y = pd.Series(["a", None, "b", "c", "b"])
    grown = fit([[0], [1], [2], [3], [4]], y, weights=[1, 1, 1, 0, None], folds=0)
    assert grown.n_rows == 2
    assert grown.model().nodes()[1]["condition"]["value"] == 1


def test_columns_bind_by_name():
    model = fit({"size": [1, 9, 1, 9], "colour": list("rrgg"), "idle": [0] * 4}, list("nynn"), folds=0).model()
    assert model.predict({"extra": [0, 0], "colour": ["r", "new"], "size": [9, 1]}).tolist() == ["y", "n"]
    assert model.predict({"colour": [], "size": []}).tolist() == []


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"size": [1], "color": ["r"]}, "'colour'"),
        ({"size": ["large"], "colour": ["r"]}, "'size' must hold numbers"),
        ({"size": np.array(["2024-03-01"], "datetime64[D]"), "colour": ["r"]}, "'size' must hold numbers"),
        ({"size": [1, 2], "colour": ["r"]}, "one length"),
        ([[1]], "Expected 2 features"),
        ([1, "r"], "rows × features"),
        ([[1, "r"], [1]], "rows"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(table, cause):
    model = fit({"size": [1, 9, 1, 9], "colour": list("rrgg")}, list("nynn"), folds=0).model()
    with pytest.raises(InputError, match=cause):
        model.predict(table)


def test_a_second_process_compiles_nothing():
    script = (
        "import alphatree_engine; from tests.engine.kernels import compiled_kernels;"
        "assert alphatree_engine.is_compiled(); alphatree_engine.warm_up();"
        "print([name for name, kernel in compiled_kernels().items() if kernel.stats.cache_misses])"
    )
    root = Path(__file__).parents[3]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).strip() == "[]"


def test_rows_encoded_on_their_own_are_refused():
    grown = fit([[1], [2], [3], [4]], list("aabb"), folds=0)
    with pytest.raises(InputError, match="like="):
        evaluate(grown.model(), as_data([[3], [4]], ["b", "b"]))
    with pytest.raises(InputError, match="grown on"):
        prune(grown, "error_based", data=as_data([[3], [4]], ["b", "b"], like=grown))


def test_masks_are_read_as_masks():
    table = np.ma.masked_equal([[1, 5], [2, 5], [-9, 6]], -9)
    data = as_data(table, list("aab"), categorical=[False, True])
    assert [feature.levels for feature in data.features] == [None, (5, 6)]
    assert np.isnan(data.values[2, 0])


def test_a_word_among_numbers_does_not_make_them_categories():
    assert as_data({"x": [1, 2, "?"]}, list("aab")).features == (Column("x"),)
    with pytest.raises(InputError, match="row 4 has 'four'"):
        as_data({"x": [1.5, 2, 3, "four"]}, list("aabb"))


@pytest.mark.parametrize("series", [pl.Series, lambda cells: pd.Series(cells, dtype="Int64"), list])
@pytest.mark.parametrize("first", [0, 2**60])
@pytest.mark.parametrize("as_trained", [str, int])
def test_whole_levels_survive_a_gap_beside_them(series, first, as_trained):
    levels = [first + i for i in range(4)]
    model = fit({"x": list(map(as_trained, levels)) * 3}, list("abab") * 3, categorical=["x"], folds=0).model()
    assert model.predict({"x": series([*levels, None])}).tolist()[:4] == list("abab")


def test_a_level_matches_in_another_case_and_an_unseen_one_is_reported():
    model = fit({"x": list("aab")}, list("ppq"), folds=0).model()
    assert model.predict({"x": np.array(["B", " b"])}).tolist() == ["q", "q"]
    with pytest.warns(UserWarning, match="never saw 'c' in 'x'"):
        model.predict([{"x": "c"}])


def test_a_target_of_dates_is_no_amount():
    with pytest.raises(InputError, match="holds dates"):
        fit({"x": [1, 2, 3]}, pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"]))


def test_a_matrix_binds_though_a_column_was_left_out():
    x = np.column_stack([np.arange(60), np.arange(60) % 7])
    tree = fit(x, x[:, 1] > 3, folds=0)
    assert [each["column"] for each in tree.ignored] == ["x0"]
    model = Fit.from_bytes(tree.to_bytes()).model()
    assert model.predict(x).tolist() == model.predict(x[:, 1:]).tolist() == (x[:, 1] > 3).tolist()


def test_a_matrix_of_floats_is_not_copied():
    x = np.random.default_rng(0).normal(size=(60, 3))
    assert np.shares_memory(as_data(x, x[:, 0] > 0).values, x)


@pytest.mark.parametrize("labels", [[" <=50K", " >50K"], ["10.50", "9.5"], ["1/2/2024", "13/2/2024"]], ids=str)
def test_classes_come_back_as_they_were_given(labels):
    assert fit({"x": [0, 1], "y": labels}, "y", folds=0).model().predict([[0], [1]]).tolist() == labels


def test_a_model_keeps_the_spelling_of_its_table():
    table = {"day": ["01/02/2024", "28/02/2024", "-1"], "price": ["1,5", "1.200,5", "-1"]}
    model = fit(table, list("abc"), folds=0, spelling=Spelling(missing=("-1",))).model()
    rows = Binder(model.features, model.tree.spelling).bind([{"day": "01/02/1970", "price": -1.0}])
    np.testing.assert_array_equal(rows.values, [[31 * DAY, np.nan]])


@pytest.mark.parametrize("code", [2, -2, 0.5, np.inf])
def test_a_code_that_no_level_has_is_refused(code):
    levels, codes, good = Column("x", "text", ("a", "b")), np.array([0.0, code]), np.zeros(2)
    for values, y in (codes, good), (good, codes):
        with pytest.raises(InputError, match=r"code|infinite"):
            Data(values[:, None], (levels,), y, levels)


def test_strings_that_are_named_as_categories_stay_text():
    table, y = {"version": ["1.1", "1.10", "1.2"] * 4}, list("abc") * 4
    assert fit(table, y, categorical=["version"], folds=0).model().predict(table).tolist() == y


@pytest.mark.parametrize("library", [pd, pl])
def test_a_target_that_is_left_in_the_frame_is_no_feature(library):
    frame = library.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "vote": list("abab")})
    grown = fit(frame, frame["vote"], folds=0)
    assert [feature.name for feature in grown.features] == ["x"]
    assert grown.model().predict(frame).tolist() == list("abab")
