"""Conversions between dtypes.

Ops do not accept the *narrow* dtypes: float8 and those of fewer than 8 bits. A node that reads or
writes one runs on NumPy, when the values are known.
"""

from typing import Any, Literal

import ml_dtypes
import numpy as np

from opsrt import Array, ops
from opsrt.core.dtypes import ALL, TEXT, get_dtype_name
from opsrt.errors import DTypeError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_array
from opsrt.onnx.adapters.table import register
from opsrt.onnx.tensors import ONNX, get_dtype

RoundMode = Literal["up", "down", "nearest"]
_E8M0 = ml_dtypes.float8_e8m0fnu
_E8M0_BIAS, _E8M0_NAN = 127, 255
_SPECIAL_FLOAT_NAMES = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}


def _is_narrow(dtype: np.dtype[Any]) -> bool:
    return get_dtype_name(dtype) not in ALL


def _round_to_power_of_two(x: Array, saturate: bool, round_mode: RoundMode) -> Array:
    """Return the magnitudes of ``x`` as float8e8m0, which stores only an exponent."""
    mantissa, exponent = np.frexp(np.abs(x))  # the mantissa is in [0.5, 1)
    rounds_up = {"up": mantissa > 0.5, "down": False, "nearest": mantissa >= 0.75}[round_mode]
    codes = np.where(x == 0, -1, exponent - 1 + rounds_up + _E8M0_BIAS)
    codes = np.where(np.isinf(x), _E8M0_NAN, codes)
    clamped = np.clip(codes, 0, _E8M0_NAN - 1)
    is_nan = np.isnan(x) | ((clamped != codes) & (not saturate))
    return np.asarray(np.where(is_nan, _E8M0_NAN, clamped).astype(np.uint8).view(_E8M0))


def _convert_to_narrow(x: Array, dtype: Any, saturate: bool, round_mode: RoundMode) -> Array:
    if "int" in dtype.name and x.dtype.kind in "iub":
        return x.astype(dtype)
    x = x.astype(np.float64 if x.dtype.itemsize == 8 else np.float32)
    if "int" in dtype.name:
        return x.astype(dtype)
    if dtype == _E8M0:
        return _round_to_power_of_two(x, saturate, round_mode)
    limit = float(ml_dtypes.finfo(dtype).max)
    return np.asarray(np.clip(x, -limit, limit) if saturate else x).astype(dtype)


def _parse_numbers(strings: Any, dtype: np.dtype[Any]) -> Any:
    """Parse ``strings`` in the 64-bit dtype of the same kind as ``dtype``."""
    if dtype.kind not in "iub":
        return ops.string_to_number(strings, out_type=np.float64)
    integer_parts = ops.regex_replace(strings, r"\.[0-9]*$", "")
    return ops.string_to_number(integer_parts, out_type=np.uint64 if dtype == "u8" else np.int64)


def _format_numbers(x: Array) -> Array:
    """Format integers in full and floats with 8 significant digits, as ONNX Runtime does."""
    if x.dtype.kind in "iub":
        strings = [f"{number:d}" for number in x.ravel().tolist()]
    else:
        formatted = (f"{number:.8g}" for number in x.astype(float).ravel().tolist())
        strings = [_SPECIAL_FLOAT_NAMES.get(text, text) for text in formatted]
    return np.array(strings, TEXT).reshape(x.shape)


def convert_dtype(x: Any, dtype: Any, saturate: bool = True, round_mode: RoundMode = "up") -> Any:
    """Convert ``x`` to ``dtype`` by the rules of ONNX's ``Cast``, which names the options."""
    dtype = np.dtype(dtype)
    if x.dtype == dtype:
        return x
    if _is_narrow(x.dtype):
        x = require_array(x).astype(np.int8 if "int" in x.dtype.name else np.float32)
    elif x.dtype.hasobject:
        x = _parse_numbers(x, dtype)
    if _is_narrow(dtype):
        return _convert_to_narrow(require_array(x), dtype, saturate, round_mode)
    return _format_numbers(require_array(x)) if dtype == TEXT else cast(x, dtype)


@register("Cast", since=6, op="cast")
def _convert_cast(x: Any, *, to: int, saturate: int = 1, round_mode: RoundMode = "up") -> Any:
    return convert_dtype(x, get_dtype(to), bool(saturate), round_mode)


@register("CastLike")
def _convert_cast_like(
    x: Any, like: Any, *, saturate: int = 1, round_mode: RoundMode = "up"
) -> Any:
    return convert_dtype(x, like.dtype, bool(saturate), round_mode)


@register("BitCast", since=26)
def _convert_bit_cast(x: Any, *, to: int) -> Any:
    source, target = ONNX.convert_array(np.empty(0, x.dtype))[1], ONNX.get_element_type(to)
    if source.bit_width != target.bit_width or source.is_string:
        raise DTypeError(f"'to' must have the bit width of {source.name}, got {target.name}")
    if target.dtype.kind == "b":  # NumPy's bool is only defined for the bytes 0 and 1
        return require_array(x).view(np.uint8) != 0
    return require_array(x).copy().view(target.dtype)
