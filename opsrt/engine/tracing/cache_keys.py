"""Cache keys for the plain arguments of a call."""

from typing import Any

import numpy as np

_MAX_KEYED_ELEMENTS = 128
_EXACT_TYPES = {int, bool, str, bytes, type(None), type}


def make_cache_key(value: Any) -> Any:
    """Return a key that, unlike ``value``, tells 1 from 1.0 and 0.0 from -0.0."""
    kind = type(value)
    if kind in _EXACT_TYPES:
        return kind, value
    if kind is float:
        return value.hex()
    if kind is tuple:
        return tuple([make_cache_key(item) for item in value])
    if kind is list and len(value) <= _MAX_KEYED_ELEMENTS:
        return kind, make_cache_key(tuple(value))
    if kind is np.ndarray and value.size <= _MAX_KEYED_ELEMENTS and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    if issubclass(kind, np.generic):
        return value.dtype, value.tobytes()
    if issubclass(kind, np.dtype | np.ufunc):
        return kind, value
    raise TypeError(f"a {kind.__name__} cannot be part of a cache key")
