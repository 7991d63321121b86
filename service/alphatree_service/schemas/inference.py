"""The protocol's messages."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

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


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="The id of the model that the name stands for.")
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(BaseModel):
    name: str
    ready: bool


class InputTensor(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    datatype: Datatype
    shape: Annotated[list[Count], Field(min_length=1, max_length=2)]
    parameters: dict[str, Any] | None = None
    data: list[Any] | None = None


class RequestedOutput(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    parameters: dict[str, Any] | None = None


class InferenceRequest(BaseModel):
    """One tensor for each feature, by name; or a single one, rows × features, in the order of the tree's `features`."""

    model_config = ConfigDict(extra="forbid")

    id: str | None = None
    parameters: dict[str, Any] | None = None
    inputs: Annotated[list[InputTensor], Field(min_length=1)]
    outputs: list[RequestedOutput] | None = None


class OutputTensor(TensorMetadata):
    data: list[bool | int | float | str]


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] = Field(description="Holds `warnings`, if there are any.")
    outputs: list[OutputTensor]
