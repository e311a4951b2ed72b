"""Reductions over the rows that share an id."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_working_dtype
from opsrt.ops.indexing.segment_utils import (
    allocate_filled,
    append_unit_axes,
    are_shapes_compatible,
    count_by_id,
    gather_rows_or_zeros,
    multiply_other_elements,
)

Summable = opsrt.Numbers | opsrt.Complex
SegmentCount = Annotated[int, opsrt.Between(0), opsrt.Arg("i")]

# From this mean length, a binary search per sorted segment is faster than counting the ids.
_MIN_SEARCHED_LENGTH = 100


def _infer_sorted_shape(x: Shape, ids: Shape) -> Shape:
    if not x or len(ids) != 1:
        raise opsrt.ShapeError(f"'ids' needs one id for each row of 'x' {x}, got shape {ids}")
    _, *row_shape = _infer_unsorted_shape(x, ids, 0)
    return (0 if 0 in (x[0], ids[0]) else None, *row_shape)


def _infer_unsorted_shape(x: Shape, ids: Shape, num_segments: int) -> Shape:
    if not are_shapes_compatible(x[: len(ids)], ids):
        raise opsrt.ShapeError(f"'ids' needs the leading sizes of 'x' {x}, got shape {ids}")
    return (num_segments, *x[len(ids) :])


_declare_sorted = opsrt.op(shape=_infer_sorted_shape, dtype=lambda x: x)
_declare_unsorted = opsrt.op(shape=_infer_unsorted_shape, dtype=lambda x: x)


def _validate_ids(ids: Array, segment_count: int | None) -> None:
    """Raise for invalid ``ids``. If ``segment_count`` is None, they must be sorted.

    Otherwise they may be negative and in any order.
    """
    opsrt.check_indices(ids, segment_count, "ids", negative=segment_count is not None)
    if segment_count is None and (is_descent := ids[1:] < ids[:-1]).any():
        index = int(is_descent.argmax()) + 1
        raise opsrt.ArgumentError(
            f"'ids' must not decrease, got {ids[index]} after {ids[index - 1]} "
            f"at position {index}; the unsorted_segment ops take any order"
        )


def _reduce_segments(
    x: Array,
    ids: Array,
    segment_count: int | None,
    combine: np.ufunc,
    identity: Any,
    dtype: Any = None,
) -> Array:
    """Reduce the rows of ``x`` by id with ``combine``, starting each segment at ``identity``.

    If ``segment_count`` is None, ``ids`` must be sorted and the last one gives the count. The
    result has ``dtype``, by default that of ``x``.
    """
    row_count = segment_count
    if row_count is None:
        row_count = max(int(ids[-1]) + 1, 0) if ids.size else 0
    shape = (row_count, *x.shape[ids.ndim :])
    result = allocate_filled(shape, identity, dtype or get_working_dtype(x.dtype))
    if opsrt.accumulate_at(result, ids, x, combine, ascending=segment_count is None):
        _validate_ids(ids, segment_count)
    return result if dtype else result.astype(x.dtype, copy=False)


def _count_segment_lengths(ids: Array, result: Array, *, ascending: bool = False) -> Array:
    """Return the length of each segment, shaped to broadcast against the reduced ``result``."""
    if (
        ascending
        and ids.size
        and opsrt.reaches_threshold(len(ids), _MIN_SEARCHED_LENGTH * len(result))
    ):
        stops = ids.searchsorted(np.arange(len(result), dtype=ids.dtype), "right")
        return append_unit_axes(np.diff(stops, prepend=0), result.ndim)
    return append_unit_axes(count_by_id(result.shape[:1], ids), result.ndim)


def _average_segments(
    x: Array, ids: Array, segment_count: int | None, *, use_sqrt: bool = False
) -> Array:
    """Divide each segment's sum by its length or, if ``use_sqrt``, by the square root of that."""
    is_integer = x.dtype.kind in "iu"
    dtype = np.dtype(f"{x.dtype.kind}8") if is_integer else get_working_dtype(x.dtype)
    sums = _reduce_segments(x, ids, segment_count, np.add, 0, dtype)
    if not sums.size:
        return sums.astype(x.dtype)
    lengths = np.maximum(
        _count_segment_lengths(ids, sums, ascending=segment_count is None), 1
    ).astype(sums.real.dtype)
    if is_integer:
        sums -= np.fmod(sums, lengths)  # so that the quotient is rounded towards zero
        sums //= lengths
    else:
        sums /= np.sqrt(lengths) if use_sqrt else lengths
    return sums.astype(x.dtype, copy=False)


def _get_finite_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    largest = np.nextafter(dtype.type(np.inf), dtype.type(0))
    return -largest, largest


def _reduce_sorted_extremum(x: Array, ids: Array, combine: np.ufunc) -> Array:
    """Reduce sorted segments with ``np.maximum`` or ``np.minimum``. Empty segments give 0."""
    limits = _get_finite_range(x.dtype) if x.dtype.kind in "iu" else (-np.inf, np.inf)
    result = _reduce_segments(x, ids, None, combine, limits[combine is np.minimum])
    if result.size:
        result[_count_segment_lengths(ids, result, ascending=True).ravel() == 0] = 0
    return result


@_declare_sorted
def segment_sum(x: Summable | opsrt.Bool, ids: opsrt.Integers) -> Summable | opsrt.Bool:
    """Sum the rows of ``x`` that have the same id, as ``tf.math.segment_sum`` does.

    ``ids`` has one id for each row. They must not decrease or be negative, and the result has
    ``ids[-1] + 1`` rows of the dtype of ``x``. An empty segment gives 0. Integers wrap, booleans
    combine by "or", and floats are summed at least as accurately as by pairwise summation.

    >>> ops.segment_sum([1, 2, 3, 4], [0, 0, 2, 2])
    array([3, 0, 7])
    """
    return _reduce_segments(x, ids, None, np.add, 0)


@_declare_sorted
def segment_mean(x: Summable, ids: opsrt.Integers) -> Summable:
    """Average the rows of ``x`` that have the same id. Shapes and ids are as in ``segment_sum``.

    An empty segment gives 0. Integers are rounded towards zero. They are summed in 64 bits, where
    TensorFlow's sum wraps in their own dtype.

    >>> ops.segment_mean([1.0, 2.0, 7.0], [0, 0, 2])
    array([1.5, 0. , 7. ])
    """
    return _average_segments(x, ids, None)


@_declare_sorted
def segment_prod(x: Summable, ids: opsrt.Integers) -> Summable:
    """Multiply the rows of ``x`` that have the same id. Shapes and ids are as in ``segment_sum``.

    An empty segment gives 1.

    >>> ops.segment_prod([2, 3, 4], [0, 0, 2])
    array([6, 1, 4])
    """
    return _reduce_segments(x, ids, None, np.multiply, 1)


@_declare_sorted
def segment_max(x: opsrt.Numbers, ids: opsrt.Integers) -> opsrt.Numbers:
    """Take the maximum of the rows that have the same id. Shapes and ids are as in ``segment_sum``.

    An empty segment gives 0, and NaN propagates. Tied elements share the gradient equally.

    >>> ops.segment_max([-1.0, -3.0, -2.0], [0, 0, 2])
    array([-1.,  0., -2.])
    """
    return _reduce_sorted_extremum(x, ids, np.maximum)


@_declare_sorted
def segment_min(x: opsrt.Numbers, ids: opsrt.Integers) -> opsrt.Numbers:
    """Take the minimum of the rows that have the same id. Shapes and ids are as in ``segment_sum``.

    An empty segment gives 0, and NaN propagates. Tied elements share the gradient equally.

    >>> ops.segment_min([1, 3, 2], [0, 0, 2])
    array([1, 0, 2])
    """
    return _reduce_sorted_extremum(x, ids, np.minimum)


@_declare_unsorted
def unsorted_segment_sum(x: Summable, ids: opsrt.Integers, num_segments: SegmentCount) -> Summable:
    """Sum the items of ``x`` that have the same id, as ``tf.math.unsorted_segment_sum`` does.

    ``ids`` has the leading sizes of ``x`` (in ND4J, only the first), and the result has shape
    ``(num_segments, *x.shape[ids.ndim:])``. Items with a negative id are dropped, and an id of
    ``num_segments`` or more is an error. An empty segment gives 0. Integers wrap, and floats are
    summed at least as accurately as by pairwise summation.

    >>> ops.unsorted_segment_sum([1, 2, 3, 4], [2, 0, -1, 2], 3)
    array([2, 0, 5])
    """
    return _reduce_segments(x, ids, num_segments, np.add, 0)


@_declare_unsorted
def unsorted_segment_mean(x: Summable, ids: opsrt.Integers, num_segments: SegmentCount) -> Summable:
    """Average the items that have the same id. Shapes and ids are as in ``unsorted_segment_sum``.

    An empty segment gives 0. As in ND4J the result has the dtype of ``x``: integers are summed in
    64 bits and rounded towards zero, where TensorFlow returns floats.

    >>> ops.unsorted_segment_mean([1.0, 7.0, 2.0], [2, 0, 2], 3)
    array([7. , 0. , 1.5])
    """
    return _average_segments(x, ids, num_segments)


@_declare_unsorted
def unsorted_segment_sqrt_n(
    x: opsrt.Floats, ids: opsrt.Integers, num_segments: SegmentCount
) -> opsrt.Floats:
    """Divide each segment's sum by the square root of its length.

    Shapes and ids are as in ``unsorted_segment_sum``. An empty segment gives 0.

    >>> ops.unsorted_segment_sqrt_n([1.0, 2.0, 3.0, 4.0], [1, 1, 1, 1], 2)
    array([0., 5.])
    """
    return _average_segments(x, ids, num_segments, use_sqrt=True)


@_declare_unsorted
def unsorted_segment_prod(x: Summable, ids: opsrt.Integers, num_segments: SegmentCount) -> Summable:
    """Multiply the items that have the same id. Shapes and ids are as in ``unsorted_segment_sum``.

    An empty segment gives 1.

    >>> ops.unsorted_segment_prod([2, 3, 4], [2, 0, 2], 3)
    array([3, 1, 8])
    """
    return _reduce_segments(x, ids, num_segments, np.multiply, 1)


@_declare_unsorted
def unsorted_segment_max(
    x: opsrt.Numbers, ids: opsrt.Integers, num_segments: SegmentCount
) -> opsrt.Numbers:
    """Take each segment's maximum. Shapes and ids are as in ``unsorted_segment_sum``.

    As in TensorFlow, no result is below the dtype's lowest finite value, which an empty segment
    gives; ND4J gives minus the largest. NaN propagates. Tied elements share the gradient equally.

    >>> ops.unsorted_segment_max(np.int8([1, 5, 3]), [2, 0, 2], 3)
    array([   5, -128,    3], dtype=int8)
    """
    return _reduce_segments(x, ids, num_segments, np.maximum, _get_finite_range(x.dtype)[0])


@_declare_unsorted
def unsorted_segment_min(
    x: opsrt.Numbers, ids: opsrt.Integers, num_segments: SegmentCount
) -> opsrt.Numbers:
    """Take each segment's minimum. Shapes and ids are as in ``unsorted_segment_sum``.

    As in TensorFlow, no result is above the dtype's largest finite value, which an empty segment
    gives. NaN propagates. Tied elements share the gradient equally.

    >>> ops.unsorted_segment_min(np.int8([1, 5, 3]), [2, 0, 2], 3)
    array([  5, 127,   1], dtype=int8)
    """
    return _reduce_segments(x, ids, num_segments, np.minimum, _get_finite_range(x.dtype)[1])


def _distribute_gradient(grad: Array, divisors: Array, ids: Array) -> Array:
    """Divide each segment's ``grad`` by its entry of ``divisors``, and gather that at ``ids``."""
    return gather_rows_or_zeros(
        grad / np.maximum(divisors, 1).astype(get_working_dtype(grad.dtype)), ids
    )


@segment_sum.gradient("x")
@unsorted_segment_sum.gradient("x")
def _(grad: Array, ids: Array) -> Array:
    return gather_rows_or_zeros(grad, ids)


@segment_mean.gradient("x")
@unsorted_segment_mean.gradient("x")
def _(grad: Array, ids: Array) -> Array:
    return _distribute_gradient(grad, _count_segment_lengths(ids, grad), ids)


@unsorted_segment_sqrt_n.gradient("x")
def _(grad: Array, ids: Array) -> Array:
    return _distribute_gradient(grad, np.sqrt(_count_segment_lengths(ids, grad)), ids)


@segment_prod.gradient("x")
@unsorted_segment_prod.gradient("x")
def _(grad: Array, x: Array, ids: Array) -> Array:
    return np.asarray(gather_rows_or_zeros(grad, ids) * multiply_other_elements(x, ids, len(grad)))


@segment_max.gradient("x")
@segment_min.gradient("x")
@unsorted_segment_max.gradient("x")
@unsorted_segment_min.gradient("x")
def _(grad: Array, out: Array, x: Array, ids: Array) -> Array:
    is_selected = x == gather_rows_or_zeros(out, ids)
    return np.where(
        is_selected, _distribute_gradient(grad, count_by_id(out.shape, ids, is_selected), ids), 0
    )


def _draw_sorted_call(draw: Any) -> dict[str, Any]:
    x = draw.array("x", draw.shape((1, 3)))
    return {"x": x, "ids": np.sort(draw.array("ids", x.shape[:1], 0, draw.integer(0, 6)))}


def _draw_unsorted_call(draw: Any) -> dict[str, Any]:
    x, segment_count = draw.array("x", draw.shape((1, 3))), draw.integer(1, 6)
    id_shape = x.shape[: draw.choice((1, 1, 2, 0, 3))]
    return {
        "x": x,
        "ids": draw.array("ids", id_shape, -1, segment_count - 1),
        "num_segments": segment_count,
    }


for _sorted_op in segment_sum, segment_mean, segment_prod, segment_max, segment_min:
    _sorted_op.strategy(_draw_sorted_call)
for _unsorted_op in (
    *(unsorted_segment_sum, unsorted_segment_mean, unsorted_segment_sqrt_n),
    *(unsorted_segment_prod, unsorted_segment_max, unsorted_segment_min),
):
    _unsorted_op.strategy(_draw_unsorted_call)
