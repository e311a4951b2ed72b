"""The N-d convolution: tiles of unrolled windows multiplied by BLAS, or one loop if depthwise."""

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

import opsrt
from opsrt import Array
from opsrt.ops.nn.windows import (
    Overlap,
    Window,
    find_overlap,
    get_channel_axis,
    iterate_taps,
    make_shape,
    pad_for_windows,
)

_TILE_BYTES = 8 << 20  # the unrolled windows of one tile, which should stay in the last-level cache
_MIN_TILE_POSITIONS = 64  # BLAS packs all the weights again for each tile
_MAX_DEPTHWISE_TAPS = 49  # the depthwise loop is unrolled over the taps


def get_weights_axes(rank: int, weights_format: str) -> tuple[int, ...]:
    """Return the axes of the output channels, the input channels and then the kernel."""
    kernel_start = weights_format.index("k")
    output_axis, input_axis = (
        index if index < kernel_start else index + rank - 3
        for index in map(weights_format.index, "oi")
    )
    return output_axis, input_axis, *range(kernel_start, kernel_start + rank - 2)


def view_as_oik(weights: Array, weights_format: str) -> Array:
    """Return a view of ``weights`` with shape (output channels, input channels, *kernel)."""
    return weights.transpose(get_weights_axes(weights.ndim, weights_format))


def view_channels_first(x: Array, data_format: str) -> Array:
    return np.moveaxis(x, get_channel_axis(x.ndim, data_format), 1)


@opsrt.fuse
def _convolve_depthwise(x: Array, weights: Array, windows: tuple[Window, ...]) -> Array:
    """Return the sum over the taps of shifted ``x`` times ``weights[tap]``, which broadcasts."""
    for window in windows:  # a pad of one axis splits the loop, and so needs no line buffer
        x = pad_for_windows(x, [window])
    taps = iterate_taps(x, windows)
    products = (values * weights[tap] for tap, values in enumerate(taps))
    total: Array = functools.reduce(operator.add, products)
    return total


def _run_depthwise(x: Array, weights: Array, windows: Sequence[Window], data_format: str) -> Array:
    """Convolve each channel on its own. The result has an extra axis after the channel axis."""
    channel_axis = get_channel_axis(x.ndim, data_format)
    channel_count = x.shape[channel_axis]
    trailing_axes = (1,) * (x.ndim - 1 - channel_axis)
    by_tap = opsrt.make_contiguous(np.moveaxis(weights, 0, -1))
    by_tap = by_tap.reshape(-1, channel_count, len(weights) // channel_count, *trailing_axes)
    shifted = tuple(w._replace(axis=w.axis + (w.axis > channel_axis)) for w in windows)
    return _convolve_depthwise(np.expand_dims(x, channel_axis + 1), by_tap, shifted)


def _split_positions(shape: Sequence[int], max_count: int) -> Iterator[tuple[slice, ...]]:
    """Cover ``shape`` with boxes of up to ``max_count`` elements, each contiguous in C order."""
    axis = next(k for k in range(len(shape)) if math.prod(shape[k + 1 :]) <= max_count)
    length, inner = shape[axis], [slice(0, size) for size in shape[axis + 1 :]]
    part_count = math.ceil(length / (max_count // math.prod(shape[axis + 1 :])))
    bounds = [length * part // part_count for part in range(part_count + 1)]
    for outer in itertools.product(*map(range, shape[:axis])):
        for start, stop in itertools.pairwise(bounds):
            yield *(slice(index, index + 1) for index in outer), slice(start, stop), *inner


class _ViewAxis(NamedTuple):
    """An axis of a strided view: ``size`` elements that lie ``step`` apart on ``source_axis``."""

    size: int
    source_axis: int
    step: int


class _Tile(NamedTuple):
    """A box of output positions, and how to unroll the windows that it reads.

    Attributes:
        box: The tile's samples, and its range on each spatial axis.
        overlap: How to pad those samples of the input.
        view_axes: The view of the padded input whose copy in C order is the unrolled matrices.
    """

    box: tuple[slice, ...]
    overlap: Overlap
    view_axes: list[_ViewAxis]


@functools.lru_cache(maxsize=256)
def _plan_tiles(
    shape: tuple[int, ...],
    windows: tuple[Window, ...],
    groups: int,
    data_format: str,
    is_tap_major: bool,
    max_positions: int,
) -> list[_Tile]:
    """Split the convolution of an input of ``shape`` into tiles of up to ``max_positions``.

    If ``is_tap_major``, a window is unrolled by tap and then by channel. The matrices are stored
    transposed for channels-last data, so that the copy always moves contiguous runs.
    """
    channel_axis = get_channel_axis(len(shape), data_format)
    group_size = shape[channel_axis] // groups
    group, channel = (
        _ViewAxis(groups, channel_axis, group_size),
        _ViewAxis(group_size, channel_axis, 1),
    )
    taps = [_ViewAxis(window.tap_count, window.axis, window.dilation) for window in windows]
    rows = [*taps, channel] if is_tap_major else [channel, *taps]
    tiles = []
    for box in _split_positions([shape[0], *(w.output_size for w in windows)], max_positions):
        sample_count = box[0].stop - box[0].start
        tile_windows = [
            window._replace(
                pad_before=window.pad_before - outputs.start * window.stride,
                output_size=outputs.stop - outputs.start,
            )
            for window, outputs in zip(windows, box[1:], strict=True)
        ]
        positions = [_ViewAxis(sample_count, 0, 1)]
        positions += [_ViewAxis(w.output_size, w.axis, w.stride) for w in tile_windows]
        matrix_axes = rows + positions if data_format == "channels_first" else positions + rows
        overlap = find_overlap((sample_count, *shape[1:]), tile_windows)
        tiles.append(_Tile(box, overlap, [group, *matrix_axes]))
    return tiles


def _unroll_windows(x: Array, tile: _Tile) -> Array:
    """Return the windows of ``x`` that ``tile`` reads, padded with zeros and in C order."""
    source_index, padded_index, padded_shape = tile.overlap
    padded = source = x[tile.box[0]][source_index]
    if source.shape != padded_shape:
        padded = opsrt.full(padded_shape, 0, x.dtype)
        opsrt.copy_into(padded[padded_index], source)
    shape = [axis.size for axis in tile.view_axes]
    strides = [padded.strides[axis.source_axis] * axis.step for axis in tile.view_axes]
    return opsrt.make_contiguous(as_strided(padded, shape, strides, writeable=False))


def _multiply_into(target: Array, matrices: Array, unrolled: Array, data_format: str) -> None:
    """Store the weights ``matrices`` times the ``unrolled`` windows in a box of the output."""
    groups, filter_count, row_count = matrices.shape
    if data_format == "channels_last":
        product = target.reshape(-1, groups, filter_count, copy=False).swapaxes(0, 1)
        opsrt.multiply_matrices(unrolled.reshape(groups, -1, row_count), matrices.mT, product)
        return
    columns = unrolled.reshape(groups, row_count, -1)
    if len(target) == 1:
        product = target.reshape(groups, filter_count, -1, copy=False)
        opsrt.multiply_matrices(matrices, columns, product)
    else:  # the positions of several samples have no common stride
        product = opsrt.empty((groups, filter_count, columns.shape[2]), target.dtype)
        opsrt.multiply_matrices(matrices, columns, product)
        by_channel = target.swapaxes(0, 1)
        opsrt.copy_into(by_channel, product.reshape(by_channel.shape))


def convolve(
    x: Array,
    weights: Array,
    windows: Sequence[Window],
    groups: int,
    data_format: str,
    weights_format: str,
) -> Array:
    """Return the cross-correlation of ``x`` with ``weights``. Both are float32 or float64."""
    weights = view_as_oik(opsrt.make_contiguous(weights), weights_format)
    output_sizes = [window.output_size for window in windows]
    shape = make_shape(len(x), len(weights), output_sizes, data_format)
    if not (x.size and weights.size):
        return opsrt.full(shape, 0, x.dtype)
    opsrt.check_size(shape, x.dtype)
    if groups > 1 and weights.shape[1] == 1 and weights[0].size <= _MAX_DEPTHWISE_TAPS:
        return _run_depthwise(x, weights, windows, data_format).reshape(shape)

    is_tap_major = data_format == "channels_last" or weights_format != "oik"
    matrices = weights.transpose(0, *range(2, x.ndim), 1) if is_tap_major else weights
    matrices = matrices.reshape(groups, len(weights) // groups, -1)
    output = opsrt.empty(shape, x.dtype)
    position_bytes = groups * matrices.shape[2] * x.itemsize
    max_positions = max(_TILE_BYTES // position_bytes, _MIN_TILE_POSITIONS)
    layout = groups, data_format, is_tap_major
    for tile in _plan_tiles(x.shape, tuple(windows), *layout, max_positions):
        target = output[make_shape(tile.box[0], slice(None), tile.box[1:], data_format)]
        _multiply_into(target, matrices, _unroll_windows(x, tile), data_format)
    return output


def _list_phases(window: Window, length: int) -> list[tuple[slice, slice, Window]]:
    """Split the transpose of ``window``, onto ``length`` elements, into convolutions of stride 1.

    A phase is the elements that have one remainder modulo the stride; only some taps reach them.
    Return each phase's elements, its taps in reverse order, and the window that computes it.
    """
    divisor = math.gcd(window.stride, window.dilation)
    tap_step, dilation = window.stride // divisor, window.dilation // divisor
    phases = []
    for first_tap in range(min(tap_step, window.tap_count)):
        taps = range(first_tap, window.tap_count, tap_step)
        shift, start = divmod(first_tap * window.dilation - window.pad_before, window.stride)
        size = len(range(start, length, window.stride))
        pad_before = shift + (len(taps) - 1) * dilation
        phase_window = Window(window.axis, len(taps), 1, dilation, pad_before, 0, size)
        if size:
            elements = slice(start, None, window.stride)
            phases.append((elements, slice(taps[-1], None, -tap_step), phase_window))
    return phases


def convolve_transposed(
    x: Array,
    weights: Array,
    windows: Sequence[Window],
    shape: Any,
    groups: int,
    data_format: str,
    weights_format: str,
) -> Array:
    """Apply to ``x`` the adjoint of the convolution of an array of ``shape`` with ``weights``."""
    weights = view_as_oik(weights, weights_format)
    output_count, input_count, *kernel_size = weights.shape
    grouped = weights.reshape(groups, output_count // groups, input_count, *kernel_size)
    grouped = grouped.swapaxes(1, 2)
    output = opsrt.full(shape, 0, x.dtype)
    for phase in itertools.product(*(_list_phases(w, shape[w.axis]) for w in windows)):
        elements, taps, phase_windows = zip(*phase, strict=True)
        phase_weights = opsrt.make_contiguous(grouped[..., *taps])
        phase_weights = phase_weights.reshape(groups * input_count, *phase_weights.shape[2:])
        values = convolve(x, phase_weights, phase_windows, groups, data_format, "oik")
        target = view_channels_first(output, data_format)[..., *elements]
        opsrt.copy_into(target, view_channels_first(values, data_format))
    return output
