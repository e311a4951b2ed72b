"""Traces a call on Dask arrays, and turns the nodes of its graph into lazy arrays."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from opsrt.core.inlining import OpCallee
from opsrt.core.lazy_arrays import is_chunked
from opsrt.dask.batches import split_by_batch_items
from opsrt.dask.checks import attach_check, get_check_operands, is_blockwise
from opsrt.dask.chunks import ChunkedArray, ChunkingError, get_chunked_spec
from opsrt.dask.regions import split_by_regions
from opsrt.engine.ir.dims import is_static
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.passes.simplify import simplify
from opsrt.engine.primitives import CALL, INPUT, OUTPUT
from opsrt.engine.primitives.call import Callee
from opsrt.engine.tracing.recording import activate_trace, create_argument
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import as_tracer
from opsrt.engine.tracing.trees import flatten_tree
from opsrt.errors import OpError, ShapeError, TraceError
from opsrt.graph.nodes import NodeList
from opsrt.graph.tracing import GraphRecorder


def _split_call(callee: Callee, inputs: Sequence[ChunkedArray]) -> list[ChunkedArray]:
    """Return the outputs of one op: by input regions if it is traced, or else by batch items."""
    if not isinstance(callee, OpCallee):
        raise ShapeError(f"{callee.name} needs values, which a Dask array does not have yet")
    op = callee.op
    try:
        if op.jit or op.view:
            try:
                return _split_graph(_inline_ops(lambda _, xs: callee.record(xs), inputs), inputs)
            except (ChunkingError, TraceError) as error:
                if op.jit and not op.batch_rule and isinstance(error, ChunkingError):
                    raise
        return split_by_batch_items(callee, inputs)
    except OpError as error:
        op.raise_with_op_name(error)
        raise


def _split_graph(body: NodeList, inputs: Sequence[ChunkedArray]) -> list[ChunkedArray]:
    """Return the roots of ``body`` as lazy arrays, which raise the errors of its checks."""
    if not all(is_static(node.shape) for node in body.nodes if node.primitive is not OUTPUT):
        raise ShapeError(
            "a traced step needs chunks of known sizes, got a size that depends on values; "
            "call the op that produces it separately, and then .compute_chunk_sizes()"
        )
    checks = [node for node in body.nodes if node.primitive is CALL and node.params.callee.is_check]
    check_operands = list(map(get_check_operands, checks))
    simplified = simplify([*body.roots, *chain.from_iterable(check_operands)])
    values: dict[Node, Any] = {}
    outputs_by_call: dict[Node, list[ChunkedArray]] = {}
    for node in sort_topologically(simplified):
        if node.primitive is INPUT:
            slot = node.params.slot
            values[node] = inputs[slot] if slot < body.input_count else body.constants[slot]
        elif node.primitive is CALL:
            operands = split_by_regions(node.operands, values)
            outputs_by_call[node] = _split_call(node.params.callee, operands)
        elif node.primitive is OUTPUT:
            values[node] = outputs_by_call[node.operands[0]][node.params]
    remaining = iter(simplified)
    roots = [next(remaining) for _ in body.roots]
    outputs = split_by_regions(roots, values, templates=inputs)
    for check, traced_operands in zip(checks, check_operands, strict=True):
        operand_nodes = [next(remaining) for _ in traced_operands]
        operands = split_by_regions(operand_nodes, values)
        is_per_block = is_blockwise(roots, operand_nodes)
        outputs = attach_check(check.params.callee, operands, outputs, is_per_block)
    return outputs


def _inline_ops(
    function: Callable[[Trace, Sequence[Any]], Sequence[Any]], inputs: Sequence[ChunkedArray]
) -> NodeList:
    """Return the graph of ``function(trace, tracers)``, in which traced ops are inlined."""
    trace = Trace(has_values=False)
    with activate_trace(trace):
        tracers = [create_argument(trace, get_chunked_spec(array)) for array in inputs]
        input_nodes = [tracer.get_node() for tracer in tracers]
        roots = [as_tracer(output).get_node() for output in function(trace, tracers)]
    return NodeList.from_trace(trace, input_nodes, roots)


def call_function(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Return the lazy result of an op, a graph or a plain function on nested Dask arrays."""
    leaves, treedef = flatten_tree((tuple(args), kwargs))
    inputs = list(filter(is_chunked, leaves))
    recorder = GraphRecorder(list(map(get_chunked_spec, inputs)))
    tracers = iter(recorder.inputs)
    args, kwargs = treedef.unflatten(next(tracers) if is_chunked(x) else x for x in leaves)
    with activate_trace(recorder.trace):
        result = enter_function(recorder.trace, function)(*args, **kwargs)
    body, result_treedef = recorder.build_graph(result, ()).body, flatten_tree(result)[1]
    with suppress(ChunkingError, TraceError):
        return result_treedef.unflatten(
            iter(_split_graph(_inline_ops(body.replay, inputs), inputs))
        )
    # Each op is then split on its own: it may declare batch axes, and an error can name it.
    return result_treedef.unflatten(iter(_split_graph(body, inputs)))
