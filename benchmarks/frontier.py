"""Held-out loss against the number of leaves, beside other small-tree learners: `python -m benchmarks.frontier`.

It draws docs/frontier.svg. Learners that take only numbers get categories ordered by their mean, and gaps filled.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from imodels import HSTreeClassifierCV, HSTreeRegressorCV
from matplotlib import pyplot, ticker
from pycontree import ConTree
from pystreed import STreeDClassifier, STreeDRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from alphatree_engine import fit
from benchmarks.accuracy import CLASSIFICATION, REGRESSION, is_regression, load

N_FOLDS = 3
SIZES = (4, 8, 16, 32, 64)
SOLVER_SECONDS, SOLVER_SIZES = 2, SIZES[:3]


class Trial:
    """One fold of a table. `truth` has a column for each class, or the number."""

    def __init__(self, frame: pd.DataFrame, kept: np.ndarray, held: np.ndarray) -> None:
        self.regresses, self.kept, self.held = is_regression(frame), kept, held
        self.table, target = frame.iloc[:, :-1], frame.iloc[:, -1]
        self.y = target.to_numpy(float) if self.regresses else pd.factorize(target, sort=True)[0]
        self.truth = self.y[:, None] if self.regresses else np.eye(self.y.max() + 1)[self.y]
        numbers = self.table.select_dtypes(["number", "bool"]).astype(float)
        if len(words := self.table.columns.difference(numbers.columns)):
            text = self.table[words].fillna("").astype(str)
            encoder = TargetEncoder(target_type="continuous").fit(text.iloc[kept], self.y[kept])
            numbers[words] = encoder.transform(text)
        self.x = SimpleImputer(strategy="median").fit(numbers.iloc[kept]).transform(numbers)

    def loss(self, answers: np.ndarray) -> float:
        """The Brier score or the squared error, over that of the training mean."""
        truth = self.truth[self.held]
        return (
            np.square(answers.reshape(truth.shape) - truth).sum()
            / np.square(self.truth[self.kept].mean(0) - truth).sum()
        )

    def ours(self, size: int | None = None, **settings: object) -> np.ndarray:
        task = "regression" if self.regresses else "classification"
        grown = fit(self.table.iloc[self.kept], self.y[self.kept], task=task, **settings)
        model, rows = grown.model(max_leaves=size), self.table.iloc[self.held]
        return model.predict(rows) if self.regresses else model.predict_proba(rows)

    def theirs(self, classifier: object, regressor: object) -> np.ndarray:
        model = (regressor if self.regresses else classifier).fit(self.x[self.kept], self.y[self.kept])
        return (model.predict if self.regresses else model.predict_proba)(self.x[self.held])

    def solved(self, solver: object) -> np.ndarray:
        """A solver of classes gives only labels, so each label answers with the shares of its training rows."""
        solver.fit(self.x[self.kept], self.y[self.kept])
        seen, new = (np.asarray(solver.predict(self.x[rows])) for rows in (self.kept, self.held))
        return new if self.regresses else pd.DataFrame(self.truth[self.kept]).groupby(seen).mean().loc[new].to_numpy()


def greedy(size: int) -> list:
    return [kind(max_leaf_nodes=size, random_state=0) for kind in (DecisionTreeClassifier, DecisionTreeRegressor)]


def limits(size: int) -> dict[str, int]:
    return {"max_depth": size.bit_length() - 1, "time_limit": SOLVER_SECONDS}


LEARNERS: dict[str, Callable[[Trial, int], np.ndarray]] = {
    "alphatree, distilled": lambda trial, size: trial.ours(algorithm="distilled", max_leaves=size, folds=0),
    "alphatree, CART": lambda trial, size: trial.ours(size),
    "imodels, shrinkage": lambda trial, size: trial.theirs(
        HSTreeClassifierCV(greedy(size)[0], max_leaf_nodes=size),
        HSTreeRegressorCV(greedy(size)[1], max_leaf_nodes=size),
    ),
    "scikit-learn": lambda trial, size: trial.theirs(*greedy(size)),
    "STreeD": lambda trial, size: trial.solved(
        (STreeDRegressor if trial.regresses else STreeDClassifier)(**limits(size))
    ),
    "ConTree": lambda trial, size: trial.solved(ConTree(**limits(size))),
}


def main() -> None:
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "alphatree", "font.size": 10}
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for panel, title, tables in zip(panels, ("Classes", "Regression"), (CLASSIFICATION, REGRESSION), strict=True):
        # imodels fails if one of its inner folds lacks a class.
        frames = [
            each for each in map(load, tables) if is_regression(each) or each.iloc[:, -1].value_counts().min() >= 20
        ]
        trials = [Trial(frame, *fold) for frame in frames for fold in KFold(N_FOLDS).split(frame)]
        for rank, (name, learner) in enumerate(LEARNERS.items()):
            if name == "ConTree" and title == "Regression":
                continue
            sizes = SOLVER_SIZES if name in ("STreeD", "ConTree") else SIZES
            losses = [np.mean([trial.loss(learner(trial, size)) for trial in trials]) for size in sizes]
            print(title, name, *(f"{loss:.3f}" for loss in losses), flush=True)
            panel.plot(sizes, losses, "o-", label=name, color=f"C{rank}", linewidth=1.3 if rank else 2.8, markersize=4)
        panel.set(title=f"{title}, {len(frames)} tables", xlabel="Most leaves", xscale="log", xticks=SIZES)
        panel.xaxis.set(major_formatter=ticker.ScalarFormatter(), minor_locator=ticker.NullLocator())
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Held-out loss over a constant's")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/frontier.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
