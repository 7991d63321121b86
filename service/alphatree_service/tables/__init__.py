"""From bytes to typed columns, and from those to the engine's arrays.

    upload     read_table → Table → to_pieces → StoredTable
    training   plan_training(TableInfo) → Plan → encode(StoredTable) → Data
    use        Binder.quick or Binder.read → Rows → write_csv or write_arrow

Nothing here knows HTTP or SQL. Bad input raises `TableError`; it and all arguments and results can be pickled.
"""

from alphatree_service.tables.binding import Binder, Rows
from alphatree_service.tables.options import Limits, ReadOptions, Source, Spelling, TableError
from alphatree_service.tables.pieces import StoredTable, to_pieces
from alphatree_service.tables.plan import Encoded, Ignored, Plan, encode, plan_training
from alphatree_service.tables.read.formats import needs_isolation
from alphatree_service.tables.results import write_arrow, write_csv
from alphatree_service.tables.table import ColumnInfo, ColumnSummary, Table, TableInfo, read_table

__all__ = [
    "Binder",
    "ColumnInfo",
    "ColumnSummary",
    "Encoded",
    "Ignored",
    "Limits",
    "Plan",
    "ReadOptions",
    "Rows",
    "Source",
    "Spelling",
    "StoredTable",
    "Table",
    "TableError",
    "TableInfo",
    "encode",
    "needs_isolation",
    "plan_training",
    "read_table",
    "to_pieces",
    "write_arrow",
    "write_csv",
]
