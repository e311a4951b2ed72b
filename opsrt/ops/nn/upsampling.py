"""Upsampling by repetition, and TensorFlow 1's ``resize_images``."""

from functools import partial
from typing import Annotated, Any, Literal, get_args

import numpy as np

import opsrt
from opsrt import Array, Shape, ops
from opsrt.ops.nn.windows import Steps, Steps2D, Steps3D, expand_per_axis, get_spatial_axes

# ND4J's code and default for these ops are the opposite of those for convolutions.
UpsamplingFormat = Annotated[
    Literal["channels_last", "channels_first"],
    opsrt.Arg("i", codes=("channels_last",), other="channels_first"),
]
Images = Annotated[opsrt.Numbers | opsrt.Bool, opsrt.Rank(4, 4)]
Volumes = Annotated[opsrt.Numbers | opsrt.Bool, opsrt.Rank(5, 5)]
ResizeMethod = Literal["bilinear", "nearest", "bicubic", "area"]


def _get_factor_by_axis(rank: int, factors: Steps, data_format: str) -> dict[int, int]:
    axes = get_spatial_axes(rank, data_format)
    return dict(zip(axes, expand_per_axis(factors, len(axes), "factors"), strict=True))


def _infer_upsampled_shape(x: Shape, factors: Steps, data_format: str) -> Shape:
    factor_by_axis = _get_factor_by_axis(len(x), factors, data_format)
    return tuple(size and size * factor_by_axis.get(axis, 1) for axis, size in enumerate(x))


def _repeat_elements(x: Array, factors: Steps, data_format: str) -> Array:
    factor_by_axis = _get_factor_by_axis(x.ndim, factors, data_format)
    pairs = [(size, factor_by_axis.get(axis, 1)) for axis, size in enumerate(x.shape)]
    spread = x[(slice(None), None) * x.ndim]
    repeated = np.broadcast_to(spread, [size for pair in pairs for size in pair])
    return repeated.reshape([size * factor for size, factor in pairs])


@opsrt.op(shape=_infer_upsampled_shape, dtype=lambda x: x, aliases=["upsampling"], jit=True)
def upsampling2d(
    x: Images, *, factors: Steps2D = 2, data_format: UpsamplingFormat = "channels_last"
) -> opsrt.Numbers | opsrt.Bool:
    """Repeat each row and each column of (N, H, W, C) or (N, C, H, W) images ``factors`` times.

    As in ND4J, and unlike in the convolutions, the channels are last by default.

    >>> ops.upsampling2d([[[[1], [2]]]])[0, :, :, 0].tolist()
    [[1, 1, 2, 2], [1, 1, 2, 2]]
    """
    return _repeat_elements(x, factors, data_format)


@opsrt.op(shape=_infer_upsampled_shape, dtype=lambda x: x, jit=True)
def upsampling3d(
    x: Volumes, *, factors: Steps3D = 2, data_format: UpsamplingFormat = "channels_last"
) -> opsrt.Numbers | opsrt.Bool:
    """Repeat the elements of volumes along their three spatial axes, as ``upsampling2d`` does.

    >>> ops.upsampling3d(np.ones((1, 2, 3, 4, 5)), factors=(1, 2, 3)).shape
    (1, 2, 6, 12, 5)
    """
    return _repeat_elements(x, factors, data_format)


@opsrt.declare_backward_slots(upsampling2d)
@opsrt.declare_backward_slots(upsampling3d)
def _(
    x: Annotated[opsrt.Floats, opsrt.Rank(4, 5)],
    grad: Annotated[opsrt.Floats, opsrt.Rank(4, 5), opsrt.Cotangent()],
    *,
    data_format: UpsamplingFormat = "channels_last",
) -> opsrt.Floats:
    """ND4J passes no factors, since they follow from the shape of ``grad``."""
    axes = get_spatial_axes(min(x.ndim, grad.ndim), data_format)
    factors: Any = tuple(grad.shape[axis] // (x.shape[axis] or 1) or 1 for axis in axes)
    upsample = upsampling2d if x.ndim == 4 else upsampling3d
    return upsample(x, factors=factors, data_format=data_format)


def _infer_resized_shape(image: Shape, size: tuple[int, int], preserve_aspect_ratio: bool) -> Any:
    spec = opsrt.Spec(image, np.float32)
    return ops.image_resize.infer(spec, size, preserve_aspect_ratio=preserve_aspect_ratio).shape


@opsrt.op(shape=_infer_resized_shape, dtype=lambda: np.float32, jit=True)
def resize_images(
    image: Annotated[opsrt.Numbers, opsrt.Rank(3, 4)],
    size: Annotated[tuple[int, int], opsrt.Between(1), opsrt.Arg("i", shifts=True)],
    *,
    method: Annotated[ResizeMethod, opsrt.Arg("i", codes=get_args(ResizeMethod))] = "bilinear",
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
) -> opsrt.Float32:
    """Resize (H, W, C) or (N, H, W, C) images to (height, width), as TensorFlow 1 does.

    ``method`` selects ``resize_bilinear``, ``resize_nearest_neighbor``, ``resize_bicubic`` or
    ``resize_area``. The result is float32. ``preserve_aspect_ratio`` is that of ``image_resize``,
    which aligns pixels by their centres and is the better choice in new code.

    >>> ops.resize_images([[[0], [12]]], (1, 3), align_corners=True).ravel()
    array([ 0.,  6., 12.], dtype=float32)
    """
    resize = opsrt.get("resize_nearest_neighbor" if method == "nearest" else f"resize_{method}")
    fitted_size = _infer_resized_shape(image.shape, size, preserve_aspect_ratio)[-3:-1]
    resized: Array = resize(image, fitted_size, align_corners=align_corners)
    return resized.astype(np.float32, copy=False)


def _draw_upsampling_call(draw: Any, rank: int) -> dict[str, Any]:
    factors = tuple(draw.integer(1, 3) for _ in range(rank))
    return {"x": draw.array("x", draw.shape(rank + 2)), "factors": factors}


upsampling2d.strategy(partial(_draw_upsampling_call, rank=2))
upsampling3d.strategy(partial(_draw_upsampling_call, rank=3))


@resize_images.strategy
def _(draw: Any) -> dict[str, Any]:
    return {"image": draw.array("image", draw.shape((3, 4), low=1)), "size": draw.shape(2, low=1)}
