"""The queries of the routes that answer rows."""

from pydantic import Field

from alphatree_service.schemas.models import SelectorQuery
from alphatree_service.tables import ReadOptions


class PredictQuery(ReadOptions):
    explain: bool = Field(False, description="Add each row's leaf, and the rule that leads there.")


class TreePredictQuery(PredictQuery, SelectorQuery):
    pass
