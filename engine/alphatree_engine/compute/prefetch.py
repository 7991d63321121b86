"""Asking for memory ahead of its use.

Where a loop's next write depends on what it has just read, the processor waits for each read in turn. Beyond the
cache, that makes dividing a column seven times as slow.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from alphatree_engine.compute.arrays import Ints
from alphatree_engine.compute.entries import Entries, row_of
from alphatree_engine.compute.kernel import inline

_AHEAD, _CACHED = np.uint64(128), 1 << 17


@inline
def look_ahead(by_row: Ints, entries: Entries, i: Any) -> None:
    """In a pass over the entries that has come to the i-th, fetch what `by_row` holds for a later one."""
    if len(by_row) > _CACHED and len(entries) > _CACHED:
        _prefetch(by_row, row_of(entries[min(i + _AHEAD, np.uint64(len(entries) - 1))]))


def _prefetch(array: Ints, index: np.uint32) -> None:
    """It changes nothing, so uncompiled it does nothing."""


@type_callable(_prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(_: Any) -> Any:
    return lambda array, index: types.none


@lower_builtin(_prefetch, types.Array, types.uint32)  # type: ignore[untyped-decorator]
def _compile_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start, number = context.make_array(signature.args[0])(context, builder, arguments[0]).data, ir.IntType(32)
    address = builder.bitcast(builder.gep(start, [builder.zext(arguments[1], ir.IntType(64))]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    to_read, into_second_level, data = number(0), number(2), number(1)
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
        [address, to_read, into_second_level, data],
    )
    return context.get_dummy_value()
