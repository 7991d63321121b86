"""Convert a table's columns to their types, for upload and prediction alike.

Columns that their file has typed, and text that is plainly numbers or ISO dates, take short cuts. `survey` decides
about the rest. Text is stacked into batches, so that a thousand short columns cost no more calls than one long one.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import polars as pl

from alphatree_engine.columns.data import ColumnType
from alphatree_engine.compute.arrays import Mask
from alphatree_service.tables.options import ReadOptions, Spelling, TableError, quote
from alphatree_service.tables.read.layout import Cells
from alphatree_service.tables.spellings import FIRST_DATE, LAST_DATE, LONGEST_EXACT, MARKERS, as_text
from alphatree_service.tables.survey import Batch, Survey, Typed, shown, survey

DTYPES: dict[ColumnType, pl.DataType] = {
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Datetime("us"),
    "text": pl.String(),
}
_WORD = re.compile(r"[^\W\d]{2}(?!$)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(([T ])\d\d:\d\d:\d\d(\.\d+)?(Z?))?")
_BATCH_CELLS = 200_000
Item = TypeVar("Item")
Result = TypeVar("Result")


def type_columns(
    cells: Cells, wanted: Mapping[str, ColumnType | None], options: ReadOptions, learned: Spelling
) -> tuple[dict[str, Typed], Spelling]:
    """Convert the `wanted` columns to the type given, or else to the one they show. Also say how they were spelled."""
    missing = options.missing_cells()
    done: dict[str, Typed] = {}
    texts: list[tuple[str, pl.Series]] = []
    shows_point = False
    for name, kind in wanted.items():
        column = cells.columns[name]
        if not missing and (typed := _from_native(name, column, kind)):
            done[name] = typed
            shows_point |= cells.delimiter is not None
        else:
            texts.append((name, as_text(_plain_time(column))))
            if column.dtype.is_numeric():
                cells.pointed.add(name)
            elif column.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Duration):
                wanted = {**wanted, name: kind or "text"}

    def read_batch(batch: Batch) -> tuple[list[tuple[Typed, str, bool]], list[Survey]]:
        plain = [] if missing or options.decimal == "," else list(_plain_numbers(batch, wanted, cells.typed))
        plain += [] if missing else _iso_dates(batch, wanted)
        taken = {name for _, name, _ in plain}
        return plain, survey(
            {name: column for name, column in batch.items() if name not in taken}, cells, options, wanted
        )

    surveys: list[Survey] = []
    size = max(1, _BATCH_CELLS // max(1, cells.frame.height))
    for plain, rest in on_threads(
        read_batch, [dict(texts[start : start + size]) for start in range(0, len(texts), size)]
    ):
        done |= {name: column for column, name, _ in plain}
        shows_point |= any(dotted and name not in cells.pointed for _, name, dotted in plain)
        surveys += rest

    witnesses = surveys
    if any(each.in_doubt for each in surveys):
        # Columns that a model does not test still show how the file was written.
        others = {name: column for name, column in cells.columns.items() if name not in wanted}
        heads = {name: column.head(200) for name, column in others.items() if column.dtype == pl.String}
        witnesses = surveys + survey(heads, cells, options, dict.fromkeys(heads))
    marks = shown([each.numbers for each in witnesses if each.type == "number" and each.name not in cells.pointed])
    orders = shown([each.dates for each in witnesses if each.type == "date"])
    spelling = Spelling(
        delimiter=cells.delimiter,
        missing=tuple(options.missing),
        decimal=options.decimal or (next(iter(marks)) if len(marks) == 1 else None),
        date_order=options.date_order or (next(iter(orders)) if len(orders) == 1 else None),
    )
    if shows_point:
        marks.add(".")
    if not marks and learned.decimal and learned.delimiter == cells.delimiter:
        marks.add(learned.decimal)
    elif not marks and learned.decimal == "," and not cells.typed:
        # Another kind of file may come from another program, so 1.234 is now in doubt.
        marks = {".", ","}
    if not orders and learned.date_order:
        orders.add(learned.date_order)
    done |= {each.name: each.convert(marks, orders) for each in surveys}
    return {name: done[name] for name in wanted}, spelling


def _plain_time(column: pl.Series) -> pl.Series:
    """Dates in UTC without a zone, and durations as text that polars will spell."""
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if column.dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us"), strict=False)
    return column


def _from_native(name: str, column: pl.Series, kind: ColumnType | None) -> Typed | None:
    """Take a column that its file has typed already, unless it needs the closer look that text gets."""
    dtype = column.dtype
    if dtype == pl.String:
        return None
    if dtype == pl.Boolean and kind in (None, "boolean", "number"):
        return Typed(kind or "boolean", column.cast(pl.Float64).to_numpy())
    if dtype in (pl.Date, pl.Datetime) and kind in (None, "date"):
        values = _plain_time(column).to_physical().cast(pl.Float64).to_numpy()
        if ((values < FIRST_DATE) | (values > LAST_DATE)).any():
            raise TableError(f"The column {quote(name)} has a date outside the years 1 to 9999.")
        return Typed("date", values)
    if dtype.is_numeric() and kind in (None, "number"):
        # Through text, a float32 or a decimal gives the float64 that the same number gives in a CSV file.
        exact = dtype == pl.Float64 or dtype.is_integer()
        values = (column if exact else column.cast(pl.String)).cast(pl.Float64).to_numpy()
        if dtype.is_float() or kind:
            return None if np.isinf(values).any() else Typed("number", values)
        return None if (np.abs(values) >= LONGEST_EXACT).any() else Typed("number", values)
    return None


def _plain_numbers(
    batch: Batch, wanted: Mapping[str, ColumnType | None], typed: bool
) -> Iterator[tuple[Typed, str, bool]]:
    """A short cut for columns of digits and missing values that leave no doubt, and whether each has a point."""
    names = [name for name in batch if wanted[name] == "number" or not (wanted[name] or typed)]
    names = [name for name in names if not _WORD.match(batch[name][0] or "")]
    if not names:
        return
    stack, shape = pl.concat([batch[name] for name in names]), (len(names), -1)
    values = stack.cast(pl.Float64, strict=False).to_numpy().reshape(shape)
    known = np.isfinite(values)
    if not known.any():
        return

    def per_cell(test: pl.Series) -> Mask:
        return test.fill_null(False).to_numpy().reshape(shape)

    doubtful = np.abs(values) >= LONGEST_EXACT
    if not known.all():
        others = stack.filter(~known.ravel())
        doubtful[~known] = ~others.str.to_lowercase().is_in(MARKERS).fill_null(True).to_numpy()
    dotted = per_cell(stack.str.contains(".", literal=True))
    has_point = dotted.any(axis=1)
    doubtful |= per_cell(stack.str.starts_with("0") & (stack.str.len_bytes() > 1)) & ~dotted
    plain = known.any(axis=1) & ~doubtful.any(axis=1)
    if (plain & has_point).any():
        grouped = per_cell(stack.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"))
        plain &= ~has_point | (dotted & known & ~grouped).any(axis=1)
    for j in np.flatnonzero(plain):
        yield Typed("number", values[j]), names[j], bool((dotted[j] & known[j]).any())


def _iso_dates(batch: Batch, wanted: Mapping[str, ColumnType | None]) -> Iterator[tuple[Typed, str, bool]]:
    """A short cut for long columns in which every cell is an ISO date like the first."""
    for name, column in batch.items():
        if len(column) > 5000 and wanted[name] in (None, "date") and (first := _ISO.fullmatch(column[0] or "")):
            pattern = "%Y-%m-%d" + (f"{first[2]}%H:%M:%S{'%.f' if first[3] else ''}{first[4]}" if first[1] else "")
            dates = column.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
            # polars would take 24-01-15 for a day in the year 24.
            alike = (column.str.len_bytes() == len(first[0])).all() and dates.null_count() == column.null_count()
            if alike and (typed := _from_native(name, dates, "date")):
                yield typed, name, False


def on_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """polars and NumPy work on a column with one thread, but let others run meanwhile."""
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(8, pl.thread_pool_size())) as pool:
        return list(pool.map(work, items))
