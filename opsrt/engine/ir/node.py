"""The IR node, and the interface of the primitive that gives it its meaning."""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from operator import attrgetter
from typing import Any, ClassVar

from opsrt.engine.ir.indices import Position, Region
from opsrt.engine.ir.types import DType

type Traced = Any  # a Tracer; gradient rules use it as a NumPy array
type LoopBuilder = Any  # engine.loops.lowering.LoopBody
type ModelBuilder = Any  # onnx.export.builder.OnnxBuilder
type ValueName = Any  # the name of a value in an exported model
type Lowering = Generator[tuple[Node, Position], Any, Any]
type Cropped = tuple[Sequence[tuple[Node, Region]], Any]


class Node:
    """An immutable array-valued expression. Nodes are compared by identity.

    Attributes:
        params: Hashable plain data, whose meaning the primitive defines.
        shape: Integers or ``Dim``s, or ``None`` if the rank is unknown.
        is_variable: The value depends on an argument of the traced function.
    """

    __slots__ = ("dtype", "is_variable", "operands", "params", "primitive", "shape")

    def __init__(self, primitive: Primitive, operands: tuple[Node, ...], params: Any) -> None:
        self.primitive, self.operands, self.params = primitive, operands, params
        self.shape: Any
        self.shape, self.dtype = primitive.infer(operands, params)
        self.is_variable = primitive.is_variable(operands, params)

    def __repr__(self) -> str:
        return f"<{self.primitive.describe(self)}: {self.dtype} {self.shape}>"

    @property
    def size(self) -> int:
        return int(math.prod(self.shape))


class Primitive:
    """One kind of node, with all of its rules. Each subclass has a single instance."""

    name: ClassVar[str]
    # Whether `crop` accepts a region whose ranges have steps.
    crops_strided_regions: ClassVar[bool] = False

    def __call__(self, *operands: Node, params: Any = None) -> Node:
        return Node(self, operands, params)

    def describe(self, node: Node) -> str:
        """Return the name of ``node`` in listings and reports."""
        return self.name

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        """Return the result's shape and dtype. Raise ``ShapeError`` for invalid operands."""
        raise NotImplementedError

    def is_variable(self, operands: tuple[Node, ...], params: Any) -> bool:
        return True in [operand.is_variable for operand in operands]

    def decompose(self, node: Node) -> Node:
        """Return an equivalent of ``node``, whose shapes are static, in simpler primitives."""
        return node

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        """Return the NumPy function from the operands' arrays to the result, possibly a view."""
        raise NotImplementedError

    def crop(self, node: Node, region: Region) -> Cropped | None:
        """Return the operand regions and the params from which ``region`` of ``node`` follows.

        ``None`` means that every element may depend on the whole of each operand.
        """
        return None

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        """Return the result axis that corresponds to ``axis`` of an operand, if there is one."""
        return None

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced | None:
        """Return the cotangent of operand ``index``, or ``None`` if it is zero.

        The result may still have broadcast axes and another dtype than the operand.
        """
        raise NotImplementedError

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        """Add to ``body`` the instructions for the element at ``position``, and return the last.

        Yielding ``(operand, position)`` returns the instruction for that element of the operand.
        """
        raise NotImplementedError

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        """Add to ``builder`` the ONNX nodes that compute ``node``, and return the result's name.

        Sizes may be symbolic. Raise ``FormatError`` if ONNX cannot express the node.
        """
        raise NotImplementedError


def sort_topologically(
    roots: Iterable[Node], get_operands: Callable[[Node], Sequence[Node]] = attrgetter("operands")
) -> list[Node]:
    """List ``roots`` and the nodes that they depend on, each after its operands."""
    ordered: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, is_expanded = stack.pop()
        if is_expanded:
            ordered[node] = None
        elif node not in ordered:
            stack.append((node, True))
            stack += [(operand, False) for operand in reversed(get_operands(node))]
    return list(ordered)
