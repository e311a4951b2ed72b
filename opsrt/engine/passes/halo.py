"""Finds how far the stencils of a graph read beyond the element that they compute."""

from collections.abc import Sequence

from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.primitives import PAD
from opsrt.engine.primitives.pad import get_stencil_radii


def measure_halo(
    roots: Sequence[Node], leaves: Sequence[Node] = (), *, undefined_only: bool = False
) -> dict[int, int]:
    """Return the total stencil radius along each axis of ``roots`` that has one, y before x.

    With ``undefined_only``, count from the first stencil whose border is undefined. The result is
    then the width of the frame that has no meaningful values.
    """
    halos: dict[Node, dict[int, int]] = {}
    for node in sort_topologically(roots, lambda node: () if node in leaves else node.operands):
        halo = halos[node] = {}
        if node in leaves:
            continue
        for index, operand in enumerate(node.operands):
            for axis, radius in halos[operand].items():
                if (mapped := node.primitive.map_axis(node, index, axis)) is not None:
                    halo[mapped] = max(halo.get(mapped, 0), radius)
        if node.primitive is PAD and node.params.radii:
            if halo or not undefined_only or node.params.mode == "undefined":
                radii = get_stencil_radii(node).items()
                halos[node] = {axis: halo.pop(axis, 0) + radius for axis, radius in radii} | halo
    merged: dict[int, int] = {}
    for root in roots:
        merged |= {axis: max(radius, merged.get(axis, 0)) for axis, radius in halos[root].items()}
    return merged
