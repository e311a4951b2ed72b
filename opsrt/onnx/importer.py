"""Loads ONNX models as graphs, and single nodes as callables."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import onnx

from opsrt.errors import ArgumentError, FormatError
from opsrt.formats.importer.graph_builder import (
    GraphBuilder,
    check_output_names,
    sort_topologically,
)
from opsrt.formats.importer.nodes import Node
from opsrt.formats.importer.optional_inputs import GraphWithOptionalInputs
from opsrt.formats.tensors.documents import Document
from opsrt.formats.tensors.records import ReadOptions, check_options
from opsrt.graph.tracing import Graph
from opsrt.onnx.model_traversal import get_initializers, list_input_names
from opsrt.onnx.nodes import ModelContext, OnnxNode, index_functions, normalize_domain, parse_opsets
from opsrt.onnx.tensors import ONNX
from opsrt.onnx.type_inference import parse_spec


def from_node(node: Any, opset: int | None = None) -> Node:
    """Return a ``NodeProto`` as a callable, with its meaning in ``opset`` or else the newest."""
    if not isinstance(node, onnx.NodeProto):
        raise ArgumentError(f"from_node needs an onnx.NodeProto, got {type(node).__name__}")
    newest = onnx.defs.onnx_opset_version()
    opsets = {"": newest, normalize_domain(node.domain): opset or newest}
    return OnnxNode(node, ModelContext(opsets, {}, Document(node, "NodeProto"), {})).validate()


def load_graph(
    model: Any, outputs: Sequence[str] | str | None = None, **options: Unpack[ReadOptions]
) -> Graph:
    """Return ``model`` as a ``Graph``, with its constants folded.

    ``outputs`` names the values to compute, by default the model's own outputs. An input that has
    an initializer is optional, and is passed by name. The options are those of ``describe_tensor``.
    """
    check_options(options)
    document = ONNX.open_model(model, options.get("format"))
    message = document.message
    if not hasattr(message, "graph"):
        raise FormatError("load_graph needs a ModelProto, since only that lists the opsets")
    opsets, functions = parse_opsets(message.opset_import), index_functions(message.functions)
    build_variant = partial(
        _build_graph, ModelContext(opsets, functions, document, options), outputs
    )
    graph, initializers = build_variant(()), get_initializers(message.graph)
    optional_names = [info.name for info in message.graph.input if info.name in initializers]
    return (
        GraphWithOptionalInputs(graph, optional_names, build_variant) if optional_names else graph
    )


def _build_graph(
    context: ModelContext, outputs: Sequence[str] | str | None, overridden_names: Sequence[str]
) -> Graph:
    """Trace the model. The initializers in ``overridden_names`` become its last inputs."""
    graph = context.document.message.graph
    initializers = get_initializers(graph)
    input_types = {info.name: info.type for info in graph.input}
    producers = {name: i for i, node in enumerate(graph.node) for name in node.output if name}
    defined_names = {*producers, *initializers, *input_types}

    def get_dependencies(name: str) -> list[str]:
        names = list_input_names(graph.node[producers[name]]) if name in producers else []
        return list(filter(None, names))

    if outputs is None:
        output_names = [info.name for info in graph.output]
    else:
        output_names = check_output_names(outputs, defined_names)
    used_names = dict.fromkeys(sort_topologically(output_names, get_dependencies))
    required_names = [
        name
        for name in input_types
        if name not in initializers and (outputs is None or name in used_names)
    ]
    input_specs, errors = {}, []
    for name in *required_names, *overridden_names:
        try:
            input_specs[name] = parse_spec(input_types[name])
        except FormatError as error:
            errors.append(f"the input {name!r}: {error}")
    errors += [f"no node computes {name!r}" for name in used_names if name not in defined_names]
    builder = GraphBuilder(context.document.label, input_specs, errors)
    for name in used_names:
        if name in initializers and name not in overridden_names:
            builder.values[name] = context.load_array(name, initializers[name])
    for index in dict.fromkeys(producers[name] for name in used_names if name in producers):
        builder.add_node(OnnxNode(graph.node[index], context))
    return builder.build_graph(output_names)
