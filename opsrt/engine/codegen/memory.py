"""Emits prefetches, and ordered or non-temporal stores."""

from collections.abc import Sequence
from typing import NamedTuple

from opsrt.runtime.function_builder import FunctionBuilder, Int

CACHE_LINE_BYTES = 64


class StoreChunk(NamedTuple):
    """A vector that one instruction stores."""

    vector_type: str
    value: str
    size: int  # in bytes


def emit_prefetch(address: Int, level: int = 1) -> None:
    """Prefetch the line at ``address`` into cache ``level``. Any address is safe."""
    function = address.function
    function.declarations["declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"] = None
    function.emit_statement(
        f"call void @llvm.prefetch.p0(ptr {address.to_pointer()}, i32 0, i32 {4 - level}, i32 1)"
    )


def emit_prefetch_range(address: Int, size: int) -> None:
    for offset in range(0, size - CACHE_LINE_BYTES + 1, CACHE_LINE_BYTES):
        emit_prefetch(address + offset)


def store(address: Int, chunks: Sequence[StoreChunk], *, streamed: bool = False) -> None:
    """Store adjacent chunks in ascending order, which the processor's prefetcher relies on.

    Non-temporal stores bypass the cache, and must be followed by ``emit_store_fence``.
    """
    function, offset = address.function, 0
    for vector_type, value, size in chunks:
        attributes = f"align {size}, !nontemporal !{{i32 1}}" if streamed else "align 1"
        qualifier = "volatile " * (len(chunks) > 1)
        function.emit_statement(
            f"store {qualifier}{vector_type} {value}, "
            f"ptr {(address + offset).to_pointer()}, {attributes}"
        )
        offset += size


def emit_store_fence(function: FunctionBuilder) -> None:
    function.emit_statement("fence seq_cst")
