"""The SQL export, run in real databases."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pytest

from alphatree_engine import InputError, fit
from alphatree_engine.export import export, from_json
from tests.engine.export.cases import MODELS, case, served

TYPES = {"number": "DOUBLE PRECISION", "text": "TEXT", "boolean": "BOOLEAN", "date": "TIMESTAMP"}
FAILURES = (sqlite3.Error, duckdb.Error, psycopg.Error)


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, types, rows, table="data"):
        columns = ", ".join('"' + name.replace('"', '""') + f'" {kind}' for name, kind in types.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        cells = [[row[name] for name in types] for row in rows]
        if self.dialect == "duckdb":
            texts = [[None if cell is None else str(cell) for cell in row] for row in cells]
            self.connection.register("given", pd.DataFrame(texts, dtype=object))
            self.connection.execute(f"INSERT INTO {table} SELECT * FROM given")
        else:
            marks = ", ".join(["%s" if self.dialect == "postgres" else "?"] * len(types))
            self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", cells)

    def run(self, model, **options):
        return self.connection.execute(export(model, "sql", dialect=self.dialect, **options).content.decode())


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    if request.param == "postgres":
        connection = psycopg.connect(request.getfixturevalue("postgres").new_database(), autocommit=True)
    else:
        connection = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
    if request.param != "sqlite":
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
    with closing(connection):
        yield Database(request.param, connection)


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_those_of_the_service(database, name):
    model, rows = case(name)
    database.load({feature.name: TYPES[feature.type] for feature in model.features}, rows)
    unspread = from_json(export(model, "json", missing="heaviest").content)
    assert database.run(model, missing="heaviest").fetchall() == served(unspread, rows)


def test_a_table_imported_as_text_is_read_by_the_training_types(database):
    model, rows = case("classes")
    gap = {feature.name: "" if feature.type == "text" else "NA" for feature in model.features}
    texts = [{name: gap[name] if cell is None else str(cell) for name, cell in row.items()} for row in rows[:100]]
    database.load(dict.fromkeys(gap, "TEXT"), texts)
    assert database.run(model).fetchall() == served(model, rows[:100])


def test_nan_is_missing_and_a_short_float_is_the_number_it_shows(database):
    model = fit({"x": [0.1, 0.1, 0.2]}, ["a", "a", "b"], thresholds="observed", folds=0).model()
    database.load({"x": "REAL"}, [{"x": 0.1}, {"x": 0.2}, {"x": float("nan")}])
    assert [row[0] for row in database.run(model).fetchall()] == ["a", "b", "a"]


@pytest.mark.parametrize("kind", ["TEXT", "TIMESTAMPTZ"])
def test_times_are_compared_in_utc(database, kind):
    model = fit({"t": pd.to_datetime(["2024-01-01T11:00", "2024-01-01T13:00"])}, ["am", "pm"], folds=0).model()
    times = ["2024-01-01T14:00:00+02:00", "2024-01-01T07:00:00.000001-05:00", "2024-01-01T12:00:00Z"]
    database.load({"t": kind}, [{"t": time} for time in times])
    assert [row[0] for row in database.run(model).fetchall()] == ["am", "pm", "am"]


@pytest.mark.parametrize("cells", [[1.0, 2.0], [False, True], pd.to_datetime(["2020-01-01", "2021-01-01"])])
def test_a_cell_that_cannot_be_read_or_a_lacking_column_stops_the_query(database, cells):
    model = fit({"x": cells}, ["a", "b"], folds=0).model()
    for name, cell in (("x", "1,5"), ("x", "03/04/2020"), ("other", str(cells[0]))):
        database.load({name: "TEXT"}, [{name: cell}])
        with pytest.raises(FAILURES):
            database.run(model).fetchall()


def test_the_table_is_a_name_and_kept_columns_come_first(database):
    model = fit({"x": [1, 2]}, ["a", "b"], folds=0).model()
    database.load({"x": "INTEGER", "key": "TEXT"}, [{"x": 2, "key": "k"}], '"a.b; --"')
    schema = "public" if database.dialect == "postgres" else "main"
    found = database.run(model, table=f'{schema}."a.b; --"', keep=["key"])
    assert [each[0] for each in found.description] == ["key", "prediction", "leaf", "probability_a", "probability_b"]
    assert found.fetchall() == [("k", "b", 2, 0, 1)]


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
