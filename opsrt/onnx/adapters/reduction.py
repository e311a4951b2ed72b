"""Reductions, index reductions and cumulative scans."""

from collections.abc import Callable
from typing import Any

from opsrt import get, ops
from opsrt.formats.importer.adapter_utils import cast, compute_mean, widen_half
from opsrt.formats.importer.static_values import require_int, require_ints
from opsrt.onnx.adapters.table import register


def _register_reduction(
    node_type: str, op_name: str | None, compute: Callable[..., Any] | None = None
) -> None:
    """Register ``compute(x, axes, keepdims=...)``, which defaults to the op ``op_name``."""

    def convert(x: Any, axes: Any = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        axes = tuple(require_ints(axes)) or (() if noop_with_empty_axes else None)
        return cast((compute or get(str(op_name)))(x, axes, keepdims=bool(keepdims)), x.dtype)

    register(node_type, op=op_name)(convert)


def _compute_log_sum(x: Any, axes: Any, keepdims: bool) -> Any:
    return ops.log(ops.reduce_sum(widen_half(x), axes, keepdims=keepdims))


def _compute_sum_square(x: Any, axes: Any, keepdims: bool) -> Any:
    return ops.reduce_sum(ops.square(widen_half(x)), axes, keepdims=keepdims)


_register_reduction("ReduceSum", "reduce_sum")
_register_reduction("ReduceMax", "reduce_max")
_register_reduction("ReduceMin", "reduce_min")
_register_reduction("ReduceProd", "reduce_prod")
_register_reduction("ReduceLogSumExp", "reduce_logsumexp")
_register_reduction("ReduceL1", "reduce_norm1")
_register_reduction("ReduceL2", "reduce_norm2")
_register_reduction("ReduceMean", "reduce_mean", compute_mean)
_register_reduction("ReduceLogSum", None, _compute_log_sum)
_register_reduction("ReduceSumSquare", None, _compute_sum_square)
register("GlobalAveragePool")(lambda x: compute_mean(x, tuple(range(2, x.ndim)), keepdims=True))
register("GlobalMaxPool")(lambda x: ops.reduce_max(x, tuple(range(2, x.ndim)), keepdims=True))


def _register_index_reduction(node_type: str, op_name: str) -> None:
    def convert(x: Any, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Any:
        if not select_last_index:
            return get(op_name)(x, axis, keepdims=bool(keepdims))
        reversed_index = get(op_name)(ops.reverse(x, axis), axis, keepdims=bool(keepdims))
        return ops.subtract(ops.shape_of(x)[axis] - 1, reversed_index)

    register(node_type, op=op_name)(convert)


def _register_scan(node_type: str, op_name: str) -> None:
    def convert(x: Any, axis: Any, *, exclusive: int = 0, reverse: int = 0) -> Any:
        return get(op_name)(x, require_int(axis), exclusive=exclusive, reverse=reverse)

    register(node_type, op=op_name)(convert)


_register_index_reduction("ArgMax", "argmax")
_register_index_reduction("ArgMin", "argmin")
_register_scan("CumSum", "cumsum")
_register_scan("CumProd", "cumprod")
