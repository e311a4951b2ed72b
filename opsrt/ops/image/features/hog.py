"""Histograms of oriented gradients (HOG), and Dalal and Triggs's linear detector on them."""

import math
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes

Norm = Literal["l2_hys", "l2", "l1", "l1_sqrt"]
Side = Annotated[int, opsrt.Between(1, 2**15)]
Blocks = Annotated[opsrt.Floats, opsrt.Rank(5, 5)]

_EPSILON = 1e-5
_HYSTERESIS_LIMIT = 0.2


class Detections(NamedTuple):
    boxes: opsrt.Int32
    scores: opsrt.Floats


def _compute_strongest_gradient(image: Array) -> tuple[Array, Array, Array]:
    """Return gy, gx and the squared magnitude of each pixel's strongest channel.

    ``image`` is (N, H, W, C). A central difference that would leave the image is 0.
    """
    strongest: Any = None
    for channel in opsrt.split_channels(image):
        pixels = opsrt.stencil(
            channel.astype(get_float_dtype(image.dtype)), 1, "reflect", 0, (1, 2)
        )
        gy, gx = pixels[1, 0] - pixels[-1, 0], pixels[0, 1] - pixels[0, -1]
        gradient: tuple[Array, ...] = gy, gx, gy * gy + gx * gx
        if strongest is not None:
            is_stronger = gradient[2] > strongest[2]
            pairs = zip(gradient, strongest, strict=True)
            gradient = tuple(np.where(is_stronger, new, old) for new, old in pairs)
        strongest = gradient
    return strongest  # type: ignore[no-any-return]


@opsrt.fuse
def _compute_votes(
    image: Array, row_offsets: Array, column_offsets: Array, *, bins: int
) -> tuple[Array, Array]:
    """Return each pixel's index into the cells' histograms, and its gradient's magnitude.

    The offsets sum to the index of the first bin of each pixel's cell. Pixels of ``image`` beyond
    their shapes are in no cell.
    """
    key = slice(None), slice(row_offsets.shape[1]), slice(column_offsets.shape[2])
    gy, gx, squared_magnitude = (part[key] for part in _compute_strongest_gradient(image))
    # Opposite directions share a bin, so turn each gradient into [0, 180) degrees.
    gx, gy = np.where((gy < 0) | ((gy == 0) & (gx < 0)), -gx, gx), np.abs(gy)
    indices = row_offsets + column_offsets
    for edge in range(1, bins):
        # Rounding makes the edges at multiples of 45 degrees exact.
        cosine, sine = (round(f(math.pi * edge / bins), 14) for f in (math.cos, math.sin))
        indices = indices + (gy * cosine >= gx * sine)
    return indices, np.sqrt(squared_magnitude)


def _compute_cell_histograms(images: Array, bins: int, cell_size: int) -> Array:
    """Return the (N, rows, columns, ``bins``) sums of the votes of (N, H, W, C) ``images``."""
    count, row_count, column_count = len(images), *(n // cell_size for n in images.shape[1:3])
    histograms = opsrt.full(
        (count, row_count, column_count, bins), 0, get_float_dtype(images.dtype)
    )
    index_dtype = np.int32 if histograms.size < 2**31 else np.int64
    rows = np.arange(count * row_count, dtype=index_dtype).reshape(count, row_count, 1)
    columns = np.arange(column_count, dtype=index_dtype).reshape(1, 1, column_count)
    indices, magnitudes = _compute_votes(
        images,
        (rows * (column_count * bins)).repeat(cell_size, 1),
        (columns * bins).repeat(cell_size, 2),
        bins=bins,
    )
    opsrt.accumulate_at(histograms.reshape(-1), indices, magnitudes)
    return histograms


def _normalize_blocks(blocks: Array, norm: Norm) -> Array:
    """Normalise each row of the matrix ``blocks`` in place, and return it."""
    if norm in ("l1", "l1_sqrt"):
        blocks /= blocks.sum(1, keepdims=True) + _EPSILON
        return np.sqrt(blocks, out=blocks) if norm == "l1_sqrt" else blocks
    blocks /= np.sqrt(np.einsum("ij,ij->i", blocks, blocks) + _EPSILON**2)[:, None]
    if norm == "l2_hys":
        return _normalize_blocks(np.minimum(blocks, _HYSTERESIS_LIMIT, out=blocks), "l2")
    return blocks


def _reshape_to_images(image: Array, axes: Axes) -> Array:
    """Return ``image``, of rank 2 to 4, with the axes (N, H, W, C)."""
    moved = np.moveaxis(image, opsrt.get_image_axes(image.ndim, axes), (0, 1))
    if image.ndim == 4:
        return moved.transpose(2, 0, 1, 3)
    return moved[None] if image.ndim == 3 else moved[None, ..., None]


def _infer_descriptor_shape(
    image: Shape, bins: int, cell_size: int, block_size: int, axes: Axes
) -> Shape:
    spatial_axes = opsrt.get_image_axes(len(image), axes)
    other_sizes = [size for axis, size in enumerate(image) if axis not in spatial_axes]
    if other_sizes and other_sizes[-1] not in (1, 2, 3, 4, None):
        raise opsrt.ShapeError(f"'image' needs 1 to 4 channels, got shape {image}")
    block_counts = [
        None if side is None else max(side // cell_size - block_size + 1, 0)
        for side in (image[axis] for axis in spatial_axes)
    ]
    return *other_sizes[:-1], *block_counts, block_size, block_size, bins


@opsrt.op(
    shape=_infer_descriptor_shape,
    dtype=lambda image: get_float_dtype(image),
    batch=lambda image, axes: int(len(image) == 4 and count_batch_axes(image, axes) > 0),
)
def hog_descriptor(
    image: Annotated[Image, opsrt.Rank(2, 4)],
    *,
    bins: Annotated[int, opsrt.Between(1, 180)] = 9,
    cell_size: Side = 8,
    block_size: Side = 2,
    norm: Norm = "l2_hys",
    axes: Axes = None,
) -> opsrt.Floats:
    """Compute histograms of oriented gradients, as scikit-image's ``hog`` does.

    Each pixel adds the gradient magnitude of its strongest channel to one of ``bins`` equal ranges
    of directions from 0 to 180 degrees, in its cell of ``cell_size`` pixels square. Each block of
    ``block_size`` cells square is then normalised by ``norm``; blocks are one cell apart.
    scikit-image's default block has 3 cells a side. The Arm Compute Library and OpenCV divide a
    pixel's vote between two bins, so weights trained on their descriptors do not fit this one.

    The result is (block rows, block columns, block_size, block_size, bins), after the first axis of
    a batch. It is float32 unless the image is float64. The image is (H, W), (H, W, C) or
    (N, H, W, C) with up to 4 channels, unless ``axes=(y, x)`` names another layout. The channels
    are then on the last axis that is neither y nor x.

    >>> ramp = np.tile(np.arange(4.0), (4, 1))
    >>> ops.hog_descriptor(ramp, bins=3, cell_size=4, block_size=1).round(3)
    array([[[[[1., 0., 0.]]]]])
    """
    shape: Any = _infer_descriptor_shape(image.shape, bins, cell_size, block_size, axes)
    blocks = opsrt.empty(shape, get_float_dtype(image.dtype))
    if not blocks.size:
        return blocks
    histograms = _compute_cell_histograms(_reshape_to_images(image, axes), bins, cell_size)
    means = (histograms / cell_size**2).reshape(*histograms.shape[:2], -1)
    windows = sliding_window_view(means, (block_size, block_size * bins), (1, 2))[:, :, ::bins]
    blocks.reshape(windows.shape)[...] = windows
    return _normalize_blocks(blocks.reshape(-1, block_size**2 * bins), norm).reshape(shape)


@hog_descriptor.strategy
def _(draw: Any) -> dict[str, Any]:
    height, width = draw.integer(0, 9), draw.size()
    shape = draw.choice([(height, width), (height, width, 3), (2, height, width, 1)])
    sizes = {"cell_size": draw.integer(1, 3), "block_size": draw.integer(1, 2)}
    return {"image": draw.array("image", shape, 0, 100), "bins": draw.choice([4, 3]), **sizes}


def _infer_detection_shapes(descriptor: Shape, weights: Shape) -> tuple[Shape, Shape]:
    opsrt.same_shape(**{"descriptor's blocks": descriptor[2:], "weights' blocks": weights[2:]})
    if 0 in weights:
        raise opsrt.ShapeError(f"'weights' needs at least one weight, got shape {weights}")
    return (None, 4), (None,)


def _compute_window_scores(descriptor: Array, weights: Array, stride: int) -> Array:
    """Return the dot product of ``weights`` with every window of ``descriptor``, as a matrix."""
    (row_count, column_count), (height, width) = descriptor.shape[:2], weights.shape[:2]
    y_stop, x_stop = max(row_count - height + 1, 0), max(column_count - width + 1, 0)
    dtype, block_length = get_float_dtype(descriptor.dtype), math.prod(weights.shape[2:])
    scores = np.zeros((y_stop, x_stop), dtype)[::stride, ::stride].copy()
    blocks = np.ascontiguousarray(descriptor, dtype)
    # One matrix product for each row of the window scores every block at each of its columns.
    for dy in range(height if scores.size else 0):
        rows = blocks[dy : dy + y_stop : stride].reshape(-1, block_length)
        products = opsrt.empty((width, len(rows)), dtype)
        opsrt.multiply_matrices(
            weights[dy].reshape(width, -1).astype(dtype, order="C"), rows.T, products
        )
        for dx, terms in enumerate(products.reshape(width, -1, column_count)):
            scores += terms[:, dx : dx + x_stop : stride]
    return scores


@opsrt.op(
    shape=_infer_detection_shapes, dtype=lambda descriptor: (np.int32, get_float_dtype(descriptor))
)
def hog_detect(
    descriptor: Blocks,
    weights: Annotated[opsrt.Floats, opsrt.Rank(5, 5), opsrt.Like("descriptor")],
    *,
    bias: float = 0,
    threshold: float = 0,
    stride: Side = 1,
    cell_size: Side = 8,
) -> Detections:
    """Find the windows of a HOG descriptor whose linear score is above ``threshold``.

    ``descriptor`` is the ``hog_descriptor`` of one image, and ``cell_size`` the one it was computed
    with. ``weights`` has the shape of the descriptor of one window, such as (15, 7, 2, 2, 9) for
    128 by 64 pixels. A window's score is its dot product with ``weights``, plus ``bias``. Windows
    are ``stride`` cells apart.

    ``boxes`` is (n, 4), with the pixel bounds (y1, x1, y2, x2) of the windows in raster order, and
    ``scores`` is (n,). Pass both to ``non_max_suppression`` to merge overlapping windows.

    >>> descriptor = np.reshape([0.0, 1.0, 0.5], (1, 3, 1, 1, 1))
    >>> ops.hog_detect(descriptor, np.ones((1, 1, 1, 1, 1)), threshold=0.75)
    Detections(boxes=array([[ 0,  8,  8, 16]], dtype=int32), scores=array([1.]))
    """
    scores = _compute_window_scores(descriptor, weights, stride) + bias
    is_detected = scores > threshold
    corners = np.argwhere(is_detected) * stride
    window_cells = np.add(weights.shape[:2], weights.shape[2:4]) - 1
    boxes = np.hstack([corners, corners + window_cells]) * cell_size
    if boxes.max(initial=0) >= 2**31:
        raise opsrt.ArgumentError(f"'cell_size' needs boxes that fit int32, got {cell_size}")
    return Detections(boxes.astype(np.int32), scores[is_detected])


@hog_detect.strategy
def _(draw: Any) -> dict[str, Any]:
    block_shape = 2, 2, draw.integer(1, 3)
    descriptor = draw.array("descriptor", (draw.integer(0, 5), draw.integer(0, 7), *block_shape))
    weights_shape = draw.integer(1, 2), draw.integer(1, 3), *block_shape
    return {
        "descriptor": descriptor,
        "weights": draw.array("weights", weights_shape, dtype=descriptor.dtype),
        "stride": draw.integer(1, 2),
    }
