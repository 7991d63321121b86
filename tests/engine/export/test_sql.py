"""The SQL export, run in real databases."""

import re

import pandas as pd
import pytest

from alphatree_engine import InputError, fit
from alphatree_engine.export import export, from_json
from tests.engine.export.cases import MODELS, case, served
from tests.engine.export.runners import FAILURES

only_mysql = pytest.mark.parametrize("database", ["mysql"], indirect=True)


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_those_of_the_service(database, name):
    model, rows = case(name)
    database.load({feature.name: database.types[feature.type] for feature in model.features}, rows)
    unspread = from_json(export(model, "json", missing="heaviest").content)
    assert database.run(model, missing="heaviest") == served(unspread, rows)


def test_a_table_imported_as_text_is_read_by_the_training_types(database):
    model, rows = case("classes")
    gap = {feature.name: "" if feature.type == "text" else "NA" for feature in model.features}
    texts = [{name: gap[name] if cell is None else str(cell) for name, cell in row.items()} for row in rows[:100]]
    database.load(dict.fromkeys(gap, "TEXT"), texts)
    assert database.run(model) == served(model, rows[:100])


def test_nan_is_missing_and_a_short_float_is_the_number_it_shows(database):
    model = fit({"x": [0.1, 0.1, 0.2]}, ["a", "a", "b"], thresholds="observed", folds=0).model()
    kind, gap = ("FLOAT", None) if database.dialect == "mysql" else ("REAL", float("nan"))  # MySQL has no NaN.
    database.load({"x": kind}, [{"x": 0.1}, {"x": 0.2}, {"x": gap}])
    assert [row[0] for row in database.run(model)] == ["a", "b", "a"]


@pytest.mark.parametrize("kind", ["TEXT", "TIMESTAMPTZ"])
def test_times_are_compared_in_utc(database, kind):
    model = fit({"t": pd.to_datetime(["2024-01-01T11:00", "2024-01-01T13:00"])}, ["am", "pm"], folds=0).model()
    times = ["2024-01-01T14:00:00+02:00", "2024-01-01T07:00:00.000001-05:00", "2024-01-01T12:00:00Z"]
    if database.dialect == "mysql":  # Neither its types nor the text that it reads have another zone.
        kind, times = "TEXT", ["2024-01-01T12:00:00.0000009Z", "2024-01-01T12:00:00.000001Z", "2024-01-01 12:00"]
    database.load({"t": kind}, [{"t": time} for time in times])
    assert [row[0] for row in database.run(model)] == ["am", "pm", "am"]


@pytest.mark.parametrize("cells", [[1.0, 2.0], [False, True], pd.to_datetime(["2020-01-01", "2021-01-01"])])
def test_a_cell_that_cannot_be_read_or_a_lacking_column_stops_the_query(database, cells):
    model = fit({"x": cells}, ["a", "b"], folds=0).model()
    for name, cell in (("x", "1,5"), ("x", "03/04/2020"), ("other", str(cells[0]))):
        database.load({name: "TEXT"}, [{name: cell}])
        with pytest.raises(FAILURES):
            database.run(model)


def test_the_table_is_a_name_and_kept_columns_come_first(database):
    model = fit({"x": [1, 2]}, ["a", "b"], folds=0).model()
    database.load({"x": "INTEGER", "key": "TEXT"}, [{"x": 2, "key": "k"}], "a.b; --")
    schema = {"postgres": "public", "mysql": "test"}.get(database.dialect, "main")
    found = database.run(model, table=f'{schema}."a.b; --"', keep=["key"])
    assert [each[0] for each in database.cursor.description] == [
        "key",
        "prediction",
        "leaf",
        "probability_a",
        "probability_b",
    ]
    assert found == [("k", "b", 2, 0, 1)]


def test_ids_too_long_for_a_double_stay_apart(database):
    ids = [2**60 + 1, 2**60 + 2, 2**60 + 3]
    as_text = export(fit({"x": ids}, ["a", "b", "c"], categorical=["x"], folds=0).model(), "json").content
    model = from_json(re.sub(rb'"(\d{19})"', rb"\1", as_text).replace(b'"x", "type": "text"', b'"x", "type": "number"'))
    database.load({"x": "BIGINT"}, [{"x": each} for each in ids])
    assert [row[0] for row in database.run(model)] == ["a", "b", "c"]
    with pytest.raises(InputError, match="cannot tell its levels apart"):
        export(model, "onnx")


@only_mysql
def test_bits_are_numbers_and_a_float_keeps_its_seventh_digit(database):
    for kind, cells in (("BIT(1)", [False, True]), ("BIT(8)", [48, 49]), ("FLOAT", [1234567, 1234568])):
        model = fit({"x": cells}, ["a", "b"], folds=0).model()
        database.load({"x": kind}, [{"x": cell} for cell in cells])
        assert [row[0] for row in database.run(model)] == ["a", "b"]


@only_mysql
def test_backslashes_are_read_alike_in_either_mode_of_mysql(database):
    levels = ["x\\y", "x\\\\y", "xy", "x\\", "x\ny", "x\\ny"]
    query = database.query(fit({"a\\b": levels}, levels, folds=0).model())
    database.load({"a\\b": "TEXT"}, [{"a\\b": level} for level in levels])
    ((mode,),) = database.fetch("SELECT @@sql_mode")
    for each in ("", mode):
        database.cursor.execute(f"SET sql_mode = '{each}'")
        assert [row[0] for row in database.fetch(query)] == levels


def test_refusals_name_the_cause():
    with pytest.raises(InputError, match="missing=heaviest"):
        export(case("id3")[0], "sql")
    twins = fit({"a": [0, 0, 1, 1], "A": [0, 1, 0, 1]}, list("xyyx"), folds=0).model()
    with pytest.raises(InputError, match="'a' and 'A' for one"):
        export(twins, "sql")
    assert b'"A"' in export(twins, "sql", dialect="postgres").content
    with pytest.raises(InputError, match="Did you mean 'postgres'"):
        export(twins, "sql", dialect="postgre")
    for table in ("", "a..b", '"open'):
        with pytest.raises(InputError, match="name"):
            export(twins, "sql", dialect="postgres", table=table)
