"""A worker: it takes trees from the queue, grows each in a child process, and takes over from dead workers.

A job can run twice, as when a frozen worker thaws. That is harmless: both runs grow the same tree, only the first to
finish publishes it, and the other is killed as soon as its watcher sees that the tree is no longer running.

The job of a long tree only queues its shares (`logic/sharing.py`), as child workflows. All this holds for each of them.

A worker drops the job of a tree whose settings it does not know. The tree stays queued, and one that does adopts it.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

import msgspec
from dbos import DBOS, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import delete, exc, select, update

from alphatree_engine import Params
from alphatree_engine.columns.plan import Plan
from alphatree_service.config import Config
from alphatree_service.database import blobs, sqlite
from alphatree_service.database.connections import Database
from alphatree_service.database.queue import (
    APPLICATION,
    APPLICATION_VERSION,
    QUEUE,
    SHARE_WORKFLOW,
    SHARES,
    SHARES_POLL_SECONDS,
    WORKFLOW,
    Queue,
)
from alphatree_service.database.rows import UNFINISHED, ShareRow, TreeRow, WorkerRow, database_time, holds_lease, new_id
from alphatree_service.errors import Problem, as_problem
from alphatree_service.jobs.children import Children
from alphatree_service.jobs.memory import Budget
from alphatree_service.jobs.repeat import repeat
from alphatree_service.logic import growing, sharing
from alphatree_service.logic.tree_data import plan_of
from alphatree_service.logs import log, log_fault

MAX_ATTEMPTS = 5
WORKFLOWS = [WORKFLOW, SHARE_WORKFLOW]
LINGER_SECONDS = 3


class Superseded(Exception):
    """The tree was cancelled, deleted or finished elsewhere."""


class HandedBack(BaseException):
    """The worker is stopping. DBOS records no outcome for this, so the job stays pending for the next worker."""


class Worker:
    def __init__(self, config: Config, database: Database, queue: Queue) -> None:
        self._config, self._database, self._queue = config, database, queue
        self._id = new_id("worker")
        self._stopping = threading.Event()
        self._running: set[threading.Event] = set()
        self._growing: dict[str, datetime] = {}
        """When each tree was asked for, of those that this worker grows alone."""
        self._children, self._sharer = Children(config.jobs, config), Children(1, config, lingers=True)

    def start(self) -> None:
        self._children.start()
        self._sharer.start()
        self._budget = Budget()
        self._queue.register(self._config.jobs)
        if self._database.is_sqlite:
            # Workers that are known to be gone, as after a crash, need not wait out their leases.
            with sqlite.sole_worker(self._database.engine) as is_alone, self._database.write() as session:
                if is_alone:
                    session.execute(delete(WorkerRow))
        self._beat()
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._id,
                "system_database_url": self._database.full_url,
                "dbos_system_schema": self._database.queue_schema,
                "sys_db_pool_size": 4,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # Attempts are counted where the tree can be failed.
        def grow_tree(tree_id: str) -> None:
            self._see_through(tree_id, lambda: self._attempt_tree(tree_id))

        @DBOS.workflow(name=SHARE_WORKFLOW, max_recovery_attempts=None)
        def do_share(tree_id: str, number: int) -> None:
            self._see_through(tree_id, lambda: self._attempt_share(tree_id, number))
            for seconds in 0.02, 0.1:  # There is room for the next only once DBOS has noted the end of this one.
                threading.Timer(seconds, self._wake, [SHARES]).start()

        DBOS.launch()
        self._queue.listeners.append(self._wake)
        repeat(self._keep_watch, self._config.lease_seconds / 6, self._stopping)
        repeat(self._tidy, 60, self._stopping)

    def stop(self) -> None:
        """Hand running jobs back to the queue, for another worker or the next start."""
        self._queue.listeners.remove(self._wake)
        self._stopping.set()
        self._children.stop()
        self._sharer.stop()
        for done in tuple(self._running):
            done.wait(5)
        DBOS.destroy(destroy_registry=True)
        with suppress(exc.SQLAlchemyError), self._database.write() as session:
            session.execute(delete(WorkerRow).filter_by(id=self._id))

    def _wake(self, news: str) -> None:
        if not self._stopping.is_set():
            DBOS.wake_queue(SHARES if news == SHARES else QUEUE)

    def _see_through(self, tree_id: str, attempt: Callable[[], None]) -> None:
        """Return only once the work has ended, waiting for the database if need be."""
        self._running.add(done := threading.Event())
        try:
            while not self._stopping.is_set():
                try:
                    return attempt()
                except (exc.SQLAlchemyError, Problem):
                    log.warning("The database is not available to %s, which will be tried again", tree_id)
                    self._stopping.wait(1)
            raise HandedBack
        finally:
            self._running.remove(done)
            done.set()

    def _attempt_tree(self, tree_id: str) -> None:
        if (tree := self._known(tree_id)) is None:
            self._update(tree_id, status="queued", progress=0.0)
        elif numbers := sharing.share_out(self._database, tree, self._config, self._memory_for(tree)):
            self._hand_out(tree_id, numbers)
        else:
            self._growing[tree_id] = tree.created_at
            try:
                with suppress(Superseded), self._room_for(tree) as memory:
                    self._sharer.rest()
                    self._grow(tree_id, memory)
            finally:
                self._growing.pop(tree_id, None)
        self._queue.announce(tree_id)

    def _grow(self, tree_id: str, memory: int) -> None:
        attempts = self._update(tree_id, status="running", attempts=TreeRow.attempts + 1)
        try:
            self._run(self._children, attempts, self._config.job_seconds, growing.grow, tree_id, memory)
        except HandedBack:
            self._update(tree_id, status="queued", progress=0.0, attempts=TreeRow.attempts - 1)
            raise

    def _hand_out(self, tree_id: str, numbers: list[int]) -> None:
        """Queue shares, as children of the workflow that is running."""
        for number in numbers:
            options = EnqueueOptions(workflow_name=SHARE_WORKFLOW, queue_name=SHARES, app_version=APPLICATION_VERSION)
            options["workflow_id"] = f"{tree_id}/{new_id(str(number))}"
            DBOS.enqueue_workflow_with_options(options, tree_id, number)
        self._queue.announce(SHARES)

    def _attempt_share(self, tree_id: str, number: int) -> None:
        tree = self._known(tree_id)
        if tree is not None and tree.status in UNFINISHED:
            if any(created_at < tree.created_at for created_at in tuple(self._growing.values())):
                # An idle worker would be quicker. Only earlier trees count, so that no share is passed on for ever.
                self._stopping.wait(SHARES_POLL_SECONDS)
                self._hand_out(tree_id, [number])
                return
            with suppress(Superseded), self._room_for(tree) as memory:
                self._do_share(tree, number, memory)
        self._queue.announce(tree_id)
        sharing.clear(self._database)

    def _do_share(self, tree: TreeRow, number: int, memory: int) -> None:
        seconds = self._config.job_seconds - sharing.seconds_spent(self._database, tree.id)
        attempts = self._count_attempt(tree.id, number, 1)
        try:
            self._run(self._sharer, attempts, seconds, sharing.do, tree.id, number, memory)
        except HandedBack:
            self._count_attempt(tree.id, number, -1)
            raise
        if number == 0 and sharing.scores_wait(tree):
            with self._database.read() as session:
                numbers = sharing.due(session, tree)
            self._hand_out(tree.id, [each for each in numbers if each])

    def _count_attempt(self, tree_id: str, number: int, change: int) -> int | None:
        count = update(ShareRow).filter_by(tree_id=tree_id, number=number).values(attempts=ShareRow.attempts + change)
        with self._database.write() as session:
            return session.scalar(count.returning(ShareRow.attempts))

    def _memory_for(self, tree: TreeRow) -> int:
        """A job gets its part of the memory, in which folds grow side by side, or more if it needs more."""
        part = min(self._config.job_memory, self._budget.size // self._config.jobs)
        return max(part, tree.memory or self._config.job_memory)

    @contextmanager
    def _room_for(self, tree: TreeRow) -> Iterator[int]:
        with self._budget.reserve(memory := self._memory_for(tree), lambda: self._watch(tree.id)):
            yield memory

    def _run(
        self,
        children: Children,
        attempts: int | None,
        seconds: float,
        task: Callable[..., None],
        tree_id: str,
        *args: int,
    ) -> None:
        """Run a task on a tree, which fails with it. Without a count of `attempts`, the tree has ended."""
        if attempts is None:
            return
        if attempts > MAX_ATTEMPTS:
            self._fail(tree_id, f"Training was cut off {MAX_ATTEMPTS} times by the loss of its worker or the database.")
            return
        try:
            children.run(task, tree_id, *args, seconds=seconds, watch=lambda: self._watch(tree_id))
        except Superseded:
            pass
        except TimeoutError:
            remedy = "Use fewer rows or folds, or raise ALPHATREE_JOB_SECONDS."
            self._fail(tree_id, f"Training passed its time limit of {self._config.job_seconds:g} seconds. {remedy}")
        except ChildProcessError:
            remedy = "Use max_rows or fewer features, or give the worker more memory."
            self._fail(tree_id, f"The training process was killed, most likely for lack of memory. {remedy}")
        except Exception as error:
            problem = as_problem(error) or log_fault(error, tree_id)
            if problem.status == 503:
                raise
            self._fail(tree_id, problem.detail)

    def _known(self, tree_id: str) -> TreeRow | None:
        """The tree, if it exists and this release knows all its settings."""
        with self._database.read() as session, suppress(TypeError, ValueError):
            if (tree := session.get(TreeRow, tree_id)) and Params(**tree.params) and plan_of(tree):
                msgspec.convert(tree.plan, Plan)  # The call above checks only the names.
                return tree
        return None

    def _watch(self, tree_id: str) -> None:
        if self._stopping.is_set():
            raise HandedBack
        with suppress(exc.SQLAlchemyError), self._database.read() as session:
            if session.scalar(select(TreeRow.status).filter_by(id=tree_id)) not in UNFINISHED:
                raise Superseded

    def _fail(self, tree_id: str, detail: str) -> None:
        if self._update(tree_id, status="failed", detail=detail) is not None:
            log.warning("%s failed", tree_id)

    def _update(self, tree_id: str, **values: object) -> int | None:
        with self._database.write() as session:
            return session.scalar(growing.update_unfinished(tree_id).values(values).returning(TreeRow.attempts))

    def _beat(self) -> set[str]:
        """Renew this worker's lease, end those that ran out, and return who is alive."""
        with self._database.write() as session:
            session.merge(WorkerRow(id=self._id, seen_at=database_time(session)))
            session.execute(delete(WorkerRow).where(~holds_lease(session, self._config.lease_seconds)))
            return set(session.scalars(select(WorkerRow.id)))

    def _keep_watch(self) -> None:
        # Trees are listed before jobs, and jobs before workers, so that no newcomer is taken for lost or dead.
        with self._database.read() as session:
            trees = session.scalars(select(TreeRow.id).where(TreeRow.status.in_(UNFINISHED))).all()
        jobs = DBOS.list_workflows(status=["ENQUEUED", "PENDING"], name=WORKFLOWS, load_input=False, load_output=False)
        alive = self._beat()
        if dead := {job.executor_id for job in jobs if job.status == "PENDING" and job.executor_id} - alive:
            log.info("Taking over the jobs of %s", ", ".join(dead))
            DBOS.recover_workflows(list(dead))
        ours = (job for job in jobs if job.app_version == APPLICATION_VERSION or job.executor_id in alive)
        held = {job.workflow_id.partition("/")[0] for job in ours}
        for tree_id in filter(self._known, set(trees) - held):
            DBOS.delete_workflow(tree_id)
            with self._database.write() as session:
                self._queue.add(session, tree_id)
            self._wake(tree_id)
        self._sharer.rest(LINGER_SECONDS)

    def _tidy(self) -> None:
        with self._database.write() as session:
            blobs.discard_abandoned(session)
        sharing.clear(self._database)
        blobs.sweep(self._database)
        # A tree's row holds all that matters of its job.
        done = DBOS.list_workflows(status="SUCCESS", name=WORKFLOWS, limit=5000, load_input=False, load_output=False)
        if done:
            DBOS.delete_workflows([job.workflow_id for job in done])
