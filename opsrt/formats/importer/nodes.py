"""One node of an ONNX or TensorFlow graph, as a callable."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

from opsrt.core.conversion import as_array
from opsrt.core.spec import Spec
from opsrt.errors import ArgumentError, FormatError, OpError, raise_with_context
from opsrt.formats.importer.adapter_table import Adapter
from opsrt.formats.importer.static_values import get_static_ints
from opsrt.formats.importer.tracing import is_traced, run_or_defer


def convert_to_value(item: Any) -> Any:
    """Return a traced ``item`` unchanged, and anything else as an array."""
    return item if is_traced(item) else as_array(item)


class Node(ABC):
    """Call it with the node's inputs. An omitted optional input is ``None`` or left out.

    Attributes:
        type: The format's operator name.
        input_names: The name of each input, which is empty for an omitted optional input.
        adapter: ``None`` if the operator is not supported.
        output_count: ``None`` if the format does not store it.
    """

    type: str
    name: str
    input_names: Sequence[str]
    adapter: Adapter | None
    attributes: dict[str, Any]
    output_count: int | None

    @abstractmethod
    def get_output_name(self, index: int) -> str: ...

    @abstractmethod
    def infer_output_specs(self, inputs: Sequence[Any]) -> list[Spec]:
        """Return what is known of the outputs when the adapter cannot be traced on ``inputs``."""

    def __repr__(self) -> str:
        return f"<{self.type} node {self.name!r}>"

    def __call__(self, *inputs: Any) -> Any:
        present_count = sum(map(bool, self.input_names))
        skips_omitted = len(inputs) == present_count != len(self.input_names)
        outputs = self.run(*inputs) if skips_omitted else self._call_adapter(inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def find_errors(self) -> list[str]:
        """Return a message for each part of this node that is not supported."""
        if self.adapter is None:
            return ["the operator is not supported"]
        input_count = max((i + 1 for i, name in enumerate(self.input_names) if name), default=0)
        # A node that was built by hand for from_node may not name its inputs.
        return list(self.adapter.find_errors(input_count or None, self._get_keywords()))

    def validate(self) -> Self:
        """Return this node, or raise ``FormatError`` if any part of it is not supported."""
        if errors := self.find_errors():
            raise FormatError(f"{self.type!r}: {'; '.join(errors)}")
        return self

    def run(self, *inputs: Any) -> list[Any]:
        """Return the outputs, given one value for each input that is not omitted."""
        remaining = iter(inputs)
        return self._call_adapter([next(remaining) if name else None for name in self.input_names])

    def add_outputs(self, values: dict[str, Any]) -> None:
        """Run, trace or defer the node on the named ``values``, and add its outputs to them."""
        inputs = [values[name] for name in self.input_names if name]
        outputs = run_or_defer(self, inputs, lambda: self._infer_deferred_specs(values))
        for index, output in enumerate(outputs):
            values[self.get_output_name(index)] = output

    def _get_keywords(self) -> dict[str, Any]:
        """Return the adapter's keyword arguments."""
        if self.adapter is not None and "output_count" in self.adapter.parameters:
            return self.attributes | {"output_count": self.output_count}
        return self.attributes

    def _call_adapter(self, inputs: Sequence[Any]) -> list[Any]:
        """Return the outputs for ``inputs``, in which an omitted input is ``None``."""
        assert self.adapter is not None
        arguments = [None if item is None else convert_to_value(item) for item in inputs]
        while arguments and arguments[-1] is None:
            arguments.pop()
        try:
            result = self.adapter.function(*arguments, **self._get_keywords())
        except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError) as error:
            if isinstance(error, OpError):
                raise_with_context(error, self.type)
            # Adapters leave validation to the ops, so this node violates its own schema.
            raise ArgumentError(f"{self.type}: its inputs are inconsistent: {error}") from error
        outputs = list(result) if isinstance(result, tuple | list) else [result]
        if len(outputs) < (self.output_count or 0):
            raise FormatError(f"{self.type}: only {len(outputs)} of its outputs are supported")
        return list(map(convert_to_value, outputs[: self.output_count]))

    def _infer_deferred_specs(self, values: Mapping[str, Any]) -> list[Spec]:
        """Return ``infer_output_specs``, refined by the static part of a shape input."""
        assert self.adapter is not None
        inputs = [values[name] if name else None for name in self.input_names]
        specs, index = self.infer_output_specs(inputs), self.adapter.shape_input
        if index is not None and index < len(inputs) and specs[0].shape is None:
            if (sizes := get_static_ints(inputs[index])) is not None:
                shape = [size if size and size > 0 else None for size in sizes]
                specs[0] = Spec(shape, specs[0].dtype)
        return specs
