"""Finding the engine's kernels."""

import sys

from numba.extending import is_jitted


def compiled_kernels():
    """Those that this process has compiled or loaded, by name."""
    modules = [module for name, module in sys.modules.items() if name.startswith("alphatree_engine.")]
    kernels = [each for module in modules for each in vars(module).values() if is_jitted(each)]
    return {f"{kernel.__module__}.{kernel.__name__}": kernel for kernel in kernels if kernel.signatures}
