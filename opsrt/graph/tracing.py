"""``opsrt.trace``, and the ``Graph`` that it returns."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt.core import inputs, lazy_arrays
from opsrt.core.conversion import as_array
from opsrt.core.dtypes import BYTES, TEXT, get_dtype_name
from opsrt.core.pickling import reduce_object
from opsrt.core.rules import get_signature
from opsrt.core.slots import Slot
from opsrt.core.spec import Spec
from opsrt.engine.tracing.recording import Recording, activate_trace, create_argument, record_call
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import Tracer, as_tracer, find_open_trace, is_tracer
from opsrt.engine.tracing.trees import TreeDef, flatten_tree
from opsrt.errors import (
    ArgumentError,
    DTypeError,
    OpError,
    ShapeError,
    TraceError,
    format_suggestion,
)
from opsrt.graph import drawing
from opsrt.graph.fusion import finish_call
from opsrt.graph.nodes import NodeList
from opsrt.runtime.bounded_cache import BoundedCache

_CACHE_CAPACITY = 256


def get_spec(value: Any) -> Spec:
    """Return the spec of a spec, an array, a traced array or a Dask array."""
    value = lazy_arrays.replace_with_spec(value)
    return (
        value
        if isinstance(value, Spec)
        else Spec.from_array(value if is_tracer(value) else as_array(value))
    )


def _convert_to_dtype(value: Any, spec: Spec) -> Any:
    """Let Python numbers adopt the dtype, and text become the UTF-8 bytes that TensorFlow has."""
    array = as_array(value)
    if (array.dtype, spec.dtype) == (TEXT, BYTES):
        return np.fromiter(map(str.encode, array.flat), BYTES, array.size).reshape(array.shape)
    if array.dtype == spec.dtype:
        return array
    if not array.size and array.dtype.hasobject and spec.dtype.hasobject:
        return array.astype(spec.dtype)
    slot = Slot("", True, False, None, (get_dtype_name(spec.dtype),), None, ())
    return inputs.convert_inputs([slot], [value])[0]


class Graph:
    """A traced function. Call it with its inputs in order or by name.

    Attributes:
        inputs: The spec of each input, and ``input_names`` their names.
        outputs: The spec of each output, and ``output_names`` their names, if it was imported.
    """

    def __init__(
        self,
        body: NodeList,
        treedef: TreeDef,
        input_names: Sequence[str],
        output_names: Sequence[str] = (),
    ) -> None:
        self.body, self._treedef = body, treedef
        self.input_names, self.output_names = tuple(input_names), tuple(output_names)
        self.inputs = tuple(map(Spec.from_array, body.nodes[: body.input_count]))
        self.outputs = tuple(map(Spec.from_array, body.roots))
        self._recordings: BoundedCache[Any, Recording] = BoundedCache(_CACHE_CAPACITY)

    def __reduce__(self) -> tuple[Any, ...]:
        nesting = self._treedef.unflatten(iter(range(len(self.outputs))))
        names = {"input_names": self.input_names, "output_names": self.output_names}
        return reduce_object("graph", body=self.body.to_plain_data(), nesting=nesting, **names)

    def __repr__(self) -> str:
        return drawing.format_listing(self.body, self.input_names)

    def _repr_svg_(self) -> str:
        return drawing.draw_svg(self.body, self.input_names)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        out = None if "out" in self.input_names else named.pop("out", None)
        arrays = self._order_inputs(args, named) if named or len(args) != len(self.inputs) else args
        if not all(map(inputs.matches_spec, arrays, self.inputs)):
            arrays = list(map(self._validate_input, self.input_names, self.inputs, arrays))
            if not all(type(array) is np.ndarray for array in arrays):
                if out is not None:
                    raise ArgumentError("'out' needs inputs that are in memory")
                if outer := find_open_trace(arrays):
                    return self.replay(outer, arrays)
                return lazy_arrays.find_handler(arrays).call_function(self, arrays, {})  # type: ignore[union-attr]
        key = tuple([array.shape for array in arrays])
        recording = self._recordings.get(key)
        if recording is None or not recording.is_valid():
            recording = record_call(self.replay, arrays, is_kernel=True)
            if recording.is_replayable:
                self._recordings.put(key, recording)
        return finish_call(recording, arrays, out)

    def replay(self, trace: Trace, arguments: Sequence[Any]) -> Any:
        """Add the graph's operations on ``arguments`` to ``trace``, and return its results."""
        with activate_trace(trace):
            return self._treedef.unflatten(
                as_tracer(x).copy() for x in self.body.replay(trace, arguments)
            )

    def _order_inputs(self, args: Sequence[Any], named: dict[str, Any]) -> Sequence[Any]:
        names = self.input_names
        for name in named.keys() - set(names[len(args) :]):
            problem = (
                "is given twice" if name in names else f"is unknown{format_suggestion(name, names)}"
            )
            raise ArgumentError(f"the graph's input {name!r} {problem}")
        if len(args) + len(named) != len(names):
            raise ArgumentError(f"the graph takes the inputs {names}, got {len(args) + len(named)}")
        return [*args, *(named[name] for name in names[len(args) :])]

    def _validate_input(self, name: str, spec: Spec, value: Any) -> Any:
        try:
            if not (find_open_trace([value]) or lazy_arrays.is_chunked(value)):
                value = _convert_to_dtype(value, spec)
            actual = get_spec(value)
            if actual.dtype != spec.dtype:
                raise DTypeError(
                    f"needs dtype {get_dtype_name(spec.dtype)}, got {get_dtype_name(actual.dtype)}"
                )
            if actual.is_known and not spec.admits(actual):
                raise ShapeError(f"needs shape {spec.shape}, got {actual.shape}")
        except OpError as error:
            raise type(error)(f"the graph's input {name!r} {error}") from None
        return value


def restore_graph(body: Any, nesting: Any, input_names: Any, output_names: Any) -> Graph:
    return Graph(
        NodeList.from_plain_data(body), flatten_tree(nesting)[1], input_names, output_names
    )


class GraphRecorder:
    """A trace without values, in which each op is one node.

    Attributes:
        inputs: A tracer for each of ``specs``.
    """

    def __init__(self, specs: Sequence[Spec]) -> None:
        self.trace = Trace(has_values=False, records_locations=True)
        self.trace.keeps_calls = True
        self.inputs: list[Tracer] = [
            create_argument(self.trace, spec.to_symbolic()) for spec in specs
        ]
        self._input_nodes = [tracer.get_node() for tracer in self.inputs]

    def build_graph(
        self, result: Any, input_names: Sequence[str], output_names: Sequence[str] = ()
    ) -> Graph:
        leaves, treedef = flatten_tree(result)
        if not leaves or any(leaf is None for leaf in leaves):
            raise TraceError(f"a traced function needs to return arrays, got {result!r}")
        with activate_trace(self.trace):
            roots = [as_tracer(x if is_tracer(x) else as_array(x)).get_node() for x in leaves]
        self.trace.is_direct = True
        return Graph(
            NodeList.from_trace(self.trace, self._input_nodes, roots),
            treedef,
            input_names,
            output_names,
        )


def _list_input_names(function: Callable[..., Any], count: int) -> list[str]:
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    try:
        parameters = list(get_signature(function).parameters.values())
    except ValueError:  # a built-in function
        parameters = []
    names = [parameter.name for parameter in parameters if parameter.kind in kinds][:count]
    return names + [f"input{index}" for index in range(len(names), count)]


def trace(function: Callable[..., Any], *specs: Any) -> Graph:
    """Call ``function`` on arrays without values, one for each ``Spec`` or example array."""
    if shapes := [spec for spec in specs if type(spec) is tuple]:
        raise ArgumentError(f"trace needs a dtype too: opsrt.Spec({shapes[0]}, dtype)")
    recorder = GraphRecorder(list(map(get_spec, specs)))
    with activate_trace(recorder.trace):
        result = enter_function(recorder.trace, function)(*recorder.inputs)
    return recorder.build_graph(result, _list_input_names(function, len(specs)))
