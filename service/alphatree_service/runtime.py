"""The running service: its store, its queue and its child processes, from start to stop."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread

from alphatree_engine import warm_up
from alphatree_service.config import Config
from alphatree_service.database.migrate import migrate
from alphatree_service.database.queue import Queue
from alphatree_service.errors import Problem
from alphatree_service.jobs.children import Children
from alphatree_service.jobs.repeat import repeat
from alphatree_service.jobs.worker import Worker
from alphatree_service.logic.catalog import NotCached, Served, ServedTree
from alphatree_service.logic.store import Store
from alphatree_service.tables.spool import remove_abandoned_uploads

P = ParamSpec("P")
T = TypeVar("T")

RECHECK_SECONDS = 0.5
COMPUTING_THREADS = 4


class Runtime:
    def __init__(self, config: Config, *, serves: bool, trains: bool) -> None:
        self.config = config
        self.store = Store(config)
        self.closing = threading.Event()
        """Set when the server begins to shut down, so that requests stop waiting for trees."""
        self._serves, self._trains = serves, trains
        self._stopped = threading.Event()
        self._worker: Worker | None = None
        self._helpers = Children(config.helpers, config)
        self._helper_threads = CapacityLimiter(config.helpers)
        self._computing_threads = CapacityLimiter(COMPUTING_THREADS)

    def start(self) -> None:
        migrate(self.store.database)
        self.queue = Queue(self.store.database)
        if self._trains:
            self._worker = Worker(self.config, self.store.database, self.queue)
            self._worker.start()
        if self._serves:
            self._helpers.start()
            warm_up()  # After the template, which has compiled the kernels if need be.
            repeat(self.store.catalog.refresh, RECHECK_SECONDS, self._stopped)
            repeat(self.queue.poll, RECHECK_SECONDS, self._stopped)
            repeat(remove_abandoned_uploads, 600, self._stopped)

    def stop(self) -> None:
        self._stopped.set()
        self._helpers.stop()
        if self._worker:
            self._worker.stop()
        self.queue.stop()
        self.store.database.engine.dispose()

    async def find(self, name: str, selector: dict[str, Any] | None = None) -> Served:
        """Only this process's cache follows aliases and deletions, so models are found here and not in a helper."""
        try:
            return self.store.catalog.find(name, selector, load=False)
        except NotCached:
            return await to_thread.run_sync(self.store.catalog.find, name, selector, True)

    async def beside_loop(self, task: Callable[..., T], /, *args: object) -> T:
        """Run a small task that needs no database, on threads that never wait for one."""
        return await to_thread.run_sync(task, self.store, *args, limiter=self._computing_threads)

    async def with_model(self, task: Callable[..., T], served: Served, /, *args: object) -> T:
        """Run a task in a helper. The model goes with it if need be, since the database may have lost it by then."""
        try:
            return await self.in_helper(_with_model, task, served.id, None, *args)
        except NotCached:
            return await self.in_helper(_with_model, task, served.id, served.sequence or served, *args)

    async def in_thread(self, task: Callable[Concatenate[Store, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a task that is small and safe."""
        return await to_thread.run_sync(lambda: task(self.store, *args, **kwargs))

    async def in_helper(self, task: Callable[Concatenate[Store, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a task in a child process, where it neither slows predictions nor can take the server down."""
        seconds, given_up = self.config.helper_seconds, threading.Event()

        def watch() -> None:
            if given_up.is_set():
                raise CancelledError

        try:
            run = partial(self._helpers.run, partial(task, **kwargs), *args, seconds=seconds, watch=watch)
            result: T = await to_thread.run_sync(run, abandon_on_cancel=True, limiter=self._helper_threads)
            return result
        except ChildProcessError:
            detail = "This took more memory than the server has, or the file is damaged. Send less, or save it again."
            raise Problem(413, detail) from None
        except TimeoutError:
            raise Problem(413, f"This took more than {seconds:g} seconds, the limit. Send less.") from None
        finally:
            given_up.set()


def _with_model(
    store: Store, task: Callable[..., T], model_id: str, entry: Served | ServedTree | None, *args: object
) -> T:
    if entry:
        store.catalog.keep(entry)
    return task(store, store.catalog.model(model_id, load=False), *args)
