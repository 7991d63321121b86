"""From a stored table to the engine's arrays."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from alphatree_engine.columns.data import DAY, Column
from alphatree_engine.columns.plan import plan_training
from alphatree_service.tables import Limits, ReadOptions, StoredTable, TableError, TableInfo, read_table, to_pieces
from tests.service.tables.support import bind, binder, refusal, store, train, written


def table(**columns):
    return json.dumps({"columns": {name: list(values) for name, values in columns.items()}})


def plan(content, target="y", **request):
    return plan_training(store(content).summaries(), target, **request)


def test_columns_that_only_memorise_rows_are_ignored():
    rows = range(60)
    content = table(
        PassengerId=(7 * i for i in rows),
        order=(i + 1 for i in rows),
        paid=(7 * i for i in rows),
        name=(f"person {i}" for i in rows),
        ticket=(f"t{i % 40}" for i in rows),
        town=(f"t{i % 30}" for i in rows),
        y="ab" * 30,
    )
    assert plan(content).features == ["paid", "town"]
    assert [each["column"] for each in plan(content).ignored] == ["PassengerId", "order", "name", "ticket"]
    assert plan(content, categorical=["ticket"]).features == ["paid", "ticket", "town"]
    assert plan(content, features=["name", "order"]).ignored == []


def test_the_last_feature_is_kept():
    found = plan(table(id=range(60), row=range(60), y="ab" * 30))
    assert (found.features, [each["column"] for each in found.ignored]) == (["row"], ["id"])


@pytest.mark.parametrize(
    ("y", "request_", "task"),
    [
        ("abcabc", {}, "classification"),
        ([0.5, 1.5] * 3, {}, "classification"),
        ("123123", {}, "classification"),
        ([1, 2, 3, 4, 5, 6], {}, "regression"),
        ([0.5, 1, 2] * 2, {}, "regression"),
        ([1, 2, 3] * 2, {"must_classify": True}, "classification"),
        ([1, 2, 3] * 2, {"categorical": ["y"]}, "classification"),
        ([1, 2, 3] * 2, {"task": "regression"}, "regression"),
    ],
)
def test_the_task(y, request_, task):
    assert plan(table(x=range(6), y=y), **request_).task == task


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"target": "grade"}, "task"),
        ({"target": "gade"}, "Did you mean 'grade'"),
        ({"features": ["x", "y"]}, "target"),
        ({"features": ["x", "x"]}, "twice"),
        ({"features": []}, "no feature"),
        ({"categorical": ["z"]}, "'z'"),
        ({"task": "regression"}, "text"),
        ({"target": "x", "task": "regression", "must_classify": True}, "cart"),
        ({"weight": "x"}, "negative"),
        ({"target": "x", "weight": "y"}, "numbers"),
        ({"target": "empty"}, "empty"),
        ({"fold_column": "empty"}, "two"),
    ],
)
def test_a_bad_request_is_refused(request_, named):
    content = table(x=range(-1, 5), grade=[1, 2, 3] * 2, empty=[None] * 6, y="ababab")
    assert named in refusal(train, content, **request_)


def test_encoding():
    content = (
        "n,t,b,d,c,w,fold,y\n"
        "1.5,b,true,1970-01-02,10,1,k,1\n"
        ",a,false,,2.5,2,j,0\n"
        "2,,,1970-01-03,,3,k,1\n"
        "3,gone,false,1970-01-03,7,0,j,2\n"
        "3,gone,false,1970-01-03,7,,j,2\n"
        "3,gone,false,1970-01-03,7,1,,\n"
    )
    data = train(content, task="classification", categorical=["c"], weight="w", fold_column="fold")
    nan = np.nan
    assert data.features == (
        Column("n"),
        Column("t", "text", ("a", "b")),
        Column("b", "boolean", (False, True)),
        Column("d", "date"),
        Column("c", "number", (2.5, 10)),
    )
    assert_array_equal(data.values, [[1.5, 1, 1, DAY, 1], [nan, 0, 0, nan, 0], [2, nan, nan, 2 * DAY, nan]])
    assert data.values.flags.f_contiguous
    assert (data.y.tolist(), data.weights.tolist(), data.fold_keys.tolist()) == ([1, 0, 1], [1, 2, 3], [1, 0, 1])
    assert data.kept.tolist() == [True] * 3 + [False] * 3
    assert "3 row" in data.warnings[0]


@pytest.mark.parametrize(
    "labels", [[0, 1], [False, True], ["0", "1"], ["no", "yes"], [0.5, 2], ["2024-01-01", "2024-02-01"]]
)
def test_labels_keep_their_json_type(labels):
    assert json.dumps(train(table(x=[1, 2], y=labels)).target.levels) == json.dumps(labels)


@pytest.mark.parametrize("shape", [(150_000, 3), (700, 3100)], ids=["tall", "wide"])
def test_a_page_or_a_column_is_loaded_without_the_rest(shape):
    values = np.random.default_rng(0).normal(size=shape)
    values[::7, -1] = np.nan
    content = written(pl.DataFrame(values), "write_ipc_stream")
    whole = read_table(content, ReadOptions(), Limits())
    pieces, fetched = list(to_pieces(whole)), []
    stored = StoredTable(whole.info, lambda numbers: fetched.extend(numbers) or [pieces[number] for number in numbers])

    assert_array_equal(next(stored.scan(["column_1"])).values, values[:, 1])
    assert len(fetched) <= len(pieces) / 3
    fetched.clear()
    assert_array_equal(np.array([list(row.values()) for row in stored.rows(shape[0] - 2, 5)], float), values[-2:])
    assert len(fetched) <= len(pieces) / 2
    assert_array_equal(next(stored.scan(["column_0"], 600, 70_000)).values, values[600:70_000, 0])
    assert stored.rows(shape[0], 5) == []
    data = train(content, f"column_{shape[1] - 1}")
    assert_array_equal(np.column_stack([data.values, data.y]), values[~np.isnan(values[:, -1])])


def test_long_columns_come_back_exactly_from_their_narrow_form():
    cells = {"small": [-128, None, 127], "large": [2**53 - 1, 0, -1], "text": ["b", None, "a"], "none": [None] * 3}
    stored = store(table(**{name: values * 30_000 for name, values in cells.items()}))
    assert (
        stored.rows(0, 90_000)
        == [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)] * 30_000
    )


def test_any_name_will_do():
    names = ["*", "^a.*$", "1", "0", "count"]
    content = table(**dict.fromkeys(names, "ab"), y=[1, 2])
    assert [feature.name for feature in train(content).features] == names
    assert_array_equal(bind(binder(content), content).values, [[0] * 5, [1] * 5])


def test_an_error_crosses_processes():
    error = pickle.loads(pickle.dumps(TableError("Too large.", 413)))
    assert (error.detail, error.status) == ("Too large.", 413)


def test_a_dataset_that_was_stored_without_some_facts_is_planned_alike():
    days = [str(np.datetime64("2024-01-01") + i // 3) for i in range(120)]
    stored = store(table(n=range(500, 620), day=days, x=[i % 7 for i in range(120)], y="ab" * 60))
    info = stored.info.model_dump(mode="json", exclude={"columns": {"__all__": {"serial"}}})
    earlier = StoredTable(TableInfo.model_validate(info), stored.fetch)
    found = plan_training(earlier.summaries(), "y")
    assert found == plan_training(stored.summaries(), "y")
    assert (found.features, found.time_column) == (["x"], "day")


def test_padded_numbers_are_amounts_unless_they_are_few_or_identify_rows():
    lines = (f"{37 * i:05},{i % 5:03},{i:04},{37 * i:05},{10**18 + 37 * i},{7 * i:04}\n" for i in range(60))
    content = "income,zip,n,loan_ref,card,y\n" + "".join(lines).replace("00037", "NA", 1)
    data = train(content)
    assert store(content).rows(2, 1)[0]["income"] == "00074"
    assert [(each.name, each.type) for each in data.features] == [("income", "number"), ("zip", "text")]
    assert_array_equal(data.values[:3, 0], [0, np.nan, 74])
    assert_array_equal(bind(binder(content), content).values, data.values)
    assert data.y[:2].tolist() == [0, 7]
    assert train(content, features=["card"]).features == (Column("card"),)
    assert train(content, categorical=["income"]).features[0].levels[0] == "00000"


@pytest.mark.parametrize(
    "labels",
    [[*"1235" * 10, "U"], [f"{i} kV" for i in range(25)] * 4, ["0", "5", "10"] * 9 + ["20 mg"], ["$1", "€1"] * 2],
)
def test_grades_and_labels_with_a_unit_are_classes(labels):
    assert train(table(x=[0.5] * len(labels), y=labels)).target.levels == tuple(sorted(set(labels)))


@pytest.mark.parametrize(
    "labels", [["1.5", "2.5"] * 9 + ["4..5"], [f"{i} kg" for i in range(30)], [*map(str, range(40))] * 3 + ["1O"]]
)
def test_amounts_with_a_typo_or_a_unit_are_no_classes(labels):
    assert "categorical" in refusal(train, table(x=[0.5] * len(labels), y=labels))


def test_missing_cells_that_were_stored_in_one_entry_are_parted():
    info = store("x,y\n1,a\n").info.model_dump(mode="json") | {"spelling": {"missing": ["NA, -999"]}}
    assert TableInfo.model_validate(info).spelling.missing == ("NA", "-999")
