"""Finds the tensors and the value references in an ONNX model, including its subgraphs."""

from collections.abc import Iterator
from typing import Any

import onnx

type NamedTensors = Iterator[tuple[str, Any]]

# For each literal attribute of a Constant node: its field, its data type and the tensor's field.
_LITERAL_ATTRIBUTES = {
    "value_float": ("f", onnx.TensorProto.FLOAT, "float_data"),
    "value_floats": ("floats", onnx.TensorProto.FLOAT, "float_data"),
    "value_int": ("i", onnx.TensorProto.INT64, "int64_data"),
    "value_ints": ("ints", onnx.TensorProto.INT64, "int64_data"),
    "value_string": ("s", onnx.TensorProto.STRING, "string_data"),
    "value_strings": ("strings", onnx.TensorProto.STRING, "string_data"),
}


def get_constant_tensor(attribute: Any) -> Any:
    """Return an attribute of a Constant node as a tensor message, or ``None`` if it has none."""
    if attribute.ref_attr_name:
        return None
    if attribute.name not in _LITERAL_ATTRIBUTES:
        present = (name for name in ("t", "sparse_tensor") if attribute.HasField(name))
        return next((getattr(attribute, name) for name in present), None)
    attribute_field, data_type, tensor_field = _LITERAL_ATTRIBUTES[attribute.name]
    value, is_list = getattr(attribute, attribute_field), attribute.name.endswith("s")
    fields: Any = {tensor_field: value if is_list else [value]}
    return onnx.TensorProto(dims=[len(value)] if is_list else [], data_type=data_type, **fields)


def get_initializers(graph: Any) -> dict[str, Any]:
    """Return the dense and sparse initializers of ``graph`` by name."""
    dense = {tensor.name: tensor for tensor in graph.initializer}
    return dense | {sparse.values.name: sparse for sparse in graph.sparse_initializer}


def get_subgraphs(node: Any) -> list[Any]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def list_captured_names(node: Any) -> list[str]:
    """Return the names that the subgraphs of ``node`` read from their enclosing scopes."""
    captured: dict[str, None] = {}
    for graph in get_subgraphs(node):
        defined = {"", *get_initializers(graph), *(info.name for info in graph.input)}
        defined.update(name for child in graph.node for name in child.output)
        used = [name for child in graph.node for name in list_input_names(child)]
        used += [info.name for info in graph.output]
        captured |= dict.fromkeys(name for name in used if name not in defined)
    return list(captured)


def list_input_names(node: Any) -> list[str]:
    """Return the explicit inputs of ``node``, followed by those that its subgraphs capture."""
    return [*node.input, *list_captured_names(node)]


def iter_tensors(message: Any) -> NamedTensors:
    """Yield the name and the message of each tensor in a model, a graph or a function."""
    if not hasattr(message, "graph"):
        yield from _iter_graph_tensors(message, "")
        return
    yield from _iter_graph_tensors(message.graph, "")
    for function in message.functions:
        yield from _iter_graph_tensors(function, f"{function.name}/")
    for training_info in message.training_info:
        for field_name in "initialization", "algorithm":
            yield from _iter_graph_tensors(getattr(training_info, field_name), f"{field_name}/")


def _iter_graph_tensors(graph: Any, prefix: str) -> NamedTensors:
    for tensor in getattr(graph, "initializer", ()):
        yield f"{prefix}{tensor.name}", tensor
    for sparse in getattr(graph, "sparse_initializer", ()):
        yield f"{prefix}{sparse.values.name}", sparse
    for default in getattr(graph, "attribute_proto", ()):
        yield from _iter_attribute_tensors(default, f"{prefix}{default.name}")
    for node in graph.node:
        output_name = node.output[0] if node.output else node.op_type
        for attribute in node.attribute:
            tensor = get_constant_tensor(attribute) if node.op_type == "Constant" else None
            if tensor is not None:
                yield f"{prefix}{output_name}", tensor
            else:
                name = f"{prefix}{node.name or output_name}/{attribute.name}"
                yield from _iter_attribute_tensors(attribute, name)


def _iter_attribute_tensors(attribute: Any, name: str) -> NamedTensors:
    for field, value in attribute.ListFields():
        if field.name in ("t", "sparse_tensor"):
            yield name, value
        elif field.name in ("tensors", "sparse_tensors"):
            yield from ((f"{name}[{index}]", tensor) for index, tensor in enumerate(value))
        elif field.name == "g":
            yield from _iter_graph_tensors(value, f"{name}/")
        elif field.name == "graphs":
            for index, graph in enumerate(value):
                yield from _iter_graph_tensors(graph, f"{name}[{index}]/")
