"""Runs NumPy calls, which release the GIL, on several Python threads."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING

from opsrt.runtime.native_abi.float_environment import get_float_environment, set_float_environment
from opsrt.runtime.native_abi.process_hooks import register_fork_reset
from opsrt.runtime.native_abi.symbols import make_immortal
from opsrt.runtime.settings import MAX_THREADS, get_settings, use_settings

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

# While this is nonzero, idle native workers sleep instead of spinning on the cores that ``each``
# needs. It is a hint, so concurrent calls may overwrite it.
sleep_hint = make_immortal(ctypes.c_int64())


@cache
def _get_executor() -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MAX_THREADS, "opsrt")


register_fork_reset(_get_executor.cache_clear)


def _drain_queue[T](task: Callable[[T], object], queue: deque[T]) -> None:
    """Call ``task`` on items of the shared ``queue``. An error cancels the remaining items."""
    try:
        while True:
            try:
                item = queue.popleft()
            except IndexError:
                return
            task(item)
    finally:
        queue.clear()


def each[T](task: Callable[[T], object], items: Iterable[T]) -> None:
    """Call ``task`` once on every item, in any order, on up to the configured number of threads.

    Every call has the caller's ``np.errstate`` and floating-point modes, and ``threads=1``.
    """
    queue, settings = deque(items), get_settings()
    worker_count = min(settings.threads, len(queue)) - 1
    with use_settings(settings._replace(threads=1)):
        # Once the main thread has ended, as in an exit handler, the executor accepts no work.
        if worker_count < 1 or not threading.main_thread().is_alive():
            _drain_queue(task, queue)
            return
        float_environment = get_float_environment()

        def run_worker() -> None:
            set_float_environment(float_environment)
            _drain_queue(task, queue)

        sleep_hint.value = 1
        submit = _get_executor().submit
        futures = [submit(copy_context().run, run_worker) for _ in range(worker_count)]
        try:
            _drain_queue(task, queue)
        finally:
            sleep_hint.value = 0
            # No task may still be writing to the caller's arrays when an error propagates.
            errors = [future.exception() for future in futures if not future.cancel()]
        for error in errors:
            if error is not None:
                raise error
