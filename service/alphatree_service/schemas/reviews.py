"""What users ask of, and learn from, a model on a table."""

from typing import Literal

from pydantic import BaseModel, Field

from alphatree_service.schemas.common import Label
from alphatree_service.tables import ReadOptions


class EvaluateQuery(ReadOptions):
    weight: str | None = Field(None, description="A column of row weights. By default each row counts once.")
    against: str | None = Field(None, description="The id or alias of another model, to compare with row by row.")
    metric: Literal["brier", "log_loss", "error"] | None = Field(
        None, description="For classes: the `loss` that is compared, by default `brier`."
    )


class Group(BaseModel):
    """Some rows: what the model expected of them, and what they show."""

    n: float = Field(description="Their weight.")
    n_rows: int
    expected: float
    observed: float | None
    low: float | None = Field(description="Of the 95% interval of `observed`. Null if the rows are too few.")
    high: float | None


class Leaf(Group):
    leaf: int = Field(description="The node that answers the rows.")
    class_: Label | None = Field(
        None, alias="class", description="Whose rate is given: the last of two classes, or else the one predicted."
    )


class Threshold(BaseModel):
    """What comes of predicting the last class from a probability up."""

    threshold: float
    flagged: float = Field(description="The share of rows that reach it.")
    precision: float
    recall: float | None
    false_positive_rate: float | None
    lift: float | None = Field(description="`precision` over the class's share of all rows.")


class Evaluation(BaseModel):
    """Scores on rows whose target is known. Those of another task are absent, and one that is not defined is null."""

    model_id: str
    n_rows: int
    warnings: list[str]
    metric: str
    loss: float | None = Field(description="The mean loss in `metric`.")
    leaves: list[Leaf] = Field(description="Those that some row reaches.")
    accuracy: float | None = None
    confusion: dict[str, dict[str, float]] | None = Field(None, description="By true class, then by predicted class.")
    per_class: dict[str, dict[str, float | None]] | None = None
    auc: float | None = None
    brier: float | None = None
    log_loss: float | None = None
    cost: float | None = None
    ks: float | None = Field(None, description="For two classes: the widest gap between recall and false positives.")
    calibration: list[Group] | None = Field(None, description="For two classes: up to ten bands of probability.")
    thresholds: list[Threshold] | None = Field(None, description="For two classes: up to 200, from the highest.")
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    concordance: float | None = Field(None, description="For survival: Harrell's C.")
    coverage: float | None = Field(None, description="With an interval: the share of rows that lie within theirs.")
    against: str | None = Field(None, description="The id of the other model.")
    difference: float | None = Field(None, description="This model's `loss` less the other's: below 0 if it is better.")
    difference_se: float | None = None


class FeatureDrift(BaseModel):
    feature: str
    psi: float | None = Field(description="Null if the model has no record of its training values.")
    psi_by_chance: float | None = Field(description="About what so many rows give when nothing has moved.")
    missing_share: float
    training_missing_share: float | None
    tested: bool = Field(description="Whether the model's answers depend on it.")


class Drift(BaseModel):
    """Population stability indices against the training rows. Under 0.1 is calm, and over 0.25 a large shift."""

    model_id: str
    n_rows: int
    leaves_psi: float
    leaves_psi_by_chance: float
    features: list[FeatureDrift] = Field(description="Those that the rows have, from the one that moved most.")
    warnings: list[str]
