"""Warm child processes, for work that may have to be killed or may take its process down.

A compiled kernel cannot be interrupted, and a file reader can abort. In a child, either costs one job. Each child
has a pipe of its own, so its death, at any moment, leaves no lock or half-written message for the others.
"""

import atexit
import multiprocessing
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Generic, TypeVar

from alphatree_service.errors import Problem, as_problem
from alphatree_service.logs import configure_logging, log_fault
from alphatree_service.settings import Settings

S = TypeVar("S")
T = TypeVar("T")

WATCH_SECONDS = 0.2


class Children(Generic[S]):
    """A fixed number of children. Each calls `prepare(settings)` once, and hands the result to every task."""

    def __init__(self, size: int, prepare: Callable[[Settings], S], settings: Settings) -> None:
        self._all = [_Child(prepare, settings) for _ in range(size)]
        # Last in, first out: the child that worked last has the warmest caches.
        self._idle: queue.LifoQueue[_Child] = queue.LifoQueue()
        self.warm = threading.Event()
        """Set once a child is ready for a task."""

    def start(self, eager: int) -> None:
        """Start some children now, in the background. The others start when they are first needed."""
        atexit.register(self.stop)  # Python would otherwise wait for them at exit.
        for child in self._all[eager:]:
            self._idle.put(child)
        self._warm_up(self._all[:eager])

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
        except BaseException:
            child.kill()
            self._warm_up([child])
            raise
        self._idle.put(child)
        if isinstance(result, Problem):
            raise result
        return result

    def _warm_up(self, children: list["_Child"]) -> None:
        def one_after_another() -> None:  # So that the first is ready as soon as can be.
            for child in children:
                with suppress(ChildProcessError):  # It is started again for its first task.
                    child.run(_nothing, (), float("inf"), lambda: None)
                self._idle.put(child)
                self.warm.set()

        threading.Thread(target=one_after_another, daemon=True).start()


class _Child:
    def __init__(self, prepare: Callable[[Settings], object], settings: Settings) -> None:
        self._arguments = (prepare, settings)
        self._lock = threading.Lock()
        self._retired = False
        self._process: multiprocessing.process.BaseProcess | None = None

    def kill(self, *, for_good: bool = False) -> None:
        with self._lock:
            self._retired |= for_good
            if self._process:
                self._process.kill()
                self._process.join()

    def run(self, task: Callable[..., Any], args: tuple[object, ...], seconds: float, watch: Callable[[], None]) -> Any:
        deadline = time.monotonic() + seconds
        try:
            self._revive()
            self._pipe.send((task, args))
            while not self._pipe.poll(WATCH_SECONDS):
                watch()
                if time.monotonic() > deadline:
                    break
            else:
                return self._pipe.recv()
        except (EOFError, OSError) as error:
            watch()
            raise ChildProcessError from error
        raise TimeoutError

    def _revive(self) -> None:
        with self._lock:
            if self._retired:
                raise EOFError
            if not (self._process and self._process.is_alive()):
                context = multiprocessing.get_context("spawn")
                self._pipe, theirs = context.Pipe()
                self._process = context.Process(target=_serve, args=(theirs, *self._arguments))
                self._process.start()
                theirs.close()


def _nothing(_state: object) -> None:
    """The task that shows a child to be ready."""


def _serve(pipe: Connection, prepare: Callable[[Settings], object], settings: Settings) -> None:
    """A child's whole life."""
    # A signal to the process group is for the parent, which decides what becomes of the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # When memory is short, Linux kills this process first.
    configure_logging(settings.log_level)
    state = prepare(settings)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_attempt(state, *pipe.recv()))


def _attempt(state: object, task: Callable[..., object], args: tuple[object, ...]) -> object:
    try:
        return task(state, *args)
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        problem = as_problem(error) or log_fault(error, "a child process")
        return Problem(problem.status, problem.detail)  # A copy holds no traceback, and so none of the task's arrays.


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
