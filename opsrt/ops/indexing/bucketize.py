"""Assignment of numbers to the intervals between given boundaries."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_working_dtype

type Boundaries = tuple[int | float, ...]


def _infer_shape(x: Shape, boundaries: Boundaries) -> Shape:
    for index, (previous, boundary) in enumerate(pairwise((-math.inf, *boundaries))):
        if not previous <= boundary:
            raise opsrt.ArgumentError(
                f"'boundaries' needs sorted values and no NaN, got {boundary} at position {index}"
            )
    return x


def _build_search_tree(boundaries: Boundaries, dtype: np.dtype[Any]) -> tuple[Array, int]:
    """Return ``boundaries`` in ``dtype``, padded with its maximum to a power of two less one.

    Also returns how many of them a value of ``dtype`` can reach.
    """
    maximum: float = math.inf
    if dtype.kind in "iu":
        minimum, maximum = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        # An integer reaches a boundary exactly if it reaches that boundary's ceiling.
        boundaries = tuple(math.ceil(max(b, minimum)) for b in boundaries if b <= maximum)
    tree = np.full(2 ** max(len(boundaries), 1).bit_length() - 1, maximum, dtype)
    tree[: len(boundaries)] = boundaries
    return tree, len(boundaries)


@opsrt.fuse
def _search_tree(x: Array, tree: Array, last_bucket: Array) -> Array:
    """Count the values of ``tree`` that ``x`` is not below, by a branch-free binary search."""
    x = x.astype(tree.dtype)
    step = (tree.shape[0] + 1) // 2
    bucket = np.where(x < tree[step - 1], np.int32(0), np.int32(step))
    while step := step // 2:
        bucket = np.where(x < opsrt.sample(tree, bucket + (step - 1)), bucket, bucket + step)
    clamped: Array = np.minimum(bucket, last_bucket)
    return clamped


@opsrt.op(shape=_infer_shape, dtype=lambda: np.int32, batch=lambda x: len(x))
def bucketize(x: opsrt.Numbers, boundaries: Boundaries) -> opsrt.Int32:
    """Give each element the number of ``boundaries`` that are less than or equal to it.

    This is TensorFlow's ``Bucketize``, and PyTorch's ``bucketize`` with ``right=True``. The
    boundaries are sorted, and NaN goes to the last bucket. They are rounded to float32 for floats
    of up to 32 bits, and compared exactly otherwise; TensorFlow rounds them for every dtype.

    >>> ops.bucketize([[-5, 10000], [150, 10], [5, 100]], [0, 10, 100]).tolist()
    [[0, 3], [3, 2], [1, 3]]
    """
    tree, last_bucket = _build_search_tree(boundaries, get_working_dtype(x.dtype))
    return np.asarray(_search_tree(x, tree, np.array(last_bucket, np.int32)))


@bucketize.strategy
def _(draw: Any) -> dict[str, Any]:
    return {"boundaries": tuple(sorted(draw.real(-9, 9) for _ in range(draw.integer(0, 6))))}
