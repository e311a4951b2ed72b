"""The magnitude and phase of image gradients."""

from functools import cache
from typing import Annotated, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_float_dtype

Component = Annotated[
    opsrt.Int16 | opsrt.Int32 | opsrt.Floats, opsrt.Remedy("ops.sobel(image) gives gradients")
]
Norm = Literal["l1", "l2"]

# Bins of the tangent's range [0, 1]. With this many, no bin contains two phase boundaries.
_TANGENT_BINS = 64


def _infer_shape(gx: Shape, gy: Shape) -> Shape:
    return opsrt.same_shape(gx=gx, gy=gy)


def _compute_unsigned_abs(values: Array) -> Array:
    """Return ``abs(values)`` as unsigned, so that the minimum integer does not overflow."""
    return np.abs(values).astype(f"u{values.dtype.itemsize}")


def _compute_rounded_magnitude(gx: Array, gy: Array) -> Array:
    """Return ``hypot(gx, gy)`` for integers, rounded exactly to nearest and saturated."""
    wide_itemsize, dtype_max = 2 * gx.dtype.itemsize, np.iinfo(gx.dtype).max
    wide_dtype = np.dtype(f"i{wide_itemsize}")
    square = (gx.astype(wide_dtype) ** 2 + gy.astype(wide_dtype) ** 2).astype(f"u{wide_itemsize}")
    square = np.minimum(square, dtype_max * dtype_max).astype(wide_dtype)
    # A float square root near a half can round the wrong way, so round in integers.
    root = np.sqrt(square.astype(f"f{wide_itemsize}")).astype(wide_dtype)
    rounded: Array = root + (square > root * root + root)
    return rounded.astype(gx.dtype)


@opsrt.op(
    shape=_infer_shape, dtype=lambda gx: gx if gx.kind == "i" else get_float_dtype(gx), jit=True
)
def magnitude(
    gx: Component, gy: Annotated[Component, opsrt.Like("gx")], *, norm: Norm = "l2"
) -> Component:
    """Take the length of each gradient: ``sqrt(gx**2 + gy**2)``, or with ``"l1"``, ``|gx| + |gy|``.

    The inputs have one shape and one dtype, and so has the result, except that half precision gives
    float32. Integer lengths are rounded exactly to the nearest, and saturate at the dtype's
    maximum. OpenCV's ``magnitude`` takes only floats. As there, squares of floats can overflow.

    >>> ops.magnitude(np.int16([3, -1, 30000]), np.int16([4, 2, 30000]))
    array([    5,     2, 32767], dtype=int16)
    """
    if gx.dtype.kind != "i":
        x, y = gx.astype(get_float_dtype(gx.dtype)), gy.astype(get_float_dtype(gx.dtype))
        length: Array = np.sqrt(x * x + y * y) if norm == "l2" else np.abs(x) + np.abs(y)
        return length
    if norm == "l2":
        return _compute_rounded_magnitude(gx, gy)
    dtype_max = np.iinfo(gx.dtype).max
    total: Array = np.minimum(
        np.minimum(_compute_unsigned_abs(gx), dtype_max) + _compute_unsigned_abs(gy), dtype_max
    )
    return total.astype(gx.dtype)


def _differentiate_magnitude(component: Array, length: Array, norm: Norm) -> Array:
    """Return the derivative of the magnitude ``length`` by ``component``, or 0 at length 0."""
    return np.sign(component) if norm == "l1" else component / np.where(length > 0, length, np.inf)


@magnitude.gradient("gx")
def _(grad: Array, gx: Array, out: Array, norm: Norm) -> Array:
    return grad * _differentiate_magnitude(gx, out, norm)


@magnitude.gradient("gy")
def _(grad: Array, gy: Array, out: Array, norm: Norm) -> Array:
    return grad * _differentiate_magnitude(gy, out, norm)


@cache
def _build_phase_offsets(right_angle: int) -> Array:
    """Return, for each tangent bin, the offset for which ``int(tangent + offset)`` is the phase.

    The tangent is scaled by ``_TANGENT_BINS``, and ``right_angle`` is the phase of 90 degrees.
    """
    boundaries = (
        np.tan((np.arange(right_angle // 2 + 1) + 0.5) * np.pi / 2 / right_angle) * _TANGENT_BINS
    )
    bins = np.arange(_TANGENT_BINS + 1)
    phases = np.searchsorted(boundaries, bins)
    offsets: Array = phases + 1 - np.minimum(boundaries[phases], bins + 1)
    return offsets


def _compute_finite_abs(component: Array) -> Array:
    """Return ``abs(component)``, with infinities clamped to the largest finite value."""
    if component.dtype.kind == "i":
        return _compute_unsigned_abs(component)
    wide = component.astype(get_float_dtype(component.dtype))
    finite: Array = np.minimum(np.abs(wide), np.finfo(wide.dtype).max)
    return finite


def _compute_octant_phase(smaller: Array, larger: Array, right_angle: int) -> Array:
    """Return ``arctan(smaller / larger)`` rounded, in units in which 90 degrees is ``right_angle``.

    A table is used because the last bits of ``np.arctan2`` differ between machines.
    """
    working_dtype = np.float32 if larger.dtype == np.float32 else np.float64
    tangent = smaller.astype(working_dtype) / larger.astype(working_dtype) * _TANGENT_BINS
    offset = opsrt.sample(
        _build_phase_offsets(right_angle).astype(working_dtype), tangent.astype(np.int32)
    )
    angle: Array = (tangent + offset).astype(np.int16 if larger.dtype == np.uint16 else np.int32)
    return angle


@opsrt.op(shape=_infer_shape, dtype=lambda: np.uint8, jit=True)
def phase(
    gx: Component, gy: Annotated[Component, opsrt.Like("gx")], *, signed: bool = True
) -> opsrt.UInt8:
    """Take the direction of each gradient, ``arctan2(gy, gx)``, rounded to a byte.

    The inputs have one shape and one dtype. A full turn is 256, so 0 is rightwards and 64 is
    downwards. With ``signed=False`` opposite directions are equivalent, and the result is in
    degrees, from 0 to 180 inclusive. A zero gradient gives 0, and so does NaN.

    The true angle is rounded, to within float32's precision for float32 and half-precision inputs.
    OpenCV's ``phase`` returns floats from an approximation, which after rounding can differ by 1.

    >>> ops.phase(np.int16([5, 5, 0, -5, 0]), np.int16([0, 5, 5, 0, -5]))
    array([  0,  32,  64, 128, 192], dtype=uint8)
    >>> ops.phase(np.int16([5, -5, -5]), np.int16([5, -5, 0]), signed=False)
    array([ 45,  45, 180], dtype=uint8)
    """
    x, y, right_angle = _compute_finite_abs(gx), _compute_finite_abs(gy), 64 if signed else 90
    larger = np.maximum(x, y)
    angle = _compute_octant_phase(np.minimum(x, y), larger, right_angle)
    angle = np.where(y > x, right_angle - angle, angle)
    angle = np.where(gx < 0, 2 * right_angle - angle, angle)
    angle = np.where(gy < 0, (0 if signed else 180) - angle, angle)
    return np.where(larger > 0, angle, 0).astype(np.uint8)
