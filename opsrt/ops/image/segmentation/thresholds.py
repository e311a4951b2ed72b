"""Otsu's global threshold, and a threshold that follows the local mean."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.filters.box_blur import box_blur
from opsrt.ops.image.filters.gaussian_blur import gaussian_blur
from opsrt.ops.image.filters.windows import (
    MAX_WINDOW_SIZE,
    draw_filter_call,
    get_border_widths,
    infer_filtered_shape,
)
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes
from opsrt.ops.image.planes import infer_per_plane_shape, reshape_to_planes
from opsrt.ops.image.statistics.histograms import image_histogram


def _find_best_splits(values: Array, counts: Array, is_candidate: Array) -> Array:
    """Return for each row the last index of the lower class that maximises Otsu's criterion.

    ``values`` ascend along each row, and occur ``counts`` times. Only the indices in the mask
    ``is_candidate`` are considered. A row that cannot be split gives its first candidate.
    """
    lower_counts = counts.cumsum(1, np.float64)
    lower_sums = (values * counts).cumsum(1, np.float64)
    total_counts, total_sums = lower_counts[:, -1:], lower_sums[:, -1:]
    count_products = lower_counts * (total_counts - lower_counts)
    deviations = lower_sums * total_counts - total_sums * lower_counts
    variances = np.where(count_products > 0, deviations**2 / np.maximum(count_products, 1), 0)
    indices: Array = np.where(is_candidate, variances, -1).argmax(1)
    return indices


def _find_levels_by_histogram(image: Array, axes: Axes) -> Array:
    limits = np.iinfo(image.dtype)
    values = np.arange(limits.min, limits.max + 1)
    counts = image_histogram(image, bins=len(values), axes=axes).reshape(-1, len(values))
    levels: Array = values[_find_best_splits(values, counts, counts > 0)]
    return levels


def _find_levels_by_sorting(image: Array, axes: Axes) -> Array:
    planes = reshape_to_planes(image, axes).astype(get_float_dtype(image.dtype))
    pixels = planes.reshape(len(planes), math.prod(planes.shape[1:]))
    pixels[~np.isfinite(pixels)] = np.nan
    pixels.sort(1)
    is_finite = ~np.isnan(pixels)
    is_candidate = is_finite.copy()
    is_candidate[:, :-1] &= pixels[:, :-1] != pixels[:, 1:]
    values = np.where(is_finite, pixels, 0).astype(np.float64)
    if image.dtype.kind not in "iu":  # the criterion must neither overflow nor cancel
        values /= np.maximum(np.abs(values).max(1, keepdims=True), np.finfo(np.float64).tiny)
        values -= values[:, :1]
    levels: Array = pixels[
        np.arange(len(pixels)), _find_best_splits(values, is_finite, is_candidate)
    ]
    return levels + 0  # the sort leaves the order of -0.0 and 0.0 unspecified


def _infer_level_shape(image: Shape, axes: Axes) -> Shape:
    if any(image[axis] == 0 for axis in opsrt.get_image_axes(len(image), axes)):
        raise opsrt.ShapeError(f"'image' needs at least one pixel, got shape {image}")
    return infer_per_plane_shape(image, axes)


@opsrt.op(shape=_infer_level_shape, dtype=lambda image: image, batch=count_batch_axes)
def otsu_threshold(image: Image, *, axes: Axes = None) -> Image:
    """Return the level that splits each plane into the two classes of least variance.

    The foreground is ``image > level``, and the level is the greatest value of the background. For
    integers it is that of OpenCV's ``THRESH_OTSU`` and scikit-image's ``threshold_otsu``, except
    that a constant plane gives its value, where OpenCV gives 0. Floats are not binned, as they are
    in scikit-image. Non-finite pixels are ignored, and a plane without others gives NaN.

    The result has the image's dtype, and its axes other than y and x.

    >>> ops.otsu_threshold(np.uint8([[10, 12, 15], [200, 210, 11]]))
    array(15, dtype=uint8)
    """
    shape: Any = infer_per_plane_shape(image.shape, axes)
    pixel_count = math.prod(image.shape[axis] for axis in opsrt.get_image_axes(image.ndim, axes))
    if image.dtype.kind in "iu" and opsrt.reaches_threshold(pixel_count, 256**image.itemsize):
        return _find_levels_by_histogram(image, axes).astype(image.dtype).reshape(shape)
    return _find_levels_by_sorting(image, axes).astype(image.dtype).reshape(shape)


@opsrt.fuse
def _compare_with_means(image: Array, means: Array, bound: Array) -> Array:
    differences = image.astype(bound.dtype) - means.astype(bound.dtype)
    return np.where(differences > bound, np.uint8(255), np.uint8(0))


def _convert_offset(offset: float, dtype: np.dtype[Any]) -> Array:
    """Return the bound that a foreground pixel's difference from its mean exceeds."""
    if dtype.kind not in "iu":
        return np.array(-offset, get_float_dtype(dtype))
    level_count = 256**dtype.itemsize
    bound = math.floor(min(max(-offset, -level_count), level_count))
    return np.array(bound, f"i{2 * dtype.itemsize}")


@opsrt.op(
    shape=infer_filtered_shape,
    dtype=lambda: np.uint8,
    border=get_border_widths,
    batch=count_batch_axes,
)
def adaptive_threshold(
    image: Image,
    *,
    size: Annotated[int, opsrt.Between(3, MAX_WINDOW_SIZE)],
    offset: Annotated[float, opsrt.Between(-1e38, 1e38)] = 0,
    method: Literal["mean", "gaussian"] = "mean",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> opsrt.UInt8:
    """Return 255 where a pixel exceeds its window's mean minus ``offset``, and 0 elsewhere.

    The window has the odd side ``size``. Its mean is that of ``box_blur``, or for ``"gaussian"``
    that of ``gaussian_blur`` with a sigma of ``0.15 * size + 0.35``, so it is rounded for an
    integer image. This is OpenCV's ``adaptiveThreshold``, whose Gaussian mean may differ by 1, and
    whose weights up to size 9 come from a table. Layouts and borders are those of ``derivative``.

    >>> ops.adaptive_threshold(np.uint8([[50, 10, 60, 200, 150, 210]]), size=3, offset=5)
    array([[255,   0,   0, 255,   0, 255]], dtype=uint8)
    """
    options: Any = {"size": size, "border": border, "border_value": border_value, "axes": axes}
    if method == "mean":
        means = box_blur(image, **options)
    else:
        means = gaussian_blur(image, np.array(0.15 * size + 0.35), **options)
    return _compare_with_means(image, means, _convert_offset(offset, image.dtype))


@adaptive_threshold.strategy
def _(draw: Any) -> dict[str, Any]:
    return draw_filter_call(draw, [3])
