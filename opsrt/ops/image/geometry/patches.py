"""Extraction of sliding-window patches as vectors."""

import math
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import widen_to_float32

Pair = Annotated[tuple[int, int], opsrt.Between(1, 2**31 - 1)]
Padding = Annotated[Literal["valid", "same"], opsrt.Arg("i", codes=("valid",), other="same")]

_WORD_DTYPES = {16: np.complex128, 8: np.uint64, 4: np.uint32, 2: np.uint16, 1: np.uint8}
_GATHER_BAND_SIZE = 1 << 16  # pixels that the NumPy version gathers in one step
_SMALL_PATCH_BYTES = 128  # up to this size, one word is copied for a block of patches at a time
_PATCHES_PER_BLOCK = 64
_LONG_ROW_BYTES = 128  # from this patch row size, a strided copy is fastest


class _WindowAxis(NamedTuple):
    """Along one axis, tap ``k`` of patch ``p`` lies at ``start + p * stride + k * rate``."""

    start: int
    stride: int
    rate: int
    tap_count: int
    patch_count: int
    first_interior: int  # interior patches lie entirely inside the image
    interior_count: int


def _find_patches_in_bounds(start: int, stride: int, patch_count: int, length: int) -> range:
    """Return the patches ``p`` for which ``start + p * stride`` is in ``range(length)``."""
    return range(patch_count)[max(-(start // stride), 0) : max(-((start - length) // stride), 0)]


def _compute_window_axis(
    length: int, tap_count: int, stride: int, rate: int, padding: str
) -> _WindowAxis:
    """Return the geometry of a window of ``tap_count`` taps on an axis of ``length`` pixels."""
    extent = (tap_count - 1) * rate
    patch_count = len(range(0, length if padding == "same" else length - extent, stride))
    start = -(max((patch_count - 1) * stride + extent + 1 - length, 0) // 2)
    interior = _find_patches_in_bounds(start, stride, patch_count, length - extent)
    return _WindowAxis(start, stride, rate, tap_count, patch_count, interior.start, len(interior))


def _compute_window_axes(
    image: Array, sizes: Pair, strides: Pair, rates: Pair, padding: str
) -> list[_WindowAxis]:
    return list(
        map(_compute_window_axis, image.shape[1:3], sizes, strides, rates, (padding, padding))
    )


def _infer_shape(image: Shape, sizes: Pair, strides: Pair, rates: Pair, padding: str) -> Shape:
    if len(image) != 4:
        raise opsrt.ShapeError(
            f"'image' needs shape (N, H, W, C), got {image}; np.newaxis adds an axis"
        )
    counts = [
        None
        if length is None
        else _compute_window_axis(length, tap_count, stride, rate, padding).patch_count
        for length, tap_count, stride, rate in zip(image[1:3], sizes, strides, rates, strict=True)
    ]
    return (image[0], *counts, None if image[3] is None else math.prod(sizes) * image[3])


def _gather_patches(
    image: Array, y_window: _WindowAxis, x_window: _WindowAxis, out: Array, fill: Any
) -> None:
    """Write the patches of ``image`` to ``out`` with NumPy, padding with ``fill``."""
    count, height, width, depth = image.shape
    pixels = image.reshape(count, height * width, depth)
    patches = out.reshape(*out.shape[:3], y_window.tap_count, x_window.tap_count, depth)
    rows, columns = (
        window_axis.start
        + np.arange(window_axis.patch_count)[:, None] * window_axis.stride
        + np.arange(window_axis.tap_count) * window_axis.rate
        for window_axis in (y_window, x_window)
    )
    step = max(_GATHER_BAND_SIZE // (count * y_window.tap_count * columns.size), 1)
    x = columns[:, None, :]
    for top in range(0, len(rows), step):
        y, band = rows[top : top + step, None, :, None], patches[:, top : top + step]
        band[...] = pixels.take(y * width + x, 1, mode="clip")
        band[:, (y < 0) | (y >= height) | ((x < 0) | (x >= width))] = fill


def _copy_patches_numpy(*arguments: Any) -> None:
    image, window_axes, out = arguments[3:6]
    _gather_patches(
        image, _WindowAxis(*window_axes[0].tolist()), _WindowAxis(*window_axes[1].tolist()), out, 0
    )


@opsrt.loop
def _copy_border_patch(image: Array, ys: Any, xs: Any, patch: Array) -> None:
    """Copy rows ``ys`` and columns ``xs`` of ``image`` to ``patch``, padding with zeros."""
    height, width, depth = image.shape
    for y in ys:
        for x in xs:
            if 0 <= y < height and 0 <= x < width:
                for byte in range(depth):
                    patch[byte] = image[np.uint64(y), np.uint64(x), byte]
            else:
                for byte in range(depth):
                    patch[byte] = 0
            patch = patch[depth:]


@opsrt.loop
def _copy_interior_patches(
    source: Array, step: int, target: Array, size: int, count: int, word_offsets: Array
) -> None:
    """Copy ``count`` patches of ``size`` bytes that start ``step`` bytes apart in ``source``.

    Each row of ``word_offsets`` holds the source and target byte offsets of one word of a patch.
    """
    if size > _SMALL_PATCH_BYTES:
        for x in range(count):
            source_offset, target_offset = x * step, x * size
            for k in range(len(word_offsets)):
                word = source[np.uint64(source_offset + word_offsets[k, 0])]
                target[np.uint64(target_offset + word_offsets[k, 1])] = word
        return
    for first in range(0, count, _PATCHES_PER_BLOCK):
        for k in range(len(word_offsets)):
            source_offset, target_offset = word_offsets[k, 0], word_offsets[k, 1]
            for x in range(first, min(first + _PATCHES_PER_BLOCK, count)):
                word = source[np.uint64(source_offset + x * step)]
                target[np.uint64(target_offset + x * size)] = word


@opsrt.loop(numpy=_copy_patches_numpy)
def _copy_patches(
    start: int,
    stop: int,
    _worker: int,
    image: Array,
    window_axes: Array,
    out: Array,
    image_words: Array,
    out_words: Array,
    word_offsets: Array,
) -> None:
    """Write the rows of patches ``start`` to ``stop``, numbered across the batch, to ``out``.

    ``image`` and ``out`` are byte arrays, and ``image_words`` and ``out_words`` are their word
    views. ``window_axes`` holds the fields of a ``_WindowAxis`` for y and for x.
    """
    _, height, width, depth = image.shape
    y_start, y_stride, y_rate, y_taps, rows, first_row, interior_rows = window_axes[0]
    x_start, x_stride, x_rate, x_taps, columns, first, interior_columns = window_axes[1]
    size = out.shape[3]
    for row_index in range(start, stop):
        image_index, row = divmod(row_index, rows)
        y = y_start + row * y_stride
        interior_count = interior_columns if 0 <= row - first_row < interior_rows else 0
        for border_index in range(columns - interior_count):
            column = border_index if border_index < first else border_index + interior_count
            x = x_start + column * x_stride
            ys, xs = range(y, y + y_taps * y_rate, y_rate), range(x, x + x_taps * x_rate, x_rate)
            _copy_border_patch(image[image_index], ys, xs, out[image_index, row, column])
        if interior_count:
            source = ((image_index * height + y) * width + x_start + first * x_stride) * depth
            target = out_words[(row_index * columns + first) * size :]
            _copy_interior_patches(
                image_words[source:], x_stride * depth, target, size, interior_count, word_offsets
            )


def _compute_word_offsets(width: int, depth: int, sizes: Pair, rates: Pair) -> tuple[int, Array]:
    """Return a word size, and the byte offsets of a patch's words in the image and in the patch.

    ``depth`` is the size of a pixel in bytes. The last word of a contiguous run may overlap the
    previous one.
    """
    run_count, run_bytes = (1, sizes[1] * depth) if rates[1] == 1 else (sizes[1], depth)
    word_size = next(size for size in _WORD_DTYPES if size <= run_bytes)
    offsets = np.minimum(np.arange(0, run_bytes, word_size), run_bytes - word_size)
    word_offsets = opsrt.empty((sizes[0], run_count, len(offsets), 2), np.int64)
    y, x = np.arange(sizes[0])[:, None, None], np.arange(run_count)[:, None]
    word_offsets[..., 0] = (y * rates[0] * width + x * rates[1]) * depth + offsets
    word_offsets[..., 1] = (y * run_count + x) * run_bytes + offsets
    return word_size, word_offsets.reshape(-1, 2)


def _view_as_words(array: Array, size: int) -> Array:
    """Return a view of ``array`` whose element ``i`` is the ``size``-byte word at byte ``i``."""
    return np.ndarray(max(array.size - size + 1, 0), _WORD_DTYPES[size], array, strides=(1,))


@opsrt.op(shape=_infer_shape, dtype=lambda image: image, batch=lambda image: 1)
def extract_image_patches(
    image: opsrt.AnyArray,
    *,
    sizes: Pair,
    strides: Pair = (1, 1),
    rates: Pair = (1, 1),
    padding: Padding = "valid",
    out: Array = opsrt.ALLOCATED,
) -> opsrt.AnyArray:
    """Lay out each position of a sliding window as a vector, as ``tf.image.extract_patches`` does.

    An (N, H, W, C) image of any dtype gives (N, rows, columns, height * width * C), each patch
    ordered by row, column and channel. ``sizes``, ``strides`` and ``rates`` (the spacing within a
    patch) are (y, x) pairs; TensorFlow writes them as ``[1, y, x, 1]``.

    ``padding="valid"`` takes the patches that fit, which may be none, where TensorFlow can raise.
    ``"same"`` takes ``ceil(H / stride)`` rows of them and pads with zeros or empty strings, the
    smaller half above and to the left. ND4J pads by at most one there, whatever the size.

    >>> ops.extract_image_patches(np.arange(6).reshape(1, 2, 3, 1), sizes=(2, 2))
    array([[[[0, 1, 3, 4],
             [1, 2, 4, 5]]]])
    """
    if not out.size:
        return out
    y_window, x_window = window_axes = _compute_window_axes(image, sizes, strides, rates, padding)
    if image.dtype.kind in "TO":
        _gather_patches(image, y_window, x_window, out, "" if image.dtype.kind == "T" else b"")
        return out
    is_all_interior = all(
        window_axis.interior_count == window_axis.patch_count for window_axis in window_axes
    )
    if (
        is_all_interior
        and rates == (1, 1)
        and opsrt.reaches_threshold(sizes[1] * image.shape[3] * image.itemsize, _LONG_ROW_BYTES)
    ):
        windows = sliding_window_view(image, sizes, (1, 2))[:, :: strides[0], :: strides[1]]
        windows = windows.transpose(0, 1, 2, 4, 5, 3)
        opsrt.copy_into(out.reshape(windows.shape), windows)
        return out
    source, target = np.ascontiguousarray(image).view(np.uint8), out.view(np.uint8)
    word_size, word_offsets = _compute_word_offsets(source.shape[2], source.shape[3], sizes, rates)
    arrays = (
        source,
        np.array(window_axes, np.int64),
        target,
        _view_as_words(source, word_size),
        _view_as_words(target, word_size),
    )
    _copy_patches.parallel(
        len(image) * y_window.patch_count, out.nbytes / word_size / 2, *arrays, word_offsets
    )
    return out


@opsrt.fuse
def _add_arrays(first: Array, second: Array) -> Any:
    return first + second


def _accumulate_taps(patches: Array, axis: int, window_axis: _WindowAxis, length: int) -> Array:
    """Scatter-add the taps on axis 3 of ``patches`` into ``length`` pixels along ``axis``."""
    shape = [*patches.shape[:3], *patches.shape[4:]]
    shape[axis] = length
    total, leading_slices = opsrt.full(shape, 0, patches.dtype), [slice(None)] * axis
    for tap in range(window_axis.tap_count):
        start = window_axis.start + tap * window_axis.rate
        if inside := _find_patches_in_bounds(
            start, window_axis.stride, window_axis.patch_count, length
        ):
            first, last = (start + p * window_axis.stride for p in (inside[0], inside[-1]))
            lines = total[(*leading_slices, slice(first, last + 1, window_axis.stride))]
            terms = patches[:, :, :, tap][(*leading_slices, slice(inside.start, inside.stop))]
            _add_arrays(lines, terms, out=lines)
    return total


@extract_image_patches.gradient("image")
def _(grad: Array, image: Array, sizes: Pair, strides: Pair, rates: Pair, padding: str) -> Array:
    if not grad.size:
        return np.zeros_like(image)
    y_window, x_window = _compute_window_axes(image, sizes, strides, rates, padding)
    _, height, width, depth = image.shape
    patches = widen_to_float32(grad).reshape(*grad.shape[:3], *sizes, depth)
    return _accumulate_taps(_accumulate_taps(patches, 1, y_window, height), 2, x_window, width)


@extract_image_patches.strategy
def _(draw: Any) -> dict[str, Any]:
    def draw_pair(maximum: int) -> tuple[int, int]:
        return draw.integer(1, maximum), draw.integer(1, maximum)

    image = draw.array("image", draw.shape(4))
    return {"image": image, "sizes": draw_pair(3), "strides": draw_pair(3), "rates": draw_pair(2)}
