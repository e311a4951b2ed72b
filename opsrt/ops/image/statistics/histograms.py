"""Histograms of images, and their equalisation."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import ALLOCATED, Array, Shape
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes, infer_image_shape
from opsrt.ops.image.planes import expand_plane_values, infer_per_plane_shape, reshape_to_batch

_LARGE_PLANE_PIXELS = 1 << 17  # from this size, each plane is processed by a separate call
_SMALL_PLANE_PIXELS = 1 << 12


def _compute_table_offsets(batch: Array, length: int) -> Array:
    """Return the (N, 1, 1, C) offsets of consecutive tables of ``length``, one for each plane."""
    count, channels = batch.shape[::3]
    end = count * channels * length
    table_offsets = np.arange(0, end, length).astype(np.uint16 if end <= 1 << 16 else np.int64)
    return table_offsets.reshape(count, 1, 1, channels)


@opsrt.fuse
def _add_table_offsets(batch: Array, table_offsets: Array) -> Array:
    indices: Array = batch + table_offsets
    return indices


def _count_values(batch: Array, length: int) -> Array:
    """Return the (planes, ``length``) histograms of ``batch``, whose values index the bins."""
    count, height, width, channels = batch.shape
    counts = opsrt.full((count * channels, length), 0, np.uint32)
    has_large_planes = opsrt.reaches_threshold(height * width, _LARGE_PLANE_PIXELS)
    if count == channels == 1 or (channels <= 4 and has_large_planes):
        for k in range(len(counts)):
            opsrt.accumulate_at(counts[k], batch[k // channels, :, :, k % channels], 1)
    elif batch.size:
        indices = _add_table_offsets(batch, _compute_table_offsets(batch, length))
        opsrt.accumulate_at(counts.ravel(), indices, 1)
    return counts


@opsrt.fuse
def _compute_bin_indices(image: Array, offset: float, span: float, bins: Array) -> Array:
    """Return each pixel's bin, or ``bins`` for a pixel outside [``offset``, ``offset + span``)."""
    value, count = image.astype(np.float64), bins.astype(np.float64)
    bin_index = np.minimum((value - offset) * count / span, count - 1)
    inside = (value >= offset) & (value < offset + span)
    return np.where(inside, bin_index, count).astype(np.int32).astype(bins.dtype)


def _infer_histogram_shape(
    image: Shape, bins: int, offset: float | None, range: float | None, axes: Axes
) -> Shape:
    if not math.isfinite(offset or 0):
        raise opsrt.ArgumentError(f"'offset' needs a finite number, got {offset}")
    if range is not None and not 0 < range < math.inf:
        raise opsrt.ArgumentError(f"'range' needs a finite number above 0, got {range}")
    return (*infer_per_plane_shape(image, axes), bins)


def _infer_histogram_dtype(image: np.dtype[Any], range: float | None) -> Any:
    if range is None and image.kind not in "iu":
        raise opsrt.ArgumentError(f"'range' is missing; a {image} image has no range of its own")
    return np.uint32


@opsrt.op(shape=_infer_histogram_shape, dtype=_infer_histogram_dtype, batch=count_batch_axes)
def image_histogram(
    image: Image,
    *,
    bins: Annotated[int, opsrt.Between(1, 1 << 24)] = 256,
    offset: float | None = None,
    range: float | None = None,
    axes: Axes = None,
) -> opsrt.UInt32:
    """Count the pixels of each plane in equal bins, as OpenVX does.

    A value ``v`` with ``offset <= v < offset + range`` goes to bin
    ``floor((v - offset) * bins / range)``, and others are ignored. By default the bins cover an
    integer dtype's values; floats start at 0 and need ``range``. OpenCV's ``calcHist`` rounds its
    scale, so it puts a value on a bin's edge in the bin below for some ranges.

    The uint32 result has the image's axes other than y and x, and then ``bins``.

    >>> ops.image_histogram(np.uint8([[0, 63, 64], [255, 255, 255]]), bins=4)
    array([2, 1, 0, 3], dtype=uint32)
    """
    batch, level_count = reshape_to_batch(image, axes), 256**image.itemsize
    start = float(-32768 * (image.dtype == np.int16) if offset is None else offset)
    bin_parameters = (
        start,
        float(range or level_count),
        np.array(bins, np.uint16 if bins < 1 << 16 else np.int32),
    )
    if level_count == 256 == bins and bin_parameters[:2] == (0, 256):
        counts = _count_values(batch, 256)
    elif level_count == 256 and opsrt.reaches_threshold(batch.shape[1] * batch.shape[2], 256):
        # Count the 256 values first, then bin those counts instead of every pixel.
        value_counts = _count_values(batch, 256)
        counts = opsrt.full((len(value_counts), bins), 0, np.uint32)
        opsrt.accumulate_at(
            counts.T, _compute_bin_indices(np.arange(256), *bin_parameters), value_counts.T
        )
    else:
        bin_indices = _compute_bin_indices(batch, *bin_parameters)
        counts = _count_values(bin_indices, bins + 1)[:, :bins].copy()
    plane_shape: Any = infer_per_plane_shape(image.shape, axes)
    return counts.reshape(*plane_shape, bins)


@image_histogram.strategy
def _(draw: Any) -> dict[str, Any]:
    return {"range": draw.choice((256.0, 1.0, 7.5, 100.0))}


@opsrt.fuse
def _apply_tables(batch: Array, table_offsets: Array, tables: Array) -> Array:
    """Map each plane of ``batch`` through its table, at ``table_offsets`` in ``tables``."""
    return opsrt.sample(tables, batch + table_offsets)


@opsrt.fuse
def _apply_channel_tables(frame: Array, *tables: Array) -> Array:
    """Map each channel of ``frame`` through its table. A 256-byte table compiles to shuffles."""
    return opsrt.merge_channels(list(map(opsrt.sample, tables, opsrt.split_channels(frame))))


def _build_equalization_tables_numpy(
    start: int,
    stop: int,
    worker: int,
    counts: Array,
    pixel_count: int,
    dtype_max: int,
    tables: Array,
) -> None:
    minimum_count = counts[np.arange(len(counts)), (counts > 0).argmax(1), None].astype(np.int64)
    cumulative_count = counts.cumsum(1, np.int64) - minimum_count
    remaining_count = pixel_count - minimum_count
    numerator = dtype_max * cumulative_count + remaining_count // 2
    equalized = numerator // np.maximum(remaining_count, 1)
    tables[...] = np.where(remaining_count, equalized, np.arange(counts.shape[1]))


@opsrt.loop(numpy=_build_equalization_tables_numpy)
def _build_equalization_tables(
    start: int,
    stop: int,
    worker: int,
    counts: Array,
    pixel_count: int,
    dtype_max: int,
    tables: Array,
) -> None:
    """Write the lookup tables of planes ``start`` to ``stop``, given their histograms ``counts``.

    The entry of a value that does not occur in the plane is unspecified.
    """
    for plane in range(start, stop):
        cumulative_count = remaining_count = 0
        for value in range(counts.shape[1]):
            count: Any = np.int64(counts[plane, value])
            if remaining_count:
                cumulative_count += count
                numerator = dtype_max * cumulative_count + remaining_count // 2
                tables[plane, value] = int(numerator / remaining_count)
            else:
                remaining_count = pixel_count - count if count else 0
                tables[plane, value] = 0 if remaining_count else value


def _equalize_into(image: Array, level_count: int, axes: Axes, out: Array) -> Array:
    """Write the equalised ``image``, whose values are all below ``level_count``, to ``out``."""
    batch, dtype_max = reshape_to_batch(image, axes), 256**image.itemsize - 1
    count, height, width, channels = batch.shape
    counts, pixel_count = _count_values(batch, level_count), height * width
    tables = np.empty(counts.shape, image.dtype)
    _build_equalization_tables.parallel(
        len(counts), 2 * counts.size, counts, pixel_count, dtype_max, tables
    )
    has_large_planes = count == 1 or opsrt.reaches_threshold(pixel_count, _LARGE_PLANE_PIXELS)
    if (
        has_large_planes
        and channels <= 4
        and image.flags.c_contiguous
        and np.may_share_memory(batch, image)
    ):
        for n in range(count):
            image_tables = [tables[n * channels + channel] for channel in range(channels)]
            _apply_channel_tables(batch[n], *image_tables, out=out.reshape(batch.shape)[n])
    else:
        _apply_tables(
            image,
            expand_plane_values(_compute_table_offsets(batch, level_count), image, axes),
            tables.ravel(),
            out=out,
        )
    return out


@opsrt.op(shape=infer_image_shape, dtype=lambda image: image, batch=count_batch_axes, inplace=True)
def equalize_histogram(
    image: opsrt.UInt8 | opsrt.UInt16, *, axes: Axes = None, out: Array = ALLOCATED
) -> opsrt.UInt8 | opsrt.UInt16:
    """Remap each plane's values so that its cumulative histogram is nearly linear.

    With ``C(v)`` the number of pixels up to ``v``, ``c`` that of the lowest value and ``D`` that
    of the others, ``v`` becomes ``top * (C(v) - c) / D``, with halves rounded up. ``top`` is the
    dtype's maximum, and a constant plane is unchanged. That is OpenVX's formula, where ACL divides
    by the number of pixels less one. OpenCV's ``equalizeHist`` works in float32 and rounds halves
    to even, so that on rare images it differs by one level.

    >>> ops.equalize_histogram(np.uint8([[50, 51], [51, 60]]))
    array([[  0, 170],
           [170, 255]], dtype=uint8)
    """
    if not image.size:
        return out
    spatial_axes = opsrt.get_image_axes(image.ndim, axes)
    pixel_count = image.shape[spatial_axes[0]] * image.shape[spatial_axes[1]]
    if image.itemsize == 1 or opsrt.reaches_threshold(pixel_count, _SMALL_PLANE_PIXELS):
        return _equalize_into(image, 256**image.itemsize, axes, out)
    # A 65,536-entry table would be far larger than these planes, so equalise the values' ranks.
    table_offsets = expand_plane_values(np.arange(image.size // pixel_count) << 16, image, axes)
    ranks = np.unique(image + table_offsets, return_inverse=True)[1].reshape(image.shape)
    ranks = (ranks - ranks.min(spatial_axes, keepdims=True)).astype(image.dtype)
    equalized = _equalize_into(ranks, pixel_count, axes, np.empty(image.shape, image.dtype))
    out[...] = np.where(ranks.any(spatial_axes, keepdims=True), equalized, image)
    return out
