"""Computes each output chunk of a traced graph from only the input regions that it reads."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.dask.chunks import BlockIndex, ChunkedArray, Chunks, as_chunked, make_chunking_error
from opsrt.dask.croppable import make_croppable
from opsrt.dask.subgraphs import AxisLinks, extract_subgraph, link_axes
from opsrt.dask.tasks import TaskFunction, TaskLayer
from opsrt.engine.execution.executable import Executable
from opsrt.engine.ir.indices import Region, get_region_shape, to_subscript
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.ir.types import Array, Shape
from opsrt.engine.passes.crop import CropPlan, choose_regions, select_subregion
from opsrt.engine.passes.simplify import simplify
from opsrt.engine.primitives import INPUT
from opsrt.engine.primitives.sources import InputParams
from opsrt.engine.primitives.view import select_region
from opsrt.errors import ShapeError
from opsrt.graph.nodes import NodeList

# Along one axis: the index of each block that a range overlaps, and the overlap within that block.
type BlockOverlaps = list[tuple[int, range]]


class _ChunkPlan:
    """What ``region`` of the roots of ``body`` reads. The client and the worker both derive it.

    Attributes:
        fetches: Each region that the task receives, with the input that it is part of.
        unbounded_slots: The inputs of the nodes that are computed in full for every chunk.
    """

    def __init__(self, body: NodeList, region: Region) -> None:
        self._body = body
        self._crop_plan = CropPlan(body.roots, region, lambda node: node.primitive is INPUT)
        self._covers = {
            leaf: choose_regions(leaf, regions)
            for leaf, regions in self._crop_plan.leaf_regions.items()
            if leaf.is_variable
        }
        upstream = sort_topologically(self._crop_plan.uncropped_nodes)
        self.unbounded_slots = {node.params.slot for node in upstream if node.primitive is INPUT}
        self.fetches = [
            (leaf, cover)
            for leaf, covers in self._covers.items()
            for cover in dict.fromkeys(covers.values())
        ]

    def compute_roots(self, blocks: Sequence[Array]) -> list[Array]:
        """Return the region of the roots, given an array for each of ``fetches``."""
        arrays: list[Any] = [None] * self._body.input_count + [*self._body.constants.values()]
        block_nodes = {}
        for (leaf, cover), block in zip(self.fetches, blocks, strict=True):
            if block.shape != (shape := get_region_shape(cover)):
                raise ShapeError(f"the chunks declare a block of shape {shape}, got {block.shape}")
            params = InputParams(len(arrays), shape, leaf.dtype, True)
            block_nodes[leaf, cover] = INPUT(params=params)
            arrays.append(block.astype(leaf.dtype, copy=False))

        def read_leaf(leaf: Node, region: Region) -> Node:
            if not leaf.is_variable:
                return select_region(leaf, region)
            cover = self._covers[leaf][region]
            return select_subregion(block_nodes[leaf, cover], cover, region)

        return Executable(simplify(self._crop_plan.build(read_leaf))).run(arrays)


def _join_pieces(pieces: Any, axis: int = 0) -> Array:
    """Concatenate nested lists of arrays, which have one level of nesting for each axis."""
    if not isinstance(pieces, list):
        return as_array(pieces)
    parts = [_join_pieces(piece, axis + 1) for piece in pieces]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def _compute_chunk(plain_body: dict[str, Any], region: Region, *pieces: Any) -> list[Array]:
    plan = _ChunkPlan(make_croppable(NodeList.from_plain_data(plain_body)), region)
    return plan.compute_roots(list(map(_join_pieces, pieces)))


def _copy_region(region: Region, block: Any) -> Array:
    """Copy the edge of a neighbouring block, so that the rest need not be sent or kept."""
    return np.array(as_array(block)[to_subscript(region)])


def _find_overlaps(offsets: Sequence[int], axis_range: range) -> BlockOverlaps:
    """``offsets`` holds the start of each block along an axis, followed by the axis's size."""
    start, stop = axis_range.start, axis_range.stop
    return [
        (k, range(max(start - offsets[k], 0), min(stop, offsets[k + 1]) - offsets[k]))
        for k in range(bisect_right(offsets, start) - 1, bisect_left(offsets, stop))
        if offsets[k] < offsets[k + 1]
    ]


def _fetch_pieces(
    layer: TaskLayer,
    array: ChunkedArray,
    overlaps: Sequence[BlockOverlaps],
    index: BlockIndex = (),
    region: Region = (),
) -> Any:
    """Return nested lists of the keys of the pieces of ``array`` that ``overlaps`` select."""
    if len(index) < array.ndim:
        return [
            _fetch_pieces(layer, array, overlaps, (*index, k), (*region, overlap))
            for k, overlap in overlaps[len(index)]
        ]
    block_shape = tuple(sizes[k] for sizes, k in zip(array.chunks, index, strict=True))
    key = array.name, *index
    is_whole = get_region_shape(region) == block_shape
    return key if is_whole else layer.add_task(partial(_copy_region, region), key)


def _derive_chunks(shape: Shape, links: AxisLinks, inputs: Sequence[ChunkedArray]) -> Chunks:
    """Cut each output axis where the input axes that reach it are cut, scaled to its size."""
    cuts = [{0, size} for size in shape]
    for (slot, input_axis), axis in links.output_axes:
        array = inputs[slot]
        input_size = max(array.shape[input_axis], 1)
        ends = accumulate(array.chunks[input_axis])
        cuts[axis].update(end * shape[axis] // input_size for end in ends)
    return tuple(tuple(b - a for a, b in pairwise(sorted(offsets))) for offsets in cuts)


def _reject_gathering(
    leaf: Node,
    region: Region,
    overlaps: Sequence[BlockOverlaps],
    links: AxisLinks,
    plan: _ChunkPlan,
) -> None:
    """Raise if ``region`` spans several blocks for any other reason than a halo."""
    slot, linked_axes = leaf.params.slot, {input_axis for input_axis, _ in links.output_axes}
    axes = []
    for axis, size in enumerate(leaf.shape):
        is_unbounded = slot in plan.unbounded_slots or (slot, axis) in links.consumed_axes
        is_gathered = is_unbounded and len(region[axis]) == size
        if len(overlaps[axis]) > 1 and (is_gathered or (slot, axis) not in linked_axes):
            axes.append(axis)
    if axes:
        raise make_chunking_error(axes)


def _split_subgraph(
    body: NodeList, inputs: Sequence[ChunkedArray], default_chunks: Chunks | None
) -> list[ChunkedArray]:
    """Return the roots of ``body``, which have one shape, with one task for each chunk."""
    compute = TaskFunction(partial(_compute_chunk, body.to_plain_data()))
    body = make_croppable(body)
    links, layer, keys = link_axes(body), TaskLayer(inputs), {}
    chunks = _derive_chunks(body.roots[0].shape, links, inputs)
    if default_chunks and not links.output_axes and not links.consumed_axes:
        chunks = tuple(tuple(filter(None, sizes)) for sizes in default_chunks)
    offsets = [[list(accumulate(sizes, initial=0)) for sizes in array.chunks] for array in inputs]
    ranges = [[range(*ends) for ends in pairwise(accumulate(sizes, initial=0))] for sizes in chunks]
    for index, region in zip(np.ndindex(*map(len, chunks)), product(*ranges), strict=True):
        plan, pieces = _ChunkPlan(body, region), []
        for leaf, cover in plan.fetches:
            overlaps = list(map(_find_overlaps, offsets[leaf.params.slot], cover))
            _reject_gathering(leaf, cover, overlaps, links, plan)
            pieces.append(_fetch_pieces(layer, inputs[leaf.params.slot], overlaps))
        keys[index] = layer.add_task(partial(compute, region), *pieces)
    return [layer.create_array(keys, k, chunks, root.dtype) for k, root in enumerate(body.roots)]


def split_by_regions(
    roots: Sequence[Node], values: Mapping[Node, Any], templates: Sequence[ChunkedArray] = ()
) -> list[ChunkedArray]:
    """Return the simplified ``roots`` as Dask arrays. ``values`` has the array of each leaf.

    A root that no input axis reaches, such as ``zeros_like(x)``, takes the chunks of the array in
    ``templates`` that has its shape.
    """
    chunks_by_shape = {array.shape: array.chunks for array in templates}
    arrays: dict[Node, Any] = {}
    roots_by_shape: dict[Shape, list[Node]] = {}
    for root in dict.fromkeys(roots):
        if root in values:
            arrays[root] = values[root]
        elif not root.size:
            arrays[root] = np.empty(root.shape, root.dtype)
        else:
            roots_by_shape.setdefault(root.shape, []).append(root)
    for shape, group in roots_by_shape.items():
        outputs = _split_subgraph(*extract_subgraph(group, values), chunks_by_shape.get(shape))
        arrays.update(zip(group, outputs, strict=True))
    return [as_chunked(arrays[root]) for root in roots]
