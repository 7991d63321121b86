"""What users send to, and see of, a tree."""

from datetime import datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from alphatree_engine.settings.defaults import check_one_way_to_score
from alphatree_engine.settings.params import Params, Roles
from alphatree_service.database.rows import Status
from alphatree_service.schemas.common import Label, Page, schema_of
from alphatree_service.schemas.datasets import Ignored
from alphatree_service.schemas.models import Condition, ModelSummary, Scores

TreeSettings = schema_of(Params)


class TreeRequest(schema_of(Roles, TreeSettings)):  # type: ignore[misc]
    """Only `dataset_id` and `target` are needed."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset_id": "dataset_…", "target": "species"}]})

    HINTS: ClassVar[dict[str, str]] = {
        name: f"A tree holds its model for every value. Grow it, then ask for /v1/trees/{{id}}/model?{name}=…"
        for name in ("alpha", "ccp_alpha", "cp")
    }
    """What to say of fields that people look for here."""

    dataset_id: str
    target: str
    name: str | None = Field(
        None, max_length=200, pattern=r"^[^\x00]+$", description="To find it by. Several trees may share one."
    )
    validation_dataset_id: str | None = Field(None, description="A dataset on which to score the steps.")

    @model_validator(mode="after")
    def _one_way_to_score(self) -> Self:
        check_one_way_to_score(self.given())
        return self


class DryRun(BaseModel):
    """What a tree is grown with."""

    params: dict[str, Any] = Field(description="Every field of the request, with its default filled in.")
    features: list[str]
    ignored: list[Ignored]
    classes: list[Label] | None
    n_rows: int = Field(description="The rows that it is grown on.")
    n_rows_left_out: int = Field(description="Rows with no target or no weight.")
    warnings: list[str]


class Tree(DryRun):
    id: str
    name: str | None
    request: dict[str, Any] | None = Field(
        description="The fields that were given. Null for trees of earlier releases."
    )
    created_at: datetime
    dataset_id: str
    status: Status
    progress: float = Field(ge=0, le=1)
    detail: str | None = Field(description="Why it failed or stopped.")
    n_steps: int | None
    ensemble_error: float | None = Field(description="The held-out loss of a distilled tree's teacher.")
    model: ModelSummary | None = Field(description="The chosen model, once the tree is ready.")


class TreePage(Page):
    items: list[Tree]


class Step(Scores):
    """A subtree that is the cheapest from its α up to that of the next step."""

    step: int
    model_id: str
    alpha: float
    ccp_alpha: float
    cp: float
    n_leaves: int
    risk: float = Field(description="C(T), on the training rows.")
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
    ruled_out: str | None = Field(None, description="Why it is not allowed.")
    forced: dict[str, Any] | None = Field(description="The value of the setting `forced` that makes this split.")
    guarded_gain: float | None = Field(None, description="Under C4.5's guards: the gain less the cost of a threshold.")
    guarded_ratio: float | None = Field(None, description="That gain over `split_info`, by which C4.5 chooses.")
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
