"""Resizing with Pillow's exact pixels."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape, Taps
from opsrt.ops.image.geometry.resize_taps import evaluate_keys_cubic, get_taps
from opsrt.ops.image.layouts import Axes, count_batch_axes

Method = Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]
Size = Annotated[int | tuple[int, int], opsrt.Between(1, 2**24)]


def _evaluate_sinc(x: Array) -> Array:
    angle = np.where(x == 0, 1, x * math.pi)
    return np.where(x == 0, 1, np.sin(angle) / angle)


def _evaluate_hamming(x: Array) -> Array:
    # Pillow's two constants are float32.
    window = float(np.float32(0.54)) + float(np.float32(0.46)) * np.cos(x * math.pi)
    return np.where(x == 0, 1, np.where(abs(x) < 1, _evaluate_sinc(x) * window, 0))


def _evaluate_lanczos(x: Array) -> Array:
    return np.where((x >= -3) & (x < 3), _evaluate_sinc(x) * _evaluate_sinc(x / 3), 0)


# The radius of each filter, and its function of the signed distance.
FILTERS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "box": (0.5, lambda x: ((x > -0.5) & (x <= 0.5)).astype(float)),
    "bilinear": (1, lambda x: np.maximum(1 - abs(x), 0)),
    "hamming": (1, _evaluate_hamming),
    "bicubic": (2, lambda x: evaluate_keys_cubic(abs(x))),
    "lanczos": (3, _evaluate_lanczos),
}


def _build_nearest_taps(input_size: int, output_size: int) -> Taps:
    """Return Pillow's nearest pixels. It finds their positions by repeated addition."""
    steps = np.full(output_size, input_size / output_size)
    steps[0] /= 2
    return Taps(input_size, np.minimum(steps.cumsum().astype(np.int64), input_size - 1))


def _build_filter_taps(input_size: int, output_size: int, method: Method, is_uint8: bool) -> Taps:
    """Return Pillow's taps of the filter ``method``, in fixed point if ``is_uint8``."""
    radius, evaluate_filter = FILTERS[method]
    step = input_size / output_size
    filter_scale = max(step, 1)
    centers, support = (np.arange(output_size)[:, None] + 0.5) * step, radius * filter_scale
    first = np.maximum((centers - support + 0.5).astype(np.int64), 0)
    stop = np.minimum((centers + support + 0.5).astype(np.int64), input_size)
    width = int((stop - first).max())
    indices = np.minimum(first, input_size - width) + np.arange(width)
    weights = evaluate_filter((indices - centers + 0.5) * (1 / filter_scale))
    weights *= (first <= indices) & (indices < stop)
    totals = weights.cumsum(1)[:, -1:]  # in Pillow's order of additions
    weights /= np.where(totals == 0, 1, totals)
    return (opsrt.FixedPointTaps if is_uint8 else Taps)(input_size, indices[:, 0], weights)


def _get_axis_taps(input_size: int, output_size: int, method: Method, dtype: Any) -> Taps:
    if method == "nearest":
        return get_taps(input_size, output_size, _build_nearest_taps)
    return get_taps(input_size, output_size, _build_filter_taps, method, dtype == np.uint8)


def plan_resize_steps(
    shape: Sequence[int], resized_shape: Sequence[int], dtype: Any, method: Method, axes: Axes
) -> list[dict[int, Taps]]:
    """Return the taps by axis of each ``opsrt.resample`` call that resizes an image of ``shape``.

    Every call's result has the image's ``dtype``.
    """
    y_axis, x_axis = opsrt.get_image_axes(len(shape), axes)
    lost_rows, lost_columns = (shape[axis] - resized_shape[axis] for axis in (y_axis, x_axis))
    if method == "nearest" or lost_rows == lost_columns == 0:
        return [
            {
                k: _get_axis_taps(shape[k], resized_shape[k], "nearest", dtype)
                for k in (y_axis, x_axis)
            }
        ]
    order = (y_axis, x_axis) if lost_rows > max(2 * lost_columns, 0) else (x_axis, y_axis)
    return [
        {axis: _get_axis_taps(shape[axis], resized_shape[axis], method, dtype)}
        for axis in order
        if shape[axis] != resized_shape[axis]
    ]


def _scale_shorter_side(height: int | None, width: int | None, size: int) -> Shape:
    """Return the (height, width) whose shorter side is ``size``, rounded down as in torchvision."""
    if height is None or width is None:
        return None, None
    return (size * height // width, size) if width <= height else (size, size * width // height)


def _infer_shape(image: Shape, size: Size, axes: Axes) -> Shape:
    y_axis, x_axis = opsrt.get_image_axes(len(image), axes)
    if 0 in (image[y_axis], image[x_axis]):
        raise opsrt.ShapeError(f"'image' needs pixels to resize, got shape {image}")
    shape = list(image)
    shape[y_axis], shape[x_axis] = (
        size if isinstance(size, tuple) else _scale_shorter_side(image[y_axis], image[x_axis], size)
    )
    return tuple(shape)


@opsrt.op(shape=_infer_shape, dtype=lambda image: image, batch=count_batch_axes)
def pil_resize(
    image: opsrt.UInt8 | opsrt.UInt16 | opsrt.Int16 | opsrt.Floats,
    size: Size,
    *,
    method: Method = "bilinear",
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.UInt8 | opsrt.UInt16 | opsrt.Int16 | opsrt.Floats:
    """Resize with antialiasing, as Pillow's ``Image.resize`` does. uint8 results are identical.

    ``size`` is (height, width), where Pillow takes (width, height). An integer is the new length of
    the shorter side, as in torchvision's ``Resize``. The image is (H, W), (H, W, C) or
    (N, H, W, C), unless ``axes=(y, x)`` names another layout, and keeps its dtype.

    One axis is resized at a time, and each step is rounded to the dtype. The order is that of
    Pillow 13; earlier versions start with the width even if the height shrinks far more. Channels
    are independent, where Pillow multiplies the colours of an RGBA or LA image by its alpha first.
    Pillow's default method is ``"bicubic"``.

    >>> ops.pil_resize(np.uint8([[0, 10, 20, 255]]), (1, 2))
    array([[  7, 119]], dtype=uint8)
    >>> ops.pil_resize(np.zeros((480, 640, 3), "uint8"), 256).shape
    (256, 341, 3)
    """
    *first_steps, last_step = plan_resize_steps(image.shape, out.shape, image.dtype, method, axes)
    for taps_by_axis in first_steps:
        image = opsrt.resample(image, taps_by_axis, dtype=image.dtype)
    return opsrt.resample(image, last_step, out=out)


@pil_resize.gradient("image")
def _(grad: Array, image: Array, method: Method, axes: Axes) -> Array:
    transposed_taps = {
        axis: _get_axis_taps(image.shape[axis], grad.shape[axis], method, image.dtype).transposed
        for axis in opsrt.get_image_axes(image.ndim, axes)
    }
    return opsrt.resample(grad, transposed_taps, dtype=image.dtype)


@pil_resize.strategy
def _(draw: Any) -> dict[str, Any]:
    size = draw.integer(1, 4) if draw.boolean() else (draw.integer(1, 9), draw.size(1))
    return {"image": draw.array("image", draw.shape((2, 4), low=1)), "size": size}
