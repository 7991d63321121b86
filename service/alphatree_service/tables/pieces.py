"""The stored form of a table: numbered pieces, each an Arrow stream of some rows of some columns.

A piece has about 65,000 cells, so a page of rows or a few columns is loaded without the rest. Pieces run across
the columns, then down the rows. Stored tables depend on that order and on `_tile`: to change either, raise
`TableInfo.version` and keep reading this one.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import product
from math import inf

import polars as pl

from alphatree_engine.columns.data import ColumnType, Data, Label
from alphatree_engine.columns.encoding import encode
from alphatree_engine.columns.plan import Plan, find_column
from alphatree_engine.columns.series import Series
from alphatree_engine.columns.summary import Summary
from alphatree_engine.compute.arrays import Mask
from alphatree_service.tables.bulk import on_threads, to_polars, to_series
from alphatree_service.tables.options import ReadOptions, TableError
from alphatree_service.tables.read import arrow
from alphatree_service.tables.read.named import Cells
from alphatree_service.tables.table import ColumnInfo, Table, TableInfo, describe, to_table

_FETCH = 32


def _tile(info: TableInfo) -> tuple[int, int]:
    """The rows and columns of a piece."""
    n_rows = min(info.n_rows, 2**16, 2**21 // len(info.columns) + 1)
    return n_rows, 2**16 // n_rows


def to_pieces(table: Table) -> Iterator[bytes]:
    """The pieces to store, numbered from 0 in this order."""
    height, width = _tile(table.info)
    pairs = list(zip(table.columns, table.info.columns, strict=True))
    columns = (on_threads if table.info.n_rows > 50_000 else map)(_narrow, pairs)
    frame = pl.DataFrame([column.alias(str(j)) for j, column in enumerate(columns)])
    groups = [frame[:, left : left + width] for left in range(0, frame.width, width)]
    packed = [pl.String in group.dtypes for group in groups]
    for top, (group, is_packed) in product(range(0, frame.height, height), list(zip(groups, packed, strict=True))):
        # Packing pays for text alone: narrow numbers are small already, and fractions are close to noise.
        yield (
            group.slice(top, height)
            .rechunk()
            .write_ipc_stream(
                None,
                compression="lz4" if is_packed else "uncompressed",
                compat_level=pl.CompatLevel.oldest(),
            )
            .getvalue()
        )


def _narrow(pair: tuple[Series, ColumnInfo]) -> pl.Series:
    """A column in the smallest type that holds it exactly. Writing to the database is the slow part of an upload."""
    series, info = pair
    if len(series.values) <= 200:
        return to_polars(series)
    if info.type == "text" and 0 < info.n_distinct <= min(5000, len(series.values) // 50):
        return pl.Series(series.values).cat.to(pl.Enum(list(series.cells)), strict=False)
    if series.type == "number" and series.values.dtype.kind == "i":
        return pl.Series(series.values).shrink_dtype()
    return to_polars(series).cast(pl.Int64).shrink_dtype() if info.whole else to_polars(series)


def _read_piece(piece: bytes) -> pl.DataFrame:
    columns = arrow.number_columns(piece, at_most=4)
    return arrow.view_numbers(piece, columns) if columns else pl.read_ipc_stream(piece)


@dataclass(frozen=True)
class StoredTable:
    """A table in storage. `fetch` yields the pieces with the given rising numbers (at most 200), in that order."""

    info: TableInfo
    fetch: Callable[[Sequence[int]], Iterable[bytes]]

    def scan(self, names: Iterable[str], start: int = 0, stop: int | None = None) -> Iterator[Series]:
        """The named columns in the table's order, from row `start` up to `stop`. Few are in memory at a time."""
        stop = self.info.n_rows if stop is None else min(stop, self.info.n_rows)
        for info, column in self.load(set(names), start, stop):
            yield replace(to_series(info.name, column), quoted=info.quoted, order=info.order)

    def load(self, wanted: set[str], start: int, stop: int) -> Iterator[tuple[ColumnInfo, pl.Series]]:
        """The same, as they are stored."""
        if self.info.version != 1:
            raise TableError("This dataset was stored by a later version of alphatree. Upgrade to read it.")
        height, width = _tile(self.info)
        across = -(-len(self.info.columns) // width)
        groups = sorted({j // width for j, column in enumerate(self.info.columns) if column.name in wanted})
        bands = range(start // height, -(-stop // height))
        step = max(1, _FETCH // len(bands))
        for some in (groups[i : i + step] for i in range(0, len(groups), step)):
            numbers = [band * across + group for band in bands for group in some]
            batches = (self.fetch(numbers[i : i + _FETCH]) for i in range(0, len(numbers), _FETCH))
            frames = [_read_piece(bytes(piece)) for batch in batches for piece in batch]
            for k in range(len(some)):
                frame = pl.concat(frames[k :: len(some)], rechunk=False).slice(start % height, stop - start)
                pairs = ((self.info.columns[int(column.name)], column) for column in frame)
                yield from (pair for pair in pairs if pair[0].name in wanted)

    def summaries(self) -> dict[str, Summary]:
        """A fact that was not stored is worked out from the column when it is asked for."""
        load, n_rows = lru_cache(1)(lambda name: next(self.scan([name]))), self.info.n_rows
        known = ({fact: getattr(info, fact) for fact in info.model_fields_set} for info in self.info.columns)
        return {facts["name"]: Summary(partial(load, facts["name"]), n_rows=n_rows, **facts) for facts in known}

    def encode(self, plan: Plan) -> Data:
        return encode(plan, self.scan, self.info.spelling)

    def take(self, rows: Mask, note: str) -> Table:
        """Some rows, whose columns keep their types."""
        old = self.info.columns
        columns = [series.take(rows) for series in self.scan(column.name for column in old)]
        new = [describe(series, info.unnamed, info.flaw) for series, info in zip(columns, old, strict=True)]
        info = TableInfo(n_rows=int(rows.sum()), columns=new, notes=[note], spelling=self.info.spelling)
        info.sheet = self.info.sheet
        return Table(columns, info)

    def retyped(self, types: Mapping[str, ColumnType], options: ReadOptions) -> Table:
        """The table with other types, and with more cells missing. Text that held such cells is typed afresh."""
        old, given = self.info.spelling, options.spelling(self.info.spelling.delimiter)
        columns = {series.name: series for series in self.scan(column.name for column in self.info.columns)}
        named = {find_column(columns, name, "types") for name in types}
        for info in self.info.columns:
            if (series := columns[info.name]).type == "text" and info.name not in named:
                is_changed = given.missing and not {*given.missing}.isdisjoint(series.cells)
                columns[info.name] = replace(series, type=None) if is_changed else replace(series, flaw=info.flaw)
        unnamed = {column.name for column in self.info.columns if column.unnamed}
        cells = Cells(columns=columns, n_rows=self.info.n_rows, given=given, typed=False, unnamed=unnamed)
        cells.sheet, cells.sheets = self.info.sheet, self.info.sheets
        table = to_table(cells, types, old)
        new = table.info.spelling
        table.info.spelling = replace(
            new, decimal=new.decimal or old.decimal, date_order=new.date_order or old.date_order
        )
        return table

    def rows(self, offset: int, limit: int) -> list[dict[str, Label | None]]:
        """A page of rows, ready for JSON."""
        if offset >= self.info.n_rows or limit < 1:
            return []
        names = [column.name for column in self.info.columns]
        columns = (to_labels(series.factored()) for series in self.scan(names, offset, offset + limit))
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def to_labels(series: Series) -> list[Label | None]:
    """JSON has no infinity, so that goes as text."""
    cells = [*(str(cell) if cell in (inf, -inf) else cell for cell in series.cells), None]
    return [cells[place] for place in series.values.tolist()]
