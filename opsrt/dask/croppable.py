"""Rewrites the nodes whose own ``crop`` rule would read a whole axis for a bounded region."""

import math
from typing import Any

from opsrt.engine.ir.indices import Region, get_region_shape, make_full_region
from opsrt.engine.ir.node import Cropped, Node, sort_topologically
from opsrt.engine.ir.types import DType
from opsrt.engine.primitives import CONCATENATE, PAD, RESHAPE, VIEW
from opsrt.engine.primitives.view import Reshape, ViewParams, get_view_indices, select_region
from opsrt.graph.nodes import NodeList


class _SlicedReshape(Reshape):
    """A region of a reshape that merges axes. ``params`` is the shape and the region."""

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        return get_region_shape(params[1]), operands[0].dtype

    def decompose(self, node: Node) -> Node:
        shape, region = node.params
        return select_region(RESHAPE(*node.operands, params=shape), region)

    def _match_axes(self, node: Node) -> dict[int, int]:
        """Map each source axis to the result axis whose most significant part it is, if any."""
        source_shape, shape = node.operands[0].shape, node.shape
        axis_by_prefix = {math.prod(shape[:k]): k for k, size in enumerate(shape) if size > 1}
        matches = {}
        for source_axis, size in enumerate(source_shape):
            axis = axis_by_prefix.get(math.prod(source_shape[:source_axis]))
            if size > 1 and axis is not None and shape[axis] % size == 0:
                matches[source_axis] = axis
        return matches

    def crop(self, node: Node, region: Region) -> Cropped:
        (source,) = node.operands
        source_region, shape, ranges = [*make_full_region(source.shape)], [*node.shape], [*region]
        for source_axis, axis in self._match_axes(node).items():
            factor = node.shape[axis] // source.shape[source_axis]
            start, stop = region[axis].start, region[axis].stop
            source_region[source_axis] = covered = range(start // factor, -(-stop // factor))
            shape[axis] = len(covered) * factor
            ranges[axis] = range(start % factor, start % factor + stop - start)
        return [(source, tuple(source_region))], (tuple(shape), tuple(ranges))


_SLICED_RESHAPE = _SlicedReshape()


def _wrap_by_concatenation(node: Node) -> Node:
    """Return a periodic ``Pad`` as concatenations, each part of which reads one bounded region."""
    padded = node.operands[0]
    for axis, (before, after) in enumerate(node.params.widths):
        size, full = padded.shape[axis], make_full_region(padded.shape)
        if not (0 <= before <= size and 0 <= after <= size):
            return node
        ranges = filter(None, (range(size - before, size), range(size), range(after)))
        parts = [select_region(padded, (*full[:axis], r, *full[axis + 1 :])) for r in ranges]
        padded = CONCATENATE(*parts, params=axis) if len(parts) > 1 else padded
    return padded


def _rewrite_node(node: Node) -> Node:
    if node.primitive is RESHAPE:
        if (indices := get_view_indices(node)) is not None:
            return VIEW(*node.operands, params=ViewParams(node.shape, indices))
        return _SLICED_RESHAPE(*node.operands, params=(node.shape, make_full_region(node.shape)))
    if node.primitive is PAD and node.params.mode == "wrap":
        return _wrap_by_concatenation(node)
    return node


def make_croppable(body: NodeList) -> NodeList:
    """Return an equivalent of ``body`` for ``CropPlan``. Its crops need ``simplify`` to run."""
    rebuilt: dict[Node, Node] = {}
    for node in body.nodes:
        operands = [rebuilt[operand] for operand in node.operands]
        rebuilt[node] = _rewrite_node(node.primitive(*operands, params=node.params))
    roots = [rebuilt[root] for root in body.roots]
    return body._replace(nodes=sort_topologically(roots), roots=roots)
