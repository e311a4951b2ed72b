"""ND4J's pooling layers: the N-d pooling ops at a fixed rank, with ND4J's slots."""

import math
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Shape
from opsrt.ops.nn.pooling import (
    Exponent,
    argmax_pool_nd,
    avg_pool_nd,
    draw_pooling_call,
    lp_pool_nd,
    max_pool_nd,
)
from opsrt.ops.nn.windows import (
    DataFormat,
    Floats2D,
    Floats3D,
    Pads,
    Pads2D,
    Pads3D,
    Steps,
    Steps2D,
    Steps3D,
    ValidOrSame,
    WindowOptions,
)

Numbers2D = Annotated[opsrt.Numbers, opsrt.Rank(4, 4)]
Numbers3D = Annotated[opsrt.Numbers, opsrt.Rank(5, 5)]
IntegerFlag = Annotated[bool, opsrt.Arg("i")]
IndexDType = Annotated[opsrt.DType, opsrt.Among(opsrt.Int32 | opsrt.Int64)]


def _name_attributes(*values: Any) -> dict[str, Any]:
    """Return, by name, the attributes that every layer passes on to its N-d op."""
    names = "kernel_size", "strides", "pads", "dilations", "padding", "data_format"
    return dict(zip(names, values, strict=True))


def _infer_shape(
    x: Shape,
    kernel_size: Steps,
    strides: Steps | None,
    pads: Pads,
    dilations: Steps,
    padding: str,
    data_format: str,
) -> Shape:
    return WindowOptions(kernel_size, strides, pads, dilations, padding, data_format).infer_shape(x)


@opsrt.op(shape=_infer_shape, dtype=lambda x: x, aliases=["maxpool"], jit=True)
def maxpool2d(
    x: Numbers2D,
    *,
    kernel_size: Steps2D,
    strides: Steps2D | None = None,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    unused: int = 0,
    data_format: DataFormat = "channels_first",
) -> opsrt.Numbers:
    """Return the maximum of each window of images of shape (N, C, H, W) or (N, H, W, C).

    ``strides`` defaults to ``kernel_size``. ``pads`` extends both ends of each axis;
    ``padding="same"`` ignores it, and pads as TensorFlow does. ``unused`` holds a slot that ND4J
    does not read. ``max_pool_nd`` has the details, and also unequal pads.

    >>> ops.maxpool2d([[[[1, 2, 5, 0], [4, 3, 6, 7]]]], kernel_size=2)
    array([[[[4, 7]]]])
    """
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return max_pool_nd(x, **attributes)


@opsrt.op(shape=_infer_shape, dtype=lambda x: x, aliases=["maxpool3d"], jit=True)
def maxpool3dnew(
    x: Numbers3D,
    *,
    kernel_size: Steps3D,
    strides: Steps3D | None = None,
    pads: Pads3D = 0,
    dilations: Steps3D = 1,
    padding: ValidOrSame = "valid",
    unused: int = 0,
    data_format: DataFormat = "channels_first",
) -> opsrt.Numbers:
    """Return the maximum of each window of volumes, as ``maxpool2d`` does for images.

    >>> ops.maxpool3dnew(np.arange(16).reshape(1, 1, 2, 2, 4), kernel_size=2)
    array([[[[[13, 15]]]]])
    """
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return max_pool_nd(x, **attributes)


@opsrt.op(shape=_infer_shape, dtype=lambda x: x, aliases=["avgpool"], jit=True)
def avgpool2d(
    x: Floats2D,
    *,
    kernel_size: Steps2D,
    strides: Steps2D | None = None,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    include_padding: IntegerFlag = False,
    data_format: DataFormat = "channels_first",
) -> opsrt.Floats:
    """Return the mean of each window of ``maxpool2d``. ``include_padding`` counts padding as 0.

    >>> ops.avgpool2d([[[[1.0, 2.0, 5.0], [4.0, 3.0, 6.0]]]], kernel_size=2, padding="same")
    array([[[[2.5, 5.5]]]])
    """
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return avg_pool_nd(x, include_padding=include_padding, **attributes)


@opsrt.op(shape=_infer_shape, dtype=lambda x: x, aliases=["avgpool3d"], jit=True)
def avgpool3dnew(
    x: Floats3D,
    *,
    kernel_size: Steps3D,
    strides: Steps3D | None = None,
    pads: Pads3D = 0,
    dilations: Steps3D = 1,
    padding: ValidOrSame = "valid",
    include_padding: IntegerFlag = False,
    data_format: DataFormat = "channels_first",
) -> opsrt.Floats:
    """Return the mean of each window of volumes, as ``avgpool2d`` does for images.

    >>> ops.avgpool3dnew(np.arange(16.0).reshape(1, 1, 2, 2, 4), kernel_size=2)
    array([[[[[6.5, 8.5]]]]])
    """
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return avg_pool_nd(x, include_padding=include_padding, **attributes)


@opsrt.op(shape=_infer_shape, dtype=lambda x: x, aliases=["pnormpool"], jit=True)
def pnormpool2d(
    x: Floats2D,
    *,
    kernel_size: Steps2D,
    strides: Steps2D | None = None,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    p: Exponent = 2,
    data_format: DataFormat = "channels_first",
) -> opsrt.Floats:
    """Return the ``p``-norm of each window of ``maxpool2d``.

    >>> ops.pnormpool2d([[[[3.0, -4.0]]]], kernel_size=(1, 2))
    array([[[[5.]]]])
    """
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return lp_pool_nd(x, p=p, **attributes)


@opsrt.declare_backward_slots(pnormpool2d)
def _(
    x: Floats2D,
    grad: Annotated[opsrt.Floats, opsrt.Cotangent()],
    *,
    kernel_size: Steps2D,
    strides: Steps2D | None = None,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    p: Exponent = 2,
    data_format: DataFormat = "channels_first",
    epsilon: float = 0.0,
) -> opsrt.Floats:
    """ND4J passes an ``epsilon`` against division by zero, which this gradient does not need."""
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return pnormpool2d(x, p=p, **attributes)


class PooledMaxima(NamedTuple):
    values: opsrt.Numbers
    indices: opsrt.Int32 | opsrt.Int64


def _infer_maxima_shapes(
    x: Shape,
    kernel_size: Steps,
    strides: Steps | None,
    pads: Pads,
    dilations: Steps,
    padding: str,
    data_format: str,
    dtype: np.dtype[Any],
) -> tuple[Shape, Shape]:
    if math.prod(size or 0 for size in x[1:]) - 1 > np.iinfo(dtype).max:
        raise opsrt.ShapeError(f"'dtype' is {dtype}, which cannot index a sample of shape {x[1:]}")
    shape = _infer_shape(x, kernel_size, strides, pads, dilations, padding, data_format)
    return shape, shape


@opsrt.op(shape=_infer_maxima_shapes, dtype=lambda x, dtype: (x, dtype), jit=True)
def max_pool_with_argmax(
    x: Numbers2D,
    *,
    kernel_size: Steps2D,
    strides: Steps2D | None = None,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    unused: int = 0,
    data_format: DataFormat = "channels_first",
    dtype: IndexDType = np.int64,
) -> PooledMaxima:
    """Return ``maxpool2d``, and the index of each first maximum in the flattened sample ``x[n]``.

    These are TensorFlow's indices. ND4J's agree with them only for a 1x1 kernel.

    >>> ops.max_pool_with_argmax([[[[1, 2, 5, 0], [4, 3, 6, 7]]]], kernel_size=2).indices
    array([[[[4, 7]]]])
    """
    attributes = _name_attributes(kernel_size, strides, pads, dilations, padding, data_format)
    return PooledMaxima(max_pool_nd(x, **attributes), argmax_pool_nd(x, **attributes).astype(dtype))


for _op in maxpool2d, avgpool2d, pnormpool2d, max_pool_with_argmax:
    _op.strategy(partial(draw_pooling_call, rank=2))
for _volume_op in maxpool3dnew, avgpool3dnew:
    _volume_op.strategy(partial(draw_pooling_call, rank=3))
