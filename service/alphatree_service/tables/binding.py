"""Read rows for a trained model: columns bind by name, and the training types decide what a cell means."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from math import inf, nan
from typing import Any

import numpy as np
import polars as pl

from alphatree_engine.data import DAY, EPOCH, UNSEEN, Column, Data, Floats
from alphatree_engine.export.standalone import fold
from alphatree_service.tables.columns import type_columns
from alphatree_service.tables.formats import read_cells
from alphatree_service.tables.layout import Cells
from alphatree_service.tables.options import Limits, ReadOptions, Source, Spelling, TableError, quote
from alphatree_service.tables.spellings import BOOLEANS, Spellings
from alphatree_service.tables.storage import StoredTable
from alphatree_service.tables.survey import Typed
from alphatree_service.tables.training import copy_into, usable_rows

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
        if type(rows) is not list or not 0 < len(rows) <= _QUICK_ROWS:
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

        A class that training never saw is `UNSEEN`.
        """
        optional = [] if weight is None else [Column(weight)]
        cells, values, extra, warnings = self._read(source, options, limits, [target], optional)
        y, weights = extra[target.name], None if weight is None else extra.get(weight)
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
    ) -> tuple[Cells, Floats, dict[str, Floats], list[str]]:
        """The file's cells, the matrix of features, the further columns by name, and warnings."""
        if options.types:
            raise TableError("types applies to an upload. A model reads each column as it was in training.")
        needed = [*self.required.values(), *needed]
        if isinstance(source, StoredTable):
            names = self._bind([column.name for column in source.info.columns], needed, optional)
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
        copied = set()
        for j, name in self._numbers:
            # Floats go straight from the file to the matrix.
            if (given := cells.columns[names[name]]).dtype == pl.Float64 and not options.missing:
                copy_into(values[:, j], given)
                if not np.isinf(values[:, j]).any():
                    copied.add(columns.pop(name).name)
        typed, _ = type_columns(cells, {names[name]: c.type for name, c in columns.items()}, options, self.spelling)
        warnings = cells.warnings
        encoded = {name: _encode(column, typed.pop(names[name]), warnings) for name, column in columns.items()}
        for j, feature in enumerate(self.features):
            if feature.name not in copied:
                values[:, j] = encoded.pop(feature.name, nan)
        return cells, values, encoded, warnings

    def _bind(self, given: Sequence[str], needed: Sequence[Column], optional: Sequence[Column]) -> dict[str, str]:
        """The table's name for each of the model's columns."""
        known = {column.name for column in (*self.features, *needed, *optional)}
        spare = [name for name in given if name not in known]
        exact, alike, rivals = set(given), _by_fold(spare), _by_fold(known.difference(given))
        names = {}
        for column in (*needed, *optional):
            if column.name in exact:
                names[column.name] = column.name
            elif (name := alike.get(fold(column.name))) is not None and fold(column.name) in rivals:
                names[column.name] = name
        if lacking := [column.name for column in needed if column.name not in names]:
            close = get_close_matches(lacking[0], spare[:1000], n=1)
            remedy = f"Should {quote(close[0])} be {quote(lacking[0])}?" if close else "Send null for unknown values."
            listed = ", ".join(map(quote, lacking[:12])) + (", …" if len(lacking) > 12 else "")
            raise TableError(f"The rows lack the column{'s' * (len(lacking) > 1)} {listed}. {remedy}")
        return names


def _by_fold(names: Iterable[str]) -> dict[str, str]:
    """Names by their folded form, without those that share one."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(fold(name), []).append(name)
    return {folded: group[0] for folded, group in groups.items() if len(group) == 1}


def _encode(column: Column, typed: Typed, warnings: list[str]) -> Floats:
    if column.levels is None:
        assert not isinstance(typed.values, pl.Series)
        return typed.values
    if isinstance(typed.values, pl.Series):
        distinct = typed.values.drop_nulls().unique(maintain_order=True)
        matches = _match_text([str(level) for level in column.levels], distinct.to_list())
        shown = [cell for cell, code in zip(distinct, matches, strict=True) if code == UNSEEN]
        places = typed.values.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        codes: Floats = np.array([*matches, nan])[places]
    else:
        is_date = column.type == "date"
        levels = (
            Spellings(pl.Series(column.levels, dtype=pl.String)).dates["dmy"]
            if is_date
            else np.array(column.levels, np.float64)
        )
        places = np.searchsorted(levels, typed.values)
        missing, seen = np.isnan(typed.values), np.append(levels, nan)[places] == typed.values
        codes = np.where(missing, nan, np.where(seen, places, UNSEEN))
        plain = Column(column.name, column.type, (False, True) if column.type == "boolean" else None)
        shown = [str(plain.show(cell)).removesuffix(".0") for cell in np.unique(typed.values[~missing & ~seen])]
    if shown:
        more = f" and {len(shown) - 10} more" if len(shown) > 10 else ""
        warnings.append(f"Training never saw {', '.join(map(quote, shown[:10]))}{more} in {quote(column.name)}.")
    return codes


def _match_text(levels: Sequence[str], cells: Sequence[str]) -> list[int]:
    """Each cell's level: the same text, or else the only one that the cell could be another spelling of."""
    codes = {level: code for code, level in enumerate(levels)}
    if all(cell in codes for cell in cells):
        return [codes[cell] for cell in cells]
    alike = _by_fold(levels)
    # Other programs retype text on the way: yes becomes true, and 7 becomes 7.0.
    truths = {BOOLEANS.get(folded): level for folded, level in alike.items()}
    if len(levels) == 2 and truths.keys() == {0.0, 1.0}:
        alike = {word: truths[truth] for word, truth in BOOLEANS.items()}
    found = (
        cell if cell in codes else alike.get(fold(cell)) or alike.get(cell.removesuffix(".0"), "") for cell in cells
    )
    return [codes.get(level, UNSEEN) for level in found]
