"""Assignment to a slice, as a function that returns the updated array."""

from collections.abc import Callable, Sequence
from typing import Any

from opsrt.engine.ir.dims import is_same_size, is_static
from opsrt.engine.ir.indices import Index, Position, Region, make_index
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
from opsrt.engine.primitives.view import VIEW, ViewParams
from opsrt.errors import ShapeError
from opsrt.runtime import buffers


class UpdateSlice(Primitive):
    """The operands are the base and the value, of one rank and dtype.

    ``params`` is the ``(start, step)`` at which the value lies along each axis. Steps are positive.
    """

    name = "update_slice"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        base, value = operands
        starts = tuple(start for start, _ in params)
        if is_static(base.shape + value.shape + starts) and value.size:
            for (start, step), count, size in zip(params, value.shape, base.shape, strict=True):
                if start < 0 or start + step * (count - 1) >= size:
                    raise ShapeError(f"index {start} is out of bounds for shape {base.shape}")
        return base.shape, base.dtype

    def get_region(self, node: Node) -> Region:
        """Return the region of the base that is overwritten."""
        pairs = zip(node.params, node.operands[1].shape, strict=True)
        return tuple(range(start, start + step * (n - 1) + 1, step) for (start, step), n in pairs)

    def decompose(self, node: Node) -> Node:
        base, value = node.operands
        return value if value.shape == base.shape else node if value.size else base

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        region = self.get_region(node) if node.operands[1].size else None
        subscript: Any = (*(slice(r.start, r.stop, r.step) for r in region or ()), ...)

        def update_array(base: Array, value: Array, in_place: bool = False) -> Array:
            result = base if in_place else buffers.full(base.shape, base, base.dtype)
            if region is not None:
                result[subscript] = value
            return result

        return update_array

    def crop(self, node: Node, region: Region) -> Cropped:
        value_region, placement = [], []
        for written, requested in zip(self.get_region(node), region, strict=True):
            first = max(-((written.start - requested.start) // written.step), 0)
            stop = min((requested[-1] - written.start) // written.step + 1, len(written))
            value_region.append(range(first, max(stop, first)))
            placement.append((written.start + first * written.step - requested.start, written.step))
        base, value = node.operands
        return [(base, region), (value, tuple(value_region))], tuple(placement)

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int:
        return axis

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        indices = tuple(make_index(axis, step, start) for axis, (start, step) in enumerate(params))
        view = ViewParams(operands[1].shape, indices)
        if index == 1:
            return cotangent.bind(VIEW, view)
        cleared = cotangent.copy()
        cleared.create_view(VIEW, view)[...] = 0
        return cleared

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        value_position = []
        for index, written in zip(position, self.get_region(node), strict=True):
            start, step = written.start, written.step if len(written) > 1 else 1
            body.require_constant_remainder(index, step)
            if (index.start - start) % step or body.find_interval(
                index, [-1, start, written.stop]
            ) != 1:
                return (yield node.operands[0], position)
            terms = tuple((axis, loop_step // step) for axis, loop_step in index.terms)
            value_position.append(Index((index.start - start) // step, terms))
        return (yield node.operands[1], tuple(value_position))

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        base, value = operand_names
        shape, value_shape = node.shape, node.operands[1].shape

        def update_from_axis(array: str, axis: int) -> ValueName:
            """Write the value into ``array``, which is already sliced before ``axis``."""
            if axis == len(shape):
                return value
            (start, step), count = node.params[axis], value_shape[axis]
            if is_same_size(count, shape[axis]):
                return update_from_axis(array, axis + 1)
            stop = start + step * count
            part = update_from_axis(builder.slice_axis(array, axis, start, stop, step), axis + 1)
            if step == 1:
                head = builder.slice_axis(array, axis, 0, start)
                tail = builder.slice_axis(array, axis, stop, shape[axis])
                return builder.add_node("Concat", head, part, tail, axis=axis)
            indices = builder.add_range(count, start, step)
            indices = builder.reshape(indices, (count, *[1] * (len(shape) - 1 - axis)))
            indices = builder.expand(indices, value_shape[: axis + 1] + shape[axis + 1 :])
            return builder.add_node("ScatterElements", array, indices, part, axis=axis)

        return update_from_axis(base, 0)


UPDATE_SLICE = UpdateSlice()
