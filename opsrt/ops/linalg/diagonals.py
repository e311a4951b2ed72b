"""Ops that read, write or mask the diagonals and triangles of matrices."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Arg, Array, Between, Like, Numbers, Rank, Shape
from opsrt.ops.dtype_utils import Numeric, get_working_dtype
from opsrt.ops.shape.axes import multiply_sizes, validate_rank

NumericMatrices = Annotated[Numeric, Rank(2)]
NumericVectors = Annotated[Numeric, Rank(1)]
NumericDType = Annotated[opsrt.DType, opsrt.Among(Numeric)]
Length = Annotated[int, Between(0)]
Offset = Annotated[int, Between(-(2**62), 2**62), Arg("i")]
_ORDER_CODES = -ord("c"), -ord("f")  # ND4J's memory orders, which change no value


def _make_offsets(row_count: int, column_count: int) -> Array:
    """Return the column index minus the row index of each element of a matrix."""
    if not row_count or not column_count:  # the other count may be too large for a range
        return np.zeros((row_count, column_count), np.int8)
    dtype: Any = np.int32 if max(row_count, column_count) < 2**31 else np.int64
    columns: Array = np.arange(column_count, dtype=dtype)
    rows: Array = np.arange(row_count, dtype=dtype)
    return columns - rows[:, None]


def _zero_outside(mask: Array, x: Array) -> Array:
    return np.where(mask, x, x.dtype.type(0))


def _get_diagonals(x: Array) -> Array:
    indices = np.arange(min(x.shape[-2:]))
    return x[..., indices, indices]


def _infer_diag_shape(x: Shape) -> Shape | None:
    if len(x) == 2 and None in x and 1 not in x:
        return None
    return (
        (multiply_sizes(x),) * 2 if len(x) < 2 or (len(x) == 2 and 1 in x) else validate_rank(x + x)
    )


@opsrt.op(shape=_infer_diag_shape, dtype=lambda x: x, jit=True)
def diag(x: Numeric) -> Numeric:
    """Return the array of shape ``x.shape * 2`` that has ``x[i]`` at ``[*i, *i]``, and else zeros.

    As in ND4J, a scalar, a single row and a single column count as vectors.

    >>> ops.diag([1, 2])
    array([[1, 0],
           [0, 2]])
    """
    shape: Any = _infer_diag_shape(x.shape)
    return _zero_outside(_make_offsets(x.size, x.size) == 0, x.reshape(x.size)).reshape(shape)


def _infer_diag_part_shape(x: Shape) -> Shape:
    half = len(x) // 2
    try:
        return opsrt.same_shape(rows=x[:half], columns=x[half:])
    except opsrt.ShapeError:
        raise opsrt.ShapeError(f"'x' needs a shape with two equal halves, got {x}") from None


@opsrt.op(shape=_infer_diag_part_shape, dtype=lambda x: x, jit=True)
def diag_part(x: NumericMatrices) -> Numeric:
    """Return the elements ``x[*i, *i]`` of an array whose shape has two equal halves.

    >>> ops.diag_part([[1, 2], [3, 4]])
    array([1, 4])
    """
    shape = x.shape[: x.ndim // 2]
    return _get_diagonals(x.reshape(math.prod(shape), math.prod(shape))).reshape(shape)


@opsrt.op(shape=lambda x: validate_rank(x + x[-1:]), dtype=lambda x: x, jit=True)
def matrix_diag(x: NumericVectors) -> Numeric:
    """Turn each vector along the last axis into a diagonal matrix.

    >>> ops.matrix_diag([[1, 2]])
    array([[[1, 0],
            [0, 2]]])
    """
    return _zero_outside(_make_offsets(x.shape[-1], x.shape[-1]) == 0, x[..., None, :])


def _infer_diagonals_shape(x: Shape) -> Shape:
    return (*x[:-2], opsrt.known(min, *x[-2:]))


@opsrt.op(shape=_infer_diagonals_shape, dtype=lambda x: x, jit=True)
def matrix_diag_part(x: NumericMatrices) -> Numeric:
    """Return the main diagonal of each matrix in the last two axes.

    >>> ops.matrix_diag_part([[1, 2, 3], [4, 5, 6]])
    array([1, 5])
    """
    return _get_diagonals(x)


def _infer_set_diag_shape(x: Shape, diagonal: Shape) -> Shape:
    expected = _infer_diagonals_shape(x)
    try:
        opsrt.same_shape(expected=expected, diagonal=diagonal)
    except opsrt.ShapeError:
        raise opsrt.ShapeError(
            f"'diagonal' needs shape {expected} for 'x' of shape {x}, got {diagonal}"
        ) from None
    return x


@opsrt.op(shape=_infer_set_diag_shape, dtype=lambda x: x, jit=True)
def matrix_set_diag(x: NumericMatrices, diagonal: Annotated[NumericVectors, Like("x")]) -> Numeric:
    """Return ``x`` with the main diagonal of each matrix replaced by a vector of ``diagonal``.

    >>> ops.matrix_set_diag([[1, 2, 3], [4, 5, 6]], [0, 0])
    array([[0, 2, 3],
           [4, 0, 6]])
    """
    row_count, column_count = x.shape[-2:]
    values = diagonal[..., None] if row_count <= column_count else diagonal[..., None, :]
    return np.where(_make_offsets(row_count, column_count) == 0, values, x)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True, aliases=["band_part"])
def matrix_band_part(x: NumericMatrices, num_lower: Offset, num_upper: Offset) -> Numeric:
    """Keep ``num_lower`` subdiagonals and ``num_upper`` superdiagonals, and zero the rest.

    A negative count keeps that whole triangle.

    >>> ops.matrix_band_part([[1, 2, 3], [4, 5, 6]], 0, 1)
    array([[1, 2, 0],
           [0, 5, 6]])
    """
    row_count, column_count = x.shape[-2:]
    offsets = _make_offsets(row_count, column_count)
    lowest = -row_count if num_lower < 0 else -num_lower
    highest = column_count if num_upper < 0 else num_upper
    return _zero_outside((offsets >= lowest) & (offsets <= highest), x)


@opsrt.op(shape=lambda x: x * 2 if len(x) == 1 else x, dtype=lambda x: x, jit=True)
def triu(x: NumericVectors, k: Offset = 0) -> Numeric:
    """Zero the elements below diagonal ``k``, as ``np.triu`` does. A vector is first repeated.

    >>> ops.triu([[1, 2], [3, 4]])
    array([[1, 2],
           [0, 4]])
    """
    return _zero_outside(_make_offsets(x.shape[-2:][0], x.shape[-1]) >= k, x)


@opsrt.op(shape=lambda x: x[:-2], dtype=lambda x: x, jit=True)
def trace(x: Annotated[Numbers | opsrt.Complex, Rank(2)]) -> Numeric:
    """Sum the main diagonal of each matrix in the last two axes, in the dtype of ``x``.

    >>> ops.trace([[1, 2], [3, 4]])
    array(5)
    """
    total: Array = _get_diagonals(x).sum(-1, get_working_dtype(x.dtype))
    return total.astype(x.dtype)


def _infer_matrix_shape(row_count: int, column_count: int | None) -> tuple[int, int]:
    return row_count, row_count if column_count is None else column_count


@opsrt.op(
    shape=lambda row_count, column_count, batch_shape: validate_rank(
        batch_shape + _infer_matrix_shape(row_count, column_count)
    ),
    dtype=lambda dtype: dtype,
)
def eye(
    row_count: Annotated[Length, Arg("i", ignored_prefixes=_ORDER_CODES)],
    column_count: Annotated[Length | None, Arg("i")] = None,
    batch_shape: Annotated[tuple[Length, ...], Arg("i")] = (),
    *,
    dtype: Annotated[NumericDType, Arg("d"), Arg("t")] = "float32",
) -> Numeric:
    """Return identity matrices, square by default, with the leading axes ``batch_shape``.

    >>> ops.eye(2, 3, dtype="int8")
    array([[1, 0, 0],
           [0, 1, 0]], dtype=int8)
    """
    matrices = np.zeros(batch_shape + _infer_matrix_shape(row_count, column_count), dtype)
    indices = np.arange(min(matrices.shape[-2:]) if matrices.size else 0)
    matrices[..., indices, indices] = 1
    return matrices


@opsrt.op(shape=_infer_matrix_shape, dtype=lambda dtype: dtype)
def tri(
    row_count: Annotated[Length, Arg("i")],
    column_count: Annotated[Length | None, Arg("i")] = None,
    k: Offset = 0,
    *,
    dtype: NumericDType = "float32",
) -> Numeric:
    """Return a matrix, square by default, with ones at and below diagonal ``k`` and else zeros.

    >>> ops.tri(2, 3, dtype="int8")
    array([[1, 0, 0],
           [1, 1, 0]], dtype=int8)
    """
    return (_make_offsets(*_infer_matrix_shape(row_count, column_count)) <= k).astype(dtype)


@diag.strategy
def _draw_diagonal(draw: Any) -> dict[str, Any]:
    return {"x": draw.array("x", draw.choice([(draw.size(),), draw.shape((0, 3))[:1] + (2, 1)]))}


@diag_part.strategy
def _draw_doubled_shape(draw: Any) -> dict[str, Any]:
    return {"x": draw.array("x", draw.choice([(draw.size(),), (2, min(draw.size(), 5))]) * 2)}


@matrix_set_diag.strategy
def _draw_matrices_and_diagonals(draw: Any) -> dict[str, Any]:
    shape = draw.shape((2, 4))
    diagonal = draw.array("diagonal", _infer_diagonals_shape(shape))
    return {"x": draw.array("x", shape), "diagonal": diagonal}
