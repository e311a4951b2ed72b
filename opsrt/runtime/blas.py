"""Matrix products on opsrt's threads, with BLAS limited to one thread for each tile.

OpenBLAS's own workers busy-wait for tens of milliseconds after a product, and take the cores from
the loops that follow it. They also ignore the ``threads`` setting and CPU quotas.
"""

import importlib
import math
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from opsrt.runtime import tiering
from opsrt.runtime.bounded_cache import BoundedCache
from opsrt.runtime.buffers import Array
from opsrt.runtime.cpu_count import get_cpu_count
from opsrt.runtime.native_abi.process_hooks import register_fork_reset
from opsrt.runtime.python_threads import each
from opsrt.runtime.settings import get_settings

# Work is counted in multiply-adds. Reading an operand's element costs about as much as several.
_WORK_PER_ELEMENT = 8
_MIN_LIMITED_WORK = 1 << 18  # OpenBLAS runs a smaller product on one thread by itself
_MIN_TILE_WORK = 1 << 19  # a smaller tile does not repay a native thread
_MIN_PYTHON_THREAD_WORK = 1 << 23  # a smaller product does not repay waking a Python thread
_SECONDS_PER_WORK = 2e-11
_SETTER_NAMES = [
    f"{prefix}openblas_set_num_threads{suffix}"
    for prefix in ("", "scipy_")
    for suffix in ("", "64_")
]

type _Tile = tuple[Array, Array, Array]  # views of the two operands and of the output


class _ThreadControl(NamedTuple):
    get_thread_count: Callable[[], int]
    set_thread_count: Callable[[int], object]


def _find_thread_controls() -> list[_ThreadControl]:
    """Return a control for each loaded OpenBLAS that has a thread pool of its own."""
    return _scan_libraries("scipy.linalg" in sys.modules)


@cache
def _scan_libraries(is_scipy_loaded: bool) -> list[_ThreadControl]:
    """Find the controls. ``is_scipy_loaded`` is the cache key: SciPy loads a second OpenBLAS."""
    from threadpoolctl import ThreadpoolController

    # threadpoolctl's own setter has an effect in one Python thread only, so call OpenBLAS's.
    return [
        _ThreadControl(library.get_num_threads, getattr(library.dynlib, name))
        for library in ThreadpoolController().select(internal_api="openblas").lib_controllers
        for name in _SETTER_NAMES
        if library.threading_layer == "pthreads" and hasattr(library.dynlib, name)
    ]


class _SingleThreadLimit:
    """Limits BLAS, whose thread count is process-wide, while any thread is inside the block."""

    def __init__(self) -> None:
        self._lock, self._user_count = threading.Lock(), 0
        self._saved_counts: list[tuple[_ThreadControl, int]] = []

    def __enter__(self) -> None:
        controls = _find_thread_controls()
        with self._lock:
            if not self._saved_counts:
                self._saved_counts = [(control, control.get_thread_count()) for control in controls]
                for control in controls:
                    control.set_thread_count(1)
            self._user_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if not self._user_count:
                self._restore_counts()

    def _restore_counts(self) -> None:
        for control, thread_count in self._saved_counts:
            control.set_thread_count(thread_count)
        self._saved_counts = []

    def reset(self) -> None:
        self._lock, self._user_count = threading.Lock(), 0
        self._restore_counts()


_single_thread_limit = _SingleThreadLimit()
register_fork_reset(_single_thread_limit.reset)


def limit_blas_threads() -> AbstractContextManager[None]:
    """Return a context in which the OpenBLAS of NumPy, and of SciPy if loaded, uses one thread."""
    return _single_thread_limit


# Tiles depend on the machine and not on the threads setting, so neither does the rounding.
_get_max_tile_count = cache(get_cpu_count)


def _split_tile(left: Array, right: Array, out: Array, tile_count: int) -> list[_Tile]:
    """Bisect a product into up to ``tile_count`` tiles. All three arrays have the same rank."""
    # A batch axis is the best to split, because no operand is then packed twice.
    axis = max(range(out.ndim), key=lambda k: (k < out.ndim - 2 and out.shape[k] > 1, out.shape[k]))
    length = out.shape[axis]
    if tile_count == 1 or length == 1:
        return [(left, right, out)]
    middle = max(length * (tile_count // 2) // tile_count, 1)
    halves = (slice(middle), tile_count // 2), (slice(middle, None), tile_count - tile_count // 2)
    tiles = []
    for part, part_tile_count in halves:
        index = (*[slice(None)] * axis, part)
        splits_left = axis != out.ndim - 1 and left.shape[axis] > 1
        splits_right = axis != out.ndim - 2 and right.shape[axis] > 1
        operands = left[index] if splits_left else left, right[index] if splits_right else right
        tiles += _split_tile(*operands, out[index], part_tile_count)
    return tiles


def _list_tiles(left: Array, right: Array, out: Array, tile_count: int) -> list[_Tile]:
    """Split a product with any of the shapes of ``np.matmul`` into tiles of matrices."""
    if right.ndim == 1:
        right, out = right[:, None], out[..., None]
    if left.ndim == 1:
        left, out = left[None], out[..., None, :]
    left, right = (x[(None,) * (out.ndim - x.ndim)] for x in (left, right))
    return _split_tile(left, right, out, tile_count)


def _multiply_tile(tile: _Tile) -> None:
    left, right, out = tile
    np.matmul(left, right, out=out, casting="unsafe")


@cache
def _import_dispatch() -> ModuleType:
    """Import it on first use, since it loads LLVM. An import statement on each call is slow."""
    return importlib.import_module("opsrt.runtime.blas_dispatch")


# By tile count and array layouts. None marks a product that cannot run on the native threads.
_call_tables: BoundedCache[object, tuple[Array | None]] = BoundedCache(512)


def _multiply_natively(arrays: _Tile, tile_count: int) -> bool:
    """Run the product on the native threads if possible, and return whether it ran."""
    if not (arrays[2].flags.writeable and all(x.flags.aligned for x in arrays)):
        return False
    key = tile_count, *[(x.shape, x.strides, x.dtype) for x in arrays]
    dispatch = _import_dispatch()
    (table,) = _call_tables.get(key) or _call_tables.put(
        key, (dispatch.build_call_table(arrays, _list_tiles(*arrays, tile_count)),)
    )
    if table is not None:
        dispatch.run_call_table(table, arrays, get_settings().threads)
    return table is not None


def multiply_matrices(left: Array, right: Array, out: Array) -> Array:
    """Store ``left @ right`` in ``out``, on up to the configured number of threads; return ``out``.

    The shapes are those of ``np.matmul``. ``out`` has the result's shape, shares no memory with the
    operands, and may have a narrower dtype. A BLAS other than OpenBLAS uses its own threads.
    """
    work = out.size * left.shape[-1] + _WORK_PER_ELEMENT * (left.size + right.size)
    if work < _MIN_LIMITED_WORK:  # BLAS has small kernels whose rounding depends on the strides
        left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    if work < _MIN_LIMITED_WORK or not _find_thread_controls():
        _multiply_tile((left, right, out))
        return out
    is_shared_right = right.ndim > 1 and math.prod(right.shape[:-2]) == 1
    if is_shared_right and math.prod(left.shape[:-2]) > 1 and out.flags.c_contiguous:
        # As one product of stacked rows, BLAS packs ``right`` once and not for each matrix.
        row_count = math.prod(left.shape[:-1])
        rows, matrix = left.reshape(row_count, left.shape[-1]), right.reshape(right.shape[-2:])
        multiply_matrices(rows, matrix, out.reshape(row_count, out.shape[-1]))
        return out
    tile_count = min(_get_max_tile_count(), math.ceil(work / _MIN_TILE_WORK / 2))
    profile = tiering.get_profile(__name__)
    with _single_thread_limit:
        if min(tile_count, get_settings().threads) > 1:
            if profile.should_compile(0, work * _SECONDS_PER_WORK):
                if _multiply_natively((left, right, out), tile_count):
                    return out
        with profile.measure_time():
            tiles = _list_tiles(left, right, out, tile_count)
            if work >= _MIN_PYTHON_THREAD_WORK:
                each(_multiply_tile, tiles)
            else:
                for tile in tiles:
                    _multiply_tile(tile)
    return out
