"""What users send to, and see of, a tree."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from alphatree_service.database.rows import Status
from alphatree_service.schemas.common import MAX_INT, Count, Fields, Label, NonNegative, Page, PositiveCount
from alphatree_service.schemas.models import Condition, ModelSummary, Task
from alphatree_service.tables import Ignored


class TreeSettings(Fields):
    """What the engine is told. It fills in the rest by the algorithm, the task and the preset."""

    algorithm: Literal["cart", "id3", "c45"] | None = Field(None, description="By default `cart`.")
    task: Task | None = Field(None, description="By default, told from the target.")
    criterion: Literal["gini", "entropy", "squared_error"] | None = None
    max_depth: Count | None = Field(None, description="The root has depth 0.")
    min_samples_split: Annotated[int, Field(ge=2, le=MAX_INT)] | None = Field(
        None, description="The fewest rows that a node needs to split."
    )
    min_samples_leaf: PositiveCount | None = Field(None, description="The fewest rows in a leaf.")
    min_gain: NonNegative | None = Field(None, description="The least score for which a node is split: ε in the books.")
    risk: Literal["impurity", "error"] | None = Field(None, description="What pruning counts as the cost of a leaf.")
    folds: Count | None = Field(None, description="For cross-validation; by default 10. With 0, no step is scored.")
    seed: Annotated[int, Field(ge=0, le=2**32 - 1)] | None = Field(None, description="Decides each row's fold.")
    metric: Literal["error", "brier"] | None = Field(None, description="The loss on held-out rows.")
    select: Literal["best", "one_se"] | None = Field(None, description="How the tree chooses its model.")
    class_weights: dict[str, NonNegative] | Literal["balanced"] | None = None
    loss_matrix: dict[str, dict[str, NonNegative]] | None = Field(
        None, description="Costs by true class, then by predicted class. Other mistakes cost 1."
    )
    missing: Literal["learn", "fractional", "surrogate"] | None = Field(
        None, description="The rule for missing values."
    )
    categorical_splits: Literal["subset", "one_vs_rest", "multiway"] | None = Field(
        None, description="`multiway` is ID3's and C4.5's only way."
    )
    thresholds: Literal["midpoint", "observed"] | None = None
    guards: bool | None = Field(None, description="For C4.5: false takes the plain highest gain ratio.")
    preset: Literal["textbook", "rpart"] | None = Field(None, description="Another set of defaults.")


class TreeRequest(TreeSettings):
    """Only `dataset_id` and `target` are needed."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset_id": "dataset_…", "target": "species"}]})

    HINTS: ClassVar[dict[str, str]] = {
        name: f"A tree holds its model for every value. Grow it, then ask for /v1/trees/{{id}}/model?{name}=…"
        for name in ("alpha", "ccp_alpha", "cp", "max_leaves")
    }
    """What to say of fields that people look for here."""

    dataset_id: str
    target: str
    features: list[str] | None = Field(
        None, description="By default, all columns but identifiers and sparse text. Their order breaks ties."
    )
    exclude: list[str] | None = Field(None, description="More columns to leave out of the default features.")
    categorical: list[str] | None = Field(None, description="Columns of numbers or dates to treat as categories.")
    weight: str | None = Field(None, description="A column of row weights.")
    fold_column: str | None = Field(None, description="A column that gives each row's fold.")
    validation_dataset_id: str | None = Field(None, description="A dataset on which to score the steps.")

    @model_validator(mode="after")
    def _one_way_to_score(self) -> Self:
        ways = [
            name for name, value in self.given("folds", "fold_column", "validation_dataset_id").items() if value != 0
        ]
        if len(ways) > 1:
            raise ValueError(f"{' and '.join(ways)} each say how to score the steps. Give one of them")
        return self


class Tree(BaseModel):
    id: str
    created_at: datetime
    dataset_id: str
    status: Status
    progress: float = Field(ge=0, le=1)
    detail: str | None = Field(description="Why it failed or stopped.")
    params: dict[str, Any] = Field(description="Every field of the request, with its default filled in.")
    features: list[str]
    ignored: list[Ignored]
    classes: list[Label] | None
    n_rows: int
    n_rows_left_out: int = Field(description="Rows with no target or no weight.")
    n_steps: int | None
    warnings: list[str]
    model: ModelSummary | None = Field(description="The chosen model, once the tree is ready.")


class TreePage(Page):
    items: list[Tree]


class Step(BaseModel):
    """A subtree that is the cheapest from its α up to that of the next step."""

    step: int
    model_id: str
    alpha: float
    ccp_alpha: float
    cp: float
    n_leaves: int
    risk: float = Field(description="C(T), on the training rows.")
    error: float | None = Field(description="The mean held-out loss.")
    error_se: float | None
    pruned_nodes: list[int] = Field(description="The nodes that become leaves at this step.")


class StepPage(Page):
    items: list[Step]


class Branch(BaseModel):
    condition: Condition
    n: float = Field(description="The training weight that takes it.")
    impurity: float


class Split(BaseModel):
    feature: str
    chosen: bool
    allowed: bool | None = Field(
        None, description="False if the leaf minimum, a guard or a lack of gain rules it out. Not given with `feature`."
    )
    condition: Condition | None = Field(description="The test on its first branch; null if the feature cannot split.")
    impurity: float = Field(description="The node's own.")
    impurity_after: float
    risk_after: float = Field(description="The sum over the branches of weight × impurity.")
    gain: float
    split_info: float
    gain_ratio: float
    branches: list[Branch]


class SplitPage(Page):
    items: list[Split]
