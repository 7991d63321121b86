"""How kernels are compiled and cached.

Kernels release the GIL and are run on plain threads; Numba's own `parallel=True` layer is not safe under
concurrent callers. Most are built without reference counting, which makes slicing an array free but forbids
allocating one: Python hands them their scratch space.
"""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])


def kernel_sources() -> list[Path]:
    """The files that hold kernels, and those that they import from, whose constants are compiled in."""
    package = Path(__file__).parents[1]
    found = set()
    for path in package.rglob("*.py"):
        text = path.read_text("utf-8")
        if re.search(r"(?m)^from alphatree_engine\.compute\.kernel import (?!CACHE$)", text):
            imported = re.findall(r"(?m)^from alphatree_engine\.(\S+) import", text)
            stems = [package.joinpath(*name.split(".")) for name in imported]
            found |= {path, *(stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems)}
    return sorted(found)


def _cache_directory() -> Path:
    """A directory named for the kernels' source.

    Numba notices a change to a kernel's own file only, and would keep running the old code of its callees.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in kernel_sources():
        digest.update(path.read_bytes())
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("alphatree")
    return Path(base, digest.hexdigest()[:16])


CACHE = _cache_directory()


def _compiler(**options: bool | str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        # Numba reads this setting once, when it decorates; other libraries' kernels keep their own cache.
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE)
        try:
            return cast(F, numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function))
        finally:
            numba.config.CACHE_DIR = usual

    return decorate


kernel = _compiler(cache=True, _nrt=False)
"""Called from Python."""

allocating_kernel = _compiler(cache=True, _nrt=True)
"""Called from Python, and free to allocate. Its callees must not hand arrays back: they hold no reference."""

subkernel = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=False)
"""Called from kernels only."""

inline = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
"""Called from kernels only, and so often that a call would cost more than the work."""

view = _compiler(_nrt=False, inline="always")
"""Called from kernels only, to return a slice, which no compiled call may do without counting references."""
