"""Running kernels side by side."""

import math
import os
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from alphatree_engine.compute.arrays import Ints
from alphatree_engine.compute.container import cpu_limit

Job = TypeVar("Job")

WORTH_A_THREAD = 15_000
"""Cells below which starting another thread costs more than it saves."""


def usable_threads(wanted: int | None, cells: int) -> int:
    """How many threads to spend on a table of so many cells; by default, every core that this process may use."""
    if (most := cells // WORTH_A_THREAD) < 2:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(wanted or math.ceil(min(cores, cpu_limit())), most))


def run_jobs(
    work: Callable[[Job], Iterable[Job] | None], jobs: Iterable[Job], threads: int, idle: Ints | None = None
) -> None:
    """Call `work` on each job, and on each further job that it returns.

    The caller is one of the threads, and all of them take jobs for themselves: a dispatcher would have to wait
    for a core each time it woke. `idle[0]` is kept at the number of threads that have no job, for kernels to watch.
    """
    waiting = list(jobs)[::-1]
    if threads == 1:
        while waiting:
            waiting.extend(work(waiting.pop()) or ())
        return
    unfinished = len(waiting)
    spare = np.zeros(1, np.int64) if idle is None else idle
    spare[0] = max(0, threads - unfinished)
    failures: list[BaseException] = []
    changed = threading.Condition()

    def serve() -> None:
        nonlocal unfinished
        try:
            while True:
                with changed:
                    while unfinished and not waiting and not failures:
                        changed.wait()
                    if failures or not unfinished:
                        return
                    job = waiting.pop()
                further = list(work(job) or ())
                with changed:
                    waiting.extend(further)
                    unfinished += len(further) - 1
                    spare[0] = max(0, threads - unfinished)
                    changed.notify_all()
        except BaseException as failure:
            with changed:
                failures.append(failure)
                changed.notify_all()

    others = [threading.Thread(target=serve) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    serve()
    for thread in others:
        thread.join()
    if failures:
        raise failures[0]
