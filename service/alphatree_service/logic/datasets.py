"""Store, split, join, open and delete datasets."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import delete as sql_delete
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from alphatree_engine.selection.holdout import hold_out
from alphatree_service.database import blobs
from alphatree_service.database.rows import UNFINISHED, BlobRow, DatasetRow, PartRow, TreeRow, fetch, new_id
from alphatree_service.errors import Problem
from alphatree_service.logic.store import Store
from alphatree_service.schemas.datasets import (
    MAX_PARTS,
    ConcatRequest,
    Contents,
    Dataset,
    RetypeRequest,
    SplitRequest,
    TrainAndTest,
)
from alphatree_service.tables import (
    JoinedTable,
    ReadOptions,
    Source,
    StoredTable,
    Table,
    TableInfo,
    join,
    read_table,
    to_pieces,
)


def show(row: DatasetRow) -> Dataset:
    return Dataset.model_validate({**row.info, "id": row.id, "name": row.name, "created_at": row.created_at})


def create(store: Store, source: Source, options: ReadOptions, name: str | None) -> Dataset:
    return _save(store, read_table(source, options, store.config.limits), name)


def look(store: Store, source: Source, options: ReadOptions) -> Contents:
    return Contents.model_validate(read_table(source, options, store.config.limits).info.model_dump())


def retype(store: Store, dataset_id: str, request: RetypeRequest) -> Dataset:
    options = ReadOptions(**request.model_dump(include={"missing", "decimal", "date_order"}))
    table = open_table(store, dataset_id).retyped(request.types, options)
    return _save(store, table, request.name or get(store, dataset_id).name)


def split(store: Store, dataset_id: str, request: SplitRequest) -> TrainAndTest:
    table, name = open_table(store, dataset_id), get(store, dataset_id).name
    is_test, how = hold_out(table.summaries(), table.info.n_rows, **request.given())
    with blobs.draft(store.database) as train, blobs.draft(store.database) as test:
        sides = {
            side: (blob, _write(blob, table.take(rows, f"Split from {dataset_id}. {how}")))
            for side, blob, rows in (("train", train, ~is_test), ("test", test, is_test))
        }
        with store.database.write() as session:
            stored = {
                side: _publish(session, *each, f"{name} ({side})" if name else side) for side, each in sides.items()
            }
    return TrainAndTest(**{side: show(row) for side, row in stored.items()})


def concat(store: Store, request: ConcatRequest) -> Dataset:
    with store.database.read() as session:
        rows = {each: fetch(session, DatasetRow, each) for each in request.dataset_ids}
        tables = {each: _open(store, session, row) for each, row in rows.items()}
        parts = [part for row in rows.values() for part in _parts(session, row) or [row]]
    if len({part.blob_id for part in parts}) < len(parts) or len(rows) < len(request.dataset_ids):
        raise Problem(422, "Some rows would be there twice: a dataset is listed twice, or is a part of another.")
    if len(parts) > MAX_PARTS:
        raise Problem(413, f"A dataset has at most {MAX_PARTS:,} parts. Retype a joined one to store it as one part.")
    info = join(tables, [_stored(store, part) for part in parts], request.fill_missing, store.config.limits)
    with blobs.draft(store.database) as empty, store.database.write() as session:
        for dataset_id in sorted(rows):  # Until the parts can be seen, the locks keep their rows from being deleted.
            fetch(session, DatasetRow, dataset_id, lock=True)
        row = _publish(session, empty, info, request.name or rows[request.dataset_ids[0]].name)
        session.add_all(
            PartRow(dataset_id=row.id, number=i, info=p.info, blob_id=p.blob_id) for i, p in enumerate(parts)
        )
    return show(row)


def _save(store: Store, table: Table, name: str | None) -> Dataset:
    with blobs.draft(store.database) as blob:
        info = _write(blob, table)
        with store.database.write() as session:
            row = _publish(session, blob, info, name)
    return show(row)


def _write(blob: blobs.Draft, table: Table) -> TableInfo:
    blob.add_chunks(to_pieces(table))
    return table.info


def _publish(session: Session, blob: blobs.Draft, info: TableInfo, name: str | None) -> DatasetRow:
    row = DatasetRow(id=new_id("dataset"), name=name, info=info.model_dump(mode="json"), blob_id=blob.publish(session))
    session.add(row)
    session.flush()
    return row


def get(store: Store, dataset_id: str) -> DatasetRow:
    with store.database.read() as session:
        return fetch(session, DatasetRow, dataset_id)


def open_table(store: Store, dataset_id: str) -> StoredTable:
    with store.database.read() as session:
        return _open(store, session, fetch(session, DatasetRow, dataset_id))


def _open(store: Store, session: Session, row: DatasetRow) -> StoredTable:
    own, parts = _stored(store, row), [_stored(store, part) for part in _parts(session, row)]
    return JoinedTable(own.info, own.fetch, parts) if parts else own


def _stored(store: Store, row: DatasetRow | PartRow) -> StoredTable:
    return StoredTable(TableInfo.model_validate(row.info), partial(blobs.read_chunks, store.database, row.blob_id))


def _parts(session: Session, row: DatasetRow) -> Sequence[DatasetRow | PartRow]:
    """Those of a joined dataset. Any other has none."""
    if row.info.get("version") != 2:
        return []
    if parts := session.scalars(select(PartRow).filter_by(dataset_id=row.id).order_by(PartRow.number)).all():
        return parts
    raise Problem(404, blobs.DELETED)


def delete(store: Store, dataset_id: str) -> None:
    with store.database.write() as session:
        row = fetch(session, DatasetRow, dataset_id, lock=True)
        uses_it = or_(TreeRow.dataset_id == dataset_id, TreeRow.validation_dataset_id == dataset_id)
        if tree_id := session.scalar(select(TreeRow.id).where(uses_it, TreeRow.status.in_(UNFINISHED)).limit(1)):
            raise Problem(409, f"The unfinished tree {tree_id!r} needs this dataset. Wait for it, or cancel it.")
        held = {row.blob_id, *(part.blob_id for part in _parts(session, row))}
        # Of two that share a blob and are deleted at once, the second must see that the first is gone.
        session.execute(select(BlobRow.id).where(BlobRow.id.in_(held)).order_by(BlobRow.id).with_for_update())
        session.execute(sql_delete(PartRow).filter_by(dataset_id=dataset_id))
        session.execute(sql_delete(DatasetRow).filter_by(id=dataset_id))
        for owner in DatasetRow, PartRow:
            held -= set(session.scalars(select(owner.blob_id).where(owner.blob_id.in_(held))))
        blobs.discard(session, held)
    blobs.sweep(store.database)
