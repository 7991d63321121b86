"""The stored form of a table: numbered pieces, each an Arrow stream of some rows of some columns.

A piece has about 65,000 cells, so a page of rows or a few columns is loaded without the rest. Pieces run across
the columns, then down the rows. Stored tables depend on that order and on `_tile`: to change either, raise
`TableInfo.version` and keep reading this one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import polars as pl

from alphatree_engine.columns.data import Label
from alphatree_service.tables.columns import DTYPES, on_threads
from alphatree_service.tables.options import TableError
from alphatree_service.tables.read import arrow
from alphatree_service.tables.spellings import LONGEST_EXACT, as_text
from alphatree_service.tables.table import ColumnInfo, Table, TableInfo

_FETCH = 32


def _tile(info: TableInfo) -> tuple[int, int]:
    """The rows and columns of a piece."""
    n_rows = min(info.n_rows, 2**16, 2**21 // len(info.columns) + 1)
    return n_rows, 2**16 // n_rows


def to_pieces(table: Table) -> Iterator[bytes]:
    """The pieces to store, numbered from 0 in this order."""
    height, width = _tile(table.info)
    columns = list(zip(table.frame, table.info.columns, strict=True))
    frame = pl.DataFrame(on_threads(_narrow, columns)) if table.info.n_rows > 5000 else table.frame
    groups = [frame[:, left : left + width] for left in range(0, frame.width, width)]
    for top, group in product(range(0, frame.height, height), groups):
        # Packing pays for text alone: narrow numbers are small already, and fractions are close to noise.
        yield (
            group.slice(top, height)
            .rechunk()
            .write_ipc_stream(
                None,
                compression="lz4" if pl.String in group.dtypes else "uncompressed",
                compat_level=pl.CompatLevel.oldest(),
            )
            .getvalue()
        )


def _narrow(pair: tuple[pl.Series, ColumnInfo]) -> pl.Series:
    """A column in the smallest type that holds it exactly. Writing to the database is the slow part of an upload."""
    column, info = pair
    if info.whole:
        return column.cast(pl.Int64).shrink_dtype()
    if info.type == "text" and 0 < info.n_distinct <= min(5000, len(column) // 50):
        return column.cast(pl.Enum(column.unique().drop_nulls()))
    return column


def _read_piece(piece: bytes) -> pl.DataFrame:
    columns = arrow.number_columns(piece, at_most=4)
    return arrow.view_numbers(piece, columns) if columns else pl.read_ipc_stream(piece)


@dataclass(frozen=True)
class StoredTable:
    """A table in storage. `fetch` yields the pieces with the given rising numbers (at most 200), in that order."""

    info: TableInfo
    fetch: Callable[[Sequence[int]], Iterable[bytes]]

    def scan(self, names: Iterable[str], start: int = 0, stop: int | None = None) -> Iterator[tuple[str, pl.Series]]:
        """The named columns in the table's order, from row `start` up to `stop`. Few are in memory at a time."""
        if self.info.version != 1:
            raise TableError("This dataset was stored by a later version of alphatree. Upgrade to read it.")
        wanted, (height, width) = set(names), _tile(self.info)
        across = -(-len(self.info.columns) // width)
        groups = sorted({j // width for j, column in enumerate(self.info.columns) if column.name in wanted})
        stop = self.info.n_rows if stop is None else min(stop, self.info.n_rows)
        bands = range(start // height, -(-stop // height))
        step = max(1, _FETCH // len(bands))
        for some in (groups[i : i + step] for i in range(0, len(groups), step)):
            numbers = [band * across + group for band in bands for group in some]
            batches = (self.fetch(numbers[i : i + _FETCH]) for i in range(0, len(numbers), _FETCH))
            frames = [_read_piece(bytes(piece)) for batch in batches for piece in batch]
            for k in range(len(some)):
                frame = pl.concat(frames[k :: len(some)], rechunk=False).slice(start % height, stop - start)
                for column in frame:
                    if (info := self.info.columns[int(column.name)]).name in wanted:
                        yield info.name, column.cast(DTYPES[info.type])

    def load(self, names: Iterable[str]) -> dict[str, pl.Series]:
        """Some whole columns, by name."""
        return dict(self.scan(names))

    def rows(self, offset: int, limit: int) -> list[dict[str, Label | None]]:
        """A page of rows, ready for JSON."""
        if offset >= self.info.n_rows or limit < 1:
            return []
        names = [column.name for column in self.info.columns]
        columns = (to_labels(column) for _, column in self.scan(names, offset, offset + limit))
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def to_labels(column: pl.Series) -> list[Label]:
    """A typed column's values as JSON shows them: whole numbers as integers, and dates in ISO form."""
    if column.dtype == pl.Float64:
        return [int(v) if v is not None and v.is_integer() and abs(v) <= LONGEST_EXACT else v for v in column.to_list()]
    return (as_text(column) if column.dtype == pl.Datetime else column).to_list()
