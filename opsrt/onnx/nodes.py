"""An ONNX node as a callable."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

from opsrt.core.dtypes import Array
from opsrt.core.pickling import reduce_object
from opsrt.core.spec import Spec
from opsrt.errors import FormatError, TraceError
from opsrt.formats.importer.adapter_table import Adapter
from opsrt.formats.importer.nodes import Node
from opsrt.formats.importer.tracing import get_spec, is_traced
from opsrt.formats.tensors.documents import Document
from opsrt.formats.tensors.records import ReadOptions
from opsrt.onnx import control_flow, functions, model_traversal, type_inference
from opsrt.onnx.adapters import TABLE
from opsrt.onnx.tensors import ONNX

_MAX_FUNCTION_DEPTH = 32
_FIRST_CONTROL_FLOW_OPSETS = {"If": 1, "Scan": 9}


def normalize_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def parse_opsets(opset_imports: Any) -> dict[str, int]:
    return {normalize_domain(entry.domain): entry.version for entry in opset_imports}


def index_functions(protos: Iterable[Any]) -> dict[tuple[str, str, str], Any]:
    """Return the ``FunctionProto`` messages by domain, name and overload."""
    return {(normalize_domain(proto.domain), proto.name, proto.overload): proto for proto in protos}


class ModelContext(NamedTuple):
    """What a node's meaning depends on, besides its own message.

    Attributes:
        opsets: The opset version of each domain.
        functions: The model's own functions, from ``index_functions``.
        function_depth: The number of function calls that enclose the node.
    """

    opsets: Mapping[str, int]
    functions: Mapping[tuple[str, str, str], Any]
    document: Document
    options: ReadOptions
    function_depth: int = 0

    def load_array(self, name: str, tensor: Any) -> Array:
        return ONNX.make_record(name, tensor, self.document, self.options).numpy()

    def serialize_message(self, message: Any) -> bytes:
        """Return a node or a function as bytes that contain the values of all its tensors."""
        is_node = isinstance(message, onnx.NodeProto)
        copy = type(message).FromString(message.SerializeToString())
        holder = onnx.GraphProto(node=[copy]) if is_node else copy
        for name, tensor in model_traversal.iter_tensors(holder):
            for part in (tensor.values, tensor.indices) if hasattr(tensor, "indices") else [tensor]:
                if part.external_data or part.raw_data in self.document.payloads:
                    part.CopyFrom(numpy_helper.from_array(self.load_array(name, part), part.name))
        return bytes((holder.node[0] if is_node else holder).SerializeToString())


class OnnxNode(Node):
    def __init__(self, proto: Any, context: ModelContext) -> None:
        self.proto, self.context = proto, context
        self.type, self.name = str(proto.op_type), proto.name or next(iter(proto.output), "")
        self.input_names = model_traversal.list_input_names(proto)
        self.output_count = max((i + 1 for i, name in enumerate(proto.output) if name), default=1)
        domain = normalize_domain(proto.domain)
        self._opset = context.opsets.get(domain, 1)
        self._schema = None
        with suppress(onnx.defs.SchemaError, TypeError):
            self._schema = onnx.defs.get_schema(self.type, self._opset, domain)
        self._model_function = context.functions.get((domain, self.type, proto.overload))
        first_opset = _FIRST_CONTROL_FLOW_OPSETS.get(self.type)
        self._is_control_flow = (
            not domain and first_opset is not None and self._opset >= first_opset
        )
        self.adapter, self.attributes = TABLE.find_adapter(domain, self.type, self._opset), {}
        if self.adapter is not None:
            self.attributes = {item.name: self._parse_attribute(item) for item in proto.attribute}
        elif (domain, self.type) == ("", "Constant"):
            self.adapter = Adapter(self._load_constant)
        elif self._is_control_flow:
            self.adapter = Adapter(self._run_control_flow)
        elif self._model_function is not None or (
            self._schema is not None and functions.find_body_version(self._schema, self._opset)
        ):
            self.adapter = Adapter(self._run_function)

    def to_plain_data(self) -> dict[str, Any]:
        """Return the bytes, strings and integers from which ``from_plain_data`` rebuilds it."""
        may_call_functions = self._model_function is not None or self._is_control_flow
        model_functions = self.context.functions.values() if may_call_functions else ()
        return {
            "node": self.context.serialize_message(self.proto),
            "opsets": dict(self.context.opsets),
            "functions": list(map(self.context.serialize_message, model_functions)),
        }

    @classmethod
    def from_plain_data(cls, data: Mapping[str, Any]) -> Self:
        proto = onnx.NodeProto.FromString(data["node"])
        model_functions = index_functions(map(onnx.FunctionProto.FromString, data["functions"]))
        document = Document(proto, "NodeProto")
        return cls(proto, ModelContext(data["opsets"], model_functions, document, {}))

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_object("onnx node", data=self.to_plain_data())

    def get_output_name(self, index: int) -> str:
        return str(self.proto.output[index])

    def find_errors(self) -> list[str]:
        errors = super().find_errors()
        if self._is_control_flow and self.type == "Scan":  # a deferred body is not traced on load
            bodies = model_traversal.get_subgraphs(self.proto)
            children = [OnnxNode(proto, self.context) for body in bodies for proto in body.node]
            errors += [f"{node.type}: {error}" for node in children for error in node.find_errors()]
        if (function := self._model_function) is not None:
            declared = {*function.attribute, *(item.name for item in function.attribute_proto)}
        elif self._schema is not None and self.adapter is not None:
            declared = set(self._schema.attributes)
        else:
            return errors
        undeclared = (item.name for item in self.proto.attribute if item.name not in declared)
        errors += [f"the attribute {name!r} is not supported" for name in undeclared]
        return list(dict.fromkeys(errors))

    def infer_output_specs(self, inputs: Sequence[Any]) -> list[Spec]:
        if self._is_control_flow and self.type == "If":
            run_subgraph = partial(self._run_subgraph, inputs[1:])
            return control_flow.infer_if_specs(run_subgraph, len(self.proto.output))
        named = {name: value for name, value in zip(self.input_names, inputs, strict=True) if name}
        specs = {}
        if self._schema is not None:
            opsets = self.context.opsets
            specs = type_inference.infer_node_specs(self._schema, self.proto, named, opsets)
        fallback = Spec(None, next(iter(named.values())).dtype)
        return [specs.get(name, fallback) for name in self.proto.output[: self.output_count]]

    def _parse_attribute(self, attribute: Any) -> Any:
        if attribute.type == AttributeProto.TENSOR:
            return self.context.load_array(self.name, attribute.t)
        value = helper.get_attribute_value(attribute)
        if attribute.type == AttributeProto.STRINGS:
            return [item.decode(errors="surrogateescape") for item in value]
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value

    def _load_constant(self) -> Array:
        tensors = list(map(model_traversal.get_constant_tensor, self.proto.attribute))
        if len(tensors) != 1 or tensors[0] is None:
            raise FormatError("exactly one value attribute is required")
        return self.context.load_array(self.name, tensors[0])

    def _run_function(self, *inputs: Any) -> list[Any]:
        """Run the function body that defines this node's operator."""
        function = self._model_function
        if function is None:
            function = functions.build_schema_function(
                self._schema, self._opset, self.proto, inputs
            )
        if not function.node:
            if all(value is None or get_spec(value).is_known for value in inputs):
                raise FormatError("ONNX defines no function body for these inputs and attributes")
            raise TraceError("the function body depends on the shapes of the inputs")
        if self.context.function_depth > _MAX_FUNCTION_DEPTH:
            raise FormatError(f"function calls are nested more than {_MAX_FUNCTION_DEPTH} deep")
        context = self.context._replace(
            opsets={**self.context.opsets, **parse_opsets(function.opset_import)},
            function_depth=self.context.function_depth + 1,
        )
        attributes = {
            item.name: item for item in (*function.attribute_proto, *self.proto.attribute)
        }
        arguments = zip(function.input, inputs, strict=False)
        values = {name: value for name, value in arguments if value is not None}
        omitted_names = set(function.input) - set(values)
        for proto in function.node:
            bound = functions.bind_node(proto, attributes, omitted_names)
            OnnxNode(bound, context).validate().add_outputs(values)
        outputs = zip(function.output, self.proto.output, strict=False)
        return [values[name] if caller_name else np.empty(0) for name, caller_name in outputs]

    def _run_control_flow(self, *inputs: Any) -> list[Any]:
        """Run an ``If`` or a ``Scan``. ``inputs`` ends with the values that subgraphs capture."""
        explicit, captured = inputs[: len(self.proto.input)], inputs[len(self.proto.input) :]
        run_subgraph = partial(self._run_subgraph, captured)
        if self.type == "If":
            return control_flow.run_if(run_subgraph, *explicit)
        items = (item for item in self.proto.attribute if item.name != "body")
        attributes = {item.name: self._parse_attribute(item) for item in items}
        return control_flow.run_scan(
            run_subgraph, *explicit, has_traced_captures=any(map(is_traced, captured)), **attributes
        )

    def _run_subgraph(
        self, captured: Sequence[Any], attribute_name: str, inputs: Sequence[Any]
    ) -> list[Any]:
        """Return the outputs of the subgraph in the attribute ``attribute_name`` on ``inputs``."""
        graph = helper.get_node_attr_value(self.proto, attribute_name)
        values = dict(zip(self.input_names[len(self.proto.input) :], captured, strict=True))
        for name, tensor in model_traversal.get_initializers(graph).items():
            values[name] = self.context.load_array(name, tensor)
        values.update(zip((info.name for info in graph.input), inputs, strict=True))
        for proto in graph.node:
            OnnxNode(proto, self.context).validate().add_outputs(values)
        return [values[info.name] for info in graph.output]
