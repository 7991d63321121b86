"""Read a file or a stored table with a model's binder."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns import cells
from alphatree_engine.columns.binding import Binder, Rows
from alphatree_engine.columns.data import Column, Data
from alphatree_engine.columns.plan import find_column
from alphatree_engine.columns.raw import Wanted
from alphatree_engine.columns.series import Series, to_label
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.kept import as_sent, with_gaps
from alphatree_service.tables.options import Limits, ReadOptions, Source, TableError
from alphatree_service.tables.pieces import StoredTable, to_labels
from alphatree_service.tables.read.formats import read_cells
from alphatree_service.tables.read.named import Cells
from alphatree_service.tables.table import ColumnInfo


class SentRows(NamedTuple):
    values: Floats
    warnings: list[str]
    kept: dict[str, Any]


def read_rows(binder: Binder, source: Source | StoredTable, options: ReadOptions, limits: Limits) -> SentRows:
    """Encode every row, for prediction. An empty one is answered too, so that answers line up with rows."""
    table = _open(binder, source, options, limits, None)
    values, warnings = binder.bind(table)
    kept = _kept(table, names, limits) if (names := options.kept_columns()) else {}
    if table.slots is not None or table.n_trailing:
        slots = np.arange(len(values)) if table.slots is None else table.slots
        shape = int(slots.max(initial=-1)) + 1 + table.n_trailing, len(binder.features)
        limits.check_filled(*shape, values.size)
        values, filled = np.full(shape, np.nan, order="F"), values
        values[slots] = filled
        kept = {name: with_gaps(column, slots, len(values)) for name, column in kept.items()}
        warnings.append(f"{len(values) - len(filled)} empty row(s) were answered as if every value were missing.")
    return SentRows(values, table.warnings + warnings, kept)


def _kept(table: Cells, names: Sequence[str], limits: Limits) -> dict[str, Any]:
    if not (table.n_rows or table.columns):
        return {name: [] for name in names}
    own = {name: find_column(table.columns, name, "keep") for name in names}
    limits.check_shape(table.n_rows, len(own))
    if isinstance(table, _StoredCells):
        cells = {series.name: to_labels(series.factored()) for series in table.stored.scan(own.values())}
        return {name: cells[own[name]] for name in own}
    return {name: as_sent(name, table.columns[own[name]], table.typed) for name in own}


def read_labelled(
    binder: Binder,
    source: Source | StoredTable,
    options: ReadOptions,
    limits: Limits,
    target: Column,
    weight: str | None = None,
) -> Data:
    """Encode the rows that have a target. `weight` is used if the table has that column."""
    table = _open(binder, source, options, limits, target)
    data = binder.labelled(table, target, weight=weight)
    return replace(data, warnings=(*table.warnings, *data.warnings)) if table.warnings else data


def read_present(
    binder: Binder,
    choose: Callable[[Collection[str]], Binder],
    source: Source | StoredTable,
    options: ReadOptions,
    limits: Limits,
) -> tuple[Binder, Rows]:
    """Encode the rows that are not empty, with the binder that `choose` gives for the table's columns."""
    is_stored = isinstance(source, StoredTable)
    names = [each.name for each in (source.info.columns if isinstance(source, StoredTable) else binder.features)]
    table = _open(binder := choose(names), source, options, limits, None)
    binder = binder if is_stored else choose(table.columns)
    values, warnings = binder.bind(table)
    return binder, Rows(values, table.warnings + warnings)


@dataclass(kw_only=True)
class _StoredCells(Cells):
    stored: StoredTable

    def series(self, wanted: Wanted, stop: int | None = None) -> Iterable[Series]:
        return self.stored.scan(wanted, 0, stop)


def _open(
    binder: Binder, source: Source | StoredTable, options: ReadOptions, limits: Limits, target: Column | None
) -> Cells:
    if options.types:
        raise TableError("types applies to an upload. A model reads each column as it was in training.")
    needed = (
        binder.required
        if target is None
        else binder.required | {each.name: each for each in (target, target.companion) if each}
    )
    if isinstance(source, StoredTable):
        columns = {column.name: column for column in source.info.columns}
        table: Cells = _StoredCells(columns=columns, n_rows=source.info.n_rows, given=options.spelling(), stored=source)
        for name, own in binder.names_in(table, None if target is None else target.name).items():
            _refuse_if_retyped(needed[name], columns[own])
    else:
        if kept := options.kept_columns():
            needed = {name: Column(name, "text") for name in kept} | needed
        table = read_cells(source, options, limits, needed)
        if target and not table.n_rows:
            raise TableError("The table is empty: it has no rows of data. Send at least one row.")
    limits.check_shape(table.n_rows, len(binder.features))
    return table


def _refuse_if_retyped(column: Column, stored: ColumnInfo) -> None:
    """An upload that lacked some levels may have been given another type, which no longer tells the rest apart."""
    if column.type != "text" or stored.type == "text":
        return
    feature = cells.Feature("text", column.levels)
    for level in map(str, feature.levels):
        text = cells.narrow(level)
        readings = {"number": cells.numbers(text), "date": cells.dates(text), "boolean": [cells.truth(text)]}
        labels = [
            to_label(value, stored.type) for value in readings[stored.type] if value == value and stored.n_distinct
        ]
        if (stored.n_missing and text in cells.MISSING_MARKS) or any(feature.read(each) != level for each in labels):
            raise TableError(
                f"The column {quote(stored.name)} was text in training, but this dataset holds it as {stored.type}s, "
                f"in which the level {quote(level)} is lost.",
                remedy=Remedy("lost_level", f"Upload it with types={stored.name}:text."),
            )
