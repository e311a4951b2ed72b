"""The callable op, which dispatches every eager call."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, overload

from numpy import ndarray

from opsrt.core import inputs, lazy_arrays
from opsrt.core.calls import Call
from opsrt.core.declaration import Declaration
from opsrt.core.dtypes import Array, canonicalize_dtype
from opsrt.core.inlining import record_op_call
from opsrt.core.plan import Plan
from opsrt.core.slots import Arguments
from opsrt.core.spec import Spec
from opsrt.engine.tracing.cache_keys import make_cache_key
from opsrt.engine.tracing.recording import activate_trace
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import Tracer, find_open_trace, is_tracer
from opsrt.errors import ArgumentError, OpError
from opsrt.runtime.bounded_cache import BoundedCache

_CACHE_CAPACITY = 256


class Op[**P, R](Declaration):
    """A registered op. The decorator ``opsrt.op`` creates one."""

    def __init__(self, kernel: Callable[P, R], name: str, options: Mapping[str, Any]) -> None:
        super().__init__(kernel, name, options)
        self._constant_input_indices = {
            index for index, slot in enumerate(self.signature.inputs) if slot.attribute_type
        }
        # Keyed by bound arguments.
        self._call_cache: BoundedCache[Any, Call] = BoundedCache(_CACHE_CAPACITY)
        # Keyed by the arguments as they were passed, so that a hit skips binding too.
        self._dispatch_cache: BoundedCache[Any, tuple[Call, list[Any] | None]] = BoundedCache(
            _CACHE_CAPACITY
        )

    @cached_property
    def __signature__(self) -> inspect.Signature:
        signature = self.signature.python_signature
        parameters = [value for name, value in signature.parameters.items() if name != "out"]
        out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
        return signature.replace(parameters=[*parameters, out])

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    # Like a function, an op is its own copy. The registry defines how it is pickled.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def get_state(self) -> dict[str, Any]:
        """Return the ``__dict__`` of a copy of this op with empty caches."""
        caches = "_call_cache", "_dispatch_cache"
        return vars(self) | {name: BoundedCache(_CACHE_CAPACITY) for name in caches}

    @overload
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    @overload
    def __call__(self, /, *args: Any, out: Array | Sequence[Array] | None, **kwargs: Any) -> R: ...

    @overload
    def __call__(self, literal: Sequence[Any] | complex, /, *args: Any, **kwargs: Any) -> R: ...

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        key: Any
        try:
            # Each positional argument adds two entries, so len(key) // 2 is its index.
            key, constants = (), self._constant_input_indices
            for arg in args:
                if type(arg) is ndarray and not (constants and len(key) // 2 in constants):
                    key += arg.shape, arg.dtype
                else:
                    key += None, make_cache_key(arg)
            if kwargs:
                for name in kwargs:
                    key += name, make_cache_key(kwargs[name])
            entry = self._dispatch_cache.get(key)
        except TypeError:
            key = entry = None
        try:
            if entry is None:
                return self._bind_and_run(args, kwargs, out, key)
            call, sources = entry
            arrays = (
                args if sources is None else [args[x] if type(x) is int else x for x in sources]
            )
            if out is not None:
                return call.run_with_out(arrays, out)
            outputs = call.run(arrays)
            return call.pack_outputs(outputs) if call.has_multiple_outputs else outputs[0]
        except Exception as error:
            self.raise_with_op_name(error)

    def _bind_and_run(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any, key: Any
    ) -> Any:
        """Handle a miss in the dispatch cache. ``key`` is ``None`` if the call has no cache key."""
        arguments, values = self.signature.bind(self.signature.name_arguments(args, kwargs))
        if trace := find_open_trace(values):
            return self._record_call(trace, arguments, values, out)
        if handler := lazy_arrays.find_handler(values):
            if out is not None:
                raise ArgumentError("'out' needs inputs that are in memory")
            return handler.call_function(self, args, kwargs)
        arrays = inputs.convert_inputs(self.get_input_slots(arguments), values)
        call = self.prepare(arguments, arrays)
        if key is not None:
            self._cache_dispatch(key, call, args, values, arrays)
        if out is not None:
            return call.run_with_out(arrays, out)
        return call.pack_outputs(call.run(arrays))

    def _record_call(self, trace: Trace, arguments: Arguments, values: list[Any], out: Any) -> Any:
        """Add a call on traced arrays to their trace."""
        try:
            with activate_trace(trace):
                arrays = inputs.convert_inputs(self.get_input_slots(arguments), values, Tracer)
                call = self.prepare(
                    arguments, [Spec.from_array(x) if is_tracer(x) else x for x in arrays]
                )
                outputs = record_op_call(call, trace, arrays)
        except OpError as error:
            if not trace.has_values and "(at " not in str(error):
                error.args = (f"{error} (at {trace.get_location()})",)
            raise
        if out is None:
            return call.pack_outputs(outputs)
        targets = out if isinstance(out, tuple | list) else [out]
        if list(map(Spec.from_array, targets)) != list(map(Spec.from_array, outputs)):
            raise ArgumentError(f"'out' needs {list(map(Spec.from_array, outputs))}")
        for target, output in zip(targets, outputs, strict=True):
            target[...] = output
        return call.pack_outputs(targets)

    def _cache_dispatch(
        self, key: Any, call: Call, args: tuple[Any, ...], values: list[Any], arrays: list[Array]
    ) -> None:
        """Cache ``call`` under ``key`` if each input is a Python scalar or an unconverted array.

        ``values`` are the inputs as passed and ``arrays`` the converted ones. The entry lists the
        source of each input, either an index into ``args`` or a scalar's array; the list is
        ``None`` if the inputs are exactly ``args``.
        """
        array_indices = [
            index
            for index, arg in enumerate(args)
            if type(arg) is ndarray and index not in self._constant_input_indices
        ]
        sources: list[Any] = []
        for value, array in zip(values, arrays, strict=True):
            if type(value) in inputs.SCALARS and not self.view:
                sources.append(array)
            elif array_indices and args[array_indices[0]] is array and not array.dtype.hasobject:
                sources.append(array_indices.pop(0))
            else:
                return
        if not array_indices:
            is_direct = len(sources) == len(args) and all(type(x) is int for x in sources)
            self._dispatch_cache.put(key, (call, None if is_direct else sources))

    def prepare(self, arguments: Arguments, arrays: Sequence[Any]) -> Call:
        """Return the validated call for ``arrays``, which need only a shape and a dtype."""
        key = (
            make_cache_key(tuple(arguments.values.values())),
            *arguments.input_indices.values(),
            *[(array.shape, canonicalize_dtype(array.dtype)) for array in arrays],
        )
        return self._call_cache.get(key) or self._call_cache.put(key, Call(self, arguments, arrays))

    def bind(self, /, *args: Any, **kwargs: Any) -> tuple[Call, list[Any]]:
        """Validate a call on arrays or specs, and return it with its array inputs."""
        try:
            arguments, values = self.signature.bind(self.signature.name_arguments(args, kwargs))
            values = [
                Spec.from_array(x) if is_tracer(x) else lazy_arrays.replace_with_spec(x)
                for x in values
            ]
            arrays = inputs.convert_inputs(self.get_input_slots(arguments), values, Spec)
            return self.prepare(arguments, arrays), arrays
        except Exception as error:
            self.raise_with_op_name(error)

    def infer(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return the outputs' specs. Sizes that depend on values are exact for real arrays."""
        call, arrays = self.bind(*args, **kwargs)
        try:
            has_specs = any(isinstance(array, Spec) for array in arrays)
            if has_specs or (call.is_known if call.has_calculators else call.executable):
                return call.pack_outputs(call.outputs)
            outputs = call.run(arrays)
        except Exception as error:
            self.raise_with_op_name(error)
        return call.pack_outputs([Spec(output.shape, output.dtype) for output in outputs])

    def configure(self, /, *args: Any, **kwargs: Any) -> Plan:
        """Validate and compile now, for inputs with these specs."""
        call, _ = self.bind(*args, **kwargs)
        return Plan(self, call.arguments, list(map(Spec, call.shapes, call.dtypes)))


def restore_plan(op: Op[..., Any], arguments: Mapping[str, Any]) -> Plan:
    """Rebuild a pickled plan from its ``arguments`` by name, with a spec for each array input."""
    return op.configure(**arguments)
