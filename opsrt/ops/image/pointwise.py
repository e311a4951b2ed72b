"""Per-pixel ops: thresholds, lookup tables, differences and accumulators."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import cast_saturating, is_integer_dtype, widen_to_float32
from opsrt.ops.image.layouts import Image

Threshold = Annotated[int | float, opsrt.Between()]  # any number but NaN
Byte = Annotated[int, opsrt.Between(0, 255)]
TableIndices = Annotated[
    opsrt.UInt8 | opsrt.Int16 | opsrt.UInt16 | opsrt.Int8,
    opsrt.Remedy("table indices are integers of 8 or 16 bits; convert with astype"),
]
Accumulator = opsrt.Int16 | opsrt.UInt16 | opsrt.Int32 | opsrt.Floats


def _infer_threshold_shape(image: Shape, threshold: float | tuple[float, float]) -> Shape:
    if isinstance(threshold, tuple) and threshold[0] > threshold[1]:
        raise opsrt.ArgumentError(f"'threshold' needs (low, high) in that order, got {threshold}")
    return image


def _convert_threshold(value: float, dtype: np.dtype[Any], round_to_integer: Any) -> Any:
    """Convert the threshold ``value`` so that it can be compared with pixels in ``dtype``.

    For an integer ``dtype``, ``round_to_integer`` rounds it in the direction that preserves the
    result.
    """
    if not is_integer_dtype(dtype):
        return opsrt.cast_scalar_checked(float(value), dtype, "threshold")
    return round_to_integer(min(max(value, -(2**65)), 2**65))


@opsrt.op(shape=_infer_threshold_shape, dtype=lambda: np.uint8, jit=True)
def threshold(
    image: opsrt.Numbers,
    threshold: Threshold | tuple[Threshold, Threshold],
    *,
    true_value: Byte = 255,
    false_value: Byte = 0,
) -> opsrt.UInt8:
    """Mark the pixels above ``threshold``, or inside the range ``(low, high)``, ends included.

    ``image`` has any shape and any real dtype. The result is uint8, where ``cv2.threshold`` keeps
    the image's dtype, and channels are tested independently, where ``cv2.inRange`` combines them.
    For a float image the thresholds are first rounded to its dtype, and NaN is never marked.

    >>> ops.threshold(np.uint8([10, 100, 200]), 100)
    array([  0,   0, 255], dtype=uint8)
    >>> ops.threshold(np.int16([-5, 10, 100, 200]), (10, 100), true_value=1)
    array([0, 1, 1, 0], dtype=uint8)
    """
    if isinstance(threshold, tuple):
        low, high = threshold
        is_selected = image >= _convert_threshold(low, image.dtype, math.ceil)
        is_selected &= image <= _convert_threshold(high, image.dtype, math.floor)
    else:
        is_selected = image > _convert_threshold(threshold, image.dtype, math.floor)
    # In NumPy, a multiplication is several times faster than np.where.
    value_difference = np.uint8((true_value - false_value) % 256)
    values: Array = is_selected.astype(np.uint8) * value_difference + np.uint8(false_value)
    return values


def _infer_lookup_shape(image: Shape, table: Shape) -> Shape:
    if len(table) not in (1, 2) or table[0] == 0:
        raise opsrt.ShapeError(
            f"'table' needs shape (entries,) or (entries, channels), got {table}"
        )
    if len(table) == 1:
        return image
    if not image or len({image[-1], table[1]} - {None}) > 1:
        raise opsrt.ShapeError(
            f"a 'table' of shape {table} needs an 'image' with that many channels on its last "
            f"axis, got shape {image}"
        )
    return (*image[:-1], table[1] if image[-1] is None else image[-1])


@opsrt.op(shape=_infer_lookup_shape, dtype=lambda table: table, jit=True)
def table_lookup(image: TableIndices, table: opsrt.Numbers) -> opsrt.Numbers:
    """Replace each pixel ``v`` by ``table[v]``, or if signed by ``table[v + len(table) // 2]``.

    The result has the shape of ``image`` and the dtype of ``table``. A table of shape (entries,
    channels) has a column for each channel on the image's last axis. ``cv2.LUT`` gives the same
    result for uint8, but indexes an int8 pixel by its unsigned bits.

    A pixel for which the table has no entry keeps its value, as it does in OpenVX when the lookup
    is in place. So a table that is too short for the image's dtype must have that dtype.

    >>> ops.table_lookup(np.uint8([0, 1, 255]), np.arange(256, dtype=np.uint8)[::-1])
    array([255, 254,   0], dtype=uint8)
    >>> ops.table_lookup(np.int16([-2, -1, 0, 1, 2]), np.int16([10, 20, 30]))
    array([-2, 10, 20, 30,  2], dtype=int16)
    """
    entry_count, value_count = len(table), 256**image.dtype.itemsize
    if entry_count < value_count and table.dtype != image.dtype:
        raise opsrt.DTypeError(
            f"a 'table' of fewer than {value_count} entries needs the dtype of 'image', "
            f"{image.dtype}, got {entry_count} entries of {table.dtype}"
        )
    index = image if image.dtype.kind == "u" else image.astype(np.int32) + entry_count // 2
    channel_indices = opsrt.coordinates(table.shape[1:], image)
    entries = opsrt.sample(table, index, *channel_indices)
    return (
        entries
        if entry_count >= value_count
        else np.where((index >= 0) & (index < entry_count), entries, image)
    )


@table_lookup.strategy
def _(draw: Any) -> dict[str, Any]:
    image = draw.array("image", draw.shape((1, 3)))
    value_count, channels = 256**image.dtype.itemsize, image.shape[-1:] if draw.boolean() else ()
    if draw.boolean() and (value_count == 256 or not channels):
        return {"image": image, "table": draw.array("table", (value_count, *channels))}
    shape = draw.integer(1, 300), *channels
    return {"image": image, "table": draw.array("table", shape, dtype=image.dtype)}


def _infer_difference_dtype(
    a: np.dtype[Any], b: np.dtype[Any], dtype: np.dtype[Any] | None
) -> np.dtype[Any]:
    if a != b and not (is_integer_dtype(a) and is_integer_dtype(b)):
        raise opsrt.DTypeError(f"'a' and 'b' need integers or one float dtype, got {a} and {b}")
    common_dtype = np.result_type(a, b)
    if dtype is not None and not np.can_cast(common_dtype, dtype):
        raise opsrt.DTypeError(f"'dtype' needs to hold every {common_dtype}, got {dtype}")
    return common_dtype if dtype is None else dtype


@opsrt.op(shape=lambda a, b: opsrt.same_shape(a=a, b=b), dtype=_infer_difference_dtype, jit=True)
def absolute_difference(
    a: Image, b: Image, *, dtype: Annotated[opsrt.DType, opsrt.Among(opsrt.Numbers)] | None = None
) -> opsrt.Numbers:
    """Return ``|a - b|`` for two images of one shape, clamped where it would overflow.

    The result has NumPy's common dtype of the two, so uint8 with int16 gives int16, unless
    ``dtype`` specifies a wider one.

    >>> ops.absolute_difference(np.uint8([10, 200]), np.uint8([30, 100]))
    array([ 20, 100], dtype=uint8)
    >>> ops.absolute_difference(np.int16([-30000]), np.int16([30000]))
    array([32767], dtype=int16)
    """
    dtype = _infer_difference_dtype(a.dtype, b.dtype, dtype)
    if not is_integer_dtype(a.dtype):
        return np.abs(a.astype(dtype) - b.astype(dtype))  # type: ignore[no-any-return]
    # A signed difference can overflow, but its bits are correct as an unsigned integer.
    distance = np.maximum(a, b) - np.minimum(a, b)
    return cast_saturating(distance.astype(f"u{distance.dtype.itemsize}"), dtype)


def _infer_accumulator_shape(image: Shape, accumulator: Shape) -> Shape:
    return opsrt.same_shape(image=image, accumulator=accumulator)


def _infer_accumulator_dtype(image: np.dtype[Any], accumulator: np.dtype[Any]) -> np.dtype[Any]:
    if not np.can_cast(image, accumulator):
        raise opsrt.DTypeError(
            f"'accumulator' needs a dtype that holds every {image} of 'image', got {accumulator}"
        )
    return accumulator


def _add_to_accumulator(accumulator: Array, terms: Array) -> Array:
    """Return ``accumulator + terms`` in the dtype of ``accumulator``. Integer sums saturate."""
    dtype = accumulator.dtype
    if not is_integer_dtype(dtype):
        total = widen_to_float32(accumulator)
        return (total + terms.astype(total.dtype)).astype(dtype)  # type: ignore[no-any-return]
    sum_dtype = np.int32 if max(dtype.itemsize, terms.dtype.itemsize) < 4 else np.int64
    return cast_saturating(accumulator.astype(sum_dtype) + terms.astype(sum_dtype), dtype)


@opsrt.op(shape=_infer_accumulator_shape, dtype=_infer_accumulator_dtype, jit=True)
def accumulate(image: Image, accumulator: Accumulator) -> Accumulator:
    """Return ``accumulator + image`` in the accumulator's dtype. Integer sums saturate.

    Pass ``out=accumulator`` to update it in place, as OpenVX and OpenCV do. OpenVX adds uint8 into
    int16, and ``cv2.accumulate`` into floats; this op accepts any dtype that can represent the
    image's values.

    >>> total = np.int16([5, 32700])
    >>> ops.accumulate(np.uint8([1, 100]), total, out=total)
    array([    6, 32767], dtype=int16)
    """
    return _add_to_accumulator(accumulator, image)


@opsrt.op(shape=_infer_accumulator_shape, dtype=_infer_accumulator_dtype, jit=True)
def accumulate_squared(
    image: Image, accumulator: Accumulator, shift: Annotated[int, opsrt.Between(0, 15)] = 0
) -> Accumulator:
    """Return ``accumulator + image**2 / 2**shift`` in the accumulator's dtype.

    For an integer accumulator, the quotient is rounded down and the sum saturates. A negative
    accumulator is added with its sign, as in OpenVX. Pass ``out=accumulator`` to update it in
    place.

    >>> ops.accumulate_squared(np.uint8([10, 255]), np.int16([-1, 30000]), shift=4)
    array([    5, 32767], dtype=int16)
    """
    if is_integer_dtype(accumulator.dtype):
        square = np.square(image.astype(f"u{2 * image.dtype.itemsize}"))
        return _add_to_accumulator(accumulator, square >> shift)
    square = np.square(image.astype(widen_to_float32(accumulator).dtype))
    return _add_to_accumulator(accumulator, square * 2.0**-shift)


@opsrt.op(shape=_infer_accumulator_shape, dtype=_infer_accumulator_dtype, jit=True)
def accumulate_weighted(
    image: Image, accumulator: Image, alpha: Annotated[float, opsrt.Between(0, 1)]
) -> Image:
    """Return the running average ``(1 - alpha) * accumulator + alpha * image``.

    The result has the accumulator's dtype. Every step is in float32, or float64 for such an
    accumulator. Integers are truncated as in OpenVX, where ``cv2.addWeighted`` rounds, so a long
    average is better kept in floats. Pass ``out=accumulator`` to update it in place.

    >>> ops.accumulate_weighted(np.uint8([100, 255]), np.uint8([0, 0]), 0.25)
    array([25, 63], dtype=uint8)
    """
    previous = widen_to_float32(accumulator)
    weight = previous.dtype.type(alpha)
    average: Array = (1 - weight) * previous + weight * image.astype(previous.dtype)
    return average.astype(accumulator.dtype)
