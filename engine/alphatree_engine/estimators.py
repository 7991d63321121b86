"""scikit-learn estimators over the engine. They need the `sklearn` extra."""

import copy
import sys
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, column_or_1d, validate_data

from alphatree_engine.columns.data import Data
from alphatree_engine.columns.frames import as_data, encode_features
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.threads import usable_threads
from alphatree_engine.errors import InputError
from alphatree_engine.model.fitted import Fit
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.model.pruned import Model
from alphatree_engine.settings.params import Params, resolve
from alphatree_engine.training.job import train

_SELECTORS = ("alpha", "ccp_alpha", "cp", "max_leaves", "select")
_SETTINGS = frozenset(field.name for field in fields(Params)).difference(_SELECTORS)


class _Tree(BaseEstimator):  # type: ignore[misc]
    """What the two estimators share. scikit-learn reads the parameters from each one's own signature."""

    def _keep(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in parameters.items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree with its pruning sequence, and pick a model from it. `groups` go to the splitter in `cv`."""
        data = self._encode(X, y)
        fold_of = None if self.cv is None or isinstance(self.cv, Integral) else self._folds(data, groups)
        if sample_weight is not None:
            weights = np.asarray(sample_weight, np.float64)
            if weights.shape != data.y.shape or not (weights >= 0).all():
                raise InputError("Give sample_weight one number for each row, none of them negative.")
            if not weights.all():
                rows = np.flatnonzero(weights)
                data, weights, fold_of = data.take(rows), weights[rows], None if fold_of is None else fold_of[rows]
            data = replace(data, weights=weights)
        selector = {name: value for name in _SELECTORS if (value := getattr(self, name)) is not None}
        params = resolve(data.target, data.y, data.weights, **self._settings(selector))
        grown = train(data, params, fold_of=fold_of, threads=self._threads())
        self.model_: Model = grown.model(**selector)
        self.tree_: Fit = grown
        return self

    def at(self, **selector: Any) -> Self:
        """A fitted copy that uses another subtree, such as `at(alpha=2.5)`. It shares the tree and refits nothing."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.model_ = self.tree_.model(**selector)
        # The parameters follow, so that a clone of the copy is pruned alike.
        if selector.pop("step", None) is not None:
            selector["alpha"] = other.model_.origin.alpha
        other.set_params(**{**dict.fromkeys(_SELECTORS), **selector})
        return other

    def apply(self, X: Any) -> Ints:
        """The id of the leaf that each row reaches."""
        return self._answer(X).leaves

    @property
    def sequence_(self) -> dict[str, NDArray[Any]]:
        """The pruning sequence, as columns with an entry for each step. Unscored, it has no `error` or `error_se`."""
        check_is_fitted(self)
        names = ("alpha", "ccp_alpha", "cp", "n_leaves", "risk", "error", "error_se")
        return {name: each.copy() for name in names if (each := getattr(self.tree_.sequence, name)) is not None}

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        importance = self.model_.importance
        return np.array([importance[feature.name] for feature in self.model_.features])

    def _settings(self, selector: dict[str, Any]) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self).items() if name in _SETTINGS and value is not None}
        state = self.random_state
        settings["seed"] = state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1)
        settings["class_weights"] = getattr(self, "class_weight", None)
        if isinstance(self.cv, Integral):
            settings["folds"] = self.cv
        elif selector.get("select") in ("best", "one_se"):
            settings["folds"] = Params.folds
        elif selector:
            settings["folds"] = 0
        return settings

    def _threads(self) -> int | None:
        """As in joblib, -1 is every core and -2 all but one."""
        if self.n_jobs is not None and self.n_jobs < 0:
            return max(1, usable_threads(None, sys.maxsize) + 1 + int(self.n_jobs))
        return self.n_jobs or None

    def _encode(self, X: Any, y: Any) -> Data:
        table, classifies = self._table(X, reset=True), is_classifier(self)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        task, categorical = "classification" if classifies else "regression", self.categorical
        data = as_data(table, labels, task=task, categorical=() if categorical is None else categorical)
        if len(data.y) < len(labels):
            raise InputError("Input y contains NaN or another missing value. Leave those rows out.")
        if classifies:
            self.classes_: NDArray[Any] = np.array(data.target.levels, labels.dtype)
            if labels.dtype.kind == "f" and not np.isfinite(self.classes_).all():
                raise InputError("Input y contains infinity. Leave those rows out.")
            if labels.dtype.kind == "f" and (self.classes_ % 1).any():
                raise InputError("Unknown label type: continuous. Use TreeRegressor, or give the classes as text.")
        name = getattr(y, "name", None)
        return replace(data, target=replace(data.target, name=name)) if isinstance(name, str) else data

    def _table(self, X: Any, reset: bool) -> Any:
        """A data frame as it is, since the engine reads its columns' types; anything else as a matrix."""
        table = X
        if not hasattr(X, "columns"):
            table = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            if table.dtype.kind in "US" and not isinstance(X, np.ndarray):
                table = np.asarray(X, object)  # Otherwise the numbers in a list of mixed rows would become text.
        validate_data(self, table, skip_check_array=True, reset=reset)
        return table

    def _folds(self, data: Data, groups: Any) -> Ints:
        fold_of, times = np.empty(len(data.y), np.intp), np.zeros(len(data.y), np.intp)
        splits = check_cv(self.cv).split(data.values, data.y, groups)
        for fold, (kept, held) in enumerate(splits):
            fold_of[held] = fold
            times[held] += 1 if len(kept) + len(held) == len(data.y) else 2
        if (times != 1).any():
            raise InputError("cv must hold out each row once and train on all others, as KFold and GroupKFold do.")
        return fold_of

    def _answer(self, X: Any) -> Prediction:
        check_is_fitted(self)
        table, model = self._table(X, reset=False), self.model_
        if hasattr(table, "columns") and not hasattr(self, "feature_names_in_"):
            table = {feature.name: table[name] for feature, name in zip(model.features, table.columns, strict=True)}
        return model.answer(encode_features(table, model.features, model.required), self._threads())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """The tree goes in the engine's versioned format, which later releases still read."""
        state = dict(super().__getstate__())
        if "tree_" in state:
            state["tree_"], state["model_"] = self.tree_.to_bytes(), self.model_.step
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "tree_" in state:
            tree, step = Fit.from_bytes(state["tree_"]), state["model_"]
            state = {
                **state,
                "tree_": tree,
                "model_": tree.model(select="grown") if step is None else tree.model(step=step),
            }
        super().__setstate__(state)


class TreeClassifier(ClassifierMixin, _Tree):  # type: ignore[misc]
    """A classification tree (CART, ID3 or C4.5), by default pruned to the size that cross-validates best.

    It takes data frames with categories, dates and missing values. One of `alpha`, `ccp_alpha`, `cp`, `max_leaves` or
    `select` picks the subtree. `cv` is a number of folds or a splitter; by default it is 10 where the pick needs
    scores, and 0 where it does not. `categorical` lists further columns to take as categories. The rest are the
    engine's settings, and None leaves one to the algorithm or the preset.

    Once fitted it has `model_` (the subtree in use), `tree_` (the grown tree with all its subtrees), `sequence_`,
    `classes_` and `feature_importances_`.
    """

    def __init__(
        self,
        *,
        algorithm: str = "cart",
        criterion: str | None = None,
        alpha: float | None = None,
        ccp_alpha: float | None = None,
        cp: float | None = None,
        max_leaves: int | None = None,
        select: str | None = None,
        cv: Any = None,
        metric: str | None = None,
        risk: str | None = None,
        max_depth: int | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: int | None = None,
        min_gain: float | None = None,
        class_weight: Any = None,
        loss_matrix: Any = None,
        missing: str | None = None,
        categorical: Any = None,
        categorical_splits: str | None = None,
        thresholds: str | None = None,
        guards: bool | None = None,
        preset: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class or, with a `loss_matrix`, the one of least expected cost."""
        codes = self._answer(X).values
        return self.classes_[codes.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        probabilities = self._answer(X).probabilities
        assert probabilities is not None
        return probabilities


class TreeRegressor(RegressorMixin, _Tree):  # type: ignore[misc]
    """A CART regression tree, by default pruned to the size that cross-validates best.

    Its parameters and attributes are those of `TreeClassifier` that apply to numbers.
    """

    def __init__(
        self,
        *,
        alpha: float | None = None,
        ccp_alpha: float | None = None,
        cp: float | None = None,
        max_leaves: int | None = None,
        select: str | None = None,
        cv: Any = None,
        max_depth: int | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: int | None = None,
        min_gain: float | None = None,
        missing: str | None = None,
        categorical: Any = None,
        categorical_splits: str | None = None,
        thresholds: str | None = None,
        preset: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's predicted number."""
        return self._answer(X).values
