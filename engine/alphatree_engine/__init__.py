"""Decision trees with their whole pruning sequence."""

from alphatree_engine.data import UNSEEN, Column, Data
from alphatree_engine.errors import InputError

__all__ = ["UNSEEN", "Column", "Data", "InputError"]
