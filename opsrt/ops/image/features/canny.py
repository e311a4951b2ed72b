"""Canny's edge detector."""

import math
from functools import lru_cache, reduce
from itertools import product
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.features.polar import Norm
from opsrt.ops.image.filters.correlation import get_sum_dtype
from opsrt.ops.image.filters.image_derivatives import SOBEL, SobelSize, sobel
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes, infer_image_shape, zero_border

Threshold = Annotated[float, opsrt.Between(0)]

# Pixel labels. A seed is a weak pixel that is on an edge and whose neighbours are unvisited.
_WEAK, _STRONG, _SEED = map(np.uint8, (1, 2, 4))
_SEED_WORD_MASK = 0x0101010101010101 * int(_SEED)
_HORIZONTAL, _VERTICAL, _DIAGONAL, _ANTIDIAGONAL = map(np.int16, range(4))
_TAN_22_5_DEGREES = 27146  # with 16 fractional bits, as in OpenCV
_BAND_SIZE = 1 << 16  # labels; each thread traces edges within its own bands


def _quantize_direction(gx: Array, gy: Array) -> Array:
    """Round each gradient's direction to a multiple of 45 degrees."""
    x, y = np.abs(gx), np.abs(gy)
    if x.dtype == np.int16:
        product_x = x.astype(np.uint16).astype(np.uint32) * _TAN_22_5_DEGREES
        scaled_x = (product_x >> 16).astype(np.int16)
        is_axis_aligned = [y <= scaled_x, y > scaled_x + 2 * x]
    else:
        x, y = (part.astype(np.float64) if part.dtype.kind == "i" else part for part in (x, y))
        is_axis_aligned = [(x + y) ** 2 < 2 * x * x, (x + y) ** 2 < 2 * y * y]
    diagonal = np.where((gx < 0) == (gy < 0), _DIAGONAL, _ANTIDIAGONAL)
    return np.where(
        is_axis_aligned[0], _HORIZONTAL, np.where(is_axis_aligned[1], _VERTICAL, diagonal)
    )


def _is_local_maximum(magnitudes: Any, direction: Array) -> Array:
    """Return where the stencil ``magnitudes`` has a local maximum along ``direction``.

    Of two equal horizontal or vertical neighbours, the first in raster order is the maximum.
    """
    cases = [direction == _HORIZONTAL, direction == _VERTICAL, direction == _DIAGONAL]
    before = np.select(
        cases, [magnitudes[0, -1], magnitudes[-1, 0], magnitudes[-1, -1]], magnitudes[-1, 1]
    )
    after = np.select(
        cases, [magnitudes[0, 1], magnitudes[1, 0], magnitudes[1, 1]], magnitudes[1, -1]
    )
    ties = (magnitudes[0, 0] == after) & (cases[0] | cases[1])
    is_maximum: Array = (magnitudes[0, 0] > before) & ((magnitudes[0, 0] > after) | ties)
    return is_maximum


@opsrt.fuse
def _label_candidates(
    image: Array, low: Array, high: Array, *, norm: Norm, **options: Any
) -> Array:
    """Label each pixel 0, ``_WEAK``, ``_STRONG`` or ``_SEED``.

    ``low`` and ``high`` are converted thresholds, and ``options`` are keyword arguments of
    ``sobel``.
    """
    axes = options["axes"]
    gx, gy = sobel(image, **options)
    x, y = gx.astype(low.dtype), gy.astype(low.dtype)
    magnitudes = opsrt.stencil(
        np.abs(x) + np.abs(y) if norm == "l1" else x * x + y * y, 1, "constant", 0, axes
    )
    # The radius-0 stencil schedules the directions in the same stage as the gradients.
    direction = opsrt.stencil(_quantize_direction(gx, gy), 0, axes=axes)[0, 0]
    is_candidate = _is_local_maximum(magnitudes, direction) & (magnitudes[0, 0] > low)
    labels = np.where(is_candidate, np.where(magnitudes[0, 0] > high, _STRONG, _WEAK), 0)
    if options["border"] == "undefined":
        labels = zero_border(labels, options["size"] // 2 + 1, axes)
    label_stencil = opsrt.stencil(labels, 1, "constant", 0, axes)
    strongest_neighbor = reduce(
        np.maximum, [label_stencil[dy, dx] for dy, dx in product((-1, 0, 1), repeat=2)]
    )
    return np.where(
        (label_stencil[0, 0] == _WEAK) & (strongest_neighbor == _STRONG), _SEED, label_stencil[0, 0]
    )


def _trace_edges_numpy(
    _start: int,
    _stop: int,
    _worker: int,
    labels: Array,
    row_stride: int,
    column_stride: int,
    *_rest: Any,
) -> None:
    """Label ``_STRONG`` every connected component of weak pixels that contains a seed."""
    if not (labels == _SEED).any():
        return
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    undecided = (labels == _WEAK) | (labels == _SEED)
    indices = np.flatnonzero(undecided)
    neighbors = indices[:, None] + [
        column_stride,
        row_stride - column_stride,
        row_stride,
        row_stride + column_stride,
    ]
    sources, directions = np.nonzero(undecided[neighbors])
    pairs = sources, np.searchsorted(indices, neighbors[sources, directions])
    adjacency = coo_array((np.ones(sources.size), pairs), (indices.size, indices.size))
    _, components = connected_components(adjacency, directed=False)
    labels[indices[np.isin(components, components[labels[indices] == _SEED])]] = _STRONG


@opsrt.loop(numpy=_trace_edges_numpy)
def _trace_edges(
    start: int,
    stop: int,
    _worker: int,
    labels: Array,
    row_stride: int,
    column_stride: int,
    words: Array,
    queue: Array,
    band_size: int,
) -> None:
    """Label ``_STRONG`` the weak pixels connected to the seeds in bands ``start`` to ``stop``.

    ``labels`` is flat, ``words`` is its int64 view, and ``queue`` is scratch of the same length. A
    seed adjacent to another band stays a seed. To avoid mispredicted branches, every index is
    written to the queue, and the tail advances only for those that qualify.
    """
    first, last = start * band_size, min(stop * band_size, labels.size)
    head = tail = first
    for word_index in range(first // 8, last // 8):
        if words[np.uint64(word_index)] & _SEED_WORD_MASK:
            for index in range(8 * word_index, 8 * word_index + 8):
                queue[np.uint64(tail)] = index
                tail += labels[np.uint64(index)] == _SEED
    while head < tail:
        center = queue[head]
        head += 1
        if first + row_stride + column_stride <= center < last - row_stride - column_stride:
            labels[center] = _STRONG
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    if dy or dx:
                        neighbor = np.uint64(center + dy * row_stride + dx * column_stride)
                        label = labels[neighbor]
                        labels[neighbor] = label + (label == _WEAK) * (_SEED - _WEAK)
                        queue[np.uint64(tail)] = neighbor
                        tail += label == _WEAK


@opsrt.fuse
def _convert_labels_to_edges(labels: Array) -> Array:
    return np.where(labels == _STRONG, np.uint8(255), np.uint8(0))


@lru_cache(maxsize=256)
def _convert_threshold(threshold: float, gradient_dtype: np.dtype[Any], norm: Norm) -> Array:
    """Return ``threshold`` in the scale and dtype of the magnitudes, which "l2" leaves squared."""
    value = threshold if norm == "l1" else threshold * threshold
    if gradient_dtype.kind == "f":
        return np.array(value, gradient_dtype)
    dtype = gradient_dtype if norm == "l1" else np.dtype(f"i{2 * gradient_dtype.itemsize}")
    return np.array(math.floor(min(value, np.iinfo(dtype).max)), dtype)


def _infer_shape(image: Shape, low: float, high: float, axes: Axes) -> Shape:
    if low > high:
        raise opsrt.ArgumentError(f"'low' cannot exceed 'high', got {low} and {high}")
    return infer_image_shape(image, axes)


def _get_border_widths(image: Shape, size: int, axes: Axes) -> dict[int, int]:
    return dict.fromkeys(opsrt.get_image_axes(len(image), axes), size // 2 + 1)


@opsrt.op(
    shape=_infer_shape,
    dtype=lambda: np.uint8,
    border=_get_border_widths,
    batch=count_batch_axes,
    inplace=True,
)
def canny(
    image: Image,
    low: Threshold,
    high: Threshold,
    *,
    size: SobelSize = 3,
    norm: Norm = "l1",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.UInt8:
    """Find edges one pixel wide: 255 on an edge and 0 elsewhere, in the image's shape.

    A candidate is a pixel whose Sobel gradient magnitude exceeds ``low`` and the magnitudes on
    either side of the edge. Connected candidates are an edge if one of them exceeds ``high``.
    Thresholds are in the unscaled units of ``sobel``, and nothing is blurred first. Layouts and
    borders are those of ``derivative``; the undefined border is ``size // 2 + 1`` wide.

    For a single-channel uint8 image and sizes 3 and 5, the result equals OpenCV's ``Canny``. For
    size 7, OpenCV drops four bits of each gradient. For a colour image, OpenCV returns one (H, W)
    edge map, from the channel with the largest gradient at each pixel; this op returns one for each
    channel. To get a single map, convert the image with ``rgb_to_grs`` first.

    >>> ops.canny(np.uint8([[0, 0, 200, 200], [0, 0, 200, 200]]), 100, 300)
    array([[  0, 255,   0,   0],
           [  0, 255,   0,   0]], dtype=uint8)
    """
    gradient_dtype = get_sum_dtype(image.dtype, SOBEL[size]["x"])
    spatial_axes = opsrt.get_image_axes(image.ndim, axes)
    # A one-pixel border of zeros removes the bounds checks from the search.
    padded_shape = [length + 2 * (axis in spatial_axes) for axis, length in enumerate(image.shape)]
    words = opsrt.empty([math.prod(padded_shape) // 8 + 1], np.int64)
    words[-1] = 0
    flat_labels = words.view(np.uint8)
    labels = flat_labels[: math.prod(padded_shape)].reshape(padded_shape)
    row_stride, column_stride = sorted(
        (labels.strides[axis] for axis in spatial_axes), reverse=True
    )
    for axis in spatial_axes:
        lines = labels.swapaxes(0, axis)
        lines[0] = lines[-1] = 0
        labels = lines[1:-1].swapaxes(0, axis)
    thresholds = (
        _convert_threshold(low, gradient_dtype, norm),
        _convert_threshold(high, gradient_dtype, norm),
    )
    options: Any = {"size": size, "border": border, "border_value": border_value, "axes": axes}
    _label_candidates(image, *thresholds, norm=norm, out=labels, **options)
    queue = opsrt.empty(flat_labels.shape, np.int32 if flat_labels.size < 2**31 else np.int64)
    # A final pass with a single band traces the edges that cross band boundaries.
    for band_size in sorted({min(_BAND_SIZE, flat_labels.size), flat_labels.size}):
        band_count = -(-flat_labels.size // band_size)
        _trace_edges.parallel(
            band_count,
            flat_labels.size / 4,
            flat_labels,
            row_stride,
            column_stride,
            words,
            queue,
            band_size,
        )
    _convert_labels_to_edges(labels, out=out)
    return out


@canny.strategy
def _(draw: Any) -> dict[str, Any]:
    low = draw.choice([0, 1, 5.5, 100, 400])
    return {"low": low, "high": low + draw.choice([0, 4, 300, 900])}
