"""Columns that pass through a prediction."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

from tests.servers import ok, refusal
from tests.service.samples import STAIRS

ARROW = "application/vnd.apache.arrow.stream"


@pytest.fixture(scope="module")
def send(sqlite_server):
    path = f"/v1/trees/{sqlite_server.api.grow(STAIRS, folds=0)['id']}/predict"

    def send(content, *keep, accept="application/json"):
        return sqlite_server.api.post(path, content=content, params={"keep": keep}, headers={"Accept": accept})

    return send


def columns_of(response):
    assert response.is_success, response.text
    if response.headers["content-type"] == ARROW:
        return pl.read_ipc_stream(response.content).to_dict(as_series=False)
    return {name: cells for name, *cells in zip(*csv.reader(io.StringIO(response.text)), strict=True)}


@pytest.mark.parametrize("repeats", [1, 5000])
def test_text_comes_back_as_it_was_spelled_in_every_format(send, repeats):
    content = b"ref,x,rate\n" + b'007,1.50,0.10\n,,\nNA,6.0,-1e-05\n"a,b",2.25,\n' * repeats
    kept = {
        "rate": ["0.10", None, "-1e-05", None],
        "ref": ["007", None, "NA", "a,b"],
        "x": ["1.50", None, "6.0", "2.25"],
    }
    kept = {name: cells * repeats for name, cells in kept.items()}
    answer = ok(send(content, *kept, "ref"))
    assert answer.pop("kept") == kept
    assert answer == ok(send(content))
    table = columns_of(send(content, *kept, accept=ARROW))
    assert list(table.items()) == [*kept.items(), ("prediction", answer["predictions"])]
    table = columns_of(send(content, *kept, accept="text/csv"))
    assert list(table.items())[:3] == [(name, [cell or "" for cell in cells]) for name, cells in kept.items()]


def test_json_keeps_each_cells_type(send):
    cells = [1, True, 1.5, "01", None, 2**70 + 1, ""]
    content = json.dumps({"columns": {"x": [1] * 7, "id": cells}})
    assert repr(json.loads(send(content, "id").content)["kept"]["id"]) == repr(cells)
    texts = ["1", "true", "1.5", "01", None, str(2**70 + 1), ""]
    assert columns_of(send(content, "id", accept=ARROW))["id"] == texts
    assert columns_of(send(content, "id", accept="text/csv"))["id"] == [text or "" for text in texts]
    assert ok(send(b"[]", "id"))["kept"] == {"id": []}


def test_parquet_keeps_its_types(send):
    frame = pl.DataFrame(
        {
            "id": [2**62 + 1, None],
            "day": [date(2024, 6, 1), None],
            "at": [datetime(2024, 6, 1, 9, 30), None],
            "amount": [Decimal("1.50"), None],
            "narrow": pl.Series([0.1, float("inf")], dtype=pl.Float32),
            "x": [1, 2],
        }
    )
    frame.write_parquet(file := io.BytesIO())
    assert pl.read_ipc_stream(send(file.getvalue(), *frame.columns, accept=ARROW).content)[:, :-1].equals(frame)
    firsts = [cells[0] for cells in ok(send(file.getvalue(), *frame.columns))["kept"].values()]
    assert firsts == [2**62 + 1, "2024-06-01", "2024-06-01T09:30:00", "1.50", 0.1, 1]


def test_a_workbook_and_a_dataset(send, sqlite_server):
    frame = pl.DataFrame({"id": [1001, 1002], "day": [date(2024, 6, 1), None], "code": ["007", "b"], "x": [1, 2]})
    frame.write_excel(file := io.BytesIO())
    stored = json.dumps({"dataset_id": sqlite_server.api.upload(file.getvalue())["id"]})
    for content in file.getvalue(), stored:
        kept = ok(send(content, "id", "day", "code"))["kept"]
        assert repr(kept) == repr({"id": [1001, 1002], "day": ["2024-06-01", None], "code": ["007", "b"]})


def test_a_spreadsheet_runs_no_kept_cell(send):
    content = json.dumps({"columns": {"x": [1, 2, 3], "=id": ["=1+1", "@a;=b", "-1,5"]}})
    assert columns_of(send(content, "=id", accept="text/csv"))["'=id"] == ["'=1+1", "'@a;'=b", "-1,5"]


def test_what_cannot_be_kept(send):
    assert "Did you mean 'ref'" in refusal(send(b"ref,x\n1,1\n", "reff"))
    assert "lists" in refusal(send(b'[{"ref": [1], "x": 1}]', "ref"))
    for accept in ARROW, "text/csv":
        assert "Rename" in refusal(send(b"prediction,x\n1,1\n", "prediction", accept=accept))
