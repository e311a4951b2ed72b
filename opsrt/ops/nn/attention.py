"""Dot-product attention, in ND4J's layout: the features precede the sequence axis."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from opsrt import Array, Floats, Like, ops
from opsrt.ops.dtype_utils import Real
from opsrt.ops.nn.declarations import IntegerFlag, declare_layer
from opsrt.ops.nn.shape_patterns import ShapePatterns

type LikeQueries = Annotated[Floats, Like("queries")]


class Attention(NamedTuple):
    output: Array
    weights: Array


def _compute_attention(
    queries: Array, keys: Array, values: Array, mask: Array | None, scaled: bool
) -> Attention:
    scores = queries.swapaxes(-1, -2) @ keys
    if scaled:
        scores = scores * (1 / math.sqrt(max(keys.shape[-2], 1)))
    if mask is not None:
        is_masked = mask[(slice(None), *[None] * (scores.ndim - 2))] == 0
        scores = np.where(is_masked, np.finfo(scores.dtype).min, scores)
    weights = ops.softmax(scores).swapaxes(-1, -2)
    return Attention(values @ weights, weights)


def _make_patterns(with_weights: bool, **_: Any) -> ShapePatterns:
    inputs = {
        "queries": "batch ... features query_count",
        "keys": "batch ... features key_count",
        "values": "batch ... value_features key_count",
        "mask": "batch key_count",
    }
    outputs = "batch ... value_features query_count", "batch ... key_count query_count"
    return ShapePatterns(inputs, outputs if with_weights else outputs[0])


@declare_layer(_make_patterns)
def dot_product_attention(
    queries: Floats,
    keys: LikeQueries,
    values: LikeQueries,
    mask: Real | None = None,
    *,
    scaled: IntegerFlag = True,
    with_weights: IntegerFlag = False,
) -> Floats | Attention:
    """Average ``values`` for each query, weighted by the softmax of its products with ``keys``.

    Args:
        queries: Shape (batch, ..., features, query_count). The middle axes are heads.
        keys: Shape (batch, ..., features, key_count).
        values: Shape (batch, ..., value_features, key_count).
        mask: Shape (batch, key_count); 0 excludes a key. If all are 0, the weights are equal.
        scaled: Divide the products by ``sqrt(features)``.
        with_weights: Also return the weights, of shape (batch, ..., key_count, query_count).

    The output has shape (batch, ..., value_features, query_count).

    >>> ops.dot_product_attention([[[1.0]]], [[[2, 2, 9]]], [[[10, 20, 99]]], [[1, 1, 0]])
    array([[[15.]]])
    """
    attention = _compute_attention(queries, keys, values, mask, scaled)
    return attention if with_weights else attention.output


def _make_multi_head_patterns(with_weights: bool, **_: Any) -> ShapePatterns:
    inputs = {
        "queries": "batch query_input query_count",
        "keys": "batch key_input key_count",
        "values": "batch value_input key_count",
        "query_weights": "heads features query_input",
        "key_weights": "heads features key_input",
        "value_weights": "heads value_features value_input",
        "output_weights": "heads*value_features output",
        "mask": "batch key_count",
    }
    outputs = "batch output query_count", "batch heads key_count query_count"
    return ShapePatterns(inputs, outputs if with_weights else outputs[0])


def _project_heads(x: Array, weights: Array) -> Any:
    """Map (batch, input, count) to (batch, heads, features, count), with one product per sample."""
    heads, features, input_size = weights.shape
    projected = weights.reshape(heads * features, input_size) @ x
    return projected.reshape(x.shape[0], heads, features, x.shape[2])


@declare_layer(_make_multi_head_patterns)
def multi_head_dot_product_attention(
    queries: Floats,
    keys: LikeQueries,
    values: LikeQueries,
    query_weights: LikeQueries,
    key_weights: LikeQueries,
    value_weights: LikeQueries,
    output_weights: LikeQueries,
    mask: Real | None = None,
    *,
    scaled: IntegerFlag = True,
    with_weights: IntegerFlag = False,
) -> Floats | Attention:
    """Project the inputs for each head, apply ``dot_product_attention``, and project the result.

    ``queries``, ``keys`` and ``values`` have shapes (batch, input, count), and their weights
    (heads, features, input). ``output_weights`` has shape (heads * value_features, output), and the
    output (batch, output, query_count).

    >>> x, weights = np.ones((1, 4, 5)), np.ones((2, 3, 4))
    >>> ops.multi_head_dot_product_attention(x, x, x, *[weights] * 3, np.ones((6, 7))).shape
    (1, 7, 5)
    """
    heads, weights = _compute_attention(
        _project_heads(queries, query_weights),
        _project_heads(keys, key_weights),
        _project_heads(values, value_weights),
        mask,
        scaled,
    )
    joined = heads.reshape(queries.shape[0], output_weights.shape[0], queries.shape[2])
    output = output_weights.T @ joined
    return Attention(output, weights) if with_weights else output
