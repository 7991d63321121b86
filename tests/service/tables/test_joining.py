import numpy as np
import polars as pl
import pytest

from alphatree_service.tables import JoinedTable, Limits, StoredTable, join
from tests.service.tables.support import refusal, store, written


def joined(*parts, limits=None):
    parts = [store(part) if isinstance(part, str) else part for part in parts]
    return JoinedTable(join(dict(zip("ABCD", parts, strict=False)), parts, False, limits or Limits()), None, parts)


def test_any_range_of_rows_is_that_of_one_upload():
    random, n_rows = np.random.default_rng(0), 80_000
    frame = pl.DataFrame(
        {
            "whole": np.arange(n_rows),
            "mixed": np.where(np.arange(n_rows) < 70_000, 1, 0.5),
            "level": np.char.add("v", (np.arange(n_rows) // 9000 + random.integers(0, 3, n_rows)).astype(str)),
            "flag": random.random(n_rows) < 0.5,
            "day": np.datetime64("2020-01-01") + random.integers(0, 900, n_rows),
        }
    ).with_columns(pl.when(pl.col("whole") >= 5).then(pl.exclude("whole")))
    frames = frame[:5], frame[5:70_000, ::-1], frame[70_000:70_010], frame[70_010:]
    whole, parts = store(written(frame, "write_csv")), [store(written(each, "write_csv")) for each in frames]
    fetched = []
    parts[1] = StoredTable(parts[1].info, lambda numbers, fetch=parts[1].fetch: fetched.append(1) or fetch(numbers))
    table = joined(*parts)
    assert table.info.columns == whole.info.columns
    for start in 0, 3, 65_530, 69_995, 79_995:
        fetched.clear()
        assert table.rows(start, 20) == whole.rows(start, 20)
    assert not fetched


def test_names_match_in_another_case_and_levels_do_not():
    table = joined("Size,kind\n1,red\n", "kind,size \nRed,2\n")
    assert table.rows(0, 9) == [{"Size": 1, "kind": "red"}, {"Size": 2, "kind": "Red"}]
    assert "are different levels of 'kind'" in table.info.notes[-1]


def test_a_spelling_is_kept_only_where_all_agree():
    table = joined("day;x\n28/02/2024;1,5\n", "day;x\n02/28/2024;2\n")
    assert table.rows(0, 9) == [{"day": "2024-02-28", "x": 1.5}, {"day": "2024-02-28", "x": 2}]
    assert (table.info.spelling.decimal, table.info.spelling.date_order) == (",", None)


@pytest.mark.parametrize("cell", ["-999", "unknown"])
def test_a_cell_is_not_missing_in_one_part_and_a_value_in_another(cell):
    first = store(f"x,y\n{cell},a\n", missing=[cell])
    assert "B holds that as a value of 'x'" in refusal(joined, first, f"x,y\n{cell},a\n")
    assert joined(first, "x,y\n1,a\n").info.spelling.missing == (cell,)


def test_an_order_lasts_while_it_has_every_level_and_no_rival():
    def graded(*levels):
        return store(written(pl.DataFrame({"grade": pl.Series(levels, dtype=pl.Enum(levels))}), "write_parquet"))

    first = graded("low", "mid", "high")
    for other in "grade\nmid\n", graded("low", "high"):
        assert joined(other, first).info.columns[0].order == ("low", "mid", "high")
    for other in "grade\ntop\n", graded("high", "low"):
        info = joined(first, other).info
        assert (info.columns[0].order, "disagree" in info.notes[-1]) == (None, True)
    assert first.take(np.array([True, False, False]), "").info.columns[0].order == ("low", "mid", "high")


def test_refusals():
    assert "'zip' is of the type text in A, but number in B" in refusal(joined, "zip,y\n01067,a\n", "zip,y\n75001,a\n")
    assert "A lacks the column 'z'" in refusal(joined, "x,y\n1,a\n", "x,y,z\n1,a,2\n")
    assert "rows" in refusal(joined, "x,y\n1,a\n", "x,y\n2,b\n", limits=Limits(rows=1), status=413)
