"""Store, open and delete datasets."""

from functools import partial

from sqlalchemy import or_, select

from alphatree_service.database import blobs
from alphatree_service.database.rows import UNFINISHED, DatasetRow, TreeRow, fetch, new_id
from alphatree_service.errors import Problem
from alphatree_service.logic.store import Store
from alphatree_service.schemas.datasets import Dataset, RetypeRequest
from alphatree_service.tables import ReadOptions, Source, StoredTable, Table, TableInfo, read_table, to_pieces


def show(row: DatasetRow) -> Dataset:
    return Dataset.model_validate({**row.info, "id": row.id, "name": row.name, "created_at": row.created_at})


def create(store: Store, source: Source, options: ReadOptions, name: str | None) -> Dataset:
    return _save(store, read_table(source, options, store.config.limits), name)


def retype(store: Store, dataset_id: str, request: RetypeRequest) -> Dataset:
    options = ReadOptions(**request.model_dump(include={"missing", "decimal", "date_order"}))
    table = open_table(store, dataset_id).retyped(request.types, options)
    return _save(store, table, request.name or get(store, dataset_id).name)


def _save(store: Store, table: Table, name: str | None) -> Dataset:
    with blobs.draft(store.database) as blob:
        blob.add_chunks(to_pieces(table))
        info = table.info.model_dump(mode="json")
        with store.database.write() as session:
            row = DatasetRow(id=new_id("dataset"), name=name, info=info, blob_id=blob.publish(session))
            session.add(row)
    return show(row)


def get(store: Store, dataset_id: str) -> DatasetRow:
    with store.database.read() as session:
        return fetch(session, DatasetRow, dataset_id)


def open_table(store: Store, dataset_id: str) -> StoredTable:
    row = get(store, dataset_id)
    return StoredTable(TableInfo.model_validate(row.info), partial(blobs.read_chunks, store.database, row.blob_id))


def delete(store: Store, dataset_id: str) -> None:
    with store.database.write() as session:
        row = fetch(session, DatasetRow, dataset_id, lock=True)
        uses_it = or_(TreeRow.dataset_id == dataset_id, TreeRow.validation_dataset_id == dataset_id)
        if tree_id := session.scalar(select(TreeRow.id).where(uses_it, TreeRow.status.in_(UNFINISHED)).limit(1)):
            raise Problem(409, f"The unfinished tree {tree_id!r} needs this dataset. Wait for it, or cancel it.")
        session.delete(row)
        blobs.discard(session, [row.blob_id])
    blobs.sweep(store.database)
