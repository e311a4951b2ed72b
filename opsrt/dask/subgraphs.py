"""Extracts the part of a graph between its calls, and relates its input axes to its output axes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opsrt.core.lazy_arrays import is_chunked
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.primitives import INPUT, VIEW
from opsrt.engine.primitives.sources import InputParams
from opsrt.graph.nodes import NodeList

type InputAxis = tuple[int, int]  # the slot of an input, and one of its axes


def extract_subgraph(
    roots: Sequence[Node], values: Mapping[Node, Any]
) -> tuple[NodeList, list[Any]]:
    """Return the graph from the nodes in ``values`` to ``roots``, and the Dask arrays it reads.

    These arrays are the graph's inputs. The NumPy arrays among ``values`` become its constants.
    """
    nodes = sort_topologically(roots, lambda node: () if node in values else node.operands)
    inputs = [node for node in nodes if node in values and is_chunked(values[node])]
    constants = [node for node in nodes if node in values and not is_chunked(values[node])]
    rebuilt = {
        node: INPUT(params=InputParams(slot, node.shape, node.dtype, slot < len(inputs)))
        for slot, node in enumerate([*inputs, *constants])
    }
    leaves = list(rebuilt.values())
    for node in nodes:
        if node not in values:
            operands = [rebuilt[operand] for operand in node.operands]
            rebuilt[node] = node.primitive(*operands, params=node.params)
    new_roots = [rebuilt[root] for root in roots]
    arrays = {slot: values[node] for slot, node in enumerate(constants, len(inputs))}
    body = NodeList(sort_topologically([*leaves, *new_roots]), new_roots, len(inputs), arrays, {})
    return body, [values[node] for node in inputs]


class AxisLinks(NamedTuple):
    """How the input axes of a graph reach its roots.

    Attributes:
        output_axes: The pairs of an input axis and an axis of the roots that it becomes.
        consumed_axes: The input axes that some node reduces, gathers from or merges.
    """

    output_axes: set[tuple[InputAxis, int]]
    consumed_axes: set[InputAxis]


def link_axes(body: NodeList) -> AxisLinks:
    links: dict[Node, set[tuple[InputAxis, int]]] = {}
    consumed_axes = set()
    for node in body.nodes:
        links[node] = set()
        if node.primitive is INPUT and node.is_variable:
            links[node] = {((node.params.slot, axis), axis) for axis in range(len(node.shape))}
        for operand_index, operand in enumerate(node.operands):
            for input_axis, operand_axis in links[operand]:
                if (axis := node.primitive.map_axis(node, operand_index, operand_axis)) is not None:
                    links[node].add((input_axis, axis))
                elif node.primitive is not VIEW:  # a view drops an axis by reading one index
                    consumed_axes.add(input_axis)
    return AxisLinks({link for root in body.roots for link in links[root]}, consumed_axes)
