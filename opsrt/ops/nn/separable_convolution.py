"""ND4J's depthwise and pointwise convolutions, and the separable one that chains them."""

from typing import Annotated, Any

import opsrt
from opsrt import Array, Shape
from opsrt.ops.nn.convolution import (
    Weights,
    WeightsFormat,
    conv_nd,
    draw_convolution_call,
    get_oik_shape,
    infer_convolution_shape,
    make_weights_shape,
)
from opsrt.ops.nn.convolution_kernels import view_as_oik
from opsrt.ops.nn.convolution_layers import (
    Bias,
    KernelSize2D,
    add_bias,
    check_bias,
    check_kernel_size,
    name_attributes,
)
from opsrt.ops.nn.windows import (
    DataFormat,
    Floats2D,
    Pads2D,
    Steps2D,
    ValidOrSame,
    get_channel_axis,
    make_shape,
)


def _infer_depthwise_shape(
    x: Shape,
    weights: Shape,
    bias: Shape | None,
    kernel_size: Any,
    strides: Steps2D,
    pads: Pads2D,
    dilations: Steps2D,
    padding: str,
    data_format: str,
    weights_format: str,
) -> Shape:
    check_kernel_size(x, weights, kernel_size, weights_format)
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    shape = list(infer_convolution_shape(x, weights, groups=1, **attributes))
    multiplier, channel_count, *_ = get_oik_shape(x, weights, weights_format)
    shape[get_channel_axis(4, data_format)] = opsrt.known(int.__mul__, channel_count, multiplier)
    return check_bias(tuple(shape), bias, data_format)


def _convolve_each_channel(x: Array, weights: Array, attributes: dict[str, Any]) -> Array:
    """Run ``conv_nd`` with one group for each channel. ``attributes`` are the layer's."""
    weights = view_as_oik(weights, attributes["weights_format"])
    multiplier, channel_count, *kernel_size = weights.shape
    filters_shape = (*kernel_size, min(channel_count, 1), channel_count * multiplier)
    attributes = attributes | {"groups": channel_count or 1, "weights_format": "kio"}
    return conv_nd(x, weights.transpose(2, 3, 1, 0).reshape(filters_shape), **attributes)


@opsrt.op(shape=_infer_depthwise_shape, dtype=lambda x: x, jit=True)
def depthwise_conv2d(
    x: Floats2D,
    weights: Weights,
    bias: Bias = None,
    *,
    kernel_size: KernelSize2D = 0,
    strides: Steps2D = 1,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Convolve each channel of ``x`` with its own M filters, and add ``bias``.

    The attributes are those of ``conv2d``, with M as the output channels of ``weights``, whose
    default layout is (kH, kW, C, M). Filter ``m`` of channel ``c`` gives channel ``c * M + m``.

    >>> weights = np.reshape([1.0, 10.0], (1, 1, 2, 1))
    >>> ops.depthwise_conv2d([[[[1.0, 2.0]], [[3.0, 4.0]]]], weights).tolist()
    [[[[1.0, 2.0]], [[30.0, 40.0]]]]
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    return add_bias(_convolve_each_channel(x, weights, attributes), bias, data_format)


def _infer_pointwise_shape(
    x: Shape, weights: Shape, bias: Shape | None, data_format: str, weights_format: str
) -> Shape:
    if set(get_oik_shape(x, weights, weights_format)[2:]) - {1, None}:
        raise opsrt.ShapeError(f"pointwise weights need a 1x1 kernel, got shape {weights}")
    shape = infer_convolution_shape(x, weights, 1, 0, 1, "valid", 1, data_format, weights_format)
    return check_bias(shape, bias, data_format)


@opsrt.op(shape=_infer_pointwise_shape, dtype=lambda x: x, jit=True)
def pointwise_conv2d(
    x: Floats2D,
    weights: Weights,
    bias: Bias = None,
    *,
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Mix the channels of each pixel: ``conv2d`` with a 1x1 kernel.

    >>> ops.pointwise_conv2d([[[[1.0, 2.0]], [[3.0, 4.0]]]], np.ones((1, 1, 2, 1)))
    array([[[[4., 6.]]]])
    """
    output = conv_nd(x, weights, data_format=data_format, weights_format=weights_format)
    return add_bias(output, bias, data_format)


def _infer_separable_shape(
    x: Shape,
    weights: Shape,
    pointwise_weights: Shape | None,
    bias: Shape | None,
    kernel_size: Any,
    strides: Steps2D,
    pads: Pads2D,
    dilations: Steps2D,
    padding: str,
    data_format: str,
    weights_format: str,
) -> Shape:
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    shape = _infer_depthwise_shape(x, weights, None, kernel_size, **attributes)
    if pointwise_weights is None:
        return check_bias(shape, bias, data_format)
    return _infer_pointwise_shape(shape, pointwise_weights, bias, data_format, weights_format)


@opsrt.op(shape=_infer_separable_shape, dtype=lambda x: x, jit=True)
def sconv2d(
    x: Floats2D,
    weights: Weights,
    pointwise_weights: Annotated[Floats2D, opsrt.Like("x")] | None = None,
    bias: Bias = None,
    *,
    kernel_size: KernelSize2D = 0,
    strides: Steps2D = 1,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Apply ``depthwise_conv2d`` with ``weights``, then ``pointwise_conv2d``, then add ``bias``.

    Without ``pointwise_weights``, the second step is left out.

    >>> ops.sconv2d(np.ones((1, 2, 2, 3)), np.ones((2, 2, 2, 1)), np.ones((1, 1, 2, 1)))
    array([[[[8., 8.]]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    output = _convolve_each_channel(x, weights, attributes)
    if pointwise_weights is None:
        return add_bias(output, bias, data_format)
    return pointwise_conv2d(
        output, pointwise_weights, bias, data_format=data_format, weights_format=weights_format
    )


@depthwise_conv2d.strategy
def _draw_depthwise_call(draw: Any) -> dict[str, Any]:
    call = draw_convolution_call(draw, 2)
    oik_shape: Any = get_oik_shape(call["x"].shape, call["weights"].shape, call["weights_format"])
    return call | {"bias": draw.array("bias", [oik_shape[0] * oik_shape[1]]), "kernel_size": 0}


@pointwise_conv2d.strategy
def _(draw: Any) -> dict[str, Any]:
    call = {name: draw.value(name) for name in ("data_format", "weights_format")}
    input_count, output_count = draw.size(), draw.size()
    shape = make_shape(draw.integer(0, 2), input_count, draw.shape(2, low=1), call["data_format"])
    weights_shape = make_weights_shape((output_count, input_count, 1, 1), call["weights_format"])
    shapes = {"x": shape, "weights": weights_shape, "bias": [output_count]}
    return call | {name: draw.array(name, shape) for name, shape in shapes.items()}


@sconv2d.strategy
def _(draw: Any) -> dict[str, Any]:
    call = _draw_depthwise_call(draw)
    count = len(call["bias"])
    shape = make_weights_shape((count, count, 1, 1), call["weights_format"])
    weights = draw.array("pointwise_weights", shape) if draw.boolean() else None
    return call | {"pointwise_weights": weights}
