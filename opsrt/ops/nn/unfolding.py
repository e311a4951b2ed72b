"""Ops that unroll windows, sum them back into an image, or combine them with a structure."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.nn.windows import (
    Floats2D,
    Padding,
    Pads,
    Pads2D,
    Steps,
    Steps2D,
    ValidOrSame,
    Window,
    WindowOptions,
    draw_window_call,
    find_overlap,
    pad_for_windows,
    view_windows,
)

# TensorFlow and ND4J give a step for each axis of (N, H, W, C).
ImageSteps = Annotated[
    int | tuple[int, int, int, int] | tuple[int, int],
    opsrt.Between(1, 2**31 - 1),
    opsrt.Arg("i", shifts=True),
]


def _infer_columns_shape(
    x: Shape, kernel_size: Steps2D, strides: Steps2D, pads: Pads2D, dilations: Steps2D, padding: str
) -> Shape:
    shape = WindowOptions(kernel_size, strides, pads, dilations, padding).infer_shape(x)
    tap_counts = kernel_size if isinstance(kernel_size, tuple) else (kernel_size, kernel_size)
    return (*shape[:2], *tap_counts, *shape[2:])


@opsrt.op(shape=_infer_columns_shape, dtype=lambda x: x, jit=True)
def im2col(
    x: Annotated[opsrt.Numbers, opsrt.Rank(4, 4)],
    *,
    kernel_size: Steps2D,
    strides: Steps2D = 1,
    pads: Pads2D = 0,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
    fill_value: int | float = 0,
) -> opsrt.Numbers:
    """Unroll the windows of (N, C, H, W) images into shape (N, C, kH, kW, rows, columns).

    The windows are those of ``conv2d``, and the padding holds ``fill_value``.

    >>> ops.im2col([[[[1, 2, 3]]]], kernel_size=(1, 2))[0, 0, 0].tolist()
    [[[1, 2]], [[2, 3]]]
    """
    windows = WindowOptions(kernel_size, strides, pads, dilations, padding).resolve(x.shape)
    padded = pad_for_windows(
        x, windows, opsrt.cast_scalar_checked(fill_value, x.dtype, "fill_value")
    )
    return view_windows(padded, windows).transpose(0, 1, 4, 5, 2, 3)


def _infer_image_shape(
    columns: Shape,
    output_size: Steps,
    strides: Steps,
    pads: Pads,
    dilations: Steps,
    padding: str,
) -> Shape:
    rank = len(columns) // 2 - 1
    sizes = output_size if isinstance(output_size, tuple) else (output_size,) * rank
    if len(columns) != 2 * len(sizes) + 2 or 0 in columns[2 : 2 + rank]:
        raise opsrt.ShapeError(
            "'columns' needs shape (N, C, *kernel, *positions), with a kernel axis that is not "
            f"empty for each axis of 'output_size' {sizes}, got {columns}"
        )
    shape = (*columns[:2], *sizes)
    options = WindowOptions(columns[2 : 2 + rank], strides, pads, dilations, padding)
    for window in options.resolve(shape):
        if columns[rank + window.axis] not in (None, window.output_size):
            raise opsrt.ShapeError(
                f"'columns' needs {window.output_size} positions on axis {rank + window.axis} for "
                f"'output_size' {sizes}, got shape {columns}"
            )
    return shape


def _sum_overlapping(columns: Array, window: Window) -> Array:
    """Merge axis 2, the taps of ``window``, and its positions into one padded axis."""
    axis = window.axis
    columns = np.moveaxis(columns, 2, 0)
    if window.tap_count > window.output_size:  # the roles are symmetric, so loop over the fewer
        columns = columns.swapaxes(0, axis + 1)
        window = Window(
            axis, window.output_size, window.dilation, window.stride, 0, 0, window.tap_count
        )
    shape = (*columns.shape[1 : axis + 1], window.span, *columns.shape[axis + 2 :])
    opsrt.check_size(shape, columns.dtype)
    total = np.zeros(shape, columns.dtype)
    for tap in range(window.tap_count):
        total[*(slice(None),) * axis, window.get_tap_slice(tap)] += columns[tap]
    return total


def _fold_columns(columns: Array, windows: Sequence[Window], shape: Any) -> Array:
    """Return the adjoint of unrolling ``windows`` from an array of ``shape``."""
    for remaining_count, window in zip(range(len(windows) - 1, -1, -1), windows, strict=True):
        columns = _sum_overlapping(columns, window._replace(axis=window.axis + remaining_count))
    source_index, padded_index, _ = find_overlap(shape, windows)
    pairs = zip(source_index, shape, strict=True)
    return np.pad(columns[padded_index], [(part.start, size - part.stop) for part, size in pairs])


@opsrt.op(shape=_infer_image_shape, dtype=lambda columns: columns, jit=True)
def col2im_nd(
    columns: Annotated[opsrt.Floats, opsrt.Rank(4)],
    *,
    output_size: Steps,
    strides: Steps = 1,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
) -> opsrt.Floats:
    """Sum windows of shape (N, C, *kernel, *positions) into shape (N, C, *output_size).

    The attributes are those of ``conv_nd``. What falls into the padding is dropped.

    >>> ops.col2im_nd([[[[1.0, 2.0], [10.0, 20.0]]]], output_size=3)
    array([[[ 1., 12., 20.]]])
    """
    shape = _infer_image_shape(columns.shape, output_size, strides, pads, dilations, padding)
    options = WindowOptions(columns.shape[2 : len(shape)], strides, pads, dilations, padding)
    image = _fold_columns(widen_to_float32(columns), options.resolve(shape), shape)
    return image.astype(columns.dtype, copy=False)


@opsrt.op(shape=_infer_image_shape, dtype=lambda columns: columns, jit=True)
def col2im(
    columns: Annotated[opsrt.Floats, opsrt.Rank(6, 6)],
    *,
    strides: Steps2D = 1,
    pads: Pads2D = 0,
    output_size: Steps2D,
    dilations: Steps2D = 1,
    padding: ValidOrSame = "valid",
) -> opsrt.Floats:
    """Sum the windows that ``im2col`` unrolls into images whose (H, W) is ``output_size``.

    With ``padding="same"`` the pads are computed as in ``im2col``, where ND4J reads ``pads``.

    >>> ops.col2im(ops.im2col([[[[1.0, 2.0, 3.0]]]], kernel_size=(1, 2)), output_size=(1, 3))
    array([[[[1., 4., 3.]]]])
    """
    return col2im_nd(
        columns,
        output_size=output_size,
        strides=strides,
        pads=pads,
        dilations=dilations,
        padding=padding,
    )


def _get_spatial_steps(steps: Any, name: str) -> Any:
    """Return the attribute ``name`` without its steps along the batch and the channels."""
    if not isinstance(steps, tuple) or len(steps) == 2:
        return steps
    if steps[0] != 1 or steps[3] != 1:
        raise opsrt.ArgumentError(f"{name!r} needs 1 for the batch and the channels, got {steps}")
    return steps[1:3]


def _get_dilation_options(weights: Shape, rates: Any, strides: Any, padding: str) -> WindowOptions:
    strides, rates = _get_spatial_steps(strides, "strides"), _get_spatial_steps(rates, "rates")
    return WindowOptions(weights[:2], strides, 0, rates, padding, "channels_last")


def _infer_dilation_shape(
    x: Shape, weights: Shape, rates: Any, strides: Any, padding: str
) -> Shape:
    if 0 in weights[:2] or len({x[3], weights[2]} - {None}) > 1:
        raise opsrt.ShapeError(
            f"'weights' needs shape (kH, kW, {x[3]}) with a kernel that is not empty, got {weights}"
        )
    return _get_dilation_options(weights, rates, strides, padding).infer_shape(x)


@opsrt.op(shape=_infer_dilation_shape, dtype=lambda x: x, jit=True)
def dilation2d(
    x: Floats2D,
    weights: Annotated[opsrt.Floats, opsrt.Like("x"), opsrt.Rank(3, 3)],
    rates: ImageSteps = 1,
    strides: ImageSteps = 1,
    *,
    padding: Annotated[Literal["valid", "same"], opsrt.Arg("i", ("valid", "same"), at=0)] = "valid",
) -> opsrt.Floats:
    """Return the grayscale dilation of (N, H, W, C) images: the maximum of ``window + weights``.

    ``weights`` is (kH, kW, C), and ``rates`` is the distance between its taps. ``rates`` and
    ``strides`` are one integer, (y, x), or TensorFlow's (1, y, x, 1).

    >>> x = np.reshape([1.0, 5.0, 2.0], (1, 1, 3, 1))
    >>> ops.dilation2d(x, [[[0.0], [0.5]]]).ravel()
    array([5.5, 5. ])
    """
    windows = _get_dilation_options(weights.shape, rates, strides, padding).resolve(x.shape)
    view = view_windows(pad_for_windows(widen_to_float32(x), windows, -math.inf), windows)
    maxima: Array = (view + widen_to_float32(weights).transpose(2, 0, 1)).max((4, 5))
    return maxima.astype(x.dtype, copy=False)


@im2col.strategy
def _(draw: Any) -> dict[str, Any]:
    shape, kernel_size, geometry = draw_window_call(draw, 2, "channels_first")
    fill_value = draw.integer(0, 3)
    x = draw.array("x", shape)
    return {"x": x, "kernel_size": kernel_size, "fill_value": fill_value, **geometry}


def _draw_columns_call(draw: Any, ranks: Sequence[int]) -> dict[str, Any]:
    shape, kernel_size, attributes = draw_window_call(draw, draw.choice(ranks), "channels_first")
    attributes["padding"] = draw.value("padding")
    positions = WindowOptions(kernel_size, **attributes).infer_shape(shape)[2:]
    columns = draw.array("columns", (*shape[:2], *kernel_size, *positions))
    return {"columns": columns, "output_size": shape[2:], **attributes}


col2im.strategy(partial(_draw_columns_call, ranks=[2]))
col2im_nd.strategy(partial(_draw_columns_call, ranks=[1, 2, 3]))


@dilation2d.strategy
def _(draw: Any) -> dict[str, Any]:
    shape, kernel_size, geometry = draw_window_call(draw, 2, "channels_last")
    arrays = {
        "x": draw.array("x", shape),
        "weights": draw.array("weights", (*kernel_size, shape[3])),
    }
    return arrays | {"rates": geometry["dilations"], "strides": geometry["strides"]}
