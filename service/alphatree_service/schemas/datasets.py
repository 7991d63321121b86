"""What users see of a dataset."""

from datetime import datetime

from pydantic import BaseModel, Field

from alphatree_service.schemas.common import Label, Page
from alphatree_service.tables import ColumnSummary


class Dataset(BaseModel):
    id: str
    name: str | None
    created_at: datetime
    n_rows: int
    columns: list[ColumnSummary]
    notes: list[str] = Field(description="What reading did, such as the encoding it chose and the lines it skipped.")


class Ignored(BaseModel):
    """A column that is left out of the default features."""

    column: str
    reason: str


class DatasetPage(Page):
    items: list[Dataset]


class RowPage(Page):
    items: list[dict[str, Label | None]]
