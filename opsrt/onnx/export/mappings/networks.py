"""Mappings of softmax, convolution and pooling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import get_max_size, is_same_size, is_static
from opsrt.engine.ir.types import is_float
from opsrt.engine.primitives import PAD
from opsrt.engine.primitives.pad import PadParams
from opsrt.engine.tracing.tracer import as_tracer
from opsrt.errors import FormatError
from opsrt.onnx.export.mapping_table import register_export
from opsrt.onnx.export.operators import emit_node
from opsrt.ops.nn.convolution_kernels import view_as_oik
from opsrt.ops.nn.windows import Window, WindowOptions, expand_pads, expand_per_axis

_MAX_POOLED_AXES = 3  # in ONNX Runtime


@register_export("softmax")
def _export_softmax(x: Any, axis: int) -> Any:
    return emit_node("Softmax", x, axis=axis)


@register_export("log_softmax")
def _export_log_softmax(x: Any, axis: int) -> Any:
    return emit_node("LogSoftmax", x, axis=axis)


def _move_channels_first(x: Any, data_format: str) -> Any:
    return x if data_format == "channels_first" else np.moveaxis(x, -1, 1)


def _restore_channels(x: Any, data_format: str) -> Any:
    return x if data_format == "channels_first" else np.moveaxis(x, 1, -1)


def _resolve_windows(sizes: Sequence[Any], options: WindowOptions) -> list[Window]:
    """Like ``options.resolve`` without ``ceil_mode``, for possibly symbolic spatial ``sizes``."""
    count, windows = len(sizes), []
    strides = options.kernel_size if options.strides is None else options.strides
    for axis, tap_count, stride, dilation, (before, after) in zip(
        range(count),
        expand_per_axis(options.kernel_size, count, "kernel_size"),
        expand_per_axis(strides, count, "strides"),
        expand_per_axis(options.dilations, count, "dilations"),
        expand_pads(options.pads, count),
        strict=True,
    ):
        margin = (tap_count - 1) * dilation
        if options.padding == "causal":
            before, after = margin, 0
        elif options.padding != "valid":
            total = get_max_size(margin - (sizes[axis] - 1) % stride, 0)
            before = (total + int(options.padding == "same_lower")) // 2
            after = total - before
        output_size = (before + sizes[axis] + after - margin - 1) // stride + 1
        windows.append(Window(axis + 2, tap_count, stride, dilation, before, after, output_size))
    return windows


def _list_pads(windows: Sequence[Window]) -> tuple[Any, ...]:
    return (*(w.pad_before for w in windows), *(w.pad_after for w in windows))


def _get_step_attributes(windows: Sequence[Window]) -> dict[str, Any]:
    return {"strides": [w.stride for w in windows], "dilations": [w.dilation for w in windows]}


def _pad_spatial_axes(x: Any, widths: Sequence[tuple[Any, Any]]) -> Any:
    """Pad with zeros by ``widths``, which may be symbolic. A negative width then crops."""
    zero = as_tracer(np.zeros((), x.dtype))
    extension = [(get_max_size(before, 0), get_max_size(after, 0)) for before, after in widths]
    crop = [(a - c, b - d) for (a, b), (c, d) in zip(widths, extension, strict=True)]
    for step in extension, crop:
        x = x.bind(PAD, PadParams(((0, 0), (0, 0), *step), "constant"), zero)
    return x


def _has_no_channels(weights: Any) -> bool:
    return any(is_same_size(size, 0) for size in weights.shape)


@register_export("conv_nd")
def _export_convolution(
    x: Any,
    weights: Any,
    strides: Any,
    pads: Any,
    dilations: Any,
    padding: str,
    groups: int,
    data_format: str,
    weights_format: str,
) -> Any:
    x, weights = _move_channels_first(x, data_format), view_as_oik(weights, weights_format)
    options = WindowOptions(weights.shape[2:], strides, pads, dilations, padding)
    windows = _resolve_windows(x.shape[2:], options)
    shape = (x.shape[0], weights.shape[0], *(window.output_size for window in windows))
    if _has_no_channels(weights):
        return _restore_channels(np.zeros(shape, x.dtype), data_format)
    attributes, widths = _get_step_attributes(windows), _list_pads(windows)
    if is_static(widths) and min(widths) >= 0:
        attributes["pads"] = widths
    else:
        x = _pad_spatial_axes(x, [(window.pad_before, window.pad_after) for window in windows])
    result = emit_node("Conv", x, weights, outputs=[(shape, x.dtype)], group=groups, **attributes)
    return _restore_channels(result, data_format)


@register_export("conv_transpose_nd")
def _export_transposed_convolution(
    x: Any,
    weights: Any,
    strides: Any,
    pads: Any,
    dilations: Any,
    padding: str,
    groups: int,
    data_format: str,
    weights_format: str,
    out: Any,
) -> Any:
    sizes = out.shape[2:] if data_format == "channels_first" else out.shape[1:-1]
    if None in sizes:
        raise FormatError("it needs known spatial sizes")
    x, weights = _move_channels_first(x, data_format), view_as_oik(weights, weights_format)
    windows = _resolve_windows(
        sizes, WindowOptions(weights.shape[2:], strides, pads, dilations, padding)
    )
    leading_shape = x.shape[0], weights.shape[1] * groups
    if _has_no_channels(weights):
        return _restore_channels(np.zeros((*leading_shape, *sizes), x.dtype), data_format)
    outputs = [((*leading_shape, *(window.span for window in windows)), x.dtype)]
    attributes = _get_step_attributes(windows)
    full = emit_node("ConvTranspose", x, weights, outputs=outputs, group=groups, **attributes)
    widths = [
        (-w.pad_before, size + w.pad_before - w.span)
        for w, size in zip(windows, sizes, strict=True)
    ]
    return _restore_channels(_pad_spatial_axes(full, widths), data_format)


def _emit_pooling(op_type: str, x: Any, options: WindowOptions, **attributes: Any) -> Any:
    """Return the result of ``op_type``, or ``NotImplemented`` if it lacks these ``options``."""
    x = _move_channels_first(x, options.data_format)
    windows = _resolve_windows(x.shape[2:], options)
    pads, kernel_shape = _list_pads(windows), [window.tap_count for window in windows]
    if (
        options.ceil_mode
        or not (is_float(x.dtype) and is_static(pads) and len(windows) <= _MAX_POOLED_AXES)
        or any(window.dilation > 1 for window in windows)
        or not all(0 <= pad < size for pad, size in zip(pads, kernel_shape * 2, strict=True))
        or any(is_same_size(size, 0) for size in x.shape)
    ):
        return NotImplemented
    shape = (*x.shape[:2], *(window.output_size for window in windows))
    attributes |= {
        "kernel_shape": kernel_shape,
        "pads": pads,
        "strides": [w.stride for w in windows],
    }
    result = emit_node(op_type, x, outputs=[(shape, x.dtype)], **attributes)
    return _restore_channels(result, options.data_format)


@register_export("max_pool_nd")
def _export_max_pooling(
    x: Any,
    kernel_size: Any,
    strides: Any,
    pads: Any,
    dilations: Any,
    padding: str,
    data_format: str,
    ceil_mode: bool,
) -> Any:
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    maxima = _emit_pooling("MaxPool", x, options)
    if maxima is NotImplemented:
        return maxima
    # ONNX Runtime skips NaN and -inf. The class is 0 for -inf, 1 for a number and 2 for NaN.
    classes = _emit_pooling("MaxPool", (x != -np.inf).astype(np.float32) + np.isnan(x), options)
    return np.where(classes == 1, maxima, np.where(classes == 0, -np.inf, np.nan).astype(x.dtype))


@register_export("avg_pool_nd")
def _export_average_pooling(
    x: Any,
    kernel_size: Any,
    strides: Any,
    pads: Any,
    dilations: Any,
    padding: str,
    data_format: str,
    ceil_mode: bool,
    include_padding: bool,
) -> Any:
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    if x.dtype == np.float64:
        return NotImplemented
    return _emit_pooling("AveragePool", x, options, count_include_pad=int(include_padding))
