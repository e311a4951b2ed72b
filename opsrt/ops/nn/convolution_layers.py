"""ND4J's convolution layers: ``conv_nd`` or its transpose at a fixed rank, plus a bias."""

from functools import partial
from typing import Annotated, Any, Literal

import opsrt
from opsrt import Array, Shape
from opsrt.ops.nn.convolution import (
    Weights,
    WeightsFormat,
    conv_nd,
    conv_transpose_nd,
    draw_convolution_call,
    get_oik_shape,
    infer_convolution_shape,
    infer_transposed_shape,
)
from opsrt.ops.nn.windows import (
    DataFormat,
    Floats1D,
    Floats2D,
    Floats3D,
    Pads,
    Pads1D,
    Pads2D,
    Pads3D,
    Steps,
    Steps1D,
    Steps2D,
    Steps3D,
    ValidOrSame,
    expand_per_axis,
    get_channel_axis,
    get_spatial_axes,
)

Bias = Annotated[opsrt.Floats, opsrt.Like("x"), opsrt.Rank(1, 2)] | None
CausalPadding = Annotated[
    Literal["valid", "same", "causal"], opsrt.Arg("i", codes=("valid", "same", "causal"))
]
# ND4J passes the kernel size beside the weights. A size of 0 or less is read from them.
KernelSize1D = int
KernelSize2D = int | tuple[int, int]
KernelSize3D = int | tuple[int, int, int]


def name_attributes(*values: Any) -> dict[str, Any]:
    """Return, by name, the attributes that every layer passes on to ``conv_nd``."""
    names = "strides", "pads", "dilations", "padding", "data_format", "weights_format"
    return dict(zip(names, values, strict=True))


def check_kernel_size(x: Shape, weights: Shape, kernel_size: Any, weights_format: str) -> None:
    actual_sizes = get_oik_shape(x, weights, weights_format)[2:]
    sizes = zip(expand_per_axis(kernel_size, len(x) - 2, "kernel_size"), actual_sizes, strict=True)
    if any(size > 0 and actual not in (None, size) for size, actual in sizes):
        raise opsrt.ShapeError(
            f"'kernel_size' needs to be 0 or that of 'weights', {actual_sizes}, got {kernel_size}"
        )


def check_bias(shape: Shape, bias: Shape | None, data_format: str) -> Shape:
    """Return the output's ``shape``, if ``bias`` has one element for each of its channels."""
    count = shape[get_channel_axis(len(shape), data_format)]
    if bias is not None and None not in (count, *bias):
        if bias not in ((count,), (1, count), (count, 1)):
            raise opsrt.ShapeError(
                f"'bias' needs one value for each of the {count} output channels, got shape {bias}"
            )
    return shape


def add_bias(output: Array, bias: Array | None, data_format: str) -> Array:
    if bias is None:
        return output
    trailing_rank = output.ndim - 1 - get_channel_axis(output.ndim, data_format)
    biased: Array = output + bias.reshape(bias.size, *(1,) * trailing_rank)
    return biased


def _make_shape_rule(infer_shape: Any) -> Any:
    """Return a layer's shape calculator, given that of its convolution."""

    def infer_layer_shape(
        x: Shape,
        weights: Shape,
        bias: Shape | None,
        kernel_size: Any,
        strides: Steps,
        pads: Pads,
        dilations: Steps,
        padding: str,
        data_format: str,
        weights_format: str,
    ) -> Shape:
        check_kernel_size(x, weights, kernel_size, weights_format)
        attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
        return check_bias(infer_shape(x, weights, groups=1, **attributes), bias, data_format)

    return infer_layer_shape


_infer_conv_shape = _make_shape_rule(infer_convolution_shape)
_infer_deconv_shape = _make_shape_rule(partial(infer_transposed_shape, output_size=None))


@opsrt.op(shape=_infer_conv_shape, dtype=lambda x: x, jit=True)
def conv1d(
    x: Floats1D,
    weights: Weights,
    bias: Bias = None,
    *,
    kernel_size: KernelSize1D = 0,
    strides: Steps1D = 1,
    pads: Pads1D = 0,
    dilations: Steps1D = 1,
    padding: CausalPadding = "valid",
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Convolve sequences of shape (N, C, W) or (N, W, C), and add ``bias``.

    The attributes are those of ``conv2d``. With ``padding="causal"``, no output depends on a later
    input.

    >>> ops.conv1d([[[1.0, 2.0, 4.0]]], [[[-1.0]], [[1.0]]], padding="causal")
    array([[[1., 1., 2.]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    return add_bias(conv_nd(x, weights, **attributes), bias, data_format)


@opsrt.op(shape=_infer_conv_shape, dtype=lambda x: x, jit=True)
def conv2d(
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
    """Convolve images of shape (N, C, H, W) or (N, H, W, C), and add ``bias`` to each channel.

    ``weights`` is (kH, kW, C, O), or with ``weights_format="oik"`` PyTorch's (O, C, kH, kW), or
    with ``"oki"`` (O, kH, kW, C). ``pads`` adds zeros at both ends of each axis. ``padding="same"``
    ignores it, and pads as TensorFlow does. A positive ``kernel_size`` is only checked against
    ``weights``. ``conv_nd`` also has groups and unequal pads.

    >>> ops.conv2d(np.arange(6.0).reshape(1, 1, 2, 3), np.ones((2, 2, 1, 1)), [0.5])
    array([[[[ 8.5, 12.5]]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    return add_bias(conv_nd(x, weights, **attributes), bias, data_format)


@opsrt.op(shape=_infer_conv_shape, dtype=lambda x: x, aliases=["conv3d"], jit=True)
def conv3dnew(
    x: Floats3D,
    weights: Weights,
    bias: Bias = None,
    *,
    kernel_size: KernelSize3D = 0,
    strides: Steps3D = 1,
    pads: Pads3D = 0,
    dilations: Steps3D = 1,
    padding: ValidOrSame = "valid",
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Convolve volumes of shape (N, C, D, H, W) or (N, D, H, W, C), as ``conv2d`` does images.

    >>> ops.conv3dnew(np.ones((1, 1, 2, 2, 3)), np.ones((2, 2, 2, 1, 1)))
    array([[[[[8., 8.]]]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    return add_bias(conv_nd(x, weights, **attributes), bias, data_format)


@opsrt.op(shape=_infer_deconv_shape, dtype=lambda x: x, jit=True)
def deconv2d(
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
    """Apply the transpose of ``conv2d`` to ``x``, and add ``bias``.

    ``weights`` and the attributes are those of the convolution that is transposed, so the default
    layout is (kH, kW, output channels, channels of ``x``). ``padding="same"`` multiplies the sizes
    by the strides. If the kernel is smaller than the stride, it then pads as TensorFlow does, where
    ND4J shifts the output.

    >>> ops.deconv2d([[[[1.0, 2.0]]]], np.ones((1, 3, 1, 1)), strides=2)
    array([[[[1., 1., 3., 2., 2.]]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    return add_bias(conv_transpose_nd(x, weights, **attributes), bias, data_format)


@opsrt.op(shape=_infer_deconv_shape, dtype=lambda x: x, jit=True)
def deconv3d(
    x: Floats3D,
    weights: Weights,
    bias: Bias = None,
    *,
    kernel_size: KernelSize3D = 0,
    strides: Steps3D = 1,
    pads: Pads3D = 0,
    dilations: Steps3D = 1,
    padding: ValidOrSame = "valid",
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Apply the transpose of ``conv3dnew`` to ``x``, and add ``bias``, as ``deconv2d`` does.

    >>> ops.deconv3d([[[[[1.0, 2.0]]]]], np.ones((1, 1, 2, 1, 1)))
    array([[[[[1., 3., 2.]]]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    return add_bias(conv_transpose_nd(x, weights, **attributes), bias, data_format)


def _infer_deconv_tf_shape(
    output_shape: tuple[int, ...],
    weights: Shape,
    x: Shape,
    kernel_size: Any,
    strides: Steps,
    pads: Pads,
    dilations: Steps,
    padding: str,
    data_format: str,
    weights_format: str,
) -> Shape:
    check_kernel_size(x, weights, kernel_size, weights_format)
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    sizes = tuple(output_shape[axis] for axis in get_spatial_axes(4, data_format))
    shape = infer_transposed_shape(x, weights, sizes, groups=1, **attributes)
    if any(size not in (None, other) for size, other in zip(shape, output_shape, strict=True)):
        raise opsrt.ShapeError(
            f"'output_shape' needs to be {shape} to match 'x' and 'weights', got {output_shape}"
        )
    return output_shape


@opsrt.op(shape=_infer_deconv_tf_shape, dtype=lambda x: x, aliases=["conv2d_input_bp"], jit=True)
def deconv2d_tf(
    output_shape: Annotated[tuple[int, int, int, int], opsrt.Between(0)],
    weights: Weights,
    x: Floats2D,
    *,
    kernel_size: KernelSize2D = 0,
    strides: Steps2D = 1,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Apply ``deconv2d`` with a result of ``output_shape``, as TensorFlow's ``conv2d_transpose``.

    A ``conv2d`` of an array of ``output_shape`` must give the shape of ``x``.

    >>> ops.deconv2d_tf((1, 1, 1, 4), np.ones((1, 1, 1, 1)), [[[[1.0, 2.0]]]], strides=2)
    array([[[[1., 0., 2., 0.]]]])
    """
    attributes = name_attributes(strides, pads, dilations, padding, data_format, weights_format)
    sizes = tuple(output_shape[axis] for axis in get_spatial_axes(4, data_format))
    return conv_transpose_nd(x, weights, output_size=sizes, **attributes)


def _draw_layer_call(draw: Any, rank: int, is_transposed: bool) -> dict[str, Any]:
    call = draw_convolution_call(draw, rank, is_transposed)
    oik_shape = get_oik_shape(call["x"].shape, call["weights"].shape, call["weights_format"])
    bias = draw.array("bias", [oik_shape[is_transposed]]) if draw.boolean() else None
    return call | {"bias": bias, "kernel_size": 0}


for _op, _rank in (conv1d, 1), (conv2d, 2), (conv3dnew, 3), (deconv2d, 2), (deconv3d, 3):
    _op.strategy(partial(_draw_layer_call, rank=_rank, is_transposed=_op in (deconv2d, deconv3d)))


@deconv2d_tf.strategy
def _(draw: Any) -> dict[str, Any]:
    call = draw_convolution_call(draw, 2, is_transposed=True)
    attributes = {name: value for name, value in call.items() if name not in ("x", "weights")}
    spec: Any = deconv2d.infer(call["x"], call["weights"], **attributes)
    return call | {"output_shape": spec.shape, "kernel_size": 0}
