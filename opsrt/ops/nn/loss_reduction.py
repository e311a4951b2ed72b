"""The weighting and reduction that every weighted loss shares."""

import math
from typing import Annotated, Literal

import numpy as np

from opsrt import Arg, Array, Shape, ShapeError

type Reduction = Annotated[
    Literal["none", "sum", "weighted_mean", "nonzero_mean"],
    Arg("i", codes=("none", "sum", "weighted_mean", "nonzero_mean")),
]


def infer_loss_shape(losses: Shape, weights: Shape, reduction: str) -> Shape:
    """Validate ``weights`` for the shape of the unreduced ``losses``, and return the op's shape."""
    may_be_scalar = all(size in (1, None) for size in weights)
    broadcasts = len(weights) == len(losses) and all(
        weight_size in (1, None, size) or size is None
        for weight_size, size in zip(weights, losses, strict=True)
    )
    if not (may_be_scalar or broadcasts):
        raise ShapeError(
            "'weights' needs one element, or the rank of the unreduced losses and a shape that "
            f"broadcasts to theirs, {losses}; got shape {weights}"
        )
    return losses if reduction == "none" else ()


def reduce_losses(losses: Array, weights: Array, reduction: str) -> Array:
    """Multiply ``losses`` by ``weights`` and apply ``reduction``. A mean over nothing is 0."""
    weights = weights.astype(losses.dtype)
    if weights.ndim != losses.ndim:
        weights = weights.reshape((1,) * losses.ndim)
    weighted: Array = losses * weights
    if reduction == "none":
        return weighted
    total: Array = weighted.sum()
    if reduction == "sum":
        return total
    counted = weights if reduction == "weighted_mean" else (weights != 0).astype(losses.dtype)
    sizes = zip(losses.shape, weights.shape, strict=True)
    divisor = counted.sum() * math.prod(size for size, weight_size in sizes if weight_size == 1)
    return np.where(divisor == 0, 0, total / np.where(divisor == 0, 1, divisor))
