"""Decide what each column holds from all its cells, reading each distinct one once."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from alphatree_engine.columns import cells
from alphatree_engine.columns.data import ColumnType, Spelling
from alphatree_engine.columns.raw import RawTable, Wanted
from alphatree_engine.columns.series import Series
from alphatree_engine.columns.summary import spread_rows
from alphatree_engine.compute.arrays import Floats, Mask
from alphatree_engine.errors import InputError, Remedy, quote

Readings = Mapping[str, Floats]
"""The values of some cells under each decimal mark, or each order of dates. NaN marks a cell that has none."""

WITNESS_ROWS = 200
_MEASURE = re.compile(r"-?[0-9][0-9.,]* ?(?:[°µ]?[a-z]{2,5}|[°µ][a-z]?| [a-z]|[a-z]+/[a-z]+)[²³]?")
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")


def read_columns(table: RawTable, wanted: Wanted, learned: Spelling = Spelling()) -> tuple[dict[str, Series], Spelling]:
    """Give the wanted columns their types, and say how they were spelled.

    A cell that can be read in two ways is settled by its column, then by the other columns, then by what training
    has `learned`.
    """
    given = table.given
    if learned.missing or learned.date_order == "ymd":
        order = given.date_order or ("ymd" if learned.date_order == "ymd" else None)
        given = replace(given, missing=(*given.missing, *learned.missing), date_order=order)
    columns = {series.name: series for series in table.series(wanted)}
    surveys = {
        name: Survey(series, wanted[name], table, given)
        for name, series in columns.items()
        if given.missing or series.cells is not None or wanted[name] not in (None, series.type)
    }
    witnesses = list(surveys.values())
    if any(each.in_doubt for each in witnesses):
        for name in table.columns.keys() - wanted:
            with suppress(InputError):
                witnesses += [Survey(each, None, table, given) for each in table.series({name: None}, WITNESS_ROWS)]
    shown = {each.shown for each in witnesses} | {series.mark for series in columns.values()}
    marks, orders = shown.intersection(cells.DECIMAL_MARKS), shown.intersection(cells.DATE_ORDERS)
    if marks or orders:
        given = replace(given, decimal=given.decimal or _only(marks), date_order=given.date_order or _only(orders))
    if not marks and learned.decimal and learned.delimiter == given.delimiter:
        marks = {learned.decimal}
    elif not marks and learned.decimal == "," and not table.typed:
        marks = {".", ","}  # Another kind of file may come from another program, so 1.234 is now in doubt.
    columns |= {name: each.convert(marks, _only(orders or {learned.date_order})) for name, each in surveys.items()}
    return {name: columns[name] for name in wanted}, given


def _only(ways: set[Any]) -> Any:
    return next(iter(ways)) if len(ways) == 1 else None


def _is_prose(text: str) -> bool:
    text = cells.narrow(text)
    if text in cells.MISSING_MARKS or text in ("true", "false") or _MEASURE.fullmatch(text):
        return False
    return not any(value == value for value in (*cells.numbers(text), *cells.dates(text)))


class Survey:
    """One column. Unless its table has typed it already, all is worked out from its distinct cells."""

    def __init__(self, series: Series, kind: ColumnType | None, table: RawTable, given: Spelling) -> None:
        self.table, self.given, self.flaw = table, given, series.flaw
        kind = kind or series.type
        self.is_read = series.cells is None and (kind == series.type or (kind, series.type) == ("number", "boolean"))
        self.series = series if self.is_read else series.tidied(given.missing)
        if kind is None and self._is_mostly_prose():
            kind = "text"
        if kind != "text" and not self.is_read:
            texts = list(map(cells.narrow, self.series.cells))
            self.known = np.flatnonzero([text not in cells.MISSING_MARKS for text in texts])
            self.texts = [text for text in texts if text not in cells.MISSING_MARKS]
            self.counts = self.series.counts()[self.known]
        self.type = kind or self._infer()

    @cached_property
    def numbers(self) -> Readings:
        return self._read(cells.numbers, cells.DECIMAL_MARKS)

    @cached_property
    def dates(self) -> Readings:
        return self._read(cells.dates, cells.DATE_ORDERS)

    def _read(self, read: Callable[[str], Iterable[float]], ways: Sequence[str]) -> Readings:
        values = np.fromiter((value for text in self.texts for value in read(text)), np.float64)
        return dict(zip(ways, values.reshape(-1, len(ways)).T, strict=True))

    def _allowed(self, kind: ColumnType) -> Readings:
        """The readings that the table's sender has left open."""
        if kind == "number":
            mark = "." if self.series.pointed else self.given.decimal
            return {mark: self.numbers[mark]} if mark else self.numbers
        return {way: self.dates[way] for way in ([self.given.date_order] if self.given.date_order else ["dmy", "mdy"])}

    @cached_property
    def fits(self) -> Readings:
        """Those that take every cell."""
        if self.is_read or self.type not in ("number", "date"):
            return {}
        return {way: values for way, values in self._allowed(self.type).items() if not np.isnan(values).any()}

    @property
    def in_doubt(self) -> bool:
        return len(self.fits) == 2 and bool(np.not_equal(*self.fits.values()).any())

    @property
    def shown(self) -> str | None:
        """The way of writing that the column proves, by being readable in no other."""
        return self.series.mark or (None if self.series.pointed else _only(set(self.fits)))

    def _unread(self, kind: ColumnType) -> Mask:
        """The cells that the best reading leaves."""
        return min(map(np.isnan, self._allowed(kind).values()), key=self.counts.dot)

    def _is_mostly_prose(self) -> bool:
        """A sample shows that, and spares reading millions of remarks."""
        distinct = self.series.cells
        if len(distinct) <= 64:
            return len(distinct) > 0 and all(map(_is_prose, distinct))
        places = spread_rows(self.series.values)
        sample = distinct[places[places >= 0]]
        return sum(map(_is_prose, sample)) > 0.75 * len(sample) > 12

    def _infer(self) -> ColumnType:
        texts = self.texts
        if not texts:
            return "text" if len(self.series.cells) else "number"
        if {*texts} <= {"true", "false"}:
            return "text" if self.table.typed else "boolean"
        if all(map(str.isdigit, texts)) and cells.is_code(min(texts)):
            return "text"  # As below, but without reading millions of them.
        unread, either = self._unread("number"), np.fmax(*self.numbers.values())
        if not unread.all():
            has_fractions = (np.floor(either) < either).any()
            if not has_fractions and any(cells.is_code(text) for text in texts if text[0] == "0" or len(text) > 15):
                return "text"
            if not unread.any():
                return self._by_units()
            # Whole numbers among words are often codes or grades. Fractions hardly ever are.
            if self._few(unread, 0.3 if has_fractions else 0.05):
                return self._flawed("numbers", unread)
        # Eight digits are a day only where a date is asked for.
        undated = self._unread("date") | ~np.isnan(either)
        if not undated.any():
            return "date"
        if self._few(undated, 0.1):
            return self._flawed("dates", undated)
        if not np.isnan(either).any():
            return self._flawed("numbers", unread)
        if np.isnan(either).all() and not np.isnan(np.fmax(self.dates["dmy"], self.dates["mdy"])).any():
            return self._flawed("dates", undated)
        if len(texts) > 20 and all(_MEASURE.fullmatch(texts[i]) for i in np.flatnonzero(np.isnan(either))):
            return self._flawed("numbers", np.isnan(either))
        return "text"

    def _by_units(self) -> ColumnType:
        # Without their digits, a million amounts are a few texts.
        forms = "\n".join(self.texts).translate(dict.fromkeys(b"0123456789")).split("\n")
        units = list(dict.fromkeys(unit[0] for unit in map(cells.UNIT.search, dict.fromkeys(forms)) if unit))
        if units == ["%"]:
            # Is a bare 12 among percentages 12%, or 1200%?
            bare = np.array(["%" not in form for form in forms]) & (np.fmin(*self.numbers.values()) > 1)
            return self._flawed("percentages", bare) if bare.any() else "number"
        if len(units) < 2:
            return "number"
        self.flaw = f"mixes the units {quote(units[0])} and {quote(units[1])}"
        return "text"

    def _few(self, unread: Mask, share: float) -> bool:
        n_unread, n_known = self.counts.dot(unread), self.counts.sum()
        return bool(n_unread <= max(share * n_known, min(3, 0.25 * n_known)))

    def _flawed(self, what: str, unread: Mask) -> ColumnType:
        self.flaw = f"holds {what}, but {self._first(unread)}"
        return "text"

    def _first(self, among: Mask) -> str:
        row = int(np.isin(self.series.values, self.known[among]).argmax())
        return f"{self.table.where(row)} has {quote(self.series.cells[int(self.series.values[row])])}"

    def convert(self, marks: set[Any], order: str | None) -> Series:
        """`marks` and `order` are what the rest of the table, or the training table, has shown."""
        series = self.series
        if self.type == "text":
            return replace(series, type="text", flaw=self.flaw)
        if not self.is_read:
            by_cell = np.full(len(series.cells), np.nan)
            by_cell[self.known] = self._settle(marks, order)
            is_typed = self.table.typed and self.type == "number" and bool(self.texts)
            quoted = is_typed and all(map(_WHOLE.fullmatch, series.cells[self.known]))
            series = Series(series.name, self.type, series.spread(by_cell), quoted=quoted)
        if gaps := [cell for cell in cells.missing_cells(self.type, self.given.missing) if isinstance(cell, float)]:
            series = replace(series, values=np.where(np.isin(series.values, gaps), np.nan, series.values))
        return series if series.type == self.type else replace(series, type=self.type)

    def _settle(self, marks: set[Any], order: str | None) -> Floats:
        """The one reading that takes every cell."""
        name, fits = quote(self.series.name), self.fits
        if self.type == "boolean":
            fits = {"": np.array(list(map(cells.truth, self.texts)))}
        unread = np.isnan(next(iter(fits.values()))) if fits else self._unread(self.type)
        if unread.any():
            what = "true or false" if self.type == "boolean" else f"{self.type}s"
            remedy = "Correct the cell, empty it, or list it in missing."
            raise InputError(f"The column {name} must hold {what}, but {self._first(unread)}. {remedy}")
        if not self.in_doubt:
            return next(iter(fits.values()))
        if way := order if self.type == "date" else _only(marks) if marks else self._usual_mark():
            return fits[way]
        option, one, other = ("date_order", "dmy", "mdy") if self.type == "date" else ("decimal", ".", ",")
        raise InputError(
            f"The column {name} can be read in two ways: {self._first(np.not_equal(*fits.values()))}.",
            Remedy("ambiguous_cells", f"Set {option}={one} or {option}={other}.", [{option: one}, {option: other}]),
        )

    def _usual_mark(self) -> str | None:
        """Semicolons speak against the point too. Between commas, 1,234 beside plain whole numbers is a thousand."""
        text, delimiter = " ".join(self.texts), self.given.delimiter
        if delimiter == "," and not all("," in each for each in self.texts):
            text = text.replace(",", "")
        return cells.usual_mark(text + "," * (delimiter == ";"))
