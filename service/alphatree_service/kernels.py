"""Get the engine's compiled kernels ready."""

from alphatree_engine import is_compiled, warm_up
from alphatree_service.logs import log


def load_kernels() -> None:
    """Load the kernels from the disk cache, compiling them first if this machine has not yet."""
    if not is_compiled():
        log.warning("Compiling the kernels. This happens once, and takes about a minute.")
    warm_up()
