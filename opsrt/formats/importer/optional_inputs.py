"""Graph inputs that have a default value."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from opsrt.graph.tracing import Graph

_MAX_CACHED_VARIANTS = 8


class GraphWithOptionalInputs(Graph):
    """A graph with default values folded as constants, which a call can override by name.

    Args:
        graph: The graph with every default folded.
        optional_names: The inputs that have a default.
        load_variant: Returns the graph that also takes the given names as its last inputs.
    """

    def __init__(
        self,
        graph: Graph,
        optional_names: Iterable[str],
        load_variant: Callable[[tuple[str, ...]], Graph],
    ) -> None:
        vars(self).update(vars(graph))
        self.optional_input_names = tuple(optional_names)
        self._load_variant = lru_cache(_MAX_CACHED_VARIANTS)(load_variant)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        if named and (overridden := tuple(filter(named.__contains__, self.optional_input_names))):
            return self._load_variant(overridden)(*args, **named)
        return super().__call__(*args, **named)
