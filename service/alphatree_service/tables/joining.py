"""Several stored tables as one. Their pieces stay where they are, and are read when their rows are asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import by_simple_form, missing_cells, simplify
from alphatree_engine.columns.data import Spelling
from alphatree_engine.columns.series import Series
from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.options import Limits, TableError
from alphatree_service.tables.pieces import StoredTable
from alphatree_service.tables.table import ColumnInfo, TableInfo, describe

_CELLS_AT_ONCE = 2**22
_DTYPES: dict[str, Any] = {"number": pl.Float64, "boolean": pl.Boolean, "date": pl.Datetime("us"), "text": pl.String}


@dataclass(frozen=True)
class JoinedTable(StoredTable):
    """The rows of `parts`, one after another. It has no pieces of its own."""

    parts: Sequence[StoredTable] = ()

    def load(self, wanted: set[str], start: int, stop: int) -> Iterator[tuple[ColumnInfo, pl.Series]]:
        tops = accumulate((part.info.n_rows for part in self.parts), initial=0)
        spans = [
            (part, max(0, start - top), min(stop - top, part.info.n_rows), _names_in(part.info, self.info))
            for part, top in zip(self.parts, tops, strict=False)
            if top < stop and start < top + part.info.n_rows
        ]
        infos, step = [info for info in self.info.columns if info.name in wanted], 1 + _CELLS_AT_ONCE // (stop - start)
        for some in (infos[i : i + step] for i in range(0, len(infos), step)):
            found: dict[str, list[pl.Series]] = {info.name: [] for info in some}
            for part, first, last, names in spans:
                loaded = part.load({names[name] for name in found if name in names}, first, last)
                columns = {own.name: column for own, column in loaded if own.n_distinct}
                for name, stack in found.items():
                    stack.append(columns.get(names.get(name, ""), pl.Series([None]).new_from_index(0, last - first)))
            yield from ((info, stacked(found.pop(info.name), info)) for info in some)


def stacked(columns: list[pl.Series], info: ColumnInfo) -> pl.Series:
    """Each part has stored the column in the narrowest type for its own rows."""
    widest = _DTYPES[info.type]
    if any(column.dtype == pl.Enum for column in columns):
        levels = [getattr(each.dtype, "categories", each).cast(pl.String).unique() for each in columns]
        widest = pl.Enum(pl.concat(levels).unique().drop_nulls().sort())
    return pl.concat([column.cast(widest) for column in columns])


def _names_in(part: TableInfo, whole: TableInfo) -> dict[str, str]:
    """The part's name for each column that it has: the same, or the only one that differs just in case or spaces."""
    own, names = {column.name for column in part.columns}, {column.name for column in whole.columns}
    alike, lacking = by_simple_form(own - names), by_simple_form(names - own)
    return {name: name for name in own & names} | {name: alike[key] for key, name in lacking.items() if key in alike}


def join(tables: Mapping[str, StoredTable], parts: Sequence[StoredTable], fill: bool, limits: Limits) -> TableInfo:
    """Check that some named tables go together, and describe the rows of their `parts`, a column at a time.

    With `fill`, a column that a table lacks is missing in its rows.
    """
    spellings = [table.info.spelling for table in tables.values()]
    ways = {name: {getattr(each, name) for each in spellings} - {None} for name in ("decimal", "date_order")}
    ways["delimiter"] = {each.delimiter for each in spellings}
    missing = tuple(dict.fromkeys(cell for each in spellings for cell in each.missing))
    spelling = Spelling(**{name: next(iter(found)) for name, found in ways.items() if len(found) == 1}, missing=missing)
    info = TableInfo(version=2, n_rows=sum(part.info.n_rows for part in parts), columns=[], notes=[], spelling=spelling)
    notes = [
        f"The datasets were written with different values of {name}, so rows for prediction must show their own."
        for name in ("decimal", "date_order")
        if len(ways[name]) > 1
    ]
    info.columns = _match_columns(tables, info, fill, notes)
    limits.check_shape(info.n_rows, len(info.columns))
    for name, table in tables.items():
        _refuse_markers(name, table, [cell for cell in missing if cell not in table.info.spelling.missing])
    summaries, whole = [], JoinedTable(info, lambda _: (), parts)
    for series, column in zip(whole.scan(each.name for each in info.columns), info.columns, strict=True):
        if series.order is not None and not {*series.order}.issuperset(series.cells):
            notes.append(f"The datasets disagree on the levels of {quote(series.name)} or their order, so it has none.")
            series.order = None
        summaries.append(describe(series, column.unnamed, column.flaw))
        if column.type == "text" and column.n_distinct < len(series.cells) <= 1000:
            notes += _near_repeats(series)
    return info.model_copy(update={"columns": summaries, "notes": [f"Joined {len(tables)} dataset(s).", *notes[:20]]})


def _match_columns(
    tables: Mapping[str, StoredTable], whole: TableInfo, fill: bool, notes: list[str]
) -> list[ColumnInfo]:
    """The columns of all, each as the first table that has a value in it describes it."""
    for table in tables.values():
        known = set(_names_in(table.info, whole).values())
        whole.columns += [column for column in table.info.columns if column.name not in known]
    found: dict[str, dict[str, ColumnInfo]] = {column.name: {} for column in whole.columns}
    for label, table in tables.items():
        own, names = {column.name: column for column in table.info.columns}, _names_in(table.info, whole)
        for name, sources in found.items():
            if name in names:
                sources[label] = own[names[name]]
            elif fill:
                notes.append(f"The dataset {label} lacks {quote(name)}, which is missing in its rows.")
            else:
                words = "Rename it and upload again or, if its cells there are unknown, set fill_missing to true."
                remedy = Remedy("columns_differ", words, [{"fill_missing": True}])
                raise TableError(f"The dataset {label} lacks the column {quote(name)}.", remedy=remedy)
    return [_common(name, sources) for name, sources in found.items()]


def _common(name: str, sources: dict[str, ColumnInfo]) -> ColumnInfo:
    sources = {label: column for label, column in sources.items() if column.n_distinct} or sources
    (first_label, first), *_ = sources.items()
    flaw = next((column.flaw for column in sources.values() if column.flaw), None)
    for label, column in sources.items():
        if column.type != first.type and column.n_distinct:
            raise TableError(
                f"The column {quote(name)} is of the type {first.type} in {first_label}, but {column.type} in {label}."
                + (f" It {flaw}." if flaw else ""),
                remedy=Remedy("types_differ", "Give it one type with POST /v1/datasets/{id}/retype."),
            )
    orders = [each.order for each in sources.values() if each.order]
    order = max(orders, key=len, default=None)
    if order and any(each != tuple(filter(each.__contains__, order)) for each in orders):
        order = ()  # It takes in no level.
    quoted = all(each.quoted for each in sources.values())
    return first.model_copy(update={"name": name, "flaw": flaw, "quoted": quoted, "order": order})


def _refuse_markers(label: str, table: StoredTable, markers: list[str]) -> None:
    """A model has one list of missing cells, so none may be a value in one part and a gap in another."""
    for series in table.scan(column.name for column in table.info.columns) if markers else ():
        gaps = missing_cells(series.type, markers)
        if series.cells is None:
            is_held = bool(np.isin(series.values, [cell for cell in gaps if isinstance(cell, float)]).any())
        else:
            is_held = not gaps.isdisjoint(series.cells)
        if is_held:
            raise TableError(
                f"Another dataset takes {', '.join(map(quote, markers))} for missing, "
                f"but {label} holds that as a value of {quote(series.name)}.",
                remedy=Remedy("missing_differs", f"List it in missing with POST /v1/datasets/{label}/retype."),
            )


def _near_repeats(series: Series) -> list[str]:
    levels: dict[str, str] = {}
    twins = ((twin, cell) for cell in series.cells if (twin := levels.setdefault(simplify(cell), cell)) != cell)
    return [f"{quote(a)} and {quote(b)} are different levels of {quote(series.name)}." for a, b in twins][:1]
