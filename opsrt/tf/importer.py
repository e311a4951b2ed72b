"""Loads frozen TensorFlow graphs as graphs, and single nodes as callables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from opsrt.core.spec import Spec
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
from opsrt.tf.messages import MESSAGE_CLASSES
from opsrt.tf.nodes import TensorFlowNode, get_node_name, get_value_name
from opsrt.tf.tensors import TENSORFLOW, get_graph_defs

_PLACEHOLDER_TYPES = ("Placeholder", "PlaceholderV2")
_FIRST_PRODUCER_WITH_SCALAR_PLACEHOLDERS = 22  # earlier, an empty shape meant an unknown rank


def from_node(node: Any) -> Node:
    """Return a ``NodeDef``, either TensorFlow's message or its bytes, as a callable."""
    if isinstance(node, bytes):
        node = TENSORFLOW.open_document(
            node, None, "node", lambda *_: MESSAGE_CLASSES["NodeDef"], lambda message: message.op
        ).message
    if getattr(getattr(node, "DESCRIPTOR", None), "full_name", "") != "tensorflow.NodeDef":
        raise ArgumentError(f"from_node needs a NodeDef, got {type(node).__name__}")
    return TensorFlowNode(node, Document(node, "NodeDef"), {}).validate()


def load_graph(
    model: Any, outputs: Sequence[str] | str | None = None, **options: Unpack[ReadOptions]
) -> Graph:
    """Return the frozen GraphDef ``model`` as a ``Graph``, with its constants folded.

    ``outputs`` names the tensors to compute. The default is a ``tf.function``'s results, or else
    the outputs of the nodes that have no consumer. A ``PlaceholderWithDefault`` is an optional
    input, which is passed by name. The options are those of ``describe_tensor``.
    """
    check_options(options)
    document = TENSORFLOW.open_model(model, options.get("format"))
    if document.message.DESCRIPTOR.name == "SavedModel":
        raise FormatError(
            f"{document.label}: a SavedModel needs freezing first, with TensorFlow's "
            "convert_variables_to_constants_v2; load the GraphDef that it gives"
        )
    graph_def = get_graph_defs(document.message)[0]
    build_variant = partial(_build_graph, graph_def, document, options, outputs)
    graph = build_variant(())
    optional_names = [node.name for node in graph_def.node if node.op == "PlaceholderWithDefault"]
    return (
        GraphWithOptionalInputs(graph, optional_names, build_variant) if optional_names else graph
    )


def _find_custom_gradient_copies(protos: Mapping[str, Any]) -> set[str]:
    """Return the unused ``Identity`` nodes that ``tf.custom_gradient`` leaves in a graph.

    It adds one for each result, directly before an ``IdentityN`` that starts with those results.
    """
    copies: set[str] = set()
    identities: list[Any] = []
    for proto in protos.values():
        if proto.op == "IdentityN" and "_gradient_op_type" in proto.attr:
            sources = [node.input[:1] for node in identities]
            if proto.input[:1] in sources:
                copies.update(node.name for node in identities[sources.index(proto.input[:1]) :])
        if proto.op == "Identity":
            identities.append(proto)
        else:
            identities.clear()
    return copies


def _find_default_outputs(protos: Mapping[str, Any]) -> list[str]:
    """Return the nodes that are a ``tf.function``'s results, or else those without a consumer."""
    consumed = {get_node_name(name) for proto in protos.values() for name in proto.input}
    consumed |= _find_custom_gradient_copies(protos)
    sinks = [name for name, proto in protos.items() if name not in consumed and proto.op != "NoOp"]
    results = [name for name in sinks if re.fullmatch(r"Identity(_\d+)?", name)]
    if results:
        return sorted(results, key=lambda name: (len(name), name))
    non_computing_types = ("Assert", "Const", *_PLACEHOLDER_TYPES)
    return [name for name in sinks if protos[name].op not in non_computing_types] or sinks


def _parse_placeholder_spec(node: TensorFlowNode, producer_version: int) -> Spec:
    shape = node.parse_attribute("shape") if "shape" in node.proto.attr else None
    is_legacy = producer_version < _FIRST_PRODUCER_WITH_SCALAR_PLACEHOLDERS
    if shape == [] and node.type == "Placeholder" and is_legacy:
        shape = None
    return Spec(shape, node.parse_attribute("dtype"))


def _build_graph(
    graph_def: Any,
    document: Document,
    options: ReadOptions,
    outputs: Sequence[str] | str | None,
    overridden_names: Sequence[str],
) -> Graph:
    """Trace ``graph_def``. The nodes in ``overridden_names`` become its last inputs."""
    protos = {proto.name: proto for proto in graph_def.node}

    def get_dependencies(name: str) -> Iterable[str]:
        is_leaf = name not in protos or name in overridden_names
        return () if is_leaf else map(get_node_name, protos[name].input)

    if outputs is None:
        output_names = _find_default_outputs(protos)
    else:
        output_names = list(map(get_value_name, [outputs] if isinstance(outputs, str) else outputs))
        check_output_names(list(map(get_node_name, output_names)), protos)
    used_names = dict.fromkeys(
        sort_topologically(map(get_node_name, output_names), get_dependencies)
    )
    required_names = [
        name
        for name, proto in protos.items()
        if proto.op in _PLACEHOLDER_TYPES and (outputs is None or name in used_names)
    ]
    input_names = dict.fromkeys([*required_names, *overridden_names])
    errors = [f"no node computes {name!r}" for name in used_names if name not in protos]
    nodes, input_specs = [], {}
    for name in filter(protos.__contains__, input_names | used_names):
        try:
            node = TensorFlowNode(protos[name], document, options)
            if name in input_names:
                input_specs[name] = _parse_placeholder_spec(node, graph_def.versions.producer)
            else:
                nodes.append(node)
        except FormatError as error:
            errors.append(f"{protos[name].op}: {error}")
    builder = GraphBuilder(document.label, input_specs, errors)
    for node in nodes:
        if node.type not in ("NoOp", "Assert"):
            builder.add_node(node)
    if outputs is None:  # expand each node to all of its outputs
        output_names = [
            value
            for name in output_names
            for value in builder.values
            if get_node_name(value) == name
        ] or output_names
    for node in nodes:
        if node.type == "Assert":
            builder.add_assertion(node, output_names[0])
    return builder.build_graph(output_names)
