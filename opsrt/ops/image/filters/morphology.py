"""Erosion and dilation with a rectangle of any size."""

from functools import reduce
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.image.filters.windows import (
    WindowSize,
    draw_filter_call,
    get_window_radii,
    infer_filtered_shape,
)
from opsrt.ops.image.layouts import Axes, Image

_MAX_WINDOWS_PER_SIDE = 3  # each step combines a window with this many on either side


def _plan_steps(radius: int) -> list[list[int]]:
    """Return for each step the offsets of the previous step's windows that it combines.

    The last step's window has ``radius``. Windows may overlap, since an extremum is idempotent.
    """
    steps, covered_radius = [], 0
    while covered_radius < radius:
        side, growth = 2 * covered_radius + 1, radius - covered_radius
        growth = min(growth, _MAX_WINDOWS_PER_SIDE * side)
        distances = [*range(side, growth, side), growth]
        steps.append([0, *distances, *(-distance for distance in distances)])
        covered_radius += growth
    return steps


def _compute_window_extrema(
    combine: np.ufunc,
    image: Array,
    size: WindowSize,
    border: opsrt.Border,
    border_value: float,
    axes: Axes,
) -> Array:
    """Reduce each window of ``size`` with ``combine``, which is np.minimum or np.maximum."""
    y_radius, x_radius = get_window_radii(size)
    # A reflected border repeats pixels of the window, as a replicated one does.
    step_border = border if border == "undefined" else "replicate"
    result = image
    for offsets in _plan_steps(y_radius):
        rows = opsrt.stencil(result, (max(offsets), 0), step_border, axes=axes)
        result = reduce(combine, [rows[dy, 0] for dy in offsets])
    for offsets in _plan_steps(x_radius):
        columns = opsrt.stencil(result, (0, max(offsets)), step_border, axes=axes)
        result = reduce(combine, [columns[0, dx] for dx in offsets])
    if border == "constant":
        # A window contains the constant if one of two opposite corners is outside the image.
        pixels = opsrt.stencil(image, (y_radius, x_radius), border, border_value, axes)
        result = reduce(combine, [result, pixels[-y_radius, -x_radius], pixels[y_radius, x_radius]])
    return result


@opsrt.op(shape=infer_filtered_shape, dtype=lambda image: image, jit=True)
def erode(
    image: Image,
    *,
    size: WindowSize = 3,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Take the minimum of each window, as OpenCV's ``erode`` does with a rectangle.

    ``size`` is an odd side, or (height, width). The time for each pixel grows with its logarithm.
    The result has the image's shape and dtype, and is NaN wherever the window has one. Layouts and
    borders are those of ``derivative``, and a constant border counts like any pixel.
    ``non_linear_filter`` takes other masks.

    >>> ops.erode(np.uint8([[9, 9, 9, 0, 9]]))
    array([[9, 9, 0, 0, 0]], dtype=uint8)
    >>> ops.erode(np.uint8([[9, 9, 9, 0, 9]]), size=5)
    array([[9, 0, 0, 0, 0]], dtype=uint8)
    """
    return _compute_window_extrema(np.minimum, image, size, border, border_value, axes)


@opsrt.op(shape=infer_filtered_shape, dtype=lambda image: image, jit=True)
def dilate(
    image: Image,
    *,
    size: WindowSize = 3,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Take the maximum of each window, as OpenCV's ``dilate`` does with a rectangle.

    It is the counterpart of ``erode``, with the same sizes, shapes, dtypes and borders.

    >>> ops.dilate(np.uint8([[0, 0, 0, 9, 0]]))
    array([[0, 0, 9, 9, 9]], dtype=uint8)
    """
    return _compute_window_extrema(np.maximum, image, size, border, border_value, axes)


def _draw_call(draw: Any) -> dict[str, Any]:
    return draw_filter_call(draw, [3, 1, (1, 5), (9, 3)])


erode.strategy(_draw_call)
dilate.strategy(_draw_call)
