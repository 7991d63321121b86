"""Some rows of a stored table, loaded without holding the others."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from alphatree_engine.compute.arrays import Ints
from alphatree_service.tables.joining import stacked
from alphatree_service.tables.pieces import StoredTable
from alphatree_service.tables.table import ColumnInfo

_WINDOW = 2**18


def subset(table: StoredTable, rows: Ints) -> StoredTable:
    """The rows with these rising numbers. Its columns are still described as those of the whole."""
    return _Subset(table.info.model_copy(update={"n_rows": len(rows)}), table.fetch, whole=table, picked=rows)


@dataclass(frozen=True)
class _Subset(StoredTable):
    whole: StoredTable = field(kw_only=True)
    picked: Ints = field(kw_only=True)

    def load(self, wanted: set[str], start: int, stop: int) -> Iterator[tuple[ColumnInfo, pl.Series]]:
        rows, found = self.picked[start:stop], {name: list[pl.Series]() for name in wanted}
        for some in np.split(rows, 1 + np.flatnonzero(np.diff(rows // _WINDOW))) if wanted else ():
            places = pl.Series(some - some[0], dtype=pl.UInt32)
            for info, column in self.whole.load(wanted, int(some[0]), int(some[-1]) + 1):
                found[info.name].append(column.gather(places))
        yield from ((info, stacked(found.pop(info.name), info)) for info in self.info.columns if info.name in wanted)
