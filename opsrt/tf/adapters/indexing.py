"""Gathers, scatters, segment reductions, counts and selections."""

from typing import Any, Literal

import numpy as np

from opsrt import get, ops
from opsrt.errors import FormatError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import (
    require_array,
    require_axis_size,
    require_element_count,
    require_int,
    require_ints,
)
from opsrt.tf.adapters.table import TABLE, register

IndexPolicy = Literal["", "DEFAULT", "ERROR"]  # an out-of-range index is always an error

TABLE.register_direct_mappings(
    2,
    "SegmentSum:segment_sum SegmentMean:segment_mean SegmentMax:segment_max "
    "SegmentMin:segment_min SegmentProd:segment_prod",
)


def _register_unsorted_segment_reduction(node_type: str, op_name: str) -> None:
    def convert(x: Any, segment_ids: Any, segment_count: Any) -> Any:
        return get(op_name)(x, segment_ids, require_int(segment_count))

    register(node_type, op=op_name)(convert)


def _register_tensor_scatter(node_type: str, op_name: str) -> None:
    def convert(x: Any, indices: Any, updates: Any, *, bad_indices_policy: IndexPolicy = "") -> Any:
        return get(op_name)(x, indices, updates)

    register(node_type, op=op_name)(convert)


_register_unsorted_segment_reduction("UnsortedSegmentSum", "unsorted_segment_sum")
_register_unsorted_segment_reduction("UnsortedSegmentMax", "unsorted_segment_max")
_register_unsorted_segment_reduction("UnsortedSegmentMin", "unsorted_segment_min")
_register_unsorted_segment_reduction("UnsortedSegmentProd", "unsorted_segment_prod")
_register_tensor_scatter("TensorScatterAdd", "scatter_nd_add")
_register_tensor_scatter("TensorScatterSub", "scatter_nd_sub")
_register_tensor_scatter("TensorScatterUpdate", "scatter_nd_update")
register("DynamicStitch", op="dynamic_stitch")(lambda *inputs: ops.dynamic_stitch(*inputs))


@register("GatherV2", op="gather")
def _convert_gather(x: Any, indices: Any, axis: Any, *, batch_dims: int = 0) -> Any:
    return ops.gather(x, indices, require_int(axis), batch_dims=batch_dims)


@register("GatherNd", op="gather_nd")
def _convert_gather_nd(x: Any, indices: Any, *, bad_indices_policy: IndexPolicy = "") -> Any:
    return ops.gather_nd(x, indices)


@register("ScatterNd", op="scatter_nd", shape_input=2)
def _convert_scatter_nd(
    indices: Any, updates: Any, shape: Any, *, bad_indices_policy: IndexPolicy = ""
) -> Any:
    return ops.scatter_nd(indices, updates, require_ints(shape))


@register("ReverseSequence", op="reverse_sequence")
def _convert_reverse_sequence(x: Any, lengths: Any, *, seq_dim: int, batch_dim: int = 0) -> Any:
    return ops.reverse_sequence(x, lengths, seq_axis=seq_dim, batch_axis=batch_dim)


@register("DynamicPartition", op="dynamic_partition")
def _convert_dynamic_partition(x: Any, partitions: Any, *, num_partitions: int) -> Any:
    return ops.dynamic_partition(x, partitions, count=num_partitions)


@register("Where", dtypes=("int64",), ranks=(2,))
def _convert_where(condition: Any) -> Any:
    return np.argwhere(require_array(condition)).astype(np.int64)


@register("SparseToDense", op="compat_sparse_to_dense", shape_input=1)
def _convert_sparse_to_dense(
    indices: Any, shape: Any, values: Any, default: Any, *, validate_indices: bool = True
) -> Any:
    """``validate_indices`` is ignored, since indices in any order give a defined result."""
    if not values.ndim:
        values = ops.broadcast_to(values, [require_axis_size(indices, 0) if indices.ndim else 1])
    return ops.compat_sparse_to_dense(indices.reshape(-1), require_ints(shape), values, default)


@register("OneHot", op="onehot")
def _convert_one_hot(
    indices: Any, depth: Any, on_value: Any, off_value: Any, *, axis: int = -1
) -> Any:
    mask = ops.onehot(indices, require_int(depth), axis=axis, dtype="uint8")
    return ops.select(ops.cast(mask, bool), on_value, off_value)


@register("TopKV2", op="top_k", dtypes=("T", "index_type"))
def _convert_top_k(x: Any, k: Any, *, sorted: bool = True, index_type: Any = np.int32) -> Any:
    if not (k := require_int(k)):
        return x[..., :0], cast(x[..., :0], index_type)
    values, indices = ops.top_k(x, k, sorted=sorted)
    return values, cast(indices, index_type)


@register("InTopKV2", op="in_top_k", dtypes=("bool",))
def _convert_in_top_k(predictions: Any, targets: Any, k: Any) -> Any:
    return ops.in_top_k(predictions, targets, k=require_int(k))


@register("Unique", op="unique")
def _convert_unique(x: Any, *, out_idx: Any = np.int32) -> Any:
    values, inverse = ops.unique(x)
    return values, cast(inverse, out_idx)


@register("UniqueWithCounts", op="unique_with_counts")
def _convert_unique_with_counts(x: Any, *, out_idx: Any = np.int32) -> Any:
    values, inverse, counts = ops.unique_with_counts(x)
    return values, cast(inverse, out_idx), cast(counts, out_idx)


@register("Bincount", op="bincount")
@register("DenseBincount", op="bincount")
def _convert_bincount(
    values: Any, size: Any, weights: Any, *, binary_output: Literal[False] = False
) -> Any:
    """Empty ``weights`` mean that each value counts 1. They still determine the dtype."""
    bin_count = require_int(size)
    if values.ndim == 2:
        raise FormatError("counting each row of a matrix is not supported")
    has_weights = require_element_count(weights) > 0
    counts = ops.bincount(values, weights if has_weights else None, bin_count, bin_count)
    return cast(counts, weights.dtype)


@register("HistogramFixedWidth", op="histogram_fixed_width", dtypes=("dtype",))
def _convert_histogram(x: Any, value_range: Any, bin_count: Any, *, dtype: Any = np.int32) -> Any:
    return cast(ops.histogram_fixed_width(x, value_range, require_int(bin_count)), dtype)


@register("RaggedTensorToTensor", op="ragged_to_dense")
def _convert_ragged_to_tensor(
    shape: Any,
    values: Any,
    default: Any,
    *partitions: Any,
    row_partition_types: Literal[["ROW_SPLITS"], ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]],  # type: ignore[valid-type]
) -> Any:
    """A size of -1 in ``shape``, or a scalar ``shape`` of -1, is inferred from the data."""
    row_splits = partitions[0]
    if len(partitions) == 2:
        row_count, row_ids = require_int(partitions[0]), cast(partitions[1], np.int32)
        row_splits = ops.cumsum(ops.bincount(row_ids + 1, None, row_count + 1))
    sizes = [*require_ints(shape), -1, -1]
    width = None if sizes[1] < 0 else sizes[1]
    dense, _ = ops.ragged_to_dense(values, row_splits, default, width=width)
    if any(0 <= size != require_axis_size(dense, axis) for axis, size in enumerate(sizes)):
        raise FormatError("only the ragged axis can be padded or truncated")
    return dense
