"""Convolutions, pooling and grayscale dilation. ``use_cudnn_on_gpu`` does not affect the result."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from opsrt import get, ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.static_values import require_axis_size, require_ints, require_shape
from opsrt.tf.adapters.table import register

Padding = Literal["VALID", "SAME", "EXPLICIT"]
DataFormat = Literal["NHWC", "NCHW", "NDHWC", "NCDHW"]
Integers = Sequence[int]


def _get_channel_axis(data_format: str) -> int:
    return -1 if data_format.endswith("C") else 1


def _select_spatial(values: Sequence[Any], data_format: str, name: str, neutral: Any = 1) -> Any:
    """Return the spatial items of the attribute ``name``; its other two must be ``neutral``."""
    if not values:
        return ()
    spatial = list(values)
    others = spatial.pop(_get_channel_axis(data_format)), spatial.pop(0)
    if others != (neutral, neutral):
        raise ArgumentError(
            f"{name!r} needs {neutral} for the batch and the channels, got {values}"
        )
    return tuple(spatial)


def _convert_window_attributes(
    strides: Integers,
    padding: str,
    data_format: str,
    explicit_paddings: Integers = (),
    dilations: Integers = (),
) -> dict[str, Any]:
    """Return the ops' attributes for TensorFlow's, which cover the batch and the channels too."""
    pairs = list(zip(explicit_paddings[::2], explicit_paddings[1::2], strict=True))
    return {
        "strides": _select_spatial(strides, data_format, "strides"),
        "pads": _select_spatial(pairs, data_format, "explicit_paddings", (0, 0)) or 0,
        "dilations": _select_spatial(dilations, data_format, "dilations") or 1,
        "padding": "same" if padding == "SAME" else "valid",
        "data_format": "channels_last" if data_format.endswith("C") else "channels_first",
    }


@register("Conv2D", op="conv_nd", ranks=(4,))
@register("Conv3D", op="conv_nd", ranks=(5,))
def _convert_conv(
    x: Any,
    weights: Any,
    *,
    strides: Integers,
    padding: Padding,
    data_format: DataFormat = "NHWC",
    explicit_paddings: Integers = (),
    dilations: Integers = (),
    use_cudnn_on_gpu: bool = True,
) -> Any:
    attributes = _convert_window_attributes(
        strides, padding, data_format, explicit_paddings, dilations
    )
    channel_count = require_axis_size(x, _get_channel_axis(data_format))
    groups = channel_count // (require_axis_size(weights, -2) or 1) or 1
    return ops.conv_nd(x, weights, groups=groups, **attributes)


@register("DepthwiseConv2dNative", op="depthwise_conv2d", ranks=(4,))
def _convert_depthwise_conv(
    x: Any,
    weights: Any,
    *,
    strides: Integers,
    padding: Padding,
    data_format: DataFormat = "NHWC",
    explicit_paddings: Integers = (),
    dilations: Integers = (),
) -> Any:
    attributes = _convert_window_attributes(
        strides, padding, data_format, explicit_paddings, dilations
    )
    *kernel_size, channel_count, multiplier = require_shape(weights)
    filters = weights.reshape(*kernel_size, 1, channel_count * multiplier)
    return ops.conv_nd(x, filters, groups=channel_count, **attributes)


@register("Conv2DBackpropInput", op="conv_transpose_nd", ranks=(4,))
@register("Conv3DBackpropInputV2", op="conv_transpose_nd", ranks=(5,))
def _convert_conv_transpose(
    input_sizes: Any,
    weights: Any,
    x: Any,
    *,
    strides: Integers,
    padding: Padding,
    data_format: DataFormat = "NHWC",
    explicit_paddings: Integers = (),
    dilations: Integers = (),
    use_cudnn_on_gpu: bool = True,
) -> Any:
    """``input_sizes`` is the result's shape, or only its spatial sizes."""
    attributes = _convert_window_attributes(
        strides, padding, data_format, explicit_paddings, dilations
    )
    sizes, groups = require_ints(input_sizes), 1
    if len(sizes) == weights.ndim:
        channel_count = sizes.pop(_get_channel_axis(data_format))
        sizes, groups = sizes[1:], channel_count // (require_axis_size(weights, -2) or 1) or 1
    return ops.conv_transpose_nd(x, weights, output_size=tuple(sizes), groups=groups, **attributes)


def _register_pooling(node_type: str, op_name: str, rank: int) -> None:
    @register(node_type, op=op_name, ranks=(rank,))
    def convert_pooling(
        x: Any,
        *,
        ksize: Integers,
        strides: Integers,
        padding: Padding,
        data_format: DataFormat = "NHWC",
        explicit_paddings: Integers = (),
    ) -> Any:
        attributes = _convert_window_attributes(strides, padding, data_format, explicit_paddings)
        return get(op_name)(
            x, kernel_size=_select_spatial(ksize, data_format, "ksize"), **attributes
        )


_register_pooling("MaxPool", "max_pool_nd", 4)
_register_pooling("MaxPool3D", "max_pool_nd", 5)
_register_pooling("AvgPool", "avg_pool_nd", 4)
_register_pooling("AvgPool3D", "avg_pool_nd", 5)


@register("MaxPoolV2", op="max_pool_nd", ranks=(4,))
def _convert_max_pool_v2(
    x: Any, ksize: Any, strides: Any, *, padding: Padding, data_format: DataFormat = "NHWC"
) -> Any:
    attributes = _convert_window_attributes(require_ints(strides), padding, data_format)
    kernel_size = _select_spatial(require_ints(ksize), data_format, "ksize")
    return ops.max_pool_nd(x, kernel_size=kernel_size, **attributes)


@register("MaxPoolWithArgmax", op="max_pool_with_argmax", dtypes=("T", "Targmax"), ranks=(4, 4))
def _convert_max_pool_with_argmax(
    x: Any,
    *,
    ksize: Integers,
    strides: Integers,
    padding: Padding,
    Targmax: Any = np.int64,
    include_batch_in_index: bool = False,
) -> Any:
    attributes = _convert_window_attributes(strides, padding, "NHWC")
    kernel_size = _select_spatial(ksize, "NHWC", "ksize")
    maxima, indices = ops.max_pool_with_argmax(
        x, kernel_size=kernel_size, dtype=Targmax, **attributes
    )
    if include_batch_in_index:
        batch_size, *sample_shape = require_shape(x)
        starts = np.arange(batch_size, dtype=Targmax) * math.prod(sample_shape)
        indices = indices + starts.reshape(-1, 1, 1, 1)
    return maxima, indices


@register("Dilation2D", op="dilation2d", ranks=(4,))
def _convert_dilation(
    x: Any, weights: Any, *, strides: Any, rates: Any, padding: Literal["VALID", "SAME"]
) -> Any:
    return ops.dilation2d(
        x, weights, rates, strides, padding="same" if padding == "SAME" else "valid"
    )
