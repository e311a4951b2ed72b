"""Element values for generated arrays."""

from typing import Any

import numpy as np
from ml_dtypes import finfo

from opsrt.core.dtypes import Array
from opsrt.engine.ir.types import is_float

SHORT_STRINGS = (
    *("", "a", "a b", "a,b,", " b  a ", "\0", "a\0"),
    *("É ß", "日本語", "😀,\t", "-1.5", "7", "x\r\n"),
)
_STRINGS = (*SHORT_STRINGS, "a longer line, past the sixteen bytes that NumPy stores inline")


def is_inexact(dtype: np.dtype[Any]) -> bool:
    """Return whether ``dtype`` is a floating-point or complex dtype."""
    return is_float(dtype) or dtype.kind == "c"


def widen_to_double(array: Array) -> Array:
    """Return ``array`` as complex128 if it is complex, and otherwise as float64."""
    return array.astype(complex if array.dtype.kind == "c" else float)


def get_special_values(dtype: np.dtype[Any]) -> list[Any]:
    """Return the edge-case values of ``dtype``, simplest first."""
    if dtype.kind == "T":
        return list(_STRINGS)
    if dtype.kind == "O":
        return [*map(str.encode, _STRINGS), b"\xff\xfe"]
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "iu":
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        return [0, 1, high, high - 1, high // 2 + 1, *([-1, low, low + 1] if low else [])]
    limits = finfo(dtype)
    extremes = float(limits.max), float(limits.min), float(limits.smallest_subnormal)
    return [0.0, 1.0, -1.0, 0.5, -0.0, np.nan, np.inf, -np.inf, *extremes]


def sample_special_values(rng: np.random.Generator, count: int, dtype: np.dtype[Any]) -> Array:
    """Return a vector of ``count`` random edge-case values of ``dtype``."""
    special_values = np.array(get_special_values(dtype), dtype)
    return special_values[rng.integers(len(special_values), size=count)]


def sample_ordinary_values(
    rng: np.random.Generator, count: int, dtype: np.dtype[Any], low: Any = None, high: Any = None
) -> Array:
    """Return a vector of ``count`` random values from ``low`` to ``high``, inclusive.

    An omitted bound is chosen so that the values have a moderate magnitude.
    """
    if dtype.kind in "TOb":
        return sample_special_values(rng, count, dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low = max(-128 if low is None else low, limits.min)
        high = min(max(low, 0) + 255 if high is None else high, limits.max)
        return rng.integers(low, high, count, dtype, endpoint=True)
    low = min(-2, -2 if high is None else high - 4) if low is None else low
    real, imaginary = rng.uniform(low, max(low + 4, 2) if high is None else high, (2, count))
    values: Array = (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)
    return values


def limit_magnitudes(array: Array, *, keep_non_finite: bool = False) -> Array:
    """Replace the non-zero floats of ``array`` whose magnitude is outside [1e-3, 1e3].

    Overflow and underflow on such values make two correct implementations differ by more than
    rounding error. NaN and infinities are replaced too, unless ``keep_non_finite`` is true.
    """
    if not is_inexact(array.dtype):
        return array
    magnitudes = np.abs(widen_to_double(array))
    is_extreme = (magnitudes > 1000) | ((magnitudes < 1e-3) & (magnitudes > 0))
    is_finite = np.isfinite(magnitudes)
    is_extreme = is_extreme & is_finite if keep_non_finite else is_extreme | ~is_finite
    return np.where(is_extreme, array.dtype.type(0.75), array) if is_extreme.any() else array
