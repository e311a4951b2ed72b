"""Exact weighted sums for linear filters, and their gradients.

A filter is a sequence of passes. Each pass is a matrix that is correlated with the result of the
previous pass, so a separable filter is a column followed by a row.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.layouts import Axes, Matrix, get_radii

Filter = tuple[Matrix, ...]


def make_separable_filter(column: Iterable[float], row: Iterable[float]) -> Filter:
    """Return the two-pass filter whose kernel is the outer product of ``column`` and ``row``."""
    return tuple((weight,) for weight in column), (tuple(row),)


@lru_cache(maxsize=256)
def get_sum_dtype(image: np.dtype[Any], passes: Filter, headroom: int = 0) -> np.dtype[Any]:
    """Return the narrowest dtype that holds the sums of ``passes`` over pixels of dtype ``image``.

    ``headroom`` is the largest value that the caller adds to a sum, such as a rounding offset.
    """
    if image.kind not in "iu":
        return get_float_dtype(image)
    low, high = int(np.iinfo(image).min), int(np.iinfo(image).max)
    for matrix in passes:
        term_ranges = [sorted((weight * low, weight * high)) for row in matrix for weight in row]
        low, high = (int(sum(column)) for column in zip(*term_ranges, strict=True))
    kind = "i" if low < 0 else "u"
    candidates = (np.dtype(f"{kind}{size}") for size in (2, 4, 8))
    return next(dtype for dtype in candidates if max(-low, high + headroom) <= np.iinfo(dtype).max)


def _sum_pairwise(terms: Sequence[Array]) -> Array:
    half = len(terms) // 2
    return _sum_pairwise(terms[:half]) + _sum_pairwise(terms[half:]) if half else terms[0]


def _compute_weighted_sum(stencil: Any, matrix: Matrix, dtype: np.dtype[Any]) -> Array:
    """Return the sum of the pixels of ``stencil`` weighted by ``matrix``, computed in ``dtype``.

    Pixels whose weights have the same magnitude share one multiplication.
    """
    radius_y, radius_x = get_radii(matrix)
    pixels_by_weight: dict[float, list[Array]] = {}
    for dy, row in enumerate(matrix, -radius_y):
        for dx, weight in enumerate(row, -radius_x):
            if weight:
                pixels_by_weight.setdefault(weight, []).append(stencil[dy, dx].astype(dtype))
    terms = []
    for weight, pixels in pixels_by_weight.items():
        if weight > 0 or -weight not in pixels_by_weight:
            total = _sum_pairwise(pixels)
            if -weight in pixels_by_weight:
                total = total - _sum_pairwise(pixels_by_weight[-weight])
            terms.append(total if weight == 1 else total * dtype.type(weight))
    return _sum_pairwise(terms or [stencil[0, 0].astype(dtype) * 0])


def apply_filters(
    image: Array,
    filters: Sequence[Filter],
    dtype: np.dtype[Any],
    border: opsrt.Border,
    border_value: float,
    axes: Axes,
) -> list[Array]:
    """Return one ``dtype`` array for each of ``filters``, correlated with ``image``.

    The filters share one stencil, so their first passes must have the same shape.
    """
    fill_value = float(
        opsrt.cast_scalar_checked(
            border_value if border == "constant" else 0, image.dtype, "border_value"
        )
    )
    image_stencil = opsrt.stencil(image, get_radii(filters[0][0]), border, fill_value, axes)
    results = []
    for passes in filters:
        stencil, pass_fill_value = image_stencil, fill_value
        for pass_count, (matrix, next_matrix) in enumerate(pairwise(passes), 1):
            pass_dtype = (
                dtype if dtype.kind not in "iu" else get_sum_dtype(image.dtype, passes[:pass_count])
            )
            pass_fill_value *= sum(map(sum, matrix))
            stencil = opsrt.stencil(
                _compute_weighted_sum(stencil, matrix, pass_dtype),
                get_radii(next_matrix),
                border,
                pass_fill_value,
                axes,
            )
        results.append(_compute_weighted_sum(stencil, passes[-1], dtype))
    return results


@opsrt.fuse
def _apply_flipped_filter(padded: Array, *, passes: Filter, axes: Axes) -> Array:
    """Apply the transposed filter to ``padded``: ``passes`` rotated by 180 degrees."""
    flipped = tuple(tuple(row[::-1] for row in matrix[::-1]) for matrix in passes)
    return apply_filters(padded, [flipped], get_float_dtype(padded.dtype), "constant", 0, axes)[0]


def compute_filter_vjp(grad: Array, passes: Filter, border: opsrt.Border, axes: Axes) -> Array:
    """Return the input gradient of the filter ``passes``, given its output's ``grad``."""
    if not grad.size:
        return grad
    radius_by_axis = dict(
        zip(
            opsrt.get_image_axes(grad.ndim, axes),
            np.sum(list(map(get_radii, passes)), 0),
            strict=True,
        )
    )
    pad_widths = [(radius_by_axis.get(axis, 0),) * 2 for axis in range(grad.ndim)]
    total: Array = _apply_flipped_filter(np.pad(grad, pad_widths), passes=passes, axes=axes)
    # Add the gradient of each border pixel to the image pixel that it is a copy of.
    for axis, radius in radius_by_axis.items():
        lines, length = total.swapaxes(0, axis), grad.shape[axis]
        if border in ("replicate", "reflect"):
            source_indices = np.pad(
                np.arange(length), radius, "reflect" if border == "reflect" else "edge"
            )
            for line in (*range(radius), *range(radius + length, len(lines))):
                lines[radius + source_indices[line]] += lines[line]
        total = lines[radius : radius + length].swapaxes(0, axis)
    return total
