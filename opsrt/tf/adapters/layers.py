"""Normalizations, biases, cross-entropy losses and recurrent cells."""

from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.formats.importer.adapter_utils import cast, widen_half
from opsrt.formats.importer.static_values import require_axis_size, require_int
from opsrt.tf.adapters.table import TABLE, register

TABLE.register_direct_mappings(1, "L2Loss:l2_loss")


@register("BiasAdd", op="biasadd")
def _convert_bias_add(x: Any, bias: Any, *, data_format: Literal["NHWC", "NCHW"] = "NHWC") -> Any:
    return x + (bias if data_format == "NHWC" else bias[(..., *[None] * (x.ndim - 2))])


@register("LRN", op="lrn")
def _convert_lrn(
    x: Any, *, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
) -> Any:
    return ops.lrn(x, radius=depth_radius, bias=bias, alpha=alpha, beta=beta)


@register("FusedBatchNorm", op="fused_batch_norm", dtypes=("T",) * 3)
@register("FusedBatchNormV2", op="fused_batch_norm", dtypes=("T", "U", "U"))
@register("FusedBatchNormV3", op="fused_batch_norm", dtypes=("T", "U", "U"))
def _convert_fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any,
    variance: Any,
    *,
    U: Any = None,
    epsilon: float = 1e-4,
    exponential_avg_factor: float = 1.0,
    data_format: Literal["NHWC", "NCHW", "NDHWC", "NCDHW"] = "NHWC",
    is_training: bool = True,
) -> Any:
    """The outputs that only the gradient kernel reads, from the fourth on, are not supported."""
    y, *statistics = ops.fused_batch_norm(
        widen_half(x),
        scale,
        offset,
        mean,
        variance,
        data_format="NCHW" if data_format.startswith("NC") else "NHWC",
        training=is_training,
        epsilon=epsilon,
    )
    if is_training and exponential_avg_factor != 1:
        statistics = [
            running * (1 - exponential_avg_factor) + current * exponential_avg_factor
            for running, current in zip((mean, variance), statistics, strict=True)
        ]
    return cast(y, x.dtype), *statistics


@register(
    "SoftmaxCrossEntropyWithLogits", op="softmax_cross_entropy_loss_with_logits", dtypes=("T", "T")
)
def _convert_softmax_cross_entropy(logits: Any, labels: Any) -> Any:
    """The second output is the gradient for labels that add up to 1."""
    logits, labels = np.broadcast_arrays(logits, labels)
    return ops.softmax_cross_entropy_loss_with_logits(logits, labels), ops.softmax(logits) - labels


@register(
    "SparseSoftmaxCrossEntropyWithLogits",
    op="sparse_softmax_cross_entropy_loss_with_logits",
    dtypes=("T", "T"),
)
def _convert_sparse_softmax_cross_entropy(logits: Any, labels: Any, *, Tlabels: Any = None) -> Any:
    losses = ops.sparse_softmax_cross_entropy_loss_with_logits(labels, logits)
    one_hot = ops.onehot(labels, require_axis_size(logits, 1), dtype=logits.dtype)
    return losses, ops.softmax(logits) - one_hot


register("GRUBlockCell", op="gruCell")(lambda *inputs: ops.gruCell(*inputs))


@register("LSTMBlockCell", op="lstmBlockCell", dtypes=("T",) * 7)
def _convert_lstm_block_cell(
    *inputs: Any, forget_bias: float = 1.0, cell_clip: float = 3.0, use_peephole: bool = False
) -> Any:
    limit = max(cell_clip, 0)
    return ops.lstmBlockCell(
        *inputs, peephole=use_peephole, forget_bias=forget_bias, cell_clip=limit
    )


@register("BlockLSTM", op="lstmBlock", dtypes=("T",) * 7)
def _convert_block_lstm(
    max_length: Any,
    *inputs: Any,
    forget_bias: float = 1.0,
    cell_clip: float = 3.0,
    use_peephole: bool = False,
) -> Any:
    length, limit = require_int(max_length), max(cell_clip, 0)
    return ops.lstmBlock(
        length, *inputs, peephole=use_peephole, forget_bias=forget_bias, cell_clip=limit
    )
