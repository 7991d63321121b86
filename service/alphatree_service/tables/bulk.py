"""Hand columns of polars to the engine, and take them back.

Text that is plainly numbers or dates is read here, in bulk, and the rest is reduced to its distinct cells. It is
stacked into batches, so that a thousand short columns cost no more calls than one long one.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import DECIMAL_MARKS, LONGEST_EXACT, MISSING_MARKS, spell
from alphatree_engine.columns.data import ColumnType
from alphatree_engine.columns.plan import MOST_ORDERED
from alphatree_engine.columns.raw import RawTable, Wanted
from alphatree_engine.columns.series import Series, date_series, not_flat
from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records

Batch = dict[str, pl.Series]
Item = TypeVar("Item")
Result = TypeVar("Result")
_WORD = re.compile(r"[^\W\d]{2}(?!$)")
_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?([/.])\d\d?\1\d{4})(?:([T ])\d\d?:\d\d(:\d\d(\.\d+)?)?(Z?))?")
_DAYS = {"": {"": "%Y-%m-%d"}, ".": {"dmy": "%d.%m.%Y"}, "/": {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}}
_LONG_COLUMN = 5000
_BATCH_CELLS = 200_000


def from_polars(columns: Mapping[str, pl.Series], wanted: Wanted, table: RawTable) -> Iterator[Series]:
    texts = [(name, column) for name, column in columns.items() if column.dtype == pl.String]

    def read(batch: Batch) -> list[Series]:
        found = list(_plain_dates(batch, wanted, table))
        for mark in table.given.decimal or DECIMAL_MARKS:
            found += _plain_numbers(batch, wanted, mark, table)
        return found + _factor(batch)

    for name, column in columns.items():
        if (dtype := column.dtype) != pl.String:
            series = to_series(name, column)
            # In a text file, what polars has parsed as fractions had a point.
            series.mark = "." if table.given.delimiter and dtype == pl.Float64 else None
            if isinstance(dtype, pl.Enum) and len(dtype.categories) <= MOST_ORDERED:
                series.order = tuple(filter(None, dict.fromkeys(map(spell, dtype.categories))))
            yield series
    size = max(1, _BATCH_CELLS // max(1, table.n_rows))
    for found in on_threads(read, [dict(texts[start : start + size]) for start in range(0, len(texts), size)]):
        yield from found


def to_series(name: str, column: pl.Series) -> Series:
    """A column whose type is settled, so that its text is text."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise not_flat(name)
    if isinstance(dtype, pl.Enum):
        return _coded(name, _places(column), dtype.categories, "text").compact()
    if dtype == pl.Int64:
        dtype = (column := column.shrink_dtype()).dtype
    if dtype in (pl.Date, pl.Datetime):
        return date_series(name, column.cast(pl.Datetime("us"), strict=False).to_physical().cast(pl.Float64).to_numpy())
    if dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Float64) and not column.has_nulls():
        return Series(name, "number", column.to_numpy())
    if dtype in (pl.Float16, pl.Float32):
        return Series(name, "number", shortest(column.to_numpy()))
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        # Through text, a decimal gives the float64 that the same number gives in a CSV file.
        values = (column.cast(pl.String) if dtype == pl.Decimal else column).cast(pl.Float64).to_numpy()
        if dtype.is_float() or not (np.abs(values) >= LONGEST_EXACT).any():
            return Series(name, "boolean" if dtype == pl.Boolean else "number", values)
    (series,) = _factor({name: (column.dt.to_string("iso") if dtype == pl.Duration else column).cast(pl.String)})
    return replace(series, pointed=True) if dtype.is_numeric() else replace(series, type="text")


def shortest(narrow: Records) -> Floats:
    """Narrow floats as the shortest decimals that they stand for. A float32 holds 0.1 as 0.10000000149."""
    if len(narrow) < 30 or narrow.dtype == np.float16:  # polars is slow to start, and does not know the latter's.
        return narrow.astype(str).astype(np.float64)
    return pl.Series(narrow).cast(pl.String).cast(pl.Float64).to_numpy()


def to_polars(series: Series) -> pl.Series:
    """Float64, Boolean, Datetime in microseconds or String, with null for what is missing."""
    if isinstance(series.cells, pl.Series):
        return (series.cells if series.known.all() else series.cells.extend_constant(None, 1)).gather(series.values)
    if series.cells is not None and len(series.values) <= _LONG_COLUMN:
        return pl.Series(series.spread(series.cells, None).tolist(), dtype=pl.String)
    if series.cells is not None:
        return pl.Series([*series.cells, None], dtype=pl.String).gather(series.values)
    column = pl.Series(np.asarray(series.values, np.float64), nan_to_null=True)
    if series.type == "number":
        return column
    return column.cast(pl.Int64).cast(pl.Boolean if series.type == "boolean" else pl.Datetime("us"))


def _factor(batch: Batch) -> list[Series]:
    if not batch:
        return []
    stack = pl.concat(batch.values())
    may_all_differ = len(stack) > _LONG_COLUMN and not stack.has_nulls() and len(set(stack[:200])) == 200
    if may_all_differ and np.diff(np.sort(stack.hash().to_numpy())).all():
        whole = _coded("", np.arange(len(stack)), stack)
    else:
        distinct = stack.unique().drop_nulls()
        whole = _coded("", _places(stack.cast(pl.Enum(distinct))), distinct)
    parts = zip(batch, np.split(whole.values, len(batch)), strict=True)
    found = [replace(whole, name=name, values=part) for name, part in parts]
    return found if len(found) == 1 else [series.compact() for series in found]


def _places(column: pl.Series) -> Ints:
    codes = column.to_physical()
    return (codes.cast(pl.Int32).fill_null(-1) if column.has_nulls() else codes).to_numpy().astype(np.int32, copy=False)


def _coded(name: str, places: Ints, distinct: pl.Series, kind: ColumnType | None = None) -> Series:
    cells = distinct if len(distinct) > 10_000 else np.array(distinct.to_list(), object)
    # Only a cell with a space at its edge, or with more than printable ASCII, can be untidy.
    suspects = cells if len(cells) < 500 else distinct.filter(distinct.str.contains(r"^$|^ | $|[^ -~]"))
    return Series(name, kind, places, cells, all(cell and spell(cell) == cell for cell in suspects))


def _plain_numbers(batch: Batch, wanted: Wanted, mark: str, table: RawTable) -> Iterator[Series]:
    """Take out of the batch those columns of digits, this decimal mark and missing values that leave no doubt."""
    names = [name for name in batch if wanted[name] in (None, "number") and table.n_rows]
    names = [name for name in names if not _WORD.search(batch[name][0] or "")]
    if not names:
        return
    stack, shape = pl.concat([_bare(batch[name], mark) for name in names]), (len(names), -1)
    pointed = stack if mark == "." else stack.str.replace_many([",", "."], [".", ","])
    values = pointed.cast(pl.Float64, strict=False).to_numpy().reshape(shape)
    known = np.isfinite(values)
    if not known.any():
        return

    def per_cell(test: pl.Series) -> Mask:
        return test.fill_null(False).to_numpy().reshape(shape)

    doubtful = np.abs(values) >= LONGEST_EXACT
    if not known.all():
        others = stack.filter(~known.ravel())
        doubtful[~known] = ~others.str.to_lowercase().is_in(list(MISSING_MARKS)).fill_null(True).to_numpy()
    marked = per_cell(stack.str.contains(mark, literal=True)) & known
    has_mark = marked.any(axis=1)
    doubtful |= per_cell(stack.str.starts_with("0") & (stack.str.len_bytes() > 1)) & ~marked
    plain = known.any(axis=1) & ~doubtful.any(axis=1)
    if (plain & has_mark).any() and not table.given.decimal:
        grouped = per_cell(pointed.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"))
        plain &= ~has_mark | (marked & ~grouped).any(axis=1)
    for j in np.flatnonzero(plain):
        column = batch.pop(names[j])
        quoted = table.typed and not column.str.contains(r"[0-9].*[.,eE]|[.,+$€£].*[0-9]|^-0").any()
        yield Series(names[j], "number", values[j], mark=mark if has_mark[j] else None, quoted=quoted)


def _bare(column: pl.Series, mark: str) -> pl.Series:
    """A long column of amounts like $1,234.50 without their currency and the marks between their thousands."""
    other = ".,".replace(mark, "")
    grouped = rf"^-?[1-9][0-9]{{0,2}}([{other}][0-9]{{3}})+[{mark}][0-9]+$"
    if len(column) <= _LONG_COLUMN:
        return column
    if currency := re.match("-?([$€£])", column[0] or ""):
        column = column.str.replace(rf"^(-?)[{currency[1]}]([0-9])", "$1$2")
    if not re.search(grouped, "\n".join(filter(None, column[:100].to_list())), re.MULTILINE):
        return column
    return column.str.replace_all(other, "", literal=True).zip_with(
        column.str.contains(grouped).fill_null(True), column
    )


def _plain_dates(batch: Batch, wanted: Wanted, table: RawTable) -> Iterator[Series]:
    """Take out of the batch those long columns in which every cell is a date like the first, in just one order."""
    for name, column in list(batch.items()):
        first = len(column) > _LONG_COLUMN and wanted[name] in (None, "date") and _DATE.fullmatch(column[0] or "")
        if not first or (first[1] and table.given.date_order == "ymd"):
            continue
        gap, space, seconds, fraction, zone = first.groups("")
        # polars is several times as quick if it is told the number of digits.
        is_fixed = len(fraction) in (4, 7, 10) and (column.str.len_bytes() == len(first[0])).all()
        fraction = f".%{len(fraction) - 1}f" if is_fixed else fraction and "%.f"
        clock = space and f"{space}%H:%M{seconds and ':%S'}{fraction}{zone}"
        readings = {
            order: column.str.to_datetime(day + clock, time_unit="us", strict=False, cache=False)
            for order, day in _DAYS[gap].items()
        }
        fits = [order for order, dates in readings.items() if dates.null_count() == column.null_count()]
        # polars would take 24-01-15 for a day in the year 24.
        if (
            len(fits) == 1
            and (table.given.date_order in (None, *fits) or not gap)
            and (readings[fits[0]].dt.year() > 999).all()
        ):
            del batch[name]
            yield replace(to_series(name, readings[fits[0]]), mark=fits[0] if gap == "/" else None)


def on_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """polars and NumPy work on a column with one thread, but let others run meanwhile."""
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(8, pl.thread_pool_size())) as pool:
        return list(pool.map(work, items))
