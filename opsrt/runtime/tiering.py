"""The tiering policy: when a kernel moves from NumPy to compiled code.

Under ``engine="auto"`` a kernel is interpreted until its accumulated time, with the expected time
of the current call, covers the estimated cost of compiling it.
"""

import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from time import perf_counter

from opsrt.runtime.bounded_cache import BoundedCache
from opsrt.runtime.settings import get_settings

# Approximate costs in seconds.
_LLVM_IMPORT_SECONDS = 0.04
_BASE_COMPILE_SECONDS = 0.03
_COMPILE_SECONDS_PER_INSTRUCTION = 0.005
# Machine code is reused from the disk cache by later processes, so a compilation may start this
# much before the kernel's own time covers it, but not before the minimum threshold.
_PAUSE_ALLOWANCE_SECONDS = 0.1
_MIN_THRESHOLD_SECONDS = 0.02


def estimate_compile_seconds(instruction_count: int) -> float:
    """Estimate the time to compile a loop of ``instruction_count`` elementwise instructions."""
    return _BASE_COMPILE_SECONDS + _COMPILE_SECONDS_PER_INSTRUCTION * instruction_count


class KernelProfile:
    """The time that one kernel has spent interpreted, summed over all shapes."""

    def __init__(self) -> None:
        self.interpreted_seconds = 0.0

    def add_time(self, seconds: float) -> None:
        """Count an interpreted run. A race can lose an update, which only delays compilation."""
        self.interpreted_seconds += seconds

    @contextmanager
    def measure_time(self) -> Iterator[None]:
        """Count the ``with`` block as an interpreted run."""
        start = perf_counter()
        yield
        self.add_time(perf_counter() - start)

    def should_compile(self, instruction_count: int, expected_seconds: float) -> bool:
        """Return whether the current call should run compiled code, under the current engine.

        Args:
            instruction_count: The size of the loop's body, before vectorisation and unrolling.
            expected_seconds: The estimated time of the current call if it is interpreted.
        """
        threshold = estimate_compile_seconds(instruction_count) - _PAUSE_ALLOWANCE_SECONDS
        return self.reaches_threshold(max(threshold, _MIN_THRESHOLD_SECONDS), expected_seconds)

    def reaches_threshold(self, threshold_seconds: float, expected_seconds: float) -> bool:
        """Like ``should_compile``, for a compiler whose cost is ``threshold_seconds``.

        A threshold that was reached stays reached, so that later calls of any size reuse the code.
        """
        engine = get_settings().engine
        if engine == "numpy":
            return False
        if "opsrt.runtime.llvm_jit" not in sys.modules:
            threshold_seconds += _LLVM_IMPORT_SECONDS
        if self.interpreted_seconds < threshold_seconds:
            if engine == "auto" and self.interpreted_seconds + expected_seconds < threshold_seconds:
                return False
            self.interpreted_seconds = threshold_seconds
        return True


_profiles: BoundedCache[Hashable, KernelProfile] = BoundedCache(1024)


def get_profile(profile_key: Hashable) -> KernelProfile:
    """Return the profile of the kernel that ``profile_key`` identifies, whatever its shapes."""
    return _profiles.get(profile_key) or _profiles.put(profile_key, KernelProfile())
