"""The protocol's messages."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from alphatree_service.schemas.common import Count

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]  # fmt: skip


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class InputMetadata(TensorMetadata):
    parameters: dict[str, bool] = Field(description="`optional` is true if the model does not test this feature.")


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="The id of the model that the name stands for.")
    platform: str
    inputs: list[InputMetadata] = Field(description="All features of the tree, in the order of a matrix's columns.")
    outputs: list[TensorMetadata]


class ModelReadiness(BaseModel):
    name: str
    ready: bool


# A request's parts are dicts, which take a fraction of the time of models.
@with_config(extra="forbid")
class InputTensor(TypedDict):
    name: str
    datatype: Datatype
    shape: Annotated[list[Count], Field(min_length=1, max_length=2)]
    parameters: NotRequired[dict[str, Any] | None]
    data: NotRequired[list[Any] | None]


@with_config(extra="forbid")
class RequestedOutput(TypedDict):
    name: str
    parameters: NotRequired[dict[str, Any] | None]


class InferenceRequest(BaseModel):
    """One tensor for each feature, by name; or a single one, rows × features, in the order of the metadata's inputs."""

    model_config = ConfigDict(extra="forbid")

    id: str | None = None
    model_name: str | None = Field(None, description="KServe's client sends this. The path decides.")
    model_version: str | None = Field(None, description="Likewise.")
    parameters: dict[str, Any] | None = None
    inputs: Annotated[list[InputTensor], Field(min_length=1, fail_fast=True)]
    outputs: Annotated[list[RequestedOutput], Field(fail_fast=True)] | None = None


class OutputTensor(TensorMetadata):
    data: list[bool | int | float | str]


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] = Field(description="Holds `warnings`, if there are any.")
    outputs: list[OutputTensor]
