"""The median over a window of any size."""

from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.image.filters.rank_filters import non_linear_filter
from opsrt.ops.image.filters.sliding_median import (
    MAX_BYTE_WINDOW_AREA,
    compute_byte_medians,
    compute_rank_medians,
)
from opsrt.ops.image.filters.windows import (
    WindowSize,
    draw_filter_call,
    get_border_widths,
    get_window_radii,
    infer_filtered_shape,
    pad_image,
)
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes
from opsrt.ops.image.planes import reshape_from_planes, reshape_to_planes

_MAX_NETWORK_SIDE = 9  # up to this side, a sorting network is faster than a histogram


def _compute_plane_medians(padded: Array, height: int, width: int) -> Array:
    """Return the median of each ``height`` by ``width`` window of the plane ``padded``."""
    if padded.dtype == np.uint8 and height * width <= MAX_BYTE_WINDOW_AREA:
        return compute_byte_medians(padded, height, width)
    if padded.dtype.kind in "iu":
        minimum = np.int32(padded.min())
        return (compute_rank_medians(padded - minimum, height, width) + minimum).astype(
            padded.dtype
        )
    widened = padded.astype(np.promote_types(padded.dtype, np.float32))
    levels, ranks = np.unique(widened, return_inverse=True)
    medians: Array = levels[compute_rank_medians(ranks.reshape(padded.shape), height, width)]
    if np.isnan(levels[-1]):
        has_nan = np.isnan(widened)
        for axis, length in enumerate((height, width)):
            has_nan = np.lib.stride_tricks.sliding_window_view(has_nan, length, axis).any(-1)
        medians[has_nan] = np.nan
    return medians.astype(padded.dtype)


@opsrt.op(
    shape=infer_filtered_shape,
    dtype=lambda image: image,
    border=get_border_widths,
    batch=count_batch_axes,
)
def median_blur(
    image: Image,
    *,
    size: WindowSize,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Take the median of each window, as OpenCV's ``medianBlur`` does.

    ``size`` is an odd side, or (height, width). For uint8 and sides up to 181, the time for each
    pixel does not depend on it; otherwise it grows with the height. The result has the image's
    shape and dtype, and is NaN wherever the window has one. Layouts and borders are those of
    ``derivative``; OpenCV has only ``"replicate"``, and only uint8 beyond size 5.

    >>> ops.median_blur(np.uint8([[1, 1, 99, 99, 2, 2, 2]]), size=(1, 5))
    array([[1, 1, 2, 2, 2, 2, 2]], dtype=uint8)
    """
    radii = get_window_radii(size)
    height, width = (2 * radius + 1 for radius in radii)
    if not image.size:
        return image.copy()
    if max(height, width) <= _MAX_NETWORK_SIDE:
        mask = ((1,) * width,) * height
        return non_linear_filter(
            image, mask=mask, border=border, border_value=border_value, axes=axes
        )
    planes = reshape_to_planes(pad_image(image, radii, border, border_value, axes), axes)
    medians = np.stack([_compute_plane_medians(plane, height, width) for plane in planes])
    return reshape_from_planes(medians, image.shape, axes)


@median_blur.strategy
def _(draw: Any) -> dict[str, Any]:
    return draw_filter_call(draw, [3, (1, 11), (3, 1)], max_side=4)
