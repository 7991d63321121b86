"""The stored form of a table: numbered pieces, each an Arrow stream of some rows of some columns.

A piece is about half a megabyte, so a page of rows or a few columns is loaded without the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from alphatree_engine.data import Label
from alphatree_service.tables.options import Limits, ReadOptions, Source
from alphatree_service.tables.table import Table, TableInfo


def to_pieces(table: Table) -> Iterator[bytes]:
    """The pieces to store, numbered from 0 in this order."""
    raise NotImplementedError


def spool_table(source: Source, options: ReadOptions, limits: Limits, path: Path) -> TableInfo:
    """Read a table and write its pieces to `path`: the form in which a child process hands one back."""
    raise NotImplementedError


def spooled_pieces(path: Path) -> Iterator[bytes]:
    """The pieces that `spool_table` wrote, in order."""
    raise NotImplementedError


@dataclass(frozen=True)
class StoredTable:
    """A table in storage. `fetch` yields the pieces with the given rising numbers (at most 200), in that order."""

    info: TableInfo
    fetch: Callable[[Sequence[int]], Iterable[bytes]]

    def load(self, names: Sequence[str]) -> pl.DataFrame:
        """Some whole columns."""
        raise NotImplementedError

    def rows(self, offset: int, limit: int) -> list[dict[str, Label | None]]:
        """A page of rows, ready for JSON."""
        raise NotImplementedError
