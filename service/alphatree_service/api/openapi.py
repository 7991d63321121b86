"""The parts of the OpenAPI description that FastAPI cannot read off the routes."""

from typing import Any

from fastapi import FastAPI

from alphatree_service.api.access import HEALTH
from alphatree_service.api.problems import MEDIA_TYPE, STATUSES, ProblemDetails
from alphatree_service.schemas.inference import InferenceRequest

BINARY = {"type": "string", "format": "binary"}
# Generated clients know no other way to be handed a file.
ANY_FILE = {"application/octet-stream": {"schema": BINARY}}
CELL = {"type": ["string", "number", "boolean", "null"]}
PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
TABLE_SCHEMAS = {
    "Row": {"type": "object", "additionalProperties": CELL, "description": "Cells by the names of their columns."},
    "TableRows": {
        "type": "object",
        "required": ["rows"],
        "properties": {"rows": {"type": "array", "items": {"$ref": "#/components/schemas/Row"}}},
    },
    "TableColumns": {
        "type": "object",
        "required": ["columns"],
        "properties": {"columns": {"type": "object", "additionalProperties": {"type": "array", "items": CELL}}},
    },
    "StoredDataset": {"type": "object", "required": ["dataset_id"], "properties": {"dataset_id": {"type": "string"}}},
    "TableFile": {"type": "object", "required": ["file"], "properties": {"file": BINARY}},
}
EXAMPLE_ROWS = [
    {"bill_mm": bill + spread, "island": island, "species": species}
    for spread in (0.0, 1.5, 2.25)
    for bill, island, species in ((37.5, "Dream", "Adelie"), (48.0, "Dream", "Chinstrap"), (47.0, "Biscoe", "Gentoo"))
]


def table_body(example_rows: list[dict[str, Any]], *, or_dataset: bool = False) -> dict[str, Any]:
    """Describe the body of a route that reads a table by itself."""
    forms = ["TableRows", "TableColumns", *(["StoredDataset"] if or_dataset else [])]
    content = {
        "application/json": {
            "schema": {"anyOf": [{"$ref": f"#/components/schemas/{form}"} for form in forms]},
            "example": {"rows": example_rows},
        },
        "multipart/form-data": {"schema": {"$ref": "#/components/schemas/TableFile"}},
        **ANY_FILE,
    }
    description = "CSV, a workbook, ARFF, Parquet, Arrow, JSON, SPSS, Stata or SAS, also in gzip or zip."
    return {"requestBody": {"required": True, "description": description, "content": content}}


def complete(api: FastAPI) -> None:
    """Add the problems, the table bodies and the bearer keys, when the description is first asked for."""
    generate = api.openapi

    def openapi() -> dict[str, Any]:
        description = generate()
        components = description["components"]
        if "securitySchemes" not in components:
            components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            components["schemas"] |= {**TABLE_SCHEMAS, "ProblemDetails": ProblemDetails.model_json_schema()}
            request = InferenceRequest.model_json_schema(ref_template="#/components/schemas/{model}")
            components["schemas"] |= {**request.pop("$defs"), "InferenceRequest": request}
            del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
            for path, operations in description["paths"].items():
                for method, operation in operations.items():
                    _complete_operation(path, method, operation)
        return description

    api.openapi = openapi  # type: ignore[method-assign]


def _complete_operation(path: str, method: str, operation: dict[str, Any]) -> None:
    statuses = [422, 503]
    if path not in HEALTH:
        operation["security"] = [{"key": []}, {}]  # A server with no keys needs none.
        statuses += [401, 403, 404, 409, 413]
    if "requestBody" in operation:
        statuses += [400, 408, 415]
    if method != "get":
        statuses += [429, 507] if path == "/v1/trees" else [507]
    for status in sorted(statuses):
        operation["responses"][str(status)] = {"description": STATUSES[status][1], "content": PROBLEM}
    for parameter in operation.get("parameters", []):
        # A query has no null: a parameter is given or it is not.
        if choices := parameter["schema"].pop("anyOf", None):
            parameter["schema"] |= next(choice for choice in choices if choice.get("type") != "null")
