"""Keep within a container's memory. Under Kubernetes, the kernel kills all of it if one process runs out."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil

from alphatree_engine.compute.container import memory_held, memory_limits
from alphatree_service.config import memory_limit

MARGIN = 0.1
"""The share of a limit that is kept free: what children may take between two looks."""


def spare_memory() -> float:
    """The bytes that may still be taken. Outside a container, Linux itself picks a child to kill."""
    total = psutil.virtual_memory().total
    groups = ((1 - MARGIN) * limit - memory_held(folder) for folder, limit in memory_limits().items() if limit < total)
    return min(groups, default=total)


class Budget:
    """Memory that jobs reserve, in the order in which they came. One that is larger than all of it runs alone."""

    def __init__(self) -> None:
        self.size = int(min(spare_memory(), (1 - MARGIN) * memory_limit()))
        self._reserved = 0
        self._turn, self._changed = threading.Lock(), threading.Condition()

    @contextmanager
    def reserve(self, n_bytes: int, watch: Callable[[], None]) -> Iterator[None]:
        """Wait for room. `watch` is called meanwhile, and may raise."""
        with self._turn, self._changed:
            while not self._changed.wait_for(lambda: not self._reserved or self._reserved + n_bytes <= self.size, 0.2):
                watch()
            self._reserved += n_bytes
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= n_bytes
                self._changed.notify_all()
