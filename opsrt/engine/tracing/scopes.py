"""Runs a copy of a function whose globals are substituted, without patching NumPy itself.

``np.zeros`` and the like have no array argument, so they would never reach a tracer. In the copy
they are recorded, global arrays are tracers, and other libraries receive real arrays.
"""

import builtins
import sys
from collections.abc import Callable
from functools import cache, partial
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import opsrt.engine.tracing.numpy_rules  # noqa: F401
from opsrt.engine.tracing.analysis import (
    analyze_function,
    get_package,
    is_library_code,
    summarize_code,
)
from opsrt.engine.tracing.trace import Trace, current_trace
from opsrt.engine.tracing.tracer import (
    call_opaque,
    dispatch,
    is_traceable_array,
    is_tracer,
    wrap_array,
)
from opsrt.engine.tracing.trees import flatten_tree
from opsrt.errors import TraceError

_CREATORS = (np.zeros, np.ones, np.empty, np.full, np.arange, np.eye, np.indices)
# These are recorded for tracers. In a user's code their other results become tracers too, so that
# a tracer can index them.
_CONVERTERS = (np.array, np.asarray, np.asanyarray, np.ascontiguousarray, sliding_window_view)
_TABLE_BUILDERS = (np.array, np.linspace)


def _has_tracers(*trees: Any) -> bool:
    return any(map(is_tracer, flatten_tree(trees)[0]))


def _create_traced(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    trace = current_trace.get()
    if trace is None or trace.is_direct:
        return function(*args, **kwargs)
    return dispatch(trace, function, args, kwargs)


def _convert_traced(function: Any, wraps_tables: bool, /, *args: Any, **kwargs: Any) -> Any:
    if _has_tracers(args, kwargs):
        return _create_traced(function, *args, **kwargs)
    result, trace = function(*args, **kwargs), current_trace.get()
    if (
        wraps_tables
        and trace
        and not trace.is_direct
        and is_traceable_array(result)
        and result.flags.owndata
    ):
        return wrap_array(trace, result, is_variable=False)
    return result


def _call_library(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    trace = current_trace.get()
    if trace is None or not _has_tracers(args, kwargs):
        return function(*args, **kwargs)
    return call_opaque(trace, function, args, kwargs)


class _SubstituteFunction(partial[Any]):
    """A wrapper that forwards attribute reads to the function that it replaces."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.args[0], name)


@cache
def _get_numpy_substitutes(is_user_code: bool) -> dict[int, Any]:
    substitutes = {id(x): _SubstituteFunction(_create_traced, x) for x in _CREATORS}
    for function in (*_CONVERTERS, *_TABLE_BUILDERS):
        wraps_tables = is_user_code and function in _TABLE_BUILDERS
        substitutes[id(function)] = _SubstituteFunction(_convert_traced, function, wraps_tables)
    return substitutes


class _ModuleProxy(ModuleType):
    """A module whose attributes pass through ``substitute``."""

    def __init__(self, module: ModuleType, substitute: Callable[[Any], Any], caches: bool) -> None:
        super().__init__(module.__name__)
        vars(self)["__source"] = module, substitute, caches

    def __getattr__(self, name: str) -> Any:
        module, substitute, caches = vars(self)["__source"]
        value = substitute(getattr(module, name))
        if caches:
            vars(self)[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(vars(self)["__source"][0], name, value)


def _substitute_in_numpy(is_user_code: bool, value: Any) -> Any:
    if isinstance(value, ModuleType):
        return (
            _get_numpy_proxy(value, is_user_code)
            if value.__name__.startswith("numpy.lib")
            else value
        )
    return _get_numpy_substitutes(is_user_code).get(id(value), value)


@cache
def _get_numpy_proxy(module: ModuleType, is_user_code: bool) -> ModuleType:
    return _ModuleProxy(module, partial(_substitute_in_numpy, is_user_code), caches=True)


class _Globals(dict[str, Any]):
    """Looks each name up in the function's real ``namespace``, at the time of the read."""

    def __init__(self, namespace: dict[str, Any], substituter: _Substituter) -> None:
        super().__init__(
            {key: namespace[key] for key in ("__name__", "__package__") if key in namespace}
        )
        self["__builtins__"] = builtins
        self.namespace, self._substitute = namespace, substituter.substitute

    def __missing__(self, name: str) -> Any:
        return (
            self._substitute(self.namespace[name])
            if name in self.namespace
            else vars(builtins)[name]
        )


class _Substituter:
    """Substitutes the values that the code of one ``package`` reads."""

    def __init__(self, package: str, wraps_cells: bool) -> None:
        self._package, self._is_user_code, self._wraps_cells = (
            package,
            package != "opsrt",
            wraps_cells,
        )
        self._numpy_substitutes = _get_numpy_substitutes(self._is_user_code)
        self._in_progress: set[int] = set()

    def substitute(self, value: Any) -> Any:
        kind = type(value)
        if kind is ModuleType:
            return self._substitute_module(value)
        if id(value) in self._numpy_substitutes:
            return self._numpy_substitutes[id(value)]
        if kind is FunctionType or kind is BuiltinFunctionType:
            return self._substitute_function(value)
        if kind is MethodType:
            return MethodType(self.substitute(value.__func__), value.__self__)
        if kind is partial:
            return partial(self.substitute(value.func), *value.args, **value.keywords)
        trace = current_trace.get()
        if self._is_user_code and trace and not trace.is_direct and is_traceable_array(value):
            tracer = wrap_array(trace, value, is_variable=False)
            tracer.storage.is_exposed = tracer.storage.is_external = True
            trace.reads_global_arrays = True
            return tracer
        return value

    def _substitute_module(self, module: ModuleType) -> ModuleType:
        package = get_package(module)
        if package == "numpy":
            return _get_numpy_proxy(module, self._is_user_code)
        if package == "opsrt" or package in sys.stdlib_module_names or not self._is_user_code:
            return module
        return _ModuleProxy(module, self.substitute, caches=False)

    def _substitute_function(self, function: Any) -> Any:
        package = get_package(function)
        if package == "numpy" or package in sys.stdlib_module_names:
            return function
        if package == "opsrt":
            is_kernel_code = type(function) is FunctionType and function.__module__.startswith(
                "opsrt.ops."
            )
            return (
                self._copy_function(function)
                if is_kernel_code and not self._is_user_code
                else function
            )
        if type(function) is FunctionType and (
            package == self._package or not is_library_code(function)
        ):
            return self._copy_function(function)
        is_method = type(function) is BuiltinFunctionType and not isinstance(
            function.__self__, ModuleType | type(None)
        )
        return function if is_method else _SubstituteFunction(_call_library, function)

    def _copy_function(self, function: FunctionType) -> FunctionType:
        if type(function.__globals__) is _Globals or id(function) in self._in_progress:
            return function
        if self._is_user_code and summarize_code(function.__code__).rebinds_globals:
            return function
        self._in_progress.add(id(function))
        closure = function.__closure__ and tuple(map(self._substitute_cell, function.__closure__))
        self._in_progress.remove(id(function))
        namespace = _Globals(function.__globals__, self)
        copy = FunctionType(
            function.__code__,
            namespace,
            function.__name__,
            function.__defaults__,
            closure,
            function.__kwdefaults__,
        )
        copy.__dict__ = function.__dict__
        return copy

    def _substitute_cell(self, cell: CellType) -> CellType:
        try:
            value = cell.cell_contents
        except ValueError:  # the variable is not assigned yet
            return cell
        substitute = self.substitute(value) if self._wraps_cells else value
        return cell if substitute is value else CellType(substitute)


def enter_function(trace: Trace, function: Any) -> Any:
    """Return the copy of ``function`` to call in ``trace``, which learns what it may do."""
    analysis = analyze_function(function)
    if analysis.needs_real_arrays:
        raise TraceError(
            "a function that calls shuffle() or assigns to an array's shape, dtype or strides "
            "cannot be traced; use permutation(), reshape() or view()"
        )
    trace.is_pure &= analysis.is_pure
    trace.may_write |= analysis.may_write
    trace.guards += analysis.guards
    owner = function.func if type(function) is partial else function
    return _Substituter(get_package(owner), not analysis.rebinds_cells).substitute(function)
