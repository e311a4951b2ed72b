"""Verifies what compiled code assumes about CPython and NumPy, without running any of it."""

import ctypes
import sys
import warnings
from functools import cache

import numpy as np

from opsrt.runtime.native_abi import layout, symbols
from opsrt.runtime.native_abi.method_definition import (
    METH_VARARGS,
    MethodDefinition,
    create_builtin,
)


def _read_words(address: int, word_count: int) -> list[int]:
    return list((ctypes.c_int64 * word_count).from_address(address))


def _check_interpreter() -> bool:
    return sys.implementation.name == "cpython" and ctypes.sizeof(ctypes.c_void_p) == 8


def _check_tuple_layout() -> bool:
    items = object(), object(), object()
    return _read_words(id(items) + layout.TUPLE_ITEMS_OFFSET, 2) == [id(items[0]), id(items[1])]


def _check_array_layout() -> bool:
    array = np.empty((3, 5), np.int16)[1:, ::2]

    def read_field(offset: int) -> int:
        return _read_words(id(array) + offset, 1)[0]

    # The shape and strides pointers are dereferenced only if the fields around them match.
    return (
        read_field(layout.ARRAY_DATA_OFFSET) == array.ctypes.data
        and read_field(layout.ARRAY_BASE_OFFSET) == id(array.base)
        and _read_words(read_field(layout.ARRAY_SHAPE_OFFSET), 2) == list(array.shape)
        and _read_words(read_field(layout.ARRAY_STRIDES_OFFSET), 2) == list(array.strides)
    )


def _check_ufunc_layout() -> bool:
    loop_count = ctypes.c_int.from_address(id(np.matmul) + layout.UFUNC_LOOP_COUNT_OFFSET).value
    return loop_count == np.matmul.ntypes and symbols.get_ufunc_loop_address(np.matmul, "ff->f") > 0


def _check_numpy_api() -> bool:
    address = symbols.get_api_address("PyArray_GetNDArrayCVersion")
    return bool(ctypes.PYFUNCTYPE(ctypes.c_uint)(address)() == symbols.NUMPY_ABI_VERSION)


def _check_method_definition() -> bool:
    # PySequence_Concat has a method's signature, and returns its bound tuple plus the arguments.
    address = symbols.get_api_address("PySequence_Concat")
    definition = MethodDefinition(b"concatenate", address, METH_VARARGS)
    get_address = symbols.bind_python_function(
        "PyCFunction_GetFunction", ctypes.c_size_t, ctypes.py_object
    )
    function = create_builtin(symbols.make_immortal(definition), (1,))
    return bool(get_address(function) == address and function(2, 3) == (1, 2, 3))


_CHECKS = {
    "a 64-bit CPython": _check_interpreter,
    "the memory layout of tuples": _check_tuple_layout,
    "the memory layout of NumPy arrays": _check_array_layout,
    "the memory layout of NumPy's ufuncs": _check_ufunc_layout,
    "NumPy's C-API table": _check_numpy_api,
    "the layout of PyMethodDef": _check_method_definition,
}


@cache
def is_native_abi_supported() -> bool:
    """Return whether compiled code can run in this process. If not, warn once."""
    for assumption, check in _CHECKS.items():
        try:
            is_valid = check()
        except AttributeError, ImportError:  # a private module or a C symbol is missing
            is_valid = False
        if not is_valid:
            message = f"opsrt uses engine='numpy', because it could not verify {assumption}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return False
    return True
