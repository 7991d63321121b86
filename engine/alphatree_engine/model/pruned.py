"""One pruned tree that predicts."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.data import Column, Data
from alphatree_engine.columns.frames import as_data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError
from alphatree_engine.model import archive
from alphatree_engine.model.listing import list_nodes, list_path
from alphatree_engine.model.outline import Outline
from alphatree_engine.model.prediction import Prediction, Predictor
from alphatree_engine.objectives import OBJECTIVES
from alphatree_engine.settings.declaring import class_key
from alphatree_engine.tree.structure import GROWN, Tree


@dataclass(frozen=True)
class Origin:
    """How a model was pruned. A field that does not apply to its method is None."""

    method: str
    step: int | None = None
    alpha: float | None = None
    ccp_alpha: float | None = None
    cp: float | None = None
    error: float | None = None
    error_se: float | None = None
    error_rate: float | None = None
    error_min: float | None = None
    error_max: float | None = None


class Model:
    """T(α) of some tree. Making one and predicting with it copy nothing, so every α is at hand at once.

    `cut` is the α at which that tree is pruned, or GROWN if the model is all of it.
    """

    def __init__(self, predictor: Predictor, origin: Origin, cut: float = GROWN) -> None:
        self._predictor, self.cut, self.origin = predictor, cut, origin
        self.features: tuple[Column, ...] = predictor.tree.features
        self.target: Column = predictor.tree.target
        self.criterion, self.costs = predictor.tree.criterion, predictor.tree.costs
        self.quantile, self.interval = predictor.tree.quantile, predictor.tree.adjustment.interval
        self.threshold = predictor.tree.adjustment.threshold
        self.method, self.step = origin.method, origin.step

    @classmethod
    def of(cls, tree: Tree, origin: Origin) -> Self:
        """A model of a whole tree."""
        return cls(Predictor(tree), origin)

    def __repr__(self) -> str:
        return f"Model(method={self.method!r}, alpha={self.origin.alpha}, n_leaves={self.n_leaves})"

    @cached_property
    def tree(self) -> Tree:
        """The model's own nodes."""
        return self._predictor.tree if self.cut == GROWN else self._predictor.tree.at(self.cut)

    @cached_property
    def _outline(self) -> Outline:
        return Outline.of(self._predictor.tree, self.cut)

    @cached_property
    def required(self) -> tuple[int, ...]:
        """The indices of the features that it tests, in its own splits or in surrogates."""
        return self._predictor.tested(self.cut)

    @cached_property
    def binder(self) -> Binder:
        """Encodes rows for `answer`."""
        return self._predictor.binder(self.required)

    @property
    def n_leaves(self) -> int:
        return int(self._outline.subtree_leaves[0])

    @property
    def nbytes(self) -> int:
        return self.tree.nbytes

    @property
    def importance(self) -> dict[str, float]:
        """Each feature's share of the fall in weight × impurity, largest first."""
        falls = self._outline.falls
        shares = falls / (falls.sum() or 1.0)
        return {self.features[i].name: float(shares[i]) for i in np.argsort(-shares, kind="stable")}

    @property
    def loss_matrix(self) -> dict[str, dict[str, float]] | None:
        """The costs that are not the usual 0 and 1, by true class and then by predicted class."""
        if not len(self.costs):
            return None
        names, matrix = list(map(class_key, self.target.levels or ())), dict[str, dict[str, float]]()
        for true, given in np.argwhere(self.costs != 1 - np.eye(len(names))).tolist():
            matrix.setdefault(names[true], {})[names[given]] = self.costs.item(true, given)
        return matrix

    def answer(self, values: Floats, threads: int | None = None) -> Prediction:
        """Answer rows that are already encoded, with one column for each feature."""
        if values.ndim != 2 or values.shape[1] != len(self.features):
            raise InputError(f"Expected rows of {len(self.features)} features, but the shape is {values.shape}.")
        return self._predictor.answer(self.cut, values, threads)

    def predict(self, table: Any) -> NDArray[Any]:
        """The class or number for each row of a matrix, a data frame or a dict of columns."""
        answers = self.answer(self.binder.encode(table)).values
        return np.array(self.target.levels)[answers.astype(np.intp)] if self.target.is_categorical else answers

    def predict_proba(self, table: Any) -> Floats:
        """Each row's probability of each class, in the order of `target.levels`."""
        probabilities = self.answer(self.binder.encode(table)).probabilities
        if probabilities is None:
            raise InputError("A regression tree has no class probabilities. Use predict.")
        return probabilities

    def predict_interval(self, table: Any) -> dict[str, Floats]:
        """Each row's `lower` and `upper`."""
        if not (bounds := self.answer(self.binder.encode(table)).bounds):
            raise InputError("This model has no interval. Use adjust(model, interval=0.9, validation=rows) first.")
        return bounds

    def survival(self, table: Any, times: Any) -> Floats:
        """Each row's chance of outlasting each of the times, by its leaf's Kaplan–Meier curve."""
        return self.answer(self.binder.encode(table)).survival(times)

    def labelled(self, table: Any, y: Any = None, weight: str | None = None) -> Data:
        """A table's rows with their target, encoded for this model. Its classes may be followed by further ones."""
        if not isinstance(weight, str | None):
            raise InputError("weight names a column. Add the weights to the table, and give that name.")
        if isinstance(table, Data):
            table.check_encoded_as(self.features, self.target)
            return table
        if y is None or isinstance(y, str):
            return self.binder.labelled(self.binder.as_table(table), self.target, y, weight)
        return as_data(table, y, weight=weight, like=self)

    def exposed(self, data: Data) -> Data:
        """Rows as the model's loss takes them."""
        return self._predictor.tree.exposed(data)

    def summary(self) -> dict[str, Any]:
        """All about the model but its nodes."""
        outline, classes = self._outline, self.target.levels
        return {
            **asdict(self.origin),
            "n_leaves": self.n_leaves,
            "depth": outline.depth,
            "risk": float(outline.subtree_risk[outline.subtree_leaves == 1].sum()),
            "task": OBJECTIVES[outline.tree.criterion].task,
            "classes": classes and list(classes),
            "required_features": [self.features[i].name for i in self.required],
            "importance": self.importance,
            "threshold": self.threshold,
            "loss_matrix": self.loss_matrix,
            "interval": self.interval,
        }

    def n_nodes(self, max_depth: int | None = None) -> int:
        return self._outline.n_nodes(max_depth)

    def nodes(self, max_depth: int | None = None) -> list[dict[str, Any]]:
        """The nodes down to a depth, parents first."""
        return list_nodes(self._outline, max_depth)

    def path(self, node: int) -> list[dict[str, Any]]:
        """The nodes from the root down to the one with this id."""
        return list_path(self._outline, node)

    def to_bytes(self) -> bytes:
        return archive.pack(self.tree, asdict(self.origin), {})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tree, origin, _ = archive.unpack(content)
        return cls.of(tree, Origin(**origin))
