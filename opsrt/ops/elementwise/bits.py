"""Ops that rotate, count and pack bits."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Integers, Like, Shape
from opsrt.ops.dtype_utils import Real

_BITS_PER_BYTE = 8
_declare_rotation = opsrt.op(
    shape=lambda x, count: opsrt.broadcast_shapes(x, count), dtype=lambda x: x, jit=True
)


def _to_unsigned(x: Array) -> Array:
    return x.astype(f"uint{_BITS_PER_BYTE * x.dtype.itemsize}")


def _rotate_left(x: Array, count: Array) -> Array:
    """Rotate the bits of ``x`` by the unsigned ``count``, modulo the width of its dtype."""
    bits, index_mask = _to_unsigned(x), _BITS_PER_BYTE * x.dtype.itemsize - 1
    left_count = count.astype(bits.dtype) & index_mask
    rotated: Array = (bits << left_count) | (bits >> (-left_count & index_mask))
    return rotated.astype(x.dtype)


@_declare_rotation
def cyclic_shift_bits(x: Integers, count: Integers) -> Integers:
    """Rotate the bits of ``x`` left by ``count``, or right if it is negative. They broadcast.

    >>> ops.cyclic_shift_bits(np.uint8([129]), 1)
    array([3], dtype=uint8)
    """
    return _rotate_left(x, _to_unsigned(count))


@_declare_rotation
def cyclic_rshift_bits(x: Integers, count: Integers) -> Integers:
    """Rotate the bits of ``x`` right by ``count``, or left if it is negative. They broadcast.

    >>> ops.cyclic_rshift_bits(np.uint8([3]), 1)
    array([129], dtype=uint8)
    """
    return _rotate_left(x, -_to_unsigned(count))


def _infer_distance_shape(x: Shape, y: Shape) -> Shape:
    opsrt.same_shape(x=x, y=y)
    return ()


@opsrt.op(shape=_infer_distance_shape, dtype=lambda: np.int64)
def bits_hamming_distance(x: Integers, y: Annotated[Integers, Like("x")]) -> opsrt.Int64:
    """Count the bits that differ between two arrays of one shape and dtype.

    >>> ops.bits_hamming_distance([1, 7], [0, 0])
    array(4)
    """
    return np.asarray(np.bitwise_count(_to_unsigned(x ^ y)).sum(dtype=np.int64))


def _infer_packed_shape(x: Shape) -> Shape:
    if (x[-1] or 0) % _BITS_PER_BYTE:
        raise opsrt.ShapeError(f"'x' needs a multiple of 8 along its last axis, got shape {x}")
    return (*x[:-1], opsrt.known(lambda size: size // _BITS_PER_BYTE, x[-1]))


@opsrt.op(shape=_infer_packed_shape, dtype=lambda: np.uint8)
def compare_and_bitpack(
    x: Annotated[Real, opsrt.Rank(1)], threshold: Annotated[Real, Like("x"), opsrt.Rank(0, 0)]
) -> opsrt.UInt8:
    """Pack each 8 results of ``x > threshold`` along the last axis into a byte, the first highest.

    This is TensorFlow's op. ND4J's returns one byte for each element.

    >>> ops.compare_and_bitpack([5, 0, 0, 0, 0, 0, 5, 5], 1)
    array([131], dtype=uint8)
    """
    return np.packbits(x > threshold, -1)


@compare_and_bitpack.strategy
def _draw_whole_bytes(draw: Any) -> dict[str, Any]:
    x = draw.array("x", (*draw.shape((0, 2)), _BITS_PER_BYTE * draw.integer(0, 3)))
    return {"x": x, "threshold": draw.array("threshold", ())}
