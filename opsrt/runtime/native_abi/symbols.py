"""Addresses of the C functions that compiled code calls."""

import ctypes
import importlib
import os
from functools import cache
from typing import Any

from opsrt.runtime.native_abi import layout

# Indices in NumPy's C-API table, which are fixed while its ABI version is NUMPY_ABI_VERSION.
NUMPY_ABI_VERSION = 0x02000000
NUMPY_API_INDICES = {
    "PyArray_GetNDArrayCVersion": 0,
    "NpyString_load": 313,
    "NpyString_pack": 314,
    "NpyString_acquire_allocator": 316,
    "NpyString_release_allocator": 318,
}


def get_function_address(function: Any) -> int:
    """Return the address of the ctypes foreign function ``function``."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def bind_python_function(name: str, result_type: Any, *parameter_types: Any) -> Any:
    """Return CPython's C function ``name`` with a prototype that no other library shares."""
    return ctypes.PYFUNCTYPE(result_type, *parameter_types)((name, ctypes.pythonapi))


def get_api_address(name: str) -> int:
    """Return the address of ``name``, a function in ``NUMPY_API_INDICES`` or CPython's C API."""
    if name not in NUMPY_API_INDICES:
        return get_function_address(ctypes.pythonapi[name])
    # This is the capsule that import_array() opens in every C extension.
    capsule = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
    open_capsule = bind_python_function(
        "PyCapsule_GetPointer", ctypes.POINTER(ctypes.c_size_t), ctypes.py_object, ctypes.c_char_p
    )
    return int(open_capsule(capsule, None)[NUMPY_API_INDICES[name]])


def get_ufunc_loop_address(ufunc: Any, types: str) -> int:
    """Return the address of the C loop of ``ufunc`` for ``types``, an item of ``ufunc.types``."""
    loops = ctypes.POINTER(ctypes.c_size_t).from_address(id(ufunc) + layout.UFUNC_LOOPS_OFFSET)
    return int(loops[ufunc.types.index(types)])


@cache
def load_c_library() -> ctypes.CDLL:
    """Return the process's C library, which includes the math library."""
    return ctypes.CDLL("ucrtbase" if os.name == "nt" else None)


def make_immortal[T](value: T) -> T:
    """Return ``value`` with a leaked reference, for native threads that outlive the interpreter."""
    bind_python_function("Py_IncRef", None, ctypes.py_object)(value)
    return value
