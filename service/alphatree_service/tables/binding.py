"""Read rows for a trained model: columns bind by name, and the training types decide what a cell means."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from alphatree_engine.data import Column, Data, Floats
from alphatree_service.tables.options import Limits, ReadOptions, Source, Spelling
from alphatree_service.tables.storage import StoredTable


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
        raise NotImplementedError

    def quick(self, body: object) -> Floats | None:
        """Encode parsed JSON of a few plain rows in microseconds. None means: give the bytes to `read`."""
        raise NotImplementedError

    def read(self, source: Source | StoredTable, options: ReadOptions, limits: Limits) -> Rows:
        """Encode every row of a file or a stored table, for prediction."""
        raise NotImplementedError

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
        raise NotImplementedError
