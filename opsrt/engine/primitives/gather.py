"""Reads and writes at integer index arrays, one for each of the leading axes of an array."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import broadcast_shapes, is_static
from opsrt.engine.ir.indices import Position, Region, broadcast_region, make_full_region, make_index
from opsrt.engine.ir.node import (
    Cropped,
    LoopBuilder,
    Lowering,
    ModelBuilder,
    Node,
    Primitive,
    Traced,
    ValueName,
)
from opsrt.engine.ir.types import Array, DType
from opsrt.engine.primitives.elementwise import ELEMENTWISE, apply_function
from opsrt.engine.primitives.sources import CONSTANT, IOTA
from opsrt.engine.primitives.view import RESHAPE, VIEW, ViewParams, list_view_chain
from opsrt.errors import ShapeError
from opsrt.runtime import buffers

# A gather this much smaller than its elementwise source computes only the elements that it reads.
_MIN_SELECTIVITY = 4
_MAX_PUSH_DEPTH = 4


def _clamp_indices(indices: Sequence[Array], shape: Any) -> tuple[Array, ...]:
    pairs = zip(indices, shape, strict=False)
    return tuple(np.clip(x, 0, min(max(size - 1, 0), np.iinfo(x.dtype).max)) for x, size in pairs)


def gather_array(source: Array, *indices: Array) -> Array:
    """Return ``source[indices]``, with each index clamped to its axis."""
    clamped = _clamp_indices(indices, source.shape)
    leading_shape, trailing_shape = source.shape[: len(indices)], source.shape[len(indices) :]
    if not (source.flags.c_contiguous and source.size and source.ndim):
        return np.asarray(source[clamped], source.dtype)
    # One flat index is much faster than an index for each axis.
    dtype = np.int32 if source.size < 2**31 else np.int64
    offsets = (
        np.multiply(index, math.prod(leading_shape[axis + 1 :]), dtype=dtype, casting="unsafe")
        for axis, index in enumerate(clamped)
    )
    rows = source.reshape(-1, *trailing_shape)
    return np.asarray(rows.take(reduce(np.add, offsets), 0, mode="wrap"), source.dtype)


def _infer_selection_shape(source: Node, indices: Sequence[Node]) -> Any:
    index_shape = broadcast_shapes(*(index.shape for index in indices))
    if is_static(source.shape + index_shape):
        if 0 in source.shape[: len(indices)] and 0 not in index_shape:
            raise ShapeError(f"cannot index the empty axis of an array of shape {source.shape}")
    return index_shape + source.shape[len(indices) :]


def _export_rows(
    builder: ModelBuilder, source: Node, source_name: str, index_names: Sequence[str]
) -> tuple[str, str]:
    """Merge the indexed axes of ``source``, and return it with the clamped indices of its rows."""
    count, offsets = len(index_names), []
    for axis, index in enumerate(index_names):
        last = source.shape[axis] - 1
        index = builder.add_node("Clip", builder.cast(index, np.int64), 0, last)
        stride = math.prod(source.shape[axis + 1 : count])
        offsets.append(builder.add_node("Mul", index, stride) if axis < count - 1 else index)
    shape = (math.prod(source.shape[:count]), *source.shape[count:])
    rows = builder.reshape(source_name, shape) if count > 1 else source_name
    return rows, reduce(partial(builder.add_node, "Add"), offsets)


class Gather(Primitive):
    """The operands are the source and the indices, which broadcast and are clamped to the axes."""

    name = "gather"
    crops_strided_regions = True

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        return _infer_selection_shape(operands[0], operands[1:]), operands[0].dtype

    def get_index_rank(self, node: Node) -> int:
        return max(len(index.shape) for index in node.operands[1:])

    def decompose(self, node: Node) -> Node:
        source, *indices = node.operands
        if list_view_chain(source)[-1].primitive in (CONSTANT, IOTA):
            return self(apply_function("copy", source.dtype, source), *indices)
        is_computed = source.primitive is ELEMENTWISE and source.params.function != "copy"
        if not is_computed or node.size * _MIN_SELECTIVITY > source.size:
            return node
        return self._gather_operands(source, source.shape, indices, _MAX_PUSH_DEPTH)

    def _gather_operands(self, node: Node, shape: Any, indices: list[Node], depth: int) -> Node:
        """Return the gather from ``node`` broadcast to ``shape``, as a function of gathers."""
        if not node.shape:
            return node
        if node.primitive is ELEMENTWISE and node.shape == shape and depth:
            operands = [self._gather_operands(x, shape, indices, depth - 1) for x in node.operands]
            return ELEMENTWISE(*operands, params=node.params)
        if node.shape != shape:
            offset = len(shape) - len(node.shape)
            broadcast = tuple(make_index(k + offset, int(n > 1)) for k, n in enumerate(node.shape))
            node = VIEW.decompose(VIEW(node, params=ViewParams(shape, broadcast)))
        return (
            self.decompose(self(node, *indices))
            if node.primitive is not ELEMENTWISE
            else self(node, *indices)
        )

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        return gather_array

    def crop(self, node: Node, region: Region) -> Cropped:
        (source, *indices), rank = node.operands, self.get_index_rank(node)
        source_region = make_full_region(source.shape[: len(indices)]) + region[rank:]
        index_parts = [(index, broadcast_region(region[:rank], index.shape)) for index in indices]
        return [(source, source_region), *index_parts], None

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        rank, index_count = self.get_index_rank(node), len(node.operands) - 1
        if operand_index:
            return axis + rank - len(node.operands[operand_index].shape)
        return axis - index_count + rank if axis >= index_count else None

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        return np.zeros_like(operands[0]).bind(SCATTER, "add", cotangent, *operands[1:])

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        return (yield from body.add_gather(node, position))

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        rows, row_indices = _export_rows(
            builder, node.operands[0], operand_names[0], operand_names[1:]
        )
        return builder.add_node("Gather", rows, row_indices)


class Scatter(Primitive):
    """The operands are the base, the updates and the indices, which are clamped to their axes.

    ``params`` names the ufunc that combines updates, or is ``None`` if the last update wins.
    """

    name = "scatter"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        _infer_selection_shape(operands[0], operands[2:])
        return operands[0].shape, operands[0].dtype

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        from opsrt.engine.routines.accumulation.api import accumulate_at

        def scatter_array(
            base: Array, updates: Array, *indices: Array, in_place: bool = False
        ) -> Array:
            result = base if in_place else buffers.full(base.shape, base, base.dtype)
            clamped = tuple(np.broadcast_arrays(*_clamp_indices(indices, base.shape)))
            if node.params is None:
                result[clamped] = updates
            elif updates.size:
                accumulate_at(result, clamped, updates, getattr(np, node.params))
            return result

        return scatter_array

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        base, updates, *indices = operands
        if params not in (None, "add"):  # a maximum or a minimum
            if index == 0:
                return np.where(base == result, cotangent, 0)
            is_taken = (updates == result.bind(GATHER, None, *indices)) & (
                updates != base.bind(GATHER, None, *indices)
            )
            counts = np.zeros_like(base).bind(self, "add", is_taken.astype(base.dtype), *indices)
            return np.where(is_taken, (cotangent / counts).bind(GATHER, None, *indices), 0)
        if index == 0:
            return (
                cotangent
                if params
                else cotangent.bind(self, None, np.zeros_like(updates), *indices)
            )
        gathered = cotangent.bind(GATHER, None, *indices)
        if params:
            return gathered
        update_ids: Traced = np.cumsum(np.ones_like(updates, np.int64))
        update_ids = update_ids.bind(RESHAPE, updates.shape)
        winners: Traced = np.zeros_like(base, np.int64)
        winners = winners.bind(self, None, update_ids, *indices)
        return np.where(winners.bind(GATHER, None, *indices) == update_ids, gathered, 0)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        (base, _, *indices), (base_name, updates, *index_names) = node.operands, operand_names
        rows, row_indices = _export_rows(builder, base, base_name, index_names)
        index_shape = broadcast_shapes(*(index.shape for index in indices))
        row_shape, update_count = base.shape[len(indices) :], math.prod(index_shape)
        shape = (update_count, *row_shape)
        updates = builder.reshape(builder.expand(updates, index_shape + row_shape), shape)
        row_indices = builder.reshape(row_indices, (update_count, *[1] * len(row_shape)))
        rows = builder.add_scatter(node.params, rows, builder.expand(row_indices, shape), updates)
        return builder.reshape(rows, base.shape)


GATHER, SCATTER = Gather(), Scatter()
