"""Type aliases, and the dtype rules that both engines share."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]
type DType = np.dtype[Any]
type Shape = tuple[int, ...]


def is_float(dtype: DType) -> bool:
    """Return whether ``dtype`` is a real floating-point type, including bfloat16."""
    return dtype.kind == "f" or dtype.type.__name__ == "bfloat16"


def is_half(dtype: DType) -> bool:
    """Return whether ``dtype`` is float16 or bfloat16."""
    return dtype.itemsize == 2 and is_float(dtype)


def is_register_dtype(dtype: DType) -> bool:
    """Return whether a compiled loop can hold a value of ``dtype`` in one SIMD lane."""
    return dtype.kind in "biu" or (is_float(dtype) and 2 <= dtype.itemsize <= 8)


def get_conversion_dtype(target: DType) -> DType:
    """Return the integer dtype through which a float is converted to the integer ``target``."""
    if target.itemsize == 8:
        return target
    return np.dtype(np.int64 if target == np.uint32 else np.int32)


def convert_array(array: Any, dtype: DType) -> Any:
    """Like ``astype``, but out-of-range floats convert to the same integer on every machine."""
    if not (is_float(array.dtype) and dtype.kind in "iu"):
        return array.astype(dtype)
    limits = np.iinfo(get_conversion_dtype(dtype))
    wide = array if array.dtype.itemsize >= 4 else array.astype(np.float32)
    in_range = (wide >= float(limits.min)) & (wide < float(limits.max + 1))
    if not in_range.all():
        wide = np.where(in_range, wide, float(limits.min))
    return wide.astype(limits.dtype).astype(dtype, copy=False)
