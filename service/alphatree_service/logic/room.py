"""What a request may expand to. A few bytes can stand for many cells, probabilities, rules or visits to nodes."""

import sys
from dataclasses import asdict, dataclass
from functools import lru_cache

from alphatree_service.errors import Problem
from alphatree_service.logic.store import Store
from alphatree_service.tables import Limits

BYTES_PER_CELL = 16
# What the parts of an answer come to, with their text and the copies that hand that on.
CELLS_PER_NUMBER, CHARACTERS_PER_CELL = 4, 4


class NoRoom(Problem):
    """A 413 that a place with more room might not raise."""


@dataclass(frozen=True, eq=False)
class Room:
    cells: int = sys.maxsize
    columns: int = sys.maxsize
    steps: int = sys.maxsize
    """Visits to nodes, which take time but no memory."""


def check_cells(n_cells: float, most: int, n_rows: int, what: str) -> None:
    if n_cells > most:
        fitting = max(1, int(n_rows * most / n_cells))
        raise NoRoom(413, f"The {what} of {n_rows:,} rows would take too much memory. Send {fitting:,} rows at a time.")


@lru_cache(maxsize=8)
def limits_within(room: Room, store: Store) -> Limits:
    """The limits for reading a table, which hold it to this room too."""
    return _LimitsWithin(**asdict(store.config.limits), room=room)


@dataclass(frozen=True)
class _LimitsWithin(Limits):
    room: Room = Room()

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        super().check_shape(n_rows, n_columns)
        if n_columns > self.room.columns or n_rows * n_columns > self.room.cells:
            check_cells(n_rows * n_columns, self.room.cells, n_rows, "features")
            raise NoRoom(413, f"The table has more than {self.room.columns:,} columns.")
