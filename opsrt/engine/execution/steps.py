"""Runs one step of a partitioned graph, and chooses its engine."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import attrgetter
from time import perf_counter
from typing import Any

import numpy as np

from opsrt.engine.execution.interpreter import TiledInterpreter, canonicalize_nans
from opsrt.engine.ir.node import Node
from opsrt.engine.ir.types import Array, is_half, is_register_dtype
from opsrt.engine.loops.instructions import NotCompilableError
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.passes.costs import get_own_cost
from opsrt.engine.primitives import ELEMENTWISE, FOLD, SCAN
from opsrt.runtime import buffers, tiering
from opsrt.runtime.bounded_cache import BoundedCache
from opsrt.runtime.settings import Settings, get_settings

_SECONDS_PER_COST = 3e-10  # the interpreter's time for one function on one element
_SCAN_SECONDS_PER_ELEMENT = 2e-9
# A kernel is interpreted on new shapes for this long before even its cached code is looked up.
_SCHEDULING_SECONDS = 3e-4
_MAX_LAYOUTS = 64
get_strides = attrgetter("strides")


def get_c_strides(node: Node) -> tuple[int, ...]:
    return tuple(
        node.dtype.itemsize * math.prod(node.shape[k + 1 :]) for k in range(len(node.shape))
    )


def may_overlap(first: Array, second: Array) -> bool:
    if first.base is None and second.base is None:  # each owns its memory
        return first is second
    return np.may_share_memory(first, second)


def is_same_array(first: Array, second: Array) -> bool:
    """Return whether two arrays have each element at the same address."""
    return first is second or (
        (first.shape, first.strides, first.dtype) == (second.shape, second.strides, second.dtype)
        and first.ctypes.data == second.ctypes.data
    )


class KernelRunner:
    """Runs a kernel on its ``inputs`` followed by its outputs, which are never empty."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, nodes = kernel, kernel.sort_nodes()
        self.inputs = [node for node in nodes if node not in kernel.nodes]
        self.allocator = buffers.OutputAllocator(kernel.roots)
        computed = [node for node in nodes if node in kernel.nodes]
        # In units of a stencil's instruction, which takes several times as long to compile.
        self._instruction_count = int(sum(map(get_own_cost, computed)) / 4) + len(self.inputs)
        self._instruction_count += 12 * len(kernel.line_buffered) + 6 * len(kernel.looped_folds)
        work = sum(
            get_own_cost(x) * (x.operands[0] if x.primitive is FOLD else x).size for x in computed
        )
        self._expected_seconds = (work + sum(x.size for x in kernel.roots)) * _SECONDS_PER_COST
        self._profile_key = tuple(
            (
                node.params[0] if node.primitive in (ELEMENTWISE, FOLD) else node.primitive,
                node.dtype,
            )
            for node in computed
        )
        self._interpreted_seconds = 0.0
        self._can_compile = kernel.is_compilable
        self._loops: BoundedCache[Any, tuple[list[Any], set[int]]] = BoundedCache(_MAX_LAYOUTS)

    @cached_property
    def _interpreter(self) -> TiledInterpreter:
        return TiledInterpreter(self.kernel, self.inputs)

    @cached_property
    def _profile(self) -> tiering.KernelProfile:
        return tiering.get_profile(self._profile_key)

    def compile(
        self, strides: Sequence[tuple[int, ...]], in_place: bool = False
    ) -> tuple[list[Any], set[int]] | None:
        """Return the loops for arrays with ``strides``, and the inputs that no output may alias."""
        from opsrt.engine.execution.compiled import CompiledLoop
        from opsrt.engine.loops.schedule import schedule_kernel

        index_by_node = {node: k for k, node in enumerate((*self.inputs, *self.kernel.roots))}
        try:
            schedules = schedule_kernel(self.kernel, dict(zip(index_by_node, strides, strict=True)))
            loops = [
                CompiledLoop(x, [index_by_node[n] for n in x.arrays], in_place) for x in schedules
            ]
        except NotCompilableError:
            self._can_compile = False
            return None
        unsafe = {index_by_node[node] for schedule in schedules for node in schedule.unsafe_inputs}
        return self._loops.put((in_place, *strides), (loops, unsafe))

    def get_loops(self, arrays: Sequence[Array]) -> list[Any] | None:
        """Return the loops that are already compiled for the strides of ``arrays``."""
        compiled = self._loops.get((False, *map(get_strides, arrays)))
        return compiled[0] if compiled else None

    def find_loops(
        self, arrays: Sequence[Array], settings: Settings, in_place: bool = False
    ) -> tuple[list[Any], set[int]] | None:
        """Return the result of ``compile`` for ``arrays``, if this call should run compiled."""
        if settings.engine == "numpy" or not self._can_compile:
            return None
        key = in_place, *map(get_strides, arrays)
        if loops := self._loops.get(key):
            return loops
        is_worth_scheduling = (
            self._interpreted_seconds + self._expected_seconds > _SCHEDULING_SECONDS
        )
        if settings.engine == "compiled" or is_worth_scheduling:
            if self._profile.should_compile(self._instruction_count, self._expected_seconds):
                return self.compile(key[1:], in_place)  # type: ignore[arg-type]
        return None

    def run(self, arrays: Sequence[Array], settings: Settings) -> None:
        """Compute the outputs, which share no memory with the inputs."""
        if compiled := self.find_loops(arrays, settings):
            for loop in compiled[0]:
                loop.run(arrays, settings)
        else:
            self._interpret(arrays)

    def _interpret(self, arrays: Sequence[Array]) -> None:
        start = perf_counter()
        self._interpreter.run(arrays[: len(self.inputs)], arrays[len(self.inputs) :])
        self._expected_seconds = perf_counter() - start
        self._interpreted_seconds += self._expected_seconds
        self._profile.add_time(self._expected_seconds)

    def write_into(
        self, inputs: Sequence[Array], outputs: Sequence[Array], settings: Settings
    ) -> None:
        """Compute ``outputs``, whatever memory they share with ``inputs``."""
        arrays = (*inputs, *outputs)
        overlaps = [(k, y) for k, x in enumerate(inputs) for y in outputs if may_overlap(x, y)]
        if not overlaps:
            self.run(arrays, settings)
            return
        if all(is_same_array(inputs[index], output) for index, output in overlaps):
            compiled = self.find_loops(arrays, settings, in_place=True)
            if compiled and compiled[1].isdisjoint(index for index, _ in overlaps):
                for loop in compiled[0]:
                    loop.run(arrays, settings)
                return
            if not compiled and self._interpreter.unsafe_inputs.isdisjoint(k for k, _ in overlaps):
                self._interpret(arrays)
                return
        results = self.allocator.allocate(settings)
        self.run((*inputs, *results), settings)
        for output, result in zip(outputs, results, strict=True):
            output[...] = result


def is_scan_compilable(node: Node) -> bool:
    return is_register_dtype(node.dtype) and not is_half(node.dtype)


def _run_scan(node: Node, source: Array) -> Array:
    function, axis = node.params
    profile = tiering.get_profile((SCAN, function, node.dtype))
    if is_scan_compilable(node) and profile.should_compile(
        1, node.size * _SCAN_SECONDS_PER_ELEMENT
    ):
        from opsrt.engine.execution.compiled import run_scan

        result, shape = (
            buffers.empty(node.shape, node.dtype),
            (math.prod(node.shape[:axis]), node.shape[axis], -1),
        )
        run_scan(
            function,
            np.ascontiguousarray(source).reshape(shape),
            result.reshape(shape),
            get_settings(),
        )
        return result
    buffers.check_size(node.shape, node.dtype)
    with profile.measure_time(), np.errstate(all="ignore"):
        result = np.ascontiguousarray(SCAN.make_evaluator(node)(source))
        canonicalize_nans(result)
    return result


def make_node_runner(node: Node) -> Callable[..., Any]:
    """Return the function that computes a node outside any kernel, from its operands' arrays."""
    return (
        partial(_run_scan, node) if node.primitive is SCAN else node.primitive.make_evaluator(node)
    )
