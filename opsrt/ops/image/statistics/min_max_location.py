"""The minimum and maximum of an image, and their positions."""

import math
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_working_dtype
from opsrt.ops.image.layouts import Axes, Image
from opsrt.ops.image.planes import expand_plane_values, infer_per_plane_shape

_BLOCK_SIZE = 4096  # pixels that are summarised together, and searched only if they hold an extreme
_SEARCH_BLOCK_SIZE = 128  # pixels that a search tests at once


class MinMaxLocation(NamedTuple):
    minimum: Array
    maximum: Array
    min_positions: Array
    max_positions: Array
    min_count: Array
    max_count: Array


class FirstMinMax(NamedTuple):
    minimum: Array
    maximum: Array
    min_positions: Array
    max_positions: Array


def _infer_shapes(image: Shape, first: bool, axes: Axes) -> tuple[Shape, ...]:
    plane_shape, listed = infer_per_plane_shape(image, axes), (0 if 0 in image else None, 2)
    return (plane_shape, plane_shape, listed, listed, plane_shape, plane_shape)[: 4 if first else 6]


def _infer_dtypes(image: np.dtype[Any], first: bool) -> tuple[Any, ...]:
    return (image, image, np.int32, np.int32, np.int64, np.int64)[: 4 if first else 6]


@opsrt.fuse
def _copy_contiguous(planes: Array, *, dtype: np.dtype[Any]) -> Array:
    return planes.astype(dtype)


@opsrt.loop
def _find_integer_extrema(block: Array, bits: Array) -> Any:
    minimum = maximum = block[0]
    for k in range(block.size):
        minimum, maximum = min(minimum, block[k]), max(maximum, block[k])
    return minimum, maximum


def _make_float_extrema_loop(signed: Any, unsigned: Any, real: Any) -> Any:
    """Floats are compared by their bits, since only integer reductions become vector loops."""

    @opsrt.loop
    def find_extrema(block: Array, bits: Array) -> Any:
        low, high, highest = bits[0], bits[0], unsigned(0)
        for k in range(bits.size):
            low, high = min(low, bits[k]), max(high, bits[k])
            highest = max(highest, unsigned(bits[k]))
        minimum = signed(signed(highest) if low < 0 else low).view(real)
        maximum = signed(high if high >= 0 else low).view(real)
        if np.isnan(minimum) or np.isnan(maximum):
            minimum = maximum = block[0]
            for k in range(block.size):
                minimum, maximum = np.fmin(minimum, block[k]), np.fmax(maximum, block[k])
        return minimum, maximum

    return find_extrema


def _summarize_blocks_numpy(
    start: int,
    stop: int,
    worker: int,
    planes: Array,
    bits: Array,
    count_occurrences: int,
    block_extrema: Array,
    counts: Array,
) -> None:
    cuts = np.arange(0, planes.shape[1], _BLOCK_SIZE)
    for side, combine in enumerate((np.fmin, np.fmax)):
        found = combine.reduceat(planes, cuts, 1, out=block_extrema[side])
        counts[side] = found == found
        if count_occurrences:
            equal = planes == found.repeat(np.diff(cuts, append=planes.shape[1]), 1)
            np.add.reduceat(equal, cuts, 1, np.int64, counts[side])


@cache
def _make_summary_loop(float_itemsize: int) -> Any:
    types = (np.dtype(f"{kind}{float_itemsize}").type for kind in "iuf")
    find_extrema = _make_float_extrema_loop(*types) if float_itemsize else _find_integer_extrema

    @opsrt.loop(numpy=_summarize_blocks_numpy)
    def summarize_blocks(
        start: int,
        stop: int,
        worker: int,
        planes: Array,
        bits: Array,
        count_occurrences: int,
        block_extrema: Array,
        counts: Array,
    ) -> None:
        """Write each block's minimum and maximum to ``block_extrema``.

        If ``count_occurrences`` is true, write their occurrence counts to ``counts``; otherwise
        write 1, or 0 for an all-NaN block.
        """
        for item in range(start, stop):
            n, k = divmod(item, block_extrema.shape[2])
            block = planes[n, k * _BLOCK_SIZE : (k + 1) * _BLOCK_SIZE]
            minimum, maximum = find_extrema(block, bits[n, k * _BLOCK_SIZE : (k + 1) * _BLOCK_SIZE])
            below = above = np.uint16(not count_occurrences and minimum == minimum)
            for x in range(block.size if count_occurrences else 0):
                below = np.uint16(below + (block[x] == minimum))
                above = np.uint16(above + (block[x] == maximum))
            block_extrema[0, n, k], block_extrema[1, n, k] = minimum, maximum
            counts[0, n, k], counts[1, n, k] = below, above

    return summarize_blocks


def _reduce_blocks_numpy(
    block_extrema: Array, counts: Array, max_positions: int, plane_extrema: Array, totals: Array
) -> int:
    plane_extrema[0] = np.fmin.reduce(block_extrema[0], 1)
    plane_extrema[1] = np.fmax.reduce(block_extrema[1], 1)
    plane_extrema[...] = np.where(np.isnan(plane_extrema), np.nan, plane_extrema + 0)
    running = (counts * (block_extrema == plane_extrema[..., None])).cumsum(2)
    totals[...] = running[..., -1]
    counts[...] = np.diff(np.minimum(running, max_positions), prepend=0)
    return int(counts.sum())


@opsrt.loop(numpy=_reduce_blocks_numpy)
def _reduce_blocks(
    block_extrema: Array, counts: Array, max_positions: int, plane_extrema: Array, totals: Array
) -> int:
    """Write each plane's extrema and their counts to ``plane_extrema`` and ``totals``.

    ``counts`` becomes the number of positions to list from each block, at most ``max_positions``
    for a plane. Returns their sum.
    """
    listed = 0
    for side in range(2):
        for n in range(block_extrema.shape[1]):
            block_values, value, total = block_extrema[side, n], block_extrema[side, n, 0], 0
            for other in block_values:
                if (other > value if side else other < value) or value != value:
                    value = other
            for k in range(block_values.size):
                hits = counts[side, n, k] if block_values[k] == value else 0
                counts[side, n, k] = max(min(hits, max_positions - total), 0)
                total += hits
            plane_extrema[side, n], totals[side, n] = value + 0 if total else np.nan, total
            listed += min(total, max_positions)
    return listed


def _locate_extrema_numpy(
    planes: Array, width: int, plane_extrema: Array, counts: Array, positions: Array
) -> int:
    expected, indices = counts.sum(2), []
    for values, quota in zip(plane_extrema, expected, strict=True):
        number, found = np.nonzero(planes == values[:, None])
        indices.append(found[np.arange(len(found)) - number.searchsorted(number) < quota[number]])
    positions[:, 1], positions[:, 0] = np.divmod(np.concatenate(indices), width)
    return len(indices[0])


@opsrt.loop(numpy=_locate_extrema_numpy)
def _locate_extrema(
    planes: Array, width: int, plane_extrema: Array, counts: Array, positions: Array
) -> int:
    """Write the ``positions`` of the minima and then the maxima; return the count of minima."""
    done = middle = 0
    for side in range(2):
        middle = done
        for n in range(len(planes)):
            expected = plane_extrema[side, n]
            for k in range(counts.shape[2]):
                end, index = done + counts[side, n, k], k * _BLOCK_SIZE
                while done < end and index < planes.shape[1]:
                    part, seen = planes[n, index : index + _SEARCH_BLOCK_SIZE], False
                    for step in range(part.size):
                        seen |= part[step] == expected
                    if seen:
                        y, x = divmod(index, width)
                        for step in range(part.size):
                            if part[step] == expected and done < end:
                                positions[done, 0], positions[done, 1] = x, y
                                done += 1
                            x, y = (x + 1, y) if x + 1 < width else (0, y + 1)
                    index += _SEARCH_BLOCK_SIZE
    return middle


@opsrt.op(shape=_infer_shapes, dtype=_infer_dtypes)
def min_max_location(
    image: Image,
    *,
    capacity: Annotated[int, opsrt.Between(0)] | None = None,
    first: bool = False,
    axes: Axes = None,
) -> MinMaxLocation | FirstMinMax:
    """Return each plane's minimum and maximum, all their positions, and how many those are.

    Values and counts have the image's axes other than y and x. Positions are (n, 2) int32 x, y
    in raster order, one plane after another. ``capacity`` limits how many are listed for each
    plane, while the counts stay complete. ``first`` is faster: like OpenCV's ``minMaxLoc`` it
    lists one position of each, and leaves out the counts.

    NaN is ignored. A plane with no other value has counts of 0, and NaN or for integers 0 as its
    extremes. Tied pixels share the gradient equally.

    >>> found = ops.min_max_location(np.uint8([[7, 2, 9], [2, 5, 5]]))
    >>> int(found.minimum), found.min_positions.tolist(), found.max_positions.tolist()
    (2, [[1, 0], [0, 1]], [[2, 0]])
    """
    y, x = opsrt.get_image_axes(image.ndim, axes)
    planes = image.transpose(*[k for k in range(image.ndim) if k != y and k != x], y, x)
    *plane_shape, height, width = planes.shape
    count, pixels, dtype = math.prod(plane_shape), height * width, get_working_dtype(image.dtype)
    float_itemsize = 0 if dtype.kind in "iu" else dtype.itemsize
    plane_extrema, totals = np.zeros((2, count), dtype), np.zeros((2, count), np.int64)
    if image.size:
        if dtype != image.dtype or not planes.flags.c_contiguous:
            planes = _copy_contiguous(planes, dtype=dtype)
        planes = planes.reshape(count, pixels)
        bits = planes.view(f"i{float_itemsize}") if float_itemsize else planes
        shape = (2, count, -(-pixels // _BLOCK_SIZE))
        block_extrema, counts = np.empty(shape, dtype), np.empty(shape, np.int64)
        arrays = planes, bits, int(not first), block_extrema, counts
        _make_summary_loop(float_itemsize).parallel(
            block_extrema.size // 2, planes.nbytes / 40, *arrays
        )
        max_positions = min(1 if first else pixels, pixels if capacity is None else capacity)
        positions = opsrt.empty(
            (_reduce_blocks(block_extrema, counts, max_positions, plane_extrema, totals), 2),
            np.int32,
        )
        middle = _locate_extrema(planes, width, plane_extrema, counts, positions)
    else:
        plane_extrema[...] = np.nan if float_itemsize else 0
        positions = np.empty((0, 2), np.int32)
        middle = 0
    plane_extrema = plane_extrema.astype(image.dtype, copy=False).reshape(2, *plane_shape)
    totals = totals.reshape(2, *plane_shape)
    found = plane_extrema[0, ...], plane_extrema[1, ...], positions[:middle], positions[middle:]
    return FirstMinMax(*found) if first else MinMaxLocation(*found, totals[0, ...], totals[1, ...])


@min_max_location.gradient("image")
def _(grad: FirstMinMax, out: FirstMinMax, image: Array, axes: Axes) -> Array:
    def distribute_gradient(value_grad: Array, value: Array) -> Array:
        chosen = image == expand_plane_values(value, image, axes)
        ties = chosen.sum(opsrt.get_image_axes(image.ndim, axes), keepdims=True)
        return np.where(chosen, expand_plane_values(value_grad, image, axes) / ties, 0)

    return np.asarray(
        distribute_gradient(grad.minimum, out.minimum)
        + distribute_gradient(grad.maximum, out.maximum)
    )
