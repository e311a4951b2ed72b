"""Creates built-in function objects from machine code, through CPython's ``PyMethodDef``."""

import ctypes
from collections.abc import Callable
from typing import Any

from opsrt.runtime.native_abi.symbols import bind_python_function

METH_VARARGS = 1


class MethodDefinition(ctypes.Structure):
    """``PyMethodDef``. It must outlive every function that is created from it."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("docstring", ctypes.c_char_p),
    )


def create_builtin(definition: MethodDefinition, bound_object: object) -> Callable[..., Any]:
    """Return a function that calls ``definition.address(bound_object, argument_tuple)``."""
    create = bind_python_function(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    function: Callable[..., Any] = create(ctypes.addressof(definition), bound_object, None)
    return function
