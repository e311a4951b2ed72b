"""Geometric warps: each output pixel samples the image at a computed position."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.filters.smoothing import Rounding
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes

Interpolation = Literal["bilinear", "nearest"]
Length = Annotated[int, opsrt.Between(0)]
OutputSize = tuple[Length, Length] | None
MAX_AXIS_LENGTH = 2**24  # float32 positions cannot address every pixel of a longer axis
MAX_INTERLEAVED_CHANNELS = 4  # up to this many channels share one index computation


class _SamplingOptions(NamedTuple):
    border: opsrt.Border
    fill: Any  # the value outside the image, or None if the border repeats image pixels
    rounds_to_nearest: bool


def _infer_warped_shape(
    image: Shape, size: Shape | None, batch_shape: Shape, name: str, axes: Axes
) -> Shape:
    """Return the shape ``image`` with its y and x axes set to ``size``, if that is given.

    ``batch_shape`` holds the leading axes of the input ``name``, and is empty if all images share
    it.
    """
    spatial_axes = opsrt.get_image_axes(len(image), axes)
    if len(batch_shape) > min(spatial_axes) or any(
        None not in (warp_size, image_size) and warp_size != image_size
        for warp_size, image_size in zip(batch_shape, image, strict=False)
    ):
        raise opsrt.ShapeError(
            f"the leading axes of {name!r} need to be those of a batch of images, "
            f"got {batch_shape} for an 'image' of shape {image}"
        )
    shape = [
        *(n if n is not None else image[k] for k, n in enumerate(batch_shape)),
        *image[len(batch_shape) :],
    ]
    for axis, length in zip(spatial_axes, size or (), strict=False):
        shape[axis] = length
    if any(
        (sizes[axis] or 0) > MAX_AXIS_LENGTH for axis in spatial_axes for sizes in (image, shape)
    ):
        raise opsrt.ShapeError(
            f"'image' and the output need at most {MAX_AXIS_LENGTH} pixels per axis, "
            f"got {image} warped to {tuple(shape)}"
        )
    if any(image[axis] == 0 for axis in spatial_axes) and all(shape):
        raise opsrt.ShapeError(f"'image' needs a pixel to sample, got shape {image}")
    return tuple(shape)


def _make_shape_calculator(rows: int) -> Callable[..., Shape]:
    """Return the shape calculator of a warp whose matrix has shape (``rows``, 3)."""

    def infer_shape(image: Shape, matrix: Shape, size: OutputSize, axes: Axes) -> Shape:
        if len(matrix) < 2 or matrix[-2] not in (rows, None) or matrix[-1] not in (3, None):
            raise opsrt.ShapeError(f"'matrix' needs shape ({rows}, 3), got {matrix}")
        return _infer_warped_shape(image, size, matrix[:-2], "matrix", axes)

    return infer_shape


def _infer_remap_shape(image: Shape, map_x: Shape, map_y: Shape, axes: Axes) -> Shape:
    maps = opsrt.same_shape(map_x=map_x, map_y=map_y)
    if len(maps) < 2:
        raise opsrt.ShapeError(f"'map_x' and 'map_y' need shape (height, width), got {maps}")
    return _infer_warped_shape(image, maps[-2:], maps[:-2], "map_x", axes)


def _get_batch_axes(image: Shape, warp: Shape, axes: Axes, *names: str) -> tuple[Any, ...]:
    """Return the number of batch axes and the names of the inputs that have them.

    The inputs ``names``, of shape ``warp``, are batched only if each image has its own.
    """
    if len(warp) > 2:
        return len(warp) - 2, "image", *names
    return count_batch_axes(image, axes), "image"


def _get_matrix_batch_axes(image: Shape, matrix: Shape, axes: Axes) -> tuple[Any, ...]:
    return _get_batch_axes(image, matrix, axes, "matrix")


def _clamp_above(values: Array, limit: float) -> Array:
    """Return ``values`` limited to ``limit``. Unlike ``np.minimum``, this replaces NaN too."""
    limits = np.full_like(values, limit)
    return np.where(values < limits, values, limits)


def _map_into_image(position: Array, length: int, border: opsrt.Border) -> Array:
    """Map ``position`` to the equivalent position in [0, ``length`` - 1] under ``border``."""
    last, zero = length - 1, np.zeros_like(position)
    if border == "reflect" and last:
        position = np.abs(position - np.rint(position / (2 * last)) * (2 * last))
    return _clamp_above(np.where(position > zero, position, zero), last)


def _convert_to_index(pixel: Array) -> Array:
    """Return ``pixel`` as uint32, for which ``opsrt.sample`` clamps only the upper bound."""
    return pixel.astype(np.uint32)


def _interpolate_linearly(first: Array, second: Array, fraction: Array, is_integer: bool) -> Array:
    """Return the value at ``fraction`` of the way from ``first`` to ``second``."""
    # Integer results are truncated, so equal inputs must be reproduced exactly. Float results must
    # be exact at fractions 0 and 1.
    result: Array = (
        first + fraction * (second - first)
        if is_integer
        else first * (1 - fraction) + second * fraction
    )
    return result


def _sample_nearest(
    planes: Sequence[Array],
    indices: list[Array],
    spatial_axes: Sequence[int],
    options: _SamplingOptions,
) -> list[Array]:
    """Sample each of ``planes`` at ``indices``, whose entries for ``spatial_axes`` are floats."""
    in_bounds = []
    for axis in spatial_axes:
        length, position = planes[0].shape[axis], indices[axis]
        position = position + 0.5 if options.rounds_to_nearest else position
        if options.fill is not None:
            in_bounds.append((position >= 0) & (position < length))
        else:
            position = np.floor(position) if options.border == "reflect" else position
            position = _map_into_image(position, length, options.border)
        indices[axis] = _convert_to_index(position.astype(np.int32))
    samples = [opsrt.sample(plane, *indices) for plane in planes]
    return [
        np.where(in_bounds[0] & in_bounds[1], x, options.fill) if in_bounds else x for x in samples
    ]


def _sample_bilinear(
    planes: Sequence[Array],
    indices: list[Array],
    spatial_axes: Sequence[int],
    options: _SamplingOptions,
) -> list[Array]:
    """Interpolate each of ``planes`` at ``indices``, whose entries for ``spatial_axes`` are floats.

    Positions are mapped into the image, and a constant border is blended in over the surrounding
    pixel. That equals applying the border to each tap, and keeps the four taps adjacent in memory.
    """
    working_dtype, is_integer = indices[spatial_axes[0]].dtype, planes[0].dtype.kind in "iu"
    fractions, coverages, taps = [], [], list(planes)
    for axis in spatial_axes:
        length, position = planes[0].shape[axis], indices[axis]
        clamped, start_count = _map_into_image(position, length, options.border), max(length - 1, 1)
        start = np.minimum(clamped.astype(np.int32), start_count - 1)
        indices[axis] = _convert_to_index(start)
        fractions.append(clamped - start.astype(working_dtype))
        coverages.append(1 - _clamp_above(np.abs(position - clamped), 1))
        pair = slice(start_count), slice(-start_count, None)
        taps = [tap[(*[slice(None)] * axis, part)] for tap in taps for part in pair]
    samples = [opsrt.sample(tap, *indices).astype(working_dtype) for tap in taps]
    for fraction in reversed(fractions):
        pairs = zip(samples[::2], samples[1::2], strict=True)
        samples = [
            _interpolate_linearly(first, second, fraction, is_integer) for first, second in pairs
        ]
    if options.fill is not None:
        fill, coverage = working_dtype.type(options.fill), coverages[0] * coverages[1]
        cases = [coverage == 1, coverage > 0]  # avoids multiplying an infinity by 0
        for k, values in enumerate(samples):
            faded = _interpolate_linearly(fill, values, coverage, is_integer)
            samples[k] = faded if is_integer else np.select(cases, [values, faded], fill)
    return [
        (np.rint(x) if is_integer and options.rounds_to_nearest else x).astype(planes[0].dtype)
        for x in samples
    ]


def _warp_image(
    image: Array,
    u: Array,
    v: Array,
    axes: Axes,
    interpolation: Interpolation,
    rounding: Rounding | None,
    border: opsrt.Border,
    border_value: float,
) -> Array:
    """Sample ``image`` at the columns ``u`` and rows ``v``, of shape (*batch, height, width)."""
    y, x = opsrt.get_image_axes(image.ndim, axes)
    fills = {"constant": border_value, "undefined": 0}
    fill = (
        opsrt.cast_scalar_checked(fills[border], image.dtype, "border_value")
        if border in fills
        else None
    )
    interleaved = image.ndim - 1 not in (y, x) and 0 < image.shape[-1] <= MAX_INTERLEAVED_CHANNELS
    planes = opsrt.split_channels(image) if interleaved else [image]
    indices = list(opsrt.coordinates(planes[0].shape, image))
    expand_key = (..., *[None] * (planes[0].ndim - u.ndim))
    for axis, position in (y, v), (x, u):
        indices[axis] = np.moveaxis(position[expand_key], (u.ndim - 2, u.ndim - 1), (y, x))
    interpolate = _sample_nearest if interpolation == "nearest" else _sample_bilinear
    rounds_to_nearest = interpolation == "nearest" if rounding is None else rounding == "nearest"
    samples = interpolate(
        planes, indices, (y, x), _SamplingOptions(border, fill, rounds_to_nearest)
    )
    return opsrt.merge_channels(samples) if interleaved else samples[0]


def _transform_coordinates(
    image: Array, matrix: Array, size: OutputSize, axes: Axes
) -> list[Array]:
    """Return each row of ``matrix`` times (x, y, 1), for every output pixel."""
    working_dtype = get_float_dtype(image.dtype)
    spatial_axes = opsrt.get_image_axes(image.ndim, axes)
    grid = opsrt.coordinates(size or [image.shape[axis] for axis in spatial_axes], image)
    y, x = (coordinate.astype(working_dtype) for coordinate in grid)
    rows = opsrt.split_channels(matrix.astype(working_dtype)[..., None, None], -4)
    return [a * x + b * y + c for a, b, c in (opsrt.split_channels(row, -3) for row in rows)]


@opsrt.op(
    shape=_make_shape_calculator(2),
    dtype=lambda image: image,
    batch=_get_matrix_batch_axes,
    jit=True,
)
def warp_affine(
    image: Image,
    matrix: opsrt.Numbers,
    size: OutputSize = None,
    *,
    interpolation: Interpolation = "bilinear",
    rounding: Rounding | None = None,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Read each output pixel (x, y) from the position ``matrix @ (x, y, 1)`` in the image.

    ``matrix`` has shape (2, 3), or (N, 2, 3) to give each image of a batch its own. It maps the
    output to the input, as OpenCV's does under ``WARP_INVERSE_MAP``; OpenVX stores its transpose.
    ``size`` is the output's (height, width), where OpenCV takes (width, height), and by default the
    image's. The other arguments, and the arithmetic, are those of ``remap``.

    >>> ops.warp_affine(np.uint8([[0, 10, 20, 30]]), [[1, 0, 1.5], [0, 1, 0]])
    array([[15, 25, 30, 30]], dtype=uint8)
    """
    u, v = _transform_coordinates(image, matrix, size, axes)
    return _warp_image(image, u, v, axes, interpolation, rounding, border, border_value)


@opsrt.op(
    shape=_make_shape_calculator(3),
    dtype=lambda image: image,
    batch=_get_matrix_batch_axes,
    jit=True,
)
def warp_perspective(
    image: Image,
    matrix: opsrt.Numbers,
    size: OutputSize = None,
    *,
    interpolation: Interpolation = "bilinear",
    rounding: Rounding | None = None,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Read each output pixel (x, y) from (a / w, b / w), with ``a, b, w = matrix @ (x, y, 1)``.

    ``matrix`` has shape (3, 3) or (N, 3, 3). Where w is 0 the position is infinite or NaN, and so
    outside the image. All else is as in ``warp_affine``.

    >>> ops.warp_perspective(np.uint8([[0, 10, 20, 30]]), np.diag([1, 1, 2]))
    array([[ 0,  5, 10, 15]], dtype=uint8)
    """
    a, b, w = _transform_coordinates(image, matrix, size, axes)
    return _warp_image(image, a / w, b / w, axes, interpolation, rounding, border, border_value)


@opsrt.op(
    shape=_infer_remap_shape,
    dtype=lambda image: image,
    batch=lambda image, map_x, axes: _get_batch_axes(image, map_x, axes, "map_x", "map_y"),
    jit=True,
)
def remap(
    image: Image,
    map_x: opsrt.Numbers,
    map_y: opsrt.Numbers,
    *,
    interpolation: Interpolation = "bilinear",
    rounding: Rounding | None = None,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Read each output pixel from the column and row that the two maps give for it.

    The maps have the output's (height, width), or (N, height, width) to give each image of a batch
    its own. Layouts are those of ``derivative``, and the result has the image's dtype. Pixel
    centres are at integers, and the arithmetic is in float32, or float64 for such an image.

    ``rounding`` applies to the position under ``interpolation="nearest"``, and to an integer result
    under ``"bilinear"``. By default the position is rounded to the nearest pixel, halves up, and
    the result is truncated. ``rounding="nearest"`` rounds both, as OpenCV does, although OpenCV
    rounds a halfway position to the even pixel. ``rounding="floor"`` gives OpenVX's results.

    ``border`` applies to each tap, and "undefined" reads zeros. A position that is NaN gives a
    constant border's value, and otherwise counts as 0.

    >>> ops.remap(np.uint8([[10, 20]]), [[0.5, 1.5, 9]], [[0, 0, 0]], border="constant")
    array([[15, 10,  0]], dtype=uint8)
    """
    u, v = map_x.astype(get_float_dtype(image.dtype)), map_y.astype(get_float_dtype(image.dtype))
    return _warp_image(image, u, v, axes, interpolation, rounding, border, border_value)


def _draw_image(draw: Any) -> tuple[dict[str, Any], tuple[int, ...]]:
    """Draw the ``image`` and ``axes`` arguments, and a batch shape for the matrix or the maps."""
    image = draw.array("image", draw.shape((2, 4), low=1))
    axes = draw.choice([None, None, (-2, -1), (1, 0)])
    batched = min(opsrt.get_image_axes(image.ndim, axes)) > 0 and draw.boolean()
    return {"image": image, "axes": axes}, image.shape[:batched]


def _draw_matrix_call(rows: int, draw: Any) -> dict[str, Any]:
    arguments, batch_shape = _draw_image(draw)
    limits = (0, 2) if draw.boolean() else ()
    return arguments | {"matrix": draw.array("matrix", (*batch_shape, rows, 3), *limits)}


warp_affine.strategy(partial(_draw_matrix_call, 2))
warp_perspective.strategy(partial(_draw_matrix_call, 3))


@remap.strategy
def _(draw: Any) -> dict[str, Any]:
    arguments, batch_shape = _draw_image(draw)
    shape = *batch_shape, *draw.shape(2)
    return arguments | {name: draw.array(name, shape) for name in ("map_x", "map_y")}
