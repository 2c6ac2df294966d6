"""LLVM's prefetch instruction, which numba does not offer."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _prefetch(typing: Any, array: Any, index: Any) -> tuple[Any, Callable[..., None]]:
    """The signature and the code of `prefetch`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, arguments[1:]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [item.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [item.type], kind)
        builder.call(function, [item, word(0), word(3), word(1)])  # To read, and keep, as data.

    return types.void(array, types.uint64), emit


prefetch: Any = intrinsic(_prefetch)
"""In compiled code, `prefetch(array, index)` asks for that item, and does not wait for it."""
