"""The primitives without operands."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.dims import SymbolicNumber
from opsrt.engine.ir.indices import Position, Region
from opsrt.engine.ir.node import (
    Cropped,
    LoopBuilder,
    Lowering,
    ModelBuilder,
    Node,
    Primitive,
    ValueName,
)
from opsrt.engine.ir.types import DType


class InputParams(NamedTuple):
    slot: int
    shape: Any
    dtype: DType
    is_argument: bool  # as opposed to a number or an array that the function captured


class Input(Primitive):
    """An array that is supplied at run time, at index ``slot`` of the executable's inputs."""

    name = "input"

    def infer(self, operands: tuple[Node, ...], params: InputParams) -> tuple[Any, DType]:
        return params.shape, params.dtype

    def is_variable(self, operands: tuple[Node, ...], params: InputParams) -> bool:
        return params.is_argument

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.add_captured_array(node.params.slot)


class Constant(Primitive):
    """A scalar that is part of the graph's structure. ``params`` is ``(dtype, value)``.

    ``value`` is a bool, an int, the ``hex()`` of a float, or a symbolic number.
    """

    name = "constant"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        return (), params[0]

    def is_variable(self, operands: tuple[Node, ...], params: Any) -> bool:
        return isinstance(params[1], SymbolicNumber)

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        array = np.asarray(get_constant_value(node), node.dtype)
        array.flags.writeable = False
        return lambda: array

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        yield from ()
        return body.add_literal(get_constant_value(node), node.dtype)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.add_scalar(get_constant_value(node), node.dtype)


def encode_constant(value: Any, dtype: DType) -> tuple[DType, Any]:
    """Return the params of a ``Constant``. Unlike floats, they distinguish 0.0 from -0.0."""
    return dtype, value.hex() if type(value) is float else value


def make_constant(value: Any, dtype: DType) -> Node:
    return CONSTANT(params=encode_constant(value, dtype))


def get_constant_value(node: Node) -> Any:
    value = node.params[1]
    return float.fromhex(value) if type(value) is str else value


class Iota(Primitive):
    """The int32 vector ``start + step * arange(length)``, for ``(length, start, step)``."""

    name = "iota"
    crops_strided_regions = True

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        return params[:1], np.dtype(np.int32)

    def is_variable(self, operands: tuple[Node, ...], params: Any) -> bool:
        return any(isinstance(value, SymbolicNumber) for value in params)

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        length, start, step = node.params
        stop = start + length * step
        return lambda: np.arange(start, stop, step, dtype=np.int64).astype(np.int32)

    def crop(self, node: Node, region: Region) -> Cropped:
        (_, start, step), (axis_range,) = node.params, region
        return [], (len(axis_range), start + step * axis_range.start, step * axis_range.step)

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        yield from ()
        return body.add_coordinate(node, position[0])

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.cast(builder.add_range(*node.params), node.dtype)


INPUT, CONSTANT, IOTA = Input(), Constant(), Iota()
