"""Every export reads a cell as /predict does, or stops. Each table below is uploaded, and gives each row a leaf."""

import functools
import warnings
from contextlib import suppress
from typing import NamedTuple

import pytest

from alphatree_engine.columns.cells import MISSING_MARKS, TRUTHS
from alphatree_engine.export import from_json
from tests.engine.export.runners import FAILURES, Onnx, python_module
from tests.servers import ok

STOPS = "stops"
MARKS = [each for mark in sorted(MISSING_MARKS) for each in (mark, f" {mark.upper()}")]


class Table(NamedTuple):
    cells: str
    """The training column, parted by |."""
    followed: list
    """Text that every export must read."""
    doubtful: list
    """Text at which an export may stop."""
    typed: list
    """Values of the column's own type."""
    upload: dict
    categorical: bool = False


TABLES = {
    "numbers": Table(
        "-2000|-999|-998|0.5|1.25|7|1500|k.A.",
        [*MARKS, "-999", " -999.0\t", "-999.00", "-9.99e2", "k.A.", "1.234", "007", ".5", "+7.", "\ufeff7"],
        [
            "K.A.",
            "1,5",
            "１２",
            "－９９９",
            "$7",
            "50%",
            "(5)",
            "1 234",
            "1_000",
            "0x10",
            "1e",
            "7 kg",
            "true",
        ],
        [-999, -999.0, -998.5, 1.234, None],
        {"missing": "-999,k.A."},
    ),
    "decimal comma": Table(
        "-1.500,5|-999|0,5|1,25|1,5|12,5|1.234,5|99.000,5",
        ["1,5", ",5", "1.234,5", "-1.500,25", "1.234.567,5", "-999", "-999,0", "1.5", "1234", "1,5e3", "."],
        [
            "0.125",
            "1,234.5",
            "12.34,5",
            "1.234.567",
            "5,",
            ",",
            "1,2,3",
            "１，５",
            "2,5 €",
        ],
        [1.234, 1234.0, -999.0],
        {"missing": "-999"},
    ),
    "numbers as levels": Table(
        "1|2|2.5|7|-999",
        ["1", "2.0", "2.50", "007", "3", "-999", "-999.0", "NA"],
        ["２", "2,5"],
        [1, 2.5, 3, -999],
        {"missing": "-999"},
        categorical=True,
    ),
    "day first": Table(
        "01/01/1800|02/01/2024|13/01/2024|01/02/2024|05/03/2024|-999|1900-01-01",
        [
            *MARKS,
            "01/02/2024",
            "1/2/2024",
            "2/1/2024 10:00",
            "13-01-2024",
            "1.2.2024",
            "2024-01-02",
            "-999",
            "1/1/1900",
        ],
        ["01/13/2024", "1/2/24", "30/02/2024", "2024-02-30", "0000-01-01", "2024-01-02T24:00", "2024-01-02T", "now"],
        ["1900-01-01", "2024-01-02 10:00:00", "2024-02-01"],
        {"missing": "-999,1900-01-01"},
    ),
    "month first": Table(
        "1/2/2024|1/13/2024|2/1/2024|3/5/2024|",
        ["01/02/2024", "2/1/2024", "1/13/2024", "01.02.2024", "2024-02-01T00:00:00Z"],
        ["13/1/2024", "01.13.2024", "1/2/2024 1:00 pm", "20240102", "Jan 2, 2024", "2024-01-02 10:00 EST"],
        ["2024-01-02", "2024-02-01"],
        {},
    ),
    "booleans": Table(
        "true|false|-999",
        [*MARKS, *TRUTHS, "TRUE ", "Wahr", "1", "0.0", "-999"],
        ["2", "on", "ＴＲＵＥ", "1,0"],
        [True, False, None],
        {"missing": "-999"},
    ),
    "yes and no": Table("Yes|No|", ["Yes", "NO", "y", "true", "FALSE", "1", "0", "Ｙｅｓ", "P"], [], [], {}),
    "yes, no and none": Table("Yes|No|None|", ["Yes", "true", "FALSE", "n", "1", "0.0", "none", ""], [], [], {}),
    "levels": Table(
        "Tokyo 23|ＮＹＣ|ｶﾞｽ|Straße|Москва|İzmir|Việt|한국|red|RED|None|m²|7|x\\y|-999|unknown",
        [
            *(
                "Ｔｏｋｙｏ　２３",
                " tokyo \t 23",
                "nyc",
                "ｎｙC",
                "ガス",
                "ｶﾞｽ",
                "STRASSE",
                "straße",
                "моСКва",
                "İZMIR",
                "izmir",
            ),
            *(
                "Vie\u0323\u0302t",
                "\u1112\u1161\u11ab\u1100\u116e\u11a8",
                " red\xa0",
                "RED\n",
                "Red",
                "none",
                "M2",
                "M²",
            ),
            *(
                "7.0",
                "７",
                "7.00",
                "red.0",
                "m2.0",
                "X\\Y",
                "-999",
                " -999.0",
                "unknown ",
                "Unknown",
                "NA",
                "",
                "\u3000",
            ),
            *("Gießen", "Überlingen", "Омск", "Ｏｓａｋａ", "北京（朝阳）"),
        ],
        ["𝐍𝐘𝐂", "ⓝyc", "Viê\u0323t", "r\u200bed", "N\u200bYC", "\u2003red", "Tokyo\u200923", "un\ufeffknown", "⑦"],
        [],
        {"missing": "-999,unknown"},
    ),
}
each_table = pytest.mark.parametrize("name", TABLES)


class Served:
    """A table's model, in the service and as its JSON export gives it."""

    def __init__(self, api, table):
        lines = ["x;y", *(f"{cell};{y}" for y, cell in enumerate(table.cells.split("|")))]
        dataset = api.upload("\n".join(lines).encode(), **table.upload)
        named = {"categorical" if table.categorical else "features": ["x"]}
        self.api, self.grown = api, api.grow(dataset["id"], task="regression", folds=0, **named)["model"]["id"]
        self.content = api.get(f"/v1/models/{self.grown}/export?format=json").content
        # So that an unseen level and a missing one get different answers.
        stopping = self.content.replace(b'"unseen_levels": "missing"', b'"unseen_levels": "stop"')
        self.model, self.cells = from_json(stopping), [*table.followed, *table.doubtful, *table.typed]
        self.answers = self.answers_of(ok(api.post("/v1/models", content=stopping))["id"])

    def answers_of(self, model_id):
        path = f"/v1/models/{model_id}/predict"
        said = {repr(cell): self.api.post(path, json={"rows": [{"x": cell}]}) for cell in self.cells}
        return {cell: STOPS if each.status_code == 422 else ok(each)["predictions"][0] for cell, each in said.items()}

    def assert_followed(self, run, cells):
        assert dict(zip(map(repr, cells), run(cells), strict=True)) == {repr(c): self.answers[repr(c)] for c in cells}

    def assert_followed_or_stopped(self, run, cells):
        for cell in cells:
            with suppress(*FAILURES):
                self.assert_followed(run, [cell])


@pytest.fixture(scope="module")
def served(sqlite_server):
    return functools.cache(lambda name: Served(sqlite_server.api, TABLES[name]))


@each_table
def test_the_imported_json_reads_every_cell(served, name):
    model = served(name)
    imported = ok(model.api.post("/v1/models", content=model.content))["id"]
    assert model.answers_of(imported) == model.answers_of(model.grown)


@each_table
def test_python_reads_every_cell_in_the_export_and_in_the_engine(served, name):
    model = served(name)

    def answer(predict, cell):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            return predict({"x": cell})
        return STOPS

    for predict in (python_module(model.model)["predict"], lambda row: model.model.predict([row]).item()):
        assert {repr(cell): answer(predict, cell) for cell in model.cells} == model.answers


@each_table
def test_sql_follows_or_stops(served, name, database):
    table, model = TABLES[name], served(name)
    query = database.query(model.model)

    def run(cells, kind="TEXT"):
        database.load({"x": kind}, [{"x": cell} for cell in cells])
        return [row[0] for row in database.fetch(query)]

    model.assert_followed(run, table.followed)
    model.assert_followed_or_stopped(run, table.doubtful)
    if table.typed:
        model.assert_followed(functools.partial(run, kind=database.types[model.model.features[0].type]), table.typed)


@each_table
def test_onnx_follows_or_stops(served, name):
    table, model = TABLES[name], served(name)
    session = Onnx(model.model)

    def run(cells):
        return [row[0] for row in session.run([{"x": cell} for cell in cells])]

    model.assert_followed(run, table.typed or table.followed)
    model.assert_followed_or_stopped(run, [] if table.typed else table.doubtful)


@each_table
def test_pmml_follows_or_stops(served, name, pmml):
    """What an evaluator makes of a cell that /predict refuses is its own affair."""
    table, model = TABLES[name], served(name)
    evaluator = pmml(model.model)
    answers = {
        repr(cell): evaluator.run([{"x": cell}])[0] for cell in model.cells if model.answers[repr(cell)] != STOPS
    }
    followed = {cell: answer[0] for cell, answer in answers.items() if answer}
    assert followed == {cell: model.answers[cell] for cell in followed}
    assert followed.keys() >= set(map(repr, table.typed or ["STRASSE", "Омск", "unknown ", ""] * (name == "levels")))


def test_three_decimals_are_read_as_in_the_training_file_or_not_at_all(served, database):
    """/predict reads the text 1.234 as a fraction in JSON, and as thousands in a file like the training one."""
    model = served("decimal comma")
    in_file = ok(model.api.post(f"/v1/models/{model.grown}/predict", content=b"x;note\n1,234;a\n"))["predictions"]
    in_python = python_module(model.model)["predict"]
    database.load({"x": "TEXT"}, [{"x": "1,234"}])
    assert [database.run(model.model)[0][0]] == [in_python({"x": "1,234"})] == in_file
    for cell in ("1.234", "-1.234", "1.234e1"):
        database.load({"x": "TEXT"}, [{"x": cell}])
        with pytest.raises(FAILURES, match=f"cannot read x: {cell}"):
            database.run(model.model)
        with pytest.raises(ValueError, match="no doubt"):
            in_python({"x": cell})


def test_a_label_equals_its_column_and_a_boolean_column_is_yes_or_no(sqlite_server, database):
    api = sqlite_server.api
    model_id = api.grow(b"member,churn\n" + b"Y,No\nN,Yes\n" * 5, "churn", folds=0)["model"]["id"]
    options = {"format": "sql", "dialect": database.dialect, "keep": "churn"}
    query = api.get(f"/v1/models/{model_id}/export", params=options).text
    for kind in ("BOOLEAN", "BIT(1)")[: 1 + (database.dialect == "mysql")]:
        database.load(
            {"member": kind, "churn": "TEXT"}, [{"member": True, "churn": "No"}, {"member": False, "churn": "Yes"}]
        )
        assert database.fetch(f"SELECT COUNT(*) FROM ({query}) AS scored WHERE churn = prediction") == [(2,)]
