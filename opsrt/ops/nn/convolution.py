"""The convolution and its transpose over any number of axes, on which the other ones are built."""

from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape, Size
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.nn import convolution_kernels as kernels
from opsrt.ops.nn.windows import (
    DataFormat,
    FloatsND,
    Padding,
    Pads,
    Steps,
    WindowOptions,
    draw_window_call,
    expand_pads,
    expand_per_axis,
    get_channel_axis,
    get_spatial_axes,
    make_shape,
)

WeightsFormat = Annotated[Literal["kio", "oik", "oki"], opsrt.Arg("i", codes=("kio", "oik", "oki"))]
Weights = Annotated[FloatsND, opsrt.Like("x")]
Groups = Annotated[int, opsrt.Between(1)]
OutputSize = Annotated[tuple[int, ...], opsrt.Between(1)] | None


def get_oik_shape(x: Shape, weights: Shape, weights_format: str) -> Shape:
    """Return the shape ``weights`` as (output channels, input channels, *kernel), validated."""
    if len(weights) != len(x):
        raise opsrt.ShapeError(f"'weights' needs the rank of 'x', {len(x)}, got shape {weights}")
    shape = tuple(weights[axis] for axis in kernels.get_weights_axes(len(x), weights_format))
    if 0 in shape[2:]:
        raise opsrt.ShapeError(f"'weights' needs a kernel that is not empty, got shape {weights}")
    return shape


def make_weights_shape(oik_shape: Shape, weights_format: str) -> Any:
    """Return the shape in ``weights_format`` for (output channels, input channels, *kernel)."""
    axes = kernels.get_weights_axes(len(oik_shape), weights_format)
    return tuple(oik_shape[axes.index(axis)] for axis in range(len(axes)))


def _check_channels(
    x: Shape, expected: int | None, output_count: int | None, groups: int, data_format: str
) -> None:
    """Require ``expected`` channels in ``x``, and that ``groups`` divides ``output_count``."""
    axis = get_channel_axis(len(x), data_format)
    if len({x[axis], expected} - {None}) > 1:
        raise opsrt.ShapeError(
            f"'x' needs {expected} channels on axis {axis} to match 'weights', got shape {x}; "
            "check 'data_format' and 'weights_format'"
        )
    if output_count is not None and output_count % groups:
        raise opsrt.ShapeError(
            f"'groups' needs to divide the {output_count} filters of 'weights', got {groups}"
        )


def infer_convolution_shape(
    x: Shape,
    weights: Shape,
    strides: Steps,
    pads: Pads,
    dilations: Steps,
    padding: str,
    groups: int,
    data_format: str,
    weights_format: str,
) -> Shape:
    output_count, input_count, *kernel_size = get_oik_shape(x, weights, weights_format)
    channel_count = opsrt.known(lambda count: count * groups, input_count)
    _check_channels(x, channel_count, output_count, groups, data_format)
    options = WindowOptions(tuple(kernel_size), strides, pads, dilations, padding, data_format)
    shape = list(options.infer_shape(x))
    shape[get_channel_axis(len(x), data_format)] = output_count
    return tuple(shape)


@opsrt.op(shape=infer_convolution_shape, dtype=lambda x: x)
def conv_nd(
    x: FloatsND,
    weights: Weights,
    *,
    strides: Steps = 1,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
    groups: Groups = 1,
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Convolve over any number of spatial axes. As in all networks, the kernel is not flipped.

    ``x`` is (N, C, *spatial), or (N, *spatial, C) with ``data_format="channels_last"``.
    ``weights_format`` is the order of the kernel axes (k), the input channels of one group (i) and
    the output channels (o): TensorFlow has ``"kio"``, and PyTorch and ONNX have ``"oik"``.

    ``strides``, ``pads`` and ``dilations`` have one value, or one for each spatial axis. A pad may
    be a (before, after) pair, and a negative one crops. Any ``padding`` but ``"valid"`` replaces
    ``pads`` with the zeros that give ``ceil(size / stride)`` outputs: ``"same"`` puts an odd zero
    last, ``"same_lower"`` puts it first, and ``"causal"`` puts all of them first. ``groups`` splits
    the channels into independent convolutions. Half precision is computed in float32.

    >>> ops.conv_nd([[[1.0, 2.0, 4.0]]], [[[1.0, 10.0]]], pads=[(1, 0)], weights_format="oik")
    array([[[10., 21., 42.]]])
    """
    kernel_size = kernels.view_as_oik(weights, weights_format).shape[2:]
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format)
    operands = widen_to_float32(x), widen_to_float32(weights)
    windows = options.resolve(x.shape)
    output = kernels.convolve(*operands, windows, groups, data_format, weights_format)
    return output.astype(x.dtype, copy=False)


def _infer_transposed_size(
    size: Size, tap_count: Size, stride: int, dilation: int, pads: tuple[int, int], padding: str
) -> Size:
    if size is None or tap_count is None:
        return None
    if padding != "valid":
        return size * stride
    return (size - 1) * stride + (tap_count - 1) * dilation + 1 - sum(pads)


def infer_transposed_shape(
    x: Shape,
    weights: Shape,
    output_size: tuple[int, ...] | None,
    strides: Steps,
    pads: Pads,
    dilations: Steps,
    padding: str,
    groups: int,
    data_format: str,
    weights_format: str,
) -> Shape:
    output_count, input_count, *kernel_size = get_oik_shape(x, weights, weights_format)
    _check_channels(x, output_count, output_count, groups, data_format)
    axes = get_spatial_axes(len(x), data_format)
    rows = zip(
        (x[axis] for axis in axes),
        kernel_size,
        expand_per_axis(strides, len(axes), "strides"),
        expand_per_axis(dilations, len(axes), "dilations"),
        expand_pads(pads, len(axes)),
        strict=True,
    )
    sizes = tuple(_infer_transposed_size(*row, padding) for row in rows)
    if output_size is not None:
        sizes = expand_per_axis(output_size, len(axes), "output_size")
    if any(size is not None and size < 1 for size in sizes):
        raise opsrt.ShapeError(
            f"the output needs positive sizes, got {sizes} from 'x' of shape {x} and 'pads' {pads}"
        )
    channel_count = opsrt.known(lambda count: count * groups, input_count)
    shape: Shape = make_shape(x[0], channel_count, sizes, data_format)
    options = WindowOptions(tuple(kernel_size), strides, pads, dilations, padding, data_format)
    for window in options.resolve(shape):
        if x[window.axis] not in (None, window.output_size):
            raise opsrt.ShapeError(
                f"'x' needs size {window.output_size} on axis {window.axis} for an output of shape "
                f"{shape}, got shape {x}"
            )
    return shape


@opsrt.op(shape=infer_transposed_shape, dtype=lambda x: x)
def conv_transpose_nd(
    x: FloatsND,
    weights: Weights,
    *,
    output_size: OutputSize = None,
    strides: Steps = 1,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
    groups: Groups = 1,
    data_format: DataFormat = "channels_first",
    weights_format: WeightsFormat = "kio",
) -> opsrt.Floats:
    """Apply the transpose, or adjoint, of the ``conv_nd`` with the same weights and attributes.

    So ``x`` has that convolution's output channels (o), and the result has its input channels. A
    stride maps several sizes to one, and ``output_size`` selects the spatial sizes of the result
    among them. The default is the smallest with ``padding="valid"``, and otherwise the largest,
    ``size * stride``.

    >>> ops.conv_transpose_nd([[[1.0, 2.0]]], [[[1.0, 10.0]]], strides=3, weights_format="oik")
    array([[[ 1., 10.,  0.,  2., 20.]]])
    """
    geometry = strides, pads, dilations, padding
    layout = groups, data_format, weights_format
    shape = infer_transposed_shape(x.shape, weights.shape, output_size, *geometry, *layout)
    kernel_size = kernels.view_as_oik(weights, weights_format).shape[2:]
    windows = WindowOptions(kernel_size, *geometry, data_format).resolve(shape)
    wide_x, wide_weights = widen_to_float32(x), widen_to_float32(weights)
    output = kernels.convolve_transposed(wide_x, wide_weights, windows, shape, *layout)
    return output.astype(x.dtype, copy=False)


def _compute_weights_gradient(
    source: Array, result: Array, weights: Array, attributes: dict[str, Any]
) -> Array:
    """Return the gradient of ``sum(conv_nd(source, weights, **attributes) * result)``.

    It is itself a convolution of ``source`` with ``result`` as the kernel, in which samples and
    channels exchange roles, and so do strides and dilations.
    """
    if not (source.size and result.size):
        return np.zeros_like(weights)
    groups, data_format = attributes["groups"], attributes["data_format"]
    weights_format = attributes["weights_format"]
    _, input_count, *kernel_size = kernels.view_as_oik(weights, weights_format).shape
    geometry = {name: attributes[name] for name in attributes.keys() & WindowOptions._fields}
    windows = WindowOptions(tuple(kernel_size), **geometry).resolve(source.shape)
    pads = [(w.pad_before, w.span - w.pad_before - source.shape[w.axis]) for w in windows]
    source, result = (kernels.view_channels_first(x, data_format) for x in (source, result))
    batch_size, _, *sizes = source.shape
    grouped = source.reshape(batch_size, groups, input_count, *sizes)
    gradient = conv_nd(
        np.moveaxis(grouped, (1, 0), (-2, -1)).reshape(input_count, *sizes, groups * batch_size),
        np.moveaxis(result, (0, 1), (-2, -1)),
        strides=attributes["dilations"],
        pads=tuple(pads),
        dilations=attributes["strides"],
        groups=groups,
        data_format="channels_last",
    )
    oik_axes = (weights.ndim - 1, *range(weights.ndim - 1))
    return gradient.transpose(make_weights_shape(oik_axes, weights_format))


def _register_gradient(op: opsrt.Op[..., Any], input_name: str) -> None:
    """Register the rule for one input of ``conv_nd`` or of its adjoint, ``conv_transpose_nd``."""

    @op.gradient(input_name)
    def _(
        grad: Array,
        x: Array,
        weights: Array,
        strides: Steps,
        pads: Pads,
        dilations: Steps,
        padding: str,
        groups: int,
        data_format: str,
        weights_format: str,
    ) -> Array:
        attributes: dict[str, Any] = {
            "strides": strides,
            "pads": pads,
            "dilations": dilations,
            "padding": padding,
            "groups": groups,
            "data_format": data_format,
            "weights_format": weights_format,
        }
        if input_name == "weights":
            source, result = (x, grad) if op is conv_nd else (grad, x)
            return _compute_weights_gradient(source, result, weights, attributes)
        if op is conv_transpose_nd:
            return conv_nd(grad, weights, **attributes)
        if not x.size:
            return np.zeros_like(x)
        sizes = tuple(x.shape[axis] for axis in get_spatial_axes(x.ndim, data_format))
        return conv_transpose_nd(grad, weights, output_size=sizes, **attributes)


for _op in conv_nd, conv_transpose_nd:
    _register_gradient(_op, "x")
    _register_gradient(_op, "weights")


def draw_convolution_call(
    draw: Any, rank: int, is_transposed: bool = False, groups: int = 1
) -> dict[str, Any]:
    """Draw ``x``, ``weights`` and the attributes of a convolution over ``rank`` spatial axes."""
    attributes = {name: draw.value(name) for name in ("padding", "data_format", "weights_format")}
    data_format = attributes["data_format"]
    shape, kernel_size, geometry = draw_window_call(draw, rank, data_format)
    channel_axis = get_channel_axis(rank + 2, data_format)
    oik_shape = (groups * draw.integer(1, 3), shape[channel_axis], *kernel_size)
    if is_transposed:
        options = WindowOptions(
            kernel_size, **geometry, padding=attributes["padding"], data_format=data_format
        )
        shape = options.infer_shape(shape)
    shape = list(shape)
    shape[channel_axis] = oik_shape[0] if is_transposed else groups * oik_shape[1]
    weights = draw.array("weights", make_weights_shape(oik_shape, attributes["weights_format"]))
    return {"x": draw.array("x", shape), "weights": weights, **geometry, **attributes}


@conv_nd.strategy
def _(draw: Any) -> dict[str, Any]:
    groups = draw.integer(1, 3)
    return draw_convolution_call(draw, draw.integer(1, 3), False, groups) | {"groups": groups}


@conv_transpose_nd.strategy
def _(draw: Any) -> dict[str, Any]:
    groups = draw.integer(1, 3)
    call = draw_convolution_call(draw, draw.integer(1, 3), True, groups)
    return call | {"groups": groups, "output_size": None}
