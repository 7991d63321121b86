"""What users send to, and see of, an alias."""

from datetime import datetime

from pydantic import BaseModel, Field

from alphatree_service.schemas.common import Fields, Page


class AliasRequest(Fields):
    model_id: str
    force: bool = Field(False, description="Move the alias even if that would break its clients.")


class Alias(BaseModel, from_attributes=True):
    name: str
    model_id: str
    previous_model_id: str | None
    created_at: datetime
    updated_at: datetime


class AliasPage(Page):
    items: list[Alias]
