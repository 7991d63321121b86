"""The facts about a column from which a tree's defaults follow."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from alphatree_engine.columns.cells import LONGEST_EXACT
from alphatree_engine.columns.data import ColumnType
from alphatree_engine.columns.series import Series
from alphatree_engine.compute.arrays import Records

RARE = 10
"""A level is rare if fewer rows than this have it."""
_SPREAD = np.arange(128) * (5**0.5 - 1) / 2 % 1
Fact = TypeVar("Fact")


def spread_rows(values: Records) -> Records:
    """Some rows from all over a column, at steps with which no period of it can fall in."""
    return np.asarray(values[(_SPREAD * len(values)).astype(np.intp)])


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
    unnamed = quoted = categorical = False
    flaw: str | None = None

    def __init__(self, load: Callable[[], Series], **known: Any) -> None:
        self._load = load
        vars(self).update(known)

    @classmethod
    def of(cls, series: Series, unnamed: bool = False) -> "Summary":
        known = {name: getattr(series, name) for name in ("name", "type", "quoted", "categorical", "flaw")}
        return cls(lambda: series, n_rows=len(series.values), unnamed=unnamed, **known)

    @fact
    def series(self) -> Series:
        return self._load()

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
    def whole(self) -> bool:
        """Whether it holds numbers, and all are whole."""
        if self.type != "number" or any(value % 1 > 0 for value in self.series.values[:16].tolist()):
            return False
        values = self.series.values
        return (
            self.n_known > 0 and not ((np.floor(values) < values) | (np.abs(values) > np.float64(LONGEST_EXACT))).any()
        )

    @fact
    def counts_up(self) -> bool:
        """Whether it numbers the rows, from 0 or 1."""
        values = self.series.values
        if self.type != "number" or values[:2].tolist() not in ([0, 1], [1, 2]):
            return False
        return bool((np.diff(values) == 1).all())
