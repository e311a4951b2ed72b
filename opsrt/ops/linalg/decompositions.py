"""Matrix decompositions, by LAPACK. Leading axes are batch axes."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Arg, Array, Floats, Shape
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.linalg.matrices import (
    Matrices,
    call_scipy,
    check_finite,
    declare_matrix_function,
    draw_matrices,
    infer_square_shape,
)
from opsrt.ops.linalg.solvers import triangular_solve
from opsrt.ops.shape.axes import IndexDType

IntegerFlag = Annotated[bool, Arg("i")]


class LU(NamedTuple):
    lu: Floats
    permutation: opsrt.Integers


class QR(NamedTuple):
    q: Floats
    r: Floats


class SVD(NamedTuple):
    s: Floats
    u: Floats
    v: Floats


@declare_matrix_function
def cholesky(x: Matrices) -> Floats:
    """Return the lower triangular ``L`` with ``L @ L.T == x``, for positive definite matrices.

    As in TensorFlow, only the lower triangle of ``x`` is read, so its gradient is lower triangular.

    >>> ops.cholesky([[4.0, 2.0], [2.0, 10.0]])
    array([[2., 0.],
           [1., 3.]])
    """
    if not x.size:
        return np.empty_like(x)
    failure = "'x' needs positive definite matrices, got one that is not"
    factor: Array = call_scipy("cholesky", x, lower=True, check_finite=False, failure=failure)
    return factor.astype(x.dtype, copy=False)


def fold_into_lower_triangle(gradient: Array) -> Array:
    """Turn the ``gradient`` of a symmetric matrix into that of its lower triangle."""
    return np.asarray(np.tril(gradient) + np.tril(gradient.mT, -1))


@cholesky.gradient("x")
def _compute_cholesky_gradient(grad: Array, out: Array) -> Array:
    factor = to_working_dtype(out)
    inner = factor.mT @ np.tril(to_working_dtype(grad))
    inner = (np.tril(inner) + np.tril(inner, -1)) / 2  # the diagonal is halved
    left = triangular_solve(factor, inner, adjoint=True)
    return fold_into_lower_triangle(triangular_solve(factor, left.mT, adjoint=True))


@opsrt.op(
    shape=lambda x: (infer_square_shape(x), x[:-1]),
    dtype=lambda x, index_dtype: (x, index_dtype),
    batch=lambda x: len(x) - 2,
)
def lu(x: Matrices, *, index_dtype: Annotated[IndexDType, Arg("i")] = "int32") -> LU:
    """Factorize square matrices with row pivoting, so that ``x[permutation] == L @ U``.

    The result ``lu`` holds ``U`` and, below the diagonal, ``L``, whose diagonal is all ones. A
    singular matrix has a zero on the diagonal of ``U``.

    >>> ops.lu([[1.0, 3.0], [2.0, 4.0]])
    LU(lu=array([[2. , 4. ], [0.5, 1. ]]), permutation=array([1, 0], dtype=int32))
    """
    from scipy.linalg import get_lapack_funcs

    size = x.shape[-1]
    matrices = to_working_dtype(x).reshape(math.prod(x.shape[:-2]), size, size)
    factors = opsrt.empty(matrices.shape, matrices.dtype).mT  # each matrix is column-major
    factors[...] = matrices
    factorize, swap_rows = get_lapack_funcs(("getrf", "laswp"), (matrices,))
    permutations = np.empty(matrices.shape[:-1], index_dtype)
    row_indices = np.arange(size, dtype=matrices.dtype)[:, None]
    for factor, permutation in zip(factors, permutations, strict=True) if size else ():
        factor[...], pivots, _ = factorize(factor, overwrite_a=True)
        permutation[...] = swap_rows(row_indices, pivots)[:, 0]
    return LU(
        factors.astype(x.dtype, copy=False).reshape(x.shape), permutations.reshape(x.shape[:-1])
    )


def _infer_qr_shapes(x: Shape, full_matrices: bool) -> tuple[Shape, Shape]:
    *batch, row_count, column_count = x
    inner = row_count if full_matrices else opsrt.known(min, row_count, column_count)
    return (*batch, row_count, inner), (*batch, inner, column_count)


def _make_identities(shape: Any, dtype: np.dtype[Any]) -> Array:
    """Return identity matrices of ``shape``, which are the factors of matrices with no element."""
    return opsrt.full(shape, np.eye(shape[-2], shape[-1], dtype=dtype), dtype)


@opsrt.op(shape=_infer_qr_shapes, dtype=lambda x: x, batch=lambda x: len(x) - 2)
def qr(x: Matrices, *, full_matrices: bool = False) -> QR:
    """Factorize matrices as ``q @ r``: ``q`` has orthonormal columns, ``r`` is upper triangular.

    For (M, N) matrices ``q`` has min(M, N) columns, or M with ``full_matrices``.

    >>> ops.qr([[3.0], [4.0]]).r
    array([[-5.]])
    """
    if not x.size:
        return QR(*(_make_identities(s, x.dtype) for s in _infer_qr_shapes(x.shape, full_matrices)))
    mode = "full" if full_matrices else "economic"
    factors = call_scipy("qr", x, mode=mode, check_finite=False, failure="'x' has no QR factors")
    return QR(*(factor.astype(x.dtype, copy=False) for factor in factors))


def _infer_svd_shapes(x: Shape, full_matrices: bool, compute_uv: bool) -> Any:
    batch, count = x[:-2], opsrt.known(min, *x[-2:])
    vector_shapes = [(*batch, size, size if full_matrices else count) for size in x[-2:]]
    return ((*batch, count), *vector_shapes) if compute_uv else (*batch, count)


@opsrt.op(
    shape=_infer_svd_shapes,
    dtype=lambda x, compute_uv: (x, x, x) if compute_uv else x,
    batch=lambda x: len(x) - 2,
    check=lambda x: check_finite(x=x),
)
def svd(
    x: Matrices,
    *,
    full_matrices: IntegerFlag = False,
    compute_uv: IntegerFlag = True,
    switch_size: int = 16,
) -> SVD | Floats:
    """Return the singular values ``s`` in descending order and, with ``compute_uv``, the vectors.

    As in TensorFlow, ``x == (u * s) @ v.T``, so ``v`` is the transpose of NumPy's result.
    ``full_matrices`` makes ``u`` and ``v`` square. ``switch_size``, with which ND4J chooses an
    algorithm, has no effect.

    >>> ops.svd([[3.0, 0.0], [0.0, -4.0]], compute_uv=False)
    array([4., 3.])
    """
    if not x.size:
        shapes = _infer_svd_shapes(x.shape, full_matrices, compute_uv=True)
        values = np.empty(shapes[0], x.dtype)
        vectors = [_make_identities(shape, x.dtype) for shape in shapes[1:] if compute_uv]
        return SVD(values, *vectors) if compute_uv else values
    options = {"full_matrices": full_matrices, "compute_uv": compute_uv, "check_finite": False}
    result = call_scipy("svd", x, failure="the SVD of 'x' did not converge", **options)
    if not compute_uv:
        return np.asarray(result, x.dtype)
    u, s, v_transposed = (factor.astype(x.dtype, copy=False) for factor in result)
    return SVD(s, u, v_transposed.mT)


@declare_matrix_function
def sqrtm(x: Matrices) -> Floats:
    """Return the principal square root of each matrix: the real ``r`` with ``r @ r == x``.

    A matrix with a negative real eigenvalue has no such root, and is an error.

    >>> ops.sqrtm([[4.0, 5.0], [0.0, 9.0]])
    array([[2., 1.],
           [0., 3.]])
    """
    check_finite(x=x)
    if not x.size:
        return np.empty_like(x)
    failure = "'x' needs matrices with a real principal square root, got one without"
    root: Array = call_scipy("sqrtm", x, failure=failure)
    if root.dtype.kind == "c" or not np.isfinite(root).all():
        raise opsrt.ArgumentError(failure)
    return root.astype(x.dtype, copy=False)


@sqrtm.gradient("x")
def _compute_sqrtm_gradient(grad: Array, out: Array) -> Any:
    failure = "'x' needs matrices that are not singular for a gradient"
    return call_scipy("solve_sylvester", out.mT, out.mT, grad, failure=failure) if out.size else out


def _draw_rectangular_input(draw: Any) -> dict[str, Any]:
    return {"x": draw_matrices(draw, "x", tuple(min(size, 9) for size in draw.shape((2, 4))))}


qr.strategy(_draw_rectangular_input)
svd.strategy(_draw_rectangular_input)
