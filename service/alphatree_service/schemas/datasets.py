"""What users see of a dataset."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from alphatree_engine.columns.data import ColumnType
from alphatree_engine.selection.holdout import Holdout
from alphatree_service.schemas.common import Fields, Label, Page, schema_of
from alphatree_service.tables import ColumnSummary
from alphatree_service.tables.options import DateOrder, DecimalMark

MAX_PARTS = 2000


class Contents(BaseModel):
    """What a file holds."""

    n_rows: int
    columns: list[ColumnSummary]
    notes: list[str] = Field(description="What reading did, such as the encoding it chose and the lines it skipped.")
    sheet: str | None = Field(None, description="The sheet that was read, of a workbook.")
    sheets: list[str] = Field([], description="All of its sheets.")


class _Stored(BaseModel):
    id: str
    name: str | None
    created_at: datetime


class Dataset(Contents, _Stored):
    """A stored table. Its `id` is its first field."""


class RetypeRequest(Fields):
    """The overrides of an upload that concern cells."""

    types: dict[str, ColumnType] = Field({}, description="The columns that are to have another type.")
    missing: list[str] = Field([], description="More cells that mean a missing value, in any column.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark of text that becomes numbers.")
    date_order: DateOrder | None = Field(None, description="The order in text that becomes dates.")
    name: str | None = Field(None, max_length=500, description="By default, that of the old dataset.")


class SplitRequest(schema_of(Holdout)):  # type: ignore[misc]
    """Which rows to keep for a test. Name at most one column; with none, the table decides as it does for folds."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"test_share": 0.3, "stratify": "species"}]})


class TrainAndTest(BaseModel):
    train: Dataset
    test: Dataset


class ConcatRequest(Fields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_ids": ["dataset_…", "dataset_…"], "name": "both"}]}
    )

    dataset_ids: list[str] = Field(min_length=1, max_length=MAX_PARTS, description="In the order of their rows.")
    fill_missing: bool = Field(False, description="Whether a column that a dataset lacks is missing in its rows.")
    name: str | None = Field(None, max_length=500, description="By default, that of the first dataset.")


class Ignored(BaseModel):
    """A column that is left out of the default features."""

    column: str
    reason: str


class DatasetPage(Page):
    items: list[Dataset]


class RowPage(Page):
    items: list[dict[str, Label | None]]
