"""One-hot encodings and sequence masks."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape

if TYPE_CHECKING:
    from opsrt.testing import Draw

type FillValue = Annotated[bool | int | float, opsrt.Arg("t")]
type MaskDType = Annotated[opsrt.DType, opsrt.Among(opsrt.Numbers | opsrt.Bool)]
_MAX_DEPTH = 2**31 - 1
# Many short mask rows are faster to gather from a table of all patterns than to compute.
_MAX_TABLE_WIDTH, _MIN_TABLE_ROW_COUNT = 127, 1 << 14


def _clamp_to_int32(values: Array, low: int, high: int) -> Array:
    """Clamp ``values`` to [``low``, ``high``] and truncate them to int32. NaN becomes ``low``."""
    if values.dtype.kind in "iub":
        widened = values.astype(np.int32) if values.dtype.itemsize < 4 else values
        return np.clip(widened, low, high).astype(np.int32)
    widened = values.astype(np.float64)
    return np.where(widened > low, np.minimum(widened, high), low).astype(np.int32)


def _infer_onehot_shape(indices: Shape, depth: float, axis: int) -> Shape:
    if depth != int(depth):
        raise opsrt.ArgumentError(f"'depth' needs an integer value, got {depth}")
    axis = opsrt.axis_index(axis, len(indices) + 1)
    return (*indices[:axis], int(depth), *indices[axis:])


def _infer_onehot_dtype(on: float, off: float, dtype: np.dtype[Any]) -> np.dtype[Any]:
    opsrt.cast_scalar_checked(on, dtype, "on")
    opsrt.cast_scalar_checked(off, dtype, "off")
    return dtype


@opsrt.op(shape=_infer_onehot_shape, dtype=_infer_onehot_dtype, jit=True)
def onehot(
    indices: opsrt.Numbers | opsrt.Bool,
    depth: Annotated[int | float, opsrt.Between(1, _MAX_DEPTH), opsrt.Arg("i", at=1, wins=True)],
    on: FillValue = 1,
    off: FillValue = 0,
    *,
    axis: int = -1,
    dtype: MaskDType = "float32",
) -> opsrt.Numbers | opsrt.Bool:
    """Put ``on`` at each index along a new axis and ``off`` elsewhere, as ``tf.one_hot`` does.

    The result has the shape of ``indices`` with ``depth`` inserted at ``axis``. An index outside
    [0, depth), or a NaN, gives ``off`` throughout. As in ND4J, float indices are truncated, and
    ``dtype`` is float32 unless given, where TensorFlow takes it from ``on`` and ``off``.

    >>> ops.onehot([0, 2, -1], 3)
    array([[1., 0., 0.],
           [0., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """
    (positions,) = opsrt.coordinates([int(depth)], indices)
    axis %= indices.ndim + 1
    hot_positions = np.expand_dims(_clamp_to_int32(indices, -1, int(depth)), axis)
    is_hot = hot_positions == positions[(..., *[None] * (indices.ndim - axis))]
    encoded: Array = np.where(
        is_hot,
        opsrt.cast_scalar_checked(on, dtype, "on"),
        opsrt.cast_scalar_checked(off, dtype, "off"),
    )
    return encoded


@onehot.strategy
def _(draw: Draw) -> dict[str, Any]:
    shape, depth = draw.shape((0, 3)), draw.size(1)
    return {
        "indices": draw.array("indices", shape, *draw.choice([(-1, depth), (None, None)])),
        "depth": depth,
        "on": draw.choice([1, 0, 2.5]),
        "off": draw.choice([0, 1, -1]),
        "axis": draw.integer(-1, len(shape)),
    }


@opsrt.fuse
def _clamp_lengths(lengths: Array, *, width: int) -> Array:
    return _clamp_to_int32(lengths, 0, width)


@opsrt.fuse
def _compute_mask(lengths: Array, *, width: int, dtype: np.dtype[Any]) -> Array:
    (positions,) = opsrt.coordinates([width], lengths)
    is_valid: Array = positions < _clamp_lengths(lengths, width=width)[..., None]
    return is_valid.astype(dtype)


@opsrt.op(
    shape=lambda lengths, maxlen: (*lengths, maxlen),
    dtype=lambda dtype: dtype,
    batch=lambda lengths, maxlen: 0 if maxlen is None else len(lengths),
)
def sequence_mask(
    lengths: opsrt.Integers,
    maxlen: Annotated[int | None, opsrt.Between(0, _MAX_DEPTH), opsrt.Arg("i", shifts=True)] = None,
    *,
    dtype: Annotated[MaskDType, opsrt.Arg("i"), opsrt.Arg("d")] = "bool",
) -> opsrt.Numbers | opsrt.Bool:
    """Mark the first ``lengths`` elements of a new last axis, as ``tf.sequence_mask`` does.

    The result has the shape ``lengths.shape + (maxlen,)``, and ``maxlen`` defaults to the largest
    length. A longer sequence is truncated to ``maxlen``, where ND4J widens the result. A negative
    length marks nothing.

    >>> ops.sequence_mask([1, 3], dtype="int8")
    array([[1, 0, 0],
           [1, 1, 1]], dtype=int8)
    """
    width = int(lengths.max(initial=0)) if maxlen is None else maxlen
    opsrt.check_size((*lengths.shape, width), dtype)
    if width <= _MAX_TABLE_WIDTH and opsrt.reaches_threshold(lengths.size, _MIN_TABLE_ROW_COUNT):
        patterns = np.tri(width + 1, width, -1, dtype)
        mask = opsrt.empty((*lengths.shape, width), dtype)
        return opsrt.take_into(mask, patterns, _clamp_lengths(lengths, width=width)[..., None])
    return np.asarray(_compute_mask(lengths, width=width, dtype=dtype))


@sequence_mask.strategy
def _(draw: Draw) -> dict[str, Any]:
    return {"lengths": draw.array("lengths", draw.shape((0, 3)), -1, draw.size())}
