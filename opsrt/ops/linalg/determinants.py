"""Determinants and their logarithms. Leading axes are batch axes."""

from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Floats
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.linalg.decompositions import cholesky, fold_into_lower_triangle, lu, svd
from opsrt.ops.linalg.matrices import Matrices, call_scipy, draw_square_input, infer_square_shape
from opsrt.ops.linalg.solvers import matrix_inverse

_declare_determinant = opsrt.op(
    shape=lambda x: infer_square_shape(x)[:-2], dtype=lambda x: x, batch=lambda x: len(x) - 2
)


def _sum_log_diagonal(factors: Array) -> Any:
    """Return the logarithm of the absolute determinant of the triangular ``factors``."""
    return np.log(np.abs(factors.diagonal(0, -2, -1), order="C", dtype=np.float64)).sum(-1)


@_declare_determinant
def matrix_determinant(x: Matrices) -> Floats:
    """Return the determinant of each square matrix.

    >>> ops.matrix_determinant([[2.0, 1.0], [0.0, -3.0]])
    array(-6.)
    """
    if not x.size:
        return np.ones(x.shape[:-2], x.dtype)
    determinant = call_scipy("det", x, check_finite=False, failure="'x' has no determinant")
    return np.asarray(determinant, x.dtype).reshape(x.shape[:-2])


@_declare_determinant
def log_matrix_determinant(x: Matrices) -> Floats:
    """Return ``log(abs(det(x)))`` without overflow. A singular matrix gives minus infinity.

    >>> ops.log_matrix_determinant([[2.0, 1.0], [0.0, -3.0]]).round(3)
    np.float64(1.792)
    """
    return np.asarray(_sum_log_diagonal(lu(to_working_dtype(x)).lu), x.dtype)


@_declare_determinant
def logdet(x: Matrices) -> Floats:
    """Return ``log(det(x))`` for positive definite matrices, reading only their lower triangles.

    >>> ops.logdet([[2.0, 0.0], [0.0, 3.0]]).round(3)
    np.float64(1.792)
    """
    return np.asarray(2 * _sum_log_diagonal(cholesky(to_working_dtype(x))), x.dtype)


@matrix_determinant.gradient("x")
def _compute_cofactors(grad: Array, x: Array) -> Any:
    """Return ``grad`` times the cofactors of ``x``, by the SVD so that ``x`` may be singular."""
    is_finite = np.isfinite(x).all((-2, -1), keepdims=True)
    s, u, v = svd(np.where(is_finite, to_working_dtype(x), 0))
    other_products = np.where(np.eye(x.shape[-1], dtype=bool), 1, s[..., None, :]).prod(-1)
    sign = np.sign(matrix_determinant(u) * matrix_determinant(v))
    cofactors = (u * other_products[..., None, :]) @ v.mT
    return np.where(is_finite, (grad * sign)[..., None, None] * cofactors, np.nan)


@log_matrix_determinant.gradient("x")
def _compute_log_determinant_gradient(grad: Array, x: Array) -> Any:
    return grad[..., None, None] * matrix_inverse(to_working_dtype(x)).mT


@logdet.gradient("x")
def _compute_logdet_gradient(grad: Array, x: Array) -> Array:
    symmetric = np.tril(x) + np.tril(x, -1).mT
    return fold_into_lower_triangle(_compute_log_determinant_gradient(grad, symmetric))


for _op in matrix_determinant, log_matrix_determinant, logdet:
    _op.strategy(draw_square_input)
