"""A reduction along one axis in a fixed order, which both engines follow.

The axis is cut into blocks of ``depth * lanes`` elements. Within a block, each lane accumulates
every ``lanes``-th element, and the lanes are then halved down to one. Blocks are combined pairwise.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.indices import Index, Position, Region
from opsrt.engine.ir.node import Cropped, LoopBuilder, Lowering, Node, Primitive
from opsrt.engine.ir.types import Array, DType

# What remains of a block after its whole groups of lanes is accumulated in this many lanes. The
# last such group is aligned with the end of the block.
TAIL_LANES = 8
MAX_SEQUENTIAL_LENGTH = 16


class FoldParams(NamedTuple):
    function: str  # the name of a binary ufunc
    axis: int
    lanes: int  # 1, or a power of two from TAIL_LANES
    depth: int
    chunk: int = 0  # if not 0, each run of this many elements has a result of its own


def get_identity(function: str, dtype: DType) -> Any:
    """Return the value ``e`` for which ``function(e, x)`` is ``x``, bitwise."""
    if function in ("maximum", "minimum"):
        if dtype.kind in "iu":
            return np.iinfo(dtype).min if function == "maximum" else np.iinfo(dtype).max
        return (
            function == "minimum" if dtype.kind == "b" else np.inf * (-1) ** (function == "maximum")
        )
    if function == "bitwise_and":
        return np.invert(np.zeros((), dtype)).item()
    return -0.0 if function == "add" and dtype.kind == "f" else int(function == "multiply")


def is_order_dependent(function: str, dtype: DType) -> bool:
    return dtype.kind == "f" and function in ("add", "multiply")


def _fold_sequentially(ufunc: np.ufunc, array: Array) -> Array:
    """Reduce the first axis of ``array`` from left to right, into a new array."""
    total: Array = ufunc(array[:1], array[1:2]) if len(array) > 1 else array.copy(order="K")
    for index in range(2, len(array)):
        ufunc(total, array[index : index + 1], out=total)
    return total[0, ...]


def _halve_lanes(ufunc: np.ufunc, lanes: Array, lane_count: int) -> Array:
    while len(lanes) > lane_count:
        lanes = ufunc(lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :])
    return lanes


def _fold_last_block(ufunc: np.ufunc, lane_count: int, block: Array) -> Array:
    if lane_count == 1:
        return _fold_sequentially(ufunc, block)[None]
    rest, done = block.shape[1:], len(block) - len(block) % lane_count
    if done:
        lanes = _fold_sequentially(ufunc, block[:done].reshape(-1, lane_count, *rest))
        lanes = _halve_lanes(ufunc, lanes, TAIL_LANES)
    else:
        lanes = np.full((TAIL_LANES, *rest), get_identity(ufunc.__name__, block.dtype), block.dtype)
    for start in range(done, len(block), TAIL_LANES):
        group = block[start : start + TAIL_LANES]
        ufunc(lanes[-len(group) :], group, out=lanes[-len(group) :])
    return _halve_lanes(ufunc, lanes, 1)


def _fold_in_order(params: FoldParams, array: Array) -> Array:
    ufunc, block_length = getattr(np, params.function), params.lanes * params.depth
    array = array.swapaxes(0, params.axis)
    block_count, parts = len(array) // block_length, []
    if block_count:
        blocks = array[: block_count * block_length]
        blocks = blocks.reshape(block_count, params.depth, params.lanes, *array.shape[1:])
        lanes = _fold_sequentially(ufunc, blocks.swapaxes(0, 1)).swapaxes(0, 1)
        parts.append(_halve_lanes(ufunc, lanes, 1)[0])
    if len(array) % block_length:
        parts.append(_fold_last_block(ufunc, params.lanes, array[block_count * block_length :]))
    totals = np.concatenate(parts) if len(parts) > 1 else parts[0]
    while len(totals) > 1 and block_length != params.chunk:
        pairs = ufunc(totals[:-1:2], totals[1::2])
        totals = np.concatenate([pairs, totals[-1:]]) if len(totals) % 2 else pairs
        block_length *= 2
    return totals.swapaxes(0, params.axis)


class Fold(Primitive):
    """The result keeps the axis, with length 1 or with one element for each chunk."""

    name = "fold"

    def describe(self, node: Node) -> str:
        return f"{node.params.function}.reduce"

    def infer(self, operands: tuple[Node, ...], params: FoldParams) -> tuple[Any, DType]:
        shape = list(operands[0].shape)
        shape[params.axis] = -(-shape[params.axis] // params.chunk) if params.chunk else 1
        return tuple(shape), operands[0].dtype

    def get_length(self, node: Node) -> int:
        """Return the greatest number of elements that one result combines."""
        return int(node.params.chunk or node.operands[0].shape[node.params.axis])

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        function, axis, _, _, chunk = node.params
        length, ufunc = node.operands[0].shape[axis], getattr(np, function)
        if is_order_dependent(function, node.dtype) or (
            length <= MAX_SEQUENTIAL_LENGTH and not chunk
        ):
            return partial(_fold_in_order, node.params)
        if chunk:
            return lambda x: ufunc.reduceat(x, np.arange(0, length, chunk), axis, node.dtype)
        return lambda x: ufunc.reduce(x, axis, node.dtype, keepdims=True)

    def crop(self, node: Node, region: Region) -> Cropped:
        (source,), axis, length = node.operands, node.params.axis, self.get_length(node)
        stop = min(region[axis].stop * length, source.shape[axis])
        reduced = range(region[axis].start * length, stop)
        return [(source, (*region[:axis], reduced, *region[axis + 1 :]))], node.params

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        return None if axis == node.params.axis else axis

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        return (yield from body.add_fold(node, position))


FOLD = Fold()


def get_fold_index(node: Node, position: Position, loop_axis: int) -> Index:
    """Return the operand's index along the folded axis, for the result at ``position``."""
    start, terms = position[node.params.axis]
    chunk = node.params.chunk
    chunk_terms = [(axis, step * chunk) for axis, step in terms if chunk]
    return Index(start * chunk, (*chunk_terms, (loop_axis, 1)))
