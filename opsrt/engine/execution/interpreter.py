"""The NumPy engine: evaluates the nodes of a kernel, one cache-sized tile at a time."""

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from opsrt.engine.ir.indices import Region, merge_regions, split_into_tiles, to_subscript
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.ir.types import Array, is_float
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.passes.crop import CropPlan
from opsrt.engine.primitives import CONCATENATE, RESHAPE, VIEW
from opsrt.runtime import python_threads

TILE_ELEMENTS = 1 << 17
_MAX_TILE_GROWTH = 12  # for kernels whose intermediates are single channels of the result
_MAX_CACHED_STEPS = 2048  # over all the tiles; a longer plan is made again for each run


def canonicalize_nans(array: Array) -> None:
    """Give every NaN the same sign and payload, which processors and compilers leave open."""
    if array.dtype.kind == "c":
        canonicalize_nans(array.real)
        canonicalize_nans(array.imag)
    elif is_float(array.dtype):
        has_fast_maximum = array.itemsize >= 4 and array.flags.c_contiguous and array.size
        if not has_fast_maximum or np.isnan(array.max()):
            np.copyto(array, np.nan, where=np.isnan(array), casting="unsafe")


class _TileProgram:
    """The NumPy calls that compute ``roots`` from ``inputs`` and store them at ``subscript``."""

    def __init__(self, roots: Sequence[Node], inputs: Sequence[Node], subscript: Any) -> None:
        slots = {node: slot for slot, node in enumerate(inputs)}
        nodes = sort_topologically(roots, lambda node: () if node in slots else node.operands)
        nodes = [node for node in nodes if node not in slots]
        slots |= {node: slot for slot, node in enumerate(nodes, len(inputs))}
        last_readers = {operand: node for node in nodes for operand in node.operands}
        self._subscript, self._root_slots = subscript, [slots[root] for root in roots]
        self._steps = [
            (
                node.primitive.make_evaluator(node),
                [slots[operand] for operand in node.operands],
                [slots[x] for x in node.operands if last_readers[x] is node and x not in roots],
            )
            for node in nodes
        ]

    @np.errstate(all="ignore")
    def run(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        values: list[Any] = list(inputs)
        for function, operand_slots, dead_slots in self._steps:
            values.append(function(*[values[slot] for slot in operand_slots]))
            for slot in dead_slots:
                values[slot] = None
        results = [values[slot] for slot in self._root_slots]
        # In place, a result may still be a view of an output. NumPy also empties a string that is
        # assigned to itself.
        if len(results) > 1 or outputs[0].dtype.kind == "T":
            is_aliased = [
                any(np.may_share_memory(x, output) for output in outputs) for x in results
            ]
            results = [x.copy() if copy else x for x, copy in zip(results, is_aliased, strict=True)]
        for output, result in zip(outputs, results, strict=True):
            target = output[self._subscript]
            target[...] = result
            canonicalize_nans(target)


class TiledInterpreter:
    """Runs a kernel on NumPy, with one program for each tile of its results."""

    def __init__(self, kernel: Kernel, inputs: Sequence[Node]) -> None:
        self._kernel, self._inputs = kernel, inputs
        computed = [x for x in kernel.nodes if x.primitive not in (VIEW, RESHAPE, CONCATENATE)]
        size, largest = math.prod(kernel.shape), max((x.size for x in computed), default=1)
        tile_size = TILE_ELEMENTS * min(size / largest, _MAX_TILE_GROWTH)
        self._tiles = (
            list(split_into_tiles(kernel.shape, int(tile_size))) if size > tile_size else []
        )
        self._get_program: Callable[[Region], _TileProgram] = self._plan_tile
        if len(self._tiles) * len(kernel.nodes) <= _MAX_CACHED_STEPS:
            self._get_program = cache(self._plan_tile)
        self._whole = None if self._tiles else _TileProgram(kernel.roots, inputs, ...)

    def _crop_kernel(self, tile: Region) -> CropPlan:
        return CropPlan(self._kernel.roots, tile, lambda node: node not in self._kernel.nodes)

    def _plan_tile(self, tile: Region) -> _TileProgram:
        return _TileProgram(self._crop_kernel(tile).build(), self._inputs, to_subscript(tile))

    @cached_property
    def unsafe_inputs(self) -> set[int]:
        """The inputs that no output may alias, since some tile reads beyond its own region."""
        unsafe = set()
        for tile in self._tiles:
            for node, regions in self._crop_kernel(tile).leaf_regions.items():
                if node.shape != self._kernel.shape or merge_regions([tile, *regions]) != tile:
                    unsafe.add(node)
        return {index for index, node in enumerate(self._inputs) if node in unsafe}

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self._whole:
            self._whole.run(inputs, outputs)
        else:
            python_threads.each(
                lambda tile: self._get_program(tile).run(inputs, outputs), self._tiles
            )
