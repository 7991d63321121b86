"""What a prediction can say beyond its answers. Each output is a field of JSON, or some columns of a table."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats
from alphatree_engine.explain.contributions import contributions_of, steps_per_row
from alphatree_engine.explain.explanations import rules_met
from alphatree_engine.explain.wording import plain
from alphatree_engine.model.prediction import Prediction
from alphatree_service.errors import Problem
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.room import CELLS_PER_NUMBER, CHARACTERS_PER_CELL, NoRoom, Room, check_cells
from alphatree_service.schemas.predictions import PredictQuery

CELLS_PER_TEST, CELLS_PER_CONTRIBUTION = 8, 10
MOST_STEPS, QUICK_STEPS, ROWS_OF_A_WALK = 2**34, 4, 8
"""The most that contributions may take; how many cost a visit to a node; and the rows that a bare walk is worth."""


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
    """Those that the model has or the query asks for. Each checks that it has room before it takes it."""
    if query.explain:
        yield _explanations(served, values, result, room)
    for name, bound in result.bounds.items():
        yield Output.numbers(name, bound)
    if query.times:
        check_cells(CELLS_PER_NUMBER * len(query.times) * len(values), room.cells, len(values), "survival curves")
        survival = result.survival(query.times)
        columns = {f"survival_{plain(time)}": column for time, column in zip(query.times, survival.T, strict=True)}
        yield Output("survival", lambda: survival, columns)
    if query.contributions:
        yield from _contributions(served, values, query.class_, room)
    elif query.class_ is not None:
        raise Problem(422, "class applies only to contributions=true. Add that, or leave class out.")


def _contributions(served: Served, values: Floats, label: str | None, room: Room) -> Iterator[Output]:
    model, n_rows, most = served.model, len(values), min(room.steps * QUICK_STEPS, MOST_STEPS)
    check_cells(CELLS_PER_CONTRIBUTION * n_rows * len(model.required), room.cells, n_rows, "contributions")
    if served.n_leaves * ROWS_OF_A_WALK > room.steps:
        raise NoRoom(413, "The model has too many leaves.")
    if (n_rows + ROWS_OF_A_WALK) * (steps := steps_per_row(model)) > most:
        remedy = (
            f"Send {fitting:,} rows at a time, or use" if (fitting := most // steps - ROWS_OF_A_WALK) > 0 else "Use"
        )
        raise NoRoom(413, f"The contributions of {n_rows:,} rows would take too long. {remedy} a smaller model.")
    found = contributions_of(model, values, label)
    yield Output("baseline", lambda: found.baseline, {"baseline": np.full(n_rows, found.baseline)})
    columns = {f"contribution_{name}": each for name, each in zip(found.features, found.values.T, strict=True)}
    yield Output("contributions", lambda: found.contributions, columns)


def _explanations(served: Served, values: Floats, result: Prediction, room: Room) -> Output:
    n_tests = sum(result.tree.nodes["depth"][result.places].tolist())
    check_cells(CELLS_PER_TEST * n_tests, room.cells, len(values), "explanations")
    rules = rules_met(served.model, values, result)
    check_cells(sum(map(len, rules)) / CHARACTERS_PER_CELL, room.cells, len(values), "explanations")
    return Output.objects("explanations", {"leaf": result.leaves, "rule": rules}, len(values))
