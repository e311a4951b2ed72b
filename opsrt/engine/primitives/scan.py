"""Running sums, products and extrema, accumulated from left to right as in NumPy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import is_static
from opsrt.engine.ir.indices import Region
from opsrt.engine.ir.node import Cropped, ModelBuilder, Node, Primitive, Traced, ValueName
from opsrt.engine.ir.types import DType
from opsrt.errors import FormatError, GradientError


def _sum_suffixes(array: Traced, axis: int) -> Traced:
    return np.flip(np.cumsum(np.flip(array, axis), axis), axis)


class Scan(Primitive):
    """``params`` is the name of a binary ufunc, and the axis."""

    name = "scan"

    def describe(self, node: Node) -> str:
        return f"{node.params[0]}.accumulate"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        return operands[0].shape, operands[0].dtype

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        function, axis = node.params
        return lambda array: getattr(np, function).accumulate(array, axis, node.dtype)

    def crop(self, node: Node, region: Region) -> Cropped | None:
        axis = node.params[1]
        return ([(node.operands[0], region)], node.params) if region[axis].start == 0 else None

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        return None if axis == node.params[1] else axis

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        (source,), (function, axis) = operands, params
        if function == "add":
            return _sum_suffixes(cotangent, axis)
        if function != "multiply":
            raise GradientError(f"there is no gradient through np.{function}.accumulate")
        # Only the first zero and the elements before it affect any product.
        is_first_zero = (source == 0) & (np.cumsum(source == 0, axis, np.int32) == 1)
        products = np.cumprod(np.where(is_first_zero, 1, source), axis)
        at_zero = np.where(is_first_zero, _sum_suffixes(cotangent * products, axis), 0)
        divisor = np.where(source == 0, 1, source)
        return np.where(source == 0, at_zero, _sum_suffixes(cotangent * result, axis) / divisor)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        (total,), (function, axis) = operand_names, node.params
        if function == "add":
            return builder.add_node("CumSum", total, builder.add_size(axis))
        length = node.shape[axis]
        if not is_static((length,)):
            raise FormatError(f"it needs a known size for axis {axis}")
        # Each pass doubles the number of elements that a result combines.
        for offset in (1 << bit for bit in range((length - 1).bit_length())):
            earlier = builder.slice_axis(total, axis, 0, length - offset)
            later = builder.slice_axis(total, axis, offset, length)
            head = builder.slice_axis(total, axis, 0, offset)
            tail = builder.apply_ufunc(function, earlier, later)
            total = builder.add_node("Concat", head, tail, axis=axis)
        return total


SCAN = Scan()
