"""Decision trees with their whole pruning sequence.

>>> tree = fit([[1], [2], [3], [4]], ["a", "a", "b", "b"], folds=0)
>>> tree.model(alpha=1).predict([[0], [9]]).tolist()
['a', 'b']
"""

from alphatree_engine.columns.data import UNSEEN, Column, Data, Spelling
from alphatree_engine.columns.frames import as_data
from alphatree_engine.errors import InputError
from alphatree_engine.explain.contributions import contributions
from alphatree_engine.explain.drift import drift
from alphatree_engine.explain.evaluation import evaluate
from alphatree_engine.explain.splits import split_table
from alphatree_engine.model.adjusting import adjust
from alphatree_engine.model.fitted import Fit
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.model.pruned import Model
from alphatree_engine.selection.holdout import split
from alphatree_engine.settings.defaults import resolve
from alphatree_engine.settings.params import Params
from alphatree_engine.training.fitting import fit
from alphatree_engine.training.job import train
from alphatree_engine.training.memory import Size, estimate_memory
from alphatree_engine.training.prune import prune
from alphatree_engine.training.warming import is_compiled, warm_up

__all__ = [
    "UNSEEN",
    "Column",
    "Data",
    "Fit",
    "InputError",
    "Model",
    "Params",
    "Prediction",
    "Size",
    "Spelling",
    "adjust",
    "as_data",
    "contributions",
    "drift",
    "estimate_memory",
    "evaluate",
    "fit",
    "is_compiled",
    "prune",
    "resolve",
    "split",
    "split_table",
    "train",
    "warm_up",
]
