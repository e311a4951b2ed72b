"""Convolutions and their transposes, quantized convolutions, and ``Col2Im``."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from opsrt import Spec, ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_axis_size, require_ints
from opsrt.formats.importer.tracing import get_spec
from opsrt.onnx.adapters.quantization import offset_and_saturate
from opsrt.onnx.adapters.table import register

AutoPad = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]
Integers = Sequence[int]

_PADDING_BY_AUTO_PAD = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def convert_window_attributes(
    auto_pad: str, strides: Integers, pads: Integers, dilations: Integers
) -> dict[str, Any]:
    """Return the ops' attributes for ONNX's, whose ``pads`` lists all starts and then all ends."""
    if len(pads) % 2:
        raise ArgumentError(f"'pads' needs a start and an end for each axis, got {list(pads)}")
    pairs = tuple(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True))
    return {
        "strides": tuple(strides) or 1,
        "pads": pairs if pairs and auto_pad == "NOTSET" else 0,
        "dilations": tuple(dilations) or 1,
        "padding": _PADDING_BY_AUTO_PAD.get(auto_pad, "valid"),
    }


def _check_kernel_shape(weights: Any, kernel_shape: Integers) -> None:
    shape = get_spec(weights).shape
    if kernel_shape and shape and None not in shape[2:] and shape[2:] != tuple(kernel_shape):
        raise ArgumentError(f"'kernel_shape' needs to be {shape[2:]}, got {tuple(kernel_shape)}")


def _align_axis(parameter: Any, trailing_rank: int) -> Any:
    """Return a scalar or a vector as an array that has ``trailing_rank`` more axes of size 1."""
    return parameter.reshape(-1, *[1] * trailing_rank)


def _add_bias(y: Any, bias: Any) -> Any:
    return y if bias is None else y + _align_axis(bias, y.ndim - 2)


@register("Conv", op="conv_nd")
def _convert_conv(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Integers = (),
    group: int = 1,
    kernel_shape: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    _check_kernel_shape(weights, kernel_shape)
    attributes = convert_window_attributes(auto_pad, strides, pads, dilations)
    return _add_bias(
        ops.conv_nd(x, weights, groups=group, weights_format="oik", **attributes), bias
    )


@register("ConvTranspose", op="conv_transpose_nd")
def _convert_conv_transpose(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Integers = (),
    group: int = 1,
    kernel_shape: Integers = (),
    output_padding: Integers = (),
    output_shape: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    """Every way to set the output's size becomes a pair of pads, where a negative pad extends."""
    _check_kernel_shape(weights, kernel_shape)
    attributes = convert_window_attributes(auto_pad, strides, pads, dilations)
    rank, pairs = weights.ndim - 2, []
    rows = zip(
        strides or [1] * rank,
        dilations or [1] * rank,
        attributes["pads"] or [(0, 0)] * rank,
        output_padding or [0] * rank,
        output_shape[-rank:] or [0] * rank,
        strict=True,
    )
    for axis, (stride, dilation, (before, after), extra, size) in enumerate(rows, 2):
        total = before + after
        if output_shape or auto_pad in _PADDING_BY_AUTO_PAD:
            total = (require_axis_size(weights, axis) - 1) * dilation + 1 + extra - stride
            if output_shape:
                total += require_axis_size(x, axis) * stride - size
            before = max((total + (auto_pad != "SAME_UPPER")) // 2, 0)
        pairs.append((before, total - before - extra))
    attributes |= {"pads": tuple(pairs), "padding": "valid"}
    y = ops.conv_transpose_nd(x, weights, groups=group, weights_format="oik", **attributes)
    return _add_bias(y, bias)


@register("ConvInteger", since=10)
def _convert_conv_integer(
    x: Any,
    weights: Any,
    x_zero_point: Any = None,
    weights_zero_point: Any = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Integers = (),
    group: int = 1,
    kernel_shape: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    _check_kernel_shape(weights, kernel_shape)
    # Sums of products of 8-bit integers are exact in float64, which BLAS multiplies.
    x, weights = cast(x, np.float64), cast(weights, np.float64)
    if x_zero_point is not None:
        x = x - x_zero_point.reshape(())
    if weights_zero_point is not None:
        weights = weights - _align_axis(weights_zero_point, weights.ndim - 1)
    attributes = convert_window_attributes(auto_pad, strides, pads, dilations)
    y = ops.conv_nd(x, weights, groups=group, weights_format="oik", **attributes)
    return cast(cast(y, np.int64), np.int32)


@register("QLinearConv", since=10)
def _convert_quantized_conv(
    x: Any,
    x_scale: Any,
    x_zero_point: Any,
    weights: Any,
    weights_scale: Any,
    weights_zero_point: Any,
    y_scale: Any,
    y_zero_point: Any,
    bias: Any = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Integers = (),
    group: int = 1,
    kernel_shape: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    sums = _convert_conv_integer(
        *(x, weights, x_zero_point, weights_zero_point),
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        kernel_shape=kernel_shape,
        pads=pads,
        strides=strides,
    )
    scale = _align_axis(x_scale * weights_scale / y_scale, x.ndim - 2)
    scaled = cast(_add_bias(sums, bias), np.float32) * scale
    return offset_and_saturate(scaled, cast(y_zero_point, np.float32), y_zero_point.dtype)


@register("Col2Im", since=18, op="col2im_nd")
def _convert_col2im(
    columns: Any,
    image_shape: Any,
    block_shape: Any,
    *,
    dilations: Integers = (),
    pads: Integers = (),
    strides: Integers = (),
) -> Any:
    sizes, kernel_size = require_ints(image_shape), require_ints(block_shape)
    attributes = convert_window_attributes("NOTSET", strides, pads, dilations)
    image = Spec((1, 1, *sizes), np.float32)
    pooled: Any = ops.max_pool_nd.infer(image, kernel_size=kernel_size, **attributes)
    channel_count = require_axis_size(columns, 1) // math.prod(kernel_size)
    shape = (require_axis_size(columns, 0), channel_count, *kernel_size, *pooled.shape[2:])
    return ops.col2im_nd(columns.reshape(shape), output_size=sizes, **attributes)
