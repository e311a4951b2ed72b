"""Runs the tiles of a matrix product on the native thread pool, which needs no GIL.

Each worker calls the C loop of ``np.matmul`` itself, so the result is bitwise identical to NumPy's.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from opsrt.runtime import llvm_jit, thread_pool
from opsrt.runtime.buffers import Array
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, WORD_BYTES, FunctionBuilder
from opsrt.runtime.native_abi.symbols import get_ufunc_loop_address

# A row of a call table has the loop's address, the byte offsets of the two operands and of the
# output, and then the loop's 4 sizes and 9 strides.
_OFFSETS_COLUMN, _SIZES_COLUMN, _STRIDES_COLUMN, _ROW_WORDS = 1, 4, 8, 17
_MAX_CALL_COUNT = 1024


@cache
def _load_entry_point() -> int:
    """Return the address of a function of ``(left, right, out, table)`` that runs table rows."""
    builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
    arrays, start, stop, _ = builder.parameters
    pointers = builder.emit_integer(f"ptrtoint ptr {builder.allocate_stack(3)} to i64")
    with builder.emit_for_range(start, stop) as row_index:
        row = arrays.load_item(3).load_data_address() + row_index * (_ROW_WORDS * WORD_BYTES)
        for index in range(3):
            address = arrays.load_item(index).load_data_address()
            (pointers + index * WORD_BYTES).store(address + row.load(_OFFSETS_COLUMN + index))
        sizes, strides = (row + column * WORD_BYTES for column in (_SIZES_COLUMN, _STRIDES_COLUMN))
        builder.emit_indirect_call(row.load(), pointers, sizes, strides, 0)
    return llvm_jit.load_function(builder.build_ir())


def _is_blas_matrix(x: Array) -> bool:
    """Return whether BLAS takes the matrices of ``x`` in place, so that NumPy allocates nothing."""
    (row_count, column_count), (row_stride, column_stride) = x.shape[-2:], x.strides[-2:]
    is_row_major = column_stride == x.itemsize and row_stride >= column_count * x.itemsize
    is_column_major = row_stride == x.itemsize and column_stride >= row_count * x.itemsize
    return min(row_count, column_count) > 1 and (is_row_major or is_column_major)


def build_call_table(arrays: Sequence[Array], tiles: Sequence[Sequence[Array]]) -> Array | None:
    """Return the calls that compute ``tiles``, or ``None`` if ``np.matmul`` has to make them.

    ``arrays`` is the two operands and the output, and each tile has views of them. The table also
    serves other aligned arrays with the same shapes, strides and dtypes.
    """
    dtype = arrays[0].dtype
    if dtype not in (np.float32, np.float64) or any(x.dtype != dtype for x in arrays):
        return None
    loop_address = get_ufunc_loop_address(np.matmul, f"{dtype.char * 2}->{dtype.char}")
    rows: list[list[int]] = []
    for left, right, out in tiles:
        if not all(map(_is_blas_matrix, (left, right, out))):
            return None
        if (*left.shape[-2:], right.shape[-1]) != (out.shape[-2], right.shape[-2], out.shape[-1]):
            return None
        *batch_shape, row_count, column_count = out.shape if out.ndim > 2 else (1, *out.shape)
        if len(rows) + math.prod(batch_shape[:-1]) > _MAX_CALL_COUNT:
            return None
        views = [np.broadcast_to(x, (*batch_shape, *x.shape[-2:])) for x in (left, right, out)]
        sizes = [batch_shape[-1], row_count, left.shape[-1], column_count]
        strides = [x.strides[-3] for x in views] + [step for x in views for step in x.strides[-2:]]
        for index in np.ndindex(*batch_shape[:-1]):
            pairs = zip(views, arrays, strict=True)
            offsets = [view[index].ctypes.data - array.ctypes.data for view, array in pairs]
            rows.append([loop_address, *offsets, *sizes, *strides])
    return np.array(rows, np.int64) if rows else None


def run_call_table(table: Array, arrays: Sequence[Array], thread_count: int) -> None:
    """Make the calls of ``table`` on ``arrays``, on up to ``thread_count`` threads."""
    call_count = len(table)
    thread_count = min(thread_count, call_count)
    thread_pool.run_parallel(_load_entry_point(), (*arrays, table), call_count, thread_count)
