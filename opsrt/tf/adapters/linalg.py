"""Linear algebra. The ``grad_*`` attributes are compiler hints that do not affect the result."""

from typing import Any

import numpy as np

from opsrt import ops
from opsrt.errors import FormatError
from opsrt.formats.importer.adapter_utils import cast, compute_einsum
from opsrt.formats.importer.static_values import (
    require_array,
    require_int,
    require_ints,
    require_shape,
)
from opsrt.tf.adapters.table import TABLE, register

TABLE.register_direct_mappings(
    1, "Cholesky MatrixDeterminant:matrix_determinant MatrixSquareRoot:sqrtm DiagPart:diag_part"
)
TABLE.register_direct_mappings(2, "Cross")
register("Einsum")(lambda *inputs, equation: compute_einsum(equation, inputs))


@register("MatMul", op="matmul")
def _convert_matmul(
    a: Any,
    b: Any,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    grad_a: bool = False,
    grad_b: bool = False,
) -> Any:
    return ops.matmul(a, b, transpose_x=transpose_a, transpose_y=transpose_b)


@register("BatchMatMul")
@register("BatchMatMulV2", op="matmul")
def _convert_batch_matmul(
    x: Any,
    y: Any,
    *,
    adj_x: bool = False,
    adj_y: bool = False,
    grad_x: bool = False,
    grad_y: bool = False,
) -> Any:
    if x.dtype.kind == "c" and (adj_x or adj_y):
        raise FormatError("the adjoint of a complex matrix is not supported")
    return ops.matmul(x, y, transpose_x=adj_x, transpose_y=adj_y)


@register("MatrixInverse", op="matrix_inverse")
def _convert_inverse(x: Any, *, adjoint: bool = False) -> Any:
    return ops.matrix_inverse(np.swapaxes(x, -1, -2) if adjoint else x)


@register("MatrixSolve", op="solve")
def _convert_solve(a: Any, b: Any, *, adjoint: bool = False) -> Any:
    return ops.solve(a, b, adjoint=adjoint)


@register("MatrixTriangularSolve", op="triangular_solve")
def _convert_triangular_solve(a: Any, b: Any, *, lower: bool = True, adjoint: bool = False) -> Any:
    return ops.triangular_solve(a, b, lower=lower, adjoint=adjoint)


@register("MatrixSolveLs", op="lstsq")
def _convert_least_squares(a: Any, b: Any, regularizer: Any, *, fast: bool = True) -> Any:
    return ops.lstsq(a, b, l2_regularizer=require_array(regularizer).item(), fast=fast)


@register("Lu", op="lu")
def _convert_lu(x: Any, *, output_idx_type: Any = np.int32) -> Any:
    return ops.lu(x, index_dtype=output_idx_type)


@register("Qr", op="qr")
def _convert_qr(x: Any, *, full_matrices: bool = False) -> Any:
    return ops.qr(x, full_matrices=full_matrices)


@register("Svd", op="svd")
def _convert_svd(x: Any, *, compute_uv: bool = True, full_matrices: bool = False) -> Any:
    """Without ``compute_uv`` the outputs for the singular vectors are empty."""
    result = ops.svd(x, full_matrices=full_matrices, compute_uv=compute_uv)
    return result if compute_uv else (result, np.empty(0, x.dtype), np.empty(0, x.dtype))


@register("LogMatrixDeterminant", op="log_matrix_determinant")
def _convert_log_determinant(x: Any) -> Any:
    """The sign comes from the LU factors, since the determinant itself may underflow."""
    factors, permutation = ops.lu(ops.stop_gradient(x))
    is_inversion = ops.triu(permutation[..., :, None] > permutation[..., None, :])
    permutation_sign = 1 - 2 * (ops.reduce_sum(is_inversion, (-2, -1)) % 2)
    diagonal_sign = ops.reduce_prod(ops.sign(ops.matrix_diag_part(factors)), -1)
    return diagonal_sign * cast(permutation_sign, x.dtype), ops.log_matrix_determinant(x)


@register("Diag", op="diag")
def _convert_diag(x: Any) -> Any:
    """A single row or column keeps its rank, unlike in the op."""
    return ops.reshape(ops.diag(x), require_shape(x) * 2)


@register("MatrixBandPart", op="matrix_band_part")
def _convert_band_part(x: Any, num_lower: Any, num_upper: Any) -> Any:
    return ops.matrix_band_part(x, require_int(num_lower), require_int(num_upper))


def _require_main_diagonal(k: Any) -> None:
    if any(require_ints(k)):
        raise FormatError(f"only the main diagonal is supported, got k={require_ints(k)}")


@register("MatrixDiagV3", op="matrix_diag")
def _convert_matrix_diag(
    diagonal: Any, k: Any, row_count: Any, column_count: Any, padding: Any, *, align: str = ""
) -> Any:
    """A ``row_count`` or ``column_count`` of -1 is the length of the diagonal."""
    _require_main_diagonal(k)
    *batch, length = require_shape(diagonal)
    sizes = [max(require_int(count), length) for count in (row_count, column_count)]
    return ops.matrix_set_diag(ops.broadcast_to(padding, (*batch, *sizes)), diagonal)


@register("MatrixDiagPartV3", op="matrix_diag_part")
def _convert_matrix_diag_part(x: Any, k: Any, padding: Any, *, align: str = "") -> Any:
    _require_main_diagonal(k)
    return ops.matrix_diag_part(x)


@register("MatrixSetDiagV3", op="matrix_set_diag")
def _convert_matrix_set_diag(x: Any, diagonal: Any, k: Any, *, align: str = "") -> Any:
    _require_main_diagonal(k)
    return ops.matrix_set_diag(x, diagonal)
