"""The decompositions, solvers and determinants, against mpmath and their defining equations."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops

rng = np.random.default_rng(0)
SQUARE, RIGHT = rng.normal(size=(2, 4, 4)), rng.normal(size=(2, 4, 3))
POSITIVE = SQUARE @ SQUARE.mT + np.eye(4)
SINGULAR = np.array([[1.0, 2.0], [2.0, 4.0]])


def map_mpmath(function, *batches):
    """Apply `function` to the mpmath matrices at each index of `batches`."""
    results = [function(*map(mpmath.matrix, arrays)) for arrays in zip(*batches, strict=True)]
    return np.array([result.tolist() for result in results], float)


def compute_determinants(batch):
    return np.array([float(mpmath.det(mpmath.matrix(matrix))) for matrix in batch])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float16", 2e-3)])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [("cholesky", mpmath.cholesky), ("matrix_inverse", mpmath.inverse), ("sqrtm", mpmath.sqrtm)],
)
def test_matrix_function_matches_mpmath(name, oracle, dtype, tolerance):
    x = POSITIVE.astype(dtype)
    actual = opsrt.call(name, x)
    assert actual.dtype == dtype
    assert_allclose(actual, map_mpmath(oracle, x.astype(float)), tolerance, tolerance)


def test_determinants_match_mpmath():
    expected = compute_determinants(SQUARE)
    assert_allclose(ops.matrix_determinant(SQUARE), expected)
    assert_allclose(ops.log_matrix_determinant(SQUARE), np.log(np.abs(expected)))
    assert_allclose(ops.logdet(np.tril(POSITIVE)), np.log(compute_determinants(POSITIVE)))


def test_log_determinant_does_not_overflow():
    x = np.float32(1e30) * np.eye(5, dtype=np.float32)
    assert_allclose([ops.log_matrix_determinant(x), ops.logdet(x)], 150 * np.log(10), 1e-6)
    assert ops.log_matrix_determinant(SINGULAR) == -np.inf


def test_determinant_gradient_of_a_singular_matrix_is_its_cofactors():
    assert_allclose(opsrt.grad(ops.matrix_determinant)(SINGULAR), [[4, -2], [-2, 1]])


def test_lu_factors_give_the_permuted_rows():
    factors, permutation = ops.lu(SQUARE)
    lower = np.tril(factors, -1) + np.eye(4)
    assert np.abs(lower).max() == 1
    assert_allclose(lower @ np.triu(factors), np.take_along_axis(SQUARE, permutation[..., None], 1))


@pytest.mark.parametrize("full_matrices", [False, True])
@pytest.mark.parametrize("x", [RIGHT, RIGHT.mT], ids=["tall", "wide"])
def test_orthogonal_factors_give_the_input(x, full_matrices):
    q, r = ops.qr(x, full_matrices=full_matrices)
    s, u, v = ops.svd(x, full_matrices=full_matrices)
    assert_allclose(q @ np.triu(r), x)
    assert_allclose((u[..., :3] * s[:, None]) @ v[..., :3].mT, x)
    assert_allclose(s, map_mpmath(lambda m: mpmath.svd_r(m, compute_uv=False), x)[..., 0])
    for factor in q, u, v:
        assert factor.shape[2] == (factor.shape[1] if full_matrices else 3)
        assert_allclose(factor[1].T @ factor[1], np.eye(factor.shape[2]), atol=1e-12)


@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize("a", [SQUARE, SQUARE[0]], ids=["batched", "broadcast"])
def test_solutions_satisfy_their_systems(a, adjoint):
    solutions = [
        (a, ops.solve(a, RIGHT, adjoint=adjoint)),
        (np.tril(a), ops.triangular_solve(a, RIGHT, adjoint=adjoint)),
        (np.triu(a), ops.triangular_solve(a, RIGHT, lower=False, adjoint=adjoint)),
    ]
    for matrices, solution in solutions:
        assert_allclose((matrices.mT if adjoint else matrices) @ solution, RIGHT)


def test_least_squares_satisfies_the_normal_equations():
    for penalty in 0.0, 0.5:
        x = ops.lstsq(RIGHT, SQUARE, l2_regularizer=penalty)
        assert_allclose(RIGHT.mT @ (SQUARE - RIGHT @ x), penalty * x, atol=1e-12)
    assert_allclose(ops.lstsq(SINGULAR, [[5.0], [10.0]]), [[1], [2]])


def test_empty_matrices_have_the_neutral_results():
    assert_array_equal(ops.matrix_determinant(np.zeros((2, 0, 0))), [1, 1])
    assert_array_equal(ops.lstsq(np.zeros((0, 2)), np.zeros((0, 1))), [[0], [0]])
    assert_array_equal(ops.qr(np.zeros((2, 0)), full_matrices=True).q, np.eye(2))


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("matrix_inverse", [SINGULAR], "'x' needs invertible matrices, got a singular one"),
        ("matrix_inverse", [np.stack([np.eye(2), SINGULAR])], "singular"),
        ("matrix_inverse", [np.zeros((1, 1))], "singular"),
        ("solve", [SINGULAR, SINGULAR], "'a' needs invertible"),
        ("solve", [np.zeros((1, 1)), np.ones((1, 1))], "'a' needs invertible"),
        ("triangular_solve", [np.diag([1.0, 0.0]), SINGULAR], "'a' needs invertible"),
        ("cholesky", [-np.eye(2)], "positive definite"),
        ("logdet", [SINGULAR], "positive definite"),
        ("sqrtm", [-np.eye(2)], "real principal square root"),
        ("svd", [SINGULAR * np.nan], "finite"),
        ("lstsq", [SINGULAR * np.inf, SINGULAR], "finite"),
        ("lu", [RIGHT], "square"),
        ("solve", [SQUARE, RIGHT.mT], "same row count"),
    ],
)
def test_invalid_matrices_are_rejected(name, inputs, message):
    with pytest.raises(opsrt.OpError, match=f"{name}: .*{message}"):
        opsrt.call(name, *inputs)
