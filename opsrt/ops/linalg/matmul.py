"""The matrix product."""

from typing import Annotated, Any

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import Numeric, get_working_dtype, promote_dtypes

TransposeFlag = Annotated[bool, opsrt.Arg("i")]


def _transpose_shape(shape: Shape, is_transposed: bool) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2]) if is_transposed and len(shape) > 1 else shape


def _transpose_matrices(array: Array, is_transposed: bool) -> Array:
    return array.mT if is_transposed and array.ndim > 1 else array


def _infer_product_shape(
    x: Shape, y: Shape, transpose_x: bool, transpose_y: bool, transpose_z: bool
) -> Shape:
    if not x or not y:
        raise opsrt.ShapeError(f"'x' and 'y' need an axis each, got shapes {x} and {y}")
    x, y = _transpose_shape(x, transpose_x), _transpose_shape(y, transpose_y)
    if len({x[-1], y[-2:][0]} - {None}) > 1:
        raise opsrt.ShapeError(
            f"'x' needs as many columns as 'y' has rows, got shapes {x} and {y}"
            + " once transposed" * (transpose_x or transpose_y)
        )
    matrix_shape = (*x[-2:-1], *y[1:][-1:])
    return (*opsrt.broadcast_shapes(x[:-2], y[:-2]), *_transpose_shape(matrix_shape, transpose_z))


@opsrt.op(
    shape=_infer_product_shape, dtype=lambda x, y: promote_dtypes(x, y), jit=True, aliases=["mmul"]
)
def matmul(
    x: Numeric,
    y: Numeric,
    *,
    transpose_x: TransposeFlag = False,
    transpose_y: TransposeFlag = False,
    transpose_z: TransposeFlag = False,
    alpha: float = 1.0,
    beta: float = 0.0,
) -> Numeric:
    """Return ``x @ y`` as NumPy means it: leading axes broadcast, and a vector loses its axis.

    The flags transpose the matrices of ``x``, of ``y`` and of the result; a vector has none. Half
    precision is computed in float32. The work is done by NumPy's BLAS, on opsrt's threads.

    ``alpha`` scales the product. ND4J's ``beta`` scales the output's previous contents; an op never
    reads its output, so they count as zeros and ``beta`` has no effect.

    >>> ops.matmul([[1, 2], [3, 4]], [[1, 1]], transpose_y=True)
    array([[3],
           [7]])
    """
    result_dtype = promote_dtypes(x.dtype, y.dtype)
    dtype = get_working_dtype(result_dtype)
    x = _transpose_matrices(x, transpose_x).astype(dtype, copy=False)
    y = _transpose_matrices(y, transpose_y).astype(dtype, copy=False)
    if transpose_z and min(x.ndim, y.ndim) > 1:
        x, y = y.mT, x.mT
    if alpha != 1:
        x = x * opsrt.cast_scalar_checked(alpha, dtype, "alpha")
    product: Array = x @ y
    return product.astype(result_dtype, copy=False)


@matmul.strategy
def _draw_matmul_arguments(draw: Any) -> dict[str, Any]:
    inner, batch = draw.size(), draw.shape((0, 2))[:2]
    arguments = {}
    for name, order in ("x", 1), ("y", -1):
        leading = [draw.choice([min(size, 3), 1]) for size in batch[draw.integer(0, 2) :]]
        is_transposed = arguments[f"transpose_{name}"] = draw.value(f"transpose_{name}")
        matrix = _transpose_shape((*leading, *(draw.size(), inner)[::order]), is_transposed)
        arguments[name] = draw.array(name, draw.choice([matrix, matrix, (inner,)]))
    return arguments
