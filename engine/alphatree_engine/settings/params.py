"""The settings of a tree, and of the columns that it is grown from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired

from annotated_types import Interval
from typing_extensions import TypedDict

from alphatree_engine.columns.data import Label, Task
from alphatree_engine.objectives import MISTAKES, OBJECTIVES, scored_as
from alphatree_engine.objectives.sample import Objective
from alphatree_engine.settings.choosing import Choice
from alphatree_engine.settings.declaring import LARGEST, Amount, Count, PositiveCount, checked, declared, setting

if TYPE_CHECKING:
    Criterion = str
    Metric = str
else:
    Criterion = Literal[*OBJECTIVES]
    Metric = Literal["error", *(each.metric for each in OBJECTIVES.values())]


class Forced(TypedDict):
    """A split that the tree must make. Without a threshold or levels, it is the feature's best."""

    __pydantic_config__ = {"extra": "forbid"}  # type: ignore[misc]  # noqa: RUF012

    feature: str
    threshold: NotRequired[float | str | None]
    """The first branch takes values up to it. With "known" it takes all, and the second those that are missing."""
    levels: NotRequired[list[Label] | None]
    """Those of the first branch."""
    children: NotRequired["list[Forced | None] | None"]


@dataclass(frozen=True)
class Params:
    """Every setting, resolved. A stored tree that lacks one has the default here; `resolve` gives new trees theirs."""

    task: Task = setting("classification", "Task", "By default, told from the target.")
    algorithm: Literal["cart", "distilled", "id3", "c45"] = setting(
        "cart", "Algorithm", "By default `cart`. `distilled` is the most accurate for its size."
    )
    preset: Literal["textbook", "rpart", "sklearn"] | None = setting(None, "Preset", "Another set of defaults.")
    criterion: Criterion = setting("gini", "Criterion", "The impurity that splits lower.")
    quantile: Annotated[float, Interval(gt=0, lt=1)] | None = setting(
        None, "Quantile", "The share of rows that the answer should be above, such as 0.9.", "regression"
    )
    max_leaves: Annotated[int, Interval(ge=1, le=1024)] | None = setting(
        None, "Most leaves", "For `distilled`: by default 64."
    )
    max_depth: Count | None = setting(None, "Greatest depth", "The root has depth 0.")
    min_samples_split: Annotated[int, Interval(ge=2, le=LARGEST)] = setting(
        2, "Fewest rows to split", "A node with fewer is a leaf."
    )
    min_samples_leaf: PositiveCount = setting(1, "Fewest rows in a leaf", "No split leaves fewer.")
    min_gain: Amount = setting(0.0, "Least gain", "The least score for which a node is split: ε in the books.")
    risk: Literal["impurity", "error"] = setting(
        "impurity", "Pruning risk", "What pruning counts as the cost of a leaf."
    )
    folds: Count = setting(10, "Folds", "For cross-validation; by default 10. With 0, no step is scored.")
    fold_column: str | None = setting(None, "Fold column", "A column that gives each row's fold.")
    group_column: str | None = setting(
        None, "Group column", "A column, such as a patient's id, whose equal rows share a fold."
    )
    time_column: str | None = setting(
        None, "Time column", "A column by which rows are scored on trees grown on earlier ones."
    )
    independent_rows: bool = setting(
        False, "Independent rows", "True keeps the table from choosing a group or time column."
    )
    max_rows: PositiveCount | None = setting(
        None, "Most rows", "Grow on a stratified sample of this size. Without folds, all other rows score the steps."
    )
    seed: Count = setting(0, "Seed", "Decides the folds, the sample, and the lots of `distilled`.")
    metric: Metric = setting("error", "Metric", "The loss on held-out rows; for classes, by default `brier`.")
    select: Choice = setting(
        "best", "Choose the step", "By default `half_se`: the smallest tree within half a standard error of the best."
    )
    shrinkage: Amount | Literal["auto"] = setting(
        0.0, "Shrinkage", "λ, which draws a node's value toward its ancestors'. By default held-out rows choose it."
    )
    class_weights: dict[str, Amount] | Literal["balanced"] | None = setting(
        None, "Class weights", "A factor for the rows of each class.", "classification"
    )
    loss_matrix: dict[str, dict[str, Amount]] | None = setting(
        None, "Loss matrix", "Costs by true class, then by predicted class. Other mistakes cost 1.", "classification"
    )
    missing: Literal["learn", "surrogate", "fractional"] = setting("learn", "Missing values", "The rule for them.")
    categorical_splits: Literal["subset", "one_vs_rest", "multiway"] = setting(
        "subset", "Splits of categories", "`multiway` is ID3's and C4.5's only way."
    )
    thresholds: Literal["midpoint", "observed"] = setting(
        "midpoint", "Thresholds", "Where in a gap the threshold lies."
    )
    guards: bool = setting(False, "C4.5's guards", "False takes the plain highest gain ratio.", "classification")
    monotone: dict[str, Literal[-1, 0, 1]] | None = setting(
        None, "Monotone", "By feature: 1 if the answer may only rise with it, and -1 if it may only fall."
    )
    forced: Forced | None = setting(None, "Forced splits", "The top of the tree, which is never pruned.")

    def __post_init__(self) -> None:
        changed = [(name, value) for name, value in vars(self).items() if value is not getattr(Params, name)]
        vars(self).update({name: checked(Params, name, value) for name, value in changed})

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.criterion]

    def loss_code(self) -> int:
        """What kernels call the metric."""
        scorer = scored_as(self.objective, self.metric)
        return MISTAKES if scorer is None else scorer.code


@dataclass(frozen=True)
class Roles:
    """The part that each column plays."""

    features: list[str] | None = setting(
        None, "Features", "By default, all columns but identifiers and sparse text. Their order breaks ties."
    )
    exclude: list[str] | None = setting(None, "Left out", "More columns to leave out of the default features.")
    categorical: list[str] | None = setting(None, "Categories", "Columns of numbers or dates to treat as categories.")
    weight: str | None = setting(None, "Row weights", "A column of row weights.")
    ordered: dict[str, list[Label]] | None = setting(
        None,
        "Ordered levels",
        "By feature: its levels in order, to be cut only between neighbours. [] undoes a table's order.",
    )
    exposure: str | None = setting(None, "Exposure", "For counts: a column of the time or size at risk.", "regression")
    event: str | None = setting(
        None, "Event", "A column that is 1 where the time ended in the event, else 0.", "survival"
    )


ROLES = (*declared(Roles), "fold_column", "group_column", "time_column", "independent_rows")
"""The settings that `as_data` takes."""
