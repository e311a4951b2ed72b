"""Pooling over any number of axes, on which ND4J's pooling layers are built."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import is_integer_dtype, widen_to_float32
from opsrt.ops.nn.windows import (
    DataFormat,
    FloatsND,
    Padding,
    Pads,
    Steps,
    Window,
    WindowOptions,
    draw_window_call,
    iterate_taps,
    pad_for_windows,
    view_windows,
)

NumbersND = Annotated[opsrt.Numbers, opsrt.Rank(3)]
Exponent = Annotated[int, opsrt.Between(1, 2**31 - 1)]

_MAX_UNROLLED_TAPS = 16


def _reduce_windows(
    x: Array,
    windows: Sequence[Window],
    identity: Any,
    combine: Callable[[Array, Array], Array],
    reduce: Callable[..., Array],
) -> Array:
    """Reduce each window of ``x``, which is padded with ``identity``.

    ``combine`` merges two taps, and ``reduce`` is the same operation along an axis. Windows are
    reduced along one axis at a time, so the work grows with the sum of their sizes.
    """
    for window in reversed(windows):
        padded = pad_for_windows(x, [window], identity)
        if window.tap_count <= _MAX_UNROLLED_TAPS:
            x = functools.reduce(combine, iterate_taps(padded, [window]))
        else:
            x = reduce(view_windows(padded, [window]), -1)
    return x


def _select_first_maximum(first: Array, second: Array) -> Array:
    """Return the maximum such that, in a tie, the whole gradient goes to ``first``."""
    return np.where((first >= second) | (first != first), first, second)


def _get_lowest_value(dtype: np.dtype[Any]) -> Any:
    return int(np.iinfo(dtype).min) if is_integer_dtype(dtype) else -math.inf


def _compute_maxima(x: Array, windows: Sequence[Window]) -> Array:
    return _reduce_windows(x, windows, _get_lowest_value(x.dtype), _select_first_maximum, np.max)


def _compute_sums(x: Array, windows: Sequence[Window]) -> Array:
    return _reduce_windows(x, windows, 0, operator.add, np.sum)


def infer_pooled_shape(
    x: Shape,
    kernel_size: Steps,
    strides: Steps | None,
    pads: Pads,
    dilations: Steps,
    padding: str,
    data_format: str,
    ceil_mode: bool,
) -> Shape:
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    return options.infer_shape(x)


@opsrt.op(shape=infer_pooled_shape, dtype=lambda x: x, jit=True)
def max_pool_nd(
    x: NumbersND,
    *,
    kernel_size: Steps,
    strides: Steps | None = None,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
    data_format: DataFormat = "channels_first",
    ceil_mode: bool = False,
) -> opsrt.Numbers:
    """Return the maximum of each window, over any number of spatial axes.

    ``strides`` defaults to ``kernel_size``; the other attributes are those of ``conv_nd``.
    ``ceil_mode`` adds a last, partial window, unless it would start in the padding. Padding is
    never the maximum, and a NaN always is. In a tie the first maximum gets the gradient, if no
    axis of the kernel is longer than 16.

    >>> ops.max_pool_nd([[[1, 3, 2, 0, 5]]], kernel_size=2, ceil_mode=True)
    array([[[3, 2, 5]]])
    """
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    return _compute_maxima(x, options.resolve(x.shape))


@opsrt.op(shape=infer_pooled_shape, dtype=lambda: np.int64, jit=True)
def argmax_pool_nd(
    x: NumbersND,
    *,
    kernel_size: Steps,
    strides: Steps | None = None,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
    data_format: DataFormat = "channels_first",
    ceil_mode: bool = False,
) -> opsrt.Int64:
    """Return the index of the first maximum of each window of ``max_pool_nd``.

    It is an index into the flattened sample ``x[n]``, or -1 for a window that holds only padding.

    >>> ops.argmax_pool_nd([[[1, 3, 2, 2], [9, 8, 0, 7]]], kernel_size=2).tolist()
    [[[1, 2], [4, 7]]]
    """
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    windows, sample_size = options.resolve(x.shape), math.prod(x.shape[1:])
    if 0 in x.shape:
        return np.full_like(_compute_maxima(x, windows), -1, np.int64)
    indices = np.arange(sample_size, dtype=np.int64).reshape(1, *x.shape[1:])
    index_windows = view_windows(pad_for_windows(indices, windows, sample_size), windows)
    values = view_windows(pad_for_windows(x, windows), windows)
    maxima = _compute_maxima(x, windows)[..., *(None,) * len(windows)]
    candidates = np.where((values == maxima) | (values != values), index_windows, sample_size)
    first = candidates.min(tuple(range(x.ndim, values.ndim)))
    return np.where(first == sample_size, -1, first)


def _count_taps(window: Window, length: int, include_padding: bool) -> Any:
    """Return how many taps of each output lie within the ``length`` elements of its axis.

    The result is one integer if it is the same for all outputs, and otherwise a vector.
    """
    low = -window.pad_before if include_padding else 0
    high = length + window.pad_after * include_padding
    if low <= -window.pad_before and window.span - window.pad_before <= high:
        return window.tap_count
    starts = np.arange(window.output_size) * window.stride - window.pad_before
    first_tap, end_tap = (
        np.clip(-((starts - bound) // window.dilation), 0, window.tap_count)
        for bound in (low, high)
    )
    return np.maximum(end_tap - first_tap, 1)


@opsrt.op(shape=infer_pooled_shape, dtype=lambda x: x, jit=True)
def avg_pool_nd(
    x: FloatsND,
    *,
    kernel_size: Steps,
    strides: Steps | None = None,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
    data_format: DataFormat = "channels_first",
    ceil_mode: bool = False,
    include_padding: bool = False,
) -> opsrt.Floats:
    """Return the mean of each window, over any number of spatial axes.

    The attributes are those of ``max_pool_nd``. With ``include_padding`` the padding counts as
    zeros, as it does by default in PyTorch; what ``ceil_mode`` adds beyond it never counts. A
    window that holds only padding gives 0.

    >>> ops.avg_pool_nd([[[1.0, 3.0, 8.0]]], kernel_size=2, padding="same")
    array([[[2., 8.]]])
    """
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    windows = options.resolve(x.shape)
    sums = _compute_sums(widen_to_float32(x), windows)
    if 0 in sums.shape:  # its other axes may be too long to count taps along
        return sums.astype(x.dtype)
    divisor: Any = 1
    for window in windows:
        counts = _count_taps(window, x.shape[window.axis], include_padding)
        if not isinstance(counts, int):
            counts = counts.astype(sums.dtype).reshape(-1, *(1,) * (x.ndim - 1 - window.axis))
        divisor = divisor * counts
    means: Array = sums / divisor
    return means.astype(x.dtype, copy=False)


@opsrt.op(shape=infer_pooled_shape, dtype=lambda x: x, jit=True)
def lp_pool_nd(
    x: FloatsND,
    *,
    kernel_size: Steps,
    strides: Steps | None = None,
    pads: Pads = 0,
    dilations: Steps = 1,
    padding: Padding = "valid",
    data_format: DataFormat = "channels_first",
    ceil_mode: bool = False,
    p: Exponent = 2,
) -> opsrt.Floats:
    """Return ``sum(abs(window) ** p) ** (1 / p)`` for each window, over any number of axes.

    The attributes are those of ``max_pool_nd``. A window of zeros has a gradient of zero.

    >>> ops.lp_pool_nd([[[3.0, -4.0, 0.0, 2.0]]], kernel_size=2)
    array([[[5., 2.]]])
    """
    options = WindowOptions(kernel_size, strides, pads, dilations, padding, data_format, ceil_mode)
    sums = _compute_sums(np.abs(widen_to_float32(x)) ** p, options.resolve(x.shape))
    is_zero = sums == 0  # where the root has an infinite derivative
    roots = np.where(is_zero, 1, sums) ** (1 / p)
    return np.where(is_zero, 0, roots).astype(x.dtype, copy=False)


def draw_pooling_call(draw: Any, rank: int | None = None) -> dict[str, Any]:
    """Draw ``x`` and the attributes of a pooling over ``rank`` spatial axes, by default 1 to 3."""
    data_format = draw.value("data_format")
    shape, kernel_size, geometry = draw_window_call(draw, rank or draw.integer(1, 3), data_format)
    x = draw.array("x", shape)
    return {"x": x, "kernel_size": kernel_size, "data_format": data_format, **geometry}


for _op in max_pool_nd, argmax_pool_nd, avg_pool_nd, lp_pool_nd:
    _op.strategy(draw_pooling_call)
