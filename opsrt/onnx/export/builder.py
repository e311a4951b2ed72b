"""The object through which the primitives' ``export`` rules add nodes to a model."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx

from opsrt.core.dtypes import get_dtype_name
from opsrt.engine.ir.dims import is_static
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.ir.types import DType, get_conversion_dtype, is_float
from opsrt.engine.primitives import CALL, OUTPUT
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import wrap_node
from opsrt.errors import FormatError
from opsrt.onnx.export.dtypes import get_data_type
from opsrt.onnx.export.elementwise import IDENTITIES, find_formula, find_operator
from opsrt.onnx.export.node_writer import NodeWriter

_REDUCTIONS = {"add": "ReduceSum", "multiply": "ReduceProd"}
_REDUCTIONS |= {"maximum": "ReduceMax", "minimum": "ReduceMin"}
_SCATTER_REDUCTIONS = {None: "none", "add": "add", "maximum": "max", "minimum": "min"}


def _is_empty(node: Node) -> bool:
    return is_static(node.shape) and not node.size


class OnnxBuilder(NodeWriter):
    """Exports the nodes of ``trace``.

    Attributes:
        names: The value of each IR node that has been exported.
        problems: A message for each node that cannot be exported.
    """

    def __init__(self, trace: Trace, opset: int, reserved_names: Iterable[str]) -> None:
        super().__init__(opset, reserved_names)
        self.trace = trace
        self.names: dict[Node, str] = {}
        self.problems: list[str] = []
        self._call_outputs: dict[str, list[str]] = {}

    def set_name(self, node: Node, name: str) -> None:
        self.names[node], self.dtypes[name] = name, self.dtypes.get(name, node.dtype)
        self.bind_symbols(name, node.shape)

    def _get_operands(self, node: Node) -> Sequence[Node]:
        if node in self.names or _is_empty(node):
            return ()
        if node.primitive is OUTPUT and (value := OUTPUT.get_known_value(node)):
            return [value]
        return node.operands

    def export_node(self, root: Node) -> str:
        """Export ``root`` and the nodes that it depends on, and return the name of its value."""
        for node in sort_topologically([root], self._get_operands):
            if node in self.names:
                continue
            location = self.trace.fixed_location = (self.trace.locations or {}).get(node, "")
            try:
                name = self._apply_rule(node)
            except FormatError as error:
                suffix = f" (at {location})" if location and "(at " not in str(error) else ""
                self.problems.append(f"{node.primitive.describe(node)}: {error}{suffix}")
                name = self.create_name("missing", node.dtype)
                if node.primitive is CALL:
                    specs = node.params.specs
                    self._add_call_outputs(
                        name, [self.create_name(name, x[1]) for x in specs], specs
                    )
            self.set_name(node, name)
        return self.names[root]

    def _apply_rule(self, node: Node) -> str:
        if _is_empty(node):
            return self.add_constant(np.empty(node.shape, node.dtype))
        if node.primitive not in (CALL, OUTPUT):
            for value in node, *node.operands:
                get_data_type(value.dtype)
        operand_names = [self.names[operand] for operand in self._get_operands(node)]
        name: str = node.primitive.export(node, self, operand_names)
        return name

    def _add_call_outputs(self, call_name: str, output_names: list[str], specs: Any) -> None:
        self._call_outputs[call_name] = output_names
        for name, (shape, _) in zip(output_names, specs, strict=True):
            self.bind_symbols(name, shape)

    def get_output_name(self, call_name: str, index: int) -> str:
        return self._call_outputs[call_name][index]

    def add_captured_array(self, slot: int) -> str:
        return self.add_constant(np.asarray(self.trace.values[slot]))

    def add_operator(
        self, op_type: str, inputs: Sequence[str], specs: Any, attributes: dict[str, Any]
    ) -> str:
        """Add a node from ``emit_node``, whose outputs have ``specs``, and return the first."""
        context = onnx.checker.C.CheckerContext()
        context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": self.opset}
        placeholders = [f"output{index}" for index in range(len(specs))]
        try:
            node = onnx.helper.make_node(op_type, inputs, placeholders, **attributes)
            onnx.checker.check_node(node, context)
        except (onnx.checker.ValidationError, TypeError, ValueError) as error:
            raise FormatError(
                f"it is invalid in opset {self.opset}: {str(error).splitlines()[0]}"
            ) from None
        outputs = self.add_outputs(op_type, inputs, [dtype for _, dtype in specs], **attributes)
        self._add_call_outputs(outputs[0], outputs, specs)
        return outputs[0]

    def add_elementwise(self, node: Node, operand_names: Sequence[str]) -> str:
        function, dtype = node.params.function, node.operands[-1].dtype
        if function in IDENTITIES:
            return operand_names[0]
        if function == "cast" and "T" not in (dtype.kind, node.dtype.kind):
            return self._convert_dtype(operand_names[0], node.dtype)
        if function == "bitcast" and {dtype.kind, node.dtype.kind} <= {"i", "u"}:
            return self.cast(operand_names[0], node.dtype)
        is_mixed = function != "where" and dtype != node.operands[0].dtype
        if not is_mixed and find_operator(function, dtype):
            return self.apply_ufunc(function, *operand_names)
        formula = find_formula(function, dtype, is_mixed)
        if formula is None:
            raise FormatError(f"ONNX has no counterpart for dtype {get_dtype_name(dtype)}")
        result = formula(*(wrap_node(self.trace, operand) for operand in node.operands))
        return self.cast(self.export_node(result.get_node()), node.dtype)

    def _convert_dtype(self, name: str, dtype: DType) -> str:
        if is_float(self.dtypes[name]) and dtype.kind in "iu":
            name = self.cast(name, get_conversion_dtype(dtype))
        return self.cast(name, dtype)

    def apply_ufunc(self, function: str, *operand_names: str) -> str:
        """Apply the NumPy function named ``function``, if it is a single ONNX operator."""
        dtype = self.dtypes[operand_names[-1]]
        if (op_type := find_operator(function, dtype)) is None:
            raise FormatError(f"ONNX has no counterpart for dtype {get_dtype_name(dtype)}")
        return self.add_node(op_type, *operand_names)

    def add_reduction(self, function: str, name: str, axes: Sequence[int]) -> str:
        """Reduce ``axes`` to length 1 with the ufunc named ``function``."""
        dtype, axes_name = self.dtypes[name], self.add_sizes(axes)

        def count_true(mask: str) -> str:
            return self.add_node("ReduceSum", self.cast(mask, np.int64), axes_name)

        if dtype.kind == "b":
            op_type = find_operator(function, dtype)
            if op_type == "And":
                return self.add_node("Equal", count_true(self.add_node("Not", name)), 0)
            total = count_true(name)
            return self.cast(total if op_type == "Or" else self.add_node("Mod", total, 2), bool)
        is_extremum = function in ("maximum", "minimum")
        if is_extremum and dtype == np.uint64:  # int64 has the same order, with the top bit flipped
            flipped = self.add_node("BitwiseXor", name, 1 << 63)
            extremum = self.add_node(_REDUCTIONS[function], flipped, axes_name)
            return self.add_node("BitwiseXor", extremum, 1 << 63)
        result = self.add_node(_REDUCTIONS[function], name, axes_name)
        if is_extremum and is_float(dtype):
            return self._insert_nans(result, count_true(self.add_node("IsNaN", name)))
        return result

    def add_scatter(self, function: str | None, base: str, indices: str, updates: str) -> str:
        """Combine ``updates`` into ``base`` along axis 0, by the ufunc named ``function``."""
        reduction = _SCATTER_REDUCTIONS[function]
        result = self.add_node("ScatterElements", base, indices, updates, reduction=reduction)
        if reduction in ("max", "min") and is_float(self.dtypes[base]):
            base, updates = (
                self.cast(self.add_node("IsNaN", x), np.int32) for x in (base, updates)
            )
            return self._insert_nans(result, self.add_scatter("maximum", base, indices, updates))
        return result

    def _insert_nans(self, extrema: str, nan_counts: str) -> str:
        """Set ``extrema`` to NaN where ``nan_counts`` is not 0, which ONNX leaves unspecified."""
        return self.add_node("Where", self.cast(nan_counts, bool), np.nan, extrema)
