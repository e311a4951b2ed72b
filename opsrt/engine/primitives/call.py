"""Calls of functions that the IR does not look into, such as registered ops."""

from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.node import ModelBuilder, Node, Primitive, Traced, ValueName
from opsrt.engine.ir.types import Array, DType
from opsrt.errors import FormatError, GradientError


class Callee:
    """The function of a ``Call`` node. Callees are compared by identity."""

    name: str
    # Whether the function only validates its inputs, and so does no array work.
    is_check = False

    def evaluate(self, *arrays: Array) -> Sequence[Array]:
        """Return the outputs for real inputs, as new arrays."""
        raise NotImplementedError

    def record(self, inputs: Sequence[Traced], specs: Any) -> Sequence[Traced]:
        """Repeat the call in another trace. ``specs`` are those of the outputs, as first traced."""
        return inputs[0].trace.bind_call(self, [tracer.get_node() for tracer in inputs], specs)  # type: ignore[no-any-return]

    def check_differentiable(self, input_indices: Collection[int]) -> None:
        """Raise ``GradientError`` unless ``compute_vjp`` supports all of ``input_indices``."""
        if input_indices:
            raise GradientError(f"there is no gradient through {self.name}")

    def compute_vjp(
        self,
        inputs: Sequence[Traced],
        outputs: Sequence[Traced],
        cotangents: Sequence[Traced],
        input_indices: Collection[int],
    ) -> dict[int, Traced]:
        """Return the cotangent of each input in ``input_indices``."""
        raise NotImplementedError

    def export(self, builder: ModelBuilder, input_names: Sequence[str], specs: Any) -> str:
        """Add the call to ``builder``, and return the name of its first output."""
        raise FormatError("it is not declared with jit=True, and has no ONNX mapping")


class CallParams(NamedTuple):
    callee: Callee
    input_count: int
    specs: tuple[tuple[Any, DType], ...]  # the shape and dtype of each output


class Call(Primitive):
    """A tuple of arrays, which ``Output`` nodes take apart.

    Operands after the first ``input_count`` are the outputs' values, if these were traced or
    computed already. The node then only tells autodiff to use the callee's gradient rule.
    """

    name = "call"

    def describe(self, node: Node) -> str:
        return str(node.params.callee.name)

    def infer(self, operands: tuple[Node, ...], params: CallParams) -> tuple[Any, DType]:
        return (), np.dtype(object)

    def is_variable(self, operands: tuple[Node, ...], params: CallParams) -> bool:
        return True

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        callee: Callee = node.params.callee
        return callee.evaluate

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return node.params.callee.export(builder, operand_names, node.params.specs)


class Output(Primitive):
    """Output number ``params`` of a ``Call``."""

    name = "output"

    def infer(self, operands: tuple[Node, ...], params: int) -> tuple[Any, DType]:
        spec: tuple[Any, DType] = operands[0].params.specs[params]
        return spec

    def get_known_value(self, node: Node) -> Node | None:
        """Return the operand of the call that holds the value of ``node``, if there is one."""
        (call,) = node.operands
        values = call.operands[call.params.input_count :]
        return values[node.params] if values else None

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        return itemgetter(node.params)

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        if self.get_known_value(node):
            return operand_names[0]
        return builder.get_output_name(operand_names[0], node.params)


CALL, OUTPUT = Call(), Output()
