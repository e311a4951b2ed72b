"""The contract that an op's ONNX model gives the op's results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opsrt.core.dtypes import Array
from opsrt.core.op import Op
from opsrt.core.spec import Spec
from opsrt.errors import FormatError
from opsrt.graph.tracing import trace
from opsrt.runtime.settings import config
from opsrt.testing.call_generator import CallGenerator
from opsrt.testing.call_under_test import MAX_BYTES, CallUnderTest, CheckOptions, list_outputs
from opsrt.testing.comparisons import (
    ContractViolationError,
    assert_matching,
    match_within_tolerance,
)

type ModelRunner = Callable[[Any, Sequence[Array]], Sequence[Array]]

_MAX_DRAWN_CALLS = 300
# ONNX Runtime has these only in float32, so the exporter rounds their float64 inputs.
_FLOAT32_OPERATORS = {"Conv", "ConvTranspose", "Resize"}


def run_with_importer(model: Any, arrays: Sequence[Array]) -> Sequence[Array]:
    """Return the outputs of the ``ModelProto`` ``model``, as ``load_graph`` computes them."""
    from opsrt.onnx import load_graph

    return list_outputs(load_graph(model)(*arrays))


def _export_call(call: CallUnderTest, is_dynamic: bool) -> Any:
    """Return the model of ``call``, or ``None`` if it cannot be exported."""
    from opsrt.onnx import export_graph

    def call_op(*arrays: Any) -> Any:
        args, kwargs = call.substitute_arrays(arrays)
        return list_outputs(call.op(*args, **kwargs))

    shapes = [(None, *x.shape[1:]) if is_dynamic and x.ndim else x.shape for x in call.arrays]
    try:
        return export_graph(trace(call_op, *map(Spec, shapes, [x.dtype for x in call.arrays])))
    except FormatError:
        return None


def draw_bounded_calls(op: Op[..., Any], count: int) -> Iterator[CallUnderTest]:
    """Yield up to ``count`` valid calls of ``op`` without extreme floats, the same each time."""
    generator = CallGenerator(op, 0, False)
    for _ in range(count):
        for generated in generator.generate_calls(1):
            call = CallUnderTest(op, generated.example, CheckOptions()).limit_magnitudes()
            if call is not None:
                yield call


def is_exportable(op: Op[..., Any]) -> bool:
    """Return whether some drawn call of ``op`` with non-empty results can be exported."""
    from opsrt.onnx.export.mapping_table import has_export_rule

    if not has_export_rule(op):
        return False
    with config(engine="numpy", max_bytes=MAX_BYTES), np.errstate(all="ignore"):
        calls = (call for call in draw_bounded_calls(op, _MAX_DRAWN_CALLS) if call.results[0].size)
        return any(_export_call(call, is_dynamic=False) is not None for call in calls)


def compare_exported_call(
    call: CallUnderTest, runners: Sequence[ModelRunner], *, is_dynamic: bool
) -> bool:
    """Require a valid model, on which each of ``runners`` gives the results of ``call``.

    If ``is_dynamic``, the first axis of each input is unknown. Return whether the call exports.
    """
    import onnx

    if (model := _export_call(call, is_dynamic)) is None:
        return False
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ContractViolationError(f"the exported model is invalid: {error}") from None
    is_rounded = any(node.op_type in _FLOAT32_OPERATORS for node in model.graph.node)
    for run_model in runners:
        outputs = list(map(np.asarray, run_model(model, call.arrays)))
        _assert_results(
            f"the {'dynamic' if is_dynamic else 'static'} model, in {run_model.__name__}",
            outputs,
            call,
            is_rounded,
        )
    return True


def _assert_results(
    context: str, outputs: list[Array], call: CallUnderTest, is_rounded: bool
) -> None:
    def match_output(index: int) -> Any:
        actual, expected = outputs[index], call.results[index]
        if actual.dtype != expected.dtype:
            raise ContractViolationError(f"{context}: dtype {actual.dtype}, not {expected.dtype}")
        if is_rounded and actual.dtype == np.float64:
            actual = actual.astype(np.float32)
        return match_within_tolerance(actual, expected, call.arrays)

    assert_matching(context, outputs, call.results, match_output)


def check_export(call: CallUnderTest) -> None:
    """If the call exports, its model passes ``onnx.checker`` and gives the op's results."""
    if (bounded := call.limit_magnitudes()) is not None:
        for is_dynamic in False, True:
            compare_exported_call(bounded, [run_with_importer], is_dynamic=is_dynamic)
