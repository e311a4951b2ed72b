"""Runs a compiled loop in chunks of its iteration range, on a lazy pool of native threads."""

import ctypes
import os
import threading
from typing import Any

import numpy as np

from opsrt.runtime import llvm_jit, python_threads
from opsrt.runtime import thread_pool_codegen as codegen
from opsrt.runtime.native_abi import symbols
from opsrt.runtime.native_abi.process_hooks import register_fork_reset
from opsrt.runtime.settings import MAX_THREADS, Settings

# Approximate nanoseconds on one core. For less work, another thread costs more than it saves.
WORK_PER_THREAD = 12_000
_CHUNKS_PER_THREAD = 4
_INT64 = ctypes.c_int64
_Dispatch = ctypes.CFUNCTYPE(_INT64, _INT64, _INT64, ctypes.py_object, _INT64, _INT64, _INT64)


def _create_slot_table() -> Any:
    """Return a table of ``MAX_THREADS`` slots without workers, for ``thread_pool_codegen``."""
    if os.name == "nt":
        yield_thread = ctypes.CDLL("kernel32").SwitchToThread
    else:
        yield_thread = symbols.load_c_library().sched_yield
    table = np.zeros((MAX_THREADS, codegen.SLOT_WORDS), np.int64)
    table[:, codegen.SlotField.ACQUIRE_LOCK] = symbols.get_api_address("PyThread_acquire_lock")
    table[:, codegen.SlotField.RELEASE_LOCK] = symbols.get_api_address("PyThread_release_lock")
    table[:, codegen.SlotField.YIELD_THREAD] = symbols.get_function_address(yield_thread)
    table[:, codegen.SlotField.SLEEP_HINT] = ctypes.addressof(python_threads.sleep_hint)
    return symbols.make_immortal(table)


def _start_worker(slot: Any, worker_address: int) -> None:
    """Run the function at ``worker_address`` on ``slot``, in a new operating system thread.

    The thread has no Python state, and gevent cannot replace it with a greenlet as it does
    ``threading.Thread``. If it cannot start, the slot stays ``ABSENT`` and callers skip it.
    """
    lock = symbols.bind_python_function("PyThread_allocate_lock", _INT64)()
    symbols.bind_python_function("PyThread_acquire_lock", ctypes.c_int, _INT64, _INT64)(lock, 1)
    slot[codegen.SlotField.LOCK] = lock
    start_thread = symbols.bind_python_function("PyThread_start_new_thread", None, _INT64, _INT64)
    start_thread(worker_address, slot.ctypes.data)


class _ThreadPool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self.worker_count = threading.Lock(), 0

    def grow(self, worker_count: int) -> None:
        """Start workers until there are ``worker_count``."""
        worker_address = llvm_jit.load_function(codegen.build_worker_ir())
        dispatch_address = llvm_jit.load_function(codegen.build_dispatch_ir())
        with self._lock:
            if not self.worker_count:
                self._slot_table = _create_slot_table()
                self.slot_table_address = self._slot_table.ctypes.data
                self.dispatch = _Dispatch(dispatch_address)
            while self.worker_count < worker_count:
                self.worker_count += 1  # first, so that an interrupt cannot give a slot two workers
                _start_worker(self._slot_table[self.worker_count - 1], worker_address)


_pool = _ThreadPool()
register_fork_reset(_pool.reset)


def choose_thread_count(iteration_count: int, work: float, settings: Settings) -> int:
    """Return the thread count for ``iteration_count`` iterations, ``work`` nanoseconds in total."""
    if work < 2 * WORK_PER_THREAD and not settings.always_split:
        return 1
    useful_count = iteration_count if settings.always_split else int(work / WORK_PER_THREAD)
    return max(1, min(settings.threads, iteration_count, useful_count))


def run_parallel(
    address: int, arrays: tuple[Any, ...], iteration_count: int, thread_count: int, grain: int = 1
) -> None:
    """Run the entry point at ``address`` on ``range(iteration_count)``, and wait for it.

    ``thread_count`` includes the caller. A chunk has at least ``grain`` iterations, unless that
    would leave a thread idle.
    """
    worker_count = thread_count - 1
    if _pool.worker_count < max(worker_count, 1):
        _pool.grow(max(worker_count, 1))
    per_thread = -(-iteration_count // thread_count)
    chunk_size = max(-(-per_thread // _CHUNKS_PER_THREAD), min(grain, per_thread))
    _pool.dispatch(
        _pool.slot_table_address, address, arrays, iteration_count, chunk_size, worker_count
    )
