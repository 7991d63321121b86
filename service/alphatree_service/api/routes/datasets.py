"""/v1/datasets"""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from alphatree_service.api.bodies import receive_upload
from alphatree_service.api.conventions import Paging, Reading, Running, Stored, json_response, new_router, page_of
from alphatree_service.api.openapi import EXAMPLE_ROWS, table_body
from alphatree_service.database.rows import DatasetRow, newest_first
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.schemas.datasets import (
    ConcatRequest,
    Contents,
    Dataset,
    DatasetPage,
    RetypeRequest,
    RowPage,
    SplitRequest,
    TrainAndTest,
)

router = new_router("datasets", "/v1/datasets")

MAX_CELLS_LISTED = 5_000_000


@router.post("", status_code=201, summary="Upload a table", openapi_extra=table_body(EXAMPLE_ROWS))
async def create_dataset(
    request: Request,
    response: Response,
    runtime: Running,
    options: Reading,
    name: Annotated[str | None, Query(max_length=500, description="By default, the file's name.")] = None,
) -> Dataset:
    """Store a table. Its format and its columns' types are told from the content, unless the query overrides them."""
    async with receive_upload(request, runtime.config.max_upload_bytes) as upload:
        run = runtime.in_thread if upload.is_light else runtime.in_helper
        dataset = await run(datasets.create, upload.source, options, name or upload.filename)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.post("/inspect", summary="See what a file holds", openapi_extra=table_body(EXAMPLE_ROWS))
async def inspect_file(request: Request, runtime: Running, options: Reading) -> Contents:
    """Read a table as an upload does, and store nothing."""
    async with receive_upload(request, runtime.config.max_upload_bytes) as upload:
        run = runtime.in_thread if upload.is_light else runtime.in_helper
        return await run(datasets.look, upload.source, options)


@router.get("", response_model=DatasetPage, summary="List datasets, newest first")
def list_datasets(store: Stored, paging: Paging) -> dict[str, Any]:
    return page_of(store, newest_first(DatasetRow), paging, datasets.show)


@router.get("/{dataset_id}", summary="Get a dataset")
def get_dataset(dataset_id: str, store: Stored) -> Dataset:
    return datasets.show(datasets.get(store, dataset_id))


@router.get("/{dataset_id}/rows", response_model=RowPage, summary="List a dataset's rows")
def list_rows(dataset_id: str, store: Stored, paging: Paging) -> Response:
    table = datasets.open_table(store, dataset_id)
    max_rows = MAX_CELLS_LISTED // len(table.info.columns)
    if min(paging.limit, table.info.n_rows - paging.offset) > max_rows:
        raise Problem(422, f"A page holds at most {MAX_CELLS_LISTED:,} cells. Ask for limit={max_rows} or less.")
    return json_response({"items": table.rows(paging.offset, paging.limit), "total": table.info.n_rows})


@router.post("/{dataset_id}/retype", status_code=201, summary="Copy a dataset with other types")
async def retype_dataset(dataset_id: str, body: RetypeRequest, response: Response, runtime: Running) -> Dataset:
    """Mend a column's type, or mark more cells as missing, without a second upload. The old dataset stays."""
    dataset = await runtime.in_helper(datasets.retype, dataset_id, body)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.post("/{dataset_id}/split", status_code=201, summary="Split a dataset into training and test rows")
async def split_dataset(dataset_id: str, body: SplitRequest, runtime: Running) -> TrainAndTest:
    """Store two new datasets, whose columns keep their types and whose rows keep their order. The old one stays."""
    return await runtime.in_helper(datasets.split, dataset_id, body)


@router.post("/concat", status_code=201, summary="Join the rows of datasets")
async def concat_datasets(body: ConcatRequest, response: Response, runtime: Running) -> Dataset:
    """Columns are matched by name. No row is copied, and the datasets that were joined may be deleted."""
    dataset = await runtime.in_helper(datasets.concat, body)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.delete("/{dataset_id}", status_code=204, summary="Delete a dataset")
def delete_dataset(dataset_id: str, store: Stored) -> None:
    """Trees grown on it go on predicting, and datasets that joined it keep its rows."""
    datasets.delete(store, dataset_id)
