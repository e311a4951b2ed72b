"""Linear filters with the caller's weights."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.filters.correlation import (
    Filter,
    apply_filters,
    get_sum_dtype,
    make_separable_filter,
)
from opsrt.ops.image.layouts import Axes, Image, Matrix, check_kernel_shape, infer_image_shape

OutputDType = Annotated[opsrt.DType, opsrt.Among(Image | opsrt.Int32)]

_MAX_KERNEL_SIZE = 255
_WEIGHT_LIMITS = np.iinfo(np.int16)


def _infer_shape(image: Shape, kernel: Matrix, axes: Axes) -> Shape:
    check_kernel_shape("kernel", kernel, _MAX_KERNEL_SIZE)
    return infer_image_shape(image, axes)


def _infer_dtype(image: np.dtype[Any], kernel: Matrix, dtype: Any) -> np.dtype[Any]:
    """Return the output dtype, after checking that the weights of ``kernel`` are valid for it."""
    output_dtype: np.dtype[Any] = image if dtype is None else dtype
    weights = [weight for row in kernel for weight in row]
    if not math.isfinite(sum(map(abs, weights))):
        raise opsrt.ArgumentError(f"'kernel' needs finite weights, got {kernel}")
    if output_dtype.kind not in "iu":
        return output_dtype
    if image.kind not in "iu":
        raise opsrt.DTypeError(f"'dtype' needs a float dtype for a float image, got {output_dtype}")
    for weight in weights:
        if not (weight.is_integer() and _WEIGHT_LIMITS.min <= weight <= _WEIGHT_LIMITS.max):
            raise opsrt.ArgumentError(
                f"'kernel' needs integers from {_WEIGHT_LIMITS.min} to {_WEIGHT_LIMITS.max} "
                f"for {output_dtype} results, got {weight}; divide with scale=, "
                'or pass dtype="float32"'
            )
    return output_dtype


def _factorize_kernel(kernel: Matrix, flip: bool, output_dtype: np.dtype[Any]) -> Filter:
    """Return ``kernel`` as a column pass and a row pass if it is separable, or else as one pass.

    ``flip`` rotates it by 180 degrees first. ``output_dtype`` sets the tolerance for float weights.
    """
    weights = np.flip(kernel) if flip else np.array(kernel)
    if min(weights.shape) > 1 and weights.any():
        y, x = np.unravel_index(np.abs(weights).argmax(), weights.shape)
        is_integral = (weights == np.rint(weights)).all() and np.abs(weights).max() < 2**31
        # Dividing the row by its greatest common divisor makes the column integral too.
        divisor = math.gcd(*map(int, weights[y])) if is_integral else weights[y, x]
        row = weights[y] / math.copysign(divisor, weights[y, x])
        column = weights[:, x] / row[x]
        tolerance = 0 if is_integral else 4 * float(np.finfo(get_float_dtype(output_dtype)).eps)
        if np.allclose(np.outer(column, row), weights, tolerance, 0):
            return make_separable_filter(column.tolist(), row.tolist())
    return (tuple(map(tuple, weights.tolist())),)


def _get_divisor(kernel: Matrix, scale: int) -> float:
    """Return ``scale``, or the normalising divisor of ``kernel`` if ``scale`` is 0."""
    return scale or max(1, abs(math.fsum(weight for row in kernel for weight in row)))


def _divide_saturating(total: Array, divisor: int, dtype: np.dtype[Any]) -> Array:
    """Return ``total / divisor``, truncated towards zero and clamped to the range of ``dtype``."""
    limits, unsigned_dtype = np.iinfo(dtype), f"u{total.dtype.itemsize}"
    if divisor > 1 and dtype.kind == "u":
        total = np.maximum(total, 0).astype(unsigned_dtype) // divisor
    elif divisor > 1:
        magnitude = (np.abs(total).astype(unsigned_dtype) // divisor).astype(total.dtype)
        total = np.where(total < 0, -magnitude, magnitude)
    return np.clip(total, int(limits.min), int(limits.max)).astype(dtype)


@opsrt.op(shape=_infer_shape, dtype=_infer_dtype, jit=True)
def convolution(
    image: Image,
    kernel: Matrix,
    *,
    scale: Annotated[int, opsrt.Between(0, 2**32 - 1)] = 1,
    dtype: OutputDType | None = None,
    flip: bool = False,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image | opsrt.Int32:
    """Weight each neighbourhood by ``kernel``, and divide the sum by ``scale``.

    ``kernel`` is a matrix with odd sides of at most 255. It is applied as a correlation, as in
    OpenCV's ``filter2D`` and the Arm Compute Library; ``flip=True`` rotates it by 180 degrees for a
    true convolution, as in OpenVX. ``scale=0`` stands for ``max(1, abs(sum(kernel)))``. A kernel
    that is a column times a row runs as two passes.

    The result has the image's shape, and ``dtype`` or else the image's. Integer results need an
    integer image and integer weights that fit int16: the sum is exact, the quotient is truncated
    towards zero, where OpenCV rounds, and values beyond the dtype saturate. Float results take any
    weights. Layouts and borders are those of ``derivative``.

    >>> ops.convolution(np.uint8([[10, 20, 40]]), [[1, 2, 1]], scale=4)
    array([[12, 22, 35]], dtype=uint8)
    >>> ops.convolution(np.uint8([[10, 20, 40]]), [[1, 0, -1]], scale=4, dtype="int16")
    array([[-2, -7, -5]], dtype=int16)
    """
    output_dtype = image.dtype if dtype is None else dtype
    passes, divisor = _factorize_kernel(kernel, flip, output_dtype), _get_divisor(kernel, scale)
    if output_dtype.kind in "iu":
        sum_type = get_sum_dtype(image.dtype, passes, int(divisor))
        (total,) = apply_filters(image, [passes], sum_type, border, border_value, axes)
        return _divide_saturating(total, int(divisor), output_dtype)
    sum_type = np.promote_types(get_float_dtype(image.dtype), get_float_dtype(output_dtype))
    (total,) = apply_filters(image, [passes], sum_type, border, border_value, axes)
    return (total if divisor == 1 else total / divisor).astype(output_dtype)


@convolution.strategy
def _(draw: Any) -> dict[str, Any]:
    def draw_weights(count: int) -> list[int]:
        return [draw.integer(-3, 9) for _ in range(count)]

    height, width = draw.choice([(3, 3), (1, 3), (5, 3), (3, 5), (1, 1), (9, 1)])
    if draw.boolean():
        return {"kernel": np.outer(draw_weights(height), draw_weights(width)).tolist()}
    return {"kernel": [draw_weights(width) for _ in range(height)]}
