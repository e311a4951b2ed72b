"""Wraps an entry point as a built-in function, whose call overhead is a fraction of ctypes'.

The call holds the GIL, so it is only for short loops.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from opsrt.runtime import llvm_jit
from opsrt.runtime.function_builder import FunctionBuilder
from opsrt.runtime.native_abi.method_definition import (
    METH_VARARGS,
    MethodDefinition,
    create_builtin,
)
from opsrt.runtime.native_abi.symbols import make_immortal


@cache
def _load_trampoline() -> MethodDefinition:
    """Define a method that passes its argument tuple to the entry point in its bound array."""
    builder = FunctionBuilder("entry", "bound_array", "arguments")
    bound_array, arguments = builder.parameters
    address, iteration_count, none = map(bound_array.load_data_address().load, range(3))
    builder.emit_indirect_call(address, arguments, 0, iteration_count, 0)
    # None is immortal, so returning it needs no new reference.
    trampoline = llvm_jit.load_function(builder.build_ir(none))
    return make_immortal(MethodDefinition(b"loop", trampoline, METH_VARARGS))


def wrap_as_builtin(address: int, iteration_count: int) -> Callable[..., None]:
    """Return ``run(*arrays)``, which runs the entry point at ``address`` on all iterations."""
    bound_array = np.array([address, iteration_count, id(None)], np.uint64)
    return create_builtin(_load_trampoline(), bound_array)
