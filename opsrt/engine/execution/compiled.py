"""The compiled engine: schedules bound to their machine code."""

import copy
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from opsrt.engine.codegen.nest import NestEmitter
from opsrt.engine.codegen.scan import SCAN_BLOCK_COLUMNS, emit_scan
from opsrt.engine.ir.types import Array, DType
from opsrt.engine.loops.instructions import NotCompilableError
from opsrt.engine.loops.schedule import Nest, Schedule
from opsrt.runtime import llvm_jit, thread_pool
from opsrt.runtime.buffers import ALIGNMENT, MIN_STREAMING_BYTES, allocate_array
from opsrt.runtime.native_abi import c_function
from opsrt.runtime.settings import Settings

_BYTE = np.dtype(np.uint8)
_GATHER_WEIGHT = 30  # the time of a gather, in other instructions
_BAND_ROWS_PER_LOOKAHEAD = 32  # a band recomputes the rows around it, so it must be much taller


@lru_cache(maxsize=1024)
def _load_nest(nest: Nest) -> tuple[int, Any, tuple[Any, ...]]:
    """Return the nest's address, its Python entry point and the keys of its parameters."""
    if not llvm_jit.supports_float16() and any(x.dtype == np.float16 for x in nest.instructions):
        raise NotCompilableError
    emitter = NestEmitter(nest, llvm_jit.get_vector_bytes())
    address = llvm_jit.load_function(emitter.text)
    return address, llvm_jit.wrap_entry_point(address), emitter.parameter_keys


def _should_stream(nest: Nest, moved_bytes: int, iteration_count: int) -> bool:
    """Return whether to store around the cache, given the bytes that one iteration moves."""
    stored_bytes = sum(nest.instructions[index].dtype.itemsize for _, index in nest.stores)
    # Half-line stores are slower around the cache than through it, unless loads slow them anyway.
    if llvm_jit.get_vector_bytes() < ALIGNMENT and 2 * stored_bytes > moved_bytes:
        return False
    # As in a copy, it takes as many bytes again to evict the output from the cache.
    return min(stored_bytes, moved_bytes / 2) * iteration_count >= MIN_STREAMING_BYTES


class CompiledLoop:
    """One loop nest. ``array_indices`` selects its arrays from those that ``run`` is given."""

    def __init__(self, schedule: Schedule, array_indices: Sequence[int], in_place: bool) -> None:
        nest = schedule.nest
        self._address, self._entry_point, keys = _load_nest(nest)
        moved_bytes = sum(x.dtype.itemsize * x.span for x in nest.streams if x.pitch != 0)
        is_streamed = not in_place and _should_stream(nest, moved_bytes, schedule.iteration_count)
        parameters = schedule.parameters | {"is in place": in_place, "is streamed": is_streamed}
        self._parameters = np.array([parameters[key] for key in keys], np.int64)
        self._array_indices = (*array_indices, array_indices[0])  # two or more, for a tuple
        self._select_arrays = itemgetter(*self._array_indices)
        self._row_count, self._scratch_bytes = schedule.row_count, parameters["scratch bytes"]
        self._call_holding_gil = c_function.wrap_as_builtin(self._address, self._row_count)
        self._min_band_rows = _BAND_ROWS_PER_LOOKAHEAD * max(x.lookahead_rows for x in nest.stages)
        computed_bytes = sum(
            dtype.itemsize * (_GATHER_WEIGHT if opcode == "gather" else 1)
            for opcode, dtype, _, _ in nest.instructions
            if opcode not in ("literal", "parameter")
        )
        self._nanoseconds = schedule.iteration_count * (computed_bytes / 300 + moved_bytes / 80)
        self._is_short = self._nanoseconds < 2 * thread_pool.WORK_PER_THREAD

    def select_from(self, indices: Sequence[int]) -> CompiledLoop:
        """Return this loop for a caller that passes array ``k`` at index ``indices[k]``."""
        loop = copy.copy(self)
        loop._select_arrays = itemgetter(*(indices[index] for index in self._array_indices))
        return loop

    def run(self, arrays: Sequence[Array], settings: Settings) -> None:
        scratch = parameters = self._parameters
        is_short = self._is_short and not settings.always_split
        thread_count = (
            1
            if is_short
            else thread_pool.choose_thread_count(self._row_count, self._nanoseconds, settings)
        )
        if self._scratch_bytes:
            size = self._scratch_bytes * thread_count + ALIGNMENT
            scratch = allocate_array((size,), _BYTE, size)
        arguments = (parameters, scratch) + self._select_arrays(arrays)
        if is_short:
            self._call_holding_gil(*arguments)
        elif thread_count == 1:
            self._entry_point(arguments, 0, self._row_count, 0)
        else:
            thread_pool.run_parallel(
                self._address, arguments, self._row_count, thread_count, self._min_band_rows
            )


@cache
def _load_scan(function: str, dtype: DType, has_inner_axis: bool) -> tuple[int, Any]:
    address = llvm_jit.load_function(emit_scan(function, dtype, has_inner_axis))
    return address, llvm_jit.wrap_entry_point(address)


def run_scan(function: str, source: Array, result: Array, settings: Settings) -> None:
    """Scan the middle axis of ``source`` into ``result``. Both are C-order arrays of rank 3."""
    outer, _, inner = source.shape
    address, entry_point = _load_scan(function, source.dtype, inner > 1)
    item_count = outer * -(-inner // SCAN_BLOCK_COLUMNS)
    thread_count = thread_pool.choose_thread_count(item_count, source.size / 2, settings)
    if thread_count == 1:
        entry_point((source, result), 0, item_count, 0)
    else:
        thread_pool.run_parallel(address, (source, result), item_count, thread_count)
