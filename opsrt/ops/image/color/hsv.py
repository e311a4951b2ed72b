"""HSV conversions and adjustments. Helpers measure hue from red, in sextants (60 degrees)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.image.color.color_spaces import (
    Amount,
    UnitImage,
    align_amount,
    infer_adjusted_shape,
    infer_three_channel_shape,
    sum_amount_terms,
)

if TYPE_CHECKING:
    from opsrt.testing import Draw

Channels = Sequence[Array]


# Each clamp compiles to one instruction, where np.maximum takes three. NaN propagates from x, but
# not from bound.
def _clamp_below(x: Array, bound: Array | float) -> Array:
    return np.where(x < bound, bound, x)


def _clamp_above(x: Array, bound: Array | float) -> Array:
    return np.where(x > bound, bound, x)


def _split_widened_channels(image: Array, axis: int) -> Channels:
    return opsrt.split_channels(widen_to_float32(image), axis)


def _merge_channels_like(channels: Channels, reference: Array, axis: int) -> Array:
    """Stack ``channels`` on ``axis``, in the dtype of ``reference``."""
    return opsrt.merge_channels(channels, axis).astype(reference.dtype)


def _compute_extrema(rgb: Channels) -> tuple[Array, Array]:
    """Return the minimum and the maximum channel of each pixel of ``rgb``."""
    red, green, blue = rgb
    minimum = _clamp_above(_clamp_above(red, green), blue)
    maximum = _clamp_below(_clamp_below(blue, green), red)
    return minimum, maximum


def _compute_hue_distance(rgb: Channels, minimum: Array, maximum: Array) -> Array:
    """Return the hue's distance from red times the chroma. The hue is negative if blue > green."""
    hue_distance: Array = (maximum - rgb[0]) + (rgb[1] - minimum) + (rgb[2] - minimum)
    return hue_distance


def _compute_channel_drops(hue: Array) -> Channels:
    """Return ``(maximum - channel) / chroma`` for red, green and blue at ``hue``."""
    ramps = 2 - np.abs(hue - 3), np.abs(hue - 2) - 1, np.abs(hue - 4) - 1
    return [_clamp_above(_clamp_below(ramp, 0), 1) for ramp in ramps]


def _compute_dot_product(first: Channels, second: Channels) -> Array:
    total: Array = first[0] * second[0] + first[1] * second[1] + first[2] * second[2]
    return total


def _compute_hue_vjp(grads: Channels, hue: Array) -> Array:
    """Return the gradient of ``hue`` at a chroma of 1, given the RGB gradients ``grads``.

    In each sextant exactly one channel varies with the hue.
    """
    red, green, blue = grads
    sextant, slopes = np.floor(hue), (green, -red, blue, -green, red, -blue)
    return np.select([sextant == k for k in range(6)], slopes, 0)


class _HueGeometry:
    """The minimum, maximum and hue of RGB pixels, and the derivatives of that mapping.

    Where channels tie, the derivative is taken towards increasing hue, as in ``_compute_hue_vjp``.
    """

    def __init__(self, rgb: Channels) -> None:
        self.minimum, self.maximum = _compute_extrema(rgb)
        self.chroma = self.maximum - self.minimum
        triples = [(rgb[k - 1], rgb[k], rgb[k - 2]) for k in range(3)]
        self.is_maximum = [
            (channel >= previous) & (channel > following)
            for previous, channel, following in triples
        ]
        self.is_minimum = [
            (channel <= previous) & (channel < following)
            for previous, channel, following in triples
        ]
        is_gray = self.chroma == 0
        self.is_maximum[0] = self.is_maximum[0] | is_gray
        self.is_minimum[2] = self.is_minimum[2] | is_gray
        differences = [following - previous for previous, _, following in triples]
        self.hue_offset = np.where(
            is_gray, 0, np.select(self.is_maximum, differences, 0) / self.chroma
        )

    def compute_hue(self) -> Array:
        """Return the hue in sextants: that of the maximum channel plus ``hue_offset``."""
        return np.select(self.is_maximum, [self.hue_offset + primary for primary in (0, 2, 4)], 0)

    def compute_vjp(
        self, grad_minimum: Array, grad_maximum: Array, grad_hue_per_chroma: Array
    ) -> Channels:
        """Return the RGB gradients, given those of the minimum, the maximum and the hue."""
        offset_term, is_maximum = grad_hue_per_chroma * self.hue_offset, self.is_maximum
        return [
            np.select(
                [is_maximum[k], is_maximum[k - 1]],
                [grad_maximum - offset_term, grad_hue_per_chroma],
                -grad_hue_per_chroma,
            )
            + np.where(self.is_minimum[k], grad_minimum + offset_term, 0)
            for k in range(3)
        ]


@opsrt.op(shape=infer_three_channel_shape, dtype=lambda image: image, jit=True)
def rgb_to_hsv(image: UnitImage, *, axis: int = -1) -> opsrt.Floats:
    """Convert RGB to hue, saturation and value, as ``tf.image.rgb_to_hsv`` does.

    ``axis`` holds the three channels. The result has the image's shape and dtype. Hue is in turns,
    from 0 to 1, where OpenCV has degrees, and grey has hue 0. A NaN makes the hue NaN.

    >>> ops.rgb_to_hsv([[0.0, 0.0, 1.0], [0.5, 0.5, 0.25]]).round(3)
    array([[0.667, 1.   , 1.   ],
           [0.167, 0.5  , 0.5  ]])
    """
    rgb = _split_widened_channels(image, axis)
    minimum, maximum = _compute_extrema(rgb)
    chroma = maximum - minimum
    hue_in_turns = _compute_hue_distance(rgb, minimum, maximum) / _clamp_below(
        chroma * 6, float(np.finfo(maximum.dtype).tiny)
    )
    hue = np.where(rgb[1] < rgb[2], 1 - hue_in_turns, hue_in_turns)
    return _merge_channels_like(
        [hue, np.where(maximum <= 0, 0, chroma / maximum), maximum], image, axis
    )


@opsrt.fuse
def _compute_rgb_to_hsv_vjp(grad: Array, image: Array, *, axis: int) -> Array:
    grad_hue, grad_saturation, grad_value = _split_widened_channels(grad, axis)
    geometry = _HueGeometry(_split_widened_channels(image, axis))
    has_positive_value = geometry.maximum > 0
    grad_minimum = np.where(has_positive_value, -grad_saturation / geometry.maximum, 0)
    grad_maximum = grad_value - np.where(
        has_positive_value, grad_minimum * (geometry.minimum / geometry.maximum), 0
    )
    grad_hue_per_chroma = np.where(geometry.chroma > 0, grad_hue / (geometry.chroma * 6), 0)
    return _merge_channels_like(
        geometry.compute_vjp(grad_minimum, grad_maximum, grad_hue_per_chroma), image, axis
    )


@rgb_to_hsv.gradient("image")
def _(grad: Array, image: Array, axis: int) -> Any:
    return _compute_rgb_to_hsv_vjp(grad, image, axis=axis)


@opsrt.op(shape=infer_three_channel_shape, dtype=lambda image: image, jit=True)
def hsv_to_rgb(image: UnitImage, *, axis: int = -1) -> opsrt.Floats:
    """Convert hue, saturation and value to RGB, as ``tf.image.hsv_to_rgb`` does.

    ``axis`` holds the three channels. The result has the image's shape and dtype. Hue is in turns
    and is not wrapped: a hue outside [0, 1] gives red. OpenCV takes degrees, and wraps them.

    >>> ops.hsv_to_rgb([0.5, 0.75, 1.0])
    array([0.25, 1.  , 1.  ])
    """
    hue, saturation, value = _split_widened_channels(image, axis)
    chroma = saturation * value
    return _merge_channels_like(
        [value - chroma * drop for drop in _compute_channel_drops(hue * 6)], image, axis
    )


@opsrt.fuse
def _compute_hsv_to_rgb_vjp(grad: Array, image: Array, *, axis: int) -> Array:
    grads = _split_widened_channels(grad, axis)
    hue, saturation, value = _split_widened_channels(image, axis)
    grad_chroma = -_compute_dot_product(grads, _compute_channel_drops(hue * 6))
    grad_hue = _compute_hue_vjp(grads, hue * 6) * saturation * value * 6
    grad_value = grads[0] + grads[1] + grads[2] + grad_chroma * saturation
    return _merge_channels_like([grad_hue, grad_chroma * value, grad_value], image, axis)


@hsv_to_rgb.gradient("image")
def _(grad: Array, image: Array, axis: int) -> Any:
    return _compute_hsv_to_rgb_vjp(grad, image, axis=axis)


def _infer_hue_shape(image: Shape, delta: Shape, axis: int) -> Shape:
    return infer_three_channel_shape(infer_adjusted_shape(image, axis, delta=delta), axis)


def _check_delta(delta: Array) -> None:
    for turns in delta.ravel().tolist():
        if not -1 <= turns <= 1:
            raise opsrt.ArgumentError(
                f"'delta' needs a number of turns from -1 to 1, got {turns}; divide degrees by 360"
            )


@opsrt.op(shape=_infer_hue_shape, dtype=lambda image: image, check=_check_delta, jit=True)
def adjust_hue(image: UnitImage, delta: Amount, *, axis: int = -1) -> opsrt.Floats:
    """Rotate the hue of an RGB image by ``delta``, as ``tf.image.adjust_hue`` does.

    The image has rank 3 or more and three channels on ``axis``, and keeps its shape and dtype.
    ``delta`` is in turns, from -1 to 1: one number, or one for each image of a batch. Each pixel
    keeps its least and its greatest value, whatever their range. TensorFlow also takes integer
    images, and computes float64 in float32.

    >>> ops.adjust_hue([[[1.0, 0.25, 0.0]]], 0.5)
    array([[[0.  , 0.75, 1.  ]]])
    """
    rgb = _split_widened_channels(image, axis)
    minimum, maximum = _compute_extrema(rgb)
    chroma = maximum - minimum
    hue_distance = _compute_hue_distance(rgb, minimum, maximum)
    turns = align_amount(delta, maximum.ndim).astype(maximum.dtype)
    # The hue is scaled by the chroma, which avoids a division. It is within one turn of red.
    hue = np.where(rgb[1] < rgb[2], -hue_distance, hue_distance) + chroma * (
        (turns - np.rint(turns)) * 6
    )
    red, green, blue = (np.abs(np.abs(x) - chroma * 3) for x in (hue, hue + chroma, hue - chroma))
    peak = maximum + chroma
    ramps = (minimum - chroma) + red, peak - green, peak - blue
    return _merge_channels_like(
        [_clamp_above(_clamp_below(ramp, minimum), maximum) for ramp in ramps], image, axis
    )


@adjust_hue.strategy
def _(draw: Draw) -> dict[str, Any]:
    return {"delta": draw.array("delta", (), -1, 1), **_draw_rgb(draw)}


def _draw_rgb(draw: Draw) -> dict[str, Any]:
    shape = list(draw.shape((2, 3)))
    axis = draw.choice((-1, 0, 1, -3))
    shape.insert(axis % (len(shape) + 1), 3)
    return {"image": draw.array("image", shape), "axis": axis}


@opsrt.fuse
def _compute_adjust_hue_vjp(
    grad: Array, image: Array, delta: Array, *, axis: int, input_name: str
) -> Array:
    """Return the gradient of the input ``input_name`` of ``adjust_hue``: "image" or "delta"."""
    grads = _split_widened_channels(grad, axis)
    geometry = _HueGeometry(_split_widened_channels(image, axis))
    hue = (
        geometry.compute_hue()
        + align_amount(delta, image.ndim - 1).astype(geometry.maximum.dtype) * 6
    )
    hue = hue - np.floor(hue / 6) * 6
    grad_minimum = _compute_dot_product(grads, _compute_channel_drops(hue))
    grad_hue_per_chroma = _compute_hue_vjp(grads, hue)
    if input_name == "delta":
        grad_delta: Array = grad_hue_per_chroma * geometry.chroma * 6
        return grad_delta
    grad_maximum = grads[0] + grads[1] + grads[2] - grad_minimum
    return _merge_channels_like(
        geometry.compute_vjp(grad_minimum, grad_maximum, grad_hue_per_chroma), image, axis
    )


@adjust_hue.gradient("image")
def _(grad: Array, image: Array, delta: Array, axis: int) -> Any:
    return _compute_adjust_hue_vjp(grad, image, delta, axis=axis, input_name="image")


@adjust_hue.gradient("delta")
def _(grad: Array, image: Array, delta: Array, axis: int) -> Any:
    terms = _compute_adjust_hue_vjp(grad, image, delta, axis=axis, input_name="delta")
    return sum_amount_terms(terms, delta)


def _infer_saturation_shape(image: Shape, factor: Shape, axis: int) -> Shape:
    return infer_three_channel_shape(infer_adjusted_shape(image, axis, factor=factor), axis)


def _limit_saturation_factor(minimum: Array, maximum: Array, factor: Array) -> tuple[Array, Array]:
    """Return ``factor`` limited to keep saturation in [0, 1], and a mask of where it reaches 1."""
    # An infinite factor would turn grey pixels into NaN.
    factor = np.clip(
        align_amount(factor, maximum.ndim).astype(maximum.dtype), 0, np.finfo(maximum.dtype).max
    )
    max_factor = _clamp_below(maximum, 0) / (maximum - minimum)
    return _clamp_above(factor, max_factor), factor > max_factor


@opsrt.op(shape=_infer_saturation_shape, dtype=lambda image: image, jit=True)
def adjust_saturation(image: UnitImage, factor: Amount, *, axis: int = -1) -> opsrt.Floats:
    """Multiply an RGB image's saturation by ``factor``, as ``tf.image.adjust_saturation`` does.

    The image has rank 3 or more and three channels on ``axis``, and keeps its shape and dtype.
    ``factor`` is one number, or one for each image of a batch. The new saturation is clipped to [0,
    1]; hue and value stay. TensorFlow also takes integer images, and computes float64 in float32.

    >>> ops.adjust_saturation([[[1.0, 0.5, 0.0]]], 0.5)
    array([[[1.  , 0.75, 0.5 ]]])
    """
    rgb = _split_widened_channels(image, axis)
    minimum, maximum = _compute_extrema(rgb)
    scale, _ = _limit_saturation_factor(minimum, maximum, factor)
    # Rounding must not take a fully saturated channel below zero.
    lower_bound = _clamp_above(maximum, 0)
    return _merge_channels_like(
        [_clamp_below(maximum - (maximum - x) * scale, lower_bound) for x in rgb], image, axis
    )


@adjust_saturation.strategy
def _(draw: Draw) -> dict[str, Any]:
    return {"factor": draw.array("factor", (), -1, 4), **_draw_rgb(draw)}


@opsrt.fuse
def _compute_adjust_saturation_vjp(
    grad: Array, image: Array, factor: Array, *, axis: int, input_name: str
) -> Array:
    """Return the gradient of ``adjust_saturation`` by ``input_name``: "image" or "factor"."""
    grads, rgb = _split_widened_channels(grad, axis), _split_widened_channels(image, axis)
    geometry = _HueGeometry(rgb)
    scale, is_clipped = _limit_saturation_factor(geometry.minimum, geometry.maximum, factor)
    grad_scale = _compute_dot_product(grads, [x - geometry.maximum for x in rgb])
    if input_name == "factor":
        return np.where(is_clipped | (align_amount(factor, scale.ndim) < 0), 0, grad_scale)
    # At full saturation the scale is maximum / chroma.
    grad_ratio = np.where(is_clipped & (geometry.maximum > 0), grad_scale / geometry.chroma, 0)
    grad_maximum = (grads[0] + grads[1] + grads[2] + grad_ratio) * (1 - scale)
    extrema_grads = geometry.compute_vjp(
        grad_ratio * scale, grad_maximum, np.zeros_like(grad_maximum)
    )
    return _merge_channels_like(
        [
            channel_grad * scale + extrema_grad
            for channel_grad, extrema_grad in zip(grads, extrema_grads, strict=True)
        ],
        image,
        axis,
    )


@adjust_saturation.gradient("image")
def _(grad: Array, image: Array, factor: Array, axis: int) -> Any:
    return _compute_adjust_saturation_vjp(grad, image, factor, axis=axis, input_name="image")


@adjust_saturation.gradient("factor")
def _(grad: Array, image: Array, factor: Array, axis: int) -> Any:
    terms = _compute_adjust_saturation_vjp(grad, image, factor, axis=axis, input_name="factor")
    return sum_amount_terms(terms, factor)
