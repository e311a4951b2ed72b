"""Integral images."""

from typing import Any

import numpy as np

import opsrt
from opsrt import ALLOCATED, Array
from opsrt.ops.dtype_utils import get_working_dtype
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes, infer_image_shape
from opsrt.ops.image.planes import reshape_to_batch

_MIN_BANDED_SIZE = 1 << 17


def _infer_dtype(image: np.dtype[Any]) -> np.dtype[Any]:
    if image.kind not in "iu":
        return np.dtype(np.float64)
    return np.dtype(np.uint32 if image.itemsize == 1 else f"{image.kind}8")


def _sum_band_columns_numpy(
    start: int, stop: int, worker: int, rows: Array, band_height: int, sums: Array
) -> None:
    for band_index in range(1, sums.shape[1]):
        rows[:, (band_index - 1) * band_height : band_index * band_height].sum(
            1, sums.dtype, sums[:, band_index]
        )


@opsrt.loop(numpy=_sum_band_columns_numpy)
def _sum_band_columns(
    start: int, stop: int, worker: int, rows: Array, band_height: int, sums: Array
) -> None:
    """Add up the columns of each band but the last, in the row of ``sums`` for the next band."""
    for item in range(start, stop):
        n, band_index = divmod(item, sums.shape[1] - 1)
        total = sums[n, band_index + 1]
        for y in range(band_index * band_height, (band_index + 1) * band_height, 4):
            a, b, c, d = rows[n, y], rows[n, y + 1], rows[n, y + 2], rows[n, y + 3]
            for x in range(total.size):
                total[x] += a[x] + b[x] + c[x] + d[x]


def _integrate_bands_numpy(
    start: int,
    stop: int,
    worker: int,
    batch: Array,
    band_height: int,
    preceding_rows: Array,
    out: Array,
) -> None:
    np.cumsum(batch, 2, out.dtype, out)
    out[:, 0] += preceding_rows[:, 0]
    for y in range(1, out.shape[1]):  # faster than cumsum, which would walk down each column
        out[:, y] += out[:, y - 1]


@opsrt.loop(numpy=_integrate_bands_numpy)
def _integrate_bands(
    start: int,
    stop: int,
    worker: int,
    batch: Array,
    band_height: int,
    preceding_rows: Array,
    out: Array,
) -> None:
    """Write the integral of bands ``start`` to ``stop`` of ``batch`` to ``out``.

    ``preceding_rows`` holds the result's row above each band, which is zeros for the first.
    """
    _, height, width, channels = batch.shape
    for item in range(start, stop):
        n, band_index = divmod(item, preceding_rows.shape[1])
        above = preceding_rows[n, band_index]
        for y in range(band_index * band_height, min((band_index + 1) * band_height, height)):
            row, line = batch[n, y], out[n, y]
            if channels == 1:
                total = preceding_rows[n, 0, 0, 0]
                for x in range(width):
                    total += row.flat[x]
                    line.flat[x] = above.flat[x] + total
            elif channels == 3:  # one pass, with each total in a register
                red = green = blue = preceding_rows[n, 0, 0, 0]
                for x in range(width):
                    red, green, blue = red + row[x, 0], green + row[x, 1], blue + row[x, 2]
                    line[x, 0] = above[x, 0] + red
                    line[x, 1] = above[x, 1] + green
                    line[x, 2] = above[x, 2] + blue
            else:
                for c in range(channels):
                    total = preceding_rows[n, 0, 0, 0]
                    for x in range(width):
                        total += row[x, c]
                        line[x, c] = above[x, c] + total
            above = line


@opsrt.op(shape=infer_image_shape, dtype=_infer_dtype, batch=count_batch_axes)
def integral_image(
    image: Image, *, axes: Axes = None, out: Array = ALLOCATED
) -> opsrt.UInt32 | opsrt.UInt64 | opsrt.Int64 | opsrt.Float64:
    """Sum each plane over all pixels up to and including each row and column.

    The result has the image's shape, as in OpenVX; it is OpenCV's ``integral(image)[1:, 1:]``.
    uint8 gives uint32 modulo 2**32, which keeps the sum of any box of up to 16 million pixels
    exact. uint16 gives uint64, int16 gives int64 and floats give float64.

    >>> ops.integral_image(np.uint8([[1, 2], [3, 4]]))
    array([[ 1,  3],
           [ 4, 10]], dtype=uint32)
    """
    if not image.size:
        return out
    batch = reshape_to_batch(image.astype(get_working_dtype(image.dtype), copy=False), axes)
    count, height, width, channels = batch.shape
    # Integers can be summed in any order, so a frame can be cut into bands.
    uses_bands = image.dtype.kind in "iu" and opsrt.reaches_threshold(image.size, _MIN_BANDED_SIZE)
    band_height = -(-height // (4 * max(opsrt.get_settings().threads // count * uses_bands, 1))) * 4
    band_count = -(-height // band_height)
    preceding_rows = np.zeros((count, band_count, width, channels), out.dtype)
    if band_count > 1:
        rows, sums = batch.reshape(count, height, -1), preceding_rows.reshape(count, band_count, -1)
        _sum_band_columns.parallel(
            count * (band_count - 1), image.size / 20, rows, band_height, sums
        )
        np.cumsum(preceding_rows, 2, out=preceding_rows)
        for band_index in range(2, band_count):
            preceding_rows[:, band_index] += preceding_rows[:, band_index - 1]
    first, second = sorted(opsrt.get_image_axes(image.ndim, axes))
    adjacent = second == first + 1
    sums = out.reshape(batch.shape) if adjacent else opsrt.empty(batch.shape, out.dtype)
    _integrate_bands.parallel(
        count * band_count, image.size / 2, batch, band_height, preceding_rows, sums
    )
    if not adjacent:
        moved = np.moveaxis(out, second, first + 1)
        moved[...] = sums.reshape(moved.shape)
    return out


@integral_image.gradient("image")
def _(grad: Array, axes: Axes) -> Array:
    plane = opsrt.get_image_axes(grad.ndim, axes)
    return np.flip(integral_image(np.flip(grad, plane), axes=axes), plane)
