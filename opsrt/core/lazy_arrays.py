"""Arrays that have no values yet, such as Dask arrays.

The layer that implements them is above ``core``, so ``opsrt/__init__.py`` registers handlers here.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numpy import ndarray

from opsrt.core.spec import Spec

# xarray's arrays, which may be in memory, have Dask's other attributes but not this one.
DASK_MARKER = "numblocks"


class LazyArrayHandler(NamedTuple):
    """``call_function(function, args, kwargs)`` replaces the eager call; ``get_spec(array)``."""

    call_function: Callable[..., Any]
    get_spec: Callable[[Any], Spec] | None = None


# Keyed by an attribute that identifies the array's type, which therefore need not be imported.
handler_by_marker: dict[str, LazyArrayHandler] = {}


def find_handler(values: Sequence[Any]) -> LazyArrayHandler | None:
    """Return the handler of the first lazy array in ``values``, if there is one."""
    for value in values:
        if type(value) is not ndarray:
            for marker, handler in handler_by_marker.items():
                if hasattr(type(value), marker):
                    return handler
    return None


def replace_with_spec(value: Any) -> Any:
    """Return the spec of a lazy array whose handler provides one, and any other value unchanged."""
    handler = find_handler([value])
    return handler.get_spec(value) if handler and handler.get_spec else value


def is_chunked(value: Any) -> bool:
    """Return whether ``value`` is a Dask array."""
    return hasattr(type(value), DASK_MARKER)
