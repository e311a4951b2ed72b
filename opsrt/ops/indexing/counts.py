"""Counts of values, of pairs of labels and of values in bins."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Arg, Array, Between, Numbers, Shape
from opsrt.ops.indexing.segment_utils import allocate_filled, gather_rows_or_zeros

Length = Annotated[int, Between(0), Arg("i")]
NumberDType = Annotated[opsrt.DType, opsrt.Among(Numbers)]

_MAX_BIN_COUNT = 2**31 - 1


def _find_first_true(mask: Array) -> int | tuple[int, ...]:
    """Return the index of the first true element of ``mask``, for an error message."""
    index: list[int] = np.argwhere(mask)[0].tolist()
    return index[0] if len(index) == 1 else tuple(index)


def _accumulate_bins(
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    indices: Array | tuple[Array, ...],
    weights: Array | None,
) -> tuple[Array, int]:
    """Count ``indices``, or sum their ``weights``, into an array of ``shape`` and ``dtype``.

    Returns that array and the number of indices that were out of range.
    """
    if weights is not None:
        sums = allocate_filled(shape, 0, dtype)
        return sums, opsrt.accumulate_at(sums, indices, weights)
    index_count = (indices[0] if isinstance(indices, tuple) else indices).size
    is_integer = dtype.kind in "iu"
    limit = int(np.iinfo(dtype).max if is_integer else np.nextafter(*np.array([np.inf, 0], dtype)))
    counts = allocate_filled(shape, 0, dtype if is_integer and index_count <= limit else np.int64)
    skipped_count = opsrt.accumulate_at(counts, indices, 1)
    if index_count > limit and (largest := int(counts.max(initial=0))) > limit:
        raise opsrt.ArgumentError(
            f"'dtype' needs to hold the count {largest} at position "
            f'{_find_first_true(counts == largest)}, got {dtype}; pass dtype="int64"'
        )
    return counts.astype(dtype, copy=False), skipped_count


def _infer_bincount_shape(
    values: Shape, weights: Shape | None, min_length: int, max_length: int | None
) -> Shape:
    if weights is not None:
        values = opsrt.same_shape(values=values, weights=weights)
    if max_length is not None and max_length <= min_length:
        return (max_length,)
    return (min_length if 0 in values else None,)


def _infer_bincount_dtype(
    weights: np.dtype[Any] | None, dtype: np.dtype[Any] | None
) -> np.dtype[Any]:
    if weights is None:
        return np.dtype(np.int32) if dtype is None else dtype
    if dtype is not None and dtype != weights:
        raise opsrt.DTypeError(f"'dtype' needs to match 'weights' ({weights}), got {dtype}")
    return weights


@opsrt.op(shape=_infer_bincount_shape, dtype=_infer_bincount_dtype)
def bincount(
    values: opsrt.Integers,
    weights: Annotated[Numbers | None, opsrt.Skipped(3)] = None,
    min_length: Length = 0,
    max_length: Length | None = None,
    *,
    dtype: Annotated[NumberDType | None, Arg("i"), opsrt.Like("weights")] = None,
) -> Numbers:
    """Count each value, or sum its ``weights``, as ``tf.math.bincount`` does.

    ``values`` has any shape and no negative element; ``weights`` has the same shape. The result
    has ``values.max() + 1`` elements, but at least ``min_length`` and at most ``max_length``,
    beyond which values are dropped. It has the weights' dtype, or else ``dtype``, or else int32.
    A count that the dtype cannot hold is an error.

    Through ``opsrt.call``, three inputs are ND4J's ``values, min_length, max_length``, and the
    result has the dtype of the second.

    >>> ops.bincount([1, 3, 1])
    array([0, 2, 0, 1], dtype=int32)
    >>> ops.bincount([1, 3, 1], [0.5, 1.0, 2.0], max_length=3)
    array([0. , 2.5, 0. ])
    """
    dtype = _infer_bincount_dtype(None if weights is None else weights.dtype, dtype)
    length_limit = math.inf if max_length is None else max_length
    if min_length:  # `min_length` usually exceeds every value, and then one pass is enough.
        counts, skipped_count = _accumulate_bins(
            (int(min(min_length, length_limit)),), dtype, values, weights
        )
        if not skipped_count:
            return counts
    length = max(opsrt.check_indices(values, None, "values"), min_length)
    if min_length and min(length, length_limit) == len(counts):
        return counts
    return _accumulate_bins((int(min(length, length_limit)),), dtype, values, weights)[0]


@bincount.gradient("weights")
def _(grad: Array, values: Array) -> Array:
    return gather_rows_or_zeros(grad, values)


def _draw_count_dtype(draw: Any, max_count: int) -> Any:
    """Draw the attribute ``dtype``, using int64 where ``max_count`` might overflow it."""
    return draw.value("dtype") if max_count <= np.iinfo(np.int8).max else "int64"


@bincount.strategy
def _(draw: Any) -> dict[str, Any]:
    values = draw.array("values", draw.shape((0, 3)), 0, 9)
    if draw.boolean():
        return {"values": values, "weights": None, "dtype": _draw_count_dtype(draw, values.size)}
    return {"values": values, "weights": draw.array("weights", values.shape), "dtype": None}


def _infer_confusion_shape(
    labels: Shape, predictions: Shape, weights: Shape | None, num_classes: int | None
) -> Shape:
    weights_shape = {} if weights is None else {"weights": weights}
    shape = opsrt.same_shape(labels=labels, predictions=predictions, **weights_shape)
    return (0, 0) if num_classes is None and 0 in shape else (num_classes, num_classes)


def _cast_exactly(array: Array, dtype: np.dtype[Any], name: str, remedy: str = "") -> Array:
    """Cast the input ``name`` to ``dtype``, raising if an integer dtype changes a value."""
    converted = array.astype(dtype, copy=False)
    if dtype.kind in "iu" and converted is not array and (is_inexact := converted != array).any():
        raise opsrt.ArgumentError(
            f"{name!r} needs integer values that {dtype} can represent, "
            f"got {array[is_inexact][0]} at position {_find_first_true(is_inexact)}{remedy}"
        )
    return converted


def _cast_class_ids(array: Array, name: str) -> Array:
    return array if array.dtype.kind in "iu" else _cast_exactly(array, np.dtype(np.int64), name)


@opsrt.op(shape=_infer_confusion_shape, dtype=lambda dtype: dtype)
def confusion_matrix(
    labels: Numbers | opsrt.Bool,
    predictions: Numbers | opsrt.Bool,
    weights: Numbers | None = None,
    *,
    num_classes: Annotated[int, Between(0)] | None = None,
    dtype: NumberDType = "int64",
) -> Numbers:
    """Count each pair of a label (the row) and a prediction (the column), or sum its ``weights``.

    The inputs have one shape, which unlike in TensorFlow and ND4J need not be a vector's. Classes
    are integers below ``num_classes``, by default the largest plus one. Fractional weights
    need a float ``dtype``; TensorFlow truncates them, and its default is int32. A repeated pair
    counts each time, where ND4J counts it once. A count that ``dtype`` cannot hold is an error.

    >>> ops.confusion_matrix([0, 1, 1, 1], [0, 0, 1, 1])
    array([[1, 0],
           [1, 2]])
    """
    class_ids = _cast_class_ids(labels, "labels"), _cast_class_ids(predictions, "predictions")
    if weights is not None:
        weights = _cast_exactly(weights, dtype, "weights", '; pass dtype="float64"')

    def check_class_ids() -> int:
        """Raise for an id that is out of range, or else return the largest id plus one."""
        return max(
            map(opsrt.check_indices, class_ids, [num_classes] * 2, ("labels", "predictions"))
        )

    class_count = check_class_ids() if num_classes is None else num_classes
    matrix, skipped_count = _accumulate_bins((class_count, class_count), dtype, class_ids, weights)
    if skipped_count:
        check_class_ids()
    return matrix


@confusion_matrix.gradient("weights")
def _(grad: Array, labels: Array, predictions: Array) -> Array:
    return np.asarray(grad[labels.astype(np.intp), predictions.astype(np.intp)])


@confusion_matrix.strategy
def _(draw: Any) -> dict[str, Any]:
    shape = draw.shape((0, 2))

    def draw_small_integers(name: str) -> Array:
        return np.asarray(draw.array(name, shape, 0, 5, "uint8").astype(draw.dtype(name)))

    return {
        "labels": draw_small_integers("labels"),
        "predictions": draw_small_integers("predictions"),
        "weights": draw_small_integers("weights") if draw.boolean() else None,
        "num_classes": draw.choice((None, 6, 9)),
        "dtype": _draw_count_dtype(draw, math.prod(shape)),
    }


def _infer_histogram_shape(value_range: tuple[float, float], nbins: int) -> Shape:
    if not -math.inf < value_range[0] < value_range[1] < math.inf:
        raise opsrt.ArgumentError(f"'value_range' needs finite low < high, got {value_range}")
    return (nbins,)


@opsrt.fuse
def _compute_bin_indices(x: Array, low: Array, bin_width: Array, last_bin: Array) -> Array:
    """Return the bin of each element of ``x`` in the dtype of ``last_bin``, which NaN exceeds."""
    position = (x.astype(np.float64) - low) / bin_width
    position = np.where(
        position < 0, 0, np.where(position > last_bin, last_bin.astype(np.float64), position)
    )
    return (
        np.where(np.isnan(position), last_bin + 1.0, position)
        .astype(np.int32)
        .astype(last_bin.dtype)
    )


@opsrt.op(shape=_infer_histogram_shape, dtype=lambda: np.int64)
def histogram_fixed_width(
    x: Numbers | opsrt.Bool,
    value_range: tuple[float, float],
    nbins: Annotated[int, Between(1, _MAX_BIN_COUNT), Arg("i")] = 100,
) -> opsrt.Int64:
    """Count the elements of ``x`` in ``nbins`` equal bins, as ``tf.histogram_fixed_width`` does.

    Elements outside ``value_range`` go to the end bins, and NaN is an error. For a float ``x`` the
    range is first rounded to its dtype. Counts are int64, where TensorFlow's are int32. Bins may
    have a fractional width for integers too, where ND4J truncates it.

    >>> ops.histogram_fixed_width([-1.0, 0.0, 1.5, 2.0, 5.0, 15.0], (0, 5), 5)
    array([2, 1, 1, 0, 2])
    """
    low, high = np.array(value_range, float if x.dtype.kind in "biu" else x.dtype).astype(float)
    bin_width = high / nbins - low / nbins
    if not 0 < bin_width < math.inf:
        raise opsrt.ArgumentError(
            f"'value_range' needs room for {nbins} bins in {x.dtype}, got {value_range}"
        )
    last_bin = np.array(nbins - 1, np.uint16 if nbins < 1 << 16 else np.int32)
    counts, nan_count = _accumulate_bins(
        (nbins,), np.dtype(np.int64), _compute_bin_indices(x, low, bin_width, last_bin), None
    )
    if nan_count:
        raise opsrt.ArgumentError(
            f"'x' cannot contain NaN, got one at position {_find_first_true(np.isnan(x))}"
        )
    return counts


@histogram_fixed_width.strategy
def _(draw: Any) -> dict[str, Any]:
    low = draw.real(-3, 3)
    return {"value_range": (low, low + draw.real(0.5, 9))}
