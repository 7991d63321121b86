"""Random tables, saved in random ways, come back as they were."""

import csv
import gzip
import io
import json
from datetime import datetime
from unittest import mock

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from alphatree_service.tables import TableError
from alphatree_service.tables.read import delimited
from tests.service.tables.support import rows, workbook, written

# Text starts with a letter that no number, date, boolean or missing value starts with.
TEXT = st.text("ab ,;|\t\"'\né中=1", max_size=8).map(lambda text: ("x" + text).strip())
CELLS = [
    TEXT,
    st.booleans(),
    st.integers(-(10**14), 10**14),
    st.floats(-1e15, 1e15).map(lambda value: float(f"{value:.15g}")),
    st.integers(0, 999).map("0{}".format),
    st.datetimes(datetime(1901, 1, 1), datetime(2200, 1, 1)).map(lambda moment: moment.replace(microsecond=0)),
]
SETTINGS = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 8))
    # The first column is full, as an empty row is skipped.
    columns = {"key": [f"k{i}" for i in range(n_rows)]}
    for j, cells in enumerate(draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5))):
        columns[f"name {j}"] = draw(st.lists(st.none() | cells, min_size=n_rows, max_size=n_rows))
    return columns


def show(cell):
    return cell.isoformat().removesuffix("T00:00:00") if isinstance(cell, datetime) else cell


def lines(columns):
    return [list(columns), *zip(*columns.values(), strict=True)]


def objects(columns):
    return [dict(zip(columns, map(show, line), strict=True)) for line in lines(columns)[1:]]


@SETTINGS
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Report\n\n"]),
    st.sampled_from([bytes, gzip.compress]),
    st.sampled_from([0, 10**6]),
)
def test_text_files(columns, delimiter, end, quoting, encoding, title, pack, small_file):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(lines(columns))
    with mock.patch.object(delimited, "SMALL_FILE", small_file):
        found = rows(pack((title + text.getvalue()).encode(encoding)), decimal="." if delimiter == ";" else None)
    assert found == objects(columns)


@settings(SETTINGS, max_examples=40)
@given(tables())
def test_typed_files(columns):
    frame = pl.DataFrame(columns)
    for content in (
        json.dumps(objects(columns)),
        written(frame, "write_parquet"),
        written(frame, "write_ipc_stream"),
        workbook(Sheet=lines(columns)),
    ):
        assert rows(content) == objects(columns)


@settings(SETTINGS, max_examples=400)
@given(st.lists(st.sampled_from([*',,,\n\n"1a ', "\r\n", '""', "0.5", "\n1,a,2\n"]), max_size=25))
def test_both_parsers_agree_on_any_text(pieces):
    def outcome(small_file):
        with mock.patch.object(delimited, "SMALL_FILE", small_file):
            try:
                return rows("x,y,z\n0.5,b,c\n" + "".join(pieces), delimiter=",", header_row=1)
            except TableError as error:
                return error.detail

    assert outcome(0) == outcome(10**6)
