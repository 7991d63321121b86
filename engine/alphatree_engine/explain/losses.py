"""What a model's answer costs on each row, by the objectives' own losses."""

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.objectives import loss
from alphatree_engine.objectives.sample import Objective


def row_losses(scorer: Objective, answer: Prediction, data: Data) -> Floats:
    answers, y, losses = answer.probabilities, data.y, np.empty(len(data.y))
    if answers is None:
        answers = np.ascontiguousarray(answer.values, np.float64)[:, None]
    else:
        y = np.where(y < answers.shape[1], y, UNSEEN)
    _fill_losses(scorer.code, np.ascontiguousarray(answers), np.array(y, np.float64), np.empty((0, 0)), losses)
    return losses


@kernel
def _fill_losses(code: int, answers: Floats, y: Floats, costs: Floats, losses: Floats) -> None:
    for i in range(len(losses)):
        losses[i] = loss(code, answers[i], y[i], costs)
