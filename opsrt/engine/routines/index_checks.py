"""Bounds checks of index arrays, in one pass."""

import operator
from collections.abc import Sequence

import numpy as np

from opsrt.errors import ArgumentError
from opsrt.runtime import python_threads
from opsrt.runtime.buffers import Array

_BYTES_PER_TASK = 2 << 20
_ROWS_PER_BLOCK = 1024


def _reduce_column_maxima(table: Array) -> Array:
    if table.shape[1] == 1 or len(table) < 4 * _ROWS_PER_BLOCK:
        return np.asarray(np.maximum.reduce(table))
    # NumPy reduces long rows far faster than short ones.
    blocked_rows = len(table) - len(table) % _ROWS_PER_BLOCK
    partial_maxima = (
        table[:blocked_rows]
        .reshape(-1, _ROWS_PER_BLOCK * table.shape[1])
        .max(0)
        .reshape(_ROWS_PER_BLOCK, -1)
    )
    return np.asarray(np.concatenate([partial_maxima, table[blocked_rows:]]).max(0))


def _find_column_maxima(indices: Array, column_count: int) -> list[int]:
    """Return the maxima of the non-empty ``indices``, viewed with ``column_count`` columns."""
    table = indices.reshape(-1, column_count)
    if table.nbytes < 2 * _BYTES_PER_TASK:
        return list(_reduce_column_maxima(table).tolist())
    chunk_maxima: list[Array] = []
    chunks = np.array_split(table, min(table.nbytes // _BYTES_PER_TASK, 8, len(table)))
    python_threads.each(lambda chunk: chunk_maxima.append(_reduce_column_maxima(chunk)), chunks)
    return list(np.max(chunk_maxima, 0).tolist())


def check_indices(
    indices: Array,
    size: int | Sequence[int] | None,
    name: str = "indices",
    *,
    negative: bool = False,
) -> int:
    """Raise for an index outside ``range(size)``, naming the first one and its position.

    If ``size`` is a sequence, the last axis of ``indices`` holds one coordinate per size.
    ``size=None`` sets no upper bound, and ``negative=True`` no lower one. ``name`` is the parameter
    that the error names. Returns the largest index plus one.
    """
    if not indices.size:
        return 0
    sizes = list(size) if isinstance(size, Sequence) else [1 << 64 if size is None else size]
    comparable, limits = indices, sizes
    if indices.dtype.kind == "i" and not negative:
        # Viewed as unsigned, a negative index exceeds every valid one.
        comparable = indices.view(indices.dtype.str.replace("i", "u"))
        limits = [min(limit, 1 << 8 * indices.itemsize - 1) for limit in sizes]
    maxima = _find_column_maxima(comparable, len(sizes))
    if all(map(operator.lt, maxima, limits)):
        return max(*maxima, -1) + 1
    table = comparable.reshape(-1, len(sizes))
    flat_position = int(
        np.stack([table[:, k] >= limit for k, limit in enumerate(limits)], 1).argmax()
    )
    position = [int(k) for k in np.unravel_index(flat_position, indices.shape)]
    limit = sizes[flat_position % len(sizes)]
    requirement = (
        "of 0 or more" if size is None else f"below {limit}" if negative else f"in [0, {limit})"
    )
    location = f" at position {position[0] if len(position) == 1 else tuple(position)}"
    message = f"{name!r} needs values {requirement}, got {indices.flat[flat_position]}"
    raise ArgumentError(message + location if position else message)
