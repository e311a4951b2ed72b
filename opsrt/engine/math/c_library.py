"""The fallback to the C library for rare elements."""

import math

import numpy as np

from opsrt.engine.math.floats import FloatArray, MaskArray


def call_c_library(
    name: str, mask: MaskArray, default: FloatArray, *operands: FloatArray
) -> FloatArray:
    """Return `default`, with the C function `name` of `operands` wherever `mask` is true.

    The function is evaluated in float64 and rounded to the dtype of `default`. A tracer receives
    the call through `__array_function__`, and the compiler lowers it as a rarely taken branch.
    """
    if not isinstance(operands[0], np.ndarray):
        arguments = (name, mask, default, *operands)
        return operands[0].__array_function__(call_c_library, (), arguments, {})
    if not mask.any():
        return default
    result = default.copy()
    result[mask] = list(map(getattr(math, name), *(array[mask].tolist() for array in operands)))
    return result
