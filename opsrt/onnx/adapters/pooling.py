"""Pooling and unpooling, and sampling by a grid or by boxes."""

import math
from typing import Any, Literal

import numpy as np

from opsrt import Spec, check_size, ops
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_axis_size, require_ints, require_shape
from opsrt.onnx.adapters.convolution import AutoPad, Integers, convert_window_attributes
from opsrt.onnx.adapters.table import register

_BORDER_BY_PADDING_MODE: dict[str, Any] = {
    "zeros": "constant",
    "border": "replicate",
    "reflection": "reflect",
}


def _convert_to_column_major(indices: Any, sizes: tuple[int, ...]) -> Any:
    """Reverse the order of the last axes, which have ``sizes``, within flat ``indices``."""
    converted = indices - indices % math.prod(sizes)
    for axis, size in enumerate(sizes):
        coordinate = indices // math.prod(sizes[axis + 1 :]) % size
        converted = converted + coordinate * math.prod(sizes[:axis])
    return converted


@register("MaxPool", op="max_pool_nd")
def _convert_max_pool(
    x: Any,
    *,
    kernel_shape: Integers,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    dilations: Integers = (),
    pads: Integers = (),
    storage_order: Literal[0, 1] = 0,
    strides: Integers = (),
    output_count: int,
) -> Any:
    attributes = convert_window_attributes(auto_pad, strides, pads, dilations)
    attributes |= {"kernel_size": kernel_shape, "ceil_mode": bool(ceil_mode)}
    maxima = ops.max_pool_nd(x, **attributes)
    if output_count == 1:
        return maxima
    shape = require_shape(x)
    sample_starts = np.arange(shape[0]).reshape(-1, *[1] * (x.ndim - 1)) * math.prod(shape[1:])
    indices = ops.argmax_pool_nd(x, **attributes) + sample_starts
    return maxima, _convert_to_column_major(indices, shape[2:]) if storage_order else indices


@register("AveragePool", since=7, op="avg_pool_nd")
def _convert_average_pool(
    x: Any,
    *,
    kernel_shape: Integers,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    attributes = convert_window_attributes(auto_pad, strides, pads, dilations)
    attributes |= {"kernel_size": kernel_shape, "ceil_mode": bool(ceil_mode)}
    if ceil_mode and count_include_pad and not pads and auto_pad == "NOTSET":
        # Here alone, ONNX's tests and reference evaluator count what ceil_mode adds as padding.
        ones = [1] * len(kernel_shape)
        rows = zip(kernel_shape, strides or ones, dilations or ones, strict=True)
        overhangs = [(0, min(stride - 1, (size - 1) * step)) for size, stride, step in rows]
        attributes |= {"pads": overhangs, "ceil_mode": False}
    return ops.avg_pool_nd(x, include_padding=bool(count_include_pad), **attributes)


@register("LpPool", since=2, op="lp_pool_nd")
def _convert_lp_pool(
    x: Any,
    *,
    kernel_shape: Integers,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    dilations: Integers = (),
    p: int = 2,
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    attributes = convert_window_attributes(auto_pad, strides, pads, dilations)
    attributes |= {"kernel_size": kernel_shape, "ceil_mode": bool(ceil_mode)}
    return ops.lp_pool_nd(x, p=p, **attributes)


@register("GlobalAveragePool")
def _convert_global_average_pool(x: Any) -> Any:
    return ops.reduce_mean(x, tuple(range(2, x.ndim)), keepdims=True)


@register("GlobalMaxPool")
def _convert_global_max_pool(x: Any) -> Any:
    return ops.reduce_max(x, tuple(range(2, x.ndim)), keepdims=True)


@register("GlobalLpPool", since=2)
def _convert_global_lp_pool(x: Any, *, p: int = 2) -> Any:
    kernel_size = tuple(require_axis_size(x, axis) for axis in range(2, x.ndim))
    return ops.lp_pool_nd(x, kernel_size=kernel_size, p=p)


@register("MaxUnpool", since=9)
def _convert_max_unpool(
    x: Any,
    indices: Any,
    output_shape: Any = None,
    *,
    kernel_shape: Integers,
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    if output_shape is None:  # the shape is that of a transposed convolution
        attributes = convert_window_attributes("NOTSET", strides, pads, ())
        channel_count = require_axis_size(x, 1)
        weights = Spec((*kernel_shape, channel_count, channel_count), x.dtype)
        spec: Any = ops.conv_transpose_nd.infer(
            Spec(require_shape(x), x.dtype), weights, **attributes
        )
        output_shape = spec.shape
    shape = require_ints(output_shape)
    check_size(shape, x.dtype)
    zeros = np.broadcast_to(np.zeros((), x.dtype), math.prod(shape))
    return ops.scatter_nd_update(zeros, indices.reshape(-1, 1), x.reshape(-1)).reshape(shape)


@register("GridSample", since=16, op="grid_sample")
def _convert_grid_sample(
    x: Any,
    grid: Any,
    *,
    align_corners: int = 0,
    mode: Literal["linear", "nearest", "cubic", "bilinear", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Any:
    dtype = np.float64 if np.float64 in (x.dtype, grid.dtype) else np.float32
    method: Any = mode.removeprefix("bi")
    sampled = ops.grid_sample(
        cast(x, dtype),
        cast(grid, dtype),
        method=method,
        border=_BORDER_BY_PADDING_MODE[padding_mode],
        align_corners=bool(align_corners),
    )
    return cast(sampled, x.dtype)


def _register_roi_align(since: int, default_transformation: Any) -> None:
    @register("RoiAlign", since=since, op="roi_align")
    def convert_roi_align(
        x: Any,
        boxes: Any,
        batch_indices: Any,
        *,
        coordinate_transformation_mode: Literal[
            "half_pixel", "output_half_pixel"
        ] = default_transformation,
        mode: Literal["avg", "max"] = "avg",
        output_height: int = 1,
        output_width: int = 1,
        sampling_ratio: int = 0,
        spatial_scale: float = 1.0,
    ) -> Any:
        return ops.roi_align(
            *(x, boxes, batch_indices),
            output_size=(output_height, output_width),
            spatial_scale=spatial_scale,
            sampling_ratio=sampling_ratio,
            half_pixel_centers=coordinate_transformation_mode == "half_pixel",
            reduction="mean" if mode == "avg" else "max",
        )


_register_roi_align(10, "output_half_pixel")
_register_roi_align(16, "half_pixel")
