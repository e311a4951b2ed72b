"""``export_graph``: traces a graph down to primitives, and assembles their nodes into a model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import onnx

import opsrt.onnx.export.mappings  # noqa: F401 (registers the mappings of the built-in ops)
from opsrt.engine.ir.dims import Dim
from opsrt.engine.ir.node import Node
from opsrt.engine.tracing.recording import activate_trace, create_argument
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import is_tracer
from opsrt.engine.tracing.trees import flatten_tree
from opsrt.errors import ArgumentError, FormatError
from opsrt.graph.tracing import Graph
from opsrt.onnx.export.builder import OnnxBuilder
from opsrt.onnx.export.dtypes import get_data_type
from opsrt.onnx.export.mapping_table import record_exported_call
from opsrt.onnx.export.saving import embed_constants, save_model

MIN_OPSET, DEFAULT_OPSET = 18, 20


def _choose_output_names(graph: Graph, result: Any) -> list[str]:
    """Return unique names: those of the graph, of the fields or keys of ``result``, or numbers."""
    count = len(graph.outputs)
    fields = result._asdict() if hasattr(result, "_asdict") else result
    if graph.output_names:
        preferred = list(graph.output_names)
    elif isinstance(fields, Mapping) and all(map(is_tracer, fields.values())):
        keys_by_id = {id(value): str(key) for key, value in fields.items()}
        preferred = [keys_by_id[id(leaf)] for leaf in flatten_tree(result)[0]]
    else:
        preferred = [f"output{index}" for index in range(count)] if count > 1 else ["output"]
    names: list[str] = []
    for name in preferred:
        while not name or name in names or name in graph.input_names:
            name += "_"
        names.append(name)
    return names


def _describe_values(
    builder: OnnxBuilder, role: str, nodes: Mapping[str, Node], axis_names: Mapping[str, str]
) -> list[Any]:
    """Return the ``ValueInfoProto``s of the inputs or outputs ``nodes``, or record why not."""
    descriptions = []
    for name, node in nodes.items():
        try:
            if node.shape is None:
                raise FormatError("it needs a known rank")
            sizes = [axis_names.get(n.text) if type(n) is Dim else int(n) for n in node.shape]
            descriptions.append(
                onnx.helper.make_tensor_value_info(name, get_data_type(node.dtype), sizes)
            )
        except FormatError as error:
            builder.problems.append(f"the {role} {name!r}: {error}")
    return descriptions


def _raise_problems(problems: Sequence[str]) -> None:
    if problems:
        lines = "".join(f"\n  {problem}" for problem in dict.fromkeys(problems))
        raise FormatError(f"the graph cannot be exported to ONNX:{lines}")


def _build_model(graph: Graph, opset: int) -> tuple[Any, OnnxBuilder]:
    """Return the model without its initializers, and the builder that holds their arrays."""
    trace = Trace(has_values=False, records_locations=True)
    trace.call_hook = record_exported_call
    arguments = [create_argument(trace, spec.to_symbolic()) for spec in graph.inputs]
    inputs = {name: x.get_node() for name, x in zip(graph.input_names, arguments, strict=True)}
    unranked = [name for name, node in inputs.items() if node.shape is None]
    _raise_problems([f"the input {name!r}: it needs a known rank" for name in unranked])
    result = graph.replay(trace, arguments)
    output_names = _choose_output_names(graph, result)
    builder = OnnxBuilder(trace, opset, [*inputs, *output_names])
    axis_names: dict[str, str] = {}
    for name, node in inputs.items():
        builder.set_name(node, name)
        axis_names |= {n.text: f"{name}_{k}" for k, n in enumerate(node.shape) if type(n) is Dim}
    input_infos = _describe_values(builder, "input", inputs, axis_names)
    with activate_trace(trace):
        roots = [leaf.get_node() for leaf in flatten_tree(result)[0]]
        outputs = dict(zip(output_names, roots, strict=True))
        for name, root in outputs.items():
            identity = onnx.helper.make_node("Identity", [builder.export_node(root)], [name])
            builder.nodes.append(identity)
    output_infos = _describe_values(builder, "output", outputs, axis_names)
    _raise_problems(builder.problems)
    nodes = _remove_unused_values(builder, output_names)
    model = onnx.helper.make_model_gen_version(
        onnx.helper.make_graph(nodes, "graph", input_infos, output_infos),
        opset_imports=[onnx.helper.make_opsetid("", opset)],
        producer_name="opsrt",
    )
    return model, builder


def _remove_unused_values(builder: OnnxBuilder, output_names: Sequence[str]) -> list[Any]:
    """Return the nodes that ``output_names`` depend on, and drop the other constants."""
    used_names, nodes = set(output_names), []
    for node in reversed(builder.nodes):
        if used_names.intersection(node.output):
            nodes.append(node)
            used_names.update(node.input)
    builder.constants = {name: x for name, x in builder.constants.items() if name in used_names}
    return nodes[::-1]


def export_graph(
    graph: Graph, path: str | os.PathLike[str] | None = None, *, opset: int = DEFAULT_OPSET
) -> onnx.ModelProto:
    """Return ``graph`` as a model of standard operators of ``opset``, and save it to ``path``.

    Unknown sizes become dynamic axes. One ``FormatError`` lists all that cannot be exported, before
    any file is written. Over 256 MiB of constants are saved in ``path`` plus ``".data"``; the
    returned model always holds its constants.
    """
    if not isinstance(graph, Graph):
        raise ArgumentError(
            f"export_graph needs a Graph, got {type(graph).__name__}; "
            "opsrt.trace(function, *specs) returns one"
        )
    newest = onnx.defs.onnx_opset_version()
    if type(opset) is not int or not MIN_OPSET <= opset <= newest:
        raise ArgumentError(f"'opset' needs an integer from {MIN_OPSET} to {newest}, got {opset!r}")
    model, builder = _build_model(graph, opset)
    if path is not None:
        save_model(model, builder.constants, path)
    embed_constants(model, builder.constants)
    return model  # type: ignore[no-any-return]
