"""Chores that run for as long as their process does."""

import threading
from collections.abc import Callable

from alphatree_service.errors import as_problem
from alphatree_service.logs import log_fault


def repeat(chore: Callable[[], object], seconds: float, until: threading.Event) -> None:
    """Run a chore on a thread, now and after every pause. A round that finds the database away is skipped."""

    def loop() -> None:
        while not until.is_set():
            try:
                chore()
            except Exception as error:
                if not (as_problem(error) or until.is_set()):
                    log_fault(error, chore.__name__)
            until.wait(seconds)

    threading.Thread(target=loop, daemon=True).start()
