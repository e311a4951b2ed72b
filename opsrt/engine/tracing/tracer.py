"""The array stand-in that records NumPy calls, and the fallback for those that it cannot record."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import Dim, is_static
from opsrt.engine.ir.node import Node, Primitive
from opsrt.engine.ir.types import Array, DType, is_float
from opsrt.engine.primitives import ELEMENTWISE, RESHAPE, UPDATE_SLICE, VIEW
from opsrt.engine.primitives.call import Callee
from opsrt.engine.primitives.elementwise import ElementwiseParams
from opsrt.engine.primitives.view import invert_view, make_view_function
from opsrt.engine.tracing.trace import Storage, Trace, call_untraced, current_trace
from opsrt.engine.tracing.trees import flatten_tree, map_tree
from opsrt.errors import GradientError, OpError, ShapeError, TraceError
from opsrt.runtime.byte_order import to_native_order

# The function that records each NumPy function, operator or method. `numpy_rules` fills it.
RULES: dict[Any, Callable[..., Any]] = {}
# A write to at most this fraction of the caller's array happens at once, not with a full pass.
_MAX_DIRECT_WRITE_FRACTION = 1 / 8
# Python numbers adopt the dtype of a float array in these.
_ARITHMETIC = {np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum}
_ARITHMETIC |= {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}

type ViewStep = tuple[Primitive, Any]  # VIEW, RESHAPE, or ELEMENTWISE for real, imag, bitcast


def _make_operator(ufunc: np.ufunc, function: Any, reflected: bool = False) -> Any:
    if reflected:
        return lambda self, other: record_ufunc(self.trace, ufunc, function, (other, self))
    return lambda *operands: record_ufunc(operands[0].trace, ufunc, function, operands)


def _make_operators(ufunc: np.ufunc, name: str) -> tuple[Any, Any, Any]:
    """Return the normal, the reflected and the in-place method of a binary operator."""
    function, in_place_function = (
        getattr(operator, f"__{name}__"),
        getattr(operator, f"__i{name}__"),
    )

    def update_in_place(self: Tracer, other: Any) -> Any:
        if self.is_scalar:  # NumPy's scalars are immutable
            return function(self, other)
        if self.trace.is_direct:
            return call_opaque(self.trace, in_place_function, (self, other), {})
        return dispatch(self.trace, ufunc, (self, other), {"out": self})

    return _make_operator(ufunc, function), _make_operator(ufunc, function, True), update_in_place


def _make_assignable_attribute(name: str) -> Any:
    """Return the property of an array attribute whose assignment writes to the elements."""

    def assign_elements(self: Tracer, value: Any) -> None:
        getattr(self, name)[...] = value

    return property(lambda self: self.__getattr__(name), assign_elements)


class Tracer:
    """An array whose operations are recorded in ``trace``.

    Attributes:
        storage: The memory that it shares with its views.
        views: The steps that lead from the contents of ``storage`` to its own.
        is_scalar: NumPy would give a scalar, not a 0-d array.
    """

    __slots__ = ("dtype", "is_scalar", "shape", "storage", "trace", "views")

    def __init__(
        self,
        trace: Trace,
        storage: Storage,
        shape: Any,
        dtype: DType,
        views: tuple[ViewStep, ...] = (),
    ) -> None:
        self.trace, self.storage, self.shape, self.dtype = trace, storage, shape, dtype
        self.views, self.is_scalar = views, False

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Pass ``isinstance`` checks for the array or scalar that an eager call would see."""
        if not self.trace.has_values:
            return type(self)
        return self.dtype.type if self.is_scalar else np.ndarray

    def get_node(self) -> Node:
        node = self.storage.node or self.trace.read_storage(self.storage)
        for primitive, params in self.views:
            node = self.trace.bind(primitive, (node,), params)
        return node

    def bind(self, primitive: Primitive, params: Any, *others: Tracer) -> Tracer:
        """Return a new array: ``primitive`` applied to this one and ``others``."""
        for other in others:  # a mask selection is evaluated here, which invalidates older nodes
            _ = other.storage
        operands = self.get_node(), *[other.get_node() for other in others]
        return wrap_node(self.trace, self.trace.bind(primitive, operands, params))

    def create_view(self, primitive: Primitive, params: Any) -> Tracer:
        """Return a view that shares this array's storage."""
        shape, dtype = params.shape if primitive is VIEW else params, self.dtype
        if primitive is ELEMENTWISE:
            shape, dtype = self.shape, params.dtype
        view = Tracer(self.trace, self.storage, shape, dtype, (*self.views, (primitive, params)))
        view.is_scalar = self.is_scalar and primitive is ELEMENTWISE
        return view

    def is_variable(self) -> bool:
        """Return whether the value depends on an argument of the traced function."""
        storage = self.storage
        return not is_static(self.shape) or (storage.node or storage).is_variable

    def get_array(self) -> Array:
        """Evaluate this array, and return NumPy's view of its storage."""
        storage, trace = self.storage, self.trace
        if trace.is_direct and storage.is_pending | (storage.array is None):
            raise TraceError("a traced array was used outside the trace that made it")
        if not trace.is_direct and (storage.is_pending or self.is_variable() or trace.effects):
            trace.flush(constants_only=not (self.is_variable() or storage.is_external))
        trace.is_replayable &= not trace.reads_global_arrays
        return self.view_storage()

    def view_storage(self) -> Array:
        """Return NumPy's view of the storage, which is already evaluated."""
        storage, trace = self.storage, self.trace
        array: Any = storage.array
        for step in self.views:
            array = apply_view_step(step, array)
        if storage.is_read_only or (
            trace.keeps_history and not trace.is_direct and self.is_variable()
        ):
            array = array.view()
            array.flags.writeable = False
        return array  # type: ignore[no-any-return]

    def get_value(self) -> Any:
        """Evaluate this array, and return what an eager call would have in its place."""
        return self.get_array()[()] if self.is_scalar else self.get_array()

    def assign(self, value: Tracer) -> None:
        """Replace the elements with those of ``value``, which has this shape and dtype."""
        storage, trace = self.storage, self.trace
        is_locked = storage.array is not None and not storage.array.flags.writeable
        is_read_only = storage.is_read_only or (storage.is_external and is_locked)
        if is_read_only or not all(map(is_injective, self.views)):
            raise ValueError("assignment destination is read-only")
        trace.is_replayable &= not storage.is_reshaped
        if storage.is_external and not trace.has_values and self.is_variable():
            raise TraceError("a graph's input cannot be changed in place; write x = x + y")
        if storage.is_exposed or (storage.is_external and not self._can_defer_write()):
            self._write_through(value)
            return
        sources = [storage.node or trace.read_storage(storage)] if self.views else []
        for primitive, params in self.views[:-1]:
            sources.append(trace.bind(primitive, (sources[-1],), params))
        node = value.get_node()
        for source, (primitive, params) in zip(sources[::-1], self.views[::-1], strict=True):
            if primitive is RESHAPE:
                node = trace.bind(RESHAPE, (node,), source.shape)
            elif primitive is ELEMENTWISE:
                node = _invert_reinterpretation(trace, source, node, params)
            else:
                alignment, placement = invert_view(params)
                node = trace.bind(
                    UPDATE_SLICE, (source, trace.bind(VIEW, (node,), alignment)), placement
                )
        if self.views:
            trace.count_interruption()
        trace.write_storage(storage, node)

    def _can_defer_write(self) -> bool:
        is_large = self.size > _MAX_DIRECT_WRITE_FRACTION * self.storage.array.size  # type: ignore[union-attr]
        return self.trace.keeps_history or (self.trace.is_pure and is_large)

    def _write_through(self, value: Tracer) -> None:
        if self.trace.is_differentiated([value.get_node()]):
            raise GradientError(
                "there is no gradient through a write to an array that is not traced"
            )
        value = value.copy()
        self.trace.flush(constants_only=not self.trace.has_values)
        self.get_array()[...] = value.get_array()

    def expose(self) -> Array:
        """Return the real array, which code outside the trace may then read and write."""
        storage, trace = self.storage, self.trace
        if not trace.is_direct and trace.is_differentiated([self.get_node()]):
            raise GradientError(
                "there is no gradient through a conversion to a NumPy array or a Python number "
                f"(at {trace.get_location()})"
            )
        self.get_array()
        if not (
            trace.is_direct or storage.is_exposed or trace.keeps_history or storage.is_read_only
        ):
            if not (self.is_variable() or storage.is_external):  # pending nodes may still read it
                storage.array = np.array(storage.array)
            storage.is_exposed, storage.node = True, None
            trace.may_write = True
        return self.get_array()

    @property
    def ndim(self) -> int:
        if self.shape is None:
            raise TraceError("this needs the rank of a traced array, which is unknown")
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape[: self.ndim] if self.ndim else ())

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> Any:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        if not self.trace.has_values:
            return f"<traced {self.dtype} {self.shape}>"
        return self._convert(repr, "repr()")  # type: ignore[no-any-return]

    def _convert(self, function: Callable[..., Any], name: str, *args: Any) -> Any:
        """Apply a conversion that is piecewise constant, or that only displays the value."""
        log_interruption(self.trace, name, "needs the value of an array", self)
        return function(self.get_value(), *args)

    def __str__(self) -> str:
        return self._convert(str, "str()") if self.trace.has_values else repr(self)

    def __format__(self, spec: str) -> str:
        return self._convert(format, "format()", spec) if self.trace.has_values else repr(self)

    def __bool__(self) -> bool:
        return self._convert(bool, "a branch")  # type: ignore[no-any-return]

    def __int__(self) -> int:
        return self._convert(int, "int()")  # type: ignore[no-any-return]

    def __index__(self) -> int:
        if self.shape != () or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return self._convert(operator.index, "an index")  # type: ignore[no-any-return]

    def __float__(self) -> float:
        return call_opaque(self.trace, float, (self,), {})  # type: ignore[no-any-return]

    def __complex__(self) -> complex:
        return call_opaque(self.trace, complex, (self,), {})  # type: ignore[no-any-return]

    def __round__(self, *digits: int) -> Any:
        return self._convert(round, "round()", *digits)

    def __trunc__(self) -> int:
        return self._convert(math.trunc, "math.trunc()")  # type: ignore[no-any-return]

    def __hash__(self) -> int:
        if not self.is_scalar:
            raise TypeError("unhashable type: 'numpy.ndarray'")
        return self._convert(hash, "hash()")  # type: ignore[no-any-return]

    def __buffer__(self, flags: int) -> memoryview:
        return self.__array__().data

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        log_interruption(self.trace, "conversion to a NumPy array", "needs its values", self)
        return np.array(self.expose(), dtype, copy=copy)

    def __reduce__(self) -> Any:
        return self.get_value().__reduce__()

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy("K")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options:
            return record_ufunc(self.trace, ufunc, ufunc, inputs)
        if len(options.get("out", ())) == 1:
            (options["out"],) = options["out"]
        return dispatch(
            self.trace, ufunc if method == "__call__" else getattr(ufunc, method), inputs, options
        )

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return dispatch(self.trace, function, args, kwargs)

    def __getitem__(self, key: Any) -> Any:
        return dispatch(self.trace, operator.getitem, (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        dispatch(self.trace, operator.setitem, (self, key, value), {})

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(np.ndarray, name, None) if not name.startswith("_") else None
        method = getattr(self.dtype.type, name, None) if self.is_scalar and name[0] != "_" else None
        if callable(method) and attribute not in RULES:
            attribute = method
        if attribute is None:
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        if callable(attribute):
            return lambda *args, **kwargs: dispatch(
                self.trace, attribute, (self, *args), kwargs, method
            )
        if attribute in RULES:
            return dispatch(self.trace, attribute, (self,), {})
        log_interruption(self.trace, f"ndarray.{name}", "has no primitive", self)
        return getattr(self.expose(), name)

    real, imag, flat = map(_make_assignable_attribute, ("real", "imag", "flat"))

    __add__, __radd__, __iadd__ = _make_operators(np.add, "add")
    __sub__, __rsub__, __isub__ = _make_operators(np.subtract, "sub")
    __imul__ = _make_operators(np.multiply, "mul")[2]
    __truediv__, __rtruediv__, __itruediv__ = _make_operators(np.divide, "truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _make_operators(np.floor_divide, "floordiv")
    __mod__, __rmod__, __imod__ = _make_operators(np.remainder, "mod")
    __matmul__, __rmatmul__, __imatmul__ = _make_operators(np.matmul, "matmul")
    __lshift__, __rlshift__, __ilshift__ = _make_operators(np.left_shift, "lshift")
    __rshift__, __rrshift__, __irshift__ = _make_operators(np.right_shift, "rshift")
    __and__, __rand__, __iand__ = _make_operators(np.bitwise_and, "and")
    __or__, __ror__, __ior__ = _make_operators(np.bitwise_or, "or")
    __xor__, __rxor__, __ixor__ = _make_operators(np.bitwise_xor, "xor")
    _power, __rpow__, __ipow__ = _make_operators(np.power, "pow")
    __lt__, __le__ = (
        _make_operator(np.less, operator.lt),
        _make_operator(np.less_equal, operator.le),
    )
    __gt__ = _make_operator(np.greater, operator.gt)
    __ge__ = _make_operator(np.greater_equal, operator.ge)
    __eq__, __ne__ = (
        _make_operator(np.equal, operator.eq),
        _make_operator(np.not_equal, operator.ne),
    )
    __neg__, __pos__ = (
        _make_operator(np.negative, operator.neg),
        _make_operator(np.positive, operator.pos),
    )
    __abs__, __invert__ = (
        _make_operator(np.absolute, abs),
        _make_operator(np.invert, operator.invert),
    )
    __divmod__, __rdivmod__ = (
        _make_operator(np.divmod, divmod),
        _make_operator(np.divmod, divmod, True),
    )

    def __mul__(self, other: Any) -> Any:
        if self.is_scalar and isinstance(other, list | tuple):
            return other * operator.index(self)  # repeats the sequence
        return record_ufunc(self.trace, np.multiply, operator.mul, (self, other))

    def __rmul__(self, other: Any) -> Any:
        if self.is_scalar and isinstance(other, list | tuple):
            return self * other
        return record_ufunc(self.trace, np.multiply, operator.mul, (other, self))

    def __pow__(self, exponent: Any) -> Any:
        return np.square(self) if type(exponent) is int and exponent == 2 else self._power(exponent)


def is_tracer(value: Any) -> bool:
    return issubclass(type(value), Tracer)


def find_open_trace(values: Any) -> Trace | None:
    """Return the trace that is still recording some tracer among ``values``, if there is one."""
    traces = [value.trace for value in values if is_tracer(value) and not value.trace.is_direct]
    active = current_trace.get()
    return active if active in traces else next(iter(traces), None)


def apply_view_step(step: ViewStep, array: Array) -> Any:
    primitive, params = step
    if primitive is ELEMENTWISE:
        return (
            array.view(params.dtype)
            if params.function == "bitcast"
            else getattr(array, params.function)
        )
    return make_view_function(params)(array) if primitive is VIEW else array.reshape(params)


def _invert_reinterpretation(
    trace: Trace, source: Node, value: Node, params: ElementwiseParams
) -> Node:
    """Return ``source`` after its real part, its imaginary part or its bits become ``value``."""
    if params.function == "bitcast":
        return trace.bind(ELEMENTWISE, (value,), params._replace(dtype=source.dtype))
    parts = (
        value
        if name == params.function
        else trace.bind(ELEMENTWISE, (source,), params._replace(function=name))
        for name in ("real", "imag")
    )
    return trace.bind(ELEMENTWISE, tuple(parts), ElementwiseParams("complex", source.dtype))


def is_injective(step: ViewStep) -> bool:
    """Return whether no two elements of a view share memory. NumPy's other views are read-only."""
    primitive, params = step
    if primitive is not VIEW:
        return True
    terms = [term for index in params.indices for term in index.terms]
    axes = {axis for axis, step in terms if type(step) is not Dim and step}
    is_broadcast = any(
        k not in axes and str(size) not in "01" for k, size in enumerate(params.shape)
    )
    return (
        not is_broadcast
        and len(terms) == len(dict(terms))
        and all(len(x.terms) < 2 for x in params.indices)
    )


def wrap_node(trace: Trace, node: Node) -> Tracer:
    """Return a tracer with new storage that holds ``node``."""
    return Tracer(trace, trace.create_storage(node), node.shape, node.dtype)


def get_axis_order(strides: Any, shape: Any) -> tuple[int, ...] | None:
    """Return the axes from the largest stride to the smallest, or ``None`` for C order."""
    moving = [axis for axis, size in enumerate(shape) if size > 1 and strides[axis]]
    ordered = iter(sorted(moving, key=lambda axis: -abs(strides[axis])))
    order = tuple(next(ordered) if axis in moving else axis for axis in range(len(shape)))
    return None if order == tuple(range(len(shape))) else order


def wrap_array(trace: Trace, array: Array, *, is_variable: bool) -> Tracer:
    """Return a tracer whose storage is ``array``, which no other code changes."""
    storage = Storage(None, array)
    storage.is_variable = is_variable
    if array.ndim > 1 and not array.flags.c_contiguous:
        storage.axis_order = get_axis_order(array.strides, array.shape)
        trace.has_permuted_axes |= storage.axis_order is not None
    return Tracer(trace, storage, array.shape, array.dtype)


def is_traceable_array(value: Any) -> bool:
    return (
        type(value) is np.ndarray
        and value.dtype.isnative
        and (value.dtype.kind in "biufcT" or is_float(value.dtype))
    )


def as_tracer(value: Any) -> Tracer:
    """Return an operand as a tracer of the current trace."""
    trace = current_trace.get()
    if trace is None and is_tracer(value):
        return value  # type: ignore[no-any-return]
    assert trace is not None
    if is_tracer(value):
        if value.trace is trace:
            return value  # type: ignore[no-any-return]
        value = value.expose()
    if type(value) in (list, tuple) and any(map(is_tracer, flatten_tree(value)[0])):
        return np.stack([as_tracer(item) for item in value])  # type: ignore[return-value]
    if type(value) is not np.ndarray and hasattr(value, "__array_ufunc__"):
        raise TraceError(
            f"an operand is a {type(value).__name__}, which defines its own arithmetic"
        )
    array = to_native_order(np.asarray(value))
    if (
        array.dtype.kind in "USMm"
        or array.dtype.names
        or (array.dtype.kind == "O" and array is not value)
    ):
        raise TraceError(f"an operand has dtype {array.dtype}")
    tracer = wrap_array(trace, array, is_variable=False)
    trace.write_storage(tracer.storage, trace.capture_array(array))
    tracer.storage.is_pending, tracer.storage.is_read_only = False, True
    return tracer


def _count_operation(trace: Trace, result: Any) -> None:
    trace.operation_count += 1
    if trace.has_values and type(result) is Tracer:
        trace.element_count += math.prod(result.shape)
    if trace.operation_count >= trace.next_checkpoint and not trace.call_depth:
        trace.pass_checkpoint()


def record_ufunc(trace: Trace, ufunc: np.ufunc, function: Any, operands: tuple[Any, ...]) -> Any:
    """Record a ufunc call without options. A repeated call costs one dictionary lookup."""
    if trace.is_direct or trace.has_permuted_axes:
        return dispatch(trace, ufunc, operands, {}, function)
    key: list[Any] = [ufunc]
    for operand in operands:
        if type(operand) is Tracer and operand.trace is trace:
            key.append(operand.get_node())
            continue
        other = operands[len(key) == 1] if len(operands) == 2 else None
        is_number = type(operand) is float or type(operand) is int
        if not (
            is_number
            and ufunc in _ARITHMETIC
            and type(other) is Tracer
            and other.dtype.char in "fd"
        ):
            return dispatch(trace, ufunc, operands, {}, function)
        key.append(trace.add_scalar(operand, other.dtype))
    node = trace.table.recent.get(tuple(key))
    if node is None:
        values, value_count = trace.values, len(trace.values)  # an evaluation renumbers the inputs
        result = dispatch(trace, ufunc, operands, {}, function)
        is_one_node = type(result) is Tracer and result.storage.is_pending and not result.views
        if is_one_node and trace.values is values and len(values) == value_count:
            trace.table.recent[tuple(key)] = result.storage.node
        return result
    result = Tracer(trace, trace.create_storage(node), node.shape, node.dtype)
    result.is_scalar = node.shape == ()
    if not trace.call_depth:
        _count_operation(trace, result)
    return result


def get_function_name(function: Any) -> str:
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", repr(function))
    if isinstance(owner, np.ufunc):
        return f"{get_function_name(owner)}.{name}"
    if function in (operator.getitem, operator.setitem):
        return "indexing"
    module = (
        "numpy.ndarray"
        if getattr(function, "__objclass__", None) is np.ndarray
        else getattr(function, "__module__", None)
    )
    return f"{module}.{name}" if module and module != "builtins" else name


def _find_rule(function: Any) -> Callable[..., Any] | None:
    if rule := RULES.get(function):
        return rule
    owner = getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        return partial(RULES[np.ufunc], function)
    rule = RULES.get(getattr(np.ufunc, function.__name__)) if isinstance(owner, np.ufunc) else None
    return rule and partial(rule, owner)


def dispatch(
    trace: Trace, function: Any, args: Any, kwargs: dict[str, Any], fallback: Any = None
) -> Any:
    """Record a call of a NumPy ``function``. If that fails, run it, or ``fallback``, on arrays."""
    active = current_trace.get()
    if trace.is_direct and active is not None and not active.is_direct:
        if any(
            is_tracer(leaf) and leaf.trace is active for leaf in flatten_tree((args, kwargs))[0]
        ):
            trace = active
    if trace.is_direct:
        return call_opaque(trace, fallback or function, args, kwargs)
    rule, reason = _find_rule(function), "has no primitive"
    if rule is not None:
        token = current_trace.set(trace)
        trace.call_depth += 1
        try:
            result = rule(*args, **kwargs)
        except Exception as error:
            if isinstance(error, GradientError) or trace.call_depth > 1:
                raise
            if not trace.has_values and _has_variables(args, kwargs):
                raise _explain_failure(trace, function, error) from error
            reason = f"is not traced here: {error}"
        else:
            if trace.call_depth == 1:
                trace.call_depth = 0
                _count_operation(trace, args[-1] if result is None else result)
                trace.call_depth = 1
            return result
        finally:
            trace.call_depth -= 1
            current_trace.reset(token)
    return call_opaque(trace, fallback or function, args, kwargs, reason)


def _has_variables(*trees: Any) -> bool:
    leaves = flatten_tree(trees)[0]
    return any(type(x) is Dim or (is_tracer(x) and x.is_variable()) for x in leaves)


def _explain_failure(trace: Trace, function: Any, error: Exception) -> OpError:
    """Return the error for a call that cannot be recorded in a trace without values."""
    name, location = get_function_name(function), trace.get_location()
    if "read-only" in str(error):
        return TraceError(f"{name}: an input cannot be changed in place (at {location})")
    if isinstance(error, ValueError | IndexError):
        return ShapeError(f"{name}: {error} (at {location})")
    return TraceError(f"{name} cannot be traced: {error} (at {location})")


def log_interruption(trace: Trace, name: str, reason: str, *operands: Any) -> None:
    """Report a step outside the graph: to ``explain``, or as an error if it cannot run."""
    if trace.is_direct or (trace.log is None and trace.has_values) or not _has_variables(operands):
        return
    if not trace.has_values:
        raise TraceError(
            f"{name} cannot be traced: it {reason}, and a traced array has no values yet, so it "
            f"cannot decide an if or become a number or an array (at {trace.get_location()})"
        )
    assert trace.log is not None
    trace.log.append((name, reason, trace.get_location()))


class _OpaqueFunction(Callee):
    def __init__(self, name: str) -> None:
        self.name = name


def call_opaque(
    trace: Trace, function: Any, args: Any, kwargs: Any, reason: str = "has no primitive"
) -> Any:
    """Run ``function`` on real arrays, and continue the trace from its results."""
    if trace.is_direct:
        return function(*map(_unwrap_tree, args), **_unwrap_tree(kwargs))
    tracers = [leaf for leaf in flatten_tree((args, kwargs))[0] if is_tracer(leaf)]
    log_interruption(trace, get_function_name(function), reason, args, kwargs)
    is_variable = _has_variables(tracers)
    if (
        trace.has_values
        and not trace.keeps_history
        and (is_variable or not trace.is_pure or not trace.is_replayable)
    ):
        trace.flush()  # the function may write to any array that it can reach
    elif not trace.keeps_history:
        for tracer in tracers:
            tracer.expose()
    arrays = {id(tracer): tracer.get_value() for tracer in tracers}
    sources = (
        [tracer.get_node() for tracer in tracers if tracer.trace is trace] if trace.seeds else []
    )
    real_args, real_kwargs = (
        [_replace_tracers(x, arrays) for x in args],
        _replace_tracers(kwargs, arrays),
    )
    result = call_untraced(function, *real_args, **real_kwargs)
    is_differentiated = trace.is_differentiated(sources)

    def wrap_result(value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic):
            if is_differentiated and isinstance(value, float | complex):
                raise GradientError(
                    f"there is no gradient through {get_function_name(function)} "
                    f"(at {trace.get_location()})"
                )
            return value
        for tracer in tracers:
            if value is arrays[id(tracer)]:
                return tracer
        aliased = [x for x in tracers if np.may_share_memory(value, arrays[id(x)])]
        is_foreign = any(value is x for x in (*real_args, *real_kwargs.values()))
        if not is_differentiated and (
            aliased or is_foreign or not is_variable or not is_traceable_array(value)
        ):
            for tracer in aliased:
                tracer.expose()
            return value
        tracer = wrap_array(trace, np.asarray(value), is_variable=True)
        if is_differentiated:
            callee = _OpaqueFunction(f"{get_function_name(function)} (at {trace.get_location()})")
            (node,) = trace.bind_call(
                callee, sources, [(tracer.shape, tracer.dtype)], [tracer.get_node()]
            )
            tracer = wrap_node(trace, node)
        tracer.is_scalar = isinstance(value, np.generic)
        return tracer

    result = (
        map_tree(wrap_result, result) if type(result) is not list or len(result) < 64 else result
    )
    if not trace.call_depth:
        _count_operation(trace, tracers[0] if tracers else None)
    return result


def _replace_tracers(tree: Any, arrays: dict[int, Any]) -> Any:
    """Return ``tree`` with real arrays for its tracers. A container without any is not copied."""
    leaves, treedef = flatten_tree(tree)
    if not any(map(is_tracer, leaves)):
        return tree
    return treedef.unflatten(arrays[id(leaf)] if is_tracer(leaf) else leaf for leaf in leaves)


def _unwrap_tree(tree: Any) -> Any:
    if type(tree) is Tracer:
        return tree.get_value()
    return _replace_tracers(
        tree, {id(x): x.get_value() for x in flatten_tree(tree)[0] if is_tracer(x)}
    )
