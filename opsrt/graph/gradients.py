"""Reverse-mode gradients of any function of NumPy operations and ops."""

from collections.abc import Callable, Sequence
from functools import update_wrapper
from typing import Any

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.core.dtypes import get_dtype_name
from opsrt.core.pickling import reduce_object
from opsrt.engine.ir.dims import is_same_shape, is_same_size
from opsrt.engine.ir.node import Node
from opsrt.engine.ir.types import is_float
from opsrt.engine.tracing.autodiff import backpropagate, check_differentiable, create_seed
from opsrt.engine.tracing.recording import activate_trace
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace, call_untraced, current_trace
from opsrt.engine.tracing.tracer import Tracer, as_tracer, find_open_trace, is_tracer, wrap_array
from opsrt.engine.tracing.trees import TreeDef, flatten_tree, is_container
from opsrt.errors import ArgumentError, DTypeError, GradientError, OpError, ShapeError
from opsrt.graph.fusion import FusedFunction


def _is_branch(value: Any) -> bool:
    """Return whether ``value`` nests arrays. A list of numbers is one array."""
    leaves = flatten_tree(value)[0] if type(value) is list else ()
    return is_container(value) and not (leaves and all(type(x) in (int, float) for x in leaves))


def _convert_leaf(leaf: Any) -> Any:
    try:
        return leaf if is_tracer(leaf) else as_array(leaf)
    except OpError as error:
        raise type(error)(f"an array to differentiate by {error}") from None


class _Linearization:
    """A function that has been traced, ready for cotangents."""

    def __init__(
        self, trace: Trace, function: Callable[..., Any], arguments: Sequence[Any]
    ) -> None:
        leaves, self.argument_treedef = flatten_tree(tuple(arguments), _is_branch)
        tracers = [as_tracer(_convert_leaf(leaf)) for leaf in leaves]
        for index, tracer in enumerate(tracers):
            if not is_float(tracer.dtype):
                raise GradientError(
                    f"there is no gradient with respect to array {index}, "
                    f"of {get_dtype_name(tracer.dtype)}; "
                    "convert it to a float dtype, or close over it as in lambda x: f(x, indices)"
                )
        seeds = [create_seed(tracer, index) for index, tracer in enumerate(tracers)]
        self.trace, self.seeds = trace, [seed.get_node() for seed in seeds]
        trace.keeps_history, kept_calls, trace.keeps_calls = True, trace.keeps_calls, False
        trace.seeds.append(self.seeds)
        try:
            self.result = function(*self.argument_treedef.unflatten(iter(seeds)))
        finally:
            trace.seeds.pop()
            trace.keeps_calls = kept_calls
        leaves, self.result_treedef = flatten_tree(self.result)
        self.outputs: list[Node] = [as_tracer(leaf).get_node() for leaf in leaves]
        check_differentiable(self.outputs, self.seeds)

    def pull_back(self, cotangents: Sequence[Any]) -> tuple[Any, ...]:
        gradients = backpropagate(self.trace, self.outputs, cotangents, self.seeds)
        return self.argument_treedef.unflatten(iter(gradients))  # type: ignore[no-any-return]

    def convert_cotangents(self, tree: Any) -> list[Tracer | None]:
        pairs = zip(self.result_treedef.flatten_like(tree), self.outputs, strict=True)
        return [
            None if x is None or not is_float(node.dtype) else _convert_cotangent(x, node)
            for x, node in pairs
        ]


def _convert_cotangent(value: Any, output: Node) -> Tracer:
    array = value if is_tracer(value) else as_array(value)
    if not is_same_shape(array.shape, output.shape):
        raise ShapeError(f"a cotangent needs its output's shape, {output.shape}, got {array.shape}")
    if not is_float(array.dtype) and array.dtype.kind not in "iub":
        raise DTypeError(f"a cotangent needs real numbers, got {get_dtype_name(array.dtype)}")
    return as_tracer(array).astype(output.dtype)  # type: ignore[no-any-return]


def _evaluate_nodes(trace: Trace, nodes: Sequence[Node], treedef: TreeDef) -> Any:
    executable, trace.effects = trace.plan(nodes, trace.effects), []
    return treedef.unflatten(iter(call_untraced(executable.run, trace.values)))


def vjp(function: Callable[..., Any], *arrays: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """Return ``function(*arrays)`` and its pullback. Each of ``arrays`` may be a nested container.

    The pullback takes a cotangent shaped like the result, with ``None`` for any output that has
    none, and returns a gradient for each array. Close over what is not to be differentiated.
    """
    leaves, treedef = flatten_tree(arrays, _is_branch)
    if outer := find_open_trace(leaves):
        traced = _Linearization(outer, enter_function(outer, function), arrays)
        return traced.result, lambda cotangent: traced.pull_back(
            traced.convert_cotangents(cotangent)
        )
    trace = Trace(has_values=True)
    # The pullback reads its arrays later, so they are copied, and it runs no op a second time.
    trace.keeps_history = trace.may_write = trace.runs_calls_now = True
    with activate_trace(trace):
        copies = (
            wrap_array(trace, np.array(_convert_leaf(leaf)), is_variable=True) for leaf in leaves
        )
        linearization = _Linearization(
            trace, enter_function(trace, function), treedef.unflatten(copies)
        )
        linearization.result = None
    trace.may_write, forward_state = False, trace.save_inputs()

    def pull_back(cotangent: Any) -> tuple[Any, ...]:
        with activate_trace(trace), trace.lock:
            try:
                gradients, nesting = flatten_tree(
                    linearization.pull_back(linearization.convert_cotangents(cotangent))
                )
                return _evaluate_nodes(trace, [x.get_node() for x in gradients], nesting)  # type: ignore[no-any-return]
            finally:
                trace.restore_inputs(forward_state)

    return _evaluate_nodes(trace, linearization.outputs, linearization.result_treedef), pull_back


class _GradientFunction(FusedFunction[..., Any]):
    def __init__(
        self, function: Callable[..., Any], argnums: int | Sequence[int], has_value: bool
    ) -> None:
        self._state = {"function": function, "argnums": argnums, "has_value": has_value}
        self._indices = [argnums] if isinstance(argnums, int) else list(argnums)

        def compute_gradient(*args: Any, **kwargs: Any) -> Any:
            value, gradients = self._differentiate(function, args, kwargs)
            gradient = gradients[0] if isinstance(argnums, int) else gradients
            return (value, gradient) if has_value else gradient

        super().__init__(compute_gradient)
        update_wrapper(self, function, ["__doc__"], ())

    def __reduce__(self) -> Any:
        return reduce_object("gradient function", **self._state)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        indices = self._indices
        if len(set(indices)) < len(indices) or not all(0 <= index < len(args) for index in indices):
            raise ArgumentError(
                f"argnums={self._state['argnums']} does not fit {len(args)} positional arguments"
            )
        converted = list(args)
        for index in indices:
            if type(args[index]) is not np.ndarray:
                leaves, treedef = flatten_tree(args[index], _is_branch)
                converted[index] = treedef.unflatten(map(_convert_leaf, leaves))
        trace = current_trace.get()
        if trace is not None and not trace.is_direct:  # the function may close over tracers
            return self._function(*converted, **kwargs)
        return super().__call__(*converted, **kwargs)

    def _differentiate(self, function: Any, args: Any, kwargs: Any) -> tuple[Any, tuple[Any, ...]]:
        trace: Any = current_trace.get()

        def call_function(*seeds: Any) -> Any:
            by_index = dict(enumerate(args)) | dict(zip(self._indices, seeds, strict=True))
            return enter_function(trace, function)(*by_index.values(), **kwargs)

        linearization = _Linearization(
            trace, call_function, [args[index] for index in self._indices]
        )
        shapes = [output.shape for output in linearization.outputs]
        if linearization.result_treedef.container or not all(is_same_size(n, 1) for n in shapes[0]):
            raise ShapeError(f"grad needs one scalar result, got shapes {shapes}; use opsrt.vjp")
        return linearization.result, linearization.pull_back(
            [np.ones_like(as_tracer(linearization.result))]
        )


def restore_gradient_function(function: Any, argnums: Any, has_value: bool) -> Any:
    return _GradientFunction(function, argnums, has_value)


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Return the gradient of a function with a scalar result, as a fused function.

    It is with respect to the positional argument ``argnums``, or a tuple for a sequence of them.
    An argument may be a nested dict, list or tuple of arrays.
    """
    return _GradientFunction(function, argnums, has_value=False)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0
) -> Callable[..., Any]:
    """Like ``grad``, but the returned function gives ``(value, gradient)``."""
    return _GradientFunction(function, argnums, has_value=True)
