"""What a column is taken to mean."""

import json
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from alphatree_engine import InputError
from tests.service.tables.support import column, refusal, rows, store, train, workbook, written


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "NA", "?", "", "null", "NaN", "#N/A", "-", "***"], [1.5, *[None] * 8]),
        (["1,234.5", "12", "1,00,000"], [1234.5, 12, 100_000]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234", "950"], [1234, 950]),
        (["$1,234", "-$2,000", "$-3", "$ (4)"], [1234, -2000, -3, -4]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1'234.50", "1 234", "−2", "3-", "(4)", "+5", ".5"], [1234.5, 1234, -2, -3, -4, 5, 0.5]),
        (["1.1%", "0", "57 %"], [0.011, 0, 0.57]),
        (["01.5", "02"], [1.5, 2]),
        (["007", "12"], ["007", "12"]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["1e20", "1"], [1e20, 1]),
        (["1.5", "Inf", "-∞"], [1.5, "inf", "-inf"]),
        (["None", "Attached", "NA", ""], ["None", "Attached", "NA", None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["Yes", "No", "None"], ["Yes", "No", "None"]),
        (["t", "f"], ["t", "f"]),
        (["F", "F"], ["F", "F"]),
        (["2²", "½"], ["2²", "½"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["1-2", "3-5", "10-19"], ["1-2", "3-5", "10-19"]),
        (["May", "June"], ["May", "June"]),
        (["01/02/2024", "13/02/2024", "N/A"], ["2024-02-01", "2024-02-13", None]),
        (["01/02/2024", "02/13/2024"], ["2024-01-02", "2024-02-13"]),
        (["01.02.2024", "03.04.24"], ["2024-02-01", "2024-04-03"]),
        (["Dec-2011", "2012-01", "3rd March 1969"], ["2011-12-01", "2012-01-01", "1969-03-03"]),
        (["Mon, 15 Jan 2024 13:05:00 GMT", "2024-01-15 1:05 pm"], ["2024-01-15T13:05:00"] * 2),
        (["2024-01-15T23:30:00.123456-01:00"], ["2024-01-16T00:30:00.123456"]),
        (["9999-12-31 23:59:59.999999"], ["9999-12-31T23:59:59.999999"]),
        (
            ["9999-12-31 23:59:59.999", "0001-01-01 0:00:00.003"],
            ["9999-12-31T23:59:59.999000", "0001-01-01T00:00:00.003000"],
        ),
        (["*", "***"], ["*", "***"]),
        (["0001-01-01", "9999-12-31"], ["0001-01-01", "9999-12-31"]),
    ],
)
def test_cells(cells, values):
    found = column(*cells)
    assert found == values
    assert [type(value) for value in found] == [type(value) for value in values]


@pytest.mark.parametrize(
    ("cells", "delimiter", "override", "values"),
    [
        (["1,234", "2,500"], ",", {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "7"], "\t", {"decimal": "."}, [1234, 7]),
        (["1.234", "7"], ";", {"decimal": ","}, [1234, 7]),
        (["01/02/2024", "03/04/2024"], ",", {"date_order": "mdy"}, ["2024-01-02", "2024-03-04"]),
        (["01/02/03"], ",", {"date_order": "ymd"}, ["2001-02-03"]),
    ],
)
def test_two_readings_ask_for_the_override(cells, delimiter, override, values):
    detail = refusal(column, *cells, delimiter=delimiter)
    assert all(part in detail for part in ("'x'", "line 2", cells[0], *override))
    assert column(*cells, delimiter=delimiter, **override) == values


def test_another_column_settles_a_doubt():
    content = "a;b;c;d\n1.234;0,5;01/02/2024;28/02/2024\n"
    assert rows(content) == [{"a": 1234, "b": 0.5, "c": "2024-02-01", "d": "2024-02-28"}]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("{}.5", "4..5"),
        ("{}.5", "approx 3"),
        ("{}.5", "2,5"),
        ("2024-01-{:02}", "2024-02-30"),
        ("{:02}/01/2024", "01/28/2024"),
    ],
)
def test_a_typo_is_stored_but_not_trained_on(usual, odd):
    cells = [usual.format(i % 28 + 1) for i in range(60)]
    cells[40] = odd
    content = "x,y\n" + "".join(f'"{cell}",{"ab"[i % 2]}\n' for i, cell in enumerate(cells))
    assert [row["x"] for row in rows(content)] == cells
    assert f"line 42 has {odd!r}" in refusal(train, content)
    assert odd in train(content, categorical=["x"]).features[0].levels


def test_units_are_not_dropped_silently():
    assert "'0 kg'" in refusal(train, "x,y\n" + "".join(f"{i} kg,a\n" for i in range(30)))
    assert "'12'" in refusal(train, "x,y\n5%,a\n12,b\n")
    assert "'€'" in refusal(train, "x,y\n$1,a\n€2,b\n")


@pytest.mark.parametrize(
    ("usual", "late", "first", "last"),
    [
        ("1", "1.5", 1, 1.5),
        ("1", "007", "1", "007"),
        ("0.50", "soon", "0.50", "soon"),
        ("0.5", "n/a", 0.5, None),
        ("1", " 007", "1", "007"),
        ("1", '"007"', "1", "007"),
        ("1", "9007199254740993", "1", "9007199254740993"),
        ("1", "1e3", 1, 1000),
    ],
)
def test_a_type_that_changes_late(usual, late, first, last):
    table = store("x,y\n" + f"{usual},a\n" * 120_000 + f"{late},b\n")
    assert [table.rows(i, 1)[0]["x"] for i in (0, 120_000)] == [first, last]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"missing": ["-9"]}])
def test_true_numbers_are_not_respelled_beside_decimal_commas(options):
    lines = [["true", "typed", "shown", "mixed"], [1.234, "1.200", "0,5", 1.234], [2.345, "7", "1,5", "NA"]]
    for content in workbook(Sheet=lines), json.dumps([dict(zip(lines[0], line, strict=True)) for line in lines[1:]]):
        assert rows(content, **options)[0] == {"true": 1.234, "typed": 1200, "shown": 0.5, "mixed": 1.234}


def test_json_values_keep_their_type():
    table = [
        {"a": "yes", "b": 1, "c": "007", "d": 2**60, "e": 1.5},
        {"a": "no", "b": "two", "c": "8", "d": 1, "e": "2"},
    ]
    assert rows(json.dumps(table)) == [
        {"a": "yes", "b": "1", "c": "007", "d": str(2**60), "e": 1.5},
        {"a": "no", "b": "two", "c": "8", "d": "1", "e": 2},
    ]


def test_the_types_of_parquet():
    frame = pl.DataFrame(
        {
            "single": pl.Series([0.1], dtype=pl.Float32),
            "decimal": [Decimal("1.10")],
            "zoned": pl.Series([datetime(2024, 1, 1, 12, tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo"),
            "category": pl.Series(["1"], dtype=pl.Categorical),
            "time": [time(12, 30)],
            "duration": [timedelta(hours=1)],
            "nan": [float("nan")],
            "nothing": [None],
        }
    )
    (row,) = rows(written(frame, "write_parquet"))
    assert list(row.values()) == [0.1, 1.1, "2024-01-01T12:00:00", "1", "12:30:00", 3600, None, None]


def test_summaries():
    columns = store("n,b,d,t,e\n1,true,2024-01-01,a,\n1,false,,b,\nNA,,2024-01-02,a,\n").info.columns
    assert [(each.type, each.n_missing, each.n_distinct) for each in columns] == [
        ("number", 1, 1),
        ("boolean", 1, 2),
        ("date", 1, 2),
        ("text", 0, 2),
        ("number", 3, 0),
    ]


def test_an_infinity_is_stored_but_not_trained_on():
    assert "line 3" in refusal(train, "x,y\n1.5,a\ninf,b\n")
    assert train("x,y\n1.5,a\ninf,b\n", categorical=["x"]).features[0].levels == ("1.5", "inf")


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,234.50", "-$12.25", "", "$7"],
        ["$1,234", "$5"],
        ["€1.234,50", "€2,5", "NA"],
        ["$1.50", "€2.50"],
        ["1,234.5", "1,23.5"],
        ["0,5", "1,234", "-"],
        ["1,234", "7"],
        ["1/31/2024 9:05", "12/01/2024 23:59", ""],
        ["31/01/2024", "01/02/2024"],
        ["31/01/2024", "01/31/2024"],
        ["31/01/2024", "31/01/24"],
        ["01/02/2024", "03/04/2024"],
        ["01.02.2024 10:00:01", "1.3.2024 10:00:02"],
        ["2024-01-15T10:00:01.5Z", "2024-01-16T10:00:01.25Z"],
        ["2024-01-15", "24-01-15"],
    ],
    ids=str,
)
def test_a_long_column_reads_in_bulk_as_a_short_one_does(cells):
    def outcome(times):
        try:
            table = store("x\ty\n" + "".join(f"{cell}\tsome longer text\n" for cell in cells) * times)
        except InputError as error:
            return str(error)
        return table.rows(0, len(cells)), table.info.spelling.date_order if "/" in cells[
            0
        ] else table.info.spelling.decimal

    assert outcome(3000) == outcome(30)
