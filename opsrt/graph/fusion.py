"""``opsrt.fuse``: runs a plain NumPy function as compiled loops."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import update_wrapper
from itertools import combinations
from types import FunctionType, MethodType, ModuleType
from typing import Any, overload

import numpy as np
from numpy import ndarray

from opsrt.core import lazy_arrays, results
from opsrt.core.conversion import as_array
from opsrt.core.dtypes import Array, canonicalize_dtype
from opsrt.core.pickling import reduce_object
from opsrt.core.rules import get_signature
from opsrt.core.spec import Spec
from opsrt.engine.execution.steps import may_overlap
from opsrt.engine.tracing.analysis import analyze_function, list_methods, summarize_code
from opsrt.engine.tracing.cache_keys import make_cache_key
from opsrt.engine.tracing.recording import Recording, record_call
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import Tracer, find_open_trace, is_tracer
from opsrt.engine.tracing.trees import TreeDef, flatten_tree, is_container
from opsrt.errors import ArgumentError
from opsrt.runtime.bounded_cache import BoundedCache

_CACHE_CAPACITY = 256
_MAX_SEARCH_DEPTH = 3  # of attributes and items, through which a function may reach an array


def _is_number_list(value: Any) -> bool:
    while type(value) is list and value:
        value = value[0]
    return type(value) in (bool, int, float, complex)


def _is_branch(value: Any) -> bool:
    return is_container(value) and not (type(value) is list and _is_number_list(value))


class _ListTracer(Tracer):
    """A list of numbers: an array in array operations, and the list itself in those of a list."""

    __slots__ = ("items",)
    items: list[Any]

    def _get_items(self) -> list[Any]:
        self.trace.is_replayable = False
        return self.items

    def __getitem__(self, key: Any) -> Any:
        return self._get_items()[key] if type(key) is int else super().__getitem__(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._get_items())

    def __add__(self, other: Any) -> Any:
        return self._get_items() + other if type(other) is list else super().__add__(other)

    def __radd__(self, other: Any) -> Any:
        return other + self._get_items() if type(other) is list else super().__radd__(other)

    def __eq__(self, other: Any) -> Any:
        return self._get_items() == other if type(other) is list else super().__eq__(other)

    def __ne__(self, other: Any) -> Any:
        return self._get_items() != other if type(other) is list else super().__ne__(other)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._get_items()[key] = value.get_value() if is_tracer(value) else value
        super().__setitem__(key, value)

    def __getattr__(self, name: str) -> Any:
        is_list_method = hasattr(list, name) and name != "copy" and not name.startswith("_")
        return getattr(self._get_items(), name) if is_list_method else super().__getattr__(name)


def _convert_leaf(value: Any) -> Any:
    """Return an argument as an array or a NumPy scalar, or ``None`` if it is passed as it is."""
    if type(value) is ndarray and value.dtype.isnative and value.dtype.kind not in "OUS":
        return value
    if is_tracer(value):
        return value.get_value()
    if isinstance(value, np.generic):
        return value if value.dtype.kind not in "OUSMm" else None
    if type(value) is list:
        array = np.array(value, object)
        return (
            as_array(value) if set(map(type, array.flat)) <= {bool, int, float, complex} else None
        )
    if isinstance(value, ndarray):
        return None if isinstance(value, np.matrix) else as_array(value)
    is_labelled = hasattr(type(value), "__pandas_priority__") or hasattr(type(value), "coords")
    is_array = any(
        hasattr(type(value), name)
        for name in ("__array__", "__array_interface__", "__arrow_c_array__")
    )
    return as_array(value) if is_array and not is_labelled else None


def _list_reachable(
    values: Sequence[Any], depth: int = _MAX_SEARCH_DEPTH
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the container, key and value of the items and attributes that ``values`` lead to."""
    for value in values if depth else ():
        is_instance = not (isinstance(value, FunctionType | type | ModuleType) or is_tracer(value))
        container = (
            value
            if isinstance(value, dict | list)
            else getattr(value, "__dict__", None)
            if is_instance
            else None
        )
        if container is not None and len(container) <= 10_000:
            entries = list(
                container.items() if isinstance(container, dict) else enumerate(container)
            )
            yield from ((container, key, item) for key, item in entries)
            yield from _list_reachable([item for _, item in entries], depth - 1)


def _may_write(value: Any) -> bool:
    """Return whether calling ``value`` or one of its methods may change an array."""
    methods = list_methods(type(value))
    return callable(value) or any(summarize_code(x.__code__).may_write for x in methods)


class _Invocation:
    """The arguments of one call, split into arrays and everything else."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        self.leaves, self.treedef = flatten_tree((args, kwargs), _is_branch)
        converted = list(map(_convert_leaf, self.leaves))
        self.array_indices = [index for index, value in enumerate(converted) if value is not None]
        self.values = [converted[index] for index in self.array_indices]
        self.arrays: list[Array] = list(map(np.asarray, self.values))
        self.objects: list[Any] = []  # the arguments that have no cache key
        self.key: list[Any] = [self.treedef]
        for leaf, value in zip(self.leaves, converted, strict=True):
            if value is not None:
                self.key += type(leaf), value.shape, canonicalize_dtype(value.dtype)
                continue
            try:
                self.key.append(make_cache_key(leaf))
            except TypeError:
                self.objects.append(leaf)
                self.key.append(type(leaf))

    def call_function(self, function: Any, trace: Trace, tracers: Sequence[Tracer]) -> Any:
        leaves = list(self.leaves)
        for index, tracer in zip(self.array_indices, tracers, strict=True):
            if type(leaves[index]) is list:
                tracer = _ListTracer(trace, tracer.storage, tracer.shape, tracer.dtype)
                tracer.items = leaves[index]
            leaves[index] = tracer
        if self.objects:
            trace.is_pure = False
            trace.may_write |= any(map(_may_write, self.objects))
        originals = {id(new): old for new, old in zip(leaves, self.leaves, strict=True)}
        args, kwargs = self.treedef.unflatten(iter(leaves))
        pairs = list(
            _pair_containers((*self.args, *self.kwargs.values()), (*args, *kwargs.values()))
        )
        snapshots = [_list_entries(copy) for _, copy in pairs]
        try:
            return enter_function(trace, function)(*args, **kwargs)
        finally:
            originals |= {id(copy): original for original, copy in pairs}
            for (original, copy), snapshot in zip(pairs, snapshots, strict=True):
                if _list_entries(copy) != snapshot:
                    trace.is_pure = False
                    _restore_container(original, copy, originals)


def _list_entries(container: Any) -> list[tuple[Any, int]]:
    return [
        (key, id(item))
        for key, item in (container.items() if type(container) is dict else enumerate(container))
    ]


def _pair_containers(originals: Any, copies: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each list or dict among the arguments, with the copy that the function receives."""
    for original, copy in zip(originals, copies, strict=True):
        if _is_branch(original):
            if type(original) in (list, dict):
                yield original, copy
            yield from _pair_containers(
                *((x.values() if type(x) is dict else x) for x in (original, copy))
            )


def _restore_container(original: Any, copy: Any, originals: dict[int, Any]) -> None:
    """Apply to ``original`` the changes that the function made to its ``copy``."""
    original.clear()
    if type(original) is dict:
        original.update({key: originals.get(id(item), item) for key, item in copy.items()})
    else:
        original.extend(originals.get(id(item), item) for item in copy)


class FusedFunction[**P, R]:
    """A function that runs on tracers. ``opsrt.fuse`` creates one."""

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function, updated=())
        self._function: Callable[..., Any] = function
        self._recordings: BoundedCache[Any, Recording] = BoundedCache(_CACHE_CAPACITY)
        self._takes_out = (
            "out" in getattr(getattr(function, "__code__", None), "co_varnames", ())
            and "out" in get_signature(function).parameters
        )

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        is_global = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_global else reduce_object("fused function", function=self._function)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @overload
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    @overload
    def __call__(self, /, *args: Any, out: Array | Sequence[Array] | None, **kwargs: Any) -> R: ...

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        out = kwargs.pop("out", None) if kwargs and not self._takes_out else None
        key: Any = ()
        for arg in args:
            if type(arg) is not ndarray or arg.dtype.kind not in "fiubc":
                break
            key += arg.shape, arg.dtype
        else:
            try:
                key += tuple(
                    [
                        (name, make_cache_key(value))
                        for name, value in kwargs.items()
                        if _require_plain(value)
                    ]
                )
            except TypeError:
                return self._call_slowly(args, kwargs, out, None)
            recording = self._recordings.get(key)
            if (
                recording is not None
                and recording.has_only_arrays
                and recording.is_replayable
                and recording.is_valid()
            ):
                return finish_call(recording, args, out)
            is_native = all(dtype.isnative for dtype in key[1 : 2 * len(args) : 2])
            return self._call_slowly(args, kwargs, out, key if is_native else None)
        return self._call_slowly(args, kwargs, out, None)

    def _call_slowly(
        self, args: Any, kwargs: Any, out: Any, key: Any, trace: Trace | None = None
    ) -> Any:
        leaves = flatten_tree((args, kwargs), _is_branch)[0]
        if outer := find_open_trace(leaves):
            result = enter_function(outer, self._function)(*args, **kwargs)
            return result if out is None else _copy_results(result, out)
        if handler := lazy_arrays.find_handler(leaves):
            if out is not None:
                raise ArgumentError("'out' needs inputs that are in memory")
            return handler.call_function(self._function, args, kwargs)
        invocation = _Invocation(args, kwargs)
        key = tuple(invocation.key) if key is None else key
        recording = self._recordings.get(key) if trace is None else None
        if (recording is not None and recording.runs_as_written) or self._needs_real_arrays(
            invocation
        ):
            result = self._function(*args, **kwargs)
            return result if out is None else _copy_results(result, out)
        if recording is None or not recording.is_valid():
            recording = record_call(
                lambda *xs: invocation.call_function(self._function, *xs),
                invocation.values,
                trace=trace,
            )
            if trace is None and (recording.is_replayable or recording.runs_as_written):
                self._recordings.put(key, recording if recording.is_replayable else _AS_WRITTEN)
        result = finish_call(recording, invocation.arrays, out)
        if not recording.is_replayable:
            _replace_tracers(flatten_tree(result)[0])
        if recording.has_survivors:
            self._replace_escaped_tracers(invocation)
        return result

    def call_in_trace(self, trace: Trace, args: Any, kwargs: Any) -> Any:
        """Call the function in a ``trace`` of the caller's, without the cache."""
        return self._call_slowly(args, kwargs, None, None, trace)

    def _needs_real_arrays(self, invocation: _Invocation) -> bool:
        """Return whether tracers could miss a write, such as one to an alias of an argument."""
        analysis, arrays = analyze_function(self._function), invocation.arrays
        if analysis.needs_real_arrays or not analysis.may_write:
            return analysis.needs_real_arrays
        others = [
            item
            for _, _, item in _list_reachable([*invocation.objects, *analysis.mutable_values])
            if type(item) is ndarray
        ]
        others += [value for value in analysis.mutable_values if type(value) is ndarray]
        return any(may_overlap(a, b) for a, b in combinations(arrays, 2)) or any(
            may_overlap(a, b) for a in arrays for b in others
        )

    def _replace_escaped_tracers(self, invocation: _Invocation) -> None:
        """Put real arrays where the function stored tracers in its arguments or globals."""
        analysis = analyze_function(self._function)
        roots = [*invocation.args, *invocation.kwargs.values(), *analysis.mutable_values]
        if analysis.rebinds_globals:
            roots.append(getattr(self._function, "__globals__", None))
        _replace_tracers(roots)


def _replace_tracers(roots: Sequence[Any]) -> None:
    """Replace the finished tracers among the items and attributes of ``roots`` with arrays."""
    for container, key, item in _list_reachable(roots):
        if is_tracer(item) and item.trace.is_direct:
            container[key] = item.get_value()


def _require_plain(value: Any) -> bool:
    if isinstance(value, ndarray | np.generic | list | tuple) and not _is_plain_tuple(value):
        raise TypeError("an array is not a plain value")
    return True


def _is_plain_tuple(value: Any) -> bool:
    return type(value) is tuple and all(map(_require_plain, value))


class _AsWritten:
    """The cache entry of arguments for which tracing was abandoned."""

    runs_as_written, is_replayable, has_only_arrays = True, False, False


_AS_WRITTEN: Any = _AsWritten()


def _copy_results(result: Any, out: Any) -> Any:
    leaves, treedef = flatten_tree(result)
    targets = list(out) if isinstance(out, results.SEQUENCES) else [out]
    if not any(map(is_tracer, (*leaves, *targets))):
        results.validate_out(out, [Spec.from_array(as_array(leaf)) for leaf in leaves])
    for target, leaf in zip(targets, leaves, strict=True):
        target[...] = leaf
    return treedef.unflatten(iter(targets))


def finish_call(recording: Recording, arrays: Sequence[Array], out: Any) -> Any:
    """Run what is left of a traced call, and return its result, in ``out`` if that is given."""
    treedef: TreeDef = recording.treedef
    if out is not None and recording.has_only_arrays:
        targets = results.validate_out(out, recording.result_specs)
        recording.executable.write_into(recording.get_operands(arrays), targets)
        return treedef.unflatten(iter(out if isinstance(out, results.SEQUENCES) else [out]))
    leaves = recording.run(arrays)
    result = leaves[0] if treedef.container is None else treedef.unflatten(iter(leaves))
    return result if out is None else _copy_results(result, out)


def fuse[**P, R](function: Callable[P, R]) -> FusedFunction[P, R]:
    """Run ``function`` with its NumPy operations fused into compiled, threaded loops.

    The result behaves as ``function`` does, and also takes ``out=``. What cannot be compiled runs
    on NumPy; ``opsrt.explain`` reports it.
    """
    return FusedFunction(function)
