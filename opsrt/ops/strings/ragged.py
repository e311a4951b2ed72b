"""Ragged arrays, whose rows differ in length, and their conversion to padded dense arrays."""

from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape, Size
from opsrt.ops.strings.spans import is_text


class Ragged(NamedTuple):
    """Row ``k`` is ``values[row_splits[k]:row_splits[k + 1]]``."""

    values: Array
    row_splits: Array


class Padded(NamedTuple):
    dense: Array
    counts: Array


def infer_row_count(row_splits: Shape) -> Size:
    """Return the number of rows that a vector of shape ``row_splits`` describes."""
    if len(row_splits) != 1 or row_splits[0] == 0:
        raise opsrt.ShapeError(
            f"'row_splits' needs a vector of one or more positions, got shape {row_splits}"
        )
    return opsrt.known(lambda size: size - 1, row_splits[0])


def validate_row_splits(row_splits: Array, value_count: int) -> Array:
    """Return ``row_splits`` as int64, after checking that it rises from 0 to ``value_count``."""
    if row_splits[0] != 0 or int(row_splits[-1]) != value_count:
        raise opsrt.ArgumentError(
            f"'row_splits' needs to run from 0 to the number of values, {value_count}, "
            f"got {row_splits[0]} to {row_splits[-1]}"
        )
    if (is_descent := row_splits[1:] < row_splits[:-1]).any():
        index = int(is_descent.argmax()) + 1
        raise opsrt.ArgumentError(
            f"'row_splits' needs to be sorted, but decreases to {row_splits[index]} at [{index}]"
        )
    return np.ascontiguousarray(row_splits, np.int64)


def draw_row_splits(draw: Any, value_count: int) -> Array:
    inner_splits = sorted(draw.integer(0, value_count) for _ in range(min(draw.size(), 9)))
    return np.array([0, *inner_splits, value_count], draw.dtype("row_splits"))


def _compute_padding_masks(splits: Array, width: int) -> tuple[Array, Array | slice]:
    """Return a mask of the dense elements that hold a value, and an index of the values kept.

    Values beyond ``width`` in their row are dropped.
    """
    counts = np.diff(splits)
    has_value = np.arange(width) < counts[:, None]
    if counts.max(initial=0) <= width:
        return has_value, slice(None)
    return has_value, np.arange(splits[-1]) < np.repeat(splits[:-1] + width, counts)


@opsrt.loop(same_in_python=True)
def _pad_rows(
    first: int, last: int, _worker: int, values: Array, splits: Array, padding: Array, dense: Array
) -> None:
    """Fill each row of ``dense`` with ``padding``, then overwrite its start with its ``values``."""
    for row in range(first, last):
        source, target = values[splits[row] : splits[row + 1]], dense[row]
        for k in range(target.size):
            target[k] = padding[k]
        for k in range(min(source.size, target.size)):
            target[k] = source[k]


def _pad_numbers(values: Array, splits: Array, default: Array | None, width: int) -> Array:
    """Pad numbers of any dtype and rank, as rows of unsigned words."""
    dense = opsrt.empty((splits.size - 1, width, *values.shape[1:]), values.dtype)
    if dense.size:
        word_dtype = f"u{min(values.itemsize, 8)}"
        padding = np.full(dense[0].size, 0 if default is None else default, values.dtype).view(
            word_dtype
        )
        source = np.ascontiguousarray(values).reshape(-1).view(word_dtype)
        bounds = splits * (padding.size // width)
        target = dense.reshape(len(dense), -1).view(word_dtype)
        _pad_rows.parallel(len(dense), target.size, source, bounds, padding, target)
    return dense


def _pad_strings(values: Array, splits: Array, default: Array | None, width: int) -> Array:
    shape = (splits.size - 1, width, *values.shape[1:])
    dense = opsrt.empty(shape, "T" if is_text(values) else object)  # new text is ""
    if dense.size:
        has_value, is_kept = _compute_padding_masks(splits, width)
        dense[has_value] = values[is_kept]
        if default is not None or not is_text(values):
            dense[~has_value] = np.array(b"", object) if default is None else default
    return dense


def _infer_dense_shapes(
    values: Shape, row_splits: Shape, default_value: Shape | None, width: int | None
) -> tuple[Shape, Shape]:
    if not values:
        raise opsrt.ShapeError("'values' needs at least one axis, got a scalar")
    if default_value:
        raise opsrt.ShapeError(f"'default_value' needs a scalar, got shape {default_value}")
    rows = infer_row_count(row_splits)
    return (rows, width, *values[1:]), (rows,)


@opsrt.op(shape=_infer_dense_shapes, dtype=lambda values: (values, np.int64))
def ragged_to_dense(
    values: opsrt.AnyArray,
    row_splits: opsrt.Integers,
    default_value: Annotated[opsrt.AnyArray, opsrt.Like("values")] | None = None,
    *,
    width: Annotated[int, opsrt.Between(0)] | None = None,
) -> Padded:
    """Pad rows of unequal length to a matrix, as TensorFlow's ``RaggedTensor.to_tensor`` does.

    Row ``k`` is ``values[row_splits[k]:row_splits[k + 1]]``, of any dtype. ``dense`` has shape
    ``(rows, width, *values.shape[1:])`` and is padded with the scalar ``default_value``, or else
    with zeros or empty strings. ``width`` is that of the longest row unless given; longer rows
    are truncated. The int64 ``counts`` say how much of each dense row is not padding.

    >>> tokens, row_splits = ops.string_split(["to be or", "be"])
    >>> ids = ops.vocabulary_lookup(tokens, ["<pad>", "<unknown>", "be", "to"], oov_id=1)
    >>> dense, counts = ops.ragged_to_dense(ids, row_splits)
    >>> dense.tolist(), counts.tolist()
    ([[3, 2, 1], [2, 0, 0]], [3, 1])
    """
    splits = validate_row_splits(row_splits, len(values))
    counts = np.diff(splits)
    if width is None:
        width = int(counts.max(initial=0))
    else:
        np.minimum(counts, min(width, len(values)), out=counts)
    pad = _pad_strings if values.dtype.hasobject else _pad_numbers
    return Padded(pad(values, splits, default_value, width), counts)


@ragged_to_dense.gradient("values")
def _(grad: Padded, values: Array, row_splits: Array) -> Array:
    has_value, is_kept = _compute_padding_masks(row_splits.astype(np.int64), grad[0].shape[1])
    gathered = np.zeros(values.shape, grad[0].dtype)
    gathered[is_kept] = grad[0][has_value]
    return gathered


@ragged_to_dense.gradient("default_value")
def _(grad: Padded, row_splits: Array) -> Array:
    has_value, _ = _compute_padding_masks(row_splits.astype(np.int64), grad[0].shape[1])
    return np.asarray(grad[0][~has_value].sum(dtype=np.result_type(grad[0].dtype, np.float64)))


@ragged_to_dense.strategy
def _(draw: Any) -> dict[str, Any]:
    shape = (draw.size(), *draw.choice([(), (), (2,), (0,), (1, 3)]))
    return {
        "values": draw.array("values", shape),
        "row_splits": draw_row_splits(draw, shape[0]),
        "default_value": draw.array("default_value", ()) if draw.boolean() else None,
    }
