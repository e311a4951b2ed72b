"""Output allocation. Large buffers are pooled, since page faults can cost more than a kernel."""

import math
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from opsrt.errors import ShapeError
from opsrt.runtime.native_abi.process_hooks import register_fork_reset
from opsrt.runtime.settings import Settings, get_settings

Array = NDArray[Any]

MIN_POOLED_BYTES = 64 << 10
MAX_POOL_BYTES = 256 << 20
MAX_POOL_BUFFERS = 32
ALIGNMENT = 64
MIN_STREAMING_BYTES = 16 << 20  # an output this large would not stay in the CPU cache


class _Lease:
    """The ``base`` of a pooled array and, through it, of its views. It dies with the last one."""

    __slots__ = ("__weakref__", "memory")

    def __init__(self, memory: memoryview) -> None:
        self.memory = memory

    def __buffer__(self, flags: int) -> memoryview:
        return self.memory


class _PooledBuffer:
    """``size`` aligned bytes, which are free once the lease that ``get_lease`` returns has died."""

    __slots__ = ("get_lease", "memory", "size")

    def __init__(self, size: int) -> None:
        storage = np.empty(size + ALIGNMENT, np.uint8)
        offset = -storage.ctypes.data % ALIGNMENT
        self.size, self.memory = size, storage.data[offset : offset + size]
        self.get_lease: Callable[[], _Lease | None]


class _BufferPool:
    """The most recently used buffers.

    A buffer is reused only for its exact size, so no bytes of an old result lie outside a new one.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._buffers: list[_PooledBuffer] = []

    def acquire_lease(self, size: int) -> _Lease:
        """Return a lease on a free buffer of ``size`` bytes, allocating one if there is none."""
        with self._lock:
            buffers = self._buffers
            for buffer in buffers:
                if buffer.size == size and buffer.get_lease() is None:
                    buffers.remove(buffer)
                    break
            else:
                buffer = _PooledBuffer(size)
                if size > MAX_POOL_BYTES:
                    return _Lease(buffer.memory)
                del buffers[MAX_POOL_BUFFERS - 1 :]
                while sum(pooled.size for pooled in buffers) + size > MAX_POOL_BYTES:
                    buffers.pop()
            lease = _Lease(buffer.memory)
            buffer.get_lease = weakref.ref(lease)
            buffers.insert(0, buffer)
            return lease


_pool = _BufferPool()
register_fork_reset(_pool.reset)


def check_size(shape: Sequence[int], dtype: DTypeLike) -> None:
    """Raise ``ShapeError`` if an array of ``shape`` and ``dtype`` would exceed ``max_bytes``."""
    size = math.prod(map(int, filter(None, shape))) * np.dtype(dtype).itemsize
    if size > (sys.maxsize if 0 in shape else get_settings().max_bytes):
        raise ShapeError(
            f"a {np.dtype(dtype)} array of shape {tuple(map(int, shape))} needs {size:,} bytes, "
            f"over the limit of {get_settings().max_bytes:,}; opsrt.config(max_bytes=...) raises it"
        )


def allocate_array(shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> Array:
    """Return an uninitialised array. The caller has computed and checked its ``size`` in bytes."""
    if size < MIN_POOLED_BYTES or dtype.hasobject:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, _pool.acquire_lease(size))


class OutputAllocator:
    """Repeatedly allocates one array for each of ``specs``, which have a shape and a dtype."""

    def __init__(self, specs: Sequence[Any]) -> None:
        self._layouts = [(spec.shape, spec.dtype) for spec in specs]
        self._factories: list[Callable[[], Array]] = []
        self.largest = 0  # the size of the largest output, in bytes
        for shape, dtype in self._layouts:
            size = math.prod(shape) * dtype.itemsize
            if not size:  # the other axes of an empty array can still overflow
                check_size(shape, dtype)
            self.largest = max(self.largest, size)
            self._factories.append(
                partial(np.empty, shape, dtype)
                if size < MIN_POOLED_BYTES
                else partial(allocate_array, shape, dtype, size)
            )

    def check(self) -> None:
        """Raise ``ShapeError`` if an output exceeds the ``max_bytes`` setting."""
        for shape, dtype in self._layouts:
            check_size(shape, dtype)

    def allocate(self, settings: Settings) -> list[Array]:
        """Return new uninitialised outputs."""
        if self.largest > settings.max_bytes:
            self.check()
        arrays = []
        for create_array in self._factories:  # measurably faster than a comprehension
            arrays.append(create_array())
        return arrays


def empty(shape: Sequence[int], dtype: DTypeLike) -> Array:
    """Return an uninitialised C-order array, pooled if large. The kernel must write all of it."""
    dtype = np.dtype(dtype)
    check_size(shape, dtype)
    return allocate_array(tuple(shape), dtype, math.prod(shape) * dtype.itemsize)


def full(shape: Sequence[int], value: Any, dtype: DTypeLike) -> Array:
    """Return a C-order array filled with ``value``, pooled if large."""
    array = empty(shape, dtype)
    array[...] = value
    return array


def get_zero_value(dtype: np.dtype[Any]) -> Any:
    """Return the fill value for unused elements of ``dtype``: 0, or an empty string."""
    return b"" if dtype.kind == "O" else "" if dtype.kind == "T" else 0
