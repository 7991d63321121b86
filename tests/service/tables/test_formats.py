"""The files of this field, as their programs write them."""

import io
import sys
import uuid
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_array_equal
from pyarrow import feather

from alphatree_service.tables import Limits, needs_isolation
from tests.service.tables.support import bind, binder, refusal, rows, store, train, workbook, written, zipped

ARFF = """% A remark
@RELATION 'some trips'

@attribute\t'home town' {Oslo, 'Rome, IT', 'O\\'Fallon'}
@ATTRIBUTE stars{1,2,3}
@attribute n INTEGER [0,9]
@attribute seen date "dd.MM.yy 'at' HH:mm"
@attribute left date
@attribute y string % the class
@data
'Rome, IT',2,1.5,'01.02.24 at 13:05',2024-03-01T00:00:00,007
% Another
?,?,?,?,?,'b c'
{0 'O\\'Fallon', 3 ?, 4 ?, 5 x}
"""


def values(content, **options):
    return [list(row.values()) for row in rows(content, **options)]


@pytest.mark.parametrize("save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_arff_keeps_its_declared_types(save):
    assert list(rows(save(ARFF))[0]) == ["home town", "stars", "n", "seen", "left", "y"]
    assert values(save(ARFF)) == [
        ["Rome, IT", "2", 1.5, "2024-02-01T13:05:00", "2024-03-01", "007"],
        [None, None, None, None, None, "b c"],
        ["O'Fallon", "1", 0, None, None, "x"],
    ]
    assert needs_isolation(save(ARFF))
    assert_array_equal(bind(binder(ARFF), save(ARFF)).values, train(ARFF).values)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("'Rome, IT',2", "Paris,2", "Line 11 of the ARFF file has a level"),
        ("?,?,?,?,?", "?,?", "Line 13"),
        ("1.5", "many", "number"),
        ("01.02.24", "2024", "'seen'"),
        ("y string", "y relational", "relational"),
    ],
)
def test_a_fault_in_arff_is_named(old, new, named):
    assert named in refusal(rows, ARFF.replace(old, new))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("'a b',y\n'Rome, IT','it\\'s \"x\"'\n?,ok\n", [["Rome, IT", 'it\'s "x"'], [None, "ok"]]),
        ("x,y\nO'Brien,'80s\nd'Arc,dogs'\n", [["O'Brien", "'80s"], ["d'Arc", "dogs'"]]),
        ("x,y\n'80s,rockin'\na,b\n", [["'80s", "rockin'"], ["a", "b"]]),
        ("x,y\n\"a,'b',c\",1\n", [["a,'b',c", 1]]),
        ("41,F,1.3,negative.|3733\n23,M,?,ill.|1442\n", [[41, "F", 1.3, "negative"], [23, "M", None, "ill"]]),
        ("9,2,3,a|b\n4,5,6,c|d\n", [[9, 2, 3, "a|b"], [4, 5, 6, "c|d"]]),
        ("1,5;2,5;3,5\n4,5;5,5;6,5\n", [[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]),
        ('18.0   8   ?\t"red car"\n15.0   4  350.\t"van"\n', [[18, 8, None, "red car"], [15, 4, 350, "van"]]),
        ("a b\tname\n1 2\tfiat 124 128\n3 4\tvan\n", [[1, 2, "fiat 124 128"], [3, 4, "van"]]),
        ("1 234\t5\n12 345\t6\n", [[1234, 5], [12345, 6]]),
        ("phone\tn\n555 1234\t1\n555 9876\t2\n", [["555 1234", 1], ["555 9876", 2]]),
        ("1.5\t2\t\t3\n4.5\t5\t6\n7.5\t8\t9\n", [[1.5, 2, 3], [4.5, 5, 6], [7.5, 8, 9]]),
        ("legs\tm\ty\nd\tc\tp q\n\t\tclass\n4\t1.5\tp\n?\t?\tq\n", [["4", 1.5, "p"], [None, None, "q"]]),
        ("x,y\nc,d\nc,c\nd,d\n", [["c", "d"], ["c", "c"], ["d", "d"]]),
        ("m,h,kind\nkg,cm,-\n1,2,a\n", [[1, 2, "a"]]),
        ("kind,m\na,heavy\nb,2\nc,3\n", [["a", "heavy"], ["b", "2"], ["c", "3"]]),
        ("n,y\n1,a\n2,b\nAll were weighed twice,\n", [[1, "a"], [2, "b"]]),
        ("town,y\nOslo,a\nRome,b\nNew York,\n", [["Oslo", "a"], ["Rome", "b"], ["New York", None]]),
        ("n,y\n1,a\n2,b\nProvisional,\n", [[1, "a"], [2, "b"]]),
        ("y,n\na,1\nb,2\n,All in EUR\n", [["a", 1], ["b", 2]]),
        ("m,y\n\nkg,\n1,a\n", [[1, "a"]]),
        ("m\ty\nc\td\n\n1.5\t2\n", [[1.5, "2"]]),
        ("@relation r\n@attribute a real\n@attribute b {x\n y} % {z}\n@data\n1\tx % one\n2 y,\n", [[1, "x"], [2, "y"]]),
        ("x\n1\n2\nNote: made up\n", [[1], [2]]),
    ],
)
def test_text_files(content, expected):
    assert values(content) == expected


def test_an_arff_date_format_with_escaped_quotes():
    content = "@relation r\n@attribute t date 'yyyy-MM-dd\\'T\\'HH:mm:ss'\n@data\n2001-04-03T12:30:05\n"
    assert values(content) == [["2001-04-03T12:30:05"]]


def test_a_remark_may_follow_a_sparse_row():
    content = "@relation r\n@attribute x numeric\n@attribute s string\n@data\n{0 2, 1 a} % {sic}\n{1 '} 5%'}\n"
    assert values(content) == [[2, "a"], [0, "} 5%"]]


def test_units_of_force_and_sound_beside_a_word_over_text():
    assert values("load,noise,kind\nkN,dB,label\n1.5,60,a\n2.5,70,b\n") == [[1.5, 60, "a"], [2.5, 70, "b"]]


def test_units_and_remarks_get_no_answer_but_a_warning():
    model = binder("kind,m,y\na,1,p\nb,2,q\n", features=["kind"])
    found = bind(model, "kind,m\n,(kg)\nb,2\na,1\nSource: own survey,\n")
    assert found.values.tolist() == [[1], [0]]
    assert ["(kg)" in found.warnings[0], "Source" in found.warnings[1]] == [True, True]


def test_levels_that_were_stored_with_wekas_quotes_still_match():
    model = binder('{"columns": {"x": ["\'n\'", "\'y\'"], "y": ["a", "b"]}}')
    assert bind(model, "x,z\n'y',1\n'n',2\n").values.tolist() == [[1], [0]]


def test_repeated_names_are_numbered():
    content = "a,a,a_2,a,y\n1,2,3,4,p\n"
    assert list(rows(content)[0]) == ["a", "a_3", "a_2", "a_4", "y"]
    assert "'a'" in store(content).info.notes[0]
    assert bind(binder(content), content).values.tolist() == [[1, 2, 3, 4]]


def test_a_zip_of_several_tables_asks_which():
    content = zipped({"train.csv": "x,y\n1,a\n", "more/test.csv": "x,y\n2,b\n"})
    assert "'train.csv', 'more/test.csv'" in refusal(rows, content)
    assert values(content, sheet="test.csv") == [[2, "b"]]
    assert "compression" in refusal(rows, zipped({"a.csv": "x\n1\n"}, zipfile.ZIP_BZIP2), status=415)


def test_sheet_names_a_file_in_a_zip_or_a_sheet_of_its_one_workbook():
    first, second = workbook(a=[["x", "y"], [1, 2]]), workbook(a=[["x", "y"], [3, 4]], b=[["x", "y"], [5, 6]])
    assert values(zipped({"train.xlsx": first, "test.xlsx": second}), sheet="test.xlsx") == [[3, 4]]
    assert values(zipped({"test.xlsx": second}), sheet="b") == [[5, 6]]
    assert "has no 'test.csv'" in refusal(rows, zipped({"train.csv": "x,y\n1,a\n"}), sheet="test.csv")


def test_a_zip_in_a_zip_is_not_called_damaged():
    assert "holds a zip file" in refusal(rows, zipped({"inner.zip": zipped({"a.csv": "x\n1\n"})}), status=415)


def saved(kind, tmp_path, frame, **options):
    getattr(pyreadstat, f"write_{kind}")(frame, str(path := tmp_path / kind), **options)
    return path.read_bytes()


SURVEY = pd.DataFrame({"sex": [1, 2, None], "mood": [1, 3, 5], "day": [date(2024, 1, 31)] * 3, "y": ["a", "b", ""]})


@pytest.mark.parametrize(
    ("kind", "options"), [("sav", {}), ("sav", {"compress": True}), ("dta", {}), ("dta", {"version": 10})]
)
def test_spss_and_stata_keep_their_labels(kind, options, tmp_path):
    options = options | {"variable_value_labels": {"sex": {1: "male", 2: "female"}, "mood": {1: "low", 5: "high"}}}
    content = saved(kind, tmp_path, SURVEY, **options)
    assert values(content) == [
        ["male", 1, "2024-01-31", "a"],
        ["female", 3, "2024-01-31", "b"],
        [None, 5, "2024-01-31", None],
    ]
    assert bind(binder(content), saved(kind, tmp_path, SURVEY[:1], **options)).values[0, :2].tolist() == [1, 1]
    assert "2 rows" in refusal(store, content, Limits(rows=2), status=413)
    assert "cannot be read" in refusal(rows, content[:200])


def test_statas_floats_are_the_numbers_that_were_typed():
    frame = pd.DataFrame({"x": [0.1, 5.4, None], "c": [1, 2, 1]}, dtype="float32")
    content = written(frame, "to_stata", write_index=False, value_labels={"c": {1: "a", 2: "b"}})
    assert values(content) == [[0.1, "a"], [5.4, "b"], [None, "a"]]


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
def test_half_floats_are_the_numbers_that_were_typed(method):
    frame = pd.DataFrame({"x": [0.1, 5.4, None], "c": [1, 2, 1]}, dtype="float16")
    assert values(written(frame, method)) == [[0.1, 1], [5.4, 2], [None, 1]]


def test_a_stata_file_that_has_lost_its_labels_is_refused():
    content = written(pd.DataFrame({"c": pd.Categorical(["low", "high"])}), "to_stata", version=118)
    assert "cut short" in refusal(rows, content[: content.index(b"<lbl>") + 20])


def test_sas_and_a_server_without_the_extra(tmp_path, monkeypatch):
    assert values(content := saved("xport", tmp_path, SURVEY))[0] == [1, 1, "2024-01-31", "a"]
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "alphatree[stats]" in refusal(rows, content, status=415)


def as_parquet(table, **options):
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def as_arrow(table):
    with pa.ipc.new_stream(buffer := io.BytesIO(), table.schema) as stream:
        stream.write_table(table)
    return buffer.getvalue()


@pytest.mark.parametrize("save", [as_parquet, as_arrow])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array([0, None], pa.timestamp("s", "+05:30")), ["1970-01-01", None]),
        (pd.PeriodIndex(["2024-02", None], freq="M"), ["2024-02-01", None]),
        (pd.PeriodIndex(["2024Q3", "1969Q4"], freq="Q"), ["2024-07-01", "1969-10-01"]),
        (pd.arrays.IntervalArray.from_breaks([0, 2, 9]), ["(0, 2]", "(2, 9]"]),
        (pa.array([timedelta(hours=30, milliseconds=500), None]), [108_000.5, None]),
        (pa.array([uuid.UUID(int=255 << 120).bytes, None], pa.uuid()), ["ff" + "0" * 30, None]),
        (pa.array([1, 0], pa.bool8()), [True, False]),
    ],
    ids=["zone", "months", "quarters", "intervals", "duration", "uuid", "bool8"],
)
def test_the_types_that_other_programs_write(save, cells, expected):
    table = pa.table({"x": cells}) if isinstance(cells, pa.Array) else pa.Table.from_pandas(pd.DataFrame({"x": cells}))
    assert [row["x"] for row in rows(save(table))] == expected


def test_the_bins_of_pandas():
    assert values(as_arrow(pa.Table.from_pandas(pd.DataFrame({"x": pd.cut([1, 99], [0, 2.5])})))) == [
        ["(0.0, 2.5]"],
        [None],
    ]


def test_int96_times_reach_all_years():
    moments = pa.array([datetime(9999, 12, 31), datetime(1500, 1, 1), None], pa.timestamp("us"))
    content = as_parquet(
        pa.table({"n": [1, 2, 3], "t": moments}), use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert values(content) == [[1, "9999-12-31"], [2, "1500-01-01"], [3, None]]


@pytest.mark.parametrize("save", [as_parquet, as_arrow])
def test_a_sound_file_is_not_called_damaged(save):
    detail = refusal(rows, save(pa.table({"x": pa.array([Decimal("1.5")], pa.decimal256(50, 2))})))
    assert ("cannot be read" in detail, "damaged" in detail) == (True, False)


def test_a_workbooks_durations_are_seconds():
    content = workbook(Sheet=[["wait", "gaps"], [timedelta(hours=2), "NA"], [timedelta(hours=30), timedelta(days=2)]])
    assert values(content) == [[7200, None], [108_000, 172_800]]


def test_an_infinity_lies_beyond_every_threshold():
    model, infinities = binder("x,y\n1.5,a\n"), [[float("inf")], [-float("inf")]]
    for content in (
        "x\nInf\n-inf\n",
        '[{"x": Infinity}, {"x": -Infinity}]',
        as_arrow(pl.DataFrame({"x": [row[0] for row in infinities]}).to_arrow()),
    ):
        assert bind(model, content).values.tolist() == infinities


def test_feather_with_a_gap_among_categories_and_a_repeated_name():
    categories = pa.array(pd.Categorical(["a", None]))
    feather.write_feather(pa.Table.from_arrays([categories, [1, 2]], ["x", "x"]), buffer := io.BytesIO())
    assert rows(buffer.getvalue()) == [{"x": "a", "x_2": 1}, {"x": None, "x_2": 2}]
