"""An executable call: an op with fixed attributes and input specs. Each op caches its calls."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from opsrt.core import results
from opsrt.core.dtypes import Array
from opsrt.core.evaluation import Evaluator
from opsrt.core.inference import InferredCall
from opsrt.core.inlining import CheckCallee, OpCallee, get_valid_region
from opsrt.core.spec import Spec
from opsrt.engine.execution.executable import Executable
from opsrt.engine.ir.indices import Region, to_subscript
from opsrt.engine.passes.halo import measure_halo
from opsrt.engine.tracing.recording import Recording, record_call
from opsrt.engine.tracing.trace import Trace
from opsrt.errors import TraceError
from opsrt.runtime import buffers
from opsrt.runtime.settings import get_settings


class Call(InferredCall):
    """Runs the kernel on arrays that match the specs: traced if ``jit=True``, else directly."""

    _recording: Recording | None = None

    @cached_property
    def callee(self) -> OpCallee:
        return OpCallee(self.op, self.arguments)

    @cached_property
    def check_callee(self) -> CheckCallee:
        return CheckCallee(self.op, self.arguments)

    def _record(self, arrays: Sequence[Array]) -> Recording:
        """Return the recording of a ``jit=True`` kernel, traced again unless it is pure."""
        recording = self._recording
        if recording is None or not recording.is_valid():
            trace = Trace(has_values=True)
            if self.op.is_builtin:
                trace.next_checkpoint, trace.may_abandon = sys.maxsize, False
            recording = record_call(self.trace_kernel, arrays, is_kernel=True, trace=trace)
            self._recording = recording if recording.is_replayable else None
        return recording

    @cached_property
    def executable(self) -> Executable | None:
        """The kernel traced from the specs alone; ``None`` if it is untraced or needs values."""
        if not self.op.jit:
            return None
        specs, trace = list(map(Spec, self.shapes, self.dtypes)), Trace(has_values=False)
        try:
            return record_call(self.trace_kernel, specs, is_kernel=True, trace=trace).executable
        except TraceError:
            return None

    @cached_property
    def halo(self) -> dict[int, int]:
        """The stencil radius along each output axis that has one, y before x."""
        if self.op.border_rule:
            return dict(self.apply_shape_rule(self.op.border_rule))
        return measure_halo(self.executable.traced_roots) if self.executable else {}

    @cached_property
    def batching(self) -> tuple[list[int], int]:
        """The indices of the batched inputs, and how many of their leading axes are batch axes."""
        rule, input_names = self.op.batch_rule, self.arguments.get_input_names()
        if rule is None:
            is_stencil = self.op.jit and list(self.halo) == [1, 2] and len(self.shapes[0]) == 4
            is_batched = is_stencil and all(shape == self.shapes[0] for shape in self.shapes)
            return list(range(len(input_names))), int(is_batched)
        axis_count = self.apply_shape_rule(rule)
        batched_names = input_names if rule.takes_all_inputs else rule.parameter_names
        if isinstance(axis_count, tuple):
            axis_count, *batched_names = axis_count
        indices = [index for index, name in enumerate(input_names) if name in batched_names]
        return indices, max(axis_count, 0)

    def _find_valid_region(self, executable: Executable | None) -> Region | None:
        if self.op.border_rule and self.arguments.values.get("border") == "undefined":
            return get_valid_region(self.halo, self.outputs[0].shape) if self.is_known else None  # type: ignore[arg-type]
        return (
            get_valid_region(executable.undefined_margins, executable.roots[0].shape)
            if executable and executable.roots
            else None
        )

    @cached_property
    def valid_region(self) -> Region | None:
        """The region of the outputs inside an undefined border, or ``None`` if there is none."""
        return self._find_valid_region(self.executable)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self)

    @cached_property
    def run(self) -> Callable[[Sequence[Array]], Sequence[Array]]:
        """The function from the input arrays to the outputs."""
        if self.op.jit:
            return self._run_traced
        if self.valid_region is not None:
            return partial(self.run_window, region=self.valid_region)
        return self._evaluator.compute_views if self.op.view else self._evaluator.compute_arrays

    def _run_traced(self, arrays: Sequence[Array]) -> Sequence[Array]:
        self.check_inputs(arrays)
        recording = self._record(arrays)
        if (region := self._find_valid_region(recording.executable)) is not None:
            outputs = _allocate_with_zero_frame(
                recording.executable.roots[: len(self.outputs)], region
            )
            _write_recording(recording, arrays, outputs, region)
            return outputs
        if recording.is_replayable and not self.op.check_rule:
            self.run = recording.make_shortcut(self._run_traced)
        return recording.run(arrays)

    def run_window(self, arrays: Sequence[Array], region: Region) -> list[Array]:
        """Return new outputs that are computed inside ``region`` and zero outside it."""
        outputs = _allocate_with_zero_frame(self.outputs, region)
        self.run_with_out(arrays, outputs, region)
        return outputs

    def run_with_out(self, arrays: Sequence[Array], out: Any, region: Region | None = None) -> Any:
        """Store the outputs in a caller's ``out=``: their ``region``, or else the valid region."""
        if self.op.jit:
            self.check_inputs(arrays)
            recording = self._record(arrays)
            region = self._find_valid_region(recording.executable) if region is None else region
            specs = (
                self.outputs
                if self.has_calculators and self.is_known
                else list(map(Spec.from_array, recording.result_specs))
            )
            _write_recording(recording, arrays, results.validate_out(out, specs), region)
        else:
            region = self.valid_region if region is None else region
            self._evaluate_into(arrays, results.validate_out(out, self.outputs), region)
        return self.pack_outputs(out if isinstance(out, results.SEQUENCES) else (out,))

    def _evaluate_into(
        self, arrays: Sequence[Array], out: Sequence[Array], region: Region | None
    ) -> None:
        if self.op.view:
            outputs: Sequence[Array] = self._evaluator.compute_views(arrays)
        else:
            is_direct = region is None and self._evaluator.can_fill_out(arrays, out)
            outputs = self._evaluator.compute_arrays(arrays, out if is_direct else None)
            if outputs is out:
                return
        if not self.is_known:
            results.validate_out(out, [Spec(output.shape, output.dtype) for output in outputs])
        if self.op.view and (self.has_multiple_outputs or outputs[0].dtype.hasobject):
            outputs = [output.copy() for output in outputs]
        _copy_region(outputs, out, region)


def _copy_region(sources: Sequence[Array], targets: Sequence[Array], region: Region | None) -> None:
    subscript = to_subscript(region or ())
    for target, source in zip(targets, sources, strict=True):
        if source is not target:
            target[subscript] = source[subscript]


def _allocate_with_zero_frame(specs: Sequence[Any], region: Region) -> list[Array]:
    outputs = buffers.OutputAllocator(specs).allocate(get_settings())
    for output in outputs:
        for axis, bounds in enumerate(region):
            view, zero = output.swapaxes(0, axis), buffers.get_zero_value(output.dtype)
            view[: bounds.start] = view[bounds.stop :] = zero
    return outputs


def _write_recording(
    recording: Recording, arrays: Sequence[Array], out: Sequence[Array], region: Region | None
) -> None:
    if not recording.has_only_arrays:
        _copy_region(recording.run(arrays), out, region)
    elif region is None:
        recording.executable.write_into(recording.get_operands(arrays), out)
    elif all(region):
        windows = [target[to_subscript(region)] for target in out]
        recording.executable.restrict(region).write_into(recording.get_operands(arrays), windows)
