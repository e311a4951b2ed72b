"""An op configured for fixed input specs, like the Arm Compute Library's configure and run."""

from collections.abc import Sequence
from typing import Any, NoReturn, Protocol

from opsrt.core import inputs
from opsrt.core.calls import Call
from opsrt.core.dtypes import get_dtype_name
from opsrt.core.pickling import reduce_object
from opsrt.core.slots import Arguments, Slot
from opsrt.core.spec import Spec
from opsrt.engine.ir.indices import Region, make_full_region
from opsrt.errors import ArgumentError, DTypeError, ShapeError
from opsrt.runtime.settings import get_settings


class ConfigurableOp(Protocol):
    """The part of ``Op`` that a plan uses."""

    name: str

    def get_input_slots(self, arguments: Arguments) -> list[Slot]: ...
    def prepare(self, arguments: Arguments, arrays: Sequence[Any]) -> Call: ...
    def raise_with_op_name(self, error: Exception) -> NoReturn: ...


class Plan:
    """The result of ``op.configure``. Call it with the array inputs only.

    Attributes:
        inputs: The spec of each input.
        outputs: The spec of each output.
        border: The stencil radius at the top, right, bottom and left.
        valid_region: A slice for each axis, covering the defined part of the outputs.
        window: The largest ``window=`` that a call accepts.
    """

    def __init__(self, op: ConfigurableOp, arguments: Arguments, specs: Sequence[Spec]) -> None:
        self.op, self.inputs = op, tuple(specs)
        self._slots = op.get_input_slots(arguments)
        try:
            for slot, spec in zip(self._slots, specs, strict=True):
                if not spec.is_known:
                    raise ShapeError(f"a plan needs every size of {slot.name!r}, got {spec}")
            self._call = call = op.prepare(arguments, specs)
            if call.executable and get_settings().engine != "numpy":
                region = call.valid_region
                (
                    call.executable.restrict(region) if region and all(region) else call.executable
                ).compile()
            self.outputs = call.outputs
            y_radius, x_radius, *_ = *call.halo.values(), 0, 0
        except Exception as error:
            op.raise_with_op_name(error)
        self.border = y_radius, x_radius, y_radius, x_radius
        output_shapes: set[Any] = {spec.shape for spec in call.outputs}
        self._largest_region: Region | None = None
        self.valid_region: tuple[slice, ...] | None = None
        if call.is_known and len(output_shapes) == 1:
            region = self._largest_region = call.valid_region or make_full_region(
                output_shapes.pop()
            )
            self.valid_region = tuple(slice(bounds.start, bounds.stop) for bounds in region)
        self.window = self.valid_region

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_object(
            "plan", op=self.op, arguments=self._call.arguments.to_dict(self.inputs)
        )

    def __repr__(self) -> str:
        return f"<plan {self.op.name}: {self.inputs} -> {self.outputs}>"

    def __call__(self, *values: Any, out: Any = None, window: Sequence[slice] | None = None) -> Any:
        call = self._call
        try:
            arrays = self._convert_inputs(values)
            region = call.valid_region if window is None else self._parse_window(window)
            if out is not None:
                return call.run_with_out(arrays, out, region)
            outputs = call.run(arrays) if region is None else call.run_window(arrays, region)
            return call.pack_outputs(outputs)
        except Exception as error:
            self.op.raise_with_op_name(error)

    def _convert_inputs(self, values: Sequence[Any]) -> Sequence[Any]:
        """Return ``values`` as arrays, which must have the configured specs."""
        if len(values) != len(self.inputs):
            raise ArgumentError(f"the plan takes {len(self.inputs)} array(s), got {len(values)}")
        if all(map(inputs.matches_spec, values, self.inputs)):
            return values
        arrays = inputs.convert_inputs(self._slots, values)
        for slot, spec, array in zip(self._slots, self.inputs, arrays, strict=True):
            if array.dtype != spec.dtype:
                expected, actual = get_dtype_name(spec.dtype), get_dtype_name(array.dtype)
                raise DTypeError(f"the plan's {slot.name!r} needs dtype {expected}, got {actual}")
            if array.shape != spec.shape:
                raise ShapeError(
                    f"the plan's {slot.name!r} needs shape {spec.shape}, got {array.shape}"
                )
        return arrays

    def _parse_window(self, window: Any) -> Region:
        """Return the output region that the slices in ``window`` select on the leading axes."""
        if self._largest_region is None:
            raise ArgumentError("'window' needs an op whose outputs have one known shape")
        region = list(self._largest_region)
        for axis, part in enumerate(window if isinstance(window, tuple | list) else [window]):
            if axis >= len(region) or not isinstance(part, slice) or part.step not in (None, 1):
                raise ArgumentError(
                    f"'window' needs up to {len(region)} slices without steps, got {window!r}"
                )
            bounds = region[axis]
            start = bounds.start if part.start is None else part.start
            stop = bounds.stop if part.stop is None else part.stop
            are_integers = hasattr(start, "__index__") and hasattr(stop, "__index__")
            if not are_integers or not bounds.start <= start <= stop <= bounds.stop:
                raise _WindowError(f"'window' needs to lie inside {self.window}, got {window}")
            region[axis] = range(start, stop)
        return tuple(region)


class _WindowError(ArgumentError, ShapeError):
    """A call's window is not contained in the plan's window."""
