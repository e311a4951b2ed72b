"""The properties that every op must have. Each function checks one of them on one call."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import product
from typing import Any
from unittest import mock

import numpy as np

from opsrt.core import binder, registry
from opsrt.core.dtypes import Array
from opsrt.core.spec import Spec
from opsrt.runtime import buffers
from opsrt.runtime.settings import Engine, config, get_settings, use_settings
from opsrt.testing.call_under_test import CallUnderTest, list_outputs
from opsrt.testing.comparisons import ContractViolationError, assert_identical
from opsrt.testing.examples import LAYOUTS, laid_out
from opsrt.testing.gradients import check_gradients, compute_rule_gradients
from opsrt.testing.invalid_calls import check_errors
from opsrt.testing.reference import check_reference

_MIN_COMPILED_WINDOW_SIZE = 256  # output elements; smaller windows do not fill a vector loop


def check_shapes(call: CallUnderTest) -> None:
    """Results have the specs that ``infer`` returns, also when sizes or ranks are unknown."""
    actual = [Spec(result.shape, result.dtype) for result in call.results]
    inferred = list_outputs(call.op.infer(*call.example.args, **call.example.kwargs))
    if inferred != actual:
        raise ContractViolationError(f"infer gives {inferred}, but the call gives {actual}")
    rng = call.make_rng()
    for unknown_fraction in 0, 0.5, 1, None:  # None hides the rank
        specs = [
            Spec(None, x.dtype)
            if unknown_fraction is None
            else Spec([None if rng.random() < unknown_fraction else n for n in x.shape], x.dtype)
            for x in call.arrays
        ]
        args, kwargs = call.substitute_arrays(specs)
        inferred = list_outputs(call.op.infer(*args, **kwargs))
        if len(inferred) != len(actual) or not all(map(Spec.admits, inferred, actual)):
            raise ContractViolationError(
                f"from {specs} infer gives {inferred}, but the call gives {actual}"
            )


def check_inputs(call: CallUnderTest) -> None:
    """Inputs are unchanged, and results share no memory with them unless the op is a view."""
    copy = call.with_arrays([array.copy(order="K") for array in call.arrays])
    results = copy.run_op()
    assert_identical("after the call, the input", copy.arrays, call.arrays)
    if call.op.view:
        return
    if any(np.shares_memory(result, array) for result, array in product(results, copy.arrays)):
        raise ContractViolationError(
            "a result shares memory with an input; declare view=True, or return a copy"
        )
    if any(map(np.shares_memory, results, copy.run_op())):
        raise ContractViolationError("two calls return the same memory")


@contextmanager
def _fill_new_arrays(byte: int) -> Iterator[None]:
    """Set every byte of each uninitialized array allocated in this context to ``byte``."""

    def allocate_filled(allocate: Callable[..., Array], *args: Any, **kwargs: Any) -> Array:
        array = allocate(*args, **kwargs)
        if array.nbytes and not array.dtype.hasobject:
            array[...] = np.full(array.itemsize, byte, np.uint8).view(array.dtype)[0]
        return array

    with (
        mock.patch.object(np, "empty", partial(allocate_filled, np.empty)),
        mock.patch.object(np, "empty_like", partial(allocate_filled, np.empty_like)),
        mock.patch.object(buffers, "MIN_POOLED_BYTES", np.inf),
    ):
        yield


def check_determinism(call: CallUnderTest) -> None:
    """The same call gives the same results, whatever uninitialized memory contains."""
    expected = [result.copy() for result in call.results]
    for byte in 0, 1:
        with _fill_new_arrays(byte):
            actual = call.run_op()
        assert_identical("a second call (is every element written?)", actual, expected)


def check_layout(call: CallUnderTest) -> None:
    """The strides and byte order of the inputs do not change the results."""

    def run_with_layout(layout: str, call: CallUnderTest) -> list[Array]:
        args, kwargs = call.example.map_arrays(partial(laid_out, layout=layout))
        return list_outputs(call.op(*args, **kwargs))

    for layout in LAYOUTS:
        call.assert_equivalent(f"with {layout} inputs", partial(run_with_layout, layout))


def _run_with_out(layout: str, input_index: int | None, call: CallUnderTest) -> list[Array]:
    """Return the results of ``call`` when they are stored in ``out=`` arrays in ``layout``.

    Unless ``input_index`` is ``None``, that input is also the first ``out=`` array.
    """
    arrays, out = list(call.arrays), []
    for result in call.results:
        sentinel = np.array({"O": b"?", "T": "?"}.get(result.dtype.kind, 1), result.dtype)
        out.append(laid_out(np.full(result.shape, sentinel, result.dtype), layout))
    if input_index is not None:
        out[0] = arrays[input_index] = laid_out(arrays[input_index], layout)
    initial_values = [target.copy() for target in out]
    args, kwargs = call.substitute_arrays(arrays)
    returned = list_outputs(call.op(*args, **kwargs, out=tuple(out)))
    if any(array is not target for array, target in zip(returned, out, strict=True)):
        raise ContractViolationError("the call does not return the arrays given as out=")
    results, region = [result.copy() for result in call.results], call.valid_region
    for result, initial, target in zip(results, initial_values, out, strict=True):
        result[region] = initial[region] = target[region]
        assert_identical("outside the valid region, out=", [target], [initial])
    return results


def check_out(call: CallUnderTest) -> None:
    """Results stored in ``out=``, or over an input, equal newly allocated results."""
    spec = Spec(call.results[0].shape, call.results[0].dtype)
    matching_inputs = [index for index, array in enumerate(call.arrays) if spec.admits(array)]
    for layout, index in product(("contiguous", "strided"), [None, *matching_inputs]):
        context = f"with a {layout} out=" if index is None else f"in place on input {index}"
        call.assert_equivalent(context, partial(_run_with_out, layout, index))


def force_large_input_paths(engine: Engine, threads: int) -> AbstractContextManager[None]:
    """Return a context in which small inputs are split across threads and reach every threshold."""
    return use_settings(get_settings()._replace(engine=engine, threads=threads, always_split=True))


def check_engines(call: CallUnderTest) -> None:
    """Both engines, all thread counts and both sides of each threshold give identical results."""
    expected = call.results
    with config(engine="compiled"):
        assert_identical("with engine='compiled' and threads=1", call.run_op(), expected)
    settings: list[tuple[Engine, int]] = [("compiled", 2), ("compiled", 5), ("numpy", 3)]
    for engine, threads in settings:
        with force_large_input_paths(engine, threads):
            context = f"with engine={engine!r} and threads={threads}"
            assert_identical(context, call.run_op(), expected)
    if call.op.jit and expected[0].size >= _MIN_COMPILED_WINDOW_SIZE:
        with force_large_input_paths("compiled", threads=2):
            _check_tiled_windows(call)
    if not call.op.jit and (gradients := compute_rule_gradients(call)):
        with force_large_input_paths("compiled", threads=2):
            actual = list(compute_rule_gradients(call).values())
        assert_identical("the gradients with engine='compiled'", actual, list(gradients.values()))
        call.verified_gradients.update(gradients)


def _check_tiled_windows(call: CallUnderTest) -> None:
    """Require that windows which tile the outputs give the results of a single call."""
    plan = call.plan
    if not plan.window:
        return
    rng, slices_by_axis = call.make_rng(), []
    for extent in plan.window[:3]:
        middle = int(rng.integers(extent.start, extent.stop + 1))
        halves = [slice(extent.start, middle), slice(middle, extent.stop)]
        slices_by_axis.append(halves if extent.stop > 4 else [extent])
    out = [buffers.full(x.shape, buffers.get_zero_value(x.dtype), x.dtype) for x in call.results]
    for window in product(*slices_by_axis):
        plan(*call.arrays, out=tuple(out), window=window)
    assert_identical("window by window", out, call.results)


def check_windows(call: CallUnderTest) -> None:
    """Windows that tile the output equal one call, and a batch equals a loop over its items."""
    _check_tiled_windows(call)
    batched_inputs, batch_rank = call.batching

    def run_item_by_item(axis: int, call: CallUnderTest) -> list[Array]:
        items = []
        for item_index in range(call.results[0].shape[axis]):
            key = (*[slice(None)] * axis, slice(item_index, item_index + 1))
            arrays = [x[key] if k in batched_inputs else x for k, x in enumerate(call.arrays)]
            items.append(call.with_arrays(arrays).run_op())
        return [np.concatenate(parts, axis) for parts in zip(*items, strict=True)]

    for axis in range(batch_rank):
        if call.results[0].shape[axis] > 1:
            context = f"item by item along axis {axis}"
            call.assert_equivalent(context, partial(run_item_by_item, axis))


def check_slots(call: CallUnderTest) -> None:
    """A call by slot and a call of the unpickled op equal the call by keyword."""
    unpickled = pickle.loads(pickle.dumps(call.op))
    actual = list_outputs(unpickled(*call.example.args, **call.example.kwargs))
    assert_identical("after pickling", actual, call.results)
    args, kwargs = binder.encode_slot_arguments(call.op.signature, call.arguments)
    argument_lists = {name: kwargs[name] for name in binder.ARGUMENT_LISTS if name in kwargs}
    actual = list_outputs(registry.call(call.op.qualified_name, *args, **kwargs))
    assert_identical(f"by slot, with {argument_lists}", actual, call.results)


CONTRACTS: dict[str, Callable[[CallUnderTest], None]] = {
    "shapes": check_shapes,
    "inputs": check_inputs,
    "determinism": check_determinism,
    "layout": check_layout,
    "out": check_out,
    "engines": check_engines,
    "windows": check_windows,
    "slots": check_slots,
    "errors": check_errors,
    "reference": check_reference,
    "gradients": check_gradients,
}
