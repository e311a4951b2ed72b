"""First derivatives of images: the centred difference, Sobel and Scharr."""

from typing import Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.image.filters.correlation import (
    Filter,
    apply_filters,
    get_sum_dtype,
    make_separable_filter,
)
from opsrt.ops.image.layouts import Axes, Image, infer_image_shape

Direction = Literal["xy", "x", "y"]
SobelSize = Literal[3, 5, 7]
FilterByDirection = dict[str, Filter]


class Gradients(NamedTuple):
    gx: Array
    gy: Array


def _make_operator(smoothing: tuple[int, ...], difference: tuple[int, ...]) -> FilterByDirection:
    """Return the x and y filters: ``difference`` along the axis and ``smoothing`` across it."""
    return {
        "x": make_separable_filter(smoothing, difference),
        "y": make_separable_filter(difference, smoothing),
    }


DERIVATIVE: FilterByDirection = {
    "x": (((0, 0, 0), (-1, 0, 1), (0, 0, 0)),),
    "y": (((0, -1, 0), (0, 0, 0), (0, 1, 0)),),
}
SCHARR = _make_operator((3, 10, 3), (-1, 0, 1))
SOBEL = {
    3: _make_operator((1, 2, 1), (-1, 0, 1)),
    5: _make_operator((1, 4, 6, 4, 1), (-1, -2, 0, 2, 1)),
    7: _make_operator((1, 6, 15, 20, 15, 6, 1), (-1, -4, -5, 0, 5, 4, 1)),
}


def _infer_dtypes(image: np.dtype[Any], operator: FilterByDirection, direction: Direction) -> Any:
    dtype = get_sum_dtype(image, operator["x"])
    return (dtype, dtype) if direction == "xy" else dtype


def _apply_operator(
    image: Array,
    operator: FilterByDirection,
    direction: Direction,
    border: opsrt.Border,
    border_value: float,
    axes: Axes,
) -> Gradients | Array:
    """Filter ``image`` with ``operator``, in one ``direction`` or in both for "xy"."""
    filters = [operator[axis] for axis in direction]
    derivatives = apply_filters(
        image, filters, get_sum_dtype(image.dtype, filters[0]), border, border_value, axes
    )
    return Gradients(*derivatives) if direction == "xy" else derivatives[0]


@opsrt.op(
    shape=infer_image_shape,
    dtype=lambda image, direction: _infer_dtypes(image, DERIVATIVE, direction),
    jit=True,
)
def derivative(
    image: Image,
    *,
    direction: Direction = "xy",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Gradients | Array:
    """Take the centred difference [-1, 0, 1] along x, y or both.

    The image is (H, W), (H, W, C) or (N, H, W, C), or has its y and x axes named by ``axes``.
    Channels never mix. ``direction="xy"`` returns ``(gx, gy)``; ``"x"`` or ``"y"`` computes and
    returns one array. Each has the image's shape, is not halved, and is positive where the image
    brightens rightwards or downwards. Integers are exact: uint8 gives int16, and uint16 and int16
    give int32. Half precision gives float32, and other floats keep their dtype.

    ``border`` defines the values outside the image: the nearest pixel (``"replicate"``),
    ``border_value`` (``"constant"``), or the image mirrored about its edge pixel (``"reflect"``).
    With ``"undefined"``, a border as wide as the stencil radius, here one pixel on every side, is
    zero in a fresh output and untouched in ``out=``.

    This is OpenCV's ``Sobel`` with ``ksize=1``, whose default border is ``"reflect"``.
    ``tf.image.image_gradients`` takes forward differences instead, and returns y first.

    >>> ops.derivative(np.uint8([[10, 20, 40]]), direction="x")
    array([[10, 30, 20]], dtype=int16)
    >>> ops.derivative(np.uint8([[10, 20, 40]]), border="constant").gx
    array([[ 20,  30, -20]], dtype=int16)
    """
    return _apply_operator(image, DERIVATIVE, direction, border, border_value, axes)


@opsrt.op(
    shape=infer_image_shape,
    dtype=lambda image, size, direction: _infer_dtypes(image, SOBEL[size], direction),
    jit=True,
)
def sobel(
    image: Image,
    *,
    size: SobelSize = 3,
    direction: Direction = "xy",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Gradients | Array:
    """Take Sobel gradients: a difference along one axis, smoothed along the other.

    The sums are unscaled, and directions, layouts, borders and dtypes are those of ``derivative``,
    except that size 7 gives int32 from uint8 too, where OpenCV's int16 saturates. Integer values
    equal OpenCV's ``Sobel`` with the same border, and floats agree to rounding error. With
    ``border="reflect"`` they equal ``tf.image.sobel_edges``, which stacks y before x.

    >>> ops.sobel(np.uint8([[200, 200, 0, 0]])).gx
    array([[   0, -800, -800,    0]], dtype=int16)
    """
    return _apply_operator(image, SOBEL[size], direction, border, border_value, axes)


@opsrt.op(
    shape=infer_image_shape,
    dtype=lambda image, direction: _infer_dtypes(image, SCHARR, direction),
    jit=True,
)
def scharr(
    image: Image,
    *,
    direction: Direction = "xy",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Gradients | Array:
    """Take Scharr gradients: [-1, 0, 1] along one axis, and [3, 10, 3] along the other.

    They depend less on an edge's angle than Sobel's do. The sums are unscaled and match OpenCV's
    ``Scharr`` with the same border. Directions, layouts, borders and dtypes are those of
    ``derivative``.

    >>> ops.scharr(np.uint8([[10, 20, 40]]), direction="x")
    array([[160, 480, 320]], dtype=int16)
    """
    return _apply_operator(image, SCHARR, direction, border, border_value, axes)
