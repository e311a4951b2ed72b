"""Box and Gaussian blurs."""

from typing import Literal

import opsrt
from opsrt import Array
from opsrt.ops.image.filters.correlation import (
    apply_filters,
    get_sum_dtype,
    make_separable_filter,
)
from opsrt.ops.image.layouts import Axes, Image, infer_image_shape

Rounding = Literal["floor", "nearest"]
Taps = tuple[int, ...]

BOX, BINOMIAL_3, BINOMIAL_5 = (1, 1, 1), (1, 2, 1), (1, 4, 6, 4, 1)


def _compute_weighted_mean(
    image: Array,
    taps: Taps,
    rounding: Rounding,
    border: opsrt.Border,
    border_value: float,
    axes: Axes,
) -> Array:
    """Filter ``image`` with ``taps`` along y and x, and divide once by the sum of the weights."""
    passes, weight_sum = make_separable_filter(taps, taps), sum(taps) ** 2
    dtype = get_sum_dtype(image.dtype, passes, weight_sum // 2)
    (total,) = apply_filters(image, [passes], dtype, border, border_value, axes)
    if dtype.kind == "f":
        return (total / weight_sum).astype(image.dtype)
    if rounding == "nearest":
        total = total + weight_sum // 2
    return (total // weight_sum).astype(image.dtype)


@opsrt.op(shape=infer_image_shape, dtype=lambda image: image, jit=True)
def box3x3(
    image: Image,
    *,
    rounding: Rounding = "floor",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Take the mean of each 3x3 neighbourhood.

    The result has the image's shape and dtype. Integer means are rounded down, as in OpenVX;
    ``rounding="nearest"`` gives OpenCV's ``blur``. Floats are not rounded. Layouts and borders are
    those of ``derivative``.

    >>> ops.box3x3(np.uint8([[0, 8, 0]]))
    array([[2, 2, 2]], dtype=uint8)
    >>> ops.box3x3(np.uint8([[0, 8, 0]]), rounding="nearest")
    array([[3, 3, 3]], dtype=uint8)
    """
    return _compute_weighted_mean(image, BOX, rounding, border, border_value, axes)


@opsrt.op(shape=infer_image_shape, dtype=lambda image: image, jit=True)
def gaussian3x3(
    image: Image,
    *,
    rounding: Rounding = "floor",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Blur with the weights [1, 2, 1] / 4 along y and x.

    Shapes, dtypes, borders and rounding are those of ``gaussian5x5``, so ``rounding="nearest"``
    gives OpenCV's ``GaussianBlur`` with size 3 and sigma 0, for unsigned images.

    >>> ops.gaussian3x3(np.uint8([[0, 10, 0]]))
    array([[2, 5, 2]], dtype=uint8)
    """
    return _compute_weighted_mean(image, BINOMIAL_3, rounding, border, border_value, axes)


@opsrt.op(shape=infer_image_shape, dtype=lambda image: image, jit=True)
def gaussian5x5(
    image: Image,
    *,
    rounding: Rounding = "floor",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Blur with the weights [1, 4, 6, 4, 1] / 16 along y and x.

    The result has the image's shape and dtype. Integer sums are exact and divided once, rounding
    down as in OpenVX; ``rounding="nearest"`` gives OpenCV's ``GaussianBlur`` with sigma 0, except
    that an exact half of an int16 image may round the other way. Floats are not rounded. Layouts
    and borders are those of ``derivative``.

    >>> ops.gaussian5x5(np.uint8([[0, 0, 30, 0, 0]]))
    array([[ 1,  7, 11,  7,  1]], dtype=uint8)
    >>> ops.gaussian5x5(np.uint8([[0, 0, 30, 0, 0]]), rounding="nearest")
    array([[ 2,  8, 11,  8,  2]], dtype=uint8)
    """
    return _compute_weighted_mean(image, BINOMIAL_5, rounding, border, border_value, axes)
