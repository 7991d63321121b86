"""Timing calls, and printing the results as Markdown."""

import statistics
import time
from collections.abc import Callable


def median_seconds(action: Callable[[], object], times: int = 5, patience: float = 2.0) -> float:
    """The median of a few runs. Runs stop early once they have taken `patience` seconds together."""
    durations: list[float] = []
    while len(durations) < times and sum(durations) < patience:
        start = time.perf_counter()
        action()
        durations.append(time.perf_counter() - start)
    return statistics.median_low(durations)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.1f}×" if ratio < 100 else f"{ratio:,.0f}×"


def show(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def show_header(*cells: str) -> None:
    print()
    show(*cells)
    show(*["---"] * len(cells))
