"""The Harris and FAST corner detectors."""

import math
from functools import reduce
from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.filters.correlation import apply_filters, make_separable_filter
from opsrt.ops.image.filters.image_derivatives import SobelSize, sobel
from opsrt.ops.image.filters.rank_filters import non_maxima_suppression3x3
from opsrt.ops.image.layouts import Image, zero_border

_HALF_RING = [(-3, 0), (-3, 1), (-2, 2), (-1, 3), (0, 3), (1, 3), (2, 2), (3, 1)]
_RING = [*_HALF_RING, *((-dy, -dx) for dy, dx in _HALF_RING)]
_MIN_CELL_SIZE = 8  # pixels


class Corners(NamedTuple):
    positions: Array
    strengths: Array


def _infer_shapes(image: Shape) -> tuple[Shape, Shape]:
    if len(image) not in (2, 3) or image[2:] not in ((), (1,), (None,)):
        raise opsrt.ShapeError(
            f"'image' needs shape (H, W) or (H, W, 1), got {image}; pass one grey image at a time"
        )
    return (None, 2), (None,)


def _infer_dtypes(image: np.dtype[Any]) -> tuple[Any, Any]:
    return np.int32, get_float_dtype(image)


def _collect_corners(strengths: Array, is_corner: Array) -> Corners:
    """Return the positions and ``strengths`` of the pixels where ``is_corner``, in raster order."""
    indices = np.flatnonzero(is_corner)
    positions = np.empty((indices.size, 2), np.int32)
    np.divmod(indices, is_corner.shape[1], positions[:, 1], positions[:, 0], casting="unsafe")
    return Corners(positions, strengths.ravel()[indices].astype(get_float_dtype(strengths.dtype)))


def _get_harris_radius(size: int, block_size: int) -> int:
    """Return the combined radius of the Sobel filter, the block sum and the 3x3 suppression."""
    return size // 2 + block_size // 2 + 1


@opsrt.fuse
def _find_harris_peaks(
    image: Array,
    threshold: Array,
    sensitivity: Array,
    *,
    size: SobelSize,
    block_size: int,
    border: opsrt.Border,
    border_value: float,
) -> tuple[Array, Array]:
    """Return the Harris response at its local maxima above ``threshold``, and their mask."""
    dtype, box_filter = threshold.dtype, [make_separable_filter([1] * block_size, [1] * block_size)]
    gradients = sobel(image, size=size, border=border, border_value=border_value)
    gx, gy = (gradient.astype(dtype) for gradient in gradients)
    sum_xx, sum_yy, sum_xy = (
        apply_filters(product, box_filter, dtype, border, border_value * border_value, None)[0]
        for product in (gx * gx, gy * gy, gx * gy)
    )
    # Scaling last keeps the sums of small gradients exact, so that identical corners tie.
    pixel_max = np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1
    scale = (pixel_max * 2 ** (size - 1) * block_size) ** -4
    response = (sum_xx * sum_yy - sum_xy * sum_xy - sensitivity * (sum_xx + sum_yy) ** 2) * scale
    peaks = non_maxima_suppression3x3(np.where(response > threshold, response, 0))
    if border == "undefined":
        peaks = zero_border(peaks, _get_harris_radius(size, block_size))
    return peaks, peaks != 0


@opsrt.loop(same_in_python=True)
def _mark_separated_points(
    positions: Array,
    min_distance: float,
    cell_size: int,
    cell_heads: Array,
    next_in_cell: Array,
    is_kept: Array,
) -> None:
    """Set ``is_kept`` for each point with no earlier kept point closer than ``min_distance``.

    Kept points form a linked list for each square grid cell of side ``cell_size``. ``cell_heads``
    holds each list's first point and ``next_in_cell`` the links; -1 ends a list.
    """
    for point in range(len(positions)):
        x, y = int(positions[point, 0]), int(positions[point, 1])
        row, column = y // cell_size, x // cell_size
        is_separated = True
        for cell_row in range(row, row + 3):
            for cell_column in range(column, column + 3):
                other = cell_heads[cell_row, cell_column]
                while is_separated and other >= 0:
                    dx, dy = x - int(positions[other, 0]), y - int(positions[other, 1])
                    is_separated = dx * dx + dy * dy >= min_distance * min_distance
                    other = next_in_cell[other]
        is_kept[point] = is_separated
        if is_separated:
            next_in_cell[point] = cell_heads[row + 1, column + 1]
            cell_heads[row + 1, column + 1] = point


def _select_separated_points(
    positions: Array, min_distance: float, shape: tuple[int, ...]
) -> Array:
    """Return the mask that greedily keeps ``positions`` at least ``min_distance`` apart."""
    cell_size = max(math.ceil(min(min_distance, max(shape))), _MIN_CELL_SIZE)
    cell_heads = opsrt.full([length // cell_size + 3 for length in shape[:2]], -1, np.int64)
    next_in_cell, is_kept = np.empty(len(positions), np.int64), np.empty(len(positions), bool)
    _mark_separated_points(positions, min_distance, cell_size, cell_heads, next_in_cell, is_kept)
    return is_kept


@opsrt.op(
    shape=_infer_shapes,
    dtype=_infer_dtypes,
    border=lambda size, block_size: dict.fromkeys((0, 1), _get_harris_radius(size, block_size)),
)
def harris_corners(
    image: Image,
    *,
    threshold: Annotated[float, opsrt.Between()] = 1e-5,
    min_distance: Annotated[float, opsrt.Between(0)] = 5.0,
    sensitivity: Annotated[float, opsrt.Between(0, 1)] = 0.04,
    size: SobelSize = 3,
    block_size: SobelSize = 3,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
) -> Corners:
    """Find Harris corners in an (H, W) image, strongest first and then in raster order.

    Returns int32 ``positions`` of shape (n, 2), each x then y, and ``strengths`` of shape (n,):
    float64 for a float64 image, and otherwise float32.

    Sobel gradients of ``size`` are divided by ``2 ** (size - 1) * block_size``, and by an integer
    dtype's maximum. With their products summed over each block into the matrix M, the strength is
    ``det(M) - sensitivity * trace(M) ** 2``, as in OpenCV's ``cornerHarris``. A corner is a local
    maximum above ``threshold``, with no stronger corner nearer than ``min_distance``. The threshold
    is absolute, as in OpenVX, where that of ``goodFeaturesToTrack`` is relative to the best corner.

    ``border`` extends the image and then its gradients, as in ``derivative``. With ``"undefined"``
    no corner lies within ``size // 2 + block_size // 2 + 1`` of an edge.

    >>> image = np.zeros((20, 20), np.uint8)
    >>> image[5:, 8:] = 255
    >>> ops.harris_corners(image).positions
    array([[8, 5]], dtype=int32)
    """
    parameters = (
        np.array(value, get_float_dtype(image.dtype)) for value in (threshold, sensitivity)
    )
    options: Any = {"size": size, "block_size": block_size, "border": border}
    positions, strengths = _collect_corners(
        *_find_harris_peaks(image, *parameters, border_value=border_value, **options)
    )
    order = np.argsort(-strengths, kind="stable")
    if min_distance > 2:  # local maxima are always at least 2 pixels apart
        order = order[_select_separated_points(positions.take(order, 0), min_distance, image.shape)]
    return Corners(positions.take(order, 0), strengths[order])


def _reduce_arcs(ring: list[Array], within_arc: np.ufunc, across_arcs: np.ufunc) -> Array:
    """Reduce each 9-pixel arc of ``ring`` by ``within_arc``, then the arcs by ``across_arcs``."""
    runs = [within_arc(ring[k], ring[(k + 1) % 16]) for k in range(1, 16, 2)]
    for step in 1, 2:
        runs = [within_arc(run, runs[(k + step) % 8]) for k, run in enumerate(runs)]
    # Each run of eight pixels makes one arc with the pixel before it, and one with that after.
    arcs = [
        within_arc(run, across_arcs(ring[2 * k], ring[(2 * k + 9) % 16]))
        for k, run in enumerate(runs)
    ]
    result: Array = reduce(across_arcs, arcs)
    return result


@opsrt.fuse
def _compute_fast_strengths(
    image: Array, threshold: Array, *, suppress: bool
) -> tuple[Array, Array]:
    """Return each pixel's FAST-9 strength, which is 0 if it is no corner, and the corner mask."""
    stencil = opsrt.stencil(image, 3)
    ring, center = [stencil[offset] for offset in _RING], stencil[0, 0]
    bright = np.maximum(_reduce_arcs(ring, np.minimum, np.maximum), center) - center
    dark = center - np.minimum(_reduce_arcs(ring, np.maximum, np.minimum), center)
    contrast = np.maximum(bright.astype(threshold.dtype), dark.astype(threshold.dtype))
    strengths = zero_border(np.where(contrast > threshold, contrast - 1, 0), 3)
    if suppress:
        strengths = non_maxima_suppression3x3(strengths)
    return strengths, strengths != 0


@opsrt.op(shape=_infer_shapes, dtype=_infer_dtypes, border=lambda: {0: 3, 1: 3})
def fast_corners(
    image: opsrt.UInt8 | opsrt.UInt16 | opsrt.Int16,
    *,
    threshold: Annotated[float, opsrt.Between(1, 65535)] = 10,
    suppress: bool = True,
) -> Corners:
    """Find FAST-9 corners in an (H, W) image, in raster order.

    Returns int32 ``positions`` of shape (n, 2), each x then y, and float32 ``strengths`` of shape
    (n,). A corner has, on the ring of 16 pixels at distance 3, nine contiguous pixels that are all
    brighter than it by more than ``threshold``, or all darker. So none lies within 3 pixels of an
    edge. The threshold is truncated to an integer, and a strength is the largest threshold that the
    corner passes.

    ``suppress`` keeps only the local maxima, by the rule of ``non_maxima_suppression3x3``. OpenCV's
    ``FastFeatureDetector`` finds the same corners, but its suppression drops both of two that tie.

    >>> image = np.zeros((9, 9), np.uint8)
    >>> image[3, 4] = 100
    >>> ops.fast_corners(image, threshold=20)
    Corners(positions=array([[4, 3]], dtype=int32), strengths=array([99.], dtype=float32))
    """
    integer_threshold = opsrt.cast_scalar_checked(
        int(threshold), np.dtype(f"u{image.itemsize}"), "threshold"
    )
    return _collect_corners(*_compute_fast_strengths(image, integer_threshold, suppress=suppress))
