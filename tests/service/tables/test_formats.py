"""The files of this field, as their programs write them."""

import ctypes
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

from alphatree_engine import as_data
from alphatree_service.tables import Limits, needs_isolation
from alphatree_service.tables.read import arrow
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
        ("n,y\n1,a\n2,b\n\nProvisional,\n", [[1, "a"], [2, "b"]]),
        ("n,y\n1,a\n2,b\nProvisional\n", [[1, "a"], [2, "b"]]),
        ("n,y\n1,a\n2,b\nunknown,\n", [["1", "a"], ["2", "b"], ["unknown", None]]),
        ("n,y\n1,a\n2,b\nnot yet weighed,b\n", [["1", "a"], ["2", "b"], ["not yet weighed", "b"]]),
        ("y,n\na,1\nb,2\nJan van Dam,none yet\n", [["a", "1"], ["b", "2"], ["Jan van Dam", "none yet"]]),
        ("y,n\na,1\nb,2\nEND\n", [["a", 1], ["b", 2]]),
        ("y,n\na,1\nb,2\n*** End of report ***,\n", [["a", 1], ["b", 2]]),
        ("y,n\nstart,1\nrun,2\nend,3\n", [["start", 1], ["run", 2], ["end", 3]]),
        ("y,m,n\na,1,2\nb,2,3\nExported by Bob, 3 May, 2020\n", [["a", 1, 2], ["b", 2, 3]]),
        ("k,m,n\n0,1,2\n1,2,3\nGezählt von Anna, 3. Mai, 2020\n", [[0, 1, 2], [1, 2, 3]]),
        ("m,n\n1,2\n2,3\nCounted by Ann, Bob, and Cy\n", [[1, 2], [2, 3]]),
        ("m,h,y\nweight,height,\nkg,cm,\n1,2,a\n", [[1, 2, "a"]]),
        ("m,h,y\nkg,cm,\n(dry),(mean),\n1,2,a\n", [[1, 2, "a"]]),
        ("m,h,y\nn.d.,<LOD,\n1,2,a\n", [["n.d.", "<LOD", None], ["1", "2", "a"]]),
        ("m,h,y\nn/d,<5%,\n1,2,a\n", [["n/d", "<5%", None], ["1", "2", "a"]]),
        ("m,h,y\nill,absent,\n1,2,a\n", [["ill", "absent", None], ["1", "2", "a"]]),
        ("@relation r\n@attribute a real\n@data\n1\n@END\n", [[1]]),
        (
            "@relation r\n@attribute a integer\n@attribute b real\n@data\n9007199254740993,01\n{1 2.5}\n?,?\n",
            [["9007199254740993", 1], ["0", 2.5], [None, None]],
        ),
        ("y,n\na,1\nb,2\n,All in EUR\n", [["a", 1], ["b", 2]]),
        ("m,y\n\nkg,\n1,a\n", [[1, "a"]]),
        ("m\ty\nc\td\n\n1.5\t2\n", [[1.5, "2"]]),
        ("@relation r\n@attribute a real\n@attribute b {x\n y} % {z}\n@data\n1\tx % one\n2 y,\n", [[1, "x"], [2, "y"]]),
        ("x\n1\n2\nNote: made up\n", [[1], [2]]),
    ],
)
def test_text_files(content, expected):
    assert values(content) == expected


def test_the_bins_of_pandas_are_ordered():
    frame = pd.DataFrame({"age": pd.cut([20, 1, 5], [0, 2, 10, 30])})
    content = columnar(pa.Table.from_pandas(frame), "feather")
    assert store(content).info.columns[0].order == ("(0, 2]", "(2, 10]", "(10, 30]")


def test_oranges_marks_before_the_names():
    content = "C#age\tD#legs\tcD#kind\tsize\n1.5\t2\ta\t3\n?\t4\tb\t4\n"
    assert rows(content)[1] == {"age": None, "legs": "4", "kind": "b", "size": 4}
    assert bind(binder(content, "kind", features=["legs"]), content).values.tolist() == [[0], [1]]
    assert list(rows("C#years,y\n1,a\n")[0]) == ["C#years", "y"]


@pytest.mark.parametrize(
    ("kind", "form", "count", "day"),
    [
        ("dta", "%tm", 721, "2020-02-01"),
        ("dta", "%-tmCCYY", -1, "1959-12-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("dta", "%tw", 3121, "2020-01-08"),
        ("dta", "%tdnn/dd/CCYY", 21915, "2020-01-01"),
        ("dta", "%tcDDmonCCYY_HH:MM", 21915 * 86_400_000 + 1000, "2020-01-01T00:00:01"),
        ("sav", "MOYR8", 13_797_216_000, "2020-01-01"),
        ("xport", "MONYY7", 21915, "2020-01-01"),
    ],
)
def test_periods_and_rarer_formats_of_dates(tmp_path, kind, form, count, day):
    frame = pd.DataFrame({"t": [count, None], "n": [1, 2]})
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "file", variable_format={"t": form})
    assert values((tmp_path / "file").read_bytes()) == [[day, 1], [None, 2]]


def columnar(table, kind, **options):
    {"parquet": pq.write_table, "feather": feather.write_feather}[kind](table, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["parquet", "feather"])
class TestColumnar:
    def test_repeated_names_and_wide_decimals(self, kind):
        wide = pa.array([Decimal("1.250"), None], pa.decimal256(60, 3))
        assert rows(columnar(pa.table([[1, 2], ["p", "q"]], ["a", "a"]), kind))[1] == {"a": 2, "a_2": "q"}
        assert values(columnar(pa.table({"a": wide, "b": [1, 2]}), kind)) == [[1.25, 1], [None, 2]]

    def test_ordered_categories_keep_their_order(self, kind):
        grades, levels = [None, "high", "low", "high", "mid"], ["none", "low", "mid", "high"]
        frame = pd.DataFrame({"grade": pd.Categorical(grades, levels, ordered=True), "kind": pd.Categorical(grades)})
        table = pa.Table.from_pandas(frame.assign(y=list("ababa")))
        content = columnar(table, kind, **{"row_group_size" if kind == "parquet" else "chunksize": 2})
        assert train(content).features == as_data(frame, list("ababa")).features
        assert [column.order for column in store(content).info.columns] == [tuple(levels), None, None]

    def test_an_unused_level_that_differs_only_in_case(self, kind):
        levels = ("Low", "mid", "low", "MID")
        frame = pd.DataFrame({"grade": pd.Categorical(["mid", "low"], levels, ordered=True)})
        content = columnar(pa.Table.from_pandas(frame.assign(y=["a", "b"])), kind)
        for data in train(content), as_data(frame, ["a", "b"]):
            assert (data.features[0].levels, data.values.tolist()) == (levels, [[1], [2]])

    def test_an_enum_of_polars_is_ordered(self, kind):
        frame = pl.DataFrame({"grade": pl.Series(["high", "low"], dtype=pl.Enum(["low", "high"])), "y": ["a", "b"]})
        (grade,) = train(written(frame, "write_parquet" if kind == "parquet" else "write_ipc")).features
        assert (grade.levels, grade.ordered) == (("low", "high"), True)

    def test_bytes_in_a_code_page(self, kind):
        for encoding, towns in ("cp1252", ["Zürich", "Bern"]), ("cp1251", ["Москва", "Нижний Новгород"]):
            content = columnar(pa.table({"town": [*(town.encode(encoding) for town in towns), None]}), kind)
            assert [row["town"] for row in rows(content)] == [*towns, None]
        content = columnar(pa.table({"sold": ["是".encode("gbk"), "否".encode("gbk")]}), kind)
        assert rows(content, encoding="gbk") == [{"sold": "是"}, {"sold": "否"}]
        assert "'blob' holds bytes" in refusal(rows, columnar(pa.table({"blob": [b"\xff\0\1", b"\x81\2"]}), kind))


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
def test_an_arrow_file_is_measured_before_it_is_loaded(compression):
    frame = pl.DataFrame({"x": [0.0] * 1000})
    for content in (
        written(frame, "write_ipc", compression=compression),
        columnar(frame.to_arrow(), "feather", compression=compression, chunksize=100),
    ):
        assert arrow.check_size(content, Limits())
        assert "999" in refusal(arrow.check_size, content, Limits(rows=999), status=413)
        assert "damaged" in refusal(rows, content[:-20])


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
    bound = bind(binder(content), content)
    assert bound.values.tolist() == [[1, 2, 3, 4]]
    assert bound.warnings == ["Numbered the repeats of 'a', up to 'a_4'."]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16", "utf-8-sig"])
def test_json_in_a_given_encoding(encoding):
    assert rows('[{"town": "Plzeň"}]'.encode(encoding), encoding=encoding) == [{"town": "Plzeň"}]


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


def sas_file(records, formats):
    """pyreadstat holds ReadStat's writer of sas7bdat, but has no function for it."""
    library, pointer, parts = ctypes.CDLL(pyreadstat._readstat_writer.__file__), ctypes.c_void_p, []
    library.readstat_writer_init.restype = library.readstat_add_variable.restype = pointer
    writer = pointer(library.readstat_writer_init())

    def call(name, *arguments):
        return getattr(library, f"readstat_{name}")(writer, *arguments)

    @ctypes.CFUNCTYPE(ctypes.c_ssize_t, pointer, ctypes.c_size_t, pointer)
    def collect(start, size, _):
        parts.append(ctypes.string_at(start, size))
        return size

    call("set_data_writer", collect)
    variables = []
    for name, form in formats.items():
        string_or_double = 0 if form == "$" else 5
        variables.append(pointer(call("add_variable", name.encode(), string_or_double, ctypes.c_size_t(8))))
        library.readstat_variable_set_format(variables[-1], form.encode())
    call("begin_writing_sas7bdat", None, ctypes.c_long(len(records)))
    for record in records:
        call("begin_row")
        for variable, cell in zip(variables, record, strict=True):
            if isinstance(cell, str):
                call("insert_string_value", variable, cell.encode())
            else:
                call("insert_double_value", variable, ctypes.c_double(cell))
        call("end_row")
    assert call("end_writing") == 0
    call("writer_free")
    return b"".join(parts)


def test_a_sas_data_set():
    records = [(0.1, 21915, 86_461, "Köln"), (float("nan"), 0, 0, ""), (3, -1, 60, "Bern")]
    content = sas_file(records, {"x": "BEST", "day": "DATE9", "seen": "DATETIME", "y": "$"})
    assert values(content) == [
        [0.1, "2020-01-01", "1960-01-02T00:01:01", "Köln"],
        [None, "1960-01-01", "1960-01-01", None],
        [3, "1959-12-31", "1960-01-01T00:01:00", "Bern"],
    ]
    assert "2 rows" in refusal(store, content, Limits(rows=2), status=413)
    assert "cannot be read" in refusal(rows, content[:-100])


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


def test_a_sound_file_is_not_called_damaged():
    detail = refusal(rows, as_arrow(pa.table({"x": pa.RunEndEncodedArray.from_arrays([2], [1.5])})))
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
