"""Infers the output specs of a call from the op's calculators, and validates results by them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from typing import Any

from opsrt.core import results
from opsrt.core.conversion import as_array
from opsrt.core.declaration import Declaration
from opsrt.core.dtypes import canonicalize_dtype
from opsrt.core.inputs import check_dtypes, check_ranks
from opsrt.core.slots import Arguments
from opsrt.core.spec import Spec
from opsrt.engine.tracing.recording import activate_trace, create_argument
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import Tracer, as_tracer, is_tracer
from opsrt.errors import DeclarationError, DTypeError, OpError, ShapeError, TraceError

# What Python raises when a calculator indexes or unpacks a shape of an unexpected rank.
_RANK_ERROR_PATTERN = re.compile("tuple index out of range|values to unpack")


class InferredCall:
    """An op with fixed attributes and input specs. The constructor validates them.

    Attributes:
        shapes: The shape of each array input, and ``dtypes`` their dtypes.
        outputs: The spec of each output.
        has_multiple_outputs: The op returns a tuple, possibly of one array.
        is_known: Every size of every output is known before the kernel runs.
    """

    def __init__(self, op: Declaration, arguments: Arguments, inputs: Sequence[Any]) -> None:
        self.op, self.arguments = op, arguments
        self.shapes = [array.shape for array in inputs]
        self.dtypes = [canonicalize_dtype(array.dtype) for array in inputs]
        slots = op.get_input_slots(arguments)
        check_dtypes(slots, self.dtypes)
        check_ranks(slots, self.shapes)
        self._packer: results.OutputPacker | None = None
        self.has_calculators = op.shape_rule is not None and op.dtype_rule is not None
        if self.has_calculators:
            self.has_multiple_outputs, self.outputs = self._apply_calculators(None)

    @cached_property
    def outputs(self) -> tuple[Spec, ...]:
        traced = self._trace_specs()
        _, outputs = self._apply_calculators(traced)
        return outputs

    @cached_property
    def has_multiple_outputs(self) -> bool:
        self._trace_specs()  # which sets this attribute
        return self.has_multiple_outputs

    @cached_property
    def is_known(self) -> bool:
        return all(spec.is_known for spec in self.outputs)

    def _trace_specs(self) -> list[Spec]:
        """Return the specs of the kernel's results, from a trace without values."""
        try:
            return self._trace_shapes(self.shapes)
        except TraceError as error:
            failure = error
        # The kernel may branch on what is unknown. Its dtypes then follow from any example.
        is_ranked = None not in self.shapes
        for rank, size in product([0] if is_ranked else range(1, 6), (3, 4, 1)):
            examples = [
                (size,) * rank if x is None else tuple(size if n is None else n for n in x)
                for x in self.shapes
            ]
            with suppress(OpError):
                specs = self._trace_shapes(examples) if examples != self.shapes else []
                if specs:
                    return [
                        Spec([None] * len(x.shape or ()) if is_ranked else None, x.dtype)
                        for x in specs
                    ]
        raise TraceError(
            f"{failure}; declare shape= and dtype= calculators to infer this op"
        ) from None

    def _trace_shapes(self, shapes: Sequence[Any]) -> list[Spec]:
        trace = Trace(has_values=False)
        with activate_trace(trace):
            specs = map(Spec, shapes, self.dtypes)
            arguments = [create_argument(trace, x.to_symbolic(), is_read_only=True) for x in specs]
            return list(map(Spec.from_array, self._call_on_tracers(trace, arguments)))

    def _call_on_tracers(self, trace: Trace, arguments: Sequence[Tracer]) -> list[Tracer]:
        returned = self._bind_attributes(enter_function(trace, self.op.kernel))(*arguments)
        if not self.has_calculators:
            self.has_multiple_outputs = isinstance(returned, tuple | list)
        items = (
            returned
            if self.has_multiple_outputs and isinstance(returned, tuple | list)
            else [returned]
        )
        if any(item is None for item in items):
            raise DeclarationError("the kernel returned None")
        self._choose_packer(len(items), type(returned))
        return [as_tracer(item if is_tracer(item) else as_array(item)) for item in items]

    def trace_kernel(self, trace: Trace, arguments: Sequence[Tracer]) -> list[Tracer]:
        """Call the kernel on tracers, and return its outputs once they are validated."""
        outputs = self._call_on_tracers(trace, arguments)
        specs = list(map(Spec.from_array, outputs))
        expected = self.outputs if self.has_calculators else self._apply_calculators(specs)[1]
        if all(spec.is_known for spec in specs):
            _require_specs(expected, specs)
        return outputs

    def _apply_calculators(self, traced: Any) -> tuple[bool, tuple[Spec, ...]]:
        """Return whether the op returns a tuple, and the output specs.

        ``traced`` has the specs of the kernel's results, which replace an omitted calculator.
        """
        op, annotation = self.op, self.op.signature.return_annotation
        if op.dtype_rule is None:
            dtypes = [spec.dtype for spec in traced]
        else:
            dtypes = op.dtype_rule(self.arguments.to_dict(self.dtypes), self.dtypes)
        if op.shape_rule is None:
            output_dtypes = dtypes if isinstance(dtypes, tuple | list) else [dtypes] * len(traced)
            return self.has_multiple_outputs, tuple(
                map(Spec, [x.shape for x in traced], output_dtypes)
            )
        shapes = None if None in self.shapes else self.apply_shape_rule(op.shape_rule)
        has_shape_list = isinstance(shapes, tuple | list) and any(
            isinstance(shape, tuple | list) for shape in shapes
        )
        has_dtype_list = isinstance(dtypes, tuple | list)
        count = len(dtypes) if has_dtype_list else results.get_declared_output_count(annotation)
        returns_tuple = count is not None or has_shape_list
        if not returns_tuple and shapes is None and results.is_variadic_tuple(annotation):
            raise ShapeError("the number of outputs needs the rank of the input")
        if count is None:
            count = len(shapes) if shapes and has_shape_list else 1
        output_dtypes = dtypes if has_dtype_list else [dtypes] * count
        output_shapes: Any = shapes if has_shape_list else [shapes] * count
        if len(output_shapes) != count:
            raise DeclarationError(
                f"the calculators give {len(output_shapes)} shapes for {count} outputs"
            )
        return returns_tuple, tuple(map(Spec, output_shapes, output_dtypes))

    def apply_shape_rule(self, rule: Callable[..., Any]) -> Any:
        """Call ``rule`` with the attributes, and with each array input replaced by its shape."""
        try:
            return rule(self.arguments.to_dict(self.shapes), self.shapes)
        except (IndexError, ValueError) as error:
            if isinstance(error, OpError) or not _RANK_ERROR_PATTERN.search(str(error)):
                raise
            shapes = " and ".join(map(str, self.shapes))
            raise ShapeError(f"an input has the wrong rank, got shape {shapes}: {error}") from error
        except TypeError as error:
            if isinstance(error, OpError) or not any(None in shape for shape in self.shapes):
                raise
            raise DeclarationError(
                f"the shape calculator cannot handle an unknown size (None): {error}; "
                "opsrt.known(function, *sizes) does arithmetic on such sizes"
            ) from error

    @cached_property
    def kernel(self) -> Callable[..., Any]:
        """The kernel with the attributes bound, as a function of the array inputs."""
        return self._bind_attributes(self.op.kernel)

    def _bind_attributes(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        signature, arguments = self.op.signature, self.arguments
        leading_slots = signature.inputs[: len(arguments.input_indices)]
        if all(arguments.input_indices.get(slot.name) is not None for slot in leading_slots):
            return partial(kernel, **arguments.values) if arguments.values else kernel

        def call_kernel(*arrays: Any, **out: Any) -> Any:
            args, kwargs = signature.split_arguments(arguments.to_dict(arrays))
            return kernel(*args, **kwargs, **out)

        return call_kernel

    def check_inputs(self, arrays: Sequence[Any]) -> None:
        """Run the op's ``check`` rule, if it has one, on the values of ``arrays``."""
        if self.op.check_rule:
            self.op.check_rule(self.arguments.to_dict(arrays), arrays)

    def validate_outputs(self, outputs: Sequence[Any], returned_type: type) -> None:
        """Raise if the kernel's ``outputs`` differ from the inferred specs.

        ``returned_type`` is the type of the kernel's result. If it is a named tuple,
        ``pack_outputs`` uses it from then on.
        """
        self._choose_packer(len(self.outputs), returned_type)
        _require_specs(self.outputs, outputs)

    def _choose_packer(self, count: int, returned_type: type) -> None:
        if self.has_multiple_outputs and (self._packer is None or not self.has_calculators):
            annotation = self.op.signature.return_annotation
            count = len(self.outputs) if self.has_calculators else count
            self._packer = results.get_output_packer(annotation, count, returned_type)

    def pack_outputs(self, outputs: Sequence[Any]) -> Any:
        """Return ``outputs`` as the op does: a single output as it is, several in a named tuple."""
        if not self.has_multiple_outputs:
            return outputs[0]
        annotation = self.op.signature.return_annotation
        return (self._packer or results.get_output_packer(annotation, len(self.outputs)))(outputs)


def _require_specs(expected: Sequence[Spec], outputs: Sequence[Any]) -> None:
    if len(outputs) != len(expected) or not all(map(Spec.admits, expected, outputs)):
        actual = [Spec(output.shape, output.dtype) for output in outputs]
        dtypes_match = [spec.dtype for spec in actual] == [spec.dtype for spec in expected]
        raise (_OutputShapeError if dtypes_match else _OutputDTypeError)(
            f"the kernel returned {', '.join(map(str, actual))}, "
            f"but its calculators declare {', '.join(map(str, expected))}"
        )


class _OutputShapeError(DeclarationError, ShapeError):
    """A kernel's result does not have the declared shape."""


class _OutputDTypeError(DeclarationError, DTypeError):
    """A kernel's result does not have the declared dtype."""
