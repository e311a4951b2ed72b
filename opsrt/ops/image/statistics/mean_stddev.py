"""The mean and the standard deviation of an image."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import get_working_dtype
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes
from opsrt.ops.image.planes import expand_plane_values, infer_per_plane_shape, reshape_to_batch

_MAX_LANES = 768  # independent accumulators
_VALUES_PER_LANE = 128  # values that each accumulator sums in one block
_MAX_RUN_LENGTH = 1 << 15  # uint8 values whose sum of squares fits int32


class MeanStddev(NamedTuple):
    mean: Array
    stddev: Array


def _sum_moments_numpy(
    start: int, stop: int, worker: int, values: Array, centers: Array, scratch: Array, totals: Array
) -> None:
    (count, lanes), channels = centers.shape, totals.shape[3]
    for block in range(totals.shape[0]):
        part = values[:, block * lanes * _VALUES_PER_LANE : (block + 1) * lanes * _VALUES_PER_LANE]
        padded = np.tile(centers, -(-part.shape[1] // lanes))
        padded[:, : part.shape[1]] = part
        offsets = padded.reshape(count, -1, lanes) - centers[:, None]
        for power, terms in enumerate((offsets, offsets * offsets)):
            sums = terms.sum(1, totals.dtype).reshape(count, -1, channels)
            totals[block, power] += sums.cumsum(1)[:, -1]


@cache
def _make_moment_loop(sum_type: Any) -> Any:
    """Return the loop that sums in ``sum_type``. Only floats have centres other than 0."""
    is_centered = sum_type is np.float64

    @opsrt.loop
    def subtract_center(row: Array, center: Array, lane: int) -> Any:
        return sum_type(row[lane] - center[lane]) if is_centered else sum_type(row[lane])

    @opsrt.loop(numpy=_sum_moments_numpy)
    def sum_moments(
        start: int,
        stop: int,
        worker: int,
        values: Array,
        centers: Array,
        scratch: Array,
        totals: Array,
    ) -> None:
        """Sum the distances from the centres, and their squares, for each block and channel."""
        lanes, channels = centers.shape[1], totals.shape[3]
        sums, squares = scratch[worker, 0], scratch[worker, 1]
        for item in range(start, stop):
            n, block = divmod(item, len(totals))
            center = centers[n]
            remainder = values[n, block * lanes * _VALUES_PER_LANE :][: lanes * _VALUES_PER_LANE]
            if channels == 1 and not is_centered:  # integer sums can be reordered and vectorised
                for first in range(0, remainder.size, _MAX_RUN_LENGTH):
                    run = remainder[first : first + _MAX_RUN_LENGTH]
                    total = sum_type(0)
                    squared = sum_type(0)
                    for k in range(run.size):
                        a = sum_type(run[k])
                        total, squared = sum_type(total + a), sum_type(squared + sum_type(a * a))
                    totals[block, 0, n, 0] += total
                    totals[block, 1, n, 0] += squared
                continue
            for lane in range(lanes):
                sums[lane] = squares[lane] = 0
            while remainder.size >= 4 * lanes:  # unrolled by 4 to save loads and stores
                second, third, fourth = (
                    remainder[lanes:],
                    remainder[2 * lanes :],
                    remainder[3 * lanes :],
                )
                for lane in range(lanes):
                    a = subtract_center(remainder, center, lane)
                    b = subtract_center(second, center, lane)
                    c = subtract_center(third, center, lane)
                    d = subtract_center(fourth, center, lane)
                    sums[lane] = sums[lane] + a + b + c + d
                    squares[lane] = squares[lane] + a * a + b * b + c * c + d * d
                remainder = remainder[4 * lanes :]
            while remainder.size:
                for lane in range(min(lanes, remainder.size)):
                    a = subtract_center(remainder, center, lane)
                    sums[lane] += a
                    squares[lane] += a * a
                remainder = remainder[lanes:]
            for channel in range(channels):
                total, squared = totals[block, 0, n, channel], totals[block, 1, n, channel]
                for lane in range(channel, lanes, channels):
                    total += sums[lane]
                    squared += squares[lane]
                totals[block, 0, n, channel], totals[block, 1, n, channel] = total, squared

    return sum_moments


def _sum_moments_about(batch: Array, center: Array | None) -> Array:
    """Sum the distances from ``center``, and their squares: shape (blocks, 2, N, C)."""
    count, height, width, channels = batch.shape
    pixel_count = height * width
    pixels_per_step = min(
        32 * max(min(_MAX_LANES // (32 * channels), pixel_count // 1024), 1), pixel_count
    )
    lanes = pixels_per_step * channels
    blocks = -(-pixel_count // (pixels_per_step * _VALUES_PER_LANE))
    if center is None:
        sum_type: Any = np.int32 if batch.itemsize == 1 else np.int64
        centers = np.zeros((count, lanes), sum_type)
    else:
        sum_type = np.float64
        centers = center[:, None].repeat(pixels_per_step, 1).reshape(count, lanes)
    scratch = np.empty((opsrt.get_settings().threads, 2, lanes + 32), sum_type)
    totals = np.zeros((blocks, 2, count, channels), np.int64 if center is None else sum_type)
    arrays = batch.reshape(count, -1), centers, scratch, totals
    _make_moment_loop(sum_type).parallel(count * blocks, batch.nbytes / 15, *arrays)
    return totals


def _choose_center(batch: Array) -> Array:
    """Return a value in each plane's range, which is subtracted to avoid cancellation."""
    corner = batch[:, 0, 0].astype(float)
    center = np.where(np.isfinite(corner), corner, 0)
    if batch.dtype != float:
        return center
    # float64 has no wider type to sum in, so the centre must be close to the mean.
    mean = center + _sum_moments_about(batch, center)[:, 0].sum(0) / (batch.size // center.size)
    return np.where(np.isfinite(mean), mean, center)


@opsrt.loop(same_in_python=True)
def _finalize_moments(
    totals: Array, centers: Array, pixel_count: int, is_integer: bool, means: Array, stddevs: Array
) -> None:
    """Write ``means`` and ``stddevs`` from ``totals``, the blocks' sums about ``centers``."""
    for plane in range(means.size):
        total = squares = totals.dtype.type(0)
        for block in range(len(totals)):
            total += totals[block, 0].flat[plane]
            squares += totals[block, 1].flat[plane]
        # Integers were summed about 0. Shifting to an integer near the mean is exact, and avoids
        # cancellation.
        step = total // pixel_count if is_integer else 0
        remainder = total - step * pixel_count
        variance = (squares - step * (total + remainder)) / pixel_count - (
            remainder / pixel_count
        ) * (remainder / pixel_count)
        means[plane] = centers[plane] + total / pixel_count
        stddevs[plane] = 0.0 if variance < 0 else np.sqrt(variance)


def _infer_dtype(image: np.dtype[Any]) -> np.dtype[Any]:
    return image if image == np.float64 else np.dtype(np.float32)


@opsrt.op(shape=infer_per_plane_shape, dtype=_infer_dtype, batch=count_batch_axes)
def mean_stddev(
    image: Image, *, axes: Axes = None, out: MeanStddev = opsrt.ALLOCATED
) -> MeanStddev:
    """Return each plane's mean and population standard deviation, as OpenCV's ``meanStdDev`` does.

    Both have the image's axes other than y and x, and are float32, or float64 for such an image.
    Integers are summed exactly and floats in float64. An empty plane gives NaN.

    >>> [float(x) for x in ops.mean_stddev(np.uint8([[2, 4, 4, 4], [5, 5, 7, 9]]))]
    [5.0, 2.0]
    """
    if not image.size:
        out.mean[...] = out.stddev[...] = np.nan
        return out
    batch = reshape_to_batch(image.astype(get_working_dtype(image.dtype), copy=False), axes)
    means, stddevs = out.mean.reshape(-1), out.stddev.reshape(-1)
    pixel_count, is_integer = image.size // means.size, image.dtype.kind in "iu"
    center = np.zeros(means.size) if is_integer else _choose_center(batch)
    _finalize_moments(
        _sum_moments_about(batch, None if is_integer else center),
        center.ravel(),
        pixel_count,
        is_integer,
        means,
        stddevs,
    )
    return out


@mean_stddev.gradient("image")
def _(grad: MeanStddev, out: MeanStddev, image: Array, axes: Axes) -> Array:
    grad_mean, grad_stddev, mean, stddev = (
        expand_plane_values(x, image, axes) for x in (*grad, *out)
    )
    slope = np.where(stddev > 0, grad_stddev / stddev, 0)
    return np.asarray((grad_mean + slope * (image - mean)) * (mean.size / max(image.size, 1)))
