"""Restricts a graph to a region of its results: for tiles, windows and Dask chunks."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from opsrt.engine.ir.indices import Region, count_region_elements, make_full_region, merge_regions
from opsrt.engine.ir.node import Cropped, Node, sort_topologically
from opsrt.engine.primitives.elementwise import cast_node
from opsrt.engine.primitives.sources import make_constant
from opsrt.engine.primitives.view import broadcast_scalar, select_region

_MAX_REGIONS = 16  # of one node; more are always merged


def choose_regions(node: Node, requested: Collection[Region]) -> dict[Region, Region]:
    """Map each requested region of ``node`` to the region that is computed for it."""
    cover = merge_regions(requested)
    if len(requested) > 1:
        requested_count = sum(map(count_region_elements, requested))
        if count_region_elements(cover) <= requested_count or len(requested) > _MAX_REGIONS:
            return dict.fromkeys(requested, cover)
    if node.primitive.crops_strided_regions:
        return {region: region for region in requested}
    return {region: merge_regions([region]) for region in requested}


def select_subregion(node: Node, computed: Region, region: Region) -> Node:
    """Return ``region`` of an array, given the ``node`` that holds its ``computed`` region."""
    if region == computed:
        return node
    ranges = [
        range(r[0] - c.start, r[-1] + 1 - c.start, r.step)
        for r, c in zip(region, computed, strict=True)
    ]
    return select_region(node, tuple(ranges))


class CropPlan:
    """The regions of every node that ``region`` of ``roots``, which is not empty, depends on.

    Attributes:
        leaf_regions: The regions that are read of each node for which ``is_leaf`` holds.
        uncropped_nodes: The nodes that have no crop for their region, and are computed in full.
    """

    def __init__(self, roots: Sequence[Node], region: Region, is_leaf: Callable[[Node], bool]):
        self._roots, self._region = roots, region
        self.leaf_regions: dict[Node, list[Region]] = {}
        self.uncropped_nodes: list[Node] = []
        self._steps: list[tuple[Node, dict[Region, Region], dict[Region, Cropped]]] = []
        requests: dict[Node, dict[Region, None]] = {root: {region: None} for root in roots}
        order = sort_topologically(roots, lambda node: () if is_leaf(node) else node.operands)
        for node in reversed(order):
            requested = [part for part in requests.get(node, ()) if all(part)]
            if requested and is_leaf(node):
                self.leaf_regions[node] = requested
            elif requested:
                computed_regions, crops = self._plan_node(node, requested)
                self._steps.append((node, computed_regions, crops))
                for parts, _ in crops.values():
                    for operand, part in parts:
                        requests.setdefault(operand, {})[part] = None

    def _plan_node(
        self, node: Node, requested: list[Region]
    ) -> tuple[dict[Region, Region], dict[Region, Cropped]]:
        computed_regions, crops = choose_regions(node, requested), {}
        for region in dict.fromkeys(computed_regions.values()):
            crop = node.primitive.crop(node, region)
            if crop is None:
                self.uncropped_nodes.append(node)
                full = make_full_region(node.shape)
                parts = [(operand, make_full_region(operand.shape)) for operand in node.operands]
                return dict.fromkeys(requested, full), {full: (parts, node.params)}
            crops[region] = crop
        return computed_regions, crops

    def build(self, read_leaf: Callable[[Node, Region], Node] = select_region) -> list[Node]:
        """Return the cropped roots. ``read_leaf`` gives the node for one region of a leaf."""
        cropped = {
            (leaf, region): read_leaf(leaf, region)
            for leaf, regions in self.leaf_regions.items()
            for region in regions
        }

        def get_part(node: Node, region: Region) -> Node:
            if (node, region) not in cropped:  # it is empty
                zero = cast_node(make_constant(False, np.dtype(bool)), node.dtype)
                return broadcast_scalar(zero, tuple(map(len, region)))
            return cropped[node, region]

        for node, computed_regions, crops in reversed(self._steps):
            computed = {
                region: Node(node.primitive, tuple([get_part(*part) for part in parts]), params)
                for region, (parts, params) in crops.items()
            }
            for region, cover in computed_regions.items():
                cropped[node, region] = select_subregion(computed[cover], cover, region)
        return [cropped[root, self._region] for root in self._roots]
