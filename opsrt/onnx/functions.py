"""The function bodies that define ONNX operators, in a schema or in the model."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import onnx

from opsrt.onnx.model_traversal import get_subgraphs
from opsrt.onnx.type_inference import make_type_proto


def find_body_version(schema: Any, opset: int) -> int | None:
    """Return the opset of the ``schema``'s function body that suits ``opset``, if it has a body.

    That is the newest one up to ``opset``, or else the oldest one.
    """
    versions = *schema.function_opset_versions, *schema.context_dependent_function_opset_versions
    return min(versions, key=lambda version: (version > opset, abs(version - opset)), default=None)


def build_schema_function(schema: Any, opset: int, node: Any, inputs: Sequence[Any]) -> Any:
    """Return the ``FunctionProto`` that defines ``node`` for ``inputs``, with its defaults."""
    version = find_body_version(schema, opset)
    if version in schema.function_opset_versions:
        data = schema.get_function_with_opset_version(version)
    else:
        padded_inputs = [*inputs, *[None] * (len(node.input) - len(inputs))]
        types = [make_type_proto(value).SerializeToString() for value in padded_inputs]
        data = schema.get_context_dependent_function_with_opset_version(
            version, node.SerializeToString(), types
        )
    function = onnx.FunctionProto.FromString(data)
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.type)
    return function


def bind_node(node: Any, attributes: Mapping[str, Any], omitted_names: Collection[str]) -> Any:
    """Return a copy of a function's ``node`` that is specialized for one call.

    Attribute references take their values from the caller's ``attributes``, and the inputs in
    ``omitted_names`` become omitted inputs. The same applies to the nodes of its subgraphs.
    """
    inputs = ["" if name in omitted_names else name for name in node.input]
    bound = onnx.helper.make_node(node.op_type, inputs, node.output, node.name, domain=node.domain)
    bound.overload = node.overload
    for attribute in node.attribute:
        value = attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if value is not None:
            bound.attribute.append(value)
            bound.attribute[-1].name = attribute.name
    for graph in get_subgraphs(bound):
        for child in graph.node:
            child.CopyFrom(bind_node(child, attributes, omitted_names))
    return bound
