"""What a prediction can say beyond its answers. Each output is a field of JSON, or some columns of a table."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats
from alphatree_engine.explain.explanations import rules_met
from alphatree_engine.model.prediction import Prediction
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.room import CHARACTERS_PER_CELL, Room, check_cells
from alphatree_service.schemas.predictions import PredictQuery

CELLS_PER_TEST = 8


class Output(NamedTuple):
    field: str
    as_json: Callable[[], Any]
    columns: Mapping[str, Any]

    @classmethod
    def numbers(cls, field: str, values: Floats) -> Self:
        """One for each row."""
        return cls(field, lambda: np.ascontiguousarray(values), {field: values})

    @classmethod
    def objects(cls, field: str, parts: Mapping[str, Any], n_rows: int, prefix: str = "") -> Self:
        """An object for each row, from a list or an array for each key. A table has the column `prefix` + key."""

        def as_json() -> list[dict[str, Any]]:
            rows: list[dict[str, Any]] = [{} for _ in range(n_rows)]
            for key, part in parts.items():
                for row, cell in zip(rows, part if type(part) is list else part.tolist(), strict=True):
                    row[key] = cell
            return rows

        return cls(field, as_json, {prefix + key: part for key, part in parts.items()})


def outputs(served: Served, values: Floats, result: Prediction, query: PredictQuery, room: Room) -> Iterator[Output]:
    """Those that the query asks for. Each checks that it has room before it takes it."""
    if query.explain:
        yield _explanations(served, values, result, room)


def _explanations(served: Served, values: Floats, result: Prediction, room: Room) -> Output:
    n_tests = sum(result.tree.nodes["depth"][result.places].tolist())
    check_cells(CELLS_PER_TEST * n_tests, room.cells, len(values), "explanations")
    rules = rules_met(served.model, values, result)
    check_cells(sum(map(len, rules)) / CHARACTERS_PER_CELL, room.cells, len(values), "explanations")
    return Output.objects("explanations", {"leaf": result.leaves, "rule": rules}, len(values))
