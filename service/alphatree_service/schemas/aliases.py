"""What users send to, and see of, an alias."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from alphatree_service.schemas.common import Fields, Page

Declared = Annotated[list[str], Field(max_length=20_000)] | Literal["all"]


class AliasRequest(Fields):
    model_config = ConfigDict(json_schema_extra={"examples": [{"model_id": "tree_….3", "features": "all"}]})

    model_id: str
    features: Declared | None = Field(
        None,
        description="What its clients send: a list, or `all` the features of this model's tree. It is remembered.",
    )
    force: bool = Field(False, description="Move the alias even if that would break its clients.")


class Alias(BaseModel, from_attributes=True):
    name: str
    model_id: str
    previous_model_id: str | None = Field(description="The way back. It cannot be deleted without `force`.")
    features: Declared | None = Field(description="What its clients send, if that was declared.")
    created_at: datetime
    updated_at: datetime = Field(description="When it was last moved.")


class AliasPage(Page):
    items: list[Alias]


class Move(BaseModel, from_attributes=True):
    model_id: str | None = Field(description="Null where the alias was deleted.")
    previous_model_id: str | None
    moved_at: datetime


class MovePage(Page):
    items: list[Move]
