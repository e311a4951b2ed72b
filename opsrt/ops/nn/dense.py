"""Dense layers, biases and embeddings."""

from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Arg, Floats, Like, Numbers, Rank, Shape, ops
from opsrt.ops.nn.declarations import IntegerFlag, LikeX, declare_layer
from opsrt.ops.nn.shape_patterns import ShapePatterns


def _infer_bias_shape(x: Shape, bias: Shape, channels_first: bool) -> Any:
    pattern = "batch channels ..." if channels_first else "... channels"
    patterns = ShapePatterns({"x": pattern, "bias": "channels"}, pattern)
    return patterns.infer_shapes({"x": x, "bias": bias})


@opsrt.op(shape=_infer_bias_shape, dtype=lambda x: x, jit=True, aliases=["bias_add"])
def biasadd(
    x: Numbers, bias: Annotated[Numbers, Like("x")], *, channels_first: bool = False
) -> Numbers:
    """Add the vector ``bias`` along the last axis of ``x``, or along axis 1 if ``channels_first``.

    >>> ops.biasadd([[[1, 2], [3, 4]]], [10, 20], channels_first=True)
    array([[[11, 12], [23, 24]]])
    """
    return x + bias[(..., *[None] * (x.ndim - 2 if channels_first else 0))]


def _make_dense_patterns(transpose_weights: bool = False, **_: Any) -> ShapePatterns:
    weights = "units input" if transpose_weights else "input units"
    return ShapePatterns({"x": "... input", "weights": weights, "bias": "units"}, "... units")


@declare_layer(_make_dense_patterns)
def xw_plus_b(
    x: Floats, weights: LikeX, bias: LikeX, *, transpose_weights: IntegerFlag = False
) -> Floats:
    """Return ``x @ weights + bias``, of shape (..., units).

    ``x`` has shape (..., input), and ``weights`` (input, units) or, with ``transpose_weights``,
    (units, input).

    >>> ops.xw_plus_b([[1.0, 2.0]], [[1, 0, 1], [0, 1, 1]], [0, 0, 10])
    array([[ 1.,  2., 13.]])
    """
    product: Floats = x @ (weights.T if transpose_weights else weights)
    return product + bias


@declare_layer(_make_dense_patterns)
def relu_layer(x: Floats, weights: LikeX, bias: LikeX, *, cutoff: float = 0.0) -> Floats:
    """Return ``relu(xw_plus_b(x, weights, bias), cutoff=cutoff)``.

    >>> ops.relu_layer([[1.0, 2.0]], [[1, 0], [0, 1]], [-5, 5])
    array([[0., 7.]])
    """
    return ops.relu(xw_plus_b(x, weights, bias), cutoff=cutoff)


@opsrt.op(
    shape=lambda table, indices: (*indices, *table[1:]),
    dtype=lambda table: table,
    check=lambda table, indices: opsrt.check_indices(indices, len(table)),
    jit=True,
)
def embedding_lookup(
    table: Annotated[Numbers, Rank(1)],
    indices: opsrt.Integers,
    *,
    partition_mode: Annotated[Literal["mod", "div"], Arg("i", codes=("mod", "div"))] = "mod",
) -> Numbers:
    """Return the rows of ``table`` at ``indices``, with shape ``indices.shape + table.shape[1:]``.

    ``partition_mode`` has no effect, as in ND4J, since there is one table.

    >>> ops.embedding_lookup([[0, 1], [2, 3], [4, 5]], [2, 0])
    array([[4, 5], [0, 1]])
    """
    return np.take(table, indices.astype(np.intp), axis=0)


@embedding_lookup.strategy
def _draw_lookup(draw: Any) -> dict[str, Any]:
    shape = draw.shape((1, 3), low=1)
    return {
        "table": draw.array("table", shape),
        "indices": draw.array("indices", draw.shape((0, 2)), low=0, high=shape[0] - 1),
    }
