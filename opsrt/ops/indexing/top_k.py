"""Ops that find the largest values along the last axis."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.indexing.gathers import compute_take_gradient
from opsrt.ops.indexing.top_k_selection import select_top_indices, widen_to_32_bits

if TYPE_CHECKING:
    from opsrt.testing import Draw

type PositiveCount = Annotated[int, opsrt.Between(1), opsrt.Arg("i")]
_CLASS_BLOCK_SIZE = 128  # classes compared between two early-exit checks


class TopK(NamedTuple):
    values: opsrt.Numbers
    indices: opsrt.Int64


def _infer_top_k_shapes(x: Shape, k: int) -> tuple[Shape, Shape]:
    if not x or (x[-1] is not None and x[-1] < k):
        raise opsrt.ShapeError(f"'x' needs a last axis of at least k = {k}, got shape {x}")
    return (*x[:-1], k), (*x[:-1], k)


@opsrt.op(shape=_infer_top_k_shapes, dtype=lambda x: (x, np.int64), batch=lambda x: len(x) - 1)
def top_k(
    x: opsrt.Numbers, k: PositiveCount, *, sorted: bool = True, out: TopK = opsrt.ALLOCATED
) -> TopK:
    """Return the ``k`` largest values along the last axis, and their indices.

    Both results have the shape ``x.shape[:-1] + (k,)``. They run from the largest down or, if not
    ``sorted``, in their order in ``x``. Of equal values the first wins, and NaN is larger than
    any number. As in ND4J, ``k`` is at least 1 and the indices are int64; ``tf.math.top_k`` gives
    int32, and promises no order when unsorted and no rank for NaN.

    >>> ops.top_k([5, 1, 7, 5], 3)
    TopK(values=array([7, 5, 5]), indices=array([2, 0, 3]))
    """
    if x.size:
        select_top_indices(out.indices.reshape(-1, k), x, sorted)
        opsrt.take_into(out.values, x, out.indices[..., None], x.ndim - 1, x.ndim - 1)
    return out


@top_k.gradient("x")
def _(grad: TopK, out: TopK, x: Array) -> Array:
    return compute_take_gradient(
        grad.values, x.shape, out.indices[..., None], x.ndim - 1, x.ndim - 1
    )


@top_k.strategy
def _(draw: Draw) -> dict[str, Any]:
    shape = (*draw.shape((0, 2))[:2], draw.size(1))
    return {"x": draw.array("x", shape), "k": draw.integer(1, shape[-1])}


@opsrt.loop(same_in_python=True)
def _test_target_ranks(
    start: int, stop: int, _worker: int, scores: Array, targets: Array, k: int, out: Array
) -> None:
    """Set ``out[i]`` if row ``i`` of ``scores`` is finite and under ``k`` exceed its target."""
    infinity = scores.dtype.type(np.inf)
    for row_index in range(start, stop):
        row, rank = scores[row_index], 0
        target_score = row[targets[row_index]]
        for block_start in range(0, len(row), _CLASS_BLOCK_SIZE):
            block, larger_count, finite_count = (
                row[block_start : block_start + _CLASS_BLOCK_SIZE],
                np.int32(0),
                np.int32(0),
            )
            for j in range(len(block)):
                larger_count = np.int32(larger_count + (block[j] > target_score))
                finite_count = np.int32(finite_count + (abs(block[j]) < infinity))
            rank += int(larger_count) if finite_count == len(block) else k
            if rank >= k:
                break
        out[row_index] = rank < k


def _infer_in_top_k_shape(predictions: Shape, targets: Shape) -> Shape:
    if len(predictions) != 2 or len(targets) != 1 or len({predictions[0], *targets} - {None}) > 1:
        raise opsrt.ShapeError(
            "'predictions' and 'targets' need the shapes (n, classes) and (n,), "
            f"got {predictions} and {targets}"
        )
    return opsrt.same_shape(predictions=predictions[:1], targets=targets)


@opsrt.op(shape=_infer_in_top_k_shape, dtype=lambda: bool, batch=lambda predictions, targets: 1)
def in_top_k(
    predictions: opsrt.Floats,
    targets: opsrt.Integers,
    *,
    k: PositiveCount,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Bool:
    """Tell for each row whether its target class is among the ``k`` best predictions.

    ``predictions`` has shape (n, classes), and ``targets`` and the result have shape (n,). As in
    ``tf.math.in_top_k``, every class that ties with the k-th is inside, where ND4J counts exactly
    k, and a row with a NaN or an infinity gives False. A target out of range is an error,
    where TensorFlow gives False.

    >>> ops.in_top_k([[0.1, 0.6, 0.3], [0.5, 0.3, 0.2]], [2, 2], k=2)
    array([ True, False])
    """
    class_count = predictions.shape[1]
    opsrt.check_indices(targets, class_count, "targets")
    if out.size:
        scores = widen_to_32_bits(predictions) if predictions.itemsize < 4 else predictions
        arguments = (
            opsrt.make_contiguous(scores),
            targets.astype(np.int64),
            min(k, class_count + 1),
            out,
        )
        _test_target_ranks.parallel(len(out), scores.size / 5 + 5 * len(out), *arguments)
    return out


@in_top_k.strategy
def _(draw: Draw) -> dict[str, Any]:
    count, classes = draw.size(), draw.size(1)
    return {
        "predictions": draw.array("predictions", (count, classes)),
        "targets": draw.array("targets", [count], 0, classes - 1),
    }
