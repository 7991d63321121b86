"""One cell reads as its column would."""

import pytest

from alphatree_engine import Column, InputError, Spelling
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.cells import Feature

CELLS = {
    "number": [
        "1.5",
        "1,5",
        "1.234",
        "1,234",
        "$1,234",
        "1.234,5",
        "1 234",
        "50%",
        "(4)",
        "１２",
        "NA",
        "-999",
        "x",
        "inf",
    ],
    "date": [
        "2024-02-01",
        "01/02/2024",
        "13/02/2024",
        "02/13/24",
        "01/02/03",
        "1.2.2024",
        "20240201",
        "Feb-2024",
        "1/2",
    ],
    "boolean": ["Yes", "false", "1", "0.0", "2", "?"],
}


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize(
    "fields",
    [{}, {"decimal": ".", "date_order": "mdy", "missing": ("-999",)}, {"date_order": "dmy"}, {"date_order": "ymd"}],
)
def test_a_lone_cell_reads_as_a_column_of_it_does(kind, fields):
    levels = (False, True) if kind == "boolean" else None
    binder, feature = Binder([Column("x", kind, levels)], Spelling(**fields)), Feature(kind, levels, **fields)
    for cell in CELLS[kind]:
        try:
            value = binder.bind({"x": [cell]}).values.item()
        except InputError:
            with pytest.raises(ValueError, match=r"."):
                feature.read(cell)
        else:
            assert feature.read(cell) == (value if value == value else None), cell


def test_a_lone_cell_that_files_and_json_would_read_differently_is_refused():
    feature = Feature("number", decimal=",")
    assert (feature.read("1,234"), feature.read(1.234), feature.read("1.5")) == (1.234, 1.234, 1.5)
    with pytest.raises(ValueError, match=r"1\.234"):
        feature.read("1.234")
