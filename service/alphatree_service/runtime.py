"""The running service: its store, its queue and its child processes, from start to stop."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread

from alphatree_engine import warm_up
from alphatree_service.config import Config
from alphatree_service.database.migrate import migrate
from alphatree_service.database.queue import Queue
from alphatree_service.errors import Problem
from alphatree_service.jobs.children import Children
from alphatree_service.jobs.repeat import repeat
from alphatree_service.jobs.worker import Worker
from alphatree_service.logic.catalog import NotCached
from alphatree_service.logic.store import Store
from alphatree_service.tables.spool import remove_abandoned_uploads

P = ParamSpec("P")
T = TypeVar("T")

RECHECK_SECONDS = 0.5


class Runtime:
    def __init__(self, config: Config, *, serves: bool = True, trains: bool = True) -> None:
        self.config = config
        self.store = Store(config)
        self.closing = threading.Event()
        """Set when the server begins to shut down, so that requests stop waiting for trees."""
        self._serves, self._trains = serves, trains
        self._stopped = threading.Event()
        self._worker: Worker | None = None
        self._helpers = Children(config.helpers, config)
        self._helper_threads = CapacityLimiter(config.helpers)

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
            repeat(remove_abandoned_uploads, 600, self._stopped)

    def stop(self) -> None:
        self._stopped.set()
        self._helpers.stop()
        if self._worker:
            self._worker.stop()
        self.queue.stop()
        self.store.database.engine.dispose()

    async def resolve(self, name: str) -> str:
        """The id of a model that exists, from its id or alias. Only this process's cache follows both."""
        try:
            return self.store.catalog.model(name, load=False).id
        except NotCached:
            return (await to_thread.run_sync(self.store.catalog.model, name)).id

    async def in_thread(self, task: Callable[Concatenate[Store, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a task that is small and safe."""
        return await to_thread.run_sync(lambda: task(self.store, *args, **kwargs))

    async def in_helper(self, task: Callable[Concatenate[Store, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a task in a child process, where it neither slows predictions nor can take the server down."""
        seconds = self.config.helper_seconds
        try:
            # A shutdown must be able to give up on it; `stop` then kills the child.
            run = partial(self._helpers.run, partial(task, **kwargs), *args, seconds=seconds)
            result: T = await to_thread.run_sync(run, abandon_on_cancel=True, limiter=self._helper_threads)
            return result
        except ChildProcessError:
            detail = "This took more memory than the server has, or the file is damaged. Send less, or save it again."
            raise Problem(413, detail) from None
        except TimeoutError:
            raise Problem(413, f"This took more than {seconds:g} seconds, the limit. Send less.") from None
