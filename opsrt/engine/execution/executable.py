"""A graph with static shapes, ready to run: its steps, and the lifetimes of their buffers."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.execution.steps import (
    KernelRunner,
    get_c_strides,
    get_strides,
    make_node_runner,
)
from opsrt.engine.ir.indices import Region
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.ir.types import Array, Shape
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.passes.crop import CropPlan
from opsrt.engine.passes.halo import measure_halo
from opsrt.engine.passes.partition import partition
from opsrt.engine.passes.simplify import simplify
from opsrt.engine.primitives import (
    CONCATENATE,
    CONSTANT,
    ELEMENTWISE,
    INPUT,
    MATMUL,
    OUTPUT,
    RESHAPE,
    SCATTER,
    UPDATE_SLICE,
    VIEW,
)
from opsrt.engine.primitives.elementwise import apply_function
from opsrt.runtime import buffers
from opsrt.runtime.bounded_cache import BoundedCache
from opsrt.runtime.settings import Settings, get_settings

_MAX_WINDOWS = _MAX_LAYOUTS = 64

type ArrayFunction = Callable[[Sequence[Array]], list[Array]]


class Step(NamedTuple):
    """``runner`` is a ``KernelRunner``, or a function of the operands that returns one value."""

    task: Kernel | Node
    runner: Any
    input_slots: list[int]
    output_slots: list[int]
    dead_slots: list[int]


def _find_owner(node: Node) -> Node:
    """Return the node whose memory the stored ``node`` may share."""
    while node.primitive in (VIEW, RESHAPE):
        (node,) = node.operands
    return node


def _strip_reshapes(node: Node) -> Node:
    while node.primitive is RESHAPE:
        (node,) = node.operands
    return node


def _may_alias_input(node: Node) -> bool:
    return node.primitive in (INPUT, CONSTANT)


def _copy_aliased_roots(roots: Sequence[Node]) -> list[Node]:
    """Return ``roots`` with copies of those that would share memory with an input or each other."""
    results, owners = [], set()
    for root in roots:
        owner = _strip_reshapes(root)
        if root.size and (owner.primitive is VIEW or _may_alias_input(owner) or owner in owners):
            root = owner = apply_function("copy", root.dtype, root)
        owners.add(owner)
        results.append(root)
    return results


class Executable:
    """Computes ``roots`` into new C-order arrays, and runs the calls ``effects`` for their errors.

    Attributes:
        inputs: The ``Input`` nodes that are read. Each names its index among the arrays of ``run``.
    """

    def __init__(
        self,
        roots: Sequence[Node],
        effects: Sequence[Node] = (),
        origins: dict[Node, Node] | None = None,
    ) -> None:
        self.traced_roots = roots
        simplified = simplify([*roots, *effects], origins)
        self.roots, self.effects = (
            _copy_aliased_roots(simplified[: len(roots)]),
            simplified[len(roots) :],
        )
        stored_roots = [root for root in self.roots if root.size]
        tasks = partition(stored_roots, self.effects)
        runners: list[Any] = [
            KernelRunner(x) if isinstance(x, Kernel) else make_node_runner(x) for x in tasks
        ]
        reads = [
            runner.inputs if isinstance(task, Kernel) else list(task.operands)
            for task, runner in zip(tasks, runners, strict=True)
        ]
        writes = [task.roots if isinstance(task, Kernel) else [task] for task in tasks]
        self.inputs = list(
            dict.fromkeys(x for nodes in reads for x in nodes if x.primitive is INPUT)
        )
        self._input_indices = [node.params.slot for node in self.inputs]
        slots = {
            x: k for k, x in enumerate([*self.inputs, *(x for nodes in writes for x in nodes)])
        }
        last_reads = {node: index for index, nodes in enumerate(reads) for node in nodes}
        last_reads |= dict.fromkeys(stored_roots, len(tasks))
        last_memory_reads: dict[Node, int] = {}
        for node, index in last_reads.items():
            owner = _find_owner(node)
            last_memory_reads[owner] = max(last_memory_reads.get(owner, 0), index)
        self.steps = []
        for index, (task, runner) in enumerate(zip(tasks, runners, strict=True)):
            if isinstance(task, Node) and task.primitive in (UPDATE_SLICE, SCATTER):
                base, *others = task.operands
                is_last_read = last_memory_reads.get(base) == index and base is _find_owner(base)
                is_disjoint = task.primitive is UPDATE_SLICE or base not in map(_find_owner, others)
                is_private = not _may_alias_input(base)
                runner = partial(runner, in_place=is_last_read and is_disjoint and is_private)
            dead = [slots[node] for node in set(reads[index]) if last_reads[node] == index]
            self.steps.append(
                Step(
                    task,
                    runner,
                    [slots[x] for x in reads[index]],
                    [slots[x] for x in writes[index]],
                    dead,
                )
            )
        self._unset_slots = [None] * (len(slots) - len(self.inputs))
        self._root_slots = [slots.get(root) if root.size else None for root in self.roots]
        is_single = len(tasks) == 1 and writes[0] == self.roots and isinstance(tasks[0], Kernel)
        self._only_kernel: KernelRunner | None = runners[0] if is_single else None

    def run(self, arrays: Sequence[Array], keeps_order: bool = False) -> list[Array]:
        """Return the roots. ``keeps_order`` keeps Fortran order through an elementwise graph."""
        settings, inputs = get_settings(), [arrays[index] for index in self._input_indices]
        if not (keeps_order and self._only_kernel and self._is_fortran_order(inputs)):
            return self._run_steps(inputs, settings, {})
        outputs = [buffers.empty(root.shape[::-1], root.dtype).T for root in self.roots]
        self._only_kernel.run(inputs + outputs, settings)
        return outputs

    def bind(self, constants: Sequence[Array]) -> ArrayFunction:
        """Return ``run`` as a function of the arrays before ``constants``, with less overhead."""
        kernel = self._only_kernel
        if kernel is None:
            return lambda arrays: self.run((*arrays, *constants))
        loops_by_strides: BoundedCache[Any, list[Any]] = BoundedCache(_MAX_LAYOUTS)

        def run_kernel(arrays: Sequence[Array]) -> list[Array]:
            settings = get_settings()
            strides = arrays[0].strides if len(arrays) == 1 else tuple(map(get_strides, arrays))
            if (loops := loops_by_strides.get(strides)) and settings.engine != "numpy":
                outputs = kernel.allocator.allocate(settings)
                arguments = (*arrays, *constants, *outputs)
                for loop in loops:
                    loop.run(arguments, settings)
                return outputs
            outputs = self.run(operands := (*arrays, *constants), keeps_order=True)
            arguments = (*operands, *outputs)
            indices = [*self._input_indices, *range(len(operands), len(arguments))]
            compiled = kernel.get_loops([arguments[index] for index in indices])
            if compiled and all(output.flags.c_contiguous for output in outputs):
                loops_by_strides.put(strides, [loop.select_from(indices) for loop in compiled])
            return outputs

        return run_kernel

    def _is_fortran_order(self, inputs: Sequence[Array]) -> bool:
        """Return whether the graph is elementwise, and its largest inputs are in Fortran order."""
        orders = {array.flags.fnc for array in inputs if array.size >= self.roots[0].size}
        return orders == {True} and self._is_elementwise

    @cached_property
    def _is_elementwise(self) -> bool:
        return all(map(_keeps_axis_order, sort_topologically(self.roots)))

    def _run_steps(
        self, inputs: list[Array], settings: Settings, targets: dict[int, Array]
    ) -> list[Array]:
        """Run every step. ``targets`` holds the arrays that kernels write directly, by slot."""
        values: list[Any] = inputs + self._unset_slots
        for _, runner, input_slots, output_slots, dead_slots in self.steps:
            operands = [values[slot] for slot in input_slots]
            if type(runner) is not KernelRunner:
                values[output_slots[0]] = runner(*operands)
            else:
                if targets and all(slot in targets for slot in output_slots):
                    outputs = [targets[slot] for slot in output_slots]
                    runner.write_into(operands, outputs, settings)
                else:
                    outputs = runner.allocator.allocate(settings)
                    runner.run(operands + outputs, settings)
                for slot, output in zip(output_slots, outputs, strict=True):
                    values[slot] = output
            for slot in dead_slots:
                values[slot] = None
        pairs = zip(self._root_slots, self.roots, strict=True)
        return [
            buffers.empty(root.shape, root.dtype) if slot is None else values[slot]
            for slot, root in pairs
        ]

    @cached_property
    def _direct_outputs(self) -> list[tuple[int | None, Shape]]:
        """For each root, the slot and the shape in which a kernel may write it to its target.

        Only a kernel that is followed by nothing but reshapes does so, since no later step then
        reads an input or rejects the call.
        """
        slots: dict[Node, int] = {}
        for task, _, _, output_slots, _ in reversed(self.steps):
            if isinstance(task, Kernel):
                slots = dict(zip(task.roots, output_slots, strict=True))
            if isinstance(task, Kernel) or task.primitive is not RESHAPE:
                break
        return [(slots.get(owner), owner.shape) for owner in map(_strip_reshapes, self.roots)]

    def write_into(self, arrays: Sequence[Array], out: Sequence[Array | None]) -> list[Array]:
        """Return the roots, each in its entry of ``out``, which may overlap the inputs."""
        settings, inputs = get_settings(), [arrays[index] for index in self._input_indices]
        if self._only_kernel and not any(
            target is None or not target.dtype.isnative for target in out
        ):
            self._only_kernel.write_into(inputs, out, settings)  # type: ignore[arg-type]
            return list(out)  # type: ignore[arg-type]
        targets = {}
        for (slot, shape), target in zip(self._direct_outputs, out, strict=True):
            if slot is not None and target is not None and target.dtype.isnative:
                if target.shape == shape or target.flags.c_contiguous:
                    targets[slot] = target if target.shape == shape else target.reshape(shape)
        results = self._run_steps(inputs, settings, targets)
        for target, result in zip(out, results, strict=True):
            if target is not None and not np.may_share_memory(target, result):
                target[...] = result
        return [
            result if target is None else target
            for target, result in zip(out, results, strict=True)
        ]

    def compile(self) -> bool:
        """Compile the kernels for C-order arrays, and return whether all of them are compiled."""
        kernels = [step.runner for step in self.steps if isinstance(step.runner, KernelRunner)]
        return all(
            [
                x.kernel.is_compilable
                and x.compile(list(map(get_c_strides, (*x.inputs, *x.kernel.roots))))
                for x in kernels
            ]
        )

    @cached_property
    def undefined_margins(self) -> dict[int, int]:
        """The width, along each axis, of the frame that an undefined border leaves meaningless."""
        return measure_halo(self.traced_roots, undefined_only=True)

    @cached_property
    def _windows(self) -> BoundedCache[Region, Executable]:
        return BoundedCache(_MAX_WINDOWS)

    def restrict(self, region: Region) -> Executable:
        """Return the executable that computes only ``region`` of the roots, which is not empty."""
        if (window := self._windows.get(region)) is None:
            # A matrix product is computed whole, since its rounding depends on its shape.
            leaves = INPUT, OUTPUT, MATMUL
            plan = CropPlan(self.roots, region, lambda node: node.primitive in leaves)
            window = self._windows.put(region, Executable(plan.build(), self.effects))
        return window


def _keeps_axis_order(node: Node) -> bool:
    if node.primitive is VIEW:
        axes = [axis for index in node.params.indices for axis, _ in index.terms]
        return axes == sorted(axes)
    return not node.operands or node.primitive in (ELEMENTWISE, RESHAPE, CONCATENATE)


_executables: BoundedCache[Any, Executable] = BoundedCache(4096)


def get_executable(roots: tuple[Node, ...], effects: tuple[Node, ...] = ()) -> Executable:
    """Return the executable of interned nodes, whose identity stands for their structure."""
    key = roots, effects
    return _executables.get(key) or _executables.put(key, Executable(roots, effects))
