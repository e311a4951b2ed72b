"""Elementwise ops that cast, select, clip, copy or fill."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import AnyArray, Array, Shape
from opsrt.ops.dtype_utils import Numeric, Real, promote_dtypes

SelectOperand = Annotated[AnyArray, opsrt.Promoted()]
ClipOperand = Annotated[Real, opsrt.Promoted()]
ClipBound = Annotated[ClipOperand, opsrt.Arg("t")]


def _infer_broadcast_shape(*shapes: Shape) -> Shape:
    return opsrt.broadcast_shapes(*shapes)


def _infer_cast_dtype(x: np.dtype[Any], dtype: np.dtype[Any]) -> np.dtype[Any]:
    if x.kind == "c" and dtype.kind not in "cb":
        raise opsrt.DTypeError(f"'x' is {x}, and {dtype} would lose its imaginary part")
    return dtype


@opsrt.op(shape=lambda x: x, dtype=_infer_cast_dtype, jit=True)
def cast(
    x: Numeric, dtype: Annotated[opsrt.DType, opsrt.Among(Numeric), opsrt.Arg("d"), opsrt.Arg("i")]
) -> Numeric:
    """Convert ``x`` to ``dtype``, as ``astype`` does: fractions are dropped and integers wrap.

    NaN and huge floats give the same on every machine. NaN is the least value in int32 and int64,
    and 0 in the other integers. Complex numbers become only complex numbers or booleans.

    >>> ops.cast([1.9, -1.9, 300.0], "int8")
    array([ 1, -1, 44], dtype=int8)
    """
    if dtype == np.uint64 and x.dtype.kind not in "iub":  # C leaves negative floats undefined
        return np.where(x < 0, x.astype(np.int64).astype(dtype), x.astype(dtype))
    return x.astype(dtype)


@opsrt.op(shape=_infer_broadcast_shape, dtype=lambda x, y: promote_dtypes(x, y), jit=True)
def select(condition: opsrt.Bool, x: SelectOperand, y: SelectOperand) -> AnyArray:
    """Take ``x`` where ``condition`` holds and ``y`` elsewhere, as ``np.where`` does.

    All three broadcast from the last axis, as in ``tf.where``. In ND4J a vector chooses rows.

    >>> ops.select([True, False], [1, 2], 0)
    array([1, 0])
    """
    return np.where(condition, x, y)


@opsrt.op(shape=_infer_broadcast_shape, dtype=lambda *dtypes: promote_dtypes(*dtypes), jit=True)
def clipbyvalue(
    x: ClipOperand, low: ClipBound | None = None, high: ClipBound | None = None
) -> Real:
    """Limit ``x`` to the range from ``low`` to ``high``, either of which may be left out.

    All three broadcast and are promoted as in NumPy. NaN stays NaN. Where the bounds cross,
    ``high`` wins, as in NumPy and ONNX; in TensorFlow ``low`` does.

    >>> ops.clipbyvalue([1, 5, 9], 2, [8, 4, 8])
    array([2, 4, 8])
    """
    dtype = np.result_type(*(array.dtype for array in (x, low, high) if array is not None))
    x = x.astype(dtype)
    x = x if low is None else np.maximum(x, low.astype(dtype))
    return x if high is None else np.minimum(x, high.astype(dtype))


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def identity(x: AnyArray) -> AnyArray:
    """Return a C-order copy of ``x``.

    >>> ops.identity([1, 2])
    array([1, 2])
    """
    return np.copy(x)


def _fill_like(x: Array, value: int, dtype: np.dtype[Any] | None) -> Array:
    """Return ``value``, which is 0 or 1, in the shape of ``x``. As a string, 0 is empty."""
    dtype = x.dtype if dtype is None else dtype
    element = {"T": "1" * value, "O": b"1" * value}.get(dtype.kind, value)
    return np.full_like(x, np.array(element, dtype), dtype)


_declare_fill = opsrt.op(
    shape=lambda x: x, dtype=lambda x, dtype: x if dtype is None else dtype, jit=True
)


@_declare_fill
def zeros_as(x: AnyArray, *, dtype: opsrt.DType | None = None) -> AnyArray:
    """Return zeros, or empty strings, with the shape of ``x`` and by default its dtype.

    >>> ops.zeros_as([1.5, 2.5])
    array([0., 0.])
    """
    return _fill_like(x, 0, dtype)


@_declare_fill
def ones_as(x: AnyArray, *, dtype: opsrt.DType | None = None) -> AnyArray:
    """Return ones, or the string "1", with the shape of ``x`` and by default its dtype.

    >>> ops.ones_as([1.5, 2.5])
    array([1., 1.])
    """
    return _fill_like(x, 1, dtype)
