"""Ops that find the distinct values of an array."""

import math
from typing import NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape

type Comparable = opsrt.Numbers | opsrt.Bool | opsrt.Strings


class Unique(NamedTuple):
    values: Comparable
    inverse: opsrt.Int64


class UniqueWithCounts(NamedTuple):
    values: Comparable
    inverse: opsrt.Int64
    counts: opsrt.Int64


def _infer_unique_shapes(x: Shape) -> tuple[Shape, Shape, Shape]:
    size = 0 if 0 in x else opsrt.known(lambda *sizes: math.prod(sizes), *x)
    unique_count = size if size in (0, 1) else None
    return (unique_count,), (size,), (unique_count,)


@opsrt.op(shape=lambda x: _infer_unique_shapes(x)[:2], dtype=lambda x: (x, np.int64))
def unique(x: Comparable) -> Unique:
    """Return the distinct values in the order of their first appearance, as ``tf.unique`` does.

    ``values[inverse]`` is ``x`` flattened. 0.0 and -0.0 are one value, and every NaN is a value of
    its own. As in ND4J, ``x`` may have any rank and ``inverse`` is int64; TensorFlow takes
    vectors, gives int32 and counts subnormal numbers as zero. The gradient of a value goes to its
    first appearance.

    >>> ops.unique([3, 1, 3, 2])
    Unique(values=array([3, 1, 2]), inverse=array([0, 1, 0, 2]))
    """
    return Unique(*opsrt.factorize_values(x))


@opsrt.op(shape=_infer_unique_shapes, dtype=lambda x: (x, np.int64, np.int64))
def unique_with_counts(x: Comparable) -> UniqueWithCounts:
    """Return what ``unique`` does, and how often each value occurs, as int64.

    >>> ops.unique_with_counts([3, 1, 3, 2]).counts
    array([2, 1, 1])
    """
    values, inverse = opsrt.factorize_values(x)
    counts = opsrt.full(values.shape, 0, np.int64)
    opsrt.accumulate_at(counts, inverse, 1)
    return UniqueWithCounts(values, inverse, counts)


@unique.gradient("x")
@unique_with_counts.gradient("x")
def _(grad: Unique, out: Unique, x: Array) -> Array:
    is_first = np.diff(np.maximum.accumulate(out.inverse), prepend=-1) > 0
    x_grad = np.zeros(x.size, grad.values.dtype)
    x_grad[is_first] = grad.values
    return x_grad.reshape(x.shape)
