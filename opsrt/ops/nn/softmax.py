"""Softmax and its logarithm."""

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.reduction.reductions import (
    compute_exponent_shift,
    compute_shifted_logsumexp,
    reduce_max,
)


def _infer_shape(x: Shape, axis: int) -> Shape:
    opsrt.axis_index(axis, len(x))
    return x


_declare_softmax = opsrt.op(
    shape=_infer_shape, dtype=lambda x: x, batch=lambda x, axis: axis % len(x), jit=True
)


@_declare_softmax
def softmax(x: opsrt.Floats, *, axis: int = -1) -> opsrt.Floats:
    """Return ``exp(x)``, normalised to sum to 1 along ``axis``, without overflow.

    >>> ops.softmax([1000.0, 1000.0, -np.inf])
    array([0.5, 0.5, 0. ])
    """
    logits = to_working_dtype(x)
    exponentials = np.exp(logits - opsrt.stop_gradient(reduce_max(logits, axis, keepdims=True)))
    probabilities: Array = exponentials / exponentials.sum(axis, keepdims=True)
    return probabilities.astype(x.dtype)


@_declare_softmax
def log_softmax(x: opsrt.Floats, *, axis: int = -1) -> opsrt.Floats:
    """Return the logarithm of ``softmax``, which stays finite where that underflows.

    >>> ops.log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    logits = to_working_dtype(x)
    shifted = logits - compute_exponent_shift(logits, axis)
    log_probabilities: Array = shifted - compute_shifted_logsumexp(shifted, axis)
    return log_probabilities.astype(x.dtype)
