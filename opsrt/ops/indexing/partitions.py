"""Ops that partition the rows of an array by id, and merge such partitions."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.indexing.segment_utils import are_shapes_compatible, gather_last_write_gradient

if TYPE_CHECKING:
    from opsrt.testing import Draw

_MIN_CHUNK_SIZE, _MAX_CHUNK_COUNT = 1 << 15, 8
_COUNTER_PADDING = 16  # unused counters between chunks, which prevent false sharing
_MIN_WIDE_ROW_BYTES = 32  # from this size, zeroing only the unwritten rows is faster


def _infer_row_shape(data: Shape, ids: Shape, data_name: str, ids_name: str) -> Shape:
    """Return the sizes of the shape ``data`` that follow its required prefix, the shape ``ids``."""
    if not are_shapes_compatible(data[: len(ids)], ids):
        raise opsrt.ShapeError(
            f"the shape of {data_name} needs to start with that of {ids_name}, got {data} and {ids}"
        )
    return data[len(ids) :]


@opsrt.loop
def _fetch_and_increment(counters: Array, index: Any) -> Any:
    """Increment ``counters[index]`` and return its previous value.

    Callers load four ids before calling, because loads stall behind these stores.
    """
    previous = counters[np.uint32(index)]
    counters[np.uint32(index)] = previous + 1
    return np.uint64(previous)


@opsrt.loop(same_in_python=True)
def _count_ids(
    start: int, stop: int, _worker: int, ids: Array, chunk_bounds: Array, counts: Array
) -> None:
    """Count the ids of each chunk from ``start`` to ``stop`` into its row of ``counts``."""
    for chunk in range(start, stop):
        chunk_ids, counters = ids[chunk_bounds[chunk] : chunk_bounds[chunk + 1]], counts[chunk]
        for k in range(len(chunk_ids) // 4):
            for id_ in (
                chunk_ids[4 * k],
                chunk_ids[4 * k + 1],
                chunk_ids[4 * k + 2],
                chunk_ids[4 * k + 3],
            ):
                _fetch_and_increment(counters, id_)
        for k in range(len(chunk_ids) // 4 * 4, len(chunk_ids)):
            _fetch_and_increment(counters, chunk_ids[k])


@opsrt.loop(same_in_python=True)
def _distribute_values(
    start: int,
    stop: int,
    _worker: int,
    ids: Array,
    chunk_bounds: Array,
    cursors: Array,
    values: Array,
    out: Array,
) -> None:
    """Write each chunk's ``values`` to ``out``, at the offsets in ``cursors`` for their ``ids``."""
    for chunk in range(start, stop):
        chunk_ids, chunk_values = (
            ids[chunk_bounds[chunk] : chunk_bounds[chunk + 1]],
            values[chunk_bounds[chunk] : chunk_bounds[chunk + 1]],
        )
        offsets = cursors[chunk]
        for k in range(len(chunk_ids) // 4):
            a, b, c, d = (
                chunk_ids[4 * k],
                chunk_ids[4 * k + 1],
                chunk_ids[4 * k + 2],
                chunk_ids[4 * k + 3],
            )
            loaded = (
                chunk_values[4 * k],
                chunk_values[4 * k + 1],
                chunk_values[4 * k + 2],
                chunk_values[4 * k + 3],
            )
            p, q, r, s = (
                _fetch_and_increment(offsets, a),
                _fetch_and_increment(offsets, b),
                _fetch_and_increment(offsets, c),
                _fetch_and_increment(offsets, d),
            )
            out[p], out[q], out[r], out[s] = loaded
        for k in range(len(chunk_ids) // 4 * 4, len(chunk_ids)):
            out[_fetch_and_increment(offsets, chunk_ids[k])] = chunk_values[k]


def _sort_by_id(values: Array, ids: Array, id_count: int) -> tuple[Array, list[int]]:
    """Counting-sort the vector ``values`` stably by ``ids``, which must be in [0, ``id_count``).

    Returns the sorted values and the ``id_count + 1`` bounds of their groups.
    """
    ids = opsrt.make_contiguous(ids).reshape(-1)
    ids = ids.view(f"i{ids.itemsize}") if ids.itemsize >= 4 else ids.astype(np.int32)
    chunk_count = min(len(ids) // _MIN_CHUNK_SIZE + 1, _MAX_CHUNK_COUNT)
    chunk_bounds = np.arange(chunk_count + 1) * len(ids) // chunk_count
    counts = np.zeros((chunk_count, id_count + _COUNTER_PADDING), np.int64)
    _count_ids.parallel(chunk_count, len(ids), ids, chunk_bounds, counts)
    cursors = counts.T.cumsum().reshape(-1, chunk_count).T.copy() - counts
    bounds = cursors[0, : id_count + 1].tolist()
    out = opsrt.empty(values.shape, values.dtype)
    _distribute_values.parallel(chunk_count, 2 * len(ids), ids, chunk_bounds, cursors, values, out)
    return out, bounds


def _make_index_range(size: int) -> Array:
    return np.arange(size, dtype=np.uint32 if size < 2**32 else np.uint64)


def _infer_partition_shapes(x: Shape, partitions: Shape, count: int) -> list[Shape]:
    row_count = opsrt.known(lambda *sizes: math.prod(sizes), *partitions)
    row_shape = _infer_row_shape(x, partitions, "'x'", "'partitions'")
    return [(row_count if count == 1 or row_count == 0 else None, *row_shape)] * count


@opsrt.op(shape=_infer_partition_shapes, dtype=lambda x, count: [x] * count)
def dynamic_partition(
    x: opsrt.AnyArray, partitions: opsrt.Integers, *, count: Annotated[int, opsrt.Between(1, 2**16)]
) -> tuple[opsrt.AnyArray, ...]:
    """Split the rows of ``x`` into ``count`` arrays, as ``tf.dynamic_partition`` does.

    The shape of ``partitions`` is the start of x's, and it names the result that each row goes to.
    Rows keep their order, their dtype and the rest of x's axes. An id outside [0, count) is an
    error, where ND4J drops the row.

    >>> ops.dynamic_partition([10, 20, 30, 40], [1, 0, 1, 1], count=2)
    (array([20]), array([10, 30, 40]))
    """
    opsrt.check_indices(partitions, count, "partitions")
    rows = opsrt.make_contiguous(x).reshape(partitions.size, *x.shape[partitions.ndim :])
    row_bytes = math.prod(rows.shape[1:]) * x.itemsize
    if row_bytes in (1, 2, 4, 8) and not x.dtype.hasobject:
        values, bounds = _sort_by_id(rows.reshape(-1).view(f"u{row_bytes}"), partitions, count)
        sorted_rows = values.view(x.dtype).reshape(rows.shape)
    else:
        order, bounds = _sort_by_id(_make_index_range(len(rows)), partitions, count)
        sorted_rows = opsrt.take_into(opsrt.empty(rows.shape, x.dtype), rows, order[:, None])
    return tuple(sorted_rows[start:stop] for start, stop in pairwise(bounds))


@dynamic_partition.gradient("x")
def _(grad: tuple[Array, ...], x: Array, partitions: Array, count: int) -> Array:
    order, _ = _sort_by_id(_make_index_range(partitions.size), partitions, count)
    return dynamic_stitch(order, np.concatenate(grad)).reshape(x.shape)


@dynamic_partition.strategy
def _(draw: Draw) -> dict[str, Any]:
    shape, count = draw.shape((0, 3)), draw.integer(1, 4)
    ids = draw.array("partitions", shape[: len(shape) - draw.integer(0, len(shape))], 0, count - 1)
    return {"x": draw.array("x", shape), "partitions": ids, "count": count}


def _split_stitch_inputs(arrays: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    """Split the arguments of ``dynamic_stitch`` into its index arrays and its data arrays."""
    if len(arrays) % 2:
        raise opsrt.ArgumentError(
            f"'arrays' needs some index arrays and then as many data arrays, got {len(arrays)}"
        )
    return arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]


def _infer_stitch_dtype(arrays: Sequence[np.dtype[Any]]) -> Any:
    indices, data = _split_stitch_inputs(arrays)
    if any(dtype.kind not in "iu" for dtype in indices) or len(set(data)) > 1:
        raise opsrt.DTypeError(
            "'arrays' needs integer indices and then data of one dtype, "
            f"got {', '.join(map(str, arrays))}"
        )
    return data[0]


def _infer_stitch_shape(arrays: Sequence[Shape]) -> Shape:
    indices, data = _split_stitch_inputs(arrays)
    row_shapes = {
        f"rows of data[{k}]": _infer_row_shape(data[k], indices[k], f"data[{k}]", f"indices[{k}]")
        for k in range(len(data))
    }
    return (0 if all(0 in shape for shape in indices) else None, *opsrt.same_shape(**row_shapes))


@opsrt.op(shape=_infer_stitch_shape, dtype=_infer_stitch_dtype)
def dynamic_stitch(*arrays: opsrt.AnyArray) -> opsrt.AnyArray:
    """Put rows from several arrays at their indices in one, as ``tf.dynamic_stitch`` does.

    Call it as ``dynamic_stitch(*indices, *data)``. The shape of each index array is the start of
    its data array's, and the data agree in the other axes and in dtype. The result has a row for
    every index up to the largest. Of rows with one index the last wins, and it alone gets a
    gradient. A row that no index names is zero, where ND4J leaves it unwritten. A negative index
    is an error.

    >>> ops.dynamic_stitch([0, 3], [1], [10, 40], [20])
    array([10, 20,  0, 40])
    """
    indices, data = _split_stitch_inputs(arrays)
    row_count = max(
        opsrt.check_indices(part_indices, None, f"indices[{k}]")
        for k, part_indices in enumerate(indices)
    )
    out = opsrt.empty((row_count, *data[0].shape[indices[0].ndim :]), data[0].dtype)
    zero = np.array(opsrt.get_zero_value(out.dtype), out.dtype)
    if out[:1].nbytes < _MIN_WIDE_ROW_BYTES:
        opsrt.copy_into(out, zero)
    else:
        is_unwritten = np.ones(row_count, bool)
        for part_indices in indices:
            opsrt.accumulate_at(is_unwritten, part_indices, False, None)
        out[is_unwritten] = zero
    for part_indices, rows in zip(indices, data, strict=True):
        opsrt.accumulate_at(out, part_indices, rows, None)
    return out


@dynamic_stitch.gradient("arrays")
def _(grad: Array, arrays: tuple[Array, ...]) -> list[Array | None]:
    indices, data = _split_stitch_inputs(arrays)
    flat_indices = np.concatenate([part.astype(np.intp).ravel() for part in indices])
    rows = gather_last_write_gradient(grad, (flat_indices,))
    grads = np.split(rows, np.cumsum([part.size for part in indices[:-1]], dtype=int))
    reshaped = [part_grad.reshape(part.shape) for part_grad, part in zip(grads, data, strict=True)]
    return [*[None] * len(indices), *reshaped]


@dynamic_stitch.strategy
def _(draw: Draw) -> dict[str, Any]:
    row_shape, max_index = draw.shape((0, 1)), draw.size()
    shapes = [draw.shape((0, 2)) for _ in range(draw.integer(1, 3))]
    indices = [
        draw.array("arrays", s, 0, max_index, draw.choice(["i4", "i8", "u1"])) for s in shapes
    ]
    return {"arrays": (*indices, *(draw.array("arrays", shape + row_shape) for shape in shapes))}
