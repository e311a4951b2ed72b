"""Runs the source of a NumPy kernel on another array library."""

import inspect
from types import FunctionType


def replace_globals(function, **replacements):
    """Return a copy of `function` that reads `replacements` instead of its globals of those names.

    The functions of its own module that it calls are copied in the same way.
    """
    namespace = function.__globals__ | replacements
    for name, value in function.__globals__.items():
        if inspect.isfunction(value) and value.__module__ == function.__module__:
            namespace[name] = FunctionType(value.__code__, namespace, name, value.__defaults__)
            namespace[name].__kwdefaults__ = value.__kwdefaults__
    return namespace[function.__name__]
