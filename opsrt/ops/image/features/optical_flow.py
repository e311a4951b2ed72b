"""Sparse optical flow: Bouguet's pyramidal form of the Lucas-Kanade method."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.filters.smoothing import gaussian5x5
from opsrt.ops.image.filters.windows import get_window_radii

Frame = Annotated[
    opsrt.UInt8,
    opsrt.Rank(2, 2),
    opsrt.Remedy('convert it first: ops.convert_image_dtype(frame, "uint8")'),
]
NonNegative = Annotated[float, opsrt.Between(0)]

# Products are summed as integers, which vectorise and do not depend on the order of addition.
_PIXEL_SCALE = 32  # of interpolated pixels and of derivatives, so that truncation is negligible
_SCHARR_SIDE, _SCHARR_CENTER = np.float32(3 / 32), np.float32(10 / 32)
_SUM_SCALE = 2.0**-20  # OpenCV's unit for sums of products, in which min_eigenvalue is given
_MIN_DETERMINANT = 2.0**-23
_OSCILLATION_LIMIT = 0.01
_COPY_BLOCK_SIZE = 32  # pixels that one iteration of a vectorised loop copies
_PATCH, _TEMPLATE, _X_DERIVATIVE, _Y_DERIVATIVE = range(4)  # the rows of a worker's scratch

type _Weights = tuple[Any, Any, Any, Any]


class TrackedPoints(NamedTuple):
    points: opsrt.Float32
    found: opsrt.Bool


@opsrt.loop
def _reflect_index(index: int, length: int) -> int:
    """Mirror ``index`` about the first and the last pixel, and clamp what remains outside."""
    return max(length - 1 - abs(length - 1 - abs(index)), 0)


@opsrt.loop
def _copy_patch(frame: Array, top: int, left: int, side: int, patch: Array) -> None:
    """Copy the square of ``side`` pixels at (``top``, ``left``) to the flat array ``patch``."""
    height, width = frame.shape
    padded_side = side + -side % _COPY_BLOCK_SIZE  # the next row overwrites the excess
    for y in range(side):
        row, target = frame[_reflect_index(top + y, height)], patch[y * side :]
        if 0 <= left <= width - padded_side:
            source = row[left:]
            for x in range(padded_side):
                target[x] = source[x]
        else:
            for x in range(side):
                target[x] = row[_reflect_index(left + x, width)]


@opsrt.loop
def _compute_bilinear_weights(y_fraction: float, x_fraction: float) -> _Weights:
    """Return the weights of the four pixels around a position, times ``_PIXEL_SCALE``."""
    upper, lower = _PIXEL_SCALE * (1 - y_fraction), _PIXEL_SCALE * y_fraction
    return (
        np.float32(upper * (1 - x_fraction)),
        np.float32(upper * x_fraction),
        np.float32(lower * (1 - x_fraction)),
        np.float32(lower * x_fraction),
    )


@opsrt.loop
def _interpolate_pixel(upper: Array, lower: Array, index: int, weights: _Weights) -> Any:
    """Return the value between elements ``index`` and ``index + 1`` of two adjacent rows."""
    upper_sum = upper[index] * weights[0] + upper[index + 1] * weights[1]
    return upper_sum + (lower[index] * weights[2] + lower[index + 1] * weights[3])


@opsrt.loop
def _is_outside(frame: Array, top: float, left: float, size: int) -> bool:
    """Return whether the window at (``top``, ``left``) has left ``frame``, or is at NaN."""
    return not (-size <= top < frame.shape[0] and -size <= left < frame.shape[1])


@opsrt.loop
def _load_template(
    frame: Array, top: float, left: float, size: int, scratch: Array
) -> tuple[Any, Any, Any]:
    """Write a window's pixels and derivatives to ``scratch``, and return their structure tensor.

    Rows are ``size + 3`` elements apart, and the window starts at row 1 and column 1 of the
    template. Derivatives are 0 outside the window and outside ``frame``. The result is the sums of
    ``gx * gx``, ``gx * gy`` and ``gy * gy``.
    """
    side, y, x = size + 3, int(math.floor(top)), int(math.floor(left))  # noqa: RUF046
    patch, template = scratch[_PATCH], scratch[_TEMPLATE]
    gx, gy = scratch[_X_DERIVATIVE], scratch[_Y_DERIVATIVE]
    _copy_patch(frame, y - 1, x - 1, side, patch)
    weights = _compute_bilinear_weights(top - y, left - x)
    next_rows = patch[side:]
    for k in range((size + 2) * side):
        template[k] = _interpolate_pixel(patch, next_rows, k, weights)
    upper, middle, lower = template, template[side:], template[2 * side :]
    for k in range(size * side):
        falling, rising = lower[k + 2] - upper[k], upper[k + 2] - lower[k]
        horizontal, vertical = middle[k + 2] - middle[k], lower[k + 1] - upper[k + 1]
        gx[k] = _SCHARR_SIDE * (falling + rising) + _SCHARR_CENTER * horizontal
        gy[k] = _SCHARR_SIDE * (falling - rising) + _SCHARR_CENTER * vertical
    for row in range(size):
        is_inside = 0 <= y + row < frame.shape[0]
        first, stop = max(-x, 0), min(frame.shape[1] - x, size) if is_inside else 0
        for column in range(first):
            gx[row * side + column] = gy[row * side + column] = 0
        for column in range(stop, side):
            gx[row * side + column] = gy[row * side + column] = 0
    xx = xy = yy = np.int64(0)
    for k in range(size * side):
        xx += np.int32(gx[k] * gx[k])
        xy += np.int32(gx[k] * gy[k])
        yy += np.int32(gy[k] * gy[k])
    return xx * _SUM_SCALE, xy * _SUM_SCALE, yy * _SUM_SCALE


@opsrt.loop
def _compute_mismatch(y_fraction: float, x_fraction: float, size: int, scratch: Array) -> Any:
    """Return the sums of the x and y derivatives times the patch's difference from the template."""
    side, weights = size + 3, _compute_bilinear_weights(y_fraction, x_fraction)
    patch, template = scratch[_PATCH], scratch[_TEMPLATE][side + 1 :]
    gx, gy = scratch[_X_DERIVATIVE], scratch[_Y_DERIVATIVE]
    next_rows, x_sum, y_sum = patch[side:], np.int64(0), np.int64(0)
    for k in range(size * side):
        difference = _interpolate_pixel(patch, next_rows, k, weights) - template[k]
        x_sum += np.int32(difference * gx[k])
        y_sum += np.int32(difference * gy[k])
    return x_sum * _SUM_SCALE, y_sum * _SUM_SCALE


@opsrt.loop
def _refine_positions(
    start: int,
    stop: int,
    worker: int,
    frames: Array,
    origins: Array,
    size: int,
    max_iterations: int,
    epsilon: float,
    min_eigenvalue: float,
    scratches: Array,
    positions: Array,
    found: Array,
) -> None:
    """Move ``positions[start:stop]`` in ``frames[1]`` to match the ``origins`` in ``frames[0]``.

    Both hold the (x, y) centres of windows of ``size``. ``found`` is set for each point.
    """
    scratch, radius = scratches[worker], size // 2
    for point in range(start, stop):
        found[point] = False
        top, left = origins[point, 1] - radius, origins[point, 0] - radius
        if _is_outside(frames[0], top, left, size):
            continue
        xx, xy, yy = _load_template(frames[0], top, left, size, scratch)
        determinant = xx * yy - xy * xy
        eigenvalue = (xx + yy - math.sqrt((xx - yy) ** 2 + 4 * xy * xy)) / (2 * size * size)
        if eigenvalue < min_eigenvalue or determinant < _MIN_DETERMINANT:
            continue
        top, left = positions[point, 1] - radius, positions[point, 0] - radius
        previous_dx = previous_dy = 0.0
        patch_y = patch_x = -size - 1
        for _ in range(max_iterations):
            if _is_outside(frames[1], top, left, size):
                break
            y, x = int(math.floor(top)), int(math.floor(left))  # noqa: RUF046
            if y != patch_y or x != patch_x:
                _copy_patch(frames[1], y, x, size + 3, scratch[_PATCH])
                patch_y, patch_x = y, x
            x_sum, y_sum = _compute_mismatch(top - y, left - x, size, scratch)
            dx, dy = (
                (xy * y_sum - yy * x_sum) / determinant,
                (xy * x_sum - xx * y_sum) / determinant,
            )
            top, left = top + dy, left + dx
            if dx * dx + dy * dy <= epsilon * epsilon:
                break
            if max(abs(dx + previous_dx), abs(dy + previous_dy)) < _OSCILLATION_LIMIT:
                top, left = top - dy / 2, left - dx / 2
                break
            previous_dx, previous_dy = dx, dy
        positions[point, 0], positions[point, 1] = left + radius, top + radius
        found[point] = not _is_outside(frames[1], top, left, size)


@opsrt.fuse
def _halve_frames(frames: Array) -> Array:
    return gaussian5x5(frames, rounding="nearest", border="reflect", axes=(1, 2))[:, ::2, ::2]


def _build_pyramid(previous: Array, following: Array, levels: int, size: int) -> list[Array]:
    """Return up to ``levels`` (2, H, W) pairs of frames. Each reduced one exceeds ``size``."""
    pyramid = [np.stack([previous, following], out=opsrt.empty((2, *previous.shape), np.uint8))]
    while len(pyramid) < levels and (min(pyramid[-1].shape[1:]) + 1) // 2 > size:
        pyramid.append(_halve_frames(pyramid[-1]))
    return pyramid


def _infer_shapes(
    previous: Shape, following: Shape, points: Shape, size: int
) -> tuple[Shape, Shape]:
    get_window_radii(size)
    if 0 in opsrt.same_shape(previous=previous, following=following):
        raise opsrt.ShapeError(f"'previous' needs at least one pixel, got shape {previous}")
    if len(points) != 2 or points[1] not in (2, None):
        raise opsrt.ShapeError(f"'points' needs shape (count, 2), got {points}")
    return (points[0], 2), points[:1]


@opsrt.op(shape=_infer_shapes, dtype=lambda: (np.float32, np.bool))
def optical_flow_lucas_kanade(
    previous: Frame,
    following: Frame,
    points: opsrt.Numbers,
    *,
    size: Annotated[int, opsrt.Between(3, 255)] = 21,
    levels: Annotated[int, opsrt.Between(1, 32)] = 4,
    max_iterations: Annotated[int, opsrt.Between(1, 1000)] = 30,
    epsilon: NonNegative = 0.01,
    min_eigenvalue: NonNegative = 1e-4,
) -> TrackedPoints:
    """Track ``points`` from one grey frame to the next, as OpenCV's ``calcOpticalFlowPyrLK`` does.

    ``points`` is (n, 2), with the (x, y) positions in ``previous`` that the corner detectors
    return. A window of the odd side ``size`` is matched on up to ``levels`` scales, coarsest first;
    OpenCV's ``maxLevel`` is one less. Each scale stops after ``max_iterations``, or at a step of at
    most ``epsilon`` pixels.

    The result has the positions in ``following``, and the mask ``found``. A point is lost if its
    window leaves a frame, or has too little texture: the smaller eigenvalue of its structure
    tensor, in OpenCV's unit, is below ``min_eigenvalue``. A lost point keeps its last estimate.

    >>> y, x = np.indices((32, 32))
    >>> frames = [np.uint8(250 * np.exp(-((x - c) ** 2 + (y - 16) ** 2) / 32)) for c in (15, 17)]
    >>> points, found = ops.optical_flow_lucas_kanade(*frames, [[15, 16]])
    >>> points.round(1).tolist(), found.tolist()
    ([[17.0, 16.0]], [True])
    """
    pyramid = _build_pyramid(previous, following, levels, size)
    origins = np.array(points, np.float64, order="C")
    positions, found = origins / 2 ** len(pyramid), np.empty(len(points), bool)
    scratches = np.zeros(
        (opsrt.get_settings().threads, 4, (size + 4) ** 2 + _COPY_BLOCK_SIZE), np.float32
    )
    criteria = max_iterations, float(epsilon), float(min_eigenvalue)
    for level, frames in reversed(list(enumerate(pyramid))):
        positions *= 2
        work, level_origins = 8 * size * size * len(points), origins / 2**level
        _refine_positions.parallel(
            len(points), work, frames, level_origins, size, *criteria, scratches, positions, found
        )
    return TrackedPoints(positions.astype(np.float32), found)


@optical_flow_lucas_kanade.strategy
def _(draw: Any) -> dict[str, Any]:
    shape = draw.integer(1, 9), draw.integer(1, 9)
    return {
        "previous": draw.array("previous", shape),
        "following": draw.array("following", shape),
        "points": draw.array(
            "points", (draw.integer(0, 2), 2), *draw.choice([(0, 6), (None, None)])
        ),
        "size": 3,
        "max_iterations": 2,
    }
