"""The matrix product, which BLAS computes unless it is small enough for a loop to unroll."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import broadcast_shapes, is_static
from opsrt.engine.ir.indices import Region, broadcast_region
from opsrt.engine.ir.node import Cropped, ModelBuilder, Node, Primitive, Traced, ValueName
from opsrt.engine.ir.types import DType
from opsrt.engine.primitives.elementwise import apply_function
from opsrt.engine.primitives.reduce import REDUCE
from opsrt.engine.primitives.view import RESHAPE
from opsrt.errors import ShapeError
from opsrt.runtime import buffers
from opsrt.runtime.blas import multiply_matrices

_MAX_UNROLLED_LENGTH = 4
_MAX_SMALL_MATRIX_SIZE = 16  # elements of a result that is too small for BLAS to be efficient


class MatMul(Primitive):
    """The operands have one dtype and a rank of 2 or more. Their leading axes broadcast."""

    name = "matmul"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        left, right = (operand.shape for operand in operands)
        if is_static((left[-1], right[-2])) and left[-1] != right[-2]:
            raise ShapeError(f"matmul needs matching inner sizes, got shapes {left} and {right}")
        return (*broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1]), operands[0].dtype

    def decompose(self, node: Node) -> Node:
        left, right = node.operands
        is_small = node.shape[-2] * node.shape[-1] <= _MAX_SMALL_MATRIX_SIZE
        uses_blas = (
            node.dtype.kind == "f" and left.shape[-1] > _MAX_UNROLLED_LENGTH and not is_small
        )
        if uses_blas or node.dtype.kind == "c":
            return node
        rows = RESHAPE(left, params=(*left.shape, 1))
        columns = RESHAPE(right, params=(*right.shape[:-2], 1, *right.shape[-2:]))
        products = apply_function("multiply", node.dtype, rows, columns)
        total = REDUCE.decompose(REDUCE(products, params=("add", (len(products.shape) - 2,))))
        return RESHAPE(total, params=node.shape)

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        return lambda a, b: multiply_matrices(a, b, buffers.empty(node.shape, node.dtype))

    def crop(self, node: Node, region: Region) -> Cropped:
        (left, right), batch = node.operands, region[:-2]
        inner = range(left.shape[-1])
        left_region = (*broadcast_region(batch, left.shape[:-2]), region[-2], inner)
        right_region = (*broadcast_region(batch, right.shape[:-2]), inner, region[-1])
        return [(left, left_region), (right, right_region)], None

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        rank = len(node.operands[operand_index].shape)
        return None if axis == rank - 1 - operand_index else axis + len(node.shape) - rank

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        left, right = operands
        return np.matmul(left.mT, cotangent) if index else np.matmul(cotangent, right.mT)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.add_node("MatMul", *operand_names)


MATMUL = MatMul()
