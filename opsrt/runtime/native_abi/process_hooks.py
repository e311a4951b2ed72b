"""Keeps ``fork`` and interpreter exit from interrupting another thread's compilation or import."""

import _imp
import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

# This module and logging, which it imports, have fork hooks that take locks which Numba and lazy
# imports need. Hooks run in reverse order of registration, so theirs now run after ours has waited.
with suppress(RuntimeError):  # it cannot be imported during interpreter exit
    import concurrent.futures.thread  # noqa: F401

_IMPORT_TIMEOUT_SECONDS = 30.0  # an import that waits for the forking thread would never finish
_POLL_INTERVAL_SECONDS = 0.002

compiler_lock = threading.RLock()  # held during every call into LLVM or Numba


def register_fork_reset(reset: Callable[[], object]) -> None:
    """Call ``reset`` in every forked child, where the parent's threads and locks are invalid."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def _is_importing_for_opsrt(frame: FrameType | None) -> bool:
    """Return whether the stack that ends at ``frame`` is importing opsrt or on its behalf."""
    is_importing = False
    while frame is not None:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            is_importing = True
        elif f"{frame.f_globals.get('__name__')}.".startswith("opsrt."):
            if is_importing or frame.f_code.co_name == "<module>":
                return True
        frame = frame.f_back
    return False


def _acquire_fork_locks() -> None:
    """Wait until no other thread compiles or runs a lazy import, and keep any from starting.

    A child inherits the lock of a partly imported module, but not the thread that would release it.
    """
    deadline = time.monotonic() + _IMPORT_TIMEOUT_SECONDS
    while True:
        compiler_lock.acquire()
        _imp.acquire_lock()
        own_frame = sys._getframe()
        other_frames = [frame for frame in sys._current_frames().values() if frame is not own_frame]
        del own_frame  # a frame that refers to itself would keep its callers' locals alive
        if not any(map(_is_importing_for_opsrt, other_frames)) or time.monotonic() > deadline:
            return
        _release_fork_locks()
        time.sleep(_POLL_INTERVAL_SECONDS)


def _release_fork_locks() -> None:
    _imp.release_lock()
    compiler_lock.release()


class _ExitGuard:
    """Takes ``compiler_lock`` for good, so that LLVM's destructors never run during a compilation.

    ``atexit`` releases its callbacks' arguments after it has called all of them, which is when
    ``__del__`` runs. Exit handlers can therefore still wait for threads that compile.
    """

    def __del__(self) -> None:
        if not threading.main_thread().is_alive():  # multiprocessing also clears the callbacks
            compiler_lock.acquire()


atexit.register(id, _ExitGuard())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_fork_locks,
        after_in_parent=_release_fork_locks,
        after_in_child=_release_fork_locks,
    )
