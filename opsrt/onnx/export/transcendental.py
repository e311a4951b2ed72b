"""The transcendental functions that ONNX lacks, or that ONNX Runtime has only in float32."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opsrt.onnx.export.operators import emit_node

_LN2, _SQRT_PI = math.log(2), math.sqrt(math.pi)
_LARGE = 1e9  # from here, x * x + 1 rounds to x * x
_ERF_SERIES_LIMIT, _ERF_SERIES_TERMS = 2, 32
_ERFC_FRACTION_DEPTHS = {4: 14, 8: 56}  # by item size


def has_sign_bit(x: Any) -> Any:
    return (x < 0) | (1 / x < 0)


def transfer_sign(magnitude: Any, x: Any) -> Any:
    """Negate ``magnitude`` where ``x`` is negative or -0.0."""
    return magnitude * (1 - 2 * has_sign_bit(x).astype(x.dtype))


def _compute_log1p(x: Any) -> Any:
    """Scale ``log(1 + x)`` by the rounding error of the sum."""
    total = 1 + x
    return np.where((total == 1) | (x == np.inf), x, np.log(total) * (x / (total - 1)))


def _compute_expm1(x: Any) -> Any:
    """Near 0, scale ``exp(x) - 1`` by the rounding error of the power."""
    power = np.exp(x)
    corrected = np.where(power == 1, x, (power - 1) * (x / np.log(power)))
    return np.where(np.abs(x) < 1, corrected, power - 1)


def _compute_logarithm(base: int, x: Any) -> Any:
    """Return the logarithm, which is exact for a power of ``base``."""
    result = np.log(x) / math.log(base)
    nearest = np.rint(result)
    is_exact = (np.power(base, nearest) == x) & (np.abs(result - nearest) < 1e-4)
    return np.where(is_exact, nearest, result)


def _compute_expit(x: Any) -> Any:
    power = np.exp(-np.abs(x))
    return np.where(x < 0, power, 1) / (1 + power)


def _compute_logit(x: Any) -> Any:
    return np.where(np.abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / (1 - x)))


def _add_logarithms(log_base: float, x: Any, y: Any) -> Any:
    distance = np.where(x == y, 0, np.abs(x - y))
    return np.maximum(x, y) + np.log1p(np.exp(distance * -log_base)) / log_base


def _compute_cbrt(x: Any) -> Any:
    root = np.power(np.abs(x), 1 / 3)
    refined = root + (np.abs(x) / (root * root) - root) / 3
    return transfer_sign(np.where(np.isnan(refined), root, refined), x)


def _compute_hypot(x: Any, y: Any) -> Any:
    larger, smaller = np.maximum(np.abs(x), np.abs(y)), np.minimum(np.abs(x), np.abs(y))
    length = larger * np.sqrt(1 + np.square(np.where(larger == 0, 0, smaller / larger)))
    return np.where(np.isinf(x) | np.isinf(y), np.inf, length)


def _compute_arctan(x: Any) -> Any:
    """Refine the float32 result by the tangent of its error, which cubes that error."""
    x = np.clip(x, -1e30, 1e30)
    angle = np.arctan(x.astype(np.float32)).astype(x.dtype)
    sine, cosine = np.sin(angle), np.cos(angle)
    return angle + (x * cosine - sine) / (cosine + x * sine)


def _compute_arctan2(y: Any, x: Any) -> Any:
    ratio = np.where(y == 0, 0 * np.sign(x), np.where(np.abs(x) == np.abs(y), 1, np.abs(y / x)))
    angle = np.arctan(ratio)
    return transfer_sign(np.where(has_sign_bit(x), math.pi - angle, angle), y)


def _compute_half_exp(x: Any) -> Any:
    """Return ``exp(abs(x)) / 2``, without premature overflow."""
    root = np.exp(np.abs(x) / 2)
    return root / 2 * root


def _compute_sinh(x: Any) -> Any:
    large = transfer_sign(_compute_half_exp(x), x)
    return np.where(np.abs(x) < 20, (np.expm1(x) - np.expm1(-x)) / 2, large)


def _compute_arcsinh(x: Any) -> Any:
    magnitude = np.abs(x)
    moderate = np.log1p(magnitude + x * x / (1 + np.sqrt(1 + x * x)))
    return transfer_sign(np.where(magnitude < _LARGE, moderate, np.log(magnitude) + _LN2), x)


def _compute_arccosh(x: Any) -> Any:
    moderate = np.log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1))
    return np.where(x < _LARGE, moderate, np.log(x) + _LN2)


def _compute_small_erf(x: Any) -> Any:
    """Return ``erf(x)`` for ``abs(x) <= _ERF_SERIES_LIMIT``."""
    if x.dtype == np.float32:
        return emit_node("Erf", x)
    total, square = 1, x * x
    for index in range(_ERF_SERIES_TERMS, 0, -1):
        total = 1 + square * (2 / (2 * index + 1)) * total
    return 2 / _SQRT_PI * x * np.exp(-square) * total


def _compute_erfc_tail(x: Any) -> Any:
    """Return ``erfc(abs(x))`` beyond ``_ERF_SERIES_LIMIT``, by Laplace's continued fraction."""
    denominator = magnitude = np.abs(x)
    for index in range(_ERFC_FRACTION_DEPTHS[x.dtype.itemsize], 0, -1):
        denominator = magnitude + index / 2 / denominator
    return np.exp(-x * x) / (_SQRT_PI * denominator)


def _compute_erf(x: Any) -> Any:
    large = transfer_sign(1 - _compute_erfc_tail(x), x)
    return np.where(np.abs(x) < _ERF_SERIES_LIMIT, _compute_small_erf(x), large)


def _compute_erfc(x: Any) -> Any:
    tail = _compute_erfc_tail(x)
    large = np.where(x < 0, 2 - tail, tail)
    return np.where(np.abs(x) < _ERF_SERIES_LIMIT, 1 - _compute_small_erf(x), large)


TRANSCENDENTAL_FORMULAS: dict[str, Callable[..., Any]] = {
    "exp2": lambda x: np.power(2, x),
    "expm1": _compute_expm1,
    "expit": _compute_expit,
    "log2": partial(_compute_logarithm, 2),
    "log10": partial(_compute_logarithm, 10),
    "log1p": _compute_log1p,
    "logit": _compute_logit,
    "logaddexp": partial(_add_logarithms, 1.0),
    "logaddexp2": partial(_add_logarithms, _LN2),
    "cbrt": _compute_cbrt,
    "hypot": _compute_hypot,
    "tan": lambda x: np.sin(x) / np.cos(x),
    "arcsin": lambda x: np.arctan(x / np.sqrt((1 - x) * (1 + x))),
    "arccos": lambda x: 2 * np.arctan(np.sqrt((1 - x) / (1 + x))),
    "arctan": _compute_arctan,
    "arctan2": _compute_arctan2,
    "sinh": _compute_sinh,
    "cosh": lambda x: _compute_half_exp(x) + np.exp(-np.abs(x)) / 2,
    "arcsinh": _compute_arcsinh,
    "arccosh": _compute_arccosh,
    "arctanh": lambda x: (np.log1p(x) - np.log1p(-x)) / 2,
    "erf": _compute_erf,
    "erfc": _compute_erfc,
    "ndtr": lambda x: _compute_erfc(x * -math.sqrt(0.5)) / 2,
}
