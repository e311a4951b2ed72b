"""Computations that the adapters of both formats use."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt import check_size, ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.static_values import require_array, require_shape


def cast(x: Any, dtype: Any) -> Any:
    """Return ``x`` as ``dtype``, without a copy if it already has that dtype."""
    return x if x.dtype == dtype else ops.cast(x, dtype)


def widen_half(x: Any) -> Any:
    """Return a half-precision ``x`` as float32, and any other ``x`` unchanged."""
    return cast(x, np.float32) if x.dtype.name in ("float16", "bfloat16") else x


def compute_einsum(equation: str, operands: Sequence[Any]) -> Any:
    """Return ``np.einsum`` in the dtype of ``operands``. Half precision is summed in float32."""
    result = np.einsum(equation, *map(widen_half, operands), optimize=True)
    return cast(result, operands[0].dtype)


def divide_truncating(x: Any, y: Any) -> Any:
    """Divide as C does: an integer quotient is rounded towards zero."""
    return ops.truncatediv(x, y) if x.dtype.kind in "iu" else ops.divide(x, y)


def compute_mean(x: Any, axes: Any, keepdims: bool) -> Any:
    """Return the mean over ``axes`` in the dtype of ``x``. An integer mean is truncated."""
    return cast(ops.reduce_mean(x, axes, keepdims=keepdims), x.dtype)


def reshape_inferring(x: Any, sizes: list[int]) -> Any:
    """Reshape ``x``. If ``sizes`` has a -1 beside a 0, infer it from the non-zero sizes alone."""
    if -1 in sizes and 0 in sizes:
        known_product = math.prod(size for size in sizes if size > 0)
        inferred = math.prod(filter(None, require_shape(x))) // known_product
        sizes = [inferred if size == -1 else size for size in sizes]
    return ops.reshape(x, sizes)


def parse_range_inputs(start: Any, limit: Any, delta: Any) -> list[Any]:
    """Return the inputs of a range as NumPy scalars, if they are finite and ``delta`` is not 0."""
    scalars = [require_array(value).reshape(())[()] for value in (start, limit, delta)]
    if not scalars[2] or not np.isfinite(scalars).all():
        raise ArgumentError(
            "a range needs a finite start, limit and non-zero delta, "
            f"got {', '.join(map(str, scalars))}"
        )
    return scalars


def make_range(start: Any, delta: Any, count: int, dtype: Any) -> Any:
    """Return ``start + index * delta`` in ``dtype``, for each index below ``count``."""
    count = max(count, 0)
    check_size([count], np.int64)
    return np.array(start, dtype) + np.arange(count).astype(dtype) * np.array(delta, dtype)
