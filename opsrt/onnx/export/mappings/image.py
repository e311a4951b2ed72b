"""Mappings of the resizes and of the centre crop. Image sizes may be unknown."""

import math
from typing import Any

import numpy as np

import opsrt
from opsrt.core.spec import Spec
from opsrt.engine.ir.dims import get_max_size, get_min_size, is_same_size, is_static
from opsrt.engine.routines.resampling.taps import FRACTION_BITS
from opsrt.engine.tracing.numpy_rules.creation import create_iota
from opsrt.errors import FormatError
from opsrt.onnx.export.mapping_table import register_export
from opsrt.onnx.export.operators import emit_node, stack_sizes
from opsrt.ops.image.geometry.pil_resize import FILTERS
from opsrt.ops.image.geometry.resize import select_grid
from opsrt.ops.image.geometry.resize_taps import Grid, build_nearest_taps


def _make_indices(length: Any) -> Any:
    return np.arange(length) if is_static((length,)) else create_iota(length).astype(np.int64)


def _gather_along_axis(image: Any, indices: Any, axis: int) -> Any:
    """Like ``np.take``, for ``indices`` that are known to lie within the axis."""
    shape = (*image.shape[:axis], *indices.shape, *image.shape[axis + 1 :])
    return emit_node("Gather", image, indices, outputs=[(shape, image.dtype)], axis=axis)


@register_export("center_crop")
def _export_center_crop(image: Any, axes: Any, out: Any) -> Any:
    for axis in opsrt.get_image_axes(image.ndim, axes):
        margin = image.shape[axis] - out.shape[axis]
        start = (margin + margin // 2 % 2) // 2
        image = _gather_along_axis(image, np.arange(out.shape[axis]) + start, axis)
    return image


def _compute_pillow_taps(input_size: Any, output_size: Any, method: str) -> tuple[Any, Any]:
    """Return Pillow's source indices and float64 weights, of shape (output_size, tap_count)."""
    radius, evaluate_filter = FILTERS[method]
    step = np.divide(input_size, output_size)
    filter_scale = np.maximum(step, 1)
    centers, support = (_make_indices(output_size)[:, None] + 0.5) * step, radius * filter_scale
    first = np.maximum((centers - support + 0.5).astype(np.int64), 0)
    stop = np.minimum((centers + support + 0.5).astype(np.int64), input_size)
    tap_count = int(2 * radius) * get_max_size(input_size, output_size) // output_size + 1
    indices = first + _make_indices(tap_count)
    weights = evaluate_filter((indices - centers + 0.5) * (1 / filter_scale)) * (indices < stop)
    totals = weights.cumsum(1)[:, -1:]
    return np.minimum(indices, input_size - 1), weights / np.where(totals == 0, 1, totals)


def _resize_axis_as_pillow(image: Any, axis: int, output_size: Any, method: str) -> Any:
    input_size, dtype = image.shape[axis], image.dtype
    if is_same_size(input_size, output_size):
        return image
    if method == "nearest":
        halves = np.where(_make_indices(output_size) == 0, 0.5, 1.0)
        positions = np.cumsum(halves * np.divide(input_size, output_size))
        return _gather_along_axis(
            image, np.minimum(positions.astype(np.int64), input_size - 1), axis
        )
    indices, weights = _compute_pillow_taps(input_size, output_size, method)
    windows = _gather_along_axis(image, indices, axis)
    weights = weights[(..., *[None] * (image.ndim - 1 - axis))]
    if dtype == np.uint8:
        scaled = weights * 2**FRACTION_BITS
        integers = (scaled + np.where(scaled < 0, -0.5, 0.5)).astype(np.int32)
        totals = (windows * integers).sum(axis + 1, np.int32) + (1 << FRACTION_BITS - 1)
        clamped = np.clip(totals, 0, 255 << FRACTION_BITS).astype(np.uint32)
        return (clamped >> FRACTION_BITS).astype(dtype)
    totals = np.where(weights == 0, 0, windows.astype(np.float64) * weights).sum(axis + 1)
    if dtype.kind in "iu":
        totals = np.clip(np.rint(totals), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return totals.astype(dtype)


@register_export("pil_resize")
def _export_pil_resize(image: Any, size: Any, method: str, axes: Any) -> Any:
    y_axis, x_axis = opsrt.get_image_axes(image.ndim, axes)
    height, width = image.shape[y_axis], image.shape[x_axis]
    if not isinstance(size, tuple):
        size = [size * side // get_min_size(height, width) for side in (height, width)]
    # Pillow resizes the height first if it shrinks far more. With unknown sizes, the model has a
    # vertical pass on each side of the horizontal one, and one of the two changes nothing.
    lost_rows = height - size[0]
    excess = lost_rows - get_max_size(2 * (width - size[1]), 0)
    first_height = height - lost_rows * get_min_size(get_max_size(excess, 0), 1)
    steps = [(y_axis, first_height), (x_axis, size[1]), (y_axis, size[0])]
    for axis, output_size in steps[method == "nearest" :]:
        image = _resize_axis_as_pillow(image, axis, output_size, method)
    return image


def _emit_bilinear_resize(image: Any, axes: Any, out: Any, coordinate_mode: str) -> Any:
    image_axes = opsrt.get_image_axes(image.ndim, axes)
    size = [out.shape[axis] for axis in image_axes]
    if None in size:
        raise FormatError("'preserve_aspect_ratio' needs a known height and width")
    planes = np.moveaxis(image.astype(out.dtype), image_axes, (-2, -1))
    leading_shape = planes.shape[:-2]
    shape = (1, math.prod(leading_shape), *size)
    resized = emit_node(
        "Resize",
        *(planes.reshape(*shape[:2], *planes.shape[-2:]), None, None, stack_sizes(shape)),
        outputs=[(shape, out.dtype)],
        mode="linear",
        coordinate_transformation_mode=coordinate_mode,
    )
    return np.moveaxis(resized.reshape(*leading_shape, *size), (-2, -1), image_axes)


def _resize_by_nearest_pixels(image: Any, axes: Any, out: Any, grid: Grid) -> Any:
    """Gather TensorFlow's pixels, since ``Resize`` rounds positions differently."""
    for axis in opsrt.get_image_axes(image.ndim, axes):
        if not is_static((image.shape[axis],)) or out.shape[axis] is None:
            raise FormatError("it needs a known height and width; pil_resize does not")
        if out.shape[axis]:
            taps = build_nearest_taps(image.shape[axis], out.shape[axis], grid)
            image = _gather_along_axis(image, taps.starts, axis)
    return image


@register_export("resize_nearest_neighbor")
def _export_resize_nearest_neighbor(
    image: Any, align_corners: bool, half_pixel_centers: bool, axes: Any, out: Spec
) -> Any:
    return _resize_by_nearest_pixels(
        image, axes, out, select_grid(align_corners, half_pixel_centers)
    )


@register_export("image_resize")
def _export_image_resize(image: Any, method: str, antialias: bool, axes: Any, out: Spec) -> Any:
    if method == "nearest":
        return _resize_by_nearest_pixels(image, axes, out, select_grid(False, True))
    if method != "bilinear" or antialias:
        raise FormatError("it needs 'nearest', or 'bilinear' without 'antialias'; see pil_resize")
    return _emit_bilinear_resize(image, axes, out, "half_pixel")


@register_export("resize_bilinear")
def _export_resize_bilinear(
    image: Any, align_corners: bool, half_pixel_centers: bool, axes: Any, out: Spec
) -> Any:
    mode = (
        "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    )
    return _emit_bilinear_resize(image, axes, out, mode)
