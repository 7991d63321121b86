"""The queries of the routes that answer rows."""

from pydantic import Field

from alphatree_service.schemas.common import NonNegative
from alphatree_service.schemas.models import SelectorQuery
from alphatree_service.tables import ReadOptions


class PredictQuery(ReadOptions):
    explain: bool = Field(False, description="Add each row's leaf, and the rule that leads there.")
    contributions: bool = Field(
        False, description="Add each row's Shapley values, and the `baseline` that they add to."
    )
    class_: str | None = Field(
        None, alias="class", description="The class whose probability `contributions` explains; by default the last."
    )
    keep: list[str] = Field(
        [], max_length=1000, description="A column to give back as it was sent, such as an id. Repeatable."
    )
    times: list[NonNegative] = Field(
        [], max_length=1000, description="For a survival tree: add the chance of outlasting this time. Repeatable."
    )

    def kept_columns(self) -> list[str]:
        return self.keep


class TreePredictQuery(PredictQuery, SelectorQuery):
    pass
