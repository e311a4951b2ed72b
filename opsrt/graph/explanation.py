"""``opsrt.explain``: reports how a call is computed, and what keeps a part from compiling."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opsrt.core.op import Op
from opsrt.engine.execution.executable import Executable
from opsrt.engine.execution.steps import get_c_strides, is_scan_compilable
from opsrt.engine.ir.node import Node
from opsrt.engine.loops.instructions import NotCompilableError
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.primitives import (
    CALL,
    CONSTANT,
    IOTA,
    MATMUL,
    OUTPUT,
    RESHAPE,
    SCAN,
    SCATTER,
    VIEW,
)
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.trees import map_tree
from opsrt.graph.drawing import format_type
from opsrt.graph.fusion import FusedFunction

_BOOKKEEPING = (VIEW, RESHAPE, OUTPUT, CONSTANT, IOTA)


@dataclass
class Explanation:
    """Print it for the report. Each list has one line for each entry.

    Attributes:
        loops: The compiled loop nests.
        library_calls: The calls of BLAS, and the copies and updates outside loops.
        buffers: The intermediate arrays.
        uncompiled: The parts that run on NumPy or as an opaque op, with the cause and the line.
    """

    loops: list[str] = field(default_factory=list)
    library_calls: list[str] = field(default_factory=list)
    buffers: list[str] = field(default_factory=list)
    uncompiled: list[str] = field(default_factory=list)

    @property
    def is_compiled(self) -> bool:
        """Whether all the array work is in compiled loops or BLAS."""
        return not self.uncompiled

    def __repr__(self) -> str:
        lines = [
            "All array work is compiled."
            if self.is_compiled
            else "Some array work is not compiled."
        ]
        titles = "Loops", "Library calls", "Intermediate buffers", "Not compiled"
        for title, entries in zip(titles, vars(self).values(), strict=True):
            lines.append(f"{title}: {len(entries)}")
            lines += [f"  {entry}{f' (x{n})' * (n > 1)}" for entry, n in Counter(entries).items()]
        return "\n".join(lines)


def _can_schedule(kernel: Kernel) -> bool:
    from opsrt.engine.loops.schedule import schedule_kernel

    try:
        schedule_kernel(
            kernel, {x: get_c_strides(x) for x in (*kernel.list_inputs(), *kernel.roots)}
        )
    except NotCompilableError:
        return False
    return True


def _describe_executable(
    executable: Executable, locate: Callable[[Node], str], report: Explanation
) -> None:
    results = {root.operands[0] if root.primitive is RESHAPE else root for root in executable.roots}
    for task, *_ in executable.steps:
        node = task.roots[-1] if isinstance(task, Kernel) else task
        name, location = node.primitive.describe(node), locate(node)
        if isinstance(task, Kernel):
            nodes = [
                x for x in task.sort_nodes() if x in task.nodes and x.primitive not in _BOOKKEEPING
            ]
            functions = ", ".join(dict.fromkeys(x.primitive.describe(x) for x in nodes))
            if not task.is_compilable:
                report.uncompiled.append(
                    f"{name} has no compiled form for {node.operands[-1].dtype}{location}"
                )
            elif not _can_schedule(task):
                report.uncompiled.append(
                    f"{functions}: no loop supports this access pattern{location}"
                )
            else:
                report.loops.append(f"{task.shape}: {functions}{location}")
        elif node.primitive is CALL:
            if not node.params.callee.is_check:
                report.uncompiled.append(
                    f"{name} is an op without jit=True, and runs its own kernel{location}"
                )
        elif node.primitive is SCAN:
            (report.loops if is_scan_compilable(node) else report.uncompiled).append(
                f"{node.shape}: {name}{location}"
            )
        elif node.primitive not in _BOOKKEEPING:
            library = {MATMUL: "BLAS", SCATTER: "indexed update"}.get(node.primitive, "copy")
            report.library_calls.append(f"{name} ({library}): {format_type(node)}{location}")
        for stored in task.roots if isinstance(task, Kernel) else [node]:
            if stored not in results and stored.primitive not in (CALL, VIEW, RESHAPE, CONSTANT):
                size = math.prod(stored.shape) * stored.dtype.itemsize
                report.buffers.append(f"{format_type(stored)}: {size:,} bytes")


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Call an op, a graph or any function as ``opsrt.fuse`` would, and report how it is computed.

    Array arguments are copied first, so the call does not change them.
    """
    trace, report = Trace(has_values=True, records_locations=True), Explanation()
    trace.log = log = list[Any]()
    args, kwargs = map_tree(
        lambda x: x.copy(order="K") if type(x) is np.ndarray else x, (args, kwargs)
    )
    if isinstance(function, Op):
        call, arrays = function.bind(*args, **kwargs)
        function, args, kwargs = (lambda *inputs: call.callee.record(inputs)), tuple(arrays), {}
        function.__module__ = "opsrt"
    (function if isinstance(function, FusedFunction) else FusedFunction(function)).call_in_trace(
        trace, args, kwargs
    )
    locations = trace.locations or {}
    for entry in log:
        if isinstance(entry[0], Executable):
            executable, origins = entry

            def locate(node: Node, origins: dict[Node, Node] = origins) -> str:
                while node not in origins and node.operands:
                    node = node.operands[0]
                location = locations.get(origins.get(node, node))
                return f" (at {location})" if location else ""

            _describe_executable(executable, locate, report)
        else:
            report.uncompiled.append("{} {} (at {})".format(*entry))
    return report
