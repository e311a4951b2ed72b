"""Builds a ``Graph`` from a format's nodes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from opsrt.core.spec import Spec
from opsrt.errors import ArgumentError, FormatError, OpError, TraceError, format_suggestion
from opsrt.formats.importer.nodes import Node
from opsrt.formats.importer.runtime_checks import RuntimeCheck, attach_check
from opsrt.formats.importer.tracing import GraphTrace
from opsrt.graph.tracing import Graph


def sort_topologically(
    roots: Iterable[str], get_dependencies: Callable[[str], Iterable[str]]
) -> list[str]:
    """Return ``roots`` and all their dependencies, each name after those that it depends on."""
    ordered: dict[str, None] = {}
    visited: set[str] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        name, is_expanded = stack.pop()
        if is_expanded:
            ordered[name] = None
        elif name not in ordered:
            if name in visited:
                raise FormatError(f"the graph has a cycle through {name!r}; loops are unsupported")
            visited.add(name)
            stack.append((name, True))
            stack += [(dependency, False) for dependency in get_dependencies(name)]
    return list(ordered)


def check_output_names(requested: Sequence[str] | str, available: Iterable[str]) -> list[str]:
    """Return ``requested`` as a list. Raise ``ArgumentError`` for a name not in ``available``."""
    names = [requested] if isinstance(requested, str) else list(requested)
    available = set(available)
    for name in names:
        if name not in available:
            suggestion = format_suggestion(name, available)
            raise ArgumentError(f"the model has no value {name!r}{suggestion}")
    return names


class GraphBuilder:
    """Traces nodes in topological order, and collects all errors into one ``FormatError``.

    Args:
        label: The model's name in error messages.
        input_specs: The spec of each graph input, by name.
        errors: Messages for errors that the caller has already found.

    Attributes:
        values: The constants and traced values defined so far, by name.
    """

    def __init__(
        self, label: str, input_specs: Mapping[str, Spec], errors: Iterable[str] = ()
    ) -> None:
        self._label = label
        self._trace = GraphTrace(input_specs)
        self._error_counts = Counter(errors)
        self.values: dict[str, Any] = dict(self._trace.inputs)

    def add_node(self, node: Node) -> None:
        """Add the outputs of ``node`` to ``values``. After an earlier error, only validate it."""
        errors = [f"{node.type}: {error}" for error in node.find_errors()]
        if not errors and all(name in self.values for name in node.input_names if name):
            self._trace.set_source_location(f"node {node.name!r}")
            try:
                node.add_outputs(self.values)
            except TraceError:
                raise
            except OpError as error:
                errors = [str(error)]
        self._error_counts.update(errors)

    def add_assertion(self, node: Node, output_name: str) -> None:
        """Make the value ``output_name`` depend on the success of the ``Assert`` ``node``."""
        value, *operands = self._get_values([output_name, *node.input_names])
        self._trace.set_source_location(f"node {node.name!r}")
        check = RuntimeCheck("Assert", (node.name,))
        self.values[output_name] = attach_check(value, check, *operands)

    def build_graph(self, output_names: Sequence[str]) -> Graph:
        return self._trace.build_graph(self._get_values(output_names), output_names)

    def _get_values(self, names: Sequence[str]) -> list[Any]:
        """Return the named values, or raise a ``FormatError`` that lists every error so far."""
        if not self._error_counts:
            missing = (name for name in names if name not in self.values)
            self._error_counts.update(f"no node computes {name!r}" for name in missing)
        if self._error_counts:
            lines = (
                (text if text.isprintable() else ascii(text)) + f" ({count} nodes)" * (count > 1)
                for text, count in self._error_counts.items()
            )
            raise FormatError("\n  - ".join([f"{self._label}: cannot load the graph:", *lines]))
        return [self.values[name] for name in names]
