"""The state of one run of a traced function: its nodes, their inputs, and what is still pending."""

import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from opsrt.engine.execution.executable import Executable, get_executable
from opsrt.engine.ir.node import Node, Primitive, sort_topologically
from opsrt.engine.ir.types import Array, DType
from opsrt.engine.primitives import CALL, INPUT, OUTPUT
from opsrt.engine.primitives.call import Callee, CallParams
from opsrt.engine.primitives.sources import InputParams
from opsrt.errors import TraceError
from opsrt.runtime.settings import get_settings, use_settings

_GENERATION_SIZE = 50_000
_MAX_COPIED_BYTES = 64 << 10  # a larger captured array is never copied
_MAX_RETAINED_BYTES = 1 << 20  # of captured arrays, in a recording that is kept for replay
# Tracing is abandoned once it has taken this many operations, or updates and evaluations, on
# arrays that are on average too small to repay it.
_SEGMENT_OPERATIONS, _MAX_INTERRUPTIONS, _MIN_MEAN_ELEMENTS = 1024, 32, 4096
# An array's own StringDType keeps its strings alive, so nodes use that of an empty array.
_TEXT = np.empty(0, np.dtypes.StringDType()).dtype

current_trace: ContextVar[Trace | None] = ContextVar("opsrt.trace", default=None)


class NodeTable:
    """Interns nodes, so that equal graphs are the same objects. Unused entries age out."""

    def __init__(self) -> None:
        self.recent: dict[Any, Node] = {}
        self._older: dict[Any, Node] = {}

    def intern(self, key: Any, create_node: Callable[[], Node]) -> Node:
        """Return the node for a ``key`` that is not in ``recent``."""
        if len(self.recent) > _GENERATION_SIZE:
            self.recent, self._older = {}, self.recent
        node = self.recent[key] = self._older.get(key) or create_node()
        return node


_shared_table = NodeTable()


class Storage:
    """The memory that a tracer and its views share. Assignment replaces ``node``.

    Attributes:
        node: The current contents, or ``None`` if only ``array`` holds them.
        array: The contents, unless ``is_pending``.
        is_external: ``array`` belongs to the caller, and receives the function's writes.
        is_exposed: Code that is not traced can read and write ``array`` at any time.
        axis_order: The axes from the largest stride to the smallest, unless NumPy uses C order.
    """

    is_external = is_exposed = is_read_only = is_reshaped = is_variable = False
    axis_order: tuple[int, ...] | None = None

    def __init__(self, node: Node | None, array: Array | None = None) -> None:
        self.node, self.array, self.is_pending = node, array, array is None


class _Identity(Callee):
    """Links a value that was evaluated during tracing to the node that it came from."""

    name = "evaluated"

    def check_differentiable(self, input_indices: Any) -> None:
        """Do nothing, since the identity always has a gradient."""

    def compute_vjp(self, inputs: Any, outputs: Any, cotangents: Any, input_indices: Any) -> Any:
        return {0: cotangents[0]}


_IDENTITY = _Identity()


def find_user_location() -> str:
    """Return the file and line of the innermost frame outside opsrt and NumPy."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("opsrt", "numpy"):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}" if frame else ""


class Trace:
    """Attributes:
    has_values: Real arrays stand behind the arguments, so any node can be evaluated.
    values: The array of each ``Input`` slot.
    effects: Calls that must run for their errors.
    seeds: For each enclosing gradient, the nodes that it differentiates by.
    guards: What the function read, as ``(namespace, name, value)``, if that is immutable.
    is_replayable: The recording holds for any arguments of these specs while ``guards`` hold.
    may_write: The function can change an array without the tracer's knowledge.
    is_direct: Tracing has ended, and operations on tracers run on NumPy.
    keeps_calls: Each op is recorded as one node, instead of being inlined.
    call_hook: If not ``None``, is offered each op's call, and returns its outputs or ``None``.
    keeps_history: Evaluated nodes stay in the graph, for autodiff.
    shares_constants: Captured arrays never change, so they are not copied.
    runs_calls_now: Ops that are not traced run when they are called.
    locations: The user's line for each node, if lines are recorded.
    log: If not ``None``, receives each executable and each interruption, for ``explain``.
    """

    def __init__(self, *, has_values: bool, records_locations: bool = False) -> None:
        self.has_values = has_values
        self.table = NodeTable() if records_locations else _shared_table
        self.locations: dict[Node, str] | None = {} if records_locations else None
        self.fixed_location: str | None = None  # replaces the user's line
        self.call_hook: Callable[..., Sequence[Any] | None] | None = None
        self.log: list[Any] | None = None
        self.values: list[Any] = []
        self.effects: list[Node] = []
        self.seeds: list[list[Node]] = []
        self.guards: list[Any] = []
        self.is_pure = self.is_replayable = self.may_abandon = True
        self.may_write = self.is_direct = self.keeps_calls = self.keeps_history = False
        self.shares_constants = self.runs_calls_now = self.reads_global_arrays = False
        self.lock = threading.RLock()
        self.has_permuted_axes = self.has_undefined_border = False
        self.call_depth = self.operation_count = self.element_count = 0
        self.next_checkpoint = _SEGMENT_OPERATIONS if has_values else sys.maxsize
        self._interruption_count = self._captured_bytes = 0
        self._storages: list[weakref.ref[Storage]] = []
        self._scalars: dict[Any, tuple[Any, Node]] = {}

    def bind(self, primitive: Primitive, operands: tuple[Node, ...], params: Any = None) -> Node:
        key = primitive, operands, params
        node = self.table.recent.get(key) or self.table.intern(key, lambda: Node(*key))
        if self.locations is not None and node not in self.locations:
            self.locations[node] = self.get_location()
        return node

    def get_location(self) -> str:
        return self.fixed_location or find_user_location()

    def add_input(self, value: Any, shape: Any, dtype: DType, is_argument: bool) -> Node:
        params = InputParams(
            len(self.values), shape, _TEXT if dtype.kind == "T" else dtype, is_argument
        )
        self.values.append(value)
        return self.bind(INPUT, (), params)

    def add_scalar(self, value: Any, dtype: DType) -> Node:
        """Return a Python number as a run-time operand, so that changing it compiles nothing."""
        entry = self._scalars.get(key := (id(value), dtype))
        if entry is None:
            entry = self._scalars[key] = (
                value,
                self.add_input(np.array(value, dtype), (), dtype, False),
            )
        return entry[1]

    def capture_array(self, array: Array, is_variable: bool = False) -> Node:
        """Return the current contents of an array that code outside the trace can change."""
        if self.shares_constants:
            return self.add_input(array, array.shape, array.dtype, is_variable)
        if not self.has_values or (
            self.may_write and (self.keeps_history or array.nbytes <= _MAX_COPIED_BYTES)
        ):
            array = array.copy()
        elif self.may_write:
            self.next_checkpoint = -1  # use it before the function can change it
        self._captured_bytes += array.nbytes
        self.is_replayable &= self._captured_bytes <= _MAX_RETAINED_BYTES
        return self.add_input(array, array.shape, array.dtype, is_variable)

    def create_storage(self, node: Node) -> Storage:
        storage = Storage(node)
        self._storages.append(weakref.ref(storage))
        return storage

    def read_storage(self, storage: Storage) -> Node:
        """Return a node for a storage whose contents only its array holds."""
        array: Any = storage.array
        if storage.is_exposed and (self.may_write or not self.has_values):
            self.is_replayable &= not storage.is_external  # a copy of it would go stale
            return self.capture_array(array, storage.is_variable)
        self.write_storage(
            storage, self.add_input(array, array.shape, array.dtype, storage.is_variable)
        )
        storage.is_pending = False
        return storage.node  # type: ignore[return-value]

    def write_storage(self, storage: Storage, node: Node) -> None:
        if storage.node is None:
            self._storages.append(weakref.ref(storage))
        storage.node, storage.is_pending = node, True

    def bind_call(
        self, callee: Callee, inputs: Sequence[Node], specs: Any, values: Sequence[Node] = ()
    ) -> list[Node]:
        """Return the outputs of a call. ``values`` are their nodes, if they are already known."""
        call = self.bind(CALL, (*inputs, *values), CallParams(callee, len(inputs), tuple(specs)))
        if callee.is_check:
            self.effects.append(call)
        return [self.bind(OUTPUT, (call,), index) for index in range(len(specs))]

    def is_differentiated(self, nodes: Sequence[Node]) -> bool:
        """Return whether a gradient that is being traced can flow through any of ``nodes``."""
        if not self.seeds:
            return False
        floats = sort_topologically(nodes, lambda x: () if x.dtype.kind in "biu" else x.operands)
        return not {seed for seeds in self.seeds for seed in seeds}.isdisjoint(floats)

    def list_live_storages(self) -> list[Storage]:
        live = [storage for reference in self._storages if (storage := reference()) is not None]
        self._storages = list(map(weakref.ref, live))
        return live

    def plan(self, roots: Sequence[Node], effects: Sequence[Node]) -> Executable:
        if self.log is None:
            return get_executable(tuple(roots), tuple(dict.fromkeys(effects)))
        origins: dict[Node, Node] = {}
        executable = Executable(roots, list(dict.fromkeys(effects)), origins)
        self.log.append((executable, origins))
        return executable

    def flush(self, *, constants_only: bool = False) -> None:
        """Evaluate every live storage, or those that do not depend on the function's arguments."""
        if not (constants_only or self.has_values):
            raise TraceError(
                "this needs the values of a traced array, which has none yet; it cannot decide an "
                "if or become a number or an array, so choose with np.where"
            )
        live = self.list_live_storages()
        pending: list[Any] = [storage for storage in live if storage.is_pending]
        effects: list[Node] = []
        if constants_only:
            pending = [x for x in pending if not (x.node.is_variable or x.is_external)]
        else:
            self.is_replayable, effects, self.effects = False, self.effects, []
            self.count_interruption()
        keeps_nodes = constants_only or self.keeps_history
        if pending or effects:
            targets = [x.array if x.is_external else None for x in pending]
            log, self.log = self.log, None if constants_only else self.log
            executable, self.log = self.plan([x.node for x in pending], effects), log
            arrays = call_untraced(executable.write_into, self.values, targets)
            for storage, array in zip(pending, arrays, strict=True):
                self._store_result(storage, array, keeps_nodes)
        if not keeps_nodes:  # start again, so that the iterations of a loop give equal graphs
            for storage in live:
                storage.node = None
            self.values, self._storages, self._scalars = [], [], {}

    def _store_result(self, storage: Any, array: Array, keeps_node: bool) -> None:
        node = storage.node
        if storage.axis_order and storage.is_reshaped and not storage.is_external:
            order = storage.axis_order  # whether a reshape is a view depends on the layout
            array = np.ascontiguousarray(array.transpose(order)).transpose(np.argsort(order))
        storage.array, storage.is_pending, storage.is_variable = array, False, node.is_variable
        if keeps_node:
            storage.node = self.add_input(array, array.shape, array.dtype, node.is_variable)
            if self.keeps_history and node.is_variable:
                specs = [(node.shape, node.dtype)]
                (storage.node,) = self.bind_call(_IDENTITY, [node], specs, [storage.node])

    def save_inputs(self) -> Any:
        return len(self.values), dict(self._scalars)

    def restore_inputs(self, state: Any) -> None:
        """Forget the inputs that were added after ``save_inputs`` returned ``state``."""
        del self.values[state[0] :]
        self._scalars = dict(state[1])

    def count_interruption(self) -> None:
        self._interruption_count += 1
        if self._interruption_count % _MAX_INTERRUPTIONS == 0 and self.has_values:
            self.next_checkpoint = min(self.next_checkpoint, 0)

    def pass_checkpoint(self) -> None:
        """Bound the size of the graph, and stop tracing if its arrays are too small to repay it."""
        is_forced = self.next_checkpoint < 0
        is_long = self.next_checkpoint > 0
        self.next_checkpoint = self.operation_count + _SEGMENT_OPERATIONS
        is_small = self.element_count < _MIN_MEAN_ELEMENTS * self.operation_count
        has_many_steps = is_long or self._interruption_count >= _MAX_INTERRUPTIONS
        may_abandon = self.may_abandon and not self.keeps_history
        if is_forced or (may_abandon and (is_long or is_small)):
            abandons = may_abandon and is_small and has_many_steps
            settings = get_settings()  # a graph that runs only once is not worth compiling
            with use_settings(settings._replace(engine="numpy") if abandons else settings):
                self.flush()
            self.is_direct = abandons
            if self.is_direct and self.log is not None:
                self.log.append(
                    (
                        "the rest",
                        "runs as written, on arrays too small to repay tracing",
                        self.get_location(),
                    )
                )


def call_untraced[R](function: Callable[..., R], /, *args: Any, **kwargs: Any) -> R:
    """Call ``function`` outside the current trace."""
    token = current_trace.set(None)
    try:
        return function(*args, **kwargs)
    finally:
        current_trace.reset(token)
