"""The limits that Linux's control groups put on this process. Those of its own group and of all above it hold."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

MEMBERSHIP, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def cpu_limit() -> float:
    """How many cores' worth of time it may use."""
    limits = [math.inf]
    for folder in _folders("cpu"):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # With no limit, the file is absent or says "max" or -1.
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                limits.append(quota / period if quota > 0 else math.inf)
    return min(limits)


@cache
def memory_limits() -> dict[Path, int]:
    """The bytes that each group may hold, by its folder."""
    limits = {}
    for folder in _folders("memory"):
        for name in "memory.max", "memory.limit_in_bytes":
            with suppress(OSError, ValueError):
                limits[folder] = int((folder / name).read_text())
    return limits


def memory_held(folder: Path) -> int:
    """The bytes of a group that the kernel cannot take back, as it can those of cached files."""
    counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    names = ("total_rss", "total_shmem") if "total_rss" in counts else ("anon", "shmem", "kernel")
    return sum(int(counts.get(name, 0)) for name in names)


def _folders(controller: str) -> Iterator[Path]:
    """Version 1 has a tree of groups for each controller, and version 2 a single one, with no name."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(group.lstrip("/"))
            yield from (GROUPS / (controllers and controller) / each for each in (own, *own.parents))
