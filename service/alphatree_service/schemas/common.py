"""Building blocks of the request and response schemas."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from alphatree_engine.settings.declaring import declared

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


def schema_of(holder: type, base: type[BaseModel] = Fields) -> Any:
    """The engine's declaration of some settings, as a request in which each is optional."""
    fields: dict[str, Any] = {
        name: (kind | None, Field(None, title=about.title, description=about.meaning))
        for name, (kind, about) in declared(holder).items()
    }
    return create_model(holder.__name__, __base__=base, __doc__=holder.__doc__, **fields)


class Page(BaseModel):
    total: int = Field(description="The number of items on all pages.")
