"""Building blocks of the request and response schemas."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

MAX_INT = 2**31 - 1

Count = Annotated[int, Field(ge=0, le=MAX_INT)]
PositiveCount = Annotated[int, Field(ge=1, le=MAX_INT)]
Pixels = Annotated[int, Field(ge=160, le=100_000)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Label = bool | int | float | str


class Fields(BaseModel):
    """A request's fields. Null stands for a field that is not given."""

    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *names: str) -> dict[str, Any]:
        """The fields that have a value, among `names` if there are any."""
        return self.model_dump(include=set(names) or None, exclude_none=True)


class Page(BaseModel):
    total: int = Field(description="The number of items on all pages.")
