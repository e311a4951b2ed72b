"""The mean over a window of any size."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.image.filters.correlation import (
    apply_filters,
    get_sum_dtype,
    make_separable_filter,
)
from opsrt.ops.image.filters.windows import (
    Radii,
    WindowSize,
    draw_filter_call,
    get_border_widths,
    get_window_radii,
    infer_filtered_shape,
    pad_image,
    slice_axis,
)
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes

_MAX_DIRECT_RADIUS = 7  # up to this radius, adding every pixel is faster than partial sums
_RADIX = 4
# A float32 mean of uint8 is within 2**-15 of the exact one, itself at least 0.5 / area from a tie.
_MAX_FLOAT32_AREA = 2**14 - 1


def _shift(values: Array, offsets: range, is_vertical: bool, axes: Axes) -> list[Array]:
    """Return ``values`` read at each of ``offsets`` along y if ``is_vertical``, or else along x."""
    order = 1 if is_vertical else -1
    radii: Any = (max(offsets[-1], 1), 0)[::order]
    stencil: Any = opsrt.stencil(values, radii, axes=axes)
    return [stencil[(offset, 0)[::order]] for offset in offsets]


def _get_box_sum_dtype(image: np.dtype[Any], pixel_count: int) -> np.dtype[Any]:
    """Return the dtype for a sum of ``pixel_count`` pixels of dtype ``image``, and its rounding."""
    return get_sum_dtype(image, (((pixel_count,),),), pixel_count // 2)


def _sum_runs(
    values: Array,
    length: int,
    get_dtype: Callable[[int], np.dtype[Any]],
    is_vertical: bool,
    axes: Axes,
) -> Array:
    """Return the sum of the ``length`` elements that start at each element of ``values``.

    Each step adds ``_RADIX`` sums of the previous step, and the digits of ``length`` in that base
    select the partial sums that form a run. Unlike a running sum, this carries no rounding error or
    NaN outside a window. A sum that extends beyond ``values`` is unspecified. ``get_dtype(count)``
    is the dtype for a sum of ``count`` elements.
    """

    def add_shifted(offsets: range) -> Array:
        parts = _shift(values, offsets, is_vertical, axes)
        dtype = get_dtype(len(offsets) * offsets.step)
        return reduce(np.add, [part.astype(dtype) for part in parts])

    terms, span = [], 1
    while span <= length:
        if offsets := range(length % span, length % (span * _RADIX), span):
            terms.append(add_shifted(offsets).astype(get_dtype(length)))
        if span * _RADIX <= length:
            values = add_shifted(range(0, span * _RADIX, span))
        span *= _RADIX
    return reduce(np.add, terms)


def _get_area(radii: Radii) -> int:
    return (2 * radii[0] + 1) * (2 * radii[1] + 1)


def _divide_by_area(total: Array, area: int, dtype: np.dtype[Any]) -> Array:
    """Return the ``dtype`` means of the window sums ``total``. Integers are rounded to nearest."""
    means: Array
    if total.dtype.kind == "f":
        means = total / area
    elif dtype == np.uint8 and total.dtype == np.uint32 and area <= _MAX_FLOAT32_AREA:
        means = np.rint(total.astype(np.int32).astype(np.float32) * (1 / area))
    else:
        means = (total + area // 2) // area
    return means.astype(dtype)


def _make_box_filter(radii: Radii) -> Any:
    return make_separable_filter([1] * (2 * radii[0] + 1), [1] * (2 * radii[1] + 1))


def _blur_directly(image: Array, *, radii: Radii, **options: Any) -> Array:
    dtype = _get_box_sum_dtype(image.dtype, _get_area(radii))
    (total,) = apply_filters(image, [_make_box_filter(radii)], dtype, **options)
    return _divide_by_area(total, _get_area(radii), image.dtype)


def _blur_by_partial_sums(padded: Array, *, radii: Radii, axes: Axes) -> Array:
    y_length, x_length = (2 * radius + 1 for radius in radii)
    get_dtype = partial(_get_box_sum_dtype, padded.dtype)
    columns = _sum_runs(padded, y_length, get_dtype, True, axes)
    total = _sum_runs(columns, x_length, lambda count: get_dtype(count * y_length), False, axes)
    for axis, radius in zip(opsrt.get_image_axes(padded.ndim, axes), radii, strict=True):
        total = slice_axis(total, axis, 0, padded.shape[axis] - 2 * radius)
    return _divide_by_area(total, _get_area(radii), padded.dtype)


@opsrt.op(
    shape=infer_filtered_shape,
    dtype=lambda image: image,
    jit=True,
    border=get_border_widths,
    batch=count_batch_axes,
)
def box_blur(
    image: Image,
    *,
    size: WindowSize,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Take the mean of each window, as OpenCV's ``blur`` does.

    ``size`` is an odd side, or (height, width). The time for each pixel grows with its logarithm.
    The result has the image's shape and dtype. Integer sums are exact, and their means are rounded
    to nearest. Layouts and borders are those of ``derivative``; OpenCV's default is ``"reflect"``.

    >>> ops.box_blur(np.uint8([[0, 0, 0, 50, 0, 0, 0]]), size=5)
    array([[ 0, 10, 10, 10, 10, 10,  0]], dtype=uint8)
    """
    radii = get_window_radii(size)
    if max(radii) <= _MAX_DIRECT_RADIUS or not image.size:
        return _blur_directly(
            image, radii=radii, border=border, border_value=border_value, axes=axes
        )
    padded = pad_image(image, radii, border, border_value, axes)
    return _blur_by_partial_sums(padded, radii=radii, axes=axes)


@box_blur.strategy
def _(draw: Any) -> dict[str, Any]:
    return draw_filter_call(draw, [3, 1, (1, 5), (3, 19)])
