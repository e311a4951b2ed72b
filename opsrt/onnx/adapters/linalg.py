"""Matrix products and determinants."""

from typing import Any

from opsrt import ops
from opsrt.formats.importer.adapter_utils import cast, compute_einsum
from opsrt.onnx.adapters.table import TABLE, register

TABLE.register_direct_mappings(2, "MatMul")
TABLE.register_direct_mappings(1, "Det:matrix_determinant")
register("Einsum")(lambda *inputs, equation: compute_einsum(equation, inputs))


@register("Gemm", since=7)
def _convert_gemm(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Any:
    result = ops.matmul(a, b, transpose_x=bool(transA), transpose_y=bool(transB))
    if alpha != 1:
        result = result * alpha
    if c is not None and beta:
        result = result + (c if beta == 1 else c * beta)
    return cast(result, a.dtype)
