"""Strided copies and row gathers. They move bytes, so one loop serves every dtype."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.types import Shape
from opsrt.engine.routines.copy.specializations import (
    MAX_MOVE_BYTES,
    CopySpecialization,
    MoveStrategy,
    TakeSpecialization,
)
from opsrt.errors import DTypeError, ShapeError
from opsrt.runtime import tiering
from opsrt.runtime.buffers import MIN_STREAMING_BYTES, Array, empty
from opsrt.runtime.byte_order import to_native_order
from opsrt.runtime.settings import get_settings

_MIN_COMPILED_SIZE = 8192  # NumPy copies fewer elements in less time than a loop takes to launch
_MIN_ROW_BYTES = 1024  # a contiguous run of this size is copied by `memcpy`
_BLOCK_BYTES = 16 << 10
_MIN_INNER_LENGTH = 16  # an axis of this length amortises the overhead of the innermost loop
_CACHE_BYTES = 1 << 20


class _CopyPlan(NamedTuple):
    spec: CopySpecialization | TakeSpecialization
    parameters: Array  # the int64 sizes and strides that the loop reads at run time
    task_count: int
    work: float  # estimated nanoseconds


class _CopyAxis(NamedTuple):
    length: int
    target_stride: int
    source_stride: int
    column_step: int = 0  # how far one step advances the index of the innermost loop

    @property
    def min_stride(self) -> int:
        """The smaller stride in magnitude, ignoring that of a broadcast source."""
        return min(abs(self.target_stride), abs(self.source_stride or self.target_stride))


_launchers: dict[CopySpecialization | TakeSpecialization, Callable[..., None]] = {}


def _choose_strategy(run_bytes: int, total_bytes: int) -> MoveStrategy:
    """Choose how to copy ``total_bytes`` in contiguous runs of ``run_bytes``."""
    move_bytes = min(1 << run_bytes.bit_length() - 1, MAX_MOVE_BYTES)
    fills_cache_lines = run_bytes >= _MIN_ROW_BYTES or not run_bytes % MAX_MOVE_BYTES
    is_streaming = fills_cache_lines and total_bytes >= MIN_STREAMING_BYTES
    return MoveStrategy(move_bytes, move_bytes == run_bytes, is_streaming)


def _run_plan(plan: _CopyPlan, arrays: tuple[Array, ...], run_numpy: Callable[[], None]) -> None:
    """Run the loop of ``plan`` on ``arrays``, or ``run_numpy`` below the compilation threshold."""
    spec, parameters, task_count, work = plan
    if spec not in _launchers:
        profile = tiering.get_profile(spec)
        if not profile.should_compile(instruction_count=2, expected_seconds=3e-9 * work):
            with profile.measure_time():
                run_numpy()
            return
        from opsrt.engine.routines.copy.codegen import compile_loop

        _launchers[spec] = compile_loop(spec)
    _launchers[spec]((parameters, *arrays), task_count, work, get_settings())


def _may_compile(target: Array) -> bool:
    """Return whether the engine, and the size and dtype of ``target``, allow a compiled loop."""
    engine = get_settings().engine
    is_large = target.size >= (1 if engine == "compiled" else _MIN_COMPILED_SIZE)
    return is_large and engine != "numpy" and not target.dtype.hasobject


def _coalesce_axes(shape: Shape, target_strides: Shape, source_strides: Shape) -> list[_CopyAxis]:
    """Sort the axes by decreasing stride, and merge those that are contiguous in both arrays."""
    axes = map(_CopyAxis, shape, target_strides, source_strides)
    merged: list[_CopyAxis] = []
    for axis in sorted((a for a in axes if a.length > 1), key=lambda a: -a.min_stride):
        extents = axis.target_stride * axis.length, axis.source_stride * axis.length
        if merged and (merged[-1].target_stride, merged[-1].source_stride) == extents:
            axis = axis._replace(length=merged.pop().length * axis.length)
        merged.append(axis)
    return merged


@lru_cache(maxsize=1024)
def _plan_copy(
    shape: Shape, target_strides: Shape, source_shape: Shape, source_strides: Shape, itemsize: int
) -> _CopyPlan:
    """Plan a copy to a target of ``shape`` from a source that broadcasts to it."""
    if np.broadcast_shapes(shape, source_shape) != shape:
        raise ShapeError(f"'source' needs a shape that broadcasts to {shape}, got {source_shape}")
    strides = [stride * (n > 1) for n, stride in zip(source_shape, source_strides, strict=True)]
    axes = _coalesce_axes(shape, target_strides, (*[0] * (len(shape) - len(strides)), *strides))
    is_contiguous = bool(axes) and axes[-1].target_stride == axes[-1].source_stride == itemsize
    has_contiguous_rows = is_contiguous and axes[-1].length * itemsize >= _MIN_ROW_BYTES
    # A short contiguous axis is copied as one larger element.
    run_bytes = itemsize * (axes.pop().length if is_contiguous and not has_contiguous_rows else 1)
    axes = axes or [_CopyAxis(1, 0, 0)]
    # The innermost loop runs over one block of the last long axis.
    inner_index = max(range(len(axes)), key=lambda k: (min(axes[k].length, _MIN_INNER_LENGTH), k))
    length, target_stride, source_stride, _ = axes[inner_index]
    max_stride = max(run_bytes, abs(target_stride), abs(source_stride))
    block_length = max(_BLOCK_BYTES // max_stride, _MIN_INNER_LENGTH)
    block_strides = target_stride * block_length, source_stride * block_length
    axes[inner_index] = _CopyAxis(-(-length // block_length), *block_strides, block_length)
    outer_axes = [axis for axis in reversed(axes) if axis.length > 1]
    # A short axis spans little memory, so nesting it in a long one keeps accesses sequential.
    outer_axes.sort(key=lambda axis: axis.min_stride * min(axis.length, _MIN_INNER_LENGTH))
    total_bytes = math.prod(shape) * itemsize
    strategy = _choose_strategy(_MIN_ROW_BYTES if has_contiguous_rows else run_bytes, total_bytes)
    spec = CopySpecialization(strategy, len(outer_axes), has_contiguous_rows)
    parameters = [run_bytes, length, block_length, target_stride, source_stride]
    parameters += [field for axis in outer_axes for field in axis]
    task_count = math.prod(axis.length for axis in outer_axes)
    work_per_run = run_bytes / 20 + (0 if has_contiguous_rows else 0.4)
    work = task_count * min(block_length, length) * work_per_run
    return _CopyPlan(spec, np.array(parameters, np.int64), task_count, work)


@lru_cache(maxsize=1024)
def _get_fill_shape(shape: Shape) -> Shape:
    """Return the longest suffix of ``shape`` that has at most ``_BLOCK_BYTES`` elements."""
    suffixes = (shape[k:] for k in range(len(shape) + 1))
    return next(suffix for suffix in suffixes if math.prod(suffix) <= _BLOCK_BYTES)


def copy_into(target: Array, source: Array) -> Array:
    """Set ``target[...] = source`` in parallel, and return ``target``.

    The arrays have one dtype and any strides, and must not overlap. ``source`` broadcasts.
    """
    if source.dtype != target.dtype:
        raise DTypeError(
            f"'source' needs the dtype of 'target', {target.dtype}, got {source.dtype}"
        )

    def run_numpy() -> None:
        target[...] = source

    if not _may_compile(target) or not target.flags.writeable:
        run_numpy()
        return target
    if not source.ndim:  # A row of the value can be copied with wider moves than one element.
        source = np.full(_get_fill_shape(target.shape), source)
    plan = _plan_copy(target.shape, target.strides, source.shape, source.strides, target.itemsize)
    _run_plan(plan, (target, source), run_numpy)
    return target


def make_contiguous(array: Array) -> Array:
    """Return ``array`` itself if it is C-contiguous, or else a C-contiguous copy."""
    if array.flags.c_contiguous:
        return array
    return copy_into(empty(array.shape, array.dtype), array)


def _take_numpy(target: Array, source: Array, indices: Array, axis: int, batch_dims: int) -> None:
    indices = indices.astype(np.intp, copy=False)
    if indices.shape[-1] == 1 and not batch_dims and source.flags.c_contiguous:
        source.take(indices[..., 0], axis, target, "clip")
        return
    coordinates = [indices[..., k] for k in range(indices.shape[-1])]
    index_shape = indices.shape[batch_dims:-1]
    leading_grids = np.indices(source.shape[:axis] + (1,) * len(index_shape), sparse=True)[:axis]
    aligned_shape = indices.shape[:batch_dims] + (1,) * (axis - batch_dims) + index_shape
    key: Any = *leading_grids, *(column.reshape(aligned_shape) for column in coordinates), ...
    target[...] = source[key]


def take_into(
    target: Array, source: Array, indices: Array, axis: int = 0, batch_dims: int = 0
) -> Array:
    """Fill the C-contiguous ``target`` with the slices of ``source`` at ``indices``, and return it.

    The last axis of ``indices`` holds coordinates along ``axis`` and the axes after it; validate
    them with ``check_indices`` first. Its first ``batch_dims`` axes are those of ``source``.
    """
    if source.dtype != target.dtype or indices.dtype.kind not in "iu":
        raise DTypeError(
            f"'source' needs the dtype of 'target', {target.dtype}, and 'indices' integers, "
            f"got {source.dtype} and {indices.dtype}"
        )
    depth = indices.shape[-1] if indices.ndim else source.ndim + 1
    index_shape, indexed_sizes = indices.shape[batch_dims:-1], source.shape[axis : axis + depth]
    if not (
        0 <= batch_dims <= axis <= source.ndim - depth
        and indices.shape[:-1][:batch_dims] == source.shape[:batch_dims]
        and target.shape == source.shape[:axis] + index_shape + source.shape[axis + depth :]
        and target.flags.c_contiguous
        and target.flags.writeable
        and (source.size or not target.size)
    ):
        raise ShapeError(
            f"cannot take 'indices' of shape {indices.shape} from 'source' of shape {source.shape} "
            f"into a writable, contiguous 'target' of shape {target.shape} "
            f"with axis={axis} and batch_dims={batch_dims}"
        )
    if not target.size:
        return target
    # Making the source contiguous is worthwhile only if a large part of it is taken.
    if not _may_compile(target) or not (source.flags.c_contiguous or source.size < 4 * target.size):
        _take_numpy(target, source, indices, axis, batch_dims)
        return target
    source, indices = make_contiguous(source), make_contiguous(to_native_order(indices))
    row_bytes = math.prod(source.shape[axis + depth :]) * source.itemsize
    row_count, table_bytes = target.nbytes // row_bytes, math.prod(indexed_sizes) * row_bytes
    strategy = _choose_strategy(row_bytes, target.nbytes)
    spec = TakeSpecialization(strategy, indices.dtype, depth, table_bytes > _CACHE_BYTES)
    tables_per_batch = math.prod(source.shape[batch_dims:axis])
    parameters = row_bytes, math.prod(index_shape), tables_per_batch, table_bytes, *indexed_sizes
    work = row_count * (1 + row_bytes / 20)
    plan = _CopyPlan(spec, np.array(parameters, np.int64), row_count, work)
    arrays = target, source, indices
    _run_plan(plan, arrays, partial(_take_numpy, *arrays, axis, batch_dims))
    return target
