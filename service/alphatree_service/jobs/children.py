"""Warm child processes, for work that may have to be killed or may take its process down.

A compiled kernel cannot be interrupted, and a file reader can abort. In a child, either costs one job. Each child
has a pipe of its own, so its death, at any moment, leaves no lock or half-written message for the others.
"""

import atexit
import multiprocessing
import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import psutil
from sqlalchemy import exc, select

from alphatree_service.config import Config
from alphatree_service.database.rows import RevisionRow
from alphatree_service.errors import Problem, as_problem
from alphatree_service.jobs.template import CONTEXT, start_template
from alphatree_service.logic.store import Store
from alphatree_service.logs import configure_logging, log_fault

T = TypeVar("T")

WATCH_SECONDS = 0.2
IDLE_BYTES = 256 * 2**20


class Children:
    """A fixed number of children. A task is a function whose first argument is the child's own `Store`."""

    def __init__(self, size: int, config: Config) -> None:
        self._all = [_Child(config) for _ in range(size)]
        # Last in, first out: the child that worked last has the warmest caches.
        self._idle: queue.LifoQueue[_Child] = queue.LifoQueue()

    def start(self) -> None:
        """Start the children. This waits for the template, which may have kernels to compile."""
        atexit.register(self.stop)  # Python would otherwise wait for them at exit.
        start_template()
        for child in self._all:
            child.revive()
            self._idle.put(child)

    def stop(self) -> None:
        for child in self._all:
            child.kill(for_good=True)

    def run(self, task: Callable[..., T], *args: object, seconds: float, watch: Callable[[], None] = lambda: None) -> T:
        """Wait for an idle child and for its result. `watch` is called meanwhile; if it raises, the child is killed.

        Raises TimeoutError after `seconds`, and ChildProcessError if the child dies.
        """
        child = self._idle.get()
        try:
            result: T | Problem = child.run(task, args, seconds, watch)
            child.kill_if_bloated()
        except BaseException:
            child.kill()
            raise
        finally:
            self._idle.put(child)
        if isinstance(result, Problem):
            raise result
        return result


class _Child:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._retired = False
        self._process: BaseProcess | None = None

    def revive(self) -> None:
        with self._lock:
            if not (self._retired or (self._process and self._process.is_alive())):
                self._pipe, theirs = CONTEXT.Pipe()
                self._process = CONTEXT.Process(target=_serve, args=(theirs, self._config))
                with theirs:
                    self._process.start()

    def kill(self, *, for_good: bool = False) -> None:
        with self._lock:
            self._retired |= for_good
            if self._process and self._process.is_alive():
                self._process.kill()
                self._process.join()

    def kill_if_bloated(self) -> None:
        """Allocators hold on to what a large task freed, and a new child costs only milliseconds."""
        with suppress(psutil.Error):
            resident = psutil.Process(self._process.pid).memory_info().rss if self._process else 0
            if resident > IDLE_BYTES + self._config.cache_bytes // 2:
                self.kill()

    def run(self, task: Callable[..., Any], args: tuple[object, ...], seconds: float, watch: Callable[[], None]) -> Any:
        deadline = time.monotonic() + seconds
        try:
            self.revive()
            self._pipe.send((task, args))
            while time.monotonic() < deadline:
                if self._pipe.poll(WATCH_SECONDS):
                    return self._pipe.recv()
                watch()
        except (EOFError, OSError) as error:
            watch()
            raise ChildProcessError from error
        raise TimeoutError


def _serve(pipe: Connection, config: Config) -> None:
    """A child's whole life."""
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # When memory is short, Linux kills this process first.
    configure_logging(config.log_level)
    store = Store(config)
    with suppress(exc.SQLAlchemyError), store.database.read() as session:
        session.scalar(select(RevisionRow.number))  # So that the first task finds a connection.
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_attempt(store, *pipe.recv()))


def _attempt(store: Store, task: Callable[..., object], args: tuple[object, ...]) -> object:
    try:
        return task(store, *args)
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        problem = as_problem(error) or log_fault(error, "a child process")
        return Problem(problem.status, problem.detail)  # A copy holds no traceback, and so none of the task's arrays.


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
