"""The DBOS queue of trees to grow, and the news that spares both of its ends from polling."""

import threading
from collections.abc import Callable
from contextlib import suppress

import psycopg
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import exc, func, select
from sqlalchemy.orm import Session

from alphatree_service.database.connections import Database
from alphatree_service.database.rows import UNFINISHED, TreeRow

APPLICATION = "alphatree"
# DBOS runs a job only on the version that queued it. All releases share this one but 0.1, which has "1": its workers
# would grow a tree without the settings that they do not know.
APPLICATION_VERSION = "2"
QUEUE = "training"
WORKFLOW = "grow_tree"
POLL_SECONDS = 0.1
# A worker takes one share at a time, so that they spread over all machines. News makes up for the slow poll.
SHARES, SHARE_WORKFLOW, SHARES_POLL_SECONDS = "shares", "do_share", 1.0


class Queue:
    """Jobs are durable. News is not: it only hastens what a poll would find."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            dbos_system_schema=database.queue_schema,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )
        self._stopping = threading.Event()
        self.listeners: list[Callable[[str], None]] = []
        """Called, on any thread, with the id of a tree that was queued or has finished, or with SHARES."""
        self.awaited: list[str] = []
        """The trees of which `poll` finds the news that was missed."""
        if not database.is_sqlite:
            threading.Thread(target=self._listen, daemon=True).start()

    def register(self, jobs_per_worker: int) -> None:
        self._client.register_queue(QUEUE, worker_concurrency=jobs_per_worker, polling_interval_sec=POLL_SECONDS)
        self._client.register_queue(SHARES, worker_concurrency=1, polling_interval_sec=SHARES_POLL_SECONDS)

    def add(self, session: Session, tree_id: str) -> None:
        """Queue a tree in the transaction that stores it."""
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=tree_id, app_version=APPLICATION_VERSION
        )
        self._client.enqueue_in_transaction(session, options, tree_id)

    def announce(self, tree_id: str) -> None:
        """Tell every process that a tree's status has changed, once that is committed."""
        self._tell_listeners(tree_id)
        if not self._database.is_sqlite:
            with suppress(exc.SQLAlchemyError), self._database.write() as session:
                session.execute(select(func.pg_notify(APPLICATION, tree_id)))

    def poll(self) -> None:
        if awaited := set(self.awaited):
            with self._database.read() as session:
                awaited -= set(session.scalars(select(TreeRow.id).where(TreeRow.status.in_(UNFINISHED))))
            for tree_id in awaited:
                self._tell_listeners(tree_id)

    def stop(self) -> None:
        self._stopping.set()

    def _tell_listeners(self, tree_id: str) -> None:
        for listener in tuple(self.listeners):
            listener(tree_id)

    def _listen(self) -> None:
        while not self._stopping.is_set():
            with suppress(psycopg.Error, exc.SQLAlchemyError), self._database.connect_apart() as connection:
                connection.autocommit = True
                connection.execute(f"LISTEN {APPLICATION}")
                while not self._stopping.is_set():
                    for news in connection.notifies(timeout=1):
                        self._tell_listeners(news.payload)
            self._stopping.wait(1)
