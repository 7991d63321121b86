"""What users send to, and see of, a model."""

from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from alphatree_engine.columns.data import Task
from alphatree_engine.export import FORMATS
from alphatree_engine.settings.choosing import SELECTORS, Pruning, Selector, check_options
from alphatree_engine.settings.deciding import Adjusting
from alphatree_service.schemas.common import Count, Label, Page, Pixels, schema_of


class SelectorQuery(schema_of(Selector, BaseModel)):  # type: ignore[misc]
    @cached_property
    def selector(self) -> dict[str, Any]:
        return {name: value for name in SELECTORS if (value := getattr(self, name)) is not None}


class PruneRequest(schema_of(Pruning)):  # type: ignore[misc]
    """A way to prune the grown tree. Each field belongs to certain methods."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"method": "cost_complexity", "alpha": 2.5}]})

    validation_dataset_id: str | None = Field(None, description="For `reduced_error`, or to choose a step.")

    @model_validator(mode="after")
    def _fields_suit_method(self) -> Self:
        self.method: str = self.method or Pruning.method
        check_options(self.method, [name for name in self.given() if name != "method"], "validation_dataset_id")
        return self


class AdjustRequest(schema_of(Adjusting)):  # type: ignore[misc]
    """How a model is to decide. Give one of `threshold`, `loss_matrix` and `interval`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"loss_matrix": {"Chinstrap": {"Adelie": 5}}}]})

    validation_dataset_id: str | None = Field(None, description="For `interval`: rows that the tree was not grown on.")


class ExportOptions(BaseModel):
    format: Literal[*FORMATS] = "rules"  # type: ignore[valid-type]
    table: str | None = Field(None, max_length=500, description="For `sql`: the table to select from, or `data`.")
    dialect: Literal["sqlite", "postgres", "mysql", "duckdb"] | None = Field(None, description="For `sql`.")
    keep: list[str] | None = Field(None, description="For `sql`: a column to pass through, such as a key. Repeatable.")
    missing: Literal["heaviest"] | None = Field(
        None, description="Send missing values down the heaviest branch, where a format cannot spread a row."
    )
    max_depth: Count | None = Field(None, description="For `svg` and `dot`: draw no more levels below `root`.")
    root: Count | None = Field(None, description="For `svg` and `dot`: draw only the subtree under this node.")
    through: Count | None = Field(None, description="For `svg` and `dot`: draw the way to this node, however deep.")
    width: Pixels | None = Field(None, description="For `svg`: fold the deeper levels away to fit this many pixels.")


class Condition(BaseModel):
    """The test on the branch into a node."""

    feature: str
    op: Literal["<=", ">", "in", "missing", "known"]
    value: float | str | None = Field(None, description="The threshold: a number or a date.")
    values: list[Label] | None = None
    missing: bool | None = Field(None, description="True on the branch that missing values follow.")


class Curve(BaseModel):
    """A Kaplan–Meier curve, thinned to 50 of its steps. It is 1 before the first time."""

    times: list[float]
    survival: list[float]


class Node(BaseModel):
    id: int = Field(description="Its number in the grown tree, and so the same at every step.")
    parent: int | None
    condition: Condition | None
    depth: int
    n: float = Field(description="The training weight that reaches it.")
    n_rows: float
    prediction: Label
    probabilities: list[float] | None
    observed: list[float] | float = Field(
        description="The class shares or the value of its own rows, before shrinkage."
    )
    impurity: float
    risk: float = Field(description="Its risk if it were a leaf.")
    is_leaf: bool
    subtree_risk: float
    subtree_leaves: int
    g: float | None = Field(description="The risk that its subtree saves for each leaf that it adds.")
    collapse_alpha: float | None = Field(description="The α from which it is no longer an inner node.")
    surrogates: list[list[Condition]] | None = Field(None, description="For each, the test into either child.")
    curve: Curve | None = Field(None, description="In a survival tree.")


class NodePage(Page):
    items: list[Node]


class Scores(BaseModel):
    """What held-out rows tell of a step. They are null where it was not scored."""

    error: float | None = Field(description="The mean held-out loss.")
    error_se: float | None
    error_rate: float | None = Field(None, description="For classes: the held-out share that is labelled wrong.")
    error_min: float | None = Field(None, description="The least of the folds' errors.")
    error_max: float | None = Field(None, description="The greatest of the folds' errors.")


class ModelSummary(Scores):
    id: str
    tree_id: str | None = Field(description="Null for an imported model.")
    created_at: datetime
    method: str
    step: int | None
    alpha: float | None
    ccp_alpha: float | None
    cp: float | None
    n_leaves: int
    depth: int
    risk: float
    task: Task
    classes: list[Label] | None
    required_features: list[str] = Field(description="The features that it tests. A row must have these keys.")
    importance: dict[str, float]
    threshold: float | None = Field(None, description="The last class is predicted from this probability up.")
    loss_matrix: dict[str, dict[str, float]] | None = Field(None, description="The costs that are not 0 and 1.")
    interval: float | None = Field(None, description="The share of rows that lie between `lower` and `upper`.")


class Model(ModelSummary):
    nodes: list[Node] = Field(description="Parents come before their children.")


class ModelPage(Page):
    items: list[ModelSummary]


class Explanation(BaseModel):
    leaf: int
    rule: str


class Predictions(BaseModel):
    model_id: str
    predictions: list[Label]
    classes: list[Label] | None
    probabilities: list[list[float]] | None = Field(description="For each row, in the order of `classes`.")
    warnings: list[str]
    kept: dict[str, list[Label | None]] | None = Field(None, description="The columns named in `keep`.")
    explanations: list[Explanation] | None = None
    lower: list[float] | None = Field(
        None, description="With `upper`, each row's bounds, if the model has an interval."
    )
    upper: list[float] | None = None
    baseline: float | None = Field(None, description="The mean answer of the leaves, by training weight.")
    contributions: list[dict[str, float]] | None = Field(None, description="For each row, the largest in size first.")
    survival: list[list[float]] | None = Field(None, description="For each row, in the order of `times`.")
