"""Rows for a trained model are read with its types, and answers are written back."""

import csv
import io
import itertools
import json
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from alphatree_engine import InputError
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.data import DAY, UNSEEN, Column, Spelling
from alphatree_service.tables import (
    Limits,
    ReadOptions,
    TableError,
    needs_isolation,
    read_labelled,
    write_arrow,
    write_csv,
)
from tests.service.tables.support import bind, binder, refusal, store, workbook, written

NAN = np.nan
SIZE, DAYS = Column("size"), Column("day", "date")
COLOUR = Column("colour", "text", ("7", "Grün", "NA", "RED", "red"))
MODEL = Binder([SIZE, COLOUR, Column("spare")]).only([0, 1])


def test_columns_bind_by_name_and_the_others_are_not_read():
    rows = [{" COLOUR ": "red", "spare": "junk", "size": "1.5", "extra": {"a": []}}, {" COLOUR ": None, "size": None}]
    assert_array_equal(bind(MODEL, json.dumps(rows)).values[:, :2], [[1.5, 4], [NAN, NAN]])


def test_levels_match_loosely_only_where_one_does():
    found = bind(MODEL, "size,colour\nNA,7\n1,7.0\n1, GRU\u0308N \n1,NA\n1,Red\n1,violet\n1,\n")
    assert_array_equal(found.values[:, 1], [0, 0, 1, 2, UNSEEN, UNSEEN, NAN])
    assert found.warnings == ["Training never saw 'Red', 'violet' in 'colour'."]


@pytest.mark.parametrize(
    "content",
    [
        "size,colour\n007,7\n",
        '[{"size": 7, "colour": 7}]',
        workbook(Sheet=[["size", "colour"], [7, 7]]),
        written(pl.DataFrame({"size": [7], "colour": [7.0]}), "write_ipc_stream"),
        store("size,colour\n7,7\n"),
    ],
    ids=["csv", "json", "xlsx", "arrow", "stored"],
)
def test_the_training_types_decide(content):
    assert_array_equal(bind(MODEL, content).values[:, :2], [[7, 0]])


def test_a_large_file_keeps_text_that_looks_like_fractions():
    model = Binder([Column("version", "text", ("1.1", "1.10"))])
    assert_array_equal(bind(model, "Version,z\n" + "1.10,1\n1.1,1\n" * 9000).values[:, 0], [1, 0] * 9000)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('[{"size": 1, "color": "red"}]', "Should 'color' be 'colour'"),
        ('[{"size": 1, "colour": "red"}, {"size": 1}]', "Row 2 lacks 'colour'"),
        ('[{"size": "large", "colour": "red"}]', "'large'"),
        ('[{"size": [1], "colour": "red"}]', "'size'"),
        ("Size,SIZE,colour\n1,2,red\n", "'size'"),
        ("size,colour\n1,red\n12 kg,red\n", "line 3"),
        ('size,colour\n"1,234",red\n', "decimal"),
    ],
)
def test_bad_rows_are_refused(content, named):
    assert named in refusal(bind, MODEL, content)


def test_training_settles_what_one_row_cannot():
    european = binder("day;size;y\n28/01/1970;1.234,5;a\n")
    american = binder('day,size,y\n01/28/1970,"1,234.5",a\n')
    row = 'day,size\n01/02/1970,"1,234"\n'
    assert_array_equal(bind(european, row.replace(",", ";", 2)).values, [[31 * DAY, 1.234]])
    assert_array_equal(bind(american, row).values, [[DAY, 1234]])
    assert "date_order" in refusal(bind, binder("day,y\n1970-01-28,a\n"), row)
    # What a file shows of itself comes first, and training says nothing about another kind of file.
    assert_array_equal(bind(european, "day;size\n01/13/1970;1.5\n").values, [[12 * DAY, 1.5]])
    assert "decimal" in refusal(bind, european, "day,size\n1970-01-01,1.234\n")
    assert_array_equal(bind(european, '[{"day": "19700102", "size": "1.234"}]').values, [[DAY, 1.234]])
    assert "decimal" in refusal(bind, american, "day;size\n1970-01-01;1,234\n")


def test_a_column_that_is_not_tested_settles_a_doubt():
    lines = [["size", "day", "price", "until"], ["1.200", "01/02/1970", "0,5", "01/31/1970"]]
    for content in workbook(Sheet=lines), "\n".join(map("\t".join, lines)):
        assert_array_equal(bind(Binder([SIZE, DAYS]), content).values, [[1200, DAY]])


def test_one_column_keeps_its_gaps_and_commas():
    assert_array_equal(bind(Binder([SIZE]), 'size\n1,5\n\n2\n""\n\n').values[:, 0], [1.5, NAN, 2, NAN])


def test_a_model_that_tests_nothing_still_counts_rows():
    for content in '{"rows": [{}, {}]}', "a\n1\n2\n", store("a\n1\n2\n"):
        assert bind(Binder([SIZE]).only([]), content).values.shape == (2, 1)


def test_labelled_rows():
    content = b"size,colour,W,y\n1,red,2,Yes\n2,red,1,\n3,red,0,no\n4,red,1,0\n"
    data = read_labelled(MODEL, content, ReadOptions(), Limits(), Column("y", "boolean", (True,)), "w")
    assert (data.values[:, 0].tolist(), data.y.tolist(), data.weights.tolist()) == ([1, 4], [0, 1], [2, 1])
    assert len(data.target.levels) == 2
    assert "2 row" in data.warnings[-1]
    assert "'z'" in refusal(read_labelled, MODEL, content, ReadOptions(), Limits(), Column("z"))


@pytest.mark.parametrize("missing", [(), ("7", "red", "2024-02-29")])
def test_lists_read_as_columns_in_bulk_do(missing):
    features = [SIZE, COLOUR, DAYS, Column("on", "boolean", (False, True)), Column("doors", "number", (1, 2.5))]
    model = pickle.loads(pickle.dumps(Binder(features, Spelling(missing=missing))))
    plain = {"size": 1.5, "colour": "RED", "day": "2024-03-01", "on": True, "doors": 2.5}
    odd = [None, True, 0, 1, 1.0, 7, 2**62, "7", "7.0", "", "red ", "NA", "1_0", "1.234", "1,234", "5%", "1 2", "-"]
    odd += ["2023-02-29", "2024-02-29 00:00", "2024-W01-1", "20240101", "inf", [1]]

    def outcome(content):
        try:
            return repr(bind(model, content))
        except InputError as error:
            return str(error)

    for name, cell in itertools.product(plain, odd):
        row = plain | {name: cell}
        assert outcome(json.dumps([row])) == outcome(written(pl.DataFrame([row]), "write_parquet")), row


def test_a_stream_of_numbers_is_read_in_place_and_survives_damage():
    frame = pl.DataFrame({"size": [1.5, None, 3.0], "n": pl.Series([-1, 2, None], dtype=pl.Int16)})
    content = written(pl.concat([frame, frame], rechunk=False), "write_ipc_stream")
    model = Binder([SIZE, Column("n")])
    assert not needs_isolation(content)
    assert needs_isolation(written(frame, "write_ipc_stream", compression="lz4"))
    assert_array_equal(bind(model, content).values, [[1.5, -1], [NAN, 2], [3, NAN]] * 2)
    n_refused = 0
    for at in range(4, len(content)):
        damaged = content[:at] + b"\xf7" + content[at + 1 :]
        if not needs_isolation(damaged):
            try:
                assert bind(model, damaged).values.shape[1] == 2
            except (TableError, InputError):
                n_refused += 1
    assert n_refused


def test_results_in_csv_cannot_become_formulas():
    labels = ("-1", "-2+3", "=1+1", "@x", "a;=b", "plain, text")
    content = write_csv(Column("y", "text", labels), np.arange(6), np.eye(6), {"rule": ["=x > 1"] * 6}, {})
    header, *lines = csv.reader(io.StringIO(content.decode()))
    assert [line[0] for line in lines] == ["-1", "'-2+3", "'=1+1", "'@x", "a;'=b", "plain, text"]
    assert (header[3], lines[2][3], lines[0][-1]) == ("probability_=1+1", "1.0", "'=x > 1")


def test_results_in_arrow_keep_their_type():
    frame = pl.read_ipc_stream(write_arrow(Column("y", "number", (0, 1)), np.array([1, 0]), np.eye(2)[::-1], {}, {}))
    assert frame.to_dict(as_series=False) == {"prediction": [1, 0], "probability_0": [0, 1], "probability_1": [1, 0]}
    assert frame["prediction"].dtype == pl.Int64
    assert pl.read_ipc_stream(write_arrow(Column("y"), np.array([-0.5]), None, {}, {})).rows() == [(-0.5,)]


@pytest.mark.parametrize("content", ["[]", '{"rows": []}', '{"columns": {"size": [], "colour": []}}', "size,colour\n"])
def test_no_rows_are_no_error(content):
    assert bind(MODEL, content).values.shape == (0, 3)
    assert "empty" in refusal(read_labelled, MODEL, content.encode(), ReadOptions(), Limits(), Column("y"))


def test_yes_and_no_answer_to_booleans():
    two, three = (Binder([Column("x", "text", levels)]) for levels in (("N", "Y"), ("No", "None", "Yes")))
    assert bind(two, "x\ntrue\nno\n1\n0.0\nP\n").values[:, 0].tolist() == [1, 0, 1, 0, UNSEEN]
    assert bind(three, '[{"x": true}, {"x": false}, {"x": "none"}]').values[:, 0].tolist() == [2, 0, 1]
