"""The process from which children are forked. It loads the program and its kernels once, so they start at once.

The server itself cannot be forked, as its threads may hold locks. The template imports polars but must never call
it, since that would start a thread pool which no child inherits. This module is light, so that it can run first.
"""

import multiprocessing
import os
import tempfile
from multiprocessing import forkserver, util

CONTEXT = multiprocessing.get_context("forkserver")
LONGEST_FOLDER = 60
"""Of the template's socket, whose whole path may have about 100 bytes."""


def start_template() -> None:
    """Start it in the background, if it is not running."""
    os.environ["PYTHONSAFEPATH"] = "1"  # It runs as `python -c`, which would import from the working directory.
    CONTEXT.set_forkserver_preload(["alphatree_service.jobs.preload"])
    if len(os.fsencode(usual := tempfile.gettempdir())) > LONGEST_FOLDER:
        tempfile.tempdir = "/tmp"
        util.get_temp_dir()  # multiprocessing remembers it.
        tempfile.tempdir = usual
    forkserver.ensure_running()
