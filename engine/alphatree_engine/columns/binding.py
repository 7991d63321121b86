"""Read rows for a trained model: columns bind by name, and the training types decide what a cell means."""

import copy
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches
from math import nan
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from alphatree_engine.columns import cells
from alphatree_engine.columns.data import UNSEEN, Column, ColumnType, Data, Label, Spelling
from alphatree_engine.columns.encoding import outcomes, usable_rows
from alphatree_engine.columns.raw import RawTable, as_table
from alphatree_engine.columns.series import PLAIN_NUMBERS, Series
from alphatree_engine.columns.signs import unknown_labels
from alphatree_engine.columns.survey import read_columns
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.compute.threads import run_jobs, usable_threads
from alphatree_engine.errors import InputError, quote

FEW_ROWS = 32
"""Up to this many, a table is read sooner as a whole than by its columns."""
_LISTS = frozenset({list, tuple})
_ODD = (KeyError, TypeError, ValueError, OverflowError)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d(:\d\d)?)?", re.ASCII)
_NUMBERS: Any = msgspec.json.Decoder(list[float | None])
_GAPS: Any = {"": "null", "NA": "null"}
_SURE_POINT = re.compile(r"\.(?![0-9]{3}\b)|\b0\.|[0-9]{4}\.")


class Rows(NamedTuple):
    values: Floats
    """Rows × all the features, in either memory order. Those that are not required hold 0."""
    warnings: list[str]


class Binder:
    """Encodes rows as a tree's features. Build it once and keep it; it is safe in threads and can be pickled."""

    def __init__(self, features: Sequence[Column], spelling: Spelling = Spelling()) -> None:
        self.features, self.spelling = tuple(features), spelling
        self._read_with({j: _Reader(feature, spelling) for j, feature in enumerate(features)})
        self._names = list(self.required)
        self.header = spelling.header or self._names
        only_numbers = all(each.type == "number" and not each.is_categorical for each in features)
        self._plain_width = len(features) if only_numbers and not (spelling.missing or spelling.header) else None

    def only(self, required: Collection[int]) -> Self:
        """A binder that reads just the features with these indices. It shares this one's tables of levels."""
        other = copy.copy(self)
        other._read_with({j: self._readers[j] for j in required})
        return other

    def _read_with(self, readers: dict[int, "_Reader"]) -> None:
        self.required = {reader.column.name: reader.column for reader in readers.values()}
        self._own_names = {name: name for name in self.required}
        numbers = {j: reader.column.name for j, reader in readers.items() if reader.is_amount}
        self._readers, self._others = readers, {j: reader for j, reader in readers.items() if j not in numbers}
        self._number_names, self._amounts = list(numbers.values()), next(map(readers.get, numbers), None)
        self._among_numbers = np.full(len(self.features), len(numbers), np.intp)
        self._among_numbers[list(numbers)] = range(len(numbers))

    def bind(self, table: Any) -> Rows:
        """Encode every row of a data frame, a dict of columns, a list of rows as dicts, or a matrix."""
        if type(table) is np.ndarray and table.shape[1:] == (self._plain_width,) and table.dtype.kind in "fiu":
            return Rows(np.asarray(table, np.float64), [])
        table = table if isinstance(table, RawTable) else self.as_table(table)
        if not (table.n_rows or table.columns):
            return Rows(np.empty((0, len(self.features))), [])
        return self._read(table, self.names_in(table))

    def encode(self, table: Any) -> Floats:
        """The values of `bind`, with its warnings given as Python's."""
        rows = self.bind(table)
        for warning in rows.warnings:
            warnings.warn(warning, stacklevel=3)
        return rows.values

    def labelled(self, table: RawTable, target: Column, y: str | None = None, weight: str | None = None) -> Data:
        """Encode the rows that have a target, in the column `y` or else under its own name.

        `weight` is used if the table has that column. Classes that training never saw follow the target's own.
        """
        y, reader = y or target.name, _Reader(target, self.spelling)
        names, companion = self.names_in(table, y, weight, target.companion), target.companion
        values, said = self._read(table, names)
        values[:, [feature.levels == () for feature in self.features]] = nan  # With no level, 0 is no code.
        wanted: dict[str, ColumnType] = {names[y]: reader.type} | ({names[weight]: "number"} if weight in names else {})
        columns = self._typed(table, wanted | ({names[companion.name]: companion.type} if companion else {}))
        codes, new = reader.encode(columns[names[y]])
        labels = list(map(str, (*(target.levels or ()), *new))) if target.type == "text" else []
        if unknown := tuple(label for label in unknown_labels(labels) if label in new):
            codes, new = reader.encode(columns[names[y]].tidied(unknown))
        if new:
            target, said = replace(target, levels=(*(target.levels or ()), *new)), [*said, _never_seen(target, new)]
        weighed = columns[names[weight]] if weight in names else None
        beside = columns[names[companion.name]] if companion else None
        kept, weights, left_out = usable_rows(Series(target.name, "number", codes), weighed, beside)
        if kept is not None:
            values, codes = values[kept], codes[kept]
        return Data(
            values,
            self.features,
            **outcomes(target, codes, beside and beside.take(kept)),
            weights=weights,
            kept=kept,
            spelling=self.spelling,
            warnings=(*said, *left_out),
        )

    def as_table(self, table: Any) -> RawTable:
        if hasattr(table, "iloc") and table.ndim == 2 and len(table) <= FEW_ROWS and table.columns.is_unique:
            table = dict(zip(table.columns.tolist(), table.to_numpy(object).T.tolist(), strict=True))
        return as_table(table, self.header, self._names)

    def names_in(
        self, table: RawTable, target: str | None = None, weight: str | None = None, companion: Column | None = None
    ) -> dict[str, str]:
        """The table's name for each column that is read: its own, or the only one that is much like it."""
        if not (target or weight or table.absent) and self.required.keys() <= table.columns.keys():
            return self._own_names
        needed = self.required if target is None else [*self.required, target, *([companion.name] if companion else [])]
        names = {name: name for name in (*needed, *filter(None, [weight])) if name in table.columns}
        if len(names) < len(needed) + bool(weight):
            known = {*self._names, *needed, *filter(None, [weight])}
            spare, lacking = [name for name in table.columns if name not in known], known.difference(table.columns)
            alike, rivals = cells.by_simple_form(spare), cells.by_simple_form(lacking)
            names |= {name: alike[simple] for simple, name in rivals.items() if simple in alike}
            if lost := [name for name in needed if name not in names]:
                remedy = "It is the target, which scoring needs." if lost[0] == target else "Scoring needs it."
                remedy = "Send null for unknown values." if lost[0] in self.required else remedy
                if close := get_close_matches(lost[0], spare[:1000], n=1):
                    remedy = f"Should {quote(close[0])} be {quote(lost[0])}?"
                listed = ", ".join(map(quote, lost[:12])) + (", …" if len(lost) > 12 else "")
                raise InputError(f"The rows lack the column{'s' * (len(lost) > 1)} {listed}. {remedy}")
        for name in needed if table.absent else ():
            if (row := table.absent.get(names[name])) is not None:
                raise InputError(f"Row {row + 1} lacks {quote(names[name])}. If it is unknown, send null.")
        return names

    def _read(self, table: RawTable, names: dict[str, str]) -> Rows:
        overridden = table.given.missing or table.given.decimal == ","
        columns, readers, rest = None if overridden else self._numbers_at_once(table, names), self._others, {}
        if columns is None:
            columns, readers = np.zeros((len(self.features), table.n_rows)), self._readers
        for j, reader in readers.items():
            column = table.columns[name := names[reader.column.name]]
            try:
                columns[j] = reader.plain(column if type(column) in _LISTS and not overridden else None)
            except _ODD:
                rest[j] = name
        return Rows(columns.T, self._survey(table, rest, columns) if rest else [])

    def _numbers_at_once(self, table: RawTable, names: dict[str, str]) -> Floats | None:
        """Features × rows, with the amounts filled in and 0 elsewhere, if the rows are few and those are all plain."""
        if table.n_rows > FEW_ROWS or self._amounts is None:
            return None
        columns, flat = table.columns, list[Any]()
        for name in self._number_names:
            if type(column := columns[names[name]]) not in _LISTS:
                return None
            flat += column
        try:
            values = np.array(self._amounts.plain(flat) + [0.0] * table.n_rows, np.float64)
        except _ODD:
            return None
        return values.reshape(len(self._number_names) + 1, table.n_rows).take(self._among_numbers, 0)

    def _survey(self, table: RawTable, rest: dict[int, str], columns: Floats) -> list[str]:
        """Fill in the features whose cells are not plain, and tell of the levels that training never saw."""
        typed, unseen = self._typed(table, {name: self._readers[j].type for j, name in rest.items()}), {}

        def fill(j: int) -> None:
            columns[j], unseen[j] = self._readers[j].encode(typed.pop(rest[j]))
            if unseen[j]:
                columns[j, columns[j] >= len(self.features[j].levels or ())] = UNSEEN

        run_jobs(fill, rest, usable_threads(None, table.n_rows * len(rest) // 10))
        return [_never_seen(self.features[j], unseen[j]) for j in rest if unseen[j]]

    def _typed(self, table: RawTable, wanted: dict[str, ColumnType]) -> dict[str, Series]:
        """Text stays as it was sent, since a level that is spelled exactly so comes first."""
        texts = {} if table.given.missing else {name: kind for name, kind in wanted.items() if kind == "text"}
        others = {name: kind for name, kind in wanted.items() if name not in texts}
        typed = read_columns(table, others, self.spelling)[0] if others else {}
        return typed | {series.name: series for series in table.series(texts)}


class _Reader:
    """Encodes one column of a model."""

    def __init__(self, column: Column, spelling: Spelling) -> None:
        self.column, levels = column, column.levels or ()
        self.feature = cells.Feature(column.type, column.levels, spelling.missing)
        self.codes: dict[Any, float] = {None: nan, "": nan, **{level: float(code) for code, level in enumerate(levels)}}
        is_long = any(type(level) is int and abs(level) >= cells.LONGEST_EXACT for level in levels)
        self.type: ColumnType = "text" if is_long else column.type
        self.is_amount = column.type == "number" and not column.is_categorical

    def plain(self, column: Any) -> Any:
        """A list of true numbers, known levels, or text that leaves no doubt needs no survey. Any other raises."""
        if self.column.is_categorical:
            values = list(map(self.codes.__getitem__, column))
        elif self.type == "date":
            values = [
                nan if cell in (None, "") else cells.microseconds(_ISO.fullmatch(cell) and cell) for cell in column
            ]
        elif PLAIN_NUMBERS.issuperset(map(type, column)):
            values = column
        else:
            # JSON's numbers are the plain ones, and its parser is several times as quick as `float`.
            text = ",".join(column)
            if "N" in text or not all(column):
                text = ",".join(map(_GAPS.get, column, column))
            values = _NUMBERS.decode(f"[{text}]")
            if len(values) != len(column) or ("." in text and not _SURE_POINT.search(text)):
                raise ValueError
        if self.feature.missing and not self.feature.missing.isdisjoint((*column, *values)):
            raise ValueError
        return values

    def encode(self, series: Series) -> tuple[Floats, list[Label]]:
        """A typed column's values, and the levels that training never saw, whose codes follow the known ones."""
        if not self.column.is_categorical:
            return np.asarray(series.values, np.float64), []
        series, n_levels = series.factored(), len(self.column.levels or ())
        codes, new = list[float](), dict[Label, int]()
        for cell in series.cells:
            try:
                level = self.feature.read(cell)
            except ValueError:
                raise InputError(f"The column {quote(series.name)} must hold numbers, not {quote(cell)}.") from None
            if level is cells.UNSEEN:
                codes.append(new.setdefault(cells.spell(cell) if self.type == "text" else cell, n_levels + len(new)))
            else:
                codes.append(self.codes[level])
        return series.spread(codes), list(new)


def _never_seen(column: Column, levels: list[Label]) -> str:
    listed = ", ".join(quote(cells.spell(level)) for level in levels[:10])
    more = f" and {len(levels) - 10} more" if len(levels) > 10 else ""
    return f"Training never saw {listed}{more} in {quote(column.name)}."
