"""The compiled engine of ``accumulate_at``, which splits the work without changing the result.

Threads either own disjoint target rows and all read every index or, if the ufunc is exactly
associative, reduce disjoint updates into private tables that are then merged.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from opsrt.engine.ir.types import DType, Shape
from opsrt.engine.routines.accumulation.codegen import (
    REPLICA_COUNT,
    AccumulationSpecialization,
    Task,
    compile_loop,
)
from opsrt.runtime import llvm_jit, thread_pool
from opsrt.runtime.buffers import Array, full
from opsrt.runtime.settings import Settings

_L1_CACHE_BYTES, _L2_CACHE_BYTES, _MAX_PRIVATE_TABLE_BYTES = 32 << 10, 512 << 10, 8 << 20
_MIN_UPDATES_PER_PRIVATE_ROW = 4
_MAX_FIXED_WIDTH = 4
_TABLE_PADDING_BYTES = 192  # prevents false sharing and cache-set conflicts between private tables


class _AccumulationPlan(NamedTuple):
    address: int
    entry: Callable[..., int]
    tasks: Array  # one `Task` per row
    thread_count: int
    private_table_count: int
    identity: float | None  # the initial value of the private tables


def _split_evenly(length: int, part_count: int) -> list[tuple[int, int]]:
    """Return the (start, stop) of ``part_count`` nearly equal parts of ``range(length)``."""
    return list(pairwise(length * k // part_count for k in range(part_count + 1)))


def _get_identity(combine: np.ufunc | None, dtype: DType) -> float | None:
    """Return the identity of ``combine`` if it is exactly associative in ``dtype``, or None."""
    is_integer = dtype.kind in "iu"
    if combine is np.maximum:
        return np.iinfo(dtype).min if is_integer else -np.inf
    if combine is np.minimum:
        return np.iinfo(dtype).max if is_integer else np.inf
    return combine.identity if is_integer and combine in (np.add, np.multiply) else None


@lru_cache(maxsize=256)
def _make_plan(
    combine: np.ufunc | None,
    dtypes: tuple[DType, ...],
    shape: Shape,
    update_count: int,
    has_strided_indices: bool,
    has_scalar_value: bool,
    is_ascending: bool,
    is_compensated: bool,
    settings: Settings,
) -> _AccumulationPlan | None:
    """Choose the tasks and compile the loop for a target of ``shape``, or return None.

    ``dtypes`` are those of the target, the values and each index array.
    """
    dtype, value_dtype, *index_dtypes = dtypes
    row_count, row_width = math.prod(shape[:-1]), shape[-1]
    fixed_width = row_width if row_width <= _MAX_FIXED_WIDTH else 0
    row_bytes = row_width * dtype.itemsize
    table_bytes, identity, table_count = row_count * row_bytes, _get_identity(combine, dtype), 0
    fits_cache = table_bytes <= _L2_CACHE_BYTES
    work = update_count * (0.4 + row_bytes / 20)
    thread_count = thread_pool.choose_thread_count(update_count, work, settings)
    is_filtered = not (fixed_width and (fits_cache or is_ascending))
    use_private_tables = (fits_cache and settings.always_split) or (
        update_count >= row_count * thread_count * _MIN_UPDATES_PER_PRIVATE_ROW
        and table_bytes <= _MAX_PRIVATE_TABLE_BYTES
    )
    if is_ascending:
        tasks = [Task(0, update_count, 0, row_count)]
    elif thread_count > 1 and identity is not None and use_private_tables:
        # Replicas reorder the updates, which for floats could change the sign of a zero.
        is_replicated = (
            fixed_width and dtype.kind != "f" and REPLICA_COUNT * table_bytes <= _L1_CACHE_BYTES
        )
        replica_count = REPLICA_COUNT if is_replicated else 1
        table_count, stride = thread_count * replica_count, table_bytes + _TABLE_PADDING_BYTES
        tasks = [
            Task(*updates, 0, row_count, k * replica_count * stride, stride if is_replicated else 0)
            for k, updates in enumerate(_split_evenly(update_count, thread_count))
        ]
    else:
        # Every thread reads all the indices, so narrow rows gain little from more threads.
        if not settings.always_split:
            thread_count = min(thread_count, max(row_bytes // 16, 1 if fits_cache else 4))
        thread_count = min(thread_count, row_count)
        is_filtered = is_filtered or thread_count > 1
        tasks = [Task(0, update_count, *rows) for rows in _split_evenly(row_count, thread_count)]
    index_dtype = index_dtypes[0]
    spec = AccumulationSpecialization(
        combine.__name__ if combine else None,
        dtype,
        value_dtype,
        tuple(index_dtypes),
        fixed_width,
        has_strided_indices,
        has_scalar_value,
        is_ascending,
        is_compensated,
        is_filtered,
        is_always_in_range=len(index_dtypes) == 1
        and index_dtype.kind == "u"
        and row_count >= 256**index_dtype.itemsize,
    )
    if (address := compile_loop(spec)) is None:
        return None
    entry, task_table = llvm_jit.wrap_entry_point(address), np.array(tasks, np.int64)
    return _AccumulationPlan(address, entry, task_table, thread_count, table_count, identity)


def _split_sorted_updates(index: Array, row_count: int, task_count: int) -> Array:
    """Return tasks that split the ascending ``index`` between runs of equal values.

    The tasks' rows are disjoint even if ``index`` turns out not to be sorted.
    """
    rows = np.sort(index[[start for start, _ in _split_evenly(len(index), task_count)[1:]]])
    update_bounds = [0, *np.sort(index.searchsorted(rows)).tolist(), len(index)]
    row_bounds = [0, *(min(max(row, 0), row_count) for row in rows.tolist()), row_count]
    ranges = zip(pairwise(update_bounds), pairwise(row_bounds), strict=True)
    return np.array([Task(*updates, *owned_rows) for updates, owned_rows in ranges], np.int64)


def accumulate_compiled(
    target: Array,
    indices: list[Array],
    values: Array,
    combine: np.ufunc | None,
    ascending: bool,
    corrections: Array | None,
    settings: Settings,
) -> int | None:
    """Apply the updates and return how many were in range, or None if no loop supports them.

    If given, ``corrections`` accumulates the rounding errors of an addition or a subtraction.
    """
    dtypes = (target.dtype, values.dtype, *[index.dtype for index in indices])
    update_count, is_float = len(indices[0]), target.dtype.kind == "f"
    is_strided = len(indices) > 1 or not indices[0].flags.c_contiguous
    flags = is_strided, not values.ndim, ascending, corrections is not None
    plan = _make_plan(combine, dtypes, target.shape, update_count, *flags, settings)
    if plan and plan.private_table_count and is_float and np.isnan(target).any():
        # Merging private tables would canonicalise a NaN that no update touches.
        single_threaded = settings._replace(threads=1)
        plan = _make_plan(combine, dtypes, target.shape, update_count, *flags, single_threaded)
    if plan is None:
        return None
    tasks, destination = plan.tasks.copy(), target
    if ascending and plan.thread_count > 1:
        task_count = min(4 * plan.thread_count, update_count)
        tasks = _split_sorted_updates(indices[0], len(target), task_count)
    if plan.private_table_count:
        shape = plan.private_table_count, target.size + _TABLE_PADDING_BYTES // target.itemsize
        tables = full(shape, plan.identity, target.dtype)[:, : target.size]
        destination = tables[0].reshape(target.shape)
    arrays = tasks, destination, target if corrections is None else corrections, values, *indices
    if plan.thread_count == 1:
        plan.entry(arrays, 0, 1, 0)
    else:
        thread_pool.run_parallel(plan.address, arrays, len(tasks), plan.thread_count)
    if combine and plan.private_table_count:
        flat = target.reshape(-1)
        for table in tables if is_float else [combine.reduce(tables, dtype=target.dtype)]:
            combine(flat, table, out=flat)
        if is_float:
            flat[np.isnan(flat)] = np.nan
    return sum(tasks[:, -1].tolist())
