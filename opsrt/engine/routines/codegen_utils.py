"""LLVM emission and launch helpers that the routines' code generators share."""

from collections.abc import Callable
from typing import Any

from opsrt.runtime import llvm_jit, thread_pool
from opsrt.runtime.function_builder import Int
from opsrt.runtime.settings import Settings

type Launcher = Callable[[tuple[Any, ...], int, float, Settings], None]


def emit_load_integer(address: Int, size: int, *, signed: bool = False) -> Int:
    """Emit an unaligned load of an integer of ``size`` bytes, extended to 64 bits."""
    builder = address.function
    value = builder.emit_value(f"load i{8 * size}, ptr {address.to_pointer()}, align 1")
    if size == 8:
        return Int(builder, value)
    return builder.emit_integer(f"{'sext' if signed else 'zext'} i{8 * size} {value} to i64")


def emit_unsigned_less(value: Int, limit: Int) -> str:
    """Emit the test ``0 <= value < limit``, as one unsigned comparison."""
    return value.function.emit_value(f"icmp ult i64 {value}, {limit}")


def emit_memcpy(target: Int, source: Int, size: Int) -> None:
    """Emit a copy of ``size`` bytes from the address ``source`` to the address ``target``."""
    builder = target.function
    builder.declarations["declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)"] = None
    pointers = f"ptr {target.to_pointer()}, ptr {source.to_pointer()}"
    builder.emit_statement(f"call void @llvm.memcpy.p0.p0.i64({pointers}, i64 {size}, i1 false)")


def make_launcher(address: int) -> Launcher:
    """Wrap the entry point at ``address`` as ``launch(arrays, task_count, work, settings)``.

    ``work`` is the estimated total in nanoseconds, from which the thread count is chosen.
    """
    entry = llvm_jit.wrap_entry_point(address)

    def launch(arrays: tuple[Any, ...], task_count: int, work: float, settings: Settings) -> None:
        thread_count = thread_pool.choose_thread_count(task_count, work, settings)
        if thread_count == 1:
            entry(arrays, 0, task_count, 0)
        else:
            thread_pool.run_parallel(address, arrays, task_count, thread_count)

    return launch
