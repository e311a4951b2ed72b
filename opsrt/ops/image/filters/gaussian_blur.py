"""Gaussian blur of any size. The weights are array operands, so a new sigma compiles nothing."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype
from opsrt.ops.image.filters.correlation import compute_filter_vjp, make_separable_filter
from opsrt.ops.image.filters.windows import (
    MAX_WINDOW_SIZE,
    Radii,
    WindowSize,
    draw_filter_call,
    get_window_radii,
    pad_image,
    slice_axis,
)
from opsrt.ops.image.layouts import (
    Axes,
    Image,
    check_per_image_shape,
    count_batch_axes,
    infer_image_shape,
    is_per_image,
    zero_border,
)

_MAX_UNROLLED_RADIUS = 24
_PAIRS_PER_PASS = 12  # of a larger window, each compiled pass adds this many pairs of taps
_FRACTION_BITS = 7  # of uint8 pixels in 16-bit fixed point; the sum of two must not overflow


def _get_radii(sigma: float, size: WindowSize | None, dtype: np.dtype[Any]) -> Radii:
    """Return the radii of ``size``, or those that OpenCV derives from ``sigma`` and ``dtype``."""
    if size is None:
        size = round(min(sigma, MAX_WINDOW_SIZE) * (6 if dtype == np.uint8 else 8) + 1) | 1
    return get_window_radii(size)


def _compute_weights(sigma: float, radius: int) -> list[float]:
    """Return the normalised Gaussian weights at the distances 0 to ``radius``."""
    distances = [k / sigma if sigma else math.inf for k in range(1, radius + 1)]
    tail = [math.exp(-0.5 * distance * distance) for distance in distances]
    total = 1 + 2 * math.fsum(tail)
    return [weight / total for weight in (1, *tail)]


def _convert_weights(weights: list[float], dtype: np.dtype[Any]) -> Array:
    """Return ``weights`` and a final 0: 16-bit fractions if ``dtype`` is uint8, or else floats."""
    weights = [*weights, 0]
    if dtype == np.uint8:
        return np.array([min(round(weight * 65536), 65535) for weight in weights], np.uint16)
    return np.array(weights, get_float_dtype(dtype))


def _sum_symmetric_taps(lines: list[Array], weights: Array, shift: int = 0) -> Array:
    """Return the weighted sum of the odd number of ``lines``, in the dtype of ``weights``.

    ``weights[k]`` applies at distance ``k`` from the middle line. With fixed-point weights, pixels
    are first shifted left by ``shift`` bits, and each product is truncated.
    """
    radius, lines = len(lines) // 2, [line.astype(weights.dtype) for line in lines]
    pairs = [lines[radius], *(lines[radius - k] + lines[radius + k] for k in range(1, radius + 1))]
    if weights.dtype.kind == "f":
        terms = [pair * weights[k] for k, pair in enumerate(pairs)]
    else:
        pairs = [pair << shift for pair in pairs] if shift else pairs
        # LLVM selects a 16-bit high multiplication only if both factors vary in the loop.
        varying_zero = lines[radius] & weights[radius + 1]
        factors = [(weights[k] | varying_zero).astype(np.uint32) for k in range(radius + 1)]
        products = [pair * factor for pair, factor in zip(pairs, factors, strict=True)]
        terms = [(product >> 16).astype(np.uint16) for product in products]
    total: Array = sum(terms[1:], terms[0])
    return total


def _round_to_dtype(values: Array, dtype: np.dtype[Any]) -> Array:
    return (np.rint(values) if dtype.kind in "iu" else values).astype(dtype)


@opsrt.fuse
def _blur_unrolled(
    image: Array,
    y_weights: Array,
    x_weights: Array,
    *,
    border: opsrt.Border,
    border_value: float,
    axes: Axes,
) -> Array:
    """Blur ``image`` in one loop. The weights are results of ``_convert_weights``."""
    y_radius, x_radius = y_weights.shape[0] - 2, x_weights.shape[0] - 2
    shift = _FRACTION_BITS if y_weights.dtype.kind == "u" else 0
    rows = opsrt.stencil(image, (y_radius, 0), border, border_value, axes)
    vertical = _sum_symmetric_taps(
        [rows[dy, 0] for dy in range(-y_radius, y_radius + 1)], y_weights, shift
    )
    columns = opsrt.stencil(vertical, (0, x_radius), border, border_value * 2**shift, axes)
    total = _sum_symmetric_taps(
        [columns[0, dx] for dx in range(-x_radius, x_radius + 1)], x_weights
    )
    if not shift:
        return _round_to_dtype(total, image.dtype)
    truncation_bias = (y_radius + x_radius + 2) // 2  # half a unit for each product
    rounded: Array = (total + (2 ** (shift - 1) + truncation_bias)) >> shift
    return rounded.astype(image.dtype)


@opsrt.fuse
def _add_tap_pairs(total: Array, weights: Array, *lines: Array) -> Array:
    """Add to ``total`` each consecutive pair of ``lines``, times one of ``weights``."""
    for k in range(len(lines) // 2):
        pair = lines[2 * k].astype(total.dtype) + lines[2 * k + 1].astype(total.dtype)
        total = total + pair * weights[k]
    return total


def _blur_axis_in_passes(padded: Array, axis: int, weights: list[float]) -> Array:
    """Return the float blur of ``padded`` along ``axis``, without that axis's border."""
    radius, dtype = len(weights) - 1, get_float_dtype(padded.dtype)
    length = padded.shape[axis] - 2 * radius
    total: Array = np.multiply(slice_axis(padded, axis, radius, length), weights[0], dtype=dtype)
    for first in range(1, radius + 1, _PAIRS_PER_PASS):
        group = np.array(weights[first : first + _PAIRS_PER_PASS], dtype)
        offsets = [sign * (first + k) for k in range(len(group)) for sign in (-1, 1)]
        lines = [slice_axis(padded, axis, radius + offset, length) for offset in offsets]
        total = _add_tap_pairs(total, group, *lines)
    return total


@opsrt.fuse
def _round_sums(sums: Array, *, dtype: np.dtype[Any]) -> Array:
    return _round_to_dtype(sums, dtype)


def _blur_into(
    image: Array,
    sigma: float,
    size: WindowSize | None,
    border: opsrt.Border,
    border_value: float,
    axes: tuple[int, int],
    out: Array,
) -> None:
    """Write the blur of the non-empty ``image`` with a single ``sigma`` to ``out``."""
    radii = _get_radii(sigma, size, image.dtype)
    weights = [_compute_weights(sigma, radius) for radius in radii]
    defined_border = "replicate" if border == "undefined" else border
    if max(radii) <= _MAX_UNROLLED_RADIUS:
        operands = [_convert_weights(axis_weights, image.dtype) for axis_weights in weights]
        _blur_unrolled(
            image, *operands, border=defined_border, border_value=border_value, axes=axes, out=out
        )
    else:
        sums = pad_image(image, radii, defined_border, border_value, axes)
        for axis, axis_weights in zip(axes, weights, strict=True):
            sums = _blur_axis_in_passes(sums, axis, axis_weights)
        _round_sums(sums, dtype=image.dtype, out=out)
    if border == "undefined":
        out[...] = zero_border(out, radii, axes)


def _list_sigmas(sigma: Array) -> list[tuple[slice, float]]:
    """Pair each value of ``sigma`` with the slice of the image's first axis that it applies to."""
    if sigma.size == 1:
        return [(slice(None), float(sigma.item()))]
    return [(slice(k, k + 1), float(value)) for k, value in enumerate(sigma.tolist())]


def _infer_shape(image: Shape, sigma: Shape, size: WindowSize | None, axes: Axes) -> Shape:
    check_per_image_shape("sigma", sigma, image, has_batch=count_batch_axes(image, axes) > 0)
    get_window_radii(size or 1)
    return infer_image_shape(image, axes)


def _check_sigma(image: Array, sigma: Array, size: WindowSize | None) -> None:
    for _, value in _list_sigmas(sigma):
        if not 0 <= value < math.inf:
            raise opsrt.ArgumentError(f"'sigma' needs finite numbers of 0 or more, got {value}")
        if 2 * max(_get_radii(value, size, image.dtype)) >= MAX_WINDOW_SIZE:
            raise opsrt.ArgumentError(
                f"'sigma' needs a window of at most {MAX_WINDOW_SIZE} pixels, got {value}; "
                "pass size=, or shrink the image first"
            )


def _describe_batching(image: Shape, sigma: Shape, axes: Axes) -> tuple[Any, ...]:
    return (
        (1, "image", "sigma") if is_per_image(sigma) else (count_batch_axes(image, axes), "image")
    )


@opsrt.op(
    shape=_infer_shape, dtype=lambda image: image, check=_check_sigma, batch=_describe_batching
)
def gaussian_blur(
    image: Image,
    sigma: Annotated[opsrt.Numbers, opsrt.Arg("t")],
    *,
    size: WindowSize | None = None,
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> Image:
    """Blur with a Gaussian of standard deviation ``sigma``, as OpenCV's ``GaussianBlur`` does.

    ``sigma`` is one number, or one for each image of a batch; 0 does not blur. ``size`` is an odd
    side, or (height, width). By default it spans 3 sigmas on each side for uint8 and 4 for other
    dtypes, as in OpenCV. The time for each pixel grows with the side. Each window size has its own
    compiled loop, which serves every sigma.

    The result has the image's shape and dtype. Integer results are within 1 of the exact value,
    and uint8 sums are fixed-point. Layouts and borders are those of ``derivative``; the default of
    OpenCV and torchvision is ``"reflect"``.

    >>> ops.gaussian_blur(np.uint8([[0, 0, 0, 100, 0, 0, 0]]), sigma=1)
    array([[ 0,  5, 24, 40, 24,  5,  0]], dtype=uint8)
    """
    spatial_axes = opsrt.get_image_axes(image.ndim, axes)
    fill_value = border_value if border == "constant" else 0
    fill_value = float(opsrt.cast_scalar_checked(fill_value, image.dtype, "border_value"))
    for images, value in _list_sigmas(sigma) if image.size else []:
        _blur_into(image[images], value, size, border, fill_value, spatial_axes, out[images])
    return out


@gaussian_blur.gradient("image")
def _(
    grad: Array, sigma: Array, size: WindowSize | None, border: opsrt.Border, axes: Axes
) -> Array:
    result = np.empty_like(grad)
    for images, value in _list_sigmas(sigma):
        radii = _get_radii(value, size, grad.dtype)
        halves = [_compute_weights(value, radius) for radius in radii]
        passes = make_separable_filter(*([*half[:0:-1], *half] for half in halves))
        cotangent = (
            zero_border(grad[images], radii, axes) if border == "undefined" else grad[images]
        )
        result[images] = compute_filter_vjp(cotangent, passes, border, axes)
    return result


@gaussian_blur.strategy
def _(draw: Any) -> dict[str, Any]:
    call = draw_filter_call(draw, [3, None, (1, 5), (1, 51)])
    has_sigma_per_image = count_batch_axes(call["image"].shape, call["axes"]) and draw.boolean()
    return call | {"sigma": draw.array("sigma", (2,) if has_sigma_per_image else (), 0, 1)}
