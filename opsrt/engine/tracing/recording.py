"""Runs a function on tracers, and keeps what is left to compute so that it can be run again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np

from opsrt.engine.execution.executable import Executable
from opsrt.engine.ir.node import Node
from opsrt.engine.ir.types import Array
from opsrt.engine.tracing.analysis import check_guards
from opsrt.engine.tracing.trace import Storage, Trace, call_untraced, current_trace
from opsrt.engine.tracing.tracer import Tracer, is_tracer, wrap_array
from opsrt.engine.tracing.trees import flatten_tree

# Where a result comes from: a root as an array or as a scalar, an argument, or a fixed value.
type ResultSource = tuple[Literal["array", "scalar", "argument", "value"], Any]

_IMMUTABLE_RESULTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)


@contextmanager
def activate_trace(trace: Trace) -> Iterator[None]:
    """Make ``trace`` the current trace inside a ``with`` block."""
    token = current_trace.set(trace)
    try:
        yield
    finally:
        current_trace.reset(token)


def create_argument(trace: Trace, value: Any, *, is_read_only: bool = False) -> Tracer:
    """Return the tracer of the next argument: an array, or in a trace without values a spec."""
    if trace.has_values:
        tracer = wrap_array(trace, np.asarray(value), is_variable=True)
        tracer.is_scalar = isinstance(value, np.generic)
        tracer.get_node()
    else:
        storage = Storage(trace.add_input(None, value.shape, value.dtype, True))
        tracer = Tracer(trace, storage, value.shape, value.dtype)
        storage.is_pending, storage.is_variable = False, True
    tracer.storage.is_external, tracer.storage.is_read_only = True, is_read_only
    return tracer


class Recording:
    """The part of a call that is left after its function has returned.

    Attributes:
        executable: Computes the results, followed by the arguments that the function changed.
        is_replayable: It holds for any arguments with the same specs, while ``is_valid()``.
        runs_as_written: Tracing was abandoned, and cannot repay its cost for these specs.
    """

    def __init__(
        self, trace: Trace, arguments: Sequence[Tracer], result: list[Any], copies_results: bool
    ) -> None:
        """``result`` holds the only reference to the function's result, and is emptied."""
        leaves, self.treedef = flatten_tree(result.pop())
        self.runs_as_written = trace.is_direct
        roots: list[Node] = []
        # This evaluates any mask selection, so it precedes the first node in `roots`.
        aliases = [x for x in leaves if is_tracer(x) and x.storage.is_external and x.views]
        if not (copies_results or trace.is_direct) and aliases:
            trace.flush()  # a view of an argument is returned as NumPy's view
        del aliases
        sources: dict[int, ResultSource] = {}
        for leaf in leaves:
            if id(leaf) not in sources or copies_results:
                sources[id(leaf) if not copies_results else len(sources)] = self._locate_result(
                    trace, arguments, leaf, roots, copies_results
                )
        self._sources = (
            list(sources.values()) if copies_results else [sources[id(leaf)] for leaf in leaves]
        )
        leaves = leaf = None  # type: ignore[assignment]
        self._result_count = len(roots)
        live = trace.list_live_storages()
        pending = [storage for storage in live if storage.is_pending]
        written = {id(x.storage): index for index, x in enumerate(arguments)}
        self.escaped = [storage for storage in pending if id(storage) not in written]
        self._written = [written[id(storage)] for storage in pending if id(storage) in written]
        stored = [arguments[index].storage for index in self._written] + self.escaped
        self.executable: Executable = trace.plan([*roots, *(x.node for x in stored)], trace.effects)  # type: ignore[list-item]
        self.is_replayable = trace.is_replayable and trace.is_pure and not self.escaped
        self.has_survivors = not trace.is_pure
        self._guards, self._stored = trace.guards, () if self.is_replayable else stored
        self._operands = trace.values[len(arguments) if self.is_replayable else 0 :]
        self.has_only_arrays = (
            all(kind == "array" for kind, _ in self._sources)
            and len(roots) == len(self._sources)
            and not stored
        )
        trace.is_direct = True

    @staticmethod
    def _locate_result(
        trace: Trace, arguments: Sequence[Tracer], leaf: Any, roots: list[Node], copies: bool
    ) -> ResultSource:
        if not is_tracer(leaf) or leaf.trace is not trace:
            trace.is_replayable &= isinstance(leaf, _IMMUTABLE_RESULTS)
            return "value", leaf.get_value() if is_tracer(leaf) and leaf.trace.is_direct else leaf
        storage = leaf.storage
        if not copies:
            for index, argument in enumerate(arguments):
                if leaf is argument:
                    return "argument", index
            if trace.is_direct or (
                not storage.is_pending
                and (storage.is_external or not (leaf.views or storage.is_read_only))
            ):
                trace.is_replayable = False
                # An evaluation here would invalidate the nodes in `roots`.
                array = leaf.get_array() if trace.is_direct else leaf.view_storage()
                return "value", array[()] if leaf.is_scalar else array
        roots.append(leaf.get_node())
        return "scalar" if leaf.is_scalar and not copies else "array", len(roots) - 1

    @cached_property
    def result_specs(self) -> list[Any]:
        """The shape and dtype of each result, if all are arrays."""
        return [
            item if kind == "value" else self.executable.roots[item] for kind, item in self._sources
        ]

    def make_shortcut(self, fallback: Callable[..., Any]) -> Callable[..., Any]:
        """Return the fastest function that runs a kernel's recording, or ``fallback`` if stale."""
        run = self._run_again
        if not self._guards:
            return run
        return lambda arrays: run(arrays) if check_guards(self._guards) else fallback(arrays)

    @cached_property
    def _run_again(self) -> Callable[[Sequence[Array]], list[Array]]:
        return self.executable.bind(self._operands)

    def is_valid(self) -> bool:
        return not self._guards or check_guards(self._guards)

    def get_operands(self, arrays: Sequence[Array]) -> Sequence[Array]:
        """Return the executable's inputs for the arguments ``arrays``."""
        if not self.is_replayable:
            return self._operands
        return (*arrays, *self._operands) if self._operands else arrays

    def run(self, arrays: Sequence[Array]) -> list[Any]:
        """Finish the call, and return the leaves of its result."""
        if self.has_only_arrays and self.is_replayable:
            return self._run_again(arrays)
        operands = self.get_operands(arrays)
        if self.has_only_arrays:
            return self.executable.run(operands, keeps_order=True)
        targets: list[Any] = [None] * self._result_count + [
            arrays[index] for index in self._written
        ]
        if not all(arrays[index].flags.writeable for index in self._written):
            raise ValueError("assignment destination is read-only")
        targets += [storage.array if storage.is_external else None for storage in self.escaped]
        results = self.executable.write_into(operands, targets)
        for storage, array in zip(self._stored, results[self._result_count :], strict=False):
            storage.array, storage.node, storage.is_pending = array, None, False
        return [
            item
            if kind == "value"
            else arrays[item]
            if kind == "argument"
            else results[item][()]
            if kind == "scalar"
            else results[item]
            for kind, item in self._sources
        ]


def record_call(
    function: Callable[[Trace, list[Tracer]], Any],
    values: Sequence[Any],
    *,
    is_kernel: bool = False,
    trace: Trace | None = None,
) -> Recording:
    """Trace ``function(trace, arguments)``, with an argument for each of ``values``.

    The arguments of a kernel are read-only, and all its results are new arrays.
    """
    trace = trace or Trace(has_values=True)
    token = current_trace.set(trace)
    try:
        arguments = [create_argument(trace, value, is_read_only=is_kernel) for value in values]
        return Recording(trace, arguments, [function(trace, arguments)], is_kernel)
    except Exception:
        if trace.has_values and not trace.is_direct and not is_kernel:
            with suppress(Exception):  # the writes before the error have happened in NumPy
                call_untraced(trace.flush)
        raise
    finally:
        trace.is_direct = True
        current_trace.reset(token)
