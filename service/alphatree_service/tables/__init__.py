"""From bytes to the engine's columns, and how those are stored.

    upload     read_table → Table → to_pieces → StoredTable
    training   StoredTable.summaries → the engine's Plan → StoredTable.encode → Data
    use        read_rows or read_labelled → write_csv or write_arrow

Nothing here knows HTTP or SQL. Bad input raises `TableError` or the engine's `InputError`; they and all arguments and
results can be pickled.
"""

from alphatree_service.tables.binding import read_labelled, read_present, read_rows
from alphatree_service.tables.joining import JoinedTable, join
from alphatree_service.tables.options import Limits, ReadOptions, Source, TableError, stored_spelling
from alphatree_service.tables.pieces import StoredTable, to_pieces
from alphatree_service.tables.read.formats import needs_isolation
from alphatree_service.tables.results import write_arrow, write_csv
from alphatree_service.tables.subset import subset
from alphatree_service.tables.table import ColumnSummary, Table, TableInfo, read_table

__all__ = [
    "ColumnSummary",
    "JoinedTable",
    "Limits",
    "ReadOptions",
    "Source",
    "StoredTable",
    "Table",
    "TableError",
    "TableInfo",
    "join",
    "needs_isolation",
    "read_labelled",
    "read_present",
    "read_rows",
    "read_table",
    "stored_spelling",
    "subset",
    "to_pieces",
    "write_arrow",
    "write_csv",
]
