"""Runs a loop as Python with the scalar arithmetic of compiled code.

Numba widens integers to 64 bits, treats Python floats as float64 and converts as C does, where
NumPy keeps narrow dtypes and raises on overflow. Every value that the loop touches is therefore
wrapped in a proxy, whose operators apply Numba's rules.
"""

import builtins
import ctypes
import math
import operator
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, partial
from types import FrameType
from typing import Any

import numpy as np

from opsrt.engine.routines.sequential.dependencies import DependencySnapshot
from opsrt.runtime.native_abi.symbols import load_c_library

_BITWISE_OPERATORS = "and", "or", "xor"
_ARITHMETIC_OPERATORS = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift"
_COMPARISONS = "lt", "le", "eq", "ne", "gt", "ge"

# Compiled code calls the C library for these, whose results differ from NumPy's SIMD versions.
_C_FUNCTION_NAMES = {
    getattr(module, name): name
    for name in (
        *("sqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "hypot", "pow"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "fabs", "copysign"),
    )
    for module in (math, np)
    if hasattr(module, name) and (module, name) not in ((np, "pow"), (np, "sqrt"))
}


# For the current call: the widest dtype of each operand of each instruction so far.
_operand_dtypes: ContextVar[dict[Any, np.dtype[Any]]] = ContextVar("opsrt.loop.operand_dtypes")


def _cast_scalar(value: Any, dtype: Any) -> Any:
    """Convert ``value`` as C does: integers wrap around, and floats are truncated."""
    return np.asarray(value).astype(dtype)[()]


def _unwrap(value: Any) -> Any:
    """Return ``value`` without proxies, and with NumPy scalars in place of Python numbers."""
    match value:
        case _Proxy():
            return value.target
        case bool() | float() | complex():
            return np.asarray(value)[()]
        case int():
            wrapped = np.uint64(value % 2**64)
            return wrapped if 2**63 <= value < 2**64 else wrapped.view(np.int64)
        case tuple():
            return tuple(map(_unwrap, value))
        case slice():
            return slice(*_unwrap((value.start, value.stop, value.step)))
    return value


def _wrap(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_wrap, value))
    return value if value is None or isinstance(value, str) else _Proxy(_unwrap(value))


def _are_scalars(values: tuple[Any, ...], kinds: str = "biufc") -> bool:
    """Return whether all ``values`` are scalars whose dtypes are of the given ``kinds``."""
    return all(isinstance(value, np.generic) and value.dtype.kind in kinds for value in values)


def _unify_operands(*operands: Any) -> tuple[Any, ...]:
    """Unwrap ``operands``, and widen each scalar to the dtypes that its instruction has had.

    Numba gives a variable one type that holds all its values: after ``previous = 0``, a uint8 that
    is assigned to ``previous`` in a loop is an int64.
    """
    call_sites = []  # a helper loop is typed separately for each of its callers
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not _run_function.__code__:
        if frame.f_globals is not globals():
            call_sites.append(frame.f_lasti)
        frame = frame.f_back
    dtypes, values = _operand_dtypes.get(), list(_unwrap(operands))
    for index, value in enumerate(values):
        if _are_scalars((value,)):
            key = index, *call_sites
            dtypes[key] = np.promote_types(dtypes.get(key, value.dtype), value.dtype)
            values[index] = _cast_scalar(value, dtypes[key])
    return tuple(values)


@cache
def _load_c_function(name: str, is_float32: bool, parameter_count: int) -> Any:
    c_type = ctypes.c_float if is_float32 else ctypes.c_double
    prototype = ctypes.CFUNCTYPE(c_type, *[c_type] * parameter_count)
    return prototype((f"{name}f" if is_float32 else name, load_c_library()))


def _call_c_function(name: str, *operands: Any) -> Any:
    is_float32 = np.result_type(*operands) == np.float32
    result = _load_c_function(name, is_float32, len(operands))(*map(float, operands))
    return np.float32(result) if is_float32 else np.float64(result)


def _raise_to_integer_power(base: Any, exponent: int) -> Any:
    """Multiply by repeated squaring, in the dtype of ``base``."""
    result = base.dtype.type(1)
    for bit in reversed(f"{abs(exponent):b}"):
        result, base = result * base if bit == "1" else result, base * base
    return _cast_scalar(1 / result, result.dtype) if exponent < 0 else result


def _apply_operator(name: str, *operands: Any) -> Any:
    """Apply ``operator.<name>`` to two unwrapped ``operands``, with Numba's type promotion."""
    is_logical = name in _BITWISE_OPERATORS and _are_scalars(operands, "b")
    if _are_scalars(operands, "biu") and not is_logical and name not in _COMPARISONS:
        deciding_operands = operands[:1] if name in ("lshift", "rshift") else operands
        dtype: Any = np.uint64 if _are_scalars(deciding_operands, "u") else np.int64
        operands = tuple(_cast_scalar(x, float if name == "truediv" else dtype) for x in operands)
    if name == "pow" and _are_scalars(operands, "biuf"):
        base, exponent = operands
        if exponent.dtype.kind == "f":
            return _call_c_function("pow", base, exponent)
        return _raise_to_integer_power(base, int(exponent))
    return getattr(operator, f"__{name}__")(*operands)


def _call_function(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call a built-in, NumPy or ``math`` function on unwrapped arguments, as compiled code does."""
    if not arguments or keywords or not _are_scalars(arguments, "biuf"):
        return function(*arguments, **keywords)
    if function in _C_FUNCTION_NAMES:
        return _call_c_function(_C_FUNCTION_NAMES[function], *arguments)
    if function in (min, max):
        return _cast_scalar(function(arguments), np.result_type(*arguments))
    if function is divmod:
        operands = [_cast_scalar(operand, np.result_type(*arguments)) for operand in arguments]
        return _apply_operator("floordiv", *operands), _apply_operator("mod", *operands)
    if function is pow:
        return _apply_operator("pow", *arguments)
    if function in (int, float) and _are_scalars(arguments, "iu" if function is int else "f"):
        return arguments[0]  # these conversions keep the width
    if function in (int, float) or function in np.sctypeDict.values():
        return _cast_scalar(arguments[0], function)
    if function is math.ldexp:
        return np.ldexp(*arguments)
    return function(*arguments)


class _Proxy:
    """Stands for ``target``: a scalar, an array, an iterator, a module or a function."""

    __slots__ = ("target",)

    def __init__(self, target: Any) -> None:
        self.target = target

    def __repr__(self) -> str:
        return str(self.target)

    def __getattr__(self, name: str) -> Any:
        return _wrap(getattr(self.target, name))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        keywords = {name: _unwrap(value) for name, value in keywords.items()}
        return _wrap(_call_function(self.target, _unify_operands(*arguments), keywords))

    def __getitem__(self, index: Any) -> Any:
        return _wrap(self.target[_unwrap(index)])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.target[_unwrap(index)] = np.asarray(_unwrap(value))  # an array is cast unchecked

    def __iter__(self) -> Iterator[Any]:
        return map(_wrap, self.target)

    def __bool__(self) -> bool:
        return bool(self.target)

    def __index__(self) -> int:
        return operator.index(self.target)

    def __neg__(self) -> Any:
        return _wrap(-int(self.target) if isinstance(self.target, np.bool) else -self.target)

    def __pos__(self) -> Any:
        return self

    def __invert__(self) -> Any:
        return _wrap(~self.target)


def _define_binary_operator(name: str) -> None:
    """Add the method of ``operator.<name>`` to ``_Proxy``, and its reflected and in-place forms."""

    def apply(left: Any, right: Any) -> Any:
        return _wrap(_apply_operator(name, *_unify_operands(left, right)))

    def apply_in_place(left: _Proxy, right: Any) -> Any:
        if not isinstance(left.target, np.ndarray):
            return apply(left, right)
        left[...] = apply(left, right)
        return left

    setattr(_Proxy, f"__{name}__", apply)
    if name not in _COMPARISONS:
        setattr(_Proxy, f"__r{name}__", lambda right, left: apply(left, right))
        setattr(_Proxy, f"__i{name}__", apply_in_place)


for _name in (*_ARITHMETIC_OPERATORS, *_BITWISE_OPERATORS, *_COMPARISONS):
    _define_binary_operator(_name)


def _run_function(function: Callable[..., Any], *arguments: Any) -> Any:
    token = _operand_dtypes.set({})
    try:
        return _unwrap(function(*_wrap(arguments)))
    finally:
        _operand_dtypes.reset(token)


def build_interpreter(snapshot: DependencySnapshot) -> Callable[..., Any]:
    """Return a function that runs the loop of ``snapshot`` as Python, with Numba's arithmetic."""
    proxied_builtins = {name: _wrap(value) for name, value in vars(builtins).items()}
    function = snapshot.link_functions(convert_constant=_wrap, builtins=proxied_builtins)
    return partial(_run_function, function)
