"""How well a model does on rows whose target is known."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError, quote, suggest
from alphatree_engine.explain.class_scores import class_scores, mistake_costs
from alphatree_engine.explain.groups import Groups, as_rows
from alphatree_engine.explain.losses import row_losses
from alphatree_engine.explain.number_scores import number_scores
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives import OBJECTIVES, scored_as

_HEAVIEST = 1e100

Reader = Callable[[Model], Data]
"""Encodes the same rows for any model."""


def evaluate(
    model: Model,
    table: Any,
    y: Any = None,
    *,
    weight: str | None = None,
    against: Model | None = None,
    metric: str | None = None,
) -> dict[str, Any]:
    """Scores over the rows of a table, or over `Data`. A score that is not defined on them is None.

    `y` is the target, unless the table has it under the model's name for it. `against` is another model of the same
    target, whose loss in `metric` is compared with this one's row by row.
    """
    return scores_of(model, lambda each: each.labelled(table, y, weight), weight, against, metric)


@np.errstate(over="ignore", invalid="ignore")
def scores_of(
    model: Model, read: Reader, weight: str | None, against: Model | None, metric: str | None
) -> dict[str, Any]:
    """`evaluate`, for rows that are read in another way. A figure that overflows is None."""
    metric, data = _metric(model, metric), model.exposed(read(model))
    if weight is not None and data.weights is None:
        raise InputError(f"The rows lack the weight column {quote(weight)}. Add it, or leave weight out.")
    if data.weights is not None and data.weights.max() > _HEAVIEST:
        raise InputError(f"A weight above {_HEAVIEST:g} is too large to add up. Divide them all by one number.")
    answer = model.answer(data.values)
    leaves, losses = Groups(answer.places, data.weights), _losses(model, metric, answer, data)
    scores: dict[str, Any] = {"n_rows": len(data.y), "warnings": list(data.warnings)}
    scores |= {"metric": metric, "loss": _mean(losses, data)}
    if answer.probabilities is None:
        scores |= number_scores(model, answer, data, leaves)
    else:
        for name in ("brier", "log_loss"):
            scores[name] = _mean(losses if name == metric else _losses(model, name, answer, data), data)
        scores |= class_scores(answer, data, leaves)
    scores["leaves"] = as_rows({"leaf": answer.tree.nodes["id"][leaves.keys], **scores["leaves"]})
    if against is not None:
        gaps = losses - _rival_losses(model, metric, data, against, read)
        gap, error = Groups(np.zeros(len(gaps), np.intp), data.weights).mean_and_error(gaps)
        scores |= {"difference": _finite(gap[0]), "difference_se": _finite(error[0])}
    return scores


def _metric(model: Model, asked: str | None) -> str:
    own = OBJECTIVES[model.criterion]
    metrics = dict.fromkeys(["brier", "log_loss", "error"] if model.target.is_categorical else [own.metric])
    if asked is not None and asked not in metrics:
        raise InputError(f"metric cannot be {quote(asked)} for this model. {suggest(asked, metrics)}")
    return asked or next(iter(metrics))


def _losses(judge: Model, metric: str, answer: Prediction, data: Data) -> Floats:
    """Each row's loss, as `judge` counts it. The answers may be another model's."""
    scorer = scored_as(OBJECTIVES[judge.criterion], metric)
    return (
        mistake_costs(judge.costs, judge.target, answer, data)
        if scorer is None
        else row_losses(scorer, judge.quantile, answer, data)
    )


def _rival_losses(model: Model, metric: str, data: Data, rival: Model, read: Reader) -> Floats:
    for what, own, other in (
        ("target", model.target.name, rival.target.name),
        ("task", model.target.task, rival.target.task),
        ("exposure", model.target.exposure, rival.target.exposure),
        ("event", model.target.event, rival.target.event),
    ):
        if own != other:
            raise InputError(
                f"against needs a model of the same {what}, {quote(own)}, but that one's is {quote(other)}."
            )
    try:
        theirs = read(rival)
    except InputError as error:
        raise InputError(f"For the model in against: {error}") from None
    if not np.array_equal(data.kept, theirs.kept):  # type: ignore[arg-type]
        raise InputError("The two models take different cells of the target for missing. Leave those rows out.")
    return _losses(model, metric, rival.answer(theirs.values), replace(theirs, exposure=data.exposure))


def _mean(losses: Floats, data: Data) -> float | None:
    return _finite(np.average(losses, weights=data.weights))


def _finite(figure: Any) -> float | None:
    return float(figure) if math.isfinite(figure) else None
