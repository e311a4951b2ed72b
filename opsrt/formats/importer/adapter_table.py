"""Maps a format's node types to adapters: functions of a node's inputs and attributes."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args, get_origin

from opsrt.core.op import Op
from opsrt.core.registry import get
from opsrt.core.rules import get_signature


class Adapter(NamedTuple):
    """The implementation of a node type.

    The last three fields describe the outputs of a deferred node, where the format has no
    inference for them.

    Attributes:
        function: Takes the node's inputs in order and its attributes by name.
        op_name: The op that corresponds to the node type, for the op reference.
        shape_input: The index of the input whose values are the first output's shape.
        output_dtypes: For each output, a dtype name or the attribute that holds its dtype.
        output_ranks: The rank of each output.
    """

    function: Callable[..., Any]
    op_name: str | None = None
    shape_input: int | None = None
    output_dtypes: tuple[str, ...] = ()
    output_ranks: tuple[int, ...] = ()

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return get_signature(self.function).parameters

    def find_errors(self, input_count: int | None, attributes: Mapping[str, Any]) -> Iterator[str]:
        """Yield a message for each part of a node that ``function`` does not accept.

        An ``input_count`` of ``None`` skips the check for missing and surplus arguments.
        """
        parameters = self.parameters
        for name, value in attributes.items():
            if name not in parameters or name == "out":
                yield f"the attribute {name!r} is not supported"
            elif get_origin(annotation := parameters[name].annotation) is Literal:
                if value not in get_args(annotation):
                    yield f"{name}={value!r} is not supported"
        if input_count is None:
            return
        keywords = dict.fromkeys(attributes.keys() & parameters.keys())
        try:
            get_signature(self.function).bind(*[None] * input_count, **keywords)
        except TypeError as error:
            yield f"its {input_count} input(s) and attributes do not match its signature: {error}"


class AdapterTable:
    """The adapters of one format.

    Attributes:
        adapters: Maps ``(domain, node_type)`` and then a first opset version to an adapter.
    """

    def __init__(self) -> None:
        self.adapters: dict[tuple[str, str], dict[int, Adapter]] = {}

    def register[F: Callable[..., Any]](
        self,
        node_type: str,
        *,
        domain: str = "",
        since: int = 1,
        op: str | None = None,
        shape_input: int | None = None,
        dtypes: tuple[str, ...] = (),
        ranks: tuple[int, ...] = (),
    ) -> Callable[[F], F]:
        """Map ``node_type`` to the decorated op or function, from the opset version ``since``.

        The function is called with the node's inputs in order and its attributes by name, and with
        ``output_count`` if it has that parameter. An attribute that is not a parameter, or whose
        value is outside a ``Literal`` annotation, is rejected when the model is loaded. The other
        arguments are the fields of ``Adapter``.
        """

        def add_adapter(function: F) -> F:
            op_name = function.name if isinstance(function, Op) else op
            versions = self.adapters.setdefault((domain, node_type), {})
            versions[since] = Adapter(function, op_name, shape_input, dtypes, ranks)
            return function

        return add_adapter

    def register_direct_mappings(self, arity: Literal[1, 2], mappings: str) -> None:
        """Map node types without attributes to ops that take the same ``arity`` inputs.

        ``mappings`` is a space-separated list of ``NodeType:op_name``, or of ``NodeType`` alone
        where the op's name is the node type in lower case.
        """

        def make_adapter(op_name: str) -> Callable[..., Any]:
            return (lambda x: get(op_name)(x)) if arity == 1 else lambda x, y: get(op_name)(x, y)

        for mapping in mappings.split():
            node_type, _, op_name = mapping.partition(":")
            op_name = op_name or node_type.lower()
            self.register(node_type, op=op_name)(make_adapter(op_name))

    def find_adapter(self, domain: str, node_type: str, version: int) -> Adapter | None:
        """Return the newest adapter for ``node_type`` that applies to the opset ``version``."""
        versions = self.adapters.get((domain, node_type), {})
        return versions.get(max((since for since in versions if since <= version), default=-1))

    def list_node_types(self, op_name: str) -> list[str]:
        """Return the sorted node types that correspond to the op ``op_name``."""
        return sorted(
            node_type
            for (_, node_type), versions in self.adapters.items()
            if any(adapter.op_name == op_name for adapter in versions.values())
        )
