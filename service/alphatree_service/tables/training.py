"""Decide which columns a tree uses, from their summaries alone, and encode them for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from alphatree_engine.data import Data, Ints
from alphatree_service.tables.storage import StoredTable
from alphatree_service.tables.table import TableInfo

Task = Literal["classification", "regression"]


class Ignored(BaseModel):
    """A column that is left out of the default features."""

    column: str
    reason: str


class Plan(BaseModel):
    """The columns of a training request, resolved and checked. `categorical` lists every such feature."""

    target: str
    task: Task
    features: list[str]
    categorical: list[str]
    ignored: list[Ignored]
    weight: str | None
    fold_column: str | None
    n_classes: int
    """At most this many; 0 for regression."""


@dataclass(frozen=True)
class Encoded:
    data: Data
    folds: Ints | None
    """Each row's fold, numbered from 0, if the plan has a fold column."""
    n_left_out: int
    warnings: list[str]
    """Says how many rows were left out, and why."""


def plan_training(
    info: TableInfo,
    target: str,
    *,
    task: Task | None = None,
    must_classify: bool = False,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    weight: str | None = None,
    fold_column: str | None = None,
) -> Plan:
    """Check a request against a table and fill in its defaults. `must_classify` is for ID3 and C4.5."""
    raise NotImplementedError


def encode(table: StoredTable, plan: Plan) -> Encoded:
    """Load the plan's columns as the engine takes them, without the rows that have no target or no weight."""
    raise NotImplementedError
