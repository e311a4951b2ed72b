"""The bilateral filter: a Gaussian blur that does not cross edges."""

import math
from functools import reduce
from itertools import batched, product
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.filters.windows import draw_filter_call, get_window_radii, pad_image
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes, infer_image_shape

Sigma = Annotated[float, opsrt.Between(1e-12, 1e12)]

_MAX_SIZE = 255
_MAX_CHANNEL_COUNT = 4
_NEIGHBORS_PER_PASS = 12  # so that one compiled loop serves windows of any size
_BAND_SIZE = 1 << 18  # elements; the sums of a band stay in the cache between passes
_SQUARING_COUNT = 4


def _get_radius(size: int | None, sigma_space: float) -> int:
    return max(round(1.5 * sigma_space), 1) if size is None else get_window_radii(size)[0]


def _compute_exponential(scaled: Array) -> Array:
    """Return ``exp(scaled * 2**_SQUARING_COUNT)``, whose reciprocal is then accurate to 3e-6."""
    x = np.where(scaled < 4, scaled, 4)  # prevents subnormal reciprocals
    power: Array = (((x * (1 / 24) + 1 / 6) * x + 0.5) * x + 1) * x + 1
    for _ in range(_SQUARING_COUNT):
        power = power * power
    return power


@opsrt.fuse
def _add_neighbors(
    scale: Array, spatial_weights: Array, *planes: Array, channel_count: int
) -> tuple[Array, ...]:
    """Return the sum of the weights, and each channel's weighted sum, after some more neighbours.

    ``planes`` are the channels of the centre pixels, then those of each neighbour, and then the
    previous results unless this is the first pass. ``spatial_weights`` has one for each neighbour,
    and ``scale`` converts a squared colour distance to the argument of ``_compute_exponential``.
    """
    pixel_plane_count = channel_count * (1 + spatial_weights.shape[0])
    center, *neighbors = batched(planes[:pixel_plane_count], channel_count, strict=True)
    sums: list[Any] = list(planes[pixel_plane_count:]) or [1, *center]
    for index, neighbor in enumerate(neighbors):
        differences = [a - b for a, b in zip(neighbor, center, strict=True)]
        distance = reduce(np.add, map(np.abs, differences)) if channel_count > 1 else differences[0]
        weight = spatial_weights[index] / _compute_exponential(distance * distance * scale)
        terms = weight, *(weight * channel for channel in neighbor)
        sums = [total + term for total, term in zip(sums, terms, strict=True)]
    return tuple(sums)


@opsrt.fuse
def _split_float_channels(image: Array) -> tuple[Array, ...]:
    return opsrt.split_channels(image.astype(get_float_dtype(image.dtype)))


@opsrt.fuse
def _divide_sums(weight_sum: Array, *channel_sums: Array, dtype: np.dtype[Any]) -> Array:
    means = opsrt.merge_channels([total / weight_sum for total in channel_sums])
    return (np.rint(means) if dtype.kind in "iu" else means).astype(dtype)


def _filter_band(padded: Array, sigma_color: float, sigma_space: float, out: Array) -> None:
    """Write the (H, W, C) ``out`` from ``padded``, which has the window's radius as its border."""
    height, width, channel_count = out.shape
    radius, channels = (len(padded) - height) // 2, _split_float_channels(padded)
    dtype = channels[0].dtype
    scale = np.array(0.5 / sigma_color**2 / 2**_SQUARING_COUNT, dtype)
    square = product(range(-radius, radius + 1), repeat=2)
    disk = [(dy, dx) for dy, dx in square if 0 < dy * dy + dx * dx <= radius * radius]
    sums: tuple[Array, ...] = ()
    for offsets in batched(disk, _NEIGHBORS_PER_PASS, strict=False):
        weights = [math.exp(-0.5 * (dy * dy + dx * dx) / sigma_space**2) for dy, dx in offsets]
        planes = [
            channel[radius + dy : radius + dy + height, radius + dx : radius + dx + width]
            for dy, dx in [(0, 0), *offsets]
            for channel in channels
        ]
        sums = _add_neighbors(
            scale, np.array(weights, dtype), *planes, *sums, channel_count=channel_count
        )
    _divide_sums(*sums, dtype=out.dtype, out=out)


def _get_channel_axis(rank: int, axes: Axes) -> int | None:
    """Return the axis of the colour channels: the last that is neither y nor x."""
    spatial_axes = opsrt.get_image_axes(rank, axes)
    return max(set(range(rank)) - set(spatial_axes), default=None)


def _infer_shape(image: Shape, size: int | None, sigma_space: float, axes: Axes) -> Shape:
    if 2 * _get_radius(size, sigma_space) >= _MAX_SIZE:
        raise opsrt.ArgumentError(
            f"'sigma_space' needs a window of at most {_MAX_SIZE} pixels, got {sigma_space}; "
            "pass size="
        )
    axis = _get_channel_axis(len(image), axes)
    if axis is not None and (image[axis] or 0) > _MAX_CHANNEL_COUNT:
        raise opsrt.ShapeError(
            f"'image' needs at most {_MAX_CHANNEL_COUNT} channels on axis {axis}, got shape {image}"
        )
    return infer_image_shape(image, axes)


def _get_border_widths(
    image: Shape, size: int | None, sigma_space: float, axes: Axes
) -> dict[int, int]:
    return dict.fromkeys(opsrt.get_image_axes(len(image), axes), _get_radius(size, sigma_space))


def _count_batch_axes(image: Shape, axes: Axes) -> int:
    return min(count_batch_axes(image, axes), _get_channel_axis(len(image), axes) or 0)


def _move_to_channels_last(image: Array, axes: Axes) -> Array:
    """Return a view of ``image`` with shape (..., H, W, C)."""
    image_axes, channel_axis = (
        opsrt.get_image_axes(image.ndim, axes),
        _get_channel_axis(image.ndim, axes),
    )
    if channel_axis is None:
        image, channel_axis = image[..., None], 2
    return np.moveaxis(image, (*sorted(image_axes), channel_axis), (-3, -2, -1))


@opsrt.op(
    shape=_infer_shape,
    dtype=lambda image: image,
    border=_get_border_widths,
    batch=_count_batch_axes,
)
def bilateral_filter(
    image: Image,
    *,
    sigma_color: Sigma,
    sigma_space: Sigma,
    size: Annotated[int, opsrt.Between(3, _MAX_SIZE)] | None = None,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> Image:
    """Average each pixel with its neighbours of similar colour, as OpenCV's ``bilateralFilter``.

    A neighbour's weight is a Gaussian of its distance, with ``sigma_space`` in pixels, times a
    Gaussian of its colour difference, with ``sigma_color`` in the image's units. That difference is
    the sum of the channels' absolute differences, and its Gaussian is accurate to 3e-6. The window
    is a disk of the odd diameter ``size``, by default about 3 ``sigma_space``; the time grows with
    its area.

    The result has the image's shape and dtype. There are up to 4 channels, on the last axis that is
    neither y nor x. Layouts and borders are those of ``derivative``; OpenCV's default is
    ``"reflect"``.

    >>> ops.bilateral_filter(np.uint8([[10, 20, 200, 210]]), sigma_color=20, sigma_space=2, size=3)
    array([[ 12,  18, 202, 208]], dtype=uint8)
    """
    if not image.size:
        return out
    radius = _get_radius(size, sigma_space)
    padded = pad_image(image, (radius, radius), border, border_value, axes)
    sources, targets = _move_to_channels_last(padded, axes), _move_to_channels_last(out, axes)
    band_height = max(_BAND_SIZE // math.prod(targets.shape[-2:]), radius)
    for index in np.ndindex(targets.shape[:-3]):
        for top in range(0, targets.shape[-3], band_height):
            band = sources[index][top : top + band_height + 2 * radius]
            _filter_band(band, sigma_color, sigma_space, targets[index][top : top + band_height])
    return out


@bilateral_filter.strategy
def _(draw: Any) -> dict[str, Any]:
    sigmas = {"sigma_color": draw.choice([30.0, 0.5]), "sigma_space": draw.choice([0.5, 0.75])}
    return draw_filter_call(draw, [3, None]) | sigmas
