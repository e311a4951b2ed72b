"""The products, diagonals and triangles, against NumPy's own functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops

X, Y = np.random.default_rng(0).integers(-9, 10, (2, 2, 4, 3)).astype(np.float32)


def test_products_match_numpy():
    assert_array_equal(ops.axpy(X, Y[0], 3.0), 3 * X + Y[0], strict=True)
    assert_array_equal(ops.cross(X, Y[0]), np.cross(X, Y[0]), strict=True)
    assert_array_equal(ops.tensormmul(X, Y.T, (2, 0), (0, -1)), np.einsum("aib,bja->ij", X, Y.T))
    assert_array_equal(ops.tensormmul(X[0], Y[0], (), ()), np.multiply.outer(X[0], Y[0]))
    assert_allclose(opsrt.call("matmul", X, Y.mT, targs=[0.5, 0.0]), X @ Y.mT / 2)


def test_batched_gemm_reads_blas_transpose_codes():
    iargs = [112, 111, 3, 3, 4, 4, 4, 3, 2]
    products = opsrt.call("batched_gemm", [2.0, 3.0], [0.0, 0.0], *X, *Y, iargs=iargs)
    assert_array_equal(products, np.einsum("n,nki,nkj->nij", [2, 3], X, Y))


@pytest.mark.parametrize("x", [X, X.mT, X > 0], ids=["tall", "wide", "bool"])
def test_diagonal_ops_match_numpy(x):
    diagonals, expected = np.diagonal(x, 0, 1, 2), np.zeros_like(x)
    assert_array_equal(ops.matrix_diag_part(x), diagonals, strict=True)
    assert_array_equal(ops.matrix_diag(diagonals), [np.diag(row) for row in diagonals])
    for matrix, diagonal in zip(expected, diagonals, strict=True):
        np.fill_diagonal(matrix, diagonal)
    assert_array_equal(ops.matrix_set_diag(np.zeros_like(x), diagonals), expected, strict=True)
    assert_array_equal(ops.diag(x[0]), np.diagflat(x[0]).reshape(x.shape[1:] * 2), strict=True)
    assert_array_equal(ops.diag_part(ops.diag(x[0])), x[0], strict=True)


@pytest.mark.parametrize("k", [-9, -1, 0, 2])
def test_triangles_match_numpy(k):
    assert_array_equal(ops.triu(X, k), np.triu(X, k), strict=True)
    assert_array_equal(ops.triu(X[0, 0], k), np.triu(X[0, 0], k), strict=True)
    assert_array_equal(ops.tri(3, 5, k), np.tri(3, 5, k, np.float32), strict=True)
    assert_array_equal(ops.matrix_band_part(X, 1, k), np.triu(np.tril(X, 9 if k < 0 else k), -1))


def test_trace_and_eye_match_numpy():
    assert_array_equal(ops.trace(X), np.trace(X, 0, 1, 2), strict=True)
    assert_array_equal(ops.eye(2, 3, (4,)), [np.eye(2, 3)] * 4)
    with pytest.raises(opsrt.ShapeError, match="max_bytes"):
        ops.eye(10**8)
