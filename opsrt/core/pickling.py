"""The pickle format. Every opsrt object reduces to ``opsrt.restore_pickle(version, kind, state)``.

``state`` is a dict of op names, plain data, NumPy objects and other opsrt objects. No other opsrt
module or class is named, so code can move without invalidating saved pickles.
"""

from collections.abc import Callable
from typing import Any

from opsrt.errors import FormatError

FORMAT_VERSION = 2

# The function that rebuilds each kind of object from ``**state``. ``opsrt/__init__.py`` fills it.
restorer_by_kind: dict[str, Callable[..., Any]] = {}


def reduce_object(kind: str, /, **state: Any) -> tuple[Any, ...]:
    """Return the result of ``__reduce__`` for an object that the restorer of ``kind`` rebuilds."""
    return restore_pickle, (FORMAT_VERSION, kind, state)


def restore_pickle(version: int, kind: str, state: dict[str, Any]) -> Any:
    """Rebuild a pickled object. ``pickle.load`` calls this function by name."""
    if version != FORMAT_VERSION:
        raise FormatError(
            f"this pickle has format version {version!r}, but this release of opsrt reads versions "
            f"up to {FORMAT_VERSION}; upgrade opsrt"
        )
    if kind not in restorer_by_kind:
        raise FormatError(f"this pickle holds an unknown kind of object, {kind!r}; upgrade opsrt")
    return restorer_by_kind[kind](**state)


restore_pickle.__module__ = "opsrt"
