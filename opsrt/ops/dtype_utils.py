"""Dtype rules and conversions that several op families share."""

from typing import Any

import numpy as np

import opsrt
from opsrt import Array

Real = opsrt.Numbers | opsrt.Bool
Numeric = Real | opsrt.Complex


def is_integer_dtype(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu"


def get_working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return float32 for a half-precision ``dtype``, and any other ``dtype`` unchanged."""
    return np.dtype(np.float32) if dtype.itemsize == 2 and not is_integer_dtype(dtype) else dtype


def get_float_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return float64 for a 64-bit ``dtype``, and float32 for a narrower one."""
    return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)


def get_mean_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return float64 for an integer or boolean ``dtype``, and any other ``dtype`` unchanged."""
    return np.dtype(np.float64) if dtype.kind in "biu" else dtype


def promote_dtypes(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """Return NumPy's promotion of ``dtypes``, except that strings mix with no other dtype."""
    if len(set(dtypes)) > 1 and any(dtype.kind in "TO" for dtype in dtypes):
        names = ({"T": "text", "O": "bytes"}.get(dtype.kind, dtype.name) for dtype in dtypes)
        raise opsrt.DTypeError(f"strings mix only with their own kind, got {' and '.join(names)}")
    return np.result_type(*dtypes)


def to_working_dtype(values: Array) -> Array:
    """Convert half-precision ``values`` to float32, and leave others unchanged."""
    return values.astype(get_working_dtype(values.dtype), copy=False)


def widen_to_float32(values: Array) -> Array:
    """Convert ``values`` to float32 if their dtype has fewer than 32 bits."""
    return values.astype(np.float32) if values.dtype.itemsize < 4 else values


def cast_saturating(values: Array, dtype: np.dtype[Any]) -> Array:
    """Convert ``values`` to ``dtype``, first clamping them to its range if it is an integer."""
    if is_integer_dtype(dtype):
        values = np.clip(values, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    return values.astype(dtype)
