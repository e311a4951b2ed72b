"""``accumulate_at``: validation, the choice of precision and the choice of engine."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from opsrt.engine.ir.types import is_float
from opsrt.engine.routines.accumulation.interpreted import accumulate_numpy, flatten_indices
from opsrt.errors import DTypeError, ShapeError
from opsrt.runtime import tiering
from opsrt.runtime.buffers import Array, full
from opsrt.runtime.byte_order import to_native_order
from opsrt.runtime.settings import get_settings

# Pairwise summation also adds so few terms sequentially.
_MAX_SEQUENTIAL_UPDATES = 7
# Above these ratios, sorting the indices is cheaper than a pass over the whole target.
_MAX_COUNTERS_PER_UPDATE, _MAX_WIDENED_ELEMENTS_PER_UPDATE = 512, 32
_NUMPY_SECONDS_PER_ELEMENT = 3e-9
_INSTRUCTION_COUNT = 8
# The dtype kinds of the target for which each ufunc has a compiled loop.
_COMPILED_KINDS: dict[np.ufunc | None, str] = {
    None: "iuf",
    **dict.fromkeys([np.add, np.subtract, np.multiply, np.maximum, np.minimum], "iuf"),
    np.divide: "f",
    np.floor_divide: "iu",
}


def accumulate_at(
    target: Array,
    indices: Array | tuple[Array, ...],
    values: Any,
    combine: np.ufunc | None = np.add,
    *,
    ascending: bool = False,
) -> int:
    """Combine ``values[k]`` into ``target[indices[k]]``, in place, for each ``k`` in order.

    This is ``combine.at(target, indices, values)``, bitwise identical on both engines and any
    number of threads, but more accurate. Half precision is computed in float32. If any row gets 8
    or more updates, float32 sums are computed in float64 and float64 sums are compensated, so that
    the error is no worse than that of pairwise summation.

    Args:
        target: The array to update. It must not overlap the other arguments.
        indices: Integers for the first axis, or a tuple of arrays of one shape for the first axes.
        values: One scalar, or a row of ``target`` for each index.
        combine: A binary ufunc, or ``None`` to overwrite, so that the last update wins.
        ascending: Whether the indices are expected to be in range and sorted, which is faster. If
            they are not, the result is not zero and the contents of ``target`` are unspecified.

    Returns:
        The number of updates that were skipped because their index is negative or too large.
    """
    index_arrays = list(indices) if isinstance(indices, tuple) else [indices]
    values = np.asarray(values, None if isinstance(values, np.ndarray) else target.dtype)
    _validate_arguments(target, index_arrays, values)
    if not (target.flags.carray and target.dtype.isnative):
        contiguous = full(target.shape, target, to_native_order(target[:0]).dtype)
        skipped_count = accumulate_at(contiguous, indices, values, combine, ascending=ascending)
        target[...] = contiguous
        return skipped_count
    depth, update_count = len(index_arrays), index_arrays[0].size
    row_width = math.prod(target.shape[depth:])
    target, values = target.reshape(*target.shape[:depth], row_width), to_native_order(values)
    index_arrays = [to_native_order(index.reshape(-1)) for index in index_arrays]
    if target.dtype.kind == "c":  # It is viewed as pairs of floats, which the values must match.
        values = values.astype(target.dtype, copy=False)
        values = values if values.ndim else np.full((update_count, row_width), values)
    if values.ndim:
        values = values.ravel().reshape(update_count, row_width)
    target, values = _view_as_compilable(target, values, combine)
    ascending = ascending and depth == 1
    return update_count - _accumulate_accurately(target, index_arrays, values, combine, ascending)


def _validate_arguments(target: Array, indices: list[Array], values: Array) -> None:
    if not 0 < len(indices) <= target.ndim:
        raise ShapeError(
            f"'indices' needs 1 to {target.ndim} arrays for 'target' of shape {target.shape}, "
            f"got {len(indices)}"
        )
    index_shape = indices[0].shape
    for index in indices:
        if index.dtype.kind not in "iu":
            raise DTypeError(f"'indices' needs integers, got {index.dtype}")
        if index.shape != index_shape:
            raise ShapeError(f"'indices' needs one shape, got {index_shape} and {index.shape}")
    expected_shape = index_shape + target.shape[len(indices) :]
    if values.ndim and values.shape != expected_shape:
        raise ShapeError(f"'values' needs shape {expected_shape} or (), got {values.shape}")
    if values.dtype != target.dtype and not np.can_cast(values.dtype, target.dtype):
        raise DTypeError(f"'values' needs a dtype that casts to {target.dtype}, got {values.dtype}")


def _view_as_compilable(
    target: Array, values: Array, combine: np.ufunc | None
) -> tuple[Array, Array]:
    """View overwritten elements as unsigned integers, and complex sums as pairs of real sums."""
    dtype = target.dtype
    if values.dtype != dtype or not target.size:
        return target, values
    if combine is None and (dtype.kind in "biu" or (dtype.itemsize <= 8 and is_float(dtype))):
        dtype = np.dtype(f"u{dtype.itemsize}")
    elif dtype.kind == "c" and combine in (None, np.add, np.subtract):
        dtype = target.real.dtype
    else:
        return target, values
    return target.view(dtype), values.view(dtype)


def _accumulate_accurately(
    target: Array, indices: list[Array], values: Array, combine: np.ufunc | None, ascending: bool
) -> int:
    """Apply the updates in the precision that they need, and return how many were in range.

    Here and below, ``target`` is contiguous with one axis per vector in ``indices`` and one more,
    and ``values`` is a scalar or a matrix with one row per update.
    """
    arguments = indices, values, combine, ascending
    if combine is None or not target.size or not is_float(target.dtype):
        return _run_engine(target, *arguments)
    update_count, row_count = len(indices[0]), math.prod(target.shape[:-1])
    is_half = target.itemsize == 2
    if not is_half:
        if combine not in (np.add, np.subtract) or update_count <= _MAX_SEQUENTIAL_UPDATES:
            return _run_engine(target, *arguments)
        if row_count > _MAX_COUNTERS_PER_UPDATE * update_count:
            return _accumulate_compacted(target, *arguments)
        if not _has_frequent_row(target.shape[:-1], indices):
            return _run_engine(target, *arguments)
    if (
        row_count > 2 * update_count
        and target.size > _MAX_WIDENED_ELEMENTS_PER_UPDATE * update_count
    ):
        return _accumulate_compacted(target, *arguments)
    with np.errstate(all="ignore"):
        if target.itemsize >= 8:
            corrections = full(target.shape, 0, target.dtype)
            applied_count = _run_engine(target, *arguments, corrections)
            # A zero correction would change the sign of -0.0, and an overflowed one is meaningless.
            is_corrected = np.isfinite(corrections) & (corrections != 0)
            np.add(target, corrections, out=target, where=is_corrected)
            return applied_count
        widened = full(target.shape, target, np.float32 if is_half else np.float64)
        applied_count = (_accumulate_accurately if is_half else _run_engine)(widened, *arguments)
        target[...] = widened
    return applied_count


def _has_frequent_row(sizes: tuple[int, ...], indices: list[Array]) -> bool:
    """Return whether a row of a table of ``sizes`` may get over ``_MAX_SEQUENTIAL_UPDATES``."""
    if len(indices[0]) > _MAX_SEQUENTIAL_UPDATES * math.prod(sizes):
        return True
    # Doubling makes a saturating counter of one byte: it is 0 from the eighth update on.
    counters = full((*sizes, 1), 1, np.uint8)
    _run_engine(counters, indices, np.array(2, np.uint8), np.multiply, False)
    return not counters.min()


def _accumulate_compacted(
    target: Array, indices: list[Array], values: Array, combine: np.ufunc | None, ascending: bool
) -> int:
    """Accumulate into a copy of only the rows that ``indices`` name, and write those back."""
    rows, in_range = flatten_indices(indices, target.shape[:-1])
    updated_rows, positions = np.unique(rows, return_inverse=True)
    compact_indices = np.full(len(indices[0]), -1)
    compact_indices[in_range] = positions
    table = target.reshape(-1, target.shape[-1])
    compact = table[updated_rows]
    applied_count = _accumulate_accurately(compact, [compact_indices], values, combine, ascending)
    table[updated_rows] = compact
    return applied_count


@cache
def _import_compiled() -> Callable[..., int | None]:
    """Import the compiled engine, which loads LLVM, on first use."""
    from opsrt.engine.routines.accumulation.compiled import accumulate_compiled

    return accumulate_compiled


def _run_engine(
    target: Array,
    indices: list[Array],
    values: Array,
    combine: np.ufunc | None,
    ascending: bool,
    corrections: Array | None = None,
) -> int:
    """Apply the updates sequentially in ``target``'s dtype, and return how many were in range.

    If given, ``corrections`` has the shape of ``target`` and accumulates the rounding errors.
    """
    element_count = len(indices[0]) * target.shape[-1]
    dtypes = target.dtype, values.dtype, indices[0].dtype
    key = combine, dtypes, target.shape[-1] == 1, ascending, corrections is None
    profile = tiering.get_profile(key)
    if (
        element_count
        and target.size
        and target.dtype.kind in _COMPILED_KINDS.get(combine, "")
        and target.dtype.char not in "eg"
        and profile.should_compile(_INSTRUCTION_COUNT, _NUMPY_SECONDS_PER_ELEMENT * element_count)
    ):
        applied_count = _import_compiled()(
            target, indices, values, combine, ascending, corrections, get_settings()
        )
        if applied_count is not None:
            return applied_count
    with profile.measure_time():
        if ascending and (indices[0][1:] < indices[0][:-1]).any():
            return 0
        return accumulate_numpy(target, indices, values, combine, corrections)
