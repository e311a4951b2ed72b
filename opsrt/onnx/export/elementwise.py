"""Each elementwise function as one ONNX operator, or as a NumPy formula of such functions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opsrt.engine.ir.types import DType, is_float, is_half
from opsrt.engine.primitives.elementwise import scale_cotangent
from opsrt.onnx.export.operators import emit_binary_node
from opsrt.onnx.export.transcendental import TRANSCENDENTAL_FORMULAS, has_sign_bit, transfer_sign

type Formula = Callable[..., Any]

IDENTITIES = {"copy", "seed", "stop_gradient", "positive", "conjugate"}
_TEXT_OPERATORS = {"where": "Where", "equal": "Equal"}
_COMMON_OPERATORS = {
    **_TEXT_OPERATORS,
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
}
_BOOLEAN_OPERATORS = {
    **_COMMON_OPERATORS,
    **dict.fromkeys(["logical_and", "bitwise_and", "multiply", "minimum", "fmin"], "And"),
    **dict.fromkeys(["logical_or", "bitwise_or", "add", "maximum", "fmax"], "Or"),
    **dict.fromkeys(["logical_xor", "bitwise_xor", "not_equal"], "Xor"),
    **dict.fromkeys(["logical_not", "invert"], "Not"),
}
_NUMBER_OPERATORS = {
    **_COMMON_OPERATORS,
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "negative": "Neg",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
}
_INTEGER_OPERATORS = {
    **_NUMBER_OPERATORS,
    "bitwise_and": "BitwiseAnd",
    "bitwise_or": "BitwiseOr",
    "bitwise_xor": "BitwiseXor",
    "invert": "BitwiseNot",
    "fmax": "Max",
    "fmin": "Min",
}
_FLOAT64_OPERATORS = {
    **_NUMBER_OPERATORS,
    **{name: name.title() for name in ["floor", "ceil", "sqrt", "reciprocal", "exp", "log"]},
    "divide": "Div",
    "fabs": "Abs",
    "rint": "Round",
    "power": "Pow",
    "isnan": "IsNaN",
    "isinf": "IsInf",
    "sin": "Sin",
    "cos": "Cos",
    "tanh": "Tanh",
}
_FLOAT32_OPERATORS = {
    **_FLOAT64_OPERATORS,
    "tan": "Tan",
    "arcsin": "Asin",
    "arccos": "Acos",
    "arctan": "Atan",
    "erf": "Erf",
}


def find_operator(function: str, dtype: DType) -> str | None:
    """Return the ONNX operator that equals ``function`` on operands of ``dtype``, if one does."""
    if is_float(dtype):
        return (_FLOAT64_OPERATORS if dtype.itemsize == 8 else _FLOAT32_OPERATORS).get(function)
    tables = {"b": _BOOLEAN_OPERATORS, "T": _TEXT_OPERATORS}
    return tables.get(dtype.kind, _INTEGER_OPERATORS).get(function)


def _is_constant_between(x: Any, low: int, high: float) -> bool:
    """Return whether the traced ``x`` is a known scalar with ``low <= x < high``."""
    return not (x.shape or x.is_variable()) and low <= int(x.get_array()) < high


def _make_safe_divisor(y: Any) -> Any:
    """Replace by 1 the integer divisors on which a processor can trap: 0 and -1."""
    if _is_constant_between(y, 1, math.inf):
        return y
    return np.where((y == 0) | (y == -1), 1, y)


def _compute_integer_remainder(x: Any, y: Any) -> Any:
    return emit_binary_node("Mod", x, _make_safe_divisor(y))


def _compute_integer_fmod(x: Any, y: Any) -> Any:
    divisor = _make_safe_divisor(y)
    return x - emit_binary_node("Div", x, divisor) * divisor


def _floor_divide_integers(x: Any, y: Any) -> Any:
    divisor = _make_safe_divisor(y)
    quotient = emit_binary_node("Div", x, divisor)
    if x.dtype.kind == "i":
        quotient = quotient - ((quotient * divisor != x) & ((x < 0) != (divisor < 0)))
    return quotient if divisor is y else np.where(divisor == y, quotient, x * y)


def _shift_bits(direction: str, x: Any, count: Any) -> Any:
    """Shift as NumPy does, where ONNX takes only unsigned operands and counts below their width."""
    width, unsigned = 8 * x.dtype.itemsize, f"u{x.dtype.itemsize}"
    is_arithmetic = direction == "RIGHT" and x.dtype.kind == "i"
    sign_bits = -(x < 0).astype(x.dtype) if is_arithmetic else None
    bits = (x if sign_bits is None else x ^ sign_bits).astype(unsigned)
    shifted = emit_binary_node("BitShift", bits, count.astype(unsigned), direction=direction)
    if not _is_constant_between(count, 0, width):
        shifted = np.where(count.astype(unsigned) < width, shifted, 0)
    return shifted if sign_bits is None else shifted.astype(x.dtype) ^ sign_bits


def _raise_integers(base: Any, exponent: Any) -> Any:
    """Return the power by repeated squaring, since ONNX Runtime's ``Pow`` rounds to float64."""
    result: Any = 1
    for bit in range(8 * base.dtype.itemsize - (base.dtype.kind == "i")):
        result = np.where(exponent & (1 << bit) != 0, result * base, result)
        base = base * base
    return result


def _compute_float_fmod(x: Any, y: Any) -> Any:
    return emit_binary_node("Mod", x, y, fmod=1)


def _has_opposite_sign(remainder: Any, y: Any) -> Any:
    return (remainder != 0) & ((remainder < 0) != (y < 0))


def _compute_float_remainder(x: Any, y: Any) -> Any:
    remainder = np.fmod(x, y)
    return np.where(_has_opposite_sign(remainder, y), remainder + y, remainder)


def _floor_divide_floats(x: Any, y: Any) -> Any:
    remainder = np.fmod(x, y)
    quotient = (x - remainder) / y - _has_opposite_sign(remainder, y)
    floor = np.floor(quotient)
    return np.where(y == 0, x / y, floor + (quotient - floor > 0.5))


def _compare_mixed_integers(ufunc: np.ufunc, x: Any, y: Any) -> Any:
    """Compare an int64 and a uint64 array, in either order."""
    is_negative = (x if x.dtype.kind == "i" else y) < 0
    outcome = ufunc(0, 1) if x.dtype.kind == "i" else ufunc(1, 0)
    return np.where(is_negative, outcome, ufunc(x.astype(np.uint64), y.astype(np.uint64)))


_COMMON_FORMULAS: dict[str, Formula] = {
    "not_equal": lambda x, y: ~(x == y),
    "logical_not": lambda x: x == 0,
    "logical_and": lambda x, y: (x != 0) & (y != 0),
    "logical_or": lambda x, y: (x != 0) | (y != 0),
    "logical_xor": lambda x, y: (x != 0) ^ (y != 0),
    "square": lambda x: x * x,
}
_INTEGER_FORMULAS: dict[str, Formula] = {
    **_COMMON_FORMULAS,
    **dict.fromkeys(["floor", "ceil", "trunc", "absolute"], lambda x: x),  # "absolute" of booleans
    **dict.fromkeys(["isnan", "isinf"], lambda x: np.zeros_like(x, bool)),
    "isfinite": lambda x: np.ones_like(x, bool),
    "sign": lambda x: (x > 0).astype(x.dtype) - (x < 0),
    "remainder": _compute_integer_remainder,
    "fmod": _compute_integer_fmod,
    "floor_divide": _floor_divide_integers,
    "left_shift": partial(_shift_bits, "LEFT"),
    "right_shift": partial(_shift_bits, "RIGHT"),
    "power": _raise_integers,
}
_FLOAT_FORMULAS: dict[str, Formula] = {
    **_COMMON_FORMULAS,
    **TRANSCENDENTAL_FORMULAS,
    "isfinite": lambda x: np.abs(x) < np.inf,
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    "signbit": has_sign_bit,
    "copysign": lambda x, y: transfer_sign(np.abs(x), y),
    "trunc": lambda x: transfer_sign(np.floor(np.abs(x)), x),
    "fmod": _compute_float_fmod,
    "remainder": _compute_float_remainder,
    "floor_divide": _floor_divide_floats,
    "scale_cotangent": scale_cotangent,
}


def find_formula(function: str, dtype: DType, is_mixed: bool) -> Formula | None:
    """Return ``function`` in terms of simpler ones, for traced operands of ``dtype``.

    ``is_mixed`` says that the operands differ in dtype. The caller casts the formula's result.
    """
    if is_mixed:
        is_comparison = function in (*_COMMON_OPERATORS, "not_equal")
        return partial(_compare_mixed_integers, getattr(np, function)) if is_comparison else None
    if dtype.kind == "T" and function != "not_equal":
        return None
    formula = (_FLOAT_FORMULAS if is_float(dtype) else _INTEGER_FORMULAS).get(function)
    if formula and is_half(dtype):
        return lambda *operands: formula(*(x.astype(np.float32) for x in operands))
    return formula
