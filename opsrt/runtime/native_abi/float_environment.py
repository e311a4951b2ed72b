"""Copies the floating-point environment (rounding mode, flush-to-zero) between threads."""

import ctypes

from opsrt.runtime.native_abi.symbols import load_c_library

FLOAT_ENVIRONMENT_WORDS = 8  # fenv_t is opaque; it has at most 32 bytes on x86-64 and aarch64


def get_float_environment() -> ctypes.Array[ctypes.c_int64]:
    """Return the calling thread's ``fenv_t``."""
    environment = (ctypes.c_int64 * FLOAT_ENVIRONMENT_WORDS)()
    load_c_library().fegetenv(environment)
    return environment


def set_float_environment(environment: ctypes.Array[ctypes.c_int64]) -> None:
    """Install a result of ``get_float_environment`` in the calling thread."""
    load_c_library().fesetenv(environment)
