"""Interpolation of feature maps at computed positions."""

import functools
import itertools
import math
import operator
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.nn.windows import Floats2D, FloatsND, Steps2D, expand_per_axis

_CUBIC_COEFFICIENT = -0.75


def _infer_sampled_shape(x: Shape, grid: Shape) -> Shape:
    spatial_rank = len(x) - 2
    is_batch_equal = len({x[0], grid[0]} - {None}) < 2
    if len(grid) != len(x) or grid[-1] not in (None, spatial_rank) or not is_batch_equal:
        raise opsrt.ShapeError(
            f"'grid' needs shape ({x[0]}, *sizes, {spatial_rank}) and rank {len(x)}, got {grid}"
        )
    if 0 in x[2:]:
        raise opsrt.ShapeError(f"'x' needs spatial axes that are not empty, got shape {x}")
    return (grid[0] if x[0] is None else x[0], x[1], *grid[1:-1])


def _compute_taps(position: Array, method: str) -> list[tuple[Array, Any]]:
    """Return the index, as a float, and the weight of each tap that interpolates ``position``."""
    if method == "nearest":
        return [(np.rint(position), 1)]
    start = np.floor(position)
    fraction = position - start
    if method == "linear":
        return [(start, 1 - fraction), (start + 1, fraction)]
    a = _CUBIC_COEFFICIENT
    inner = [((a + 2) * t - (a + 3)) * t * t + 1 for t in (fraction, 1 - fraction)]
    outer = [a * t * (1 - t) * (1 - t) for t in (fraction, 1 - fraction)]
    return [(start - 1, outer[0]), (start, inner[0]), (start + 1, inner[1]), (start + 2, outer[1])]


def _apply_border(index: Array, length: int, border: str, align_corners: bool) -> tuple[Any, Any]:
    """Return the float ``index`` as an integer in ``range(length)``, and whether to read it."""
    is_read = (index >= 0) & (index < length) if border == "constant" else True
    if border == "reflect":
        period = max(2 * (length - align_corners), 1)
        index = index % period
        index = np.where(index < length, index, period - (not align_corners) - index)
    # NaN becomes 0. The second bound is applied to integers, since float32 may round it up.
    bounded = np.where(index > 0, np.minimum(index, length), 0).astype(np.int64)
    return np.minimum(bounded, length - 1), is_read


@opsrt.op(shape=_infer_sampled_shape, dtype=lambda x: x, jit=True)
def grid_sample(
    x: FloatsND,
    grid: Annotated[FloatsND, opsrt.Like("x")],
    *,
    method: Literal["linear", "nearest", "cubic"] = "linear",
    border: Literal["constant", "replicate", "reflect"] = "constant",
    align_corners: bool = False,
) -> opsrt.Floats:
    """Interpolate ``x``, of shape (N, C, *spatial), at ``grid``, as PyTorch and ONNX do.

    ``grid`` is (N, *sizes, coordinates), and the result (N, C, *sizes). The coordinates start with
    the last axis: (x, y) for an image. They run from -1 to 1 between the outer edges of the pixels,
    or with ``align_corners`` between their centres. Outside, ``border="constant"`` reads zeros.

    >>> ops.grid_sample([[[0.0, 10.0]]], [[[-1.0], [0.5], [1.0]]], align_corners=True)
    array([[[ 0. ,  7.5, 10. ]]])
    """
    batch_size, channel_count, *lengths = x.shape
    points = widen_to_float32(grid).reshape(
        batch_size, 1, math.prod(grid.shape[1:-1]), len(lengths)
    )
    taps_by_axis = []
    for axis, length in enumerate(lengths):
        scale = (length - align_corners) / 2
        position = (points[..., -1 - axis] + 1) * scale - (0 if align_corners else 0.5)
        taps = []
        for index, weight in _compute_taps(position, method):
            bounded, is_read = _apply_border(index, length, border, align_corners)
            taps.append((bounded * math.prod(lengths[axis + 1 :]), is_read, weight))
        taps_by_axis.append(taps)
    pixels = widen_to_float32(x).reshape(batch_size, channel_count, math.prod(lengths))
    terms = []
    for corner in itertools.product(*taps_by_axis):
        offsets, flags, weights = zip(*corner, strict=True)
        values = np.take_along_axis(pixels, functools.reduce(operator.add, offsets), 2)
        if border == "constant":
            values = np.where(functools.reduce(operator.and_, flags), values, 0)
        terms.append(values * functools.reduce(operator.mul, weights))
    total: Array = functools.reduce(operator.add, terms)
    return total.reshape(batch_size, channel_count, *grid.shape[1:-1]).astype(x.dtype, copy=False)


@grid_sample.strategy
def _(draw: Any) -> dict[str, Any]:
    rank, batch_size = draw.integer(1, 2), draw.integer(0, 2)
    x = draw.array("x", (batch_size, draw.integer(0, 3), *draw.shape(rank, low=1)))
    return {"x": x, "grid": draw.array("grid", (batch_size, *draw.shape(rank), rank), -2, 2)}


def _infer_regions_shape(
    x: Shape, boxes: Shape, batch_indices: Shape, output_size: Steps2D
) -> Shape:
    if boxes[1] not in (None, 4) or len({boxes[0], batch_indices[0]} - {None}) > 1:
        raise opsrt.ShapeError(
            f"'boxes' and 'batch_indices' need shapes (K, 4) and (K,), got {boxes} and "
            f"{batch_indices}"
        )
    if 0 in x[2:]:
        raise opsrt.ShapeError(f"'x' needs spatial axes that are not empty, got shape {x}")
    box_count = batch_indices[0] if boxes[0] is None else boxes[0]
    return (box_count, x[1], *expand_per_axis(output_size, 2, "output_size"))


def _check_regions(x: Array, boxes: Array, batch_indices: Array) -> None:
    if not np.isfinite(boxes).all():
        raise opsrt.ArgumentError("'boxes' needs finite coordinates, got an infinity or a NaN")
    if (outside := batch_indices[(batch_indices < 0) | (batch_indices >= len(x))]).size:
        raise opsrt.ArgumentError(
            f"'batch_indices' needs values from 0 to {len(x) - 1}, got {outside[0]}"
        )


def _compute_bin_taps(
    start: float, size: float, bin_count: int, sampling_ratio: int, length: int
) -> tuple[Array, Array]:
    """Return the indices and the weights, each (bins, samples, 2), along one axis of a box."""
    bin_size = size / bin_count
    sample_count = sampling_ratio or max(math.ceil(min(bin_size, 2**62)), 1)
    opsrt.check_size((bin_count, sample_count, 2), np.float64)
    fractions = (np.arange(sample_count) + 0.5) / sample_count
    positions = start + (np.arange(bin_count)[:, None] + fractions) * bin_size
    is_read = (positions >= -1) & (positions <= length) & bool(sampling_ratio or size > 0)
    weight, lower = np.modf(np.where(is_read, positions, 0).clip(0, length - 1))
    indices = np.stack([lower, np.minimum(lower + 1, length - 1)], -1).astype(np.intp)
    return indices, np.stack([1 - weight, weight], -1) * is_read[..., None]


@opsrt.op(shape=_infer_regions_shape, dtype=lambda x: x, check=_check_regions)
def roi_align(
    x: Floats2D,
    boxes: Annotated[opsrt.Floats, opsrt.Rank(2, 2)],
    batch_indices: Annotated[opsrt.Integers, opsrt.Rank(1, 1)],
    *,
    output_size: Steps2D,
    spatial_scale: Annotated[float, opsrt.Between(0, 2**31)] = 1.0,
    sampling_ratio: Annotated[int, opsrt.Between(0)] = 0,
    half_pixel_centers: bool = True,
    reduction: Literal["mean", "max"] = "mean",
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Floats:
    """Pool each box of the (N, C, H, W) feature maps into ``output_size`` bins, as Mask R-CNN does.

    Box ``k`` is (x1, y1, x2, y2) times ``spatial_scale``, in ``x[batch_indices[k]]``. A bin is the
    mean of ``sampling_ratio`` bilinear samples along each axis, or with 0 about one for each pixel.
    As in ONNX, ``"max"`` takes the largest weighted pixel instead. Without ``half_pixel_centers``,
    torchvision's ``aligned``, pixel centres are integers and a box spans at least one pixel.

    >>> ops.roi_align([[[[0.0, 2.0, 4.0, 8.0]]]], [[0.0, 0.0, 4.0, 1.0]], [0], output_size=(1, 2))
    array([[[[1., 6.]]]])
    """

    def pool_box(index: int) -> None:
        corners = boxes[index].astype(np.float64).reshape(2, 2)[:, ::-1] * spatial_scale
        starts, sizes = corners[0] - 0.5 * half_pixel_centers, corners[1] - corners[0]
        sizes = sizes if half_pixel_centers else np.maximum(sizes, 1)
        sizes = np.nan_to_num(sizes)
        (rows, row_weights), (columns, column_weights) = (
            _compute_bin_taps(start, size, bin_count, sampling_ratio, length)
            for start, size, bin_count, length in zip(
                starts, sizes, out.shape[2:], x.shape[2:], strict=True
            )
        )
        opsrt.check_size((x.shape[1], rows.size, columns.size), np.float64)
        pixels = widen_to_float32(x[batch_indices[index]][:, rows[..., None, None, None], columns])
        weights = np.multiply.outer(row_weights, column_weights).astype(pixels.dtype)
        weighted, sample_axes = np.multiply(pixels, weights, order="C"), (2, 3, 5, 6)
        if reduction == "max":
            out[index] = weighted.max(sample_axes)
        else:
            out[index] = weighted.sum(sample_axes) / (rows.shape[1] * columns.shape[1])

    opsrt.each(pool_box, range(len(boxes)))
    return out


@roi_align.strategy
def _(draw: Any) -> dict[str, Any]:
    box_count = draw.integer(0, 3)
    return {
        "x": draw.array("x", (2, draw.integer(0, 3), *draw.shape(2, low=1))),
        "boxes": draw.array("boxes", (box_count, 4), -1, 6),
        "batch_indices": draw.array("batch_indices", [box_count], 0, 1),
        "spatial_scale": draw.real(0, 2),
    }
