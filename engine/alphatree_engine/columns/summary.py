"""The facts about a column from which a tree's defaults follow."""

import re
from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import Any, Generic, TypeVar

import numpy as np

from alphatree_engine.columns.cells import LONGEST_EXACT, MISSING_MARKS, is_code, narrow
from alphatree_engine.columns.data import ColumnType, Label
from alphatree_engine.columns.series import Series
from alphatree_engine.compute.arrays import Records

RARE = 10
"""A level is rare if fewer rows than this have it."""
_SPREAD = np.arange(20_000) * (5**0.5 - 1) / 2 % 1
_DIGITS = re.compile(r"[-+]?[0-9]{1,30}")
Fact = TypeVar("Fact")


def spread_rows(values: Records, count: int = 128) -> Records:
    """Some rows from all over a column, at steps with which no period of it can fall in."""
    return np.asarray(values[(_SPREAD[:count] * len(values)).astype(np.intp)])


class fact(Generic[Fact]):
    """A cached property without the lock that Python 3.11 shares among all instances, and so among threads."""

    def __init__(self, find: Callable[[Any], Fact]) -> None:
        self.find = find

    def __get__(self, summary: object, _: type) -> Fact:
        found = vars(summary)[self.find.__name__] = self.find(summary)
        return found


class Summary:
    """A fact that is not `known` is worked out when it is first asked for, so most columns are never counted."""

    name: str
    type: ColumnType
    n_rows: int
    unnamed = quoted = categorical = padded = False
    flaw: str | None = None
    _series: Series | None = None
    order: Sequence[Label] | None = None
    _load: Callable[[], Series]

    def __init__(self, load: Callable[[], Series], **known: Any) -> None:
        vars(self).update(known, _load=load)

    @classmethod
    def of(cls, series: Series, unnamed: bool = False) -> "Summary":
        """Of a column at hand. A table may have thousands, so this is spelled out."""
        self = object.__new__(cls)
        self.name, self.type, self.n_rows = series.name, series.type or "text", len(series.values)
        self.flaw, self.quoted, self.categorical = series.flaw, series.quoted, series.categorical
        self.unnamed, self.order, self._series = unnamed, series.order, series
        return self

    @property
    def series(self) -> Series:
        return self._series or self._load()

    @fact
    def n_missing(self) -> int:
        return self.n_rows - int(np.count_nonzero(self.series.known))

    @property
    def n_known(self) -> int:
        return self.n_rows - self.n_missing

    @fact
    def n_distinct(self) -> int:
        if self.type == "text":
            return len(self.series.cells)
        known = np.sort(self.series.values)[: self.n_known]
        return int(np.count_nonzero(known[1:] != known[:-1])) + bool(len(known))

    @fact
    def n_rare(self) -> int:
        """The rows in rare levels."""
        counts = self.series.counts() if self.type == "text" else np.zeros(0)
        return int(counts[counts < RARE].sum())

    @fact
    def digits(self) -> bool:
        """Whether it is whole numbers that were kept as text, for their leading zeros or their length."""
        if self.type != "text" or self.flaw:
            return False
        others = filterfalse(_DIGITS.fullmatch, cells := self.series.cells)
        return all(narrow(cell) in MISSING_MARKS for cell in others) and any(map(is_code, cells))

    @property
    def may_be_whole(self) -> bool:
        """A glance, which spares most columns of amounts every other question."""
        if self._series is None or not self.n_rows:
            return self.type == "number" and self.n_rows > 0 and self.whole
        values = self._series.values
        return self.type == "number" and not (values.item(0) % 1 > 0 or values.item(-1) % 1 > 0)

    @fact
    def whole(self) -> bool:
        """Whether it holds numbers, and all are whole."""
        if self.type != "number" or not self.n_known:
            return False
        values = self.series.values
        return not ((np.floor(values) < values) | (np.abs(values) > np.float64(LONGEST_EXACT))).any()

    @fact
    def serial(self) -> bool:
        """Whether it holds whole numbers, 99% of them distinct, that fill at least half of their range."""
        if not self.may_be_whole:
            return False
        values = self.series.values
        if len(head := values[:16].tolist()) - len(set(head)) > 0.01 * self.n_rows:
            return False
        # A sample of such numbers spans about as many as there are rows, unless many are missing.
        sample = spread_rows(values).astype(np.float64)
        if (span := float(sample.max()) - float(sample.min())) < self.n_rows / 4 or span > 2 * self.n_rows:
            return False
        if not self.whole or self.n_distinct < max(0.99 * self.n_known, 50):
            return False
        return float(np.nanmax(values)) - float(np.nanmin(values)) + 1 <= 2 * self.n_distinct

    @fact
    def in_order(self) -> bool:
        """Whether most rows have a value, and its rank correlates at 0.9 or more with the next row's.

        If most rows share the last value, it is a placeholder, and leaves no later rows to score on.
        """
        known = self.series.values[self.series.known]
        if len(known) < max(3, self.n_rows / 2) or np.median(known) == known.max():
            return False
        starts = np.arange(len(known) - 1)
        starts = starts if len(starts) <= 20_000 else spread_rows(starts, 20_000)
        pairs, lined_up = known[[starts, starts + 1]], np.sort(known[starts])
        ranks = lined_up.searchsorted(pairs, "left") + lined_up.searchsorted(pairs, "right")
        return bool(np.ptp(ranks, axis=1).all() and np.corrcoef(ranks)[0, 1] >= 0.9)
