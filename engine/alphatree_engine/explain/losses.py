"""What a model's answer costs on each row, by the objectives' own losses."""

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.objectives import check_target, loss
from alphatree_engine.objectives.sample import ROW, Goal, Objective


def row_losses(scorer: Objective, quantile: float | None, answer: Prediction, data: Data) -> Floats:
    """The rows of a survival tree must have been exposed to its baseline."""
    check_target(scorer, data)
    answers, rows, losses = answer.probabilities, np.zeros(len(data.y), ROW), np.empty(len(data.y))
    rows["source"], rows["y"] = np.arange(len(rows)), data.y
    if answers is None:
        answers = np.ascontiguousarray(answer.values, np.float64)[:, None]
    else:
        rows["y"][data.y >= answers.shape[1]] = UNSEEN
    _fill_losses(
        Goal.of(scorer.code, np.empty((0, 0)), data.exposure, quantile), np.ascontiguousarray(answers), rows, losses
    )
    return losses


@kernel
def _fill_losses(goal: Goal, answers: Floats, rows: Records, losses: Floats) -> None:
    for i in range(len(losses)):
        losses[i] = loss(goal, answers[i], rows[i])
