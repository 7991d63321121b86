"""Decide what a column of text holds from all its cells, reading each distinct one once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from alphatree_engine.columns.data import ColumnType
from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_service.tables.options import DateOrder, DecimalMark, ReadOptions, TableError, quote
from alphatree_service.tables.read.layout import Cells
from alphatree_service.tables.spellings import Spellings, tidy

Batch = Mapping[str, pl.Series]
Way = TypeVar("Way", DecimalMark, DateOrder)


@dataclass
class Typed:
    """A converted column: an array with NaN for what is missing, or text with nulls."""

    type: ColumnType
    values: Floats | pl.Series
    counts: Ints | None = None
    """How often each level of a text column occurs."""
    flaw: str | None = None
    """Why a column that looks like numbers or dates had to stay text."""
    quoted: bool = False
    """Whether whole numbers came as strings, in a format that could have held them as numbers."""


def survey(batch: Batch, cells: Cells, options: ReadOptions, wanted: Mapping[str, ColumnType | None]) -> list["Survey"]:
    if not batch:
        return []
    stack = pl.concat(batch.values()).fill_null("")
    distinct = stack.unique()
    if missing := options.missing_cells():
        # -999 also stands for the -999.0 of a column of floats.
        stack = tidy(stack)
        stack = stack.set(stack.is_in([*missing, *(f"{cell}.0" for cell in missing)]), "")
        distinct = stack.unique()
    elif (tidy(distinct) != distinct).any():
        distinct = (stack := tidy(stack)).unique()
    codes = stack.cast(pl.Enum(distinct)).to_physical().to_numpy().reshape(len(batch), -1)
    spellings, height = Spellings(distinct), codes.shape[1]
    return [
        Survey(name, wanted[name], stack.slice(j * height, height), codes[j], spellings, cells, options)
        for j, name in enumerate(batch)
    ]


def shown(columns: Sequence[Mapping[Way, Floats]]) -> set[Way]:
    """The ways of writing that some column proves, by being readable in no other."""
    fits = ([way for way, values in readings.items() if not np.isnan(values).any()] for readings in columns)
    return {ways[0] for ways in fits if len(ways) == 1}


class Survey:
    """One column of text, as codes into the distinct cells of its batch."""

    def __init__(
        self,
        name: str,
        kind: ColumnType | None,
        text: pl.Series,
        codes: Ints,
        spellings: Spellings,
        cells: Cells,
        options: ReadOptions,
    ) -> None:
        self.name, self.text, self.codes, self.spellings = name, text, codes, spellings
        self.cells, self.options = cells, options
        self.flaw: str | None = None
        tally, empty = np.bincount(codes), spellings.empty
        used = np.flatnonzero(tally)
        counts = tally[used]
        self.level_counts, self.has_empty = counts[~empty[used]], empty[used].any()
        self.given = kind is not None
        if kind != "text":
            known = ~spellings.markers[used]
            self.known, self.counts = used[known], counts[known]
        self.type = kind or self._infer()

    @cached_property
    def numbers(self) -> dict[DecimalMark, Floats]:
        readings = {mark: values[self.known] for mark, values in self.spellings.numbers.items()}
        mark = "." if self.name in self.cells.pointed else self.options.decimal
        return {mark: readings[mark]} if mark else readings

    @cached_property
    def dates(self) -> dict[DateOrder, Floats]:
        orders: list[DateOrder] = [self.options.date_order] if self.options.date_order else ["dmy", "mdy"]
        readings = {order: self.spellings.dates[order][self.known] for order in orders}
        if self.given and np.isnan(readings[orders[0]]).any():
            compact = self.spellings.text.gather(self.known).str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
            readings = {order: Spellings(compact).dates[order] for order in orders}
        return readings

    @property
    def in_doubt(self) -> bool:
        """Whether the column alone allows two readings."""
        if self.type not in ("number", "date"):
            return False
        readings = list((self.numbers if self.type == "number" else self.dates).values())
        return not np.isnan(readings).any() and not np.array_equal(readings[0], readings[-1])

    def _infer(self) -> ColumnType:
        spellings, known = self.spellings, self.known
        if not len(known):
            return "text" if len(self.level_counts) else "number"
        truths = spellings.booleans[known]
        if not np.isnan(truths).any():
            words = {word.lower() for word in spellings.text.gather(known)}
            # A lone F or No is more likely a level than half of a boolean.
            return "boolean" if not self.cells.typed and (np.ptp(truths) or words <= {"true", "false"}) else "text"
        unread = min((np.isnan(values) for values in self.numbers.values()), key=self.counts.dot)
        if not unread.all():
            has_fractions = (np.fmax(*spellings.numbers.values())[known] % 1 > 0).any()
            if spellings.codes[known].any() and not has_fractions:
                return "text"
            if not unread.any():
                units = spellings.units.gather(known).drop_nulls().unique(maintain_order=True)
                if units.to_list() == ["%"]:
                    # Is a bare 12 among percentages 12%, or 1200%?
                    bare = spellings.units.gather(known).is_null().to_numpy() & (
                        np.fmin(*spellings.numbers.values())[known] > 1
                    )
                    return self._flawed("percentages", bare) if bare.any() else "number"
                if len(units) < 2:
                    return "number"
                self.flaw = f"mixes the units {quote(units[0])} and {quote(units[1])}"
                return "text"
            # Whole numbers among words are often codes or grades. Fractions hardly ever are.
            if self._few(unread, 0.3 if has_fractions else 0.05) or spellings.infinite[known][unread].all():
                return self._flawed("numbers", unread)
        unread = min((np.isnan(values) for values in self.dates.values()), key=self.counts.dot)
        if not unread.any():
            return "date"
        if self._few(unread, 0.1):
            return self._flawed("dates", unread)
        either = ~np.isnan(np.fmax(*spellings.numbers.values())[known])
        if either.all():
            return self._flawed("numbers", min(map(np.isnan, self.numbers.values()), key=self.counts.dot))
        if not np.isnan(np.fmax(spellings.dates["dmy"], spellings.dates["mdy"])[known]).any():
            return self._flawed("dates", unread)
        if len(known) > 20 and (either | spellings.measures[known]).all():
            return self._flawed("numbers", ~either)
        return "text"

    def _few(self, unread: Mask, share: float) -> bool:
        n_unread, n_known = self.counts.dot(unread), self.counts.sum()
        return bool(n_unread <= max(share * n_known, min(3, 0.25 * n_known)))

    def _flawed(self, what: str, unread: Mask) -> ColumnType:
        self.flaw = f"holds {what}, but {self._first(unread)}"
        return "text"

    def _first(self, among: Mask) -> str:
        row = int(np.isin(self.codes, self.known[among]).argmax())
        return f"{self.cells.where(row)} has {quote(self.text[row])}"

    def convert(self, marks: set[DecimalMark], orders: set[DateOrder]) -> Typed:
        """`marks` and `orders` are what the rest of the table, or the training table, has shown."""
        if self.type == "text":
            text = self.text.set(self.text == "", None) if self.has_empty else self.text
            return Typed("text", text, self.level_counts, self.flaw)
        quoted = False
        if self.type == "number":
            values = self._settle(self.numbers, marks or self._usual_mark(), "decimal=. or decimal=,")
            quoted = (
                self.cells.typed and self.spellings.text.gather(self.known).str.contains(r"^(0|-?[1-9][0-9]*)$").all()
            )
        elif self.type == "date":
            values = self._settle(self.dates, orders, "date_order=dmy or date_order=mdy")
        else:
            number = self.spellings.numbers["."][self.known] if self.given else np.nan
            values = np.where((number == 0) | (number == 1), number, self.spellings.booleans[self.known])
        if np.isnan(values).any():
            what = {"number": "finite numbers", "date": "dates", "boolean": "true or false"}[self.type]
            raise TableError(
                f"The column {quote(self.name)} must hold {what}, but {self._first(np.isnan(values))}. "
                "Correct the cell, empty it, or list it in missing."
            )
        lookup = np.full(len(self.spellings.text), np.nan)
        lookup[self.known] = values
        return Typed(self.type, lookup[self.codes], quoted=quoted)

    def _usual_mark(self) -> set[DecimalMark]:
        """A point is the decimal mark where nothing speaks against it. A semicolon does, and so does a lone 1,234."""
        text = self.spellings.text.gather(self.known)
        if text.str.contains("[$£¥]").any():
            return {"."}
        commas = text.str.contains(",", literal=True)
        if self.cells.delimiter == ";" or text.str.contains("€").any():
            return set()
        return {"."} if not commas.any() or (self.cells.delimiter == "," and not commas.all()) else set()

    def _settle(self, readings: Mapping[Way, Floats], shown: set[Way], override: str) -> Floats:
        """The one reading that takes every cell; failing that, the one that takes the most."""
        fits = {way: values for way, values in readings.items() if not np.isnan(values).any()}
        if len(fits) < 2:
            return min(readings.values(), key=lambda values: self.counts.dot(np.isnan(values)))
        first, second = fits.values()
        if not (differ := first != second).any():
            return first
        if len(shown) == 1:
            way = next(iter(shown))
            return fits[way] if way in fits else self.spellings.dates["ymd"][self.known]
        raise TableError(
            f"The column {quote(self.name)} can be read in two ways: {self._first(differ)}. Set {override}."
        )
