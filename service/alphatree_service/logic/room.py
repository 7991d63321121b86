"""What a request may expand to. A few bytes can stand for many cells, probabilities, rules or visits to nodes."""

import sys
from dataclasses import asdict, dataclass
from functools import lru_cache

from alphatree_service.errors import Problem
from alphatree_service.tables import Limits

BYTES_PER_CELL = 16


class NoRoom(Problem):
    """A 413 that a place with more room might not raise."""


@dataclass(frozen=True)
class Room:
    cells: int = sys.maxsize
    columns: int = sys.maxsize
    steps: int = sys.maxsize
    """Visits to nodes, which take time but no memory."""

    def check(self, n_rows: int, n_cells: float, what: str) -> None:
        if n_cells > self.cells:
            most = max(1, int(n_rows * self.cells / n_cells))
            raise NoRoom(413, f"{what} of {n_rows:,} rows would take too much memory. Send {most:,} rows at a time.")

    @lru_cache(maxsize=8)  # noqa: B019
    def narrow(self, limits: Limits) -> Limits:
        """Limits for reading a table, which hold it to this room too."""
        return _Narrowed(**asdict(limits), room=self)


@dataclass(frozen=True)
class _Narrowed(Limits):
    room: Room = Room()

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        if n_columns > self.room.columns:
            raise NoRoom(413, f"The table has more than {self.room.columns:,} columns.")
        self.room.check(n_rows, n_rows * n_columns, f"The {n_columns:,} columns")
        super().check_shape(n_rows, n_columns)
