"""Warm child processes, for work that may have to be killed or may take its process down.

A compiled kernel cannot be interrupted, and a file reader can abort. In a child, either costs one job. Each child
has a pipe of its own, so its death, at any moment, leaves no lock or half-written message for the others.
"""

import atexit
import multiprocessing
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import psutil
from sqlalchemy import exc, select

from alphatree_service.config import Config
from alphatree_service.database.rows import RevisionRow
from alphatree_service.errors import Problem, as_problem
from alphatree_service.jobs.memory import spare_memory
from alphatree_service.jobs.template import CONTEXT, start_template
from alphatree_service.logic.catalog import NotCached
from alphatree_service.logic.store import Store
from alphatree_service.logs import configure_logging, log_fault

T = TypeVar("T")

WATCH_SECONDS = 0.2
MEMORY_SECONDS = 0.01
IDLE_BYTES = 256 * 2**20


class Children:
    """A fixed number of children. A task is a function whose first argument is the child's own `Store`."""

    def __init__(self, size: int, config: Config, *, lingers: bool = False) -> None:
        """Children that linger start with their first task, and keep what they have loaded until `rest`."""
        self._all, self._lingers, self._used = [_Child(config) for _ in range(size)], lingers, 0.0
        # Last in, first out: the child that worked last has the warmest caches.
        self._idle: queue.LifoQueue[_Child] = queue.LifoQueue()

    def start(self) -> None:
        """Start the children. This waits for the template, which may have kernels to compile."""
        atexit.register(self.stop)  # Python would otherwise wait for them at exit.
        start_template()
        for child in self._all:
            if not self._lingers:
                child.revive()
            self._idle.put(child)

    def rest(self, seconds: float = 0) -> None:
        """End an idle child, if none has had work for so long."""
        if time.monotonic() >= self._used + seconds:
            with suppress(queue.Empty):
                (child := self._idle.get_nowait()).kill()
                self._idle.put(child)

    def stop(self) -> None:
        for child in self._all:
            child.kill(for_good=True)

    def run(self, task: Callable[..., T], *args: object, seconds: float, watch: Callable[[], None] = lambda: None) -> T:
        """Wait for an idle child and for its result. `watch` is called meanwhile; if it raises, the child is killed.

        Raises TimeoutError after `seconds`, and ChildProcessError if the child dies or memory runs short.
        """
        child = self._idle.get()
        try:
            result: T | Problem | NotCached = child.run(task, args, seconds, watch)
            if not self._lingers:
                child.kill_if_bloated()
        except BaseException:
            child.kill()
            raise
        finally:
            self._used = time.monotonic()
            self._idle.put(child)
        if isinstance(result, Problem | NotCached):
            raise result
        return result


class _Child:
    """It is known by its process id: multiprocessing would take it for dead once the template has died."""

    busy: ClassVar[set["_Child"]] = set()

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._retired = False
        self._process: psutil.Process | None = None

    def revive(self) -> None:
        with self._lock:
            if self._retired:
                raise ChildProcessError
            if not self._resident():
                self._pipe, theirs = CONTEXT.Pipe()
                # If this handle were freed, the child would take its parent for dead.
                self._handle = CONTEXT.Process(target=_serve, args=(theirs, self._config))
                with theirs, suppress(psutil.Error):
                    self._handle.start()
                    self._process = psutil.Process(self._handle.pid)

    def kill(self, *, for_good: bool = False) -> None:
        with self._lock, suppress(psutil.Error):
            self._retired |= for_good
            if process := self._process:
                self._process = None
                process.kill()
                self._handle.join()

    def kill_if_bloated(self) -> None:
        """Allocators hold on to what a large task freed, and a new child costs only milliseconds."""
        if self._resident() > IDLE_BYTES + self._config.cache_bytes // 2:
            self.kill()

    def run(self, task: Callable[..., Any], args: tuple[object, ...], seconds: float, watch: Callable[[], None]) -> Any:
        start = watched = time.monotonic()
        self.busy.add(self)
        try:
            self.revive()
            self._pipe.send((task, args))
            while not self._pipe.poll(MEMORY_SECONDS):
                if spare_memory() < 0 and self is max(self.busy.copy(), key=_Child._resident):
                    raise MemoryError
                if time.monotonic() > watched + WATCH_SECONDS:
                    watch()
                    if (watched := time.monotonic()) > start + seconds:
                        break
            else:
                with open(self._pipe.fileno(), "rb", closefd=False) as stream:
                    return pickle.load(stream)
        except (EOFError, OSError, MemoryError, pickle.UnpicklingError) as error:
            self.kill()
            watch()
            raise ChildProcessError from error
        finally:
            self.busy.remove(self)
        raise TimeoutError

    def _resident(self) -> int:
        """Its memory in bytes, which is 0 once it is dead."""
        with suppress(psutil.Error):
            if (process := self._process) and process.is_running():
                return process.memory_info().rss
        return 0


def _serve(pipe: Connection, config: Config) -> None:
    """A child's whole life."""
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # When memory is short, Linux kills this process first.
    configure_logging(config.log_level)
    store = Store(config)
    threading.Thread(target=_connect, args=[store], daemon=True).start()
    # Results go as a stream, since the pipe's own messages would be copied twice more.
    with suppress(EOFError, ConnectionError), open(pipe.fileno(), "wb", closefd=False) as stream:
        while True:
            pickle.dump(_attempt(store, *pipe.recv()), stream, pickle.HIGHEST_PROTOCOL)
            stream.flush()


def _connect(store: Store) -> None:
    """So that the first task finds a connection. One that needs none must not wait for this."""
    with suppress(exc.SQLAlchemyError), store.database.read() as session:
        session.scalar(select(RevisionRow.number))


def _attempt(store: Store, task: Callable[..., object], args: tuple[object, ...]) -> object:
    try:
        return task(store, *args)
    except NotCached:
        return NotCached()
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        problem = as_problem(error) or log_fault(error, "a child process")
        # A copy holds no traceback, and so none of the task's arrays.
        return Problem(problem.status, problem.cause, problem.remedy)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
