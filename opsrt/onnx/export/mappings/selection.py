"""Mappings of the ops that select elements or depend on sizes."""

import math
from typing import Any

import numpy as np

from opsrt.core.spec import Spec
from opsrt.engine.ir.types import is_float
from opsrt.errors import FormatError
from opsrt.onnx.export.mapping_table import register_export
from opsrt.onnx.export.operators import emit_node


def _make_sort_keys(x: Any) -> Any:
    """Return keys in the order of ``x``, with NaN above infinity, in a dtype that TopK has."""
    if is_float(x.dtype):
        keys = np.minimum(x.astype(np.float64), np.finfo(np.float64).max)
        return np.where(np.isnan(x), np.inf, keys)
    return (x ^ (1 << 63)).astype(np.int64) if x.dtype == np.uint64 else x


@register_export("top_k")
def _export_top_k(x: Any, k: int, sorted: bool) -> Any:
    def select_extremes(keys: Any, largest: int) -> Any:
        shape = (*x.shape[:-1], k)
        outputs = [(shape, keys.dtype), (shape, np.int64)]
        return emit_node("TopK", keys, np.array([k], np.int64), outputs=outputs, largest=largest)

    _, indices = select_extremes(_make_sort_keys(x), 1)
    if not sorted:
        indices, _ = select_extremes(indices, 0)
    values = emit_node("GatherElements", x, indices, outputs=[(indices.shape, x.dtype)], axis=-1)
    return values, indices


@register_export("non_max_suppression")
@register_export("non_max_suppression_v3")
def _export_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: int,
    iou_threshold: float,
    score_threshold: float,
    out: Spec,
) -> Any:
    if not boxes.dtype == scores.dtype == np.float32:  # a cast could change the selection
        raise FormatError(
            f"ONNX needs float32 boxes and scores, got {boxes.dtype} and {scores.dtype}"
        )
    selected = emit_node(
        "NonMaxSuppression",
        boxes[None],
        scores[None, None],
        np.array([max_output_size], np.int64),
        np.array([iou_threshold], np.float32),
        np.array([score_threshold], np.float32),
        outputs=[((None, 3), np.int64)],
    )
    return selected[:, 2].astype(out.dtype)


@register_export("shape_of")
def _export_shape_of(x: Any, out: Spec) -> Any:
    return emit_node("Shape", x, outputs=[((x.ndim,), np.int64)]).astype(out.dtype)


@register_export("size")
def _export_size(x: Any, out: Spec) -> Any:
    return np.add(np.zeros((), out.dtype), math.prod(x.shape))


@register_export("reshape")
def _export_reshape(x: Any, out: Any) -> Any:
    return x.reshape([-1 if size is None else size for size in out.shape])


@register_export("gather")
def _export_gather(x: Any, indices: Any, axis: int | None, batch_dims: int) -> Any:
    if batch_dims:
        raise FormatError(f"it needs batch_dims=0, got {batch_dims}")
    return np.take(x, indices, axis or 0)


@register_export("gather_nd")
def _export_gather_nd(x: Any, indices: Any, batch_dims: int) -> Any:
    if batch_dims or not indices.shape[-1]:
        raise FormatError("it needs batch_dims=0, and at least one coordinate in 'indices'")
    return x[tuple(indices[..., axis] for axis in range(indices.shape[-1]))]
