"""Linear systems and inverses, by LAPACK. Leading axes are batch axes."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Floats, Shape
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.linalg.matrices import (
    Matrices,
    call_scipy,
    check_finite,
    declare_matrix_function,
    draw_matrices,
    infer_square_shape,
    transpose_if,
)

RightHandSides = Annotated[Matrices, opsrt.Like("a")]
_SINGULAR = "needs invertible matrices, got a singular one; ops.lstsq solves singular systems"


def _infer_solution_shape(a: Shape, b: Shape) -> Shape:
    if len({a[-2], b[-2]} - {None}) > 1:
        raise opsrt.ShapeError(f"'a' and 'b' need the same row count, got shapes {a} and {b}")
    return (*opsrt.broadcast_shapes(a[:-2], b[:-2]), a[-1], b[-1])


def _make_zero_solution(a: Array, b: Array) -> Array:
    shape: Any = _infer_solution_shape(a.shape, b.shape)
    return np.zeros(shape, a.dtype)


_declare_square_solver = opsrt.op(
    shape=lambda a, b: _infer_solution_shape(infer_square_shape(a, "a"), b), dtype=lambda a: a
)


@declare_matrix_function
def matrix_inverse(x: Matrices) -> Floats:
    """Invert each square matrix. A singular one is an error; SciPy warns of a nearly singular one.

    >>> ops.matrix_inverse([[2.0, 0.0], [1.0, 4.0]]).tolist()
    [[0.5, 0.0], [-0.125, 0.25]]
    """
    if not x.size:
        return np.empty_like(x)
    inverse: Array = call_scipy("inv", x, check_finite=False, failure=f"'x' {_SINGULAR}")
    return inverse.astype(x.dtype, copy=False)


@_declare_square_solver
def solve(a: Matrices, b: RightHandSides, *, adjoint: bool = False) -> Floats:
    """Return the ``x`` with ``a @ x == b``, or with ``a.T @ x == b`` if ``adjoint``.

    Batch axes broadcast. A singular ``a`` is an error; SciPy warns of a nearly singular one.

    >>> ops.solve([[2.0, 1.0], [1.0, 3.0]], [[4.0], [7.0]]).round(3).tolist()
    [[1.0], [2.0]]
    """
    if not a.size or not b.size:
        return _make_zero_solution(a, b)
    options = {"assume_a": "general", "check_finite": False}
    solution = call_scipy(
        "solve", transpose_if(a, adjoint), b, failure=f"'a' {_SINGULAR}", **options
    )
    return np.asarray(solution, a.dtype)


@_declare_square_solver
def triangular_solve(
    a: Matrices, b: RightHandSides, *, lower: bool = True, adjoint: bool = False
) -> Floats:
    """Solve as ``solve`` does, reading only the ``lower`` or else the upper triangle of ``a``.

    A zero on the diagonal of ``a`` is an error.

    >>> ops.triangular_solve([[2.0, 9.0], [1.0, 1.0]], [[4.0], [5.0]]).tolist()
    [[2.0], [3.0]]
    """
    if not a.size or not b.size:
        return _make_zero_solution(a, b)
    # SciPy's rounding depends on the strides of a, so they are made the same for every input.
    matrices = np.ascontiguousarray(a)
    options = {"lower": lower, "trans": int(adjoint), "check_finite": False}
    solution = call_scipy("solve_triangular", matrices, b, failure=f"'a' {_SINGULAR}", **options)
    return np.asarray(solution, a.dtype)


@opsrt.op(
    shape=_infer_solution_shape,
    dtype=lambda a: a,
    check=lambda a, b: check_finite(a=a, b=b),
    aliases=["solve_ls"],
)
def lstsq(
    a: Matrices,
    b: RightHandSides,
    *,
    l2_regularizer: Annotated[float, opsrt.Between(0, 1e30)] = 0.0,
    fast: bool = True,
) -> Floats:
    """Return the ``x`` of least norm that minimizes ``|a @ x - b|² + l2_regularizer * |x|²``.

    Batch axes broadcast, and ``a`` may have any shape and rank. As in TensorFlow, ``fast=False``
    ignores ``l2_regularizer``; either way the solver is the SVD, not the normal equations.

    >>> ops.lstsq([[1.0], [1.0]], [[1.0], [3.0]]).round(3).tolist()
    [[2.0]]
    """
    if not a.size or not b.size:
        return _make_zero_solution(a, b)
    matrices, targets = to_working_dtype(a), to_working_dtype(b)
    if fast and l2_regularizer:
        column_count = a.shape[-1]
        penalty = math.sqrt(l2_regularizer) * np.eye(column_count, dtype=matrices.dtype)
        penalty = np.broadcast_to(penalty, (*a.shape[:-2], *penalty.shape))
        matrices = np.concatenate([matrices, penalty], -2)
        targets = np.pad(targets, [(0, 0)] * (b.ndim - 2) + [(0, column_count), (0, 0)])
    # Singular values below this fraction of the largest are rounding error.
    cutoff = np.finfo(matrices.dtype).eps * max(matrices.shape[-2:])
    options = {"cond": cutoff, "check_finite": False}
    failure = "the SVD of 'a' did not converge"
    return np.asarray(
        call_scipy("lstsq", matrices, targets, failure=failure, **options)[0], a.dtype
    )


@matrix_inverse.gradient("x")
def _compute_inverse_gradient(grad: Array, out: Array) -> Any:
    transposed = to_working_dtype(out).mT
    return -(transposed @ to_working_dtype(grad) @ transposed)


def _compute_matrix_gradient(b_gradient: Array, solution: Array, adjoint: bool) -> Array:
    """Return the gradient of a square system's ``a`` from that of its right-hand sides."""
    return transpose_if(-to_working_dtype(b_gradient) @ to_working_dtype(solution).mT, adjoint)


@solve.gradient("b")
def _compute_solve_b_gradient(grad: Array, a: Array, adjoint: bool) -> Array:
    return solve(a, grad, adjoint=not adjoint)


@solve.gradient("a")
def _compute_solve_a_gradient(grad: Array, out: Array, a: Array, adjoint: bool) -> Array:
    return _compute_matrix_gradient(_compute_solve_b_gradient(grad, a, adjoint), out, adjoint)


@triangular_solve.gradient("b")
def _compute_triangular_b_gradient(grad: Array, a: Array, lower: bool, adjoint: bool) -> Array:
    return triangular_solve(a, grad, lower=lower, adjoint=not adjoint)


@triangular_solve.gradient("a")
def _compute_triangular_a_gradient(
    grad: Array, out: Array, a: Array, lower: bool, adjoint: bool
) -> Array:
    b_gradient = _compute_triangular_b_gradient(grad, a, lower, adjoint)
    gradient = _compute_matrix_gradient(b_gradient, out, adjoint)
    return np.tril(gradient) if lower else np.triu(gradient)


def _draw_system(draw: Any, a: Array) -> dict[str, Any]:
    batch = a.shape[draw.integer(0, a.ndim - 2) : -2]
    b = draw.array("b", (*batch, a.shape[-2], min(draw.size(), 7)), low=-2, high=2)
    return {"a": a, "b": b}


for _solver in solve, triangular_solve:
    _solver.strategy(lambda draw: _draw_system(draw, draw_matrices(draw, "a")))


@lstsq.strategy
def _draw_least_squares(draw: Any) -> dict[str, Any]:
    shape = tuple(min(size, 7) for size in draw.shape((2, 4)))
    return _draw_system(draw, draw_matrices(draw, "a", shape))
