"""Regression and margin losses. ``mean_sqerr_loss`` documents the weights and the reductions."""

import math
from typing import Annotated

import numpy as np

import opsrt
from opsrt import Floats, Rank, Shape, ops, same_shape
from opsrt.ops.dtype_utils import Real
from opsrt.ops.nn.declarations import IntegerFlag, NonNegative, declare_float_op
from opsrt.ops.nn.loss_reduction import Reduction, infer_loss_shape, reduce_losses


def _infer_elementwise_shape(
    predictions: Shape, weights: Shape, labels: Shape, reduction: str
) -> Shape:
    losses = same_shape(predictions=predictions, labels=labels)
    return infer_loss_shape(losses, weights, reduction)


@declare_float_op(_infer_elementwise_shape)
def mean_sqerr_loss(
    predictions: Floats, weights: Real, labels: Real, *, reduction: Reduction = "nonzero_mean"
) -> Floats:
    """Return the squared error ``(predictions - labels) ** 2``, weighted and reduced.

    ``labels`` has the shape of ``predictions``. ``weights`` is one number, or has the rank of the
    unreduced losses and broadcasts to them. Both are converted to the precision of ``predictions``,
    whose dtype the result has.

    ``reduction="none"`` returns the weighted losses and ``"sum"`` their sum. ``"weighted_mean"``
    divides that by the sum of the broadcast weights, and ``"nonzero_mean"`` by the number of them
    that are not 0. If the divisor is 0, so is the result.

    >>> ops.mean_sqerr_loss([1.0, 2.0, 5.0], 1, [1.0, 0.0, 0.0], reduction="none")
    array([ 0.,  4., 25.])
    >>> ops.mean_sqerr_loss([1.0, 2.0, 5.0], [1, 3, 0], [1.0, 0.0, 0.0])
    array(6.)
    """
    errors = predictions - labels.astype(predictions.dtype)
    return reduce_losses(np.square(errors), weights, reduction)


@declare_float_op(_infer_elementwise_shape)
def absolute_difference_loss(
    predictions: Floats, weights: Real, labels: Real, *, reduction: Reduction = "nonzero_mean"
) -> Floats:
    """Return ``|predictions - labels|``, weighted and reduced as in ``mean_sqerr_loss``.

    >>> ops.absolute_difference_loss([1.0, -2.0], 1, [0.0, 0.0])
    array(1.5)
    """
    errors = predictions - labels.astype(predictions.dtype)
    return reduce_losses(np.abs(errors), weights, reduction)


@declare_float_op(_infer_elementwise_shape)
def huber_loss(
    predictions: Floats,
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
    delta: NonNegative = 1.0,
) -> Floats:
    """Return half the squared error up to an error of ``delta``, and a linear loss beyond it.

    The losses are weighted and reduced as in ``mean_sqerr_loss``.

    >>> ops.huber_loss([0.5, 3.0], 1, [0.0, 0.0], reduction="none")
    array([0.125, 2.5  ])
    """
    errors = predictions - labels.astype(predictions.dtype)
    slopes = np.minimum(np.maximum(errors, -delta), delta)
    return reduce_losses(slopes * (errors - 0.5 * slopes), weights, reduction)


@declare_float_op(_infer_elementwise_shape)
def hinge_loss(
    predictions: Floats, weights: Real, labels: Real, *, reduction: Reduction = "nonzero_mean"
) -> Floats:
    """Return ``max(0, 1 - (2 * labels - 1) * predictions)``, for ``labels`` of 0 and 1.

    The losses are weighted and reduced as in ``mean_sqerr_loss``.

    >>> ops.hinge_loss([2.0, 0.5], 1, [1, 0], reduction="none")
    array([0. , 1.5])
    """
    signs = 2 * labels.astype(predictions.dtype) - 1
    return reduce_losses(ops.relu(1 - signs * predictions), weights, reduction)


@declare_float_op(_infer_elementwise_shape)
def log_loss(
    predictions: Floats,
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
    epsilon: NonNegative = 1e-7,
) -> Floats:
    """Return the binary cross-entropy of the probabilities ``predictions``.

    ``epsilon`` is added to the argument of each logarithm. The losses are weighted and reduced as
    in ``mean_sqerr_loss``.

    >>> ops.log_loss([0.5, 0.9], 1, [1, 0], reduction="none").round(3)
    array([0.693, 2.303])
    """
    labels = labels.astype(predictions.dtype)
    positive, negative = np.log(predictions + epsilon), np.log(1 - predictions + epsilon)
    return reduce_losses((labels - 1) * negative - labels * positive, weights, reduction)


@declare_float_op(_infer_elementwise_shape)
def log_poisson_loss(
    predictions: Floats,
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
    full: IntegerFlag = False,
) -> Floats:
    """Return ``exp(predictions) - labels * predictions``, for predicted logarithms of rates.

    ``full`` adds Stirling's approximation of ``log(labels!)`` where a label exceeds 1, as
    TensorFlow does. ND4J adds it everywhere, which gives NaN for a label of 0. The losses are
    weighted and reduced as in ``mean_sqerr_loss``.

    >>> ops.log_poisson_loss([0.0, 1.0], 1, [0, 2], reduction="none").round(3)
    array([1.   , 0.718])
    """
    labels = labels.astype(predictions.dtype)
    losses = np.exp(predictions) - labels * predictions
    if full:
        counts = np.where(labels > 1, labels, 1)
        stirling = (counts + 0.5) * np.log(counts) - counts + 0.5 * math.log(2 * math.pi)
        losses = losses + np.where(labels > 1, stirling, 0)
    return reduce_losses(losses, weights, reduction)


def _infer_cosine_shape(
    predictions: Shape, weights: Shape, labels: Shape, reduction: str, axis: int
) -> Shape:
    losses = list(same_shape(predictions=predictions, labels=labels))
    losses[opsrt.axis_index(axis, len(losses))] = 1
    return infer_loss_shape(tuple(losses), weights, reduction)


@declare_float_op(_infer_cosine_shape)
def cosine_distance_loss(
    predictions: Floats,
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
    axis: int = -1,
) -> Floats:
    """Return 1 minus the dot product along ``axis``, of vectors that already have unit length.

    The unreduced losses keep ``axis``, with size 1. They are weighted and reduced as in
    ``mean_sqerr_loss``; ND4J's ``"nonzero_mean"`` counts non-zero losses instead of weights.

    >>> ops.cosine_distance_loss([[1.0, 0.0]], 1, [[0.6, 0.8]])
    array(0.4)
    """
    similarities = (predictions * labels.astype(predictions.dtype)).sum(axis, keepdims=True)
    return reduce_losses(1 - similarities, weights, reduction)


def _infer_pairwise_shape(
    predictions: Shape, weights: Shape, labels: Shape, reduction: str
) -> Shape:
    batch_size, *sample_shape = same_shape(predictions=predictions, labels=labels)
    return infer_loss_shape((batch_size, *[1] * len(sample_shape)), weights, reduction)


@declare_float_op(_infer_pairwise_shape)
def mean_pairwssqerr_loss(
    predictions: Annotated[Floats, Rank(1)],
    weights: Real,
    labels: Real,
    *,
    reduction: Reduction = "nonzero_mean",
) -> Floats:
    """Return twice the mean squared difference between the errors of two elements of a sample.

    Axis 0 indexes the samples, and the unreduced losses keep the other axes with size 1. They are
    weighted and reduced as in ``mean_sqerr_loss``. ND4J miscounts the pairs above rank 2.

    >>> ops.mean_pairwssqerr_loss([[1.0, 4.0]], 1, [[0.0, 0.0]])
    array(18.)
    """
    errors, axes = predictions - labels.astype(predictions.dtype), tuple(range(1, predictions.ndim))
    count = math.prod(errors.shape[1:])
    deviations = errors - errors.sum(axes, keepdims=True) / max(count, 1)
    losses = np.square(deviations).sum(axes, keepdims=True) * (4 / max(count - 1, 1))
    return reduce_losses(losses, weights, reduction)


@declare_float_op(lambda: ())
def l2_loss(x: Floats) -> Floats:
    """Return half the sum of the squares of ``x``.

    >>> ops.l2_loss([3.0, 4.0])
    array(12.5)
    """
    total: Floats = np.square(x).sum()
    return 0.5 * total
