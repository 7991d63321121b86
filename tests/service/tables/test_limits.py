"""Input past a limit is refused quickly, in little memory, and the server lives."""

import gzip
import io
import json
import time
import zipfile

import polars as pl
import psutil
import pytest
import xlsxwriter

from alphatree_service.tables import Limits
from tests import servers
from tests.service.tables.forms import make_rows, save
from tests.service.tables.support import refusal, store, written, zipped

MIB = 2**20


def endless(start, block, n_blocks=9000):
    """Gzip members follow one another, so a few megabytes stand for many gigabytes."""
    return gzip.compress(start) + gzip.compress(block * (MIB // len(block))) * n_blocks


def far_cell(row, column):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write(row, column, 1)
    return buffer.getvalue()


def swollen_workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(far_cell(1, 1)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(600 * MIB), compresslevel=1)
    return buffer.getvalue()


def repeated(value, n_rows, dtype=None):
    return pl.select(x=pl.repeat(value, n_rows, dtype=dtype))


BOMBS = {
    "gzip of endless rows": lambda: endless(b"x,y\n", b"1,a\n"),
    "gzip of one endless line": lambda: endless(b"x", b"0"),
    "gzip of endless long rows": lambda: endless(b"x\n", b"a" * 1023 + b"\n"),
    "zip that unpacks": lambda: zipped({"a.csv": bytes(600 * MIB)}),
    "arff of empty sparse rows": lambda: (
        b"@relation r\n" + b"@attribute a real\n" * 9000 + b"@data\n" + b"{}\n" * 50_000
    ),
    "workbook with a cell at the last address": lambda: far_cell(1_048_575, 16_383),
    "workbook that is nearly all empty": lambda: far_cell(1_000_000, 500),
    "workbook that unpacks": swollen_workbook,
    "parquet of many rows": lambda: written(repeated(True, 60_000_000), "write_parquet"),
    "parquet of one long level": lambda: written(repeated("a" * 10_000, 10**6, pl.Categorical), "write_parquet"),
    "arrow of many rows": lambda: written(repeated(True, 60_000_000), "write_ipc_stream", compression="zstd"),
    "arrow file of many rows": lambda: written(repeated(True, 60_000_000), "write_ipc", compression="zstd"),
    "csv of many columns": lambda: b"a," * 5_000_000 + b"\n1\n",
    "json with new keys in each row": lambda: json.dumps([{f"k{i}": 1} for i in range(19_000)]).encode(),
    "nested json": lambda: b"[" * 1_000_000,
    "nested json with NaN": lambda: b'{"rows": [{"x": NaN, "y": ' + b"[" * 1_000_000,
}


@pytest.fixture(scope="module")
def capped_server(tmp_path_factory):
    if not hasattr(psutil, "RLIMIT_DATA"):
        pytest.skip("This system cannot cap another process's memory")
    with servers.Server(tmp_path_factory.mktemp("limits"), max_inflated_bytes=512 * MIB) as server:
        model_id = server.api.grow({"x": [1, 2], "y": ["a", "b"]}, folds=0)["model"]["id"]
        for process in psutil.Process(server.process.pid), *server.children():
            cap = process.memory_info().data + 1024 * MIB
            process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield server, model_id


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused(capped_server, bomb):
    (server, model_id), content = capped_server, BOMBS[bomb]()
    n_datasets, children = servers.ok(server.api.get("/v1/datasets"))["total"], set(server.children())
    for path in "/v1/datasets", f"/v1/models/{model_id}/predict":
        start = time.monotonic()
        detail = servers.refusal(server.api.post(path, content=content), 422 if "nested" in bomb else 413)
        assert time.monotonic() - start < 20
        assert any(word in detail for word in ("more than", "empty", "JSON", "too much memory")), detail
    assert children <= set(server.children()), "A reader died."
    assert servers.ok(server.api.get("/v1/datasets"))["total"] == n_datasets
    assert server.api.predict(model_id, [{"x": 2}])["predictions"] == ["b"]


@pytest.mark.parametrize("form", ["clean", "xlsx", "parquet", "arrow stream", "json rows", "json columns"])
@pytest.mark.parametrize(("limit", "size"), [("rows", 40), ("columns", 7), ("cells", 280)])
def test_each_limit_holds_exactly(form, limit, size):
    content = save(form, make_rows(40))
    assert store(content, Limits(**{limit: size})).info.n_rows == 40
    assert f"{size - 1} {limit}" in refusal(store, content, Limits(**{limit: size - 1}), status=413)


def test_the_limits_on_bytes():
    assert "100 bytes" in refusal(store, save("json rows", make_rows(9)), Limits(json_bytes=100), status=413)
    assert "100 bytes" in refusal(store, save("gzip", make_rows(9)), Limits(inflated_bytes=100), status=413)
