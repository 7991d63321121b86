"""Routes for those who run the service: health and metrics."""

from typing import Literal

from fastapi import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Gauge, generate_latest
from pydantic import BaseModel
from sqlalchemy import exc, select

from alphatree_service.api.conventions import Stored, new_router
from alphatree_service.database.rows import UNFINISHED, RevisionRow, TreeRow, count_rows, holds_lease

router = new_router("operations")

JOBS = Gauge("alphatree_jobs", "Trees that are queued or running, on all workers.", ["status"])
WORKERS = Gauge("alphatree_workers", "Workers that hold a lease.")
DATABASE_UP = Gauge("alphatree_database_up", "1 if the database answers.")
CACHE_BYTES = Gauge("alphatree_cache_bytes", "The size of the trees and models in this process's memory.")


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/health/live", summary="Is the process alive?")
async def check_live() -> Health:
    return Health(status="ok")


@router.get("/health/ready", summary="Is it ready for requests?")
def check_ready(store: Stored) -> Health:
    """200 while the database answers, and otherwise 503. The server listens only once its kernels are loaded."""
    with store.database.read() as session:
        session.scalar(select(RevisionRow.number))
    return Health(status="ok")


@router.get(
    "/metrics",
    summary="Metrics for Prometheus",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
def get_metrics(store: Stored) -> Response:
    CACHE_BYTES.set(store.catalog.n_bytes)
    try:
        with store.database.read() as session:
            for status in UNFINISHED:
                JOBS.labels(status).set(count_rows(session, TreeRow.status == status))
            WORKERS.set(count_rows(session, holds_lease(session, store.config.lease_seconds)))
        DATABASE_UP.set(1)
    except exc.SQLAlchemyError:
        DATABASE_UP.set(0)
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
