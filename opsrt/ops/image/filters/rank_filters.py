"""Rank filters: the minimum, median or maximum of a neighbourhood."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.layouts import (
    Axes,
    Image,
    Matrix,
    check_kernel_shape,
    get_radii,
    infer_image_shape,
)

RankFunction = Literal["median", "min", "max"]
Mask = Literal["box", "cross", "disk"] | tuple[tuple[float | bool, ...], ...]

_MAX_MASK_SIZE = 9  # the sorting networks are unrolled
_BOX_3X3 = ((1, 1, 1),) * 3


def _merge_sorted(first: list[Array], second: list[Array]) -> list[Array]:
    """Merge the elementwise sorted lists ``first`` and ``second`` with Batcher's odd-even network.

    The tracer eliminates the comparisons whose results are unused.
    """
    if not first or not second:
        return first or second
    maximum = np.maximum(first[-1], second[-1])
    if len(first) == len(second) == 1:
        return [np.minimum(first[0], second[0]), maximum]
    (minimum, *even) = _merge_sorted(first[::2], second[::2])
    odd = _merge_sorted(first[1::2], second[1::2])
    pairs = [
        _merge_sorted(even[k : k + 1], odd[k : k + 1]) for k in range(max(len(even), len(odd)))
    ]
    *middle, _ = (item for pair in pairs for item in pair)
    return [minimum, *middle, maximum]


def _merge_runs(runs: Sequence[list[Array]]) -> list[Array]:
    """Merge ``runs``, each an elementwise sorted list of arrays, into one sorted list."""
    half = len(runs) // 2
    return _merge_sorted(_merge_runs(runs[:half]), _merge_runs(runs[half:])) if half else runs[0]


def _compute_square_median(columns: Sequence[list[Array]]) -> Array:
    """Return the median of a square neighbourhood whose ``columns`` are each sorted.

    After the rows are sorted too, each element is at least those above and to its left, and at most
    those below and to its right. Only a band along the antidiagonal can then contain the median.
    """
    side, median_rank = len(columns), len(columns) ** 2 // 2
    runs, discarded_count = [], 0
    for y, row in enumerate(zip(*columns, strict=True)):
        ordered = _merge_runs([[pixel] for pixel in row])
        first_candidate = sum((side - y) * (side - x) > median_rank + 1 for x in range(side))
        runs.append(ordered[first_candidate : (median_rank + 1) // (y + 1)])
        discarded_count += first_candidate
    return _merge_runs(runs)[median_rank - discarded_count]


def _apply_rank_filter(
    image: Array,
    mask: Matrix,
    function: RankFunction,
    border: opsrt.Border,
    border_value: float,
    axes: Axes,
) -> Array:
    """Return the ``function`` (minimum, median or maximum) of the pixels selected by ``mask``.

    Each distinct column of ``mask`` is sorted once and shared by the outputs that read it. The
    sorted columns are then merged.
    """
    radius_y, radius_x = get_radii(mask)
    stencil = opsrt.stencil(image, (radius_y, 0), border, border_value, axes)
    sorted_columns: dict[tuple[int, ...], list[Any]] = {}
    runs = []
    for dx, mask_column in enumerate(zip(*mask, strict=True), -radius_x):
        row_offsets = tuple(dy for dy, cell in enumerate(mask_column, -radius_y) if cell)
        if row_offsets and row_offsets not in sorted_columns:
            ordered = _merge_runs([[stencil[dy, 0]] for dy in row_offsets])
            sorted_columns[row_offsets] = [
                opsrt.stencil(x, (0, radius_x), border, border_value, axes) for x in ordered
            ]
        if row_offsets:
            runs.append([column_stencil[0, dx] for column_stencil in sorted_columns[row_offsets]])
    if function == "median" and all(len(run) == len(runs) for run in runs):
        return _compute_square_median(runs)
    ordered = _merge_runs(runs)
    return ordered[{"min": 0, "median": len(ordered) // 2, "max": -1}[function]]


@opsrt.op(shape=infer_image_shape, dtype=lambda image: image, jit=True)
def median3x3(
    image: Image, *, border: opsrt.Border = "replicate", border_value: float = 0, axes: Axes = None
) -> Image:
    """Take the median of each 3x3 neighbourhood, as OpenCV's ``medianBlur`` does.

    The result has the image's shape and dtype, and is NaN wherever a neighbour is. Layouts and
    borders are those of ``derivative``; OpenCV has only ``"replicate"``.

    >>> ops.median3x3(np.uint8([[10, 255, 20, 30]]))
    array([[10, 20, 30, 30]], dtype=uint8)
    """
    return _apply_rank_filter(image, _BOX_3X3, "median", border, border_value, axes)


def _build_mask(mask: Mask, size: int) -> Matrix:
    """Return ``mask`` as a matrix. A named pattern has sides of length ``size``."""
    if not isinstance(mask, str):
        return mask
    dy, dx = np.indices((size, size)) - size // 2
    patterns = {
        "box": np.ones((size, size), bool),
        "cross": (dy == 0) | (dx == 0),
        "disk": np.hypot(dy, dx) <= size / 2,
    }
    return tuple(map(tuple, patterns[mask].tolist()))


def _infer_masked_shape(image: Shape, mask: Mask, size: int, axes: Axes) -> Shape:
    cells = _build_mask(mask, size)
    check_kernel_shape("mask", cells, _MAX_MASK_SIZE)
    if not any(map(any, cells)):
        raise opsrt.ArgumentError("'mask' needs a cell that is not zero, got only zeros")
    return infer_image_shape(image, axes)


@opsrt.op(shape=_infer_masked_shape, dtype=lambda image: image, jit=True)
def non_linear_filter(
    image: Image,
    *,
    function: RankFunction = "median",
    mask: Mask = "box",
    size: Literal[3, 5, 7, 9] = 3,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Take the median, minimum or maximum of the pixels under a mask.

    ``mask`` names a pattern ``size`` pixels wide, or is a matrix with odd sides of at most 9, whose
    nonzero cells select the pixels. The disk holds the cells within ``size / 2`` of the centre,
    more than OpenCV's ``MORPH_ELLIPSE``. For an even number of pixels, the median is the upper
    middle one. Given the same mask and border, OpenCV's ``erode`` and ``dilate`` give the same
    values.

    The result has the image's shape and dtype, and is NaN wherever a pixel under the mask is.
    Layouts and borders are those of ``derivative``.

    >>> ops.non_linear_filter(np.uint8([[0, 0, 0], [0, 9, 0]]), function="max", mask="cross")
    array([[0, 9, 0],
           [9, 9, 9]], dtype=uint8)
    >>> ops.non_linear_filter(np.uint8([[5, 1, 7, 3]]), function="min", mask=[[1, 0, 1]])
    array([[1, 5, 1, 3]], dtype=uint8)
    """
    return _apply_rank_filter(image, _build_mask(mask, size), function, border, border_value, axes)


@non_linear_filter.strategy
def _(draw: Any) -> dict[str, Any]:
    if draw.boolean():
        return {"mask": draw.choice(["box", "cross", "disk"]), "size": draw.choice([3, 3, 5])}
    height, width = draw.choice([(3, 3), (1, 5), (3, 1)])
    return {"mask": [[1 - draw.integer(0, 1) for _ in range(width)] for _ in range(height)]}


@opsrt.op(shape=infer_image_shape, dtype=lambda image: image, jit=True)
def non_maxima_suppression3x3(
    image: Image | opsrt.Int32, *, border: opsrt.Border = "constant", axes: Axes = None
) -> Image | opsrt.Int32:
    """Keep each pixel that is the greatest of its 3x3 neighbourhood, and set the others to 0.

    Of two equal neighbours the later in raster order is kept, where the usual ``image ==
    dilate(image)`` keeps both. A pixel next to a NaN is set to 0. The result has the image's shape
    and dtype, and layouts are those of ``derivative``. Every border but ``"undefined"`` is zero,
    since a copy of the edge would suppress the last row and column.

    >>> ops.non_maxima_suppression3x3(np.uint8([[3, 1, 5, 5, 2]]))
    array([[3, 0, 0, 5, 0]], dtype=uint8)
    """
    stencil = opsrt.stencil(image, 1, border if border == "undefined" else "constant", 0, axes)
    preceding_offsets = [(-1, -1), (-1, 0), (-1, 1), (0, -1)]
    preceding_maximum = reduce(np.maximum, [stencil[dy, dx] for dy, dx in preceding_offsets])
    following_maximum = reduce(np.maximum, [stencil[-dy, -dx] for dy, dx in preceding_offsets])
    return np.where(
        (stencil[0, 0] >= preceding_maximum) & (stencil[0, 0] > following_maximum),
        stencil[0, 0],
        image.dtype.type(0),
    )
