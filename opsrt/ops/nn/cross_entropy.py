"""Cross-entropy losses of logits, computed without overflow."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Floats, Like, Rank, Shape, ops, same_shape
from opsrt.ops.dtype_utils import Real
from opsrt.ops.nn.declarations import declare_float_op
from opsrt.ops.nn.loss_reduction import Reduction, infer_loss_shape, reduce_losses
from opsrt.ops.shape.axes import infer_reduced_shape, multiply_sizes

type ClassLogits = Annotated[Floats, Rank(1)]
type LikeLogits = Annotated[Floats, Like("logits")]


def _compute_binary_cross_entropy(logits: Array, positive: Array, negative: Array) -> Array:
    """Return ``-positive * log(sigmoid(logits)) - negative * log(sigmoid(-logits))``."""
    # One condition selects both branches, so that the derivative at 0 is exact.
    is_negative = logits < 0
    remainder = np.log1p(np.exp(np.where(is_negative, logits, -logits)))
    slope = np.where(is_negative, -positive, negative)
    losses: Array = slope * logits + (positive + negative) * remainder
    return losses


def _compute_cross_entropy(logits: Array, labels: Array, axis: int) -> Array:
    """Return ``-sum(labels * log_softmax(logits))`` along ``axis``, where ``0 * log(0)`` is 0."""
    logarithms = ops.log_softmax(logits, axis=axis)
    logarithms = np.where((labels == 0) & (logarithms == -np.inf), 0, logarithms)
    total: Array = (labels * logarithms).sum(axis)
    return -total


def _infer_sigmoid_shape(logits: Shape, weights: Shape, labels: Shape, reduction: str) -> Shape:
    return infer_loss_shape(same_shape(logits=logits, labels=labels), weights, reduction)


@declare_float_op(_infer_sigmoid_shape)
def sigm_cross_entropy_loss(
    logits: Floats,
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
    label_smoothing: float = 0.0,
) -> Floats:
    """Return the binary cross-entropy between ``sigmoid(logits)`` and ``labels``.

    ``label_smoothing`` moves the labels that fraction of the way to 0.5. The losses are weighted
    and reduced as in ``mean_sqerr_loss``.

    >>> ops.sigm_cross_entropy_loss([0.0, -1000.0], 1, [1, 1], reduction="none").round(3).tolist()
    [0.693, 1000.0]
    """
    labels = labels.astype(logits.dtype) * (1 - label_smoothing) + 0.5 * label_smoothing
    losses = _compute_binary_cross_entropy(logits, labels, 1 - labels)
    return reduce_losses(losses, weights, reduction)


def _infer_weighted_shape(labels: Shape, logits: Shape, positive_weight: Shape) -> Shape:
    shape = same_shape(labels=labels, logits=logits)
    count = multiply_sizes(positive_weight)
    if count not in (1, None) and shape[-1:] not in ((count,), (None,)):
        raise opsrt.ShapeError(
            "'positive_weight' needs one element, or one for each index of the last axis of "
            f"'logits', {shape}; got shape {positive_weight}"
        )
    return shape


@declare_float_op(_infer_weighted_shape)
def weighted_cross_entropy_with_logits(
    labels: LikeLogits, logits: Floats, positive_weight: LikeLogits
) -> Floats:
    """Return the binary cross-entropy of each logit, with the term of positive labels weighted.

    ``positive_weight`` is one number, or one for each index of the last axis.

    >>> ops.weighted_cross_entropy_with_logits([1, 0], [0.0, 0.0], 3).round(3)
    array([2.079, 0.693])
    """
    weight = positive_weight.reshape(positive_weight.size if logits.ndim else ())
    return _compute_binary_cross_entropy(logits, weight * labels, 1 - labels)


def _infer_softmax_shape(logits: Shape, weights: Shape, labels: Shape, reduction: str) -> Shape:
    losses = same_shape(logits=logits, labels=labels)[:-1]
    if len(losses) == 1:
        losses, weights = (*losses, 1), (*weights, 1) if len(weights) == 1 else weights
    return infer_loss_shape(losses, weights, reduction)


@declare_float_op(_infer_softmax_shape)
def softmax_cross_entropy_loss(
    logits: ClassLogits,
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
    label_smoothing: float = 0.0,
) -> Floats:
    """Return the cross-entropy between ``softmax(logits)`` and ``labels``, along the last axis.

    ``label_smoothing`` moves the labels that fraction of the way to the uniform distribution; ND4J
    takes the number of classes from axis 1 instead. The losses are weighted and reduced as in
    ``mean_sqerr_loss``. For logits of shape (n, classes) the unreduced losses have shape (n, 1),
    and ``weights`` may also have shape (n,).

    >>> ops.softmax_cross_entropy_loss([[0.0, 0.0], [9.0, 0.0]], 1, [[1, 0], [0, 1]]).round(3)
    np.float64(4.847)
    """
    uniform = label_smoothing / max(logits.shape[-1], 1)
    labels = labels.astype(logits.dtype) * (1 - label_smoothing) + uniform
    losses = _compute_cross_entropy(logits, labels, -1)
    if logits.ndim == 2:
        losses, weights = losses[:, None], weights.reshape(weights.size, 1)
    return reduce_losses(losses, weights, reduction)


def _infer_unreduced_shape(logits: Shape, labels: Shape, axis: int) -> Shape:
    return infer_reduced_shape(same_shape(logits=logits, labels=labels), axis, keepdims=False)


@declare_float_op(_infer_unreduced_shape)
def softmax_cross_entropy_loss_with_logits(
    logits: ClassLogits, labels: Real, *, axis: int = -1
) -> Floats:
    """Return the cross-entropy between ``softmax(logits)`` and ``labels``, without ``axis``.

    A class with a logit of minus infinity and a label of 0 adds nothing.

    >>> ops.softmax_cross_entropy_loss_with_logits([[0.0, 0.0, -np.inf]], [[1, 0, 0]]).round(3)
    array([0.693])
    """
    return _compute_cross_entropy(logits, labels.astype(logits.dtype), axis)


def _infer_sparse_shape(labels: Shape, logits: Shape) -> Shape:
    return same_shape(**{"labels": labels, "logits[..., 0]": logits[:-1]})


@declare_float_op(
    _infer_sparse_shape,
    check=lambda labels, logits: opsrt.check_indices(labels, logits.shape[-1], "labels"),
)
def sparse_softmax_cross_entropy_loss_with_logits(
    labels: opsrt.Integers, logits: ClassLogits
) -> Floats:
    """Return ``-log_softmax(logits)`` at the class indices ``labels``, along the last axis.

    >>> ops.sparse_softmax_cross_entropy_loss_with_logits([0, 1], [[0.0, 0.0], [9.0, 0.0]]).round(3)
    array([0.693, 9.   ])
    """
    is_label = np.arange(logits.shape[-1], dtype=np.int32) == labels.astype(np.int32)[..., None]
    selected: Floats = np.where(is_label, ops.log_softmax(logits), 0).sum(-1)
    return -selected


@sparse_softmax_cross_entropy_loss_with_logits.strategy
def _draw_sparse_call(draw: Any) -> dict[str, Any]:
    *batch_shape, class_count = draw.shape((1, 3), low=1)
    return {
        "labels": draw.array("labels", batch_shape, low=0, high=class_count - 1),
        "logits": draw.array("logits", (*batch_shape, class_count)),
    }
