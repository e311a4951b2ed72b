"""Reduction over any axes. It decomposes into folds, whose order depends on the shapes alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import is_same_size
from opsrt.engine.ir.node import ModelBuilder, Node, Primitive, Traced, ValueName
from opsrt.engine.ir.types import DType
from opsrt.engine.primitives.elementwise import ELEMENTWISE, apply_function, cast_node
from opsrt.engine.primitives.fold import (
    FOLD,
    MAX_SEQUENTIAL_LENGTH,
    TAIL_LANES,
    FoldParams,
    get_identity,
    is_order_dependent,
)
from opsrt.engine.primitives.scan import SCAN
from opsrt.engine.primitives.sources import make_constant
from opsrt.engine.primitives.view import VIEW, broadcast_scalar
from opsrt.errors import ShapeError

_LANE_GROUP_BYTES = 128
_MIN_FIRST_ROW_LENGTH = 64  # a last axis of this length is reduced before the others
# Few long rows are cut into chunks, so that every thread has work.
_MAX_CHUNKED_ROWS = 16
_MIN_ROW_CHUNK = 16384
_MAX_ROW_CHUNKS = 64
# Long columns are cut into chunks, so that the array is read as a few sequential streams.
_COLUMN_CHUNK = 32
_MAX_PARTIAL_RESULTS = 1 << 21
_MAX_INT32_TERMS = 1 << 15  # of at most 16 bits each


def _round_up_to_power_of_two(value: int) -> int:
    return 1 << (value - 1).bit_length()


def _reads_windows(node: Node, axis: int) -> bool:
    """Return whether ``axis``, counted from the end, runs within closely spaced windows."""
    stack, visited = [node], set[Node]()
    while stack and len(visited) < 16:
        visited.add(node := stack.pop())
        if node.primitive is ELEMENTWISE:
            stack += [operand for operand in node.operands if operand not in visited]
        elif node.primitive is VIEW:
            for index in node.params.indices:
                steps = dict(index.terms)
                is_window_axis = steps.pop(axis + len(node.shape), None) is not None
                if is_window_axis and any(abs(step) <= TAIL_LANES for step in steps.values()):
                    return True
    return False


def _is_row_axis(node: Node, axis: int) -> bool:
    """Return whether ``axis`` is vectorized, instead of the axes that remain."""
    is_long = node.shape[axis] > MAX_SEQUENTIAL_LENGTH
    is_innermost = math.prod(node.shape[axis + 1 :]) < TAIL_LANES
    return is_long and is_innermost and not _reads_windows(node, axis - len(node.shape))


def _get_narrow_source(node: Node) -> Node | None:
    """Return the operand of a cast from an integer of up to 16 bits to a 64-bit dtype."""
    if (
        node.primitive is ELEMENTWISE
        and node.params.function == "cast"
        and node.dtype.itemsize == 8
    ):
        (source,) = node.operands
        if source.dtype.kind in "biu" and source.dtype.itemsize <= 2:
            return source
    return None


def _fold_axis(function: str, node: Node, axis: int, depth: int = MAX_SEQUENTIAL_LENGTH) -> Node:
    length, dtype = node.shape[axis], node.dtype
    is_row = depth > 1 and _is_row_axis(node, axis)
    chunk = 0
    if is_row and node.size < _MAX_CHUNKED_ROWS * length:
        chunk = max(_MIN_ROW_CHUNK, _round_up_to_power_of_two(length // _MAX_ROW_CHUNKS))
    elif not is_row and math.prod(node.shape[axis + 1 :]) >= TAIL_LANES:
        chunk = max(_COLUMN_CHUNK, _round_up_to_power_of_two(node.size // _MAX_PARTIAL_RESULTS))
    if length <= 2 * chunk:
        chunk = 0
    narrow = _get_narrow_source(node) if function == "add" else None
    if narrow is not None and (chunk or length) <= _MAX_INT32_TERMS << 8 * (
        narrow.dtype.itemsize == 1
    ):
        node = cast_node(narrow, np.int32)  # exact, and twice as many lanes
    lanes = _LANE_GROUP_BYTES // max(min(node.dtype.itemsize, 8), 4) if is_row else 1
    total = cast_node(FOLD(node, params=FoldParams(function, axis, lanes, depth, chunk)), dtype)
    return _fold_axis(function, total, axis, depth=1) if chunk else total


def _reduce_axes(function: str, node: Node, axes: list[int]) -> Node:
    first = axes[-1]
    if node.shape[first] < _MIN_FIRST_ROW_LENGTH or not _is_row_axis(node, first):
        first = axes[0]
    total, others = _fold_axis(function, node, first), [axis for axis in axes if axis != first]
    return _reduce_axes(function, total, others) if others else total


def _export_as_scans(node: Node, builder: ModelBuilder, name: str) -> ValueName:
    """Export the reduction ``node`` of the value ``name`` as the last elements of scans."""
    (source,), (function, axes) = node.operands, node.params
    for axis in axes:
        if function == "add":  # a leading 0 is the sum of an axis that is empty at run time
            name = builder.add_node(
                "Pad", name, builder.add_sizes([1, 0]), 0, builder.add_sizes([axis])
            )
        name = SCAN.export(SCAN(source, params=(function, axis)), builder, [name])
        name = builder.slice_axis(name, axis, -1, np.iinfo(np.int64).max)
    return name


class Reduce(Primitive):
    """``params`` is the name of a binary ufunc, and the sorted axes, which keep length 1."""

    name = "reduce"

    def describe(self, node: Node) -> str:
        return f"{node.params[0]}.reduce"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        (source,), (function, axes) = operands, params
        if function in ("maximum", "minimum") and any(
            is_same_size(source.shape[k], 0) for k in axes
        ):
            raise ShapeError(f"the {function} of an empty axis is undefined, got {source.shape}")
        return tuple(1 if k in axes else size for k, size in enumerate(source.shape)), source.dtype

    def decompose(self, node: Node) -> Node:
        (source,), (function, axes), dtype = node.operands, node.params, node.dtype
        if not source.size:
            identity = get_identity(function, dtype) + 0
            return broadcast_scalar(make_constant(identity, dtype), node.shape)
        axes = [axis for axis in axes if source.shape[axis] > 1]
        total = _reduce_axes(function, source, axes) if axes else source
        # A sum is never -0.0 in NumPy, and the zero that a long maximum picks depends on the order.
        is_long = any(source.shape[axis] > MAX_SEQUENTIAL_LENGTH for axis in axes)
        is_extremum = dtype.kind == "f" and not is_order_dependent(function, dtype)
        if (dtype.kind == "f" and function == "add") or (is_long and is_extremum):
            return apply_function("add", dtype, total, make_constant(0.0, dtype))
        return total

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        return None if axis in node.params[1] else axis

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        (source,), (function, axes) = operands, params
        if function == "add":
            return np.broadcast_to(cotangent, source.shape)
        if function == "multiply":
            is_zero = source == 0
            nonzero = np.where(is_zero, 1, source)
            product = nonzero.prod(axes, keepdims=True)
            has_other_zeros = is_zero.sum(axes, np.int32, keepdims=True) > is_zero
            return np.where(has_other_zeros, 0, cotangent * (product / nonzero))
        is_extremum = source == result  # ties share the gradient equally
        count = is_extremum.astype(source.dtype).sum(axes, keepdims=True)
        return np.where(is_extremum, cotangent / count, 0)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        (source,), (function, axes) = operand_names, node.params
        if any(is_same_size(node.operands[0].shape[axis], 0) for axis in axes):
            identity = builder.add_scalar(get_identity(function, node.dtype) + 0, node.dtype)
            return builder.expand(identity, node.shape)
        narrow = node.operands[0]
        if narrow.primitive is ELEMENTWISE and narrow.params.function == "cast":
            (narrow,) = narrow.operands
        if function.startswith("bitwise") and narrow.dtype.kind == "b":  # as in `any` and `all`
            source = builder.cast(source, bool)
        elif node.dtype.kind in "iu" and function not in ("maximum", "minimum"):
            # ONNX Runtime reduces integers in float64, which is exact only for sums of narrow ones.
            if function != "add" or narrow.dtype.itemsize == 8 or narrow.dtype.kind not in "biu":
                return _export_as_scans(node, builder, source)
            source = builder.cast(source, np.int64)
        total = builder.add_reduction(function, source, axes) if axes else source
        return builder.cast(total, node.dtype)


REDUCE = Reduce()
