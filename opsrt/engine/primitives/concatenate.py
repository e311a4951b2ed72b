"""Joining arrays along an axis."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import Dim
from opsrt.engine.ir.indices import Position, Region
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
from opsrt.engine.ir.types import DType
from opsrt.errors import ShapeError
from opsrt.runtime import buffers


class Concatenate(Primitive):
    """``params`` is the axis. The operands have one dtype."""

    name = "concatenate"

    def infer(self, operands: tuple[Node, ...], params: int) -> tuple[Any, DType]:
        shapes = [operand.shape for operand in operands]
        is_valid, shape = len(set(map(len, shapes))) == 1, []
        for axis, sizes in enumerate(zip(*shapes, strict=False)):
            known = {size for size in sizes if type(size) is not Dim}
            is_valid &= axis == params or len(known) < 2
            shape.append(sum(sizes) if axis == params else next(iter(known), sizes[0]))
        if not is_valid:
            raise ShapeError(
                f"concatenation along axis {params} needs matching shapes, got {shapes}"
            )
        return tuple(shape), operands[0].dtype

    def get_offsets(self, node: Node) -> list[int]:
        """Return the index along the axis at which each operand starts."""
        return list(accumulate((x.shape[node.params] for x in node.operands[:-1]), initial=0))

    def decompose(self, node: Node) -> Node:
        operands = [operand for operand in node.operands if operand.size]
        if len(operands) == 1:
            return operands[0]
        return node if len(operands) == len(node.operands) else self(*operands, params=node.params)

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        return lambda *arrays: np.concatenate(
            arrays, node.params, buffers.empty(node.shape, node.dtype)
        )

    def crop(self, node: Node, region: Region) -> Cropped:
        axis, parts = node.params, []
        for operand, offset in zip(node.operands, self.get_offsets(node), strict=True):
            start, stop = region[axis].start - offset, region[axis].stop - offset
            if overlap := range(max(start, 0), min(stop, operand.shape[axis])):
                parts.append((operand, (*region[:axis], overlap, *region[axis + 1 :])))
        return parts, axis

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int:
        return axis

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        start = sum(operand.shape[params] for operand in operands[:index])
        stop = start + operands[index].shape[params]
        return cotangent[(*[slice(None)] * params, slice(start, stop))]

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        axis, offsets = node.params, self.get_offsets(node)
        part = body.find_interval(position[axis], offsets)
        index = position[axis].shift(-offsets[part])
        return (yield node.operands[part], (*position[:axis], index, *position[axis + 1 :]))

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.add_node("Concat", *operand_names, axis=node.params)


CONCATENATE = Concatenate()
