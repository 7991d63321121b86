"""What users send to, and see of, a model."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from alphatree_service.schemas.common import Count, Fields, Label, NonNegative, Page, Pixels, PositiveCount

Method = Literal["cost_complexity", "bottom_up", "reduced_error", "pessimistic", "error_based"]
ExportFormat = Literal["rules", "json", "python", "sql", "onnx", "dot", "svg"]
Task = Literal["classification", "regression"]


class Selector(BaseModel):
    """Picks one model of a tree. Give one of these, or none for the model that the tree chose."""

    alpha: NonNegative | None = Field(None, description="The price of a leaf, in the units of `risk`.")
    ccp_alpha: NonNegative | None = Field(None, description="α over the total weight, as in scikit-learn.")
    cp: NonNegative | None = Field(None, description="α over the risk of the root, as in rpart.")
    step: Count | None = Field(None, description="A step of the sequence, from 0.")
    max_leaves: PositiveCount | None = Field(None, description="The largest subtree with no more leaves than this.")
    select: Literal["best", "one_se", "grown"] | None = Field(None, description="`grown` is the unpruned tree.")

    def selector(self) -> dict[str, Any]:
        return {name: value for name in SELECTORS if (value := getattr(self, name)) is not None}


SELECTORS = tuple(Selector.model_fields)
METHOD_FIELDS: dict[Method, tuple[str, ...]] = {
    "cost_complexity": (*SELECTORS, "validation_dataset_id"),
    "bottom_up": ("alpha",),
    "reduced_error": ("validation_dataset_id", "ties"),
    "pessimistic": (),
    "error_based": ("confidence", "subtree_raising"),
}
METHOD_NEEDS: dict[Method, str] = {"bottom_up": "alpha", "reduced_error": "validation_dataset_id"}


class PruneRequest(Fields, Selector):
    """A way to prune the grown tree. Each field belongs to certain methods."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"method": "cost_complexity", "alpha": 2.5}]})

    method: Method = "cost_complexity"
    validation_dataset_id: str | None = Field(None, description="For `reduced_error`, or to choose a step.")
    ties: Literal["prune", "keep"] | None = Field(None, description="What `reduced_error` does at equal error.")
    confidence: Annotated[float, Field(gt=0, le=0.5)] | None = Field(None, description="For `error_based`: 0.25.")
    subtree_raising: bool | None = Field(None, description="For `error_based`: true.")

    @model_validator(mode="after")
    def _fields_suit_method(self) -> Self:
        given, allowed = [name for name in self.given() if name != "method"], METHOD_FIELDS[self.method]
        if foreign := [name for name in given if name not in allowed]:
            takes = ", ".join(allowed) or "no other field"
            raise ValueError(f"{foreign[0]} does not apply to the method {self.method}, which takes {takes}")
        if self.method in METHOD_NEEDS and METHOD_NEEDS[self.method] not in given:
            raise ValueError(f"The method {self.method} needs {METHOD_NEEDS[self.method]}")
        if self.method == "cost_complexity" and len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each pick a model. Give one of them")
        return self


class ExportOptions(BaseModel):
    format: ExportFormat = "rules"
    table: str | None = Field(None, max_length=500, description="For `sql`: the table to select from, or `data`.")
    dialect: Literal["sqlite", "postgres", "mysql", "duckdb"] | None = Field(None, description="For `sql`.")
    keep: list[str] | None = Field(None, description="For `sql`: a column to pass through, such as a key. Repeatable.")
    missing: Literal["heaviest"] | None = Field(
        None, description="Send missing values down the heaviest branch, where a format cannot spread a row."
    )
    max_depth: Count | None = Field(None, description="For `svg` and `dot`: draw no more levels below `root`.")
    root: Count | None = Field(None, description="For `svg` and `dot`: draw only the subtree under this node.")
    width: Pixels | None = Field(None, description="For `svg`: fold the deeper levels away to fit this many pixels.")


class Condition(BaseModel):
    """The test on the branch into a node."""

    feature: str
    op: Literal["<=", ">", "in", "missing", "known"]
    value: float | str | None = Field(None, description="The threshold: a number or a date.")
    values: list[Label] | None = None
    missing: bool | None = Field(None, description="True on the branch that missing values follow.")


class Node(BaseModel):
    id: int = Field(description="Its number in the grown tree, and so the same at every step.")
    parent: int | None
    condition: Condition | None
    depth: int
    n: float = Field(description="The training weight that reaches it.")
    n_rows: float
    prediction: Label
    probabilities: list[float] | None
    impurity: float
    risk: float = Field(description="Its risk if it were a leaf.")
    is_leaf: bool
    subtree_risk: float
    subtree_leaves: int
    g: float | None = Field(description="The risk that its subtree saves for each leaf that it adds.")
    collapse_alpha: float | None = Field(description="The α from which it is no longer an inner node.")
    surrogates: list[list[Condition]] | None = Field(None, description="For each, the test into either child.")


class NodePage(Page):
    items: list[Node]


class ModelSummary(BaseModel):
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
    error: float | None = Field(description="The mean held-out loss.")
    error_se: float | None
    task: Task
    classes: list[Label] | None
    required_features: list[str] = Field(description="The features that it tests. A row must have these keys.")
    importance: dict[str, float]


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
    explanations: list[Explanation] | None = None


class Evaluation(BaseModel):
    """Scores on rows whose target is known: the first six for classification, the next three for regression."""

    model_id: str
    n_rows: int
    warnings: list[str]
    accuracy: float | None = None
    confusion: dict[str, dict[str, float]] | None = Field(None, description="By true class, then by predicted class.")
    per_class: dict[str, dict[str, float | None]] | None = None
    auc: float | None = None
    brier: float | None = None
    cost: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
