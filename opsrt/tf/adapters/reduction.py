"""Reductions, index reductions and cumulative scans."""

from typing import Any

import numpy as np

from opsrt import axis_index, get, ops
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_int, require_ints
from opsrt.tf.adapters.table import register


def _register_reduction(node_type: str, op_name: str) -> None:
    def convert(x: Any, axes: Any, *, keep_dims: bool = False) -> Any:
        unique_axes = {axis_index(axis, x.ndim) for axis in require_ints(axes)}
        return cast(get(op_name)(x, tuple(sorted(unique_axes)), keepdims=keep_dims), x.dtype)

    register(node_type, op=op_name)(convert)


def _register_index_reduction(node_type: str, op_name: str) -> None:
    def convert(x: Any, axis: Any, *, output_type: Any = np.int64) -> Any:
        return cast(get(op_name)(x, require_int(axis)), output_type)

    register(node_type, op=op_name, dtypes=("output_type",))(convert)


def _register_scan(node_type: str, op_name: str) -> None:
    def convert(x: Any, axis: Any, *, exclusive: bool = False, reverse: bool = False) -> Any:
        return get(op_name)(x, require_int(axis), exclusive=exclusive, reverse=reverse)

    register(node_type, op=op_name)(convert)


@register("NthElement", op="nth_element")
def _convert_nth_element(x: Any, n: Any, *, reverse: bool = False) -> Any:
    return ops.nth_element(x, require_int(n), reverse=reverse)


_register_reduction("Sum", "reduce_sum")
_register_reduction("Prod", "reduce_prod")
_register_reduction("Max", "reduce_max")
_register_reduction("Min", "reduce_min")
_register_reduction("Mean", "reduce_mean")
_register_reduction("EuclideanNorm", "reduce_norm2")
_register_reduction("All", "all")
_register_reduction("Any", "any")
_register_index_reduction("ArgMax", "argmax")
_register_index_reduction("ArgMin", "argmin")
_register_scan("Cumsum", "cumsum")
_register_scan("Cumprod", "cumprod")
