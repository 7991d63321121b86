"""Read rows for a trained model: columns bind by name, and the training types decide what a cell means."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from math import inf, nan
from typing import Any

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import by_simple_form, other_spellings, simplify
from alphatree_engine.columns.data import DAY, EPOCH, UNSEEN, Column, Data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.settings.declaring import class_key
from alphatree_service.tables.columns import on_threads, type_columns
from alphatree_service.tables.options import Limits, ReadOptions, Source, Spelling, TableError, quote
from alphatree_service.tables.pieces import StoredTable
from alphatree_service.tables.plan import copy_into, usable_rows
from alphatree_service.tables.read.formats import read_cells
from alphatree_service.tables.read.layout import Cells
from alphatree_service.tables.spellings import Spellings
from alphatree_service.tables.survey import Typed
from alphatree_service.tables.table import ColumnInfo

_PLAIN_NUMBER, _DAY = r"^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$", r"^\d{4}-\d\d-\d\d$"
"""Text that a stored number or date spells out again."""
_QUICK_ROWS = 200
_EPOCH_DAY = EPOCH.toordinal()


@dataclass(frozen=True)
class Rows:
    values: Floats
    """Rows × all the features, in either memory order. Those not required hold NaN."""
    warnings: list[str]


class Binder:
    """Encodes rows for one model. Build it once and keep it; it is safe in threads and can be pickled.

    `required` names the features to read (default: all). `spelling` is the training table's `TableInfo.spelling`,
    which is to be kept with the tree.
    """

    def __init__(
        self, features: Sequence[Column], required: Collection[str] | None = None, spelling: Spelling | None = None
    ) -> None:
        self.features, self.spelling = tuple(features), spelling or Spelling()
        names = {feature.name for feature in features} if required is None else set(required)
        self.required = {j: feature for j, feature in enumerate(features) if feature.name in names}
        self._blank = [nan] * len(features)
        self._numbers = [(j, f.name) for j, f in self.required.items() if f.levels is None and f.type == "number"]
        self._dates = [(j, f.name) for j, f in self.required.items() if f.levels is None and f.type == "date"]
        self._levels: list[tuple[int, str, dict[object, float]]] = [
            (j, f.name, {None: nan} | {level: float(code) for code, level in enumerate(f.levels)})
            for j, f in self.required.items()
            if f.levels is not None
        ]

    def quick(self, body: Any) -> Floats | None:
        """Encode parsed JSON of a few plain rows in microseconds. None means: give the bytes to `read`.

        Plain means exact names, true numbers, known levels and ISO days, which need none of the reader's rules.
        """
        rows = body.get("rows") if type(body) is dict and len(body) == 1 else body
        if self.spelling.missing or type(rows) is not list or not 0 < len(rows) <= _QUICK_ROWS:
            return None
        encoded = []
        try:
            for row in rows:
                if type(row) is not dict:
                    return None
                cells = self._blank.copy()
                for j, name in self._numbers:
                    value = row[name]
                    if (type(value) is float and -inf < value < inf) or type(value) is int:
                        cells[j] = value
                    elif value is not None:
                        return None
                for j, name, codes in self._levels:
                    cells[j] = codes[row[name]]
                for j, name in self._dates:
                    if (value := row[name]) is not None:
                        if len(value) != 10 or value[7] != "-":
                            return None
                        cells[j] = (date.fromisoformat(value).toordinal() - _EPOCH_DAY) * DAY
                encoded.append(cells)
            return np.array(encoded, np.float64)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None

    def read(self, source: Source | StoredTable, options: ReadOptions, limits: Limits) -> Rows:
        """Encode every row of a file or a stored table, for prediction."""
        cells, values, _, warnings = self._read(source, options, limits, [], [])
        if cells.slots is not None or cells.n_trailing:
            slots = np.arange(len(values)) if cells.slots is None else cells.slots
            shape = int(slots[-1]) + 1 + cells.n_trailing, len(self.features)
            limits.check_filled(*shape, values.size)
            values, filled = np.full(shape, nan, order="F"), values
            values[slots] = filled
        return Rows(values, warnings)

    def read_labelled(
        self,
        source: Source | StoredTable,
        options: ReadOptions,
        limits: Limits,
        target: Column,
        weight: str | None = None,
    ) -> tuple[Data, list[str]]:
        """Encode the rows that have a target, with warnings. `weight` is used if the table has that column.

        Classes that training never saw are added to the end of the target's.
        """
        optional = [] if weight is None else [Column(weight)]
        cells, values, extra, warnings = self._read(source, options, limits, [target], optional)
        y, new_classes = extra[target.name]
        weights = extra[weight][0] if weight in extra else None
        if new_classes:
            target = replace(target, levels=(*(target.levels or ()), *new_classes))
        if weights is not None and (weights < 0).any():
            raise TableError(f"The weight {quote(weight)} is negative on {cells.where(int((weights < 0).argmax()))}.")
        keep, left_out = usable_rows(target.name, ~np.isnan(y), weights)
        values, weights = values[keep] if left_out else values, None if weights is None else weights[keep]
        return Data(values, self.features, y[keep], target, weights), warnings + left_out

    def _read(
        self,
        source: Source | StoredTable,
        options: ReadOptions,
        limits: Limits,
        needed: Sequence[Column],
        optional: Sequence[Column],
    ) -> tuple[Cells, Floats, dict[str, tuple[Floats, list[str]]], list[str]]:
        """The file's cells, the matrix of features, the further columns by name, and warnings."""
        if options.types:
            raise TableError("types applies to an upload. A model reads each column as it was in training.")
        options = options.model_copy(update={"missing": [*options.missing, *self.spelling.missing]})
        needed = [*self.required.values(), *needed]
        if isinstance(source, StoredTable):
            names = self._bind([column.name for column in source.info.columns], needed, optional)
            stored = {column.name: column for column in source.info.columns}
            for column in needed:
                _refuse_if_retyped(column, stored[names[column.name]])
            cells = Cells(pl.DataFrame(height=source.info.n_rows), typed=True, columns=source.load(names.values()))
        else:
            cells = read_cells(source, options, limits, {column.name: column.type for column in needed})
            if not cells.frame.height and not cells.nested:
                raise TableError("The table is empty: it has no rows of data. Send at least one row.")
            names = self._bind([*cells.columns, *cells.nested], needed, optional)
        for name in names.values():
            if name in cells.nested:
                raise TableError(f"The column {quote(name)} holds lists, objects or bytes. Give one value in each row.")
            if name in cells.absent:
                raise TableError(f"Row {cells.absent[name] + 1} lacks {quote(name)}. If it is unknown, send null.")
        limits.check_shape(cells.frame.height, len(self.features))

        columns = {column.name: column for column in (*needed, *optional) if column.name in names}
        values = np.empty((cells.frame.height, len(self.features)), order="F")

        def copy(number: tuple[int, str]) -> bool:
            """Floats go straight from the file to the matrix."""
            j, name = number
            if (given := cells.columns[names[name]]).dtype != pl.Float64 or options.missing:
                return False
            copy_into(values[:, j], given)
            return not np.isinf(values[:, j]).any()

        done = (on_threads if len(values) > 50_000 else map)(copy, self._numbers)
        copied = {name for (_, name), is_done in zip(self._numbers, done, strict=True) if is_done}
        columns = {name: column for name, column in columns.items() if name not in copied}
        typed, _ = type_columns(cells, {names[name]: c.type for name, c in columns.items()}, options, self.spelling)
        encoded = {name: _encode(column, typed.pop(names[name])) for name, column in columns.items()}
        warnings = cells.warnings + [_never_seen(name, new) for name, (_, new) in encoded.items() if new]
        for j, feature in enumerate(self.features):
            if feature.name not in copied:
                values[:, j], new = encoded.pop(feature.name, (nan, []))
                if new:
                    values[values[:, j] >= len(feature.levels or ()), j] = UNSEEN
        return cells, values, encoded, warnings

    def _bind(self, given: Sequence[str], needed: Sequence[Column], optional: Sequence[Column]) -> dict[str, str]:
        """The table's name for each of the model's columns."""
        known = {column.name for column in (*self.features, *needed, *optional)}
        spare = [name for name in given if name not in known]
        exact, alike, rivals = set(given), by_simple_form(spare), by_simple_form(known.difference(given))
        names = {}
        for column in (*needed, *optional):
            if column.name in exact:
                names[column.name] = column.name
            elif (name := alike.get(simplify(column.name))) is not None and simplify(column.name) in rivals:
                names[column.name] = name
        if lacking := [column.name for column in needed if column.name not in names]:
            close = get_close_matches(lacking[0], spare[:1000], n=1)
            remedy = f"Should {quote(close[0])} be {quote(lacking[0])}?" if close else "Send null for unknown values."
            if not close and lacking[0] not in {feature.name for feature in self.features}:
                remedy = "It is the target, which scoring needs."
            listed = ", ".join(map(quote, lacking[:12])) + (", …" if len(lacking) > 12 else "")
            raise TableError(f"The rows lack the column{'s' * (len(lacking) > 1)} {listed}. {remedy}")
        return names


def _refuse_if_retyped(column: Column, stored: ColumnInfo) -> None:
    """An upload that lacked some levels may have been given another type, which no longer tells the rest apart."""
    if column.type != "text" or stored.type == "text":
        return
    levels = pl.Series(column.levels, dtype=pl.String)
    spellings = Spellings(levels)
    lost = spellings.markers & (stored.n_missing > 0)
    if stored.n_distinct and stored.type == "number":
        lost |= ~np.isnan(np.fmax(*spellings.numbers.values())) & ~levels.str.contains(_PLAIN_NUMBER).to_numpy()
    elif stored.type == "boolean":
        lost |= ~np.isnan(spellings.booleans) & ("true" not in other_spellings(levels.to_list()))
    elif stored.type == "date":
        lost |= (
            ~np.isnan(np.fmax(spellings.dates["dmy"], spellings.dates["mdy"])) & ~levels.str.contains(_DAY).to_numpy()
        )
    if lost.any():
        raise TableError(
            f"The column {quote(stored.name)} was text in training, but this dataset holds it as {stored.type}s, in "
            f"which the level {quote(levels[int(lost.argmax())])} is lost. Upload it with types={stored.name}:text."
        )


def _encode(column: Column, typed: Typed) -> tuple[Floats, list[str]]:
    """A column's cells, and the levels that training never saw. Their codes follow those of the known levels."""
    if column.levels is None:
        assert not isinstance(typed.values, pl.Series)
        return typed.values, []
    if isinstance(typed.values, pl.Series):
        distinct = typed.values.drop_nulls().unique(maintain_order=True)
        matches = np.array(_match_text([str(level) for level in column.levels], distinct.to_list()), np.float64)
        new = distinct.filter(matches == UNSEEN).to_list()
        matches[matches == UNSEEN] = len(column.levels) + np.arange(len(new))
        places = typed.values.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return np.append(matches, nan)[places], new
    if column.type == "date":
        levels = Spellings(pl.Series(column.levels, dtype=pl.String)).dates["dmy"]
    else:
        levels = np.array(column.levels, np.float64)
    places = np.searchsorted(levels, typed.values)
    missing = np.isnan(typed.values)
    unseen = ~missing & (np.append(levels, nan)[places] != typed.values)
    cells, among_new = np.unique(typed.values[unseen], return_inverse=True)
    places[unseen] = len(levels) + among_new
    plain = Column(column.name, column.type, (False, True) if column.type == "boolean" else None)
    return np.where(missing, nan, places), [class_key(plain.show(cell)).removesuffix(".0") for cell in cells]


def _never_seen(name: str, levels: list[str]) -> str:
    more = f" and {len(levels) - 10} more" if len(levels) > 10 else ""
    return f"Training never saw {', '.join(map(quote, levels[:10]))}{more} in {quote(name)}."


def _match_text(levels: Sequence[str], cells: Sequence[str]) -> list[int]:
    """Each cell's level: the same text, or else the only one that the cell could be another spelling of."""
    codes = {level: code for code, level in enumerate(levels)}
    if all(cell in codes for cell in cells):
        return [codes[cell] for cell in cells]
    # Other programs retype text on the way: yes becomes true, and 7 becomes 7.0.
    alike = other_spellings(levels)
    found = (
        cell if cell in codes else alike.get(simplify(cell)) or alike.get(cell.removesuffix(".0"), "") for cell in cells
    )
    return [codes.get(level, UNSEEN) for level in found]
