"""Linear colour space conversions, and scaling between integer and float images."""

from functools import reduce
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.image.layouts import Matrix, check_per_image_shape, is_per_image

UnitImage = Annotated[
    opsrt.Floats, opsrt.Remedy('scale it first: ops.convert_image_dtype(image, "float32")')
]
# An array input, so that a new value, as in random augmentation, is not traced again.
Amount = Annotated[opsrt.Numbers, opsrt.Arg("t")]

RGB_TO_YUV = (
    (0.299, 0.587, 0.114),
    (-0.14714119, -0.28886916, 0.43601035),
    (0.61497538, -0.51496512, -0.10001026),
)
YUV_TO_RGB = ((1.0, 0.0, 1.13988303), (1.0, -0.394642334, -0.58062185), (1.0, 2.03206185, 0.0))
RGB_TO_YIQ = (
    (0.299, 0.587, 0.114),
    (0.59590059, -0.27455667, -0.32134392),
    (0.2115, -0.52273617, 0.31119955),
)
YIQ_TO_RGB = (
    (1.0, 0.95598634, 0.6208248),
    (1.0, -0.27201283, -0.64720424),
    (1.0, -1.10674021, 1.70423049),
)
RGB_TO_GRAY = ((0.2989, 0.587, 0.114),)


def infer_three_channel_shape(image: Shape, axis: int) -> Shape:
    """Return the shape ``image``, after checking that it has 3 channels on ``axis``."""
    if not -len(image) <= axis < len(image) or image[axis] not in (3, None):
        raise opsrt.ShapeError(f"'image' needs 3 channels on axis {axis}, got shape {image}")
    axis %= len(image)
    return (*image[:axis], 3, *image[axis + 1 :])


def _infer_gray_shape(image: Shape, axis: int) -> Shape:
    shape = list(infer_three_channel_shape(image, axis))
    shape[axis] = 1
    return tuple(shape)


def infer_adjusted_shape(image: Shape, axis: int, **amount: Shape) -> Shape:
    """Return the shape ``image``, after checking that its rank is at least 3.

    ``amount`` maps a parameter's name to its shape, which holds one number, or one for each image
    if there is a batch axis before the channel ``axis``.
    """
    if len(image) < 3:
        raise opsrt.ShapeError(
            f"'image' needs rank 3 or more, such as (H, W, C), got shape {image}; "
            "np.newaxis adds an axis"
        )
    for name, shape in amount.items():
        check_per_image_shape(name, shape, image, len(image) > 3 and axis % len(image) > 0)
    return image


def align_amount(amount: Array, rank: int) -> Array:
    """Return ``amount`` with its per-image numbers on the first of ``rank`` axes."""
    return amount[(slice(None), *[None] * (rank - 1))] if is_per_image(amount.shape) else amount


def sum_amount_terms(terms: Array, amount: Array) -> Array:
    """Sum the gradient ``terms`` of each image, if ``amount`` has a number for each."""
    return terms.sum(tuple(range(1, terms.ndim))) if is_per_image(amount.shape) else terms


def transform_channels(image: Array, matrix: Matrix, axis: int) -> Array:
    """Multiply the channels on ``axis`` of each pixel by ``matrix``.

    Half precision is rounded once.
    """
    channels = opsrt.split_channels(widen_to_float32(image), axis)
    rows = [
        reduce(
            np.add,
            [
                channel if weight == 1 else channel * weight
                for channel, weight in zip(channels, row, strict=True)
            ],
        )
        for row in matrix
    ]
    return opsrt.merge_channels(rows, axis).astype(image.dtype)


@opsrt.op(shape=infer_three_channel_shape, dtype=lambda image: image, jit=True)
def rgb_to_yuv(image: UnitImage, *, axis: int = -1) -> opsrt.Floats:
    """Convert RGB in [0, 1] to YUV, as ``tf.image.rgb_to_yuv`` does.

    ``axis`` holds the three channels. U and V are centred on zero, where OpenCV adds 0.5.

    >>> ops.rgb_to_yuv([1.0, 0.0, 0.0]).round(3)
    array([ 0.299, -0.147,  0.615])
    """
    return transform_channels(image, RGB_TO_YUV, axis)


@opsrt.op(shape=infer_three_channel_shape, dtype=lambda image: image, jit=True)
def yuv_to_rgb(image: UnitImage, *, axis: int = -1) -> opsrt.Floats:
    """Convert YUV to RGB, as ``tf.image.yuv_to_rgb`` does. Nothing is clipped.

    ``axis`` holds the three channels. U and V are centred on zero, where OpenCV expects 0.5.

    >>> ops.yuv_to_rgb([0.5, 0.0, 0.0])
    array([0.5, 0.5, 0.5])
    """
    return transform_channels(image, YUV_TO_RGB, axis)


@opsrt.op(shape=infer_three_channel_shape, dtype=lambda image: image, jit=True)
def rgb_to_yiq(image: UnitImage, *, axis: int = -1) -> opsrt.Floats:
    """Convert RGB in [0, 1] to NTSC's YIQ, as ``tf.image.rgb_to_yiq`` does.

    ``axis`` holds the three channels. The result has the image's shape and dtype.

    >>> ops.rgb_to_yiq([0.0, 0.0, 1.0]).round(3)
    array([ 0.114, -0.321,  0.311])
    """
    return transform_channels(image, RGB_TO_YIQ, axis)


@opsrt.op(shape=infer_three_channel_shape, dtype=lambda image: image, jit=True)
def yiq_to_rgb(image: UnitImage, *, axis: int = -1) -> opsrt.Floats:
    """Convert YIQ to RGB, as ``tf.image.yiq_to_rgb`` does. Nothing is clipped.

    ``axis`` holds the three channels. The result has the image's shape and dtype. TensorFlow's
    two matrices are not exact inverses, so a round trip moves a value by up to 7e-5.

    >>> ops.yiq_to_rgb([0.5, 0.1, 0.0]).round(3)
    array([0.596, 0.473, 0.389])
    """
    return transform_channels(image, YIQ_TO_RGB, axis)


@opsrt.op(shape=_infer_gray_shape, dtype=lambda image: image, jit=True)
def rgb_to_grs(image: opsrt.Numbers, *, axis: int = -1) -> opsrt.Numbers:
    """Convert RGB to grey, 0.2989 R + 0.587 G + 0.114 B, as ``tf.image.rgb_to_grayscale`` does.

    The three channels on ``axis`` become one, and the dtype stays. Integers are scaled to [0, 1]
    and back, as by ``convert_image_dtype``, so they may be one above ND4J's, which truncates, or
    one below OpenCV's, which rounds. float64 and integers of 32 bits or more are computed in
    float64, where TensorFlow uses float32.

    >>> ops.rgb_to_grs(np.uint8([[14, 99, 207], [255, 255, 255]]))
    array([[ 86],
           [255]], dtype=uint8)
    """
    if image.dtype.kind not in "iu":
        return transform_channels(image, RGB_TO_GRAY, axis)
    dtype_max = np.iinfo(image.dtype).max
    floats: Array = image.astype(np.float32 if image.dtype.itemsize < 4 else np.float64)
    # Folding the two scales into the weights would be faster, but round unlike TensorFlow.
    gray = transform_channels(floats * (1 / dtype_max), RGB_TO_GRAY, axis)
    return (gray * (dtype_max + 0.5)).astype(image.dtype)


@opsrt.op(shape=lambda image: image, dtype=lambda dtype: dtype, jit=True)
def convert_image_dtype(
    image: opsrt.Numbers,
    dtype: Annotated[opsrt.DType, opsrt.Among(opsrt.Numbers), opsrt.Arg("d")],
    *,
    saturate: bool = True,
) -> opsrt.Numbers:
    """Change an image's dtype with TensorFlow's scaling: 1.0 is an integer dtype's maximum.

    Values that the new dtype cannot hold are clamped, and NaN becomes 0. TensorFlow wraps them by
    default, as ``saturate=False`` does. Between float16 and integers beyond its range, where
    TensorFlow overflows, the scaling is done in float32.

    >>> ops.convert_image_dtype(np.uint8([0, 51, 255]), "float32").round(3)
    array([0. , 0.2, 1. ], dtype=float32)
    >>> ops.convert_image_dtype([0.5, 1.0, 7.0], "uint8")
    array([127, 255, 255], dtype=uint8)
    """
    is_integer_input, is_integer_output = image.dtype.kind in "iu", dtype.kind in "iu"
    if is_integer_input and is_integer_output:
        return _rescale_integers(image, dtype, saturate)
    if not is_integer_input and not is_integer_output:
        return image.astype(dtype)
    dtype_max = np.iinfo(image.dtype if is_integer_input else dtype).max
    working_dtype = dtype if is_integer_input else image.dtype
    if working_dtype == np.float16 and dtype_max > float(np.finfo(np.float16).max):
        working_dtype = np.dtype(np.float32)
    if is_integer_input:
        normalized: Array = image.astype(working_dtype) * working_dtype.type(1 / dtype_max)
        return normalized.astype(dtype)
    scaled = widen_to_float32(image.astype(working_dtype) * working_dtype.type(dtype_max + 0.5))
    return _cast_floats_saturating(scaled, dtype) if saturate else scaled.astype(dtype)


def _cast_floats_saturating(floats: Array, dtype: np.dtype[Any]) -> Array:
    """Convert ``floats`` to the integer ``dtype``, clamping to its range and mapping NaN to 0."""
    dtype_min, dtype_max = float(np.iinfo(dtype).min), np.iinfo(dtype).max
    if dtype_min:
        floats = np.where(np.isnan(floats), 0, floats)
    floats = np.where(floats > dtype_min, floats, dtype_min)
    if dtype.itemsize < floats.dtype.itemsize:  # the float dtype represents dtype_max exactly
        return np.where(floats < dtype_max, floats, dtype_max).astype(dtype)
    return np.where(floats >= float(dtype_max + 1), dtype.type(dtype_max), floats.astype(dtype))


def _rescale_integers(image: Array, dtype: np.dtype[Any], saturate: bool) -> Array:
    """Shift the integers of ``image`` to the bit depth of ``dtype``.

    If ``saturate`` is true and ``dtype`` is unsigned, negative values become 0.
    """
    shift = int(np.iinfo(dtype).max).bit_length() - int(np.iinfo(image.dtype).max).bit_length()
    if saturate and dtype.kind == "u":
        image = np.maximum(image, 0)
    scaled: Array = (image >> -shift).astype(dtype) if shift < 0 else image.astype(dtype) << shift
    return scaled
