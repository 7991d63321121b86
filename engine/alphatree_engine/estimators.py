"""scikit-learn estimators over the engine. They need the `sklearn` extra."""

import copy
import math
import sys
from dataclasses import make_dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self
from warnings import warn

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, column_or_1d, validate_data

from alphatree_engine.columns.frames import as_data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.threads import usable_threads
from alphatree_engine.errors import InputError
from alphatree_engine.explain.evaluation import evaluate
from alphatree_engine.model.fitted import Fit
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.model.pruned import Model
from alphatree_engine.pruning.weakest_link import SCORES
from alphatree_engine.selection.folds import make_folds
from alphatree_engine.settings.choosing import SELECTORS, Pruning
from alphatree_engine.settings.declaring import declared
from alphatree_engine.settings.params import Params, Roles
from alphatree_engine.settings.weighting import ClassCodes
from alphatree_engine.training.fitting import Job, plan_job
from alphatree_engine.training.prune import prune

_RENAMED = {"folds": "cv", "class_weights": "class_weight", "seed": "random_state"}
"""The settings for which scikit-learn has a name of its own."""
_SETTINGS = {_RENAMED.get(name, name): name for name in declared(Params) | declared(Roles) if name not in SELECTORS}


class _Tree(BaseEstimator):  # type: ignore[misc]
    """What the estimators share."""

    _task: ClassVar[str]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, validation: Any = None) -> Self:
        """Grow the tree and prune it. Rows with equal `groups` share a fold. `validation` is a pair like (X, y)."""
        return self._fit(X, y, sample_weight, groups, validation)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, validation: Any, **columns: Any) -> Self:
        table, labels = self._table(X, reset=True), self._labels(y)
        options = {name: value for name in declared(Pruning) if (value := getattr(self, name, None)) is not None}
        method, settings = options.pop("method", "cost_complexity"), self._settings(len(labels))
        settings |= {role: cells for role, cells in columns.items() if cells is not None}
        if self.algorithm == "distilled":  # There it is the size to grow to.
            settings["max_leaves"] = options.pop("max_leaves", None)
        picks = options.keys() - {"nodes"}
        needs_scores = method in ("cost_complexity", "manual") and (
            not picks or options.get("select", "grown") != "grown"
        )
        if self.cv is not None and not isinstance(self.cv, Integral):
            settings["folds"], groups = list(check_cv(self.cv).split(table, labels, groups)), None
        weights = np.full(len(labels), sample_weight) if isinstance(sample_weight, Real) else sample_weight
        named = y if isinstance(getattr(y, "name", None), str) else labels
        job = self._for_classes(
            plan_job(table, named, weights=weights, groups=groups, validation=validation, **settings), labels
        )
        if not (needs_scores or self.shrinkage == "auto" or self.fold_column) and self.cv is None:
            # Nothing is scored, but the table has still had its say on groups and times.
            job = job._replace(params=replace(job.params, folds=0, shrinkage=self.shrinkage or 0.0))
        if method == "reduced_error":
            options["validation"] = job.validation
            job = job._replace(validation=None, params=replace(job.params, folds=0, shrinkage=0.0))
            if validation is None:  # As in Weka, a third of the rows is kept back.
                if not (folds := make_folds(job.data, 3, job.params.seed)):
                    raise InputError("reduced_error needs more than 1 sample, to keep some back.")
                third = folds[-1]
                options["validation"] = job.data.take(third.held)
                job = job._replace(data=job.data.take(third.training_rows(len(job.data.y))), folds=None)
        grown = job.run(self._threads())
        self.model_: Model = prune(grown, method, data=job.data, **options)
        self.tree_: Fit = grown
        return self

    def at(self, **selector: Any) -> Self:
        """A fitted copy that uses another subtree, such as `at(alpha=2.5)`. It shares the tree and refits nothing."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.model_ = self.tree_.model(**selector)
        # The parameters follow, so that a clone of the copy is pruned alike.
        kept = {"shrinkage": self.tree_.params.shrinkage}
        if self.algorithm == "distilled":
            kept["max_leaves"] = self.max_leaves
        if selector.keys() & {"step", *kept}:
            selector = {"alpha": other.model_.origin.alpha}
        other.set_params(**{name: selector.get(name) for name in declared(Pruning).keys() & self.get_params()} | kept)
        return other

    def apply(self, X: Any) -> Ints:
        """The id of the leaf that each row reaches."""
        return self._answer(X).leaves

    @property
    def sequence_(self) -> dict[str, NDArray[Any]]:
        """The pruning sequence, as columns with an entry for each step. Unscored, it has no `error` or `error_se`."""
        check_is_fitted(self)
        names = ("alpha", "ccp_alpha", "cp", "n_leaves", "risk", *SCORES)
        return {name: each.copy() for name in names if (each := getattr(self.tree_.sequence, name)) is not None}

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        importance = self.model_.importance
        return np.array([importance.get(name, 0.0) for name in self.model_.binder.header])

    def _settings(self, n_rows: int) -> dict[str, Any]:
        settings = {
            _SETTINGS[own]: value for own, value in vars(self).items() if value is not None and own in _SETTINGS
        }
        if not isinstance(self.random_state, Integral):
            settings["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        for name, least in ("min_samples_leaf", 1), ("min_samples_split", 2):
            if isinstance(share := settings.get(name), float) and 0 < share <= 1:
                settings[name] = max(least, math.ceil(share * n_rows))
        return settings | {"task": self._task}

    def _threads(self) -> int | None:
        """As in joblib, -1 is every core and -2 all but one."""
        if self.n_jobs is not None and self.n_jobs < 0:
            return max(1, usable_threads(None, sys.maxsize) + 1 + int(self.n_jobs))
        return self.n_jobs or None

    def _labels(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels: NDArray[Any] = y if _is_plain(y, 1) else column_or_1d(y, warn=True)
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise InputError("Input y contains infinity. Leave those rows out.")
        if labels.dtype.kind == "f" and self._task == "classification" and (labels % 1 > 0).any():
            raise InputError("Unknown label type: continuous. Use TreeRegressor, or give the classes as text.")
        # Only a missing value differs from itself; pandas' NA compares as NA, which is not True either.
        distinct = set(labels.tolist()) if labels.dtype.kind == "O" else labels[labels != labels][:1].tolist()
        if any(label is None or (label == label) not in {True} for label in distinct):
            raise InputError("Input y contains NaN or another missing value. Leave those rows out.")
        return labels

    def _for_classes(self, job: Job, labels: NDArray[Any]) -> Job:
        """Note the classes. Settings may name more, since these rows can be a fold that lacks some."""
        target = job.data.target
        if target.is_categorical:
            self.classes_: NDArray[Any] = np.array(target.levels, labels.dtype)
            if labels.dtype.kind in "OUS" and len(self.classes_) < len(set(labels.tolist())) and job.data.warnings:
                warn(" ".join(job.data.warnings), stacklevel=3)
        if not (job.params.class_weights or job.params.loss_matrix):
            return job
        codes, absent = ClassCodes(target, ""), set[str]()

        def held(given: Any) -> Any:
            if not isinstance(given, dict):
                return given
            absent.update(key for key in given if codes.find(key) is None)
            return {key: held(value) for key, value in given.items() if key not in absent}

        params = replace(
            job.params, class_weights=held(job.params.class_weights), loss_matrix=held(job.params.loss_matrix)
        )
        warnings = [f"The settings name the class {key!r}, which no row has." for key in sorted(absent)]
        return job._replace(data=replace(job.data, warnings=(*job.data.warnings, *warnings)), params=params)

    def _table(self, X: Any, reset: bool) -> Any:
        """A data frame as it is, since the engine reads its columns' types; anything else as a matrix."""
        table = X
        if not (hasattr(X, "columns") or _is_plain(X, 2)):
            table = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            if table.dtype.kind in "US" and not isinstance(X, np.ndarray):
                table = np.asarray(X, object)  # Otherwise the numbers in a list of mixed rows would become text.
        if reset or not self._lacks_only_roles(table):
            validate_data(self, table, skip_check_array=True, reset=reset)
        return table

    def _lacks_only_roles(self, table: Any) -> bool:
        """New rows need none of the columns that only training reads."""
        if not (hasattr(table, "columns") and hasattr(self, "feature_names_in_")):
            return False
        named = [getattr(self, role, None) for role in ("event", "exposure", "weight", "fold_column")]
        absent = {name for name in named if isinstance(name, str)}.difference(table.columns)
        return list(table.columns) == [name for name in self.feature_names_in_ if name not in absent]

    def _answer(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self.model_.answer(self.model_.binder.encode(self._bound(X)), self._threads())

    def _bound(self, X: Any) -> Any:
        table = self._table(X, reset=False)
        if hasattr(table, "columns") and not hasattr(self, "feature_names_in_"):
            return {own: table[name] for own, name in zip(self.model_.binder.header, table.columns, strict=True)}
        return table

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
            model = self.model_.step if self.model_.method in ("cost_complexity", "grown") else self.model_.to_bytes()
            state["tree_"], state["model_"] = self.tree_.to_bytes(), model
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "tree_" in state:
            tree, model = Fit.from_bytes(state["tree_"]), state["model_"]
            selector = {"select": "grown"} if model is None else {"step": model}
            model = Model.from_bytes(model) if isinstance(model, bytes) else tree.model(**selector)
            state = {**state, "tree_": tree, "model_": model}
        super().__setstate__(state)


def _is_plain(given: Any, n_axes: int) -> bool:
    """Whether it is an array of numbers, which scikit-learn's checks would hand back as it is."""
    return type(given) is np.ndarray and given.ndim == n_axes and given.size > 0 and given.dtype.kind in "fiu"


def _with_parameters(task: str) -> Any:
    """A base class whose parameters are the settings that go with a task. None leaves one at its default."""
    settings = declared(Params) | declared(Roles) | declared(Pruning)
    names = [
        name for name, (_, about) in settings.items() if about.task in (None, task) and name not in ("task", "step")
    ]
    fields = [(_RENAMED.get(name, name), Any, 0 if name == "seed" else None) for name in (*names, "n_jobs")]
    return make_dataclass(
        "_Parameters", fields, bases=(_Tree,), namespace={"_task": task}, kw_only=True, repr=False, eq=False
    )


class TreeClassifier(ClassifierMixin, _with_parameters("classification")):  # type: ignore[misc]
    """A classification tree (CART, distilled, ID3 or C4.5), by default pruned to the size that cross-validation picks.

    It takes data frames with categories, dates and missing values. Its parameters are the engine's settings and
    pruning options. `cv` is a number of folds or a splitter; by default it is 10 where the pick needs scores, and 0
    where it does not.

    Once fitted it has `model_` (the subtree in use), `tree_` (the grown tree with all its subtrees), `sequence_`,
    `classes_` and `feature_importances_`.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class or, with a `loss_matrix`, the one of least expected cost."""
        codes = self._answer(X).values
        return np.asarray(self.classes_[codes.astype(np.intp)])

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        return np.asarray(self._answer(X).probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class TreeRegressor(RegressorMixin, _with_parameters("regression")):  # type: ignore[misc]
    """A regression tree. Its parameters and attributes are those of `TreeClassifier` that apply to numbers."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        validation: Any = None,
        exposure: Any = None,
    ) -> Self:
        """With an `exposure` for each row, `y` holds counts, and the tree predicts their rate."""
        self._fit(X, y, sample_weight, groups, validation, exposure=exposure)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's predicted number."""
        return np.asarray(self._answer(X).values)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R². A tree of rates is judged by the counts that it expects, so it needs each row's exposure."""
        check_is_fitted(self)
        if self.model_.target.exposure is None and exposure is None:
            return float(super().score(X, y, sample_weight))
        data = as_data(self._bound(X), y, weights=sample_weight, exposure=exposure, like=self.model_)
        expected = self.model_.answer(data.values, self._threads()).values * data.exposure
        return float(r2_score(data.y, expected, sample_weight=data.weights))


class TreeSurvival(_with_parameters("survival")):  # type: ignore[misc]
    """A relative-risk tree. `y` holds times, and the parameter `event` names a column of X.

    Or else `y` is a structured array of the event and the time, as in scikit-survival.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, validation: Any = None) -> Self:
        events, times = _events_and_times(y)
        if isinstance(validation, tuple | list) and len(validation) > 1:
            own_events, own_times = _events_and_times(validation[1])
            if own_events is not None:
                validation = validation[0], own_times, [*validation, None][2], own_events
        self._fit(X, times, sample_weight, groups, validation, event=events)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's hazard, relative to that of all training rows."""
        return np.asarray(self._answer(X).values)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """Each row's chance of outlasting each of the times."""
        return np.asarray(self._answer(X).survival(times))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float | None:
        """Harrell's concordance."""
        check_is_fitted(self)
        events, times = _events_and_times(y)
        data = as_data(self._bound(X), times, weights=sample_weight, event=events, like=self.model_)
        return evaluate(self.model_, data)["concordance"]  # type: ignore[no-any-return]


def _events_and_times(y: Any) -> tuple[Any, Any]:
    names: Any = getattr(getattr(y, "dtype", None), "names", None) or ()
    return (y[names[0]], y[names[1]]) if len(names) == 2 else (None, y)
